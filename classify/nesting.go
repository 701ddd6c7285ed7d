package classify

import (
	"slices"
	"strings"
)

// This file reads tests that hold others: those of TAP and node:test, and the programs that CTest runs.

func (e *event) depth() int { return indentOf(content(e.block[0].Line)) }

var subtestsFailed = lazyRegexp(`subtestsFailed|^'?\d+ subtests? failed`)

// nameChildren puts a failed test's name before those of the tests that it holds, which were reported first.
func (s *step) nameChildren(parent *event) {
	if parent.unnamed = parent.depth() > 0; !parent.unnamed {
		parent.rename(inTestFile(parent))
	}
	since := parent.addedAt
	for _, e := range slices.Backward(s.failures.events) {
		if e.source == parent.source && (!e.unnamed || e.rule != parent.rule || e.depth() <= parent.depth()) {
			break
		}
		since = e.addedAt
	}
	children := s.failures.take(since, func(e *event) bool {
		return e.unnamed && e.rule == parent.rule && e.source == parent.source && e.depth() > parent.depth()
	})
	for _, e := range children {
		e.rename(parent.finding.Test + jestJoiner + e.finding.Test)
		e.unnamed = parent.unnamed
		s.failures.putBack(e, parent.addedAt)
	}
	onlySubtests := slices.ContainsFunc(parent.block[1:], func(l Line) bool { return subtestsFailed().MatchString(l.words()) })
	parent.explained = onlySubtests || len(children) > 0 && parent.isSilent()
}

// inTestFile puts the file that node:test gives before a test's name.
func inTestFile(e *event) string {
	for _, l := range e.block {
		if file, _ := positionIn(l.words()); isTestLocation(l) && fromRoot(file) != e.finding.Test {
			return fromRoot(file) + jestJoiner + e.finding.Test
		}
	}
	return e.finding.Test
}

func isTestLocation(l Line) bool { return strings.HasPrefix(l.words(), "location: '") }

// reasonOf shortens a program's output to its end, where it says why it fails.
func reasonOf(block []Line) []Line {
	return slices.Concat(block[:1], lastMeaningful(block[1:], maxEvidenceLines-1))
}

func (s *step) beginWrapper(e *event) {
	if s.wrappers == nil {
		s.wrappers = map[string]*event{}
	}
	number := e.around.fields["number"]
	s.wrapper, s.wrappers[number] = e, e
	e.finding.Target = s.testFolder
	// When CTest is verbose, the output comes first, with the test's number on each line.
	if st := s.streams[number]; st != nil {
		s.wrap(e, s.failures.take(st.packageAt, func(inner *event) bool { return inner.source == number }))
		st.packageAt = e.addedAt + 1
	}
}

// endWrapper gives the latest failed test of CTest's the failures that were printed under it.
func (s *step) endWrapper() {
	if w := s.wrapper; w != nil {
		s.wrapper = nil
		s.wrap(w, s.failures.take(w.addedAt+1, func(inner *event) bool { return inner.source == w.source && !inner.rule.failsStep }))
	}
}

// wrap lets a program's failed tests, or its crash, stand for it.
func (s *step) wrap(w *event, inner []*event) {
	exited := strings.Contains(w.block[0].Line, "***Failed")
	for _, e := range inner {
		died := e.rule.category == Crash || e.rule.category == AssertionFailure
		if died && e.finding.Test == "" {
			e.rename(w.finding.Test)
		}
		e.takeWrapper(w)
		e.wrapper, w.explained = w, w.explained || died || e.isTest() && exited
		s.failures.putBack(e, max(w.addedAt, e.addedAt))
	}
}

// passWrapper reads that a test of CTest's has passed, perhaps when it was repeated.
func (s *step) passWrapper(e *event) {
	number := e.around.fields["number"]
	s.endWrapper()
	if failed := s.wrappers[number]; failed != nil {
		s.retry(s.stream(e.source), e.block[0], func(other *event) bool { return other.finding.Test == failed.finding.Test })
	}
	if st := s.streams[number]; st != nil {
		s.forget(st.packageAt, func(inner *event) bool { return inner.source == number })
	}
}
