// Package editortest gives tests a git repository, and a tmux server of their own to run hx in.
package editortest

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/needs"
)

// Workspace is the test's working folder, with a home and a temporary folder of its own.
type Workspace struct {
	t         *testing.T
	Dir, Temp string
}

// NewWorkspace also hides the tmux and the settings of whoever runs the test.
func NewWorkspace(t *testing.T) *Workspace {
	w := &Workspace{t: t, Dir: expect.Must(filepath.EvalSymlinks(t.TempDir())), Temp: t.TempDir()}
	home := t.TempDir()
	for name, value := range map[string]string{
		"HOME": home, "XDG_CONFIG_HOME": home, "XDG_CACHE_HOME": home, "TMPDIR": w.Temp, "TMP": w.Temp, "TMUX": "", "TMUX_PANE": "",
		"GIT_CONFIG_NOSYSTEM": "1", "GIT_CEILING_DIRECTORIES": filepath.Dir(w.Dir), "SHELL": "/bin/sh", "ENV": "",
	} {
		t.Setenv(name, value)
	}
	t.Chdir(w.Dir)
	return w
}

// Write makes a file and its folders, and returns its absolute path.
func (w *Workspace) Write(name, content string) string {
	w.t.Helper()
	path := filepath.Join(w.Dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		w.t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		w.t.Fatal(err)
	}
	return path
}

// Lines returns twenty lines, from "WORD 1." on.
func Lines(word string) (text string) {
	for i := range 20 {
		text += word + " " + strconv.Itoa(i+1) + ".\n"
	}
	return text
}

// Git runs git in the workspace.
func (w *Workspace) Git(args ...string) string {
	w.t.Helper()
	return run(w.t, "git", append([]string{"-C", w.Dir, "-c", "user.name=Test", "-c", "user.email=test@example.com"}, args...))
}

// Commit commits everything to main, making the repository if need be.
func (w *Workspace) Commit() {
	w.t.Helper()
	w.Git("init", "--quiet", "--initial-branch=main")
	w.Git("add", "--all")
	w.Git("commit", "--quiet", "--message=Change")
}

// Leftovers lists what hlx has in the temporary folder.
func (w *Workspace) Leftovers() []string {
	return expect.Must(filepath.Glob(filepath.Join(w.Temp, "hlx-*")))
}

func run(t *testing.T, program string, args []string) string {
	t.Helper()
	output, err := exec.Command(needs.Program(t, program), args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s %q: %v: %s", program, args, err, output)
	}
	return strings.TrimSpace(string(output))
}

// Tmux is a private server. Its first pane runs a shell.
type Tmux struct {
	t      *testing.T
	Socket string
}

// StartTmux sets TMUX and TMUX_PANE as if the test ran in the first pane.
func (w *Workspace) StartTmux() *Tmux {
	t := w.t
	if runtime.GOOS == "windows" {
		t.Skip("tmux does not run on Windows")
	}
	needs.Program(t, "hx")
	// Not t.TempDir, whose names are too long for a socket.
	dir := expect.Must(os.MkdirTemp("/tmp", "tmux-test-"))
	t.Cleanup(func() { os.RemoveAll(dir) })
	m := &Tmux{t: t, Socket: filepath.Join(dir, "socket")}
	pane := m.Run("-u", "-f", os.DevNull, "new-session", "-d", "-x", "250", "-y", "60", "-P", "-F", "#{pane_id}", "/bin/sh")
	t.Cleanup(func() { m.Run("kill-server") })
	t.Setenv("TMUX", m.Run("display-message", "-p", "#{socket_path},#{pid},0"))
	t.Setenv("TMUX_PANE", pane)
	return m
}

// Run gives the server a command. One that names no pane acts on the active one.
func (m *Tmux) Run(args ...string) string {
	m.t.Helper()
	return run(m.t, "env", append([]string{"-u", "TMUX", "-u", "TMUX_PANE", needs.Program(m.t, "tmux"), "-S", m.Socket}, args...))
}

// Enter types a line.
func (m *Tmux) Enter(line string) {
	m.t.Helper()
	m.Run("send-keys", "-l", "--", line+"\r")
}

// Insert types text at the cursor, and leaves hx in normal mode.
func (m *Tmux) Insert(text string) {
	m.t.Helper()
	m.Run("send-keys", "-l", "i"+text)
	m.Await(" INS ", text)
	m.Run("send-keys", "Escape")
	m.Await(" NOR ")
}

// Await waits until the active pane shows every part.
func (m *Tmux) Await(parts ...string) {
	m.t.Helper()
	var screen string
	shown := Eventually(func() bool {
		screen = m.Run("capture-pane", "-p", "-J") + "\n"
		for _, part := range parts {
			if !strings.Contains(screen, part) {
				return false
			}
		}
		return true
	})
	if !shown {
		m.t.Fatalf("the pane never showed %q:\n%s", parts, screen)
	}
}

// AwaitLine waits until hx has its cursor at the start of the line, and shows the parts.
func (m *Tmux) AwaitLine(line int, parts ...string) {
	m.t.Helper()
	m.Await(append(parts, " "+strconv.Itoa(line)+":1")...)
}

// AwaitPanes waits until the active window has so many panes.
func (m *Tmux) AwaitPanes(count int) {
	m.t.Helper()
	if !Eventually(func() bool { return m.Run("display-message", "-p", "#{window_panes}") == strconv.Itoa(count) }) {
		m.t.Fatalf("the window never had %d panes", count)
	}
}

// Patience is how long a test waits for anything, on a busy machine.
const Patience = 30 * time.Second

// Eventually reports whether the condition comes to hold.
func Eventually(holds func() bool) bool {
	for deadline := time.Now().Add(Patience); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

// Background starts a call that blocks, and returns the function that waits for it.
func Background[T any](t *testing.T, call func() (T, error)) func() (T, error) {
	var (
		result T
		err    error
		done   = make(chan struct{})
	)
	go func() {
		defer close(done)
		result, err = call()
	}()
	return func() (T, error) {
		t.Helper()
		select {
		case <-done:
		case <-time.After(Patience):
			t.Fatal("the call did not return")
		}
		return result, err
	}
}
