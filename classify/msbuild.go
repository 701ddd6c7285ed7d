package classify

import (
	"slices"
	"strings"
)

// MSBuild repeats an error's origin, code and project around each line of its message. This file puts such lines together.

var (
	msbuildLine = lazyRegexp(`^\s*(?:\d+(?::\d+)?>)?(.*?)\b(error [A-Z]*\d* ?:) ?(.*?)( \[[^\]]*(?:proj(?:::.*)?|\.slnx?|[/\\])\])?$`)
	isContinued = lazyMatcher(continuedError)
)

// An errorPart is one line of an error. Without a code, it is a line that MSBuild printed bare.
type errorPart struct{ origin, code, text, project string }

func errorPartOf(line string) errorPart {
	if strings.Contains(line, "error ") {
		if m := msbuildLine().FindStringSubmatch(withoutTelemetry(line)); m != nil {
			if m[4] == "" && strings.HasPrefix(m[3], "[") && strings.HasSuffix(m[3], "proj]") {
				m[3], m[4] = "", " "+m[3]
			}
			return errorPart{m[1], m[2], m[3], m[4]}
		}
	}
	return errorPart{text: strings.TrimSpace(line)}
}

func (p errorPart) isTaskCrash() bool { return strings.HasSuffix(p.text, " task failed unexpectedly.") }

// sameError takes the further lines of one error.
func sameError(block []string, next string) bool {
	origin, _, _ := strings.Cut(strings.TrimLeft(block[0], " 0123456789:>"), "error ")
	if isContinued(next) {
		return true
	} else if !strings.Contains(next, origin) {
		// The terminal logger indents a message under its code, and Arcade's annotations leave an exception bare.
		return strings.HasSuffix(block[0], ":") && indentOf(next) > indentOf(block[0]) ||
			strings.HasSuffix(block[0], " task failed unexpectedly.") && (isFrame(next) || exception(next))
	}
	first, part := errorPartOf(block[0]), errorPartOf(next)
	if part.origin != first.origin || part.code != first.code || part.project != first.project {
		return false
	}
	if first.text == "" && len(block) > 1 {
		first = errorPartOf(block[1])
	}
	if first.isTaskCrash() {
		return !part.isTaskCrash()
	}
	return indentOf(part.text) > 0 || !isReworded(first.text, part.text)
}

// isReworded is true of two messages from one template, which are two errors: they start alike, or share most words.
func isReworded(a, b string) bool {
	first, second := strings.Fields(a), strings.Fields(b)
	if len(first) == 0 || len(second) == 0 {
		return false
	}
	others := slices.DeleteFunc(slices.Clone(second), func(word string) bool { return slices.Contains(first, word) })
	return first[0] == second[0] || 2*len(others) <= len(second)
}

// joinError makes the event's block one message, with its reason first. It returns the other lines
// that tell this error from another. Stacks and indented details vary too much for that.
func (e *event) joinError() (rest string) {
	first := errorPartOf(content(e.block[0].Line))
	var said []string
	shown := slices.Clone(e.block)
	for i, l := range e.block {
		p := errorPartOf(content(l.Line))
		if text := strings.TrimSpace(p.text); text != "" && !isFrame(text) && !strings.HasPrefix(text, "--- ") && (indentOf(p.text) == 0 || namesCause(text) || len(said) == 0) {
			said = append(said, text)
		}
		if i > 0 {
			shown[i].Line = p.text
		}
	}
	e.finding.Evidence = evidence(shown)
	if len(said) == 0 {
		return ""
	}
	if len(said) > 1 && (errorPart{text: said[0]}).isTaskCrash() {
		said[0], said[1] = said[1], said[0]
	}
	if said[0] != strings.TrimSpace(first.text) {
		e.message = first.code + " " + said[0]
	}
	return strings.Join(said[1:], "\n")
}
