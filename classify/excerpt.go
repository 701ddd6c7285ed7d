package classify

import (
	"cmp"
	"slices"

	"github.com/hlx-ci/hlx/internal/logtext"
)

// Shares of the budget, relative to each other. A source that runs out of lines
// leaves its share to the rest.
const (
	shareFirstCause       = 1.0 // the nth cause has 1/n² of it
	shareHeadings         = 0.3 // the first lines of every cause
	shareEnding           = 1.0 // the end of the failed step
	shareEndingAfterProof = 0.5 // the same, when the cause is certain
	shareHints            = 0.5
	shareClues            = 0.3
	shareMentions         = 0.2
	shareElsewhere        = 0.1 // a failure outside the failed steps
	shareCleanUp          = 0.01

	contextFactor   = 0.25 // what surrounds a cause, relative to the cause
	laterStepFactor = 0.5  // each failed step, relative to the one before
)

const (
	// After maxAlike lines that differ only in their numbers, the rest are filler.
	maxAlike       = 12
	maxCausesShown = 100
	// Filler waits as if it were fillerWait times its size, and delays the lines
	// behind it by only fillerDelay times its size.
	fillerWait  = 8.0
	fillerDelay = 0.2
)

// An offer is a line with the point at which its turn comes.
type offer struct {
	Line
	turn float64
}

// A selection divides a budget among sources of lines by weighted fair queuing.
type selection struct {
	offers       []offer
	maxLineBytes int
}

// excerpt chooses the lines that best explain the causes.
func excerpt(log *outline, causes []*event, budget int) []Line {
	s := selection{maxLineBytes: min(max(budget/8, 200), budget-1, maxKeptBytes)}
	if len(causes) == 0 {
		return s.tail(log.last.ending, budget)
	}

	var headings []Line
	for i, e := range causes[:min(len(causes), maxCausesShown)] {
		share := shareFirstCause / float64((i+1)*(i+1))
		s.addEvent(share, e)
		headings = append(headings, e.block[:min(len(e.block), 2)]...)
	}
	s.add(shareHeadings, headings)

	ending := shareEnding
	if causes[0].rule.role <= proof {
		ending = shareEndingAfterProof
	}
	weight := 1.0
	for _, step := range log.failed[:min(len(log.failed), stepsShown)] {
		s.addStep(weight, ending, step)
		weight *= laterStepFactor
	}
	if len(log.failed) == 0 {
		s.addStep(1, ending, log.last)
	}
	for _, other := range []*step{log.last, log.passed} {
		if other != nil && len(other.failures.events) > 0 {
			s.addEvent(shareElsewhere, other.failures.events[0])
		}
	}
	s.add(shareCleanUp, backward(log.last.ending))
	return s.take(budget)
}

// tail returns the last lines that fit, apart from blank ones.
func (s *selection) tail(lines []Line, budget int) []Line {
	taken := []Line{}
	for _, l := range slices.Backward(lines) {
		if l.Line = logtext.Cut(l.Line, s.maxLineBytes); l.Line == "" {
			continue
		}
		if budget -= len(l.Line) + 1; budget < 0 {
			break
		}
		taken = append(taken, l)
	}
	return backward(taken)
}

func (s *selection) addEvent(share float64, e *event) {
	s.add(share, slices.Concat(e.around.heading, e.block))
	s.add(share*contextFactor, e.around.after)
	s.add(share*contextFactor, backward(e.around.before[max(len(e.around.before)-contextBefore, 0):]))
}

func (s *selection) addStep(weight, ending float64, step *step) {
	end := step.end()
	s.add(weight*ending, backward(end))

	var hints, mentions, clues []Line
	for i, l := range slices.Backward(end) {
		switch r := endingRules().match(l.Line); {
		case r == nil || l.LineNumber < step.afterScript:
		case r.role == hint:
			hints = append(hints, end[i:min(i+max(withDetails(end[i:]), 3), len(end))]...)
		case r.role == mention:
			mentions = append(mentions, end[i:i+withDetails(end[i:])]...)
		}
	}
	for _, e := range slices.Backward(slices.Concat(step.clues, step.echoes)) {
		if !e.outlived {
			_, at := messageOf(e)
			clues = append(clues, condense(e.block, at)...)
		}
	}
	s.add(weight*shareHints, hints)
	s.add(weight*shareMentions, mentions)
	s.add(weight*shareClues, clues)
}

// withDetails counts the first line and the few indented under it.
func withDetails(lines []Line) int {
	n := 1
	for n < min(len(lines), 8) && indentOf(lines[n].Line) > indentOf(lines[0].Line) {
		n++
	}
	return n
}

func backward(lines []Line) []Line {
	lines = slices.Clone(lines)
	slices.Reverse(lines)
	return lines
}

// add queues lines in order of preference. The larger the share, the sooner their turns come.
func (s *selection) add(share float64, lines []Line) {
	spent, spentOnFiller := 0.0, 0.0
	seen, alike := map[string]bool{}, map[string]int{}
	for _, l := range lines {
		if seen[l.words()] || l.isMarkup() {
			continue
		}
		seen[l.words()] = true
		shape := logtext.WithoutDigits(l.words())
		alike[shape]++
		l.Line = logtext.Cut(l.Line, s.maxLineBytes)
		size := float64(len(l.Line) + 1)
		if r := endingRules().match(l.Line); alike[shape] > maxAlike || r != nil && r.role == filler {
			spentOnFiller += size
			s.offers = append(s.offers, offer{l, (spent + fillerWait*spentOnFiller) / share})
			spent += fillerDelay * size
			continue
		}
		s.offers = append(s.offers, offer{l, (spent + size/4) / share})
		spent += size
	}
}

func (s *selection) take(budget int) []Line {
	slices.SortStableFunc(s.offers, func(a, b offer) int { return cmp.Compare(a.turn, b.turn) })
	taken := []Line{}
	seen := map[string]bool{}
	for _, o := range s.offers {
		if cost := len(o.Line.Line) + 1; cost > 1 && cost <= budget && !seen[o.words()] {
			seen[o.words()] = true
			taken, budget = append(taken, o.Line), budget-cost
		}
	}
	slices.SortFunc(taken, func(a, b Line) int { return a.LineNumber - b.LineNumber })
	return taken
}
