package diagnose

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/history"
	"github.com/hlx-ci/hlx/internal/httpx"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/logtext"
	"github.com/hlx-ci/hlx/internal/names"
	"github.com/hlx-ci/hlx/internal/report"
	"github.com/hlx-ci/hlx/internal/verdict"
)

// TestHistoryOptions adjusts [Client.TestHistory].
type TestHistoryOptions struct {
	MaxRuns int // default 10, at most 25
	// Progress and Cutoff are as in DiagnoseOptions.
	Progress func(done, total int64)
	Cutoff   time.Duration
}

// TestHistory is one test's outcomes on the branch that a target is meant for.
type TestHistory struct {
	Test    string `json:"test"`
	Branch  string `json:"branch"`
	Summary string `json:"summary"`
	// FailsInTarget is true if the test fails in the target itself.
	FailsInTarget bool          `json:"failsInTarget"`
	Runs          []TestOutcome `json:"runs"` // oldest first
	// FirstFailure is the run with which the present or latest series of failures began.
	// A failure that comes and goes has none.
	FirstFailure *TestOutcome `json:"firstFailure,omitempty"`
	Gaps         []string     `json:"gaps,omitempty"` // what could not be read
}

// TestOutcome is what became of a test in one run.
type TestOutcome struct {
	ID      int64     `json:"id"`
	URL     string    `json:"url"`
	Commit  string    `json:"commit"`
	Created time.Time `json:"created,omitzero"`
	// Outcome is passed, failed, skipped, notRun or unknown.
	Outcome string `json:"outcome"`
	// SameError is true of a failure with the signature that it has in the target.
	SameError bool `json:"sameError,omitempty"`
	// Inferred is true of a pass that no result records: the test's job, work item or large run had no such failure.
	Inferred bool `json:"inferred,omitempty"`
}

// TestHistory follows a test through the recent runs of a pipeline. The target
// is a pull request, a commit, a build or an Actions run, and the test its whole
// name or the end of it.
func (c *Client) TestHistory(ctx context.Context, test, target string, opts *TestHistoryOptions) (*TestHistory, error) {
	opts = cmp.Or(opts, &TestHistoryOptions{})
	maxRuns, err := fault.Limit(ctx, "maxRuns", opts.MaxRuns, 10, 25)
	if err != nil {
		return nil, err
	}
	if test = names.Trim(test); test == "" {
		return nil, fault.Invalid("no test was named: give its whole name, or the end of it")
	}
	ctx = httpx.WithCutoff(ctx, opts.Cutoff)
	call := c.newCall(DiagnoseOptions{Progress: opts.Progress})
	r, err := call.read(ctx, names.Trim(target), true)
	if errors.Is(err, ci.ErrNotMine) {
		return nil, fault.Invalid("a history needs a pipeline: give a pull request, a commit, an Azure DevOps build or an Actions run")
	} else if err != nil {
		return nil, err
	}
	pipelines := call.pipelinesOf(ctx, r, func(*ci.Run) bool { return true })
	if len(pipelines) == 0 {
		unread := cmp.Or(lists.Map(r.runs, func(s *sourced) error { return s.err })...)
		return nil, cmp.Or(unread, fault.New(ErrNotFound, "the target has no build or Actions run in which to look for the test"))
	}
	p, f, locations, err := locate(ctx, pipelines, test)
	if err != nil {
		return nil, err
	}
	series, err := p.OnBranch(ctx, maxRuns, f, locations)
	if err != nil {
		return nil, err
	}
	h := &TestHistory{Test: logtext.Field(f.Test), Branch: p.Evidence.Change.Branch, FailsInTarget: f.Signature != "", Runs: []TestOutcome{}}
	h.Gaps = names.Distinct([]string{p.Evidence.Change.Gap})
	if locations[0].Anywhere {
		h.Gaps = append(h.Gaps, "The test was not seen in the target, so hlx does not know where it runs, "+
			"and may have found only its failures. Check its name.")
	}
	h.describe(series)
	return h, ctx.Err()
}

