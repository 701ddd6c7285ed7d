package diagnose_test

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hlx-ci/hlx/azdo"
	"github.com/hlx-ci/hlx/cache"
	"github.com/hlx-ci/hlx/diagnose"
	"github.com/hlx-ci/hlx/ghactions"
	"github.com/hlx-ci/hlx/helix"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
)

const toolCutoff = 45 * time.Second

type route struct{ service, address string }

// A network stands between the clients and the fakes, and spoils one route. It keeps no connection
// open, so that a test's own clock can run while a request hangs.
type network struct {
	spoiled route
	fault   func(*http.Request) (*http.Response, error)

	mu   sync.Mutex
	seen map[route]bool
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

func (n *network) to(service string) http.RoundTripper {
	direct := &http.Transport{DisableKeepAlives: true}
	return roundTripper(func(req *http.Request) (*http.Response, error) {
		at := route{service, req.URL.Host + req.URL.Path}
		n.mu.Lock()
		n.seen[at] = true
		n.mu.Unlock()
		if at == n.spoiled {
			return n.fault(req)
		}
		return direct.RoundTrip(req)
	})
}

func (n *network) diagnose(ctx context.Context, t *testing.T, s services, store *cache.Store) (*diagnose.Diagnosis, error) {
	n.seen = map[route]bool{}
	token := func(context.Context) (ghactions.Token, error) { return ghactions.Token{Value: "a-token"}, nil }
	return expect.Must(diagnose.New(&diagnose.Options{
		Helix:  expect.Must(helix.New(&helix.Options{BaseURL: s.helix.URL, StorageOrigins: []string{s.helix.StorageURL}, Cache: store, Transport: n.to("Helix")})),
		AzDO:   expect.Must(azdo.New(&azdo.Options{BaseURL: s.azdo.URL, TestsURL: s.azdo.TestsURL, Cache: store, Transport: n.to("Azure DevOps")})),
		GitHub: expect.Must(ghactions.New(&ghactions.Options{BaseURL: s.github.URL, Token: token, Cache: store, Transport: n.to("GitHub")})),
	})).Diagnose(ctx, pullRef, &diagnose.DiagnoseOptions{Cutoff: toolCutoff, Budget: 1 << 16})
}

func (n *network) routes() []route {
	return slices.SortedFunc(maps.Keys(n.seen), func(a, b route) int { return cmp.Compare(a.address, b.address) })
}

func serveSample(t *testing.T) services {
	s := services{azdo: fake.NewAzDO(fake.SampleBuilds()...), helix: fake.NewHelix(fake.SampleJobs()...), github: fake.NewGitHub(fake.SampleRepos()...)}
	t.Cleanup(s.close)
	return s
}

func hang(req *http.Request) (*http.Response, error) {
	<-req.Context().Done()
	return nil, req.Context().Err()
}

// drip answers with a space each second, for ever.
func drip(req *http.Request) (*http.Response, error) {
	body, w := io.Pipe()
	go func() {
		for req.Context().Err() == nil {
			w.Write([]byte(" "))
			select {
			case <-req.Context().Done():
			case <-time.After(time.Second):
			}
		}
		w.CloseWithError(req.Context().Err())
	}()
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{}, Body: body, ContentLength: -1, Request: req}, nil
}

func answerWith(contentType, body string) func(*http.Request) (*http.Response, error) {
	return fake.Transport(fake.Body(contentType, body)).RoundTrip
}

func judged(d *diagnose.Diagnosis) (causes []string) {
	for _, cause := range d.Causes {
		causes = append(causes, fmt.Sprint(cause.Attribution, " ", cause.Title))
	}
	return causes
}

