package diagnose

import "time"

// KnownIssueOptions adjusts [Client.DraftKnownIssue] and [Client.TestKnownIssue]. Each field is as in [TriageOptions].
type KnownIssueOptions struct {
	// Branch is by default the one that the target is for.
	Branch      string
	Since       string
	MaxRequests int
	Cutoff      time.Duration
	Progress    func(done, total int64)
}

// KnownIssueRule is a rule that a person wrote. Exactly one field is set.
type KnownIssueRule struct {
	Message string // a case-sensitive substring of a line
	Pattern string // a .NET regular expression, which ignores case
	Body    string // of an issue, with the rule in its JSON block
}

// KnownIssueDraft is an issue to file, in the template of .NET's Build Analysis.
type KnownIssueDraft struct {
	Title  string   `json:"title,omitempty"`
	Body   string   `json:"body,omitempty"`
	Labels []string `json:"labels,omitempty"`
	// URL opens GitHub's form for a new issue, filled in. It is empty if the code is not on GitHub.
	URL      string   `json:"url,omitempty"`
	Backtest Backtest `json:"backtest"`
}

// Backtest says what a rule would have matched in a window of runs, and in the target.
type Backtest struct {
	Summary string `json:"summary"`
	// Matches are the causes that it would excuse, those of single pull requests included. A draft's own comes first.
	Matches     []MatchedCause `json:"matches"`
	MoreMatches int            `json:"moreMatches,omitempty"`
	// PassingRuns counts the green runs in which it matches, of the PassingRunsTried that were read.
	PassingRuns      int `json:"passingRuns"`
	PassingRunsTried int `json:"passingRunsTried"`
	// Doubt says why the rule should not be filed as it is. It is empty if hlx sees no reason.
	Doubt string `json:"doubt"`
	// CoveredBy are the open issues that already explain the failures which it matches.
	CoveredBy []Issue `json:"coveredBy,omitempty"`
	// Runs and UnreadRuns are as in [Triage].
	Runs       int `json:"runs"`
	UnreadRuns int `json:"unreadRuns,omitempty"`
	// Gaps says what could not be read.
	Gaps  []string `json:"gaps"`
	Notes []string `json:"notes,omitempty"`
}

// MatchedCause is a cause that a rule matches.
type MatchedCause struct {
	Title     string `json:"title"`
	Signature string `json:"signature"`
	// FailedRuns counts the runs in which the rule matches it.
	FailedRuns int `json:"failedRuns"`
	// Example is the URL of one of those, and Line is what the rule matched there.
	Example string `json:"example"`
	Line    string `json:"line"`
}
