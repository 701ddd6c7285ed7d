package diagnose

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"sort"

	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/logtext"
	"github.com/hlx-ci/hlx/internal/runner"
)

// detail is how much of a cause is shown.
type detail struct{ lines, lineBytes, places, tests, commandBytes int }

// From the fullest to the least that still shows why.
var details = []detail{
	{40, 400, 10, 10, 400}, {12, 300, 5, 5, 300}, {8, 240, 3, 3, 240}, {5, 200, 2, 2, 200},
	{3, 160, 1, 1, 160}, {2, 160, 1, 1, 0}, {1, 120, 1, 1, 0},
}

const (
	// firstCauseLevel is what the cause that is read first should keep.
	firstCauseLevel = 2
	// Where more than manyCauses fit and some are dropped anyway, it keeps that at the cost of the last ones.
	manyCauses = 8
)

// fit returns the fullest form of d within the budget. It gives up, in this
// order: context, the names of tests, long commands, evidence and places, causes, gaps, and the wording of the summary.
func fit(ctx context.Context, d *Diagnosis, budget int) *Diagnosis {
	if len(d.Causes) == 1 && d.Causes[0].Details != nil && sizeOf(d, runner.Reads(ctx)) <= budget {
		return d // focus has spent the budget
	}
	const minCauseBytes = 150 // which bounds how many causes are worth trying
	candidates := min(len(d.Causes), budget/minCauseBytes)
	form := form{full: d, gaps: 10, gapBytes: 400, textBytes: 600, wholeCommands: map[int]bool{}}
	fits := func() bool { return sizeOf(form.build(), runner.Reads(ctx)) <= budget }
	for level := range details {
		form.levels = slices.Repeat([]int{level}, candidates)
		if candidates < len(d.Causes) || !fits() {
			continue
		}
		// What is left over goes to the causes that come first.
		for i := 0; level > 0 && i < min(candidates, 20); i++ {
			best := level - 1
			if i == 0 {
				best = min(best, firstCauseLevel)
			}
			for form.levels[i] = best; form.levels[i] < level && !fits(); {
				form.levels[i]++
			}
		}
		for i := range min(candidates, 20) {
			form.wholeCommands[i] = true
			form.wholeCommands[i] = fits()
		}
		form.moreTests = sort.Search(min(mostTests(d.Causes), budget), func(n int) bool {
			form.moreTests = n + 1
			return !fits()
		})
		if at := slices.IndexFunc(d.Causes, func(c Cause) bool { return len(c.Context) > 0 }); at >= 0 {
			form.contextOf = at
			form.contextLines = sort.Search(len(d.Causes[at].Context), func(n int) bool {
				form.contextLines = n + 1
				return !fits()
			})
		}
		return form.build()
	}

	all := slices.Repeat([]int{len(details) - 1}, candidates)
	for _, shorter := range []struct{ gaps, gapBytes, textBytes int }{{3, 200, 300}, {1, 100, 120}, {0, 0, 120}, {0, 0, 40}} {
		form.gaps, form.gapBytes, form.textBytes = shorter.gaps, shorter.gapBytes, shorter.textBytes
		mostThatFit := func() int {
			return sort.Search(candidates+1, func(n int) bool {
				form.levels = all[:n]
				return !fits()
			}) - 1
		}
		kept := mostThatFit()
		if kept > manyCauses && kept < len(d.Causes) {
			all[0] = firstCauseLevel
			kept = mostThatFit()
		}
		if kept >= min(candidates, 1) {
			form.levels = all[:kept]
			return form.build()
		}
	}
	form.levels = nil
	for form.textBytes = 200; form.textBytes > 10 && !fits(); {
		form.textBytes -= 10
	}
	return form.build()
}

func mostTests(causes []Cause) (most int) {
	for _, c := range causes {
		most = max(most, len(c.Tests))
	}
	return most
}

