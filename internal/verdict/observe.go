package verdict

import (
	"regexp"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/report"
)

// An Outcome is what became of a failure's test, work item or step in another run.
type Outcome int

// The outcomes, from the one that says least to the one that says most.
const (
	NotRun Outcome = iota // or not reached, since what holds it failed
	Unread
	Skipped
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
	Outcome Outcome
	// Proof is true if it passed in this very job, in at least one try. Without
	// it, a pass may be that of a job or a report with the same name.
	Proof bool
}

// Merge joins observations of one run, and keeps the outcome that says most.
func Merge(run *ci.Run, all ...Observation) Observation {
	merged := Observation{Run: run}
	for _, o := range all {
		if o.Outcome > merged.Outcome {
			merged.Outcome = o.Outcome
		}
		merged.Proof = merged.Proof || o.Proof
	}
	return merged
}

// Observe is the only comparison of two runs. It looks at the test's own result in the other
// run, and then at the same part of the same job. A job's result never stands in for a part's.
func Observe(other *ci.Run, f classify.Finding, at ci.Location) Observation {
	inPart := observeJobs(other, f, at)
	if !IsTest(f) || (at.Report.Key == "" && !at.Anywhere) {
		return inPart
	}
	reports := lists.Keep(other.Reports, func(r ci.Report) bool { return r.Key == at.Report.Key })
	seen := Series(lists.Map(reports, func(r ci.Report) Observation { return observeReport(r, f, at) }))
	inPart.Proof = inPart.Proof && seen.Count(func(o Outcome) bool { return o != NotRun && !o.Passed() }) == 0
	inReports := Merge(other, seen...)
	decided := inReports.Outcome == Skipped || slices.ContainsFunc(reports, func(r ci.Report) bool { return !r.Guessed })
	if decided && inPart.Outcome != SameError {
		inReports.Proof = inReports.Proof || (inReports.Outcome.Passed() && inPart.Proof)
		return inReports
	}
	return Merge(other, inReports, inPart)
}

func observeJobs(other *ci.Run, f classify.Finding, at ci.Location) Observation {
	jobs := lists.Keep(other.Jobs, func(job *ci.Job) bool { return job.Key == at.Job || at.Anywhere })
	seen := observeParts(jobs, f, at)
	if len(seen) == 0 && len(other.Gaps) > 0 {
		return Observation{Run: other, Outcome: Unread}
	}
	merged := Merge(other, seen...)
	// A job's time limit falls in whichever step is running, so only a job that passed shows that it can be met.
	mayHaveMoved := isTimeLimit(f, at) && slices.ContainsFunc(jobs, func(job *ci.Job) bool { return job.Result != ci.Passed })
	merged.Proof = merged.Outcome.Passed() && !at.Ambiguous && !mayHaveMoved
	return merged
}

func observeParts(jobs []*ci.Job, f classify.Finding, at ci.Location) (seen Series) {
	for _, job := range jobs {
		for _, part := range job.Parts {
			isWanted := part.Key == at.Part
			if at.Anywhere {
				isWanted = part.Result != ci.Passed
			}
			if isWanted && job.Key != "" {
				seen = append(seen, Observation{Outcome: outcomeInPart(part, f)})
			}
		}
	}
	return seen
}

func outcomeInPart(part *ci.Part, f classify.Finding) Outcome {
	switch {
	case slices.ContainsFunc(part.Failures, func(other ci.Failure) bool { return isSame(f, other.Finding) }):
		return SameError
	case part.Result == ci.Unread || part.LogUnread:
		return Unread
	case slices.ContainsFunc(part.Failures, func(other ci.Failure) bool { return IsTest(f) && report.SameName(f.Test, other.Test) }):
		return OtherError
	case part.Result == ci.Passed && IsTest(f):
		return InferredPass
	case part.Result == ci.Passed:
		return Passed
	case part.Result == ci.Failed && !IsTest(f):
		return OtherError
	}
	return NotRun
}

func observeReport(r ci.Report, f classify.Finding, at ci.Location) Observation {
	isNamed := func(test string) bool { return report.SameName(f.Test, test) }
	isOwn := !r.Guessed && !at.Report.Shared
	// A branch gains and loses tests, so its report may be a little smaller. One commit has one set of them.
	isWhole := r.Total >= at.Report.Total*9/10 && r.Result != ci.Cancelled && !slices.Contains(r.FailedParts, at.Part)
	switch {
	case slices.ContainsFunc(r.Failures, func(other classify.Finding) bool { return isSame(f, other) }):
		return Observation{Outcome: SameError}
	case slices.ContainsFunc(r.Failures, func(other classify.Finding) bool { return isNamed(other.Test) }):
		return Observation{Outcome: OtherError}
	case r.Result == ci.Unread:
		return Observation{Outcome: Unread}
	case slices.ContainsFunc(r.Passed, isNamed):
		return Observation{Outcome: Passed, Proof: isOwn}
	case slices.ContainsFunc(r.Skipped, isNamed):
		return Observation{Outcome: Skipped}
	case isWhole && !r.ListsPasses && !r.Guessed:
		return Observation{Outcome: InferredPass, Proof: isOwn && r.Result == ci.Passed && r.Total >= at.Report.Total}
	}
	return Observation{}
}

func isTimeLimit(f classify.Finding, at ci.Location) bool {
	return f.Category == classify.Timeout && at.Kind == ci.Step
}

var comparedValue = regexp.MustCompile(`(?im)^\W*(?:expected|actual|but was):\s*(-?\d{1,3})\s*$`)

// isSame also compares the small numbers of an assertion, which a signature leaves out.
func isSame(a, b classify.Finding) bool {
	if a.Signature != b.Signature {
		return false
	}
	values := func(f classify.Finding) []string {
		return lists.Map(comparedValue.FindAllStringSubmatch(strings.Join(f.Evidence, "\n"), 2), func(m []string) string { return m[1] })
	}
	ours, theirs := values(a), values(b)
	return len(ours) != len(theirs) || slices.Equal(ours, theirs)
}
