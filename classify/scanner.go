package classify

import (
	"bytes"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/internal/logtext"
)

const (
	maxBlockLines  = 200
	contextBefore  = 10
	outputBefore   = 40
	contextAfter   = 16
	maxFailedSteps = 8
	maxScriptLines = 500
)

// An outline is all that is kept of a log.
type outline struct {
	totalLines int
	failed     []*step // the steps that the runner says failed
	moreFailed int     // those beyond maxFailedSteps
	passed     *step   // the latest step that passed although it printed failures
	last       *step   // whatever follows the runner's last word: all of a log without steps
	xharness   bool
}

// A scanner reduces a log to its outline in one pass.
type scanner struct {
	outline
	rules   *ruleSet
	history history
	step    *step

	open        *event   // the event whose block is being read
	contents    []string // of that block's lines
	closed      *event   // the event whose context is being read
	script      string   // the first line of the script that the runner may be about to echo
	scriptLines int      // how many more lines may be that echo

	lanes      lanes
	candidates []int
}

func newScanner() *scanner {
	return &scanner{rules: logRules(), step: &step{first: 1}}
}

func (s *scanner) scan(block []byte) {
	// A log copied from a web page has no-break spaces where the rules expect spaces.
	if noBreak := []byte("\u00a0"); bytes.Contains(block, noBreak) {
		block = bytes.ReplaceAll(block, noBreak, []byte(" "))
	}
	hits := s.rules.filter.scan(block, &s.lanes)
	for start := 0; start < len(block); {
		end := start + bytes.IndexByte(block[start:], '\n')
		s.history.add(block[start:end])
		s.candidates = s.candidates[:0]
		for ; len(hits) > 0 && int(hits[0].offset) <= end; hits = hits[1:] {
			for _, i := range s.rules.filter.formsAt(hits[0]) {
				if s.step.inList || s.rules.forms[i].rule.role != listItem {
					s.candidates = append(s.candidates, i)
				}
			}
		}
		if len(s.candidates) > 0 || s.open != nil || s.closed != nil || s.scriptLines > 0 {
			s.read(trimLine(block[start:end]))
		}
		start = end + 1
	}
	s.history.detach()
}

func (s *scanner) read(text []byte) {
	if s.scriptLines > 0 && s.inScript(text) {
		return
	}
	f := s.rules.firstOf(s.candidates, content(text))
	if bytes.HasPrefix(text, []byte(errorAnnotation)) {
		s.step.failedAt = s.history.count
		// Azure Pipelines marks even the blank lines of standard error.
		if f == nil && len(bytes.TrimSpace(content(text))) > 0 {
			f = &form{rule: &annotationRule}
		}
	}
	var r *rule
	if f != nil && f.rule.role != harmless {
		r = f.rule
	}
	if s.open != nil && s.extend(text, r) {
		return
	}
	s.closeBlock()
	if r != nil {
		s.apply(f, text)
	}
	if s.closed != nil {
		s.closed.after = append(s.closed.after, keep(s.history.count, text))
		if len(s.closed.after) == contextAfter {
			s.closed = nil
		}
	}
}

// inScript skips the script that GitHub Actions echoes under a step's heading.
// A step's own output can open a group of the same form, but does not repeat itself.
func (s *scanner) inScript(text []byte) bool {
	if s.scriptLines == maxScriptLines {
		if first := logtext.Clean(string(bytes.TrimSpace(text))); first != s.script && first != "with:" && first != "env:" {
			s.scriptLines = 0
			return false
		}
		s.endStep(s.history.count-2, s.script)
	}
	if s.scriptLines--; bytes.HasPrefix(text, []byte("##[")) {
		s.scriptLines = 0
	}
	s.step.afterScript = s.history.count + 1
	return s.scriptLines > 0
}

// extend adds a line to the open block, if it belongs there.
func (s *scanner) extend(text []byte, r *rule) bool {
	if s.open.rule.extent == nil || len(s.contents) == maxBlockLines {
		return false
	}
	line := keep(s.history.count, text)
	next := content(line.Line)
	if r != nil && s.interrupts(r, next) || !s.open.rule.extent(s.contents, next) {
		return false
	}
	s.open.block, s.contents = append(s.open.block, line), append(s.contents, next)
	if r != nil {
		s.open.inner = append(s.open.inner, r)
	}
	return true
}

