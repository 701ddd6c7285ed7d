package diagnose

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/azdo"
	"github.com/hlx-ci/hlx/helix"
	"github.com/hlx-ci/hlx/internal/parallel"
)

// A site in a build is looked up where its failure was best recorded: in test
// results, or else on Helix, or else in the timeline.

func (s site) inResults(p probe) bool { return p.isTest() && s.testRun != "" }

func (b *build) cost(probes []probe) int {
	requests := map[string]int{}
	for _, p := range probes {
		for _, s := range p.sites {
			switch {
			case s.inResults(p):
				requests["runs"], requests["run "+s.testRun] = 1, 1
			case s.item != "":
				requests["jobs"], requests["job "+s.helixLeg], requests["item "+s.helixLeg+s.item] = 1, 1, 1
			default:
				requests["timeline"], requests["log "+s.leg] = 1, 1
			}
		}
	}
	total := 0
	for _, n := range requests {
		total += n
	}
	return total
}

func (b *build) targetBranch() string {
	if pr := b.Build.PullRequest; pr != nil {
		return cmp.Or(b.baseBranch, pr.TargetBranch)
	}
	return b.Build.SourceBranch
}

func (b *build) siblingsOn(ctx context.Context, branch string) ([]*azdo.Snapshot, error) {
	if branch == "" {
		return nil, nil
	}
	return b.siblings.get(branch, func() ([]*azdo.Snapshot, error) { return b.Siblings(ctx, branch) })
}

func (b *build) onBranch(ctx context.Context) (string, []pastRun, error) {
	branch, own := b.targetBranch(), b.Build.PullRequest == nil
	siblings, err := b.siblingsOn(ctx, branch)
	var runs []pastRun
	for _, s := range siblings {
		// Once this change is on the branch, later builds have it too.
		if run := b.pastRun(s); run.earlier || !(own || b.landed) {
			runs = append(runs, run)
		}
	}
	return strings.TrimPrefix(branch, "refs/heads/"), runs, err
}

func (b *build) onCommit(ctx context.Context) ([]pastRun, error) {
	var runs []pastRun
	if slices.ContainsFunc(b.legs, func(leg *azdo.Record) bool { return leg.Attempt > 1 }) {
		runs = append(runs, pastRun{name: "an earlier attempt", observe: b.observeAttempts})
	}
	siblings, err := b.siblingsOn(ctx, b.Build.SourceBranch)
	for _, s := range siblings {
		if s.Build.SourceVersion == b.Build.SourceVersion && s.Build.SourceVersion != "" {
			runs = append(runs, b.pastRun(s))
		}
	}
	if b.testsUnread || len(b.tests.Gaps) > 0 {
		for i := range runs {
			runs[i] = recordedOnly(runs[i])
		}
	}
	return runs, err
}

// recordedOnly infers no pass, where results that could not be read may deny it.
func recordedOnly(run pastRun) pastRun {
	observe := run.observe
	run.observe = func(ctx context.Context, probes []probe) []outcome {
		outcomes := observe(ctx, probes)
		for i, o := range outcomes {
			if o == seeminglyPassed {
				outcomes[i] = unread
			}
		}
		return outcomes
	}
	return run
}

func (b *build) pastRun(s *azdo.Snapshot) pastRun {
	other := &build{Snapshot: s, inquiry: b.inquiry}
	return pastRun{
		name: fmt.Sprint("build ", s.Build.ID), id: int64(s.Build.ID), url: s.Build.WebURL, commit: s.Build.SourceVersion, created: s.Build.QueueTime, earlier: s.Build.ID < b.Build.ID,
		observe: func(ctx context.Context, probes []probe) []outcome {
			return other.observe(ctx, probes, lookups{
				jobs: func() ([]helix.Job, error) {
					jobs, err := other.askHelix(ctx)
					if err != nil {
						return nil, err
					}
					return jobs.Results, nil
				},
				records: func() ([]azdo.Record, error) { return s.Records(ctx) },
			})
		},
	}
}

