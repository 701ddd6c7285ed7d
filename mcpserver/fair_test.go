package mcpserver_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/hlx-ci/hlx/ghactions"
	"github.com/hlx-ci/hlx/helix"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
	"github.com/hlx-ci/hlx/mcpserver"
)

func toolCall(tool, arguments string) string {
	return `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"` + tool + `","arguments":` + arguments + `}}`
}

// begin sends a request that is not expected to end, and returns what closes its connection.
func begin(url, body string, h ...string) (disconnect func()) {
	ctx, cancel := context.WithCancel(context.Background())
	req := expect.Must(http.NewRequestWithContext(ctx, "POST", url, strings.NewReader(body)))
	var sending sync.WaitGroup
	sending.Go(func() {
		usual := headers{"Accept: application/json, text/event-stream", "Content-Type: application/json"}
		if res, err := append(usual, h...).RoundTrip(req); err == nil {
			io.Copy(io.Discard, res.Body)
			res.Body.Close()
		}
	})
	return func() {
		cancel()
		sending.Wait()
	}
}

// stall answers nothing, and tells of each request's start and end.
type stall struct{ started, ended chan struct{} }

func newStall() stall { return stall{make(chan struct{}, 1000), make(chan struct{}, 1000)} }

func (s stall) ServeHTTP(_ http.ResponseWriter, r *http.Request) {
	s.started <- struct{}{}
	<-r.Context().Done()
	s.ended <- struct{}{}
}

// await gives up before the 45 seconds after which hlx itself ends a silent request.
func await(t testing.TB, events chan struct{}, n int) {
	t.Helper()
	for i := range n {
		select {
		case <-events:
		case <-time.After(30 * time.Second):
			t.Fatalf("only %d of %d came", i, n)
		}
	}
}

func TestADisconnectStopsTheWorkUnderEveryProtocol(t *testing.T) {
	for _, version := range append(mcp.SupportedProtocolVersions(), "") {
		t.Run(version, func(t *testing.T) {
			opts, service := sampleOptions(t, helix.Options{})
			url, stalled := listen(t, opts, nil), newStall()
			service.Intercept("/workitems", stalled.ServeHTTP)
			arguments := `{` + job + `}`
			if version >= "2026-07-28" {
				arguments += `,"_meta":{"io.modelcontextprotocol/protocolVersion":"` + version + `","io.modelcontextprotocol/clientCapabilities":{}}`
			}
			disconnect := begin(url, toolCall("helix_status", arguments), "Mcp-Protocol-Version: "+version, "Mcp-Method: tools/call", "Mcp-Name: helix_status")
			defer disconnect()
			await(t, stalled.started, 1)
			disconnect()
			await(t, stalled.ended, 1)
			awaitMetrics(t, url, `hlx_tool_calls_total{outcome="cancelled",tool="helix_status"} 1`, "hlx_calls_in_flight 0", `hlx_slots_in_use{pool="api",service="Helix"} 0`)
		})
	}
}

func TestOneCallerCannotTakeEveryPlace(t *testing.T) {
	opts, service := sampleOptions(t, helix.Options{})
	url, stalled := listen(t, opts, &mcpserver.HandlerOptions{MaxCalls: 8}), newStall()
	service.Intercept("/workitems", stalled.ServeHTTP)
	const greedy = "Authorization: token greedy"
	for range 7 {
		defer begin(url, toolCall("helix_status", `{`+job+`}`), greedy)()
	}
	awaitMetrics(t, url, "hlx_calls_in_flight 7")
	expect.Has(t, post(url, ping, greedy), "503", "keeps the rest for others")
	expect.Has(t, post(url, ping, "Authorization: token modest"), "200")
}

func serversToken(context.Context) (ghactions.Token, error) {
	return ghactions.Token{Value: "servers-secret"}, nil
}

// stallingGitHub serves the stallingRuns, whose logs stall in storage, and the sample run, whose logs come.
type stallingGitHub struct {
	url     string
	service *fake.GitHub
	storage stall
}

var stallingRuns = [2]int64{fake.SampleRun - 100, fake.SampleRun - 101}

// The logs that one summary of a run reads at once.
const logsAtOnce = 12

