package cli_test

import (
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
)

func maestroOperation(tool, arguments, command, says string) operation {
	return operation{"maestro_" + tool, json.RawMessage("{" + arguments + "}"), strings.TrimSpace(strings.ReplaceAll(tool, "_", "-") + " " + command), says}
}

const flowArg = `"subscriptionId":"` + fake.FlowFailingPR + `"`

// maestroOperations say something of the tool's text, which is not JSON.
func maestroOperations() []operation {
	op := maestroOperation
	return []operation{
		op("subscriptions", `"sourceRepository":"acme/dialer","targetRepository":"acme/widget","channelName":"8297","targetBranch":"main"`,
			"--source-repository acme/dialer --target-repository acme/widget --channel-name 8297 --target-branch main", fake.FlowFailingPR),
		op("subscription", flowArg, fake.FlowFailingPR, "2 builds behind"),
		op("subscription_health", `"targetRepository":"acme/widget"`, "acme/widget", "6 subscriptions, 3 stale"),
		op("subscription_health", `"targetRepository":"acme/widget","staleOnly":true,"compact":true,"channelFilter":"sdk","sourceRepoFilter":"parser","includeCommitDetails":true,"validate":true`,
			"acme/widget --stale-only --compact --channel-filter sdk --source-repo-filter parser --include-commit-details --validate", "Change 17"),
		op("subscription_history", flowArg, fake.FlowFailingPR, "ApplyingUpdates"),
		op("subscription_outcomes", `"subscriptionId":"`+fake.FlowFailed+`","buildId":302070,"outcomeType":"failure","after":"2026-03-02","before":"2026-03-02T12:00:00Z","count":1`,
			"--subscription-id "+fake.FlowFailed+" --build-id 302070 --outcome-type failure --after 2026-03-02 --before 2026-03-02T12:00:00Z --count 1", "2026-03-02 12:00"),
		op("codeflow_prs", `"channelName":8297`, "--channel 8297", "/pull/42"),
		op("tracked_pr", flowArg, fake.FlowFailingPR, "build 302140"),
		op("codeflow_statuses", `"repositoryUrl":"acme/widget","branch":"main"`, "acme/widget --branch main", "hasConflict"),
		op("backflow_status", `"vmrBuildId":302180`, "302180", "not computed"),
		op("build", `"buildId":302180`, "302180", "buildId=900090"),
		op("latest_build", `"repository":"acme/dialer","channelName":"8297"`, "acme/dialer --channel-name 8297", "302140"),
		op("builds", `"repository":"acme/dialer","channelName":"8297","count":1`, "--repository acme/dialer --channel-name 8297 --count 1", "302140"),
		op("builds", `"commit":"`+fake.BARCommit(302020)+`","buildNumber":"20260302.20"`, "--commit "+fake.BARCommit(302020)+" --build-number 20260302.20", "302020"),
		op("channels", `"filter":"eng","classification":"tools","compact":true`, "--filter eng --classification tools --compact", "| 2 | .NET Eng - Latest |\n"),
		op("channel", `"channelId":8298`, "8298", ".NET 11"),
		op("default_channels", `"repository":"acme/core","branch":"main"`, "--repository acme/core --branch main", "| acme/core | main |"),
		op("build_freshness", `"channel":"11.0.1xx"`, "11.0.1xx", "preview.3"),
		op("build_graph", `"buildId":302180`, "302180", "★ acme/arcade 301800"),
		op("flow_graph", `"channelId":8297,"days":7,"includeArcade":false,"includeBuildTimes":true,"includeDisabledSubscriptions":true`,
			"8297 --days 7 --include-arcade=false --include-build-times --include-disabled", "6 branches, 6 subscriptions"),
		op("clear_cache", "", "", "is cleared"),
	}
}

func maestroActions() []operation {
	return []operation{
		maestroOperation("trigger_subscription", flowArg+`,"buildId":302140`, fake.FlowFailingPR+" --source-repository acme/dialer --channel-name 8297", "accepted"),
		maestroOperation("trigger_daily_update", "", "", "accepted"),
	}
}

