package mcpserver_test

import (
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/hlx-ci/hlx/helix"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
	"github.com/hlx-ci/hlx/mcpserver"
)

func connectWith(t *testing.T, change func(*mcpserver.Options)) *client {
	opts, _ := sampleOptions(t, helix.Options{})
	change(opts)
	return connectTo(t, expect.Must(mcpserver.New(opts)))
}

func (c *client) tools() []*mcp.Tool { return expect.Must(c.ListTools(c.t.Context(), nil)).Tools }

func (c *client) toolNames() (listed string) {
	for _, tool := range c.tools() {
		listed += "<" + tool.Name + ">"
	}
	return listed
}

func TestToolListIsLean(t *testing.T) {
	seenByModel := func(toolsets ...string) (size, whole, count int) {
		outputs := 0
		tools := connectWith(t, func(o *mcpserver.Options) { o.Toolsets = toolsets }).tools()
		for _, tool := range tools {
			size += len(expect.JSON(mcp.Tool{Name: tool.Name, Description: tool.Description, InputSchema: tool.InputSchema}))
			if tool.OutputSchema != nil {
				outputs += len(expect.JSON(tool.OutputSchema))
			}
		}
		t.Logf("%v: %d tools in %d bytes, and %d with output schemas", toolsets, len(tools), size, size+outputs)
		return size, size + outputs, len(tools)
	}
	for _, toolset := range mcpserver.Toolsets() {
		if _, whole, _ := seenByModel(toolset); whole > 40_000 {
			t.Errorf("the %s toolset takes %d bytes with output schemas", toolset, whole)
		}
	}
	if size, whole, count := seenByModel(mcpserver.Toolsets()...); size > 550*count || whole > 1700*count {
		t.Errorf("a tool averages %d bytes, and %d with its output schema", size/count, whole/count)
	}
	if size, whole, _ := seenByModel("diagnose"); size >= 3000 || whole >= 12_000 {
		t.Errorf("the diagnose toolset takes %d bytes, and %d with output schemas", size, whole)
	}
}

func TestInstructionsNameOnlyAToolThatIsThere(t *testing.T) {
	expect.Has(t, connect(t, helix.Options{}).InitializeResult().Instructions, "call ci_diagnose first")
	expect.Lacks(t, connectWith(t, func(o *mcpserver.Options) { o.Toolsets = []string{"helix"} }).InitializeResult().Instructions, "ci_diagnose")
}

func TestReadOnlyServerHasNoToolThatChangesAnything(t *testing.T) {
	c := connectWith(t, func(o *mcpserver.Options) { o.Toolsets, o.ReadOnly = mcpserver.Toolsets(), true })
	expect.Has(t, c.toolNames(), "<helix_status>", "<maestro_subscriptions>")
	expect.Lacks(t, c.toolNames(), "download", "trigger", "repro", "clear_cache", "helix_open")
	_, err := c.CallTool(t.Context(), &mcp.CallToolParams{Name: "maestro_trigger_daily_update"})
	expect.Error(t, err, nil, "unknown tool")
}

func TestLaterNamesWorkUnlisted(t *testing.T) {
	const item = job + `,"workItem":"Widget.Net.Tests"`
	c := connect(t, helix.Options{})
	for _, same := range []struct{ later, listed, arguments string }{
		{"helix_search", "helix_search_log", item + `,"pattern":"actual"`},
		{"helix_search", "helix_search_file", item + `,"pattern":"ipv6","fileName":"testResults.xml"`},
		{"helix_parse_uploaded_trx", "helix_test_results", item},
		{"maestro_codeflow_pr", "maestro_tracked_pr", `"subscriptionId":"` + fake.SampleFlows().PullRequests[0].Subscriptions[0] + `"`},
	} {
		result := func(tool string) string {
			result, text := c.call(tool, "{"+same.arguments+"}")
			if result.IsError {
				t.Fatal(text)
			}
			return expect.JSON(result.StructuredContent)
		}
		expect.Equal(t, result(same.later), result(same.listed))
		expect.Lacks(t, c.toolNames(), "<"+same.later+">")
	}
}
