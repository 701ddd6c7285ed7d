package httpx

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hlx-ci/hlx/cache"
	"github.com/hlx-ci/hlx/internal/fault"
)

const testToken = "a-secret-token"

// server counts requests, and tells the handler which one this is, from 1.
type server struct {
	*httptest.Server
	hits atomic.Int64
}

func serve(t *testing.T, handle func(w http.ResponseWriter, r *http.Request, hit int64)) *server {
	s := &server{}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handle(w, r, s.hits.Add(1)) }))
	t.Cleanup(s.Close)
	return s
}

func newClient(t *testing.T, config Config) *Client {
	t.Helper()
	config.Service, config.SignIn, config.NotFound, config.RetryWait = "Svc", "Sign in", "Check the id", time.Millisecond
	config.Actions = true
	config.Credential = func(context.Context) (Credential, error) { return Credential{Authorization: "token " + testToken}, nil }
	c, err := New(config)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func download(ctx context.Context, c *Client, address string) (string, error) {
	stream, err := c.Open(ctx, address, StreamOptions{})
	if err != nil {
		return "", err
	}
	defer stream.Close()
	data, err := io.ReadAll(stream)
	return string(data), err
}

// cut promises all of body and sends n bytes.
func cut(w http.ResponseWriter, body string, n int) {
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	io.WriteString(w, body[:n])
	w.(http.Flusher).Flush()
	panic(http.ErrAbortHandler)
}

func TestReadsAreRetried(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, _ *http.Request, hit int64) {
		switch hit {
		case 1:
			w.WriteHeader(http.StatusServiceUnavailable)
		case 2:
			w.WriteHeader(http.StatusTooManyRequests)
		case 3:
			cut(w, `["stale","answer"]`, 9)
		default:
			io.WriteString(w, "\uFEFF[\"ok\"]")
		}
	})
	got, err := GetJSON[[]string](t.Context(), newClient(t, Config{BaseURL: s.URL}), s.URL, nil)
	if err != nil || len(got) != 1 || got[0] != "ok" {
		t.Fatalf("got %q, %v", got, err)
	}
}

func TestCutDownloadCarriesOn(t *testing.T) {
	body := strings.Repeat("0123456789", 1000)
	for name, tc := range map[string]struct {
		etag, second, wantErr string
		wantRange             bool
	}{
		"by range":                {etag: `"v1"`, second: body, wantRange: true},
		"from the start":          {second: body},
		"weak tag":                {etag: `W/"v1"`, second: body},
		"the content has changed": {second: "x" + body, wantErr: "changed while"},
		"the content has shrunk":  {second: "012", wantErr: "changed while"},
	} {
		t.Run(name, func(t *testing.T) {
			s := serve(t, func(w http.ResponseWriter, r *http.Request, hit int64) {
				if tc.etag != "" {
					w.Header().Set("ETag", tc.etag)
				}
				if hit == 1 {
					cut(w, body, 4321)
				}
				if got := r.Header.Get("Range") == "bytes=4321-"; got != tc.wantRange {
					t.Errorf("Range is %q", r.Header.Get("Range"))
				}
				http.ServeContent(w, r, "", time.Time{}, strings.NewReader(tc.second))
			})
			got, err := download(t.Context(), newClient(t, Config{BaseURL: s.URL}), s.URL)
			if tc.wantErr == "" && (err != nil || got != body) {
				t.Fatalf("got %d bytes, %v", len(got), err)
			}
			if tc.wantErr != "" && !strings.Contains(fmt.Sprint(err), tc.wantErr) {
				t.Fatalf("got %v", err)
			}
		})
	}
}

func TestDownloadThatKeepsBreakingFails(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, _ *http.Request, _ int64) { cut(w, "0123456789", 5) })
	_, err := download(t.Context(), newClient(t, Config{BaseURL: s.URL}), s.URL+"/f?sig=hidden")
	if err == nil || strings.Contains(err.Error(), "hidden") || s.hits.Load() != 1+maxRetries {
		t.Fatalf("after %d requests: %v", s.hits.Load(), err)
	}
}

