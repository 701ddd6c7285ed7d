package helix_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/hlx-ci/hlx/helix"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
	"github.com/hlx-ci/hlx/internal/needs"
	"github.com/hlx-ci/hlx/internal/property"
)

// scriptRunner runs sh scripts where docker only prints its arguments.
func scriptRunner(t *testing.T) func(script string, args ...string) (output string, code int) {
	if runtime.GOOS == "windows" {
		t.Skip("the script is for Unix")
	}
	sh, bin := needs.Program(t, "sh"), t.TempDir()
	if err := os.WriteFile(filepath.Join(bin, "docker"), []byte("#!/bin/sh\nprintf '<%s>' \"$@\"\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	return func(script string, args ...string) (string, int) {
		cmd := exec.CommandContext(t.Context(), sh, append([]string{script}, args...)...)
		cmd.Dir, cmd.Env = bin, []string{"PATH=" + bin + ":" + os.Getenv("PATH")}
		output, _ := cmd.CombinedOutput()
		return string(output), cmd.ProcessState.ExitCode()
	}
}

func TestScriptRunsTheCommandAsHelixDoes(t *testing.T) {
	run := scriptRunner(t)
	repro := reproduce(t, fake.Job{
		Correlation: []fake.Payload{{Destination: "cli", Archive: zipWith("tool", "#!/bin/sh\ncat input\nenv\nexit 7\n")}},
		Items:       []fake.Item{{Name: "A b", Command: "false\r\n\"$HELIX_CORRELATION_PAYLOAD/cli/tool\"", Payload: zipWith("input", "the item's own\n")}},
	})
	moved := filepath.Join(t.TempDir(), "it's moved")
	if err := os.Rename(repro.Dir, moved); err != nil {
		t.Fatal(err)
	}
	output, code := run(filepath.Join(moved, "repro.sh"))
	expect.Equal(t, code, 7)
	expect.Has(t, strings.ReplaceAll(output, moved, "…"), "the item's own\n", "HELIX_CORRELATION_PAYLOAD=…/correlation\n",
		"HELIX_WORKITEM_PAYLOAD=…/workitem\n", "HELIX_WORKITEM_ROOT=…/workitem\n", "HELIX_WORKITEM_UPLOAD_ROOT=…/uploads\n",
		"HELIX_DUMP_FOLDER=…/dumps\n", "HELIX_WORKITEM_FRIENDLYNAME=A b\n", "HELIX_CORRELATION_ID="+jobID, "python3\n")
}

func TestScriptRunsNothingHereWhenAskedForAContainer(t *testing.T) {
	run := scriptRunner(t)
	items := []fake.Item{{Name: "A", Command: "echo ran here"}}
	repro := reproduce(t, fake.Job{DockerTag: "acme/alpine:3", Items: items})
	output, _ := run(repro.Script, "--container")
	expect.Has(t, output, "<--volume><"+repro.Dir+":/repro><--><acme/alpine:3><sh></repro/repro.sh>")
	chosen, _ := run(repro.Script, "--container", "mine")
	expect.Has(t, chosen, "<--><mine>")
	expect.Lacks(t, output+chosen, "ran here")

	repro = reproduce(t, fake.Job{Items: items})
	for _, arg := range []string{"--container", "--contianer"} {
		output, code := run(repro.Script, arg)
		expect.Equal(t, code, 2)
		expect.Lacks(t, output, "ran here")
	}
}

// awkwardText is made of what means something to sh, to cmd or to the template.
var awkwardText = rapid.Map(
	rapid.SliceOfN(rapid.SampledFrom([]string{"'", `"`, "`echo b`", "$(echo c)", "$HOME", "%PATH%", "%", "!", "^", "&", "|", ";", " ", `\`, "\n", "*", "é", "{{image}}"}), 0, 8),
	func(parts []string) string { return "a" + strings.Join(parts, "") + "z" })

// reproWith lays out an item whose name, image and queue all hold text.
func reproWith(t *testing.T) func(queue, text, command string) *helix.Repro {
	client, server := withItems(t)
	opts := &helix.DownloadOptions{Dir: t.TempDir()}
	return func(queue, text, command string) *helix.Repro {
		server.Put(fake.Job{ID: jobID, Queue: queue + text, DockerTag: text, Correlation: []fake.Payload{}, Items: []fake.Item{{Name: text, Command: command, NoPayload: true}}})
		return expect.Must(client.Repro(t.Context(), jobID, text, opts))
	}
}

func TestNamesStayTextInSh(t *testing.T) {
	run, layOut := scriptRunner(t), reproWith(t)
	property.Check(t, func(t *rapid.T) {
		text := awkwardText.Draw(t, "text")
		repro := layOut("ubuntu", text, `printf %s "$HELIX_WORKITEM_FRIENDLYNAME"`)
		want := strings.ReplaceAll(text, "\n", " ")
		output, _ := run(repro.Script)
		expect.Equal(t, output, want)
		output, _ = run(repro.Script, "--container")
		expect.Has(t, output, "<--><"+want+"><sh>")
	})
}

// Text is inert in cmd when it is on one line, within quotes, with every % doubled.
var inertSet = regexp.MustCompile(`(?m)^set "(?:HLX_QUEUE|HLX_IMAGE|HELIX_WORKITEM_FRIENDLYNAME)=(?:[^"%\r\n]|%%)*z"\r$`)

func TestNamesStayTextInCmd(t *testing.T) {
	layOut := reproWith(t)
	property.Check(t, func(t *rapid.T) {
		text := awkwardText.Draw(t, "text")
		script := expect.Content(layOut("windows", text, "cd %HELIX_DUMP_FOLDER%\ndir").Script)
		expect.Equal(t, len(inertSet.FindAllString(script, -1)), 3)
		expect.Equal(t, strings.Count(script, "\n"), strings.Count(script, "\r\n"))
		expect.Equal(t, strings.Contains(script, "chcp 65001"), strings.Contains(text, "é"))
		expect.Has(t, script, "DisableDelayedExpansion", "\r\ncd %HELIX_DUMP_FOLDER%\r\ndir\r\n")
	})
}

func TestCmdScriptRunsTheCommand(t *testing.T) {
	if runtime.GOOS != "windows" {
		t.Skip("the script is for Windows")
	}
	repro := reproduce(t, fake.Job{Queue: "windows.11.amd64.open", Items: []fake.Item{{Name: "A & b", Console: "what it printed", Exit: 7}}})
	cmd := exec.CommandContext(t.Context(), repro.Script)
	output, _ := cmd.CombinedOutput()
	expect.Has(t, string(output), "what it printed")
	expect.Equal(t, cmd.ProcessState.ExitCode(), 7)
}
