package triage

import "github.com/hlx-ci/hlx/internal/ci"

// A Grid is what became of each cause in each run.
type Grid struct {
	Runs  []Column          // oldest first
	Marks map[string][]Mark // by a cause's signature, with one for each run
}

// A Column is one finished run of the window.
type Column struct {
	*ci.Run        // as it was listed
	Change  string // such as "#42", or a branch's name; empty for a run of the branch itself
}

// A Mark is what became of a cause in one run.
type Mark uint8

const (
	NotRun Mark = iota // the run is of another pipeline, or did not get as far
	Unread             // the run failed, and was not read
	Passed
	Retried // it failed, and then passed in a later attempt
	Failed
)
