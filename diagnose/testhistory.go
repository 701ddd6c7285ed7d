package diagnose

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/hlx-ci/hlx/azdo"
	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/ghactions"
	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/logtext"
	"github.com/hlx-ci/hlx/internal/names"
	"github.com/hlx-ci/hlx/internal/parallel"
)

const maxLegsFollowed = 6

// TestHistoryOptions adjusts [Client.TestHistory].
type TestHistoryOptions struct {
	MaxRuns int // default 10, at most 25
	// Progress and Cutoff are as in DiagnoseOptions.
	Progress func(done, total int64)
	Cutoff   time.Duration
}

// TestHistory is one test's outcomes on the branch that a target is meant for.
type TestHistory struct {
	Test    string `json:"test"`
	Branch  string `json:"branch"`
	Summary string `json:"summary"`
	// FailsInTarget is true if the test fails in the target itself.
	FailsInTarget bool          `json:"failsInTarget"`
	Runs          []TestOutcome `json:"runs"` // oldest first
	// FirstFailure is the run with which the present or latest series of failures began.
	FirstFailure *TestOutcome `json:"firstFailure,omitempty"`
	Gaps         []string     `json:"gaps,omitempty"` // what could not be read
}

// TestOutcome is what became of a test in one run.
type TestOutcome struct {
	ID      int64     `json:"id"`
	URL     string    `json:"url"`
	Commit  string    `json:"commit"`
	Created time.Time `json:"created,omitzero"`
	// Outcome is passed, failed, skipped, notRun or unknown.
	Outcome string `json:"outcome"`
	// SameError is true of a failure with the signature that it has in the target.
	SameError bool `json:"sameError,omitempty"`
	// Inferred is true of a pass that no result records: the test's job, work item or large run had no such failure.
	Inferred bool `json:"inferred,omitempty"`
}

// TestHistory follows a test through the recent runs of a pipeline. The target
// is a pull request, a commit, a build or an Actions run, and the test its whole
// name or the end of it.
func (c *Client) TestHistory(ctx context.Context, test, target string, opts *TestHistoryOptions) (*TestHistory, error) {
	opts = cmp.Or(opts, &TestHistoryOptions{})
	maxRuns, err := fault.Limit(ctx, "maxRuns", opts.MaxRuns, maxPastRuns, 25)
	if err != nil {
		return nil, err
	}
	if test = names.Trim(test); test == "" {
		return nil, fault.Invalid("no test was named: give its whole name, or the end of it")
	}
	q := c.inquire(DiagnoseOptions{Progress: opts.Progress, Cutoff: opts.Cutoff})
	ctx = q.limited(ctx)
	p := probe{Finding: classify.Finding{Test: test, Category: classify.TestFailure}}
	from, gaps, err := q.locate(ctx, names.Trim(target), &p)
	if err != nil {
		return nil, err
	}
	h := &TestHistory{Test: logtext.Field(p.Test), FailsInTarget: p.Signature != "", Runs: []TestOutcome{}, Gaps: gaps}
	branch, runs, err := from.onBranch(ctx)
	if err != nil {
		return nil, err
	}
	h.Branch, runs = branch, runs[:min(len(runs), maxRuns)]
	for i, o := range slices.Backward(observeAll(ctx, runs, narrowed([]probe{p}, maxLegsFollowed))[0]) {
		word := map[outcome]string{notRun: "notRun", notReached: "notRun", unread: "unknown", skipped: "skipped", seeminglyPassed: "passed", passed: "passed"}[o]
		h.Runs = append(h.Runs, TestOutcome{runs[i].id, runs[i].url, runs[i].commit, runs[i].created, cmp.Or(word, "failed"), o == failedAlike, o == seeminglyPassed})
	}
	if h.summarize(); h.FailsInTarget {
		h.Summary += " It fails in the target."
	}
	return h, ctx.Err()
}

