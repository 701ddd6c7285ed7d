package classify

import (
	"slices"
	"strings"
)

// An extent reports whether a line continues a block. It is given the content
// of the block so far, header first.
type extent func(block []string, next string) bool

func last[T any](items []T) T { return items[len(items)-1] }

// indented takes what is indented further than the header, and blank lines.
func indented(block []string, next string) bool {
	return next == "" || indentOf(next) > indentOf(block[0])
}

// goOutput takes a Go test's line, what is indented under it, and the lines that the test logs next.
func goOutput(block []string, next string) bool {
	return indented(block, next) || indentOf(next) == indentOf(block[0]) && isGoLogLine(strings.TrimSpace(next))
}

// goReport takes what is indented under a Go test's result. An example's output is not indented.
func goReport(block []string, next string) bool {
	if strings.Contains(block[0], "--- FAIL: Example") {
		return !hasAnyPrefix(next, "--- ", "=== ", "FAIL", "ok ", "exit status ")
	}
	return indented(block, next)
}

// paragraph takes everything up to a blank line.
func paragraph(_ []string, next string) bool { return next != "" }

// paragraphs also takes later paragraphs that are indented, up to the next numbered failure.
func paragraphs(block []string, next string) bool {
	if last(block) != "" {
		return true
	}
	_, numbered := cutShape(strings.TrimSpace(next), "9) ")
	return indentOf(next) > 0 && !numbered
}

// listed takes what is indented. Before the stack, a message's later lines may not be.
func listed(block []string, next string) bool {
	const messageLines = 12
	return indented(block, next) || len(block) < messageLines &&
		slices.ContainsFunc(block[1:], func(text string) bool { return strings.Contains(text, "Error") && strings.HasSuffix(text, ":") }) &&
		!slices.ContainsFunc(block, func(text string) bool { return hasAnyPrefix(strings.TrimSpace(text), "at ", "# ") })
}

// lines takes a fixed number of lines.
func lines(n int) extent {
	return func(block []string, _ string) bool { return len(block) <= n }
}

// until takes everything before a line that matches.
func until(pattern string) extent {
	ends := lazyMatcher(pattern)
	return func(_ []string, next string) bool { return !ends(next) }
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
	return next != "" && (len(block) == 1 && !strings.Contains(next, ": ") && !strings.HasPrefix(next, "===") ||
		indentOf(next) > indentOf(block[0]) || strings.Contains(next, " |") || strings.Contains(next, "note: "))
}

func rustDiagnostic(block []string, next string) bool {
	if len(block) == 1 {
		return strings.HasPrefix(strings.TrimSpace(next), "--> ")
	}
	return next != ""
}

var pythonException = lazyRegexp(`^[A-Za-z_][\w.]*(?::|$)`)

// traceback takes Python's frames and the exception that ends them. Other output can come between.
func traceback(block []string, _ string) bool {
	const mostStrays = 8
	strays := 0
	for _, text := range slices.Backward(block[1:]) {
		if indentOf(text) > indentOf(block[0]) {
			break
		}
		strays++
	}
	return strays == 0 || strays < mostStrays && !pythonException().MatchString(strings.TrimSpace(last(block)))
}

func hasAnyPrefix(s string, prefixes ...string) bool {
	for _, p := range prefixes {
		if strings.HasPrefix(s, p) {
			return true
		}
	}
	return false
}

// mavenError takes the lines up to Maven's advice on how to get help.
func mavenError(block []string, next string) bool {
	return len(block) < maxClueLines && !strings.Contains(last(block), "-> [Help") && !hasAnyPrefix(next, "[ERROR] -> [Help", "[ERROR] To see the full", "[INFO]", "[WARN")
}

// sameOrigin takes the further lines of one error of MSBuild's, each of which starts as the first does.
func sameOrigin(block []string, next string) bool {
	origin, _, _ := strings.Cut(block[0], ": error ")
	return strings.HasPrefix(next, origin+": error ")
}
