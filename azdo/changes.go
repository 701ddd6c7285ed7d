package azdo

import (
	"cmp"
	"context"
	"net/url"
	"time"

	"github.com/hlx-ci/hlx/internal/httpx"
)

type wireChange struct {
	ID, Message, DisplayURI string
	Author                  wireIdentity
	Timestamp               httpx.Time
}

// Change is a commit that a build took in.
type Change struct {
	ID        string    `json:"id"`
	Message   string    `json:"message"`
	Author    Identity  `json:"author"`
	Timestamp time.Time `json:"timestamp,omitzero"`
	URL       string    `json:"url,omitempty"`
}

// Changes lists a build's commits; by default the first 20.
func (c *Client) Changes(ctx context.Context, build string, opts *ListOptions) (*List[Change], error) {
	top, err := resolveTop(ctx, cmp.Or(opts, &ListOptions{}).MaxResults, 20)
	if err != nil {
		return nil, err
	}
	s, err := c.Snapshot(ctx, build)
	if err != nil {
		return nil, err
	}
	changes, err := pageByToken[wireChange](ctx, c, s.address(s.part("changes")), url.Values{}, top, s.lifetime())
	isCut, err := acceptStart(changes, err)
	if err != nil {
		return nil, err
	}
	return listOf(ctx, changes, top, "changes", func(w wireChange) Change {
		return Change{ID: shown(w.ID), Message: shown(w.Message), Author: w.Author.identity(), Timestamp: w.Timestamp.Time, URL: link(w.DisplayURI)}
	}).noteCut(isCut), nil
}
