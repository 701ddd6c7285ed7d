// Package azdo reads Azure DevOps: builds, their timelines, logs, tests and
// artifacts, and the pull requests of Azure Repos. It sends nothing but GET requests.
//
// Wherever a method takes a build, it takes whatever [ParseRef] accepts, such
// as an id or a pasted URL. A bare id is looked up in dnceng-public/public,
// or where [Client.In] says.
//
// Text in results has its control characters made inert and well-known secrets
// masked. Downloads are exact.
package azdo

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/hlx-ci/hlx/cache"
	"github.com/hlx-ci/hlx/internal/backend"
	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/httpx"
)

const (
	publicBaseURL  = "https://dev.azure.com"
	publicTestsURL = "https://vstmr.dev.azure.com"

	requestsAtOnce = 16

	signInRemedy   = "Run `az login`, or set AZDO_TOKEN to a current token that can read builds and tests"
	notFoundRemedy = "Check the id, the organization and the project: old builds are deleted, and a private one needs `az login` or AZDO_TOKEN"
)

// How long an answer stays good.
const (
	whileRunning = 15 * time.Second
	// A retry reopens a finished build, and has to be noticed within a minute.
	finishedBuild = 45 * time.Second
	// All else about a finished build is stored under the build's version.
	onceFinished = 4 * time.Hour
	asLongAsUsed = 30 * 24 * time.Hour
)

// Errors to test for with [errors.Is].
var (
	ErrNotFound       = fault.ErrNotFound       // no such build, log or artifact, or it is hidden or deleted
	ErrUnauthorized   = fault.ErrUnauthorized   // a token is needed, or was refused
	ErrRateLimited    = fault.ErrRateLimited    // the message says when to try again
	ErrInvalidInput   = fault.ErrInvalidInput   // a mistake in the arguments
	ErrSearchDisabled = fault.ErrSearchDisabled // see Options.DisableFileSearch
)

// Options configures a [Client]. The zero value reads the public service
// anonymously, with no cache.
type Options struct {
	// BaseURL replaces https://dev.azure.com. Every request for a build goes
	// there, whatever host a pasted URL names. Without it, a URL of any host but
	// the public service's is invalid input.
	// That of an Azure DevOps Server may end in a collection or a project, as
	// https://host/tfs/DefaultCollection/Project does.
	BaseURL string
	// TestsURL replaces https://vstmr.dev.azure.com. If only BaseURL is set, that serves for both.
	TestsURL string
	// Token is asked before each request. See [DefaultToken].
	Token func(context.Context) (Token, error)
	// Cache keeps answers, apart for each token.
	Cache *cache.Store
	// DisableFileSearch makes every method that searches a log, or hands one
	// out as a stream, refuse. Tails and downloads still work.
	DisableFileSearch bool
	// Transport sends the requests. Retries and time limits are added above it.
	Transport http.RoundTripper
}

// Client reads one Azure DevOps service. It is safe for concurrent use.
type Client struct {
	plumbing
	api             *httpx.Client
	base, testsBase *url.URL
	versions        *versions
	tokenSource     func(context.Context) (Token, error)
	searchDisabled  bool
	org, project    string // as given to In, or in the base URL
}

// New returns a client. It makes no request, and opts may be nil.
func New(opts *Options) (*Client, error) {
	opts = cmp.Or(opts, &Options{})
	c := &Client{tokenSource: opts.Token, searchDisabled: opts.DisableFileSearch}
	c.versions = &versions{inPreview: map[string]bool{}}
	var err error
	if c.base, c.org, c.project, err = splitBase(cmp.Or(opts.BaseURL, publicBaseURL)); err != nil {
		return nil, err
	}
	if c.testsBase, _, _, err = splitBase(cmp.Or(opts.TestsURL, opts.BaseURL, publicTestsURL)); err != nil {
		return nil, err
	}
	c.api, err = httpx.New(httpx.Config{
		Service:    "Azure DevOps",
		BaseURL:    c.base.String(),
		Credential: c.credential,
		IsOwn:      c.isOwn,
		// Without this, a refusal is a redirect to a page.
		Header: http.Header{"X-Tfs-Fedauthredirect": {"Suppress"}},
		// A token of another tenant may be refused where no token is not.
		RetryAnonymously: true,
		SignIn:           signInRemedy,
		NotFound:         notFoundRemedy,
		CheckRedirect:    refuseSignInRedirect,
		CheckAnswer:      refuseSignInAnswer,
		Explain:          c.versions.learn,
		RetryBare429:     true,
		NextPage:         func(h http.Header) string { return h.Get("X-Ms-Continuationtoken") },
		Cache:            opts.Cache,
		Transport:        opts.Transport,
	})
	if err != nil {
		return nil, err
	}
	c.plumbing = backend.New(c.api, c.searchDisabled)
	return c, nil
}

type plumbing = backend.Plumbing

// In returns a client that looks up bare ids in the given organization and
// project. Either may be "" to keep the present one, and org may be any URL of
// the project. The two clients share their connections, limits and cache.
func (c *Client) In(org, project string) *Client {
	other := *c
	other.org, other.project = cmp.Or(org, c.org), cmp.Or(project, c.project)
	return &other
}

// isOwn includes the hosts of pipeline artifacts, which want the token for a private project.
func (c *Client) isOwn(u *url.URL) bool {
	return httpx.Origin(u) == httpx.Origin(c.testsBase) || strings.HasPrefix(httpx.Origin(u), "https://") && strings.HasSuffix(httpx.Origin(u), ".artifacts.visualstudio.com:443")
}

var (
	errSignInPage = fault.New(ErrUnauthorized, "Azure DevOps answered with its sign-in page. "+signInRemedy)
	signInAddress = regexp.MustCompile(`(?i)^login\.microsoftonline\.com/|^[^/]*vssps\.visualstudio\.com/|/_signin/?$`)
)

func refuseSignInRedirect(next *url.URL) error {
	if signInAddress.MatchString(next.Hostname() + cmp.Or(next.Path, "/")) {
		return errSignInPage
	}
	return nil
}

func refuseSignInAnswer(resp *http.Response) error {
	if resp.StatusCode == http.StatusNonAuthoritativeInfo {
		return errSignInPage
	}
	return nil
}

// project builds the addresses of one project's routes.
type project struct {
	client    *Client
	org, name string
}

func (p project) path() string { return p.pathUnder(p.client.base) }

func (p project) route(path string, query url.Values) string {
	return p.client.api.URL(p.path()+"/_apis/"+path+"?"+withVersion(query, apiVersion), nil)
}

// testsRoute is for the second host, which refuses the plain version.
func (p project) testsRoute(path string, query url.Values) string {
	return p.client.testsBase.String() + p.pathUnder(p.client.testsBase) + "/_apis/testresults/" + path + "?" + withVersion(query, apiVersion+"-preview.1")
}

func withVersion(query url.Values, version string) string {
	if len(query) == 0 {
		return "api-version=" + version
	}
	return query.Encode() + "&api-version=" + version
}

func (p project) webURL(build int) string {
	return p.client.api.URL(fmt.Sprintf("%s/_build/results?buildId=%d", p.path(), build), nil)
}
