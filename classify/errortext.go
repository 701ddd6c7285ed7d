package classify

import (
	"slices"
	"strings"
)

const maxMessageBytes = 2000

var (
	// Runners differ in whether they name the exception that carries an assertion's message.
	assertionType = lazyRegexp(`^(?:(?:Xunit|NUnit|Microsoft\.(?:Testing|VisualStudio\.TestTools))\.[\w.]*Exception ?: )+`)
	// xUnit's XML and some of its consoles spell a message's line breaks as \r\n.
	spelledBreak = lazyRegexp(`\\r\\n|\\n([A-Z -]|\\n|$)`)
	// A source excerpt has a number and a bar before each line.
	excerptLine = lazyRegexp(`^(>?) *(\d*) ?\|(.*)`)
)

// wholeError returns the error with which the lines start, without its stack and its source.
// What the error wraps is part of it.
func wholeError(lines []Line) string {
	var said []string
	marked, ended := len(lines) > 0 && isPytestError(lines[0].words()), false
	for i, l := range lines {
		text := l.words()
		switch {
		case marked && !isPytestError(text):
			ended = true
		case marked:
			text = strings.TrimSpace(text[1:])
		case isListedError(text):
			ended = false
		case i > 0 && !ended:
			ended = endsError(text)
		}
		if text != "" && (!ended || namesCause(text)) {
			said = append(said, text)
		}
	}
	return respelled(strings.Join(said, "\n"))
}

// isListedError recognises the next of several failed assertions, which NUnit numbers.
func isListedError(text string) bool {
	_, ok := cutShape(text, "9)  ")
	return ok
}

// saidEarlier returns what belongs to an error among the lines before it: the exceptions from
// which Python raised it, and a Go test's lines, since t.Error cannot be told from t.Log.
func saidEarlier(lines []Line) (said string) {
	for i, l := range lines {
		if text := l.words(); isGoLogLine(text) && !isLabel(text) {
			said += "\n" + text
		} else if isChained(lines[i : i+1]) {
			raised := pytestError(lines[:i])
			for k := i - 1; raised < 0 && k >= 0; k-- {
				if lines[k].words() != "" {
					raised = k
				}
			}
			if raised >= 0 {
				said += "\n" + wholeError(lines[raised:i])
			}
		}
	}
	return said
}

// labelsOf returns what rustc writes after the carets under a piece of source.
func labelsOf(block []Line) (labels string) {
	for _, l := range block[1:] {
		if at := strings.LastIndex(l.Line, "^ "); at >= 0 && strings.HasPrefix(l.words(), "|") {
			labels += "\n" + l.Line[at+len("^ "):]
		}
	}
	return labels
}

func namesCause(text string) bool { return hasAnyPrefix(text, "Caused by: ", "---> ") }

func respelled(text string) string {
	if hasAnyPrefix(text, "Xunit.", "NUnit.", "Microsoft.") {
		text = assertionType().ReplaceAllString(text, "")
	}
	if strings.Contains(text, `\`) {
		text = strings.ReplaceAll(spelledBreak().ReplaceAllString(text, "\n$1"), `\"`, `"`)
	}
	return text
}

func isPytestError(text string) bool { return text == "E" || strings.HasPrefix(text, "E   ") }

// endsError recognises the first line of what runners print after an error.
func endsError(text string) bool {
	if frame, ok := cutFrameWord(text); ok && strings.ContainsAny(frame, "(:") || strings.Contains(text, "): at ") {
		return true
	}
	if strings.Contains(text, "|") && (isDigit(text[0]) || text[0] == '>') && excerptLine().MatchString(text) {
		return true
	}
	return isBanner(text) || hasAnyPrefix(text, "❯ ", "# ./", "# /", `File "`, "goroutine ", "#0 ", "stack backtrace:", "note: run with ",
		"at: ", "stack:", "Stack:", "stacktrace:", "Output:", "Call log:", "Retry #", "attachment #", "Error Context:", "--- PASS: ", "--- SKIP: ",
		"Read at 0x", "Write at 0x", "[signal ", "running tests:", "Thread 0x", "Current thread ")
}

// failedAssertion returns the line of source that Python, Jest or Vitest points at, or "".
func failedAssertion(body []Line, errorAt int) string {
	for i, l := range slices.Backward(body[:min(errorAt, len(body))]) {
		text := l.words()
		if source, ok := strings.CutPrefix(text, ">   "); ok {
			return strings.TrimSpace(source)
		}
		// A short traceback has the source under each frame.
		isFrame := strings.HasPrefix(text, `File "`) || strings.Contains(text, ".py:") && strings.Contains(text, ": in ")
		if isFrame && i+1 < errorAt {
			return body[i+1].words()
		}
	}
	previous := ""
	for _, l := range body[min(errorAt, len(body)):] {
		if !strings.Contains(l.Line, "|") {
			continue
		}
		if m := excerptLine().FindStringSubmatch(l.words()); m != nil {
			if source := strings.TrimSpace(m[3]); m[2] == "" && strings.HasPrefix(source, "^") {
				return previous
			} else if previous = source; m[1] != "" {
				return source
			}
		}
	}
	return ""
}
