package diagnose

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/httpx"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/names"
	"github.com/hlx-ci/hlx/internal/note"
	"github.com/hlx-ci/hlx/internal/param"
	"github.com/hlx-ci/hlx/internal/triage"
)

const (
	defaultTriageRequests = 1000
	maxWindow             = 90 * day // GitHub keeps logs no longer
	day                   = 24 * time.Hour
	// So many causes get their known issues and their suspects, and can be listed.
	maxTriageCauses = 100
)

// TriageOptions adjusts [Client.Triage].
type TriageOptions struct {
	// Branch is by default the repository's default one.
	Branch string
	// Since is the start of the window: a length such as "36h", "7d" or "2w", a date, or
	// a time in RFC 3339 form. Default 7d; at most 90d.
	Since string
	// Budget bounds, in bytes, the compact JSON, the plain text and the Markdown. Default 8,192; at least 512.
	Budget int
	// MaxRequests bounds the requests to GitHub and Azure DevOps, which are fewer still when GitHub's quota
	// is running out. The newest runs are read first, and another call goes on from what is cached. Default 1,000.
	MaxRequests int
	// Cutoff is as in [DiagnoseOptions].
	Cutoff time.Duration
	// Progress is told how many runs have been read.
	Progress func(done, total int64)
}

// Triage ranks what has failed in the recent runs of a branch and of its pull requests. The target is a GitHub
// repository, as owner/name or its URL, or the URL of an Actions workflow or of an Azure DevOps pipeline.
// With a cache, it reads a finished run only once.
func (c *Client) Triage(ctx context.Context, target string, opts *TriageOptions) (*Triage, error) {
	const minBudget = 512
	opts = cmp.Or(opts, &TriageOptions{})
	budget := cmp.Or(opts.Budget, defaultBudget)
	if budget < minBudget {
		return nil, fault.Invalid(fmt.Sprintf("a budget of %d bytes cannot hold an answer: give at least %d", budget, minBudget))
	}
	ctx, notes := note.Collect(ctx)
	s, err := c.openSurvey(ctx, target, *opts)
	if err != nil {
		return nil, err
	}
	causes, err := s.read(ctx)
	if err != nil {
		return nil, err
	}
	listed := lists.First(lists.Keep(causes, func(c *triage.Cause) bool { return c.State != triage.Own }), maxTriageCauses)
	if err := s.explain(ctx, listed); err != nil {
		return nil, err
	}
	t := s.describe(ctx, causes, listed)
	t.Notes = append(notes.All(), t.Notes...)
	return fitTriage(ctx, t, budget), nil
}

// A survey is one call's window of runs, and what is left of its requests and its time.
type survey struct {
	*call
	opts         TriageOptions
	target, repo string
	since        time.Time
	window       *triage.Window
	isCut        bool // the window's oldest runs were not listed
	gaps, notes  []string

	deadline  time.Time // zero for none
	allowance *httpx.Allowance
}

// stage returns a context with a share of the requests and of the time that are left. The rest is for later stages.
func (s *survey) stage(ctx context.Context, share float64) context.Context {
	if !s.deadline.IsZero() {
		ctx = httpx.WithCutoff(ctx, max(time.Duration(float64(time.Until(s.deadline))*share), time.Nanosecond))
	}
	s.window.Requests = s.allowance.Grant(share)
	return s.allowance.In(httpx.WithFresh(ctx))
}

// read returns every cause, those that are a pull request's own included.
func (s *survey) read(ctx context.Context) ([]*triage.Cause, error) {
	if err := s.window.Read(s.stage(ctx, 0.85), s.opts.Progress); err != nil {
		return nil, err
	}
	return s.window.Causes(s.stage(ctx, 0.6)), ctx.Err()
}

// explain finds the known issues and the suspects of some causes.
func (s *survey) explain(ctx context.Context, causes []*triage.Cause) error {
	ctx = s.stage(ctx, 1)
	if err := s.window.MatchIssues(ctx, causes, s.known.issues); err != nil {
		s.gaps = append(s.gaps, fmt.Sprintf("Some causes were not matched against the present known issues: %v.", err))
	}
	s.window.FindSuspects(ctx, causes)
	return ctx.Err()
}

var windowLength = regexp.MustCompile(`^(\d{1,6}(?:\.\d+)?) *(h|hrs?|hours?|d|days?|w|weeks?)$`)

func parseSince(ctx context.Context, text string) (time.Time, error) {
	text = cmp.Or(names.Trim(text), "7d")
	now, since := httpx.Now(ctx).UTC().Truncate(time.Second), httpx.ParseTime(strings.ToUpper(text))
	if m := windowLength.FindStringSubmatch(strings.ToLower(text)); m != nil {
		n, _ := strconv.ParseFloat(m[1], 64)
		hours := n * map[byte]float64{'h': 1, 'd': 24, 'w': 7 * 24}[m[2][0]]
		since = now.Add(-time.Duration(min(hours, 2*maxWindow.Hours()) * float64(time.Hour)))
	}
	name := param.InError(ctx, "since")
	switch {
	case since.IsZero():
		return since, fault.Invalid(fmt.Sprintf("%s is %q: write it as 36h, 7d, 2w or 2026-03-04", name, httpx.Quotable(text)))
	case !since.Before(now):
		return since, fault.Invalid(name + " leaves no time for any run: give a length such as 7d, or a day in the past")
	case now.Sub(since) > maxWindow:
		return since, fault.Invalid(name + " goes back more than 90 days, and logs are not kept so long: give 90d or less")
	}
	return since, nil
}
