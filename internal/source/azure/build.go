package azure

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/hlx-ci/hlx/azdo"
	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/helix"
	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/logtext"
	"github.com/hlx-ci/hlx/internal/names"
	"github.com/hlx-ci/hlx/internal/parallel"
	"github.com/hlx-ci/hlx/internal/report"
)

// build gathers what the services know of one build. What cannot be read costs only itself, and leaves a gap.
type build struct {
	source     *Source
	snapshot   *azdo.Snapshot
	info       azdo.Build
	run        *ci.Run // as it is described so far
	known      func() *classify.KnownRules
	latest     *build // if this stands for an earlier attempt of that one
	isReviewed bool   // as one of many, so requests are spared

	withoutOwnJob []azdo.Record // its records, if hlx runs in it

	timeline    *timeline
	timelineErr error
	steps       []*step // the deepest failed records
	senders     []*step // other records that speak of Helix jobs
	tests       azdo.FailedTests
	failedRuns  []azdo.TestRun // that hold the failures which count
	listed      []helix.Job    // as Helix lists them for the build
	searched    bool           // Helix was asked for that list
	helixJobs   []*helixJob
	helixByID   map[string]*helixJob

	gapsMu sync.Mutex
}

func (b *build) gap(gaps ...string) {
	b.gapsMu.Lock()
	defer b.gapsMu.Unlock()
	b.run.Gaps = names.Distinct(append(b.run.Gaps, gaps...))
}

// gather reads the build. Without failures wanted, it reads logs only to find Helix jobs.
func (b *build) gather(ctx context.Context, failures bool) error {
	var testGaps []string
	err := parallel.Do(ctx,
		func() { testGaps = b.readTests(ctx) },
		func() { b.known() },
		func() {
			records, err := b.currentRecords(ctx)
			b.takeTimeline(ctx, records, err)
			// A step with an error of its own does not wait for Helix.
			waits := func(s *step) bool { return !failures || s.onlyRelays() }
			own := slices.DeleteFunc(slices.Clone(b.steps), waits)
			rest := lists.Keep(b.steps, waits)
			usesHelix := b.usesHelix()
			_ = parallel.Do(ctx, func() { b.readLogs(ctx, own) }, func() { b.listHelixJobs(ctx, usesHelix) })
			if len(b.listed) == 0 {
				b.readLogs(ctx, rest)
			}
		})
	if err != nil {
		return err
	}
	if !b.neverStarted() {
		b.gap(testGaps...)
	}
	b.findHelixJobs(ctx)
	return b.readHelixJobs(ctx, &helix.RunFailuresOptions{Suspects: b.suspects(), Known: b.known(), ExitCodesOnly: !failures})
}

func (b *build) neverStarted() bool { return len(b.timeline.records) == 0 && b.timelineErr == nil }

// readTests also lists the test runs, whose other results are read only on request.
func (b *build) readTests(ctx context.Context) (gaps []string) {
	tests, err := b.snapshot.FailedTests(ctx)
	b.run.ReportsUnread = err != nil || len(tests.Gaps) > 0
	if errors.Is(err, azdo.ErrUnauthorized) {
		return []string{"The test results need sign-in, so a failed test shows only if a log names it. Run `az login`, or set AZDO_TOKEN."}
	} else if err != nil {
		return []string{fmt.Sprintf("The test results could not be read: %v.", err)}
	}
	b.tests = *tests
	b.run.Reports = reportsOf(tests.AllRuns)
	return tests.Gaps
}

func (b *build) takeTimeline(ctx context.Context, records []azdo.Record, err error) {
	// A build whose pipeline is not valid may have no such route at all.
	if err != nil && !(errors.Is(err, azdo.ErrNotFound) && len(b.info.ValidationErrors) > 0) {
		b.timelineErr = err
		b.gap(fmt.Sprintf("The timeline could not be read: %v.", err))
	} else if len(records) == 0 && b.info.Result == "failed" && len(b.info.ValidationErrors) == 0 {
		b.gap("Azure DevOps has no timeline of " + b.name() + ".")
	}
	b.timeline = indexTimeline(records)
	failed := b.timeline.deepestFailures()
	for i := range records {
		s := &step{Record: &records[i]}
		_ = b.readStep(ctx, s, false) // this can fail only with the context, which the caller checks
		if failed[s.Record] {
			b.steps = append(b.steps, s)
		} else if len(s.Mentions) > 0 {
			b.senders = append(b.senders, s)
		}
	}
}

func (b *build) name() string { return strings.TrimSpace(b.run.Pipeline + " " + b.run.Name) }

// summarizeSuccess trusts the build. Its failed tests are read only to remark on them.
func (b *build) summarizeSuccess(ctx context.Context) *ci.Run {
	b.readTests(ctx)
	b.run.Wording = ci.Wording{Result: b.info.Result, NoFailure: b.name() + " succeeded."}
	if n := len(b.tests.Results); n > 0 {
		b.run.Wording.Closing = " Its test runs hold " + english.Count(n, "failed result") + ", of an earlier attempt or of a step that may fail: " +
			english.Some(names.Distinct(lists.Map(b.tests.Results, testName)), 5) + "."
	}
	return b.run
}

