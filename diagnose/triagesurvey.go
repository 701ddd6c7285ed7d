package diagnose

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/hlx-ci/hlx/azdo"
	"github.com/hlx-ci/hlx/internal/backend"
	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/hosts"
	"github.com/hlx-ci/hlx/internal/httpx"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/logtext"
	"github.com/hlx-ci/hlx/internal/names"
	"github.com/hlx-ci/hlx/internal/parallel"
	"github.com/hlx-ci/hlx/internal/source/azurerepos"
	"github.com/hlx-ci/hlx/internal/triage"
)

const triageTargets = "give a repository as owner/name, or the URL of an Actions workflow or an Azure DevOps pipeline"

// listing is one service's runs.
type listing struct {
	source ci.Surveyor
	*ci.Survey
}

// openSurvey lists the window's runs, and reads the known issues. It reads no run yet.
func (c *Client) openSurvey(ctx context.Context, target string, opts TriageOptions) (s *survey, err error) {
	if opts.MaxRequests = cmp.Or(opts.MaxRequests, defaultTriageRequests); opts.MaxRequests < 0 {
		return nil, fault.Invalid("the most requests cannot be negative: give a number such as 2000")
	}
	s = &survey{call: c.newCall(DiagnoseOptions{Cutoff: opts.Cutoff}), opts: opts, window: &triage.Window{}}
	s.window.Host = s.host
	_, s.allowance = httpx.WithAllowance(ctx, opts.MaxRequests, backend.API(c.azdo))
	if s.since, err = parseSince(ctx, opts.Since); err != nil {
		return nil, err
	}
	if opts.Cutoff > 0 {
		s.deadline = time.Now().Add(opts.Cutoff)
	}
	// The lists get a quarter of the requests and a third of the time, so that some runs can still be read.
	listCtx := s.stage(ctx, 1)
	if opts.Cutoff > 0 {
		listCtx = httpx.WithCutoff(listCtx, opts.Cutoff/3)
	}
	found, err := s.list(listCtx, names.Trim(target))
	if err != nil {
		return nil, err
	}
	s.target, s.repo = found[0].Target, found[0].Repo
	ctx = s.stage(ctx, 1)
	rules := make([]*triage.Rules, len(found))
	var usual string
	var usualErr error
	err = parallel.Do(ctx, func() { usual, usualErr = s.defaultBranch(ctx, found[0].Survey) }, func() {
		for i, l := range found {
			like := cmp.Or(cmp.Or(l.Runs...), &ci.Run{Repo: l.Repo})
			rules[i] = triage.NewRules(s.known.rulesFor(ctx)(like), s.known.listFor(ctx, like))
		}
	})
	branch := strings.TrimPrefix(names.Trim(opts.Branch), "refs/heads/")
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return nil, err
	} else if usualErr != nil && branch == "" {
		s.gaps = append(s.gaps, fmt.Sprintf("The default branch is taken to be %s, since the repository could not be read: %v.", usual, usualErr))
	}
	s.window.Branch, s.window.IsDefault = cmp.Or(branch, usual), branch == "" || branch == usual
	for i, l := range found {
		s.window.Add(l.source, l.Runs, rules[i])
		s.isCut, s.gaps = s.isCut || l.IsCut, append(s.gaps, l.Gaps...)
	}
	return s, nil
}

func (s *survey) list(ctx context.Context, target string) ([]listing, error) {
	pages := max(s.opts.MaxRequests/4, 1)
	for _, source := range s.sources {
		surveyor, ok := source.(ci.Surveyor)
		if !ok || source != s.azure && ofAzureDevOps.MatchString(target) {
			continue
		}
		found, err := surveyor.Survey(ctx, target, s.since, pages)
		if errors.Is(err, ci.ErrNotMine) {
			continue
		} else if err != nil {
			return nil, err
		}
		all := []listing{{surveyor, found}}
		if source != s.azure && found.Target == found.Repo {
			all = append(all, s.listPipelines(ctx, found, pages)...)
		}
		return all, nil
	}
	if target == "" {
		return nil, fault.Invalid("there is nothing to triage: " + triageTargets)
	}
	return nil, fault.Invalid(fmt.Sprintf("%q is no target: %s", httpx.Quotable(target), triageTargets))
}

