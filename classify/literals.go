package classify

import (
	"bytes"
	"cmp"
	"math"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"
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

func requirementsOf(pattern string) requirements { return required(parseRule(pattern)) }

func parseRule(pattern string) *syntax.Regexp {
	re, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		panic("classify: built-in rule: " + err.Error())
	}
	return re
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

// selectivity is the weight of the weakest literal, by how rare its bytes are in logs.
func (c choice) selectivity() int {
	weakest := math.MaxInt
	for _, l := range c.literals {
		weight := 0
		for _, b := range []byte(l) {
			switch {
			case b == ' ' || isDigit(b):
				weight++
			case 'A' <= b && b <= 'Z', strings.IndexByte("_<>*#!=", b) >= 0:
				weight += 3
			default:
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
			all = requiredByAll(flatten(re))
		case syntax.OpAlternate:
			all = requiredByAny(re.Sub)
		}
	}
	all = slices.DeleteFunc(all, func(c choice) bool { return c.selectivity() == 0 })
	slices.SortStableFunc(all, func(a, b choice) int { return cmp.Compare(b.selectivity(), a.selectivity()) })
	return all
}

// flatten lists the parts of a sequence, so that a literal can run on into a named group.
func flatten(re *syntax.Regexp) (parts []*syntax.Regexp) {
	if re.Op != syntax.OpConcat && re.Op != syntax.OpCapture {
		return []*syntax.Regexp{re}
	}
	for _, sub := range re.Sub {
		parts = append(parts, flatten(sub)...)
	}
	return parts
}

func requiredByAll(parts []*syntax.Regexp) (all requirements) {
	run := choice{literals: []string{""}}
	for _, part := range parts {
		c, finite := spellings(part)
		repeats := false
		if !finite {
			c, repeats = leastRepetition(part)
		}
		switch joined, fits := product(run, c); {
		case !finite && !repeats:
			all = append(append(all, run), required(part)...)
			run = choice{literals: []string{""}}
		case !fits:
			all, run = append(all, run), c
		case repeats:
			// A repetition starts and ends with its shortest form.
			all, run = append(all, joined), c
		default:
			run = joined
		}
	}
	return append(all, run)
}

// leastRepetition spells the shortest match of a repeated literal, such as "_{2,}".
func leastRepetition(re *syntax.Regexp) (choice, bool) {
	if re.Op != syntax.OpPlus && (re.Op != syntax.OpRepeat || re.Min == 0) || re.Sub[0].Op != syntax.OpLiteral {
		return choice{}, false
	}
	c, _ := spellings(re.Sub[0])
	c.literals[0] = strings.Repeat(c.literals[0], max(re.Min, 1))
	return c, true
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
		if slices.Equal(re.Rune, []rune{'0', '9'}) {
			// The prefilter takes all digits for one, as it does both cases.
			return choice{[]string{"0"}, true}, true
		}
		most := 4 // fewer than \s has
		if len(re.Rune) > 0 && re.Rune[0] >= utf8.RuneSelf {
			most = 8
		}
		for span := range slices.Chunk(re.Rune, 2) {
			for r := span[0]; r <= span[1] && len(c.literals) <= most; r++ {
				c.literals = append(c.literals, string(r))
			}
		}
		return c, len(c.literals) <= most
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
