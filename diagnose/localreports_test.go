package diagnose_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/hlx-ci/hlx/diagnose"
	"github.com/hlx-ci/hlx/internal/expect"
)

func (f files) diagnosis(t *testing.T) *diagnose.Diagnosis {
	t.Helper()
	return expect.Must(local.DiagnosePath(t.Context(), f.folder(t), nil))
}

// trxOf takes tests such as "Shakes Drains!", of which those with an exclamation mark failed.
func trxOf(tests string) string {
	text := `<TestRun xmlns="http://microsoft.com/schemas/VisualStudio/TeamTest/2010"><Results>`
	for test := range strings.FieldsSeq(tests) {
		if name, failed := strings.CutSuffix(test, "!"); failed {
			text += fmt.Sprintf(`<UnitTestResult testName="Mill.%s" outcome="Failed"><Output><ErrorInfo><Message>%[1]s is blocked</Message></ErrorInfo></Output></UnitTestResult>`, name)
		} else {
			text += `<UnitTestResult testName="Mill.` + name + `" outcome="Passed"/>`
		}
	}
	return text + `</Results></TestRun>`
}

func TestRetriedTestCountsOnce(t *testing.T) {
	const onePassedLater = "Of 2 tests, 0 failed, 2 passed and 0 were skipped. 1 passed only on a retry."
	for name, c := range map[string]struct {
		reports files
		causes  []string
		totals  string
	}{
		"passed on a retry":   {files{"Retries/k/1/m.trx": "A B!", "m.trx": "B"}, nil, onePassedLater},
		"named by their time": {files{"out/Retries/k/1/m_10.trx": "A B!", "out/m_11.trx": "B"}, nil, onePassedLater},
		"last attempt copied": {files{"Retries/k/1/m.trx": "A B!", "Retries/k/2/m.trx": "B", "m.trx": "B"}, nil, onePassedLater},
		"last attempt merged": {files{"Retries/k/1/m.trx": "A B!", "Retries/k/2/m.trx": "B", "m.trx": "A B"}, nil, onePassedLater},
		"tenth after ninth":   {files{"Retries/k/9/m.trx": "A B!", "Retries/k/10/m.trx": "B"}, nil, onePassedLater},
		"failed every time": {files{"Retries/k/1/m.trx": "A B! C!", "Retries/k/2/m.trx": "B! C!", "m.trx": "B C!"},
			[]string{"TestFailure 1 m.trx"}, "Of 3 tests, 1 failed, 2 passed and 0 were skipped. 1 passed only on a retry."},
		"not run again": {files{"Retries/k/1/m.trx": "A! B!", "m.trx": "B"},
			[]string{"TestFailure 1 Retries/k/1/m.trx"}, "Of 2 tests, 1 failed, 1 passed"},
		"passed for another framework": {files{"Retries/k/1/net8.trx": "A B!", "net9.trx": "A B"},
			[]string{"TestFailure 1 Retries/k/1/net8.trx"}, "Of 4 tests, 1 failed"},
		"two frameworks": {files{"Retries/j/1/a1.trx": "A B!", "Retries/k/1/b1.trx": "A B!", "a2.trx": "B!", "b2.trx": "B"},
			[]string{"TestFailure 1 a2.trx"}, "Of 4 tests, 1 failed, 3 passed"},
		"passed in another folder": {files{"linux/Retries/k/1/m.trx": "B!", "mac/m.trx": "B"},
			[]string{"TestFailure 1 linux/Retries/k/1/m.trx"}, "Of 2 tests, 1 failed"},
		"two tests of one name": {files{"Retries/k/1/m.trx": "B! B!", "m.trx": "B B!"},
			[]string{"TestFailure 1 m.trx"}, "Of 2 tests, 1 failed, 1 passed"},
	} {
		t.Run(name, func(t *testing.T) {
			for file, tests := range c.reports {
				c.reports[file] = trxOf(tests)
			}
			d := c.reports.diagnosis(t)
			expect.Equal(t, outline(d), c.causes)
			expect.Equal(t, d.Status == diagnose.Passed, c.causes == nil)
			expect.Has(t, d.Summary, c.totals)
		})
	}
}

