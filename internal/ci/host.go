package ci

import (
	"context"
	"regexp"
	"time"

	"github.com/hlx-ci/hlx/internal/patch"
)

// A Host is where the code lives, which need not be where CI runs.
type Host interface {
	// Commit returns a run that stands for a pull request or a commit, with all the checks that have reported on it.
	Commit(ctx context.Context, target string) (*Run, error)
	// Change says what a run tests.
	Change(ctx context.Context, run *Run) Change
	// Patch returns what a pull request does now. With an error, it may still have some of the files.
	Patch(ctx context.Context, repo string, number int) (*patch.Patch, error)
	// Between compares a commit with a branch or another commit. With base "", that is its first parent.
	Between(ctx context.Context, repo, base, head string) (Range, error)
	// Parent returns a commit's first one. Of a pull request's merge, that is the target branch's commit.
	Parent(ctx context.Context, repo, commit string) (string, error)
	// Commits returns the newest of a branch or of a commit's history. until may be zero.
	Commits(ctx context.Context, repo, ref string, until time.Time) ([]Commit, error)
	// Required returns the names of the checks that a branch requires.
	Required(ctx context.Context, repo, branch string) ([]string, error)
	Issues(ctx context.Context, repo, label string) ([]Issue, error)
	// IssuesNaming returns open issues that hold a phrase.
	IssuesNaming(ctx context.Context, repo, phrase string) ([]Issue, error)
}

// A ChangeKind is what a run tests.
type ChangeKind int

const (
	NoChange    ChangeKind = iota // the host does not have its code
	PullRequest                   // with the branch that it is to be merged into
	TopicBranch                   // a branch with no pull request, which is compared with the default one
	OwnCommit                     // of a branch that others are merged into
)

// A Change is what is under diagnosis.
type Change struct {
	Kind                   ChangeKind
	Repo                   string
	Branch                 string // to compare with; empty if it is not known
	Number                 int
	Title, Author          string
	HeadCommit, HeadBranch string
	BaseCommit             string // where Branch stood when the pull request was last updated
	Closed                 bool   // so it may be on Branch
	// Gap says why it is not known what the run tests. Nothing is then cleared.
	Gap string
}

var sharedBranch = regexp.MustCompile(`(?i)^(?:(?:main|master|trunk|dev|develop|next)$|(?:release|stable|maint|lts)s?(?:$|[/\d._-])|v?\d+\.[\dx])`)

// IsSharedBranch goes by its name to tell one that changes are merged into. It may have a pull request of its own, for a release.
func IsSharedBranch(name string) bool { return sharedBranch.MatchString(name) }

// A Range is what leads from one commit to another.
type Range struct {
	Base    string   // the newest commit that both have
	Behind  int      // how many commits the head lacks
	Commits []Commit // newest first
	Patch   *patch.Patch
}

// A Commit is one of a branch.
type Commit struct {
	ID, Title   string
	Author, URL string
	Landed      time.Time
}

// A Check is one report on a commit.
type Check struct {
	ID              int64
	Name, URL       string
	App, ExternalID string
	Repo, Commit    string
	Result          Result
	HasIssues       bool // though it passed
	IsChore         bool // its run is of a kind that seldom tests the commit, such as one that adds labels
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
