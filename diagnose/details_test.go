package diagnose_test

import (
	"context"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/diagnose"
	"github.com/hlx-ci/hlx/ghactions"
	"github.com/hlx-ci/hlx/helix"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
)

type asker func(*diagnose.DiagnoseOptions) (*diagnose.Diagnosis, error)

func asking(t *testing.T, client *diagnose.Client, target string) asker {
	return func(opts *diagnose.DiagnoseOptions) (*diagnose.Diagnosis, error) {
		return client.Diagnose(t.Context(), target, opts)
	}
}

func askingOfStream(t *testing.T, text string) asker {
	return func(opts *diagnose.DiagnoseOptions) (*diagnose.Diagnosis, error) {
		return local.DiagnoseReader(t.Context(), "log", strings.NewReader(text), opts)
	}
}

func askingOfPath(t *testing.T, name string) asker {
	return func(opts *diagnose.DiagnoseOptions) (*diagnose.Diagnosis, error) {
		return local.DiagnosePath(t.Context(), name, opts)
	}
}

// inFull asks for the overview, and then for its first cause.
func (ask asker) inFull(t *testing.T, budget int) *diagnose.Diagnosis {
	t.Helper()
	overview := expect.Must(ask(nil))
	d := expect.Must(ask(&diagnose.DiagnoseOptions{Cause: overview.Causes[0].Signature, Budget: budget}))
	expect.Equal(t, []any{d.Status, d.Blocked, d.Waiting}, []any{overview.Status, overview.Blocked, overview.Waiting})
	for _, form := range forms(d) {
		if len(form) > budget {
			t.Errorf("%d bytes are over the budget of %d: %s", len(form), budget, form)
		}
	}
	return d
}

func forms(d *diagnose.Diagnosis) []string {
	return []string{expect.JSON(d) + "\n", d.Text(nil), d.Markdown()}
}

// deepStack is longer than what a result or a finding keeps.
func deepStack(indent string) (stack string, frames []string) {
	for i := range 250 {
		frames = append(frames, fmt.Sprintf("at Widget.Layers.Layer%03d.Descend()", i))
		stack += indent + frames[i] + "\n"
	}
	return stack, frames
}

func TestACauseHasItsWholeStackFromEveryKindOfTarget(t *testing.T) {
	const test, message = "A.B.Adds", "System.InvalidOperationException : the ladder is too short"
	stack, frames := deepStack("        ")
	logged := strings.Repeat("warming up\n", 30) + "    " + test + " [FAIL]\n      " + message + "\n      Stack Trace:\n" + stack + "  Finished:    A\n"
	junit := fmt.Sprintf(`<testsuite><testcase classname="A.B" name="Adds"><failure message="%s">%s</failure></testcase></testsuite>`, message, stack)
	onActions := func(output string, artifacts ...fake.RunArtifact) asker {
		job := actionsJob("test", fake.ActionsStep{Name: "Build", Output: "built\n"}, failsWith("Test", output))
		client, _ := onGitHub(t, ghactions.Options{Cache: openCache(t)}, false, fake.WorkflowRun{Conclusion: "failure", Jobs: []fake.ActionsJob{job}, Artifacts: artifacts})
		return asking(t, client, runURL)
	}
	onAzure := func(w world) asker { return asking(t, w.serve(t).Client, fmt.Sprint(buildID)) }
	inHelix := func(item fake.Item) asker {
		client, _ := onHelix(t, helix.Options{Cache: openCache(t)}, fake.Job{ID: jobID, Items: []fake.Item{item}})
		return asking(t, client, jobID)
	}
	console := fake.Item{Name: "A", Exit: 1, Console: logged}
	failedStep := fake.Step{Name: "Test", Errors: []string{"Bash exited with code '1'."}}
	loggingStep := failedStep
	loggingStep.Output = logged
	job := sent(jobID, console)

	for name, ask := range map[string]asker{
		"Actions log":    onActions(logged),
		"Actions report": onActions("", fake.RunArtifact{Name: "test-results", Files: []fake.File{{Name: "junit.xml", Content: junit}}}),
		"Azure log":      onAzure(world{build: red(leg("linux", loggingStep))}),
		"Azure result":   onAzure(world{build: withRuns(red(leg("linux", failedStep)), run(fake.Result{Name: test, Message: message, Stack: stack}))}),
		"Azure on Helix": onAzure(world{build: red(leg("linux", fake.SendToHelix(job))), jobs: []fake.Job{job}}),
		"Helix console":  inHelix(console),
		"Helix report":   inHelix(fake.Item{Name: "A", Exit: 1, Console: "running\n", Files: []fake.File{{Name: "junit-results.xml", Content: junit}}}),
		"folder":         askingOfPath(t, files{"a.log": "fine\n", "z.log": logged}.folder(t)),
		"local report":   askingOfPath(t, filepath.Join(files{"junit.xml": junit}.folder(t), "junit.xml")),
		"stream":         askingOfStream(t, "\uFEFF"+strings.ReplaceAll(logged, "\n", "\r\n")),
		"zipped stream":  askingOfStream(t, fake.Zip(fake.File{Name: "a.log", Content: "fine\n"}, fake.File{Name: "junit.xml", Content: junit})),
	} {
		t.Run(name, func(t *testing.T) {
			d := ask.inFull(t, 30_000)
			expect.Equal(t, d.Causes[0].Details.OmittedLines, 0)
			expect.Lacks(t, expect.JSON(d.Gaps), "The cause's")
			for _, form := range forms(d) {
				expect.Has(t, form, append(frames, message)...)
			}
			for _, form := range forms(ask.inFull(t, 3000)) {
				expect.Has(t, form, message, frames[0], frames[len(frames)-1])
				expect.Lacks(t, form, frames[125])
			}
		})
	}
}