func TestLogOfARetriedTest(t *testing.T) {
	attempts := "failed B (18ms)\n  B is blocked\n    at Mill.B() in /src/Mill.cs:16\n\nTest run summary: Failed! - Mill.dll (net8.0|x64)\n" +
		"  total: 2\n  failed: 1\n  succeeded: 1\n  skipped: 0\n  duration: 201ms\n\nTests suite failed, total failed tests: 1, exit code: 2, attempt: 1/3\n\n" +
		"Test run summary: Passed! - Mill.dll (net8.0|x64)\n  total: 1\n  failed: 0\n  succeeded: 1\n  skipped: 0\n  duration: 90ms\n"
	for ending, want := range map[string]diagnose.Status{
		"": diagnose.Passed,
		"##[error]Process completed with exit code 1.\n": diagnose.Failed,
		"make: *** [Makefile:3: test] Error 1\n":         diagnose.Failed,
	} {
		d := files{"Retries/k/1/m.trx": trxOf("A B!"), "m.trx": trxOf("B"), "out.log": attempts + ending}.diagnosis(t)
		expect.Equal(t, d.Status, want)
	}
}

func TestFileBesideAGreenReport(t *testing.T) {
	const failsafe = `<?xml version="1.0"?><failsafe-summary result="%s" timeout="false"><completed>2</completed><errors>0</errors><failures>%d</failures></failsafe-summary>`
	const playwright = `{"config":{},"suites":[{"title":"a","specs":[{"title":"b","tests":[{"status":"unexpected","results":[{"status":"failed"}]}]}]}],"errors":[]}`
	const foreign = `{"checks":[{"name":"fare","verdict":"red"}]}`
	for want, all := range map[diagnose.Status]files{
		diagnose.Passed: {
			"failsafe-summary.xml":  fmt.Sprintf(failsafe, "null", 0),
			"no-tests-summary.xml":  fmt.Sprintf(failsafe, "254", 0),
			".last-run.json":        `{"status":"passed","failedTests":[]}`,
			"totals.json":           "\uFEFF" + `{"total":2,"passed":2,"failed":0}`,
			"jacoco.xml":            `<!DOCTYPE report PUBLIC "-//JACOCO//DTD Report 1.1//EN" "report.dtd"><report name="a"><sessioninfo id="a"/></report>`,
			"clover.xml":            `<coverage generated="1" clover="3.2.0"><project/></coverage>`,
			"opencover.xml":         `<CoverageSession><Summary/></CoverageSession>`,
			"coverage-final.json":   `{"/a.js":{"path":"/a.js","statementMap":{` + strings.Repeat(`"0":{},`, 20_000) + `"1":{}}}}`,
			"coverage-summary.json": `{"total":{"lines":{"total":2,"covered":1,"skipped":0,"pct":50}}}`,
			"coverage.json":         `{"meta":{},"files":{"a.py":{"executed_lines":[1]}}}`,
			"ninja.log":             "[1/2] Building a.o\n[2/2] Linking a\n",
			"server.log":            `{"level":"info"}` + "\n" + `{"level":"info"}` + "\n",
			"badge.svg":             `<svg/>`,
		},
		diagnose.Unknown: {
			"failsafe-summary.xml": fmt.Sprintf(failsafe, "255", 1),
			".last-run.json":       `{"status":"failed","failedTests":["a1"]}`,
			"checks.json":          foreign,
			"checks.jsonl":         foreign + "\n" + foreign,
			"CHECKS.NDJSON":        foreign + "\n" + foreign,
			"checks.txt":           foreign,
			"array.json":           "[" + foreign + "]",
			"banner.json":          "> app@1.0.0 test\n" + foreign,
			"cut.json":             `{"failed":0,"che`,
			"listed.json":          `{"failed":0,"runs":[{"verdict":"red"}]}`,
			"covered.json":         `{"tests":[{"verdict":"red"}],"coverage":{"statementMap":{}}}`,
			"checks.xml":           `<checks><check verdict="red"/></checks>`,
		},
		diagnose.Failed: {
			"e2e.json":  playwright,
			"step.log":  "all good\n##[error]Process completed with exit code 3.\n",
			"make.log":  "2 passed in 0.1s\nmake: *** [Makefile:3: test] Error 1\n",
			"text.json": compileError,
		},
	} {
		for name, content := range all {
			d := files{"green.xml": xunitReport("A.B.Adds", ""), name: content}.diagnosis(t)
			if d.Status != want {
				t.Errorf("with %s the run is %s, want %s: %v", name, d.Status, want, d.Gaps)
			}
			if want != diagnose.Passed {
				expect.Has(t, expect.JSON(d), name)
			}
		}
	}
}

