package verdict

import (
	"slices"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/lists"
)

// An Outcome is what became of a failure's test, work item or step in another run.
type Outcome int

// The outcomes, from the one that says least to the one that says most.
const (
	NotRun Outcome = iota // or not reached, since what holds it failed
	Unread
	Skipped
	Absent       // other tests failed where it runs, and it is not among them
	InferredPass // what holds the test passed, but the test has no result of its own
	Passed
	OtherError
	SameError
)

func (o Outcome) Passed() bool { return o == InferredPass || o == Passed }
func (o Outcome) Failed() bool { return o == OtherError || o == SameError }

// An Observation is an outcome in one run.
type Observation struct {
	Run     *ci.Run
	Other   *Other
	At      ci.Location
	Outcome Outcome
	Failure *classify.Finding // what it failed with, if that is known
	// Unasked is true if the run has not been read for it. Flaked is true if it also failed with the same error, in another try.
	Unasked, Flaked bool
	AtOtherLine     bool // and so it is another error, though it reads the same
	// Proof is true if it passed in this very job, in at least one try. Without
	// it, a pass may be that of a job or a report with the same name.
	Proof bool
}

func (o Observation) isSame() bool { return o.Outcome == SameError || o.Flaked }

func (o Observation) mayBeSame() bool {
	return o.Outcome == SameError || o.Outcome == Unread && !o.seemsPassed()
}

// isLost is true of a run that was asked for, and could not be read.
func (o Observation) isLost() bool { return o.Outcome == Unread && !o.Unasked }

// seemsPassed takes the word of a whole run that has not been read.
func (o Observation) seemsPassed() bool {
	return o.Outcome.Passed() || o.Unasked && o.Run.Result == ci.Passed
}

func isSameError(o Outcome) bool { return o == SameError }

// A Series is observations in several runs, newest first.
type Series []Observation

// Count returns how many have such an outcome.
func (s Series) Count(is func(Outcome) bool) int {
	return lists.Count(s, func(o Observation) bool { return is(o.Outcome) })
}

// firstResult passes over the runs that did not run it.
func (s Series) firstResult() Outcome {
	for _, o := range s {
		if o.Outcome != NotRun && o.Outcome != Skipped {
			return o.Outcome
		}
	}
	return NotRun
}

// Merge joins observations of one run, and keeps the outcome that says most.
func Merge(run *ci.Run, all ...Observation) Observation {
	merged := Observation{Run: run}
	for _, o := range all {
		if o.Outcome > merged.Outcome {
			merged.Outcome, merged.Failure, merged.At = o.Outcome, o.Failure, o.At
		}
		merged.Proof = merged.Proof || o.Proof
	}
	return merged
}

// Observe is the only comparison of two runs. It looks at the test's own result in the other
// run, and then at the same part of the same job. A job's result never stands in for a part's.
func (o *Observer) Observe(other *ci.Run, f classify.Finding, at ci.Location) Observation {
	inPart := o.observeJobs(other, f, at)
	if !IsTest(f) || (at.Report.Key == "" && !at.Anywhere) {
		return inPart
	}
	reports := lists.Keep(pointersTo(other.Reports), func(r *ci.Report) bool { return r.Key == at.Report.Key })
	seen := Series(lists.Map(reports, func(r *ci.Report) Observation { return o.observeReport(r, f, at) }))
	inPart.Proof = inPart.Proof && seen.Count(func(seen Outcome) bool { return seen != NotRun && !seen.Passed() }) == 0
	inReports := Merge(other, seen...)
	decided := inReports.Outcome == Skipped || slices.ContainsFunc(reports, func(r *ci.Report) bool { return !r.Guessed })
	if decided && inPart.Outcome != SameError {
		inReports.Proof = inReports.Proof || (inReports.Outcome.Passed() && inPart.Proof)
		return inReports
	}
	return Merge(other, inReports, inPart)
}

func (o *Observer) observeJobs(other *ci.Run, f classify.Finding, at ci.Location) Observation {
	jobs := lists.Keep(other.Jobs, func(job *ci.Job) bool { return job.Key == at.Job || at.Anywhere })
	seen := o.observeParts(jobs, f, at)
	if len(seen) == 0 && len(other.Gaps) > 0 {
		return Observation{Run: other, Outcome: Unread}
	}
	merged := Merge(other, seen...)
	// A job's time limit falls in whichever step is running, so only a job that passed shows that it can be met.
	mayHaveMoved := isTimeLimit(f, at) && slices.ContainsFunc(jobs, func(job *ci.Job) bool { return job.Result != ci.Passed })
	merged.Proof = merged.Outcome.Passed() && !at.Ambiguous && !mayHaveMoved
	return merged
}

func (o *Observer) observeParts(jobs []*ci.Job, f classify.Finding, at ci.Location) (seen Series) {
	for _, job := range jobs {
		for _, part := range job.Parts {
			isWanted := part.Key == at.Part
			if at.Anywhere {
				isWanted = part.Result != ci.Passed
			}
			if isWanted && job.Key != "" {
				seen = append(seen, o.observePart(part, f))
			}
		}
	}
	return seen
}

func (o *Observer) observePart(part *ci.Part, f classify.Finding) Observation {
	var failed Observation
	if len(part.Failures) > 0 {
		failed = o.ofPart(part).find(f)
	}
	if isUnread := part.Result == ci.Unread || part.LogUnread; failed.Outcome == SameError || failed.Outcome == OtherError && !isUnread {
		return failed
	}
	return Observation{Outcome: outcomeOfPart(part, f)}
}

// outcomeOfPart is for a part that does not name the failure or its test.
func outcomeOfPart(part *ci.Part, f classify.Finding) Outcome {
	switch {
	case part.Result == ci.Unread || part.LogUnread:
		return Unread
	case part.Result == ci.Passed && IsTest(f):
		return InferredPass
	case part.Result == ci.Passed:
		return Passed
	case part.Result == ci.Failed && !IsTest(f):
		return OtherError
	case part.Result == ci.Failed && len(part.Failures) > 0 && !slices.ContainsFunc(part.Failures, func(other ci.Failure) bool { return !IsTest(other.Finding) }):
		return Absent
	}
	return NotRun
}

func (o *Observer) observeReport(r *ci.Report, f classify.Finding, at ci.Location) Observation {
	results := o.ofReport(r)
	isOwn := !r.Guessed && !at.Report.Shared
	// A branch gains and loses tests, so its report may be a little smaller. One commit has one set of them.
	isWhole := r.Total >= at.Report.Total*9/10 && r.Result != ci.Cancelled && !slices.Contains(r.FailedParts, at.Part)
	switch failed := results.find(f); {
	case failed.Outcome != NotRun:
		return failed
	case r.Result == ci.Unread:
		return Observation{Outcome: Unread}
	case results.passed.Has(f.Test):
		return Observation{Outcome: Passed, Proof: isOwn}
	case results.skipped.Has(f.Test):
		return Observation{Outcome: Skipped}
	case results.failsOtherRows(f) && !r.Guessed:
		return Observation{Outcome: Absent}
	case isWhole && !r.ListsPasses && !r.Guessed:
		return Observation{Outcome: InferredPass, Proof: isOwn && r.Result == ci.Passed && r.Total >= at.Report.Total}
	}
	return Observation{}
}

func isTimeLimit(f classify.Finding, at ci.Location) bool {
	return f.Category == classify.Timeout && at.Kind == ci.Step
}
