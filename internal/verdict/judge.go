package verdict

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/names"
)

// Attribution says whose doing a failure is.
type Attribution string

const (
	ThisChange     Attribution = "this-change"
	Unexplained    Attribution = "unexplained"
	Flaky          Attribution = "flaky"
	Preexisting    Attribution = "preexisting"
	Known          Attribution = "known-issue"
	Infrastructure Attribution = "infrastructure"
)

// NotCompared is the reason of a failure that has no history.
const NotCompared = "Not compared with other runs."

// Evidence is all that the judge knows beside the failure.
type Evidence struct {
	Change    ci.Change
	Histories []*History
	Issues    map[string]ci.Issue // by id
	Manifests []Manifest
}

// A Manifest ties the errors of a package manager to the names of the files that say what it restores.
type Manifest struct{ Error, File *regexp.Regexp }

// A Verdict is an attribution, with its grounds and what to do about it.
type Verdict struct {
	Attribution   Attribution
	Because, Next string
}

// Wrongly clearing a change is the worst mistake here. So each rule needs evidence of its
// own, and whatever is missing or in doubt leaves a failure unexplained.
var rules = []func(facts) (v Verdict, holds bool){
	inChangedFile, matchesKnownIssue, failsOnBranch, passedOnCommit, failedOutside, failsInEveryJob,
}

// Judge returns the verdict of the first rule that holds.
func Judge(c *Distinct, e Evidence) Verdict {
	if c.Failure.Unnamed {
		const because = "Without their names, these failures cannot be compared with other runs."
		return Verdict{Unexplained, because, "Read the log for them, or publish a test report."}
	}
	f := facts{distinct: c, failure: c.Failure.Finding, evidence: e, onBranch: tallyOf(e.Histories)}
	for _, file := range e.Change.Files {
		if len(file.Path) > len(f.changedFile) && names.IsPathOf(f.failure.File, file.Path) {
			f.changedFile = file.Path
		}
	}
	for _, rule := range rules {
		if v, holds := rule(f); holds {
			return v
		}
	}
	if f.mayBePackages() {
		return Verdict{Unexplained, "This change may alter which packages are restored.", "Check that the versions it asks for exist."}
	}
	return Verdict{Unexplained, cmp.Or(c.Failure.Because, f.describeBranch()), c.nextStep()}
}

// facts is what the rules share.
type facts struct {
	distinct    *Distinct
	failure     classify.Finding
	evidence    Evidence
	onBranch    tally
	changedFile string // the longest that the error may be in
}

func inChangedFile(f facts) (Verdict, bool) {
	excused := f.isPreexisting() || f.passedIn() != "" || f.distinct.outsideFault() != ""
	because := "The error is in " + f.changedFile + ", which this change edits."
	return Verdict{ThisChange, because, f.distinct.nextStep()}, f.changedFile != "" && !excused
}

func matchesKnownIssue(f facts) (Verdict, bool) {
	matches := MatchIssues(f.distinct, f.evidence.Issues)
	if len(matches) == 0 || matches[0].Doubt != "" {
		return Verdict{}, false
	}
	v := Verdict{Known, "It matches the known issue " + matches[0].ID + ".", "Nothing to fix here. Run it again if it must be green."}
	if f.isPreexisting() {
		v.Because += " " + f.describeBranch()
	}
	return v, f.isPreexisting() || !f.mayBeOwn()
}

func failsOnBranch(f facts) (Verdict, bool) {
	v := Verdict{Preexisting, f.describeBranch(), "Not caused by this change. "}
	switch {
	case f.onBranch.stopped:
		v.Because += " The latest passed."
		v.Next += "Start a new build to pick up any fix: running this one again will not."
	case f.failure.Category == classify.BuildFailure:
		v.Next += "Once " + f.onBranch.branch + " is fixed, start a new build."
	default:
		v.Next += "No known issue tracks it yet: file one."
	}
	return v, f.isPreexisting()
}

func passedOnCommit(f facts) (Verdict, bool) {
	const next = "Run it again. This change may still be what made it flaky; if not, file a known issue."
	return Verdict{Flaky, "It passed on the same commit and job in " + f.passedIn() + ".", next}, f.passedIn() != ""
}

func failedOutside(f facts) (Verdict, bool) {
	because := f.distinct.outsideFault()
	return Verdict{Infrastructure, because, f.distinct.nextStep()}, because != "" && !f.mayBeOwn()
}

func failsInEveryJob(f facts) (Verdict, bool) {
	t := f.onBranch
	if t.passes == 0 || t.failures > 0 {
		return Verdict{}, false
	}
	because := fmt.Sprintf("It fails in every job that ran it, and passed in %s.", english.Count(t.passes, t.branch+" run"))
	holds := !slices.ContainsFunc(f.evidence.Histories, func(h *History) bool { return !h.FailsInEveryJob() })
	return Verdict{ThisChange, because, f.distinct.nextStep()}, holds
}

// isPreexisting wants a vague failure to be on the branch in each of its places.
func (f facts) isPreexisting() bool {
	isPartial := isVague(f.failure) && f.onBranch.stillBroken < len(f.evidence.Histories)
	return f.onBranch.stillBroken > 0 && !isPartial && !f.isBareTimeLimit()
}

// isBareTimeLimit is true of a step that ran out of time with no word of where. Any hang looks like that.
func (f facts) isBareTimeLimit() bool {
	inStep := func(o Occurrence) bool { return isTimeLimit(f.failure, o.At) }
	return isVague(f.failure) && slices.ContainsFunc(f.distinct.Occurrences, inStep)
}

