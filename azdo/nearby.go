package azdo

import (
	"cmp"
	"context"
	"net/url"
	"strconv"
	"strings"
	"time"
)

// NearbyOptions adjusts [Snapshot.Nearby].
type NearbyOptions struct {
	Branch string    // "main" or a full ref; by default all, those of pull requests too
	Until  time.Time // the latest time at which one was queued
	// AnyPipeline takes every pipeline of the build's repository, on GitHub or in Azure Repos.
	AnyPipeline bool
}

// Nearby returns the newest 100 other builds of the same pipeline, whether or not they have finished.
func (s *Snapshot) Nearby(ctx context.Context, opts *NearbyOptions) ([]*Snapshot, error) {
	return s.others(ctx, *cmp.Or(opts, &NearbyOptions{}), 100)
}

func (s *Snapshot) others(ctx context.Context, opts NearbyOptions, most int) (others []*Snapshot, err error) {
	query := url.Values{"definitions": {strconv.Itoa(s.Build.DefinitionID)}, "queryOrder": {queryOrders[0]}}
	if opts.AnyPipeline {
		query = url.Values{"repositoryId": {s.Build.Repository}, "repositoryType": {"GitHub"}, "queryOrder": {queryOrders[0]}}
	}
	if opts.AnyPipeline && s.Repo() != nil {
		query.Set("repositoryId", s.repository.ID)
		query.Set("repositoryType", azureReposType)
	}
	if opts.Branch != "" && !strings.HasPrefix(opts.Branch, "refs/") {
		opts.Branch = "refs/heads/" + opts.Branch
	}
	if opts.Branch != "" {
		query.Set("branchName", opts.Branch)
	}
	if !opts.Until.IsZero() {
		query.Set("maxTime", opts.Until.UTC().Format(time.RFC3339))
	}
	listed, err := pageByToken[wireBuild](ctx, s.client, func(query url.Values) string { return s.route("build/builds", query) }, query, most-1, finishedBuild)
	if err != nil {
		return nil, err
	}
	for _, w := range listed {
		isOfPipeline := opts.AnyPipeline || int(w.Definition.ID) == s.Build.DefinitionID
		if int(w.ID) != s.Build.ID && isOfPipeline && (opts.Branch == "" || w.SourceBranch == opts.Branch) {
			others = append(others, s.snapshotOf(w, Ref{Build: int(w.ID)}))
		}
	}
	return others, nil
}
