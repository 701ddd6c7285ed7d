package verdict

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/logtext"
)

// relatedJobs is where else a run does what it does at one location.
type relatedJobs struct {
	shards   []ci.Location // the jobs among which one suite is split, its own first
	siblings []ci.Location // the other jobs of its matrix
}

func (e *Evidence) shardsOf(o *Occurrence) []ci.Location {
	if o.Failure.Test == "" {
		return []ci.Location{o.At}
	}
	shards := e.relatedTo(o.At).shards
	// Jobs that both run one test do not split a suite.
	if len(shards) > 1 && slices.ContainsFunc(o.of.Occurrences, func(other *Occurrence) bool { return other.At.Job != o.At.Job && other.isIn(shards) }) {
		return shards[:1]
	}
	return shards
}

func (o *Occurrence) isIn(jobs []ci.Location) bool {
	return slices.ContainsFunc(jobs, func(at ci.Location) bool { return at.Job == o.At.Job })
}

func (e *Evidence) relatedTo(at ci.Location) relatedJobs {
	const maxSiblings, maxSiblingQueues = 8, 3
	if related, ok := e.related[at]; ok {
		return related
	}
	related, shards := relatedJobs{shards: []ci.Location{at}}, shardsOf(e.Run, at.Job)
	for _, job := range e.Run.Jobs {
		isShard := slices.Contains(shards, job.Key) && at.Kind != ci.WorkItem
		i := slices.IndexFunc(job.Parts, func(part *ci.Part) bool {
			return part.Key == at.Part || isShard && logtext.WithoutDigits(part.Key) == logtext.WithoutDigits(at.Part)
		})
		if job.Key == at.Job || job.Key == "" || i < 0 {
			continue
		}
		there := ci.Location{Kind: at.Kind, Job: job.Key, Part: job.Parts[i].Key}
		if isShard {
			related.shards = append(related.shards, there)
		} else if at.Kind == ci.WorkItem && len(related.siblings) < maxSiblingQueues || at.Kind != ci.WorkItem && matrixOf(job.Key) == matrixOf(at.Job) {
			related.siblings = lists.First(append(related.siblings, there), maxSiblings)
		}
	}
	if e.related == nil {
		e.related = map[ci.Location]relatedJobs{}
	}
	e.related[at] = related
	return related
}

var (
	number = regexp.MustCompile(`[\d.]+`)
	// In brackets, a number after any other word is the version of something.
	beforeShard = regexp.MustCompile(`(?i)(?:(?:shard|part|chunk|split|group|slice|batch|partition|index|node|tests?)\W?|[(\[]|, |^[^(\[]*[ _#-])$`)
)

// shardsOf returns the jobs whose names differ from one in a single number, if those count from 0 or 1 with none missing.
func shardsOf(run *ci.Run, key string) []string {
	for _, span := range number.FindAllStringIndex(key, -1) {
		named := func(n int) string { return key[:span[0]] + strconv.Itoa(n) + key[span[1]:] }
		exists := func(name string) bool {
			return slices.ContainsFunc(run.Jobs, func(job *ci.Job) bool { return job.Key == name })
		}
		var shards []string
		for n := 0; n == 0 || exists(named(n)); n++ {
			if exists(named(n)) {
				shards = append(shards, named(n))
			}
		}
		if len(shards) > 1 && slices.Contains(shards, key) && beforeShard.MatchString(key[:span[0]]) {
			return shards
		}
	}
	return nil
}

// matrixOf returns the first word of a job's key, which the jobs of a matrix usually share.
func matrixOf(job string) string { return job[:strings.IndexAny(job+" ", " -_/(")] }

// failsAt returns each location of the run at which the failure's test fails, with any error.
func (o *Occurrence) failsAt() (all []ci.Location) {
	for _, d := range append([]*Distinct{o.of}, o.of.sameTest...) {
		for _, other := range d.Occurrences {
			if other.Run == o.Run && other.At.Job != "" && !slices.Contains(all, other.At) {
				all = append(all, other.At)
			}
		}
	}
	return all
}

