package diagnose

import (
	"time"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/triage"
)

// Triage says what has been hurting a repository or a pipeline.
type Triage struct {
	Target  string    `json:"target"`
	Branch  string    `json:"branch"`
	Since   time.Time `json:"since"` // the start of the window
	Summary string    `json:"summary"`
	// Runs counts the finished runs of the branch and of pull requests, and FailedRuns those whose last attempt failed.
	Runs       int `json:"runs"`
	FailedRuns int `json:"failedRuns"`
	// UnreadRuns counts the runs that may have failures which are missing here. The gaps say why.
	UnreadRuns int `json:"unreadRuns,omitempty"`
	// Causes that are broken now come first, and then those that blocked the most pull requests.
	Causes []TriageCause `json:"causes"`
	// UnmatchedIssues are open known issues whose rule matched nothing in the window.
	UnmatchedIssues []Issue `json:"unmatchedIssues,omitempty"`
	// MoreUnmatchedIssues counts those that did not fit the budget.
	MoreUnmatchedIssues int `json:"moreUnmatchedIssues,omitempty"`
	// Gaps says what could not be read.
	Gaps  []string `json:"gaps"`
	Notes []string `json:"notes,omitempty"`
	// Omitted counts the causes that did not fit the budget.
	Omitted int `json:"omitted"`

	grid *triage.Grid // for the pictures; nil if this was decoded from JSON
}

// State says how a cause stands now.
type State string

// The states.
const (
	StateBroken         State = "broken" // failing on the branch now
	StateFlaky          State = "flaky"
	StateInfrastructure State = "infrastructure"
	StateFixed          State = "fixed"
)

// TriageCause is a failure that the branch has had, or more than one pull request.
type TriageCause struct {
	Title     string            `json:"title"`
	Category  classify.Category `json:"category"`
	Signature string            `json:"signature"`
	State     State             `json:"state"`
	// Because gives the grounds for the state.
	Because string `json:"because"`
	// PullRequests counts the distinct ones that it failed in.
	PullRequests int `json:"pullRequests"`
	// FailedRuns counts the runs that had it in any attempt. Rate is their share of the runs that got as far as it.
	FailedRuns int     `json:"failedRuns"`
	Rate       float64 `json:"rate"`
	// FirstSeen and LastSeen are when the first and the last of those runs were created.
	FirstSeen time.Time `json:"firstSeen"`
	LastSeen  time.Time `json:"lastSeen"`
	// Suspects are the commits after the branch's last pass, up to its first failure. Those that
	// touch what fails come first. A failure that comes and goes has none.
	Suspects     []Suspect `json:"suspects"`
	MoreSuspects int       `json:"moreSuspects,omitempty"`
	// Tests, MoreTests, File, Line, Evidence and KnownIssues are as in [Cause].
	Tests       []string     `json:"tests,omitempty"`
	MoreTests   int          `json:"moreTests,omitempty"`
	File        string       `json:"file,omitempty"`
	Line        int          `json:"line,omitempty"`
	Evidence    []string     `json:"evidence"`
	KnownIssues []KnownIssue `json:"knownIssues"`
	// Example is the URL of a run that has it, to diagnose.
	Example string `json:"example"`
	// Next says what to do.
	Next string `json:"next"`
}

// Suspect is a commit with which a failure may have begun.
type Suspect struct {
	Commit string `json:"commit"`
	Title  string `json:"title"`
	Author string `json:"author"`
	URL    string `json:"url"`
	// Touches names a file that it edits and that the failure concerns, if there is one.
	Touches string `json:"touches,omitempty"`
}

// Issue is an open issue.
type Issue struct {
	ID    string `json:"id"` // owner/name#42, in lower case
	Title string `json:"title"`
	URL   string `json:"url"`
}
