package maestro

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/httpx"
	"github.com/hlx-ci/hlx/internal/names"
	"github.com/hlx-ci/hlx/internal/param"
	"github.com/hlx-ci/hlx/internal/replicas"
)

// Trigger is the answer to a trigger, sent or held back.
type Trigger struct {
	// Triggered is false if the same trigger was sent less than two minutes ago.
	Triggered      bool      `json:"triggered"`
	SubscriptionID string    `json:"subscriptionId,omitempty"`
	BuildID        int       `json:"buildId,omitempty"`
	Force          bool      `json:"force,omitempty"`
	TriggeredAt    time.Time `json:"triggeredAt"` // by this call or the earlier one
	CooldownUntil  time.Time `json:"cooldownUntil"`
	Message        string    `json:"message"`
}

// TriggerOptions names the build to flow: by its id, or as the newest of the
// subscription's own source on its own channel, both of which must then be given.
type TriggerOptions struct {
	BuildID                   int
	SourceRepository, Channel string
	// Force updates an open pull request whatever its checks say. In a code
	// flow, that can undo commits which people have pushed to it.
	Force bool
}

// TriggerSubscription asks Maestro to flow a build now. It first checks that
// the build is on the subscription's channel, since Maestro would accept it and
// do nothing. The request is sent at most once, and the same subscription,
// build and Force not again for two minutes by any process that shares [Options.Cache].
func (c *Client) TriggerSubscription(ctx context.Context, subscription string, opts *TriggerOptions) (*Trigger, error) {
	opts = cmp.Or(opts, &TriggerOptions{})
	s, err := c.fetchSubscription(ctx, subscription, uncached)
	if err != nil {
		return nil, err
	}
	if !s.Enabled {
		return nil, fault.Invalid("the subscription is disabled, so Maestro would refuse: enable it in the maestro-configuration repository first")
	}
	build, err := c.buildToFlow(ctx, s, opts)
	if err != nil {
		return nil, err
	}
	query := url.Values{"bar-build-id": {strconv.Itoa(build)}}
	if opts.Force {
		query.Set("force", "true")
	}
	t, err := c.fireOnce(ctx, "/subscriptions/"+s.ID+"/trigger", query,
		fmt.Sprintf("Maestro accepted the trigger of build %d for %s of %s. It works in the background: the subscription's outcomes will say how it ended.", build, shown(s.TargetBranch), shown(s.TargetRepository)))
	if err != nil {
		return nil, err
	}
	t.SubscriptionID, t.BuildID, t.Force = s.ID, build, opts.Force
	return t, nil
}

func (c *Client) buildToFlow(ctx context.Context, s wireSubscription, opts *TriggerOptions) (int, error) {
	source, channel := shown(s.SourceRepository), s.Channel.describe()
	if channel.ID == 0 {
		return 0, fault.Invalid("the subscription has no channel, so nothing can flow: give it one in the maestro-configuration repository")
	}
	named := url.Values{}
	if err := setRepository(named, "repository", opts.SourceRepository); err != nil {
		return 0, err
	}
	on, err := c.setChannel(ctx, named, opts.Channel)
	switch {
	case err != nil:
		return 0, err
	case named.Has("repository") && !strings.EqualFold(named.Get("repository"), s.SourceRepository), on.ID != 0 && on.ID != channel.ID:
		return 0, fault.Invalid(fmt.Sprintf("the subscription takes %s from %q, and nothing else: name those, or another subscription", source, channel.Name))
	case opts.BuildID != 0:
		return opts.BuildID, c.checkFlows(ctx, s, opts.BuildID)
	}
	latest, err := c.fetchLatest(ctx, url.Values{"repository": {s.SourceRepository}, "channelId": {strconv.Itoa(channel.ID)}}, uncached)
	switch {
	case err != nil:
		return 0, err
	case len(latest) == 0:
		return 0, fault.New(ErrNotFound, fmt.Sprintf("%s has no build on %q, so nothing was triggered: check its default channels", source, channel.Name))
	case names.Trim(opts.SourceRepository) == "" || on.ID == 0:
		return 0, fault.Invalid(fmt.Sprintf(
			"say which build to flow: give %s (the newest is %d), or both %s (%s) and %s (%q)",
			param.InError(ctx, "buildId"), latest[0].ID,
			param.InError(ctx, "sourceRepository"), source, param.InError(ctx, "channelName"), channel.Name))
	}
	return latest[0].ID, nil
}

