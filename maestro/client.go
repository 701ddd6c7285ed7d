// Package maestro reads .NET's dependency flow from Maestro and its Build
// Asset Registry (BAR): subscriptions, channels, builds and the pull requests
// between them. Its only actions are the two triggers.
//
// A repository is "dotnet/runtime" or any URL of it, on GitHub or Azure Repos.
// A channel is its id, or its name in any letter case. A subscription is
// whatever [ParseSubscriptionID] accepts.
//
// Text in results has its control characters made inert and well-known secrets masked.
package maestro

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/hlx-ci/hlx/cache"
	"github.com/hlx-ci/hlx/internal/caller"
	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/httpx"
	"github.com/hlx-ci/hlx/internal/replicas"
)

const (
	publicBaseURL = "https://maestro.dot.net"
	publicAkaURL  = "https://aka.ms"

	requestsAtOnce = 16
)

// How long an answer stays good.
const (
	flowLifetime      = 5 * time.Minute
	freshnessLifetime = 10 * time.Minute
	channelLifetime   = 15 * time.Minute
	buildLifetime     = 30 * time.Minute
	uncached          = 0
)

// Errors to test for with [errors.Is].
var (
	ErrNotFound     = fault.ErrNotFound     // no such subscription, build, channel or link
	ErrUnauthorized = fault.ErrUnauthorized // a token is needed, or was refused
	ErrRateLimited  = fault.ErrRateLimited  // the message says when to try again
	ErrInvalidInput = fault.ErrInvalidInput // a mistake in the arguments
)

// Options configures a [Client]. The zero value asks the public service
// anonymously, which is enough only for [Client.BuildFreshness].
type Options struct {
	// BaseURL replaces https://maestro.dot.net.
	BaseURL string
	// AkaURL replaces https://aka.ms, where the links to daily builds are.
	AkaURL string
	// StorageOrigins may be the targets of those links, beside .NET's download hosts.
	StorageOrigins []string
	// Token is asked before each request. See [DefaultToken].
	Token func(context.Context) (Token, error)
	// Cache keeps answers, apart for each token, and the triggers' cooldowns.
	// Without one, a cooldown holds only for this client.
	Cache *cache.Store
	// MaxAge, if positive, shortens the life of every cached answer to at most this.
	MaxAge time.Duration
	// Now is the clock for schedules and ages. Nil means [time.Now].
	Now func() time.Time
	// Transport sends the requests. Retries and time limits are added above it.
	Transport http.RoundTripper
}

// Client talks to one Maestro service. It is safe for concurrent use.
type Client struct {
	api *httpx.Client
	// patient is for flow graphs, over which the service stays silent for long.
	patient     *httpx.Client
	links       *links
	tokenSource func(context.Context) (Token, error)
	store       *cache.Store
	server      replicas.Server // nil unless replicas share one
	cooldowns   cooldowns
	maxAge      time.Duration
	now         func() time.Time
}

// New returns a client. It makes no request, and opts may be nil.
func New(opts *Options) (*Client, error) {
	opts = cmp.Or(opts, &Options{})
	if opts.MaxAge < 0 {
		return nil, fault.Invalid(fmt.Sprintf("MaxAge is %v: give a positive time, or 0 for the usual lifetimes", opts.MaxAge))
	}
	c := &Client{tokenSource: opts.Token, store: opts.Cache, maxAge: opts.MaxAge, now: opts.Now}
	if c.now == nil {
		c.now = time.Now
	}
	if c.cooldowns = opts.Cache; opts.Cache == nil {
		c.cooldowns = &localCooldowns{now: c.now, until: map[string]time.Time{}}
	} else if c.server = replicas.Of(opts.Cache); c.server != nil {
		c.cooldowns = sharedCooldowns{c.server, opts.Cache}
	}
	config := httpx.Config{
		Service:    "Maestro",
		BaseURL:    cmp.Or(opts.BaseURL, publicBaseURL),
		Credential: credentialOf,
		SignIn:     signInRemedy,
		NotFound:   "Check the id and the base URL",
		// The API has no redirects of its own.
		CheckRedirect: func(*url.URL) error { return errSignInPage },
		CheckAnswer:   refuseWebPage,
		Explain:       explainBadRequest,
		RetryBare429:  true,
		NextPage:      hasNextPage,
		Actions:       true,
		Cache:         opts.Cache,
		Transport:     opts.Transport,
	}
	var err error
	if c.api, err = httpx.New(config); err != nil {
		return nil, err
	}
	config.StallTimeout, config.Actions = maxGraphTimeout, false
	if c.patient, err = httpx.New(config); err != nil {
		return nil, err
	}
	if c.links, err = newLinks(opts); err != nil {
		return nil, err
	}
	return c, nil
}

// ClearCache empties the whole of [Options.Cache], other services' data
// included. The triggers' cooldowns stay.
func (c *Client) ClearCache(ctx context.Context) error {
	if c.store == nil {
		return nil
	}
	if !caller.IsRemote(ctx) {
		return c.store.Clear(ctx)
	}
	// Whoever sends no token shares one cache with others.
	if caller.Of(ctx).Maestro == "" {
		return fault.Invalid("a shared server clears only what your own X-Maestro-Token has read: send that header, or use noCache for a fresh answer")
	}
	token, err := c.token(ctx)
	if err != nil {
		return err
	}
	return c.api.Forget(withToken(ctx, token))
}

// BaseURL returns the address of the service.
func (c *Client) BaseURL() string { return c.api.URL("", nil) }

// Ping makes one small request, past the cache. It fails with [ErrUnauthorized] if the token is refused or missing.
func (c *Client) Ping(ctx context.Context) error {
	_, err := get[[]wireChannel](ctx, c, read{path: "/channels"})
	return err
}
