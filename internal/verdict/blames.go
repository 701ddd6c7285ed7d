package verdict

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/digest"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/names"
	"github.com/hlx-ci/hlx/internal/patch"
)

func (f *facts) blame(because string) *Verdict {
	return &Verdict{Attribution: ThisChange, Because: strings.TrimSpace(because + " " + f.describeGreen()), Next: f.nextStep()}
}

func wasWritten(f *facts) *Verdict {
	if f.link.strength < written || f.base().Outcome == SameError {
		return nil
	}
	v := f.blame(f.link.reason)
	v.IsFinal = f.Failure.Test == "" && f.baseLacksIt()
	return v
}

// mayBlame is true if the base is green for the job, and nothing shows the failure without this change.
func (f *facts) mayBlame() bool {
	return f.baseLacksIt() && f.isBaseTested() && !f.isSeenElsewhere() && (f.link.strength >= named || !f.mayBeOld())
}

// mayBeOld is true if something hints that the failure happens without this change, though nothing proves it.
func (f *facts) mayBeOld() bool {
	issue, isNamed := f.e.Mentions[f.Failure.Test]
	isTracked := isNamed && (saysFlaky.MatchString(issue.Title) || f.test().IsNamedIn(issue.Title)) || f.trustedMatch() >= 0
	return isTracked || slices.ContainsFunc(f.before, Observation.isLost) || slices.ContainsFunc(f.others, func(seen Observation) bool { return seen.AtOtherLine })
}

var (
	saysFlaky    = regexp.MustCompile(`(?i)flak|intermittent|unstable|sometimes|occasional|random`)
	saysLate     = regexp.MustCompile(`(?i)time ?out|timed out|deadline|connection (?:refused|reset)|address already in use|\b50[234] (?:Serv|Bad|Gate)`)
	saysOutdated = regexp.MustCompile(`(?i)removed|deprecated|expired|no longer`)
)

// mayBeChance is true of a test that has lost a race with time just once. That needs more than an edit nearby.
func (f *facts) mayBeChance() bool {
	isOnce := f.repeats() == 0 && !f.e.failsInEveryJob(f.Occurrence)
	return IsTest(f.Failure.Finding) && saysLate.MatchString(f.text()) && len(f.episodes()) == 0 && isOnce
}

// mayBeUpstream is true of an error such as a new release of a dependency gives, where the branch has not run for long enough to miss one.
func (f *facts) mayBeUpstream() bool {
	return !f.isBaseFresh() && (f.link.isManifest || saysMissing.MatchString(f.text()) || saysOutdated.MatchString(f.text()))
}

func isLinked(f *facts) *Verdict {
	link := f.link
	if link.strength >= named && f.base().Outcome == OtherError && f.Failure.File != "" && !f.isSeenElsewhere() && !f.mayHaveMoved() {
		return f.blame(link.reason + " " + f.describeBranch())
	}
	if link.strength == unlinked && f.Failure.Guessed && f.fault() == noFault {
		link = f.linkByOwnLines()
		if f.base().Outcome == OtherError && link.strength > unlinked && !f.isSeenElsewhere() {
			return f.blame(link.reason + " " + f.base().Run.Name + " fails too, but without those lines.")
		}
	}
	// A name that the change made up or took away is missing whatever the branch did meanwhile.
	isNew := f.Failure.Category == classify.BuildFailure || f.fault() != noFault && f.nearest() < 0
	isMissing := link.strength >= named && isNew && (f.e.HasRest || !f.e.HasBranch) && f.base().Outcome != Unread && !f.isSeenElsewhere()
	switch {
	case link.strength == unlinked || f.fault() == remoteFault && f.repeats() == 0 && link.strength == named:
		return nil
	case f.hasPassed() && (link.strength < edited || f.e.Change.Kind == ci.OwnCommit):
		return nil
	case isMissing || f.mayBlame() && (link.strength > related || !f.mayBeChance() && !f.mayBeUpstream()):
		return f.blame(link.reason)
	}
	return nil
}

