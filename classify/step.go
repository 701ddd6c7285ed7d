package classify

import (
	"cmp"
	"slices"
)

const (
	maxRecent    = 16
	keptFirst    = 3 // of the maxRecent
	maxClueLines = 40
)

// A step is one command of a job, as the runner delimits it.
type step struct {
	name        string
	first       int    // its first line
	afterScript int    // its first line after the echoed script
	testFolder  string // that CTest named last
	failedAt    int    // the line on which the runner last said that it failed
	succeededAt int    // the line on which something in it last succeeded
	ending      []Line
	raised      []Line // the latest lines that name an exception
	streams     map[string]*stream

	room       usage       // what the earlier steps hold
	failures   failureList // verdicts and proofs
	complaints failureList // clues about a source position, which linters print by the hundred
	clues      []*event
	echoes     []*event
	// annotation is the first clue that the runner marked as an error, and that no passing tests followed.
	annotation *event
	totals     totals

	printedAt    map[runningTestKey]int // where each running test first printed an event
	printedBytes int
	wrapper      *event            // the failed test of CTest's whose output may follow
	wrappers     map[string]*event // those of the current run, by number
	suite        *event            // the start of the latest test run
	passSummary  *Line             // the latest summary without failures
	testsFailed  bool
	buildFailed  bool // go test says that a package did not compile
	inList       bool // numbered lines are failed tests
	slow         []*event
	running      *event
	backtrace    *event
}

