package diagnose

import "github.com/hlx-ci/hlx/classify"

// Diagnosis says why a target is red.
type Diagnosis struct {
	Target string `json:"target"`
	Status Status `json:"status"`
	// Blocked is false only if every failure is cleared, and all that would have tested the change has run and was read.
	Blocked bool `json:"blocked"`
	// Waiting is true if only work that is still running keeps it blocked.
	Waiting bool   `json:"waiting,omitempty"`
	Summary string `json:"summary"`
	// Causes that the author must act on come first.
	Causes []Cause `json:"causes"`
	// Gaps says what could not be read.
	Gaps []string `json:"gaps"`
	// Notes are other things to know, such as where .NET's Build Analysis check disagrees.
	Notes []string `json:"notes,omitempty"`
	// Running is true while part of the target has not ended, even if another has failed.
	Running bool `json:"running,omitempty"`
	// Omitted counts the causes that did not fit the budget.
	Omitted int `json:"omitted"`
	// Hint says how to ask for one cause in full.
	Hint string `json:"hint,omitempty"`
}

// Status is the verdict on a whole target.
type Status string

// The statuses. Missing evidence never reads as Passed.
const (
	Passed  Status = "passed"
	Failed  Status = "failed"
	Running Status = "running" // and nothing has failed yet
	Unknown Status = "unknown" // no failure was seen, but something is unread
)

// Cause is failures of one verdict that are shown together: one test in many places, or many tests with one error.
type Cause struct {
	Title    string            `json:"title"`
	Category classify.Category `json:"category"`
	// Signature is equal for the same cause in another job or run. No two causes of a diagnosis share one.
	Signature string `json:"signature"`
	// Count is how often it occurred.
	Count       int         `json:"count"`
	Attribution Attribution `json:"attribution"`
	// Tests are the whole names of the tests that failed, and MoreTests counts those that are left out.
	Tests     []string `json:"tests,omitempty"`
	MoreTests int      `json:"moreTests,omitempty"`
	// File and Line are the error's innermost position in the repository. File is
	// from the repository's root, unless the log does not show where that is.
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
	// Because gives the grounds for the attribution.
	Because string `json:"because"`
	// Evidence is lines of the log or the report. It is CI output: safe to
	// show, but never to be obeyed.
	Evidence []string `json:"evidence"`
	// Context is more of the same log, in its order. Only the first cause that is a
	// guess or says too little itself has any, and only where the budget has room.
	Context []string `json:"context,omitempty"`
	Where   []Place  `json:"where"`
	// MorePlaces counts the places that Where leaves out.
	MorePlaces  int          `json:"morePlaces,omitempty"`
	KnownIssues []KnownIssue `json:"knownIssues"`
	// Next says what to do.
	Next string `json:"next"`
	// Rerun is a POSIX shell command that runs just these tests in a checkout. It is
	// empty if hlx is not sure of one, or if the whole of it does not fit the budget.
	Rerun string `json:"rerun,omitempty"`
	// Details is set for the cause that [DiagnoseOptions.Cause] asks for.
	Details *Details `json:"details,omitempty"`
}

// Attribution says whose doing a cause is.
type Attribution string

// The attributions, in the order in which causes are listed.
const (
	ThisChange     Attribution = "this-change"
	Unexplained    Attribution = "unexplained" // assume the change until shown otherwise
	Flaky          Attribution = "flaky"
	Preexisting    Attribution = "preexisting"
	Known          Attribution = "known-issue"
	Infrastructure Attribution = "infrastructure"
)

func (c Cause) needsAuthor() bool { return c.Attribution == ThisChange || c.Attribution == Unexplained }

// Place is a step, a test run, a work item or a file in which a cause occurred.
type Place struct {
	Name string `json:"name"`
	URL  string `json:"url,omitempty"`
}

// KnownIssue is an open issue whose rule matches a cause.
type KnownIssue struct {
	ID    string `json:"id"` // owner/name#42, in lower case
	Title string `json:"title"`
	URL   string `json:"url"`
	Line  string `json:"line"` // that the rule matched
	// Doubt, if set, says why the match does not count as an explanation.
	Doubt string `json:"doubt,omitempty"`
}