// summarize gives the run of a build that did not succeed its result and its wording.
func (j *joiner) summarize() *ci.Run {
	b, run, w := j.build, j.run, &j.run.Wording
	*w = ci.Wording{Result: cmp.Or(b.info.Result, b.info.Status), Subject: b.name(), Scope: b.name()}
	jobs := english.Count(len(b.timeline.jobs), "job")
	if failed := len(j.failedJobs) - run.FoldGates(); failed > 0 {
		w.Scope = fmt.Sprintf("%d of %s", failed, jobs)
	}
	if len(j.canceled) > 0 {
		run.Gaps = append(run.Gaps, fmt.Sprintf("No result, because they were canceled: %s.", english.Some(j.canceled, 3)))
	}
	switch {
	case b.info.Result == "canceled" || b.info.Status == "cancelling":
		run.Result = ci.Cancelled
		w.NoFailure = b.name() + " was canceled, and nothing had failed. A newer push may have replaced it."
		w.AfterFailures = " The build was canceled."
		if b.neverStarted() {
			w.NoFailure = b.name() + " was canceled before it started."
			run.Gaps = append(run.Gaps, "Nothing ran. A newer push may have replaced this build.")
		}
	case b.info.Result == "partiallySucceeded":
		run.Result = ci.Passed
		w.NoFailure = b.name() + " partially succeeded, and no test failed."
		var tolerated []string
		for i, r := range b.timeline.records {
			if r.Type == "Task" && r.Result == "succeededWithIssues" {
				tolerated = append(tolerated, b.timeline.nameOf(&b.timeline.records[i]))
			}
		}
		if len(tolerated) > 0 {
			w.NoFailure += " Allowed to go on despite issues: " + english.Some(tolerated, 3) + "."
		}
		w.AfterFailures = " The build itself only counts as partially succeeded."
	case b.timelineErr != nil:
		run.Result = ci.Unread
	case run.Unfinished && b.neverStarted():
		w.NoFailure = b.name() + " has not started."
	case run.Unfinished:
		ended := lists.Keep(b.timeline.jobs, func(job *azdo.Record) bool { return job.State == "completed" })
		w.NoFailure = fmt.Sprintf("Nothing has failed yet: %d of %s ended, and the build is still running.", len(ended), jobs)
	default:
		run.Result = ci.Failed
	}
	if run.Unfinished {
		w.AfterFailures = " The build is still running."
	}
	if j.outdated {
		w.Closing = " Earlier attempts are left out."
	}
	return run
}

const maxStepLogs, requestsAtOnce = 50, 16

// step is a record, and what its issues or its log say.
type step struct {
	*azdo.Record
	azdo.StepFailures
	logRead bool
	testRun int // that holds the tests which its log shows
}

func (b *build) readStep(ctx context.Context, s *step, withLog bool) error {
	read, err := b.snapshot.StepFailures(ctx, *s.Record, &azdo.StepFailuresOptions{Known: b.known(), IssuesOnly: !withLog})
	if err != nil {
		return err
	}
	s.StepFailures, s.logRead = *read, withLog
	for i, m := range s.Mentions {
		if ref, err := helix.ParseRef(m.ConsoleURL); err == nil {
			s.Mentions[i].Job, s.Mentions[i].WorkItem = ref.Job, logtext.Field(ref.WorkItem)
		}
	}
	return nil
}

func refOf(m azdo.HelixMention) helix.Ref { return helix.Ref{Job: m.Job, WorkItem: m.WorkItem} }

// onlyRelays is true of a step that reports failures on Helix, if its issues are all there is to know.
// The job monitor's may be cut short.
func (s *step) onlyRelays() bool {
	const maxIssues = 10 // that a record keeps
	relays := s.Result == "failed" && slices.ContainsFunc(s.Mentions, func(m azdo.HelixMention) bool { return m.Failed })
	hasAllErrors := len(s.Errors()) < maxIssues && s.ErrorCount <= len(s.Errors()) && !isMonitor(s.Record)
	return relays && hasAllErrors && !report.HasProof(s.Findings)
}

func isMonitor(r *azdo.Record) bool {
	name := strings.ToLower(r.Name)
	return strings.Contains(name, "helix") && strings.Contains(name, "monitor")
}

// readLogs reads a bounded number of logs, one of each kind of step before a second of any.
func (b *build) readLogs(ctx context.Context, steps []*step) {
	steps = slices.DeleteFunc(slices.Clone(steps), func(s *step) bool { return s.Log.ID == 0 })
	turn, seen := map[*step]int{}, map[string]int{}
	for _, s := range steps {
		kind := s.Name + "\n" + s.Result
		if len(s.Findings) > 0 {
			kind += s.Findings[0].Signature
		}
		// Canceled steps come last: they seldom hold the cause.
		turn[s] = seen[kind]
		if s.Result != "failed" {
			turn[s] += 2
		}
		seen[kind]++
	}
	slices.SortStableFunc(steps, func(a, b *step) int { return cmp.Compare(turn[a], turn[b]) })
	read := func(s *step) (*step, error) { return s, b.readStep(ctx, s, true) }
	outcomes, _ := parallel.Map(ctx, lists.First(steps, maxStepLogs), requestsAtOnce, b.source.Progress, read)
	var gaps []string
	for i, outcome := range outcomes {
		switch name := b.timeline.nameOf(steps[i].Record); {
		case errors.Is(outcome.Err, azdo.ErrSearchDisabled):
			b.gap("No log of the build was read, since HLX_DISABLE_FILE_SEARCH is set: only the timeline's issues were weighed.")
			return
		case errors.Is(outcome.Err, azdo.ErrNotFound):
			gaps = append(gaps, fmt.Sprintf("The log of %s has expired or was never uploaded.", name))
		case outcome.Err != nil:
			gaps = append(gaps, fmt.Sprintf("The log of %s could not be read: %v.", name, outcome.Err))
		}
	}
	b.gap(english.FewGaps(gaps)...)
	if len(steps) > maxStepLogs {
		b.gap(fmt.Sprintf("Only %d of %d logs were read, and the other steps judged by their issues.", maxStepLogs, len(steps)))
	}
}
