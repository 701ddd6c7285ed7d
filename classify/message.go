package classify

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"unicode"
)

// messageOf returns the words that say what went wrong, and the index of their line in the block.
func messageOf(e *event) (string, int) {
	message, at := statedMessage(e)
	if detail := detailOf(e)["message"]; detail != "" && !strings.Contains(message, detail) {
		if message == "" || e.around.fields["message"] == "" && e.around.fields["file"] != "" {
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

// bodyStart returns the index of the first line after the heading. Mocha spreads that
// over several, each indented further, and ends the last with a colon.
func bodyStart(e *event) int {
	start, depth := 1, e.depth()+len("1) ")
	for i := 1; i < len(e.block) && e.around.fields["name"] != ""; i++ {
		l := e.block[i]
		indent := indentOf(content(l.Line))
		if indent <= depth || isLabel(l.words()) {
			break
		}
		if depth = indent; strings.HasSuffix(l.Line, ":") {
			start = i + 1
		}
	}
	return start
}

func statedMessage(e *event) (string, int) {
	if message := e.around.fields["message"]; message != "" {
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
	if !e.isTest() && e.rule.title == "" {
		return e.block[0].words(), 0
	}
	return "", 0
}

const pythonTraceback = "Traceback (most recent call last)"

// A label introduces an error and says nothing itself.
var isLabel = lazyMatcher(`^(?:Error|Message|Failures?|Output):$|^Failure/Error: |^\S+:\d+: Failure$|^(?:duration_ms|type|location|failureType|operator): |^error: \|-$|^Error Trace:|` +
	`^from \S.* \(.*\|\w+\)$|^Test method \S+ threw exception:$|^\S+:\d+:$|^thread '.* panicked at \S+:$|^\[gw\d+\] |^--- (?:PASS|SKIP): |^=== (?:RUN|PAUSE|CONT|NAME) |^rspec \./\S+$`)

// isGoLogLine recognises what t.Log and t.Error print alike.
func isGoLogLine(text string) bool {
	file, rest, _ := strings.Cut(text, ".go:")
	_, hasLine := cutShape(rest, "9:")
	return hasLine && !strings.ContainsAny(file, " /")
}

func isGoComplaint(text string) bool {
	for word := range strings.FieldsFuncSeq(strings.ToLower(text), func(r rune) bool { return r != '_' && !unicode.IsLetter(r) }) {
		switch word {
		case "got", "want", "wanted", "expected", "unexpected", "mismatch", "err", "error", "failed", "should":
			return true
		}
	}
	return false
}

// errorStart skips what a test printed before its error.
func errorStart(body []Line) int {
	start, standardError := 0, 0
	for i, l := range body {
		switch text := l.words(); {
		case strings.Contains(text, pythonTraceback):
			// Of chained exceptions, the last is the one that was not handled.
			// unittest puts a test's description before the first.
			if i <= 2 || isChained(body[:i]) {
				start = i
			}
		case start > 0:
		case text == "Details:" && i > 0 && body[0].words()+body[1].words() == "Jest encountered an unexpected token":
			return i + 1
		case text == "stderr ───" || strings.HasPrefix(text, "--- STDERR: "):
			standardError = i + 1
		case strings.HasPrefix(text, "[FAILED] "), strings.HasPrefix(text, "thread '") && strings.Contains(text, " panicked at "), strings.HasPrefix(text, "Error: ") && isTestifyTrace(body[:i]):
			return i
		case strings.HasSuffix(text, ": Failure") && isLabel(text):
			return i
		case isGoLogLine(text) && isGoComplaint(text):
			// t.Log and t.Error look alike.
			return i
		}
	}
	return cmp.Or(start, standardError)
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
		case banners()[text] == laterBanner || hasAnyPrefix(text, "at ", "/") && isFrame(text):
			return -1
		case !l.isMarkup() && !isBanner(text) && !isLabel(text):
			return i
		}
	}
	return -1
}
