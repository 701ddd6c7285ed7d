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
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hlx-ci/hlx/azdo"
	"github.com/hlx-ci/hlx/ghactions"
	"github.com/hlx-ci/hlx/helix"
	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/flow"
	"github.com/hlx-ci/hlx/internal/httpx"
	"github.com/hlx-ci/hlx/internal/logtext"
	"github.com/hlx-ci/hlx/internal/names"
	"github.com/hlx-ci/hlx/internal/note"
	"github.com/hlx-ci/hlx/internal/parallel"
	"github.com/hlx-ci/hlx/internal/source/helixjob"
	"github.com/hlx-ci/hlx/internal/source/local"
	"github.com/hlx-ci/hlx/internal/unpack"
	"github.com/hlx-ci/hlx/maestro"
)

const (
	defaultBudget, minBudget = 8192, 256
	// A job's token has 1,000 requests an hour, for all of its repository.
	defaultMaxRequests = 150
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
	flows          *flow.Client
	searchDisabled bool
	namesProject   bool // In has chosen one
}

// New returns a client. It makes no request, and opts may be nil.
func New(opts *Options) (*Client, error) {
	opts = cmp.Or(opts, &Options{})
	c := &Client{helix: opts.Helix, azdo: opts.AzDO, github: opts.GitHub, searchDisabled: opts.DisableFileSearch}
	c.flows = &flow.Client{Maestro: opts.Maestro, IsIgnored: isAnalysis}
	var errs [4]error
	if c.azdo == nil {
		c.azdo, errs[0] = azdo.New(&azdo.Options{DisableFileSearch: opts.DisableFileSearch})
	}
	if c.github == nil {
		c.github, errs[1] = ghactions.New(&ghactions.Options{DisableFileSearch: opts.DisableFileSearch})
	}
	if c.helix == nil {
		c.helix, errs[2] = helix.New(&helix.Options{DisableFileSearch: opts.DisableFileSearch})
	}
	if c.flows.Maestro == nil {
		c.flows.Maestro, errs[3] = maestro.New(nil)
	}
	if err := errors.Join(errs[:]...); err != nil {
		return nil, err
	}
	c.flows.GitHub = c.github
	c.flows.AzDO = c.azdo
	return c, nil
}

// In returns a client that looks up a bare build id as [azdo.Client.In] says. Its
// triage of a GitHub repository includes that repository's pipelines in the project.
func (c *Client) In(org, project string) *Client {
	other := *c
	other.azdo, other.namesProject = c.azdo.In(org, project), c.namesProject || org != "" || project != ""
	return &other
}

// DiagnoseOptions adjusts one diagnosis.
type DiagnoseOptions struct {
	// Budget bounds, in bytes, the compact JSON, the plain text and the
	// Markdown of the diagnosis. Evidence is shortened before a cause is
	// dropped, but the first of many causes keeps a few lines. Default 8,192; at least 256.
	Budget int
	// Cause is the signature of one cause, or a start that only it has. The diagnosis then gives that cause
	// alone, with its [Details]. Status and Blocked are still those of the whole target.
	Cause string
	// NoHistory compares with no other run, which saves requests. No cause is then preexisting or flaky.
	NoHistory bool
	// MaxRequests bounds the requests to GitHub, which are fewer still when its quota is running out.
	// What is skipped is a gap, and another call goes on from what is cached. Default 150.
	MaxRequests int
	// Cutoff, if positive, ends all requests after so long. The diagnosis then has
	// gaps in place of the rest, and another call goes on from what is cached.
	// One slow request, or slow rules of known issues, may take only a part of that time.
	Cutoff time.Duration
	// Progress is told how many logs or files have been read. The total is 0 if unknown.
	Progress func(done, total int64)
}

func (o *DiagnoseOptions) resolved() (DiagnoseOptions, error) {
	opts := *cmp.Or(o, &DiagnoseOptions{})
	if opts.Budget = cmp.Or(opts.Budget, defaultBudget); opts.Budget < minBudget {
		return opts, fault.Invalid(fmt.Sprintf("a budget of %d bytes cannot hold an answer: give at least %d", opts.Budget, minBudget))
	}
	if opts.MaxRequests = cmp.Or(opts.MaxRequests, defaultMaxRequests); opts.MaxRequests < 0 {
		return opts, fault.Invalid("the most requests cannot be negative: give a number such as 300")
	}
	return opts, nil
}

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
	d, err := c.newCall(run).diagnose(ctx, target)
	if err != nil {
		return nil, err
	}
	return fit(ctx, d, run.Budget), nil
}

const acceptedTargets = "give a pull request as owner/name#42; the URL of one, or of a commit, run, job or build; " +
	"a build's id; or the GUID of a Helix job or a Maestro subscription"

