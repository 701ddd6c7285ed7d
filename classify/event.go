package classify

import (
	"maps"
	"strconv"
	"strings"
)

// An event is a line that a rule matched, with the lines around it.
type event struct {
	rule    *rule
	block   []Line // the line itself, then those in the rule's extent
	whole   span   // of the block, before that was shortened
	around  *surroundings
	source  string // the program that printed it, where several run at once
	during  string // the test that was running
	project string // the package or module, in a repository that has several
	scope   string // the file, crate, class or Go package of its test
	attempt int    // how often its test had been run again
	wrapper *event // the failed test of CTest's that printed it

	message   string // the line that states the error
	messageAt int    // its index in the block
	// errorSignature stands for the whole error. With the test's name, it makes the finding's signature.
	errorSignature string
	finding        Finding
	code           int // the exit code from which the finding was made, if any
	addedAt        int // the line on which its step took it
	lastAt         int // the line on which it was last repeated

	// outlived is set when something succeeded afterwards, which casts doubt on the event.
	outlived bool
	// survived is set when a test run went on to its summary afterwards.
	survived bool
	// retried is set when the runner says that the test passed on another try.
	retried bool
	// wrapped is set when the next exception was raised from this one.
	wrapped bool
	// unnamed is set while a later line may still complete the test's name.
	unnamed bool
	// explained is set when other failures say the same more exactly, as subtests do.
	explained bool
	// logged is set when a panic lacks the stack that Go prints as a process dies.
	logged bool
	// absolute is set when the finding's file was printed as an absolute path.
	absolute bool
}

// surroundings are what was read with an event's block. A log's later failures share empty ones.
type surroundings struct {
	fields  map[string]string // the rule's named groups
	heading []Line            // the earlier line that the rule asks for, if there is one
	before  []Line
	after   []Line
	inner   []*rule // rules that matched inside the block
}

var nothingAround = &surroundings{}

// isAnnotated reports whether the runner marked the line as an error.
func (e *event) isAnnotated() bool { return strings.HasPrefix(e.block[0].Line, errorAnnotation) }

// takeHeading fills in, from an earlier line, the groups that the event's own line lacks.
func (e *event) takeHeading(line []Line) {
	if len(line) == 0 {
		return
	}
	if found := groups(e.rule.heading(), content(line[0].Line)); len(found) > 0 {
		maps.Copy(found, e.around.fields)
		e.around.fields, e.around.heading = found, line
	}
}

func (e *event) start() int { return e.block[0].LineNumber }

func (e *event) isSilent() bool { return e.message == "" }

func (e *event) isTest() bool {
	return e.rule.role == listItem || e.rule.role == verdict && e.rule.category == TestFailure && e.rule.title == ""
}

// exitCode returns the code that the event reports, or 0.
func (e *event) exitCode() int {
	code, err := strconv.ParseInt(e.around.fields["exit"], 0, 64)
	if err != nil {
		return e.rule.exit
	}
	return int(int32(code))
}
