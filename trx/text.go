package trx

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	maxNameBytes = 4 << 10
	maxTextBytes = 32 << 10
	cutMark      = "… [truncated]"

	// maxRunBytes is how much of one string reaches a decoder, which would
	// buffer all of it. Even written as escapes, it exceeds maxTextBytes.
	maxRunBytes = 16 * maxTextBytes
)

// A failure is what a report says about something that went wrong.
type failure struct{ message, stack string }

// add appends another failure of the same test.
func (f *failure) add(next failure) {
	if len(f.message) <= maxTextBytes {
		f.message = joinLines(f.message, strings.TrimSpace(next.message))
	}
	if len(f.stack) <= maxTextBytes {
		f.stack = joinLines(f.stack, next.stack)
	}
}

// addNew is add, unless the failure only repeats an earlier attempt's.
func (f *failure) addNew(next failure) {
	if !strings.Contains(f.message, strings.TrimSpace(next.message)) || !strings.Contains(f.stack, next.stack) {
		f.add(next)
	}
}

func failureOf(r Result) failure { return failure{message: r.ErrorMessage, stack: r.StackTrace} }

func withFailure(r Result, f failure) Result {
	r.ErrorMessage, r.StackTrace = f.message, f.stack
	return r
}

var firstFrame = regexp.MustCompile(`\n[ \t]+at \S`)

// splitAtFrames reads text that is a message and then its stack frames.
func splitAtFrames(text string) failure {
	if at := firstFrame.FindStringIndex(text); at != nil {
		return failure{message: text[:at[0]], stack: text[at[0]+1:]}
	}
	return failure{message: text}
}

func joinLines(first, second string) string {
	if first == "" || second == "" {
		return first + second
	}
	return first + "\n" + second
}

// tidy drops surrounding blank lines but keeps the first line's indentation,
// which a stack frame shares with those below it.
func tidy(s string) string {
	s = strings.TrimRightFunc(s, unicode.IsSpace)
	blank := len(s) - len(strings.TrimLeftFunc(s, unicode.IsSpace))
	s = s[strings.LastIndexByte(s[:blank], '\n')+1:]
	return clip(strings.ReplaceAll(s, "\r\n", "\n"), maxTextBytes)
}

// clip returns a copy when it cuts, so the long original can be freed.
func clip(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	for limit > 0 && !utf8.RuneStart(s[limit]) {
		limit--
	}
	return s[:limit] + cutMark
}
