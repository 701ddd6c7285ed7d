package classify

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"html"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/internal/logtext"
)

// KnownRules is a set of rules that are matched together, in one pass over a
// log. It is safe for concurrent use, and a nil set matches nothing.
type KnownRules struct {
	rules       []*KnownRule
	filter      *prefilter
	forms       []elementAt // what each of the filter's forms stands for
	keyless     []int       // rules that have to see every line
	consoles    bool
	fingerprint string
}

type elementAt struct{ rule, element int }

// A KnownMatch is a rule that matched.
type KnownMatch struct {
	ID   string `json:"id"`
	Line string `json:"line"` // that completed the match
	// Elsewhere is true if the rule matched the same log, but not this failure's own lines.
	Elsewhere bool `json:"elsewhere,omitempty"`
}

// NewKnownRules prepares rules for matching.
func NewKnownRules(rules []*KnownRule) *KnownRules {
	k := &KnownRules{rules: slices.Clone(rules)}
	var keys [][]string
	room := accepting - 1 // the prefilter's states
	sum := sha256.New()
	for i, rule := range rules {
		fmt.Fprintf(sum, "%q %s\n", rule.ID, rule.source)
		size, keyed := 0, true
		for _, e := range rule.elements {
			size, keyed = size+len(e.keys)*maxKeyBytes, keyed && len(e.keys) > 0 && !slices.Contains(e.keys, "")
		}
		if !keyed || size > room {
			k.keyless = append(k.keyless, i)
			continue
		}
		room -= size
		for n, e := range rule.elements {
			keys, k.forms = append(keys, e.keys), append(k.forms, elementAt{i, n})
		}
	}
	k.filter, k.fingerprint = newPrefilter(keys), hex.EncodeToString(sum.Sum(nil)[:16])
	return k
}

// Fingerprint is equal for two sets of the same rules, so that matches can be cached.
func (k *KnownRules) Fingerprint() string {
	if k == nil || len(k.rules) == 0 {
		return ""
	}
	return k.fingerprint
}