func TestActionsAreSentOnce(t *testing.T) {
	answers := map[string]func(http.ResponseWriter, *http.Request){
		"500": func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(500) },
		"429": func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(429) },
		"redirect": func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, "/again", http.StatusTemporaryRedirect)
		},
		"hang-up": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
	}
	for name, answer := range answers {
		for _, method := range []string{http.MethodPost, http.MethodGet} {
			t.Run(method+" "+name, func(t *testing.T) {
				s := serve(t, func(w http.ResponseWriter, r *http.Request, hit int64) {
					if hit > 1 {
						answer(w, r)
					} else {
						io.WriteString(w, "1")
					}
				})
				c := newClient(t, Config{BaseURL: s.URL})
				// net/http replays only on a connection that it has used before.
				if _, err := GetJSON[int](t.Context(), c, s.URL, nil); err != nil {
					t.Fatal(err)
				}
				req, _ := http.NewRequestWithContext(t.Context(), method, s.URL+"/trigger", nil)
				if _, err := c.Act(req); err == nil || s.hits.Load() != 2 {
					t.Fatalf("sent %d times: %v", s.hits.Load()-1, err)
				}
			})
		}
	}
}

func TestActionReturnsItsAnswer(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, r *http.Request, _ int64) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(w, "%s %s", r.Header.Get("Authorization"), body)
	})
	req, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, s.URL, strings.NewReader("go"))
	resp, err := newClient(t, Config{BaseURL: s.URL}).Act(req)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	if got, _ := io.ReadAll(resp.Body); string(got) != "token "+testToken+" go" {
		t.Fatalf("got %q", got)
	}
}

func TestErrorsHaveAKindAndARemedyButNoSecret(t *testing.T) {
	for _, tc := range []struct {
		code       int
		retryAfter string
		kind       error
		remedy     string
		hits       int64
	}{
		{404, "", fault.ErrNotFound, "Check the id", 1},
		{401, "", fault.ErrUnauthorized, "Sign in", 1},
		{403, "", fault.ErrUnauthorized, "Sign in", 1},
		{429, "0", fault.ErrRateLimited, "try again", 4},
		{429, "3600", fault.ErrRateLimited, "try again in 1h0m0s", 1},
		{429, "99999999999999999999", fault.ErrRateLimited, "try again", 1},
		{503, time.Now().Add(time.Hour).UTC().Format(http.TimeFormat), fault.ErrRateLimited, "try again in", 1},
		{500, "", nil, "try again", 4},
	} {
		t.Run(fmt.Sprint(tc.code, " ", tc.retryAfter), func(t *testing.T) {
			s := serve(t, func(w http.ResponseWriter, r *http.Request, _ int64) {
				w.Header().Set("Retry-After", tc.retryAfter)
				w.WriteHeader(tc.code)
				fmt.Fprintf(w, `{"message":"No \u001b[31mluck with %s as %s"}`, r.RequestURI, r.Header.Get("Authorization"))
			})
			_, err := download(t.Context(), newClient(t, Config{BaseURL: s.URL}), s.URL+"/thing?key=hidden")
			text := fmt.Sprint(err)
			if (tc.kind != nil && !errors.Is(err, tc.kind)) || StatusCode(err) != tc.code || s.hits.Load() != tc.hits {
				t.Errorf("after %d requests: %v", s.hits.Load(), err)
			}
			if !strings.Contains(text, tc.remedy) || !strings.Contains(text, "No luck with /thing") {
				t.Errorf("unhelpful: %s", text)
			}
			if strings.Contains(text, "hidden") || strings.Contains(text, testToken) || strings.Contains(text, "\x1b") {
				t.Errorf("leak: %s", text)
			}
		})
	}
}