// ofAzureDevOps knows a URL whose organization and project would pass for an owner and a name.
var ofAzureDevOps = regexp.MustCompile(`(?i)\w/[^/]+/_(?:build|apis|apps|git)(?:[/?#]|$)`)

// listPipelines adds the Azure Pipelines of a GitHub repository. They are in the project that the caller
// named, or else in the one that reports on the repository's commits.
func (s *survey) listPipelines(ctx context.Context, actions *ci.Survey, pages int) []listing {
	if !s.client.namesProject {
		build, err := backend.Keep(ctx, "pipelines of "+strings.ToLower(actions.Repo), day, func() (*azdo.Ref, error) { return s.findBuild(ctx, actions) }, s.client.github)
		if build.Org == "" {
			if fault.IgnoreNotFound(err) != nil {
				s.notes = append(s.notes, "The repository's checks could not be read, so any Azure Pipelines of it are left out. Give a pipeline's URL for those.")
			}
			return nil
		}
		s.azure.AzDO = s.client.azdo.In(build.Org, build.Project)
	}
	found, err := s.azure.Survey(ctx, actions.Repo, s.since, pages)
	if err != nil {
		s.gaps = append(s.gaps, fmt.Sprintf("The repository's Azure Pipelines could not be listed: %v.", err))
		return nil
	}
	return []listing{{s.azure, found}}
}

// findBuild looks at the checks of a recent pull request and of a recent push. It is zero if none is of a build.
func (s *survey) findBuild(ctx context.Context, actions *ci.Survey) (*azdo.Ref, error) {
	var commits []string
	for _, ofPull := range []bool{true, false} {
		if at := slices.IndexFunc(actions.Runs, func(run *ci.Run) bool { return !run.Unfinished && (run.Branch == "") == ofPull }); at >= 0 {
			commits = append(commits, actions.Runs[at].Commit)
		}
	}
	if len(commits) == 0 {
		branch, _ := s.defaultBranch(ctx, actions)
		newest, err := s.host.Commits(ctx, actions.Repo, branch, time.Time{})
		if err != nil {
			return &azdo.Ref{}, err
		}
		commits = lists.Map(lists.First(newest, 2), func(c ci.Commit) string { return c.ID })
	}
	found, err := parallel.Map(ctx, commits, 2, nil, func(commit string) (build azdo.Ref, err error) {
		read, err := s.host.Commit(ctx, fmt.Sprintf("%s/%s/commit/%s", hosts.GitHubPages(s.client.github.BaseURL()), actions.Repo, commit))
		if err != nil {
			return build, err
		}
		for _, check := range read.Checks {
			if run := s.azure.FindCheck(check); run != nil {
				return azdo.ParseRef(run.URL)
			}
		}
		if len(read.Gaps) > 0 {
			return build, errors.New(read.Gaps[0])
		}
		return build, nil
	})
	for _, outcome := range found {
		err = cmp.Or(err, fault.IgnoreNotFound(outcome.Err))
	}
	return new(cmp.Or(parallel.Values(found)...)), err
}

// defaultBranch asks the repository's host. Without an answer, it gives the branch that most runs are meant for.
func (s *survey) defaultBranch(ctx context.Context, of *ci.Survey) (branch string, err error) {
	switch repo := of.Repo; {
	case azurerepos.Has(repo):
		var found *azdo.Repo
		if found, _, err = s.client.azdo.Repo(ctx, repo); err == nil {
			branch, err = found.DefaultBranch(ctx)
		}
	case repo != "":
		branch, err = s.client.github.DefaultBranch(ctx, repo)
	}
	if branch != "" {
		return logtext.Field(strings.TrimPrefix(branch, "refs/heads/")), nil
	}
	branch, counts := "main", map[string]int{"": -len(of.Runs)}
	for _, run := range of.Runs {
		if counts[run.TargetBranch]++; counts[run.TargetBranch] > counts[branch] {
			branch = run.TargetBranch
		}
	}
	return branch, err
}