// ForConsoles leaves out the rules that exclude Helix's console logs.
func (k *KnownRules) ForConsoles() *KnownRules {
	if k == nil {
		return nil
	}
	narrowed := *k
	narrowed.consoles = true
	return &narrowed
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Match tests fields, such as a test's message and its stack trace, each on its own.
func (k *KnownRules) Match(fields ...string) []KnownMatch {
	if k == nil {
		return nil
	}
	var matches []KnownMatch
	for _, field := range fields {
		// Azure DevOps has sent test text partly encoded.
		field = strings.TrimSuffix(lineEnds.Replace(html.UnescapeString(field)), "\n")
		for _, i := range k.candidates(k.filter.scanLane(nil, []byte(field), 0)) {
			rule := k.rules[i]
			line, ok := rule.inLines(strings.Split(field, "\n"))
			// A single text sees the whole field, so there its dot crosses lines.
			if len(rule.elements) == 1 {
				if ok = rule.elements[0].matches(field); line == "" {
					line, _, _ = strings.Cut(field, "\n")
				}
			}
			if ok && field != "" && !hasMatch(matches, rule.ID) {
				matches = append(matches, KnownMatch{ID: rule.ID, Line: shownLine(line)})
			}
		}
	}
	return matches
}

func hasMatch(matches []KnownMatch, id string) bool {
	return slices.ContainsFunc(matches, func(m KnownMatch) bool { return m.ID == id })
}

func shownLine(line string) string { return logtext.Cut(strings.TrimSpace(logtext.Clean(line)), 300) }

// distinctHits keeps one hit of each key, since many rules may share a key that a line has many times. It reorders hits.
func distinctHits(hits []hit) []hit {
	slices.SortFunc(hits, func(a, b hit) int { return cmp.Compare(a.state, b.state) })
	return slices.CompactFunc(hits, func(a, b hit) bool { return a.state == b.state })
}

func (k *KnownRules) candidates(hits []hit) []int {
	found := slices.Clone(k.keyless)
	for _, h := range distinctHits(hits) {
		for _, form := range k.filter.formsAt(h) {
			found = append(found, k.forms[form].rule)
		}
	}
	slices.Sort(found)
	return slices.DeleteFunc(slices.Compact(found), func(i int) bool { return k.consoles && k.rules[i].notConsoles })
}

// inLines returns the line on which the rule's last element matches, after the others in their order.
func (r *KnownRule) inLines(lines []string) (line string, ok bool) {
	next := 0
	for _, line := range lines {
		if r.elements[next].matches(line) || (content(line) != line && r.elements[next].matches(content(line))) {
			if next++; next == len(r.elements) {
				return line, true
			}
		}
	}
	return "", false
}

// knownScan follows every rule through one log.
type knownScan struct {
	*KnownRules
	next  []int // each rule's element that is still to match
	lines []string
	// numbers are those of the lines, firsts those that each rule's first element matched, and read counts the lines so far.
	numbers []int
	firsts  []int
	read    int
	hits    []hit
	due     []int
}

func newKnownScan(k *KnownRules) *knownScan {
	if k == nil || len(k.rules) == 0 {
		return nil
	}
	return &knownScan{KnownRules: k, next: make([]int, len(k.rules)), lines: make([]string, len(k.rules)), numbers: make([]int, len(k.rules)), firsts: make([]int, len(k.rules))}
}

func (s *knownScan) scan(block []byte) {
	s.hits = s.filter.scan(block, s.hits)
	hits, before := s.hits, s.read
	s.read += bytes.Count(block, []byte{'\n'})
	for start := 0; start < len(block) && len(hits)+len(s.keyless) > 0; {
		if len(s.keyless) == 0 {
			start = bytes.LastIndexByte(block[:hits[0].offset], '\n') + 1
		}
		end, n := start+bytes.IndexByte(block[start:], '\n'), 0
		for n < len(hits) && int(hits[n].offset) <= end {
			n++
		}
		var raw, trimmed string
		for _, i := range s.dueAt(hits[:n]) {
			elements := s.rules[i].elements
			if s.next[i] == len(elements) || (s.consoles && s.rules[i].notConsoles) {
				continue
			}
			if raw == "" {
				raw, trimmed = string(block[start:end]), string(trimLine(block[start:end]))
			}
			// Whether the service keeps a line's time is not known, so both count.
			if e := elements[s.next[i]]; e.matches(raw) || (trimmed != raw && e.matches(trimmed)) {
				s.next[i], s.lines[i] = s.next[i]+1, shownLine(trimmed)
				s.numbers[i] = before + bytes.Count(block[:start], []byte{'\n'}) + 1
				s.firsts[i] = cmp.Or(s.firsts[i], s.numbers[i])
			}
		}
		hits, start = hits[n:], end+1
	}
}

// dueAt returns the rules whose next element may match a line, each once.
func (s *knownScan) dueAt(hits []hit) []int {
	s.due = append(s.due[:0], s.keyless...)
	for _, h := range distinctHits(hits) {
		for _, form := range s.filter.formsAt(h) {
			if at := s.forms[form]; s.next[at.rule] == at.element {
				s.due = append(s.due, at.rule)
			}
		}
	}
	slices.Sort(s.due)
	return slices.Compact(s.due)
}

// isApart is true if a line is far from a failure that has a stack or a message of its own.
func isApart(e *event, lineNumber int) bool {
	const near = 20
	return len(e.block) > 1 && !e.finding.Guessed && e.finding.Category != Timeout &&
		!slices.ContainsFunc(e.block, func(l Line) bool { return max(l.LineNumber-lineNumber, lineNumber-l.LineNumber) <= near })
}

func (e *event) hasLine(number int) bool {
	return slices.ContainsFunc(e.block, func(l Line) bool { return l.LineNumber == number })
}

// credit gives each rule that matched to the failures whose own lines it
// matches. If there are none, it can explain only a failure whose lines are not
// known, such as a crash, and only if the log has just one of those.
func (s *knownScan) credit(causes []*event) {
	vague := slices.DeleteFunc(slices.Clone(causes), func(e *event) bool {
		return e.finding.Test != "" && e.finding.Category == TestFailure || e.finding.Category == BuildFailure && !e.finding.Guessed
	})
	for i, rule := range s.rules {
		if s.next[i] < len(rule.elements) {
			continue
		}
		owned := false
		for _, e := range causes {
			own := make([]string, len(e.block))
			for n, l := range e.block {
				own[n] = l.Line
			}
			if len(e.block) == 1 {
				// Of a log's later failures, only the error is kept.
				own = append(own, strings.Split(e.finding.Message, "\n")...)
			}
			line, ok := rule.inLines(own)
			if !ok && len(e.block) > 1 && e.block[0].LineNumber > e.block[1].LineNumber {
				line, ok = rule.inLines(append(own[1:], own[0])) // its runner named the test after its output
			}
			// The log has matched all of the rule, and its last line may be this failure's, unless it began in another test's.
			if !ok && e.hasLine(s.numbers[i]) && (e.hasLine(s.firsts[i]) || !slices.ContainsFunc(causes, func(other *event) bool {
				return e.finding.Test != "" && other.finding.Test != "" && other.finding.Test != e.finding.Test && other.hasLine(s.firsts[i])
			})) {
				line, ok = s.lines[i], true
			}
			if ok {
				e.finding.Known, owned = append(e.finding.Known, KnownMatch{ID: rule.ID, Line: shownLine(line)}), true
			}
		}
		for _, e := range causes {
			if !owned {
				e.finding.Known = append(e.finding.Known, KnownMatch{ID: rule.ID, Line: s.lines[i], Elsewhere: len(vague) != 1 || vague[0] != e || isApart(e, s.numbers[i])})
			}
		}
	}
}
