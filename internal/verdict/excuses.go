package verdict

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/patch"
)

// trustedMatch returns the place of one among the failure's matches, or -1.
func (f *facts) trustedMatch() int {
	return slices.IndexFunc(f.Failure.Known, func(m classify.KnownMatch) bool { return !m.Elsewhere && f.e.Issues[m.ID].Doubt == "" })
}

func matchesKnownIssue(f *facts) *Verdict {
	at := f.trustedMatch()
	if at < 0 {
		return nil
	}
	// A rule goes by the words of an error, which the change may cause too, as by asking for a package that does not exist.
	isInput := f.Failure.Test == "" && (f.link.strength > unlinked || f.e.Patch.Incomplete || f.fault() == lastingFault && f.e.Patch.MayEditInputs(f.commands()))
	isSuspect := f.mayBeOwn() || f.link.strength >= named || isInput || f.lineAfterFault() != nil
	if isSuspect && failsAtBase(f) == nil {
		return nil
	}
	// A change of the code under test can make a known flake steady.
	mayBeSteady := f.link.strength > unlinked && (f.jobCount() > 1 || len(f.Run.Attempts) > 0)
	if mayBeSteady && f.baseLacksIt() && !f.isSeenElsewhere() && (f.failedTries() > 1 || f.e.failsInEveryJob(f.Occurrence)) {
		return nil
	}
	because := "It matches the known issue " + f.Failure.Known[at].ID + "."
	return &Verdict{Attribution: Known, Because: because, Next: "Nothing to fix here. Run it again if it must be green.", IsFinal: !mayBeSteady}
}

func diedOfPassingFault(f *facts) *Verdict {
	if f.fault() < remoteFault {
		return nil
	}
	// A change can starve its runner, which shows in its other pushes.
	lostRunner := f.fault() == machineFault && f.At.Kind == ci.Step
	return f.diedOfFault(len(f.Run.Attempts) == 0 && !lostRunner || f.fault() == billingFault)
}

func diedOfLastingFault(f *facts) *Verdict {
	if f.fault() != lastingFault {
		return nil
	}
	return f.diedOfFault(f.e.HasBranch && len(f.Run.Attempts) == 0)
}

func (f *facts) diedOfFault(isFinal bool) *Verdict {
	if f.doubtOfFault() != "" {
		return nil
	}
	because := f.Failure.Infrastructure
	if because == "" {
		because = "The step died because a machine, network or service failed."
	}
	return &Verdict{Attribution: Infrastructure, Because: because, Next: f.nextStep(), IsFinal: isFinal}
}

func failsAtBase(f *facts) *Verdict {
	base, branch := f.base(), f.e.Change.Branch
	if base.Outcome != SameError {
		return nil
	}
	// A commit that no run has tested may have mended it, and this change may undo that.
	if since := base.Other.Since; !base.Other.IsOnBase && (since == nil || f.mayUndo(since)) {
		return nil
	}
	// Silence says little, so it must be steady, and come from a script that the change leaves alone.
	if f.Failure.Silent && (f.before[f.nearest()+1:].firstResult() != SameError || f.e.Patch.MayEditInputs(f.commands())) {
		return nil
	}
	v := &Verdict{Attribution: Preexisting, Next: "Not caused by this change. ", IsFinal: f.e.Change.Kind != ci.OwnCommit, excuse: &base}
	v.Because = fmt.Sprintf("%s has the same error in %s, %s.", branch, base.Run.Name, f.describeBase())
	switch {
	case len(f.after) > 0 && f.after[0].seemsPassed():
		v.Because += " Its latest run passed."
		v.Next += "Start a new build to pick up any fix: running this one again will not."
	case f.Failure.Category == classify.BuildFailure:
		v.Next += "Once " + branch + " is fixed, start a new build."
	default:
		v.Next += "No known issue tracks it yet: file one with hlx known-issue draft."
	}
	return v
}

func (f *facts) mayUndo(since *patch.Patch) bool {
	if since.Incomplete || f.e.Patch.Incomplete {
		return f.link.strength > unlinked
	}
	return f.e.Patch.SharesFile(since) || f.link.strength > unlinked && f.linkTo(since).strength > unlinked
}

func passedOnSameCode(f *facts) *Verdict {
	if len(f.sameCode)+len(f.pushes)+f.Failure.RetryPasses == 0 || f.mayBeOwn() || f.IsCompileError() {
		return nil
	}
	v := &Verdict{Attribution: Flaky, Next: "Run it again. This change may still be what made it flaky; if not, file an issue with hlx known-issue draft.", IsFinal: true}
	if f.Failure.RetryPasses >= max(f.Failure.Count, 1) {
		v.Because = "It passed on the same commit and job in a rerun of the test."
		return v
	}
	for _, seen := range lists.Keep(f.sameCode, f.provesPass) {
		v.Because, v.excuse = "It passed on the same code and in the same job in "+seen.Run.Name+".", &seen
		return v
	}
	for _, seen := range lists.Keep(f.pushes, f.provesPass) {
		if since := seen.Other.Since; seen.Other.IsOnBase && since != nil && since.OnlyDocs() && !f.concernsDocs(since) && f.linkTo(since).strength == unlinked {
			v.Because, v.excuse = "It passed in the same job in "+seen.Run.Name+", and only documentation has changed since.", &seen
			return v
		}
	}
	return nil
}

