package maestro

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/parallel"
)

// SubscriptionHealth is a subscription, and where it stands.
type SubscriptionHealth struct {
	Subscription
	State  State  `json:"state"`
	Reason string `json:"reason"`
	// Stale is true if someone should look: the flow is blocked or overdue, or
	// its state is unknown. Being behind is not enough.
	Stale bool `json:"stale"`
	// BuildsBehind counts the source's builds on the channel since the applied one. Nil is unknown.
	BuildsBehind *int `json:"buildsBehind"`
	// MoreBehind is true if the counting stopped early.
	MoreBehind    bool          `json:"moreBehind,omitempty"`
	LatestBuild   *BuildSummary `json:"latestBuild,omitempty"`
	PullRequest   *PullRequest  `json:"pullRequest,omitempty"`
	LatestOutcome *Outcome      `json:"latestOutcome,omitempty"` // of a build that is not yet applied
	// Error says which look-up failed.
	Error string `json:"error,omitempty"`
}

// HealthOptions selects the subscriptions to assess.
type HealthOptions struct {
	MaxResults int // default 500
	// The filters are parts of a name, in any letter case.
	ChannelFilter, SourceFilter string
	// Progress is told for how many sources the builds have been read.
	Progress func(done, total int64)
}

// Health assesses the subscriptions into a repository, disabled ones included,
// by what Maestro alone knows. A look-up that fails spoils only the rows that
// need it. The package diagnose adds commit counts and pull requests' checks.
func (c *Client) Health(ctx context.Context, targetRepository string, opts *HealthOptions) (*List[SubscriptionHealth], error) {
	opts = cmp.Or(opts, &HealthOptions{})
	top, err := resolveTop(ctx, opts.MaxResults, 500)
	if err != nil {
		return nil, err
	}
	target, err := parseRepository(targetRepository)
	if err != nil {
		return nil, err
	}
	query := url.Values{"targetRepository": {target}}
	listed, hint, err := respelled(ctx, c, query, func() ([]wireSubscription, error) { return c.fetchSubscriptions(ctx, query) })
	if err != nil {
		return nil, err
	}
	none := "No subscription targets " + shown(target) + "."
	if len(listed) > 0 {
		none = "The filters match none of " + english.Count(len(listed), "subscription") + "."
	}
	// The filter is a part of the stored URL, or the repository in another spelling.
	whole, _ := parseRepository(opts.SourceFilter)
	chosen := listOf(slices.DeleteFunc(listed, func(w wireSubscription) bool {
		return !containsFold(w.Channel.Name, opts.ChannelFilter) || !(containsFold(w.SourceRepository, opts.SourceFilter) || (whole != "" && strings.EqualFold(w.SourceRepository, whole)))
	}), top, "subscriptions", "filter by channel or source").ifEmpty(none, hint)
	rows, err := c.assess(ctx, chosen.Results, opts.Progress)
	if err != nil {
		return nil, err
	}
	if err := c.readBatchPolicies(ctx, chosen.Results, rows); err != nil {
		return nil, err
	}
	return &List[SubscriptionHealth]{Results: rows, Truncated: chosen.Truncated, Note: chosen.Note}, nil
}

// readBatchPolicies gives each open batch the checks that its branch ignores.
// If they cannot be read, every check counts, which hides no failure.
func (c *Client) readBatchPolicies(ctx context.Context, subscriptions []wireSubscription, rows []SubscriptionHealth) error {
	batches := map[string][]int{}
	for i, w := range subscriptions {
		if w.Policy.Batchable && rows[i].State == PROpen {
			batches[w.TargetBranch] = append(batches[w.TargetBranch], i)
		}
	}
	_, err := parallel.Map(ctx, slices.Collect(maps.Values(batches)), requestsAtOnce, nil, func(batch []int) (struct{}, error) {
		policies, _ := c.mergePolicies(ctx, subscriptions[batch[0]])
		for _, i := range batch {
			rows[i].IgnoredChecks = ignoredChecks(policies)
		}
		return struct{}{}, nil
	})
	return err
}

// assess shares every look-up that it can, and asks about pull requests and
// outcomes only for the subscriptions that are behind.
func (c *Client) assess(ctx context.Context, subscriptions []wireSubscription, progress func(done, total int64)) ([]SubscriptionHealth, error) {
	all := each(subscriptions, func(w wireSubscription) *evidence { return &evidence{wireSubscription: w} })
	if err := c.readNewerBuilds(ctx, all, progress); err != nil {
		return nil, err
	}
	if behind := slices.DeleteFunc(slices.Clone(all), func(e *evidence) bool { return !e.Enabled || len(e.newer) == 0 }); len(behind) > 0 {
		if err := parallel.Do(ctx, func() { c.readPullRequests(ctx, behind) }, func() { c.readOutcomes(ctx, behind) }); err != nil {
			return nil, err
		}
	}
	now := c.now()
	return each(all, func(e *evidence) SubscriptionHealth { return e.judge(now) }), nil
}

// inGroups calls work once for the entries that share a key, several groups at a time.
func inGroups[Key comparable](ctx context.Context, all []*evidence, progress func(done, total int64), keyOf func(*evidence) Key, work func(Key, []*evidence)) error {
	var keys []Key
	groups := map[Key][]*evidence{}
	for _, e := range all {
		key := keyOf(e)
		if groups[key] == nil {
			keys = append(keys, key)
		}
		groups[key] = append(groups[key], e)
	}
	_, err := parallel.Map(ctx, keys, requestsAtOnce, progress, func(key Key) (struct{}, error) {
		work(key, groups[key])
		return struct{}{}, nil
	})
	return err
}