func TestNoSpoiledRouteChangesAVerdictSilently(t *testing.T) {
	const json = "application/json"
	faults := map[string]func(*http.Request) (*http.Response, error){
		"502": fake.Transport(fake.Status(http.StatusBadGateway)).RoundTrip, "204": fake.Transport(fake.Status(http.StatusNoContent)).RoundTrip,
		"empty": answerWith(json, ""), "null": answerWith(json, "null"), "{}": answerWith(json, "{}"),
		"web page": answerWith("text/plain", "\n<!DOCTYPE html>\n<html><body>Access denied</body></html>"),
		"hung":     hang, "dripping": drip,
	}
	s, sound := serveSample(t), &network{}
	whole := expect.Must(sound.diagnose(t.Context(), t, s, nil))
	expect.Equal(t, []int{len(whole.Causes), len(whole.Gaps)}, []int{6, 0})
	routes := sound.routes()
	expect.Equal(t, len(routes) > 40, true)
	for name, fault := range faults {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for i, at := range routes {
				if testing.Short() && i%8 != len(name) {
					continue
				}
				synctest.Test(t, func(t *testing.T) {
					start := time.Now()
					d, err := (&network{spoiled: at, fault: fault}).diagnose(t.Context(), t, s, nil)
					if err != nil {
						expect.Equal(t, strings.HasSuffix(at.address, "/pulls/42"), true)
						return
					}
					isSame := slices.Equal(judged(d), judged(whole))
					if d.Status != diagnose.Failed || !d.Blocked || len(d.Gaps) == 0 && !isSame {
						t.Errorf("%s: %s", at.address, d.Text(nil))
					}
					if name == "hung" {
						checkHungCostsItsPart(t, at, d, time.Since(start), s, faults["502"])
					}
				})
			}
		})
	}
}

// A request that hangs may cost no more than one that fails at once.
func checkHungCostsItsPart(t *testing.T, at route, d *diagnose.Diagnosis, took time.Duration, s services, fail func(*http.Request) (*http.Response, error)) {
	failed := expect.Must((&network{spoiled: at, fault: fail}).diagnose(t.Context(), t, s, nil))
	if !slices.Equal(judged(d), judged(failed)) || took > toolCutoff*2/3 {
		t.Errorf("%s took %s and gave %q, and not %q", at.address, took, judged(d), judged(failed))
	}
	for _, gap := range d.Gaps {
		if strings.Contains(gap, "could not be") && !strings.Contains(gap, at.service+" did not answer") && !slices.Contains(failed.Gaps, gap) {
			t.Errorf("%s: %s", at.address, gap)
		}
	}
}

func TestNoEmptyAnswerIsStored(t *testing.T) {
	s, sound := serveSample(t), &network{}
	whole := expect.Must(sound.diagnose(t.Context(), t, s, nil))
	for i, at := range sound.routes() {
		if testing.Short() && i%8 != 0 {
			continue
		}
		store := openCache(t)
		body := []string{"", "null", "<html><head><title>Proxy</title></head></html>"}[i%3]
		_, _ = (&network{spoiled: at, fault: answerWith("text/plain", body)}).diagnose(t.Context(), t, s, store)
		if again := expect.Must((&network{}).diagnose(t.Context(), t, s, store)); !slices.Equal(judged(again), judged(whole)) || len(again.Gaps) > 0 {
			t.Errorf("after %q from %s: %s", body, at.address, again.Text(nil))
		}
	}
}

func TestSlowRulesCostOnlyTheirOwnMatches(t *testing.T) {
	if testing.Short() {
		t.Skip("uses up its time limit")
	}
	var issues []fake.Issue
	for i := range 300 {
		body := fmt.Sprintf("```json\n{\"ErrorPattern\":\"(.{1,9}[a-m]){%d}[A-Z]{9}\"}\n```", 20+i%9)
		issues = append(issues, fake.Issue{Number: 1000 + i, Title: "Slow", Body: body})
	}
	noise := strings.Repeat(strings.Repeat("compiling a file ", 60)+"\n", 2000)
	step := fake.Step{Name: "Build", Result: "failed", Output: noise + "src/A.cs(1,1): error CS0103: The name 'x' does not exist\n"}
	p := pull{builds: builds(red(leg("linux", step))), issues: issues, cache: openCache(t)}
	s := p.serve(t)
	for range 2 { // what was found without those rules is not stored
		d := expect.Must(s.Diagnose(t.Context(), pullRef, &diagnose.DiagnoseOptions{Cutoff: 8 * time.Second}))
		expect.Has(t, expect.JSON(d), "CS0103", "rule took too long")
	}
}
