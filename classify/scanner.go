package classify

import (
	"bytes"
	"strings"

	"github.com/hlx-ci/hlx/internal/logtext"
)

const (
	contextBefore  = 10
	contextAfter   = 16
	maxScriptLines = 500
	// Failed steps after the first few have too small a share of the excerpt to keep much of their end.
	stepsShownWhole = 2
	stepsShown      = 8
	maxFailedSteps  = 500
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

	openBlocks  int    // how many streams are in a block
	closed      *event // the event whose context is being read
	markedAt    int    // the latest line that may announce a test or its result
	script      string // the first line of the script that the runner may be about to echo
	scriptLines int    // how many more lines may be that echo

	matched    int   // the form that the current line's piece found for it, or noForm
	candidates []int // other forms that may match it
}

func newScanner() *scanner {
	return &scanner{rules: logRules(), step: &step{first: 1}}
}

func (s *scanner) scan(p *piece) {
	start, notes, undecided, unwrapped := int32(0), p.notes, p.undecided, p.unwrapped
	for i, end := range p.ends {
		raw, n := p.text[start:end], note{form: noForm}
		s.history.add(raw)
		if s.candidates = s.candidates[:0]; s.step.inList {
			s.candidates = append(s.candidates, s.rules.listItems...)
		}
		if len(notes) > 0 && int(notes[0].line) == i {
			n, notes = notes[0], notes[1:]
			for _, form := range undecided[:n.undecided] {
				if s.wants(s.rules.forms[form].rule) {
					s.candidates = append(s.candidates, form)
				}
			}
			undecided = undecided[n.undecided:]
		}
		if n.matters || len(s.candidates) > 0 || s.openBlocks > 0 || s.closed != nil || s.scriptLines > 0 {
			if s.matched = int(n.form); n.unwrapped {
				s.read(unwrapped[0])
			} else {
				s.read(unwrap(raw))
			}
		}
		if start = end + 1; n.unwrapped {
			unwrapped = unwrapped[1:]
		}
	}
	s.history.detach()
}

// mattersAtTimes is true of the rules that the scanner is asked about: see wants.
func (r *rule) mattersAtTimes() bool { return r.role == testBegan || r.role == testPassed }

// wants reports whether a rule can matter now. Most lines of a verbose run are about
// passing tests, so those are only marked, to be read if something needs them.
func (s *scanner) wants(r *rule) bool {
	switch r.role {
	case testBegan:
		s.markedAt = s.history.count
		return false
	case testPassed:
		if r.naming == byNumber {
			return len(s.step.streams) > 0
		}
		s.markedAt = s.history.count
		return len(s.step.printedAt) > 0 || s.openBlocks > 0
	}
	return true
}

func (s *scanner) read(p printed) {
	if p.source == silentSource || s.scriptLines > 0 && s.inScript(p.text) {
		return
	}
	f := s.formOf(p)
	if f != nil && f.rule.role == testPassed && f.rule.naming != byNumber {
		s.closeOthers(p.source)
		s.step.forgetOutputOf(p.source, f.fields(logtext.Clean(string(p.content)))["test"])
		f = nil
	}
	var r *rule
	if f != nil {
		r = f.rule
	}
	if st := s.blockOf(p.source); st != nil {
		isAnothers := p.test != "" && st.open.rule.role != proof && st.open.during != "" && st.open.during != p.test
		if !isAnothers && st.extend(s.history.count, p.text, r) {
			if st.open.rule.role == quote {
				s.addContext(p.text)
			}
			return
		}
		s.closeBlock(st)
	}
	if r != nil {
		s.apply(f, p)
	}
	s.addContext(p.text)
}

// blockOf returns a source's stream if that is in a block, or else nil.
func (s *scanner) blockOf(source string) *stream {
	if s.openBlocks == 0 {
		return nil
	}
	if st := s.step.streams[source]; st != nil && st.open != nil {
		return st
	}
	return nil
}

// formOf returns the form that matches the current line, or nil.
func (s *scanner) formOf(p printed) *form {
	f := s.rules.firstOf(s.candidates, s.matched, p.content)
	if bytes.HasPrefix(p.text, []byte(errorAnnotation)) {
		s.step.failedAt = s.history.count
		// Azure Pipelines marks even the blank lines of standard error.
		if (f == nil || f.rule.role == raised) && len(bytes.TrimSpace(p.content)) > 0 {
			return &form{rule: &annotationRule}
		}
	}
	if f != nil && f.rule.role == raised {
		s.step.raised = append(s.step.raised[max(len(s.step.raised)-maxRecent, 0):], s.history.lines(s.history.count, s.history.count)...)
	}
	if f != nil && (f.rule.role == harmless || f.rule.role == raised) {
		return nil
	}
	return f
}

