package classify

import (
	"bytes"
	"cmp"
	"regexp/syntax"
	"slices"
)

// maxChoices bounds the spellings into which a part of a pattern is expanded.
const maxChoices = 48

// A choice is a set of literals, one of which is in every match of a pattern.
type choice struct {
	literals []string
	anyCase  bool
}

// requirements are all the choices that a pattern implies, most selective first.
// Testing them is many times cheaper than running the pattern.
type requirements []choice

func requirementsOf(pattern string) requirements {
	re, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		panic("classify: built-in rule: " + err.Error())
	}
	return required(re)
}

// keys returns the literals that the prefilter looks for.
func (r requirements) keys() []string {
	if len(r) == 0 {
		return nil
	}
	return r[0].literals
}

func (r requirements) metBy(text []byte) bool {
	for _, c := range r {
		if !c.anyCase && !slices.ContainsFunc(c.literals, func(l string) bool { return bytes.Contains(text, []byte(l)) }) {
			return false
		}
	}
	return true
}

// selectivity is the weight of the weakest literal. Logs are full of spaces and digits.
func (c choice) selectivity() int {
	weakest := 1 << 30
	for _, l := range c.literals {
		weight := 0
		for _, b := range []byte(l) {
			if weight++; b != ' ' && !isDigit(b) {
				weight += 2
			}
		}
		weakest = min(weakest, weight)
	}
	return weakest
}

func required(re *syntax.Regexp) requirements {
	var all requirements
	if c, ok := spellings(re); ok {
		all = requirements{c}
	} else {
		switch re.Op {
		case syntax.OpCapture, syntax.OpPlus:
			return required(re.Sub[0])
		case syntax.OpConcat:
			all = requiredByAll(re.Sub)
		case syntax.OpAlternate:
			all = requiredByAny(re.Sub)
		}
	}
	all = slices.DeleteFunc(all, func(c choice) bool { return c.selectivity() == 0 })
	slices.SortStableFunc(all, func(a, b choice) int { return cmp.Compare(b.selectivity(), a.selectivity()) })
	return all
}

func requiredByAll(parts []*syntax.Regexp) (all requirements) {
	run := choice{literals: []string{""}}
	for _, part := range parts {
		c, ok := spellings(part)
		if !ok {
			all = append(append(all, run), required(part)...)
			run = choice{literals: []string{""}}
		} else if joined, ok := product(run, c); ok {
			run = joined
		} else {
			all, run = append(all, run), c
		}
	}
	return append(all, run)
}

func requiredByAny(branches []*syntax.Regexp) requirements {
	var union choice
	for _, branch := range branches {
		r := required(branch)
		if len(r) == 0 {
			return nil
		}
		union = choice{append(union.literals, r[0].literals...), union.anyCase || r[0].anyCase}
	}
	return requirements{union}
}

// spellings lists everything that re matches, if that is little.
func spellings(re *syntax.Regexp) (c choice, ok bool) {
	switch re.Op {
	case syntax.OpLiteral:
		return choice{[]string{string(re.Rune)}, re.Flags&syntax.FoldCase != 0}, true
	case syntax.OpEmptyMatch, syntax.OpBeginText, syntax.OpEndText, syntax.OpWordBoundary:
		return choice{literals: []string{""}}, true
	case syntax.OpCapture:
		return spellings(re.Sub[0])
	case syntax.OpCharClass:
		for span := range slices.Chunk(re.Rune, 2) {
			for r := span[0]; r <= span[1] && len(c.literals) <= 4; r++ {
				c.literals = append(c.literals, string(r))
			}
		}
		return c, len(c.literals) <= 4
	case syntax.OpQuest:
		c, ok = spellings(re.Sub[0])
		return choice{append(c.literals, ""), c.anyCase}, ok
	case syntax.OpConcat, syntax.OpAlternate:
		c, ok = spellings(re.Sub[0])
		for _, sub := range re.Sub[1:] {
			next, finite := spellings(sub)
			if !ok || !finite {
				return choice{}, false
			}
			if re.Op == syntax.OpConcat {
				c, ok = product(c, next)
			} else {
				c = choice{append(c.literals, next.literals...), c.anyCase || next.anyCase}
			}
		}
		return c, ok
	}
	return choice{}, false
}

func product(a, b choice) (choice, bool) {
	if len(a.literals)*len(b.literals) > maxChoices {
		return choice{}, false
	}
	joined := choice{anyCase: a.anyCase || b.anyCase}
	for _, head := range a.literals {
		for _, tail := range b.literals {
			joined.literals = append(joined.literals, head+tail)
		}
	}
	return joined, true
}