// form is one way to shorten a diagnosis.
type form struct {
	full           *Diagnosis
	levels         []int        // for each cause that is kept, an index into details
	moreTests      int          // that each cause lists beyond those of its level
	wholeCommands  map[int]bool // the causes that keep their commands, however long
	gaps, gapBytes int
	// The cause that has context, and how many of its last lines: a failure comes late in a log.
	contextOf, contextLines int
	textBytes               int // for the target and the summary
}

func (f form) build() *Diagnosis {
	d := &Diagnosis{
		Target: logtext.Cut(f.full.Target, f.textBytes),
		Status: f.full.Status, Blocked: f.full.Blocked, Waiting: f.full.Waiting,
		Summary: logtext.Cut(f.full.Summary, f.textBytes),
		Causes:  make([]Cause, len(f.levels)),
		Gaps:    cutGaps(f.full.Gaps, f.gaps, f.gapBytes),
		Notes:   cutLines(f.full.Notes, f.gaps, f.gapBytes), Running: f.full.Running,
		Omitted: len(f.full.Causes) - len(f.levels),
	}
	if d.Omitted == 0 {
		d.Hint = f.full.Hint
	}
	for i, level := range f.levels {
		cause, shown := f.full.Causes[i], details[level]
		cause.Title = logtext.Cut(cause.Title, shown.lineBytes+80)
		if f.wholeCommands[i] {
			shown.commandBytes = math.MaxInt
		} else if len(cause.Rerun) > shown.commandBytes {
			cause.Rerun = ""
		}
		cause.Next = cause.shortNext(shown.lineBytes+80, shown.commandBytes)
		cause.Because = logtext.Cut(cause.Because, shown.lineBytes+80)
		cause.KnownIssues = cutIssues(cause.KnownIssues, min(shown.places, 3), shown.lineBytes)
		cause.Evidence = append([]string{}, cutLines(cause.Evidence, shown.lines, shown.lineBytes)...)
		if cause.Context = nil; i == f.contextOf && f.contextLines > 0 {
			all := f.full.Causes[i].Context
			cause.Context = all[len(all)-f.contextLines:]
		}
		cause.MoreTests = max(len(cause.Tests)-shown.tests-f.moreTests, 0)
		cause.Tests = slices.Clone(cause.Tests[:len(cause.Tests)-cause.MoreTests])
		cause.MorePlaces = max(len(cause.Where)-shown.places, 0)
		cause.Where = slices.Clone(cause.Where[:len(cause.Where)-cause.MorePlaces])
		cause.Details = nil
		d.Causes[i] = cause
	}
	return d
}

func cutLines(lines []string, most, lineBytes int) []string {
	return lists.Map(lists.First(lines, most), func(line string) string { return logtext.Cut(line, lineBytes) })
}

// cutGaps counts those that it leaves out.
func cutGaps(all []string, most, lineBytes int) []string {
	gaps := append([]string{}, cutLines(all, most, lineBytes)...)
	if left := len(all) - len(gaps); left > 0 {
		gaps = append(gaps, fmt.Sprintf("%s not shown.", english.Count(left, "gap")))
	}
	return gaps
}

func cutIssues(all []KnownIssue, most, lineBytes int) []KnownIssue {
	issues := append([]KnownIssue{}, lists.First(all, most)...)
	for i, issue := range issues {
		issues[i].Title, issues[i].Line = logtext.Cut(issue.Title, lineBytes), logtext.Cut(issue.Line, lineBytes)
	}
	return issues
}

// A rendered result is one that a budget bounds.
type rendered interface {
	Text(*TextOptions) string
	Markdown() string
}

// sizeOf is that of the largest rendering, each with its final newline.
func sizeOf(r rendered, inert bool) int {
	compact, _ := json.Marshal(r) // strings and numbers cannot fail
	if inert {
		return max(len(runner.InertJSON(string(compact)))+1, len(runner.Inert(r.Text(nil))), len(runner.Inert(r.Markdown())))
	}
	return max(len(compact)+1, len(r.Text(nil)), len(r.Markdown()))
}
