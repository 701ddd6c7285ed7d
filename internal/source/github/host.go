package github

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/ghactions"
	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/logtext"
	"github.com/hlx-ci/hlx/internal/parallel"
)

// Host is the [ci.Host] of GitHub, for one call.
type Host struct {
	Client *ghactions.Client

	pulls    parallel.Memo[string, *ghactions.PullRequest] // by owner/name#42
	ofCommit parallel.Memo[string, *ghactions.List[ghactions.PullRequest]]
	diffs    parallel.Memo[string, *ghactions.List[ghactions.FileDiff]]
}

func idOf(repo string, number int) string { return fmt.Sprint(strings.ToLower(repo), "#", number) }

func (h *Host) Commit(ctx context.Context, target string) (*ci.Run, error) {
	if ref, _ := ghactions.ParseRef(target); ref.PullRequest == 0 && ref.Commit == "" {
		return nil, ci.ErrNotMine
	}
	read, err := h.Client.Commit(ctx, target)
	if err != nil {
		return nil, err
	}
	run := &ci.Run{URL: logtext.OneLine(target), Repo: read.Repo, Commit: read.SHA, Gaps: read.Gaps, Checks: checksOf(read)}
	if pr := read.PullRequest; pr != nil {
		h.pulls.Put(idOf(read.Repo, pr.Number), pr)
		run.URL = cmp.Or(pr.URL, run.URL)
		run.PullRequest, run.TargetBranch, run.BaseCommit, run.Description = pr.Number, pr.BaseBranch, pr.BaseSHA, pr.Body
		if pr.Conflicts {
			run.Notes = []string{"The pull request has conflicts. They block the merge, and keep CI from starting."}
		}
	}
	return run, nil
}

func checksOf(commit *ghactions.Commit) []ci.Check {
	checks, moot, replaced := []ci.Check{}, map[int64]bool{}, map[int64]bool{}
	for _, run := range commit.Runs {
		replaced[run.ID] = commit.IsReplaced(run)
		moot[run.ID] = replaced[run.ID] || run.Conclusion == "success" // the check of a job that may fail is red in a green run
		// A run stands as a check of its own where no other tells its result, as when it could not start.
		result := ResultOf(run.Conclusion)
		isTold := slices.ContainsFunc(commit.Checks, func(c ghactions.CommitCheck) bool {
			isOwn := c.App == ActionsApp && c.RunID() == run.ID
			return isOwn && (result == ci.Passed || ResultOf(c.Conclusion) == result)
		})
		if !replaced[run.ID] && !isTold {
			url := fmt.Sprintf("https://github.com/%s/actions/runs/%d", commit.Repo, run.ID)
			checks = append(checks, ci.Check{Name: run.Workflow, URL: url, App: ActionsApp, Repo: commit.Repo, Result: result})
		}
	}
	for _, c := range commit.Checks {
		check := ci.Check{
			ID: c.ID, Name: c.Name, URL: cmp.Or(c.DetailsURL, c.URL), App: c.App, ExternalID: c.ExternalID,
			Repo: commit.Repo, Commit: commit.SHA, Result: ResultOf(c.Conclusion), HasIssues: c.Conclusion == "neutral",
			Text: c.Title + "\n" + c.Summary, Issues: c.Issues,
		}
		if c.App == ActionsApp && moot[c.RunID()] && check.Result != ci.Skipped {
			check.Result = ci.Passed
		}
		if replaced[c.RunID()] {
			check.App = "" // so that its run is not read
		}
		checks = append(checks, check)
	}
	return checks
}

// Change asks for the pull request only where the run is on no branch, and does not name one.
func (h *Host) Change(ctx context.Context, run *ci.Run) ci.Change {
	if isPush := run.PullRequest == 0 && run.Branch != ""; isPush || run.Repo == "" || run.Commit == "" {
		return ci.Change{}
	} else if run.PullRequest > 0 {
		return ci.Change{Repo: run.Repo, Number: run.PullRequest, Branch: run.TargetBranch, BaseCommit: run.BaseCommit}
	}
	pulls, err := h.ofCommit.Get(run.Repo+"@"+run.Commit, func() (*ghactions.List[ghactions.PullRequest], error) {
		return h.Client.PullRequests(ctx, run.Repo, run.Commit)
	})
	if err != nil && !errors.Is(err, ghactions.ErrNotFound) {
		return ci.Change{Gap: fmt.Sprintf("The commit's pull request could not be found: %v.", err)}
	} else if err != nil || len(pulls.Results) == 0 {
		return ci.Change{}
	}
	pr := &pulls.Results[0]
	h.pulls.Put(idOf(run.Repo, pr.Number), pr)
	return ci.Change{Repo: run.Repo, Number: pr.Number, Branch: pr.BaseBranch, BaseCommit: pr.BaseSHA}
}

func (h *Host) IsClosed(ctx context.Context, change ci.Change) (bool, error) {
	pr, err := h.pulls.Get(idOf(change.Repo, change.Number), func() (*ghactions.PullRequest, error) {
		return h.Client.PullRequest(ctx, change.Repo, change.Number)
	})
	return err == nil && !pr.Open, err
}

func (h *Host) Files(ctx context.Context, change ci.Change) ([]ci.File, error) {
	if change.Number == 0 {
		return nil, nil
	}
	diff, err := h.diffs.Get(idOf(change.Repo, change.Number), func() (*ghactions.List[ghactions.FileDiff], error) {
		return h.Client.Diff(ctx, change.Repo, change.Number)
	})
	if err != nil {
		return nil, err
	}
	if diff.Truncated {
		err = fmt.Errorf("GitHub lists only the first %d", len(diff.Results))
	}
	return lists.Map(diff.Results, func(file ghactions.FileDiff) ci.File { return ci.File(file) }), err
}

// Issues takes a repository that GitHub does not show to have none.
func (h *Host) Issues(ctx context.Context, repo, label string) ([]ci.Issue, error) {
	listed, err := h.Client.Issues(ctx, repo, label)
	if errors.Is(err, ghactions.ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return lists.Map(listed.Results, func(i ghactions.Issue) ci.Issue {
		return ci.Issue{ID: idOf(repo, i.Number), Repo: repo, Number: i.Number, Title: i.Title, URL: i.URL, Body: i.Body}
	}), nil
}
