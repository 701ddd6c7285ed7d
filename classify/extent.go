package classify

import "strings"

// An extent reports whether a line continues a block. It is given the content
// of the block so far, header first.
type extent func(block []string, next string) bool

func last(block []string) string { return block[len(block)-1] }

// indented takes what is indented further than the header, and blank lines.
func indented(block []string, next string) bool {
	return next == "" || indentOf(next) > indentOf(block[0])
}

// paragraph takes everything up to a blank line.
func paragraph(_ []string, next string) bool { return next != "" }

// lines takes a fixed number of lines.
func lines(n int) extent {
	return func(block []string, _ string) bool { return len(block) <= n }
}

// until takes everything before a line that matches.
func until(pattern string) extent {
	end := lazyRegexp(pattern)
	return func(_ []string, next string) bool { return !end().MatchString(next) }
}

// while takes lines as long as they match.
func while(pattern string) extent {
	more := lazyRegexp(pattern)
	return func(_ []string, next string) bool { return more().MatchString(next) }
}

// stack takes a few lines of message and then whatever looks like a stack trace.
func stack(block []string, next string) bool {
	const messageLines = 4
	if len(block) <= messageLines && !isFrame(last(block)) {
		return true
	}
	if next == "" {
		return last(block) != ""
	}
	return indentOf(next) > indentOf(block[0]) || isFrame(next) ||
		hasAnyPrefix(next, "Caused by", "---", "goroutine ", "created by ", "Thread ", "Current thread ", "stack backtrace")
}

// diagnostic takes the source excerpt and notes under a compiler's message.
func diagnostic(block []string, next string) bool {
	return next != "" && (len(block) == 1 && !strings.Contains(next, ": ") ||
		indentOf(next) > indentOf(block[0]) || strings.Contains(next, " |") || strings.Contains(next, "note: "))
}

func rustDiagnostic(block []string, next string) bool {
	if len(block) == 1 {
		return strings.HasPrefix(strings.TrimSpace(next), "--> ")
	}
	return next != ""
}

// traceback takes Python's frames and the exception that ends them.
func traceback(block []string, _ string) bool {
	return len(block) == 1 || indentOf(last(block)) > indentOf(block[0])
}

func hasAnyPrefix(s string, prefixes ...string) bool {
	for _, p := range prefixes {
		if strings.HasPrefix(s, p) {
			return true
		}
	}
	return false
}
