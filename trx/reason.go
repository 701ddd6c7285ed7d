package trx

import (
	"regexp"
	"strings"
)

var (
	// A placeholder says nothing beyond the outcome.
	placeholder = regexp.MustCompile(`(?i)^(?:(?:test(?: ?case)? )?(?:fail(?:ed|ure)?|error)[.!]?)?$`)
	// A processEnding says how a test's process ended, but not why.
	processEnding = regexp.MustCompile(`(?i)^(?:test )?(?:timeout|timed out|abort(?:ed)?|segfault|illegal|interrupt|numerical|other_fault|(?:subprocess|child) \w+|` +
		`(?:[\w ]+ with )?(?:exit|error) (?:code|status):? \w+)\.?$`)
)

// lacksReason reports whether only the test's output can explain the failure.
func (f failure) lacksReason() bool {
	message, stack := strings.TrimSpace(f.message), strings.TrimSpace(f.stack)
	hasDetail := stack != message && !placeholder.MatchString(stack)
	return !hasDetail && (placeholder.MatchString(message) || processEnding.MatchString(message))
}

// explainedBy takes the reason from the test's output, if the failure has none.
func (f failure) explainedBy(output *excerpt) failure {
	if !f.lacksReason() {
		return f
	}
	reason, message := tidy(output.String()), strings.TrimSpace(f.message)
	switch {
	case reason == "":
		return f
	case placeholder.MatchString(message):
		return failure{message: reason}
	}
	return failure{message: joinLines(message, reason)}
}
