package azdo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/internal/lists"
)

// The second host of test results may answer a caller whom the test routes refuse.

// byBuildOutcomes are all that it lists: it refuses a request that names another.
// So a test that it does not list need not have passed, or have run.
var byBuildOutcomes = []string{"Failed", "Aborted"}

const byBuildLimit = "has only the outcomes Failed and Aborted"

// worthSecondHost is true of a failure of the test routes that the other host may not share.
func worthSecondHost(ctx context.Context, err error) bool {
	return err != nil && ctx.Err() == nil && !errors.Is(err, ErrRateLimited) && !errors.Is(err, ErrInvalidInput)
}

func (s *Snapshot) listByBuild(ctx context.Context) (results []wireResult, isCut bool, err error) {
	query := url.Values{"buildId": {fmt.Sprint(s.ref.Build)}, "outcomes": {strings.Join(byBuildOutcomes, ",")}}
	results, err = pageByToken[wireResult](ctx, s.client, s.testsAddress("resultsbybuild"), query, maxTop, s.lifetime())
	results, err = allOf(results, maxTop, err)
	isCut, err = acceptStart(results, err)
	for i := range results {
		results[i].shallow = true
	}
	return lists.Keep(results, wireResult.failed), isCut, err
}

func (s *Snapshot) runsFromSecondHost(ctx context.Context, top int, refusal error) (*List[TestRun], error) {
	results, isCut, err := s.listByBuild(ctx)
	if err != nil {
		return nil, cmp.Or(ctx.Err(), refusal)
	}
	var runs []TestRun
	for _, result := range results {
		at := slices.IndexFunc(runs, func(run TestRun) bool { return run.ID == result.runID() })
		if at < 0 {
			at, runs = len(runs), append(runs, TestRun{ID: result.runID()})
		}
		runs[at].FailedTests++
	}
	list := listOf(ctx, runs, top, "test runs", func(run TestRun) TestRun { return run })
	list.addNote("Listing test runs needs sign-in, so these are only the runs with failures, and only their failed counts are known. " +
		"They come from the list of the whole build, which " + byBuildLimit + ". " + signInRemedy + ".")
	return list.noteCut(isCut), nil
}

func (s *Snapshot) resultsFromSecondHost(ctx context.Context, run int, wanted []string, top int, refusal error) (*List[TestResult], error) {
	unlisted := lists.Keep(wanted, func(outcome string) bool { return !slices.Contains(byBuildOutcomes, outcome) })
	if len(unlisted) == len(wanted) {
		return nil, refusal
	}
	results, isCut, err := s.listByBuild(ctx)
	if err != nil {
		return nil, cmp.Or(ctx.Err(), refusal)
	}
	list, err := s.listOfResults(ctx, lists.Keep(results, func(w wireResult) bool { return w.runID() == run && w.hasOutcome(wanted) }), top)
	if err != nil {
		return nil, err
	}
	list.addNote("The run itself needs sign-in, so its results were taken from the list of the whole build.")
	if len(unlisted) > 0 {
		list.Truncated = true
		list.addNote("That cannot list these outcomes: " + strings.Join(unlisted, ", ") + ". " + signInRemedy + ".")
	}
	return list.noteCut(isCut), nil
}

// FindFailures is [Snapshot.FindResults] for a build whose test runs cannot be listed. It finds only tests that
// failed or were aborted, in any run and attempt, so it never shows that a test passed. Of a run, only the name is known.
func (s *Snapshot) FindFailures(ctx context.Context, wanted func(name string) bool) (*FailedTests, error) {
	results, isCut, err := s.listByBuild(ctx)
	if err != nil {
		return nil, err
	}
	failed := &FailedTests{}
	if isCut {
		failed.Gaps = []string{"Failed tests may be missing: " + errEndless.Error() + "."}
	}
	if err := s.addFailures(ctx, failed, lists.Keep(results, func(w wireResult) bool { return wanted(w.name()) })); err != nil {
		return nil, err
	}
	return failed, nil
}
