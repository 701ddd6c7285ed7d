package diagnose

import (
	"cmp"
	"context"
	"slices"

	"github.com/hlx-ci/hlx/azdo"
	"github.com/hlx-ci/hlx/internal/parallel"
	"github.com/hlx-ci/hlx/internal/report"
)

// runKey is the same for one leg's test run in every build, unless its name varies.
func runKey(run azdo.TestRun) string { return run.Name + "\n" + run.Phase }

// unlistedRun is the key of a run that could not be listed, and so matches none.
const unlistedRun = "\n\n"

// recorded is what another build's test results say of a probe.
type recorded struct {
	outcome
	// ownRun is true if it rests on a run with the key of the probe's own.
	ownRun bool
}

func (b *build) observeResults(ctx context.Context, probes []probe, in lookups) []recorded {
	seen := make([]recorded, len(probes))
	if !hasSites(probes) {
		return seen
	}
	runs, err := b.Runs(ctx)
	if err != nil {
		return b.observeFailures(ctx, probes, in)
	}
	wanted := map[int][]int{} // the probes of each run
	eachSite(probes, func(i int, p probe, s site) {
		chosen, own := runsOfSite(runs, s, p.sameLeg, in.otherAttempts)
		seen[i].ownRun = seen[i].ownRun || own
		for _, run := range chosen {
			wanted[run.ID] = append(wanted[run.ID], i)
		}
	})
	runs = slices.DeleteFunc(runs, func(run azdo.TestRun) bool { return wanted[run.ID] == nil })
	found, _ := parallel.Map(ctx, runs, logsAtOnce, nil, func(run azdo.TestRun) ([]outcome, error) { return b.outcomesIn(ctx, run, probes), nil })
	for k, run := range runs {
		for _, i := range wanted[run.ID] {
			switch {
			case found[k].Value == nil:
			// One pass among the attempts is what shows a test to be flaky.
			case probes[i].sameLeg && seen[i].ownRun && (found[k].Value[i].passed() || seen[i].passed()):
				seen[i].outcome = passed
			// Among runs that may be any leg's, a skip may be this leg's.
			case probes[i].sameLeg && !seen[i].ownRun && (found[k].Value[i] == skipped || seen[i].outcome == skipped):
				seen[i].outcome = skipped
			default:
				seen[i].outcome = max(seen[i].outcome, found[k].Value[i])
			}
		}
	}
	return seen
}

// observeFailures does without test runs, which may need a sign-in that the list of failures does not.
func (b *build) observeFailures(ctx context.Context, probes []probe, in lookups) []recorded {
	seen := make([]recorded, len(probes))
	failed := &azdo.FailedTests{}
	if !in.otherAttempts {
		if tests, err := b.FailedTests(ctx); err == nil {
			failed = tests
		}
	}
	eachSite(probes, func(i int, p probe, _ site) { seen[i].outcome = max(unread, p.inResults(failed.Results)) })
	return seen
}

// runsOfSite falls back on other runs where none is known to be the site's own.
func runsOfSite(all []azdo.TestRun, s site, sameLeg, otherAttempts bool) (runs []azdo.TestRun, own bool) {
	const most = 3
	runs = slices.DeleteFunc(slices.Clone(all), func(run azdo.TestRun) bool { return runKey(run) != s.testRun })
	attempts := map[int]bool{}
	for _, run := range runs {
		attempts[run.Attempt] = true
	}
	if own = len(runs) > 0 && (!sameLeg || len(attempts) == len(runs)); len(runs) == 0 {
		runs = slices.DeleteFunc(slices.Clone(all), func(run azdo.TestRun) bool { return len(all) > most && run.FailedTests == 0 })
	}
	runs = slices.DeleteFunc(runs, func(run azdo.TestRun) bool {
		return otherAttempts && (run.ID == s.runID || (run.Attempt == s.attempt && s.attempt > 0))
	})
	slices.SortStableFunc(runs, func(x, y azdo.TestRun) int { return cmp.Compare(y.FailedTests, x.FailedTests) })
	return runs[:min(len(runs), most)], own && len(runs) > 0
}

func (p probe) inResults(results []azdo.TestResult) (o outcome) {
	for _, result := range results {
		switch {
		case !p.names(testName(result)):
		case result.Outcome == "Passed":
			o = max(o, passed)
		case !result.Failed():
			o = max(o, skipped)
		case p.isAlike(report.Test(nil, testName(result), result.ErrorMessage, result.StackTrace)):
			return failedAlike
		default:
			o = max(o, failedOtherwise)
		}
	}
	return o
}

// outcomesIn returns each probe's outcome in one test run.
func (b *build) outcomesIn(ctx context.Context, run azdo.TestRun, probes []probe) []outcome {
	keys := map[string]bool{}
	for _, p := range probes {
		keys[report.TestKey(p.Test)] = true
	}
	results, withPassed, err := b.FindResults(ctx, run, func(name string) bool {
		_, standIn := itemOfStandIn(name)
		return standIn || keys[report.TestKey(name)]
	})
	outcomes := make([]outcome, len(probes))
	for i, p := range probes {
		if outcomes[i] = p.inResults(results); err != nil {
			outcomes[i] = unread
		} else if outcomes[i] == notRun && !withPassed && slices.ContainsFunc(p.sites, func(s site) bool { return p.ranToItsEnd(s, run, results) }) {
			outcomes[i] = seeminglyPassed
		}
	}
	return outcomes
}

// ranToItsEnd is true of the site's own run, if nothing suggests that it stopped before the test.
func (p probe) ranToItsEnd(s site, run azdo.TestRun, results []azdo.TestResult) bool {
	itemFailed := slices.ContainsFunc(results, func(result azdo.TestResult) bool {
		item, standIn := itemOfStandIn(testName(result))
		return standIn && result.Failed() && item == s.item
	})
	// One commit has one set of tests, while a branch's changes.
	whole := run.TotalTests >= s.runSize || (!p.sameLeg && run.TotalTests >= s.runSize*9/10)
	return s.testRun == runKey(run) && whole && run.State != "Aborted" && !itemFailed && !(p.sameLeg && run.FailedTests > 0)
}
