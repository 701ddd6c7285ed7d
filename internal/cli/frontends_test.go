package cli_test

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
)

// operation is one question, as a tool call and as a command.
type operation struct {
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments"`
	command   string
	says      string
}

func operations() []operation {
	const (
		job     = fake.SampleJob
		item    = job + " Widget.Net.Tests"
		jobArg  = `"jobId":"` + job + `"`
		itemArg = jobArg + `,"workItem":"Widget.Net.Tests"`
		build   = `"buildId":"900100"`
		repo    = `"repo":"acme/widget"`
		run     = repo + `,"run_id":41000000001`
		runURL  = "https://github.com/acme/widget/actions/runs/41000000001"
		file    = "https://helix.dot.net/api/jobs/" + job + "/workitems/Widget.Net.Tests/files/msbuild.binlog"
	)
	lastWeek := time.Now().AddDate(0, 0, -8).Format(time.DateOnly)
	op := func(tool, arguments, command, says string) operation {
		return operation{tool, json.RawMessage("{" + arguments + "}"), command, says}
	}
	return []operation{
		op("ci_diagnose", `"target":"`+job+`","budget":3000`, "diagnose "+job+" --budget 3000", "4 causes"),
		op("helix_status", jobArg+`,"filter":"all"`, "status "+job+" all", `"passedCount":12`),
		op("helix_batch_status", `"jobIds":["`+job+`","`+fake.SampleGreenJob+`"]`, "batch-status "+job+" "+fake.SampleGreenJob, `"totalPassed":24`),
		op("helix_work_item", itemArg, "work-item "+item, "a00XY12"),
		op("helix_logs", itemArg+`,"tail":0`, "logs "+item+" --tail 0", "[FAIL]"),
		op("helix_files", itemArg, "files "+item, "msbuild.binlog"),
		op("helix_find_files", jobArg+`,"pattern":"core"`, "find-files "+job+" --pattern core", "core.1000"),
		op("helix_download", itemArg+`,"pattern":"*.xml"`, "download "+item+" --pattern *.xml", "testResults.xml"),
		op("helix_download_url", `"url":"`+file+`"`, "download-url "+file, "msbuild.binlog"),
		op("helix_search_log", itemArg+`,"pattern":"actual"`, "search-log "+item+" actual", `"matchCount":1`),
		op("helix_search_file", itemArg+`,"fileName":"testResults.xml","pattern":"ipv6"`, "search-file "+item+" testResults.xml ipv6", `"matchCount":1`),
		op("helix_test_results", itemArg, "test-results "+item, `"totalTests":3`),
		op("helix_repro", itemArg, "repro "+item, "repro.sh"),
		op("helix_ci_guide", `"repo":"runtime"`, "ci-guide runtime", "dotnet/runtime"),
		op("ci_diagnose", `"target":900100`, "diagnose 900100", "5 causes"),
		op("azdo_build", build, "azdo build 900100", "widget-ci"),
		op("azdo_builds", `"prNumber":42,"top":1`, "azdo builds --pr-number 42 --top 1", `"pr.number":"42"`),
		op("azdo_timeline", build+`,"filter":"all"`, "azdo timeline 900100 --filter all", "skipped"),
		op("azdo_log", build+`,"logId":302,"tailLines":null`, "azdo log 900100 302 --tail-lines 0", "CS0103"),
		op("azdo_changes", build, "azdo changes 900100", "Octo Cat"),
		op("azdo_test_runs", build, "azdo test-runs 900100", `"failedTests":6`),
		op("azdo_test_results", build+`,"runId":7001`, "azdo test-results 900100 7001", "Expected: 3"),
		op("azdo_test_attachments", `"runId":7001,"resultId":100000`, "azdo test-attachments 7001 100000", "Console_Output.log"),
		op("azdo_artifacts", build+`,"pattern":"logs"`, "azdo artifacts 900100 --pattern logs", "Logs_macos_arm64"),
		op("azdo_search_log", build+`,"logId":302,"pattern":"backoff"`, "azdo search-log 900100 302 backoff", `"matchCount":1`),
		op("azdo_search_log_across_steps", build+`,"pattern":"backoff"`, "azdo search-log-all 900100 --pattern backoff", `"parentName":"macos arm64"`),
		op("azdo_search_log", build+`,"pattern":"backoff","maxLogsToSearch":20,"minLogLines":1`, "azdo search-log 900100 backoff --max-logs 20 --min-lines 1", `"steps":[{`),
		op("azdo_search_timeline", build+`,"pattern":"backoff"`, "azdo search-timeline 900100 backoff", `"logId":302`),
		op("azdo_helix_jobs", build, "azdo helix-jobs 900100", `"totalHelixJobs":2,"failedHelixJobs":1`),
		op("azdo_build_analysis", build, "azdo build-analysis 900100", `"issueNumber":311`),
		op("ci_diagnose", `"target":"acme/widget#42"`, "diagnose acme/widget#42", "1 already failing on main"),
		op("ci_diagnose", `"target":"acme/widget#42","history":false`, "diagnose acme/widget#42 --no-history", "3 unexplained"),
		op("ci_test_history", `"test":"Dial.Retries","target":"acme/widget#42"`, "history Dial.Retries acme/widget#42", "in each since"),
		op("ci_triage", `"target":"acme/gadget","since":"`+lastWeek+`"`, "triage acme/gadget --since "+lastWeek, "1 broken now"),
		op("ci_known_issue", `"target":"acme/widget#42","cause":"c320","since":"`+lastWeek+`"`, "known-issue draft acme/widget#42 --cause c320 --since "+lastWeek, "--- FAIL: TestBackoff"),
		op("ci_known_issue", `"target":"acme/gadget","pattern":"values.differ","since":"`+lastWeek+`"`, "known-issue test acme/gadget --pattern values.differ --since "+lastWeek, "DropsOldest"),
		op("azdo_auth_status", "", "azdo auth-status", `"source":"AZDO_TOKEN"`),
		op("ci_diagnose", `"target":"`+runURL+`"`, "diagnose "+runURL, "1 cause in 3 of 5 jobs"),
		op("list_runs", repo+`,"branch":null,"limit":0`, "github list-runs acme/widget --limit 0", `"truncated":true`),
		op("get_run", run, "github get-run acme/widget 41000000001", `"id":118000010001`),
		op("failure_summary", run, "github failure-summary "+runURL, "want 3"),
		op("job_log", repo+`,"job_id":118000010001,"pattern":"FAIL","step":5`, "github job-log acme/widget 118000010001 --pattern FAIL --step 5", `{"result":["--- FAIL`),
		op("coverage", run, "github coverage "+runURL, `"percent":null`),
		op("pr_checks", repo+`,"pr":"42"`, "github pr-checks acme/widget#42", "license/cla"),
		op("test_results", run, "github test-results "+runURL, `"total_tests":6`),
		op("helix_auth_status", "", "auth-status", `"isAuthenticated":true`),
	}
}