// closeOthers ends a source's block that is not a failed test's, since a test's result ends its output.
func (s *scanner) closeOthers(source string) {
	if st := s.blockOf(source); st != nil && !st.open.isTest() && st.open.rule.role != quote {
		s.closeBlock(st)
	}
}

func (s *scanner) addContext(text []byte) {
	if s.closed != nil {
		s.closed.around.after = append(s.closed.around.after, shortened([]Line{keep(s.history.count, text)})...)
		if len(s.closed.around.after) == contextAfter {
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

func (s *scanner) apply(f *form, p printed) {
	r, number := f.rule, s.history.count
	if r.failsStep {
		s.step.failedAt = number
	}
	st, line := s.step.stream(p.source), keep(number, p.text)
	if r.role == packageDone && r.category == "" && !r.ofGotestsum && len(s.step.failures.since(st.packageAt)) == 0 {
		// Nothing awaits the name of this package, which has passed.
		s.step.succeed(st, true, line)
		st.beginPackage(number)
		return
	}
	if r.role == testsPassed || r.role == succeeded {
		s.step.succeed(st, r.role == testsPassed, line)
		return
	}
	e := &event{rule: r, source: st.name, block: []Line{line}, around: &surroundings{fields: f.fields(content(line.Line))}}
	s.xharness = s.xharness || e.around.fields["xharness"] != ""
	switch r.role {
	case usesXHarness:
		s.xharness = true
	case listStarted:
		s.step.inList = e.around.fields["benign"] == ""
		s.step.totals.read(line, st.name+st.project)
	case projectBegan:
		st.project = e.around.fields["project"]
	case folderNamed:
		s.step.testFolder = fromRoot(e.around.fields["file"])
	case testsStarted:
		s.step.startTests(st, e)
	case scopeBegan:
		st.beginScope(e)
	case packageDone:
		s.endPackage(st, e)
	case testPassed:
		s.step.passWrapper(e)
	case passedOnRetry:
		name := testName(e)
		s.step.retry(st, line, func(failed *event) bool { return failed.rule.runner == r.runner && failed.finding.Test == name })
	case rerunsDone:
		s.step.endReruns(st, e)
	case attemptFailed:
		s.closeBlocks()
		s.step, s.closed = &step{name: s.step.name, first: s.step.first, afterScript: number + 1, room: s.step.room}, nil
	case scriptStarted:
		s.script, s.scriptLines = strings.TrimSpace(e.around.fields["name"]), maxScriptLines
	case stepStarted:
		s.endStep(number-1, e.around.fields["name"])
	case stepEnded:
		if r.failsStep {
			s.step.add(st, e, number)
		}
		s.endStep(number, "")
	default:
		s.step.noteCargoTarget(st, line)
		s.openBlock(st, e, p.test)
	}
}

// endStep closes the current step at the given line and begins the next.
func (s *scanner) endStep(end int, nextName string) {
	s.closeBlocks()
	done, room := s.step, s.step.room
	done.finish()
	switch {
	case done.failedAt > 0 && len(s.failed) == maxFailedSteps:
		s.moreFailed++
	case done.failedAt > 0:
		from := done.first
		if len(s.failed) >= stepsShown {
			from, done.clues = max(from, end-contextBefore), nil
		} else if len(s.failed) >= stepsShownWhole {
			from = max(from, end-historyLines/4)
		}
		done.ending, room = s.history.lines(from, end), room.plus(done.failures.used)
		s.failed = append(s.failed, done)
	case len(done.failures.events) > 0:
		s.passed = done
	}
	s.step, s.closed = &step{name: nextName, first: end + 1, room: room}, nil
}

func (s *scanner) finish() *outline {
	s.totalLines = s.history.count
	if s.step.failedAt > 0 {
		s.endStep(s.totalLines, "")
	}
	s.closeBlocks()
	s.last = s.step
	s.last.finish()
	s.last.ending = s.history.lines(1, s.totalLines)
	return &s.outline
}
