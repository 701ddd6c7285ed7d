package ghactions

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"

	"github.com/hlx-ci/hlx/internal/httpx"
	"github.com/hlx-ci/hlx/internal/parallel"
)

const (
	maxChecks = 1000
	// More are read than listed, so that the failed ones are among those listed.
	maxChecksRead = 5000
)

type wireCheck struct {
	wireProgress
	ID         int64
	Output     struct{ Title, Summary, Text string }
	App        struct{ Slug string }
	HTMLURL    string `json:"html_url"`
	ExternalID string `json:"external_id"`
	DetailsURL string `json:"details_url"`
}

type wireStatus struct {
	Context, State, Description string
	TargetURL                   string `json:"target_url"`
}

// Checks is the checks and commit statuses of a pull request's head.
type Checks struct {
	PR        int      `json:"pr"`
	HeadSHA   string   `json:"head_sha"`
	Checks    []Check  `json:"checks"`
	Truncated bool     `json:"truncated"`
	Note      string   `json:"note,omitempty"`
	Gaps      []string `json:"gaps,omitempty"` // what could not be read
}

// Check is a check run or a commit status. A status's "error" reads as "failure".
type Check struct {
	Name       string   `json:"name"`
	Status     string   `json:"status"`
	Conclusion Nullable `json:"conclusion"`
	URL        string   `json:"url"`
	// App is the one that made a check run, such as github-actions or azure-pipelines.
	App string `json:"app,omitempty"`
	// DetailsURL is the page on another CI system. Any app can set it to anything.
	DetailsURL string `json:"details_url,omitempty"`
}

// Checks lists up to 1,000 checks and commit statuses of a pull request.
func (c *Client) Checks(ctx context.Context, repo string, pr int) (*Checks, error) {
	r, err := c.open(ctx, repo)
	if err != nil {
		return nil, err
	}
	if pr, err = chosen(pr, r.Ref.PullRequest, "pull request"); err != nil {
		return nil, err
	}
	pull, err := r.fetchPull(ctx, pr)
	if err != nil {
		return nil, err
	}
	all, gaps, err := r.checksOf(ctx, pull.Head.SHA)
	if err != nil {
		return nil, err
	}
	checks := &Checks{PR: pr, HeadSHA: pull.Head.SHA, Checks: []Check{}, Gaps: gaps}
	for _, check := range all {
		checks.Checks = append(checks.Checks, check.Check)
	}
	switch total := len(checks.Checks); {
	case total > maxChecks:
		settled := func(c Check) int {
			return slices.Index([]bool{isFailure(string(c.Conclusion)), c.Conclusion != "success", true}, true)
		}
		slices.SortStableFunc(checks.Checks, func(a, b Check) int { return cmp.Compare(settled(a), settled(b)) })
		checks.Checks, checks.Truncated, checks.Note = checks.Checks[:maxChecks], true, fmt.Sprintf("These are %d of at least %d checks, failed ones first.", maxChecks, total)
	case total == 0:
		checks.Note = "Nothing has reported on the head commit. CI does not start while a pull request has conflicts."
	}
	return checks, nil
}

// checksOf fails only if neither checks nor statuses can be read.
func (r *repository) checksOf(ctx context.Context, sha string) (checks []CommitCheck, gaps []string, err error) {
	var statuses []wireStatus
	var checksErr, statusesErr error
	err = parallel.Do(ctx,
		func() { checks, gaps, checksErr = r.checkRuns(ctx, sha) },
		func() {
			type page struct{ Statuses []wireStatus }
			statuses, statusesErr = list(httpx.AsOptional(ctx), r, "/commits/"+sha+"/status", nil, maxChecksRead, "", whileRunning, func(p page) []wireStatus { return p.Statuses })
		})
	switch {
	case err != nil || (checksErr != nil && len(statuses) == 0):
		return nil, nil, cmp.Or(err, checksErr)
	case checksErr != nil:
		gaps = append(gaps, fmt.Sprintf("The checks could not be read: %v.", checksErr))
	case statusesErr != nil:
		gaps = append(gaps, fmt.Sprintf("The commit statuses could not be read: %v.", statusesErr))
	}
	if max(len(checks), len(statuses)) > maxChecksRead {
		gaps = append(gaps, fmt.Sprintf("The commit has more than %d checks or statuses, and the rest were not read.", maxChecksRead))
	}
	for _, s := range statuses {
		check := Check{Name: shown(s.Context), Status: "completed", Conclusion: Nullable(shown(s.State)), URL: page(s.TargetURL)}
		if s.State == "pending" {
			check.Status, check.Conclusion = "pending", ""
		} else if s.State == "error" {
			check.Conclusion = "failure"
		}
		checks = append(checks, CommitCheck{Check: check, Summary: shown(s.Description)})
	}
	return checks, gaps, nil
}

func (r *repository) checkRuns(ctx context.Context, sha string) (checks []CommitCheck, gaps []string, err error) {
	type checkPage struct {
		CheckRuns []wireCheck `json:"check_runs"`
	}
	all, err := list(ctx, r, "/commits/"+sha+"/check-runs", nil, maxChecksRead, "", whileRunning, func(p checkPage) []wireCheck { return p.CheckRuns })
	for _, w := range all {
		check := Check{Name: shown(w.Name), Status: shown(w.Status), Conclusion: Nullable(shown(w.Conclusion)), URL: page(w.HTMLURL), App: shown(w.App.Slug)}
		if w.DetailsURL != w.HTMLURL {
			check.DetailsURL = page(w.DetailsURL)
		}
		checks = append(checks, CommitCheck{check, w.ID, shown(w.ExternalID), shown(w.Output.Title), shown(w.Output.Summary), linkedIssues(w.Output.Text + "\n" + w.Output.Summary)})
	}
	if !errors.Is(err, ErrUnauthorized) {
		return checks, nil, err
	}
	// A fine-grained token cannot have the Checks permission.
	runs, runsErr := listAll(ctx, r, "/actions/runs", url.Values{"head_sha": {sha}}, maxChecks, "", whileRunning, func(p wireRuns) []wireRun { return p.WorkflowRuns })
	if runsErr != nil {
		return nil, nil, err
	}
	for _, w := range runs {
		run := w.describe()
		checks = append(checks, CommitCheck{Check: Check{Name: run.Workflow, Status: run.Status, Conclusion: run.Conclusion, URL: run.URL, App: "github-actions"}})
	}
	return checks, []string{"The token may not read checks, so these are the Actions runs and the commit statuses. Checks of other apps, such as Azure Pipelines, are missing."}, nil
}
