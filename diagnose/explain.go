package diagnose

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/history"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/names"
	"github.com/hlx-ci/hlx/internal/parallel"
	"github.com/hlx-ci/hlx/internal/verdict"
)

var statuses = map[ci.Result]Status{ci.Passed: Passed, ci.Failed: Failed, ci.Running: Running, ci.Unread: Unknown}

// judge returns the diagnosis without its summary, and the branch on which a cause is already failing.
func (c *call) judge(ctx context.Context, r *reading) (d *Diagnosis, branch string) {
	whole := r.whole
	runs := lists.Map(r.runs, func(s *sourced) *ci.Run { return s.run })
	failures := verdict.Distinguish(slices.Compact(append(runs, whole))...)
	d = &Diagnosis{Target: whole.URL, Gaps: whole.Gaps, Notes: whole.Notes, Running: whole.Unfinished}
	d.Status = statuses[verdict.Status(whole, len(failures))]
	if len(failures) == 0 {
		return d, ""
	}
	evidence := verdict.Evidence{Issues: c.known.issues, Manifests: []verdict.Manifest{nuget}}
	var histories map[*verdict.Distinct][]*verdict.History
	var historyGaps, changeGaps []string
	_ = parallel.Do(ctx, func() { evidence.Change, changeGaps = c.readChange(ctx, r) }, func() {
		if !c.opts.NoHistory {
			histories, historyGaps = history.Collect(ctx, c.pipelinesOf(ctx, r), failures)
		}
	})
	d.Gaps = names.Distinct(slices.Concat(d.Gaps, historyGaps, changeGaps, c.known.gaps()))
	judged := make([]verdict.Judged, len(failures))
	for i, f := range failures {
		evidence.Histories = histories[f]
		judged[i] = verdict.Judged{Distinct: f, Verdict: verdict.Judge(f, evidence), Matches: verdict.MatchIssues(f, evidence.Issues)}
		if judged[i].Verdict.Attribution == verdict.Preexisting {
			branch = cmp.Or(branch, evidence.Histories[0].Branch)
		}
	}
	causes := verdict.Gather(judged)
	d.Causes = make([]Cause, len(causes))
	for i, cause := range causes {
		d.Causes[i] = describeCause(cause)
	}
	slices.SortStableFunc(d.Causes, func(a, b Cause) int {
		return slices.Index(attributions, a.Attribution) - slices.Index(attributions, b.Attribution)
	})
	return d, branch
}

func (c *call) readChange(ctx context.Context, r *reading) (change ci.Change, gaps []string) {
	if r.whole.Checks == nil && r.runs == nil {
		return change, nil
	}
	change = c.host.Change(ctx, r.whole)
	files, err := c.host.Files(ctx, change)
	change.Files, change.FilesUnread = files, err != nil || change.Gap != ""
	if err != nil {
		return change, []string{fmt.Sprintf("The changed files could not be read: %v.", err)}
	}
	return change, []string{change.Gap}
}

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
	if cause.Attribution == Unexplained || cause.Attribution == Infrastructure {
		cause.Context = first.Context
	}
	return cause
}

// explain judges a target, and sums it up in its source's words.
func (c *call) explain(ctx context.Context, r *reading) *Diagnosis {
	d, branch := c.judge(ctx, r)
	w := r.whole.Wording
	switch {
	case d.Status == Failed:
		// Verdicts that are all of these two kinds say less than the categories do.
		says := func(c Cause) bool { return c.Attribution != Unexplained && c.Attribution != Infrastructure }
		counts := countCategories(d.Causes)
		if r.whole.Checks != nil || slices.ContainsFunc(d.Causes, says) {
			counts = countVerdicts(d.Causes, branch)
		}
		d.Summary = fmt.Sprintf("%s in %s: %s.", english.Count(len(d.Causes), "cause"), w.Scope, strings.Join(counts, ", "))
		d.Summary += countTests(d.Causes) + w.AfterFailures
	case w.NoFailure == "" || (d.Status == Unknown && r.whole.Result == ci.Passed):
		d.Summary = "No failure was seen" + strings.TrimSuffix(" in "+w.Subject, " in ") + ", but the picture is incomplete."
	default:
		d.Summary = w.NoFailure
	}
	d.Summary += w.Closing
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
