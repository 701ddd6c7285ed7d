package cli_test

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
)

func TestIdleServerSharesItsCache(t *testing.T) {
	home := t.TempDir()
	m := newMachine(home, t.Cleanup)
	m.env = append(m.env, "HELIX_ACCESS_TOKEN=first-token")
	session := m.startServer(t)
	first := expect.Must(session.CallTool(t.Context(), &mcp.CallToolParams{Name: "ci_diagnose", Arguments: json.RawMessage(`{"target":"` + fake.SampleJob + `"}`)}))
	cost := len(m.helix.Requests())

	// The server writes in the background: wait until it has.
	for before, entries := "", "?"; entries != before; time.Sleep(200 * time.Millisecond) {
		before, entries = entries, output(t, m.command(t, "hlx", "cache", "status", "--json"))
	}
	second := output(t, m.command(t, "hlx", "diagnose", fake.SampleJob, "--json"))
	expect.Equal(t, second, first.Content[0].(*mcp.TextContent).Text+"\n")
	expect.Equal(t, len(m.helix.Requests()), 0)

	m.env = append(m.env, "HELIX_ACCESS_TOKEN=second-token")
	output(t, m.command(t, "hlx", "diagnose", fake.SampleJob))
	expect.Equal(t, len(m.helix.Requests()), cost)
	expect.NotOnDisk(t, home, "first-token", "second-token")
}

func TestSixteenProcessesDownloadALogOnce(t *testing.T) {
	const last = "the last line\n"
	m := newMachine(t.TempDir(), t.Cleanup)
	console := strings.Repeat(strings.Repeat("x", 1023)+"\n", 20<<10) + last
	m.helix.Put(fake.Job{ID: fake.SampleJob, Items: []fake.Item{{Name: "Big", Console: console}}})
	var processes sync.WaitGroup
	for range 16 {
		processes.Go(func() {
			expect.Equal(t, output(t, m.command(t, "hlx", "logs", fake.SampleJob, "Big", "--tail", "1")), last)
		})
	}
	processes.Wait()
	downloads := 0
	for _, request := range m.helix.Requests() {
		if request.Storage {
			downloads++
		}
	}
	expect.Equal(t, downloads, 1)
}

const initialize = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"test","version":"1"}}}` + "\n"

func BenchmarkStartToInitialize(b *testing.B) {
	dir := b.TempDir()
	if out, err := exec.Command("go", "build", "-o", dir, "../../cmd/hlx-mcp").CombinedOutput(); err != nil {
		b.Fatal(string(out))
	}
	m := newMachine(dir, b.Cleanup)
	for b.Loop() {
		cmd := exec.Command(filepath.Join(dir, "hlx-mcp"))
		cmd.Env, cmd.Stdin = m.env, strings.NewReader(initialize)
		expect.Has(b, string(expect.Must(cmd.Output())), "serverInfo")
	}
}
