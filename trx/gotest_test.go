package trx_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/hlx-ci/hlx/trx"
)

// goEvents writes an event of package p for each "action [test]" or "[test]|output".
func goEvents(p string, events ...string) string {
	var text strings.Builder
	for _, short := range events {
		e := map[string]string{"Package": p}
		if test, output, ok := strings.Cut(short, "|"); ok {
			e["Action"], e["Test"], e["Output"] = "output", test, output+"\n"
		} else {
			e["Action"], e["Test"], _ = strings.Cut(short, " ")
		}
		json.NewEncoder(&text).Encode(e)
	}
	return text.String()
}

var (
	goReport = goEvents("x/a", "start", "run TestA", "TestA|=== RUN   TestA", "pause TestA", "run TestB", "run TestB/one") +
		goEvents("x/b", "start", "run TestA", "TestA|panic: handled", "TestA|--- PASS: TestA (0.00s)", "pass TestA", "run TestS", "TestS|    s_test.go:3: no GPU", "skip TestS") +
		"go: downloading example.test/errors v1.0.0\n" +
		goEvents("x/a", "cont TestA", "TestB/one|    b_test.go:9: größe 2", "TestA|    a_test.go:4: fine", "TestB/one|--- FAIL: TestB/one (0.00s)", "fail TestB/one",
			"run TestB/two", "pass TestB/two", "TestB|--- FAIL: TestB (0.00s)", "fail TestB", "pass TestA", "|FAIL", "fail") +
		goEvents("x/b", "|PASS", "pass") + goEvents("x/none", "start", "|?   \tx/none\t[no test files]", "skip")

	oldGoBuild = "# x/dep\ndep/d.go:2:1: undefined: a\ndep/d.go:3:1: too many arguments\n\thave (int)\nFAIL\tx/a [build failed]\n" + goEvents("x/b", "pass")
)

func TestGoTest(t *testing.T) {
	green := goEvents("p", "run TestA", "pass TestA", "pass")
	checkOutlines(t, trx.GoTest, []outlineCase{
		{"interleaved", goReport, []string{
			"Failed x/a.TestB/one: b_test.go:9: größe 2", "Skipped x/b.TestS: s_test.go:3: no GPU", "Passed x/b.TestA", "Passed x/a.TestB/two", "Passed x/a.TestA"}},
		{"parent with its own error", goEvents("p", "run TestA", "run TestA/b", "fail TestA/b", "TestA|    a_test.go:4: own", "fail TestA", "fail"),
			[]string{"Failed p.TestA/b", "Failed p.TestA: a_test.go:4: own"}},
		{"parent of passed subtests", goEvents("p", "run TestA", "run TestA/b", "pass TestA/b", "fail TestA", "fail"), []string{"Failed p.TestA", "Passed p.TestA/b"}},
		{"killed", goEvents("p", "run TestW", "pause TestW", "run TestA", "run TestA/b", "|signal: killed", "|FAIL\tp\t1s", "fail"), []string{
			"Failed p.TestW: The test was waiting for its turn when the run stopped.", "Failed p.TestA/b: The test started but never finished.\nsignal: killed"}},
		{"cut in a test", goEvents("p", "run TestA") + `{"Time":"20`, []string{"Failed p.TestA: The test started but never finished."}},
		{"cut between tests", goEvents("p", "run TestA", "pass TestA"), []string{
			"Error p: The report ends before the package has finished. Read the run's log.", "Passed p.TestA"}},
		{"cut between packages", green + `{"Time":"20`, []string{
			"Error Line 4 is a damaged event, so a failure may be missing. Read the run's log.", "Passed p.TestA"}},
		{"TestMain", goEvents("p", "run TestA", "pass TestA", "|PASS", "|leaked a goroutine", "|FAIL\tp\t1s", "fail"), []string{"Error p: leaked a goroutine", "Passed p.TestA"}},
		{"benchmarks", goEvents("p", "run BenchmarkA", "run BenchmarkA/x", "run BenchmarkB", "fail BenchmarkB", "run BenchmarkC", "|FAIL", "fail"),
			[]string{"Failed p.BenchmarkB", "Passed p.BenchmarkA/x", "Passed p.BenchmarkC"}},
		{"harmless lines", "+ go test -json\n" + green + `{"level": "info"}` + "\nDone\n", []string{"Passed p.TestA"}},
		{"a later command fails", green + "make: *** [lint] Error 1\n", []string{"Error make: *** [lint] Error 1", "Passed p.TestA"}},
	})
}

