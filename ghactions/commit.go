package ghactions

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/httpx"
	"github.com/hlx-ci/hlx/internal/logtext"
	"github.com/hlx-ci/hlx/internal/parallel"
)

type wirePull struct {
	Number             int
	Title, State, Body string
	Merged             bool
	Mergeable          *bool
	ChangedFiles       int    `json:"changed_files"`
	HTMLURL            string `json:"html_url"`
	User               wireUser
	Head, Base         struct {
		SHA, Ref string
		Repo     wireRepoName
	}
}

// PullRequest describes a pull request.
type PullRequest struct {
	Number     int    `json:"number"`
	Title      string `json:"title"`
	Open       bool   `json:"open"`
	Conflicts  bool   `json:"conflicts,omitempty"`
	HeadSHA    string `json:"head_sha"`
	BaseBranch string `json:"base_branch"`
	BaseSHA    string `json:"base_sha,omitempty"` // where BaseBranch stood when the pull request was last updated
	URL        string `json:"url"`
	// Body is as it was written: not masked, and not safe to show.
	Body string `json:"-"`
	// Author is a login, which for an app ends in "[bot]".
	Author string `json:"-"`
	// HeadRepo is owner/name. It is empty if the fork has been deleted.
	HeadRepo, HeadBranch string `json:"-"`
}

func (w wirePull) describe() PullRequest {
	return PullRequest{
		Number: w.Number, Title: shown(w.Title), URL: page(w.HTMLURL), Body: w.Body,
		Open: w.State != "closed" && !w.Merged, Conflicts: w.Mergeable != nil && !*w.Mergeable,
		HeadSHA: shown(w.Head.SHA), BaseBranch: shown(w.Base.Ref), BaseSHA: shown(w.Base.SHA),
		Author: shown(w.User.Login), HeadRepo: shown(w.Head.Repo.FullName), HeadBranch: shown(w.Head.Ref),
	}
}

var commitID = regexp.MustCompile(`^[0-9a-fA-F]{7,64}$`)

func (r *repository) fetchPull(ctx context.Context, number int) (wirePull, error) {
	pull, err := httpx.GetJSON(ctx, r.api, r.route(fmt.Sprint("/pulls/", number), nil), always[wirePull](whileRunning))
	if pull.Number = number; err == nil && !commitID.MatchString(pull.Head.SHA) {
		err = fault.New(ErrNotFound, fmt.Sprintf("GitHub names no head commit of %s#%d. %s", r.Repo, number, notFoundRemedy))
	}
	return pull, err
}

// PullRequest describes one. Its number may be 0 when repo is its URL.
func (c *Client) PullRequest(ctx context.Context, repo string, number int) (*PullRequest, error) {
	r, err := c.open(ctx, repo)
	if err != nil {
		return nil, err
	}
	if number, err = chosen(number, r.Ref.PullRequest, "pull request"); err != nil {
		return nil, err
	}
	pull, err := r.fetchPull(ctx, number)
	if err != nil {
		return nil, err
	}
	return new(pull.describe()), nil
}

// PullRequests lists up to 99 that hold a commit, open ones first.
func (c *Client) PullRequests(ctx context.Context, repo, commit string) (*List[PullRequest], error) {
	r, err := c.open(ctx, repo)
	if err != nil {
		return nil, err
	}
	if !commitID.MatchString(commit) {
		return nil, fault.Invalid("a commit is named by 7 to 64 hexadecimal digits")
	}
	listed, err := list(ctx, r, "/commits/"+commit+"/pulls", nil, 99, "", whileRunning, func(page []wirePull) []wirePull { return page })
	var open, closed []PullRequest
	for _, w := range listed {
		if pull := w.describe(); pull.Open {
			open = append(open, pull)
		} else {
			closed = append(closed, pull)
		}
	}
	return listOf(append(open, closed...), 99, r.ifUnknownCommit(err, commit))
}

// ifUnknownCommit rewords the 422 that GitHub answers for a commit that it does not have.
func (r *repository) ifUnknownCommit(err error, commit string) error {
	if httpx.StatusCode(err) == http.StatusUnprocessableEntity {
		return fault.New(ErrNotFound, fmt.Sprintf("%s has no commit %.10s: check the id, or push it", r.Repo, commit))
	}
	return err
}

// Commit is all that has reported on a commit.
type Commit struct {
	Repo        string
	SHA         string
	PullRequest *PullRequest // if that was asked for
	Checks      []CommitCheck
	// Runs includes those that have no check, such as one that could not start.
	Runs []Run
	Gaps []string // what could not be read
}

// CommitCheck is a [Check] with what it says. That text is its app's, and untrusted.
type CommitCheck struct {
	Check
	ID             int64  // 0 for a commit status
	ExternalID     string // in its app
	Title, Summary string
	// Issues are those that its text links to, as owner/name#42 in lower case.
	Issues []string
}

func (c CommitCheck) isOfActions() bool { return c.App == "github-actions" }

