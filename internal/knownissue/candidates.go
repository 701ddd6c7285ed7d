package knownissue

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/logtext"
	"github.com/hlx-ci/hlx/internal/names"
)

// A Sample is one occurrence of the cause that a rule is wanted for.
type Sample struct {
	Finding classify.Finding
	// Others are the cause's other failures, which may differ in their values.
	Others []classify.Finding
	// Log is the lines that tell it, as the service has them. It is empty if only a test report does.
	Log      []string
	IsOutage bool
	// Peers are the cause's other tests. IsWide is true if it has too many to name, or failures that are no test's.
	Peers  []Sample
	IsWide bool
}

// FewTests is the most that a rule names.
const FewTests = 4

// mostLines is how many lines of an error are looked at.
const mostLines = 12

// A line is one that a failure printed.
type line struct {
	at      int      // its place in the log, or else among the failure's lines
	pieces  []string // at least one
	best    string   // the piece that says most
	weight  int      // of that piece
	isFrame bool
}

var (
	stackFrame = lazyRegexp(`^\s*(?:at |#\d+ |\d+: |File ")|\.go:\d+ \+0x|^\S+\(.*\)$`)
	saysError  = lazyRegexp(`(?i)error|\berr\b|\bfail|fatal|exception|panic|assert|abort|unable to|(?:can|could|does) ?n.?t|\bnot (?:found|allowed|supported)|no such|` +
		`denied|refused|undefined|unresolved|invalid|missing|exceeded|timed out`)
)

// Candidates returns the rules that could stand for a failure, the narrowest first: its message tied to its test, then its
// message alone, then several of its lines. There are none if it says nothing of its own.
// Those that keep to what the other failures say too come before the rest.
func (s Sample) Candidates() (rules []Rule) {
	alone := s
	alone.Others = nil
	for _, rule := range slices.Concat(s.tied(), alone.tied(), s.untied(), alone.untied()) {
		isNew := !slices.ContainsFunc(rules, func(r Rule) bool { return slices.Equal(r.Texts, rule.Texts) })
		if compiled, err := rule.Compile(""); isNew && err == nil && compiled.Doubt == "" {
			rule.BuildRetry = s.IsOutage
			rules = append(rules, s.withConsoles(rule)...)
		}
	}
	return rules
}

// tied returns the rules that hold for the cause's tests alone, each as a literal if that can be, and as a pattern.
func (s Sample) tied() (rules []Rule) {
	if s.IsWide {
		return nil
	}
	peers := lists.Map(s.Peers, func(peer Sample) []tying {
		peer.Others = s.Others
		return peer.tiedMessages()
	})
	for _, t := range s.tiedMessages() {
		for _, theirs := range peers {
			if i := slices.IndexFunc(theirs, func(other tying) bool { return other.tie == t.tie }); i >= 0 {
				t.elements = either(t.elements, theirs[i].elements)
			} else {
				t.elements = nil
			}
		}
		if literals := lists.Map(t.elements, func(e element) string { return e.literal }); !slices.Contains(literals, "") {
			rules = append(rules, Rule{Texts: literals, Tie: t.tie})
		}
		rules = append(rules, Rule{Texts: lists.Map(t.elements, func(e element) string { return e.pattern }), IsPattern: true, Tie: t.tie})
	}
	return rules
}

// tiedMessages returns each way to tie the sample's test, with its message among the elements.
func (s Sample) tiedMessages() (all []tying) {
	message := heaviest(s.saidLines())
	if s.Finding.Test == "" || len(message) == 0 {
		return nil
	}
	for _, t := range s.tyings(message[0].at) {
		if t.elements = t.with(message); len(t.elements) > 0 && (t.tie > ByFile || s.isSpecific(message, true)) {
			all = append(all, t)
		}
	}
	return all
}

// untied returns the rules that hold wherever the error is printed, as literals and then as patterns.
func (s Sample) untied() (rules []Rule) {
	const mostAlone = 2
	said := s.saidLines()
	several := heaviest(said)
	for _, isPattern := range []bool{false, true} {
		var forms [][]line
		for _, least := range []int{verySpecific, specific} {
			for _, l := range lists.First(lists.Keep(said, func(l line) bool { return !l.isFrame && s.weightOf(l, isPattern) >= least }), mostAlone) {
				forms = append(forms, []line{l})
			}
		}
		if isSpecific := len(several) > 1 && s.isSpecific(several, isPattern); isSpecific && s.Finding.Category == classify.Crash {
			forms = slices.Insert(forms, 0, several) // its frames tell it from another crash
		} else if isSpecific {
			forms = append(forms, several)
		}
		for _, lines := range forms {
			rule := Rule{IsPattern: isPattern, Texts: lists.Map(lines, func(l line) string { return l.best })}
			if isPattern {
				rule.Texts = lists.Map(lines, func(l line) string { return patternOf(l.pieces) })
			}
			rules = append(rules, rule)
		}
	}
	return rules
}

