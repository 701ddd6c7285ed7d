package verdict

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/digest"
	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/names"
	"github.com/hlx-ci/hlx/internal/patch"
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

// Clears is true of an attribution that says the change is not at fault.
func (a Attribution) Clears() bool { return a != ThisChange && a != Unexplained }

// A Verdict is an attribution, with its grounds and what to do about it.
type Verdict struct {
	Attribution   Attribution
	Because, Next string
	// IsFinal is true if no other run could change it.
	IsFinal bool
	excuse  *Observation // the failure or the pass elsewhere that clears it
}

// Wrongly clearing a change is the worst mistake here. So each rule needs evidence of its
// own, and whatever is missing or in doubt leaves a failure unexplained.
var (
	excuses = []func(*facts) *Verdict{
		matchesKnownIssue, diedOfPassingFault, failsAtBase, passedOnSameCode, flakesOnBranch, diedOfLastingFault, failsInOtherPulls,
	}
	blames = []func(*facts) *Verdict{wasWritten, isLinked, breaksCompiling, passedInEarlierPush, alwaysFails}
)

// Judge returns the verdict of the first rule that holds, for one failure in one job.
func (e *Evidence) Judge(o *Occurrence) Verdict {
	if o.Failure.Unnamed {
		const because = "Without their names, these failures cannot be compared with other runs."
		return Verdict{Attribution: Unexplained, Because: because, Next: "Read the log for them, or publish a test report.", IsFinal: true}
	}
	f := e.factsOf(o)
	v := f.firstOf(excuses)
	if v == nil || e.Change.Gap != "" {
		v = f.firstOf(blames)
	}
	if v == nil {
		v = f.unexplained()
	}
	if len(e.Onsets) > 0 && v.Attribution != Flaky && v.Attribution != Infrastructure {
		v.Because += f.describeOnset()
	}
	return *v
}

// facts is what the rules share.
type facts struct {
	*Occurrence
	e                                       *Evidence
	link                                    link
	before, after, others, sameCode, pushes Series
	knownEpisodes                           []episode // nil until they are needed
}

func (e *Evidence) factsOf(o *Occurrence) *facts {
	if o.linkedTo != e.Patch {
		o.link, o.linkedTo = o.linkTo(e.Patch), e.Patch
	}
	f := &facts{Occurrence: o, e: e, link: o.link}
	if !o.IsComparable() || !e.HasBranch {
		return f
	}
	// They are seen together, so that a value which varies among any of them may differ.
	job := e.shardsOf(o)
	seen := e.see(o, slices.Concat(e.After, e.Before, e.Others), job...)
	f.after, f.before, f.others = seen[:len(e.After)], seen[len(e.After):][:len(e.Before)], seen[len(seen)-len(e.Others):]
	f.sameCode, f.pushes = e.see(o, e.SameCode, job...), e.see(o, e.Pushes, job...)
	if f.link.strength == written && o.Failure.Test != "" && f.before.Count(Outcome.Failed) > 0 {
		f.link = o.linkOfOldTest(e.Patch)
	}
	if byWorkflow := f.linkByWorkflow(); byWorkflow.strength > f.link.strength {
		f.link = byWorkflow
	}
	return f
}

func (f *facts) firstOf(rules []func(*facts) *Verdict) *Verdict {
	for _, rule := range rules {
		if v := rule(f); v != nil {
			return v
		}
	}
	return nil
}

// mayBeOwn is true if the change edits the failing test or line, or if that cannot be told.
func (f *facts) mayBeOwn() bool {
	p := f.e.Patch
	return f.link.strength >= edited || p.MayEdit(f.Failure.File) || f.Failure.Test != "" && p.MayEditTest(f.test())
}

// isCompileError is true of what the same code gives every time.
func (f *facts) isCompileError() bool {
	return f.Failure.Category == classify.BuildFailure && f.Failure.File != ""
}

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
		v.Next += "No known issue tracks it yet: file one."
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
	if len(f.sameCode)+len(f.pushes)+f.Failure.RetryPasses == 0 || f.mayBeOwn() || f.isCompileError() {
		return nil
	}
	v := &Verdict{Attribution: Flaky, Next: "Run it again. This change may still be what made it flaky; if not, file a known issue.", IsFinal: true}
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
	if len(flakes) == 0 || f.mayBeOwn() || f.isCompileError() || f.Failure.Silent || f.link.strength >= named || relands.MatchString(f.e.Change.Title) {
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
	const next = "Not caused by this change. Run it again. No known issue tracks it yet: file one."
	return &Verdict{Attribution: Preexisting, Because: because, Next: next, excuse: &flakes[len(flakes)-1].first}
}

// failsInOtherPulls takes no guess and no error without a position, since each pull request may break one check on its own.
func failsInOtherPulls(f *facts) *Verdict {
	isExact := !f.Failure.Guessed && (f.Failure.Test != "" || f.Failure.File != "") || f.fault() > localFault
	if len(f.others) == 0 || !isExact || f.mayBeOwn() || f.link.strength >= named || relands.MatchString(f.e.Change.Title) {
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
	return &Verdict{Attribution: Preexisting, Because: because, Next: "Not caused by this change. No known issue tracks it yet: file one.", excuse: &witnesses[0]}
}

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
	if !f.isCompileError() || !f.e.HasRest || !f.e.Patch.CompilesWith(f.Failure.File) || !f.mayBlame() || !f.isBaseFresh() {
		return nil
	}
	return f.blame("It is a new error in code that this change compiles with.")
}

// hasPassed is true if the same code has also passed.
func (f *facts) hasPassed() bool {
	return slices.ContainsFunc(f.sameCode, f.provesPass) && !f.isCompileError()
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
