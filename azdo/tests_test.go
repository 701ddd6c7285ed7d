package azdo_test

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/hlx-ci/hlx/azdo"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
)

func testedBuild() fake.Build {
	b := failedBuild()
	b.Runs = []fake.Run{
		{ID: 1, Name: "green", Passed: 9, Results: []fake.Result{{Name: "Skips", Outcome: "NotExecuted"}}},
		{ID: 2, Name: "red", Passed: 9, Results: []fake.Result{
			{Name: "Fails", Message: "no", Job: "AAAAAAAA-2222-4333-8444-555555555555", Item: "A.Tests"},
			{Name: "Theory", Rows: []fake.Result{{Name: "Theory(n: 3)", Message: "not for 3"}}}, {Name: "Hangs", Outcome: "Timeout"}, {Name: "Skips", Outcome: "NotExecuted"},
		}},
		{ID: 3, Name: "aborted", Passed: 9, Results: []fake.Result{{Name: "Dies", Outcome: "Aborted"}, {Name: "Throws", Outcome: "Error"}}},
		{ID: 4, Name: "miscounted", Miscounted: true, Results: []fake.Result{{Name: "Hides"}}},
	}
	return b
}

func testNames(results []azdo.TestResult) string {
	return each(results, func(r azdo.TestResult) string { return r.AutomatedTestName })
}

func failedCounts(runs *azdo.List[azdo.TestRun]) string {
	return each(runs.Results, func(r azdo.TestRun) string { return fmt.Sprint(r.ID, ":", r.FailedTests) })
}

func TestEveryKindOfFailureCounts(t *testing.T) {
	s := serve(t, testedBuild())
	expect.Equal(t, failedCounts(expect.Must(s.TestRuns(t.Context(), build, nil))), "2:3, 3:2, 4:1, 1:0")

	results := expect.Must(s.TestResults(t.Context(), "https://dev.azure.com/dnceng-public/public/_build/results?buildId=900100&runId=2", 0, nil))
	expect.Equal(t, testNames(results.Results), "Fails, Theory, Hangs")
	expect.Has(t, expect.JSON(results), `"durationInMs":12.5`, `"errorMessage":"not for 3"`, `"helixJobId":"aaaaaaaa-2222-4333-8444-555555555555","helixWorkItem":"A.Tests"`)
	expect.Equal(t, testNames(expect.Must(s.TestResults(t.Context(), build, 2, &azdo.TestResultsOptions{Outcomes: "notexecuted, TIMEOUT"})).Results), "Hangs, Skips")

	failed := expect.Must(expect.Must(s.Snapshot(t.Context(), build)).FailedTests(t.Context()))
	expect.Equal(t, testNames(failed.Results), "Fails, Theory, Hangs, Dies, Throws, Hides")
	expect.Equal(t, failed.Runs[3].Name, "aborted")
}

func TestRunsAndResultsArePaged(t *testing.T) {
	b := failedBuild()
	for i := range 1001 {
		b.Runs = append(b.Runs, fake.Run{ID: i + 1, Passed: 1})
	}
	b.Runs[1000].Results = make([]fake.Result, 2000)
	s := serve(t, b)
	runs := expect.Must(s.TestRuns(t.Context(), build, &azdo.ListOptions{MaxResults: 2}))
	expect.Equal(t, failedCounts(runs), "1001:2000, 1:0")
	expect.Equal(t, runs.Truncated, true)
	for top, truncated := range map[int]bool{1999: true, 2000: false} {
		results := expect.Must(s.TestResults(t.Context(), build, 1001, &azdo.TestResultsOptions{MaxResults: top}))
		expect.Equal(t, []int{len(results.Results), results.Results[top-1].ID}, []int{top, 100000 + top - 1})
		expect.Equal(t, results.Truncated, truncated)
	}
}

