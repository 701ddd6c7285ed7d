package cli_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
)

var root = filepath.Join("..", "..")

func TestExamples(t *testing.T) {
	if testing.Short() {
		t.Skip("builds six programs")
	}
	programs, m := t.TempDir(), newMachine(t.TempDir(), t.Cleanup)
	output(t, exec.CommandContext(t.Context(), "go", "build", "-C", root, "-buildvcs=false", "-o", programs, "./examples/..."))

	checks := map[string]func(t *testing.T, program string){
		"diagnose-pr": func(t *testing.T, program string) {
			const pull = fake.SampleRepo + "#42"
			markdown := output(t, m.command(t, program, pull))
			expect.Has(t, markdown, "CS0103", "this-change")
			fromCommand := output(t, m.command(t, "hlx", "diagnose", pull, "--format", "markdown"))
			expect.Equal(t, markdown, strings.Replace(fromCommand, "--cause", "cause", 1))
		},
		"flakiest-tests": func(t *testing.T, program string) {
			expect.Equal(t, output(t, m.command(t, program, fake.WeekOnActions)),
				" 9.0% of runs, 6 pull requests: Net.Tests.Pool.ReusesIdleSocket\n 5.6% of runs, 3 pull requests: Text.Tests.Writer.FlushesOnClose\n")
		},
		"summarise-reports": func(t *testing.T, program string) {
			folder := t.TempDir()
			for name, content := range map[string]string{
				"junit.xml": `<testsuite><testcase name="Dial"><failure/></testcase><testcase name="Listen"/></testsuite>`,
				"xunit.xml": `<assemblies><assembly><collection><test name="A" result="Pass"/><test name="B" result="Skip"/></collection></assembly></assemblies>`,
				"build.log": "not a report",
			} {
				expect.Equal(t, os.WriteFile(filepath.Join(folder, name), []byte(content), 0o600), nil)
			}
			expect.Equal(t, output(t, m.command(t, program, folder)), "FAILED \"Dial\"\n2 passed, 1 failed and 1 skipped in 2 reports\n")
		},
		"failed-binlogs": func(t *testing.T, program string) {
			folder := t.TempDir()
			expect.Has(t, output(t, m.command(t, program, fake.SampleJob, folder)), `msbuild.binlog" from "Widget.Net.Tests`)
			expect.Has(t, expect.Content(filepath.Join(folder, "msbuild.binlog")), "sample")
		},
		"stale-subscriptions": func(t *testing.T, program string) {
			rows := output(t, m.command(t, program, fake.SampleRepo))
			expect.Has(t, rows, "signing is stuck: ", "parser is conflict: ")
			expect.Equal(t, strings.Count(rows, "\n"), 2)
		},
		"own-mcp-server": func(t *testing.T, program string) {
			session := expect.Must(mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: m.command(t, program)}, nil))
			defer session.Close()
			tools := expect.Must(session.ListTools(t.Context(), nil)).Tools
			for name, want := range map[string]bool{"failures_by_machine": true, "helix_status": true, "azdo_build": false} {
				expect.Equal(t, slices.ContainsFunc(tools, func(tool *mcp.Tool) bool { return tool.Name == name }), want)
			}
			result := expect.Must(session.CallTool(t.Context(), &mcp.CallToolParams{Name: "failures_by_machine", Arguments: map[string]string{"job": fake.SampleJob}}))
			expect.Equal(t, expect.JSON(result.StructuredContent), `{"failures":{"a00XY12":6}}`)
		},
	}
	for _, example := range expect.Must(os.ReadDir(filepath.Join(root, "examples"))) {
		t.Run(example.Name(), func(t *testing.T) {
			check, ok := checks[example.Name()]
			if !ok {
				t.Fatal("this example has no test")
			}
			check(t, filepath.Join(programs, example.Name()))
		})
	}
}
