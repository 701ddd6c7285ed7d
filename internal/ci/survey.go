package ci

import (
	"context"
	"time"

	"github.com/hlx-ci/hlx/classify"
)

// A Surveyor is a source that can go through all the recent runs of a repository or a pipeline.
type Surveyor interface {
	Source
	// Survey lists the runs that were created since a time, newest first, in at most so many requests.
	// It returns ErrNotMine for a target of another service.
	Survey(ctx context.Context, target string, since time.Time, requests int) (*Survey, error)
	// WasRetried is for a listed run that does not tell its attempt. It costs one request.
	WasRetried(ctx context.Context, run *Run) (bool, error)
	// Review reads a listed run with all its jobs, even if it passed. Its Attempts come read too, with their failures.
	Review(ctx context.Context, run *Run, known *classify.KnownRules) (*Run, error)
	// Keep returns what is stored under a name, for the caller's credentials. Or else it stores what read gives without an error.
	Keep(ctx context.Context, name string, read func() (*Record, error)) (*Record, error)
}

// RecordLifetime is how long a [Surveyor] keeps a record.
const RecordLifetime = 30 * 24 * time.Hour

// A Survey is a list of runs, with no jobs yet. Some may not have finished.
type Survey struct {
	Target string // in its usual spelling
	Repo   string // as in Run, if it is known
	Runs   []*Run
	IsCut  bool // older runs of that time are missing
	Gaps   []string
}

// A Record is what a triage keeps of a finished run.
type Record struct {
	Run *Run // nil if there was no need to read it
	// Rules are the fingerprints of the known issues' rules that its logs were matched against.
	Rules []string
	// PullHead is, for a run in a merge queue, the newest commit of its pull request.
	PullHead string
	Outages  map[string]Outage // by the signature of a failure
}

// An Outage is a failure of a machine, a network or a service.
type Outage struct {
	Subject string // equal for failures of one cause, such as a host that is down
	MayLast bool   // something is missing, denied or full, which running it again need not mend
}
