package diagnose

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/hlx-ci/hlx/internal/english"
)

const maxFailuresListed = 100

// BuildAnalysis is a build's failures, sorted by the known issues that explain them.
type BuildAnalysis struct {
	BuildID     string         `json:"buildId"`
	BuildResult string         `json:"buildResult"` // or its status, while it has none
	KnownIssues []MatchedIssue `json:"knownIssues"`
	// UnmatchedFailures are the titles of the first hundred causes that no issue explains.
	UnmatchedFailures []string `json:"unmatchedFailures"`
	AnalysisSource    string   `json:"analysisSource"`
	// Notes are matches that were not trusted, and where .NET's own analysis disagrees.
	Notes []string `json:"notes,omitempty"`
	Gaps  []string `json:"gaps,omitempty"` // what could not be read
}

// MatchedIssue is a known issue and the causes that it explains.
type MatchedIssue struct {
	IssueNumber     int      `json:"issueNumber"`
	Repository      string   `json:"repository"`
	IssueURL        string   `json:"issueUrl"`
	IssueTitle      string   `json:"issueTitle"`
	MatchedFailures []string `json:"matchedFailures"`
	MatchedLine     string   `json:"matchedLine"`
}

// BuildAnalysis matches the open "Known Build Error" issues against an Azure DevOps build.
func (c *Client) BuildAnalysis(ctx context.Context, build string) (*BuildAnalysis, error) {
	q := c.inquire(DiagnoseOptions{NoHistory: true})
	b, err := q.openBuild(ctx, build)
	if err != nil {
		return nil, err
	}
	j, err := b.examine(ctx)
	if err != nil {
		return nil, err
	}
	b.gap(q.attribute(ctx, &j.grouping, change{})...)
	d := j.diagnosis()
	a := &BuildAnalysis{
		BuildID: fmt.Sprint(b.Build.ID), BuildResult: cmp.Or(b.Build.Result, b.Build.Status), KnownIssues: []MatchedIssue{}, UnmatchedFailures: []string{},
		AnalysisSource: "Known Build Error issues, matched by hlx", Gaps: d.Gaps,
	}
	for _, cause := range d.Causes {
		a.add(q, cause)
	}
	if more := len(a.UnmatchedFailures) - maxFailuresListed; more > 0 {
		a.UnmatchedFailures, a.Gaps = a.UnmatchedFailures[:maxFailuresListed], append(a.Gaps, english.Count(more, "more unmatched failure")+" not shown.")
	}
	a.Notes = a.Notes[:min(len(a.Notes), 10)]
	if pr := b.Build.PullRequest; pr != nil && pr.HeadCommit != "" && b.githubRepo() != "" && len(d.Causes) > 0 {
		if r, err := q.openCommit(ctx, fmt.Sprintf("https://github.com/%s/commit/%s", b.githubRepo(), pr.HeadCommit)); err != nil {
			a.Gaps = append(a.Gaps, fmt.Sprintf("The Build Analysis check could not be read: %v.", err))
		} else {
			a.Notes = append(a.Notes, q.disagreements(r.analyses, d.Causes)...)
		}
	}
	return a, ctx.Err()
}

func (a *BuildAnalysis) add(q *inquiry, cause Cause) {
	if cause.Attribution != Known {
		a.UnmatchedFailures = append(a.UnmatchedFailures, cause.Title)
	}
	for _, match := range cause.KnownIssues {
		if match.Doubt != "" || cause.Attribution != Known {
			a.Notes = append(a.Notes, fmt.Sprintf("%s is not trusted for %s. %s", match.ID, cause.Title, match.Doubt))
			continue
		}
		issue := q.issues[match.ID]
		at := slices.IndexFunc(a.KnownIssues, func(m MatchedIssue) bool { return m.Repository == issue.repo && m.IssueNumber == issue.Number })
		if at < 0 {
			at, a.KnownIssues = len(a.KnownIssues), append(a.KnownIssues, MatchedIssue{issue.Number, issue.repo, issue.URL, issue.Title, nil, match.Line})
		}
		if matched := &a.KnownIssues[at].MatchedFailures; len(*matched) < maxFailuresListed {
			*matched = append(*matched, cause.Title)
		}
	}
}
