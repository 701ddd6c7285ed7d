package mcpserver_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/hlx-ci/hlx/diagnose"
	"github.com/hlx-ci/hlx/helix"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
	"github.com/hlx-ci/hlx/mcpserver"
)

func parseSchema(t *testing.T, text string) (schema *jsonschema.Schema) {
	expect.Equal(t, json.Unmarshal([]byte(text), &schema), nil)
	return schema
}

func TestEveryParameterHasOneType(t *testing.T) {
	var check func(path string, schema *jsonschema.Schema)
	check = func(path string, schema *jsonschema.Schema) {
		if schema.Type == "" || len(schema.AnyOf)+len(schema.OneOf)+len(schema.AllOf) > 0 {
			t.Errorf("%s is %s", path, expect.JSON(schema))
		}
		for name, property := range schema.Properties {
			check(path+"."+name, property)
		}
		if schema.Items != nil {
			check(path+"[]", schema.Items)
		}
	}
	for _, tool := range connectWith(t, func(o *mcpserver.Options) { o.Toolsets = mcpserver.Toolsets() }).tools() {
		check(tool.Name, parseSchema(t, expect.JSON(tool.InputSchema)))
	}
}

func TestBlankArgumentsAreUnset(t *testing.T) {
	c := connect(t, helix.Options{})
	for _, blank := range []string{`""`, `" "`, `"null"`, `null`} {
		fill := strings.NewReplacer("?", blank).Replace
		expect.Equal(t, c.answer("helix_status", fill(`{`+job+`,"filter":?,"maxItems":?,"noCache":?}`)), c.answer("helix_status", `{`+job+`}`))
		expect.Equal(t, c.answer("azdo_builds", fill(`{"org":?,"branch":?,"prNumber":?,"minTime":?,"result":?}`)), c.answer("azdo_builds", `{}`))
		expect.Has(t, c.answer("azdo_build", fill(`{"buildId":?,"buildUrl":900100,"build_id":?}`)), `"id":900100`)
		expect.Has(t, c.answer("ci_diagnose", fill(`{"target":"acme/widget#42","history":?}`)), "already failing on main")
		expect.Has(t, c.refusal("azdo_build", fill(`{"buildId":?}`)), "buildId is required")
		expect.Has(t, c.refusal("maestro_build", fill(`{"buildId":?}`)), "buildId is required")
		expect.Has(t, c.refusal("helix_batch_status", fill(`{"jobIds":?}`)), "jobIds is required")
		expect.Has(t, c.refusal("helix_search_file", fill(`{`+job+`,"workItem":"Widget.Net.Tests","fileName":?}`)), "fileName is required")
		expect.Has(t, c.refusal("helix_status", fill(`{`+job+`,"fliter":?}`)), `did you mean "filter"`)
	}
}

func TestNullCanBeSearchedFor(t *testing.T) {
	c := connect(t, helix.Options{})
	c.service.Intercept(".log", fake.Body("text/plain", "an error\nthe value is null\n"))
	const item = `{` + job + `,"workItem":"Widget.IO.Tests","contextLines":0,`
	expect.Has(t, c.answer("helix_search_log", item+`"pattern":"null"}`), `"line":"the value is null"`)
	expect.Has(t, c.answer("helix_search_log", item+`"pattern":""}`), `"line":"an error"`)
	expect.Has(t, c.answer("helix_search_log", item+`"pattern":" "}`), `"matchCount":2`)
	expect.Has(t, c.answer("azdo_search_timeline", `{"buildId":900100,"pattern":"null"}`), `"pattern":"null"`)
}

func TestAFilesURLStandsForAnEmptyFileName(t *testing.T) {
	const file = "https://helix.dot.net/api/jobs/" + fake.SampleJob + "/workitems/Widget.Net.Tests/files/testResults.xml"
	expect.Has(t, connect(t, helix.Options{}).answer("helix_search_file", `{"jobId":"`+file+`","fileName":"","pattern":"ipv6"}`), `"matchCount":1`)
}

func TestDiagnosisToolsAreListedFirst(t *testing.T) {
	server, _ := newServer(t, helix.Options{})
	// A program's own tools, which sort before ours and would fill go-sdk's first page.
	for i := range mcp.DefaultPageSize {
		server.AddTool(&mcp.Tool{Name: fmt.Sprint("a", i), InputSchema: json.RawMessage(`{"type":"object"}`)},
			func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) { return nil, nil })
	}
	listed := connectTo(t, server).toolNames()
	expect.Has(t, listed, "<a0>", "<a999>", "<test_results>")
	if !strings.HasPrefix(listed, "<ci_diagnose><ci_known_issue><ci_test_history><ci_triage>") {
		t.Errorf("the list starts with %.100s", listed)
	}
}

func TestDiagnosisSchemaExplainsTheVerdicts(t *testing.T) {
	fields := parseSchema(t, expect.JSON(connect(t, helix.Options{}).tools()[0].OutputSchema)).Properties
	for _, status := range []diagnose.Status{diagnose.Passed, diagnose.Failed, diagnose.Running, diagnose.Unknown} {
		expect.Has(t, fields["status"].Description, string(status))
	}
	for _, verdict := range []diagnose.Attribution{diagnose.ThisChange, diagnose.Unexplained, diagnose.Flaky, diagnose.Preexisting, diagnose.Known, diagnose.Infrastructure} {
		expect.Has(t, fields["causes"].Items.Properties["attribution"].Description, string(verdict)+":")
	}
	expect.Has(t, fields["blocked"].Description, "cleared")
	expect.Has(t, fields["waiting"].Description, "running")
}

func TestNoToolShowsAPrivateKey(t *testing.T) {
	const line, kind = "QmFzZTY0VGhhdElzTm9LZXkw", " PRIV" + "ATE KEY-----\n"
	body := strings.Repeat(strings.Repeat(line, 3)+"\n", 3) + line + "\n"
	c := connect(t, helix.Options{})
	c.service.Intercept(".log", fake.Body("text/plain", "  Failed Keys.Load [3 ms]\n  Error Message:\n   cannot load\n-----BEGIN"+kind+body+"-----END"+kind))
	const item = `{` + job + `,"workItem":"Widget.IO.Tests",`
	for tool, arguments := range map[string]string{
		"helix_logs": item + `"tail":3}`, "helix_search_log": item + `"pattern":"-END"}`, "ci_diagnose": `{"target":"` + fake.SampleJob + `"}`,
	} {
		text := c.answer(tool, arguments)
		expect.Has(t, text, "-----END")
		expect.Lacks(t, text, line)
	}
}

func TestFindFilesTakesAWorkItem(t *testing.T) {
	expect.Has(t, connect(t, helix.Options{}).answer("helix_find_files", `{`+job+`,"workItem":"Widget.Net.Tests"}`), `"scannedItems":1,`, "msbuild.binlog")
}
