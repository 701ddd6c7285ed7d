package mcpserver_test

import (
	"context"
	"encoding/json"
	"flag"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/hlx-ci/hlx/azdo"
	"github.com/hlx-ci/hlx/cache"
	"github.com/hlx-ci/hlx/ghactions"
	"github.com/hlx-ci/hlx/helix"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
	"github.com/hlx-ci/hlx/mcpserver"
)

var update = flag.Bool("update", false, "rewrite testdata/tools.json")

const job = `"jobId":"` + fake.SampleJob + `"`

func newServer(t *testing.T, opts helix.Options) (*mcp.Server, *fake.Helix) {
	sample, service := sampleOptions(t, opts)
	return expect.Must(mcpserver.New(sample)), service
}

func sampleOptions(t *testing.T, opts helix.Options) (*mcpserver.Options, *fake.Helix) {
	service := fake.NewHelix(fake.SampleJobs()...)
	t.Cleanup(service.Close)
	opts.BaseURL, opts.StorageOrigins = service.URL, []string{service.StorageURL}
	builds := fake.NewAzDO(fake.SampleBuilds()...)
	t.Cleanup(builds.Close)
	github := fake.NewGitHub(fake.SampleRepos()...)
	t.Cleanup(github.Close)
	flows, _ := newMaestro(t, fake.SampleFlows(), nil)
	return &mcpserver.Options{
		Maestro: flows, StorageOrigins: opts.StorageOrigins,
		GitHub: expect.Must(ghactions.New(&ghactions.Options{BaseURL: github.URL})),
		Helix:  expect.Must(helix.New(&opts)), AzDO: expect.Must(azdo.New(&azdo.Options{BaseURL: builds.URL, TestsURL: builds.TestsURL})),
	}, service
}

type client struct {
	*mcp.ClientSession
	t        *testing.T
	service  *fake.Helix
	progress chan *mcp.ProgressNotificationParams
}

func connect(t *testing.T, opts helix.Options) *client {
	server, service := newServer(t, opts)
	c := connectTo(t, server)
	c.service = service
	return c
}

func connectTo(t *testing.T, server *mcp.Server) *client {
	c := &client{t: t, progress: make(chan *mcp.ProgressNotificationParams, 100)}
	near, far := mcp.NewInMemoryTransports()
	expect.Must(server.Connect(t.Context(), far, nil))
	c.ClientSession = expect.Must(mcp.NewClient(&mcp.Implementation{Name: "test"}, &mcp.ClientOptions{
		ProgressNotificationHandler: func(_ context.Context, req *mcp.ProgressNotificationClientRequest) { c.progress <- req.Params },
	}).Connect(t.Context(), near, nil))
	t.Cleanup(func() { c.Close() })
	return c
}

func (c *client) call(tool, arguments string) (result *mcp.CallToolResult, text string) {
	result = expect.Must(c.CallTool(c.t.Context(), &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)}))
	for _, content := range result.Content {
		text += content.(*mcp.TextContent).Text
	}
	return result, text
}

func (c *client) answer(tool, arguments string) string {
	c.t.Helper()
	result, text := c.call(tool, arguments)
	if result.IsError {
		c.t.Fatalf("%s %s: %s", tool, arguments, text)
	}
	return text
}

func (c *client) refusal(tool, arguments string) string {
	c.t.Helper()
	result, text := c.call(tool, arguments)
	if !result.IsError {
		c.t.Fatalf("%s %s gave no error: %s", tool, arguments, text)
	}
	return text
}

