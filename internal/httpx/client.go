// Package httpx is the HTTP plumbing under every backend: retries, redirects,
// origin-bound tokens, a bound on requests in flight, and caching.
//
// A request passes through these layers:
//
//	http.Client    follows redirects
//	authorizer     adds the token, on the service's exact origins only
//	tape           records the answer, or replays one in place of all below
//	retryablehttp  repeats a failed read
//	meter          keeps a task to its allowance of requests
//	gate           shares out the slots for requests in flight, holds requests
//	               back when the service asks, and ends stalled ones
//	fence          keeps a remote caller to the services and their storage
package httpx

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/hlx-ci/hlx/cache"
	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/slots"
)

const (
	// One caller's requests in flight, to a service and again to its storage.
	maxInFlight = 16
	// What callers share out. Four of them can each have all that a lone one has.
	poolSize     = 4 * maxInFlight
	maxRedirects = 10
	// Longer than the 30 s by which a throttling service may delay an answer,
	// and shorter than the 60 s after which MCP clients give up.
	defaultStallTimeout = 45 * time.Second
	defaultRetryWait    = 250 * time.Millisecond
)

// Config describes one service.
type Config struct {
	Service string // its name in errors
	BaseURL string
	// Credential is asked before each request. Nil means anonymous.
	Credential func(context.Context) (Credential, error)
	// IsOwn names the service's hosts beyond BaseURL's. They get the token too.
	IsOwn func(*url.URL) bool
	// IsStorage names the addresses on those hosts that are storage, and so get no token.
	IsStorage func(*url.URL) bool
	// Header is added to every request to the service's own hosts.
	Header http.Header
	// RetryAnonymously repeats a refused read without the token.
	RetryAnonymously bool
	// SignIn and NotFound are the remedies that those errors name.
	SignIn, NotFound string
	// CheckRedirect may refuse a redirect; its error is returned as it is.
	CheckRedirect func(*url.URL) error
	// CheckAnswer may refuse a 2xx answer likewise.
	CheckAnswer func(*http.Response) error
	// Explain may give the remedy and the kind of one of the service's refusals.
	// With it, a 403 or a 429 is tried again only if it has Retry-After.
	Explain func(resp *http.Response, body string) (remedy string, kind error)
	// RetryBare429 lifts that for a 429.
	RetryBare429 bool
	// Revalidate keeps an answer past its lifetime, to ask only whether it has changed.
	Revalidate bool
	// HasQuota makes requests count against a context's [Allowance].
	HasQuota bool
	// HideStorage keeps even the path of a link into storage out of errors.
	HideStorage bool
	// Actions allows [Client.Act]. Without it, the client can send nothing but GET.
	Actions bool
	// NextPage finds, in an answer's headers, what asks for the page after it.
	NextPage  func(http.Header) string
	Cache     *cache.Store      // nil: nothing is stored
	Transport http.RoundTripper // nil: a pooled transport that honours proxy variables

	StallTimeout, RetryWait time.Duration // zero: the defaults
}

// Client talks to one service and to the storage that it links to.
type Client struct {
	config   Config
	base     *url.URL
	http     *http.Client
	flights  singleflight.Group
	parties  slots.Parties
	throttle *throttle
}

// New checks the configuration. It makes no request.
func New(config Config) (*Client, error) {
	base, err := ParseBase(config.Service, config.BaseURL)
	if err != nil {
		return nil, err
	}
	config.StallTimeout = cmp.Or(config.StallTimeout, defaultStallTimeout)
	config.RetryWait = cmp.Or(config.RetryWait, defaultRetryWait)
	if config.Transport == nil {
		config.Transport = &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			ForceAttemptHTTP2:   true,
			MaxIdleConnsPerHost: poolSize,
			IdleConnTimeout:     90 * time.Second,
		}
	}
	c := &Client{config: config, base: base}
	c.throttle = &throttle{applies: c.isOwn, pauses: map[string]pause{}}
	c.http = &http.Client{
		Transport:     &authorizer{client: c, next: tape{c, retrying(locationCheck{meter{c, newGate(c, newFence(c, config.Transport))}}, config)}},
		CheckRedirect: c.checkRedirect,
	}
	return c, nil
}

func (c *Client) isOwn(u *url.URL) bool {
	if c.config.IsStorage != nil && c.config.IsStorage(u) {
		return false
	}
	return Origin(u) == Origin(c.base) || (c.config.IsOwn != nil && c.config.IsOwn(u))
}

func (c *Client) display(u *url.URL) string {
	if c.config.HideStorage && !c.isOwn(u) {
		return "a download link"
	}
	return Display(u)
}

// IsOwn reports whether an address is one of the service's.
func (c *Client) IsOwn(address string) bool {
	u, err := ParseURL(address)
	return err == nil && c.isOwn(u)
}