func TestNetworkAndRedirectErrorsHoldNoQuery(t *testing.T) {
	hangsUp := serve(t, func(http.ResponseWriter, *http.Request, int64) { panic(http.ErrAbortHandler) })
	for name, location := range map[string]string{
		"hang-up":      hangsUp.URL + "/blob?key=hidden",
		"loop":         "/again?key=hidden",
		"bad location": "http://[bad/?key=hidden",
		"other scheme": "ftp://127.0.0.1/?key=hidden",
	} {
		t.Run(name, func(t *testing.T) {
			s := serve(t, func(w http.ResponseWriter, _ *http.Request, _ int64) {
				w.Header().Set("Location", location)
				w.WriteHeader(http.StatusFound)
			})
			_, err := download(t.Context(), newClient(t, Config{BaseURL: s.URL}), s.URL+"/?key=hidden")
			if err == nil || strings.Contains(err.Error(), "hidden") {
				t.Fatalf("got %v", err)
			}
		})
	}
}

func TestTokenGoesOnlyToItsOrigin(t *testing.T) {
	var service *server
	// The same host name on another port, to which net/http alone would pass the token.
	other := serve(t, func(w http.ResponseWriter, r *http.Request, _ int64) {
		if r.Header.Get("Authorization") != "" || r.Header.Get("Referer") != "" {
			t.Errorf("the other origin saw %v", r.Header)
		}
		http.Redirect(w, r, service.URL+"/back", http.StatusFound)
	})
	service = serve(t, func(w http.ResponseWriter, r *http.Request, _ int64) {
		if r.URL.Path != "/back" {
			http.Redirect(w, r, other.URL, http.StatusFound)
			return
		}
		io.WriteString(w, r.Header.Get("Authorization"))
	})
	got, err := download(t.Context(), newClient(t, Config{BaseURL: service.URL}), service.URL+"/start?sig=1")
	if err != nil || got != "token "+testToken || other.hits.Load() != 1 {
		t.Fatalf("got %q, %v", got, err)
	}
}

func TestRedirectFromHTTPSToHTTPIsRefused(t *testing.T) {
	insecure := serve(t, func(http.ResponseWriter, *http.Request, int64) {})
	secure := httptest.NewTLSServer(http.RedirectHandler(insecure.URL, http.StatusFound))
	defer secure.Close()
	_, err := download(t.Context(), newClient(t, Config{BaseURL: secure.URL, Transport: secure.Client().Transport}), secure.URL)
	if !strings.Contains(fmt.Sprint(err), "insecure") || insecure.hits.Load() != 0 {
		t.Fatalf("got %v", err)
	}
}

func TestOrigin(t *testing.T) {
	origin := func(text string) string {
		u, err := ParseURL(text)
		if err != nil {
			t.Fatal(err)
		}
		return Origin(u)
	}
	if origin("HTTPS://Svc.Test:443/a") != origin("https://svc.test") {
		t.Error("two spellings of one origin differ")
	}
	for _, other := range []string{"http://svc.test", "https://svc.test:444", "https://sub.svc.test", "https://svc.test@evil.test"} {
		if origin(other) == origin("https://svc.test") {
			t.Errorf("%s counts as the same origin", other)
		}
	}
}

func TestRequestsInFlightAreBounded(t *testing.T) {
	var inFlight atomic.Int64
	full, release := make(chan struct{}), make(chan struct{})
	s := serve(t, func(_ http.ResponseWriter, _ *http.Request, hit int64) {
		if n := inFlight.Add(1); n > maxInFlight {
			t.Errorf("%d requests at once", n)
		}
		defer inFlight.Add(-1)
		if hit == maxInFlight {
			close(full)
		}
		<-release
	})
	c := newClient(t, Config{BaseURL: s.URL})
	var callers sync.WaitGroup
	for range 3 * maxInFlight {
		callers.Go(func() {
			if _, err := download(t.Context(), c, s.URL); err != nil {
				t.Error(err)
			}
		})
	}
	<-full
	time.Sleep(50 * time.Millisecond) // room for an excess request to arrive
	close(release)
	callers.Wait()
}

