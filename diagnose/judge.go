package diagnose

import (
	"cmp"
	"context"
	"slices"

	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/history"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/names"
	"github.com/hlx-ci/hlx/internal/parallel"
	"github.com/hlx-ci/hlx/internal/patch"
	"github.com/hlx-ci/hlx/internal/verdict"
)

var statuses = map[ci.Result]Status{ci.Passed: Passed, ci.Failed: Failed, ci.Running: Running, ci.Unread: Unknown}

// A judgement is a diagnosis without its summary, and what that needs.
type judgement struct {
	*Diagnosis
	branch   string   // on which a cause is already failing
	blockers []string // what keeps it blocked, where no cause needs the author
}

func (c *call) judge(ctx context.Context, r *reading) judgement {
	whole := r.whole
	runs := lists.Map(r.runs, func(s *sourced) *ci.Run { return s.run })
	failures := verdict.Distinguish(slices.Compact(append(runs, whole))...)
	j := judgement{Diagnosis: &Diagnosis{Target: whole.URL, Gaps: whole.Gaps, Notes: whole.Notes, Running: whole.Unfinished}}
	j.Status = statuses[verdict.Status(whole, len(failures))]
	var pipelines []*history.Pipeline
	if len(failures) > 0 {
		pipelines, failures = c.judgeFailures(ctx, r, failures)
	}
	for _, p := range pipelines {
		failures = p.Evidence.DecoysLast(failures)
	}
	for _, cause := range verdict.Gather(verdict.Split(failures, c.known.issues)) {
		j.Causes = append(j.Causes, describeCause(cause))
		if c.opts.wantsCause() {
			c.judged = append(c.judged, judged{cause, pipelines})
		}
	}
	slices.SortStableFunc(j.Causes, func(a, b Cause) int {
		return slices.Index(attributions, a.Attribution) - slices.Index(attributions, b.Attribution)
	})
	c.decideBlocked(ctx, r, &j, pipelines)
	for _, p := range pipelines {
		j.branch, j.Gaps = cmp.Or(j.branch, p.Evidence.Change.Branch), slices.Concat(j.Gaps, p.Unread, p.Gaps)
	}
	if len(failures) > 0 {
		j.Gaps = names.Distinct(append(j.Gaps, c.known.gaps()...))
	}
	return j
}

// judgeFailures gives each occurrence its verdict, and adds the failures that accounting for their steps finds.
func (c *call) judgeFailures(ctx context.Context, r *reading, failures []*verdict.Distinct) ([]*history.Pipeline, []*verdict.Distinct) {
	byRun := map[*ci.Run][]*verdict.Occurrence{}
	for _, f := range failures {
		for _, o := range f.Occurrences {
			byRun[o.Run] = append(byRun[o.Run], o)
		}
	}
	pipelines := c.pipelinesOf(ctx, r, func(run *ci.Run) bool { return byRun[run] != nil })
	for _, p := range pipelines {
		p.Failures, p.Budget = byRun[p.Evidence.Run], max(history.Budget/len(pipelines), history.Budget/8)
		delete(byRun, p.Evidence.Run)
	}
	further, _ := parallel.Map(ctx, pipelines, runsAtOnce, nil, func(p *history.Pipeline) ([]*verdict.Distinct, error) {
		p.ReadPatch(ctx)
		p.Judge(ctx, !c.opts.NoHistory)
		return p.Account(ctx, !c.opts.NoHistory), nil
	})
	// What is left is of no pipeline, and so has no change and no other run.
	for run, occurrences := range byRun {
		alone := &verdict.Evidence{Run: run, Patch: patch.New(nil, false), Issues: c.known.issues}
		for _, o := range occurrences {
			o.Verdict = alone.Judge(o)
		}
	}
	return pipelines, slices.Concat(append([][]*verdict.Distinct{failures}, parallel.Values(further)...)...)
}

// pipelinesOf returns the wanted runs that have a history, each with its change.
func (c *call) pipelinesOf(ctx context.Context, r *reading, wanted func(*ci.Run) bool) (pipelines []*history.Pipeline) {
	for _, s := range r.runs {
		if s.err == nil && (s.run.PipelineID != 0 || s.run.Pipeline != "") && wanted(s.run) {
			evidence := &verdict.Evidence{Run: s.run, Change: c.changeOf(ctx, r.whole, s.run), Patch: patch.Unknown(), Issues: c.known.issues}
			pipelines = append(pipelines, &history.Pipeline{Source: s.source, Host: c.host, Evidence: evidence})
		}
	}
	return pipelines
}

// changeOf takes every run that reports on a pull request to test that one. target may be nil.
func (c *call) changeOf(ctx context.Context, target, run *ci.Run) ci.Change {
	if target != nil && target.Checks != nil && target.PullRequest > 0 {
		return c.host.Change(ctx, target)
	}
	return c.host.Change(ctx, run)
}
