package maestro

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/hlx-ci/hlx/internal/httpx"
)

// PullRequest is one that Maestro has opened and still tracks.
type PullRequest struct {
	URL          string    `json:"url"`
	Channel      string    `json:"channel,omitempty"`
	TargetBranch string    `json:"targetBranch,omitempty"`
	HeadBranch   string    `json:"headBranch,omitempty"`
	CodeFlow     bool      `json:"codeFlow,omitempty"`
	Created      time.Time `json:"created,omitzero"`
	LastUpdate   time.Time `json:"lastUpdate,omitzero"`
	LastCheck    time.Time `json:"lastCheck,omitzero"`
	NextCheck    time.Time `json:"nextCheck,omitzero"`
	// Updates has several entries for batched subscriptions.
	Updates []Update `json:"updates,omitempty"`
}

// Update is what one subscription has put into a pull request.
type Update struct {
	SubscriptionID   string `json:"subscriptionId"`
	SourceRepository string `json:"sourceRepository"`
	BuildID          int    `json:"buildId"`
	// NextBuildID waits until the pull request may be updated.
	NextBuildID int `json:"nextBuildId,omitempty"`
}

func (w wirePullRequest) describe() PullRequest {
	pr := PullRequest{
		URL: link(w.URL), Channel: shown(w.Channel.Name), TargetBranch: shown(w.TargetBranch), HeadBranch: shown(w.HeadBranch), CodeFlow: w.SourceEnabled,
		Created: w.CreationDate.Time, LastUpdate: w.LastUpdate.Time, LastCheck: w.LastCheck.Time, NextCheck: w.NextCheck.Time,
	}
	for _, u := range w.Updates {
		id := strings.ToLower(u.SubscriptionID)
		pr.Updates = append(pr.Updates, Update{shown(id), shown(u.SourceRepository), u.BuildID, w.NextBuildsToApply[id]})
	}
	return pr
}

// serves looks beyond the id, which for a batch is no subscription's.
func (w wirePullRequest) serves(subscription string) bool {
	for _, u := range w.Updates {
		if strings.EqualFold(u.SubscriptionID, subscription) {
			return true
		}
	}
	return strings.EqualFold(w.ID, subscription) || w.NextBuildsToApply[strings.ToLower(subscription)] > 0
}

func pullRequestOf(all []wirePullRequest, subscription string) *PullRequest {
	if at := slices.IndexFunc(all, func(w wirePullRequest) bool { return w.serves(subscription) }); at >= 0 {
		return new(all[at].describe())
	}
	return nil
}

func (c *Client) fetchPullRequests(ctx context.Context) ([]wirePullRequest, error) {
	return get[[]wirePullRequest](ctx, c, read{path: "/pull-requests/tracked", lifetime: flowLifetime})
}

// PullRequestsOptions selects pull requests.
type PullRequestsOptions struct {
	MaxResults int // default 200
	Channel    string
}

// PullRequests lists those that Maestro tracks, for code flow and for plain
// dependency updates, the most recently updated first.
func (c *Client) PullRequests(ctx context.Context, opts *PullRequestsOptions) (*List[PullRequest], error) {
	opts = cmp.Or(opts, &PullRequestsOptions{})
	top, err := resolveTop(ctx, opts.MaxResults, usualCount)
	if err != nil {
		return nil, err
	}
	query := url.Values{}
	channel, err := c.setChannel(ctx, query, opts.Channel)
	if err != nil {
		return nil, err
	}
	listed, err := c.fetchPullRequests(ctx)
	if err != nil {
		return nil, err
	}
	if channel.ID != 0 {
		// A batch may name no channel, or only one of its subscriptions'.
		var subscriptions []wireSubscription
		if slices.ContainsFunc(listed, func(w wirePullRequest) bool { return w.Channel.ID == 0 || len(w.Updates) > 1 }) {
			if subscriptions, err = c.fetchSubscriptions(aside(ctx), query); err != nil {
				return nil, err
			}
		}
		listed = slices.DeleteFunc(listed, func(w wirePullRequest) bool {
			return w.Channel.ID != channel.ID && !slices.ContainsFunc(subscriptions, func(s wireSubscription) bool { return w.serves(s.ID) })
		})
	}
	all := each(listed, wirePullRequest.describe)
	slices.SortFunc(all, func(a, b PullRequest) int {
		return cmp.Or(b.LastUpdate.Compare(a.LastUpdate), cmp.Compare(a.URL, b.URL))
	})
	return listOf(all, top, "pull requests", "name a channel").ifEmpty("No such pull request is tracked."), nil
}

// Tracked is a subscription's pull request, if it has one.
type Tracked struct {
	SubscriptionID string       `json:"subscriptionId"`
	PullRequest    *PullRequest `json:"pullRequest"`
	Note           string       `json:"note,omitempty"` // set if there is none
}

// TrackedPullRequest finds the open pull request of a subscription. Having none is no error.
func (c *Client) TrackedPullRequest(ctx context.Context, subscription string) (*Tracked, error) {
	id, err := ParseSubscriptionID(subscription)
	if err != nil {
		return nil, err
	}
	switch w, err := get[wirePullRequest](ctx, c, read{path: "/pull-requests/tracked/subscription/" + id, lifetime: flowLifetime}); {
	case err == nil && w.URL != "":
		return &Tracked{SubscriptionID: id, PullRequest: new(w.describe())}, nil
	case err != nil && !errors.Is(err, ErrNotFound) && !errors.Is(err, httpx.ErrNoContent):
		return nil, err
	}
	// The same 404 is given for a mistyped id.
	s, err := c.fetchSubscription(aside(ctx), id, flowLifetime)
	if err != nil {
		return nil, err
	}
	if s.Policy.Batchable {
		all, err := c.fetchPullRequests(ctx)
		if err != nil {
			return nil, err
		}
		if pr := pullRequestOf(all, id); pr != nil {
			return &Tracked{SubscriptionID: id, PullRequest: pr}, nil
		}
	}
	return &Tracked{SubscriptionID: id, Note: "No pull request is tracked for this subscription."}, nil
}
