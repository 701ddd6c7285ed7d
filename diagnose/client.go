// Package diagnose says why CI is red: it gathers a target's failures, groups
// them into causes, and returns those with their evidence in a few kilobytes.
//
// [Client.Diagnose] takes a pull request, a commit, a GitHub Actions run or job, an Azure DevOps build,
// a Helix job or work item, or a Maestro subscription. [Client.DiagnosePath] and
// [Client.DiagnoseReader] take logs and test reports that are already at hand.
package diagnose

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/hlx-ci/hlx/azdo"
	"github.com/hlx-ci/hlx/ghactions"
	"github.com/hlx-ci/hlx/helix"
	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/httpx"
	"github.com/hlx-ci/hlx/internal/names"
	"github.com/hlx-ci/hlx/maestro"
)

const (
	defaultBudget = 8192
	minBudget     = 256
)

// Errors to test for with [errors.Is]. They are the same as each backend's.
var (
	ErrNotFound     = fault.ErrNotFound
	ErrUnauthorized = fault.ErrUnauthorized
	ErrRateLimited  = fault.ErrRateLimited
	ErrInvalidInput = fault.ErrInvalidInput
)

// Options configures a [Client]. The zero value is ready to use.
type Options struct {
	// Each client is by default an anonymous one of the public service.
	Helix   *helix.Client
	AzDO    *azdo.Client
	GitHub  *ghactions.Client
	Maestro *maestro.Client
	// DisableFileSearch keeps local files from being read, and is passed on to
	// default clients. A client given here follows its own option.
	DisableFileSearch bool
}

// Client diagnoses targets. It is safe for concurrent use.
type Client struct {
	helix          *helix.Client
	azdo           *azdo.Client
	github         *ghactions.Client
	maestro        *maestro.Client
	searchDisabled bool
}

// New returns a client. It makes no request, and opts may be nil.
func New(opts *Options) (*Client, error) {
	opts = cmp.Or(opts, &Options{})
	c := &Client{helix: opts.Helix, azdo: opts.AzDO, github: opts.GitHub, maestro: opts.Maestro, searchDisabled: opts.DisableFileSearch}
	var err error
	if c.azdo == nil {
		if c.azdo, err = azdo.New(&azdo.Options{DisableFileSearch: opts.DisableFileSearch}); err != nil {
			return nil, err
		}
	}
	if c.github == nil {
		if c.github, err = ghactions.New(&ghactions.Options{DisableFileSearch: opts.DisableFileSearch}); err != nil {
			return nil, err
		}
	}
	if c.helix == nil {
		if c.helix, err = helix.New(&helix.Options{DisableFileSearch: opts.DisableFileSearch}); err != nil {
			return nil, err
		}
	}
	if c.maestro == nil {
		if c.maestro, err = maestro.New(nil); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// In returns a client that looks up a bare build id as [azdo.Client.In] says.
func (c *Client) In(org, project string) *Client {
	other := *c
	other.azdo = c.azdo.In(org, project)
	return &other
}

// DiagnoseOptions adjusts one diagnosis.
type DiagnoseOptions struct {
	// Budget bounds, in bytes, the compact JSON, the plain text and the
	// Markdown of the diagnosis. Evidence is shortened before a cause is
	// dropped. Default 8,192; at least 256.
	Budget int
	// NoHistory compares with no other run, which saves requests. No cause is then preexisting or flaky.
	NoHistory bool
	// Cutoff, if positive, ends all requests after so long. The diagnosis then has
	// gaps in place of the rest, and another call goes on from what is cached.
	Cutoff time.Duration
	// Progress is told how many logs or files have been read. The total is 0 if unknown.
	Progress func(done, total int64)
}

func (o *DiagnoseOptions) resolved() (DiagnoseOptions, error) {
	opts := *cmp.Or(o, &DiagnoseOptions{})
	if opts.Budget = cmp.Or(opts.Budget, defaultBudget); opts.Budget < minBudget {
		return opts, fault.Invalid(fmt.Sprintf("a budget of %d bytes cannot hold an answer: give at least %d", opts.Budget, minBudget))
	}
	return opts, nil
}

var (
	buildTarget = regexp.MustCompile(`(?i)^build:|/_build\b|/_apis/`)
	bareRunID   = regexp.MustCompile(`^\d{10,19}$`)
)

// Diagnose explains a pull request (a URL, or owner/name#42), a commit, a GitHub
// Actions run or job, an Azure DevOps build, a Helix job or work item, or a
// Maestro subscription. All digits means a build, and a GUID a Helix job or else
// a subscription; the prefixes "build:", "helix:" and "subscription:" settle it
// outright. It never reads a local file.
func (c *Client) Diagnose(ctx context.Context, target string, opts *DiagnoseOptions) (*Diagnosis, error) {
	run, err := opts.resolved()
	if err != nil {
		return nil, err
	}
	d, err := c.diagnose(ctx, target, run)
	if err != nil {
		return nil, err
	}
	return fit(d, run.Budget), nil
}

func (c *Client) diagnose(ctx context.Context, target string, run DiagnoseOptions) (*Diagnosis, error) {
	const helixPrefix = "helix:"
	const accepted = "give a pull request as owner/name#42; the URL of one, or of a commit, run, job or build; a build's id; or the GUID of a Helix job or a Maestro subscription"
	q := c.inquire(run)
	ctx, target = q.limited(ctx), names.Trim(target)
	_, notBuild := azdo.ParseRef(target)
	_, notJob := helix.ParseRef(target)
	onGitHub, _ := ghactions.ParseRef(target)
	switch {
	case target == "":
		return nil, fault.Invalid("there is nothing to diagnose: " + accepted)
	case strings.HasPrefix(strings.ToLower(target), helixPrefix):
		return c.diagnoseHelix(ctx, target[len(helixPrefix):], run)
	case subscriptionTarget.MatchString(target):
		return q.diagnoseFlow(ctx, target)
	case onGitHub.PullRequest > 0 || onGitHub.Commit != "":
		return q.diagnoseCommit(ctx, target)
	case onGitHub.Run > 0 || onGitHub.Job > 0:
		return q.diagnoseActions(ctx, target)
	case notBuild != nil && bareRunID.MatchString(target):
		return nil, fault.Invalid(target + " is too large for a build's id: for a GitHub Actions run or job, give its URL")
	case notJob != nil && (notBuild == nil || buildTarget.MatchString(target)):
		return q.diagnoseBuild(ctx, target)
	}
	// Helix also takes a short id, and the link of a console in its storage.
	d, err := c.diagnoseHelix(ctx, target, run)
	if errors.Is(err, ErrNotFound) && bareGUID.MatchString(target) {
		return q.orSubscription(ctx, target, err)
	}
	if notJob != nil && err != nil && err.Error() == notJob.Error() {
		err = fault.Invalid(fmt.Sprintf("%q is no target: %s", httpx.Quotable(target), accepted))
	}
	return d, err
}
