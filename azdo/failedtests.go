package azdo

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/parallel"
	"github.com/hlx-ci/hlx/internal/report"
)

const (
	maxRunsRead = 100
	// Of the runs that nothing marks as failed, at most this many are checked all the same.
	maxRunsChecked    = 30
	maxFailuresPerRun = maxPageSize - 1
)

// FailedTests is the failed tests of a whole build, earlier attempts included.
type FailedTests struct {
	Results []TestResult
	// Runs has the run of each result, by its id. With a gap, only a name may be known.
	Runs map[int]TestRun
	// AllRuns is every test run of the build, as [Snapshot.Runs] lists them. With a gap, it may be empty.
	AllRuns []TestRun
	Gaps    []string // what could not be read
}

// FailedTests gathers the tests that failed, were aborted, timed out or ended
// in an error. It is an error only if neither host of test results answers.
func (s *Snapshot) FailedTests(ctx context.Context) (*FailedTests, error) {
	runs, err := s.listRuns(ctx)
	var results []wireResult
	failed := &FailedTests{}
	if err == nil && len(runs) > 0 {
		results, failed.Gaps, err = s.failuresByRun(ctx, runs)
	}
	if worthSecondHost(ctx, err) {
		var secondErr error
		if failed, secondErr = s.FindFailures(ctx, func(string) bool { return true }); secondErr != nil {
			return nil, cmp.Or(ctx.Err(), err)
		}
		const gap = "Failed tests were taken from the list of the whole build, which %s and does not tell attempts apart, since the test runs could not be read: %v."
		failed.Gaps = slices.Insert(failed.Gaps, 0, fmt.Sprintf(gap, byBuildLimit, err))
	} else if err != nil {
		return nil, err
	} else if err := s.addFailures(ctx, failed, results); err != nil {
		return nil, err
	}
	for _, run := range runs {
		failed.AllRuns = append(failed.AllRuns, run.describe())
		if _, hasFailures := failed.Runs[int(run.ID)]; hasFailures {
			failed.Runs[int(run.ID)] = run.describe()
		}
	}
	return failed, nil
}

// addFailures reads what a list has left out of its results, and adds them.
func (s *Snapshot) addFailures(ctx context.Context, failed *FailedTests, results []wireResult) error {
	note, err := s.addDetails(ctx, results)
	if note != "" {
		failed.Gaps = append(failed.Gaps, note)
	}
	failed.Runs = map[int]TestRun{}
	for _, w := range results {
		failed.Results = append(failed.Results, w.describe()...)
		if report.WantsWholeText(ctx) {
			for _, r := range w.namedRows() {
				report.Offer(ctx, cmp.Or(r.name, w.name()), r.message, r.stack)
			}
		}
		failed.Runs[w.runID()] = TestRun{ID: w.runID(), Name: cmp.Or(shown(w.TestRun.Name), failed.Runs[w.runID()].Name)}
	}
	return err
}

// failuresByRun fails only if no run's results can be read.
func (s *Snapshot) failuresByRun(ctx context.Context, runs []wireRun) (results []wireResult, gaps []string, err error) {
	chosen, unread := s.chooseRuns(ctx, runs)
	if unread > 0 {
		gaps = append(gaps, fmt.Sprintf("Not read, though there may be failures in them: %s.", english.Count(unread, "more test run")))
	}
	outcomes, err := parallel.Map(ctx, chosen, requestsAtOnce, nil, func(run wireRun) ([]wireResult, error) {
		return s.listResults(ctx, run, failedOutcomes, maxFailuresPerRun)
	})
	if err != nil {
		return nil, nil, err
	}
	if len(outcomes) > 0 && !slices.ContainsFunc(outcomes, func(o parallel.Outcome[[]wireResult]) bool { return o.Err == nil }) {
		return nil, nil, outcomes[0].Err
	}
	for i, outcome := range outcomes {
		switch name := shown(chosen[i].Name); {
		case outcome.Err != nil:
			gaps = append(gaps, fmt.Sprintf("The results of the test run %s could not be read: %v.", name, outcome.Err))
		case len(outcome.Value) > maxFailuresPerRun:
			gaps = append(gaps, fmt.Sprintf("Only the first %d failed tests of the run %s were weighed.", len(outcome.Value), name))
		}
		results = append(results, outcome.Value...)
	}
	return results, english.FewGaps(gaps), nil
}

// runsWithFailures asks the second host, since a run's failed count can read 0 while it has some.
func (s *Snapshot) runsWithFailures(ctx context.Context, runs []wireRun) (named map[int]bool, known bool) {
	if !slices.ContainsFunc(runs, func(w wireRun) bool { return w.UnanalyzedTests == 0 }) {
		return nil, false
	}
	results, isCut, err := s.listByBuild(ctx)
	named = map[int]bool{}
	for _, w := range results {
		named[w.runID()] = true
	}
	return named, err == nil && !isCut
}

// chooseRuns picks those that may hold failures.
func (s *Snapshot) chooseRuns(ctx context.Context, runs []wireRun) (chosen []wireRun, unread int) {
	named, known := s.runsWithFailures(ctx, runs)
	var unaccounted, clean []wireRun
	for _, run := range runs {
		switch {
		case run.UnanalyzedTests > 0 || named[int(run.ID)]:
			chosen = append(chosen, run)
		case run.unaccounted():
			unaccounted = append(unaccounted, run)
		case !known:
			clean = append(clean, run)
		}
	}
	checked := append(unaccounted, clean...)
	// The second host does not clear an unaccounted run, since it lists no timeouts or errors.
	unread = max(len(chosen)-maxRunsRead, 0) + max(len(unaccounted)-maxRunsChecked, 0)
	return append(chosen[:min(len(chosen), maxRunsRead)], checked[:min(len(checked), maxRunsChecked)]...), unread
}
