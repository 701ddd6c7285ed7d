package diagnose

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/names"
	"github.com/hlx-ci/hlx/internal/parallel"
)

const maxRuns, runsAtOnce = 30, 6

func isFailed(check ci.Check) bool { return check.Result == ci.Failed }

func (s *sourced) hasFailed() bool { return slices.ContainsFunc(s.checks, isFailed) }

// readCommit reads the runs that are not green, failed ones first. One that is running, or has issues, may hold failures.
func (c *call) readCommit(ctx context.Context, target string, greenToo bool) (*reading, error) {
	commit, err := c.host.Commit(ctx, target)
	if err != nil {
		return nil, err
	}
	r := &reading{whole: commit, foreign: commit.Checks}
	for service, source := range c.sources {
		r.foreign = lists.Keep(r.foreign, func(check ci.Check) bool { return isAnalysisApp(check) || !r.file(service, source, check) })
	}
	mayHoldFailures := func(check ci.Check) bool {
		return check.HasIssues || check.Result == ci.Running || check.Result == ci.Cancelled
	}
	failed := lists.Keep(r.runs, (*sourced).hasFailed)
	r.runs = append(failed, lists.Keep(r.runs, func(s *sourced) bool {
		return !s.hasFailed() && (greenToo || slices.ContainsFunc(s.checks, mayHoldFailures))
	})...)
	read := lists.First(r.runs, maxRuns)
	for _, s := range r.runs[len(read):] {
		s.err = fmt.Errorf("only %d builds and runs are read at once; diagnose this one on its own", maxRuns)
	}
	return r, parallel.Do(ctx, func() {
		_, _ = parallel.Map(ctx, read, runsAtOnce, nil, func(s *sourced) (*ci.Run, error) {
			run, err := s.source.Read(ctx, s.run, c.want(ctx, s.source, commit, greenToo))
			s.run, s.err = cmp.Or(run, s.run), err
			return run, err
		})
	}, func() {
		if len(failed) > 0 && r.whole.PullRequest > 0 && !greenToo {
			_, _ = c.host.Patch(ctx, commit.Repo, commit.PullRequest) // early, for the verdicts
		}
	})
}

// file puts a check under the run that posted it, and reports whether that is one of the source's.
func (r *reading) file(service int, source ci.Source, check ci.Check) bool {
	run := source.FindCheck(check)
	if run == nil {
		return false
	}
	isSame := func(s *sourced) bool { return s.service == service && s.run.Owner == run.Owner && s.run.ID == run.ID }
	if !slices.ContainsFunc(r.runs, isSame) {
		r.runs = append(r.runs, &sourced{service: service, source: source, run: run})
	}
	s := r.runs[slices.IndexFunc(r.runs, isSame)]
	s.checks = append(s.checks, check)
	return true
}

// explainCommit gives each check that failed a cause, unless a run that was read explains it.
func (c *call) explainCommit(ctx context.Context, r *reading) *Diagnosis {
	r.endOwnChecks()
	r.joinRuns()
	pending, unfinished := r.tally()
	d := c.explain(ctx, r)
	d.Notes = slices.Concat(c.serverBuildNotes(r.foreign), disagreements(r.foreign, d.Causes, c.known.issues), d.Notes)
	switch own := lists.Count(d.Causes, Cause.needsAuthor); {
	case own == 1:
		d.Summary += " Blocking: the first."
	case own > 1:
		d.Summary += fmt.Sprintf(" Blocking: the first %d.", own)
	case len(d.Causes) > 0 && !d.Blocked:
		d.Summary += " None needs a fix in this change."
	}
	if len(pending) > 0 {
		d.Summary += " Pending: " + english.Some(pending, 2) + "."
	}
	if len(unfinished) > 0 {
		d.Summary += " No result: " + english.Some(unfinished, 2) + "."
	}
	if len(d.Gaps) > 0 && slices.ContainsFunc(d.Causes, Cause.needsAuthor) {
		d.Summary += " Not everything could be read: see the gaps."
	}
	return d
}

func (r *reading) joinRuns() {
	whole := r.whole
	var jobs []*ci.Job
	for _, s := range r.runs {
		if s.err != nil {
			s.run.Gaps = []string{fmt.Sprintf("%s could not be read: %v.", s.run.Pipeline, s.err)}
		}
		whole.Gaps = names.Distinct(append(whole.Gaps, s.run.Gaps...))
		whole.Notes = append(whole.Notes, s.run.Notes...)
		jobs = append(jobs, s.run.Jobs...)
		if slices.ContainsFunc(r.runs, func(other *sourced) bool { return other != s && other.service == s.service && other.hasFailed() }) {
			s.run.Prefix = s.run.Pipeline + " / "
		}
		// A run that is going again may have put right what its check still shows.
		if s.hasFailed() && !s.run.Unfinished && !slices.ContainsFunc(s.run.Jobs, (*ci.Job).HasFailures) {
			r.addCheck(lists.Keep(s.checks, isFailed)[0])
		}
	}
	whole.Gaps = english.FewGaps(whole.Gaps)
	// A check that only sums up the others is a cause only where nothing else is.
	for _, summaries := range []bool{false, true} {
		for _, check := range lists.Keep(r.foreign, isFailed) {
			explains := func(job *ci.Job) bool { return job.ID == cmp.Or(check.ID, -1) || (summaries && job.HasFailures()) }
			if sumsUpOthers(check.Name) == summaries && !slices.ContainsFunc(slices.Concat(jobs, whole.Jobs), explains) {
				r.addCheck(check)
			}
		}
	}
}

func (r *reading) addCheck(check ci.Check) {
	const next = "Open the check's page: hlx has only what it reports."
	lines := names.Distinct(lists.Map(strings.Split(check.Text, "\n"), strings.TrimSpace))
	r.whole.Fail(check.Name, check.URL, ci.Declare(classify.Unknown, "The check "+check.Name+" failed", next, lists.First(lines, 8)...))
}

// tally gives the commit its result and its wording, and names the checks that have no result.
func (r *reading) tally() (pending, unfinished []string) {
	byResult := map[ci.Result][]string{}
	for _, check := range r.whole.Checks {
		byResult[check.Result] = append(byResult[check.Result], check.Name)
	}
	for _, s := range r.runs {
		if s.run.Unfinished && !slices.ContainsFunc(s.checks, func(check ci.Check) bool { return check.Result == ci.Running }) {
			byResult[ci.Running] = append(byResult[ci.Running], s.run.Pipeline)
		}
	}
	whole, checks := r.whole, english.Count(len(r.whole.Checks), "check")
	whole.Wording = ci.Wording{Subject: checks, Scope: fmt.Sprintf("%d of %s", max(len(byResult[ci.Failed]), 1), checks)}
	switch {
	case len(byResult[ci.Running]) > 0:
		whole.Result, whole.Unfinished = ci.Running, true
		whole.Wording.NoFailure = "Nothing has failed yet in " + checks + "."
	case len(r.whole.Checks) == 0:
		whole.Wording.NoFailure = "Nothing has reported on the commit."
	case len(byResult[ci.Skipped]) == len(r.whole.Checks):
		whole.Wording.NoFailure = "Every check was skipped."
	case len(byResult[ci.Cancelled]) == 0:
		whole.Result = ci.Passed
		whole.Wording.NoFailure = "Nothing failed in " + checks + "."
	}
	return byResult[ci.Running], byResult[ci.Cancelled]
}