// provesPass infers a test's pass from its step's only if that step is known to have run as many tests.
func (f *facts) provesPass(seen Observation) bool {
	if !seen.Proof || seen.Outcome != InferredPass {
		// A script may check nothing on another event.
		isAlike := IsTest(f.Failure.Finding) || seen.Run.IsAttempt || seen.Run.Event == f.Run.Event
		return seen.Proof && isAlike
	}
	mayChoose := !seen.Run.IsAttempt && (seen.Run.Head() != f.Run.Head() || seen.Run.Event != f.Run.Event)
	if f.Run.ReportsUnread || mayChoose && slices.ContainsFunc(f.commands(), selectsTests.MatchString) {
		return false
	}
	out, mustCheck := f.logOfPass(seen)
	logs := f.e.Logs[out]
	return !mustCheck || len(logs) > 0 && logs[0] != nil && !logs[0].RanFewerTests(f.Digest)
}

// logOfPass returns the log that shows whether a step which passed had run the test, if nothing else does.
func (f *facts) logOfPass(seen Observation) (out Output, mustCheck bool) {
	isOfStep := seen.Proof && seen.Outcome == InferredPass && f.At.Kind != ci.WorkItem && !f.e.hasReport(f.At)
	return Output{seen.Run, f.At.Job, f.At.Part}, isOfStep && f.Digest != nil
}

// LogsOfPasses returns those that may show a test to have passed on the same code, or in an earlier push.
func (e *Evidence) LogsOfPasses(o *Occurrence) (missing []Output) {
	f := e.factsOf(o)
	for _, seen := range slices.Concat(f.sameCode, f.pushes) {
		out, mustCheck := f.logOfPass(seen)
		if _, isAsked := e.Logs[out]; mustCheck && !isAsked && (seen.Other.IsOnBase || seen.Run.IsAttempt) {
			missing = append(missing, out)
		}
	}
	return missing
}

var selectsTests = regexp.MustCompile(`(?i)affected|changed|--since|testmon|--related|findRelated|impacted`)

func flakesOnBranch(f *facts) *Verdict {
	flakes := f.comesAndGoes()
	if len(flakes) == 0 || f.mayBeOwn() || f.IsCompileError() || f.Failure.Silent || f.link.strength >= named || relands.MatchString(f.e.Change.Title) {
		return nil
	}
	if !f.e.HasRest || f.jobCount() > f.usualJobs(slices.Concat(f.e.After, f.e.Before)) || f.chanceOnBranch() < likely {
		return nil
	}
	timeline := lists.Keep(slices.Concat(f.after, f.before), f.mayHaveRun)
	if slices.ContainsFunc(timeline, Observation.isLost) { // and may show them to be something else
		return nil
	}
	because := fmt.Sprintf("It comes and goes on %s: the same error struck %s in the %s around the base.",
		f.e.Change.Branch, english.Count(len(flakes), "time"), english.Count(len(timeline), "run"))
	const next = "Not caused by this change. Run it again. No known issue tracks it yet: file one with hlx known-issue draft."
	return &Verdict{Attribution: Preexisting, Because: because, Next: next, excuse: &flakes[len(flakes)-1].first}
}

func failsInOtherPulls(f *facts) *Verdict {
	if len(f.others) == 0 || !f.IsExact() || f.mayBeOwn() || f.link.strength >= named || relands.MatchString(f.e.Change.Title) {
		return nil
	}
	witnesses := f.witnesses()
	if len(witnesses) == 0 || slices.ContainsFunc(f.others, Observation.isLost) {
		return nil
	}
	oldest := slices.Min(lists.Map(witnesses, func(seen Observation) int64 { return seen.Run.ID }))
	passes := lists.Count(f.others, func(seen Observation) bool { return seen.seemsPassed() && seen.Run.ID > oldest })
	if !f.e.HasRest || chance(len(witnesses), len(witnesses)+passes, f.repeats()) < likely {
		return nil
	}
	numbers := lists.Map(witnesses, func(seen Observation) string { return fmt.Sprint("#", seen.Other.Change.Number) })
	because := "Unrelated pull requests had the same error at about the same time: " + english.Some(numbers, 3) + "."
	return &Verdict{Attribution: Preexisting, Because: because, Next: "Not caused by this change. No known issue tracks it yet: file one with hlx known-issue draft.", excuse: &witnesses[0]}
}
