package azure

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/azdo"
	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/helix"
	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/names"
	"github.com/hlx-ci/hlx/internal/parallel"
	"github.com/hlx-ci/hlx/internal/report"
)

const maxCandidates = 3 // test runs, Helix jobs or timelines that are read for one location

const anyReport = "" // the key in a lookup that does not know where its test runs

func inReport(l ci.Lookup) bool { return l.Test != "" && (l.At.Report.Key != "" || l.At.Anywhere) }

func (s *Source) Cost(lookups []ci.Lookup) int {
	var requests []string
	for _, l := range lookups {
		switch {
		case inReport(l):
			requests = append(requests, "runs", "run "+l.At.Report.Key)
		case l.At.Kind == ci.WorkItem:
			requests = append(requests, "jobs", "job "+l.At.Job, "item "+l.At.Job+l.At.Part)
			for n := 0; n <= l.Uploads && l.Uploads > 0; n++ { // each of them, and their list
				requests = append(requests, fmt.Sprint("upload ", n, l.At.Job, l.At.Part))
			}
		default:
			requests = append(requests, "timeline", "log "+l.At.Job)
		}
	}
	return len(names.Distinct(requests))
}

// lookUp reads only what the lookups need, and describes that as it would a whole build. A location
// is read where its failure is best recorded: in test results, or else on Helix, or else in the timeline.
func (b *build) lookUp(ctx context.Context, lookups []ci.Lookup) *ci.Run {
	onHelix := slices.ContainsFunc(lookups, func(l ci.Lookup) bool { return l.At.Kind == ci.WorkItem && !inReport(l) })
	_ = parallel.Do(ctx,
		func() { b.run.Reports = b.lookUpReports(ctx, lists.Keep(lookups, inReport)) },
		func() { b.listHelixJobs(ctx, onHelix && b.latest == nil) })
	settled := map[ci.Lookup]bool{}
	for _, r := range b.run.Reports {
		failed := report.IndexNames(r.Failures, func(f classify.Finding) string { return f.Test })
		for _, l := range lookups {
			if r.Key == l.At.Report.Key && (!r.Guessed || failed.Has(l.Test)) {
				settled[l] = true
			}
		}
	}
	var items, steps []ci.Lookup
	for _, l := range lookups {
		switch {
		case inReport(l) && (settled[l] || l.At.Part == ""):
		case l.At.Kind == ci.WorkItem:
			items = append(items, l)
		default:
			steps = append(steps, l)
		}
	}
	_ = parallel.Do(ctx, func() { b.lookUpItems(ctx, items) }, func() { b.lookUpSteps(ctx, steps) })
	return join(b).run
}

func (b *build) lookUpSteps(ctx context.Context, lookups []ci.Lookup) {
	if len(lookups) == 0 {
		return
	}
	records, err := b.records(ctx)
	b.takeTimeline(ctx, records, err)
	b.readLogs(ctx, lists.Keep(b.steps, func(s *step) bool {
		return slices.ContainsFunc(lookups, func(l ci.Lookup) bool {
			isThere := l.At.Job == b.timeline.jobOf(s.Record).Name && l.At.Part == b.timeline.keys[s.Record]
			ranOutOfTime := slices.ContainsFunc(b.timeline.jobOf(s.Record).Errors(), agentTimeout.MatchString)
			return isThere && (s.Result == "failed" || ranOutOfTime || b.run.Result != ci.Cancelled)
		})
	}))
	// Whether a step failed only for want of an earlier one's output shows in that one's log.
	b.readLogs(ctx, lists.Keep(b.steps, func(s *step) bool {
		return !s.logRead && s.Result == "failed" && slices.ContainsFunc(b.steps, func(other *step) bool {
			inJob := other != s && b.timeline.jobOf(other.Record) == b.timeline.jobOf(s.Record)
			return inJob && slices.ContainsFunc(other.Findings, ci.LacksInput)
		})
	}))
}

// records returns, for an earlier attempt, the jobs that ran in it and have been run again.
func (b *build) records(ctx context.Context) (records []azdo.Record, err error) {
	if b.latest == nil {
		return b.snapshot.Records(ctx)
	}
	var ids []string
	for _, job := range b.latest.timeline.jobs {
		for _, earlier := range lists.Keep(job.PreviousAttempts, func(a azdo.Attempt) bool { return b.isOfAttempt(a.Attempt) }) {
			ids = names.Distinct(append(ids, earlier.TimelineID))
		}
	}
	for _, id := range lists.First(ids, maxCandidates) {
		earlier, err := b.snapshot.AttemptRecords(ctx, id)
		if err != nil {
			return nil, err
		}
		t := indexTimeline(earlier)
		for i := range earlier {
			// An older timeline may hold the present attempt too.
			job := t.jobOf(&earlier[i])
			now := b.latest.timeline.byName[strings.ToLower(job.Name)]
			if b.isReviewed { // which takes jobs that share a name too
				now = cmp.Or(b.latest.timeline.byKey[job.ID], now)
			}
			if now != nil && now.Attempt != job.Attempt && b.isOfAttempt(job.Attempt) {
				records = append(records, earlier[i])
			}
		}
	}
	return records, nil
}

// isOfAttempt takes what has no number to be of the first attempt.
func (b *build) isOfAttempt(number int) bool { return max(number, 1) == b.run.Attempt }

