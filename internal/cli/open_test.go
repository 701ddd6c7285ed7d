//go:build unix

package cli_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/hlx-ci/hlx/internal/editor/editortest"
	"github.com/hlx-ci/hlx/internal/expect"
)

// desk is a repository with a.txt, on a machine whose environment a tmux inherits.
type desk struct {
	*editortest.Workspace
	*machine
	path string
}

func newDesk(t *testing.T) *desk {
	d := &desk{Workspace: editortest.NewWorkspace(t)}
	d.machine = newMachine(d.Temp, t.Cleanup)
	for _, variable := range d.env {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	d.env = nil // so that commands see TMUX too
	d.path = d.Write("a.txt", editortest.Lines("old"))
	d.Commit()
	d.Write("a.txt", editortest.Lines("new"))
	return d
}

func (d *desk) awaitNoLeftovers(t *testing.T) {
	t.Helper()
	if !editortest.Eventually(func() bool { return len(d.Leftovers()) == 0 }) {
		t.Errorf("%v remains", d.Leftovers())
	}
}

func beginOpen(t *testing.T, session *mcp.ClientSession, files string) func() (*mcp.CallToolResult, error) {
	return editortest.Background(t, func() (*mcp.CallToolResult, error) {
		return session.CallTool(t.Context(), &mcp.CallToolParams{Name: "helix_open", Arguments: json.RawMessage(`{"files":` + files + `}`)})
	})
}

func TestOpenCommandAndToolGiveTheSameResult(t *testing.T) {
	d := newDesk(t)
	tmux := d.StartTmux()
	edit := func() {
		tmux.AwaitLine(4, "old 4.", "a-HEAD-Before.txt")
		tmux.Enter(":buffer-next")
		tmux.AwaitLine(6, "new 6.")
		tmux.Insert("more ")
		tmux.Enter(":write-quit")
	}
	wait := beginOpen(t, d.startServer(t), `[{"filePath":"a.txt","lineNumber":4,"gitRef":"HEAD","label":"Before"},{"filePath":"a.txt","lineNumber":6}]`)
	edit()
	fromTool := expect.Must(wait()).Content[0].(*mcp.TextContent).Text + "\n"
	expect.Has(t, fromTool, `"modifiedFiles":["`+d.path+`"]`)

	tmux.Enter(`hlx open a.txt:4 a.txt:6:2: --ref HEAD --ref '' --label Before --label '' --json </dev/null >out; echo status=$?`)
	edit()
	tmux.Await("status=0")
	duration := regexp.MustCompile(`"durationMs":\d+`)
	expect.Equal(t, duration.ReplaceAllString(expect.Content("out"), ""), duration.ReplaceAllString(fromTool, ""))
	expect.Equal(t, d.Leftovers(), nil)
}

func TestOpenTellsNamesFromLines(t *testing.T) {
	d := newDesk(t)
	for _, name := range []string{"-v", "m", "m:7", "a b;"} {
		d.Write(name, editortest.Lines("in "+name))
	}
	tmux := d.StartTmux()
	for i, c := range []struct {
		args, name string
		line       int
	}{{"-- -v:3", "-v", 3}, {"m:7", "m:7", 1}, {"m:7:9", "m:7", 9}, {"m:8:2", "m", 8}, {"m --line 7", "m", 7}, {"'a b;:2'", "a b;", 2}} {
		tmux.Enter("clear; hlx open " + c.args + "; echo status" + strconv.Itoa(i) + "=$?")
		tmux.AwaitLine(c.line, "in "+c.name+" 1.")
		tmux.Enter(":cquit 3")
		tmux.Await("status"+strconv.Itoa(i)+"=1", "exit code 3", "0 files modified", "Opened  "+d.Dir+"/"+c.name)
	}
}

func TestOpenCleansUpWhenItsTerminalIsKilled(t *testing.T) {
	d := newDesk(t)
	tmux := d.StartTmux()
	// The hangup reaches only hlx in the first, and hx as well in the second.
	for _, command := range []string{"exec hlx open a.txt --ref main", "hlx open a.txt --ref main; true"} {
		tmux.Run("new-window", "-c", d.Dir, command)
		tmux.Await("a-main.txt")
		expect.Equal(t, len(d.Leftovers()), 1)
		tmux.Run("kill-pane")
		d.awaitNoLeftovers(t)
	}
}

func TestInterruptedOpenWaitsForUnsavedWork(t *testing.T) {
	d := newDesk(t)
	tmux := d.StartTmux()
	tmux.Enter(`sh -c 'echo $$ >pid; exec hlx open a.txt:2 a.txt --ref "" --ref main'; echo status=$?`)
	tmux.AwaitLine(2)
	tmux.Insert("unsaved ")
	expect.Equal(t, syscall.Kill(expect.Must(strconv.Atoi(strings.TrimSpace(expect.Content("pid")))), syscall.SIGTERM), nil)
	d.awaitNoLeftovers(t)
	tmux.Enter(":write-quit")
	tmux.Await("status=130")
	expect.Has(t, expect.Content(d.path), "unsaved new 2.")
}

func TestOpenNeedsTheForegroundOfATerminal(t *testing.T) {
	d := newDesk(t)
	tmux := d.StartTmux()
	tmux.Enter("hlx open a.txt &")
	tmux.Await("it runs in the background", "hx -- "+d.path)

	cmd := d.command(t, "hlx", "open", "a.txt")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	said, _ := cmd.CombinedOutput()
	expect.Equal(t, cmd.ProcessState.ExitCode(), 1)
	expect.Has(t, string(said), "no terminal of its own", "hx -- "+d.path)
}

func TestOpenUsage(t *testing.T) {
	editortest.NewWorkspace(t)
	m := newMachine(t.TempDir(), t.Cleanup)
	for args, says := range map[string]string{
		"":                      "an argument is missing",
		"a b c --ref x --ref y": "--ref is given 2 times for 3 files",
		"a --line seven":        "no line number",
		"a:0":                   "the first line is 1",
		"-v":                    "Put -- before",
	} {
		cmd := m.command(t, "hlx", append([]string{"open"}, strings.Fields(args)...)...)
		said, _ := cmd.CombinedOutput()
		expect.Equal(t, cmd.ProcessState.ExitCode(), 2)
		expect.Has(t, string(said), says)
	}
}

func TestServerOffersTheEditorOnlyIfInstalled(t *testing.T) {
	m := newMachine(t.TempDir(), t.Cleanup)
	bin := t.TempDir()
	m.env = append(m.env, "PATH="+bin)
	listed := func() string { return expect.JSON(expect.Must(m.startServer(t).ListTools(t.Context(), nil))) }
	expect.Lacks(t, listed(), "helix_open")
	expect.Equal(t, os.WriteFile(bin+"/hx", nil, 0o755), nil)
	expect.Has(t, listed(), "helix_open")
}

func TestServerOnItsOwnTerminalWritesOnlyTheProtocol(t *testing.T) {
	d := newDesk(t)
	tmux := d.StartTmux()
	d.Write("requests", `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"test","version":"1"}}}
{"jsonrpc":"2.0","method":"notifications/initialized"}
{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"helix_open","arguments":{"files":[{"filePath":"a.txt","lineNumber":5}]}}}
`)
	tmux.Enter("HLX_EDITOR_TERMINAL=tty hlx mcp <requests >out 2>&1; echo status=$?")
	tmux.AwaitLine(5)
	tmux.AwaitPanes(1)
	tmux.Enter(":quit")
	tmux.Await("status=0")
	expect.Has(t, expect.Content("out"), `"exitCode":0`)
	for line := range strings.Lines(expect.Content("out")) {
		if !json.Valid([]byte(line)) {
			t.Errorf("%q is not JSON", line)
		}
	}
}

func TestEditorOutlivesItsServer(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			d := newDesk(t)
			tmux := d.StartTmux()
			server := exec.CommandContext(t.Context(), "hlx", "mcp")
			session := expect.Must(mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: server}, nil))
			wait := beginOpen(t, session, `[{"filePath":"a.txt","lineNumber":2},{"filePath":"a.txt","gitRef":"main"}]`)
			tmux.AwaitLine(2)
			tmux.Insert("unsaved ")
			expect.Equal(t, server.Process.Signal(signal), nil)
			if result, err := wait(); err == nil && !result.IsError {
				t.Error("the call succeeded")
			}
			session.Close()
			if signal == syscall.SIGTERM {
				expect.Equal(t, d.Leftovers(), nil)
			}
			tmux.Enter(":write-quit")
			tmux.AwaitPanes(1)
			expect.Has(t, expect.Content(d.path), "unsaved new 2.")
			d.awaitNoLeftovers(t)
		})
	}
}
