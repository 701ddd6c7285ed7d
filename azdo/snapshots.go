package azdo

import (
	"cmp"
	"context"
	"iter"
	"net/url"

	"github.com/hlx-ci/hlx/internal/lists"
)

// Snapshots is [Client.Builds] for a program that goes on to read the builds, and so need not ask for each again.
// It gives one page for each request, up to MaxResults builds in all, and ends after an error.
// A page is Truncated if there are more builds after it.
func (c *Client) Snapshots(ctx context.Context, opts *BuildsOptions) iter.Seq2[*List[*Snapshot], error] {
	opts = cmp.Or(opts, &BuildsOptions{})
	return func(yield func(*List[*Snapshot], error) bool) {
		top, topErr := resolveTop(ctx, opts.MaxResults, defaultMaxBuilds)
		query, queryErr := opts.query(ctx)
		p, err := c.projectAt(ctx, "", Ref{})
		if err = cmp.Or(topErr, queryErr, err); err != nil {
			yield(nil, err)
			return
		}
		p.snapshots(ctx, query, top)(yield)
	}
}

func (p project) snapshots(ctx context.Context, query url.Values, top int) iter.Seq2[*List[*Snapshot], error] {
	address := func(query url.Values) string { return p.route("build/builds", query) }
	describe := func(w wireBuild) *Snapshot { return p.snapshotOf(w, Ref{Build: int(w.ID)}) }
	return func(yield func(*List[*Snapshot], error) bool) {
		left := top
		for page, err := range tokenPages[wireBuild](ctx, p.client, address, query, top, finishedBuild) {
			if err != nil {
				yield(nil, err)
				return
			}
			list := &List[*Snapshot]{Results: lists.Map(lists.First(page.Results, left), describe)}
			list.Truncated = page.Truncated || len(page.Results) > left
			if left -= len(list.Results); !yield(list, nil) || left == 0 {
				return
			}
		}
	}
}