func allOperations() []operation {
	return slices.Concat(operations(), maestroOperations(), maestroActions())
}

func assertEveryTool(t *testing.T, listed []string, called []operation) {
	t.Helper()
	listed = slices.DeleteFunc(listed, func(name string) bool { return name == "helix_open" }) // it needs a terminal, and has its own tests
	var covered []string
	for _, op := range called {
		covered = append(covered, op.Name)
	}
	expect.Equal(t, slices.Compact(slices.Sorted(slices.Values(covered))), slices.Sorted(slices.Values(listed)))
}

func (m *machine) startServer(t *testing.T) *mcp.ClientSession {
	session := expect.Must(mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: m.command(t, "hlx", "mcp")}, nil))
	t.Cleanup(func() { session.Close() })
	return session
}

var freshFolder = regexp.MustCompile(`hlx-\d+`)

func TestCommandsAndToolsGiveTheSameResult(t *testing.T) {
	m := newMachine(t.TempDir(), t.Cleanup)
	m.env = append(m.env, "HELIX_ACCESS_TOKEN=good-token")
	session := m.startServer(t)
	var listed []string
	for _, tool := range expect.Must(session.ListTools(t.Context(), nil)).Tools {
		listed = append(listed, tool.Name)
	}
	assertEveryTool(t, listed, allOperations())

	for _, op := range operations() {
		result := expect.Must(session.CallTool(t.Context(), &mcp.CallToolParams{Name: op.Name, Arguments: op.Arguments}))
		fromTool := result.Content[0].(*mcp.TextContent).Text
		args := strings.Fields(op.command)
		if result.StructuredContent != nil {
			args, fromTool = append(args, "--json"), fromTool+"\n"
		}
		expect.Has(t, fromTool, op.says)
		expect.Equal(t, freshFolder.ReplaceAllString(output(t, m.command(t, "hlx", args...)), ""), freshFolder.ReplaceAllString(fromTool, ""))
	}
}

func TestOnlyAServerIsKeptToPublicRepositories(t *testing.T) {
	m := newMachine(t.TempDir(), t.Cleanup)
	m.github.Put(fake.Repo{Name: "acme/secret", Private: true})
	served := func() string {
		return expect.JSON(expect.Must(m.startServer(t).CallTool(t.Context(), &mcp.CallToolParams{Name: "list_runs", Arguments: json.RawMessage(`{"repo":"acme/secret"}`)})))
	}
	expect.Has(t, output(t, m.command(t, "hlx", "github", "list-runs", "acme/secret", "--json")), `"result":[]`)
	expect.Has(t, served(), "allowlist", `"isError":true`)
	m.env = append(m.env, "CI_CONTEXT_REPOS=other/app, ACME/*")
	expect.Has(t, served(), `"result":[]`)
}