func (b *build) lookUpItems(ctx context.Context, lookups []ci.Lookup) {
	if b.latest == nil {
		b.listHelixJobs(ctx, len(lookups) > 0)
	} else {
		b.listed = b.latest.sentIn(b.run.Attempt)
	}
	opts, taken := &helix.RunFailuresOptions{}, map[string]int{}
	for _, job := range slices.Backward(b.listed) {
		key := helixKey(job)
		taken[key]++
		for _, l := range lists.Keep(lookups, func(l ci.Lookup) bool { return l.At.Job == key && taken[key] <= maxCandidates }) {
			b.addHelixJobs(job)
			if !slices.Contains(opts.Only, l.At.Part) {
				opts.Only = append(opts.Only, l.At.Part)
			}
			if ref := (helix.Ref{Job: job.ID, WorkItem: l.At.Part}); l.Test != "" && !slices.Contains(opts.Suspects, ref) { // an item can exit with 0 despite its failed tests
				opts.Suspects = append(opts.Suspects, ref)
			}
		}
	}
	_ = b.readHelixJobs(ctx, opts) // this can fail only with the context, which the caller checks
}

func (b *build) lookUpReports(ctx context.Context, lookups []ci.Lookup) (reports []ci.Report) {
	if len(lookups) == 0 {
		return nil
	}
	keys := slices.Compact(slices.Sorted(slices.Values(lists.Map(lookups, func(l ci.Lookup) string { return l.At.Report.Key }))))
	tests := map[string]bool{} // by report.TestKey
	for _, l := range lookups {
		tests[report.TestKey(l.Test)] = true
	}
	isWanted := func(name string) bool { return tests[report.TestKey(name)] }
	all, err := b.snapshot.Runs(ctx)
	if err != nil {
		b.gap(fmt.Sprintf("The test runs could not be listed: %v.", err))
		return b.lookUpFailedTests(ctx, keys, isWanted)
	}
	type choice struct {
		run     azdo.TestRun
		key     string
		guessed bool
	}
	var choices []choice
	for _, key := range keys {
		runs, guessed := b.chooseRuns(all, key)
		choices = append(choices, lists.Map(runs, func(run azdo.TestRun) choice { return choice{run, key, guessed} })...)
	}
	var read parallel.Memo[int, ci.Report] // one run may be the guess for several keys
	outcomes, _ := parallel.Map(ctx, choices, requestsAtOnce, nil, func(c choice) (ci.Report, error) {
		r, err := read.Get(c.run.ID, func() (ci.Report, error) { return b.readResults(ctx, c.run, isWanted), nil })
		r.Key, r.Guessed = c.key, c.guessed
		return r, err
	})
	return parallel.Values(outcomes)
}

// lookUpFailedTests does without test runs, which may need a sign-in that the list of failed tests
// does not. Its reports stay unread, since a test that the list lacks need not have passed.
func (b *build) lookUpFailedTests(ctx context.Context, keys []string, wanted func(name string) bool) []ci.Report {
	failed := &azdo.FailedTests{}
	// The list does not tell attempts apart.
	if b.latest == nil && slices.ContainsFunc(keys, func(key string) bool { return key == anyReport || nameInKey(key) != "" }) {
		if found, err := b.snapshot.FindFailures(ctx, wanted); err == nil {
			failed = found
		}
	}
	return lists.Map(keys, func(key string) ci.Report {
		r := ci.Report{Key: key, Result: ci.Unread, Guessed: true}
		if key == anyReport {
			b.addResults(&r, failed.Results)
		} else {
			b.addResults(&r, failuresIn(failed, nameInKey(key)))
		}
		return r
	})
}

// chooseRuns returns the test runs with a key. With none, it guesses at those that are not known to be another job's.
func (b *build) chooseRuns(all []azdo.TestRun, key string) (runs []azdo.TestRun, guessed bool) {
	runs = lists.Keep(all, func(run azdo.TestRun) bool { return reportKey(run) == key })
	attempts := slices.Sorted(slices.Values(lists.Map(runs, func(run azdo.TestRun) int { return run.Attempt })))
	guessed = len(runs) == 0 || len(runs) > len(slices.Compact(attempts)) // several in one attempt may be of several jobs
	if _, phase, _ := strings.Cut(key, "\n"); len(runs) == 0 {
		runs = slices.DeleteFunc(slices.Clone(all), func(run azdo.TestRun) bool {
			isForeign := phase != "" && run.Phase != "" && run.Phase != phase
			return isForeign || (len(all) > maxCandidates && run.FailedTests == 0)
		})
	}
	runs = slices.DeleteFunc(runs, func(run azdo.TestRun) bool {
		return b.latest != nil && (!b.isOfAttempt(run.Attempt) || slices.ContainsFunc(b.latest.failedRuns, func(now azdo.TestRun) bool {
			sameAttempt := now.Attempt > 0 && now.Attempt == run.Attempt
			return now.ID == run.ID || (reportKey(now) == key && sameAttempt)
		}))
	})
	slices.SortStableFunc(runs, func(x, y azdo.TestRun) int { return cmp.Compare(y.FailedTests, x.FailedTests) })
	return lists.First(runs, maxCandidates), guessed
}

func (b *build) readResults(ctx context.Context, run azdo.TestRun, wanted func(name string) bool) ci.Report {
	results, listsPasses, err := b.snapshot.FindResults(ctx, run, func(name string) bool {
		_, standIn := report.ItemOfStandIn(name)
		return standIn || wanted(name)
	})
	r := ci.Report{Result: ci.Passed, Total: run.TotalTests, ListsPasses: listsPasses}
	switch {
	case err != nil:
		b.gap(fmt.Sprintf("The test run %s could not be read: %v.", run.Name, err))
		return ci.Report{}
	case run.State == "Aborted":
		r.Result = ci.Cancelled
	case run.FailedTests > 0:
		r.Result = ci.Failed
	}
	b.addResults(&r, results)
	return r
}
