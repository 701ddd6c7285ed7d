// Package helix reads .NET Helix: jobs, their work items, console logs and
// uploaded files.
//
// Wherever a method takes a job, it takes whatever [ParseRef] accepts, such as
// a GUID or a pasted URL. When the URL names the work item, that argument may
// be "". With a cache, the first 8 digits of a job seen before are enough.
//
// Text in results has its control characters made inert and well-known secrets
// masked. Downloads are exact.
package helix

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/hlx-ci/hlx/cache"
	"github.com/hlx-ci/hlx/internal/backend"
	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/httpx"
)

const (
	publicBaseURL = "https://helix.dot.net"
	apiVersion    = "2019-06-17"

	itemsAtOnce = 16

	signInRemedy   = "Run `hlx login`, or set HELIX_ACCESS_TOKEN to a current token"
	notFoundRemedy = "Check the id and the name: Helix keeps jobs for about 30 days, and a private one needs `hlx login`"
)

// How long an answer stays good.
const (
	whileRunning      = 15 * time.Second
	filesWhileRunning = 30 * time.Second
	onceFinished      = 4 * time.Hour
	asLongAsKept      = 30 * 24 * time.Hour // Helix's own retention
)

// Errors to test for with [errors.Is].
var (
	ErrNotFound       = fault.ErrNotFound       // no such job, work item or file, or it has expired
	ErrUnauthorized   = fault.ErrUnauthorized   // a token is needed, or was refused
	ErrRateLimited    = fault.ErrRateLimited    // the message says when to try again
	ErrInvalidInput   = fault.ErrInvalidInput   // a mistake in the arguments
	ErrSearchDisabled = fault.ErrSearchDisabled // see Options.DisableFileSearch
)

// Options configures a [Client]. The zero value reads the public service
// anonymously, with no cache.
type Options struct {
	// BaseURL replaces https://helix.dot.net. Every request for a job goes
	// there, whatever host a pasted URL names. Without it, a job's URL on any
	// other host is invalid input.
	BaseURL string
	// Token is asked before each request. See [DefaultToken].
	Token func(context.Context) (Token, error)
	// Cache keeps answers, apart for each token.
	Cache *cache.Store
	// StorageOrigins are trusted as Helix's storage, beside its usual hosts.
	StorageOrigins []string
	// DisableFileSearch makes every method that searches or parses a log or
	// file refuse, or do without and say so. Tails and downloads still work.
	DisableFileSearch bool
	// Transport sends the requests. Retries and time limits are added above it.
	Transport http.RoundTripper
}

// Client reads one Helix service. It is safe for concurrent use.
type Client struct {
	plumbing
	api            *httpx.Client
	tokenSource    func(context.Context) (Token, error)
	storageOrigins []string
	searchDisabled bool

	maxDownloadBytes int64 // of one file
}

// New returns a client. It makes no request, and opts may be nil.
func New(opts *Options) (*Client, error) {
	opts = cmp.Or(opts, &Options{})
	c := &Client{tokenSource: opts.Token, searchDisabled: opts.DisableFileSearch, maxDownloadBytes: maxDownloadBytes}
	var err error
	if c.storageOrigins, err = httpx.ParseOrigins(opts.StorageOrigins); err != nil {
		return nil, err
	}
	c.api, err = httpx.New(httpx.Config{
		Service:       "Helix",
		BaseURL:       cmp.Or(opts.BaseURL, publicBaseURL),
		Credential:    c.credential,
		SignIn:        signInRemedy,
		NotFound:      notFoundRemedy,
		CheckRedirect: refuseDeadLetterPage,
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

// route returns the address to request for a path under /jobs.
func (c *Client) route(path string, query url.Values) string {
	if query == nil {
		query = url.Values{}
	}
	query.Set("api-version", apiVersion)
	return c.api.URL("/api/jobs"+path, query)
}

// link returns the address to show for a path under /jobs. It has the version
// in its path, so it survives being pasted without its query.
func (c *Client) link(path string) string {
	return c.api.URL("/api/"+apiVersion+"/jobs"+path, nil)
}

func (c *Client) isStorage(address string) bool {
	u, err := httpx.ParseURL(address)
	if err != nil {
		return false
	}
	host := strings.ToLower(u.Hostname())
	usual := u.Scheme == "https" && strings.HasPrefix(host, "helix") && strings.HasSuffix(host, ".blob.core.windows.net")
	return usual || slices.Contains(c.storageOrigins, httpx.Origin(u))
}