func (s Sample) weightOf(l line, isPattern bool) int {
	if isPattern {
		return weigh(strings.Join(l.pieces, " "), s.Finding.Test)
	}
	return l.weight
}

func (s Sample) isSpecific(lines []line, isPattern bool) bool {
	total := lists.Count(lines, func(l line) bool { return hasValue(l.best) })
	for _, l := range lines {
		total += s.weightOf(l, isPattern)
	}
	return total >= specific
}

// withConsoles prefers to leave out Helix's consoles, in which the service credits a match to every failed test.
// Only there does it find a crash, a row of a theory, or a test's name beside its message.
func (s Sample) withConsoles(rule Rule) []Rule {
	isPlainTest := s.Finding.Category == classify.TestFailure && !strings.Contains(s.Finding.Test, "(")
	if !isPlainTest {
		return []Rule{rule}
	}
	without := rule
	without.ExcludeConsoleLog = true
	return []Rule{without, rule}
}

// textOf returns the lines of a failure's error. A test's stack is left out, since it says little but the test's name.
func textOf(f classify.Finding) []string {
	lines := f.Evidence
	isError := func(text string) bool {
		isTitle := !f.Guessed && (strings.Contains(text, strings.TrimSuffix(f.Title, "…")) || f.Test != "" && strings.Contains(text, f.Test))
		return isTitle || saysError().MatchString(text) || !f.Guessed && stackFrame().MatchString(text)
	}
	if f.Test != "" && f.Category == classify.TestFailure {
		lines = strings.Split(f.Message, "\n")
	} else {
		lines = lists.Keep(lines, isError) // the rest is what happened to be printed before
	}
	return lists.First(names.Distinct(lists.Map(lines, strings.TrimSpace)), mostLines)
}

// saidLines returns the lines of the error that have something stable.
func (s Sample) saidLines() (lines []line) {
	const mostOthers = 8
	shown := lists.Map(s.Log, logtext.Clean)
	next := 0
	for i, text := range textOf(s.Finding) {
		raw, at := text, i
		if len(s.Log) > 0 {
			found := slices.IndexFunc(shown[next:], func(l string) bool { return strings.Contains(l, strings.TrimSuffix(text, "…")) })
			if found < 0 {
				continue // hlx's own words, or a report's that the log spells otherwise
			}
			at = next + found
			raw, next = s.Log[at], at+1
		}
		var others []string
		for _, other := range lists.First(s.Others, mostOthers) {
			if theirs := textOf(other); i < len(theirs) {
				others = append(others, theirs[i])
			}
		}
		if l, ok := s.lineOf(at, piecesOf(raw, text, others...)); ok {
			l.isFrame = stackFrame().MatchString(text) && i > 0
			lines = append(lines, l)
		}
	}
	if len(lines) == 0 && len(s.Log) > 0 && s.Finding.Message != "" {
		s.Log = nil
		return s.saidLines()
	}
	return lines
}

func (s Sample) lineOf(at int, pieces []string) (line, bool) {
	if len(pieces) == 0 {
		return line{}, false
	}
	weight := func(piece string) int { return weigh(piece, s.Finding.Test) }
	best := slices.MaxFunc(pieces, func(a, b string) int { return cmp.Or(weight(a)-weight(b), len(a)-len(b)) })
	// A long message starts with the error, and goes on with advice.
	if first := slices.IndexFunc(pieces, func(piece string) bool { return weight(piece) >= verySpecific }); first >= 0 {
		best = pieces[first]
	}
	const shortest = 4
	best = strings.TrimRight(strings.TrimLeft(best, ":;,.)] "), "([ ") // what is left of the parts that vary
	return line{at: at, pieces: pieces, best: best, weight: weight(best)}, len(best) >= shortest
}

// heaviest keeps the first line, which says what kind of error it is, and the best of the others.
func heaviest(lines []line) []line {
	const most = 3
	if len(lines) <= most {
		return lines
	}
	worth := func(l line) int {
		if hasValue(l.best) {
			return verySpecific
		}
		return min(l.weight, verySpecific)
	}
	rest := slices.SortedStableFunc(slices.Values(lines[1:]), func(a, b line) int { return worth(b) - worth(a) })
	lines = append(rest[:most-1], lines[0])
	slices.SortFunc(lines, func(a, b line) int { return a.at - b.at })
	return lines
}
