package cli_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/needs"
)

// nodeScript returns node, and a file of the folder where npm has put the official client and suite.
func nodeScript(t *testing.T, name string) (node, script string) {
	dir := expect.Must(filepath.Abs(filepath.Join("testdata", "tsclient")))
	node = needs.Program(t, "node")
	if _, err := os.Stat(filepath.Join(dir, "node_modules", "@modelcontextprotocol", "conformance")); err != nil {
		needs.Missing(t, "the TypeScript client is not installed: run `npm ci` in "+dir)
	}
	return node, filepath.Join(dir, name)
}

func TestTypeScriptClientCallsEveryTool(t *testing.T) {
	node, script := nodeScript(t, "client.js")
	for _, transport := range []string{"stdio", "http"} {
		t.Run(transport, func(t *testing.T) {
			m := newMachine(t.TempDir(), t.Cleanup)
			args, calls := []string{script}, allOperations()
			if transport == "http" {
				args = append(args, m.listen(t).url)
				calls = slices.DeleteFunc(calls, func(op operation) bool { return op.Name == "helix_repro" })
			} else {
				m.env = append(m.env, "HELIX_ACCESS_TOKEN=good-token")
			}
			cmd := m.command(t, node, args...)
			cmd.Stdin = strings.NewReader(expect.JSON(calls))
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
			assertEveryTool(t, got.Tools, calls)
			for i, op := range calls {
				expect.Equal(t, got.Results[i].IsError, false)
				expect.Has(t, got.Results[i].Content[0].Text, op.says)
			}
		})
	}
}

// The suite's other scenarios need its fixture tools, or a capability that hlx does not declare.
func TestConformanceSuite(t *testing.T) {
	node, script := nodeScript(t, "node_modules/@modelcontextprotocol/conformance/dist/index.js")
	m := newMachine(t.TempDir(), t.Cleanup)
	url := m.listen(t).url
	for _, scenario := range []string{"server-initialize", "ping", "tools-list", "resources-list", "server-sse-multiple-streams", "dns-rebinding-protection"} {
		cmd := m.command(t, node, script, "server", "--url", url, "--scenario", scenario)
		cmd.Dir = t.TempDir()
		expect.Has(t, output(t, cmd), ", 0 failed")
	}
}
