package classify

import (
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// edges hold the bytes with which a line that matches a pattern can start and end.
// For an anchored pattern, they turn most candidates away with one look-up.
type edges struct{ first, last byteSet }

type byteSet [256]bool

func edgesOf(re *syntax.Regexp) *edges {
	var e edges
	parts := flatten(re)
	if len(parts) == 0 || parts[0].Op != syntax.OpBeginText || e.first.addEdge(re, false) {
		e.first.addRange(0, utf8.MaxRune)
	}
	if len(parts) == 0 || last(parts).Op != syntax.OpEndText || e.last.addEdge(re, true) {
		e.last.addRange(0, utf8.MaxRune)
	}
	return &e
}

func (e *edges) allow(text []byte) bool {
	return len(text) == 0 || e.first[text[0]] && e.last[last(text)]
}

// addEdge notes how a match of re can start, or end, and reports whether it can also be empty.
func (s *byteSet) addEdge(re *syntax.Regexp, atEnd bool) (empty bool) {
	switch re.Op {
	case syntax.OpLiteral:
		r := re.Rune[0]
		if atEnd {
			r = last(re.Rune)
		}
		if s.addRange(r, r); re.Flags&syntax.FoldCase != 0 {
			s.addRange('A', utf8.MaxRune)
		}
	case syntax.OpCharClass:
		for i := 0; i < len(re.Rune); i += 2 {
			s.addRange(re.Rune[i], re.Rune[i+1])
		}
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		s.addRange(0, utf8.MaxRune)
	case syntax.OpCapture, syntax.OpPlus, syntax.OpStar, syntax.OpQuest, syntax.OpRepeat:
		return s.addEdge(re.Sub[0], atEnd) || re.Op == syntax.OpStar || re.Op == syntax.OpQuest || re.Op == syntax.OpRepeat && re.Min == 0
	case syntax.OpAlternate:
		for _, sub := range re.Sub {
			empty = s.addEdge(sub, atEnd) || empty
		}
	case syntax.OpConcat:
		inward := slices.All(re.Sub)
		if atEnd {
			inward = slices.Backward(re.Sub)
		}
		for _, sub := range inward {
			if !s.addEdge(sub, atEnd) {
				return false
			}
		}
		return true
	default:
		return true
	}
	return empty
}

func (s *byteSet) addRange(low, high rune) {
	if high >= utf8.RuneSelf {
		low, high = min(low, utf8.RuneSelf), 0xFF
	}
	for b := low; b <= high; b++ {
		s[b] = true
	}
}
