package azdo

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/internal/httpx"
)

// Siblings returns up to 25 other finished builds of the same pipeline on a branch, newest first.
func (s *Snapshot) Siblings(ctx context.Context, branch string) (others []*Snapshot, _ error) {
	branch = fullRef(branch)
	query := url.Values{"definitions": {fmt.Sprint(s.Build.DefinitionID)}, "branchName": {branch}, "queryOrder": {queryOrders[0]}}
	for page, err := range s.snapshots(ctx, query, 25) {
		if err != nil {
			return nil, err
		}
		others = append(others, page.Results...)
	}
	return slices.DeleteFunc(others, func(other *Snapshot) bool {
		b := other.Build
		isLike := b.DefinitionID == s.Build.DefinitionID && b.SourceBranch == shown(branch)
		return !isLike || b.ID == s.Build.ID || !b.Completed()
	}), nil
}

// Runs returns all of the build's test runs, with their failed counts as they are listed.
func (s *Snapshot) Runs(ctx context.Context) ([]TestRun, error) {
	listed, err := s.listRuns(ctx)
	if err != nil {
		return nil, err
	}
	runs := make([]TestRun, len(listed))
	for i, w := range listed {
		runs[i] = w.describe()
	}
	return runs, nil
}

// FindResults returns the results of a run whose test's name is wanted. No
// route finds a test by name, so of a run of 1,000 tests or more only those that
// did not pass are looked at, and withPassed is false. Of a theory that failed, it
// returns every row that was published.
func (s *Snapshot) FindResults(ctx context.Context, run TestRun, wanted func(name string) bool) (results []TestResult, withPassed bool, err error) {
	const maxListed = 5 * maxPageSize
	asked := slices.Concat(failedOutcomes, []string{"NotExecuted"})
	if withPassed = run.TotalTests < maxPageSize; withPassed {
		asked = append(asked, "Passed")
	}
	listed, err := s.listResults(ctx, wireRun{ID: wireNumber(run.ID), State: run.State}, asked, maxListed)
	if err != nil {
		return nil, false, err
	} else if len(listed) > maxListed {
		return nil, false, fmt.Errorf("the run %s has too many results that did not pass", run.Name)
	}
	// A publisher may count its passes and not list them.
	withPassed = withPassed && (run.PassedTests == 0 || slices.ContainsFunc(listed, wireResult.passed))
	listed = slices.DeleteFunc(listed, func(w wireResult) bool { return !wanted(w.name()) })
	_, err = s.addDetails(ctx, listed)
	for _, w := range listed {
		results = append(results, w.describeRows()...)
	}
	return results, withPassed, err
}

// Serves reports whether a link is to Azure DevOps: the public service, or the one configured.
func (c *Client) Serves(link string) bool {
	u, err := httpx.ParseURL(link)
	if err != nil {
		return false
	}
	host := strings.ToLower(u.Hostname())
	return host == "dev.azure.com" || strings.HasSuffix(host, ".visualstudio.com") || c.api.IsOwn(link)
}
