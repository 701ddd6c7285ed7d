package classify

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/hlx-ci/hlx/internal/logtext"
)

const (
	maxTitleBytes    = 160
	maxTestNameBytes = 1000
	maxEvidenceLines = 8
	maxEvidenceBytes = 300
)

// describe gives an event its category, title and signature. Two reports of one
// occurrence of the failure give the same second result.
func describe(e *event) (f Finding, occurrence string) {
	message, _ := messageOf(e)
	f = Finding{Category: refine(e.rule.category, e.inner), Count: 1}
	if e.isTest() {
		name := testName(e)
		f.Test, f.Title = logtext.Cut(name, maxTestNameBytes), titleOf(name)
		f.Signature = testSignature(cmp.Or(name, e.fields["file"], e.block[0].words()), message)
		f.Title = cmp.Or(f.Title, titleOf(e.fields["file"]), titleOf(message), titleOf(e.block[0].words()))
		return f, name
	}

	file := baseName(e.fields["file"])
	switch e.rule.category {
	case BuildFailure:
		if e.rule.below || file == "" && e.rule.extent != nil {
			file, _ = positionOf(e)
			file = baseName(file)
		}
		f.Signature = signature("build", file, normalize(message, keepNames))
	case Crash:
		f.Signature = signature("crash", e.rule.title, normalize(message, foldNames), strings.Join(topFrames(e.block[1:]), " "))
	case AssertionFailure:
		f.Signature = signature("assert", normalize(message, keepNames), assertionSite(e))
	default:
		f.Signature = signature("other", e.rule.title, normalize(message, foldNames))
	}
	switch {
	case e.rule.title != "" && message != "":
		f.Title = titleOf(e.rule.title + ": " + message)
	case e.rule.title != "":
		f.Title = e.rule.title
	case file != "" && e.rule.category == BuildFailure:
		f.Title = titleOf(file + ": " + message)
	default:
		f.Title = titleOf(message)
	}
	return f, e.fields["file"] + ":" + e.fields["line"]
}

// assertionSite names a managed assert's method, or a native one's file. Only
// some platforms print a native stack, and only some builds a managed file.
func assertionSite(e *event) string {
	if frames := topFrames(e.block[1:]); e.rule.below && len(frames) > 0 {
		return frames[0]
	}
	file, _ := positionOf(e)
	return baseName(file)
}

// refine lets what a block quotes correct the category of its header.
func refine(category Category, inner []*rule) Category {
	for _, r := range inner {
		switch {
		case r.category == AssertionFailure && r.role == proof:
			return AssertionFailure
		case r.category == InfrastructureError && category != TestFailure && category != AssertionFailure:
			return InfrastructureError
		}
	}
	return cmp.Or(category, Unknown)
}

func titleOf(text string) string {
	return logtext.Cut(strings.Join(strings.Fields(text), " "), maxTitleBytes)
}

func testName(e *event) string {
	name := strings.TrimSpace(e.fields["test"])
	if suite := e.fields["suite"]; suite != "" {
		if strings.HasSuffix(suite, "."+name) {
			return suite
		}
		return suite + "." + name
	}
	// Mocha continues a title on the lines below, up to a colon.
	if e.fields["name"] != "" {
		name = e.fields["name"]
		for i := 1; i < min(len(e.block), 8) && !strings.HasSuffix(name, ":") && e.block[i].Line != ""; i++ {
			name += " " + e.block[i].words()
		}
		if title, ok := strings.CutSuffix(name, ":"); ok {
			return title
		}
		return e.fields["name"]
	}
	return qualify(name, e.block[1:])
}

// qualify completes a bare method name, as MSTest and NUnit print it, from the stack.
func qualify(name string, trace []Line) string {
	method := withoutArguments(name)
	if method == "" || strings.ContainsAny(method, ". ") {
		return name
	}
	for _, l := range trace {
		if frame, ok := strings.CutPrefix(l.words(), "at "); ok {
			if class, _, ok := strings.Cut(frame, "."+method+"("); ok && !strings.Contains(class, " ") {
				return class + "." + name
			}
		}
	}
	return name
}

// messageOf returns the words that say what went wrong, and the index of their line in the block.
func messageOf(e *event) (string, int) {
	if message := e.fields["message"]; message != "" {
		return message, 0
	}
	if !e.isTest() && !e.rule.below {
		if e.rule.title != "" {
			return "", 0
		}
		return e.block[0].words(), 0
	}
	from := 1
	if name := e.fields["name"]; name != "" && !strings.HasSuffix(name, ":") {
		from += 1 + slices.IndexFunc(e.block[1:min(len(e.block), 8)], func(l Line) bool { return strings.HasSuffix(l.Line, ":") })
	}
	if strings.Contains(e.block[0].Line, pythonTraceback) {
		from = 0
	}
	if i := errorLine(e.block[from:]); i >= 0 {
		return e.block[from+i].words(), from + i
	}
	early := printedEarly(e)
	if i := errorLine(early); i >= 0 {
		return early[i].words(), 0
	}
	if !e.isTest() && e.rule.title == "" {
		return e.block[0].words(), 0
	}
	return "", 0
}

var (
	testBegan = lazyRegexp(`^(?:=== (?:RUN|NAME|CONT) +|Running test: |\[STRT\] |\[ RUN +\] )(?P<test>\S.*)`)
	testEnded = lazyRegexp(`^(?:--- (?:PASS|FAIL|SKIP)|=== PAUSE|(?:Passed|Failed) test: |\[ *(?:PASS|FAIL|SKIP|OK|FAILED|SKIPPED) *\])`)
)