func TestSecondHostStandsInForRefusedRoutes(t *testing.T) {
	for _, refusal := range []string{"401", "redirect", "203"} {
		s := serve(t, testedBuild())
		s.Behave(fake.Quirks{RunsNeedToken: true, Refusal: refusal})
		runs := expect.Must(s.TestRuns(t.Context(), build, nil))
		expect.Equal(t, failedCounts(runs), "2:2, 3:1, 4:1")
		expect.Has(t, runs.Note, "sign-in", "Failed and Aborted", "AZDO_TOKEN")
		results := expect.Must(s.TestResults(t.Context(), build, 2, nil))
		expect.Has(t, expect.JSON(results), `"testCaseTitle":"Fails"`, `"errorMessage":"no"`, `"helixWorkItem":"A.Tests"`, "not for 3", "sign-in", "Timeout, Error")
		failed := expect.Must(expect.Must(s.Snapshot(t.Context(), build)).FailedTests(t.Context()))
		expect.Equal(t, testNames(failed.Results), "Fails, Theory, Dies, Hides")
		expect.Has(t, expect.JSON(failed.Gaps), "attempts", "Failed and Aborted")

		s.wait(5 * time.Hour)
		s.Behave(fake.Quirks{TestsNeedToken: true, Refusal: refusal})
		_, err := s.TestRuns(t.Context(), build, nil)
		expect.Error(t, err, azdo.ErrUnauthorized, "az login")
		_, err = s.TestResults(t.Context(), build, 2, nil)
		expect.Error(t, err, azdo.ErrUnauthorized, "az login")
		expect.Equal(t, len(expect.Must(s.signIn(myToken).TestRuns(t.Context(), build, nil)).Results), 4)
	}
}

func TestSecondHostNeverSaysThatNothingPassed(t *testing.T) {
	s := serve(t, testedBuild())
	s.Behave(fake.Quirks{RunsNeedToken: true})
	_, err := s.TestResults(t.Context(), build, 2, &azdo.TestResultsOptions{Outcomes: "Passed,NotExecuted"})
	expect.Error(t, err, azdo.ErrUnauthorized, "az login")
	some := expect.Must(s.TestResults(t.Context(), build, 3, &azdo.TestResultsOptions{Outcomes: "aborted,passed"}))
	expect.Equal(t, testNames(some.Results), "Dies")
	expect.Has(t, expect.JSON(some), `"truncated":true`, "cannot list these outcomes: Passed.")
}

func TestAttachmentsComeFromTheSecondHost(t *testing.T) {
	b := failedBuild()
	b.Runs = []fake.Run{{ID: 1, Results: []fake.Result{{Name: "Fails", Attachments: []fake.File{{Name: "out.log", Content: "text"}}}}}}
	s := serve(t, b)
	s.Behave(fake.Quirks{TestsNeedToken: true})
	_, err := s.Attachments(t.Context(), 1, 100000, nil)
	expect.Error(t, err, azdo.ErrUnauthorized, "az login")
	s.Behave(fake.Quirks{RunsNeedToken: true})
	saved := expect.Must(s.DownloadAttachment(t.Context(), 1, 100000, "out.log", &azdo.DownloadOptions{Dir: t.TempDir()}))
	expect.Equal(t, string(expect.Must(os.ReadFile(saved.Path))), "text")
}

func TestRunsThatMayHideTimeoutsAreAGap(t *testing.T) {
	b := failedBuild()
	for i := range 32 {
		b.Runs = append(b.Runs, fake.Run{ID: i + 1, Results: []fake.Result{{Name: "Hangs", Outcome: "Timeout"}}})
	}
	failed := expect.Must(expect.Must(serve(t, b).Snapshot(t.Context(), build)).FailedTests(t.Context()))
	expect.Has(t, expect.JSON(failed.Gaps), "2 more test runs")
}

func TestResultsStillArrivingAreNotKeptLong(t *testing.T) {
	b := failedBuild()
	b.Runs = []fake.Run{{ID: 1, Processing: true}}
	s := serve(t, b)
	expect.Must(s.TestResults(t.Context(), build, 1, nil))
	b.Runs = []fake.Run{{ID: 1, Results: []fake.Result{{Name: "Late"}}}}
	s.Put(b)
	s.wait(16 * time.Second)
	expect.Equal(t, testNames(expect.Must(s.TestResults(t.Context(), build, 1, nil)).Results), "Late")
}
