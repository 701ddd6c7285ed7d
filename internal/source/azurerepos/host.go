// Package azurerepos describes the pull requests and commits of Azure Repos. It names a repository by its URL.
package azurerepos

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/hlx-ci/hlx/azdo"
	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/parallel"
	"github.com/hlx-ci/hlx/internal/patch"
)

// Host is the [ci.Host] of Azure Repos, for one call.
type Host struct {
	Client *azdo.Client

	pulls     parallel.Memo[string, *azdo.Pull]   // by idOf
	patches   parallel.Memo[string, *patch.Patch] // likewise
	changes   parallel.Memo[string, ci.Change]
	parents   parallel.Memo[string, []string] // by commit
	ranges    parallel.Memo[[3]string, ci.Range]
	histories parallel.Memo[string, []ci.Commit]
	missing   parallel.Memo[[2]string, []string] // the required checks with no result, by repository and branch
}

// Has reports whether a run's repository is in Azure Repos.
func Has(repo string) bool { return strings.Contains(repo, "/_git/") }

func idOf(repo string, number int) string { return fmt.Sprint(strings.ToLower(repo), "#", number) }

func (h *Host) Commit(ctx context.Context, target string) (*ci.Run, error) {
	repo, number, err := h.Client.Repo(ctx, target)
	switch {
	case errors.Is(err, fault.ErrUnrecognized) || err == nil && number == 0:
		return nil, ci.ErrNotMine
	case err != nil:
		return nil, err
	}
	pull, err := h.pull(ctx, repo.URL, number)
	if err != nil {
		return nil, err
	}
	h.remember(pull)
	run := &ci.Run{
		URL: pull.URL, Repo: pull.Repo.URL, Commit: pull.HeadCommit, PullRequest: pull.Number,
		TargetBranch: pull.TargetBranch, Description: pull.Description, Checks: []ci.Check{},
	}
	describeState(run, pull)
	c := &checker{host: h, pull: pull, run: run}
	err = c.read(ctx)
	h.missing.Put([2]string{run.Repo, run.TargetBranch}, c.missing)
	return run, err
}

func (h *Host) pull(ctx context.Context, repo string, number int) (*azdo.Pull, error) {
	return h.pulls.Get(idOf(repo, number), func() (*azdo.Pull, error) {
		r, _, err := h.Client.Repo(ctx, repo)
		if err != nil {
			return nil, err
		}
		return r.Pull(ctx, number)
	})
}

// remember keeps what a pull request tells, to spare requests.
func (h *Host) remember(pull *azdo.Pull) {
	h.pulls.Put(idOf(pull.Repo.URL, pull.Number), pull)
	// Once it is completed, its merge may be a squash or a rebase.
	isMerged := pull.Status == "active" && pull.MergeStatus == "succeeded"
	if isMerged && pull.MergeCommit != "" && pull.TargetCommit != "" {
		h.parents.Put(pull.MergeCommit, []string{pull.TargetCommit, pull.HeadCommit})
	}
}

// describeState says what holds a pull request back, whatever its builds say. Builds test its trial merge, so without that none counts.
func describeState(run *ci.Run, pull *azdo.Pull) {
	switch {
	case pull.Status == "completed":
	case pull.Status == "abandoned":
		run.NeverStarted = "the pull request was abandoned"
	case pull.MergeStatus == "conflicts":
		run.NeverStarted = "the pull request has conflicts"
		run.Notes = []string{"The pull request has conflicts. They block the merge, and keep CI from starting."}
	case pull.MergeStatus == "failure" || pull.MergeStatus == "rejectedByPolicy":
		run.NeverStarted = "the pull request cannot be merged (" + pull.MergeStatus + ")"
	case pull.Draft:
		run.NeverStarted = "the pull request is a draft"
		run.Notes = []string{"The pull request is a draft, so its policies start no build."}
	case pull.MergeStatus == "queued":
		run.Checks = append(run.Checks, ci.Check{Name: "the trial merge", URL: pull.URL, Result: ci.Running})
	}
}

// Required returns only the blocking policies that have no result, each with the reason. A name
// alone cannot tell, since a build that has expired, or one that no policy asked for, may have it too.
func (h *Host) Required(_ context.Context, repo, branch string) ([]string, error) {
	return h.missing.Get([2]string{repo, branch}, func() ([]string, error) { return nil, errors.New("its pull request was not read") })
}

// Issues finds none: Azure Repos has no issues, and hlx reads no work items.
func (h *Host) Issues(context.Context, string, string) ([]ci.Issue, error) { return nil, nil }

func (h *Host) IssuesNaming(context.Context, string, string) ([]ci.Issue, error) { return nil, nil }
