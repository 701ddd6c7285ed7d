package cli_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
	"github.com/hlx-ci/hlx/internal/needs"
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
		file    = "https://helix.dot.net/api/jobs/" + job + "/workitems/Widget.Net.Tests/files/msbuild.binlog"
	)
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
		op("helix_auth_status", "", "auth-status", `"isAuthenticated":true`),
	}
}

func assertEveryTool(t *testing.T, listed []string) {
	t.Helper()
	var covered []string
	for _, op := range operations() {
		covered = append(covered, op.Name)
	}
	expect.Equal(t, slices.Sorted(slices.Values(covered)), slices.Sorted(slices.Values(listed)))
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
	assertEveryTool(t, listed)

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

func TestTypeScriptClientCallsEveryTool(t *testing.T) {
	dir := filepath.Join("testdata", "tsclient")
	node := needs.Program(t, "node")
	if _, err := os.Stat(filepath.Join(dir, "node_modules")); err != nil {
		needs.Missing(t, "the TypeScript client is not installed: run `npm ci` in "+dir)
	}
	m := newMachine(t.TempDir(), t.Cleanup)
	m.env = append(m.env, "HELIX_ACCESS_TOKEN=good-token")
	cmd := m.command(t, node, filepath.Join(dir, "client.js"))
	cmd.Stdin = strings.NewReader(expect.JSON(operations()))
	var got struct {
		Tools   []string
		Results []struct {
			IsError bool
			Content []struct{ Text string }
		}
	}
	if err := json.Unmarshal([]byte(output(t, cmd)), &got); err != nil {
		t.Fatal(err)
	}
	assertEveryTool(t, got.Tools)
	for i, op := range operations() {
		expect.Equal(t, got.Results[i].IsError, false)
		expect.Has(t, got.Results[i].Content[0].Text, op.says)
	}
}
