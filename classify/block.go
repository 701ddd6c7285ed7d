package classify

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// openBlock begins the block of an event on the current line.
func (s *scanner) openBlock(st *stream, e *event, test string) {
	r, number := e.rule, s.history.count
	if r.heading != nil {
		e.takeHeading(s.history.nearest(r.heading(), st.name, s.step.first))
	} else if r.category == BuildFailure && isLibrary(e.around.fields["file"]) {
		e.around.heading = s.history.nearest(requiredFrom(), st.name, s.step.first)
	}
	if r.joiner != "" && (r.role == echo || e.around.fields["file"] != "") {
		st.beginScope(e)
	} else if r.joiner != "" && st.scope != nil && st.scope.rule.joiner == r.joiner {
		e.scope = st.scope.scope
	}
	// Gradle announces only its tasks for tests.
	if e.project = cmp.Or(projectOf(st.name), st.project); strings.HasPrefix(e.project, ":") && !e.isTest() {
		e.project = ""
	}
	e.attempt, _ = strconv.Atoi(e.around.fields["attempt"])
	if r.role != quote && r.role != echo && (r.above || !e.isTest()) {
		e.during = cmp.Or(test, s.running(st))
	}
	if r.role != quote && r.role != testOutput && r.role != reason {
		if s.step.wantsContext(e) {
			e.around.before = s.history.lines(s.contextStart(r), number-1)
		}
		s.closed = nil
	}
	if r.above && st.printed[e.around.fields["test"]] == nil {
		s.keepEarlyOutput(st, e)
	}
	st.open, st.contents = e, append(st.contents[:0], content(e.block[0].Line))
	s.openBlocks++
}

// keepEarlyOutput keeps what a test printed between its announcement and its result.
func (s *scanner) keepEarlyOutput(st *stream, e *event) {
	if number := e.around.fields["number"]; number != "" {
		// CTest puts a test's number before each of its lines.
		if numbered := s.step.streams[number]; numbered != nil || s.history.count > 1 && s.history.at(s.history.count-1).source == number {
			s.step.keepFor(st, e.around.fields["test"], s.history.printedBy(number, s.step.first-1))
		}
	} else if st.running == e.around.fields["test"] {
		s.step.keepFor(st, st.running, s.history.printedBy(st.name, st.runningSince))
	}
}

// contextStart returns the first line worth keeping before an event on the current one.
func (s *scanner) contextStart(r *rule) int {
	from := s.history.count - contextBefore
	switch {
	case r.role == echo && r.aftermath && s.step.commandEnd() == nil:
		// The command is over, and its wrapper may yet push its end out of the history.
		from = 1
	case s.closed != nil && !r.aftermath:
		from = max(from, s.closed.start()+len(s.closed.block))
	}
	return max(from, s.step.first, s.step.afterScript)
}

// running returns the test that a stream has announced and not ended, if any.
func (s *scanner) running(st *stream) string {
	latest := min(s.markedAt, s.history.count-1)
	if latest > st.checkedTo && st.checkedTo < s.history.oldest() {
		st.running, st.lostTrack = "", true
	}
	for n := latest; n > st.checkedTo && n >= max(s.history.oldest(), s.step.first); n-- {
		p := s.history.at(n)
		if p.source != st.name {
			continue
		}
		text := keep(n, p.text).words()
		if began := groups(testBeginning(), text)["test"]; began != "" || testEnding().MatchString(text) {
			st.running, st.runningSince = began, n
			break
		}
	}
	st.checkedTo = s.history.count - 1
	return st.running
}

func (s *scanner) closeBlocks() {
	if s.openBlocks == 0 {
		return
	}
	open := slices.DeleteFunc(slices.Collect(maps.Values(s.step.streams)), func(st *stream) bool { return st.open == nil })
	slices.SortFunc(open, func(a, b *stream) int { return a.open.start() - b.open.start() })
	for _, st := range open {
		s.closeBlock(st)
	}
}