// jobCount is in how many jobs of the run the same failure occurred.
func (o *Occurrence) jobCount() int {
	jobs := map[string]bool{}
	for _, other := range o.of.Occurrences {
		if other.Run == o.Run {
			jobs[other.At.Job] = true
		}
	}
	return len(jobs)
}

// OtherReports returns a lookup for each of the run's reports that may show a pass of a test which seems to fail in every job.
func (e *Evidence) OtherReports(o *Occurrence) []ci.Lookup {
	failsAt := o.failsAt()
	if !IsTest(o.Failure.Finding) || len(failsAt) < 2 || !slices.ContainsFunc(failsAt, e.hasReport) {
		return nil
	}
	return lists.Map(slices.DeleteFunc(ReportsOf(e.Run), func(other ci.Location) bool {
		return slices.ContainsFunc(failsAt, func(at ci.Location) bool { return at.Report.Key == other.Report.Key })
	}), o.Lookup)
}

// ReportsOf returns a location for each of a run's reports that can be looked up.
func ReportsOf(run *ci.Run) []ci.Location {
	return lists.Map(lists.Keep(run.Reports, func(r ci.Report) bool { return !r.Guessed }), func(r ci.Report) ci.Location {
		return ci.Location{Kind: ci.Reported, Report: ci.ReportRef{Key: r.Key, Total: r.Total}}
	})
}

// hasReport is true of a location whose tests have results of their own.
func (e *Evidence) hasReport(at ci.Location) bool {
	return slices.ContainsFunc(e.Run.Reports, func(r ci.Report) bool { return r.Key == at.Report.Key && !r.Guessed })
}

// failsInEveryJob is true of a failure in several jobs, unless it may have passed in another.
func (e *Evidence) failsInEveryJob(o *Occurrence) bool {
	failsAt := o.failsAt()
	if !slices.ContainsFunc(failsAt, func(at ci.Location) bool { return at.Job != o.At.Job }) {
		return false
	}
	// The jobs' lists of work items show where an item ran, so for one of those only a recorded pass adds anything.
	inItems := !slices.ContainsFunc(failsAt, func(at ci.Location) bool { return at.Kind != ci.WorkItem })
	mayBeReported := slices.ContainsFunc(e.OtherReports(o), func(l ci.Lookup) bool {
		outcome := e.see(o, []*Other{e.Self}, l.At)[0].Outcome
		return outcome == Passed || mayBePass(outcome) && !inItems
	})
	return !mayBeReported && !slices.ContainsFunc(e.Run.Jobs, func(job *ci.Job) bool {
		hasIt := job.HasFailures() && slices.ContainsFunc(failsAt, func(at ci.Location) bool { return at.Job == job.Key })
		return !hasIt && slices.ContainsFunc(failsAt, func(at ci.Location) bool { return e.mayPassIn(job, o, at, failsAt) })
	})
}

func mayBePass(o Outcome) bool { return o.Passed() || o == Unread }

// mayPassIn asks whether another job of the run may have passed what failed at a location.
func (e *Evidence) mayPassIn(job *ci.Job, o *Occurrence, at ci.Location, failsAt []ci.Location) bool {
	isStep, isSibling := at.Kind != ci.WorkItem, matrixOf(job.Key) == matrixOf(at.Job)
	isOutside := func(other ci.Location) bool {
		return !strings.Contains(other.Job, "(") || matrixOf(other.Job) != matrixOf(at.Job)
	}
	switch {
	case job.Result == ci.Unread:
		return true
	case isStep && e.hasReport(at):
		return false // the other reports tell
	case isStep && isSibling && job.Result == ci.Passed:
		return true // the jobs of a matrix may give one step different names
	case isStep && !isSibling && !slices.ContainsFunc(failsAt, isOutside):
		return false // one matrix has all the failures, and this job is not of it
	}
	return e.observer.observeParts([]*ci.Job{job}, o.Failure.Finding, at).Count(mayBePass) > 0
}
