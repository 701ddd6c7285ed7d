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
	"github.com/hlx-ci/hlx/internal/hosts"
	"github.com/hlx-ci/hlx/internal/httpx"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/logtext"
	"github.com/hlx-ci/hlx/internal/parallel"
	"github.com/hlx-ci/hlx/internal/patch"
)

// Host is the [ci.Host] of GitHub, for one call.
type Host struct {
	Client *ghactions.Client

	defaults  parallel.Memo[string, string]                 // each repository's default branch
	pulls     parallel.Memo[string, *ghactions.PullRequest] // by owner/name#42
	patches   parallel.Memo[string, *patch.Patch]           // likewise
	changes   parallel.Memo[string, ci.Change]
	ranges    parallel.Memo[[3]string, ci.Range]
	histories parallel.Memo[string, []ci.Commit]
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
	run := &ci.Run{URL: logtext.OneLine(hosts.WithoutUser(target)), Repo: read.Repo, Commit: read.SHA, Gaps: read.Gaps, Checks: h.checksOf(read)}
	if pr := read.PullRequest; pr != nil {
		h.pulls.Put(idOf(read.Repo, pr.Number), pr)
		run.URL = cmp.Or(pr.URL, run.URL)
		run.PullRequest, run.TargetBranch, run.Description = pr.Number, pr.BaseBranch, pr.Body
		if pr.Conflicts {
			run.Notes = []string{"The pull request has conflicts. They block the merge, and keep CI from starting."}
		}
		run.NeverStarted = whyNeverStarted(read)
		isRed := slices.ContainsFunc(run.Checks, func(check ci.Check) bool { return check.Result == ci.Failed || check.Result == ci.Running })
		if pr.Open && !isRed && len(read.Runs) > 0 {
			h.addQueue(ctx, run, read.Runs)
		}
	}
	return run, nil
}

// whyNeverStarted is empty unless something has kept a pull request's CI from starting. Bots report all the same.
func whyNeverStarted(commit *ghactions.Commit) string {
	waits := func(run ghactions.Run) bool { return run.Conclusion == "action_required" && !commit.IsReplaced(run) }
	ran := slices.ContainsFunc(commit.Runs, func(run ghactions.Run) bool { return run.Event == "pull_request" || run.Event == "push" }) ||
		slices.ContainsFunc(commit.Checks, func(check ghactions.CommitCheck) bool { return check.App == "azure-pipelines" })
	switch {
	case slices.ContainsFunc(commit.Runs, waits):
		return "CI is waiting for someone to approve it"
	case commit.PullRequest.Conflicts && !ran:
		return "conflicts have kept CI from starting"
	}
	return ""
}

// addQueue adds the failed runs of the last time that a merge queue tried the pull request's present commit.
func (h *Host) addQueue(ctx context.Context, pull *ci.Run, own []ghactions.Run) {
	listed, err := h.Client.FindRuns(ctx, pull.Repo, ghactions.RunFilter{Event: "merge_group"})
	if err != nil {
		pull.Gaps = append(pull.Gaps, fmt.Sprintf("The merge queue's runs could not be listed: %v.", err))
		return
	}
	pushed := slices.MinFunc(own, func(a, b ghactions.Run) int { return a.CreatedAt.Compare(b.CreatedAt) }).CreatedAt
	tries := lists.Map(listed.Results, func(run ghactions.Run) *ci.Run { return describe(pull.Repo, run) })
	tries = lists.Keep(tries, func(run *ci.Run) bool {
		return run.InQueue && run.PullRequest == pull.PullRequest && !run.Created.Before(pushed)
	})
	failed := lists.Keep(tries, func(run *ci.Run) bool { return run.Commit == tries[0].Commit && run.Result == ci.Failed })
	for _, run := range failed {
		pull.Checks = append(pull.Checks, ci.Check{Name: run.Pipeline, URL: runPage(h.Client, pull.Repo, run.ID), App: ActionsApp, Repo: pull.Repo, Result: ci.Failed})
	}
	if len(failed) > 0 {
		pull.Notes = append(pull.Notes, "Its own checks passed, but the merge queue threw it out: "+failed[0].Name+" failed there.")
	}
}

func runPage(client *ghactions.Client, repo string, id int64) string {
	return fmt.Sprintf("%s/%s/actions/runs/%d", hosts.GitHubPages(client.BaseURL()), repo, id)
}

func (h *Host) checksOf(commit *ghactions.Commit) []ci.Check {
	checks, moot, replaced := []ci.Check{}, map[int64]bool{}, map[int64]bool{}
	chores := map[int64]bool{}
	for _, run := range commit.Runs {
		chores[run.ID] = run.Event == "pull_request_target"
		replaced[run.ID] = commit.IsReplaced(run)
		moot[run.ID] = replaced[run.ID] || run.Conclusion == "success" // the check of a job that may fail is red in a green run
		// A run stands as a check of its own where no other tells its result, as when it could not start.
		result := ResultOf(run.Conclusion)
		isTold := slices.ContainsFunc(commit.Checks, func(c ghactions.CommitCheck) bool {
			isOwn := c.App == ActionsApp && c.RunID() == run.ID
			return isOwn && (result == ci.Passed || ResultOf(c.Conclusion) == result)
		})
		if !replaced[run.ID] && !isTold {
			checks = append(checks, ci.Check{Name: run.Workflow, URL: runPage(h.Client, commit.Repo, run.ID), App: ActionsApp, Repo: commit.Repo, Result: result, IsChore: chores[run.ID]})
		}
	}
	for _, c := range commit.Checks {
		check := ci.Check{
			ID: c.ID, Name: c.Name, URL: cmp.Or(c.DetailsURL, c.URL), App: c.App, ExternalID: c.ExternalID,
			Repo: commit.Repo, Commit: commit.SHA, Result: ResultOf(c.Conclusion), HasIssues: c.Conclusion == "neutral",
			Text: c.Title + "\n" + c.Summary, Issues: c.Issues, IsChore: chores[c.RunID()],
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

func (h *Host) Required(ctx context.Context, repo, branch string) ([]string, error) {
	protection, err := h.Client.Protection(ctx, repo, branch)
	if err != nil {
		return nil, err
	}
	return protection.RequiredChecks, nil
}

// Issues takes a repository that GitHub does not show to have none.
func (h *Host) Issues(ctx context.Context, repo, label string) ([]ci.Issue, error) {
	listed, err := h.Client.Issues(ctx, repo, label)
	return issuesOf(repo, listed, err)
}

func (h *Host) IssuesNaming(ctx context.Context, repo, phrase string) ([]ci.Issue, error) {
	listed, err := h.Client.FindIssues(httpx.AsOptional(ctx), repo, phrase)
	return issuesOf(repo, listed, err)
}

func issuesOf(repo string, listed *ghactions.List[ghactions.Issue], err error) ([]ci.Issue, error) {
	if err != nil {
		return nil, fault.IgnoreNotFound(err)
	}
	return lists.Map(listed.Results, func(i ghactions.Issue) ci.Issue {
		return ci.Issue{ID: idOf(repo, i.Number), Repo: repo, Number: i.Number, Title: i.Title, URL: i.URL, Body: i.Body}
	}), nil
}
