package ghactions

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dlclark/regexp2"

	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/httpx"
	"github.com/hlx-ci/hlx/internal/logtext"
	"github.com/hlx-ci/hlx/internal/names"
)

// openSigned follows a route's redirect into storage. The link lives for about
// a minute, so a refusal by storage is worth one more.
func (r *repository) openSigned(ctx context.Context, path string, opts httpx.StreamOptions) (*httpx.Stream, error) {
	stream, err := r.api.Open(ctx, r.route(path, nil), opts)
	if isStorageRefusal(err) {
		stream, err = r.api.Open(ctx, r.route(path, nil), opts)
	}
	if isStorageRefusal(err) {
		return nil, fault.New(nil, "GitHub's storage refused a fresh download link: try again")
	}
	return stream, err
}

func isStorageRefusal(err error) bool {
	status, ok := errors.AsType[*httpx.StatusError](err)
	return ok && status.Storage && errors.Is(err, ErrUnauthorized)
}

var (
	errLogsNeedToken = fault.New(ErrUnauthorized, "logs need a token, even in a public repository. "+signInRemedy)
	errLogRefused    = fault.New(ErrUnauthorized, "the token lacks permission to read the log. "+signInRemedy)
)

func logRoute(job int64) string { return fmt.Sprintf("/actions/jobs/%d/logs", job) }

// openLog explains a missing log by the job's state, since GitHub's own words mislead.
func (r *repository) openLog(ctx context.Context, job wireJob) (*httpx.Stream, error) {
	name, lifetime := shown(job.Name), time.Duration(0)
	if job.Conclusion == "skipped" {
		return nil, fault.New(ErrNotFound, fmt.Sprintf("the job %s was skipped, so it has no log", name))
	}
	if job.completed() {
		lifetime = forGood
	}
	path := logRoute(job.ID)
	stream, err := httpx.Searchable(r.api.Cached(ctx, strings.ToLower(r.Repo)+path, lifetime, func(ctx context.Context) (*httpx.Stream, error) {
		return r.openSigned(ctx, path, httpx.StreamOptions{NotEmpty: true})
	}))
	switch code := httpx.StatusCode(err); {
	case code == http.StatusForbidden && errors.Is(err, ErrUnauthorized):
		if who, _ := r.credential(ctx); who.Token != "" {
			return nil, errLogRefused
		}
		return nil, errLogsNeedToken
	case code == http.StatusGone:
		return nil, fault.New(ErrNotFound, fmt.Sprintf("the log of the job %s has expired", name))
	case code == http.StatusNotFound && !job.completed():
		return nil, fault.New(ErrNotFound, fmt.Sprintf("the job %s has not finished, so its log is not available yet: ask again later", name))
	case code == http.StatusNotFound:
		return nil, fault.New(ErrNotFound, fmt.Sprintf("GitHub has no log of the job %s: it has expired, was never uploaded, or comes only when the run ends", name))
	}
	return stream, worded(err)
}

// worded marks the refusals of a text's reader as fit to show.
func worded(err error) error {
	if errors.Is(err, logtext.ErrBinary) || errors.Is(err, logtext.ErrTooLarge) {
		return fault.New(err, err.Error())
	}
	return err
}

// JobLogOptions adjusts [Client.JobLog].
type JobLogOptions struct {
	// Pattern keeps only the lines that match a regular expression. Letter case counts.
	Pattern   string
	TailLines int // default 200; at most 500, which a negative number also gives
	// Step keeps only one step's lines: its number, or a part of its name.
	Step string
	// ContextLines also keeps so many lines before and after each match, with "--" between groups. At most 50.
	ContextLines int
	// LineNumbers starts each line with its number in the whole log, as grep does: "12:" or, for context, "12-".
	LineNumbers bool
	// Offset skips so many lines from the end of those that are kept, to page back.
	Offset int
}