// add records an event whose block ends before the given line, and reports whether the lines after it are wanted.
func (s *step) add(st *stream, e *event, at int) bool {
	e.addedAt = at
	switch e.rule.role {
	case verdict, listItem, proof:
		return s.addFailure(st, e)
	case clue:
		s.addClue(e)
	case echo, stepEnded:
		if e.rule.naming == byNumber {
			s.endWrapper()
			s.wrappers = nil
		}
		if e.rule.category == TestFailure {
			s.readTotals(st, e)
			s.failTests(st, e.start())
		}
		s.echoes = appendRecent(s.echoes, e)
	case totalsListed:
		s.readTotals(st, e)
	case flakyTests:
		s.retryListed(st, e)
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

func (s *step) readTotals(st *stream, e *event) {
	for _, l := range e.block {
		s.totals.read(l, st.name+st.project)
	}
}

func (s *step) addFailure(st *stream, e *event) bool {
	if e.rule.naming == byNumber {
		s.endWrapper()
		e.block = reasonOf(e.block)
	}
	e.describe()
	if e.isTest() || e.rule.naming == byNumber {
		s.totals.count(e.rule)
	}
	if e.isTest() {
		s.testsFailed = true
		delete(s.printedAt, runningTestKey{st.name, e.around.fields["test"]})
	}
	switch scope := cmp.Or(e.around.fields["scope"], e.scope); e.rule.naming {
	case byPackage:
		if e.unnamed = true; scope != "" {
			e.nameInPackage(scope, scope)
		} else if e.rule.ofGotestsum {
			e.nameInPackage(".", ".")
		}
	case byParents:
		s.nameChildren(e)
	case byNumber:
		s.beginWrapper(e)
	}
	if st.followsFromLibraryError(e) {
		return false
	}
	return s.failures.add(e, s.room)
}

func (s *step) addClue(e *event) {
	if e.rule.category == BuildFailure && e.around.fields["file"] != "" {
		complaint := *e
		complaint.describeGuess()
		s.complaints.add(&complaint, s.room)
	}
	if n := len(e.block); n > maxClueLines {
		e.block = slices.Concat(e.block[:maxClueLines/2], e.block[n-maxClueLines/2:])
	}
	if n := len(s.clues); n > 0 && s.clues[n-1].rule == e.rule && isChained(e.around.before) {
		s.clues[n-1].wrapped, e.around.inner = true, slices.Concat(e.around.inner, s.clues[n-1].around.inner[:min(len(s.clues[n-1].around.inner), maxRecent)])
	}
	if s.annotation == nil && e.isAnnotated() {
		s.annotation = e
	}
	s.clues = appendRecent(s.clues, e)
}

// appendRecent keeps the first few events and the latest.
func appendRecent(events []*event, e *event) []*event {
	if len(events) == maxRecent {
		events = slices.Delete(events, keptFirst, keptFirst+1)
	}
	return append(events, e)
}

// wantsContext reports whether the lines before an event could be shown or searched.
func (s *step) wantsContext(e *event) bool {
	switch {
	case e.rule.aftermath:
		return true
	case e.rule.role <= proof:
		return s.failures.keepsLines(e, s.room)
	}
	return e.rule.category != BuildFailure || s.complaints.keepsLines(e, s.room)
}

// forget drops the events that have come since a line and that are no failure after all.
func (s *step) forget(since int, excused func(*event) bool) {
	s.failures.take(since, excused)
	s.complaints.take(since, excused)
	isExcused := func(e *event) bool { return e.addedAt >= since && excused(e) }
	s.clues, s.echoes = slices.DeleteFunc(s.clues, isExcused), slices.DeleteFunc(s.echoes, isExcused)
	if s.annotation != nil && isExcused(s.annotation) {
		s.annotation = nil
	}
}

// failTests notes a summary with failures. Build errors since the tests began were their output.
func (s *step) failTests(st *stream, at int) {
	s.testsFailed, st.testsFailedAt = true, at
	if st.tests != nil && !st.tests.rule.besideBuild {
		s.forget(st.tests.start()+1, func(e *event) bool { return e.rule.category == BuildFailure && e.rule.role != echo && st.speaksFor(e) })
	}
	st.tests = nil
}

func (s *step) startTests(st *stream, e *event) {
	st.tests, s.passSummary, s.totals.ofSession = e, nil, 0
	if e.around.fields["name"] != "" {
		s.suite = e
	}
}

// isOutlived reports whether a success casts doubt on an earlier event.
func isOutlived(e *event, byTests bool) bool {
	if e.rule.role == verdict || e.isTest() || e.rule.role == echo && (e.rule.category == TestFailure || e.rule.aftermath) {
		return false
	}
	// Wrappers run other commands after a crash, and those succeed.
	return byTests || !e.rule.aftermath
}

// succeed notes that a command or a test run ended well. What passing tests
// printed is forgotten, and anything earlier is in doubt.
func (s *step) succeed(st *stream, byTests bool, line Line) {
	s.succeededAt, st.succeededAt = line.LineNumber, line.LineNumber
	excused := func(e *event) bool { return st.speaksFor(e) && isOutlived(e, byTests) }
	for _, events := range [][]*event{s.clues, s.echoes} {
		for _, e := range events {
			e.outlived = e.outlived || excused(e)
		}
	}
	if !byTests {
		return
	}
	if tests := st.tests; tests != nil {
		s.forget(tests.start()+1, func(e *event) bool { return excused(e) && !(tests.rule.besideBuild && e.rule.category == BuildFailure) })
	}
	st.tests, st.testsPassedAt, s.passSummary = nil, line.LineNumber, &line
	s.slow, s.running, s.backtrace, s.annotation, s.inList = nil, nil, nil, nil, false
}

// finish settles what later lines made of each failure, and frees what only reading needs.
func (s *step) finish() {
	for _, st := range s.streams {
		if len(st.bodyless) > 0 {
			s.shareBody(st, nil, last(st.bodyless).start())
		}
	}
	s.endWrapper()
	for _, e := range slices.Concat(s.failures.events, s.complaints.events) {
		if e.unnamed && e.rule.naming == byPackage && isImportPath(e.source) {
			e.nameInPackage(e.source, packageFolder(e.source))
		}
		for _, st := range []*stream{s.streams[""], s.streams[e.source]} {
			if st == nil {
				continue
			}
			e.survived = e.survived || e.rule.role == proof && e.rule.category == Crash && e.finding.Test == "" && st.testsFailedAt > e.lastAt
			e.outlived = e.outlived || st.testsPassedAt > e.lastAt && isOutlived(e, true) || st.succeededAt > e.lastAt && isOutlived(e, false)
		}
		// Other packages pass after one has failed to compile or has panicked.
		e.outlived = e.outlived && !(s.buildFailed && e.rule.category == BuildFailure) && e.scope == ""
	}
	s.streams, s.printedAt = nil, nil
	s.failures.index, s.failures.awaited, s.complaints.index = nil, nil, nil
}

// end returns the step's last lines up to the word that its command failed.
// What follows that is clean-up, apart from the rest of the runner's message.
func (s *step) end() []Line {
	const messageLines = 3
	if e := s.commandEnd(); e != nil {
		return slices.Concat(e.around.before, e.block, e.around.after[:min(len(e.around.after), messageLines)])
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
		return e.around.before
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
