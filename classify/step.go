package classify

import (
	"hash/fnv"
	"slices"
	"strings"
)

const (
	maxPerCategory = 25
	maxRecent      = 16
	keptFirst      = 3 // of the maxRecent
	maxClueLines   = 40
	// Once a step's failures hold maxHeldBytes, further ones keep only their first lines.
	maxHeldBytes  = 256 << 10
	maxRemembered = 20_000
)

// A step is one command of a job, as the runner delimits it.
type step struct {
	name        string
	first       int // its first line
	afterScript int // its first line after the echoed script
	failedAt    int // the line on which the runner last said that it failed
	succeededAt int // the line on which something in it last succeeded
	ending      []Line

	failures []*event // verdicts and proofs with distinct signatures
	clues    []*event
	echoes   []*event
	// annotation is the first clue that the runner marked as an error, and that no passing tests followed.
	annotation *event

	heldBytes    int
	seen         map[uint64]bool // occurrences, so that a repeated report counts once
	omitted      map[*rule]int   // distinct failures that were not kept
	droppedClues map[*rule]int

	tests       *event // the start of the test run in progress
	suite       *event // the start of the latest one
	passSummary *Line  // the latest summary without failures
	testsFailed bool
	inList      bool // numbered lines are failed tests
	slow        []*event
	running     *event
	backtrace   *event
}

// add records an event and reports whether the lines after it are wanted.
func (s *step) add(e *event) bool {
	switch e.rule.role {
	case verdict, listItem, proof:
		s.testsFailed = s.testsFailed || e.isTest()
		return s.addFailure(e)
	case clue:
		if n := len(e.block); n > maxClueLines {
			e.block = slices.Concat(e.block[:maxClueLines/2], e.block[n-maxClueLines/2:])
		}
		if n := len(s.clues); n > 0 && s.clues[n-1].rule == e.rule && isChained(e.before) {
			s.clues[n-1].wrapped, e.inner = true, slices.Concat(e.inner, s.clues[n-1].inner[:min(len(s.clues[n-1].inner), maxRecent)])
		}
		if s.annotation == nil && e.isAnnotated() {
			s.annotation = e
		}
		if len(s.clues) == maxRecent {
			if s.droppedClues == nil {
				s.droppedClues = map[*rule]int{}
			}
			s.droppedClues[s.clues[keptFirst].rule]++
		}
		s.clues = appendRecent(s.clues, e)
	case echo, stepEnded:
		if e.rule.category == TestFailure {
			s.failTests()
		}
		s.echoes = appendRecent(s.echoes, e)
	case flakyTests:
		for _, failure := range s.failures {
			name := failure.finding.Test
			failure.retried = failure.retried || name != "" && slices.ContainsFunc(e.block[1:], func(l Line) bool {
				return strings.HasSuffix(strings.TrimRight(l.Line, " ─"), " "+name)
			})
		}
	case slowTest:
		s.slow = appendRecent(s.slow, e)
	case runningTest:
		s.running = e
	case nativeStack:
		if s.backtrace == nil {
			s.backtrace = e
		}
	}
	return true
}

// appendRecent keeps the first few events and the latest.
func appendRecent(events []*event, e *event) []*event {
	if len(events) == maxRecent {
		events = slices.Delete(events, keptFirst, keptFirst+1)
	}
	return append(events, e)
}

// failTests notes a summary with failures. Build errors since the tests began
// were their output, and a crash before it did not end the run.
func (s *step) failTests() {
	s.testsFailed = true
	s.failures = slices.DeleteFunc(s.failures, func(e *event) bool {
		e.survived = e.rule.role == proof && e.rule.category == Crash
		return e.rule.category == BuildFailure && s.tests != nil && e.start() > s.tests.start()
	})
	s.tests = nil
}

