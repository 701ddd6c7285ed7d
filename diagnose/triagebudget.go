package diagnose

import (
	"context"
	"slices"
	"sort"

	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/logtext"
	"github.com/hlx-ci/hlx/internal/runner"
)

// triageDetail is how much of each cause, and of the rest, is shown.
type triageDetail struct{ lines, lineBytes, tests, suspects, issues, gaps int }

var triageDetails = []triageDetail{
	{8, 300, 10, 250, 100, 10}, {5, 240, 5, 20, 20, 10}, {4, 200, 3, 10, 10, 8}, {3, 160, 2, 5, 5, 5}, {2, 160, 1, 5, 3, 4}, {1, 120, 0, 3, 3, 3},
}

// fitTriage returns the fullest form within the budget. It shortens every cause before it drops one.
func fitTriage(ctx context.Context, t *Triage, budget int) *Triage {
	fits := func(form *Triage) bool { return sizeOf(form, runner.Reads(ctx)) <= budget }
	for _, detail := range triageDetails {
		if form := t.shortened(detail, len(t.Causes)); fits(form) {
			return form
		}
	}
	least := triageDetail{lineBytes: 60}
	for _, detail := range []triageDetail{triageDetails[len(triageDetails)-1], least} {
		if kept := sort.Search(len(t.Causes)+1, func(n int) bool { return !fits(t.shortened(detail, n)) }) - 1; kept > 0 {
			return t.shortened(detail, kept)
		}
	}
	form := t.shortened(least, 0)
	for most := 300; most > 10 && !fits(form); most -= 10 {
		form.Summary, form.Target, form.Branch = logtext.Cut(form.Summary, most), logtext.Cut(form.Target, most), logtext.Cut(form.Branch, most)
	}
	return form
}

func (t *Triage) shortened(shown triageDetail, causes int) *Triage {
	form := *t
	form.Causes, form.Omitted = make([]TriageCause, causes), t.Omitted+len(t.Causes)-causes
	form.Gaps, form.Notes = cutGaps(t.Gaps, shown.gaps, 2*shown.lineBytes), cutLines(t.Notes, shown.gaps, 2*shown.lineBytes)
	form.UnmatchedIssues = lists.Map(lists.First(t.UnmatchedIssues, shown.issues), func(issue Issue) Issue {
		issue.Title = logtext.Cut(issue.Title, shown.lineBytes)
		return issue
	})
	form.MoreUnmatchedIssues = len(t.UnmatchedIssues) - len(form.UnmatchedIssues)
	for i, c := range t.Causes[:causes] {
		c.Title = logtext.Cut(c.Title, shown.lineBytes+80)
		c.Evidence = append([]string{}, cutLines(c.Evidence, shown.lines, shown.lineBytes)...)
		c.Tests, c.MoreTests = slices.Clone(lists.First(c.Tests, shown.tests)), max(len(c.Tests)-shown.tests, 0)
		c.Suspects, c.MoreSuspects = append([]Suspect{}, lists.First(c.Suspects, shown.suspects)...), max(len(c.Suspects)-shown.suspects, 0)
		for k := range c.Suspects {
			c.Suspects[k].Title = logtext.Cut(c.Suspects[k].Title, shown.lineBytes)
		}
		c.KnownIssues = cutIssues(c.KnownIssues, max(min(shown.tests, 3), 1), shown.lineBytes)
		form.Causes[i] = c
	}
	return &form
}
