package triage

import (
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/verdict"
)

// observe says what became of it in a run. A green run that has not been read is taken at its word, and is Unasked.
func (t *trouble) observe(observer *verdict.Observer, e *Entry) verdict.Observation {
	places, s := t.places[e.pipeline()], t.sightings[e]
	seen := verdict.Observation{Run: e.Run}
	switch {
	case places == nil:
	case s != nil && s.isFinal && passedOnRetry(s.occurrences[0]):
		seen.Outcome, seen.Flaked = verdict.Passed, true
	case s != nil && s.isFinal:
		seen.Outcome = verdict.SameError
	case s != nil:
		places = lists.Map(s.occurrences, func(o *verdict.Occurrence) ci.Location { return o.At })
		if seen.Outcome = verdict.SameError; e.Result == ci.Passed || t.outcomeIn(observer, e, e.whole(), places).Passed() {
			seen.Outcome, seen.Flaked = verdict.Passed, true
		}
	case e.whole() != nil:
		seen.Outcome = t.outcomeIn(observer, e, e.whole(), places)
	case e.Result == ci.Passed:
		seen.Outcome, seen.Unasked = verdict.InferredPass, true
	case e.IsUnread():
		seen.Outcome = verdict.Unread
	}
	return seen
}

// passedAtFirst is true of a run that had it only when it was run again.
func (t *trouble) passedAtFirst(observer *verdict.Observer, e *Entry) bool {
	s := t.sightings[e]
	if s == nil || !s.isFinal || len(e.whole().Attempts) == 0 {
		return false
	}
	first := e.whole().Attempts[len(e.whole().Attempts)-1]
	places := lists.Map(s.occurrences, func(o *verdict.Occurrence) ci.Location { return o.At })
	return observer.Observe(first, t.first().Failure.Finding, places[0]).Outcome != verdict.SameError && t.outcomeIn(observer, e, first, places).Passed()
}

func passedOnRetry(o *verdict.Occurrence) bool {
	return o.Failure.RetryPasses >= max(o.Failure.Count, 1)
}

// outcomeIn is for a run that does not have it. It gives OtherError where something has taken its place.
func (t *trouble) outcomeIn(observer *verdict.Observer, e *Entry, run *ci.Run, places []ci.Location) verdict.Outcome {
	f := t.first().Failure.Finding
	best, hasJob := verdict.NotRun, false
	for _, at := range places {
		jobs := lists.Keep(run.Jobs, func(job *ci.Job) bool { return job.Key == at.Job && job.Key != "" })
		hasJob = hasJob || len(jobs) > 0
		outcome := observer.Observe(run, f, at).Outcome
		switch part := partAt(jobs, at); {
		case outcome == verdict.Absent && failsWholeFile(part, f):
			outcome = verdict.NotRun
		case at.Job == "" && e.Result == ci.Passed, part == nil && len(jobs) > 0 && jobs[0].Result == ci.Passed, outcome == verdict.Absent:
			outcome = verdict.InferredPass
		case outcome == verdict.Unread && (len(jobs) > 0 || e.IsUnread()):
			return verdict.Unread
		case outcome.Failed() && e.Result == ci.Passed:
			outcome = verdict.InferredPass // it was allowed to fail
		case outcome == verdict.Unread, outcome.Failed() && e.stoppedShort(part, f):
			outcome = verdict.NotRun
		case outcome.Failed():
			outcome = verdict.OtherError
		}
		best = max(best, outcome)
	}
	// A job that is left out of a run is listed as skipped. One that is not listed has been renamed or removed.
	isAlike := slices.ContainsFunc(t.seen, func(other *Entry) bool { return other.Event == e.Event && other.Created.Before(e.Created) })
	if best == verdict.NotRun && !hasJob && e.Result == ci.Passed && isAlike && places[0].Kind != ci.WorkItem {
		return verdict.OtherError
	}
	return best
}

// failsWholeFile is true if a test's file could not be loaded, which runners report as a failed test with the file's name.
func failsWholeFile(part *ci.Part, test classify.Finding) bool {
	return part != nil && slices.ContainsFunc(part.Failures, func(f ci.Failure) bool {
		file, _, _ := strings.Cut(f.Test, " ")
		isOfFile := f.Test == file || strings.Contains(f.Test+f.Message, "failed to run")
		return isOfFile && (file == test.File || strings.Contains(file, ".") && strings.HasPrefix(test.Test, file))
	})
}

func partAt(jobs []*ci.Job, at ci.Location) *ci.Part {
	for _, job := range jobs {
		if i := slices.IndexFunc(job.Parts, func(part *ci.Part) bool { return part.Key == at.Part }); i >= 0 {
			return job.Parts[i]
		}
	}
	return nil
}

// stoppedShort is true of a part that failed before it could get to a failure.
func (e *Entry) stoppedShort(part *ci.Part, f classify.Finding) bool {
	return part == nil || !slices.ContainsFunc(part.Failures, func(other ci.Failure) bool {
		_, isOutage := e.Record.Outages[other.Signature]
		return !isOutage && (other.Category != classify.BuildFailure || f.Category == classify.BuildFailure)
	})
}
