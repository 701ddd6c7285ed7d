// Package github describes GitHub Actions runs, and the pull requests and commits that any CI reports on.
package github

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/ghactions"
	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/digest"
	"github.com/hlx-ci/hlx/internal/hosts"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/names"
	"github.com/hlx-ci/hlx/internal/parallel"
	"github.com/hlx-ci/hlx/internal/runner"
)

// ActionsApp posts the checks of workflows.
const ActionsApp = "github-actions"

// Source is the [ci.Source] of GitHub Actions, for one call.
type Source struct {
	Client   *ghactions.Client
	Progress func(done, total int64)

	listed   parallel.Memo[listKey, *ghactions.List[ghactions.Run]]
	surveyed parallel.Memo[int64, *ghactions.Run]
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

func runName(id int64) string { return fmt.Sprint("run ", id) }

func jobsOf(lookups []ci.Lookup) []string {
	return names.Distinct(lists.Map(lookups, func(l ci.Lookup) string { return l.At.Job }))
}

// Cost takes every job to have failed. One that passed costs nothing beyond the run's list of jobs.
func (s *Source) Cost(lookups []ci.Lookup) int { return 2 + len(jobsOf(lookups)) }

func (s *Source) Read(ctx context.Context, run *ci.Run, want ci.Want) (*ci.Run, error) {
	hasLog := func(job *ci.Job) bool {
		return slices.Contains(jobsOf(want.Only), job.Key) && (job.Result == ci.Failed || job.Result == ci.Cancelled)
	}
	if run.IsAttempt && !slices.ContainsFunc(run.Jobs, hasLog) {
		return run, nil // it came with the run's own list of jobs
	}
	// The known issues are asked for by name, so they would not be refused with the URL.
	if run.ID == 0 {
		if err := hosts.GitHub.Check(ctx, s.Client.BaseURL(), run.URL); err != nil {
			return nil, err
		}
	}
	opts := &ghactions.FailuresOptions{Only: jobsOf(want.Only), SkipIfPassed: want.Only == nil, Progress: s.Progress}
	opts.Reports = want.Only == nil || slices.ContainsFunc(want.Only, func(l ci.Lookup) bool { return l.At.Report.Key != "" })
	opts.Known = parallel.Once(func() *classify.KnownRules { return want.Rules(run) })
	if want.Meanwhile != nil && run.ID == 0 { // for each of a commit's many runs, it could waste GitHub's quota
		opts.Meanwhile = func(failed ghactions.Run) { want.Meanwhile(describe(run.Repo, failed)) }
	}
	target := run.Repo
	if run.ID == 0 || run.IsAttempt {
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
	read := s.describeWhole(run.Repo, failures, opts.Known())
	read.HoldsHlx = runner.Of(ctx).Actions.IsIn(run.Repo, read.ID) && failures.Job == nil
	s.setOrigins(read, failures, func(ctx context.Context, job string) error {
		_, err := s.Client.Failures(ctx, target, run.ID, &ghactions.FailuresOptions{Only: []string{job}, Reports: true, Known: opts.Known})
		return err
	})
	if run.IsAttempt {
		// Only the jobs that ran in it belong to it.
		read.Name, read.IsAttempt, read.Attempts = run.Name, true, nil
		read.Jobs = lists.Keep(read.Jobs, func(job *ci.Job) bool {
			return slices.ContainsFunc(run.Jobs, func(own *ci.Job) bool { return own.Key == job.Key })
		})
	}
	return read, nil
}

func (s *Source) Digests(ctx context.Context, run *ci.Run, key string, steps []string) ([]*digest.Digest, error) {
	var err error
	if run.Jobs == nil {
		if run, err = s.Read(ctx, run, ci.Want{Only: []ci.Lookup{{At: ci.Location{Job: key}}}}); err != nil {
			return nil, err
		}
	}
	at := slices.IndexFunc(run.Jobs, func(job *ci.Job) bool { return job.Key == key })
	if at < 0 {
		return nil, nil
	}
	wanted := lists.Keep(run.Jobs[at].Parts, func(part *ci.Part) bool { return part.Number > 0 && slices.Contains(steps, part.Key) })
	if len(wanted) == 0 {
		return nil, nil
	}
	encoded, err := s.Client.Digest(ctx, run.Repo, run.Jobs[at].ID, lists.Map(wanted, func(part *ci.Part) int { return part.Number }))
	if err != nil {
		return nil, err
	}
	return []*digest.Digest{digest.Decode(encoded)}, nil
}
