package diagnose

import (
	"slices"
	"sort"
	"strings"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/logtext"
)

// portions is how many lines or entries of each kind are shown.
type portions struct{ message, own, around, hunk, runs, dumps, repro, commands, tests, places int }

// fit spends the budget on the one cause of d. Each kind first gets a little. The error's
// own lines then come before all else, and the log around them takes what is left.
func (m *material) fit(d *Diagnosis, budget int, inert bool) *Diagnosis {
	frame := form{full: d, levels: []int{0}, gaps: 3, gapBytes: 300, textBytes: 600}
	for frame.levels[0] < len(details)-1 && sizeOf(frame.build(), inert) > budget/3 {
		frame.levels[0]++
	}
	base, cause, p := frame.build(), d.Causes[0], portions{}
	// No one line may take the room of all the others.
	lineBytes := min(logtext.MaxLineBytes, max(budget/8, 200))
	build := func() *Diagnosis {
		shown := base.Causes[0]
		shown.Tests, shown.Where = lists.First(cause.Tests, max(p.tests, 1)), lists.First(cause.Where, max(p.places, 1))
		shown.MoreTests, shown.MorePlaces = len(cause.Tests)-len(shown.Tests), len(cause.Where)-len(shown.Where)
		if shown.Details = m.details(p, lineBytes); p.commands > 0 {
			shown.Next, shown.Rerun = cause.Next, cause.Rerun
		}
		whole := *base
		whole.Causes = []Cause{shown}
		return &whole
	}
	if sizeOf(build(), inert) > budget {
		return d // which leaves room only for an overview
	}
	all := min(budget/2, 1<<16) // lines or entries
	main, echo := &p.own, &p.message
	if len(m.message) > 0 {
		main, echo = echo, main
	}
	for _, step := range []struct {
		portion *int
		most    int
	}{
		{main, 12}, {&p.repro, 1}, {&p.dumps, 2}, {&p.hunk, 10}, {&p.runs, 3}, {echo, 6}, {&p.around, 2}, {&p.tests, 3}, {&p.places, 2},
		{main, all}, {&p.commands, 1}, {&p.hunk, 40}, {&p.runs, 10}, {&p.tests, 20}, {&p.places, 10}, {&p.dumps, 10}, {echo, 40}, {&p.around, 10},
		{&p.tests, all}, {&p.runs, all}, {&p.places, all}, {echo, all}, {&p.hunk, 200}, {&p.around, all},
	} {
		least := *step.portion
		if *step.portion = max(step.most, least); sizeOf(build(), inert) <= budget {
			continue
		}
		more := sort.Search(step.most-least, func(n int) bool {
			*step.portion = least + n + 1
			return sizeOf(build(), inert) > budget
		})
		*step.portion = least + more
	}
	return build()
}

func (m *material) details(p portions, lineBytes int) *Details {
	const aroundBytes = 300
	d := &Details{History: lists.First(m.history, p.runs), Dumps: lists.First(m.dumps, p.dumps)}
	d.MoreRuns = len(m.history) - len(d.History)
	if p.repro > 0 {
		d.Repro = m.repro
	}
	cut := func(lines []classify.Line, most int) []classify.Line {
		return lists.Map(lines, func(l classify.Line) classify.Line {
			return classify.Line{LineNumber: l.LineNumber, Line: logtext.Cut(l.Line, most)}
		})
	}
	if own := slices.Concat(ends(m.own, p.own)); len(own) > 0 {
		before := m.before[max(len(m.before)-p.around, 0):]
		d.Log = slices.Concat(cut(before, aroundBytes), cut(own, lineBytes), cut(lists.First(m.after, p.around), aroundBytes))
	}
	if len(m.message) > 0 {
		start, end := ends(m.message, p.message)
		if d.OmittedLines = len(m.message) - len(start) - len(end); d.OmittedLines > 0 && len(start) > 0 {
			start = append(slices.Clip(start), "…")
		}
		d.Message = cutLines(slices.Concat(start, end), len(m.message), lineBytes)
	} else if len(m.own) > 0 {
		d.OmittedLines = m.own[len(m.own)-1].LineNumber - m.own[0].LineNumber + 1 - min(p.own, len(m.own))
	}
	if m.edited != nil {
		// Its lines are cleaned together, since a private key spans several.
		if hunk := m.edited.Hunk(m.editedLine, p.hunk); hunk != nil {
			lines := strings.Split(logtext.Clean(strings.Join(hunk, "\n")), "\n")
			d.Hunk = &Hunk{File: logtext.Field(m.edited.Path), Lines: cutLines(lines, len(lines), aroundBytes)}
		}
	}
	return d
}

// ends keeps both ends of an error: most runners begin with its message, and Python ends with it.
func ends[T any](lines []T, most int) (start, end []T) {
	if len(lines) <= most {
		return lines, nil
	}
	return lines[:most-most/3], lines[len(lines)-most/3:]
}
