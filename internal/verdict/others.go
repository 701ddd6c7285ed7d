package verdict

import (
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/lists"
)

// Sightings returns those of some runs in which the failure's test or step failed, in its job or in another of its matrix.
func (e *Evidence) Sightings(o *Occurrence, runs []*Other) (found []*Other) {
	for _, job := range e.jobsLike(o) {
		for _, seen := range e.see(o, runs, job...) {
			if isIt := seen.isSame() || seen.Outcome == OtherError && IsTest(o.Failure.Finding); isIt && !slices.Contains(found, seen.Other) {
				found = append(found, seen.Other)
			}
		}
	}
	return found
}

// jobsLike returns the locations of the failure's own job, and then those of each other job of its matrix.
func (e *Evidence) jobsLike(o *Occurrence) [][]ci.Location {
	return append([][]ci.Location{e.shardsOf(o)}, slices.Collect(slices.Chunk(e.relatedTo(o.At).siblings, 1))...)
}

// inOtherPulls returns the failure's occurrences in other pull requests, those in its own job first.
func (f *facts) inOtherPulls() (found Series) {
	if len(f.others) == 0 {
		return nil
	}
	for _, job := range f.e.jobsLike(f.Occurrence) {
		found = append(found, lists.Keep(f.e.see(f.Occurrence, f.e.Others, job...), Observation.isSame)...)
	}
	return found
}

// isCopy is true of a pull request that is known to hold some of this change, and so says nothing of whose failure it is.
func (f *facts) isCopy(other *Other) bool {
	own, theirs := f.e.Change, other.Change
	isStacked := theirs.Branch != "" && theirs.Branch != own.Branch
	return isStacked || other.Patch != nil && !other.Patch.Incomplete && !f.e.Patch.Incomplete && f.e.Patch.SharesEdit(other.Patch)
}

func isBot(author string) bool {
	author = strings.ToLower(author)
	return strings.HasSuffix(author, "[bot]") || strings.HasSuffix(author, "-bot") || strings.HasSuffix(author, "robot")
}

// isUnrelated is true of a pull request that shares nothing with this one, and did not cause the failure itself.
func (f *facts) isUnrelated(other *Other) bool {
	theirs := other.Change
	isKnown := theirs.Kind == ci.PullRequest && theirs.Author != "" && f.e.Change.Author != "" && other.Patch != nil
	if !isKnown || other.Patch.Incomplete || f.e.Patch.Incomplete {
		return false
	}
	isStranger := !isBot(theirs.Author) && !strings.EqualFold(theirs.Author, f.e.Change.Author)
	return isStranger && !f.isCopy(other) && f.linkTo(other.Patch).strength == unlinked
}

// witnesses returns the failure in unrelated pull requests, if enough of them have it to excuse this job.
func (f *facts) witnesses() (found Series) {
	for _, seen := range f.inOtherPulls() {
		isRepeat := func(earlier Observation) bool {
			return strings.EqualFold(earlier.Other.Change.Author, seen.Other.Change.Author) || earlier.Other.Patch.SharesEdit(seen.Other.Patch)
		}
		if f.isUnrelated(seen.Other) && !slices.ContainsFunc(found, isRepeat) && !f.wasShedSince(seen) {
			found = append(found, seen)
		}
	}
	own := lists.Keep(found, func(seen Observation) bool { return slices.Contains(f.e.shardsOf(f.Occurrence), seen.At) })
	wanders := slices.ContainsFunc(found, func(seen Observation) bool { return seen.At != found[0].At })
	switch {
	case len(own) > 1:
		return own
	case wanders && f.jobCount() <= f.usualJobs(f.e.Others):
		return found
	}
	return nil
}

// wasShedSince is true if another pull request may only have met a break of the branch, which was mended before the base.
func (f *facts) wasShedSince(seen Observation) bool {
	// Where the change touches what failed, only a run on its own base or a later one shows that it did not bring it back.
	mayBeOlder := f.base().Other == nil || f.base().isLost() || f.base().Run.ID > seen.Run.ID
	passedSince := slices.ContainsFunc(f.others, func(later Observation) bool { return later.seemsPassed() && later.Run.ID > seen.Run.ID })
	isSuspect := f.link.strength > unlinked && mayBeOlder && (f.base().Other != nil || passedSince)
	mayHaveBroken := slices.ContainsFunc(f.before, Observation.isLost) && f.e.Before[0].Run.ID > seen.Run.ID
	return isSuspect || mayHaveBroken || f.wasMendedAfter(seen)
}

// wasMendedAfter is true if the branch had a break with this failure, and mended it between another run and the base.
func (f *facts) wasMendedAfter(seen Observation) bool {
	return slices.ContainsFunc(f.episodes(), func(e episode) bool {
		mayBeBreak := f.isBreak(e) || !e.isFlake && e.first.Other.Run.ID < seen.Run.ID
		return mayBeBreak && e.fix != nil && slices.Contains(f.e.Before, e.fix) && e.fix.Run.ID > seen.Run.ID
	})
}

// isSeenElsewhere is true if the failure has struck without this change, or may have.
func (f *facts) isSeenElsewhere() bool {
	inOther := func(seen Observation) bool { return !f.isCopy(seen.Other) && !f.wasMendedAfter(seen) }
	// The branch may have taken the same edit since.
	cameLater := func(e episode) bool { return slices.Contains(f.e.After, e.first.Other) && !f.isCopy(e.first.Other) }
	mayFlake := len(f.flakes()) > 0 && f.chanceOnBranch() >= map[bool]float64{false: unlikely, true: unlikelyIfLinked}[f.link.strength > unlinked]
	return f.base().Outcome == SameError || mayFlake || slices.ContainsFunc(f.inOtherPulls(), inOther) || slices.ContainsFunc(f.episodes(), cameLater)
}
