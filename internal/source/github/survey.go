package github

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/ghactions"
	"github.com/hlx-ci/hlx/internal/backend"
	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/hosts"
	"github.com/hlx-ci/hlx/internal/httpx"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/names"
	"github.com/hlx-ci/hlx/internal/report"
)

// The last segment of a workflow's page is its file's name. One that GitHub itself runs has a folder before it.
var workflowPath = regexp.MustCompile(`(?i)/actions/workflows/([^?#]+?)(?:/runs|/badge\.svg)?/?(?:[?#]|$)|/\.github/workflows/([^/?#]+\.ya?ml)(?:[?#]|$)`)

// Survey takes a repository, or the URL of a workflow. Any other URL in the repository stands for all of it.
func (s *Source) Survey(ctx context.Context, target string, since time.Time, requests int) (*ci.Survey, error) {
	ref, err := ghactions.ParseRef(target)
	if err != nil {
		return nil, ci.ErrNotMine
	}
	const perPage = 100
	survey := &ci.Survey{Target: ref.Repo, Repo: ref.Repo}
	filter := ghactions.RunFilter{Since: since, MaxResults: requests * perPage}
	if m := workflowPath.FindStringSubmatch(names.TrimPasted(target)); m != nil {
		file, err := url.PathUnescape(m[1] + m[2])
		if err != nil {
			return nil, fault.Invalid("the workflow's URL is damaged: copy it again from the repository's Actions page")
		}
		filter.Workflow = path.Base(file)
		survey.Target = fmt.Sprintf("%s/%s/actions/workflows/%s", hosts.GitHubPages(s.Client.BaseURL()), ref.Repo, url.PathEscape(filter.Workflow))
	}
	listed, err := s.findOfWorkflow(ctx, target, filter)
	if err != nil {
		return nil, err
	}
	survey.IsCut, survey.Gaps = listed.Truncated, listed.Gaps
	for _, run := range listed.Results {
		s.surveyed.Put(run.ID, &run)
		survey.Runs = append(survey.Runs, describeSurveyed(ctx, ref.Repo, run))
	}
	return survey, nil
}

// findOfWorkflow does without the workflow's own route, which is missing for one that an organization imposes.
func (s *Source) findOfWorkflow(ctx context.Context, repo string, filter ghactions.RunFilter) (*ghactions.List[ghactions.Run], error) {
	listed, err := s.Client.FindRuns(ctx, repo, filter)
	workflow := filter.Workflow
	if workflow == "" || !errors.Is(err, fault.ErrNotFound) {
		return listed, err
	}
	filter.Workflow = ""
	if listed, err = s.Client.FindRuns(ctx, repo, filter); err != nil {
		return nil, err
	}
	listed.Results = lists.Keep(listed.Results, func(run ghactions.Run) bool {
		file, _, _ := strings.Cut(run.Path, "@")
		return strings.EqualFold(path.Base(file), workflow) || fmt.Sprint(run.WorkflowID) == workflow
	})
	if len(listed.Results) == 0 {
		return nil, fault.New(fault.ErrNotFound, fmt.Sprintf("the repository has no workflow %q: copy the URL from its Actions page", httpx.Quotable(workflow)))
	}
	return listed, nil
}

func describeSurveyed(ctx context.Context, repo string, listed ghactions.Run) *ci.Run {
	const settling = time.Minute // its jobs can lag a little behind its end
	run := describe(repo, listed)
	run.Attempt, run.TargetBranch = max(run.Attempt, 1), cmp.Or(listed.BaseBranch, run.TargetBranch)
	if run.Unfinished = listed.Status != "completed"; run.Unfinished {
		return run
	}
	if run.Ended = listed.UpdatedAt; httpx.Now(ctx).Sub(run.Ended).Abs() > settling {
		run.Version = fmt.Sprint(listed.Attempt, " ", listed.Conclusion, " ", run.Ended.Unix())
	}
	return run
}

func (s *Source) WasRetried(_ context.Context, run *ci.Run) (bool, error) {
	return run.Attempt > 1, nil
}

func (s *Source) Keep(ctx context.Context, name string, read func() (*ci.Record, error)) (*ci.Record, error) {
	return backend.Keep(ctx, name, ci.RecordLifetime, read, s.Client)
}

func (s *Source) Review(ctx context.Context, listed *ci.Run, known *classify.KnownRules) (*ci.Run, error) {
	const maxAttempts = 4
	surveyed, _ := s.surveyed.Get(listed.ID, func() (*ghactions.Run, error) { return nil, nil })
	run, err := s.review(ctx, listed.Repo, listed.Repo, listed.ID, ghactions.FailuresOptions{Listed: surveyed, SkipIfPassed: true}, known)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(run.Attempts, func(a, b *ci.Run) int { return b.Attempt - a.Attempt })
	run.Attempts = lists.First(run.Attempts, maxAttempts)
	for _, attempt := range run.Attempts {
		red := lists.Keep(attempt.Jobs, func(job *ci.Job) bool { return job.Result == ci.Failed || job.Result == ci.Cancelled })
		if len(red) == 0 {
			continue
		}
		only := lists.Map(red, func(job *ci.Job) string { return job.Key })
		read, err := s.review(ctx, listed.Repo, attempt.URL, 0, ghactions.FailuresOptions{Only: only}, known)
		if err != nil {
			run.Gaps = append(run.Gaps, fmt.Sprintf("An earlier attempt could not be read: %v.", err))
			continue
		}
		passed := lists.Keep(attempt.Jobs, func(job *ci.Job) bool { return !slices.Contains(only, job.Key) })
		attempt.Jobs, attempt.Gaps, attempt.Reports = append(passed, read.Jobs...), read.Gaps, read.Reports
	}
	return run, nil
}

// review asks for the run's test reports only where its logs do not name every failure.
func (s *Source) review(ctx context.Context, repo, target string, id int64, opts ghactions.FailuresOptions, known *classify.KnownRules) (*ci.Run, error) {
	opts.Known = func() *classify.KnownRules { return known }
	failures, err := s.Client.Failures(ctx, target, id, &opts)
	needsReport := func(job ghactions.FailedJob) bool {
		isUnnamed := func(f classify.Finding) bool { return f.Unnamed }
		return !job.Unread && (!report.HasProof(job.Findings) || slices.ContainsFunc(job.Findings, isUnnamed))
	}
	if err == nil && slices.ContainsFunc(failures.Jobs, needsReport) {
		opts.Reports = true
		failures, err = s.Client.Failures(ctx, target, id, &opts)
	}
	if err != nil {
		return nil, err
	}
	return s.describeWhole(repo, failures, known), nil
}