func TestGoBuilds(t *testing.T) {
	const broken = `{"ImportPath":"x/dep","Action":"build-output","Output":"d.go:1:1: no\n"}` + "\n"
	const failed = broken + `{"ImportPath":"x/dep","Action":"build-fail"}` + "\n"
	user := func(p string) string { return `{"Action":"fail","Package":"` + p + `","FailedBuild":"x/dep"}` + "\n" }
	checkOutlines(t, trx.GoTest, []outlineCase{
		{"beside a green package", testdata(t, "g-mixed-3.json"), []string{"Error # example.test/depot/till\ntill/till.go:2:25: undefined: subtotal",
			"Passed example.test/depot/shelf.TestStacks", "Passed example.test/depot/shelf.TestRestock"}},
		{"shared dependency", failed + user("x/a") + user("x/b"), []string{"Error # x/dep\nd.go:1:1: no"}},
		{"with and without tests", failed + strings.ReplaceAll(failed, "x/dep", "x/dep [x/dep.test]"), []string{"Error # x/dep\nd.go:1:1: no"}},
		{"warnings", broken + goEvents("x/dep", "pass"), nil},
		{"cut", broken, []string{"Error # x/dep\nd.go:1:1: no"}},
		{"before Go 1.24", oldGoBuild, []string{"Error # x/dep\ndep/d.go:2:1: undefined: a", "Error # x/dep\ndep/d.go:3:1: too many arguments\n\thave (int)"}},
		{"without standard error", goEvents("p", "|FAIL\tp [setup failed]", "fail"), []string{"Error p: The build failed, and the report does not say why. Read the run's log."}},
	})
}

func TestGoRetries(t *testing.T) {
	first := goEvents("p", "start", "run TestOK", "pass TestOK", "run TestA", "run TestA/ok", "pass TestA/ok", "run TestA/b", "TestA/b|first", "fail TestA/b", "fail TestA", "fail")
	again := func(action string, more ...string) string {
		return goEvents("p", "start", "run TestA", "run TestA/ok", "pass TestA/ok", "run TestA/b", "TestA/b|again", action+" TestA/b", action+" TestA") +
			goEvents("p", more...) + goEvents("p", action)
	}
	with := func(line string) []string { return []string{line, "Passed p.TestOK", "Passed p.TestA/ok"} }
	checkOutlines(t, trx.GoTest, []outlineCase{
		{"passes", first + again("fail") + again("pass"), with("Flaky p.TestA/b: first")},
		{"never passes", first + again("fail"), with("Failed p.TestA/b: again")},
		{"a second command", first + again("pass", "run TestOK", "pass TestOK"), with("Failed p.TestA/b: first")},
		{"-count", goEvents("p", "run TestA", "fail TestA", "run TestB", "pass TestB", "run TestA", "pass TestA", "run TestB", "fail TestB", "fail"),
			[]string{"Failed p.TestA", "Failed p.TestB"}},
	})
}