// locate finds the pipeline that runs a test, and where it does so. It returns the test's failure, if it has one.
func locate(ctx context.Context, pipelines []*history.Pipeline, test string) (*history.Pipeline, classify.Finding, []ci.Location, error) {
	const maxLocations, maxReports = 6, 10
	for _, p := range pipelines {
		causes := slices.DeleteFunc(verdict.Distinguish(p.Evidence.Run), func(c *verdict.Distinct) bool { return !report.SameName(test, c.Failure.Test) })
		if len(causes) == 0 {
			continue
		}
		f := causes[0].Failure.Finding
		if i := slices.IndexFunc(causes, func(c *verdict.Distinct) bool { return !report.SameTestInAnyCase(c.Failure.Test, f.Test) }); i >= 0 {
			return p, f, nil, fault.Invalid(fmt.Sprintf("the name fits %s and %s: give more of it", f.Test, causes[i].Failure.Test))
		}
		if found := lists.Keep(causes[0].Occurrences, (*verdict.Occurrence).IsComparable); len(found) > 0 {
			return p, f, lists.Map(lists.First(found, maxLocations), func(o *verdict.Occurrence) ci.Location { return o.At }), nil
		}
	}
	f := classify.Finding{Test: test, Category: classify.TestFailure}
	for _, p := range pipelines {
		var found []ci.Location
		reports := verdict.ReportsOf(p.Evidence.Run)
		for i, seen := range p.InReports(ctx, f, lists.First(reports, maxReports)) {
			if isListed := seen.Outcome == verdict.Passed || seen.Outcome == verdict.Skipped || seen.Outcome.Failed(); isListed {
				found = append(found, reports[i])
			}
		}
		if len(found) > 0 {
			return p, f, lists.First(found, maxLocations), nil
		}
	}
	return pipelines[0], f, []ci.Location{{Anywhere: true}}, nil
}

var outcomeWords = map[verdict.Outcome]string{
	verdict.NotRun: "notRun", verdict.Absent: "notRun", verdict.Unread: "unknown", verdict.Skipped: "skipped",
	verdict.InferredPass: "passed", verdict.Passed: "passed", verdict.OtherError: "failed", verdict.SameError: "failed",
}

func (h *TestHistory) describe(series verdict.Series) {
	for _, seen := range slices.Backward(series) {
		h.Runs = append(h.Runs, TestOutcome{
			ID: seen.Run.ID, URL: seen.Run.URL, Commit: seen.Run.Commit, Created: seen.Run.Created, Outcome: outcomeWords[seen.Outcome],
			SameError: seen.Outcome == verdict.SameError, Inferred: seen.Outcome == verdict.InferredPass,
		})
	}
	course := series.Course()
	if course.Length > 0 && !course.ComesAndGoes {
		h.FirstFailure = &h.Runs[len(series)-1-course.First]
	}
	first := h.FirstFailure
	failed, passed := series.Count(verdict.Outcome.Failed), series.Count(verdict.Outcome.Passed)
	ran := "the " + english.Count(failed+passed, h.Branch+" run") + " that ran it"
	switch {
	case len(series) == 0:
		h.Summary = "The pipeline has no finished run on " + cmp.Or(h.Branch, "the target's branch") + "."
	case failed+passed == 0:
		h.Summary = verdict.NoResultIn(len(series), h.Branch)
	case failed == 0:
		h.Summary = "No failure in " + ran + "."
	case passed == 0:
		h.Summary = "It failed in all of " + ran + ", so it may have begun earlier."
	case course.ComesAndGoes:
		h.Summary = fmt.Sprintf("It comes and goes, so no commit is to blame: it failed in %d of %s.", failed, ran)
	case course.Ongoing:
		h.Summary = fmt.Sprintf("It failed in %d of %s, and in each since %d (commit %.10s).", failed, ran, first.ID, first.Commit)
	default:
		h.Summary = fmt.Sprintf("It failed in %d of %s, but passed in the latest.", failed, ran)
	}
	if h.FailsInTarget {
		h.Summary += " It fails in the target."
	}
}
