package maestro

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/httpx"
)

// Subscription carries a repository's builds on a channel into a branch of another.
type Subscription struct {
	ID               string `json:"subscriptionId"`
	SourceRepository string `json:"sourceRepository"`
	TargetRepository string `json:"targetRepository,omitempty"`
	TargetBranch     string `json:"targetBranch"`
	Channel          string `json:"channel"`
	ChannelID        int    `json:"channelId,omitempty"`
	Enabled          bool   `json:"enabled"`
	// UpdateFrequency is none, everyBuild, twiceDaily, everyDay, everyWeek, everyTwoWeeks or everyMonth.
	UpdateFrequency string `json:"updateFrequency,omitempty"`
	// Batchable subscriptions share one pull request, and the target branch's merge policies.
	Batchable bool `json:"batchable,omitempty"`
	// CodeFlow moves sources as well as versions: into the VMR's
	// TargetDirectory, or back out of its SourceDirectory.
	CodeFlow        bool   `json:"codeFlow,omitempty"`
	SourceDirectory string `json:"sourceDirectory,omitempty"`
	TargetDirectory string `json:"targetDirectory,omitempty"`
	// LastAppliedBuild moves when a pull request merges, not when it opens.
	LastAppliedBuild *BuildSummary `json:"lastAppliedBuild,omitempty"`
	// IgnoredChecks do not hold up a merge. Those of a batch are filled only by
	// [Client.Subscription], and by [Client.Health] while its pull request is open.
	IgnoredChecks []string `json:"ignoredChecks,omitempty"`
	// Only [Client.Subscription] fills these two. MergePolicies is empty if
	// Maestro merges nothing by itself, and nil if that could not be read.
	MergePolicies  []string `json:"mergePolicies,omitzero"`
	ExcludedAssets []string `json:"excludedAssets,omitempty"`
}

func (w wireSubscription) describe() Subscription {
	s := Subscription{
		ID: shown(strings.ToLower(w.ID)), SourceRepository: shown(w.SourceRepository), TargetRepository: shown(w.TargetRepository), TargetBranch: shown(w.TargetBranch),
		Channel: shown(w.Channel.Name), ChannelID: w.Channel.ID, Enabled: w.Enabled, UpdateFrequency: shown(w.Policy.UpdateFrequency), Batchable: w.Policy.Batchable,
		CodeFlow: w.SourceEnabled, SourceDirectory: shown(w.SourceDirectory), TargetDirectory: shown(w.TargetDirectory), IgnoredChecks: ignoredChecks(w.Policy.MergePolicies),
	}
	if w.LastAppliedBuild != nil {
		s.LastAppliedBuild = new(w.LastAppliedBuild.summarize())
	}
	return s
}

// SubscriptionsOptions selects subscriptions. Every filter that is set must match.
type SubscriptionsOptions struct {
	MaxResults                         int // default 200
	SourceRepository, TargetRepository string
	Channel                            string
	TargetBranch                       string // in any letter case
	IncludeDisabled                    bool
}

// fetchSubscriptions sorts them, since the service does not.
func (c *Client) fetchSubscriptions(ctx context.Context, query url.Values) ([]wireSubscription, error) {
	listed, err := get[[]wireSubscription](ctx, c, read{path: "/subscriptions", query: query, lifetime: flowLifetime})
	slices.SortFunc(listed, func(a, b wireSubscription) int {
		return cmp.Or(cmp.Compare(a.TargetRepository, b.TargetRepository), cmp.Compare(a.TargetBranch, b.TargetBranch),
			cmp.Compare(a.SourceRepository, b.SourceRepository), cmp.Compare(a.Channel.Name, b.Channel.Name), cmp.Compare(a.ID, b.ID))
	})
	return listed, err
}

// Subscriptions lists the enabled subscriptions, by target.
func (c *Client) Subscriptions(ctx context.Context, opts *SubscriptionsOptions) (*List[Subscription], error) {
	opts = cmp.Or(opts, &SubscriptionsOptions{})
	query := url.Values{}
	top, err := resolveTop(ctx, opts.MaxResults, usualCount)
	if err = cmp.Or(err, setRepository(query, "sourceRepository", opts.SourceRepository), setRepository(query, "targetRepository", opts.TargetRepository)); err != nil {
		return nil, err
	}
	if _, err := c.setChannel(ctx, query, opts.Channel); err != nil {
		return nil, err
	}
	listed, hint, err := respelled(ctx, c, query, func() ([]wireSubscription, error) { return c.fetchSubscriptions(ctx, query) })
	if err != nil {
		return nil, err
	}
	var kept []Subscription
	disabled := 0
	for _, w := range listed {
		switch branch := branchName(opts.TargetBranch); {
		case branch != "" && !strings.EqualFold(branchName(w.TargetBranch), branch):
		case !w.Enabled && !opts.IncludeDisabled:
			disabled++
		default:
			kept = append(kept, w.describe())
		}
	}
	list := listOf(kept, top, "subscriptions", "name a repository, a channel or a branch").ifEmpty("No subscription matches.", hint)
	if disabled > 0 {
		list.addNote(fmt.Sprintf("Left out: %s, which the target's subscription health shows.", english.Count(disabled, "disabled subscription")))
	}
	return list, nil
}

