package httpx

import (
	"context"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hlx-ci/hlx/cache"
	"github.com/hlx-ci/hlx/internal/caller"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
)

// These are never dialled, and the clock of these tests is synctest's.
const serviceURL, storageURL = "http://127.0.0.1:9", "http://127.0.0.2:9"

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

// sharedClient never answers a request for /stall. Others get 7, after handle has had its turn.
func sharedClient(store *cache.Store, handle http.HandlerFunc) *Client {
	answers := fake.Transport(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/stall") {
			<-r.Context().Done()
		} else if handle != nil {
			handle(w, r)
		}
		io.WriteString(w, "7")
	})
	return expect.Must(New(Config{
		BaseURL: serviceURL, Cache: store,
		Credential: func(ctx context.Context) (Credential, error) {
			return Credential{Authorization: caller.Of(ctx).Helix}, nil
		},
		Transport: roundTripper(func(req *http.Request) (*http.Response, error) {
			resp, _ := answers.RoundTrip(req)
			if err := req.Context().Err(); err != nil {
				return nil, err
			}
			return resp, nil
		}),
	}))
}

func as(ctx context.Context, id, token string) context.Context {
	return caller.With(ctx, caller.Remote{ID: id, Helix: token, StorageOrigins: []string{storageURL}})
}

// crowd starts more downloads than a pool has slots.
func crowd(ctx context.Context, c *Client, address string) {
	for range 2 * poolSize {
		go download(ctx, c, address)
	}
	synctest.Wait()
}

// wantAnswer checks how much of the bubble's time an answer takes.
func wantAnswer(t *testing.T, after time.Duration, read func() (string, error)) {
	t.Helper()
	start := time.Now()
	if got, err := read(); got != "7" || err != nil || time.Since(start) != after {
		t.Errorf("after %s: %q, %v", time.Since(start), got, err)
	}
}

func TestStalledStorageHoldsNoSlotOfTheService(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := sharedClient(nil, nil)
		crowd(t.Context(), c, storageURL+"/stall")
		wantAnswer(t, 0, func() (string, error) { return download(t.Context(), c, serviceURL) })
	})
}

func TestStalledCallersHoldUpNoOther(t *testing.T) {
	for _, base := range []string{serviceURL, storageURL} {
		synctest.Test(t, func(t *testing.T) {
			c := sharedClient(nil, nil)
			for id := range 10 {
				crowd(as(t.Context(), strconv.Itoa(id), ""), c, base+"/stall")
			}
			wantAnswer(t, 0, func() (string, error) { return download(as(t.Context(), "other", ""), c, base) })
		})
	}
}

func TestWaitingOutALimitOrARetryHoldsNoSlot(t *testing.T) {
	for name, refuse := range map[string]http.HandlerFunc{
		"limit": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", "5")
			w.WriteHeader(http.StatusTooManyRequests)
		},
		"delay": func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("X-RateLimit-Delay", "20") },
		"retry": func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c := sharedClient(nil, func(w http.ResponseWriter, r *http.Request) {
					if r.Header.Get("Authorization") == "limited" {
						refuse(w, r)
					}
				})
				// Both tokens draw on one share.
				crowd(as(t.Context(), "one", "limited"), c, serviceURL)
				wantAnswer(t, 0, func() (string, error) { return download(as(t.Context(), "one", "free"), c, serviceURL) })
			})
		})
	}
}

func TestALongPauseIsForgotten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := sharedClient(nil, func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Retry-After", "99999999") })
		for token := range 5 {
			expect.Must(download(as(t.Context(), "", strconv.Itoa(token)), c, serviceURL))
			time.Sleep(2 * maxPause)
		}
		expect.Equal(t, len(c.throttle.pauses), 1)
	})
}

// forEachSharedRead runs a test on both ways in which callers share a request.
func forEachSharedRead(t *testing.T, test func(t *testing.T, store *cache.Store, read func(context.Context, *Client) (string, error))) {
	for name, read := range map[string]func(context.Context, *Client) (string, error){
		"answer": func(ctx context.Context, c *Client) (string, error) {
			n, err := GetJSON[int](ctx, c, serviceURL+"/shared", nil)
			return strconv.Itoa(n), err
		},
		"body": func(ctx context.Context, c *Client) (string, error) {
			stream, err := c.Cached(ctx, "log", time.Hour, func(ctx context.Context) (*Stream, error) {
				return c.Open(ctx, serviceURL+"/shared", StreamOptions{})
			})
			if err != nil {
				return "", err
			}
			defer stream.Close()
			return string(expect.Must(io.ReadAll(stream))), nil
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { test(t, newStore(t), read) })
		})
	}
}

func TestASharedRequestDoesNotWaitInAnothersQueue(t *testing.T) {
	forEachSharedRead(t, func(t *testing.T, store *cache.Store, read func(context.Context, *Client) (string, error)) {
		var hits atomic.Int64
		c := sharedClient(store, func(http.ResponseWriter, *http.Request) {
			hits.Add(1)
			time.Sleep(time.Millisecond)
		})
		busy, start := as(t.Context(), "busy", ""), time.Now()
		crowd(busy, c, serviceURL+"/stall")
		go read(busy, c)
		synctest.Wait()
		expect.Equal(t, expect.Must(read(as(t.Context(), "idle", ""), c)), "7")
		expect.Equal(t, hits.Load(), 1)
		expect.Equal(t, time.Since(start) < time.Second, true)
	})
}

func TestAnothersStallOrDepartureFailsNobody(t *testing.T) {
	for name, tc := range map[string]struct{ joinAfter, leaveAfter time.Duration }{
		"stall":           {0, time.Hour},
		"end of a stall":  {defaultStallTimeout - time.Second, time.Hour},
		"the first's end": {0, time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			forEachSharedRead(t, func(t *testing.T, store *cache.Store, read func(context.Context, *Client) (string, error)) {
				var hits atomic.Int64
				c := sharedClient(store, func(_ http.ResponseWriter, r *http.Request) {
					if hits.Add(1) == 1 {
						<-r.Context().Done()
					}
				})
				first, cancel := context.WithTimeout(as(t.Context(), "first", ""), tc.leaveAfter)
				defer cancel()
				go read(first, c)
				synctest.Wait()
				time.Sleep(tc.joinAfter)
				got, err := read(WithCutoff(as(t.Context(), "second", ""), 45*time.Second), c)
				expect.Equal(t, err, nil)
				expect.Equal(t, got, "7")
			})
		})
	}
}

func TestCallersWaitOutAPauseTogether(t *testing.T) {
	forEachSharedRead(t, func(t *testing.T, store *cache.Store, read func(context.Context, *Client) (string, error)) {
		var hits atomic.Int64
		c := sharedClient(store, func(w http.ResponseWriter, _ *http.Request) {
			if hits.Add(1) == 1 {
				w.Header().Set("Retry-After", "9")
				w.WriteHeader(http.StatusTooManyRequests)
			}
		})
		go read(as(t.Context(), "first", ""), c)
		synctest.Wait()
		expect.Equal(t, expect.Must(read(as(t.Context(), "second", ""), c)), "7")
		expect.Equal(t, hits.Load(), 2)
	})
}