func TestGoCrashes(t *testing.T) {
	const (
		alarm  = "goroutine 5 [running]:\ntesting.(*M).startAlarm.func1()\n"
		waits  = "goroutine 6 [chan receive]:\ntesting.(*T).Run(0x1)\np.TestA(0x1)\n"
		inSub  = "goroutine 7 [running]:\np.TestA.func1()\n\ta_test.go:7"
		inTest = "goroutine 7 [running]:\np.TestA(0x1)\n\ta_test.go:8"
	)
	// printed gives each line an event, as Go does.
	printed := func(test, text string) string {
		return goEvents("p", strings.Split(test+"|"+strings.ReplaceAll(text, "\n", "\x00"+test+"|"), "\x00")...)
	}
	subtestFails := goEvents("p", "run TestA", "run TestA/b", "fail TestA/b", "TestA|--- FAIL: TestA (0.00s)")
	failed := func(name, message, stack string) trx.Result {
		return trx.Result{TestName: "p." + name, Outcome: trx.Failed, ErrorMessage: message, StackTrace: stack}
	}
	for _, tc := range []struct {
		name, text string
		want       []trx.Result
	}{
		{"panic in a subtest", subtestFails + printed("TestA", "panic: no [recovered]\n\n"+inSub) + goEvents("p", "fail TestA"),
			[]trx.Result{failed("TestA/b", "panic: no [recovered]", inSub)}},
		{"panic after a subtest", subtestFails + printed("TestA", "panic: no [recovered]\n\n"+inTest) + goEvents("p", "fail TestA"),
			[]trx.Result{failed("TestA/b", "", ""), failed("TestA", "panic: no [recovered]", inTest)}},
		{"fatal error beside another test", goEvents("p", "run TestA", "run TestB") + printed("TestB", "fatal error: concurrent map writes\n\n"+inSub),
			[]trx.Result{failed("TestA", "fatal error: concurrent map writes", inSub), failed("TestB", "The test started but never finished.", "")}},
		{"timeout under a passed test's name", goEvents("p", "run TestA", "run TestA/b", "run TestB") +
			printed("TestB", "panic: test timed out after 1s\n\n"+alarm+"\n"+waits+"\n"+inSub) + goEvents("p", "pass TestB"),
			[]trx.Result{failed("TestA/b", "panic: test timed out after 1s", inSub)}},
		{"race", goEvents("p", "run TestA") + printed("TestA", "==================\nWARNING: DATA RACE\nRead at 0x1\n==================\n    testing.go:1: race detected during execution of test") +
			goEvents("p", "fail TestA"), []trx.Result{failed("TestA", "WARNING: DATA RACE\ntesting.go:1: race detected during execution of test", "Read at 0x1")}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			got := parse(t, tc.text+goEvents("p", "|FAIL\tp\t1s", "fail"), nil)
			equal(t, got.Results, tc.want)
			equal(t, got.RunErrors, []string{})
		})
	}
	checkOutlines(t, trx.GoTest, []outlineCase{
		{"panic in init", printed("", "panic: no\n\ngoroutine 1 [running]:") + goEvents("p", "fail"), []string{"Error p\npanic: no\ngoroutine 1 [running]:"}},
		{"panic after a failed test", goEvents("p", "run TestA", "fail TestA", "|FAIL", "|panic: teardown", "fail"), []string{"Error p: panic: teardown", "Failed p.TestA"}},
		{"race after the tests", printed("", "PASS\nWARNING: DATA RACE\nRead at 0x1\n==================") + goEvents("p", "fail"), []string{"Error p\nWARNING: DATA RACE\nRead at 0x1"}},
	})
}

func TestGoOutputIsBounded(t *testing.T) {
	for _, noise := range []string{strings.Repeat(goEvents("p", "TestA|größe"), 20_000), goEvents("p", "TestA|"+strings.Repeat("é", 1<<20))} {
		text := goEvents("p", "run TestA", "TestA|first") + noise + goEvents("p", "TestA|", "TestA|last", "fail TestA", "fail")
		checkExcerpt(t, parse(t, text, nil).Results[0].ErrorMessage)
	}
}

func FuzzGoTest(f *testing.F) {
	fuzzFrom(f, goReport, oldGoBuild, testdata(f, "g-mixed-3.json"),
		goEvents("p", "run BenchmarkA", "run TestA", "TestA|WARNING: DATA RACE", "fail TestA", "|panic: test timed out\ngoroutine 1", "fail", "run TestA", "pass TestA"))
}
