package verdict

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"time"

	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/lists"
)

// nearest returns the place in before of the newest run that may have run the failure's test or step, or -1.
func (f *facts) nearest() int { return slices.IndexFunc(f.before, f.mayHaveRun) }

// mayHaveRun passes over cancelled runs. On Actions, though, a job's time limit ends its run as cancelled too.
func (f *facts) mayHaveRun(seen Observation) bool {
	if seen.Unasked && seen.Run.Result == ci.Cancelled {
		return f.MayCancelRun()
	}
	return seen.Outcome != NotRun && seen.Outcome != Skipped
}

func (f *facts) base() Observation {
	if at := f.nearest(); at >= 0 {
		return f.before[at]
	}
	return Observation{}
}

// Nearest returns the branch's runs, newest first, from the one that decides whether the base has a failure.
// It reports whether that one has been read.
func (e *Evidence) Nearest(o *Occurrence) (runs []*Other, isRead bool) {
	f := e.factsOf(o)
	for _, seen := range lists.Keep(f.before, f.mayHaveRun) {
		runs = append(runs, seen.Other)
	}
	return runs, !f.base().Unasked
}

// baseLacksIt is true if the nearest run got as far as the failure, and does not have it.
func (f *facts) baseLacksIt() bool {
	base, isDiagnostic := f.base(), f.Failure.Test == "" && f.Failure.File != "" && !f.Failure.Guessed
	return base.Outcome.Passed() || base.Outcome == Absent || base.Outcome == OtherError && isDiagnostic
}

// isBaseTested is false if commits that no run has tested lie between the nearest run and the base.
func (f *facts) isBaseTested() bool {
	base := f.base().Other
	return base.IsOnBase || base.Since != nil && !base.Since.MayChangeBehavior() || f.after.Count(Outcome.Passed) > 0
}

// passedMeanwhile is true if another run passed at about the time of this one, or later.
func (f *facts) passedMeanwhile() bool {
	return slices.ContainsFunc(slices.Concat(f.after, f.others), func(seen Observation) bool {
		return seen.seemsPassed() && f.Run.Created.Sub(seen.Run.Created) <= time.Hour
	})
}

// isBaseFresh is false if the world has had time to change since the last pass, as by a release of a dependency.
func (f *facts) isBaseFresh() bool {
	return f.Run.Created.Sub(f.base().Run.Created) <= ci.Lately/2 || f.passedMeanwhile()
}

// An episode is a series of the branch's runs that had the failure, with no pass between them.
type episode struct {
	job         string
	first       Observation
	fix         *Other // the pass that ended it, if any has
	isFlake     bool   // one commit both failed and passed
	mayBeSteady bool
}

// A failure in so many runs in a row is a break, not a flake.
const steadyRuns = 4

func episodesIn(timeline Series, job string) (episodes []episode) {
	open, passed := false, map[string]bool{}
	for _, seen := range timeline {
		passed[seen.Run.Commit] = passed[seen.Run.Commit] || seen.Outcome.Passed() && seen.Run.Commit != ""
	}
	mayHaveFailed := 0 // runs in a row
	for _, seen := range slices.Backward(timeline) {
		if seen.Outcome == SameError || seen.Outcome == Unread && !seen.seemsPassed() && seen.Run.Result != ci.Cancelled {
			mayHaveFailed++
		} else if !open && (seen.seemsPassed() || seen.Outcome == Absent) {
			mayHaveFailed = 0
		}
		if seen.isSame() && !open {
			episodes, open = append(episodes, episode{job: job, first: seen}), true
		}
		if !open {
			continue
		}
		e := &episodes[len(episodes)-1]
		e.isFlake = e.isFlake || seen.isSame() && passed[seen.Run.Commit]
		if e.mayBeSteady = mayHaveFailed >= steadyRuns; seen.Outcome.Passed() {
			e.fix, open, mayHaveFailed = seen.Other, false, 0
		}
	}
	return episodes
}

// episodes returns those of the failure's own job, and then those of the other jobs of its matrix.
func (f *facts) episodes() []episode {
	if f.knownEpisodes == nil {
		f.knownEpisodes = append([]episode{}, f.findEpisodes()...)
	}
	return f.knownEpisodes
}

func (f *facts) findEpisodes() []episode {
	if len(f.after)+len(f.before) == 0 {
		return nil
	}
	episodes := episodesIn(slices.Concat(f.after, f.before), f.At.Job)
	for _, at := range f.e.relatedTo(f.At).siblings {
		episodes = append(episodes, episodesIn(f.e.see(f.Occurrence, slices.Concat(f.e.After, f.e.Before), at), at.Job)...)
	}
	return episodes
}

// Episodes returns the branch's runs in which a failure began or ended. Their commits may explain it.
func (e *Evidence) Episodes(o *Occurrence) (runs []*Other) {
	for _, episode := range lists.Keep(e.factsOf(o).episodes(), func(e episode) bool { return !e.isFlake && !e.mayBeSteady }) {
		if runs = append(runs, episode.first.Other); episode.fix != nil {
			runs = append(runs, episode.fix)
		}
	}
	return runs
}

var (
	reverts = regexp.MustCompile(`(?i)^\W*(?:revert|back ?out|roll ?back)`)
	relands = regexp.MustCompile(`(?i)^\W*(?:re-?(?:apply|land|submit)|revert\W+revert)`)
)

