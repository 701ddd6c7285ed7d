package trx_test

import (
	"testing"

	"github.com/hlx-ci/hlx/trx"
)

const ctrfReport = `{"results": {"tool": {"name": "playwright"}, "summary": {"tests": 4, "failed": 1}, "tests": [
{"name": "adds", "suite": ["cart.spec.ts", "cart"], "browser": "webkit", "status": "failed", "duration": 30, "retries": 2, "message": "no", "filePath": "cart.spec.ts", "line": 7},
{"name": "cart pays", "suite": "cart.test.js > cart", "status": "passed", "retryAttempts": [{"status": "failed", "message": "busy", "trace": "at pay"}]},
{"name": "TestLater", "suite": "x/p", "status": "other", "rawStatus": "todo"},
{"name": "Shop.Cart.Adds", "suite": "0123456789abcdef0123456789abcdef", "status": "passed", "stdout": ["noise"]}]}}`

func TestCTRF(t *testing.T) {
	equal(t, parse(t, ctrfReport, everything), &trx.Report{
		Format: trx.CTRF, TotalTests: 4, Passed: 2, Failed: 1, Skipped: 1, Flaky: 1, RunErrors: []string{},
		Results: []trx.Result{
			{TestName: "[webkit] › cart.spec.ts › cart › adds", Outcome: trx.Failed, Duration: "30ms", ErrorMessage: "no", StackTrace: "    at cart.spec.ts:7"},
			{TestName: "cart.test.js › cart pays", Outcome: trx.Passed, ErrorMessage: "busy", StackTrace: "at pay", Flaky: true},
			{TestName: "x/p.TestLater", Outcome: trx.Skipped},
			{TestName: "Shop.Cart.Adds", Outcome: trx.Passed},
		},
	})
	one := func(fields string) string {
		return `{"reportFormat": "CTRF", "results": {"tests": [{"name": "a", ` + fields + `}]}}`
	}
	checkOutlines(t, trx.CTRF, []outlineCase{
		{"plain", testdata(t, "f-format-1.json"), []string{"Failed Tram.Doors.Close: the sensor stayed blocked", "Passed Tram.Doors.Open"}},
		{"flaky", one(`"status": "passed", "flaky": true`), []string{"Flaky a"}},
		{"retries", one(`"status": "passed", "retries": 1.0`), []string{"Flaky a"}},
		{"flaky but failed", one(`"status": "failed", "flaky": true`), []string{"Failed a"}},
		{"pending", one(`"status": "pending"`), []string{"Skipped a"}},
		{"other", one(`"status": "other"`), []string{`Failed a: The report gives this test no known outcome ("other").`}},
		{"reason in output", one(`"status": "failed", "message": "Failed", "stderr": ["one", "two"]`), []string{"Failed a: one\ntwo"}},
		{"summary alone", `{"reportFormat": "CTRF", "results": {"summary": {"failed": 2}, "tests": []}}`, []string{
			"Error The report counts failed=2 here but gives no detail. Read the run's log."}},
	})
}

func FuzzCTRF(f *testing.F) { fuzzFrom(f, ctrfReport, testdata(f, "f-format-1.json")) }
