package diagnose

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/hlx-ci/hlx/ghactions"
	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/flow"
	"github.com/hlx-ci/hlx/internal/httpx"
	"github.com/hlx-ci/hlx/internal/names"
	"github.com/hlx-ci/hlx/internal/parallel"
	"github.com/hlx-ci/hlx/internal/verdict"
	"github.com/hlx-ci/hlx/maestro"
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
	const flowsAtOnce = 16
	opts = cmp.Or(opts, &FlowHealthOptions{})
	ctx = httpx.WithCutoff(ctx, opts.Cutoff)
	listed, err := c.flows.Maestro.Health(ctx, targetRepository, &opts.HealthOptions)
	if err != nil {
		return nil, err
	}
	keeps := func(row flow.Row) bool { return !opts.StaleOnly || row.Stale || row.Error != "" }
	rows, err := parallel.Map(ctx, listed.Results, flowsAtOnce, nil, func(known maestro.SubscriptionHealth) (flow.Row, error) {
		row := flow.Row{SubscriptionHealth: known}
		if row.State == maestro.PROpen {
			c.flows.CheckPullRequest(ctx, &row)
		}
		if opts.Validate && row.Stale && row.LatestBuild != nil {
			c.flows.Validate(ctx, &row)
		}
		if keeps(row) {
			c.flows.CountCommits(ctx, &row, opts.IncludeCommitDetails)
		}
		return row, nil
	})
	if err != nil {
		return nil, err
	}
	h := &FlowHealth{Total: len(rows), Results: []FlowRow{}, Truncated: listed.Truncated, Note: listed.Note}
	for _, outcome := range rows {
		row := FlowRow(outcome.Value)
		if s := row.Subscription; opts.Compact {
			row.Subscription = maestro.Subscription{
				ID: s.ID, SourceRepository: s.SourceRepository, TargetBranch: s.TargetBranch, Channel: s.Channel, Enabled: s.Enabled,
			}
			row.LatestBuild, row.PullRequest, row.LatestOutcome = nil, nil, nil
		}
		if row.Stale {
			h.Results = slices.Insert(h.Results, h.StaleCount, row)
			h.StaleCount++
		} else if keeps(outcome.Value) {
			h.Results = append(h.Results, row)
		}
	}
	return h, nil
}

var (
	subscriptionTarget = regexp.MustCompile(`(?i)^\W*subscription:|^\W*(?:https?://[^/]+|maestro\.[\w.-]+)/(?:api/)?subscriptions\b`)
	bareGUID           = regexp.MustCompile(`^\W*[[:xdigit:]-]{32,36}\W*$`)
)

// diagnoseFlow gives the causes of the flow itself, and then those of its pull request.
func (c *call) diagnoseFlow(ctx context.Context, target string) (*Diagnosis, error) {
	pull := &Diagnosis{}
	run, err := c.client.flows.Read(ctx, target, func(url string) (*flow.Checks, error) {
		commit, err := c.readCommit(ctx, url, false)
		if err != nil {
			return nil, err
		}
		pull = c.explainCommit(ctx, commit)
		needsAuthor := slices.ContainsFunc(pull.Causes, Cause.needsAuthor)
		status := verdict.Status(commit.whole, len(pull.Causes))
		return &flow.Checks{URL: pull.Target, Summary: pull.Summary, Status: status, NeedsAuthor: needsAuthor}, nil
	})
	if err != nil {
		return nil, err
	}
	d := c.judge(ctx, &reading{whole: run}).Diagnosis
	run.Gaps = append(run.Gaps, pull.Gaps...)
	d.Causes = append(d.Causes, pull.Causes...)
	d.Status = statuses[verdict.Status(run, len(d.Causes))]
	d.Summary, d.Gaps, d.Running = run.Wording.NoFailure, run.Gaps, pull.Running
	d.Notes = names.Distinct(append(d.Notes, pull.Notes...))
	d.Blocked = d.Status != Passed
	d.Waiting = d.Status == Running && len(d.Gaps) == 0
	return d, nil
}

// orSubscription tries a GUID that Helix does not know.
func (c *call) orSubscription(ctx context.Context, guid string, noJob error) (*Diagnosis, error) {
	d, err := c.diagnoseFlow(ctx, guid)
	switch {
	case err == nil || ctx.Err() != nil:
		return d, err
	case errors.Is(err, ErrNotFound):
		return nil, fault.New(noJob, fmt.Sprintf("%v. Nor is it a Maestro subscription", noJob))
	}
	return nil, fault.New(noJob, fmt.Sprintf("%v. Whether it is a Maestro subscription could not be told: %v", noJob, err))
}
