package classify

import (
	"maps"
	"strconv"
	"strings"
)

// An event is a line that a rule matched, with the lines around it.
type event struct {
	rule    *rule
	fields  map[string]string // the rule's named groups
	block   []Line            // the line itself, then those in the rule's extent
	heading []Line            // the earlier line that the rule asks for, if there is one
	before  []Line
	after   []Line
	inner   []*rule // rules that matched inside the block
	// outlived is set when something succeeded afterwards, which casts doubt on the event.
	outlived bool
	// survived is set when a test run went on to its summary afterwards.
	survived bool
	// retried is set when the runner lists the test as having passed on another try.
	retried bool
	// wrapped is set when the next exception was raised from this one.
	wrapped bool
	places  []place // where a failure with this signature was reported
	silent  bool    // it does not say what went wrong
	code    int     // the exit code from which the finding was made, if any
	finding Finding
}

// isAnnotated reports whether the runner marked the line as an error.
func (e *event) isAnnotated() bool { return strings.HasPrefix(e.block[0].Line, errorAnnotation) }

// takeHeading fills in, from an earlier line, the groups that the event's own line lacks.
func (e *event) takeHeading(line []Line) {
	if len(line) == 0 {
		return
	}
	if found := groups(e.rule.heading(), content(line[0].Line)); len(found) > 0 {
		maps.Copy(found, e.fields)
		e.fields, e.heading = found, line
	}
}

func (e *event) start() int { return e.block[0].LineNumber }

func (e *event) isTest() bool {
	return e.rule.role == listItem || e.rule.role == verdict && e.rule.category == TestFailure && e.rule.title == ""
}

// exitCode returns the code that the event reports, or 0.
func (e *event) exitCode() int {
	code, err := strconv.ParseInt(e.fields["exit"], 0, 64)
	if err != nil {
		return e.rule.exit
	}
	return int(int32(code))
}
