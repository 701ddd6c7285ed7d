package verdict

import (
	"regexp"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/lists"
)

var (
	// housekeeping names a step or a job that tests nothing.
	housekeeping = regexp.MustCompile(`(?i)^(?:Post |Post-job: |Complete job|Finalize |Stop containers)|` +
		`^(?:Run (?:[\w-]+/)?)?(?:upload|publish|archive|deploy|notify|codecov|coveralls|clean ?up|tear ?down|save\b.*\bcache|comment|label)(?:$|[^s]|s[^ ])`)
	endsInTests    = regexp.MustCompile(`(?i)\b(?:tests?|specs?|e2e)\W*$`)
	chains         = regexp.MustCompile(`(?i)\b(?:build|test|check|verify|lint)\w*,? (?:and|&|\+) |\b(?:and|&) (?:build|test|check|verify)`)
	stopsFast      = regexp.MustCompile(`--bail\b|--exitfirst|--maxfail|-fail-?fast|\bpytest\b.* -\w*x|--stop-on-(?:failure|error)`)
	testsLater     = regexp.MustCompile(`&&.*test`)
	stopsAtSuite   = regexp.MustCompile(`^cargo test`)
	buildsAndTests = regexp.MustCompile(`^(?:\./)?(?:go|cargo|dotnet|swift|mvnw?|gradlew?|sbt|bazel) (?:\S+ )*(?:test|verify)(?: |$)`)
	runsTests      = regexp.MustCompile(`(?i)test|spec\b|jest|verify|check`)
)

func testsNothing(name string) bool {
	return housekeeping.MatchString(name) && !chains.MatchString(name) && !endsInTests.MatchString(name)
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

// Greens returns the runs that may show what is skipped even when nothing fails: one of the branch, and a few of other pull requests.
func (e *Evidence) Greens() []*Other {
	const ofOthers = 3
	isGreen := func(other *Other) bool { return other.Run.Result == ci.Passed && !other.IsForeign }
	return slices.Concat(lists.First(lists.Keep(e.Before, isGreen), 1), lists.First(lists.Keep(e.Others, isGreen), ofOthers))
}

// isSkippedAnyway is true if all the green runs skip a job or a step too, or several pull requests do. One alone may have a path filter.
func (e *Evidence) isSkippedAnyway(at ci.Location) bool {
	skips := func(other *Other) bool {
		read := other.ReadFor(ci.Lookup{At: at})
		return read != nil && slices.ContainsFunc(read.Jobs, func(job *ci.Job) bool {
			isSkipped := func(part *ci.Part) bool { return part.Key == at.Part && part.Result == ci.Skipped }
			return job.Key == at.Job && (at.Part == "" && job.Result == ci.Skipped || job.Result == ci.Passed && slices.ContainsFunc(job.Parts, isSkipped))
		})
	}
	greens := e.Greens()
	pulls := lists.Keep(greens, func(other *Other) bool { return slices.Contains(e.Others, other) })
	return len(greens) > len(pulls) && lists.Count(greens, skips) == len(greens) || len(pulls) > 1 && lists.Count(pulls, skips) == len(pulls)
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
	add("a failure cut short the tests of", lists.Map(lists.Keep(onePerKind(failures), e.endedTests), nameOf))
	add("a failure skipped", lists.Map(slices.DeleteFunc(SkippedParts(e.Run), e.isSkippedAnyway), func(at ci.Location) string {
		return strings.TrimSuffix(at.Job+" / "+ci.StepName(at.Part), " / ")
	}))
	if e.Run.Result != ci.Passed {
		cancelled := lists.Keep(e.Run.Jobs, func(job *ci.Job) bool { return job.Result == ci.Cancelled })
		add("there is no result from", lists.Map(cancelled, func(job *ci.Job) string { return job.Key }))
	}
	return reasons
}

// onePerKind keeps one of a step's failed tests, since they all say the same of the rest.
func onePerKind(failures []*Occurrence) []*Occurrence {
	taken := map[ci.Location]bool{}
	return lists.Keep(failures, func(o *Occurrence) bool {
		isRepeat := IsTest(o.Failure.Finding) && taken[o.At]
		taken[o.At] = taken[o.At] || IsTest(o.Failure.Finding)
		return !isRepeat
	})
}

// endedTests is true of a failure after which its step did not run tests that the change needs.
func (e *Evidence) endedTests(o *Occurrence) bool {
	f, commands := o.Failure, o.commands()
	switch {
	case o.fault() != noFault:
		return false // which is a reason of its own
	case f.Category == classify.Timeout && f.Test == "", slices.ContainsFunc(commands, stopsFast.MatchString), o.Digest != nil && o.Digest.StoppedEarly:
		return true
	case f.Test == "" && slices.ContainsFunc(commands, testsLater.MatchString):
		return true
	case f.Category == classify.BuildFailure && e.Patch.CompilesWith(f.File) && slices.ContainsFunc(commands, buildsAndTests.MatchString):
		return true
	case f.Category == classify.TestFailure:
		stops := slices.ContainsFunc(commands, stopsAtSuite.MatchString) && !strings.Contains(strings.Join(commands, " "), "no-fail-fast")
		return stops && e.Patch.EditsTestsRunWith(o.test())
	}
	// The change's own tests may be among those that a crash or a compile error kept from running.
	return f.Category != classify.Unknown && e.Patch.EditsTestsRunWith(o.test()) && (o.At.Kind == ci.WorkItem || slices.ContainsFunc(commands, runsTests.MatchString))
}
