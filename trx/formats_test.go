package trx_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hlx-ci/hlx/trx"
)

var everything = &trx.Options{IncludePassed: true, MaxResults: -1}

func parse(t *testing.T, text string, opts *trx.Options) *trx.Report {
	t.Helper()
	report, err := trx.Parse(t.Context(), strings.NewReader(text), opts)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func trxRun(sections ...string) string {
	return `<TestRun xmlns="http://microsoft.com/schemas/VisualStudio/TeamTest/2010">` + strings.Join(sections, "\n") + `</TestRun>`
}

const (
	trxResults = `<Results>
  <UnitTestResult testId="1" testName="Shop.Cart.Adds" outcome="passed" duration="1.00:00:01.5" computerName="agent-7"/>
  <UnitTestResult testId="AB" testName="Totals" outcome="Failed"><InnerResults>
    <UnitTestResult testId="AB" testName="Totals (1)" outcome="Timeout"><Output><StdOut>noise</StdOut>
      <ErrorInfo><Message>Too slow</Message><StackTrace>   at A()&#xD;
   at B()</StackTrace></ErrorInfo></Output></UnitTestResult>
    <UnitTestResult testId="AB" testName="Totals (2)" outcome="NotExecuted"/>
  </InnerResults></UnitTestResult>
  <WebTestResult testName="Login"/>
</Results>`
	trxDefinitions = `<TestDefinitions>
  <UnitTest id="1"><TestMethod className="Shop.Cart" name="Adds"/></UnitTest>
  <UnitTest id="ab"><TestMethod className="Shop.Till, Shop, Version=1.0.0.0" name="Totals"/></UnitTest>
</TestDefinitions>`

	xunitReport = `<assemblies computer="agent-7"><assembly name="Shop.dll" errors="1">
<errors><error type="fixture-cleanup" name="Shop.Db"><failure><message>Still open</message><stack-trace>  at Close()</stack-trace></failure></error></errors>
<collection>
  <test name="Shop.Cart.Adds" type="Shop.Cart" result="Pass" time="0,25"/>
  <test name="Adds tax" type="Shop.Cart" result="Fail"><failure><message><![CDATA[1 < 2]]></message><stack-trace>  at Tax()</stack-trace></failure></test>
  <test name="Shop.Cart.Later" type="Shop.Cart" result="Skip"><reason><![CDATA[Not yet]]></reason></test>
  <test name="Shop.Cart.Explicit" type="Shop.Cart" result="NotRun"/>
  <test name="Shop.Cart.Odd" type="Shop.Cart" result="Exploded"/>
</collection></assembly></assemblies>`

	junitReport = `<testsuites><testsuite name="shop" hostname="agent-7">
<testcase classname="shop.Cart" name="adds" time="1,200.5"/>
<testcase classname="shop.Cart" name="retries"><flakyFailure message="refused"><stackTrace>at dial</stackTrace><system-out>noise</system-out></flakyFailure><flakyError message="second"/></testcase>
<testcase classname="shop.Cart" name="twice"><failure message="one">at a</failure><error message="two">at b</error><rerunFailure message="again"/></testcase>
<testsuite name="inner">
  <testcase name="bare"><failure>Error: no
more
    at run (cart.js:1)</failure></testcase>
  <testcase classname="inner" name="off" status="notrun"/>
</testsuite>
<testcase name="later"><skipped message="Not yet"/></testcase>
<testcase name="status" status="FAILED"/>
</testsuite></testsuites>`

	nunit3Report = `<test-run result="Failed"><test-suite type="Assembly" result="Failed" site="Child">
<environment machine-name="agent-7"/><failure><message>One or more child tests had errors</message></failure>
<test-suite fullname="Shop.Cart" result="Failed" label="Error" site="TearDown">
  <failure><message>TearDown : still open</message></failure>
  <test-case name="Adds" fullname="Shop.Cart.Adds" result="Warning" duration="0.000250"/>
  <test-case name="Tax" fullname="Shop.Cart.Tax" result="Failed" label="Invalid"><failure><message>No arguments</message><stack-trace>at Tax()</stack-trace></failure></test-case>
  <test-case name="Later" classname="Shop.Cart" result="Inconclusive"><reason><message>Not yet</message></reason></test-case>
</test-suite></test-suite></test-run>`

	nunit2Report = `<test-results><test-suite name="Shop" success="False"><results>
<test-case name="Shop.Adds" executed="True" success="True" time="2"/>
<test-case name="Shop.Tax" executed="True" success="False"><failure><message>Wrong</message></failure></test-case>
<test-case name="Shop.Later" executed="False"/>
</results></test-suite></test-results>`

	playwrightReport = `{"config": {"forbidOnly": true, "fullyParallel": false},
"suites": [{"title": "cart.spec.ts", "specs": null, "suites": [{"specs": [
  {"title": "adds", "tests": [
    {"projectName": "firefox", "status": "flaky", "results": [
      {"status": "failed", "error": {"message": "\u001b[31mno button", "stack": "at click"}}, {"status": "passed", "duration": 1500}]},
    {"projectName": "webkit", "status": "unexpected", "results": [
      {"status": "failed", "error": {"value": "thrown"}},
      {"status": "timedOut", "duration": 30, "error": {"message": "Timeout"}, "errors": [{"message": "Timeout at 3:1"}, {"message": "waiting for #buy"}]}]}]},
  {"title": "known bug", "tests": [
    {"status": "expected", "expectedStatus": "failed", "results": [{"status": "failed", "duration": 2, "error": {"message": "as planned"}}]},
    {"status": "unexpected", "expectedStatus": "failed", "results": [{"status": "passed", "duration": 2}]},
    {"status": "skipped", "annotations": [{"type": "fixme", "description": "Not yet"}], "results": []}]}
], "title": "cart"}]}],
"errors": [{"message": "teardown broke", "stack": "Error: teardown broke\n    at stop"}]}`
)

var sampleReports = []string{trxRun(trxResults, trxDefinitions), xunitReport, junitReport, nunit3Report, nunit2Report, playwrightReport, jestReport, ctrfReport, testngReport}

func TestTRX(t *testing.T) {
	want := &trx.Report{Format: trx.TRX, TotalTests: 4, Passed: 1, Failed: 2, Skipped: 1, RunErrors: []string{}, Results: []trx.Result{
		{TestName: "Shop.Till.Totals (1)", Outcome: trx.Failed, ErrorMessage: "Too slow", StackTrace: "   at A()\n   at B()"},
		{TestName: "Login", Outcome: trx.Failed},
		{TestName: "Shop.Till.Totals (2)", Outcome: trx.Skipped},
		{TestName: "Shop.Cart.Adds", Outcome: trx.Passed, Duration: "24h0m1.5s", ComputerName: "agent-7"},
	}}
	prefixed := strings.NewReplacer("</", "</t:", "<", "<t:", "xmlns", "xmlns:t").Replace(trxRun(trxResults, trxDefinitions))
	for name, text := range map[string]string{
		"definitions last":  trxRun(trxResults, trxDefinitions),
		"definitions first": trxRun(trxDefinitions, trxResults),
		"no namespace":      "<TestRun>" + trxResults + trxDefinitions + "</TestRun>",
		"prefixed":          prefixed,
	} {
		t.Run(name, func(t *testing.T) { equal(t, parse(t, text, everything), want) })
	}
}

func TestXUnit(t *testing.T) {
	equal(t, parse(t, xunitReport, everything), &trx.Report{
		Format: trx.XUnit, TotalTests: 5, Passed: 1, Failed: 2, Skipped: 2,
		RunErrors: []string{"Shop.Db (fixture-cleanup): Still open\n  at Close()"},
		Results: []trx.Result{
			{TestName: "Shop.Cart.Adds tax", Outcome: trx.Failed, ComputerName: "agent-7", ErrorMessage: "1 < 2", StackTrace: "  at Tax()"},
			{TestName: "Shop.Cart.Odd", Outcome: trx.Failed, ComputerName: "agent-7", ErrorMessage: `The report gives this test no known outcome ("Exploded").`},
			{TestName: "Shop.Cart.Later", Outcome: trx.Skipped, ComputerName: "agent-7", ErrorMessage: "Not yet"},
			{TestName: "Shop.Cart.Explicit", Outcome: trx.Skipped, ComputerName: "agent-7"},
			{TestName: "Shop.Cart.Adds", Outcome: trx.Passed, ComputerName: "agent-7", Duration: "250ms"},
		},
	})
}

func TestJUnit(t *testing.T) {
	equal(t, parse(t, junitReport, everything), &trx.Report{
		Format: trx.JUnit, TotalTests: 7, Passed: 2, Failed: 3, Skipped: 2, Flaky: 1, RunErrors: []string{},
		Results: []trx.Result{
			{TestName: "shop.Cart.twice", Outcome: trx.Failed, ComputerName: "agent-7", ErrorMessage: "one\ntwo", StackTrace: "at a\nat b"},
			{TestName: "inner.bare", Outcome: trx.Failed, ComputerName: "agent-7", ErrorMessage: "Error: no\nmore", StackTrace: "    at run (cart.js:1)"},
			{TestName: "shop.status", Outcome: trx.Failed, ComputerName: "agent-7"},
			{TestName: "shop.Cart.retries", Outcome: trx.Passed, ComputerName: "agent-7", ErrorMessage: "refused", StackTrace: "at dial", Flaky: true},
			{TestName: "inner.off", Outcome: trx.Skipped, ComputerName: "agent-7"},
			{TestName: "shop.later", Outcome: trx.Skipped, ComputerName: "agent-7", ErrorMessage: "Not yet"},
			{TestName: "shop.Cart.adds", Outcome: trx.Passed, ComputerName: "agent-7", Duration: "20m0.5s"},
		},
	})
}

func TestNUnit3(t *testing.T) {
	equal(t, parse(t, nunit3Report, everything), &trx.Report{
		Format: trx.NUnit, TotalTests: 3, Passed: 1, Failed: 1, Skipped: 1,
		RunErrors: []string{"Shop.Cart: TearDown : still open"},
		Results: []trx.Result{
			{TestName: "Shop.Cart.Tax", Outcome: trx.Failed, ComputerName: "agent-7", ErrorMessage: "No arguments", StackTrace: "at Tax()"},
			{TestName: "Shop.Cart.Later", Outcome: trx.Skipped, ComputerName: "agent-7", ErrorMessage: "Not yet"},
			{TestName: "Shop.Cart.Adds", Outcome: trx.Passed, ComputerName: "agent-7", Duration: "250µs"},
		},
	})
}

func TestNUnit2(t *testing.T) {
	equal(t, parse(t, nunit2Report, everything), &trx.Report{
		Format: trx.NUnit, TotalTests: 3, Passed: 1, Failed: 1, Skipped: 1, RunErrors: []string{},
		Results: []trx.Result{
			{TestName: "Shop.Tax", Outcome: trx.Failed, ErrorMessage: "Wrong"},
			{TestName: "Shop.Later", Outcome: trx.Skipped},
			{TestName: "Shop.Adds", Outcome: trx.Passed, Duration: "2s"},
		},
	})
}

func TestPlaywright(t *testing.T) {
	const bug = "cart.spec.ts › cart › known bug"
	equal(t, parse(t, playwrightReport, everything), &trx.Report{
		Format: trx.Playwright, TotalTests: 5, Passed: 2, Failed: 2, Skipped: 1, Flaky: 1,
		RunErrors: []string{"Error: teardown broke\n    at stop"},
		Results: []trx.Result{
			{TestName: "[webkit] › cart.spec.ts › cart › adds", Outcome: trx.Failed, Duration: "30ms", ErrorMessage: "Timeout\nwaiting for #buy"},
			{TestName: bug, Outcome: trx.Failed, Duration: "2ms", ErrorMessage: "The test passed, but is marked as expected to fail."},
			{TestName: "[firefox] › cart.spec.ts › cart › adds", Outcome: trx.Passed, Duration: "1.5s", ErrorMessage: "\x1b[31mno button", StackTrace: "at click", Flaky: true},
			{TestName: bug, Outcome: trx.Skipped, ErrorMessage: "Not yet"},
			{TestName: bug, Outcome: trx.Passed, Duration: "2ms"},
		},
	})
}

func TestRunErrors(t *testing.T) {
	const (
		pass = `<Results><UnitTestResult testName="a" outcome="Passed"/></Results>`
		fail = `<Results><UnitTestResult testName="a" outcome="Failed"/></Results>`
		echo = "[xUnit.net 00:00:00.20]   a [FAIL]"
	)
	summary := func(outcome, level, text string) string {
		return `<ResultSummary outcome="` + outcome + `"><RunInfos><RunInfo outcome="` + level + `"><Text>` + text + `</Text></RunInfo></RunInfos></ResultSummary>`
	}
	for _, tc := range []struct{ name, text, want string }{
		{"crash after passes", trxRun(pass, summary("Failed", "Error", "host crashed")), "host crashed"},
		{"crash beside a failure", trxRun(summary("Failed", "Error", "host crashed"), fail), "host crashed"},
		{"warning", trxRun(pass, summary("Warning", "Warning", "slow disk")), ""},
		{"echo of a failure", trxRun(summary("Failed", "Error", echo), fail), ""},
		{"exit code for a failure", trxRun(fail, summary("Failed", "Error", "Exit code indicates failure: '2'.")), ""},
		{"exit code for a crash", trxRun(fail, summary("Failed", "Error", "Exit code indicates failure: '7'.")), "'7'"},
		{"echo of a lost failure", trxRun(pass, summary("Completed", "Error", echo)), echo},
		{"silent failure", trxRun(pass, `<ResultSummary outcome="Failed"/>`), "outcome is Failed"},
		{"silent timeout", trxRun(`<ResultSummary outcome="timeout"/>`), "outcome is timeout"},
		{"abort after a failure", trxRun(fail, `<ResultSummary outcome="Aborted"/>`), "outcome is Aborted"},
		{"failed parent of passed rows", trxRun(`<Results><UnitTestResult testName="rows" outcome="Failed">
			<InnerResults><UnitTestResult outcome="Passed"/></InnerResults></UnitTestResult></Results>`), "rows: "},
		{"JUnit suite error", `<testsuite name="s" errors="1"><error message="no class"/></testsuite>`, "s: no class"},
		{"JUnit counters alone", `<testsuites failures="2"><testsuite name="s" failures="2"/></testsuites>`, "failures=2"},
		{"JUnit stale counters", `<testsuite failures="2"><testcase name="a"/></testsuite>`, ""},
		{"JUnit missing failures", `<testsuite tests="3" failures="2"><testcase name="a"/></testsuite>`, "counts 2 failures, but lists none"},
		{"JUnit failed parent", `<testsuite><testcase name="p"><testcase name="a"/><failure message="hook"/></testcase></testsuite>`, "p: hook"},
		{"xUnit errors counter", `<assembly total="1" errors="1"><collection><test result="Pass"/></collection></assembly>`, "errors=1"},
		{"NUnit assembly not loaded", `<test-run result="Failed(Child)"><test-suite name="a.dll" result="Failed" label="Invalid">
			<reason><message>bad image</message></reason></test-suite></test-run>`, "a.dll: bad image"},
		{"NUnit 2 teardown", `<test-results><test-suite name="s" result="Error"><failure><message>TearDown : open</message></failure>
			<results><test-case result="Failure"/></results></test-suite></test-results>`, "s: TearDown : open"},
		{"Playwright interrupted", `{"suites": [{"specs": [{"tests": [{"status": "skipped", "results": [{"status": "interrupted"}]}]}]}]}`, "interrupted"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			got := parse(t, tc.text, nil).RunErrors
			if tc.want == "" && len(got) > 0 || tc.want != "" && (len(got) != 1 || !strings.Contains(got[0], tc.want)) {
				t.Errorf("run errors = %q, want %q", got, tc.want)
			}
		})
	}
}
