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
}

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
	saysFailed = lazyRegexp(`(?i:\bfail(?:ed|ure)?\b|\bnot ok\b|\bpanicked\b)|[✕✗×✘●]|^\W*\d+\) |___ | stdout -`)
)

// Candidates returns the rules that could stand for a failure, the most usual form first: its message, then its test's name
// with its message, then several of its lines, and last the same as patterns. There are none if it says nothing of its own.
// Those that keep to what the other failures say too come before the rest.
func (s Sample) Candidates() []Rule {
	rules := s.addCandidates(nil)
	s.Others = nil
	return s.addCandidates(rules)
}

func (s Sample) addCandidates(rules []Rule) []Rule {
	const mostAlone, mostInArray = 2, 3
	said := s.saidLines()
	alone := lists.Keep(said, func(l line) bool { return !l.isFrame })
	several := heaviest(said, mostInArray)
	var named []line
	if name, ok := s.nameLine(); ok && len(several) > 0 {
		named = inOrder(append(lists.Keep(several, func(l line) bool { return l.at != name.at }), name))
	}
	add := func(lines []line, isPattern bool) {
		rule := Rule{IsPattern: isPattern, BuildRetry: s.IsOutage, Texts: lists.Map(lines, func(l line) string { return l.best })}
		if isPattern {
			rule.Texts = lists.Map(lines, func(l line) string { return patternOf(l.pieces) })
		}
		isNew := !slices.ContainsFunc(rules, func(r Rule) bool { return slices.Equal(r.Texts, rule.Texts) })
		if compiled, err := rule.Compile(""); isNew && err == nil && compiled.Doubt == "" {
			rules = append(rules, s.withConsoles(rule)...)
		}
	}
	for _, isPattern := range []bool{false, true} {
		weight := func(l line) int {
			if isPattern {
				return weigh(strings.Join(l.pieces, " "), s.Finding.Test)
			}
			return l.weight
		}
		addAlone := func(least int) {
			for _, l := range lists.First(lists.Keep(alone, func(l line) bool { return weight(l) >= least }), mostAlone) {
				add([]line{l}, isPattern)
			}
		}
		addAlone(verySpecific)
		if len(named) > 1 {
			add(named, isPattern)
		}
		addAlone(specific)
		total, values := 0, lists.Count(several, func(l line) bool { return hasValue(l.best) })
		for _, l := range several {
			total += weight(l)
		}
		if len(several) > 1 && total+values >= specific {
			add(several, isPattern)
		}
	}
	return rules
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
	const mostLines = 12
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

// nameLine returns the line of the log which says that the test has failed.
func (s Sample) nameLine() (line, bool) {
	if s.Finding.Test == "" {
		return line{}, false
	}
	name := shortName(s.Finding.Test)
	for at, raw := range s.Log {
		text := linePrefix().ReplaceAllString(logtext.Clean(raw), "")
		if !strings.Contains(text, name) || !saysFailed().MatchString(text) {
			continue
		}
		pieces := piecesOf(raw, text)
		if i := slices.IndexFunc(pieces, func(piece string) bool { return strings.Contains(piece, name) }); i >= 0 {
			return line{at: at, pieces: pieces[:i+1], best: pieces[i]}, true
		}
	}
	return line{}, false
}

var linePrefix = lazyRegexp(`^\x{FEFF}?(?:\d{4}-\d\d-\d\dT[\d:.]+Z )?(?:##\[error\])?(?:\[xUnit\.net [\d:.]+\])?`)

// heaviest keeps the first line, which says what kind of error it is, and the best of the others.
func heaviest(lines []line, most int) []line {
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
	return inOrder(append(rest[:most-1], lines[0]))
}

func inOrder(lines []line) []line {
	slices.SortFunc(lines, func(a, b line) int { return a.at - b.at })
	return lines
}
