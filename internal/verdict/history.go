package verdict

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/lists"
)

// A History is what other runs of one pipeline show of a failure.
type History struct {
	Run       *ci.Run // in which the failure occurred
	Failure   classify.Finding
	Locations []ci.Location
	// FailsAt also has the locations where its test fails with another error.
	FailsAt  []ci.Location
	Observer *Observer
	Branch   string
	OnBranch Series
	OnCommit []Series // other runs and attempts of the same code, for each location that was looked up
	// OtherReports is the test's outcome in each report of Run that does not hold the failure.
	OtherReports Series
}

// A Series is observations in several runs, newest first.
type Series []Observation

// Count returns how many have such an outcome.
func (s Series) Count(is func(Outcome) bool) int {
	return lists.Count(s, func(o Observation) bool { return is(o.Outcome) })
}

// Streaks returns where each streak of failures began, newest first, and whether
// the newest still goes on. A streak is failures with no pass between them.
func (s Series) Streaks(isFailure func(Outcome) bool) (starts []int, ongoing bool) {
	for i, o := range slices.Backward(s) {
		if isFailure(o.Outcome) && !ongoing {
			starts = slices.Insert(starts, 0, i)
		}
		ongoing = isFailure(o.Outcome) || (ongoing && !o.Outcome.Passed())
	}
	return starts, ongoing
}

func isSameError(o Outcome) bool { return o == SameError }

// wasFixed is true if the branch, which has had the failure, had fixed it before this run. The change may then have
// brought it back. A run that could not be read may be one that passed.
func (h *History) wasFixed() bool {
	since := h.OnBranch[:slices.IndexFunc(h.OnBranch, func(o Observation) bool { return o.Outcome == SameError })]
	passes := lists.Keep(since, func(o Observation) bool { return mayBePass(o.Outcome) && o.Run.ID < h.Run.ID })
	streaks, _ := h.OnBranch.Streaks(isSameError)
	isSteadyTest := h.Failure.Test != "" && h.inSeveralJobs() && len(streaks) == 1
	isFixedBuild := h.Failure.Category == classify.BuildFailure && len(passes) >= 1
	return isFixedBuild || (isSteadyTest && len(passes) >= 3)
}

func (h *History) inSeveralJobs() bool {
	return slices.ContainsFunc(h.FailsAt, func(at ci.Location) bool { return at.Job != h.FailsAt[0].Job })
}

// passedIn names, for each location that has one, a run of the same code in which it passed there.
func (h *History) passedIn() (runs []string) {
	// Test results that could not be read may deny a pass that is only inferred.
	isProof := func(o Observation) bool { return o.Proof && (o.Outcome != InferredPass || !h.Run.ReportsUnread) }
	for _, series := range h.OnCommit {
		if i := slices.IndexFunc(series, isProof); i >= 0 {
			runs = append(runs, series[i].Run.Name)
		}
	}
	return runs
}

// FailsInEveryJob is true of a test that failed in several jobs, unless it may have passed in another.
func (h *History) FailsInEveryJob() bool {
	// The jobs' lists of work items show where an item ran, so for one of those only a recorded pass adds anything.
	inItems := !slices.ContainsFunc(h.FailsAt, func(at ci.Location) bool { return at.Kind != ci.WorkItem })
	reported := h.OtherReports.Count(func(o Outcome) bool { return o == Passed || (mayBePass(o) && !inItems) })
	if !IsTest(h.Failure) || !h.inSeveralJobs() || len(h.passedIn())+reported > 0 {
		return false
	}
	return !slices.ContainsFunc(h.Run.Jobs, func(job *ci.Job) bool {
		hasIt := job.HasFailures() && slices.ContainsFunc(h.FailsAt, func(at ci.Location) bool { return at.Job == job.Key })
		return !hasIt && slices.ContainsFunc(h.FailsAt, func(at ci.Location) bool { return h.mayPassIn(job, at) })
	})
}

func mayBePass(o Outcome) bool { return o.Passed() || o == Unread }

// HasReport is true of a location whose tests have results of their own.
func (h *History) HasReport(at ci.Location) bool {
	return slices.ContainsFunc(h.Run.Reports, func(r ci.Report) bool { return r.Key == at.Report.Key && !r.Guessed })
}

// mayPassIn asks whether another job of the run may have passed the test that failed at a location.
func (h *History) mayPassIn(job *ci.Job, at ci.Location) bool {
	isStep, isSibling := at.Kind != ci.WorkItem, matrixOf(job.Key) == matrixOf(at.Job)
	isOutside := func(other ci.Location) bool {
		return !strings.Contains(other.Job, "(") || matrixOf(other.Job) != matrixOf(at.Job)
	}
	switch {
	case job.Result == ci.Unread:
		return true
	case isStep && h.HasReport(at):
		return false // the other reports tell
	case isStep && isSibling && job.Result == ci.Passed:
		return true // the jobs of a matrix may give one step different names
	case isStep && !isSibling && !slices.ContainsFunc(h.FailsAt, isOutside):
		return false // one matrix has all the failures, and this job is not of it
	}
	return h.Observer.observeParts([]*ci.Job{job}, h.Failure, at).Count(mayBePass) > 0
}

// matrixOf returns the first word of a job's key, which the jobs of a matrix usually share.
func matrixOf(job string) string { return job[:strings.IndexAny(job+" ", " -_/(")] }

// A tally is what a failure's histories on the target branch come to.
type tally struct {
	branch                       string
	runs, same, failures, passes int
	stillBroken                  int  // histories in which the branch had the failure and had not fixed it
	stopped                      bool // in one of those, it has passed since
}

func tallyOf(histories []*History) (t tally) {
	for _, h := range histories {
		t.branch = cmp.Or(t.branch, h.Branch)
		t.runs = max(t.runs, len(h.OnBranch))
		t.same += h.OnBranch.Count(isSameError)
		t.failures += h.OnBranch.Count(Outcome.Failed)
		t.passes += h.OnBranch.Count(Outcome.Passed)
		if streaks, _ := h.OnBranch.Streaks(isSameError); len(streaks) > 0 && !h.wasFixed() {
			_, stillFails := h.OnBranch.Streaks(Outcome.Failed)
			t.stillBroken++
			t.stopped = t.stopped || (len(streaks) == 1 && !stillFails)
		}
	}
	return t
}

// NoResultIn says that a branch's runs show nothing of a failure.
func NoResultIn(runs int, branch string) string {
	return fmt.Sprintf("There is no result for it in the latest %s.", english.Count(runs, branch+" run"))
}
