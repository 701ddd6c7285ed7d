package diagnose

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/verdict"
)

func describeCause(c *verdict.Cause) Cause {
	first := c.Failures[0]
	cause := Cause{
		Title: c.Title(), Category: first.Failure.Category, Signature: c.Signature, Count: c.Count(), Tests: c.Tests(),
		Attribution: Attribution(first.Verdict.Attribution), Because: first.Verdict.Because, Next: first.Verdict.Next,
		Evidence:    first.Failure.Evidence,
		Where:       lists.Map(c.Places(), func(p verdict.Place) Place { return Place(p) }),
		KnownIssues: lists.Map(first.Matches, func(m verdict.Match) KnownIssue { return KnownIssue(m) }),
	}
	cause.File, cause.Line = c.Position()
	cause.addCommands(c)
	if cause.Attribution == Unexplained || cause.Attribution == Infrastructure {
		cause.Context = first.Context
	}
	return cause
}

// explain judges a target, and sums it up in its source's words.
func (c *call) explain(ctx context.Context, r *reading) *Diagnosis {
	j := c.judge(ctx, r)
	d, w := j.Diagnosis, r.whole.Wording
	switch {
	case d.Status == Failed:
		// Verdicts that are all of these two kinds say less than the categories do.
		says := func(c Cause) bool { return c.Attribution != Unexplained && c.Attribution != Infrastructure }
		counts := countCategories(d.Causes)
		if r.whole.Checks != nil || slices.ContainsFunc(d.Causes, says) {
			counts = countVerdicts(d.Causes, j.branch)
		}
		d.Summary = fmt.Sprintf("%s in %s: %s.", english.Count(len(d.Causes), "cause"), w.Scope, strings.Join(counts, ", "))
		d.Summary += countTests(d.Causes) + w.AfterFailures
	case w.NoFailure == "" || (d.Status == Unknown && r.whole.Result == ci.Passed && len(d.Gaps) > 0):
		d.Summary = "No failure was seen" + strings.TrimSuffix(" in "+w.Subject, " in ") + ", but the picture is incomplete."
	default:
		d.Summary = w.NoFailure + withoutOwnJob(r)
	}
	d.Summary += w.Closing
	// With no cause, a single run's own words have said what became of it.
	if isPull := r.whole.Checks != nil; len(j.blockers) > 0 && (isPull || r.runs != nil && len(d.Causes) > 0) {
		d.Summary += " Blocked, since " + strings.Join(lists.First(j.blockers, 3), ", and ") + "."
	}
	return d
}

// countTests says how many tests have failed, where the number of causes hides that.
func countTests(causes []Cause) string {
	if !slices.ContainsFunc(causes, func(c Cause) bool { return len(c.Tests) > 1 }) {
		return ""
	}
	tests := map[string]bool{}
	for _, c := range causes {
		for _, test := range c.Tests {
			tests[test] = true
		}
	}
	return fmt.Sprintf(" %d tests failed.", len(tests))
}

var attributions = []Attribution{ThisChange, Unexplained, Flaky, Preexisting, Known, Infrastructure}

func countVerdicts(causes []Cause, branch string) (counts []string) {
	words := []string{"from this change", "unexplained", "flaky", "already failing on " + branch, "known", "from infrastructure"}
	for i, attribution := range attributions {
		if n := lists.Count(causes, func(c Cause) bool { return c.Attribution == attribution }); n > 0 {
			counts = append(counts, fmt.Sprint(n, " ", words[i]))
		}
	}
	return counts
}

func countCategories(causes []Cause) (counts []string) {
	nouns := []string{"build failure", "test failure", "failed assertion", "crash", "timeout", "infrastructure error", "unclassified failure"}
	for i, category := range []classify.Category{
		classify.BuildFailure, classify.TestFailure, classify.AssertionFailure, classify.Crash,
		classify.Timeout, classify.InfrastructureError, classify.Unknown,
	} {
		if n := lists.Count(causes, func(c Cause) bool { return c.Category == category }); n > 0 {
			counts = append(counts, english.Count(n, nouns[i]))
		}
	}
	return counts
}
