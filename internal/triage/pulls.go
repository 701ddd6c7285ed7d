package triage

import (
	"context"
	"fmt"
	"slices"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/verdict"
)

// witnesses is what a pipeline's other runs say of the branch's latest streak. A pull request is built with the branch's code.
type witnesses struct {
	// The pull requests that had it during the streak, and before or after it while the branch was passing.
	before, during, after      map[string]bool
	failedDuring, passedDuring int // runs of pull requests
	failedApart, passedApart   int // all runs at other times
	hadItBefore, hadItAfter    bool
	hadStreakBefore            bool // the branch had one
}

func (w *Window) witnesses(t *trouble, p pipeline, s standing) witnesses {
	found := witnesses{before: map[string]bool{}, during: map[string]bool{}, after: map[string]bool{}}
	var waiting []string // pull requests that had it since the branch's last result, which was a pass
	isRed := false
	for i, e := range slices.Backward(w.Entries) {
		seen := t.series[i]
		failed := isSame(seen.Outcome) || seen.Flaked
		if e.pipeline() != p || !failed && !seen.Outcome.Passed() {
			continue
		}
		isBefore := s.lastPass != nil && !e.Created.After(s.lastPass.Created)
		isAfter := s.nextPass != nil && e.Created.After(s.nextPass.Created)
		switch {
		case (isBefore || isAfter) && failed:
			found.failedApart++
			found.hadItBefore, found.hadItAfter = found.hadItBefore || isBefore, found.hadItAfter || isAfter
		case isBefore || isAfter:
			found.passedApart++
		case e.isOfBranch():
		case isSame(seen.Outcome):
			found.failedDuring, found.during[e.Change] = found.failedDuring+1, true
		case e.Created.After(s.firstFailure.Created):
			found.passedDuring++
		}
		switch {
		case e.isOfBranch():
			// An earlier streak explains the pull requests of its own time.
			if isRed = isSame(seen.Outcome); !isRed {
				for _, change := range waiting {
					found.before[change] = true
				}
			}
			waiting, found.hadStreakBefore = nil, found.hadStreakBefore || isRed && isBefore
		case failed && isAfter:
			found.after[e.Change] = true
		case failed && isBefore && !isRed:
			waiting = append(waiting, e.Change)
		}
	}
	return found
}

// showFlake is true if the streak may be a flake's doing. retried says that some run passed when it was run again.
func (v witnesses) showFlake(course verdict.Course, s standing, retried bool) bool {
	isOnce := course.Length == 1
	passedAsItWas := isOnce && s.nextPass != nil && s.nextPass.Commit == s.firstFailure.Commit
	// One pull request before the streak may be the one that brought it.
	struckBefore := len(v.before) > 1 || len(v.before) == 1 && v.hadStreakBefore
	if !course.HasFlaked && !retried && !passedAsItWas && !struckBefore && len(v.after) < 2 && !(isOnce && len(v.after) > 0) {
		return false
	}
	streak, chances := course.Length, 1
	if v.failedDuring >= 3*v.passedDuring {
		streak += len(v.during)
	}
	if !course.Ongoing {
		chances = s.results
	}
	return v.hadItBefore && v.hadItAfter || !verdict.IsUnlikely(streak, v.failedApart, v.passedApart, chances)
}

// standingInPulls is for a failure that the branch has not had. Where the branch has not run it since, pull requests stand in.
func (w *Window) standingInPulls(t *trouble, p pipeline, branch track) standing {
	const enoughInARow = 3
	pulls := w.track(t, p, false)
	if course := pulls.course(); course.Length >= enoughInARow && !course.ComesAndGoes {
		streak := lists.Keep(pulls.entries[course.Last:course.First+1], func(e *Entry) bool { return t.sightings[e] != nil })
		began, ended := pulls.entries[course.First].Created, pulls.entries[course.Last].Created
		passedMeanwhile := slices.ContainsFunc(branch.series, func(seen verdict.Observation) bool {
			return seen.Outcome.Passed() && seen.Run.Created.After(began) && (course.Ongoing || seen.Run.Created.Before(ended))
		})
		switch inARow := len(changes(streak)); {
		case passedMeanwhile || inARow < enoughInARow:
		case course.Ongoing:
			return standing{state: Broken, because: fmt.Sprintf("It failed in each of the last %d pull requests, and %s has not run it since.", inARow, w.Branch)}
		case inARow > enoughInARow || branch.series.Count(verdict.Outcome.Passed) == 0:
			return standing{state: Fixed, because: fmt.Sprintf("It failed in %d pull requests in a row, and has passed since.", inARow)}
		}
	}
	if t.first().IsExact() && t.first().Failure.Category != classify.BuildFailure {
		return standing{state: Flaky, because: fmt.Sprintf("It failed in %d pull requests, and in no %s run.", len(changes(t.seen)), w.Branch)}
	}
	return standing{state: Own}
}

// isOwnDoing is true of a seeming flake in a few pull requests, if all but one of them edit what fails.
func (w *Window) isOwnDoing(ctx context.Context, t *trouble) bool {
	const few = 4
	unexplained := changes(t.seen)
	isRetried := slices.ContainsFunc(t.series, func(seen verdict.Observation) bool { return seen.Flaked })
	if t.state != Flaky || t.firstFailure != nil || isRetried || len(unexplained) > few {
		return false
	}
	for _, e := range t.seen {
		if unexplained[e.Change] && e.PullRequest > 0 && e.Repo != "" {
			edits, _ := w.Host.Patch(ctx, e.Repo, e.PullRequest) // without it, the failure stays listed
			if _, rank := t.sightings[e].occurrences[0].TouchedBy(edits); rank > 0 {
				delete(unexplained, e.Change)
			}
		}
	}
	return len(unexplained) < 2
}
