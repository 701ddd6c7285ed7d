package classify

import (
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/internal/logtext"
)

var (
	frame = lazyRegexp(`^\s*(?:` +
		`(?:\S.*\(\d+,\d+\): )?at (?:async |new )?(?P<name>[^\s(]+) ?\(|` + // .NET, Java, Node
		`#\d+ \S+\.php\(\d+\): (?P<name>[^\s(]+)|` + // PHP
		`(?:\* )?(?:frame )?#\d+:? +(?:0x\w+ +)?(?:in )?(?:\S+[!\x60])?(?P<name>[^\s(]+)|` + // gdb, lldb, sanitizers
		`File ".*", line \d+,? in (?P<name>\S+)|` + // Python
		`\d+: +(?:0x\w+ - )?(?P<name>\S+::\S+)$|` + // Rust
		`(?:panic|(?P<name>[\w./-]+\.[\w.()*\[\]]+))\([^()]*\)$)`) // Go
	// The machinery of dying is on top of every stack.
	dyingFrame = lazyRegexp(`^(?:System\.(?:Diagnostics\.(?:Debug|Trace)|Environment\.FailFast|ThrowHelper|Runtime\.ExceptionServices)|` +
		`runtime\.|testing\.|(?:std|core|__rustc)::|Module\.|Function\.|_*(?:GI_)?_*(?:raise|abort|assert|pthread_kill|wait|libc_|asan|interceptor)|PROC|sigsegv|invoke_previous|[?<]|0x)`)
)

func isFrame(text string) bool {
	return strings.ContainsAny(text, "(#:,") && frame().MatchString(text)
}

// topFrames names the functions nearest to the fault.
func topFrames(lines []Line) []string {
	const wanted = 3
	var names []string
	for _, l := range lines {
		name := groups(frame(), l.words())["name"]
		if name == "" || dyingFrame().MatchString(name) {
			continue
		}
		// Compilers number closures and state machines, and the numbers shift.
		name = logtext.WithoutDigits(name)
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
		if len(names) == wanted {
			break
		}
	}
	return names
}