func (c *Client) checkFlows(ctx context.Context, s wireSubscription, build int) error {
	w, err := c.fetchBuild(ctx, build, uncached)
	if err != nil {
		return err
	}
	b := w.describe()
	if !strings.EqualFold(w.GitHubRepository, s.SourceRepository) && !strings.EqualFold(w.AzureDevOpsRepository, s.SourceRepository) {
		return fault.Invalid(fmt.Sprintf("build %d is of %s, so nothing was triggered: give a build of %s", build, b.Repository, shown(s.SourceRepository)))
	}
	if !slices.ContainsFunc(b.Channels, func(on Channel) bool { return on.ID == s.Channel.ID }) {
		on := cmp.Or(english.Some(each(b.Channels, func(on Channel) string { return strconv.Quote(on.Name) }), 3), "no channel")
		return fault.Invalid(fmt.Sprintf("build %d is not on the subscription's channel %q but on %s, so nothing was triggered: give the channel's latest build", build, shown(s.Channel.Name), on))
	}
	return nil
}

// TriggerDailyUpdate starts every enabled daily subscription that is behind, in
// all repositories. It is sent at most once, as [Client.TriggerSubscription] is.
func (c *Client) TriggerDailyUpdate(ctx context.Context) (*Trigger, error) {
	token, err := c.token(ctx)
	if err != nil {
		return nil, err
	}
	// The POST is not repeated with az's token, so a read has to find out if darc's is refused.
	if token.chain != nil && token.Source == fromDarc {
		if err := c.Ping(ctx); err != nil {
			return nil, err
		}
	}
	return c.fireOnce(ctx, "/subscriptions/triggerDaily", nil,
		"Maestro accepted the trigger of the daily update, for every enabled daily subscription that is behind. Their outcomes will say how it ended.")
}

// fireOnce claims the cooldown before it sends, and gives it back only if the trigger certainly did not happen.
func (c *Client) fireOnce(ctx context.Context, path string, query url.Values, accepted string) (*Trigger, error) {
	token, err := c.token(ctx)
	if err != nil {
		return nil, err
	}
	action := c.service() + " " + path + "?" + query.Encode()
	won, until, err := c.cooldowns.Claim(ctx, action, cooldown)
	if errors.Is(err, replicas.ErrRestarted) {
		return nil, fault.New(err, fmt.Sprintf("nothing was triggered, since %v. Try again after %s UTC", err, until.UTC().Add(time.Second).Format(time.TimeOnly)))
	}
	if err != nil && c.server != nil {
		return nil, fault.New(err, fmt.Sprintf("nothing was triggered, since hlx cannot tell whether another replica has just done so: %v. Try again when Valkey is back. On the server, `hlx doctor` checks it and HLX_VALKEY_URL", err))
	}
	if err != nil {
		return nil, fmt.Errorf("nothing was triggered, since the cooldown could not be recorded: %w. Check that the cache's folder can be written", err)
	}
	until = until.UTC().Truncate(time.Second)
	t := &Trigger{Triggered: won, TriggeredAt: until.Add(-cooldown), CooldownUntil: until, Message: accepted}
	if !won {
		t.Message = fmt.Sprintf("Not sent again: this was already triggered at %s UTC, and its cooldown lasts until %s UTC.", t.TriggeredAt.Format(time.TimeOnly), until.Format(time.TimeOnly))
		return t, nil
	}
	sent, err := c.post(withToken(ctx, token), c.address(path, query))
	// The bookkeeping is owed even to a caller who has gone.
	ctx = context.WithoutCancel(ctx)
	if refused := httpx.StatusCode(err)/100 == 4; refused || !sent {
		_ = c.cooldowns.Release(ctx, action) // or else it runs out
		if errors.Is(err, ErrUnauthorized) {
			token.refuse(err)
			err = token.explain(err)
		}
		return nil, err
	}
	c.noteTrigger(ctx)
	if err != nil {
		return nil, fault.New(err, fmt.Sprintf("the trigger may have reached Maestro, so look at the outcomes before another try; its cooldown lasts until %s UTC. The error: %v", until.Format(time.TimeOnly), err))
	}
	return t, nil
}

// post reports sent as false only if that is certain.
func (c *Client) post(ctx context.Context, address string) (sent bool, err error) {
	var wanted, connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn: func(string) { wanted.Store(true) },
		GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	})
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, address, nil)
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return false, err
	}
	resp, err := c.api.Act(req)
	if err == nil {
		resp.Body.Close()
		return true, nil
	}
	// A caller's own transport may report no connections at all, which proves nothing.
	network, _ := errors.AsType[*net.OpError](err)
	heldBack := errors.Is(err, ErrRateLimited) && httpx.StatusCode(err) == 0
	unsent := !connected.Load() && (wanted.Load() || heldBack || (network != nil && network.Op == "dial"))
	return !unsent, err
}