func (c *call) diagnose(ctx context.Context, target string) (*Diagnosis, error) {
	ctx, allowance := httpx.WithAllowance(httpx.WithCutoff(ctx, c.opts.Cutoff), cmp.Or(c.opts.MaxRequests, defaultMaxRequests))
	ctx, notes := note.Collect(ctx)
	d, err := c.diagnoseTarget(ctx, names.Trim(target))
	if err == nil {
		d.Notes = slices.Concat(notes.All(), d.Notes)
	}
	if used, refused := allowance.Spent(); err == nil && refused > 0 {
		const gap = "hlx stopped at %s to GitHub, to spare its quota, and skipped at least %d. Ask again to go on from what is cached."
		d.Gaps = slices.Insert(d.Gaps, 0, fmt.Sprintf(gap, english.Count(used, "request"), refused))
	}
	if err != nil {
		return d, err
	}
	return c.focus(ctx, d)
}

func (c *call) diagnoseTarget(ctx context.Context, target string) (*Diagnosis, error) {
	const helixPrefix = "helix:"
	switch {
	case target == "":
		return nil, fault.Invalid("there is nothing to diagnose: " + acceptedTargets)
	case strings.HasPrefix(strings.ToLower(target), helixPrefix):
		return c.diagnoseHelix(ctx, target[len(helixPrefix):])
	case subscriptionTarget.MatchString(target):
		return c.diagnoseFlow(ctx, target)
	}
	switch r, err := c.read(ctx, target, false); {
	case err == nil && r.whole.Checks != nil:
		c.commit = r
		d := c.explainCommit(ctx, r)
		d.Notes = append(subscriptionNotes(r.whole.Description), d.Notes...)
		return d, ctx.Err()
	case err == nil:
		return c.explain(ctx, r), ctx.Err()
	case !errors.Is(err, ci.ErrNotMine):
		return nil, err
	}
	// Helix comes last, since it also takes a short id, and the link of a console in its storage.
	d, err := c.diagnoseHelix(ctx, target)
	if errors.Is(err, ErrNotFound) && bareGUID.MatchString(target) {
		return c.orSubscription(ctx, target, err)
	} else if errors.Is(err, fault.ErrUnrecognized) {
		return nil, fault.Invalid(fmt.Sprintf("%q is no target: %s", httpx.Quotable(target), acceptedTargets))
	}
	return d, err
}

func (c *call) diagnoseHelix(ctx context.Context, target string) (*Diagnosis, error) {
	run, err := helixjob.Read(ctx, c.client.helix, target, c.opts.Progress)
	if err != nil {
		return nil, err
	}
	return c.explain(ctx, &reading{whole: run}), nil
}

// DiagnosePath explains a local log, test report, MSBuild binlog or .NET crash report,
// or all of those in a folder or in a zip, gzip or tar archive. Each file's kind is told by its content. A file
// that cannot be read is a gap; it is an error only if none can.
func (c *Client) DiagnosePath(ctx context.Context, name string, opts *DiagnoseOptions) (*Diagnosis, error) {
	walk := func(visit func(unpack.File) error) error { return unpack.Walk(ctx, filepath.Clean(name), visit) }
	if pipe := openPipe(name, opts); pipe != nil {
		defer pipe.Close()
		defer context.AfterFunc(ctx, func() { pipe.Close() })()
		return c.DiagnoseReader(ctx, filepath.ToSlash(filepath.Clean(name)), pipe, opts)
	}
	d, err := c.diagnoseLocal(ctx, filepath.ToSlash(filepath.Clean(name)), opts, walk)
	if errors.Is(err, fs.ErrNotExist) {
		err = fault.New(ErrNotFound, fmt.Sprintf("there is no file or folder %s: check the path", logtext.OneLine(name)))
	}
	return d, err
}

// DiagnoseReader is [Client.DiagnosePath] for a stream. name stands for it in the diagnosis.
func (c *Client) DiagnoseReader(ctx context.Context, name string, r io.Reader, opts *DiagnoseOptions) (*Diagnosis, error) {
	walk := func(visit func(unpack.File) error) error { return unpack.WalkReader(ctx, name, r, visit) }
	if opts.wantsCause() {
		replay, discard, err := local.Replay(ctx, name, r)
		if err != nil {
			return nil, err
		}
		defer discard()
		walk = replay
	}
	return c.diagnoseLocal(ctx, name, opts, walk)
}

func (c *Client) diagnoseLocal(ctx context.Context, target string, opts *DiagnoseOptions, walk local.Walk) (*Diagnosis, error) {
	run, err := opts.resolved()
	if err != nil {
		return nil, err
	}
	if c.searchDisabled {
		gaps := []string{"No log or file was read, since HLX_DISABLE_FILE_SEARCH is set."}
		return fit(ctx, &Diagnosis{Target: logtext.OneLine(target), Status: Unknown, Blocked: true, Summary: "Nothing was read.", Gaps: gaps}, run.Budget), nil
	}
	whole, err := local.Read(ctx, target, walk, parallel.Counter(run.Progress))
	if err != nil {
		return nil, err
	}
	call := c.newCall(run)
	d, err := call.focus(ctx, call.explain(ctx, &reading{whole: whole}))
	if err != nil {
		return nil, err
	}
	return fit(ctx, d, run.Budget), nil
}
