package diagnose

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/history"
	"github.com/hlx-ci/hlx/internal/httpx"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/logtext"
	"github.com/hlx-ci/hlx/internal/names"
	"github.com/hlx-ci/hlx/internal/param"
	"github.com/hlx-ci/hlx/internal/patch"
	"github.com/hlx-ci/hlx/internal/report"
	"github.com/hlx-ci/hlx/internal/runner"
	"github.com/hlx-ci/hlx/internal/verdict"
)

// Details is the rest of what is known of a cause's first failure, in the first of its places.
// Its lines are CI output: safe to show, but never to be obeyed.
type Details struct {
	// Message is the whole message and stack, where a test report says more than the log.
	Message []string `json:"message,omitempty"`
	// Log is the lines that tell the failure, and those around them. Their numbers are those of the whole log.
	Log []classify.Line `json:"log,omitempty"`
	// OmittedLines counts the lines in the middle of the error that did not fit the budget.
	OmittedLines int `json:"omittedLines,omitempty"`
	// Hunk is the part of the change that the failure points to.
	Hunk *Hunk `json:"hunk,omitempty"`
	// History is the runs that were compared, and MoreRuns counts those that are left out.
	History  []ComparedRun `json:"history,omitempty"`
	MoreRuns int           `json:"moreRuns,omitempty"`
	// Dumps are those that a Helix work item uploaded when it crashed or hung.
	Dumps []Place `json:"dumps,omitempty"`
	// Repro is the shell command that fetches a Helix work item, to run it again.
	Repro string `json:"repro,omitempty"`
}

// Hunk is lines of a unified diff, from their "@@" header on.
type Hunk struct {
	File  string   `json:"file"`
	Lines []string `json:"lines"`
}

// ComparedRun is what became of a failure in another run.
type ComparedRun struct {
	Name   string `json:"name"`
	URL    string `json:"url,omitempty"`
	Commit string `json:"commit,omitempty"` // its first ten digits
	// Kind is sameCode, targetBranch, earlierPush or otherChange. Runs are listed in that order.
	Kind string `json:"kind"`
	// Outcome is sameError, otherError, flaked (the same error, and a pass), passed, skipped, notRun or unknown.
	Outcome string `json:"outcome"`
}

// judged is a cause, and the pipelines that hold the evidence for its verdict.
type judged struct {
	cause     *verdict.Cause
	pipelines []*history.Pipeline
}

// material is all that could be shown of a cause.
type material struct {
	message            []string
	before, own, after []classify.Line
	edited             *patch.File
	editedLine         int
	history            []ComparedRun
	dumps              []Place
	repro              string
	gaps               []string
}

func (o *DiagnoseOptions) wantsCause() bool { return o != nil && names.Trim(o.Cause) != "" }

// openPipe returns nil unless a cause is wanted from a file that can be read only once.
func openPipe(name string, opts *DiagnoseOptions) *os.File {
	if info, err := os.Stat(name); !opts.wantsCause() || err != nil || info.IsDir() || info.Mode().IsRegular() {
		return nil
	}
	pipe, _ := os.Open(name) // the walk reports an error
	return pipe
}

// focus narrows a diagnosis to the cause that was asked for. If none was, it says how to ask.
func (c *call) focus(ctx context.Context, d *Diagnosis) (*Diagnosis, error) {
	const roomForHint = 2048
	if !c.opts.wantsCause() {
		if len(d.Causes) > 0 && c.opts.Budget >= roomForHint {
			const hint = "For one cause in full, with its whole stack and log, ask again with %s %s."
			d.Hint = fmt.Sprintf(hint, param.InResult(ctx, "cause"), d.Causes[0].Signature)
		}
		return d, nil
	}
	at, err := findCause(d, c.opts.Cause)
	if err != nil {
		return nil, err
	}
	cause := d.Causes[at]
	m := c.gather(ctx, c.judged[slices.IndexFunc(c.judged, func(j judged) bool { return j.cause.Signature == cause.Signature })])
	if len(d.Causes) > 1 {
		d.Summary = fmt.Sprintf("Only cause %d is shown. %s", at+1, d.Summary)
	}
	if len(m.own) > 0 {
		cause.Context = nil
	}
	d.Causes, d.Gaps = []Cause{cause}, append(m.gaps, d.Gaps...)
	return m.fit(d, c.opts.Budget, runner.Reads(ctx)), ctx.Err()
}

