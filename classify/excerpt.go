package classify

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/internal/logtext"
)

// Shares of the budget, relative to each other. A source that runs out of lines
// leaves its share to the rest.
var (
	shareFirstCause      = 1.0 // the nth cause has 1/n² of it
	shareHeadings        = 0.3
	shareContext         = 0.25
	shareEnding          = 1.0
	shareEndingWithCause = 0.5
	shareHints           = 0.5
	shareMentions        = 0.15
	shareClues           = 0.3
	shareElsewhere       = 0.1
	laterStep            = 0.5
	lineShare            = 8.0
	maxAlike             = 12.0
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
	s := selection{maxLineBytes: min(max(budget/int(lineShare), 200), budget-1)}
	if len(causes) == 0 {
		s.add(1, backward(log.last.ending))
		return s.take(budget)
	}

	var headings []Line
	for i, e := range causes {
		share := shareFirstCause / float64((i+1)*(i+1))
		s.addEvent(share, e)
		headings = append(headings, e.block[:min(len(e.block), 2)]...)
	}
	s.add(shareHeadings, headings)

	ending := shareEnding
	if causes[0].rule.role <= proof {
		ending = shareEndingWithCause
	}
	weight := 1.0
	for _, step := range log.failed {
		s.addStep(weight, ending, step)
		weight *= laterStep
	}
	if len(log.failed) == 0 {
		s.addStep(1, ending, log.last)
	}
	for _, other := range []*step{log.last, log.passed} {
		if other != nil && len(other.failures) > 0 {
			s.addEvent(shareElsewhere, other.failures[0])
		}
	}
	s.add(shareElsewhere/10, backward(log.last.ending))
	return s.take(budget)
}

func (s *selection) addEvent(share float64, e *event) {
	s.add(share, e.block)
	s.addAfter(share, e.block, share*shareContext, e.after)
	s.add(share*shareContext, backward(e.before))
}

func (s *selection) addStep(weight, ending float64, step *step) {
	end := step.end()
	s.add(weight*ending, backward(end))

	var hints, mentions, clues []Line
	for i, l := range slices.Backward(end) {
		switch r := endingRules().match(l.Line); {
		case r == nil || l.LineNumber < step.output:
		case r.role == hint:
			hints = append(hints, end[i:min(i+3, len(end))]...)
		case r.role == mention:
			mentions = append(mentions, l)
		}
	}
	for _, e := range slices.Backward(slices.Concat(step.clues, step.echoes)) {
		if !e.outlived {
			clues = append(clues, condense(e)...)
		}
	}
	s.add(weight*shareHints, hints)
	s.add(weight*shareMentions, mentions)
	s.add(weight*shareClues, clues)
}

func backward(lines []Line) []Line {
	lines = slices.Clone(lines)
	slices.Reverse(lines)
	return lines
}

// add queues lines in order of preference. The larger the share, the sooner their turns come.
func (s *selection) add(share float64, lines []Line) { s.addAfter(share, nil, share, lines) }

func (s *selection) addAfter(_ float64, _ []Line, share float64, lines []Line) {
	spent := 0
	seen, alike := map[string]bool{}, map[string]int{}
	for _, l := range lines {
		if seen[l.words()] || l.isMarkup() {
			continue
		}
		seen[l.words()] = true
		shape := withoutDigits(l.words())
		if alike[shape]++; alike[shape] > int(maxAlike) {
			continue
		}
		l.Line = logtext.Cut(l.Line, s.maxLineBytes)
		s.offers = append(s.offers, offer{l, float64(spent+len(l.Line)/4) / share})
		spent += len(l.Line) + 1
	}
}

func withoutDigits(text string) string {
	return strings.Map(func(r rune) rune {
		if '0' <= r && r <= '9' {
			return -1
		}
		return r
	}, text)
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
