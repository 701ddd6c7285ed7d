package trx_test

import (
	"strconv"
	"testing"

	"github.com/hlx-ci/hlx/trx"
)

const jestReport = `{"numFailedTests": 1, "success": false, "testResults": [
{"assertionResults": [
  {"ancestorTitles": ["cart", "tax"], "title": "adds", "status": "failed", "duration": 1500, "failureMessages": [
    "Error: no\n    at run (/app/node_modules/jest/a.js:1:1)", "Error: no\n    at run (/app/node_modules/jest/a.js:1:1)"]},
  {"ancestorTitles": [], "title": "jest", "status": "passed", "invocations": 2.0, "retryReasons": ["Error: busy"]},
  {"ancestorTitles": [""], "title": "vitest", "status": "passed", "failureMessages": ["Error: first", "Error: second"]},
  {"title": "later", "status": "todo", "duration": null},
  {"title": "later", "status": "passed", "invocations": 1}
 ], "message": "  ● cart › tax › adds\n\n no", "name": "/app/src/cart.test.js", "status": "failed"},
{"assertionResults": [], "message": "  ● Test suite failed to run\n\n    No module", "name": "/app/src/load.test.js", "status": "failed"}]}`

func TestJest(t *testing.T) {
	const file = "src/cart.test.js › "
	equal(t, parse(t, jestReport, everything), &trx.Report{
		Format: trx.Jest, TotalTests: 5, Passed: 3, Failed: 1, Skipped: 1, Flaky: 2,
		RunErrors: []string{"src/load.test.js: ● Test suite failed to run\n\n    No module"},
		Results: []trx.Result{
			{TestName: file + "cart › tax › adds", Outcome: trx.Failed, Duration: "1.5s", ErrorMessage: "Error: no", StackTrace: "    at run (/app/node_modules/jest/a.js:1:1)"},
			{TestName: file + "jest", Outcome: trx.Passed, ErrorMessage: "Error: busy", Flaky: true},
			{TestName: file + "vitest", Outcome: trx.Passed, ErrorMessage: "Error: first", Flaky: true},
			{TestName: file + "later", Outcome: trx.Skipped},
			{TestName: file + "later", Outcome: trx.Passed},
		},
	})
}

func TestJestRunErrors(t *testing.T) {
	file := func(status, message string) string {
		return `{"testResults": [{"name": "a.js", "status": "failed", "message": "` + message +
			`", "assertionResults": [{"title": "t", "status": "` + status + `", "failureMessages": ["no"]}]}]}`
	}
	checkOutlines(t, trx.Jest, []outlineCase{
		{"only a failed test", testdata(t, "g-mixed-1.json"), []string{
			"Failed fare.test.js › rounds the fare: Error: expect(received).toBe(expected) // Object.is equality\n\nExpected: \"four\"\nReceived: \"three\"", "Passed fare.test.js › prints"}},
		{"afterAll beside a failed test", file("failed", `● t\n no\n ● Test suite failed to run\n open`), []string{"Error a.js: Test suite failed to run\n open", "Failed a.js › t: no"}},
		{"Vitest's afterAll", file("failed", "still open"), []string{"Error a.js: still open", "Failed a.js › t: no"}},
		{"Vitest's beforeAll", file("skipped", ""), []string{"Error a.js: The file failed outside its tests, for example in a hook. Read the run's log.", "Skipped a.js › t: no"}},
		{"threshold", `{"numTotalTests": 0, "success": false, "testResults": []}`, []string{
			"Error The run failed outside its tests, for example on a coverage threshold or an unhandled error. Read the run's log."}},
		{"interrupted", `{"numTotalTests": 0, "wasInterrupted": true, "testResults": []}`, []string{"Error The run was interrupted before its tests finished. Read the run's log."}},
		{"totals alone", `{"numFailedTests": 2, "testResults": []}`, []string{"Error The report counts numFailedTests=2 here but gives no detail. Read the run's log."}},
	})
}

func TestJestPaths(t *testing.T) {
	for path, want := range map[string]string{
		"/home/runner/work/app/app/web/a.js": "web/a.js",
		"/Users/runner/work/1/s/web/a.js":    "web/a.js",
		"/__w/app/app/web/a.js":              "web/a.js",
		"/opt/agent/_work/3/s/web/a.js":      "web/a.js",
		`D:\a\app\app\web\a.js`:              "web/a.js",
		"/home/kim/work/app/web/a.js":        "/home/kim/work/app/web/a.js",
	} {
		text := `{"testResults": [{"name": ` + strconv.Quote(path) + `, "assertionResults": [{"title": "t", "status": "failed"}]}]}`
		equal(t, parse(t, text, nil).Results[0].TestName, want+" › t")
	}
}

func FuzzJest(f *testing.F) { fuzzFrom(f, jestReport) }