func TestOnlySilenceEndsADownload(t *testing.T) {
	const timeout = 500 * time.Millisecond
	s := serve(t, func(w http.ResponseWriter, r *http.Request, _ int64) {
		for i := range 60 {
			if r.URL.Path == "/mute" || (r.URL.Path == "/stalls" && i == 2) {
				<-r.Context().Done()
				return
			}
			io.WriteString(w, "x")
			w.(http.Flusher).Flush()
			time.Sleep(timeout / 30)
		}
	})
	c := newClient(t, Config{BaseURL: s.URL, StallTimeout: timeout})
	var cases sync.WaitGroup
	for path, wantErr := range map[string]error{"/mute": errStalled, "/stalls": errStalled, "/slow": nil} {
		cases.Go(func() {
			if got, err := download(t.Context(), c, s.URL+path); !errors.Is(err, wantErr) || (err == nil && len(got) != 60) {
				t.Errorf("%s: %d bytes, %v", path, len(got), err)
			}
		})
	}
	cases.Wait()
}

func TestSignInPageIsAnErrorAndIsNotStored(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, _ *http.Request, _ int64) {
		io.WriteString(w, "<!DOCTYPE html><title>Sign in</title>")
	})
	store := newStore(t)
	c := newClient(t, Config{BaseURL: s.URL, Cache: store})
	_, jsonErr := GetJSON(t.Context(), c, s.URL, func(int) time.Duration { return time.Hour })
	_, bodyErr := c.Cached(t.Context(), "log", time.Hour, func(ctx context.Context) (*Stream, error) { return c.Open(ctx, s.URL, StreamOptions{}) })
	if !errors.Is(jsonErr, fault.ErrUnauthorized) || !errors.Is(bodyErr, fault.ErrUnauthorized) {
		t.Errorf("got %v and %v", jsonErr, bodyErr)
	}
	assertEmpty(t, store)
}

func TestPartialBodiesAndEchoedTokensAreNotStored(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, r *http.Request, _ int64) {
		if r.URL.Path == "/cut" {
			cut(w, "0123456789", 5)
		}
		fmt.Fprintf(w, `"link?access_token=%s"`, testToken)
	})
	store := newStore(t)
	c := newClient(t, Config{BaseURL: s.URL, Cache: store})
	if _, err := c.Cached(t.Context(), "log", time.Hour, func(ctx context.Context) (*Stream, error) { return c.Open(ctx, s.URL+"/cut", StreamOptions{}) }); err == nil {
		t.Error("a partial body was served")
	}
	if _, err := GetJSON(t.Context(), c, s.URL, func(string) time.Duration { return time.Hour }); err != nil {
		t.Error(err)
	}
	assertEmpty(t, store)
}

func TestCallerOutlivesTheOneWhoseRequestItShared(t *testing.T) {
	started := make(chan struct{})
	s := serve(t, func(w http.ResponseWriter, r *http.Request, hit int64) {
		if hit == 1 {
			close(started)
			<-r.Context().Done()
			return
		}
		io.WriteString(w, "7")
	})
	c := newClient(t, Config{BaseURL: s.URL})
	first, cancel := context.WithCancel(t.Context())
	go GetJSON[int](first, c, s.URL, nil)
	<-started
	time.AfterFunc(50*time.Millisecond, cancel)
	if got, err := GetJSON[int](t.Context(), c, s.URL, nil); got != 7 || err != nil {
		t.Fatalf("got %d, %v", got, err)
	}
}

func newStore(t *testing.T) *cache.Store {
	t.Helper()
	store, err := cache.Open(&cache.Options{Dir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { store.Close() })
	return store
}

func assertEmpty(t *testing.T, store *cache.Store) {
	t.Helper()
	if status, err := store.Status(t.Context()); err != nil || status.Entries != 0 {
		t.Errorf("the cache holds %+v, %v", status, err)
	}
}