func TestACauseFitsAnyBudget(t *testing.T) {
	stack, _ := deepStack("   ")
	ask := askingOfStream(t, "Unhandled exception. System.Exception: <```> "+strings.Repeat("漢&", 400)+"\n"+stack)
	for budget := 256; budget < 5000; budget += 173 {
		ask.inFull(t, budget)
	}
	d := ask.inFull(t, 4000)
	expect.Has(t, d.Text(nil), fmt.Sprint(251-len(d.Causes[0].Details.Log), " lines of the error did not fit"))
}

func TestACauseKeepsALongCommand(t *testing.T) {
	var log strings.Builder
	for i := range 40 {
		fmt.Fprintf(&log, "FAILED tests/test_cart.py::test_total[case-%d] - [b] - AssertionError: same\n", i)
	}
	d := askingOfStream(t, "=== short test summary info ===\n"+log.String()+"=== 40 failed in 0.1s ===\n").inFull(t, 16384)
	expect.Has(t, d.Causes[0].Rerun, "test_total[case-0] - [b]", "test_total[case-39] - [b]")
}

func TestLineNumbersAreThoseOfTheWholeLog(t *testing.T) {
	job := actionsJob("test", fake.ActionsStep{Name: "Build", Output: strings.Repeat("built\n", 900)}, failsWith("Test", "starting\n"+goFailure))
	client, server := onGitHub(t, ghactions.Options{}, false, fake.WorkflowRun{Conclusion: "failure", Jobs: []fake.ActionsJob{job}})
	d := asking(t, client, runURL).inFull(t, 8192)
	log := d.Causes[0].Details.Log
	at := slices.IndexFunc(log, func(l classify.Line) bool { return strings.HasPrefix(l.Line, "--- FAIL") })
	expect.Equal(t, log[at-1].Line, "starting")

	github := expect.Must(ghactions.New(&ghactions.Options{BaseURL: server.URL, Token: func(context.Context) (ghactions.Token, error) {
		return ghactions.Token{Value: "a-token"}, nil
	}}))
	found := expect.Must(github.JobLog(t.Context(), d.Causes[0].Where[0].URL, 0, &ghactions.JobLogOptions{Pattern: "^--- FAIL", LineNumbers: true}))
	expect.Equal(t, found.Results, []string{fmt.Sprint(log[at].LineNumber, ":", log[at].Line)})
}

func TestALogThatIsLostMeanwhileIsAGap(t *testing.T) {
	client, server := onHelix(t, helix.Options{}, fake.Job{ID: jobID, Items: []fake.Item{{Name: "A", Exit: 1, Console: failedTest("A.B.Adds", "no")}}})
	signature := expect.Must(client.Diagnose(t.Context(), jobID, nil)).Causes[0].Signature
	d := expect.Must(client.Diagnose(t.Context(), jobID, &diagnose.DiagnoseOptions{Cause: signature, Progress: func(done, _ int64) {
		if done == 1 {
			server.Intercept(".log", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusGone) })
		}
	}}))
	expect.Has(t, d.Text(nil), "The cause's log could not be read", "│ no")
}

func TestChoosingACause(t *testing.T) {
	log := ""
	for i := range 17 { // so that two signatures start alike
		log += fmt.Sprintf("src/a%c.c:1:1: error: no %c\n", 'a'+i, 'a'+i)
	}
	ask := askingOfStream(t, log)
	overview := expect.Must(ask(&diagnose.DiagnoseOptions{Budget: 20_000}))
	last := overview.Causes[16]
	expect.Has(t, overview.Hint, "cause "+overview.Causes[0].Signature)

	d := expect.Must(ask(&diagnose.DiagnoseOptions{Cause: " " + strings.ToUpper(last.Signature[:7]) + "\r\n"}))
	expect.Equal(t, []any{len(d.Causes), d.Causes[0].Title, d.Omitted, d.Hint}, []any{1, last.Title, 0, ""})

	_, err := ask(&diagnose.DiagnoseOptions{Cause: "nonesuch"})
	expect.Error(t, err, diagnose.ErrInvalidInput, overview.Causes[0].Signature, last.Signature, last.Title)

	byStart := map[byte]string{}
	for _, cause := range overview.Causes {
		if other := byStart[cause.Signature[0]]; other != "" {
			_, err = ask(&diagnose.DiagnoseOptions{Cause: other[:1]})
			expect.Error(t, err, diagnose.ErrInvalidInput, "several", other, cause.Signature)
		}
		byStart[cause.Signature[0]] = cause.Signature
	}
	_, err = askingOfStream(t, "all is well\n")(&diagnose.DiagnoseOptions{Cause: "ab"})
	expect.Error(t, err, diagnose.ErrInvalidInput, "has none")
}

func TestDetailsAreMaskedAndInert(t *testing.T) {
	secret := "ghp_" + strings.Repeat("A1b2", 9)
	stack := strings.Repeat("   at A.B.C()\n", 20) + "   at Login(" + secret + ")\n"
	for _, text := range []string{
		"\x1b]0;title\x07before\nUnhandled exception. System.Exception: no\n" + stack,
		`<testsuite><testcase name="Adds"><failure message="no">` + stack + `</failure></testcase></testsuite>`,
	} {
		for _, form := range forms(askingOfStream(t, text).inFull(t, 8192)) {
			expect.Has(t, form, "Login(***)")
			expect.Lacks(t, form, secret, "\x1b", `\u001b`)
		}
	}
}