// earliestApplied is zero if none has a build applied. all is false if any has none.
func earliestApplied(group []*evidence) (earliest time.Time, all bool) {
	all = true
	for _, e := range group {
		switch applied := e.LastAppliedBuild; {
		case applied == nil || applied.DateProduced.IsZero():
			all = false
		case earliest.IsZero() || applied.DateProduced.Before(earliest):
			earliest = applied.DateProduced.Time
		}
	}
	return earliest, all
}

func (c *Client) readNewerBuilds(ctx context.Context, all []*evidence, progress func(done, total int64)) error {
	type source struct {
		repository string
		channel    int
	}
	return inGroups(ctx, all, progress, func(e *evidence) source { return source{e.SourceRepository, e.Channel.ID} }, func(s source, group []*evidence) {
		// Without both filters, the service would list everyone's builds.
		builds, more, err := []wireBuild(nil), false, errors.New("the subscription names no channel or no source")
		if s.channel != 0 && s.repository != "" {
			query := url.Values{"repository": {s.repository}, "channelId": {strconv.Itoa(s.channel)}}
			earliest, allApplied := earliestApplied(group)
			if allApplied {
				query.Set("notBefore", earliest.Format(time.RFC3339))
			}
			builds, more, err = c.fetchBuilds(ctx, query, maxPerPage, func(read []wireBuild) bool {
				return earliest.IsZero() || len(read) == 0 || read[len(read)-1].DateProduced.Before(earliest)
			})
		}
		for _, e := range group {
			if e.buildsErr = err; err == nil {
				e.newer = slices.DeleteFunc(slices.Clone(builds), func(b wireBuild) bool { return !isNewer(b, e.LastAppliedBuild) })
				e.moreNewer = more && len(e.newer) == len(builds)
			}
		}
	})
}

// isNewer lets ids decide within one second, to which the service rounds its dates.
func isNewer(b wireBuild, applied *wireBuild) bool {
	if applied == nil {
		return true
	}
	if applied.DateProduced.IsZero() {
		return b.ID > applied.ID
	}
	return b.ID != applied.ID && cmp.Or(b.DateProduced.Compare(applied.DateProduced.Time), cmp.Compare(b.ID, applied.ID)) > 0
}

func (c *Client) readPullRequests(ctx context.Context, behind []*evidence) {
	tracked, err := c.fetchPullRequests(ctx)
	var codeflows []*evidence
	for _, e := range behind {
		if e.pullRequest, e.pullRequestErr = pullRequestOf(tracked, e.ID), err; e.pullRequest != nil && e.vmr().branch != "" {
			codeflows = append(codeflows, e)
		}
	}
	// Only this route tells whether Maestro's own check finds a conflict.
	_ = inGroups(ctx, codeflows, nil, (*evidence).vmr, func(vmr vmrBranch, group []*evidence) {
		listed, err := c.fetchCodeflows(ctx, url.Values{"repositoryUrl": {vmr.repository}, "branch": {vmr.branch}})
		conflicts := map[string]bool{}
		for _, w := range listed {
			for _, flow := range []*Flow{w.ForwardFlow.describe(), w.Backflow.describe()} {
				if flow != nil && flow.Conflict {
					conflicts[flow.SubscriptionID] = true
				}
			}
		}
		for _, e := range group {
			if e.conflict = conflicts[strings.ToLower(e.ID)]; !errors.Is(err, ErrNotFound) {
				e.conflictErr = err
			}
		}
	})
}

type vmrBranch struct{ repository, branch string }

// vmr has no branch unless the subscription is a code flow.
func (e *evidence) vmr() vmrBranch {
	switch {
	case !e.SourceEnabled:
		return vmrBranch{}
	case e.SourceDirectory != "":
		return vmrBranch{e.SourceRepository, e.newer[0].branch()}
	}
	return vmrBranch{e.TargetRepository, e.TargetBranch}
}

// readOutcomes asks once for the whole target, and singly only for what that leaves open.
func (c *Client) readOutcomes(ctx context.Context, behind []*evidence) {
	const mostAtOnce = 1000
	open := behind
	if len(behind) > 1 {
		query := url.Values{"search": {behind[0].TargetRepository}}
		if earliest, all := earliestApplied(behind); all {
			query.Set("after", earliest.Format(time.RFC3339))
		}
		outcomes, err := c.fetchOutcomes(ctx, query, mostAtOnce)
		open = slices.DeleteFunc(slices.Clone(behind), func(e *evidence) bool {
			return e.takeOutcome(outcomes) || (err == nil && len(outcomes) < mostAtOnce)
		})
	}
	_, _ = parallel.Map(ctx, open, requestsAtOnce, nil, func(e *evidence) (bool, error) {
		var outcomes []Outcome
		outcomes, e.outcomeErr = c.fetchOutcomes(ctx, url.Values{"subscriptionId": {e.ID}}, 1)
		return e.takeOutcome(outcomes), nil
	})
}

// takeOutcome reports whether the list has an outcome of the subscription. It
// keeps the latest, unless that is about a build that has been applied since.
func (e *evidence) takeOutcome(newestFirst []Outcome) bool {
	at := slices.IndexFunc(newestFirst, func(o Outcome) bool { return strings.EqualFold(o.SubscriptionID, e.ID) })
	if at < 0 {
		return false
	}
	o, applied := newestFirst[at], e.LastAppliedBuild
	if applied == nil || o.BuildID > applied.ID || e.place(o.BuildID) >= 0 || (o.BuildID == 0 && o.Date.After(applied.DateProduced.Time)) {
		o.SourceRepository, o.TargetRepository, o.TargetBranch = "", "", "" // the row says it
		e.outcome = &o
	}
	return true
}