// JobLog returns the last lines of a job's log, without their times.
func (c *Client) JobLog(ctx context.Context, repo string, id int64, opts *JobLogOptions) (*List[string], error) {
	opts = cmp.Or(opts, &JobLogOptions{})
	if opts.Pattern != "" && c.searchDisabled {
		return nil, ErrSearchDisabled
	}
	page, err := newLogPage(ctx, opts)
	if err != nil {
		return nil, err
	}
	r, job, err := c.openJob(ctx, repo, id)
	if err != nil {
		return nil, err
	}
	step := names.Trim(opts.Step)
	if step == "" && r.Step > 0 && job.ID == r.Job {
		step = strconv.Itoa(r.Step)
	}
	if step == "" {
		return page.read(ctx, r, job, nil)
	}
	number, err := job.findStep(step)
	if err != nil {
		return nil, err
	}
	result, split, err := readSteps(job.Steps, numbered(number), func(split *splitter) (*List[string], error) {
		return page.read(ctx, r, job, split)
	})
	if err == nil && split.approximate {
		result.Gaps = []string{"The step's first and last lines are approximate: the log does not mark them clearly."}
	}
	return result, err
}

func numbered(numbers ...int) func(wireStep) bool {
	return func(s wireStep) bool { return slices.Contains(numbers, s.Number) }
}

func (w wireJob) findStep(wanted string) (number int, err error) {
	var listed []string
	for _, step := range w.Steps {
		listed = append(listed, fmt.Sprintf("%d %s", step.Number, shown(step.Name)))
	}
	for _, same := range []func(wireStep) bool{
		func(s wireStep) bool { return strconv.Itoa(s.Number) == wanted },
		func(s wireStep) bool { return strings.EqualFold(s.Name, wanted) },
		func(s wireStep) bool {
			return large(wanted) == 0 && strings.Contains(strings.ToLower(s.Name), strings.ToLower(wanted))
		},
	} {
		switch found := slices.DeleteFunc(slices.Clone(w.Steps), func(s wireStep) bool { return !same(s) }); {
		case len(found) > 1:
			return 0, fault.Invalid(fmt.Sprintf("several steps match %q: give a number from %s", httpx.Quotable(wanted), english.Some(listed, 40)))
		case len(found) == 1 && found[0].Conclusion == "skipped":
			return 0, fault.New(ErrNotFound, fmt.Sprintf("the step %s was skipped, so it printed nothing", shown(found[0].Name)))
		case len(found) == 1:
			return found[0].Number, nil
		}
	}
	return 0, fault.New(ErrNotFound, fmt.Sprintf("the job has no step %q. Its steps are: %s", httpx.Quotable(wanted), cmp.Or(english.Some(listed, 40), "none")))
}

// compilePattern also takes Python's lookarounds and back-references, which
// ci-context-mcp's users have. Those backtrack, and so get a time limit.
func compilePattern(pattern string) (func(line []byte) (bool, error), error) {
	const maxPatternBytes, lineLimit, logLimit = 1000, time.Second, 30 * time.Second
	if len(pattern) > maxPatternBytes {
		return nil, fault.Invalid(fmt.Sprintf("the pattern is over %d bytes: shorten it", maxPatternBytes))
	}
	if pattern == "" {
		return func([]byte) (bool, error) { return true, nil }, nil
	}
	linear, err := regexp.Compile(pattern)
	if err == nil {
		return func(line []byte) (bool, error) { return linear.Match(line), nil }, nil
	}
	backtracking, secondErr := regexp2.Compile(pythonReference.ReplaceAllString(pattern, `\k<$1>`), regexp2.RE2)
	if secondErr != nil {
		return nil, fault.Invalid(fmt.Sprintf("the pattern is not a valid regular expression (%s): put a backslash before a character that is meant as text", shown(err.Error())))
	}
	backtracking.MatchTimeout = lineLimit
	var spent time.Duration
	return func(line []byte) (bool, error) {
		start := time.Now()
		ok, err := backtracking.MatchString(string(line))
		if spent += time.Since(start); err != nil || spent > logLimit {
			return false, fault.Invalid("the pattern takes too long: simplify it, or do without lookarounds and back-references")
		}
		return ok, nil
	}, nil
}

// ci-context-mcp took Python's patterns, which refer to a named group in this way.
var pythonReference = regexp.MustCompile(`\(\?P=(\w+)\)`)
