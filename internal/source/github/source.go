// Package github describes GitHub Actions runs, and the pull requests and commits that any CI reports on.
package github

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/ghactions"
	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/names"
	"github.com/hlx-ci/hlx/internal/parallel"
)

// ActionsApp posts the checks of workflows.
const ActionsApp = "github-actions"

// Source is the [ci.Source] of GitHub Actions, for one call.
type Source struct {
	Client   *ghactions.Client
	Progress func(done, total int64)

	defaults parallel.Memo[string, string] // each repository's default branch
	listed   parallel.Memo[string, *ghactions.List[ghactions.Run]]
}

// ResultOf takes the conclusion of a run, a job, a step or a check.
func ResultOf(conclusion ghactions.Nullable) ci.Result {
	switch conclusion {
	case "":
		return ci.Running
	case "success", "neutral":
		return ci.Passed
	case "skipped":
		return ci.Skipped
	case "failure", "timed_out", "startup_failure":
		return ci.Failed
	}
	return ci.Cancelled
}

func (s *Source) Find(target string) (*ci.Run, error) {
	ref, _ := ghactions.ParseRef(target)
	if ref.Run == 0 && ref.Job == 0 {
		return nil, ci.ErrNotMine
	}
	return &ci.Run{URL: target, Repo: ref.Repo}, nil
}

// FindCheck goes by the app too, since any app can link anywhere.
func (s *Source) FindCheck(check ci.Check) *ci.Run {
	ref, _ := ghactions.ParseRef(check.URL)
	if check.App != ActionsApp || ref.Run == 0 || !strings.EqualFold(ref.Repo, check.Repo) {
		return nil
	}
	return &ci.Run{ID: ref.Run, Repo: check.Repo, Pipeline: check.Name}
}

func (s *Source) List(ctx context.Context, q ci.Query) (branch string, runs []*ci.Run, err error) {
	like, branch := q.Like, q.Branch
	if branch == "" && !q.SameCommit {
		branch, err = s.defaults.Get(like.Repo, func() (string, error) { return s.Client.DefaultBranch(ctx, like.Repo) })
		if branch == "" {
			return "", nil, err
		}
	}
	listed, err := s.listed.Get(fmt.Sprint(like.ID, " ", branch), func() (*ghactions.List[ghactions.Run], error) {
		run := ghactions.Run{ID: like.ID, Workflow: like.Pipeline, WorkflowID: like.PipelineID, SHA: like.Commit, Event: like.Event}
		return s.Client.RunsLike(ctx, like.Repo, run, branch)
	})
	if err != nil {
		return branch, nil, err
	}
	return branch, lists.Map(listed.Results, func(run ghactions.Run) *ci.Run { return describe(like.Repo, run) }), nil
}

func describe(repo string, run ghactions.Run) *ci.Run {
	described := &ci.Run{
		ID: run.ID, Name: fmt.Sprint("run ", run.ID), URL: run.URL, Repo: repo, Created: run.CreatedAt,
		PipelineID: run.WorkflowID, Pipeline: run.Workflow, Event: run.Event, Result: ResultOf(run.Conclusion),
		Commit: run.SHA, BuildsMerge: run.Event == "pull_request",
	}
	if !strings.HasPrefix(run.Event, "pull_request") {
		described.Branch = string(run.Branch)
	}
	return described
}

func jobsOf(lookups []ci.Lookup) []string {
	return names.Distinct(lists.Map(lookups, func(l ci.Lookup) string { return l.At.Job }))
}

func (s *Source) Cost(lookups []ci.Lookup) int { return 2 + 2*len(jobsOf(lookups)) }

func (s *Source) Read(ctx context.Context, run *ci.Run, want ci.Want) (*ci.Run, error) {
	if run.IsAttempt {
		return run, nil // it came with the run's own list of jobs
	}
	opts := &ghactions.FailuresOptions{Only: jobsOf(want.Only), SkipIfPassed: want.Only == nil, Progress: s.Progress}
	opts.Reports = want.Only == nil || slices.ContainsFunc(want.Only, func(l ci.Lookup) bool { return l.At.Report.Key != "" })
	opts.Known = sync.OnceValue(func() *classify.KnownRules { return want.Rules(run) })
	if want.Meanwhile != nil && run.ID == 0 { // for each of a commit's many runs, it could waste GitHub's quota
		opts.Meanwhile = func(failed ghactions.Run) { want.Meanwhile(describe(run.Repo, failed)) }
	}
	target := run.Repo
	if run.ID == 0 {
		target = run.URL // which may name a job or an attempt
	}
	var failures *ghactions.Failures
	var err error
	ctxErr := parallel.Do(ctx, func() { opts.Known() }, func() { failures, err = s.Client.Failures(ctx, target, run.ID, opts) })
	if err = cmp.Or(ctxErr, err); err != nil {
		return nil, err
	}
	// Without its run, a job has no workflow to be compared in.
	if failures.Job != nil && (len(failures.Jobs) > 0 || want.Pipeline) {
		if details, err := s.Client.Run(ctx, run.Repo, failures.Run.ID); err == nil {
			failures.Run = details.Run
		} else {
			failures.Gaps = append(failures.Gaps, fmt.Sprintf("The job's run could not be read: %v.", err))
		}
	}
	return describeWhole(run.Repo, failures, opts.Known()), nil
}