// observeAttempts looks at what this build's retries have replaced.
func (b *build) observeAttempts(ctx context.Context, probes []probe) []outcome {
	return b.observe(ctx, probes, lookups{
		otherAttempts: true,
		jobs: func() (jobs []helix.Job, _ error) {
			for _, job := range b.jobs {
				if job.outdated {
					jobs = append(jobs, job.Job)
				}
			}
			return jobs, nil
		},
		records: func() (records []azdo.Record, _ error) {
			var timelines []string
			for _, leg := range b.legs {
				if n := len(leg.PreviousAttempts); n > 0 && leg.Failed() {
					timelines = append(timelines, leg.PreviousAttempts[n-1].TimelineID)
				}
			}
			timelines = distinct(timelines)
			for _, id := range timelines[:min(len(timelines), maxSameCommit)] {
				earlier, err := b.AttemptRecords(ctx, id)
				if err != nil {
					return nil, err
				}
				records = append(records, earlier...)
			}
			return records, nil
		},
	})
}

// lookups are where observe finds a run's parts.
type lookups struct {
	otherAttempts bool // only the test runs of other attempts than a site's count
	jobs          func() ([]helix.Job, error)
	records       func() ([]azdo.Record, error)
}

func (b *build) observe(ctx context.Context, probes []probe, in lookups) []outcome {
	var results []recorded
	var outcomes []outcome
	published := only(probes, func(i int, s site) bool { return s.inResults(probes[i]) })
	if parallel.Do(ctx,
		func() { results = b.observeResults(ctx, published, in) },
		func() {
			outcomes = b.witness(ctx, only(probes, func(i int, s site) bool { return !s.inResults(probes[i]) }), in)
		},
	) != nil {
		return make([]outcome, len(probes))
	}
	// A run's name may vary from build to build, or be another leg's too.
	inDoubt := only(published, func(i int, s site) bool {
		r := results[i]
		return (!r.ownRun && r.outcome != skipped && r.outcome < failedOtherwise) || (probes[i].sameLeg && r.passed() && !s.runNamesLeg)
	})
	for i, witnessed := range b.witness(ctx, inDoubt, in) {
		switch r := &results[i]; {
		case len(inDoubt[i].sites) == 0:
		case !probes[i].sameLeg:
			r.outcome = max(r.outcome, witnessed)
		case r.outcome == unread:
		case !r.ownRun || (witnessed != notReached && !witnessed.passed()):
			r.outcome = witnessed
		}
		outcomes[i] = max(outcomes[i], results[i].outcome)
	}
	return outcomes
}

func (b *build) mayPassElsewhere(ctx context.Context, p probe) bool {
	const mostRuns = 6
	failedIn := map[string]bool{}
	for _, s := range p.sites {
		failedIn[s.leg], failedIn[s.testRun] = true, true
	}
	for _, job := range b.jobs {
		if job.failures == nil && !job.outdated {
			return true
		}
		if job.failures != nil && !failedIn[job.legName()] && slices.ContainsFunc(p.sites, func(s site) bool { return slices.Contains(job.failures.Passed, s.item) }) {
			return true
		}
	}
	if !slices.ContainsFunc(p.sites, func(s site) bool { return s.inResults(p) && s.testRun != unlistedRun }) {
		// With no results, a leg whose step of the same name succeeded may have run it.
		return slices.ContainsFunc(b.records, func(r azdo.Record) bool {
			return r.Result == "succeeded" && slices.ContainsFunc(p.sites, func(s site) bool { return s.item == "" && (s.step == r.Name || s.step == "") })
		})
	}
	runs, err := b.Runs(ctx)
	runs = slices.DeleteFunc(runs, func(run azdo.TestRun) bool { return failedIn[runKey(run)] })
	onHelix := !slices.ContainsFunc(p.sites, func(s site) bool { return s.item == "" })
	if err != nil || len(runs) > mostRuns {
		return err != nil || !onHelix // Helix's own lists have shown where the item ran
	}
	found, err := parallel.Map(ctx, runs, mostRuns, nil, func(run azdo.TestRun) (bool, error) {
		o := b.outcomesIn(ctx, run, []probe{p})[0]
		return o.passed() || o == unread || (o == notRun && !onHelix && !b.listsPasses(ctx, run)), nil
	})
	return err != nil || slices.ContainsFunc(found, func(o parallel.Outcome[bool]) bool { return o.Value })
}

func (b *build) listsPasses(ctx context.Context, run azdo.TestRun) bool {
	_, withPassed, _ := b.FindResults(ctx, run, func(string) bool { return false })
	return withPassed
}
