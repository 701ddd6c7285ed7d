package classify

import (
	"maps"
	"slices"
	"strings"
)

// messageOf returns the words that say what went wrong, and the index of their line in the block.
func messageOf(e *event) (string, int) {
	message, at := statedMessage(e)
	if detail := detailOf(e)["message"]; detail != "" && !strings.Contains(message, detail) {
		if message == "" || e.fields["message"] == "" && e.fields["file"] != "" {
			return detail, at
		}
		message = strings.TrimRight(message, ".:") + ": " + detail
	}
	return message, at
}

// detailOf returns the groups of the rule's detail, from the lines up to its message.
func detailOf(e *event) map[string]string {
	if e.rule.detail == nil {
		return nil
	}
	found := map[string]string{}
	for _, l := range e.block[1:] {
		if maps.Copy(found, groups(e.rule.detail(), l.words())); found["message"] != "" {
			break
		}
	}
	return found
}

// bodyStart returns the index of the first line after the heading, which Mocha spreads over several.
func bodyStart(e *event) int {
	if name := e.fields["name"]; name != "" && !strings.HasSuffix(name, ":") {
		heading := e.block[1:min(len(e.block), 8)]
		if end := slices.IndexFunc(heading, func(l Line) bool { return l.words() == "" || strings.HasSuffix(l.Line, ":") }); end >= 0 && continuesTitle(heading[:end+1]) {
			return end + 2
		}
	}
	return 1
}

// continuesTitle tells Mocha's nested titles, each indented further, from the start of an error.
func continuesTitle(lines []Line) bool {
	depth := 0
	for _, l := range lines {
		indent := indentOf(content(l.Line))
		if indent <= depth || label().MatchString(l.words()) {
			return false
		}
		depth = indent
	}
	return true
}

func statedMessage(e *event) (string, int) {
	if message := e.fields["message"]; message != "" {
		return message, 0
	}
	if !e.isTest() && !e.rule.below {
		if e.rule.title != "" {
			return "", 0
		}
		return e.block[0].words(), 0
	}
	from := bodyStart(e)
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

const (
	pythonTraceback = "Traceback (most recent call last)"
	jestLoadFailure = "● Test suite failed to run"
)

// A label introduces an error and says nothing itself.
var label = lazyRegexp(`^(?:(?:Error Message|Error|Message|Failure|Failures|Output):$|Failure/Error: |\S+:\d+: Failure$|(?:duration_ms|type|location|failureType|operator): |error: \|-$|Error Trace:|from \S.* \(.*\|\w+\)$|` +
	`Test method \S+ threw exception:$|\S+:\d+:$|thread '.* panicked at \S+:$|\[gw\d+\] |--- (?:PASS|SKIP): |rspec \./\S+$|` + jestLoadFailure + `)`)

var (
	goLogLine   = lazyRegexp(`^\w+\.go:\d+:`)
	goComplaint = lazyRegexp(`(?i)\b(?:got|want|wanted|(?:un)?expected|mismatch|err|error|failed|should)\b`)
)

// errorStart skips what a test printed before its error.
func errorStart(body []Line) int {
	start := 0
	for i, l := range body {
		switch text := l.words(); {
		case strings.Contains(text, pythonTraceback):
			// Of chained exceptions, the last is the one that was not handled.
			// unittest puts a test's description before the first.
			if i <= 2 || isChained(body[:i]) {
				start = i
			}
		case start > 0:
		case strings.HasPrefix(text, "[FAILED] "), strings.HasPrefix(text, "thread '") && strings.Contains(text, " panicked at "), strings.HasPrefix(text, "Error: ") && isTestifyTrace(body[:i]):
			return i
		case strings.Contains(text, ".go:") && goLogLine().MatchString(text) && goComplaint().MatchString(text):
			// t.Log and t.Error look alike.
			return i
		}
	}
	return start
}

// isChained reports whether Python ends these lines by introducing an exception that followed from another.
func isChained(lines []Line) bool {
	return slices.ContainsFunc(lines[max(len(lines)-2, 0):], func(l Line) bool {
		return hasAnyPrefix(l.words(), "During handling of the above exception", "The above exception was the direct cause")
	})
}

func isTestifyTrace(lines []Line) bool {
	return slices.ContainsFunc(lines, func(l Line) bool { return strings.HasPrefix(l.words(), "Error Trace:") })
}

// pytestError returns the start of the last run of lines that pytest marks as the error, or -1.
func pytestError(body []Line) int {
	at, inRun := -1, false
	for i, l := range body {
		text := l.words()
		marked := hasAnyPrefix(text, "E   ", "UNEXPECTED EXCEPTION")
		if marked && !inRun {
			at = i
		}
		inRun = marked || inRun && text == "E"
	}
	return at
}

// errorLine finds the line that states the error among those under a heading, or returns -1.
func errorLine(body []Line) int {
	// pytest lists the source first, and Python the frames.
	if i := pytestError(body); i >= 0 {
		return i
	}
	start := errorStart(body)
	for i, l := range body {
		switch text := l.words(); {
		case i < start:
		case strings.Contains(text, pythonTraceback):
			depth := indentOf(content(l.Line))
			outdented := func(l Line) bool { return indentOf(content(l.Line)) <= depth }
			raised := func(l Line) bool { return outdented(l) && pythonException().MatchString(l.words()) }
			for _, isError := range []func(Line) bool{raised, outdented} {
				if n := slices.IndexFunc(body[i+1:], isError); n >= 0 {
					return i + 1 + n
				}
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
