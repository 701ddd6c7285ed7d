package diagnose_test

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/hlx-ci/hlx/diagnose"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
)

func TestWatchTellsEachCauseOnceAndOutlastsAnOutage(t *testing.T) {
	running := func(b fake.Build) pull {
		b.Result, b.Legs = "", append(b.Legs, fake.Leg{Name: "slow", Result: "running"})
		return pull{builds: builds(b)}
	}
	stages := []pull{running(adds(passes)), running(adds(notEqual)), running(adds(notEqual, notEqual, refused)), {builds: builds(adds(notEqual, notEqual, refused))}}
	s := stages[0].serve(t)
	var told []string
	d := expect.Must(s.Watch(t.Context(), pullRef, &diagnose.WatchOptions{
		Interval: time.Millisecond,
		OnCause:  func(c diagnose.Cause) { told = append(told, c.Evidence[0]) },
		OnSummary: func(string) {
			stages = stages[1:]
			s.become(stages[0])
			var undo func()
			ready := make(chan struct{})
			undo = s.github.Intercept("/pulls/42", func(w http.ResponseWriter, _ *http.Request) {
				<-ready
				undo()
				w.WriteHeader(http.StatusNotFound)
			})
			close(ready)
		},
	}))
	expect.Equal(t, told, []string{notEqual, refused})
	expect.Equal(t, d.Running, false)
	expect.Equal(t, verdicts(d), are(openTest, openTest))

	s.become(running(adds(passes)))
	ctx, cancel := context.WithCancel(t.Context())
	_, err := s.Watch(ctx, pullRef, &diagnose.WatchOptions{OnSummary: func(string) { cancel() }})
	expect.Error(t, err, context.Canceled)
}

func TestCutoffGivesWhatThereIsAndTheNextCallGoesOn(t *testing.T) {
	s := pull{builds: builds(adds(notEqual)), main: builds(adds(notEqual)), cache: openCache(t)}.serve(t)
	expect.Must(s.Diagnose(t.Context(), pullRef, &diagnose.DiagnoseOptions{NoHistory: true}))
	undo := s.azdo.Intercept("/build/builds", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	d := expect.Must(s.Diagnose(t.Context(), pullRef, &diagnose.DiagnoseOptions{Cutoff: 200 * time.Millisecond}))
	expect.Equal(t, verdicts(d), are(openTest))
	expect.Has(t, expect.JSON(d.Gaps), "time ran out; ask again")
	undo()
	s.requests()
	expect.Equal(t, verdicts(s.diagnose(t)), are(oldTest))
	expect.Equal(t, logsAmong(s.requests()), nil)
}

func logsAmong(requests []fake.Request) (paths []string) {
	for _, r := range requests {
		if r.Storage || strings.Contains(r.Path, "/logs") || strings.HasSuffix(r.Path, "/console") {
			paths = append(paths, r.Path)
		}
	}
	return paths
}

func TestTestHistory(t *testing.T) {
	main := builds(adds(notEqual), adds(passes), adds(skipped), adds(refused), adds(absent), adds(notEqual))
	red, green := workflow("main", actionsJob("test", goRed)), workflow("main", actionsJob("test", goGreen))
	legacyRed := actionsJob("test", failsWith("Test", "FAILED tests/test_app.py::test_route[/legacy] - assert 404 == 200\n"))
	for name, c := range map[string]struct {
		pull
		test, target, strip string
		maxRuns             int
		says                []string
	}{
		"fails here":                    {pull: pull{builds: builds(adds(notEqual)), main: main}, test: " B.Adds\n", strip: "failed! passed skipped failed notRun failed!", says: are("3 of the 4 main runs", fmt.Sprint("since ", mainID(3)))},
		"passes here":                   {pull: pull{builds: builds(adds(passes)), main: main}, test: "A.B.Adds", target: fmt.Sprint(buildID), maxRuns: 3, strip: "failed notRun failed", says: are(`"failsInTarget":false`, "begun earlier")},
		"one is expired":                {pull: pull{builds: builds(adds(notEqual)), main: main[:2], broken: map[string]int{"/50000/results": 404}}, test: "Adds", strip: "unknown passed", says: are("No failure in the 1 main run")},
		"no such test":                  {pull: pull{builds: builds(adds(passes)), main: main[1:2]}, test: "Subtracts", strip: "notRun", says: are("Check its name")},
		"comes and goes":                {pull: pull{builds: builds(adds(notEqual)), main: builds(adds(notEqual), adds(passes), adds(notEqual), adds(passes), adds(notEqual))}, test: "Adds", strip: "failed! passed failed! passed failed!", says: are("no commit is to blame", `}]}`)},
		"with a slash in its arguments": {pull: pull{runs: workflows(workflow("fix", legacyRed)), otherRuns: workflows(workflow("main", legacyRed))}, test: "test_route", strip: "failed!", says: are("test_route[/legacy]")},
		"on Actions":                    {pull: pull{runs: workflows(workflow("fix", actionsJob("test", goRed))), otherRuns: workflows(red, green)}, test: "TestDial", strip: "failed! passed", says: are("passed in the latest", `"inferred":true`)},
	} {
		t.Run(name, func(t *testing.T) {
			h := expect.Must(c.serve(t).TestHistory(t.Context(), c.test, cmp.Or(c.target, pullRef), &diagnose.TestHistoryOptions{MaxRuns: c.maxRuns}))
			var strip []string
			for _, run := range h.Runs {
				strip = append(strip, run.Outcome+map[bool]string{true: "!"}[run.SameError])
			}
			expect.Equal(t, strings.Join(strip, " "), c.strip)
			expect.Has(t, expect.JSON(h), c.says...)
		})
	}
	s := onItem(failedTest("A.B.Adds", notEqual)+failedTest("A.C.Adds", notEqual), 1, nil).serve(t)
	_, err := s.TestHistory(t.Context(), "Adds", pullRef, nil)
	expect.Error(t, err, diagnose.ErrInvalidInput, "A.B.Adds and A.C.Adds")
	_, err = s.TestHistory(t.Context(), "Adds", jobID, nil)
	expect.Error(t, err, diagnose.ErrInvalidInput, "needs a pipeline")
}

func TestBuildAnalysis(t *testing.T) {
	p := pull{builds: builds(adds(refused, notEqual)), issues: rule(refusedRule), infrastructure: rule(`"ErrorMessage": "Values differ"`)}
	p.Checks = []fake.Check{{Name: "Build Analysis", Conclusion: "success"}}
	a := expect.Must(p.serve(t).BuildAnalysis(t.Context(), fmt.Sprint(buildID)))
	expect.Equal(t, a.KnownIssues, []diagnose.MatchedIssue{{
		IssueNumber: 7, Repository: "acme/widget", IssueURL: "https://github.com/acme/widget/issues/7", IssueTitle: "A tracked failure", MatchedFailures: are("A.B.Adds"), MatchedLine: refused,
	}})
	expect.Equal(t, a.UnmatchedFailures, are("A.B.Adds"))
	expect.Has(t, expect.JSON(a.Notes), "dotnet/dnceng#7 is not trusted", "Build Analysis is green")
}