func (h *TestHistory) summarize() {
	var failed, ran int
	failing := false
	for i, run := range h.Runs {
		switch run.Outcome {
		case "failed":
			if !failing {
				h.FirstFailure = &h.Runs[i]
			}
			failed, ran, failing = failed+1, ran+1, true
		case "passed":
			ran, failing = ran+1, false
		}
	}
	runs := func(n int) string { return english.Count(n, h.Branch+" run") }
	switch {
	case len(h.Runs) == 0:
		h.Summary = "The pipeline has no finished run on " + cmp.Or(h.Branch, "the target's branch") + "."
	case ran == 0:
		h.Summary = notSeenIn(runs(len(h.Runs)))
	case failed == 0:
		h.Summary = fmt.Sprintf("No failure in the %s that ran it.", runs(ran))
	case failed == ran:
		h.Summary = fmt.Sprintf("It failed in all of the %s that ran it, so it may have begun earlier.", runs(ran))
	case failing:
		h.Summary = fmt.Sprintf("It failed in %d of the %s that ran it, and in each since %d (commit %.10s).", failed, runs(ran), h.FirstFailure.ID, h.FirstFailure.Commit)
	default:
		h.Summary = fmt.Sprintf("It failed in %d of the %s that ran it, but passed in the latest.", failed, runs(ran))
	}
}

// locate finds the pipeline of the target that runs a test, and fills in where it does so.
func (q *inquiry) locate(ctx context.Context, target string, p *probe) (pipeline, []string, error) {
	sources, err := q.sourcesOf(ctx, target)
	if err != nil {
		return nil, nil, err
	}
	var read []*source
	for _, s := range sources {
		if s.err != nil {
			err = cmp.Or(err, s.err)
			continue
		}
		matches := slices.DeleteFunc(slices.Clone(s.found.groups), func(g *group) bool { return !p.names(g.finding.Test) })
		for _, g := range matches {
			if own := (probe{Finding: g.finding}); !own.names(matches[0].finding.Test) {
				return nil, nil, fault.Invalid(fmt.Sprintf("the name fits %s and %s: give more of it", matches[0].finding.Test, g.finding.Test))
			}
		}
		if len(matches) > 0 && len(matches[0].probes()) > 0 {
			*p = matches[0].probes()[0]
			return s.pipeline, nil, nil
		}
		read = append(read, s)
	}
	for _, s := range read {
		if b, isBuild := s.pipeline.(*build); isBuild && b.findTest(ctx, p) {
			return b, nil, nil
		}
	}
	if len(read) == 0 {
		return nil, nil, cmp.Or(err, fault.New(ErrNotFound, "the target has no build or Actions run in which to look for the test"))
	}
	// A site that no run is of falls back on the runs with failures.
	if read[0].isBuild {
		p.sites = []site{{testRun: unlistedRun}}
	}
	return read[0].pipeline, []string{"The test was not seen in the target, so hlx does not know where it runs, and may have found only its failures. Check its name."}, nil
}

// findTest looks for a test that did not fail among the results of a build's first runs.
func (b *build) findTest(ctx context.Context, p *probe) bool {
	const mostRuns = 10
	runs, _ := b.Runs(ctx)
	found, _ := parallel.Map(ctx, runs[:min(len(runs), mostRuns)], mostRuns, nil, func(run azdo.TestRun) (outcome, error) { return b.outcomesIn(ctx, run, []probe{*p})[0], nil })
	for i, o := range found {
		if o.Value > unread {
			p.sites = append(p.sites, site{testRun: runKey(runs[i]), runSize: runs[i].TotalTests})
		}
	}
	return len(p.sites) > 0
}

// sourcesOf reads a target's builds and runs, green ones too.
func (q *inquiry) sourcesOf(ctx context.Context, target string) ([]*source, error) {
	onGitHub, _ := ghactions.ParseRef(target)
	_, notBuild := azdo.ParseRef(target)
	switch {
	case onGitHub.Run > 0 || onGitHub.Job > 0:
		a, err := q.readActions(ctx, target, false)
		if err != nil {
			return nil, err
		}
		a.findChange(ctx)
		return []*source{{found: &a.grouping, pipeline: a}}, nil
	case onGitHub.PullRequest > 0 || onGitHub.Commit != "":
		r, err := q.openCommit(ctx, target)
		if err != nil {
			return nil, err
		}
		r.readGreen = true
		err = r.readSources(ctx)
		return r.sources, err
	case notBuild != nil:
		return nil, fault.Invalid("a history needs a pipeline: give a pull request, a commit, an Azure DevOps build or an Actions run")
	}
	b, err := q.openBuild(ctx, target)
	if err != nil {
		return nil, err
	}
	j, err := b.examine(ctx)
	if err != nil {
		return nil, err
	}
	b.checkLanded(ctx)
	return []*source{{isBuild: true, found: &j.grouping, pipeline: b}}, nil
}