func (s *step) addFailure(e *event) bool {
	if len(s.seen) == maxRemembered && s.omitted[e.rule] > 0 {
		// It could be neither kept nor counted.
		return false
	}
	var at place
	e.finding, at = describe(e)
	sameCategory := 0
	for _, known := range s.failures {
		if known.finding.Signature == e.finding.Signature {
			known.outlived, known.survived = false, false
			if s.isNew(e.finding.Signature, at.String()) && known.addPlace(at) {
				known.finding.Count++
			}
			return false
		}
		if known.rule.category == e.rule.category && (!e.isTest() || known.rule == e.rule) {
			sameCategory++
		}
	}
	if sameCategory >= maxPerCategory {
		if s.isNew(e.finding.Signature, "") {
			s.omitted[e.rule]++
		}
		return false
	}
	s.isNew(e.finding.Signature, at.String())
	e.addPlace(at)
	e.complete()
	s.failures = append(s.failures, e)
	if s.heldBytes > maxHeldBytes && !e.rule.aftermath {
		e.block, e.before = slices.Clone(e.block[:min(len(e.block), 2)]), nil
		return false
	}
	for _, l := range slices.Concat(e.before, e.block) {
		s.heldBytes += len(l.Line)
	}
	return true
}

// isNew remembers an occurrence. Once memory is full, counts stop growing.
func (s *step) isNew(signature, occurrence string) bool {
	if s.seen == nil {
		s.seen, s.omitted = map[uint64]bool{}, map[*rule]int{}
	}
	h := fnv.New64a()
	h.Write([]byte(signature + occurrence))
	if s.seen[h.Sum64()] || len(s.seen) == maxRemembered {
		return false
	}
	s.seen[h.Sum64()] = true
	return true
}

func (s *step) startList() { s.inList = true }

func (s *step) startTests(e *event) {
	s.tests, s.passSummary = e, nil
	if e.fields["name"] != "" {
		s.suite = e
	}
}

// succeed notes that a command or a test run ended well. What passing tests
// printed is forgotten, and anything earlier is in doubt.
func (s *step) succeed(byTests bool, line Line) {
	s.succeededAt = line.LineNumber
	excused := func(e *event) bool {
		if e.rule.role == verdict || e.isTest() || e.rule.role == echo && (e.rule.category == TestFailure || e.rule.aftermath) {
			return false
		}
		// Wrappers run other commands after a crash, and those succeed.
		if e.rule.aftermath && !byTests {
			return false
		}
		e.outlived = true
		return byTests && s.tests != nil && e.start() > s.tests.start()
	}
	s.failures = slices.DeleteFunc(s.failures, excused)
	s.clues = slices.DeleteFunc(s.clues, excused)
	s.echoes = slices.DeleteFunc(s.echoes, excused)
	if byTests {
		s.tests, s.passSummary = nil, &line
		s.slow, s.running, s.backtrace, s.annotation, s.inList = nil, nil, nil, nil, false
	}
}

// end returns the step's last lines up to the word that its command failed.
// What follows that is clean-up, apart from the rest of the runner's message.
func (s *step) end() []Line {
	const messageLines = 3
	if e := s.commandEnd(); e != nil {
		return slices.Concat(e.before, e.block, e.after[:min(len(e.after), messageLines)])
	}
	lines := s.ending
	if i := slices.IndexFunc(lines, func(l Line) bool { return l.LineNumber == s.failedAt }); i >= 0 {
		lines = lines[:min(i+1+messageLines, len(lines))]
	}
	return lines
}

// output returns the end of what the step's command printed.
func (s *step) output() []Line {
	if e := s.commandEnd(); e != nil {
		return e.before
	}
	return slices.DeleteFunc(slices.Clone(s.end()), func(l Line) bool { return l.LineNumber < s.afterScript })
}

// commandEnd returns a wrapper script's report that its command failed, or nil.
func (s *step) commandEnd() *event {
	for _, e := range s.echoes {
		if e.rule.aftermath {
			return e
		}
	}
	return nil
}
