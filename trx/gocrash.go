package trx

import (
	"regexp"
	"slices"
	"strings"
)

// A goCrash is a panic, a timeout or a fatal error. Its events carry the name of
// whichever test printed last, so its owner has to be worked out.
type goCrash struct {
	text      strings.Builder
	printedIn *goTest
}

var goCrashStart = regexp.MustCompile(`^(?:panic: |fatal error: |SIG[A-Z]+: )`)

func (c *goCrash) write(text string) {
	if c.text.Len() < maxRunBytes {
		c.text.WriteString(text)
	}
}

// parts returns the heading, and the trace of each goroutine.
func (c *goCrash) parts() (heading string, goroutines []string) {
	const start = "\ngoroutine "
	all := strings.Split(c.text.String(), start)
	for _, trace := range all[1:] {
		goroutines = append(goroutines, start[1:]+trace)
	}
	return strings.TrimSpace(all[0]), goroutines
}

func (c *goCrash) isTimeout() bool {
	return strings.HasPrefix(c.text.String(), "panic: test timed out")
}

// owners picks the tests that crashed, from those that have just failed, inner
// first, and those that were running.
func (c *goCrash) owners(fallen, running []*goTest) []*goTest {
	heading, goroutines := c.parts()
	if c.isTimeout() {
		return preferring(running, func(t *goTest) bool { return strings.Contains(heading, "\t"+t.name+" (") })
	}
	first := ""
	if len(goroutines) > 0 {
		first = goroutines[0]
	}
	// The testing package recovers from a test's own panic, fails the test and
	// those around it, and then panics again.
	recovered := strings.Contains(heading, "[recovered")
	if len(fallen) == 0 || !recovered && (len(running) > 0 || !slices.Contains(fallen, c.printedIn)) {
		return preferring(running, func(t *goTest) bool { return t.isIn(first) })
	}
	if outer := fallen[len(fallen)-1]; strings.Contains(first, "."+outer.name+"(") {
		return []*goTest{outer}
	}
	return fallen[:1]
}

// preferring returns the items that match, or all if none does.
func preferring[T any](items []T, matches func(T) bool) []T {
	if !slices.ContainsFunc(items, matches) {
		return items
	}
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !matches(item) })
}

// isIn reports whether a trace holds the test's function, or a closure in it.
func (t *goTest) isIn(trace string) bool {
	function := "." + t.topLevel()
	return strings.Contains(trace, function+"(") || strings.Contains(trace, function+".") || strings.Contains(trace, function+" in goroutine")
}

// failure tells the crash for one of its owners, or for nil if it has none.
func (c *goCrash) failure(t *goTest) failure {
	heading, goroutines := c.parts()
	if t != nil && c.isTimeout() {
		// A timeout prints every goroutine, and the first is only the alarm's.
		goroutines = preferring(goroutines, t.isIn)
		goroutines = preferring(goroutines, func(trace string) bool { return !strings.Contains(trace, "\ntesting.(*T).Run(") })
	}
	return failure{message: tidy(heading), stack: tidy(strings.Join(goroutines, "\n"))}
}
