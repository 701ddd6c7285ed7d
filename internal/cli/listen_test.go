package cli_test

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
	"github.com/hlx-ci/hlx/internal/needs"
)

// listening is an hlx-mcp that serves HTTP.
type listening struct {
	*exec.Cmd
	url string
	log *bufio.Reader
}

func (m *machine) listen(t testing.TB, args ...string) *listening {
	l := &listening{Cmd: exec.Command("hlx-mcp", append([]string{"--http", "127.0.0.1:0"}, args...)...)}
	l.Env = m.env
	l.log = bufio.NewReader(expect.Must(l.StderrPipe()))
	if err := l.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { l.Process.Kill(); l.Wait() })
	var first struct{ URL string }
	if line := l.logLine(); json.Unmarshal([]byte(line), &first) != nil {
		t.Fatalf("the server said: %s", line)
	}
	l.url = first.URL
	return l
}

func (l *listening) logLine() string {
	line, _ := l.log.ReadString('\n')
	return line
}

// call returns the whole response. Each header is "Name: value".
func (l *listening) call(tool, arguments string, headers ...string) string {
	req := expect.Must(http.NewRequest("POST", l.url, strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"`+tool+`","arguments":`+arguments+`}}`)))
	for _, header := range append(headers, "Content-Type: application/json", "Accept: application/json, text/event-stream") {
		name, value, _ := strings.Cut(header, ": ")
		req.Header.Set(name, value)
	}
	res, err := http.DefaultClient.Do(req)
	if err != nil {
		return err.Error()
	}
	defer res.Body.Close()
	body, _ := io.ReadAll(res.Body)
	return res.Status + " " + string(body)
}

const sampleJobArgs = `{"jobId":"` + fake.SampleJob + `"}`

func (m *machine) dropTokens() {
	m.env = slices.DeleteFunc(m.env, func(v string) bool { return strings.Contains(v, "_TOKEN=") })
}

func TestSharedServerLogsNoSecret(t *testing.T) {
	m := newMachine(t.TempDir(), t.Cleanup)
	m.env = append(m.env, "HLX_API_KEY=team-key")
	server := m.listen(t)
	expect.Has(t, server.call("helix_status", sampleJobArgs, "X-Api-Key: wrong-key"), "401")
	expect.Has(t, server.call("helix_download_url", `{"url":"`+m.helix.StorageURL+`/a?sig=signed"}`, "X-Api-Key: team-key", "Authorization: Bearer my-token"), "200")
	log := server.logLine() + server.logLine()
	expect.Has(t, log, `"status":401`, `"tool":"helix_download_url"`)
	expect.Lacks(t, log, "team-key", "wrong-key", "my-token", "signed")
}

func TestSharedServerFallsBackOnItsVariables(t *testing.T) {
	m := newMachine(t.TempDir(), t.Cleanup)
	m.env = append(m.env, "HELIX_ACCESS_TOKEN=servers-token")
	expect.Has(t, m.listen(t).call("helix_status", sampleJobArgs), "failedCount")
	expect.Has(t, m.helix.Requests()[0].Header.Get("Authorization"), "servers-token")
}

func TestSharedServerNeverUsesTheHostsSignIns(t *testing.T) {
	dir := t.TempDir()
	shell := needs.Program(t, "sh")
	for _, program := range []string{"git", "az", "gh"} {
		if err := os.WriteFile(filepath.Join(dir, program), []byte("#!"+shell+"\necho "+program+" >>\"$HOME/ran\"\nexit 1\n"), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	m := newMachine(dir, t.Cleanup)
	m.dropTokens()
	m.env = append(m.env, "PATH="+dir+string(os.PathListSeparator)+os.Getenv("PATH"))
	local := m.command(t, "hlx-mcp")
	local.Stdin = strings.NewReader(initialize)
	expect.Has(t, output(t, local), "serverInfo") // nor does a local server, until a call needs one
	server := m.listen(t)
	for _, op := range allOperations() {
		expect.Has(t, server.call(op.Name, string(op.Arguments)), "200 OK")
	}
	if ran, err := os.ReadFile(filepath.Join(dir, "ran")); err == nil {
		t.Errorf("the server ran %s", ran)
	}
	// The same stand-ins do see a local command.
	m.command(t, "hlx", "diagnose", "acme/widget#42", "--no-cache").Run()
	expect.Has(t, expect.Content(filepath.Join(dir, "ran")), "git", "az", "gh")
}

func TestSharedServerFinishesItsCallsBeforeItStops(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no SIGTERM")
	}
	m := newMachine(t.TempDir(), t.Cleanup)
	server := m.listen(t)
	m.helix.Intercept("/workitems", func(w http.ResponseWriter, r *http.Request) {
		server.Process.Signal(syscall.SIGTERM)
		expect.Has(t, server.logLine(), "stopping")
		fake.Body("application/json", "[]")(w, r)
	})
	expect.Has(t, server.call("helix_status", sampleJobArgs), "failedCount")
	expect.Equal(t, server.Wait(), nil)
}