func (c *Client) fetchSubscription(ctx context.Context, subscription string, lifetime time.Duration) (wireSubscription, error) {
	id, err := ParseSubscriptionID(subscription)
	if err != nil {
		return wireSubscription{}, err
	}
	w, err := get[wireSubscription](ctx, c, read{path: "/subscriptions/" + id, lifetime: lifetime})
	if err == nil && w.ID == "" {
		err = emptyAnswer("/subscriptions/" + id)
	}
	w.ID = id
	return w, noSuchSubscription(err, id)
}

func noSuchSubscription(err error, id string) error {
	return notFoundAs(err, "Maestro has no subscription %s: list the target repository's subscriptions to find its id", id)
}

// Subscription describes one subscription, and where it stands.
func (c *Client) Subscription(ctx context.Context, subscription string) (*SubscriptionHealth, error) {
	w, err := c.fetchSubscription(ctx, subscription, flowLifetime)
	if err != nil {
		return nil, err
	}
	rows, err := c.assess(ctx, []wireSubscription{w}, nil)
	if err != nil {
		return nil, err
	}
	const maxExcluded = 100
	row := &rows[0]
	if policies, err := c.mergePolicies(ctx, w); err == nil {
		row.MergePolicies, row.IgnoredChecks = each(policies, func(p wirePolicy) string { return shown(p.Name) }), ignoredChecks(policies)
	}
	row.ExcludedAssets = each(w.ExcludedAssets[:min(len(w.ExcludedAssets), maxExcluded)], shown)
	if more := len(w.ExcludedAssets) - maxExcluded; more > 0 {
		row.ExcludedAssets = append(row.ExcludedAssets, fmt.Sprintf("and %d more", more))
	}
	return row, ctx.Err()
}

func (c *Client) mergePolicies(ctx context.Context, w wireSubscription) ([]wirePolicy, error) {
	policies := w.Policy.MergePolicies
	if w.Policy.Batchable {
		type wireBranch struct{ MergePolicies []wirePolicy }
		query := url.Values{"repository": {w.TargetRepository}, "branch": {w.TargetBranch}}
		branches, err := get[[]wireBranch](ctx, c, read{path: "/repo-config/repositories", query: query, lifetime: flowLifetime})
		if err != nil {
			return nil, err
		}
		for _, branch := range branches {
			policies = append(policies, branch.MergePolicies...)
		}
	}
	return policies, nil
}

// HistoryItem is a step that Maestro began. Whether it worked is in the [Outcome].
type HistoryItem struct {
	Timestamp time.Time `json:"timestamp,omitzero"`
	Action    string    `json:"action"`
	Error     string    `json:"error,omitempty"` // only an old item has one
}

// History lists what Maestro began for a subscription, newest first; by default 30 items.
func (c *Client) History(ctx context.Context, subscription string, opts *ListOptions) (*List[HistoryItem], error) {
	const maxPages = 10
	id, err := ParseSubscriptionID(subscription)
	if err != nil {
		return nil, err
	}
	top, err := fault.Limit(ctx, "count", cmp.Or(opts, &ListOptions{}).MaxResults, 30, maxPages*maxPerPage)
	if err != nil {
		return nil, err
	}
	// The items also have "success", which is false whatever happened.
	type wireItem struct {
		Timestamp            httpx.Time
		Action, ErrorMessage string
	}
	items, more, err := getPages(ctx, c, read{path: "/subscriptions/" + id + "/history", lifetime: flowLifetime}, top, maxPages, func(all []wireItem) bool { return len(all) >= top })
	if err != nil {
		return nil, noSuchSubscription(err, id)
	}
	list := &List[HistoryItem]{Truncated: more || len(items) > top, Results: each(items[:min(len(items), top)], func(w wireItem) HistoryItem {
		return HistoryItem{w.Timestamp.Time, shown(w.Action), shown(w.ErrorMessage)}
	})}
	if list.Truncated {
		list.Note = fmt.Sprintf("These are the newest %d items.", len(list.Results))
	}
	list.ifEmpty("The subscription has no history.").addNote("History says only what began: the subscription's outcomes say how it ended.")
	return list, nil
}
