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
	"github.com/hlx-ci/hlx/internal/report"
)

// A site in a build is looked up where its failure was best recorded: in test
// results, or else on Helix, or else in the timeline.

func (s site) inResults(p probe) bool { return p.isTest() && s.testRun != "" }
func (s site) onHelix(p probe) bool   { return !s.inResults(p) && s.item != "" }
func (s site) inStep(p probe) bool    { return !s.inResults(p) && s.item == "" && s.leg != "" }

// runKey and helixKey are the same for one leg in every build.
func runKey(run azdo.TestRun) string { return run.Name + "\n" + run.Phase }

func helixKey(job helix.Job) string {
	return strings.ToLower(strings.Join([]string{job.QueueID, job.Properties["System.PhaseName"], job.Properties["System.JobName"], job.Properties["System.JobDisplayName"]}, "\n"))
}

func (b *build) cost(probes []probe) int {
	requests := map[string]int{}
	for _, p := range probes {
		for _, s := range p.sites {
			switch {
			case s.inResults(p):
				requests["runs"], requests["run "+s.testRun] = 1, 1
			case s.onHelix(p):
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

// eachSite visits the sites of one kind, and reports whether there are any.
func eachSite(probes []probe, kind func(site, probe) bool, visit func(i int, p probe, s site)) (found bool) {
	for i, p := range probes {
		for _, s := range p.sites {
			if kind(s, p) {
				if found = true; visit != nil {
					visit(i, p, s)
				}
			}
		}
	}
	return found
}

func (b *build) observe(ctx context.Context, probes []probe, in lookups) []outcome {
	kinds := []struct {
		is      func(site, probe) bool
		observe func(context.Context, []probe, lookups, []outcome) error
	}{{site.inResults, b.observeResults}, {site.onHelix, b.observeHelix}, {site.inStep, b.observeSteps}}
	parts, _ := parallel.Map(ctx, []int{0, 1, 2}, len(kinds), nil, func(k int) ([]outcome, error) {
		seen := make([]outcome, len(probes))
		if eachSite(probes, kinds[k].is, nil) && kinds[k].observe(ctx, probes, in, seen) != nil {
			eachSite(probes, kinds[k].is, func(i int, _ probe, _ site) { seen[i] = unread })
		}
		return seen, nil
	})
	outcomes := make([]outcome, len(probes))
	for _, part := range parts {
		for i, o := range part.Value {
			outcomes[i] = max(outcomes[i], o)
		}
	}
	return outcomes
}

func (b *build) observeResults(ctx context.Context, probes []probe, in lookups, seen []outcome) error {
	runs, err := b.Runs(ctx)
	if err != nil {
		return err
	}
	wanted := map[int][]int{} // the probes of each run
	eachSite(probes, site.inResults, func(i int, p probe, s site) {
		for _, run := range runsOfSite(runs, s, p.sameLeg, in.otherAttempts) {
			wanted[run.ID] = append(wanted[run.ID], i)
		}
	})
	runs = slices.DeleteFunc(runs, func(run azdo.TestRun) bool { return wanted[run.ID] == nil })
	found, err := parallel.Map(ctx, runs, logsAtOnce, nil, func(run azdo.TestRun) ([]outcome, error) { return b.outcomesIn(ctx, run, probes), nil })
	if err != nil {
		return err
	}
	for k, run := range runs {
		for _, i := range wanted[run.ID] {
			// One pass among the attempts is what shows a test to be flaky.
			if o := found[k].Value[i]; probes[i].sameLeg && (o.passed() || seen[i].passed()) {
				seen[i] = passed
			} else {
				seen[i] = max(seen[i], o)
			}
		}
	}
	return nil
}

func runsOfSite(runs []azdo.TestRun, s site, sameLeg, otherAttempts bool) []azdo.TestRun {
	const most = 3
	own := slices.DeleteFunc(slices.Clone(runs), func(run azdo.TestRun) bool { return runKey(run) != s.testRun })
	attempts := map[int]bool{}
	for _, run := range own {
		attempts[run.Attempt] = true
	}
	switch {
	case sameLeg && len(attempts) < len(own):
		return nil // several legs share the name
	case otherAttempts:
		own = slices.DeleteFunc(own, func(run azdo.TestRun) bool { return run.Attempt == s.attempt })
	case len(own) == 0 && !sameLeg:
		own = slices.DeleteFunc(slices.Clone(runs), func(run azdo.TestRun) bool { return len(runs) > most && run.FailedTests == 0 })
	}
	slices.SortStableFunc(own, func(x, y azdo.TestRun) int { return cmp.Compare(y.FailedTests, x.FailedTests) })
	return own[:min(len(own), most)]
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
		mayHaveStopped := p.sameLeg && run.FailedTests > 0
		for _, result := range results {
			item, standIn := itemOfStandIn(testName(result))
			switch {
			case standIn:
				mayHaveStopped = mayHaveStopped || (result.Failed() && slices.ContainsFunc(p.sites, func(s site) bool { return s.item == item }))
			case !p.names(testName(result)):
			case result.Outcome == "Passed":
				outcomes[i] = max(outcomes[i], passed)
			case !result.Failed():
				outcomes[i] = max(outcomes[i], skipped)
			case report.Test(nil, testName(result), result.ErrorMessage, result.StackTrace).Signature == p.Signature:
				outcomes[i] = failedAlike
			default:
				outcomes[i] = max(outcomes[i], failedOtherwise)
			}
		}
		if err != nil {
			outcomes[i] = unread
		} else if outcomes[i] == notRun && !withPassed && !mayHaveStopped && len(p.sites) > 0 && slices.ContainsFunc(p.sites, func(s site) bool { return s.testRun == runKey(run) }) {
			outcomes[i] = seeminglyPassed
		}
	}
	return outcomes
}

func (b *build) observeHelix(ctx context.Context, probes []probe, in lookups, seen []outcome) error {
	listed, err := in.jobs()
	if err != nil {
		return err
	}
	const mostJobs = 3
	opts, wanted := &helix.RunFailuresOptions{Progress: b.countLog}, map[string]bool{}
	jobsOf := func(p probe, s site) []helix.Job {
		jobs := slices.DeleteFunc(slices.Clone(listed), func(job helix.Job) bool { return helixKey(job) != s.helixLeg })
		if p.sameLeg && s.sharesHelixLeg {
			return nil
		}
		return jobs[:min(len(jobs), mostJobs)]
	}
	eachSite(probes, site.onHelix, func(_ int, p probe, s site) {
		opts.Only = append(opts.Only, s.item)
		for _, job := range jobsOf(p, s) {
			// An item can exit with 0 despite its failed tests.
			if wanted[job.ID] = true; p.isTest() {
				opts.Suspects = append(opts.Suspects, helix.Ref{Job: job.ID, WorkItem: s.item})
			}
		}
	})
	run, err := b.helix.RunFailures(ctx, slices.DeleteFunc(slices.Clone(listed), func(job helix.Job) bool { return !wanted[job.ID] }), opts)
	if err != nil {
		return err
	}
	eachSite(probes, site.onHelix, func(i int, p probe, s site) {
		for _, job := range jobsOf(p, s) {
			at := slices.IndexFunc(run.Jobs, func(f helix.Failures) bool { return f.Job.ID == job.ID })
			if at < 0 {
				seen[i] = max(seen[i], unread)
				continue
			}
			failures := run.Jobs[at]
			switch at := slices.IndexFunc(failures.Items, func(item helix.FailedItem) bool { return item.Name == s.item }); {
			case at >= 0 && !failures.Items[at].Unread:
				seen[i] = max(seen[i], p.among(failures.Items[at].Findings))
			case at >= 0 || (p.isTest() && len(run.Gaps) > 0):
				seen[i] = max(seen[i], unread)
			case slices.Contains(failures.Passed, s.item):
				seen[i] = max(seen[i], p.wholePassed())
			}
		}
	})
	return nil
}

func (b *build) observeSteps(ctx context.Context, probes []probe, in lookups, seen []outcome) error {
	records, err := in.records()
	if err != nil {
		return err
	}
	t, read := indexTimeline(records), map[*azdo.Record]*step{}
	eachSite(probes, site.inStep, func(i int, p probe, s site) {
		for k := range records {
			r := &records[k]
			leg := t.legAbove(r)
			isOwn := leg.Name == s.leg && (r.Name == s.step && r != leg || s.step == "" && r == leg && r.Type == "Job")
			// An older timeline may hold the present attempt too.
			if !isOwn || (in.otherAttempts && leg.Attempt == s.attempt) || (p.sameLeg && s.sharesLeg) {
				continue
			}
			switch r.Result {
			case "succeeded":
				seen[i] = max(seen[i], p.wholePassed())
			case "failed":
				if read[r] == nil {
					read[r] = stepFromIssues(ctx, r, nil)
				}
				o := p.among(read[r].findings)
				if o != failedAlike && r.Log.ID > 0 {
					if _, err := b.readLog(ctx, read[r], nil); err != nil {
						o = unread
					} else {
						o = p.among(read[r].findings)
					}
				}
				seen[i] = max(seen[i], o)
			}
		}
	})
	return nil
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
	if !eachSite([]probe{p}, site.inResults, nil) {
		// With no results, a leg whose step of the same name succeeded may have run it.
		return slices.ContainsFunc(b.records, func(r azdo.Record) bool {
			return r.Result == "succeeded" && slices.ContainsFunc(p.sites, func(s site) bool { return s.item == "" && s.step == r.Name })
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
		return o.passed() || o == unread || (o == notRun && run.TotalTests >= 1000 && !onHelix), nil
	})
	return err != nil || slices.ContainsFunc(found, func(o parallel.Outcome[bool]) bool { return o.Value })
}
