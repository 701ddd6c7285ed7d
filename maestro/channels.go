package maestro

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/hlx-ci/hlx/cache"
	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/httpx"
	"github.com/hlx-ci/hlx/internal/names"
)

// Channel is a label on builds that says what they are meant for.
type Channel struct {
	ID             int    `json:"id"`
	Name           string `json:"name"`
	Classification string `json:"classification,omitempty"`
}

func (w wireChannel) describe() Channel { return Channel{w.ID, shown(w.Name), shown(w.Classification)} }

// ChannelsOptions selects channels. Letter case is ignored.
type ChannelsOptions struct {
	MaxResults     int    // default 500
	Filter         string // a part of the name
	Classification string
	Compact        bool // leave out the classifications
}

func (c *Client) fetchChannels(ctx context.Context) ([]Channel, error) {
	listed, err := get[[]wireChannel](ctx, c, read{path: "/channels", lifetime: channelLifetime})
	channels := each(listed, wireChannel.describe)
	slices.SortFunc(channels, func(a, b Channel) int {
		return cmp.Or(cmp.Compare(strings.ToLower(a.Name), strings.ToLower(b.Name)), cmp.Compare(a.ID, b.ID))
	})
	return channels, err
}

// Channels lists channels by name.
func (c *Client) Channels(ctx context.Context, opts *ChannelsOptions) (*List[Channel], error) {
	opts = cmp.Or(opts, &ChannelsOptions{})
	top, err := resolveTop(ctx, opts.MaxResults, 500)
	if err != nil {
		return nil, err
	}
	all, err := c.fetchChannels(ctx)
	if err != nil {
		return nil, err
	}
	var kept []Channel
	for _, channel := range all {
		if class := names.Trim(opts.Classification); containsFold(channel.Name, opts.Filter) && (class == "" || strings.EqualFold(channel.Classification, class)) {
			if opts.Compact {
				channel.Classification = ""
			}
			kept = append(kept, channel)
		}
	}
	return listOf(kept, top, "channels", "give a filter").ifEmpty(fmt.Sprintf("None of the %d channels matches.", len(all))), nil
}

// Channel finds one channel by its id or name. If there is none, the error names the nearest.
func (c *Client) Channel(ctx context.Context, channel string) (*Channel, error) {
	typed := strings.Join(strings.Fields(strings.Trim(names.Trim(channel), "\"'`")), " ")
	if typed == "" {
		return nil, fault.Invalid("the channel is missing: give its id or its name, such as \".NET 10.0.1xx SDK\"")
	}
	id, notNumber := strconv.Atoi(typed)
	traced, trace := cache.WithTrace(ctx)
	matches := func(channel Channel) bool {
		return (notNumber == nil && channel.ID == id) || strings.EqualFold(strings.Join(strings.Fields(channel.Name), " "), typed)
	}
	all, err := c.fetchChannels(traced)
	// It may be newer than the cached list.
	if _, cached := trace.Fetched(); cached && !slices.ContainsFunc(all, matches) {
		all, err = c.fetchChannels(cache.WithRefresh(ctx))
	} else if cached {
		all, err = c.fetchChannels(ctx) // so that the caller's trace learns its age
	}
	if err != nil {
		return nil, err
	}
	if at := slices.IndexFunc(all, matches); at >= 0 {
		return &all[at], nil
	}
	if notNumber == nil || len(all) == 0 {
		return nil, fault.New(ErrNotFound, fmt.Sprintf("there is no channel %s: list the channels to find it", httpx.Quotable(typed)))
	}
	return nil, fault.New(ErrNotFound, fmt.Sprintf("there is no channel %q: did you mean %s?", httpx.Quotable(typed), nearestChannels(typed, all)))
}

func nearestChannels(typed string, all []Channel) string {
	candidates := each(all, func(channel Channel) string { return channel.Name })
	// "10 sdk" is far from every name by its letters, but its words are in few.
	withWords := slices.DeleteFunc(slices.Clone(candidates), func(name string) bool {
		return slices.ContainsFunc(strings.Fields(typed), func(word string) bool { return !containsFold(name, word) })
	})
	if len(withWords) > 0 {
		candidates = withWords
	}
	var nearest []string
	for len(nearest) < 3 && len(candidates) > 0 {
		best := names.Nearest(typed, candidates)
		nearest, candidates = append(nearest, strconv.Quote(best)), slices.DeleteFunc(candidates, func(name string) bool { return name == best })
	}
	return strings.Join(nearest, " or ")
}

// setChannel adds a filter, unless the text is blank. It returns the channel, or its zero value.
func (c *Client) setChannel(ctx context.Context, query url.Values, text string) (Channel, error) {
	if names.Trim(text) == "" {
		return Channel{}, nil
	}
	channel, err := c.Channel(aside(ctx), text)
	if err != nil {
		return Channel{}, err
	}
	query.Set("channelId", strconv.Itoa(channel.ID))
	return *channel, nil
}

// DefaultChannel says that the builds of a branch join a channel by themselves.
type DefaultChannel struct {
	ID         int    `json:"id"`
	Repository string `json:"repository"`
	Branch     string `json:"branch"` // or "-regex:" and a pattern
	Channel    string `json:"channel"`
	ChannelID  int    `json:"channelId"`
	Enabled    bool   `json:"enabled"`
}

// DefaultChannelsOptions selects default channels. Every filter that is set must match.
type DefaultChannelsOptions struct {
	MaxResults int // default 200
	Repository string
	Branch     string // in its exact letter case
}

func (c *Client) fetchDefaultChannels(ctx context.Context, query url.Values) ([]wireDefaultChannel, error) {
	return get[[]wireDefaultChannel](ctx, c, read{path: "/default-channels", query: query, lifetime: channelLifetime})
}

// DefaultChannels lists which branches publish to which channels.
func (c *Client) DefaultChannels(ctx context.Context, opts *DefaultChannelsOptions) (*List[DefaultChannel], error) {
	opts = cmp.Or(opts, &DefaultChannelsOptions{})
	query := url.Values{}
	top, err := resolveTop(ctx, opts.MaxResults, usualCount)
	if err = cmp.Or(err, setRepository(query, "repository", opts.Repository)); err != nil {
		return nil, err
	}
	if branch := branchName(opts.Branch); branch != "" {
		query.Set("branch", branch)
	}
	listed, hint, err := respelled(ctx, c, query, func() ([]wireDefaultChannel, error) { return c.fetchDefaultChannels(ctx, query) })
	if err != nil {
		return nil, err
	}
	all := each(listed, func(w wireDefaultChannel) DefaultChannel {
		return DefaultChannel{w.ID, shown(w.Repository), shown(w.Branch), shown(w.Channel.Name), w.Channel.ID, w.Enabled}
	})
	slices.SortFunc(all, func(a, b DefaultChannel) int {
		return cmp.Or(cmp.Compare(a.Repository, b.Repository), cmp.Compare(a.Branch, b.Branch), cmp.Compare(a.Channel, b.Channel))
	})
	return listOf(all, top, "default channels", "name a repository or a branch").ifEmpty("No default channel matches.", hint), nil
}
