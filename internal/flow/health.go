// Package flow joins what Maestro and GitHub know of a dependency flow.
package flow

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/azdo"
	"github.com/hlx-ci/hlx/ghactions"
	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/logtext"
	"github.com/hlx-ci/hlx/internal/names"
	"github.com/hlx-ci/hlx/internal/source/github"
	"github.com/hlx-ci/hlx/maestro"
)

const commitsShown, maxCheckNames = 10, 3

// Client reads flows.
type Client struct {
	Maestro   *maestro.Client
	AzDO      *azdo.Client
	GitHub    *ghactions.Client
	IsIgnored func(check string) bool // by every merge policy
}

// Row has the fields of diagnose.FlowRow.
type Row struct {
	maestro.SubscriptionHealth
	CommitsBehind *int
	CommitsNote   string
	Commits       []ghactions.CommitSummary
	Validation    []string
}

// onGitHub keeps another host's path from being taken for a repository there.
func onGitHub(address string) bool {
	return strings.HasPrefix(strings.ToLower(address), "https://github.com/")
}

// CountCommits says how far the applied build is behind the latest.
func (c Client) CountCommits(ctx context.Context, row *Row, details bool) {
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
		opts := &ghactions.CompareOptions{}
		if details {
			opts.Commits = commitsShown
		}
		comparison, err := c.GitHub.Compare(ctx, row.SourceRepository, applied.Commit, latest.Commit, opts)
		switch {
		case errors.Is(err, ghactions.ErrNotFound):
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

const closedButTracked = "The pull request is closed or merged, yet Maestro still tracks it. " +
	"If it was merged, only the bookkeeping is behind."

// CheckPullRequest says whether something holds up a flow's open pull request.
func (c Client) CheckPullRequest(ctx context.Context, row *Row) {
	setStale := func(state maestro.State, reason string) { row.State, row.Stale, row.Reason = state, true, reason }
	if !onGitHub(row.PullRequest.URL) {
		row.Reason += " Its checks are not read, since it is not on GitHub."
		return
	}
	head, err := c.GitHub.Commit(ctx, row.PullRequest.URL)
	if err == nil && head.PullRequest == nil {
		err = ghactions.ErrNotFound
	}
	switch {
	case errors.Is(err, ghactions.ErrNotFound) || errors.Is(err, ghactions.ErrNotAllowed):
		row.Reason += " Its checks are not read, since it is private or not allowed."
		return
	case err != nil:
		setStale(maestro.Unknown, row.Reason+" Its checks could not be read.")
		row.Error = logtext.Field(fmt.Sprintf("The pull request could not be read: %v", err))
		return
	}
	var failing []string
	pending := 0
	for _, check := range head.Checks {
		switch result := github.ResultOf(check.Conclusion); {
		case c.IsIgnored(check.Name) || slices.Contains(row.IgnoredChecks, check.Name):
		case result == ci.Running:
			pending++
		case result == ci.Failed || result == ci.Cancelled:
			failing = append(failing, logtext.Cut(check.Name, 80))
		}
	}
	switch {
	case !head.PullRequest.Open:
		setStale(maestro.Stuck, closedButTracked)
	case head.PullRequest.Conflicts:
		setStale(maestro.Conflict, "The pull request has merge conflicts.")
	case len(failing) > 0:
		setStale(maestro.PRFailing, "The pull request fails "+english.Some(names.Distinct(failing), maxCheckNames)+".")
	case len(head.Gaps) > 0:
		setStale(maestro.Unknown, row.Reason+" Not all of its checks could be read.")
		row.Error = logtext.Field(head.Gaps[0])
	case pending > 0:
		row.Reason += " Pending: " + english.Count(pending, "check") + "."
	}
}

// Validate checks Maestro's bookkeeping, which can miss a merge, against the target itself.
func (c Client) Validate(ctx context.Context, row *Row) {
	if !onGitHub(row.TargetRepository) {
		row.Validation = []string{"The target is not on GitHub, and so was not checked."}
		return
	}
	if row.CodeFlow && row.TargetDirectory != "" {
		row.Validation = append(row.Validation, c.checkManifest(ctx, row))
	}
	row.Validation = append(row.Validation, c.findMerge(ctx, row))
}

// checkManifest makes the row current if the VMR has the latest build's commit.
func (c Client) checkManifest(ctx context.Context, row *Row) string {
	type folder struct{ Path, CommitSHA string }
	var manifest struct{ Repositories []folder }
	content, err := c.GitHub.File(ctx, row.TargetRepository, row.TargetBranch, "src/source-manifest.json")
	if err == nil {
		err = json.Unmarshal([]byte(strings.TrimPrefix(string(content), "\uFEFF")), &manifest)
	}
	if err != nil {
		return logtext.Field(fmt.Sprintf("The VMR's source manifest could not be read: %v.", err))
	}
	at := slices.IndexFunc(manifest.Repositories, func(f folder) bool { return strings.EqualFold(f.Path, row.TargetDirectory) })
	if at < 0 {
		return "The VMR's source manifest does not list " + row.TargetDirectory + "."
	}
	switch held := manifest.Repositories[at].CommitSHA; {
	case strings.EqualFold(held, row.LatestBuild.Commit):
		row.State, row.Stale, row.Reason = maestro.Current, false, "The latest build has arrived, though Maestro has not recorded it."
		row.CommitsBehind = new(0)
		return "The VMR holds the latest build's commit."
	case row.LastAppliedBuild != nil && strings.EqualFold(held, row.LastAppliedBuild.Commit):
		return "The VMR holds the applied build's commit, so the lag is real."
	default:
		return fmt.Sprintf("The VMR holds %.10s, which is the commit of neither the applied build nor the latest.", logtext.Clean(held))
	}
}

// findMerge looks for a pull request that was merged after the latest build
// existed. One from before may be that of the applied build itself.
func (c Client) findMerge(ctx context.Context, row *Row) string {
	merged, err := c.GitHub.MergedPullRequests(ctx, row.TargetRepository, row.TargetBranch)
	if err != nil {
		return logtext.Field(fmt.Sprintf("The target's merged pull requests could not be read: %v.", err))
	}
	title := " from " + strings.TrimPrefix(strings.ToLower(row.SourceRepository), "https://github.com/")
	for _, pr := range merged.Results {
		ofFlow := slices.Contains(SubscriptionsIn(pr.Body), row.ID) || strings.HasSuffix(strings.ToLower(pr.Title), title)
		if ofFlow && pr.MergedAt.After(row.LatestBuild.DateProduced) {
			return fmt.Sprintf("%s was merged on %s, after the latest build: Maestro may have missed that.", pr.URL, day(pr.MergedAt))
		}
	}
	return "None of the target's recent merges is of this flow and newer than its latest build."
}
