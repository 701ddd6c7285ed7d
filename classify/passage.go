package classify

import (
	"slices"
	"strings"
)

// A passage is the end of a step's output, in which shapes are looked for.
type passage struct {
	lines        []said
	ranTests     bool // so what is marked as failed is a test
	testsFailed  bool
	warningsFail bool
	wrapped      bool // a wrapper follows, so even a warning may be its reason
}

// A said line is one without its logger's prefix.
type said struct {
	Line
	words    string
	indent   int
	level    level
	at       map[string]string // the position with which it starts, and the message after that
	isSilent bool              // it is blank, or comes with every failure
	isStack  bool
	wraps    bool
}

func sayingOf(l Line) said {
	text, level := cutLogger(l.Line)
	s := said{Line: l, words: strings.TrimSpace(text), indent: indentOf(text), level: level}
	s.isSilent = !l.isMeaningful() || Line{Line: text}.isMarkup()
	if s.isStack = isStackLine(s.words); !s.isStack && hasLineNumber(s.words) {
		s.at = groups(leadingPosition(), s.words)
	}
	r := logRules().match(l.Line)
	s.wraps = r != nil && r.role == echo || !s.isSilent && !s.isStack && isWrapper(s.words)
	return s
}

// hasLineNumber spares most lines a slow pattern.
func hasLineNumber(words string) bool {
	for i := 1; i < len(words); i++ {
		if isDigit(words[i]) && (strings.IndexByte(":([", words[i-1]) >= 0 || strings.HasSuffix(words[:i], ": ") || strings.HasSuffix(words[:i], "line ")) {
			return true
		}
	}
	return false
}

func isStackLine(words string) bool {
	// BuildKit numbers its lines as a debugger numbers frames.
	if strings.HasPrefix(words, "#") && !containsAny(words, "0x", " in ", " at ", ".php(") {
		return isOtherFrame(words)
	}
	return isFrame(words) || isOtherFrame(words)
}

// sinceSuccess returns the end of the step's output, without the errors that it is known to have survived.
func (j judge) sinceSuccess() []Line {
	output := j.output()
	if len(output) > 0 && isStackLine(output[0].bare()) {
		// A stack may be so long that its exception has left the history.
		lost := slices.DeleteFunc(slices.Clone(j.raised), func(l Line) bool { return l.LineNumber >= output[0].LineNumber })
		output = slices.Concat(lost[max(len(lost)-1, 0):], output)
	}
	return slices.DeleteFunc(j.withoutRetried(output), func(l Line) bool { return l.LineNumber <= j.succeededAt && !j.testsFailed })
}

func (j judge) withoutRetried(lines []Line) []Line {
	lines = slices.Clone(lines)
	for _, e := range j.clues {
		if wasRetried(e) {
			lines = slices.DeleteFunc(lines, func(l Line) bool { return l.LineNumber == e.start() })
		}
	}
	return lines
}

// passage reads the lines before a given one.
func (j judge) passage(lines []Line, before int) *passage {
	p := &passage{testsFailed: j.testsFailed, ranTests: j.testsFailed}
	for _, l := range lines {
		s := sayingOf(l)
		p.warningsFail, p.ranTests = p.warningsFail || fatalWarnings(s.words), p.ranTests || countsTests(s.words)
		if l.LineNumber < before {
			p.lines = append(p.lines, s)
		}
	}
	return p
}

// startsSummary is where Maven and Gradle begin to sum up, after which they say nothing new.
var startsSummary = lazyMatcher(`^Reactor Summary|^BUILD FAILURE$|^FAILURE: Build `)

func (j judge) passageBefore(wrapper *event) *passage {
	p := j.passage(j.sinceSuccess(), wrapper.start())
	if at := slices.IndexFunc(p.lines, func(l said) bool { return startsSummary(l.words) }); at >= 0 {
		p.lines = p.lines[:at]
	}
	p.wrapped = true
	return p
}

func (p *passage) startsCommandAfter(i int) bool {
	return slices.ContainsFunc(p.lines[i:], func(l said) bool { return startsCommand(l.words) })
}

// shapesBefore returns the likeliest reasons among the lines before a wrapper.
func (j judge) shapesBefore(wrapper *event) []*event {
	p := j.passageBefore(wrapper)
	if found := p.best(); len(found) > 0 || !wrapper.rule.wraps {
		return p.events(found)
	}
	return p.events(p.lastTrouble())
}

// lastTrouble returns the last line of the last command that mentions trouble.
func (p *passage) lastTrouble() []sighting {
	for i := len(p.lines) - 1; i >= max(len(p.lines)-adjacentLines, 0) && !startsCommand(p.lines[i].words); i-- {
		l := p.lines[i]
		if r := endingRules().match(l.words); r != nil && r.role == mention && p.isReasonAt(i) && !l.isStack {
			return []sighting{{shape: troubleShape, heading: i, from: i, to: p.blockEnd(i), message: l.words}}
		}
	}
	return nil
}

func (p *passage) events(sightings []sighting) (events []*event) {
	for _, s := range sightings {
		events = append(events, p.event(s))
	}
	return events
}

// startsCommand is a shell's trace or a build tool's heading. What came before it did not stop the step.
var startsCommand = lazyMatcher(`^(?:\++|\$) [\w./]|^\[command\]|^--- \S+:\S+ .*---$|^> \S+@\S+ \S+|^Executing\(%|^Step \d+/\d+ : |^#\d+ \[|\.{3}(?:Passed|\(.*\)Skipped)$`)