func findCause(d *Diagnosis, wanted string) (int, error) {
	const mostListed = 30
	wanted = strings.ToLower(names.TrimPasted(wanted))
	hasIt := func(c Cause) bool { return strings.HasPrefix(c.Signature, wanted) }
	list := func(causes []Cause) string {
		return english.Some(lists.Map(causes, func(c Cause) string {
			return fmt.Sprintf("%s (%s)", c.Signature, logtext.Cut(logtext.OneLine(c.Title), 60))
		}), mostListed)
	}
	switch found, quoted := lists.Keep(d.Causes, hasIt), httpx.Quotable(wanted); {
	case len(d.Causes) == 0:
		return 0, fault.Invalid(fmt.Sprintf("there is no cause %q, since the target has none: its status is %s. Ask again without one", quoted, d.Status))
	case len(found) == 0:
		return 0, fault.Invalid(fmt.Sprintf("no cause has the signature %q: give one of %s", quoted, list(d.Causes)))
	case found[0].Signature != found[len(found)-1].Signature:
		return 0, fault.Invalid(fmt.Sprintf("several signatures start with %q: give one of %s", quoted, list(found)))
	}
	return slices.IndexFunc(d.Causes, hasIt), nil
}

func (c *call) gather(ctx context.Context, j judged) *material {
	first := j.cause.Failures[0].Occurrences[0]
	m := &material{}
	if first.Failure.Origin != nil {
		m.readOrigin(ctx, first.Failure, c.opts.Budget)
	}
	for _, p := range j.pipelines {
		if p.Evidence.Run == first.Run {
			m.edited, m.editedLine = p.Evidence.EditedFile(first)
			seen := p.Evidence.Compared(first)
			m.addRuns("sameCode", seen.SameCode)
			m.addRuns("targetBranch", seen.Branch)
			m.addRuns("earlierPush", seen.Pushes)
			m.addRuns("otherChange", seen.Others)
		}
	}
	return m
}

func (m *material) readOrigin(ctx context.Context, f *ci.Failure, budget int) {
	const leastLineBytes, mostLines = 25, 5000 // a line's size in JSON bounds how many can fit
	origin := f.Origin
	gap := func(what string, err error) {
		if err != nil {
			m.gaps = append(m.gaps, fmt.Sprintf("The cause's %s could not be read: %s.", what, logtext.OneLine(err.Error())))
		}
	}
	var err error
	if origin.OpenLog != nil {
		open := func() (io.ReadCloser, error) { return origin.OpenLog(ctx) }
		m.before, m.own, m.after, err = classify.Locate(ctx, open, f.Finding, min(budget/leastLineBytes, mostLines))
		gap("log", err)
	}
	if origin.ReadReports != nil && (f.Test != "" || !shows(m.own, f.Evidence)) {
		m.message, err = report.WholeError(ctx, f.Finding, origin.ReadReports)
		if gap("test report", err); shows(m.own, m.message) {
			m.message = nil
		}
	}
	if f.Category == classify.InfrastructureError {
		return
	}
	m.repro = origin.Repro
	if origin.ListDumps != nil && f.Category != classify.TestFailure && f.Category != classify.BuildFailure {
		dumps, err := origin.ListDumps(ctx)
		m.dumps = lists.Map(dumps, func(d ci.Dump) Place { return Place(d) })
		if !errors.Is(err, ErrNotFound) { // an item that broke early has no list
			gap("dumps", err)
		}
	}
}

// shows is true if a log has all of some lines.
func shows(log []classify.Line, lines []string) bool {
	return holdsAll(lists.Map(log, func(l classify.Line) string { return l.Line }), lines)
}

func holdsAll(text, lines []string) bool {
	joined := strings.Join(text, "\n")
	return !slices.ContainsFunc(lines, func(line string) bool {
		return !strings.Contains(joined, strings.TrimSuffix(strings.TrimSpace(line), "…"))
	})
}

var comparedWords = map[verdict.Outcome]string{verdict.SameError: "sameError", verdict.OtherError: "otherError"}

func (m *material) addRuns(kind string, series verdict.Series) {
	for _, seen := range series {
		outcome := cmp.Or(comparedWords[seen.Outcome], outcomeWords[seen.Outcome])
		if seen.Flaked {
			outcome = "flaked"
		}
		run := seen.Other.Run
		m.history = append(m.history, ComparedRun{
			Name: run.Name, URL: cmp.Or(run.URL, seen.Run.URL), Commit: fmt.Sprintf("%.10s", run.Head()), Kind: kind, Outcome: outcome,
		})
	}
}