// mayHaveMoved is true of a test that has the same error at the base, in another file.
func (f *facts) mayHaveMoved() bool {
	theirs, ours := f.base().Failure, f.Failure
	return theirs != nil && names.Base(theirs.File) != names.Base(ours.File) &&
		framePath.ReplaceAllString(theirs.Message, "") == framePath.ReplaceAllString(ours.Message, "")
}

// breaksCompiling needs no closer link, since the same compiler gives the same code the same errors.
func breaksCompiling(f *facts) *Verdict {
	if !f.IsCompileError() || !f.e.HasRest || !f.e.Patch.CompilesWith(f.Failure.File) || !f.mayBlame() || !f.isBaseFresh() {
		return nil
	}
	return f.blame("It is a new error in code that this change compiles with.")
}

// hasPassed is true if the same code has also passed.
func (f *facts) hasPassed() bool {
	return slices.ContainsFunc(f.sameCode, f.provesPass) && !f.IsCompileError()
}

// linkByOwnLines looks at the errors and the last lines of the step that the base's run lacks.
func (f *facts) linkByOwnLines() link {
	const lastLines = 5
	if f.Digest == nil {
		return link{}
	}
	lines := f.Digest.Open
	if base := f.base(); base.Outcome.Failed() {
		theirs := digestAt(base.Run, f.At)
		if theirs == nil {
			return link{}
		}
		lines = f.Digest.Without(theirs)
	} else {
		lines = slices.Concat(lines, f.Digest.End[max(len(f.Digest.End)-lastLines, 0):])
	}
	return linkByLines(f.e.Patch, lists.Keep(lines, func(l digest.Line) bool { return l.IsError || len(patch.Words(l.Text)) == 1 }))
}

func passedInEarlierPush(f *facts) *Verdict {
	for _, seen := range lists.Keep(f.pushes, f.provesPass) {
		since := seen.Other.Since
		isCause := since != nil && !since.Incomplete && (since.MayChangeBehavior() || f.concernsDocs(since))
		isBaseFine := f.mayBlame() || f.nearest() < 0 && !f.isSeenElsewhere()
		if seen.Other.IsOnBase && isCause && isBaseFine && f.fault() <= localFault && !f.hasPassed() && !f.mayBeChance() {
			return f.blame(fmt.Sprintf("It passed on the same base in %s, before the commits since %.10s.", seen.Run.Name, seen.Run.Head()))
		}
	}
	return nil
}

// flakedInAnotherJob is true if the same code has both passed and had the failure there.
func (f *facts) flakedInAnotherJob() bool {
	return slices.ContainsFunc(f.of.Occurrences, func(other *Occurrence) bool {
		return other.Run == f.Run && other != f.Occurrence && f.e.see(other, f.e.SameCode, other.At).Count(Outcome.Passed) > 0
	})
}

// alwaysFails needs other pull requests to have been looked at, since a fault outside fails every try too.
func alwaysFails(f *facts) *Verdict {
	isOutside := f.fault() == remoteFault || f.fault() > localFault && !f.passedMeanwhile() && f.repeats() < 2
	isUnrelated := len(f.e.Patch.Files) > 0 && !f.e.Patch.MayChangeBehavior() || f.e.Patch.EditsOnlyOtherLanguages(f.Failure.File)
	switch {
	case !f.e.HasRest || isOutside || isUnrelated || f.hasPassed() || slices.ContainsFunc(f.others, Observation.isLost):
		return nil
	case !f.mayBlame() || !f.isBaseFresh() || f.flakedInAnotherJob():
		return nil
	case f.sameCode.Count(isSameError) > 0:
		return f.blame(fmt.Sprintf("It failed in all %d tries of this code.", 1+f.sameCode.Count(isSameError)))
	case f.fault() == noFault && f.e.failsInEveryJob(f.Occurrence):
		return f.blame("It fails in every job that ran it.")
	}
	return nil
}
