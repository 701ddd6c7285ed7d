package azurerepos

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/hlx-ci/hlx/azdo"
	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/patch"
)

// Change goes by the run's own word, and then by its branch.
func (h *Host) Change(ctx context.Context, run *ci.Run) ci.Change {
	change, err := h.changes.Get(fmt.Sprint(idOf(run.Repo, run.PullRequest), " ", run.Commit, " ", run.Branch), func() (ci.Change, error) {
		if run.PullRequest > 0 {
			return h.changeOfPull(ctx, run)
		}
		return h.changeOfBranch(ctx, run)
	})
	if change.Repo = run.Repo; err != nil {
		change.Gap = fmt.Sprintf("It is not known what change %s tests, so nothing in it is cleared: %v.", cmp.Or(run.Name, "the commit"), err)
	}
	return change
}

func (h *Host) changeOfPull(ctx context.Context, run *ci.Run) (ci.Change, error) {
	pull, err := h.pull(ctx, run.Repo, run.PullRequest)
	if err != nil { // its files cannot be read either, which is the gap
		return ci.Change{Kind: ci.PullRequest, Number: run.PullRequest, Branch: run.TargetBranch, Closed: true}, nil
	}
	h.remember(pull)
	// A run that does not name its head is taken to have the pull request's present files.
	if run.IsMerge && run.HeadCommit == "" {
		var head string
		if head, err = h.mergedBy(ctx, pull, run.Commit); err == nil && head != pull.HeadCommit {
			err = errors.New("it is of an earlier push")
		}
	}
	return changeOf(pull), err
}

// mergedBy returns the pull request's commit that is in one of its trial merges.
func (h *Host) mergedBy(ctx context.Context, pull *azdo.Pull, merge string) (string, error) {
	if merge == pull.HeadCommit || merge == pull.MergeCommit {
		return pull.HeadCommit, nil
	}
	parents, err := h.parentsOf(ctx, pull.Repo.URL, merge)
	if len(parents) < 2 {
		return "", cmp.Or(err, fmt.Errorf("the commit %.10s is no merge", merge))
	}
	return parents[1], nil
}

func (h *Host) changeOfBranch(ctx context.Context, run *ci.Run) (ci.Change, error) {
	own := ci.Change{Kind: ci.OwnCommit, Branch: run.Branch}
	repo, _, err := h.Client.Repo(ctx, run.Repo)
	if err != nil || ci.IsSharedBranch(run.Branch) {
		return own, err
	}
	main, err := repo.DefaultBranch(ctx)
	if err != nil || run.Branch == main {
		return own, err
	}
	pull, err := repo.PullFrom(ctx, run.Branch)
	if pull == nil {
		return ci.Change{Kind: ci.TopicBranch, Branch: main, HeadBranch: run.Branch}, err
	}
	h.remember(pull)
	return changeOf(pull), nil
}

// Azure Repos does not mark a bot, and the judge knows one by GitHub's mark.
var botName = regexp.MustCompile(`(?i)\bbot\b|build service|dependabot|renovate|maestro`)

func changeOf(pull *azdo.Pull) ci.Change {
	author := pull.Author
	if botName.MatchString(author) {
		author += "[bot]"
	}
	return ci.Change{
		Kind: ci.PullRequest, Number: pull.Number, Title: pull.Title, Author: author, Closed: pull.Status != "active",
		Branch: pull.TargetBranch, BaseCommit: pull.TargetCommit, HeadCommit: pull.HeadCommit, HeadBranch: pull.HeadBranch,
	}
}

func (h *Host) Patch(ctx context.Context, repo string, number int) (*patch.Patch, error) {
	return h.patches.Get(idOf(repo, number), func() (*patch.Patch, error) {
		pull, err := h.pull(ctx, repo, number)
		if err != nil {
			return patch.Unknown(), err
		}
		diff, err := pull.Diff(ctx)
		if err != nil {
			return patch.Unknown(), err
		}
		return patchOf(diff), nil
	})
}

func patchOf(diff *azdo.Diff) *patch.Patch {
	p := patch.New(lists.Map(diff.Files, func(f azdo.FileDiff) patch.Diff {
		return patch.Diff{Path: f.Path, OldPath: f.OldPath, Added: f.Added, Removed: f.Removed, Hunks: f.Patch, WhyUnread: f.Unread}
	}), diff.Truncated)
	for _, f := range p.Files {
		if f.Unread && f.WhyUnread == "" {
			f.WhyUnread = "it is source code, but looks binary"
		}
	}
	return p
}

func (h *Host) parentsOf(ctx context.Context, repo, commit string) ([]string, error) {
	return h.parents.Get(commit, func() ([]string, error) {
		r, _, err := h.Client.Repo(ctx, repo)
		if err != nil {
			return nil, err
		}
		return r.Parents(ctx, commit)
	})
}

func (h *Host) Parent(ctx context.Context, repo, commit string) (string, error) {
	parents, err := h.parentsOf(ctx, repo, commit)
	if len(parents) == 0 {
		return "", cmp.Or(err, fmt.Errorf("the commit %.10s has no parent", commit))
	}
	return parents[0], nil
}

func (h *Host) Between(ctx context.Context, repo, base, head string) (ci.Range, error) {
	unknown := ci.Range{Patch: patch.Unknown()}
	r, _, err := h.Client.Repo(ctx, repo)
	isOneCommit := base == ""
	if isOneCommit && err == nil {
		base, err = h.Parent(ctx, repo, head)
	}
	if err != nil {
		return unknown, err
	}
	between, err := h.ranges.Get([3]string{repo, base, head}, func() (ci.Range, error) {
		diff, err := r.Compare(ctx, base, head)
		if err != nil {
			return unknown, err
		}
		return ci.Range{Base: diff.Base, Behind: diff.Behind, Patch: patchOf(diff)}, nil
	})
	if err == nil && !isOneCommit && between.Base == base {
		// They only name where a failure began, so a verdict can do without them.
		commits, _ := h.Commits(ctx, repo, head, time.Time{})
		between.Commits = commits[:max(slices.IndexFunc(commits, func(c ci.Commit) bool { return c.ID == base }), 0)]
	}
	return between, err
}

func (h *Host) Commits(ctx context.Context, repo, ref string, until time.Time) ([]ci.Commit, error) {
	return h.histories.Get(fmt.Sprint(repo, " ", ref, " ", until.Unix()), func() ([]ci.Commit, error) {
		r, _, err := h.Client.Repo(ctx, repo)
		if err != nil {
			return nil, err
		}
		listed, err := r.Commits(ctx, ref, until)
		return lists.Map(listed, func(c azdo.Change) ci.Commit {
			title, _, _ := strings.Cut(c.Message, "\n")
			page := cmp.Or(c.URL, r.URL+"/commit/"+url.PathEscape(c.ID))
			return ci.Commit{ID: c.ID, Title: title, Author: c.Author.DisplayName, URL: page, Landed: c.Timestamp}
		}), err
	})
}
