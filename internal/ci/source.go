package ci

import (
	"context"
	"errors"

	"github.com/hlx-ci/hlx/classify"
)

// ErrNotMine says that a target is of another service.
var ErrNotMine = errors.New("the target is of another service")

// A Source describes the runs of one CI service. It never compares two of them.
type Source interface {
	// Find makes no request, and returns just enough of the target's run for Read.
	Find(target string) (*Run, error)
	// FindCheck is Find for the run that posted a check. It returns nil for another service's.
	FindCheck(check Check) *Run
	// List returns other finished runs of a pipeline, newest first and with no jobs yet.
	List(ctx context.Context, q Query) (branch string, runs []*Run, err error)
	// Read returns the run with its jobs. Whatever it could not read leaves a gap.
	Read(ctx context.Context, run *Run, want Want) (*Run, error)
	// Cost estimates the requests that it takes to read one run for these lookups.
	Cost(lookups []Lookup) int
}

// A Query asks for runs like a given one: of the same commit, or else on a branch.
type Query struct {
	Like       *Run
	SameCommit bool
	Branch     string // empty for the repository's default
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
	At        Location
	Test      string // whose own result is wanted, if any
	Signature string // once this has been found there Count times, no more need be read
	Count     int
}

// A Host is where the code lives, which need not be where CI runs.
type Host interface {
	// Commit returns a run that stands for a pull request or a commit, with all the checks that have reported on it.
	Commit(ctx context.Context, target string) (*Run, error)
	// Change returns what a run tests, without its files.
	Change(ctx context.Context, run *Run) Change
	// Files returns an error too if it has only some.
	Files(ctx context.Context, change Change) ([]File, error)
	// IsClosed reports whether a pull request is no longer open, and so may be on its branch.
	IsClosed(ctx context.Context, change Change) (bool, error)
	Issues(ctx context.Context, repo, label string) ([]Issue, error)
}

// A Change is the pull request under diagnosis. Its number is 0 if there is none.
type Change struct {
	Repo               string
	Number             int
	Branch, BaseCommit string // empty if not known
	Files              []File
	FilesUnread        bool
	Gap                string // why it is not known whether there is a pull request
}

// A File is one that a change edits. Its patch is empty if the host has none.
type File struct{ Path, Patch string }

// A Check is one report on a commit.
type Check struct {
	ID              int64
	Name, URL       string
	App, ExternalID string
	Repo, Commit    string
	Result          Result
	HasIssues       bool // though it passed
	Text            string
	Issues          []string // the ids of those that its text links to
}

// An Issue is an open one.
type Issue struct {
	ID, Repo         string // owner/name#42 and owner/name, in lower case
	Number           int
	Title, URL, Body string
	Doubt            string // why its rule cannot be trusted
}
