package classify

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A form is one alternative of a rule's pattern. Alone, it has its own literals
// and its own anchor, and so runs on fewer lines and fails sooner.
type form struct {
	rule   *rule
	edges  *edges
	needs  requirements
	regexp func() *regexp.Regexp
}

func newForm(r *rule, pattern string) form {
	re := parseRule(pattern)
	return form{r, edgesOf(re), required(re), lazyRegexp(pattern)}
}

func (f *form) matches(text []byte) bool {
	if !f.edges.allow(text) || !f.needs.metBy(text) {
		return false
	}
	return (f.rule == nil || f.rule.guard == nil || f.rule.guard().Match(text)) && f.regexp().Match(text)
}

// lazyMatcher is for a pattern that sees many lines and matches few.
func lazyMatcher(pattern string) func(string) bool {
	forms := sync.OnceValue(func() (all []form) {
		for _, part := range alternatives(pattern) {
			all = append(all, newForm(nil, part))
		}
		return all
	})
	return func(text string) bool {
		line, all := []byte(text), forms()
		for i := range all {
			if all[i].matches(line) {
				return true
			}
		}
		return false
	}
}

// fields returns the named groups in a line's content.
func (f *form) fields(text string) map[string]string {
	if f.regexp == nil || f.regexp().NumSubexp() == 0 {
		return nil
	}
	return groups(f.regexp(), withoutTelemetry(text))
}

// A ruleSet finds the first of its rules that matches a line.
type ruleSet struct {
	forms  []form
	filter *prefilter
	// listItems are the forms that the filter leaves out. They matter only inside a list, and their literals are everywhere.
	listItems []int
}

var (
	// logRules see every line. Causes come before the more general rules for their echoes.
	logRules = sync.OnceValue(func() *ruleSet {
		return newRuleSet(runnerRules(), progressRules(), dotnetRules(), translatedRules(), testRules(), crashRules(),
			wrapperRules(), infrastructureRules(), buildRules(), summaryRules())
	})
	// endingRules are too general to run on every line. They see the end of a failed step.
	endingRules = sync.OnceValue(func() *ruleSet { return newRuleSet(hintRules()) })
)

func newRuleSet(tables ...[]rule) *ruleSet {
	s := &ruleSet{}
	var keys [][]string
	for _, r := range slices.Concat(tables...) {
		for _, pattern := range alternatives(r.pattern) {
			f := newForm(&r, pattern)
			s.forms, keys = append(s.forms, f), append(keys, f.needs.keys())
			if at := len(keys) - 1; r.role == listItem {
				s.listItems, keys[at] = append(s.listItems, at), nil
			}
		}
	}
	// The scanner must also see every annotation, though patterns do not see its prefix.
	keys[0] = append(slices.Clone(keys[0]), errorAnnotation)
	s.filter = newPrefilter(keys)
	return s
}

// alternatives splits a pattern at each outermost "|". A leading (?i) goes with every part.
func alternatives(pattern string) []string {
	body, _ := strings.CutPrefix(pattern, "(?i)")
	flags := pattern[:len(pattern)-len(body)]
	var parts []string
	start, depth, classDepth := 0, 0, 0
	for i := 0; i < len(body); i++ {
		switch c := body[i]; {
		case c == '\\':
			i++
		case c == '[' && (classDepth == 0 || body[i+1] == ':'):
			classDepth++
		case classDepth > 0:
			if c == ']' {
				classDepth--
			}
		case c == '(':
			depth++
		case c == ')':
			depth--
		case c == '|' && depth == 0:
			parts, start = append(parts, flags+body[start:i]), i+1
		}
	}
	return append(parts, flags+body[start:])
}

// indexOfFirst tries the candidates, which are indexes of forms, in the rules' order.
func (s *ruleSet) indexOfFirst(candidates []int, text []byte) int {
	slices.Sort(candidates)
	for _, i := range slices.Compact(candidates) {
		if s.forms[i].matches(text) {
			return i
		}
	}
	return noForm
}

// firstOf returns the first form that matches, of the candidates and one that is known to match.
func (s *ruleSet) firstOf(candidates []int, known int, text []byte) *form {
	if known != noForm {
		candidates = slices.DeleteFunc(candidates, func(i int) bool { return i > known })
	}
	if i := s.indexOfFirst(candidates, text); i != noForm {
		return &s.forms[i]
	} else if known != noForm {
		return &s.forms[known]
	}
	return nil
}

// formOf returns the form that matches a single line, or nil.
func (s *ruleSet) formOf(line string) *form {
	text := []byte(line)
	candidates := slices.Clone(s.listItems)
	for _, h := range s.filter.scanLane(nil, text, 0) {
		candidates = append(candidates, s.filter.formsAt(h)...)
	}
	return s.firstOf(candidates, noForm, content(text))
}

// match returns the rule for a single line, or nil.
func (s *ruleSet) match(line string) *rule {
	if f := s.formOf(line); f != nil {
		return f.rule
	}
	return nil
}