// interrupts reports whether a matched line starts something new, rather than
// being output that the open block quotes.
func (s *scanner) interrupts(r *rule, text string) bool {
	open, outdented := s.open.rule, indentOf(text) <= indentOf(s.contents[0])
	switch {
	case r.failsStep || r.role >= stepStarted:
		return true
	case r.role == clue || r.role == nativeStack:
		return r == open && r.role == clue && outdented || open.needsBody && r.role == clue
	case r == open || !s.open.isTest():
		return true
	case r.role == verdict && s.open.fields["test"] == "" && s.open.fields["file"] != "":
		// A file's heading gives way to its tests.
		return true
	case r.role == proof && r.category == BuildFailure:
		return false
	}
	return outdented
}

func (s *scanner) closeBlock() {
	if s.open == nil {
		return
	}
	hasBody := slices.ContainsFunc(s.contents[1:], func(text string) bool { return text != "" })
	r := s.open.rule
	void := r.needsBody && !hasBody || s.open.fields["benign"] != "" ||
		r.unless != "" && slices.ContainsFunc(s.contents, func(text string) bool { return strings.TrimSpace(text) == r.unless })
	if void && s.open.isAnnotated() {
		s.open.rule, void = &annotationRule, false
	}
	if !void && s.step.add(s.open) {
		s.closed = s.open
	}
	s.open = nil
}

func (s *scanner) apply(f *form, text []byte) {
	r, number := f.rule, s.history.count
	if r.failsStep {
		s.step.failedAt = number
	}
	switch r.role {
	case testsPassed, succeeded:
		s.step.succeed(r.role == testsPassed, keep(number, text))
		return
	case usesXHarness:
		s.xharness = true
		return
	case listStarted:
		s.step.startList()
		return
	}
	cleaned := logtext.Clean(string(text))
	e := &event{rule: r, block: []Line{keepCleaned(number, cleaned)}, fields: f.fields(content(cleaned))}
	s.xharness = s.xharness || e.fields["xharness"] != ""
	switch r.role {
	case testsStarted:
		s.step.startTests(e)
	case scriptStarted:
		s.script, s.scriptLines = strings.TrimSpace(e.fields["name"]), maxScriptLines
	case stepStarted:
		s.endStep(number-1, e.fields["name"])
	case stepEnded:
		if r.failsStep {
			s.step.add(e)
		}
		s.endStep(number, "")
	default:
		if r.heading != nil {
			e.takeHeading(s.history.nearest(r.heading(), s.step.first))
		}
		e.before = s.history.lines(s.contextStart(r), number-1)
		s.open, s.closed = e, nil
		s.contents = append(s.contents[:0], content(e.block[0].Line))
	}
}

// contextStart returns the first line worth keeping before an event on the current one.
func (s *scanner) contextStart(r *rule) int {
	from := s.history.count - contextBefore
	switch {
	case r.role == echo && r.aftermath && s.step.commandEnd() == nil:
		// The command is over, and its wrapper may yet push its end out of the history.
		from = 1
	case r.above:
		from = s.history.count - outputBefore
	case s.closed != nil && !r.aftermath:
		from = max(from, s.closed.start()+len(s.closed.block))
	}
	return max(from, s.step.first, s.step.afterScript)
}

// endStep closes the current step at the given line and begins the next.
func (s *scanner) endStep(end int, nextName string) {
	s.closeBlock()
	switch done := s.step; {
	case done.failedAt > 0 && len(s.failed) == maxFailedSteps:
		s.moreFailed++
	case done.failedAt > 0:
		from := done.first
		if len(s.failed) >= 2 {
			// A later step has too small a share of the excerpt to need more.
			from = max(from, end-historyLines/4)
		}
		done.ending, done.seen = s.history.lines(from, end), nil
		s.failed = append(s.failed, done)
	case len(done.failures) > 0:
		s.passed = done
	}
	s.step, s.closed = &step{name: nextName, first: end + 1}, nil
}

func (s *scanner) finish() *outline {
	s.closeBlock()
	s.totalLines = s.history.count
	if s.step.failedAt > 0 {
		s.endStep(s.totalLines, "")
	}
	s.last = s.step
	s.last.ending = s.history.lines(1, s.totalLines)
	return &s.outline
}
