package github

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/ghactions"
	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/httpx"
	"github.com/hlx-ci/hlx/internal/lists"
)

// List asks first for the runs of all workflows, which every run of a commit can share.
func (s *Source) List(ctx context.Context, q ci.Query) ([]*ci.Run, error) {
	const enough = 10
	filter := ghactions.RunFilter{Branch: q.Branch}
	if q.Scope == ci.OfChange {
		filter.Branch = q.Like.HeadBranch
	}
	runs, more, err := s.find(ctx, q, filter)
	earlier := lists.Count(runs, func(run *ci.Run) bool { return !run.Created.After(q.Until) })
	if err != nil || !more || earlier >= enough {
		return runs, err
	}
	if q.Scope != ci.OnBranchAnywhere && q.Like.PipelineID != 0 {
		filter.Workflow = fmt.Sprint(q.Like.PipelineID)
	}
	if httpx.Now(ctx).Sub(q.Until) > ci.Lately {
		filter.Until = q.Until.Add(ci.Lately)
	}
	// The workflow's own route is missing for one that an organization imposes.
	older, _, err := s.find(ctx, q, filter)
	runs = slices.SortedFunc(slices.Values(append(runs, older...)), func(a, b *ci.Run) int { return cmp.Compare(b.ID, a.ID) })
	return slices.CompactFunc(runs, func(a, b *ci.Run) bool { return a.ID == b.ID }), fault.IgnoreNotFound(err)
}

type listKey struct {
	repo   string
	filter ghactions.RunFilter
}

func (s *Source) find(ctx context.Context, q ci.Query, filter ghactions.RunFilter) (runs []*ci.Run, more bool, err error) {
	listed, err := s.listed.Get(listKey{q.Like.Repo, filter}, func() (*ghactions.List[ghactions.Run], error) {
		return s.Client.FindRuns(ctx, q.Like.Repo, filter)
	})
	if err != nil {
		return nil, false, err
	}
	runs = lists.Map(listed.Results, func(run ghactions.Run) *ci.Run { return describe(q.Like.Repo, run) })
	return lists.Keep(runs, func(run *ci.Run) bool { return run.ID != q.Like.ID && isInScope(run, q) }), listed.Truncated, nil
}

func isInScope(run *ci.Run, q ci.Query) bool {
	like := q.Like
	isOfPipeline := run.PipelineID == like.PipelineID && (run.PipelineID != 0 || run.Pipeline == like.Pipeline)
	switch {
	case run.MayRunAnyCode || isOfPipeline == (q.Scope == ci.OnBranchAnywhere):
		return false
	case q.Scope == ci.OfChange:
		return run.HeadBranch == like.HeadBranch && strings.EqualFold(run.HeadRepo, like.HeadRepo)
	case q.Scope == ci.Around:
		return run.Event != "pull_request_target" || run.Event == like.Event
	}
	// A fork's branch may have any name, and a person who starts a run may give it any input.
	return run.Branch == q.Branch && (run.Event == "push" || run.Event == "schedule" || run.Event == like.Event)
}

// For these events, GitHub names the commit that the run is about.
var eventsOfOwnCode = []string{"", "push", "schedule", "pull_request", "pull_request_target", "merge_group", "workflow_dispatch", "release", "dynamic"}

func describe(repo string, run ghactions.Run) *ci.Run {
	described := &ci.Run{
		ID: run.ID, Name: runName(run.ID), URL: run.URL, Repo: repo, Created: run.CreatedAt, Attempt: run.Attempt, Title: run.Title,
		PipelineID: run.WorkflowID, Pipeline: run.Workflow, PipelineFile: run.Path, Event: run.Event, Result: ResultOf(run.Conclusion),
		Commit: run.SHA, BuildsMerge: run.Event == "pull_request", PullRequest: run.PullRequest,
		HeadBranch: string(run.Branch), HeadRepo: run.HeadRepo, MayRunAnyCode: !slices.Contains(eventsOfOwnCode, run.Event),
	}
	if !strings.HasPrefix(run.Event, "pull_request") {
		described.SetBranch(string(run.Branch))
	}
	return described
}
