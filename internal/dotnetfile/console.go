package dotnetfile

import (
	"regexp"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/lists"
)

var stackFrame = regexp.MustCompile(`^\s*(?:at |#\d+ |File ")`)

// MayExplain is true if a console's failure does not say why it happened, and a file of this kind could.
// A process that was killed for time, or whose machine failed, leaves files that tell only of the consequences.
func (k Kind) MayExplain(logged classify.Finding) bool {
	isLocated := logged.File != "" || slices.ContainsFunc(logged.Evidence, stackFrame.MatchString)
	switch {
	case logged.Unnamed:
		return false
	case logged.Category == classify.Crash:
		return k == CrashReport && !isLocated
	case logged.Category == classify.Unknown:
		return k != Other
	}
	return k == Binlog && logged.Category == classify.BuildFailure && logged.Guessed
}

// A Throw is what a crash report and a console both say of a managed crash.
type Throw struct {
	Exception, Method string
	// IsRethrown says that Method only awaited what threw. A console has the frames above it too.
	IsRethrown bool
}

// What the runtime prints in place of these exceptions' names.
var printedAs = map[string][]string{
	"System.StackOverflowException":   {"Stack overflow", "StackOverflowException"},
	"System.ExecutionEngineException": {"Process terminated", "Fatal error", "Assertion"},
	"System.OutOfMemoryException":     {"Out of memory", "OutOfMemoryException"},
}

// A console and a report spell nested and generic types differently, so only the method's own name is compared.
var ownName = regexp.MustCompile(`([^.\s]+?)(?:\[[^(]*)?\(`)

func ownNameIn(frame string) string {
	if m := ownName.FindStringSubmatch(typeArguments.ReplaceAllString(frame, "")); m != nil {
		return m[1]
	}
	return ""
}

// IsToldBy is true if a console's failure has the stack of this crash, and so its message too. t may be nil.
func (t *Throw) IsToldBy(logged classify.Finding) bool {
	if t == nil || logged.Category != classify.Crash && logged.Category != classify.AssertionFailure {
		return false
	}
	text := logged.Title + "\n" + strings.Join(logged.Evidence, "\n")
	if !slices.ContainsFunc(append([]string{t.Exception}, printedAs[t.Exception]...), func(words string) bool { return strings.Contains(text, words) }) {
		return false
	}
	var methods []string
	for _, line := range logged.Evidence {
		if frame, ok := strings.CutPrefix(strings.TrimSpace(line), "at "); ok && !dyingMethod.MatchString(frame) {
			methods = append(methods, ownNameIn(frame))
		}
	}
	if !t.IsRethrown {
		methods = lists.First(methods, 1)
	}
	return slices.Contains(methods, ownNameIn(t.Method))
}

// IsShown is true if a console's excerpt has the first line of a binlog's error.
func IsShown(f classify.Finding, excerpt []classify.Line) bool {
	return len(f.Evidence) > 0 && slices.ContainsFunc(excerpt, func(l classify.Line) bool {
		// A console may add the framework to the project's name.
		return strings.Contains(l.Line, strings.TrimRight(f.Evidence[0], "…]"))
	})
}
