package cli_test

import (
	"bufio"
	"io"
	"net/http"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
	"github.com/hlx-ci/hlx/internal/needs"
)

// A fork is a checkout of octo/widget, whose branch has been pushed since GitHub last updated acme/widget#42.
type fork struct {
	*machine
	dir, pushed string
}

func newFork(t *testing.T) fork {
	needs.Program(t, "git")
	f := fork{machine: newMachine(t.TempDir(), t.Cleanup), dir: t.TempDir()}
	for _, args := range []string{
		"init -q -b fix", "commit -q --allow-empty -m first", "remote add origin git@github.com:octo/widget.git",
		"remote add upstream https://github.com/acme/widget", "update-ref refs/remotes/origin/fix HEAD", "rev-parse HEAD",
	} {
		f.pushed = output(t, f.command(t, "git", append([]string{"-C", f.dir, "-c", "user.name=a", "-c", "user.email=a@example.com"}, strings.Fields(args)...)...))
	}
	widget := fake.SampleRepos()[0]
	widget.Pulls[0].Head, widget.Pulls[0].HeadRepo = "fix", "octo/widget"
	f.github.Put(widget)
	f.github.Put(fake.Repo{Name: "octo/widget", Pulls: []fake.Pull{{Number: 42}, {Number: 777}}})
	return f
}

func (f fork) hlx(t *testing.T, args ...string) *exec.Cmd {
	cmd := f.command(t, "hlx", args...)
	cmd.Dir = f.dir
	return cmd
}

func saidBy(cmd *exec.Cmd) (string, int) {
	said, _ := cmd.CombinedOutput()
	return string(said), cmd.ProcessState.ExitCode()
}

func TestAPullRequestByItsNumber(t *testing.T) {
	f := newFork(t)
	for args, want := range map[string]string{
		"diagnose #42 --no-history": "/acme/widget/pull/42", "diagnose #777": "/octo/widget/pull/777", "diagnose #9": "owner/name#9",
		"history SeesRename #42": "Watcher.SeesRename", "diagnose 42": "`hlx diagnose '#42'`", "history Adds 42": "`hlx history TEST '#42'`",
	} {
		said, _ := saidBy(f.hlx(t, strings.Fields(args)...))
		expect.Has(t, said, want)
	}
	output(t, f.hlx(t, "diagnose", "#777", "--record", "a.zip"))
	expect.Has(t, output(t, f.hlx(t, "diagnose", "#777", "--replay", "a.zip")), "/octo/widget/pull/777")

	f.dir = t.TempDir()
	said, code := saidBy(f.hlx(t, "diagnose", "#42"))
	expect.Has(t, said, "no git checkout", "owner/name#42")
	expect.Equal(t, code, 2)
}

func TestWatchWaitsForWhatTheCheckoutPushed(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("cannot send Ctrl-C")
	}
	f := newFork(t)
	for _, target := range [][]string{nil, {"#42"}} {
		// The search for the pull request meets with more failures than one request's retries.
		var asked atomic.Int32
		f.github.Intercept("/acme/widget/commits/"+strings.TrimSpace(f.pushed)+"/pulls", func(w http.ResponseWriter, r *http.Request) {
			if asked.Add(1) <= 6 {
				fake.Status(http.StatusServiceUnavailable)(w, r)
			} else {
				fake.Body("application/json", "[]")(w, r)
			}
		})
		var stdout strings.Builder
		cmd := f.hlx(t, append([]string{"diagnose", "--watch", "--gate", "--no-history", "--interval", "1ms", "--json"}, target...)...)
		cmd.Stdout = &stdout
		stderr := expect.Must(cmd.StderrPipe())
		expect.Equal(t, cmd.Start(), nil)
		for lines := bufio.NewScanner(stderr); lines.Scan(); {
			if strings.Contains(lines.Text(), "Waiting for") {
				cmd.Process.Signal(os.Interrupt)
			}
		}
		cmd.Wait()
		expect.Equal(t, cmd.ProcessState.ExitCode(), 130)
		expect.Has(t, stdout.String(), "/acme/widget/pull/42", `"status":"running"`, "to "+f.pushed[:10])
	}
}

func TestPipingSuggestsADash(t *testing.T) {
	f := newFork(t)
	f.github.Intercept("/pulls", fake.Body("application/json", `[{"number":42,"state":"open"}]`))
	run := func(command, input string) (string, int) {
		r, w, err := os.Pipe()
		expect.Equal(t, err, nil)
		defer r.Close()
		defer w.Close() // only once hlx has ended
		io.WriteString(w, input)
		cmd := f.hlx(t, command)
		cmd.Stdin = r
		return saidBy(cmd)
	}
	said, code := run("diagnose", "")
	expect.Equal(t, code, 0)
	expect.Lacks(t, said, "diagnose -`")
	if runtime.GOOS != "windows" {
		said, _ = run("diagnose", "error: it broke\n")
		expect.Has(t, said, "/pull/42", "`hlx diagnose -`")
	}
	f.dir = t.TempDir()
	for _, command := range []string{"diagnose", "classify", "parse"} {
		said, code := run(command, "error: it broke\n")
		expect.Has(t, said, "`hlx "+command+" -`")
		expect.Equal(t, code, 2)
		said, _ = saidBy(f.hlx(t, command))
		expect.Lacks(t, said, " -`")
	}
}
