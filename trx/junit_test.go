package trx_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hlx-ci/hlx/trx"
)

func testdata(t testing.TB, name string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// An outlineCase gives a line for each run error and test of a report, with its message.
type outlineCase struct {
	name, text string
	want       []string
}

func checkOutlines(t *testing.T, format trx.Format, cases []outlineCase) {
	t.Helper()
	for _, tc := range cases {
		t.Run(tc.name, func(t *testing.T) {
			report := parse(t, tc.text, everything)
			var got []string
			for _, text := range report.RunErrors {
				got = append(got, "Error "+text)
			}
			for _, r := range report.Results {
				word := string(r.Outcome)
				if r.Flaky {
					word = "Flaky"
				}
				got = append(got, strings.TrimSuffix(word+" "+r.TestName+": "+r.ErrorMessage, ": "))
			}
			equal(t, got, tc.want)
			equal(t, report.Format, format)
			equal(t, report.TotalTests, len(report.Results))

			capped := parse(t, tc.text, &trx.Options{MaxResults: 1})
			equal(t, counts(capped), counts(report))
		})
	}
}

func counts(r *trx.Report) [4]int { return [...]int{r.Passed, r.Failed, r.Skipped, r.Flaky} }

// suiteOf writes each "name" as a pass, "name!why" as a failure and "name?" as a skip.
func suiteOf(attributes, class string, cases ...string) string {
	text := "<testsuite " + attributes + ">"
	for _, c := range cases {
		body := ""
		name, why, failed := strings.Cut(c, "!")
		name, skipped := strings.CutSuffix(name, "?")
		if failed {
			body = `<failure message="` + why + `"/>`
		} else if skipped {
			body = "<skipped/>"
		}
		text += fmt.Sprintf(`<testcase classname=%q name=%q>%s</testcase>`, class, name, body)
	}
	return text + "</testsuite>"
}

func TestJUnitRetries(t *testing.T) {
	gradle := func(cases ...string) string { return suiteOf(`name="a.B"`, "a.B", cases...) }
	gotestsum := func(cases ...string) string {
		return strings.Replace(suiteOf(`name="x/p"`, "x/p", cases...), ">", `><properties><property name="go.version"/></properties>`, 1)
	}
	checkOutlines(t, trx.JUnit, []outlineCase{
		{"gotestsum", testdata(t, "r-report-1.xml"), []string{"Flaky example.test/depot/shelf.TestRestock: Failed", "Passed example.test/depot/shelf.TestStacks"}},
		{"gotestsum without properties", strings.ReplaceAll(testdata(t, "r-report-1.xml"), "go.version", "other"),
			[]string{"Flaky example.test/depot/shelf.TestRestock: Failed", "Passed example.test/depot/shelf.TestStacks"}},
		{"gotestsum subtests", gotestsum("TestP/a!1", "TestP/b!2", "TestP!3", "TestP/b!4", "TestP!5", "TestP/a", "TestP"),
			[]string{"Failed x/p.TestP/b: 4", "Failed x/p.TestP: 3", "Flaky x/p.TestP/a: 1"}},
		{"gotestsum reruns a parent for each subtest", gotestsum("TestP/a!1", "TestP/b!2", "TestP!3", "TestP/a", "TestP", "TestP/b", "TestP"),
			[]string{"Flaky x/p.TestP/a: 1", "Flaky x/p.TestP/b: 2", "Flaky x/p.TestP: 3"}},
		{"go test -count", gotestsum("TestA!1", "TestA", "TestB", "TestB"), []string{"Failed x/p.TestA: 1", "Passed x/p.TestB"}},
		{"Gradle", testdata(t, "r-report-2.xml"), []string{
			"Failed quay.CraneTest.lowers(): cable is too short", "Flaky quay.CraneTest.lifts(): java.lang.IllegalStateException: hook is busy", "Passed quay.CraneTest.turns()"}},
		{"Gradle with JUnit 4", gradle("t[0]!1", "t[0]!2", "t[0]"), []string{"Flaky a.B.t[0]: 1"}},
		{"Gradle skips a retry", gradle("t()!1", "t()?"), []string{"Failed a.B.t(): 1"}},
		{"a pass is not retried", gradle("u()!1", "t()", "t()!2"), []string{"Failed a.B.u(): 1", "Failed a.B.t(): 2", "Passed a.B.t()"}},
		{"rows of two methods", gradle("t()!1", "[1] true!2", "[1] true"), []string{"Failed a.B.t(): 1", "Failed a.B.[1] true: 2", "Passed a.B.[1] true"}},
		{"two suites", "<testsuites>" + gradle("t()!1") + gradle("t()") + "</testsuites>", []string{"Failed a.B.t(): 1", "Passed a.B.t()"}},
		{"Surefire's data provider", suiteOf(`name="a.B" xsi:noNamespaceSchemaLocation="surefire-test-report.xsd"`, "a.B", "t!1", "t"), []string{"Failed a.B.t: 1", "Passed a.B.t"}},
		{"one title twice", suiteOf(`name="a.test.ts"`, "a.test.ts", "adds!1", "adds"), []string{"Failed a.test.ts › adds: 1", "Passed a.test.ts › adds"}},
		{"one name in two classes", testdata(t, "same-name.xml"), []string{"Failed test_oven.TestA.test_get: AssertionError: no loaf\nassert False", "Passed test_oven.TestB.test_get"}},
		{"pytest-rerunfailures", suiteOf(`name="pytest" tests="3"`, "m", "a", "b", "c", "a", "b", "a", "b!1"), []string{"Failed m.b: 1", "Flaky m.a", "Passed m.c"}},
		{"pytest's teardown", suiteOf(`name="pytest" tests="1"`, "m", "a!teardown", "a!call", "a!teardown", "a"), []string{"Failed m.a: teardown\ncall"}},
		{"pytest on each worker", suiteOf(`name="pytest" tests="4"`, "m", "a", "a", "b!1", "b"), []string{"Failed m.b: 1", "Passed m.a", "Passed m.a", "Passed m.b"}},
	})
	equal(t, counts(parse(t, testdata(t, "nextest.xml"), nil)), [4]int{2, 1, 0, 1})
}

func TestFlakyTestsDoNotDisplaceAFailure(t *testing.T) {
	var failures, retries []string
	for i := range 300 {
		failures = append(failures, fmt.Sprintf("t%d()!busy", i))
		retries = append(retries, fmt.Sprintf("t%d()", i))
	}
	got := parse(t, suiteOf(`name="a.B"`, "a.B", append(append(failures, "last()!broken"), retries...)...), nil)
	equal(t, got.Results[0], trx.Result{TestName: "a.B.last()", Outcome: trx.Failed, ErrorMessage: "broken"})
	equal(t, []int{got.Failed, got.Flaky, len(got.Results), got.Omitted}, []int{1, 300, 200, 101})
}

func FuzzJUnitRetries(f *testing.F) {
	fuzzFrom(f, testdata(f, "r-report-1.xml"), testdata(f, "r-report-2.xml"), suiteOf(`name="pytest" tests="2"`, "m", "a", "b?", "a", "b!1"))
}

func oneCase(attributes, body string) string {
	return `<testsuite><testcase name="a" ` + attributes + `>` + body + `</testcase></testsuite>`
}

func TestJUnitRedRuns(t *testing.T) {
	notRun := func(reason, output string) string {
		return oneCase(`status="notrun"`, `<skipped message="`+reason+`"/><system-out>`+output+`</system-out>`)
	}
	checkOutlines(t, trx.JUnit, []outlineCase{
		{"no executable", testdata(t, "g-notrun-1.xml"), []string{
			"Failed weft: Unable to find executable: /work-dir/build/weft_test", "Skipped dye: SKIP_RETURN_CODE=77", "Passed warp"}},
		{"failed fixture", notRun("Fixture dependency failed", "Failed test dependencies: db"), []string{"Failed a: Fixture dependency failed\nFailed test dependencies: db"}},
		{"missing file", notRun("Required Files Missing", ""), []string{"Failed a: Required Files Missing"}},
		{"skip by output", notRun("SKIP_REGULAR_EXPRESSION_MATCHED", "no GPU"), []string{"Skipped a: SKIP_REGULAR_EXPRESSION_MATCHED"}},
		{"disabled", oneCase(`status="disabled"`, "<system-out>Disabled</system-out>"), []string{"Skipped a"}},
		{"disabled and not run", notRun("Disabled", ""), []string{"Skipped a: Disabled"}},
		{"pytest.exit", testdata(t, "g-aborted-1.xml"), []string{
			"Error pytest: The run stopped during a test, which has no name or result in the report. Read the run's log.", "Passed test_exit.test_a"}},
	})
}

func TestJUnitReasonInOutput(t *testing.T) {
	const output = "<system-out>why</system-out>"
	checkOutlines(t, trx.JUnit, []outlineCase{
		{"CTest", testdata(t, "m-output-1.xml"), []string{"Failed shuttle: thread tension 7 is over the limit 5", "Passed warp"}},
		{"no message", oneCase("", output+"<failure/>"), []string{"Failed a: why"}},
		{"both streams", oneCase("", `<failure type="test failure"/>`+output+"<system-err>panicked</system-err>"), []string{"Failed a: why\npanicked"}},
		{"crash", oneCase("", `<failure message="SEGFAULT"/>`+output), []string{"Failed a: SEGFAULT\nwhy"}},
		{"first attempt", oneCase("", `<flakyFailure message="Failed">`+output+`</flakyFailure>`), []string{"Flaky a: why"}},
		{"suite of one", `<testsuite><testcase name="a"><error message="exited with error code 1"/></testcase>` + output + "</testsuite>", []string{"Failed a: exited with error code 1\nwhy"}},
		{"suite of two", `<testsuite><testcase name="b"/><testcase name="a"><error/></testcase>` + output + "</testsuite>", []string{"Failed a", "Passed b"}},
		{"real message", oneCase("", `<failure message="Failed to dial"/>`+output), []string{"Failed a: Failed to dial"}},
		{"reason in the body", oneCase("", `<failure message="Failed">got 2</failure>`+output), []string{"Failed a: Failed"}},
		{"no output", oneCase("", `<failure message="Failed"/><system-out> </system-out>`), []string{"Failed a: Failed"}},
	})
	long := oneCase("", "<failure/><system-out>first\n"+strings.Repeat("größe\n", 20_000)+"last</system-out>")
	checkExcerpt(t, parse(t, long, nil).Results[0].ErrorMessage)
}

func checkExcerpt(t *testing.T, got string) {
	t.Helper()
	hasEnds := strings.HasPrefix(got, "first\n") && strings.HasSuffix(got, "\nlast")
	if !hasEnds || !strings.Contains(got, "… [truncated]") || len(got) > 32<<10 {
		t.Errorf("kept %d bytes, from %.20q to %q", len(got), got, got[max(0, len(got)-20):])
	}
}
