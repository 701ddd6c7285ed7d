package diagnose_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hlx-ci/hlx/diagnose"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
	"github.com/hlx-ci/hlx/internal/lists"
)

var toolLogs = filepath.Join("..", "classify", "testdata", "tools")

func TestCausesNameEachLabelledFailureOnce(t *testing.T) {
	separators := regexp.MustCompile(` › | > |::`)
	for line := range strings.Lines(expect.Content(filepath.Join(toolLogs, "labels.jsonl"))) {
		var log struct {
			File        string
			Failures    []struct{ Name, At string }
			NotFailures []string
		}
		expect.Equal(t, json.Unmarshal([]byte(line), &log), nil)
		d := expect.Must(local.DiagnosePath(t.Context(), filepath.Join(toolLogs, log.File), &diagnose.DiagnoseOptions{Budget: 100_000}))
		var found [][2]string
		for _, c := range d.Causes {
			for _, test := range append(c.Tests, "")[:max(len(c.Tests), 1)] {
				found = append(found, [2]string{separators.ReplaceAllString(test, " "), fmt.Sprintf("%s:%d", c.File, c.Line)})
			}
		}
		for _, want := range log.Failures {
			at := slices.IndexFunc(found, func(f [2]string) bool {
				return strings.HasSuffix(f[0], separators.ReplaceAllString(want.Name, " ")) && (want.At == "" || f[1] == want.At)
			})
			if at < 0 {
				t.Errorf("%s lacks %v", log.File, want)
				continue
			}
			found = slices.Delete(found, at, at+1)
		}
		isShown := func(noise string) bool { return strings.Contains(expect.JSON(d), noise) }
		if len(found) > 0 || slices.ContainsFunc(log.NotFailures, isShown) {
			t.Errorf("%s has %v besides, or a passing test's output: %s", log.File, found, d.Text(nil))
		}
	}
}

func TestManyTestsWithOneErrorAreOneCause(t *testing.T) {
	read := func(file string, budget int) *diagnose.Diagnosis {
		return expect.Must(local.DiagnosePath(t.Context(), filepath.Join(toolLogs, file), &diagnose.DiagnoseOptions{Budget: budget}))
	}
	d := read("pytest-mass.log", 1500)
	expect.Equal(t, lists.Map(d.Causes, func(c diagnose.Cause) string {
		return fmt.Sprint(c.Title, ", ", c.Count, ", ", len(c.Tests)+c.MoreTests, ", ", c.File, ":", c.Line)
	}), []string{"test_create_user and 59 other tests, 60, 60, settings.py:2", "test_zz_rounding, 1, 1, tests/test_api.py:188"})
	expect.Has(t, d.Summary, "61 tests failed.")
	expect.Has(t, d.Text(nil), "test tests/test_api.py::test_create_order", fmt.Sprintf("and %d more", d.Causes[0].MoreTests))
	expect.Has(t, d.Markdown(), "- Test `tests/test_api.py::test_create_order`", fmt.Sprintf("and %d more tests", d.Causes[0].MoreTests))

	onMain := read("pytest-mass-main.log", 0).Causes[0]
	expect.Equal(t, []string{onMain.Signature, fmt.Sprint(onMain.MoreTests)}, []string{d.Causes[0].Signature, "0"})
}

func goFailures(from, to int, message string) string {
	var log strings.Builder
	for i := from; i < to; i++ {
		fmt.Fprintf(&log, "--- FAIL: TestCase%d (0.00s)\n    case_test.go:9: %s\n", i, message)
	}
	return log.String() + "FAIL\nFAIL\tgithub.com/acme/widget/cart\t0.1s\n"
}

// pullAgainst is a pull request whose step prints one log, while main's runs print others.
func pullAgainst(log string, onMain ...string) pull {
	run := func(branch, log string) fake.WorkflowRun {
		return workflow(branch, actionsJob("ci", failsWith("Test", log)))
	}
	p := pull{Pull: edits("docs/cart.md", "bad/bad.go"), runs: workflows(run("fix", log))}
	for _, log := range onMain {
		pushed := run("main", log)
		pushed.Event = "push"
		p.otherRuns = append(p.otherRuns, pushed)
	}
	return p
}

func verdictsOf(t *testing.T, p pull) []string {
	t.Helper()
	d := p.serve(t).diagnose(t)
	signatures := lists.Map(d.Causes, func(c diagnose.Cause) string { return c.Signature })
	expect.Equal(t, len(slices.Compact(slices.Sorted(slices.Values(signatures)))), len(d.Causes))
	return lists.Map(d.Causes, func(c diagnose.Cause) string { return fmt.Sprint(c.Attribution, " ", c.Count, " ", c.Title) })
}

