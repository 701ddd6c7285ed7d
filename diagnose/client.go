// Package diagnose says why CI is red: it gathers a target's failures, groups
// them into causes, and returns those with their evidence in a few kilobytes.
//
// [Client.Diagnose] takes a GitHub Actions run or job, an Azure DevOps build, or
// a Helix job or work item. [Client.Path] and [Client.Reader] take logs and
// test reports that are already at hand.
package diagnose

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/hlx-ci/hlx/azdo"
	"github.com/hlx-ci/hlx/ghactions"
	"github.com/hlx-ci/hlx/helix"
	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/httpx"
	"github.com/hlx-ci/hlx/internal/names"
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
	Helix  *helix.Client
	AzDO   *azdo.Client
	GitHub *ghactions.Client
	// DisableFileSearch keeps local files from being read, and is passed on to
	// default clients. A client given here follows its own option.
	DisableFileSearch bool
}

// Client diagnoses targets. It is safe for concurrent use.
type Client struct {
	helix          *helix.Client
	azdo           *azdo.Client
	github         *ghactions.Client
	searchDisabled bool
}

// New returns a client. It makes no request, and opts may be nil.
func New(opts *Options) (*Client, error) {
	opts = cmp.Or(opts, &Options{})
	c := &Client{helix: opts.Helix, azdo: opts.AzDO, github: opts.GitHub, searchDisabled: opts.DisableFileSearch}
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
	return c, nil
}

// In returns a client that looks up a bare build id as [azdo.Client.In] says.
func (c *Client) In(org, project string) *Client {
	other := *c
	other.azdo = c.azdo.In(org, project)
	return &other
}

// RunOptions adjusts one diagnosis.
type RunOptions struct {
	// Budget bounds, in bytes, the compact JSON, the plain text and the
	// Markdown of the diagnosis. Evidence is shortened before a cause is
	// dropped. Default 8,192; at least 256.
	Budget int
	// Progress is told how many logs or files have been read. The total is 0 if unknown.
	Progress func(done, total int64)
}

func (o *RunOptions) resolved() (RunOptions, error) {
	opts := *cmp.Or(o, &RunOptions{})
	if opts.Budget = cmp.Or(opts.Budget, defaultBudget); opts.Budget < minBudget {
		return opts, fault.Invalid(fmt.Sprintf("a budget of %d bytes cannot hold an answer: give at least %d", opts.Budget, minBudget))
	}
	return opts, nil
}

var (
	buildTarget  = regexp.MustCompile(`(?i)^build:|/_build\b|/_apis/`)
	otherTargets = regexp.MustCompile(`(?i)^(subscription:|[\w.-]+/[\w.-]+#\d+$|https?://github\.com/)`)
)

// Diagnose explains a GitHub Actions run or job, an Azure DevOps build, or a Helix
// job or work item, given by any of its URLs or by id.
// All digits means a build, and a GUID a job; the
// prefixes "build:" and "helix:" settle it outright. It never reads a local file.
func (c *Client) Diagnose(ctx context.Context, target string, opts *RunOptions) (*Diagnosis, error) {
	run, err := opts.resolved()
	if err != nil {
		return nil, err
	}
	const helixPrefix, accepted = "helix:", "give the URL of an Actions run or job, an Azure DevOps build's id or URL, or a Helix job's GUID or URL"
	target = names.Trim(target)
	_, notBuild := azdo.ParseRef(target)
	_, notJob := helix.ParseRef(target)
	onGitHub, _ := ghactions.ParseRef(target)
	var d *Diagnosis
	switch {
	case target == "":
		err = fault.Invalid("there is nothing to diagnose: " + accepted)
	case strings.HasPrefix(strings.ToLower(target), helixPrefix):
		d, err = c.diagnoseHelix(ctx, target[len(helixPrefix):], run)
	case onGitHub.Run > 0 || onGitHub.Job > 0:
		d, err = c.diagnoseActions(ctx, target, run)
	case notJob != nil && (notBuild == nil || buildTarget.MatchString(target)):
		d, err = c.diagnoseBuild(ctx, target, run)
	case otherTargets.MatchString(target):
		err = fault.Invalid(fmt.Sprintf("hlx cannot diagnose a repository, pull request, commit or subscription yet, as %s is: %s", httpx.Quotable(target), accepted))
	default:
		if d, err = c.diagnoseHelix(ctx, target, run); notJob != nil && err != nil && err.Error() == notJob.Error() {
			err = fault.Invalid(fmt.Sprintf("%q is no target: %s", httpx.Quotable(target), accepted))
		}
	}
	if err != nil {
		return nil, err
	}
	return fit(d, run.Budget), nil
}
