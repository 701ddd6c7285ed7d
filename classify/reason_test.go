package classify_test

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/property"
)

func titlesOf(r *classify.Result) []string {
	return lists.Map(r.Findings, func(f classify.Finding) string { return f.Title })
}

func TestLongStackLeavesRoomForTheReason(t *testing.T) {
	const reason = "java.io.IOException: the pool is closed"
	frames := strings.Repeat("\tat widget.Tree.walk(Tree.java:14)\n", 700)
	for name, output := range map[string]string{
		"logged":         reason + "\n" + frames,
		"wrapped":        "java.lang.IllegalStateException: no\n" + frames + "Caused by: " + reason + "\n" + frames,
		"uncaught":       "Exception in thread \"main\" java.lang.IllegalStateException: no\n" + frames + "Caused by: " + reason + "\n\t... 9 more\n",
		"in a test":      "widget.DialTest.retries  Time elapsed: 1 s  <<< ERROR!\njava.lang.IllegalStateException: no\n" + frames + "Caused by: " + reason + "\n\t... 9 more\n\n",
		"before a crash": reason + "\n" + frames[:40*strings.Index(frames, ")\n")+80] + "Aborted (core dumped)\n",
	} {
		first := read(t, actionsStep("./ci.sh", output)+stepFailed, nil).Findings[0]
		if !strings.Contains(strings.Join(first.Evidence, "\n"), reason) {
			t.Errorf("%s: the evidence of %q is %q", name, first.Title, first.Evidence)
		}
	}
}

func TestEachFailedStepWithAnErrorOfItsOwnIsTold(t *testing.T) {
	log := actionsStep("./pack", "pack: error: the manifest lists no files\n") + stepFailed +
		actionsStep("./upload", "Error: out/widget.zip is not there\n") + stepFailed +
		actionsStep("nim check", "dial.nim(14, 11) Error: undeclared identifier: 'port'\n") + stepFailed
	expect.Equal(t, titlesOf(read(t, log, nil)), []string{"pack: error: the manifest lists no files", "dial.nim: Error: undeclared identifier: 'port'"})
}

func TestOneWrapperAroundOtherReasonsHasOtherSignatures(t *testing.T) {
	signatureOf := func(reason string) string {
		return read(t, reason+"\n[INFO] BUILD FAILURE\n[ERROR] Failed to execute goal a:exec (run) on project widget: Command execution failed.\n", nil).Signature
	}
	first := signatureOf("2026-03-02 10:00:00 ERROR the port is taken")
	if signatureOf("2026-04-05 11:11:11 ERROR the port is taken") != first || signatureOf("2026-03-02 10:00:00 ERROR the disk is gone") == first {
		t.Error("a signature follows the time or the wrapper, and not the reason")
	}
}

func TestOnlyALastWordOfFailureMakesALogRed(t *testing.T) {
	for end, want := range map[string][]string{
		"One or more checks failed.\n": {"Could not read widget.conf"},
		"0 checks failed.\n":           nil,
		"Wrote the report.\n":          nil,
	} {
		expect.Equal(t, titlesOf(read(t, "Could not read widget.conf\n"+end, nil)), want)
	}
}

func TestAnyMixOfShapesExplainsAFailedStep(t *testing.T) {
	var runs []string // of up to three lines, as samples have them
	for _, s := range readSamples(t) {
		if lines := strings.SplitAfter(s.output, "\n"); s.isForShapes() {
			for i := range lines {
				runs = append(runs, lines[i], strings.Join(lines[i:min(i+3, len(lines))], ""))
			}
		}
	}
	property.Check(t, func(t *rapid.T) {
		log := strings.Join(rapid.SliceOfN(rapid.SampledFrom(runs), 0, 8).Draw(t, "runs"), "") + stepFailed
		result := expect.Must(classify.Log(t.Context(), strings.NewReader(log), nil))
		if len(result.Findings) == 0 || result.Title == "" || len(result.Findings[0].Evidence) > 8 {
			t.Fatalf("got %+v", result.Findings)
		}
	})
}
