package github

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/hlx-ci/hlx/ghactions"
	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/hosts"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/patch"
)

// Change goes by the run's own word, then by its commit, and then by its branch.
func (h *Host) Change(ctx context.Context, run *ci.Run) ci.Change {
	if run.Repo == "" || run.Commit == "" {
		return ci.Change{Branch: run.TargetBranch}
	}
	change, err := h.changes.Get(fmt.Sprint(run.Repo, run.PullRequest, run.Event, run.Commit, run.HeadBranch), func() (ci.Change, error) {
		return h.findChange(ctx, run)
	})
	if change.Repo = run.Repo; err != nil {
		change.Gap = fmt.Sprintf("It is not known what change %s tests, so nothing in it is cleared: %v.", cmp.Or(run.Name, "the commit"), err)
	}
	return change
}

func (h *Host) findChange(ctx context.Context, run *ci.Run) (ci.Change, error) {
	if run.PullRequest > 0 {
		pr, err := h.pulls.Get(idOf(run.Repo, run.PullRequest), func() (*ghactions.PullRequest, error) {
			return h.Client.PullRequest(ctx, run.Repo, run.PullRequest)
		})
		if err != nil { // its files cannot be read either, which is the gap
			return ci.Change{Kind: ci.PullRequest, Number: run.PullRequest, Branch: run.TargetBranch, Closed: true}, nil
		}
		return changeOf(pr), nil
	}
	if run.MayRunAnyCode {
		return ci.Change{Branch: run.Branch}, fmt.Errorf("a run of the event %s may check out any code", run.Event)
	}
	main, mainErr := "", error(nil)
	if run.Branch != "" {
		if main, mainErr = h.defaultBranch(ctx, run.Repo); run.Branch == main || ci.IsSharedBranch(run.Branch) {
			return ci.Change{Kind: ci.OwnCommit, Branch: run.Branch}, nil
		}
	}
	switch pr, err := h.pullOf(ctx, run); {
	case err != nil:
		return ci.Change{Branch: run.TargetBranch}, err
	case pr != nil:
		h.pulls.Put(idOf(run.Repo, pr.Number), pr)
		return changeOf(pr), nil
	case isFork(run):
		return ci.Change{}, errors.New("it is of a fork, and its pull request was not found")
	case run.Branch == "":
		main, mainErr = h.defaultBranch(ctx, run.Repo)
		return ci.Change{Kind: ci.TopicBranch, Branch: main, HeadBranch: run.HeadBranch}, fault.IgnoreNotFound(mainErr)
	case mainErr != nil || h.isProtected(ctx, run):
		return ci.Change{Kind: ci.OwnCommit, Branch: run.Branch}, fault.IgnoreNotFound(mainErr)
	}
	return ci.Change{Kind: ci.TopicBranch, Branch: main, HeadBranch: run.Branch}, nil
}

func (h *Host) defaultBranch(ctx context.Context, repo string) (string, error) {
	return h.defaults.Get(repo, func() (string, error) { return h.Client.DefaultBranch(ctx, repo) })
}

func isFork(run *ci.Run) bool {
	return run.HeadRepo != "" && !strings.EqualFold(run.HeadRepo, run.Repo)
}

func changeOf(pr *ghactions.PullRequest) ci.Change {
	return ci.Change{
		Kind: ci.PullRequest, Number: pr.Number, Title: pr.Title, Author: pr.Author, Closed: !pr.Open,
		Branch: pr.BaseBranch, BaseCommit: pr.BaseSHA, HeadCommit: pr.HeadSHA, HeadBranch: pr.HeadBranch,
	}
}

// pullOf returns nil if there is none. GitHub also lists the pull requests that are stacked on a commit, but not a fork's open one.
func (h *Host) pullOf(ctx context.Context, run *ci.Run) (*ghactions.PullRequest, error) {
	isOfBranch := func(pr ghactions.PullRequest) bool {
		return run.HeadBranch == "" || pr.HeadBranch == "" || pr.HeadBranch == run.HeadBranch
	}
	var found []ghactions.PullRequest
	if !isFork(run) {
		listed, err := h.Client.PullRequests(ctx, run.Repo, run.Commit)
		if err != nil {
			return nil, fault.IgnoreNotFound(err)
		}
		found = lists.Keep(listed.Results, isOfBranch)
	}
	// A forced push takes a commit out of its pull request.
	if owner, _, _ := strings.Cut(run.HeadRepo, "/"); len(found) == 0 && owner != "" && run.Branch == "" {
		listed, err := h.Client.FindPullRequests(ctx, run.Repo, owner, run.HeadBranch)
		if err != nil {
			return nil, fault.IgnoreNotFound(err)
		}
		// A fork may send many pull requests from one branch, one after another.
		found = lists.Keep(listed.Results, func(pr ghactions.PullRequest) bool { return pr.HeadSHA == run.Commit || pr.Open })
	}
	if len(found) == 0 {
		return nil, nil
	}
	return &found[max(slices.IndexFunc(found, func(pr ghactions.PullRequest) bool { return pr.HeadSHA == run.Commit }), 0)], nil
}

func (h *Host) isProtected(ctx context.Context, run *ci.Run) bool {
	protection, err := h.Client.Protection(ctx, run.Repo, run.Branch)
	return err == nil && protection.Protected
}

func (h *Host) Patch(ctx context.Context, repo string, number int) (*patch.Patch, error) {
	return h.patches.Get(idOf(repo, number), func() (*patch.Patch, error) {
		diff, err := h.Client.Diff(ctx, repo, number)
		if err != nil {
			return patch.Unknown(), err
		}
		return patchOf(*diff), nil
	})
}

func patchOf(files ghactions.List[ghactions.FileDiff]) *patch.Patch {
	return patch.New(lists.Map(files.Results, func(f ghactions.FileDiff) patch.Diff {
		return patch.Diff{Path: f.Path, OldPath: f.OldPath, Added: f.Added, Removed: f.Removed, Hunks: f.Patch, Changes: f.Changes}
	}), files.Truncated)
}

func (h *Host) Between(ctx context.Context, repo, base, head string) (ci.Range, error) {
	return h.ranges.Get([3]string{repo, base, head}, func() (ci.Range, error) {
		changes, err := h.Client.Changes(ctx, repo, base, head)
		if err != nil {
			return ci.Range{Patch: patch.Unknown()}, err
		}
		return ci.Range{Base: changes.Base, Behind: changes.Behind, Commits: h.commitsOf(repo, changes.Commits), Patch: patchOf(changes.Files)}, nil
	})
}

func (h *Host) Parent(ctx context.Context, repo, commit string) (string, error) {
	between, err := h.Between(ctx, repo, "", commit)
	return between.Base, err
}

func (h *Host) commitsOf(repo string, listed []ghactions.CommitSummary) []ci.Commit {
	return lists.Map(listed, func(c ghactions.CommitSummary) ci.Commit {
		page := fmt.Sprintf("%s/%s/commit/%s", hosts.GitHubPages(h.Client.BaseURL()), repo, url.PathEscape(c.SHA))
		return ci.Commit{ID: c.SHA, Title: c.Subject, Author: c.Author, URL: page, Landed: c.Date}
	})
}

func (h *Host) Commits(ctx context.Context, repo, ref string, until time.Time) ([]ci.Commit, error) {
	return h.histories.Get(fmt.Sprint(repo, " ", ref, " ", until.Unix()), func() ([]ci.Commit, error) {
		listed, err := h.Client.Commits(ctx, repo, ref, until)
		if err != nil {
			return nil, err
		}
		return h.commitsOf(repo, listed.Results), nil
	})
}