// Commit gathers the checks, statuses and runs of the commit or pull request that target names.
func (c *Client) Commit(ctx context.Context, target string) (*Commit, error) {
	r, err := c.open(ctx, target)
	if err != nil {
		return nil, err
	}
	commit := &Commit{Repo: r.Repo, SHA: r.Ref.Commit}
	if commit.SHA == "" {
		if _, err := chosen(0, r.Ref.PullRequest, "pull request or commit"); err != nil {
			return nil, err
		}
		pull, err := r.fetchPull(ctx, r.Ref.PullRequest)
		if err != nil {
			return nil, err
		}
		commit.SHA, commit.PullRequest = pull.Head.SHA, new(pull.describe())
	}
	var runs []wireRun
	var runsErr, checksErr error
	const wholeSHA = 40 // a run is found by nothing less
	readRuns := func() {
		runs, runsErr = listAll(ctx, r, "/actions/runs", url.Values{"head_sha": {commit.SHA}}, maxChecks, "", whileRunning, func(p wireRuns) []wireRun { return p.WorkflowRuns })
	}
	readChecks := func() { commit.Checks, commit.Gaps, checksErr = r.checksOf(ctx, commit.SHA) }
	if len(commit.SHA) >= wholeSHA {
		err = parallel.Do(ctx, readRuns, readChecks)
	} else if readChecks(); checksErr == nil {
		type wireStatus struct{ SHA string }
		if status, _ := httpx.GetJSON(ctx, c.api, r.route("/commits/"+commit.SHA+"/status", nil), always[wireStatus](whileRunning)); commitID.MatchString(status.SHA) {
			commit.SHA = status.SHA
		}
		readRuns()
	}
	switch {
	case err != nil || (checksErr != nil && len(runs) == 0):
		return nil, cmp.Or(err, r.ifUnknownCommit(checksErr, commit.SHA))
	case checksErr != nil:
		commit.Gaps = append(commit.Gaps, fmt.Sprintf("The checks could not be read: %v.", checksErr))
	case runsErr != nil && (httpx.StatusCode(runsErr) != 404 || slices.ContainsFunc(commit.Checks, CommitCheck.isOfActions)):
		commit.Gaps = append(commit.Gaps, fmt.Sprintf("The Actions runs could not be listed: %v.", runsErr))
	}
	for _, run := range runs {
		commit.Runs = append(commit.Runs, run.describe())
	}
	return commit, nil
}

var issueLink = regexp.MustCompile(`/([\w.-]+/[\w.-]+)/issues/(\d+)`)

func linkedIssues(text string) []string {
	var issues []string
	for _, m := range issueLink.FindAllStringSubmatch(text, 200) {
		issues = append(issues, strings.ToLower(m[1])+"#"+m[2])
	}
	slices.Sort(issues)
	return slices.Compact(issues)
}

// DefaultBranch returns the name of a repository's main branch.
func (c *Client) DefaultBranch(ctx context.Context, repo string) (string, error) {
	r, err := c.open(ctx, repo)
	if err != nil {
		return "", err
	}
	type wireRepository struct {
		DefaultBranch string `json:"default_branch"`
	}
	w, err := httpx.GetJSON(ctx, c.api, r.route("", nil), always[wireRepository](finishedRun))
	return shown(w.DefaultBranch), err
}

// Issue is an open issue.
type Issue struct {
	Number     int
	Title, URL string
	// Body is as it was written: not masked, and not safe to show.
	Body string
}

// Issues lists up to 1,999 open issues that have a label.
func (c *Client) Issues(ctx context.Context, repo, label string) (*List[Issue], error) {
	r, err := c.open(ctx, repo)
	if err != nil {
		return nil, err
	}
	// Someone who has just filed one wants to see it soon.
	listed, err := list(ctx, r, "/issues", url.Values{"labels": {label}, "state": {"open"}}, 1999, "", time.Minute, func(page []wireIssue) []wireIssue { return page })
	return listOf(openIssues(listed), 1999, err)
}

type wireIssue struct {
	Number             int
	Title, Body, State string
	HTMLURL            string    `json:"html_url"`
	PullRequest        *struct{} `json:"pull_request"`
}

func openIssues(listed []wireIssue) (issues []Issue) {
	for _, w := range listed {
		if w.PullRequest == nil && w.State != "closed" {
			issues = append(issues, Issue{w.Number, logtext.Cut(shown(w.Title), 200), page(w.HTMLURL), w.Body})
		}
	}
	return issues
}

// RunsLike lists the finished runs of a run's workflow on a branch, newest
// first, or with branch "" those of the same commit. Runs for pull requests
// are left out of the first kind, since a fork's branch may have any name.
//
// Deprecated: use [Client.FindRuns], which also finds older and unfinished runs.
func (c *Client) RunsLike(ctx context.Context, repo string, like Run, branch string) (*List[Run], error) {
	r, err := c.open(ctx, repo)
	if err != nil {
		return nil, err
	}
	query := url.Values{"branch": {branch}, "per_page": {"100"}}
	if branch == "" {
		query = url.Values{"head_sha": {like.SHA}, "per_page": {"100"}}
	}
	var runs []Run
	fetch := func(path string) (more bool, err error) {
		w, next, err := httpx.GetPage(ctx, c.api, r.route(path, query), always[wireRuns](finishedRun))
		if err != nil {
			return false, err
		}
		runs = nil
		for _, other := range w.WorkflowRuns {
			run := other.describe()
			sameWorkflow := run.WorkflowID == like.WorkflowID && (run.WorkflowID != 0 || run.Workflow == like.Workflow)
			comparable := (branch == "" && run.SHA == like.SHA && run.Event == like.Event) || (branch != "" && !strings.HasPrefix(run.Event, "pull_request"))
			if other.completed() && run.ID != like.ID && sameWorkflow && comparable {
				runs = append(runs, run)
			}
		}
		return next != "", nil
	}
	// The workflow's own route is missing for one that an organization imposes.
	more, err := fetch("/actions/runs")
	if more && len(runs) < 10 && like.WorkflowID != 0 {
		if stillMore, err := fetch(fmt.Sprintf("/actions/workflows/%d/runs", like.WorkflowID)); err == nil {
			more = stillMore
		}
	}
	return newest(runs, more, err)
}
