package verdict

import (
	"slices"

	"github.com/hlx-ci/hlx/internal/ci"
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
