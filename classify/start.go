package classify

import (
	"regexp/syntax"
	"unicode/utf8"
)

// startBytes holds the bytes with which a line that matches a pattern can start.
// For an anchored pattern, it turns most candidates away with one look-up.
type startBytes [256]bool

func startBytesOf(re *syntax.Regexp) *startBytes {
	var s startBytes
	parts := flatten(re)
	if len(parts) == 0 || parts[0].Op != syntax.OpBeginText || s.add(re) {
		for b := range s {
			s[b] = true
		}
	}
	return &s
}

// add notes how a match of re can start, and reports whether it can also be empty.
func (s *startBytes) add(re *syntax.Regexp) (empty bool) {
	switch re.Op {
	case syntax.OpLiteral:
		r := re.Rune[0]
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
		return s.add(re.Sub[0]) || re.Op == syntax.OpStar || re.Op == syntax.OpQuest || re.Op == syntax.OpRepeat && re.Min == 0
	case syntax.OpAlternate:
		for _, sub := range re.Sub {
			empty = s.add(sub) || empty
		}
	case syntax.OpConcat:
		for _, sub := range re.Sub {
			if !s.add(sub) {
				return false
			}
		}
		return true
	default:
		return true
	}
	return empty
}

func (s *startBytes) addRange(low, high rune) {
	if high >= utf8.RuneSelf {
		low, high = min(low, utf8.RuneSelf), 0xFF
	}
	for b := low; b <= high; b++ {
		s[b] = true
	}
}

func (s *startBytes) allow(text []byte) bool { return len(text) == 0 || s[text[0]] }
