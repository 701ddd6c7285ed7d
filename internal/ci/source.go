package ci

import (
	"context"
	"errors"
	"time"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/digest"
)

// ErrNotMine says that a target is of another service.
var ErrNotMine = errors.New("the target is of another service")

// A Source describes the runs of one CI service. It never compares two of them.
type Source interface {
	// Find makes no request, and returns just enough of the target's run for Read.
	Find(target string) (*Run, error)
	// FindCheck is Find for the run that posted a check. It returns nil for another service's.
	FindCheck(check Check) *Run
	// List returns other runs, newest first and with no jobs yet. Some may not have finished.
	List(ctx context.Context, q Query) ([]*Run, error)
	// Read returns the run with its jobs. Whatever it could not read leaves a gap.
	Read(ctx context.Context, run *Run, want Want) (*Run, error)
	// Digests reads the log of some steps of a job, whatever became of them. The run need not have been read.
	Digests(ctx context.Context, run *Run, job string, steps []string) ([]*digest.Digest, error)
	// Cost estimates the requests that it takes to read one run for these lookups.
	Cost(lookups []Lookup) int
}

// A Scope is a kind of run to compare with.
type Scope int

const (
	OnBranch         Scope = iota // the pipeline's runs of a branch's own code
	OnBranchAnywhere              // those of the repository's other pipelines
	OfChange                      // the pipeline's other runs of the same pull request or branch
	Around                        // its runs of any change
)

// A Query asks for runs like a given one.
type Query struct {
	Like   *Run
	Scope  Scope
	Branch string
	// Until is the time at which the list matters most. It reaches back beyond that, however many runs came later.
	Until time.Time
}

// Want says how much of a run to read. Its zero value asks for every failure.
type Want struct {
	Only      []Lookup
	Pipeline  bool                            // also read what List needs of a run in which nothing failed
	Known     func(*Run) *classify.KnownRules // to match against its logs
	Meanwhile func(*Run)                      // is given a run that has failed, while its logs are read
}

// Rules returns the known issues' rules for a run, if any are wanted.
func (w Want) Rules(run *Run) *classify.KnownRules {
	if w.Known == nil {
		return nil
	}
	return w.Known(run)
}

// A Lookup asks for one location of a run.
type Lookup struct {
	At   Location
	Test string // whose own result is wanted, if any
	// Uploads is how many crash reports and binlogs it took to explain the failure, as it may in the other run.
	Uploads int
}
