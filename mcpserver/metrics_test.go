package mcpserver_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/hlx-ci/hlx/cache"
	"github.com/hlx-ci/hlx/ghactions"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
	"github.com/hlx-ci/hlx/mcpserver"
)

func scrape(url string, h ...string) string {
	res := expect.Must((&http.Client{Transport: headers(h)}).Get(url + "/metrics"))
	defer res.Body.Close()
	return res.Status + "\n" + string(expect.Must(io.ReadAll(res.Body)))
}

// awaitMetrics is for whole lines that will appear once the server has caught up.
func awaitMetrics(t *testing.T, url string, lines ...string) {
	t.Helper()
	for start := time.Now(); ; time.Sleep(5 * time.Millisecond) {
		page := scrape(url)
		if !slices.ContainsFunc(lines, func(line string) bool { return !strings.Contains(page, line+"\n") }) {
			return
		}
		if time.Since(start) > 30*time.Second {
			t.Fatalf("want %q in %s", lines, page)
		}
	}
}

func TestMetricsCountAndQuoteNoCaller(t *testing.T) {
	service := fake.NewGitHub(fake.SampleRepos()...)
	defer service.Close()
	store := expect.Must(cache.Open(&cache.Options{Dir: t.TempDir()}))
	defer store.Close()
	tools := expect.Must(mcpserver.New(&mcpserver.Options{
		GitHub:   expect.Must(ghactions.New(&ghactions.Options{BaseURL: service.URL, Cache: store, Token: serversToken})),
		Toolsets: []string{"github"}, StorageOrigins: []string{service.StorageURL},
	}))
	mcp.AddTool(tools, &mcp.Tool{Name: "added"}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, struct{}, error) {
		return nil, struct{}{}, nil
	})
	server := httptest.NewServer(expect.Must(mcpserver.NewHandler(tools, &mcpserver.HandlerOptions{APIKey: "team-secret"})))
	defer server.Close()
	const key, repo = "X-Api-Key: team-secret", `{"repo":"acme/widget"}`
	expect.Has(t, scrape(server.URL), "401")
	expect.Lacks(t, scrape(server.URL, "X-Api-Key: wrong"), "hlx_")

	service.Behave(fake.GitHubQuirks{Quota: 4321})
	for range 2 {
		post(server.URL, toolCall("list_runs", repo), key)
		post(server.URL, summaryOf(fake.SampleRun), key)
		post(server.URL, toolCall("job_log", `{"repo":"acme/widget","job_id":`+expect.JSON(fake.JobID(fake.SampleRun, 1))+`}`), key)
	}
	service.Behave(fake.GitHubQuirks{Quota: 99})
	post(server.URL, toolCall("list_runs", repo), key, "X-GitHub-Token: callers-secret")
	post(server.URL, toolCall("list_runs", `{"repo":"acme/secret"}`), key, "X-GitHub-Token: callers-secret")
	post(server.URL, toolCall("secret_tool", `{}`), key)
	post(server.URL, toolCall("added", `{}`), key)

	page := scrape(server.URL, key)
	expect.Has(t, page,
		`hlx_tool_calls_total{outcome="ok",tool="list_runs"} 3`,
		`hlx_tool_calls_total{outcome="error",tool="list_runs"} 1`,
		`hlx_tool_calls_total{outcome="error",tool="unknown"} 1`,
		`hlx_tool_calls_total{outcome="ok",tool="added"} 1`,
		`hlx_tool_call_duration_seconds_count{tool="list_runs"} 4`,
		`hlx_refusals_total{status="401"} 2`,
		`hlx_service_requests_total{service="GitHub",status="404",target="api"} 1`,
		`hlx_service_requests_total{service="GitHub",status="200",target="storage"}`,
		`hlx_service_quota_remaining{credential="server",service="GitHub"} 4321`,
		`hlx_service_quota_remaining{credential="caller",service="GitHub"} 99`,
		`hlx_cache_lookups_total{kind="answer",result="hit",service="GitHub"}`,
		`hlx_cache_lookups_total{kind="body",result="hit",service="GitHub"}`,
		`hlx_cache_lookups_total{kind="body",result="miss",service="GitHub"}`,
		`hlx_cache_lookups_total{kind="derived",result="hit",service="GitHub"}`,
		`hlx_slots_in_use{pool="storage",service="GitHub"} 0`,
		`hlx_slots_waiting{pool="api",service="GitHub"} 0`,
	)
	expect.Lacks(t, page, "secret", "acme", "widget", "127.0.0.1")
}