func TestEachFailureIsJudgedBeforeItIsGrouped(t *testing.T) {
	old, oldCause := goFailures(0, 300, "no database"), "preexisting 300 TestCase0 and 299 other tests"
	undefined := func(lines ...int) (log string) {
		for _, line := range lines {
			log += fmt.Sprintf("pool/pool.go:%d:2: undefined: limit\n", line)
		}
		return log
	}
	counted := func(failed int) string {
		return fmt.Sprintf("FAILED tests/test_a.py::test_a - KeyError: 'a'\n=== %d failed, 209 passed in 2.01s ===\n", failed)
	}
	for name, c := range map[string]struct {
		log    string
		onMain []string
		want   []string
	}{
		"a compile error behind old failures": {old + "bad/bad.go:3:2: undefined: port\nFAIL\tgithub.com/acme/widget/bad [build failed]\n",
			are(old), are("this-change 1 bad.go: undefined: port", oldCause)},
		"new tests with the old error": {goFailures(0, 302, "no database"), are(old), are("unexplained 2 TestCase300 and 1 other test", oldCause)},
		"a package that exits": {old + "no such flag\nFAIL\tgithub.com/acme/widget/pool\t0.1s\n",
			are(old), are("unexplained 1 Package github.com/acme/widget/pool failed outside its tests", oldCause)},
		"another value": {goFailures(0, 1, "got 0, want 100"), are(goFailures(0, 1, "got 99, want 100"), goFailures(0, 1, "got 99, want 100")),
			are("unexplained 1 TestCase0")},
		"a value that varies on main": {goFailures(0, 1, "got 97, want 100"), are(goFailures(0, 1, "got 99, want 100"), goFailures(0, 1, "got 98, want 100")),
			are("preexisting 1 TestCase0")},
		"a name that varies on main": {goFailures(0, 1, "no bucket xkqzv"), are(goFailures(0, 1, "no bucket mwhrt"), goFailures(0, 1, "no bucket bdjlp")),
			are("preexisting 1 TestCase0")},
		"a value beside one that varies": {goFailures(0, 1, "got 97, want 5"), are(goFailures(0, 1, "got 99, want 100"), goFailures(0, 1, "got 98, want 100")),
			are("unexplained 1 TestCase0")},
		"a diagnostic that moved":          {undefined(9), are(undefined(4)), are("preexisting 1 pool.go: undefined: limit")},
		"a diagnostic on another line too": {undefined(4, 9), are(undefined(4)), are("this-change 2 pool.go: undefined: limit")},
		"tests that are only counted": {counted(3), are(counted(3)),
			are("unexplained 2 The runner counts more failed tests than the log names", "preexisting 1 tests/test_a.py::test_a")},
	} {
		t.Run(name, func(t *testing.T) { expect.Equal(t, verdictsOf(t, pullAgainst(c.log, c.onMain...)), c.want) })
	}
}

func TestReportNamesWhatALogOnlyCounts(t *testing.T) {
	for counted, want := range map[int]int{2: 2, 5: 5} {
		d := files{"test.log": fmt.Sprintf("=== %d failed, 9 passed in 2.01s ===\n", counted), "r.trx": trxOf("Shakes! Drains!")}.diagnosis(t)
		expect.Equal(t, occurrences(d), want)
	}
}

func TestReportDoesNotHideANamesake(t *testing.T) {
	const report = `<testsuite><testcase classname="TestDial" name="TestCase0"><failure message="no database"/></testcase></testsuite>`
	log := goFailures(0, 1, "no database")
	d := files{"test.log": log + strings.ReplaceAll(log, "/cart", "/pool"), "junit.xml": report}.diagnosis(t)
	expect.Equal(t, occurrences(d), 2)
}

func TestReportDoesNotHideAnotherLogsError(t *testing.T) {
	const report = `<testsuite><testcase classname="A.B" name="Adds"><failure message="too low"/></testcase></testsuite>`
	d := files{"junit.xml": report, "linux.log": failedTest("A.B.Adds", "too low"), "windows.log": failedTest("A.B.Adds", "locked")}.diagnosis(t)
	expect.Equal(t, outline(d), []string{"TestFailure 1 junit.xml", "TestFailure 1 windows.log"})
}

// BenchmarkManyFailuresWithHistory has each failure in a log, and in the logs of three runs of main.
func BenchmarkManyFailuresWithHistory(b *testing.B) {
	for _, count := range []int{2_000, 20_000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			log := goFailures(0, count, "no database")
			served := pullAgainst(log, log, log, log).serve(b)
			for b.Loop() {
				if d := served.diagnose(b); len(d.Causes) != 1 || d.Causes[0].Count != count || d.Causes[0].Attribution != diagnose.Preexisting {
					b.Fatal(d.Summary)
				}
			}
		})
	}
}

func TestGoFileIsFromTheRepositorysRoot(t *testing.T) {
	for importPath, want := range map[string]string{
		"example.com/acme/widget/cart":  "cart/case_test.go",
		"example.com/acme/widget":       "case_test.go",
		"example.com/widget/cart":       "cart/case_test.go",
		"github.com/acme/widget/widget": "widget/case_test.go",
	} {
		log := strings.ReplaceAll(goFailures(0, 1, "no database"), "github.com/acme/widget/cart", importPath)
		expect.Equal(t, pullAgainst(log).serve(t).diagnose(t).Causes[0].File, want)
	}
}
