package diagnose

import (
	"context"
	"fmt"
	"slices"

	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/history"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/parallel"
)

// decideBlocked lets a change through only if every failure is cleared, and all that would have tested it has run and was read.
func (c *call) decideBlocked(ctx context.Context, r *reading, j *judgement, pipelines []*history.Pipeline) {
	whole := r.whole
	if j.Blocked = true; slices.ContainsFunc(j.Causes, Cause.needsAuthor) {
		return
	}
	untested, _ := parallel.Map(ctx, pipelines, runsAtOnce, nil, func(p *history.Pipeline) ([]string, error) {
		return p.Untested(ctx, !c.opts.NoHistory), nil
	})
	j.blockers = slices.Concat(parallel.Values(untested)...)
	if len(pipelines) == 0 && len(j.Causes) > 0 {
		j.blockers = append(j.blockers, "a fault outside stopped it")
	}
	if whole.NeverStarted != "" {
		j.blockers = append(j.blockers, whole.NeverStarted)
	}
	cancelled := lists.Keep(whole.Checks, func(check ci.Check) bool { return check.Result == ci.Cancelled })
	if len(j.blockers) == 0 && (len(cancelled) > 0 || whole.Result == ci.Cancelled) {
		j.blockers = append(j.blockers, "not everything ran to its end")
	}
	if len(whole.Gaps) > 0 || slices.ContainsFunc(pipelines, func(p *history.Pipeline) bool { return len(p.Unread) > 0 }) {
		j.blockers = append(j.blockers, "not everything could be read")
	}
	isClear := len(j.blockers) == 0 && j.Status != Unknown
	if j.Waiting = isClear && (j.Running || j.Status == Running); isClear && !j.Waiting {
		j.blockers = c.missingChecks(ctx, whole, j)
		j.Blocked = len(j.blockers) > 0
	}
	if j.Blocked && j.Status == Passed {
		j.Status = Unknown
	}
}

// missingChecks says which of the checks that a pull request's branch requires have not reported.
func (c *call) missingChecks(ctx context.Context, pull *ci.Run, j *judgement) []string {
	if pull.Checks == nil || pull.PullRequest == 0 || c.host.Change(ctx, pull).Closed {
		return nil
	}
	required, err := c.host.Required(ctx, pull.Repo, pull.TargetBranch)
	if err != nil {
		j.Gaps = append(j.Gaps, fmt.Sprintf("The required checks could not be read: %v.", err))
		return []string{"not everything could be read"}
	}
	missing := slices.DeleteFunc(required, func(name string) bool {
		return slices.ContainsFunc(pull.Checks, func(check ci.Check) bool { return check.Name == name })
	})
	if c.missing = missing; len(missing) == 0 {
		return nil
	}
	return []string{"a required check has not reported: " + english.Some(missing, 3)}
}
