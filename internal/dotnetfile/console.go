package dotnetfile

import (
	"regexp"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/classify"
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

// The method's own name, in a frame of a crash report.
var methodName = regexp.MustCompile(`^\s*at [^(\[]*?(\.[^.(\[]+)[(\[]`)

// Retells is true if a console has the stack of the crash in a report, and so its message too.
func Retells(logged, reported classify.Finding) bool {
	isCrash := func(f classify.Finding) bool {
		return f.Category == classify.Crash || f.Category == classify.AssertionFailure
	}
	if !isCrash(logged) || !isCrash(reported) {
		return false
	}
	for _, line := range reported.Evidence {
		if m := methodName.FindStringSubmatch(line); m != nil {
			return slices.ContainsFunc(logged.Evidence, func(own string) bool {
				return strings.Contains(own, m[1]+"(") || strings.Contains(own, m[1]+"[")
			})
		}
	}
	return false
}

// Echoes is true of a binlog's error which says only that a command failed, if a console shows it, and so that command's output too.
func Echoes(f classify.Finding, excerpt []classify.Line) bool {
	return f.Guessed && len(f.Evidence) > 0 && slices.ContainsFunc(excerpt, func(l classify.Line) bool {
		return strings.Contains(l.Line, strings.TrimSuffix(f.Evidence[0], "…"))
	})
}
