package diagnose

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hlx-ci/hlx/internal/logtext"
	"github.com/hlx-ci/hlx/maestro"
)

// validate checks Maestro's bookkeeping, which can miss a merge, against the target itself.
func (c *Client) validate(ctx context.Context, row *FlowRow) {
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
func (c *Client) checkManifest(ctx context.Context, row *FlowRow) string {
	type folder struct{ Path, CommitSHA string }
	var manifest struct{ Repositories []folder }
	content, err := c.github.File(ctx, row.TargetRepository, row.TargetBranch, "src/source-manifest.json")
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
func (c *Client) findMerge(ctx context.Context, row *FlowRow) string {
	merged, err := resultsOf(c.github.MergedPullRequests(ctx, row.TargetRepository, row.TargetBranch))
	if err != nil {
		return logtext.Field(fmt.Sprintf("The target's merged pull requests could not be read: %v.", err))
	}
	title := " from " + strings.TrimPrefix(strings.ToLower(row.SourceRepository), "https://github.com/")
	for _, pr := range merged {
		ofFlow := slices.Contains(subscriptionsIn(pr.Body), row.ID) || strings.HasSuffix(strings.ToLower(pr.Title), title)
		if ofFlow && pr.MergedAt.After(row.LatestBuild.DateProduced) {
			return fmt.Sprintf("%s was merged on %s, after the latest build: Maestro may have missed that.", pr.URL, pr.MergedAt.Format(time.DateOnly))
		}
	}
	return "None of the target's recent merges is of this flow and newer than its latest build."
}