func newStallingGitHub(t testing.TB) stallingGitHub {
	g := stallingGitHub{storage: newStall()}
	storage := httptest.NewServer(g.storage)
	t.Cleanup(storage.Close)
	repos := fake.SampleRepos()
	for _, id := range stallingRuns {
		run := fake.WorkflowRun{ID: id, Branch: "stalls", Conclusion: "failure"}
		for i := range logsAtOnce {
			run.Jobs = append(run.Jobs, fake.ActionsJob{Name: fmt.Sprint("job ", i), Steps: []fake.ActionsStep{{Name: "Test", Exit: 1}}})
		}
		repos[0].Runs = slices.Insert(repos[0].Runs, 0, run)
	}
	g.service = fake.NewGitHub(repos...)
	t.Cleanup(g.service.Close)
	for _, id := range stallingRuns {
		for i := range logsAtOnce {
			g.service.Intercept(fmt.Sprintf("/jobs/%d/logs", fake.JobID(id, i)), http.RedirectHandler(storage.URL, http.StatusFound).ServeHTTP)
		}
	}
	github := expect.Must(ghactions.New(&ghactions.Options{BaseURL: g.service.URL, Token: serversToken}))
	server := httptest.NewServer(expect.Must(mcpserver.NewHandler(expect.Must(mcpserver.New(&mcpserver.Options{
		GitHub: github, Toolsets: []string{"github"}, StorageOrigins: []string{storage.URL, g.service.StorageURL},
	})), nil)))
	t.Cleanup(server.Close)
	g.url = server.URL
	return g
}

func summaryOf(run int64) string {
	return toolCall("failure_summary", fmt.Sprintf(`{"repo":"acme/widget","run_id":%d}`, run))
}

// stallTwo has two callers ask for more downloads together than one may have.
func (g stallingGitHub) stallTwo(t testing.TB, first, second headers) (disconnect func()) {
	one, two := begin(g.url, summaryOf(stallingRuns[0]), first...), begin(g.url, summaryOf(stallingRuns[1]), second...)
	t.Cleanup(one)
	t.Cleanup(two)
	await(t, g.storage.started, 2*logsAtOnce)
	return func() {
		one()
		two()
		await(t, g.storage.ended, 2*logsAtOnce)
	}
}

var threeCallers = map[string][3]headers{
	"own tokens":         {{"X-GitHub-Token: ann"}, {"X-GitHub-Token: ben"}, {"X-GitHub-Token: cat"}},
	"the server's token": {},
}

func TestStalledDownloadsHoldUpNoOtherCaller(t *testing.T) {
	for name, callers := range threeCallers {
		t.Run(name, func(t *testing.T) {
			g := newStallingGitHub(t)
			disconnect := g.stallTwo(t, callers[0], callers[1])
			expect.Has(t, post(g.url, summaryOf(fake.SampleRun), callers[2]...), "waited 2 times")
			expect.Equal(t, len(g.storage.ended), 0)
			awaitMetrics(t, g.url, `hlx_slots_in_use{pool="storage",service="GitHub"} 24`, `hlx_slots_in_use{pool="api",service="GitHub"} 0`)
			disconnect()
		})
	}
}

// BenchmarkStalledDownloads times a third caller's summaries of a run, which read the API and storage with no cache.
// Idle and stalled rounds take turns, so that the machine's other work falls on both alike.
func BenchmarkStalledDownloads(b *testing.B) {
	const rounds, callsInRound = 10, 100
	for name, callers := range threeCallers {
		b.Run(name, func(b *testing.B) {
			g := newStallingGitHub(b)
			var idle, stalled []time.Duration
			round := func(times *[]time.Duration) {
				for range callsInRound {
					start := time.Now()
					expect.Has(b, post(g.url, summaryOf(fake.SampleRun), callers[2]...), "waited 2 times")
					*times = append(*times, time.Since(start))
				}
				g.service.Requests() // drops the fake's notes
			}
			for b.Loop() {
				for range rounds {
					round(&idle)
					disconnect := g.stallTwo(b, callers[0], callers[1])
					round(&stalled)
					disconnect()
				}
			}
			b.ReportMetric(p99(idle), "idle-p99-ms")
			b.ReportMetric(p99(stalled), "stalled-p99-ms")
			b.ReportMetric(p99(stalled)/p99(idle), "ratio")
		})
	}
}

func p99(times []time.Duration) (milliseconds float64) {
	slices.Sort(times)
	return times[len(times)*99/100].Seconds() * 1000
}