// passedIn wants a pass in each location: a job that always fails is not excused by one that sometimes does.
func (f facts) passedIn() string {
	histories := f.evidence.Histories
	lacksPass := func(h *History) bool { return len(h.passedIn()) < len(h.Locations) }
	switch {
	case len(histories) > 0 && !slices.ContainsFunc(histories, lacksPass):
		return histories[0].passedIn()[0]
	case f.distinct.RetryPasses >= f.distinct.Count:
		return "a rerun of the test"
	}
	return ""
}

// mayBeOwn is true if the error is in a changed file. If those could not be read, it may be in one of them.
func (f facts) mayBeOwn() bool {
	mayBeChanged := f.evidence.Change.FilesUnread && f.failure.File != ""
	return f.changedFile != "" || mayBeChanged || f.mayBePackages()
}

// mayBePackages is true if a package that could not be restored may be one that this change asks for.
func (f facts) mayBePackages() bool {
	change := f.evidence.Change
	return slices.ContainsFunc(f.evidence.Manifests, func(m Manifest) bool {
		isManifest := func(file ci.File) bool { return m.File.MatchString(path.Base(file.Path)) }
		return slices.ContainsFunc(f.failure.Evidence, m.Error.MatchString) &&
			(change.FilesUnread || slices.ContainsFunc(change.Files, isManifest))
	})
}

func (f facts) describeBranch() string {
	t, what := f.onBranch, "step"
	if f.failure.Test != "" {
		what = "test"
	} else if slices.ContainsFunc(f.distinct.Occurrences, func(o Occurrence) bool { return o.At.Kind == ci.WorkItem }) {
		what = "work item"
	}
	ran := english.Count(t.failures+t.passes, t.branch+" run") + " that ran this " + what
	switch {
	case f.isPreexisting():
		return fmt.Sprintf("The same error in %d of the %s.", t.same, ran)
	case t.stillBroken > 0 && f.isBareTimeLimit():
		return fmt.Sprintf("It ran out of time in %d of the %s, but nothing shows that it was the same hang.", t.same, ran)
	case t.stillBroken > 0:
		return t.branch + " has this failure too, but not in all of these places, and it says too little to be known as the same."
	case t.same > 0:
		return t.branch + " had the same error, but may have fixed it before this run."
	case t.failures > 0:
		return fmt.Sprintf("It failed in %d of the %s, but with another error.", t.failures, ran)
	case t.passes > 0:
		return "No failure in the " + ran + "."
	case t.runs > 0:
		return NoResultIn(t.runs, t.branch)
	case t.branch != "":
		return "There is no run on " + t.branch + " to compare with."
	}
	return NotCompared
}

func (c *Distinct) nextStep() string {
	f, position := c.Failure, c.Failure.File
	if f.File != "" && f.Line > 0 {
		position = fmt.Sprintf("%s:%d", f.File, f.Line)
	}
	switch {
	case f.Next != "":
		return f.Next
	case f.Category == classify.InfrastructureError:
		return "Run it again, and report it if it repeats."
	case f.Category == classify.Timeout:
		return "Look for a hang in what ran last; if it was only slow, run it again."
	case f.Category == classify.Unknown:
		return "Read the log: it does not say why in a way that hlx knows."
	case position != "" && f.Category == classify.BuildFailure:
		return "Fix the error at " + position + "."
	case position != "":
		return "Start at " + position + "."
	case f.Category == classify.BuildFailure:
		return "Build locally and fix this error."
	case f.Category == classify.TestFailure:
		return "Run the test locally."
	}
	return "Read the stack, and look for a dump among the uploads."
}

// Status is the verdict on a whole run. Missing evidence never reads as passed.
func Status(run *ci.Run, causes int) ci.Result {
	switch {
	case causes > 0:
		return ci.Failed
	case run.Result == ci.Running:
		return ci.Running
	case run.Result == ci.Passed && len(run.Gaps) == 0:
		return ci.Passed
	}
	return ci.Unread
}

// A Match is a known issue whose rule matches a failure. With a doubt, it explains nothing.
type Match struct{ ID, Title, URL, Line, Doubt string }

// MatchIssues returns the issues that match a failure. If one explains it, that one comes first.
func MatchIssues(c *Distinct, issues map[string]ci.Issue) (matches []Match) {
	var ids []string
	own := map[string]int{} // how many occurrences a rule matches by their own lines
	lines := map[string]string{}
	for _, o := range c.Occurrences {
		counted := map[string]bool{}
		for _, m := range o.Known {
			ids = append(ids, m.ID)
			if !m.Elsewhere && !counted[m.ID] {
				own[m.ID]++
				counted[m.ID] = true
			}
			if lines[m.ID] == "" || (!m.Elsewhere && own[m.ID] == 1) {
				lines[m.ID] = m.Line
			}
		}
	}
	for _, id := range names.Distinct(ids) {
		issue := issues[id]
		match := Match{ID: id, Title: issue.Title, URL: issue.URL, Line: lines[id]}
		switch {
		case own[id] == 0:
			match.Doubt = "It matches the same log, but not this failure's own lines."
		case issue.Doubt != "":
			match.Doubt = issue.Doubt + "."
		case own[id] < len(c.Occurrences):
			match.Doubt = fmt.Sprintf("It matches only %d of the %d occurrences.", own[id], len(c.Occurrences))
		case len(matches) > 0 && matches[0].Doubt != "":
			matches = slices.Insert(matches, 0, match)
			continue
		}
		matches = append(matches, match)
	}
	return matches
}