func (m *machine) startMstro(t *testing.T) *mcp.ClientSession {
	session := expect.Must(mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: m.command(t, "mstro")}, nil))
	t.Cleanup(func() { session.Close() })
	return session
}

func (m *machine) posts() int {
	return len(slices.DeleteFunc(m.maestro.Requests(), func(r fake.Request) bool { return r.Method != "POST" }))
}

func TestMstroHasMaestrosToolsAndCommandsAlone(t *testing.T) {
	m := newMachine(t.TempDir(), t.Cleanup)
	session := m.startMstro(t)
	tools := expect.Must(session.ListTools(t.Context(), nil)).Tools
	expect.Equal(t, len(tools), 21)
	expect.Lacks(t, expect.JSON(tools)+session.InitializeResult().Instructions, "ci_diagnose", "helix_")

	for _, op := range maestroOperations() {
		result := expect.Must(session.CallTool(t.Context(), &mcp.CallToolParams{Name: op.Name, Arguments: op.Arguments}))
		expect.Has(t, result.Content[0].(*mcp.TextContent).Text, op.says)
		printed := json.NewDecoder(strings.NewReader(output(t, m.command(t, "mstro", strings.Fields(op.command+" --json")...))))
		printed.UseNumber() // as the MCP client does
		var fromCommand any
		expect.Equal(t, printed.Decode(&fromCommand), nil)
		if diff := cmp.Diff(result.StructuredContent, fromCommand); diff != "" {
			t.Errorf("%s (-tool +command):\n%s", op.Name, diff)
		}
	}
}

func TestToolsAndCommandsShareACooldown(t *testing.T) {
	m := newMachine(t.TempDir(), t.Cleanup)
	m.env = append(m.env, "HLX_CACHE_MAX_SIZE_MB=0")
	session := m.startServer(t)
	for _, op := range maestroActions() {
		expect.Has(t, expect.JSON(expect.Must(session.CallTool(t.Context(), &mcp.CallToolParams{Name: op.Name, Arguments: op.Arguments}))), `"triggered":true`)
		output(t, m.command(t, "mstro", "cache", "clear"))
		expect.Has(t, output(t, m.command(t, "mstro", strings.Fields(op.command)...)), "Not sent again")
		expect.Equal(t, m.posts(), 1)
	}
}

func TestOnlyAServerNeedsLeaveToForce(t *testing.T) {
	m := newMachine(t.TempDir(), t.Cleanup)
	force := func() string {
		return expect.JSON(expect.Must(m.startMstro(t).CallTool(t.Context(), &mcp.CallToolParams{
			Name: "maestro_trigger_subscription", Arguments: json.RawMessage(`{` + flowArg + `,"buildId":302140,"force":true}`),
		})))
	}
	expect.Has(t, force(), `"isError":true`, "MAESTRO_ENABLE_DESTRUCTIVE_ACTIONS=true")
	expect.Equal(t, len(m.maestro.Requests()), 0)
	expect.Has(t, output(t, m.command(t, "mstro", "trigger-subscription", fake.FlowFailingPR, "302020", "--force", "--json")), `"force":true`)
	m.env = append(m.env, "MAESTRO_ENABLE_DESTRUCTIVE_ACTIONS=True")
	expect.Has(t, force(), `"triggered":true`, `"force":true`)
	expect.Equal(t, m.posts(), 2)
}

func TestSixteenProcessesTriggerOnce(t *testing.T) {
	m := newMachine(t.TempDir(), t.Cleanup)
	var processes sync.WaitGroup
	var winners atomic.Int32
	for i := range 16 {
		id := strings.ToUpper(fake.FlowFailingPR[:2*i]) + fake.FlowFailingPR[2*i:]
		processes.Go(func() {
			if strings.Contains(output(t, m.command(t, "hlx", "maestro", "trigger-subscription", id, "302140")), "accepted") {
				winners.Add(1)
			}
		})
	}
	processes.Wait()
	expect.Equal(t, []int{m.posts(), int(winners.Load())}, []int{1, 1})
}
