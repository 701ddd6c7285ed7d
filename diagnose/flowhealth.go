package diagnose

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hlx-ci/hlx/ghactions"
	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/logtext"
	"github.com/hlx-ci/hlx/internal/parallel"
	"github.com/hlx-ci/hlx/maestro"
)

const (
	flowsAtOnce   = 16
	commitsShown  = 10
	maxCheckNames = 3
)

// FlowHealth is where each subscription into a repository stands.
type FlowHealth struct {
	// The counts include the rows that StaleOnly leaves out.
	Total      int `json:"total"`
	StaleCount int `json:"staleCount"`
	// Results has the stale ones first.
	Results   []FlowRow `json:"results"`
	Truncated bool      `json:"truncated"`
	Note      string    `json:"note,omitempty"`
}

// FlowRow adds to Maestro's account of a subscription what GitHub knows.
type FlowRow struct {
	maestro.SubscriptionHealth
	// CommitsBehind is nil if unknown, and CommitsNote then says why.
	CommitsBehind *int                      `json:"commitsBehind,omitempty"`
	CommitsNote   string                    `json:"commitsNote,omitempty"`
	Commits       []ghactions.CommitSummary `json:"commits,omitempty"`
	// Validation is what GitHub shows of the target, if that was asked for.
	Validation []string `json:"validation,omitempty"`
}

// FlowHealthOptions adjusts [Client.FlowHealth].
type FlowHealthOptions struct {
	maestro.HealthOptions
	// StaleOnly keeps the rows that are stale, or in which a look-up failed.
	StaleOnly bool
	// Compact leaves out each row's builds, pull request and outcome.
	Compact bool
	// IncludeCommitDetails describes the ten newest commits that have not flowed.
	IncludeCommitDetails bool
	// Validate looks in the target for signs that a stale flow has arrived after all.
	Validate bool
	// Cutoff is as in [DiagnoseOptions].
	Cutoff time.Duration
}

// FlowHealth is [maestro.Client.Health], with the commits that each
// subscription is behind and the checks of its open pull request.
func (c *Client) FlowHealth(ctx context.Context, targetRepository string, opts *FlowHealthOptions) (*FlowHealth, error) {
	opts = cmp.Or(opts, &FlowHealthOptions{})
	ctx = c.inquire(DiagnoseOptions{Cutoff: opts.Cutoff}).limited(ctx)
	listed, err := c.maestro.Health(ctx, targetRepository, &opts.HealthOptions)
	if err != nil {
		return nil, err
	}
	rows, err := parallel.Map(ctx, listed.Results, flowsAtOnce, nil, func(known maestro.SubscriptionHealth) (FlowRow, error) {
		row := FlowRow{SubscriptionHealth: known}
		if row.State == maestro.PROpen {
			c.checkPullRequest(ctx, &row)
		}
		if opts.Validate && row.Stale && row.LatestBuild != nil {
			c.validate(ctx, &row)
		}
		if opts.keeps(row) {
			c.countCommits(ctx, &row, opts.IncludeCommitDetails)
		}
		return row, nil
	})
	if err != nil {
		return nil, err
	}
	h := &FlowHealth{Total: len(rows), Results: []FlowRow{}, Truncated: listed.Truncated, Note: listed.Note}
	for _, outcome := range rows {
		row := outcome.Value
		if row.Stale {
			h.StaleCount++
		}
		if opts.Compact {
			row.compact()
		}
		if opts.keeps(row) {
			h.Results = append(h.Results, row)
		}
	}
	slices.SortStableFunc(h.Results, func(a, b FlowRow) int {
		return slices.Index([]bool{true, false}, a.Stale) - slices.Index([]bool{true, false}, b.Stale)
	})
	return h, nil
}

func (o *FlowHealthOptions) keeps(row FlowRow) bool {
	return !o.StaleOnly || row.Stale || row.Error != ""
}

