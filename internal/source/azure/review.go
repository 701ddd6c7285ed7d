package azure

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/hlx-ci/hlx/azdo"
	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/helix"
	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/parallel"
)

// Review fails if the timeline cannot be read, since it would then tell of no job at all.
func (s *Source) Review(ctx context.Context, run *ci.Run, known *classify.KnownRules) (*ci.Run, error) {
	const maxAttempts = 4
	b, err := s.open(ctx, run.URL)
	if err != nil {
		return nil, err
	}
	b.isReviewed, b.known = true, func() *classify.KnownRules { return known }
	passed := b.info.Result == "succeeded" || b.info.Result == "partiallySucceeded"
	if passed {
		err = b.gatherPassed(ctx)
	} else {
		err = b.gather(ctx, true)
	}
	if err = cmp.Or(err, b.timelineErr); err != nil {
		return nil, err
	}
	if joined := join(b); passed {
		b.run.Result = ci.Passed
		dropFailures(b.run)
	} else {
		joined.summarize()
	}
	b.run.Attempt = b.timeline.latestAttempt()
	for _, n := range b.timeline.earlierAttempts(maxAttempts) {
		if attempt, err := b.reviewAttempt(ctx, n); err != nil {
			b.gap(fmt.Sprintf("An earlier attempt could not be read: %v.", err))
		} else {
			b.run.Attempts = append(b.run.Attempts, attempt)
		}
	}
	return b.run, ctx.Err()
}

// gatherPassed reads no log or console, and test results only if they may be of an earlier attempt.
func (b *build) gatherPassed(ctx context.Context) error {
	records, err := b.records(ctx)
	if b.takeTimeline(ctx, records, err); b.timelineErr != nil {
		return b.timelineErr
	}
	usesHelix := b.usesHelix()
	_ = parallel.Do(ctx, func() { b.listHelixJobs(ctx, usesHelix) }, func() {
		if b.timeline.latestAttempt() > 1 {
			b.gap(b.readTests(ctx)...)
		}
	})
	b.addHelixJobs(b.listed...)
	b.fetchUnlisted(ctx)
	b.findSenders()
	return b.readHelixJobs(ctx, &helix.RunFailuresOptions{ExitCodesOnly: true})
}

// dropFailures is for a build that passed. What was allowed to fail in it counts as neither a failure nor a pass.
func dropFailures(run *ci.Run) {
	run.Jobs = lists.Keep(run.Jobs, func(job *ci.Job) bool { return job.Key != "" })
	for _, job := range run.Jobs {
		for _, part := range job.Parts {
			if part.Result == ci.Failed || len(part.Failures) > 0 {
				*part = ci.Part{Kind: part.Kind, Key: part.Key}
			}
		}
		if job.Result == ci.Failed {
			job.Result = ci.Unread
		}
	}
}

// mayHideHelix is true if it is worth a request to look for Helix jobs that no step mentions. In a review of
// a failed build, such jobs matter only if a job ended before it could report on them.
func (b *build) mayHideHelix() bool {
	wasCutShort := func(s *step) bool {
		return s.Result != "failed" || s.Type != "Task" || slices.ContainsFunc(s.Errors(), agentTimeout.MatchString)
	}
	return !b.isReviewed || len(b.steps) == 0 || slices.ContainsFunc(b.steps, wasCutShort)
}

// reviewAttempt reads the jobs that ran in an attempt and were run again. Their Helix
// jobs and test results are among those of the whole build, which are not asked for twice.
func (b *build) reviewAttempt(ctx context.Context, number int) (*ci.Run, error) {
	a := &build{
		source: b.source, snapshot: b.snapshot, info: b.info, run: b.source.describe(ctx, b.snapshot),
		known: b.known, latest: b, isReviewed: true, helixByID: map[string]*helixJob{},
	}
	a.run.Name, a.run.Attempt, a.run.IsAttempt = "an earlier attempt", number, true
	records, err := a.records(ctx)
	if err != nil {
		return nil, err
	}
	a.info.Result = "" // the build's own is of its last attempt
	a.run.Result = cmp.Or(resultOf(resultOfJobs(records)), ci.Passed)
	a.takeTimeline(ctx, records, nil)
	a.listed = b.sentIn(number)
	a.readLogs(ctx, lists.Keep(a.steps, func(s *step) bool { return len(a.listed) == 0 || !s.onlyRelays() }))
	a.addHelixJobs(a.listed...)
	a.fetchUnlisted(ctx)
	a.findSenders()
	a.takeTestsOfAttempt()
	if err := a.readHelixJobs(ctx, &helix.RunFailuresOptions{Suspects: a.suspects(), Known: a.known()}); err != nil {
		return nil, err
	}
	join(a).run.FoldGates()
	return a.run, nil
}

// sentIn returns the Helix jobs that were sent in an earlier attempt.
func (b *build) sentIn(number int) (sent []helix.Job) {
	for _, job := range b.helixJobs {
		own, _ := strconv.Atoi(job.Properties["System.JobAttempt"])
		if job.outdated && max(own, 1) == number {
			sent = append(sent, job.Job)
		}
	}
	return sent
}

// takeTestsOfAttempt takes those of the build's failed tests that the latest attempt leaves out, and that are of this one.
func (b *build) takeTestsOfAttempt() {
	all := b.latest.tests
	isOwnRun := func(run azdo.TestRun) bool { return run.Attempt == b.run.Attempt && b.latest.timeline.wasRetried(run) }
	b.tests = azdo.FailedTests{Runs: all.Runs, Results: lists.Keep(all.Results, func(r azdo.TestResult) bool {
		if job := b.latest.helixByID[r.HelixJobID]; job != nil {
			return job.superseded(r.HelixWorkItem) && b.helixByID[r.HelixJobID] != nil
		}
		return isOwnRun(all.Runs[r.RunID])
	})}
	b.run.Reports, b.run.ReportsUnread = reportsOf(lists.Keep(all.AllRuns, isOwnRun)), b.latest.run.ReportsUnread
}