// printedEarly returns a test's output where, as with go test -v, it precedes the result.
func printedEarly(e *event) []Line {
	if !e.rule.above {
		return nil
	}
	end := len(e.before)
	for i, l := range slices.Backward(e.before) {
		text := l.words()
		if begins := testBegan().MatchString(text); begins && strings.HasSuffix(text, " "+e.fields["test"]) && i+1 < end {
			return e.before[i+1 : end]
		} else if begins || testEnded().MatchString(text) {
			end = i
		}
	}
	return nil
}

const pythonTraceback = "Traceback (most recent call last)"

// A label introduces an error and says nothing itself.
var label = lazyRegexp(`^(?:(?:Error Message|Error|Message|Failure|Failures|Output):$|Failure/Error: |\S+:\d+: Failure$|(?:duration_ms|type|location|failureType|operator): |error: \|-$|Error Trace:|from \S.* \(.*\|\w+\)$|` +
	`Test method \S+ threw exception:$|\S+:\d+:$|thread '.* panicked at \S+:$|\[gw\d+\] )`)

// errorLine finds the line that states the error among those under a heading, or returns -1.
func errorLine(body []Line) int {
	// pytest lists the source first, and Python the frames.
	if i := slices.IndexFunc(body, func(l Line) bool { return hasAnyPrefix(l.words(), "E   ", "UNEXPECTED EXCEPTION") }); i >= 0 {
		return i
	}
	for i, l := range body {
		switch text := l.words(); {
		case strings.Contains(text, pythonTraceback):
			depth := indentOf(content(l.Line))
			if n := slices.IndexFunc(body[i+1:], func(l Line) bool { return indentOf(content(l.Line)) <= depth }); n >= 0 {
				return i + 1 + n
			}
			return -1
		case text == "Stack Trace:" || hasAnyPrefix(text, "at ", "/") && isFrame(text):
			return -1
		case !l.isMarkup() && !label().MatchString(text):
			return i
		}
	}
	return -1
}

// condense orders a block for a reader with little room: the header, the error
// and what surrounds it, then the rest from the top.
func condense(e *event) []Line {
	const lead, follow, keptLines = 4, 8, 48
	block := e.block
	if _, at := messageOf(e); at > lead {
		end := min(at+follow, len(block))
		block = slices.Concat(block[:1], block[at:end], block[at-lead:at], block[1:at-lead], block[end:])
	}
	return block[:min(len(block), keptLines)]
}

func evidenceOf(e *event) []string {
	const lead = 4
	block := e.block
	_, at := messageOf(e)
	switch {
	case e.isTest() && at > lead && isFrame(block[at-2].Line):
		block = slices.Concat(block[at:at+1], block[at-2:at])
	case e.isTest() && at > lead:
		block = block[at:]
	case e.isTest() && at == 0 && len(printedEarly(e)) > 0:
		block = printedEarly(e)
	case e.isTest() && at > 0:
		// The title already names the test.
		block = block[1:]
	case at > lead:
		// Of a traceback, the exception and the innermost frame.
		from := at - 1
		for from > 1 && !isFrame(block[from].Line) {
			from--
		}
		block = slices.Concat(block[at:at+1], block[from:at])
	}
	return evidence(block)
}

func evidence(lines []Line) []string {
	var shown []string
	for _, l := range lines {
		text := l.words()
		if len(shown) == maxEvidenceLines {
			break
		}
		if text = logtext.Cut(text, maxEvidenceBytes); !l.isMarkup() && text != "Error Message:" && text != "Stack Trace:" && !slices.Contains(shown, text) {
			shown = append(shown, text)
		}
	}
	return shown
}

var (
	position = lazyRegexp(` in (?P<file>\S.*):line (?P<line>\d+)|File "(?P<file>[^"]+)", line (?P<line>\d+)|` +
		`File: (?P<file>\S+?)(?:,? Line: |:)(?P<line>\d+)|(?P<file>(?:\b[A-Za-z]:)?[\w./\\@+-]*\w\.[a-z]{1,5})(?::(?P<line>\d+)(?:$|[:) \]])|\((?P<line>\d+),\d+\))`)
	libraryPath = lazyRegexp(`(?i)node_modules|(?:site|dist)-packages|/lib/python|/gems/|xunit|System\.Private\.CoreLib|` +
		`/src/(?:runtime|testing)/\w+\.go|/rustc/|\bAssert\w*\.java|^//|^<|^internal/|\.(?:com|org|net|io)$`)
)

func positionOf(e *event) (file string, line int) {
	if file = strings.TrimSpace(e.fields["file"]); file != "" {
		line, _ = strconv.Atoi(e.fields["line"])
		return logtext.Cut(file, maxEvidenceBytes), line
	}
	block := slices.Concat(e.block, printedEarly(e))
	// Python prints the innermost frame last.
	if slices.ContainsFunc(block[:min(len(block), 4)], func(l Line) bool { return strings.Contains(l.Line, pythonTraceback) }) {
		slices.Reverse(block)
	}
	return firstPosition(block)
}

// firstPosition returns the first source position that is not in a library.
func firstPosition(lines []Line) (file string, line int) {
	for _, l := range lines {
		if !strings.ContainsAny(l.Line, "123456789") {
			continue
		}
		if at := groups(position(), l.words()); at["file"] != "" && !libraryPath().MatchString(at["file"]) {
			line, _ = strconv.Atoi(at["line"])
			return at["file"], line
		}
	}
	return "", 0
}
