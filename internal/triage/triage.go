// Package triage reads a window of a repository's runs, and finds the failures that its branch or several pull requests have had.
package triage

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/lists"
)

// A Window is the finished runs of a branch and of the pull requests for it.
type Window struct {
	Host   ci.Host
	Branch string
	// IsDefault is true of the default branch, which gets the pull requests whose target is not known.
	IsDefault bool
	// Exact has every run matched against the present rules. Without it, a run is read once, with the rules of that day.
	Exact bool
	// Requests is about how many are left, if that is known.
	Requests int
	Entries  []*Entry // newest first
}

// An Entry is one run of a window.
type Entry struct {
	Column
	Source ci.Surveyor
	Rules  *Rules
	Record *ci.Record // nil until it is read
	Err    error      // of reading it

	isWanted bool // it may have failures
}

// Rules are those of the known issues that apply to a run.
type Rules struct {
	Set          *classify.KnownRules
	fingerprints map[string]string // of each, by its ID
	all          []string
}

// NewRules takes a set, and the rules that it was made of.
func NewRules(set *classify.KnownRules, each []*classify.KnownRule) *Rules {
	r := &Rules{Set: set, fingerprints: map[string]string{}}
	for _, rule := range each {
		whole := classify.NewKnownRules([]*classify.KnownRule{rule}).Fingerprint()
		r.fingerprints[rule.ID] = whole[:min(len(whole), 12)]
		r.all = append(r.all, r.fingerprints[rule.ID])
	}
	slices.Sort(r.all)
	return r
}

// Add takes from a survey the runs that belong to the window.
func (w *Window) Add(source ci.Surveyor, runs []*ci.Run, rules *Rules) {
	// GitHub names no pull request in the runs of a fork's, or of a merged one. Their branch stands for it.
	pulls := map[string]*ci.Run{}
	for _, run := range lists.Keep(runs, isOfPull) {
		if known := pulls[headOf(run)]; known == nil || known.PullRequest == 0 {
			pulls[headOf(run)] = run
		}
	}
	for _, run := range runs {
		if run.Unfinished && run.Attempt == 1 || run.Result == ci.Skipped || run.MayRunAnyCode {
			continue
		}
		if change, belongs := w.changeOf(run, pulls[headOf(run)]); belongs {
			w.Entries = append(w.Entries, &Entry{Column: Column{run, change}, Source: source, Rules: rules})
		}
	}
	slices.SortStableFunc(w.Entries, newestFirst)
}

func newestFirst(a, b *Entry) int {
	return cmp.Or(b.Created.Compare(a.Created), cmp.Compare(b.ID, a.ID))
}

// joinQueue gives its number to a pull request that is known only by its branch, if a merge queue has tried it.
func (w *Window) joinQueue() {
	byHead, byBranch := map[string]string{}, map[string]string{}
	for _, e := range lists.Keep(w.Entries, func(e *Entry) bool { return e.Record != nil && e.Record.PullHead != "" }) {
		byHead[e.Record.PullHead] = e.Change
	}
	unnumbered := lists.Keep(w.Entries, func(e *Entry) bool { return e.Change != "" && !strings.HasPrefix(e.Change, "#") })
	for _, e := range unnumbered {
		byBranch[e.Change] = cmp.Or(byBranch[e.Change], byHead[e.Head()])
	}
	for _, e := range unnumbered {
		e.Change = cmp.Or(byBranch[e.Change], e.Change)
	}
}

func isOfPull(run *ci.Run) bool { return run.Branch == "" }

func headOf(run *ci.Run) string { return strings.ToLower(run.HeadRepo) + ":" + run.HeadBranch }

// changeOf names the pull request of a run, and is empty for a run of the branch itself. pull is a run with the same head, or nil.
func (w *Window) changeOf(run, pull *ci.Run) (change string, belongs bool) {
	// A person who starts a run may give it any input, and GitHub's own runs, such as Dependabot's, test nothing.
	if run.Event == "workflow_dispatch" || run.Event == "dynamic" || run.Event == "release" {
		return "", false
	}
	switch {
	case run.Branch == w.Branch:
		return "", true
	case isOfPull(run) && (run.PullRequest > 0 || pull == nil):
		pull = run
	case !isOfPull(run) && (ci.IsSharedBranch(run.Branch) || pull == nil && run.TargetBranch == run.Branch):
		return "", false
	case pull == nil:
		pull = run // a push to the branch of a pull request
	}
	return nameOf(pull), pull.TargetBranch == w.Branch || pull.TargetBranch == "" && w.IsDefault
}

func nameOf(pull *ci.Run) string {
	owner, _, _ := strings.Cut(pull.HeadRepo, "/")
	switch {
	case pull.PullRequest > 0:
		return "#" + strconv.Itoa(pull.PullRequest)
	case pull.HeadBranch == "":
		return pull.Commit
	case pull.HeadRepo == "" || strings.EqualFold(pull.HeadRepo, pull.Repo):
		return pull.HeadBranch
	}
	return owner + ":" + pull.HeadBranch
}