func (row *FlowRow) compact() {
	s := row.Subscription
	row.Subscription = maestro.Subscription{ID: s.ID, SourceRepository: s.SourceRepository, TargetBranch: s.TargetBranch, Channel: s.Channel, Enabled: s.Enabled}
	row.LatestBuild, row.PullRequest, row.LatestOutcome = nil, nil, nil
}

// onGitHub keeps another host's path from being taken for a repository there.
func onGitHub(address string) bool {
	return strings.HasPrefix(strings.ToLower(address), "https://github.com/")
}

func (c *Client) countCommits(ctx context.Context, row *FlowRow, details bool) {
	applied, latest := row.LastAppliedBuild, row.LatestBuild
	switch {
	case strings.Contains(row.SourceRepository, "/_git/"):
		row.CommitsNote = "The commit distance is unknown for a source in Azure Repos."
	case !onGitHub(row.SourceRepository):
		row.CommitsNote = "The commit distance is unknown for a source that is not on GitHub."
	case applied == nil || row.BuildsBehind == nil:
		// The row's state says why there is nothing to compare.
	case latest == nil || latest.Commit == applied.Commit || row.State == maestro.Current:
		row.CommitsBehind = new(0)
	default:
		comparison, err := c.github.Compare(ctx, row.SourceRepository, applied.Commit, latest.Commit, &ghactions.CompareOptions{Commits: map[bool]int{true: commitsShown}[details]})
		switch {
		case errors.Is(err, ErrNotFound):
			row.CommitsNote = "The commit distance is unknown: GitHub does not show the repository, or one of the two commits."
		case err != nil:
			row.CommitsNote = logtext.Field(fmt.Sprintf("The commit distance is unknown: %v.", err))
		default:
			row.CommitsBehind, row.Commits = &comparison.Ahead, comparison.Commits
			if comparison.Behind > 0 {
				row.CommitsNote = "The applied commit is not an ancestor of the latest build's."
			}
		}
	}
}

const closedButTracked = "The pull request is closed or merged, yet Maestro still tracks it. If it was merged, only the bookkeeping is behind."

func (c *Client) checkPullRequest(ctx context.Context, row *FlowRow) {
	if !onGitHub(row.PullRequest.URL) {
		row.Reason += " Its checks are not read, since it is not on GitHub."
		return
	}
	head, err := c.github.Commit(ctx, row.PullRequest.URL)
	if err == nil && head.PullRequest == nil {
		err = ErrNotFound
	}
	switch {
	case errors.Is(err, ErrNotFound) || errors.Is(err, ghactions.ErrNotAllowed):
		row.Reason += " Its checks are not read, since it is private or not allowed."
		return
	case err != nil:
		row.spoil("Its checks could not be read.", fmt.Sprintf("The pull request could not be read: %v", err))
		return
	}
	var failing []string
	pending := 0
	for _, check := range head.Checks {
		switch {
		case isAnalysis(check) || slices.Contains(row.IgnoredChecks, check.Name): // auto-merge ignores these
		case check.Conclusion == "":
			pending++
		case !isFine(check.Conclusion):
			failing = append(failing, logtext.Cut(check.Name, 80))
		}
	}
	switch {
	case !head.PullRequest.Open:
		row.State, row.Stale, row.Reason = maestro.Stuck, true, closedButTracked
	case head.PullRequest.Conflicts:
		row.State, row.Stale, row.Reason = maestro.Conflict, true, "The pull request has merge conflicts."
	case len(failing) > 0:
		row.State, row.Stale, row.Reason = maestro.PRFailing, true, "The pull request fails "+english.Some(distinct(failing), maxCheckNames)+"."
	case len(head.Gaps) > 0:
		row.spoil("Not all of its checks could be read.", head.Gaps[0])
	case pending > 0:
		row.Reason += " Pending: " + english.Count(pending, "check") + "."
	}
}

// spoil keeps a pull request that may be failing from reading as healthy.
func (row *FlowRow) spoil(reason, problem string) {
	row.State, row.Stale, row.Reason, row.Error = maestro.Unknown, true, row.Reason+" "+reason, logtext.Field(problem)
}
