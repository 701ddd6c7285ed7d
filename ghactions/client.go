// Package ghactions reads GitHub Actions: runs, jobs, logs, checks, and the test
// reports and coverage in artifacts. It can send nothing but GET requests.
//
// Wherever a method takes a repository, it takes whatever [ParseRef] accepts,
// such as "owner/name" or a pasted URL. When the URL names the run, the job or
// the pull request, that argument may be 0.
//
// Text in results has its control characters made inert and well-known secrets masked.
package ghactions

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/hlx-ci/hlx/cache"
	"github.com/hlx-ci/hlx/internal/backend"
	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/httpx"
	"github.com/hlx-ci/hlx/internal/slots"
)

const (
	publicBaseURL = "https://api.github.com"

	requestsAtOnce = 12

	signInRemedy   = "Run `gh auth login`, or set GITHUB_TOKEN to a current token that can read the repository's Actions"
	notFoundRemedy = "Check the repository and the id: a private repository needs `gh auth login` or GITHUB_TOKEN"
)

// How long an answer stays good. After that, GitHub is asked whether it has changed.
const (
	whileRunning = 15 * time.Second
	// A re-run reopens a finished run, and has to be noticed within a minute.
	finishedRun = 45 * time.Second
	// A finished attempt, job or artifact never changes.
	forGood = 30 * 24 * time.Hour
)

// Errors to test for with [errors.Is].
var (
	ErrNotFound       = fault.ErrNotFound       // no such run, job or log, or it is private or has expired
	ErrUnauthorized   = fault.ErrUnauthorized   // a token is needed, was refused or lacks a permission
	ErrRateLimited    = fault.ErrRateLimited    // the message says when to try again
	ErrInvalidInput   = fault.ErrInvalidInput   // a mistake in the arguments
	ErrSearchDisabled = fault.ErrSearchDisabled // see Options.DisableFileSearch
	// ErrNotAllowed refuses a repository: see Options.Repos and Options.PublicOnly.
	ErrNotAllowed = errors.New("repository not allowed")
)

// Options configures a [Client]. The zero value reads any repository on
// github.com anonymously, with no cache.
type Options struct {
	// BaseURL replaces https://api.github.com; for Enterprise Server it is
	// https://HOST/api/v3. Every request goes there, whatever host a pasted URL names.
	// Without it, a URL of any host but github.com is invalid input.
	BaseURL string
	// Token is asked before each request. See [DefaultToken].
	Token func(context.Context) (Token, error)
	// Repos, unless empty, is all that may be read: "owner/name", "owner/*" or
	// "*". Any other repository is refused before a request is made.
	Repos []string
	// PublicOnly refuses a repository unless GitHub says that it is public.
	PublicOnly bool
	// Cache keeps answers, apart for each token.
	Cache *cache.Store
	// DisableFileSearch makes every method that searches or parses a log or an
	// artifact refuse, or do without and say so. Plain tails still work.
	DisableFileSearch bool
	// Transport sends the requests. Retries and time limits are added above it.
	Transport http.RoundTripper
}

// Client reads one GitHub service. It is safe for concurrent use.
type Client struct {
	plumbing
	api            *httpx.Client
	base           *url.URL
	tokenSource    func(context.Context) (Token, error)
	allowed        allowlist
	publicOnly     bool
	searchDisabled bool
	// unpacking bounds the temporary files of all calls together.
	unpacking *slots.Pool
}

// New returns a client. It makes no request, and opts may be nil.
func New(opts *Options) (*Client, error) {
	opts = cmp.Or(opts, &Options{})
	c := &Client{tokenSource: opts.Token, publicOnly: opts.PublicOnly, searchDisabled: opts.DisableFileSearch, unpacking: slots.NewPool("GitHub", "unpack", 8, 16)}
	var err error
	if c.allowed, err = parseAllowlist(opts.Repos); err != nil {
		return nil, err
	}
	baseURL := cmp.Or(opts.BaseURL, publicBaseURL)
	if c.base, err = httpx.ParseBase("GitHub", baseURL); err != nil {
		return nil, err
	}
	c.api, err = httpx.New(httpx.Config{
		Service:       "GitHub",
		BaseURL:       baseURL,
		IsStorage:     c.isStorage,
		CheckRedirect: c.checkMove,
		Credential:    c.credential,
		Header:        http.Header{"Accept": {"application/vnd.github+json"}, "X-Github-Api-Version": {"2022-11-28"}},
		SignIn:        signInAt(c.base),
		NotFound:      notFoundRemedy,
		Explain:       explainRefusal,
		Revalidate:    true,
		HasQuota:      true,
		HideStorage:   true,
		NextPage:      nextPage,
		Cache:         opts.Cache,
		Transport:     opts.Transport,
	})
	if err != nil {
		return nil, err
	}
	c.plumbing = backend.New(c.api, c.searchDisabled)
	return c, nil
}

type plumbing = backend.Plumbing

var nextLink = regexp.MustCompile(`<([^>]*)>[^<]*\brel="?next\b`)

func nextPage(header http.Header) string {
	if m := nextLink.FindStringSubmatch(strings.Join(header.Values("Link"), ",")); m != nil {
		return m[1]
	}
	return ""
}

var secondaryLimit = regexp.MustCompile(`(?i)secondary[ -]rate[ -]limit|#abuse-rate-limits`)

// explainRefusal tells the two rate limits from a missing permission. Each may come as a 403.
func explainRefusal(resp *http.Response, body string) (remedy string, kind error) {
	if resp.StatusCode != http.StatusForbidden && resp.StatusCode != http.StatusTooManyRequests {
		return "", nil
	}
	const secondary = "That is the secondary rate limit, on bursts of requests: try again in %s"
	switch seconds, err := strconv.ParseUint(strings.TrimSpace(resp.Header.Get("Retry-After")), 10, 31); {
	case err == nil:
		return fmt.Sprintf(secondary, max(time.Duration(seconds), 1)*time.Second), ErrRateLimited
	case strings.TrimSpace(resp.Header.Get("X-RateLimit-Remaining")) == "0":
		remedy = "That is the primary rate limit, on requests an hour: try again within the hour"
		if reset, err := strconv.ParseUint(strings.TrimSpace(resp.Header.Get("X-RateLimit-Reset")), 10, 33); err == nil {
			at := time.Unix(int64(reset), 0)
			remedy = fmt.Sprintf("That is the primary rate limit, on requests an hour: try again in %s, at %s", max(time.Until(at).Round(time.Second), time.Second), at.UTC().Format("15:04 UTC"))
		}
		if resp.Request.Header.Get("Authorization") == "" {
			remedy += ". A token raises the limit: run `gh auth login`, or set GITHUB_TOKEN"
		}
		return remedy, ErrRateLimited
	case secondaryLimit.MatchString(body), resp.StatusCode == http.StatusTooManyRequests:
		return fmt.Sprintf(secondary, time.Minute), ErrRateLimited
	}
	return "A permission is missing. " + signInRemedy, ErrUnauthorized
}