func TestForeignJSONAloneIsUnknown(t *testing.T) {
	d := files{"checks.json": `{"checks":[{"verdict":"red"}]}`}.diagnosis(t)
	expect.Equal(t, d.Status, diagnose.Unknown)
	expect.Has(t, expect.JSON(d), "checks.json could not be read")
}

func TestRedSummaryIsNoGapBesideItsFailure(t *testing.T) {
	d := files{"m.trx": trxOf("A!"), "summary.json": `{"failed":1}`}.diagnosis(t)
	expect.Equal(t, d.Gaps, []string{})
}

func occurrences(d *diagnose.Diagnosis) (n int) {
	for _, cause := range d.Causes {
		n += cause.Count
	}
	return n
}

func TestEveryFailureOfALogIsJudged(t *testing.T) {
	var log strings.Builder
	for i := range 24 {
		log.WriteString(failedTest("A.B."+word(i), "No "+word(i)))
	}
	d := expect.Must(local.DiagnoseReader(t.Context(), "log", strings.NewReader(log.String()), &diagnose.DiagnoseOptions{Budget: 1 << 20}))
	expect.Equal(t, occurrences(d), 24)
	expect.Equal(t, d.Gaps, []string{})
}

func TestReportPastTheLimitLeavesAGap(t *testing.T) {
	if testing.Short() {
		t.Skip("it classifies 100,000 failures")
	}
	const failed = `<UnitTestResult testName="A.B" outcome="Failed"/>`
	report := strings.Replace(trxOf(""), "<Results>", "<Results>"+strings.Repeat(failed, 100_001), 1)
	d := files{"m.trx": report}.diagnosis(t)
	expect.Equal(t, occurrences(d), 100_000)
	expect.Equal(t, d.Gaps, []string{"In m.trx, only the first 100000 of 100001 failed tests were weighed."})
}

// word spells a number in letters, since a signature may ignore digits.
func word(n int) string {
	return "W" + strings.Map(func(digit rune) rune { return digit - '0' + 'k' }, fmt.Sprint(n))
}

// BenchmarkFolder has so many reports and as many logs, each with a failure of its own.
func BenchmarkFolder(b *testing.B) {
	for _, n := range []int{200, 2000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			all := files{}
			for i := range n {
				all[fmt.Sprint(i, ".xml")] = xunitReport("A.Reported."+word(i), "No "+word(i))
				all[fmt.Sprint(i, ".log")] = failedTest("A.Logged."+word(n+i), "No "+word(n+i))
			}
			dir := b.TempDir()
			if err := os.CopyFS(dir, all.fs()); err != nil {
				b.Fatal(err)
			}
			for b.Loop() {
				d := expect.Must(local.DiagnosePath(b.Context(), dir, nil))
				expect.Equal(b, len(d.Causes)+d.Omitted, 2*n)
			}
		})
	}
}
