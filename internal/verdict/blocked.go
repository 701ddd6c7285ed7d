package verdict

import (
	"regexp"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/digest"
	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/lists"
)

var (
	// housekeeping names a step or a job that tests nothing.
	housekeeping = regexp.MustCompile(`(?i)^(?:Post |Post-job: |Complete job|Finalize |Stop containers)|` +
		`\b(?:upload|publish|archive|deploy|notify|codecov|coveralls|clean ?up|tear ?down|save\b.*\bcache|comment|label)`)
	chains    = regexp.MustCompile(`(?i)\b(?:build|test|check|verify|lint)\w*,? (?:and|&|\+) |\b(?:and|&) (?:build|test|check|verify)`)
	stopsFast = regexp.MustCompile(`--bail\b|--exitfirst|--maxfail|-fail-?fast|\bpytest\b.* -\w*x|--stop-on-(?:failure|error)|stopping after \d+ failure`)
	runsTests = regexp.MustCompile(`(?i)test|spec\b|jest|verify|check`)
)

func testsNothing(name string) bool {
	return housekeeping.MatchString(name) && !chains.MatchString(name)
}

// SkippedParts returns the jobs and steps that a failure may have kept from running.
func SkippedParts(run *ci.Run) (skipped []ci.Location) {
	if !slices.ContainsFunc(run.Jobs, (*ci.Job).HasFailures) {
		return nil
	}
	for _, job := range run.Jobs {
		if job.Result == ci.Skipped && !testsNothing(job.Key) {
			skipped = append(skipped, ci.Location{Kind: ci.Step, Job: job.Key})
		}
		failed := slices.IndexFunc(job.Parts, func(part *ci.Part) bool { return part.Kind == ci.Step && part.Key != "" && part.Result == ci.Failed })
		if failed < 0 || job.Result == ci.Passed {
			continue
		}
		for _, part := range job.Parts[failed:] {
			if part.Result == ci.Skipped && part.Key != "" && !testsNothing(ci.StepName(part.Key)) {
				skipped = append(skipped, ci.Location{Kind: ci.Step, Job: job.Key, Part: part.Key})
			}
		}
	}
	return skipped
}

// isSkippedAnyway is true if a run that passed skipped a job or a step too.
func (e *Evidence) isSkippedAnyway(at ci.Location) bool {
	return slices.ContainsFunc(slices.Concat(e.SameCode, e.Pushes, e.Others, e.Before), func(other *Other) bool {
		read := other.ReadFor(ci.Lookup{At: at})
		return read != nil && other.Run.Result == ci.Passed && slices.ContainsFunc(read.Jobs, func(job *ci.Job) bool {
			isSkipped := func(part *ci.Part) bool { return part.Key == at.Part && part.Result == ci.Skipped }
			return job.Key == at.Job && (at.Part == "" && job.Result == ci.Skipped || job.Result == ci.Passed && slices.ContainsFunc(job.Parts, isSkipped))
		})
	})
}

// Untested says what would have tested the change in the run, but did not. Its failures have all been cleared.
func (e *Evidence) Untested(failures []*Occurrence) (reasons []string) {
	add := func(what string, names []string) {
		if names = slices.Compact(names); len(names) > 0 {
			reasons = append(reasons, what+" "+english.Some(names, 2))
		}
	}
	nameOf := func(o *Occurrence) string { return o.place.Name }
	add("a fault outside stopped", lists.Map(lists.Keep(failures, func(o *Occurrence) bool { return o.fault() != noFault }), nameOf))
	add("a failure cut short the tests of", lists.Map(lists.Keep(failures, e.endedTests), nameOf))
	add("a failure skipped", lists.Map(slices.DeleteFunc(SkippedParts(e.Run), e.isSkippedAnyway), func(at ci.Location) string {
		return strings.TrimSuffix(at.Job+" / "+ci.StepName(at.Part), " / ")
	}))
	if e.Run.Result != ci.Passed {
		cancelled := lists.Keep(e.Run.Jobs, func(job *ci.Job) bool { return job.Result == ci.Cancelled })
		add("there is no result from", lists.Map(cancelled, func(job *ci.Job) string { return job.Key }))
	}
	return reasons
}

// endedTests is true of a failure after which its step ran no more tests.
func (e *Evidence) endedTests(o *Occurrence) bool {
	switch o.Failure.Category {
	case classify.Timeout:
		return o.fault() == noFault
	case classify.BuildFailure, classify.Crash, classify.AssertionFailure:
		// The change's own tests may be among those that it kept from running.
		return e.Patch.EditsTests() && (o.At.Kind == ci.WorkItem || slices.ContainsFunc(o.commands(), runsTests.MatchString))
	}
	return slices.ContainsFunc(o.commands(), stopsFast.MatchString) ||
		o.Digest != nil && slices.ContainsFunc(o.Digest.End, func(l digest.Line) bool { return stopsFast.MatchString(l.Text) })
}
