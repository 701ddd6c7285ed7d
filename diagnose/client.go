// Package diagnose says why CI is red: it gathers a target's failures, groups
// them into causes, and returns those with their evidence in a few kilobytes.
//
// [Client.Diagnose] takes a Helix job or work item. [Client.Path] and
// [Client.Reader] take logs and test reports that are already at hand.
package diagnose

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strings"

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
	// Helix is by default an anonymous client of the public service.
	Helix *helix.Client
	// DisableFileSearch keeps local files from being read, and is passed on to
	// default clients. A client given here follows its own option.
	DisableFileSearch bool
}

// Client diagnoses targets. It is safe for concurrent use.
type Client struct {
	helix          *helix.Client
	searchDisabled bool
}

// New returns a client. It makes no request, and opts may be nil.
func New(opts *Options) (*Client, error) {
	opts = cmp.Or(opts, &Options{})
	c := &Client{helix: opts.Helix, searchDisabled: opts.DisableFileSearch}
	if c.helix == nil {
		var err error
		if c.helix, err = helix.New(&helix.Options{DisableFileSearch: opts.DisableFileSearch}); err != nil {
			return nil, err
		}
	}
	return c, nil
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

var otherTargets = regexp.MustCompile(`(?i)^(\d+$|build:|subscription:|[\w.-]+/[\w.-]+#\d+$)`)

// Diagnose explains a Helix job or work item, given by id or by any of its
// URLs. The prefix "helix:" is optional. It never reads a local file.
func (c *Client) Diagnose(ctx context.Context, target string, opts *RunOptions) (*Diagnosis, error) {
	run, err := opts.resolved()
	if err != nil {
		return nil, err
	}
	const prefix = "helix:"
	switch target = names.Trim(target); {
	case target == "":
		return nil, fault.Invalid("there is nothing to diagnose: give a Helix job's GUID, or the URL of a job or work item")
	case strings.HasPrefix(strings.ToLower(target), prefix):
		target = target[len(prefix):]
	case otherTargets.MatchString(target):
		return nil, fault.Invalid(fmt.Sprintf("%s names a build, pull request or subscription, which hlx cannot read yet: give a Helix job's GUID or URL, or helix:<short id>", httpx.Quotable(target)))
	}
	d, err := c.diagnoseHelix(ctx, target, run)
	if err != nil {
		return nil, err
	}
	return fit(d, run.Budget), nil
}
