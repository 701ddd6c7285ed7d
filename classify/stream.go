package classify

import (
	"slices"
	"strings"
)

const (
	// Of a longer block, the middle is dropped: an error is at the start or at the end.
	maxBlockLines = 200
	// A block that has not ended after this many lines has lost its end.
	longestBlock = 5000
	lineOverhead = 40 // bytes of memory beside a line's text
	maxStreams   = 5000
	// maxPrintedBytes bounds the output that is kept for tests that have not ended.
	maxPrintedBytes = 8 << 20
)

// A stream is what one program prints in a step. Those that run at once have their lines mixed.
type stream struct {
	name    string
	project string // that a build tool has announced

	open      *event   // the event whose block is being read
	contents  []string // of that block's lines
	failed    *event   // the innermost Go test that was just reported
	parents   []*event // the reports that hold it, and its own
	failedTo  int      // the line after that report and those of its parents
	inLibrary *event   // the latest compile error in a library's template
	bodyless  []*event // failed tests that share the next one's error
	scope     *event   // names the file, crate or class of its tests
	reasons   []Line   // for a build tool's closing word
	race      *event   // the latest data race
	tests     *event   // the start of the test run in progress
	packageAt int      // the line on which the last Go package ended

	running      string // the test that it announced last, unless that has ended
	runningSince int
	lostTrack    bool              // an announcement has left the history unread
	checkedTo    int               // the line up to which running is right
	printed      map[string][]Line // by the tests that have not ended

	succeededAt, testsPassedAt, testsFailedAt int // the latest line that says so
}

func (s *step) stream(name string) *stream {
	if s.streams == nil {
		s.streams = map[string]*stream{}
	}
	if s.streams[name] == nil && len(s.streams) >= maxStreams {
		name = ""
	}
	if s.streams[name] == nil {
		s.streams[name] = &stream{name: name}
	}
	return s.streams[name]
}

// speaksFor reports whether the stream's word on success or failure covers an event.
// Lines without a prefix are those of the step's own command.
func (st *stream) speaksFor(e *event) bool { return st.name == "" || st.name == e.source }

func (st *stream) beginScope(e *event) {
	if e.scope = e.around.fields["scope"]; e.rule.joiner == jestJoiner {
		e.scope = strings.TrimPrefix(e.around.fields["file"], "./")
		if project := e.around.fields["project"]; project != "" {
			e.scope = "[" + project + "]" + jestJoiner + e.scope
		}
	}
	st.scope, st.printed = e, nil
}

// extend adds a line to the open block, if it belongs there.
func (st *stream) extend(number int, text []byte, r *rule) bool {
	e := st.open
	if e.rule.extent == nil || number-e.start() > longestBlock {
		return false
	}
	line := keep(number, text)
	next := content(line.Line)
	if r != nil && st.interrupts(r, next) || !e.rule.extent(st.contents, next) {
		return false
	}
	if len(e.block) == maxBlockLines {
		if !e.isTest() && e.rule.role != quote && !e.rule.below && e.rule.detail == nil {
			return false
		}
		const middle = maxBlockLines / 2
		e.block, st.contents = slices.Delete(e.block, middle, middle+1), slices.Delete(st.contents, middle, middle+1)
	}
	e.block, st.contents = append(e.block, line), append(st.contents, next)
	if r != nil && !slices.Contains(e.around.inner, r) {
		e.around.inner = append(e.around.inner, r)
	}
	return true
}

// interrupts reports whether a matched line starts something new, rather than
// being output that the open block quotes.
func (st *stream) interrupts(r *rule, text string) bool {
	open, outdented := st.open.rule, indentOf(text) <= indentOf(st.contents[0])
	switch {
	case r.failsStep || r.role >= stepStarted:
		return true
	case open.role == quote || open.quotes || r.role == testOutput || open.wraps && r.role == reason:
		return false
	case r.role == clue || r.role == nativeStack:
		return r == open && r.role == clue && outdented || open.needsBody && r.role == clue || open.role == testOutput && outdented
	case open.role == testOutput:
		return outdented
	case r == open || !st.open.isTest():
		return true
	case (r.role == verdict || r.role == quote) && st.open.around.fields["test"] == "" && st.open.around.fields["file"] != "":
		// A file's heading gives way to its tests.
		return true
	case r.role == proof && r.category == BuildFailure:
		return false
	case open.naming == byNumber:
		return true
	}
	return outdented
}

// followsFromLibraryError reports whether a compile error in a library's template has
// the same origin as the one before. One wrong argument makes a dozen of those.
func (st *stream) followsFromLibraryError(e *event) bool {
	if e.rule.category != BuildFailure || e.around.fields["file"] == "" || !isLibrary(e.around.fields["file"]) {
		return false
	}
	if first, f := st.inLibrary, &e.finding; first != nil && !isLibrary(first.finding.File) {
		if isLibrary(f.File) || f.File == first.finding.File && f.Line == first.finding.Line {
			return true
		}
	}
	st.inLibrary = e
	return false
}

// keepFor holds on to what a test printed, until the runner says whether it failed.
func (s *step) keepFor(st *stream, test string, lines []Line) {
	if st.printed == nil || s.printedBytes > maxPrintedBytes {
		st.printed, s.printedBytes = map[string][]Line{}, 0
	}
	all := append(st.printed[test], lines...)
	st.printed[test] = all[max(len(all)-maxBlockLines, 0):]
	s.printedBytes += sizeOf(lines)
}

func sizeOf(lines []Line) (size int) {
	for _, l := range lines {
		size += len(l.Line) + lineOverhead
	}
	return size
}