// Names, parameters and result fields are permanent, so a change must be seen.
func TestToolsMatchTheirSnapshot(t *testing.T) {
	const snapshot = "testdata/tools.json"
	var tools []string
	for _, tool := range expect.Must(connect(t, helix.Options{}).ListTools(t.Context(), nil)).Tools {
		tools = append(tools, expect.JSON(tool))
		if writes := strings.Contains(tool.Name, "download") || tool.Name == "helix_repro" || strings.Contains(tool.Name, "trigger") || tool.Name == "maestro_clear_cache"; tool.Annotations.ReadOnlyHint == writes {
			t.Errorf("%s has the wrong read-only hint", tool.Name)
		}
	}
	listed := "[\n" + strings.Join(tools, ",\n") + "\n]\n"
	if *update {
		if err := os.WriteFile(snapshot, []byte(listed), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	expect.Equal(t, listed, expect.Content(snapshot))
}

func TestBadArgumentsSayHowToMendTheCall(t *testing.T) {
	c := connect(t, helix.Options{})
	for arguments, says := range map[string]string{
		`{"job_id":"x"}`:                 `did you mean "jobId"`,
		`{` + job + `,"fliter":"all"}`:   `did you mean "filter"`,
		`{}`:                             "jobId is required",
		`{"jobId":null}`:                 "jobId is required",
		`{"jobId":["x"]}`:                "jobId must be a string",
		`{"jobId":"nonsense"}`:           "give its GUID",
		`{` + job + `,"maxItems":1.5}`:   "whole number",
		`{` + job + `,"maxItems":-1}`:    "give a number from 1",
		`{` + job + `,"filter":"red"}`:   "failed, passed or all",
		`{` + job + `,"noCache":"sure"}`: "true or false",
	} {
		expect.Has(t, c.refusal("helix_status", arguments), says)
	}
	expect.Has(t, c.answer("helix_status", `{`+job+`,"filter":" ALL","maxItems":"1","noCache":"True"}`), `"passed":[{`, `"truncated":true`)
}

func TestBuildGoesByAnyOfItsNames(t *testing.T) {
	c := connect(t, helix.Options{})
	for _, build := range []string{`"buildId":900100`, `"buildIdOrUrl":"900100"`, `"build_id":900100`, `"buildUrl":900100,"buildId":"900100"`, `"buildId":null,"buildIdOrUrl":900100`} {
		expect.Has(t, c.answer("azdo_build", "{"+build+"}"), `"id":900100`)
		expect.Has(t, c.answer("azdo_search_timeline", "{"+build+`,"pattern":"checkout","result":"all"}`), `"matchCount":3`)
	}
	expect.Has(t, c.refusal("azdo_build", `{"buildId":1,"buildUrl":2}`), "give only one")
	expect.Has(t, c.refusal("azdo_build", `{"buildId":900100,"org":"dnceng"}`), "/dnceng/internal/")
	expect.Has(t, c.answer("ci_diagnose", `{"target":900100}`), "5 causes")
}

func TestNullTailMeansAll(t *testing.T) {
	c := connect(t, helix.Options{})
	c.service.Intercept(".log", fake.Body("text/plain", "first\n"+strings.Repeat("line\n", 500)))
	for tail, want := range map[string]bool{``: false, `,"tail":null`: true, `,"tail":0`: true, `,"tail":-1`: true, `,"tail":"501"`: true} {
		if text := c.answer("helix_logs", `{`+job+`,"workItem":"Widget.IO.Tests"`+tail+`}`); strings.HasPrefix(text, "first") != want {
			t.Errorf("with %q, the first line shows: %t", tail, !want)
		}
	}
}

// panicking fails in the goroutine that reads one work item's console.
type panicking struct{}

func (panicking) RoundTrip(req *http.Request) (*http.Response, error) {
	if strings.HasSuffix(req.URL.Path, ".log") {
		panic("a bug")
	}
	return http.DefaultTransport.RoundTrip(req)
}

func TestPanicSpoilsOneCall(t *testing.T) {
	c := connect(t, helix.Options{Transport: panicking{}})
	expect.Has(t, c.refusal("ci_diagnose", `{"target":"`+fake.SampleJob+`"}`), "internal error")
	expect.Has(t, c.answer("ci_diagnose", `{"target":"`+fake.SampleGreenJob+`"}`), `"status":"passed"`)
}

func TestProgressOnlyWhenAsked(t *testing.T) {
	c := connect(t, helix.Options{})
	c.answer("helix_find_files", `{`+job+`}`)
	params := &mcp.CallToolParams{Name: "helix_status", Arguments: json.RawMessage(`{` + job + `}`)}
	params.SetProgressToken("mine")
	expect.Must(c.CallTool(t.Context(), params))
	first := <-c.progress
	expect.Has(t, expect.JSON(first), `"progressToken":"mine"`, `"total":6`, "failed work items read")
}

func TestResultTellsWhetherItWasCached(t *testing.T) {
	store := expect.Must(cache.Open(&cache.Options{Dir: t.TempDir()}))
	defer store.Close()
	c := connect(t, helix.Options{Cache: store})
	for _, call := range []struct {
		noCache string
		cached  bool
	}{{"false", false}, {"false", true}, {"true", false}} {
		result, _ := c.call("helix_status", `{`+job+`,"noCache":`+call.noCache+`}`)
		expect.Equal(t, result.Meta["cached"] == true, call.cached)
		expect.Equal(t, len(c.service.Requests()) == 0, call.cached)
	}
}

func TestUnexpectedGitHubErrorGoesOnlyToTheLog(t *testing.T) {
	service := fake.NewGitHub(fake.SampleRepos()...)
	defer service.Close()
	service.Intercept("/runs", fake.Body("application/json", `{"workflow_runs":"unvetted"}`))
	var log strings.Builder
	flows, _ := newMaestro(t, fake.Flows{}, nil)
	c := connectTo(t, expect.Must(mcpserver.New(&mcpserver.Options{
		Maestro: flows,
		Helix:   expect.Must(helix.New(&helix.Options{BaseURL: service.URL})), AzDO: expect.Must(azdo.New(&azdo.Options{BaseURL: service.URL})),
		GitHub: expect.Must(ghactions.New(&ghactions.Options{BaseURL: service.URL})), Logger: slog.New(slog.NewTextHandler(&log, nil)),
	})))
	expect.Equal(t, c.refusal("list_runs", `{"repo":"acme/widget"}`), "unexpected error in list_runs; the server's log has the details")
	expect.Has(t, log.String(), "expected JSON")
	expect.Has(t, c.refusal("get_run", `{"repo":"acme/widget","run_id":7}`), "404")
	expect.Has(t, c.refusal("job_log", `{"repo":"acme/widget","job_id":7,"pattern":"("}`), "regular expression")
}

func TestNoToolReadsALocalFile(t *testing.T) {
	c := connect(t, helix.Options{})
	expect.Has(t, c.refusal("ci_diagnose", `{"target":"server_test.go"}`), "GUID")
	expect.Has(t, c.refusal("helix_download_url", `{"url":"file:///server_test.go"}`), "https://")
}