// URL joins an already escaped path and a query to the service's base.
func (c *Client) URL(path string, query url.Values) string {
	if len(query) == 0 {
		return c.base.String() + path
	}
	return c.base.String() + path + "?" + query.Encode()
}

// Act sends a request that changes something. Whatever its method, it is sent
// at most once: never retried, redirected or cached. The caller closes the
// response's body.
func (c *Client) Act(req *http.Request) (*http.Response, error) {
	if !c.config.Actions {
		return nil, errors.New("the " + c.config.Service + " client is read-only")
	}
	who, err := c.credential(req.Context())
	if err != nil {
		return nil, err
	}
	req = req.Clone(req.Context())
	return c.send(req, call{who: who, action: true})
}

// call is what the layers below need to know of a request. It travels in the
// context, which redirects inherit, and not in a header, which they would copy.
type call struct {
	who    Credential
	action bool
}

type callKey struct{}

func callOf(ctx context.Context) call {
	c, _ := ctx.Value(callKey{}).(call)
	return c
}

func (c *Client) credential(ctx context.Context) (Credential, error) {
	if c.config.Credential == nil {
		return Credential{}, nil
	}
	return c.config.Credential(ctx)
}

func (c *Client) get(ctx context.Context, address string, who Credential, header http.Header) (*http.Response, error) {
	if _, err := ParseURL(address); err != nil {
		return nil, fmt.Errorf("%s gave a link that is not an http or https URL", c.config.Service)
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, withoutURL(err)
	}
	req.Header = header
	resp, err := c.send(req, call{who: who})
	if c.config.RetryAnonymously && ctx.Value(tokenOnlyKey{}) == nil && who.Authorization != "" && c.isOwn(req.URL) && errors.Is(err, fault.ErrUnauthorized) {
		// If this fails too, the refusal of the token says more.
		if resp, retryErr := c.send(req, call{}); retryErr == nil {
			return resp, nil
		}
	}
	return resp, err
}

// send returns a 2xx response, a 304 that was asked for, or an error that is fit to show.
func (c *Client) send(req *http.Request, call call) (*http.Response, error) {
	ctx := req.Context()
	req.Header.Set("User-Agent", "hlx")
	resp, err := c.http.Do(req.WithContext(context.WithValue(ctx, callKey{}, call)))
	if refused, ok := errors.AsType[*refusedRedirect](err); ok {
		return nil, refused.reason
	}
	if err != nil {
		return nil, c.transportError(ctx, req.URL, err)
	}
	if unchanged := resp.StatusCode == http.StatusNotModified && req.Header.Get("If-None-Match") != ""; resp.StatusCode/100 != 2 && !unchanged {
		defer resp.Body.Close()
		return nil, noteRefusal(ctx, resp, c.statusError(resp, call.who))
	}
	if c.config.CheckAnswer != nil {
		if err := c.config.CheckAnswer(resp); err != nil {
			resp.Body.Close()
			return nil, err
		}
	}
	return resp, nil
}

type refusedRedirect struct{ reason error }

func (r *refusedRedirect) Error() string { return r.reason.Error() }

func (c *Client) checkRedirect(next *http.Request, via []*http.Request) error {
	if callOf(next.Context()).action {
		return http.ErrUseLastResponse
	}
	var reason error
	switch from := via[len(via)-1].URL; {
	case len(via) >= maxRedirects:
		reason = fmt.Errorf("%s redirects more than %d times; check the base URL and any proxy", c.display(via[0].URL), maxRedirects)
	case next.URL.Scheme != "https" && next.URL.Scheme != from.Scheme:
		reason = fmt.Errorf("%s redirects to %s, which is insecure (not https) and was not followed", c.display(from), c.display(next.URL))
	case c.config.CheckRedirect != nil:
		reason = c.config.CheckRedirect(next.URL)
	}
	if reason != nil {
		return &refusedRedirect{reason}
	}
	return nil
}

var errBadLocation = errors.New("it redirects to something that is not a URL")

// locationCheck comes before net/http's own, whose error quotes the link.
type locationCheck struct{ next http.RoundTripper }

func (l locationCheck) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := l.next.RoundTrip(req)
	if err != nil || resp.StatusCode/100 != 3 {
		return resp, err
	}
	if _, err := req.URL.Parse(resp.Header.Get("Location")); err != nil {
		resp.Body.Close()
		return nil, errBadLocation
	}
	return resp, nil
}

// authorizer decides hop by hop who sees the token, because net/http would
// pass it on to other ports and to subdomains.
type authorizer struct {
	client *Client
	next   http.RoundTripper
}

func (a *authorizer) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	req.Header.Del("Referer") // it holds the previous URL, signature included
	if a.client.isOwn(req.URL) {
		maps.Copy(req.Header, a.client.config.Header)
		if who := callOf(req.Context()).who; who.Authorization != "" {
			req.Header.Set("Authorization", who.Authorization)
		}
	}
	return a.next.RoundTrip(req)
}