// best returns the likeliest reason, and after it the other failures of its shape.
func (p *passage) best() []sighting {
	const commandCost, sameRun = 12, 6
	var all []sighting
	var after []int // how much other output precedes each
	passed, command := 0, 0
	for i := 0; i < len(p.lines); {
		found := p.sight(i)
		for _, s := range found {
			all, after = append(all, s), append(after, passed)
		}
		if len(found) > 0 {
			if i = last(found).to; last(found).reach < errorShape.reach {
				passed++
			}
			continue
		}
		if l := p.lines[i]; startsCommand(l.words) {
			passed += commandCost
			command = passed
		} else if !l.isSilent && !l.isStack && !l.wraps && !isDrawing(l.words) {
			passed++
		}
		i++
	}
	// With nothing in reach, the last command's last error is the best there is.
	best, bestScore, farBack := -1, 0, -1
	for i, s := range all {
		score := s.reach - (passed - after[i])
		switch {
		case s.shape == testShape && p.testsFailed:
			score = s.reach
		case s.shape == warningShape && !p.wrapped:
			continue
		case after[i] >= command && (s.reach >= diagnosticShape.reach || p.wrapped && s.reach >= errorShape.reach):
			farBack = i
		}
		if score > bestScore {
			best, bestScore = i, score
		}
	}
	if best < 0 {
		best = farBack
	}
	if best < 0 {
		return nil
	}
	// Errors cascade, so the first of a run is the reason.
	run, gap := []sighting{all[best]}, max(all[best].reach/4, sameRun)
	for i, at := best-1, after[best]; i >= 0 && at-after[i] <= gap; i-- {
		if all[i].shape == all[best].shape {
			run, at = slices.Insert(run, 0, all[i]), after[i]
		}
	}
	if !all[best].repeats {
		return run[:1]
	}
	return append(run, slices.DeleteFunc(all[best+1:], func(s sighting) bool { return s.shape != run[0].shape })...)
}

func (p *passage) raw(from, to int) (lines []Line) {
	for _, l := range p.lines[from:min(to, len(p.lines))] {
		lines = append(lines, l.Line)
	}
	return lines
}

// nextSaid returns the index of the next line that says something, or the passage's length.
func (p *passage) nextSaid(i int) int {
	for i++; i < len(p.lines) && (Line{Line: p.lines[i].words}).isMarkup(); i++ {
	}
	return i
}

// indentedEnd returns the end of what belongs under a line: deeper lines, a source excerpt, or a stack with its causes.
func (p *passage) indentedEnd(i int) int {
	end := i + 1
	for next := p.nextSaid(i); next < len(p.lines); next = p.nextSaid(next) {
		l := p.lines[next]
		isSource := next+1 < len(p.lines) && strings.HasPrefix(p.lines[next+1].words, "^")
		if l.indent <= p.lines[i].indent && !l.isStack && !isDrawing(l.words) && !namesCause(l.words) && !isSource {
			break
		}
		if testIn(l.words) != "" && p.ranTests || l.at["message"] != "" && !l.isStack && testIn(p.lines[i].words) == "" {
			break
		}
		end = next + 1
	}
	return end
}

// blockEnd also takes the paragraph after a line that introduces one.
func (p *passage) blockEnd(i int) int {
	end, words := p.indentedEnd(i), p.lines[i].words
	if end > i+1 || !strings.HasSuffix(words, ":") && !strings.HasSuffix(words, "──") {
		return end
	}
	for at := p.nextSaid(i); at < min(i+maxEvidenceLines, len(p.lines)) && p.isReasonAt(at); at++ {
		end = at + 1
	}
	return end
}

func (p *passage) isReasonAt(i int) bool {
	return i < len(p.lines) && !p.lines[i].isSilent && !p.lines[i].wraps
}

func (p *passage) isPathAt(i int) bool {
	return i < len(p.lines) && lonePath().MatchString(p.lines[i].words)
}

func (p *passage) isBeforeUsage(i int) bool {
	next := p.nextSaid(i)
	return next < len(p.lines) && startsUsage(p.lines[next].words)
}

// usageEnd returns the end of the usage under a line. It is the last thing that a program prints.
func (p *passage) usageEnd(i int) int {
	for i++; i < len(p.lines) && !startsCommand(p.lines[i].words) && !startsWithError(p.lines[i].words); i++ {
	}
	return i
}

// pointerUnder returns the index of the arrow at a source position under a message and its excerpt, or 0.
func (p *passage) pointerUnder(i int) int {
	for at := p.nextSaid(i); at < min(i+maxEvidenceLines, len(p.lines)) && isDrawing(p.lines[at].words); at = p.nextSaid(at) {
		if pointsAtSource(p.lines[at].words) {
			return at
		}
	}
	return 0
}

func (p *passage) hasFramesSoon(i int) bool {
	const messageLines = 3
	return slices.ContainsFunc(p.lines[i:min(i+1+messageLines, len(p.lines))], func(l said) bool { return l.isStack && isFrame(l.words) })
}

// isBesideStack reports whether frames follow an exception or, as in Python, precede it.
func (p *passage) isBesideStack(i, end int) bool {
	const sourceLines = 3
	return slices.ContainsFunc(p.lines[max(i-sourceLines, 0):end], func(l said) bool { return l.isStack })
}

func (p *passage) isDiffAt(i int) bool {
	const headerLines = 5
	return slices.ContainsFunc(p.lines[i:min(i+headerLines, len(p.lines))], func(l said) bool { return strings.HasPrefix(l.words, "@@ ") })
}

func (p *passage) diffEnd(i int) int {
	for i++; i < len(p.lines) && (p.lines[i].indent > 0 || p.lines[i].words == "" || hasAnyPrefix(p.lines[i].words, "+", "-", "@@", "index ", `\`)); i++ {
	}
	return i
}