func (s *scanner) closeBlock(st *stream) {
	e, r := st.open, st.open.rule
	st.open = nil
	s.openBlocks--
	hasBody := slices.ContainsFunc(st.contents[1:], func(text string) bool { return text != "" })
	switch {
	case r.role == quote:
		return
	case r.role == reason:
		st.reasons = append(st.reasons, shortened(e.block)...)[:min(len(st.reasons)+len(e.block), maxClueLines/2)]
		return
	case r.closing:
		e.block, st.reasons = slices.Concat(e.block[:1], st.reasons, e.block[1:]), nil
	case r.role == testOutput:
		report := st.continueReport(e)
		if report == nil {
			s.step.keepFor(st, e.during, e.block)
			return
		}
		e = report
	case r.needsBody && !hasBody, e.around.fields["benign"] != "":
		if !e.isAnnotated() {
			return
		}
		e.rule = &annotationRule
	case r.naming == byPackage && r.role == proof:
		e.logged = !isFatalStack(st.contents)
	case r.sharesBody && len(e.block) == 1:
		st.bodyless = append(st.bodyless, e)
		return
	}
	s.step.shareBody(st, e, s.history.count)
	if e.isTest() {
		st.completeTest(e)
	} else {
		s.step.noteOutput(st, e)
	}
	if s.step.add(st, e, s.history.count) {
		s.closed = e
	}
	st.noteGoTest(e)
}

// shareBody gives an error to the failed tests that were listed above it.
func (s *step) shareBody(st *stream, e *event, at int) {
	for _, listed := range st.bodyless {
		if e != nil && e.rule == listed.rule {
			listed.block = slices.Concat(listed.block, e.block[1:])
		}
		s.add(st, listed, at)
	}
	st.bodyless = nil
}

// completeTest gives a failed test what it printed outside its report.
func (st *stream) completeTest(e *event) {
	name := e.around.fields["test"]
	output, ok := st.printed[name]
	if !ok && e.rule.naming == byPackage && st.lostTrack {
		// So much output followed the test's announcement that it was lost.
		name, output = "", st.printed[""]
	}
	if len(output) > 0 && errorLine(e.block[1:]) < 0 {
		e.block = slices.Concat(e.block[:1], output)
		delete(st.printed, name)
	}
	if st.race != nil && strings.HasSuffix(e.block[1+errorLine(e.block[1:])].Line, "race detected during execution of test") {
		e.block = slices.Concat(e.block[:1], st.race.block)
	}
	if e.rule.above {
		st.running, st.checkedTo = "", max(st.checkedTo, e.start())
	}
}

// noteOutput remembers an event that a test may have printed.
func (s *step) noteOutput(st *stream, e *event) {
	switch {
	case e.around.fields["thread"] != "":
		s.keepFor(st, e.around.fields["thread"], e.block)
	case e.rule.namesTest && len(e.block) > 1:
		s.keepFor(st, e.block[1].words(), e.block)
	case strings.HasSuffix(e.block[0].Line, dataRace):
		st.race = e
	}
	// Go reports a test as failed, and then its panic.
	if p := st.failed; e.rule.category == Crash && p != nil && st.failedTo == e.start() && (p.isSilent() || strings.Contains(e.block[0].Line, "[recovered")) {
		e.during, e.scope = strings.TrimPrefix(p.finding.Test, p.scope+"."), p.scope
	}
	if key := (runningTestKey{st.name, e.during}); e.during != "" && s.printedAt[key] == 0 && len(s.printedAt) < maxStreams {
		if s.printedAt == nil {
			s.printedAt = map[runningTestKey]int{}
		}
		s.printedAt[key] = e.start()
	}
}

type runningTestKey struct{ source, test string }

// forgetOutputOf drops what a test printed, now that it has passed.
func (s *step) forgetOutputOf(source, test string) {
	key := runningTestKey{source, test}
	if since, ok := s.printedAt[key]; ok {
		s.forget(since, func(e *event) bool { return e.source == source && e.during == test && !e.isTest() && !e.rule.failsStep })
		delete(s.printedAt, key)
	}
}
