package azdo_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/hlx-ci/hlx/azdo"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
)

func withResult(result fake.Result) fake.Build {
	b := failedBuild()
	b.Runs = []fake.Run{{ID: 1, Results: []fake.Result{result}}}
	return b
}

func TestEachFailedRowIsAResult(t *testing.T) {
	type rows = []fake.Result
	one, two := fake.Result{Name: "A.B.Adds(n: 1)", Message: "one"}, fake.Result{Name: "Adds(n: 2.5)", Message: "two"}
	green, flaky := fake.Result{Name: "Adds(n: 3)", Outcome: "Passed"}, fake.Result{Name: "Adds(n: 4)", Message: "four", Rerun: true}
	for want, result := range map[string]fake.Result{
		"A.B.Adds(n: 1) one false, A.B.Adds(n: 2.5) two false":   {Message: "one", Rows: rows{one, green, two}},
		"A.B.Adds(n: 1) one false, A.B.Adds(n: 4) four true":     {Rows: rows{one, flaky}},
		"A.B.Adds(n: 1) one true, A.B.Adds(n: 2.5) two true":     {Rows: rows{one, green, two}, Rerun: true},
		"A.B.Adds(n: 1) one false, A.B.Adds(n: 1) (2) one false": {Rows: rows{one, one}},
		"A.B.Adds(with zero) all false":                          {Message: "all", Rows: rows{{Name: "with zero"}}},
		"A.B.Adds(n: 7) alone false":                             {Message: "alone", Title: "Adds(n: 7)"},
		" cleanup false":                                         {Message: "cleanup", Rows: rows{green}},
		" flaked true":                                           {Message: "flaked", Rerun: true},
	} {
		for _, anonymous := range []bool{false, true} {
			result.Name = "A.B.Adds"
			s := serve(t, withResult(result))
			s.Behave(fake.Quirks{RunsNeedToken: anonymous})
			results := expect.Must(s.TestResults(t.Context(), build, 1, nil))
			expect.Equal(t, each(results.Results, func(r azdo.TestResult) string { return fmt.Sprint(r.Row, " ", r.ErrorMessage, " ", r.PassedOnRerun) }), want)
			expect.Lacks(t, expect.JSON(results), "incomplete")
		}
	}
}

func TestUnreadRowsAreAGap(t *testing.T) {
	noRows := fake.Body("application/json", `{"id":100000,"outcome":"Failed","automatedTestName":"A.B.Adds","resultGroupType":"dataDriven","subResults":null}`)
	for _, answer := range []http.HandlerFunc{fake.Status(http.StatusNotFound), noRows} {
		s := serve(t, withResult(fake.Result{Name: "A.B.Adds", Message: "one", Rows: []fake.Result{{Name: "Adds(n: 1)"}}}))
		s.Intercept("/results/100000", answer)
		failed := expect.Must(expect.Must(s.Snapshot(t.Context(), build)).FailedTests(t.Context()))
		expect.Has(t, expect.JSON(failed.Results), `"incomplete":true`, "A.B.Adds")
		expect.Has(t, expect.JSON(failed.Gaps), "rows of 1 failed test")
	}
}