// isBreak is true of an episode that code explains, and which this change may bring back.
func (f *facts) isBreak(e episode) bool {
	explains := func(other *Other) bool {
		if other == nil {
			return false
		}
		isKnown := other.Patch != nil && !other.Patch.Incomplete && !f.e.Patch.Incomplete
		return isKnown && f.e.Patch.SharesFile(other.Patch) || !isKnown && f.link.strength > unlinked
	}
	isReverted := e.fix != nil && reverts.MatchString(e.fix.Run.Title)
	isRead := func(other *Other) bool { return other != nil && other.Patch != nil && !other.Patch.Incomplete }
	wasMended := isRead(e.first.Other) && isRead(e.fix) && e.first.Other.Patch.SharesFile(e.fix.Patch)
	return !e.isFlake && (e.mayBeSteady || isReverted || wasMended || explains(e.first.Other) || explains(e.fix))
}

func (f *facts) flakes() []episode { return slices.DeleteFunc(slices.Clone(f.episodes()), f.isBreak) }

// comesAndGoes returns the branch's flakes that excuse the failure, or none.
func (f *facts) comesAndGoes() []episode {
	flakes := f.flakes()
	own := lists.Keep(flakes, func(e episode) bool { return e.job == f.At.Job })
	if len(own) > 1 || len(own) == 1 && own[0].isFlake {
		return own
	}
	// What has not ended in another job may be a break of that job's own.
	flakes = lists.Keep(flakes, func(e episode) bool { return e.fix != nil })
	wanders := slices.ContainsFunc(flakes, func(e episode) bool { return e.job != flakes[0].job && e.first.Other != flakes[0].first.Other })
	if wanders {
		return flakes
	}
	return nil
}

// usualJobs is in how many jobs of its matrix the failure usually is, in a run that has it. In doubt, that is one.
func (f *facts) usualJobs(runs []*Other) int {
	counts := make([]int, len(runs))
	for _, at := range slices.Concat([]ci.Location{f.At}, f.e.relatedTo(f.At).siblings) {
		for i, seen := range f.e.see(f.Occurrence, runs, at) {
			if seen.isLost() {
				return 1
			} else if seen.isSame() {
				counts[i]++
			}
		}
	}
	counts = slices.Sorted(slices.Values(slices.DeleteFunc(counts, func(n int) bool { return n == 0 })))
	return append(counts, 1)[len(counts)/2]
}

// failedTries counts the failure's own occurrence, and each other try of the change that had it or may have.
func (f *facts) failedTries() int {
	return 1 + lists.Count(f.sameCode, Observation.mayBeSame)
}

// repeats is how often the change has had the failure before this time.
func (f *facts) repeats() int {
	return f.failedTries() - 1 + lists.Count(f.pushes, Observation.mayBeSame)
}

// A flake excuses a failure only if it is this likely to repeat as often. Below unlikely, it is no reason to
// doubt a blame, and it takes more to doubt one for which the patch speaks too.
const likely, unlikelyIfLinked, unlikely = 0.2, 0.125, 0.02

// chance is that of a flake, which struck so many of so many runs, striking so many more times in a row.
func chance(struck, runs, again int) float64 {
	return math.Pow(float64(struck)/float64(max(runs, 1)), float64(again))
}

// chanceOnBranch is that of the branch's flake striking as many tries and jobs as the failure has.
func (f *facts) chanceOnBranch() float64 {
	timeline := lists.Keep(slices.Concat(f.after, f.before), f.mayHaveRun)
	moreJobs := max(f.jobCount()-f.usualJobs(slices.Concat(f.e.After, f.e.Before)), 0)
	return chance(max(lists.Count(timeline, Observation.isSame), 1), len(timeline), f.repeats()+moreJobs)
}

// An Onset is the commits of a branch's last pass and of its first failure after that.
type Onset struct{ Passed, Failed string }

// OnsetOf returns where a failure of the branch's own run began, if that is known.
func (e *Evidence) OnsetOf(o *Occurrence) (Onset, bool) {
	f, failed := e.factsOf(o), o.Run.Commit
	for _, seen := range lists.Keep(f.before, f.mayHaveRun) {
		if seen.Outcome != SameError {
			return Onset{seen.Run.Commit, failed}, e.Change.Kind == ci.OwnCommit && seen.Outcome != Unread
		}
		failed = seen.Run.Commit
	}
	return Onset{}, false
}

func (f *facts) describeOnset() string {
	onset, _ := f.e.OnsetOf(f.Occurrence)
	commits := lists.Map(f.e.Onsets[onset], func(c ci.Commit) string { return fmt.Sprintf("%.10s (%s)", c.ID, c.Title) })
	switch len(commits) {
	case 0:
		return ""
	case 1:
		return " It first shows at " + commits[0] + "."
	}
	return fmt.Sprintf(" It first shows after these %d commits: %s.", len(commits), english.Some(commits, 3))
}

// NoResultIn says that a branch's runs show nothing of a failure.
func NoResultIn(runs int, branch string) string {
	return fmt.Sprintf("There is no result for it in the latest %s.", english.Count(runs, branch+" run"))
}
