package diagnose

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/azdo"
	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/report"
)

// What the agent itself says of a step that it ended.
var (
	agentTimeout = regexp.MustCompile(`(?i)ran longer than the maximum time|task has timed out|Helix Job Monitor timed out`)
	agentCancel  = regexp.MustCompile(`(?i)operation (?:was|will be) canceled`)
	// What a step that runs or publishes tests says when some failed.
	testsEcho = regexp.MustCompile(`(?i)test failures? detected|tests? (?:run )?(?:have |has )?failed|failed tests`)
	// The job monitor's word of the other legs, and of its own trouble.
	legsEcho = regexp.MustCompile(`(?i)non-monitor pipeline jobs failed`)
	noJobs   = regexp.MustCompile(`(?i)no Helix jobs were`)
	// What a step says that needed an earlier one's output.
	missingInput = regexp.MustCompile(`(?i)not found|does not exist|no such file|no (?:\w+ ){0,3}files? |cannot find|could not find`)
)

func says(f classify.Finding, pattern *regexp.Regexp) bool {
	return pattern.MatchString(f.Title) || slices.ContainsFunc(f.Evidence, pattern.MatchString)
}

func (j *joiner) addLegs() {
	// First for all legs, since a run that one of them has claimed explains no other.
	for _, s := range j.steps {
		s.findings = j.claimTests(s, j.legAbove(s.Record))
	}
	for rest := j.steps; len(rest) > 0; {
		leg := j.legAbove(rest[0].Record)
		n := 1
		for n < len(rest) && j.legAbove(rest[n].Record) == leg {
			n++
		}
		j.addLeg(leg, rest[:n])
		rest = rest[n:]
	}
}

// addLeg takes a leg's failed steps in their order.
func (j *joiner) addLeg(leg *azdo.Record, steps []*step) {
	// A leg that ran out of time or lost its machine says so itself, and its step is only canceled.
	var ending []classify.Finding
	for _, message := range leg.Errors() {
		if f := report.RunError(j.known(), "##[error]"+message); isProven(f) && (says(f, agentTimeout) || f.Category == classify.InfrastructureError) {
			ending = []classify.Finding{f}
		}
	}
	explained := false
	for i, s := range steps {
		interrupted := s.Result != "failed"
		findings := slices.DeleteFunc(slices.Clone(s.findings), func(f classify.Finding) bool {
			switch {
			case len(ending) > 0 && (f.Signature == ending[0].Signature || says(f, agentTimeout) || says(f, agentCancel)):
				return true
			case says(f, agentTimeout):
				return false
			case interrupted:
				return f.Guessed || says(f, agentCancel)
			}
			follows := (explained && (len(f.Evidence) == 0 || says(f, missingInput))) || (len(ending) > 0 && s.Record == leg)
			return j.echoes(s, leg, f) || (f.Guessed && follows)
		})
		if i == len(steps)-1 {
			findings = append(ending, findings...)
		}
		if len(findings) == 0 && len(s.findings) == 0 && !interrupted && !explained && !j.echoes(s, leg, classify.Finding{Guessed: true}) {
			findings = append(findings, j.declare(classify.Unknown, s.Name+" failed with no error that hlx could read", remark{next: "Open the step's page."}))
		}
		for i, f := range findings {
			if says(f, agentTimeout) {
				findings[i] = j.explainTimeout(f, leg, steps)
			}
		}
		if len(findings) > 0 {
			if isSelfContained(findings[0]) {
				s.excerpt = nil
			}
			at := j.siteOf(s.Record)
			if s.testRun != 0 {
				at = j.inTestRun(at, s.testRun)
			}
			j.addAt(at, j.placeOf(s.Record), findings, s.excerpt)
			j.noteTests(findings)
			j.blame(leg)
		}
		explained = explained || len(findings) > 0 || !interrupted
	}
	if !explained {
		j.canceled = append(j.canceled, j.placeOf(leg).Name)
	}
}

// claimTests replaces each test that a step's log shows by its published
// result, so that it counts once and has one signature on every leg.
func (j *joiner) claimTests(s *step, leg *azdo.Record) []classify.Finding {
	var findings []classify.Finding
	for _, f := range s.findings {
		var same []*publishedTest
		for _, test := range j.elsewhere {
			if f.Category == classify.TestFailure && f.Test != "" && !test.claimed && slices.Contains(test.legs, leg) &&
				(report.SameTest(f.Test, test.Test) || report.SameTest(test.Test, f.Test)) {
				same = append(same, test)
			}
		}
		// Of several legs' results, this leg's is the one with the same error.
		at := max(slices.IndexFunc(same, func(test *publishedTest) bool { return test.Signature == f.Signature }), 0)
		if len(same) > 0 {
			j.ranBy[same[at].RunID], s.testRun = leg, same[at].RunID
			for _, test := range same {
				test.claimed = test.RunID == same[at].RunID && (test == same[at] || test.Signature == same[at].Signature)
			}
			if same[at].ErrorMessage != "" {
				count, known := f.Count, f.Known
				f = same[at].Finding
				f.Count, f.Known = count, slices.Concat(f.Known, known)
			}
		}
		findings = append(findings, f)
	}
	return findings
}

// echoes reports whether a step's finding only repeats failures that Helix or the test results tell better.
func (j *joiner) echoes(s *step, leg *azdo.Record, f classify.Finding) bool {
	onHelix := slices.ContainsFunc(j.jobsOf(leg, s), j.hasFailures)
	if f.Category == classify.TestFailure && f.Test != "" {
		// Some steps print the failed tests of the work that they sent.
		return onHelix && j.toldOnHelix[f.Signature]
	}
	if says(f, noJobs) || (f.Category != classify.TestFailure && (isProven(f) || f.Category == classify.Timeout || f.Category == classify.InfrastructureError)) {
		return false
	}
	if slices.ContainsFunc(s.Errors(), legsEcho.MatchString) && slices.ContainsFunc(j.steps, func(other *step) bool { return !isMonitor(other.Record) }) {
		return true
	}
	namesItem := slices.ContainsFunc(s.mentions, func(m mention) bool { return m.failed && (m.WorkItem != "" || m.test != "") })
	aboutTests := f.Category == classify.TestFailure || says(f, testsEcho)
	if namesItem || (onHelix && (len(s.mentions) > 0 || namesHelix(*s.Record) || aboutTests)) {
		return true
	}
	return j.takeRun(leg, func(test *publishedTest) bool {
		return aboutTests || (len(test.legs) == 1 && strings.Contains(strings.ToLower(s.Name), "test"))
	})
}

// takeRun reports whether a leg has a test run with failures. One that may be of several legs goes to the first that asks.
func (j *joiner) takeRun(leg *azdo.Record, fits func(*publishedTest) bool) bool {
	for _, owner := range []*azdo.Record{leg, nil} {
		for _, test := range j.elsewhere {
			if j.ranBy[test.RunID] == owner && slices.Contains(test.legs, leg) && fits(test) {
				j.ranBy[test.RunID] = leg
				j.blame(leg)
				return true
			}
		}
	}
	return false
}

// jobsOf returns the Helix jobs that a leg's steps sent or watched.
func (j *joiner) jobsOf(leg *azdo.Record, steps ...*step) []*helixJob {
	watched, watchesAll := map[string]bool{}, isMonitor(leg)
	for _, s := range steps {
		watchesAll = watchesAll || isMonitor(s.Record)
		for _, m := range s.mentions {
			watched[m.Job] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(j.jobs), func(job *helixJob) bool {
		inStage := watchesAll && (job.leg == nil || j.stageOf(leg).Type != "Stage" || j.stageOf(job.leg) == j.stageOf(leg))
		return job.outdated || !(job.leg == leg || watched[job.ID] || inStage)
	})
}

func (j *joiner) hasFailures(job *helixJob) bool { return j.failedJobs[job.ID] }

// explainTimeout says what became of the Helix work of a leg that ran out of time.
func (j *joiner) explainTimeout(timeout classify.Finding, leg *azdo.Record, steps []*step) classify.Finding {
	last := steps[len(steps)-1]
	waitedForHelix := last.Record == leg || len(last.mentions) > 0 || namesHelix(*last.Record)
	unread := slices.ContainsFunc(last.mentions, func(m mention) bool { return m.Job != "" && j.jobsByID[m.Job] == nil })
	testFailed := slices.ContainsFunc(j.elsewhere, func(test *publishedTest) bool { return slices.Contains(test.legs, leg) })
	if !waitedForHelix || unread || testFailed {
		return timeout
	}
	var passed, unfinished, waiting int
	for _, job := range j.jobsOf(leg, steps...) {
		if job.failures == nil || j.hasFailures(job) || (!job.failures.IsCompleted && job.failures.InProgressCount == 0) {
			return timeout
		}
		passed, unfinished, waiting = passed+job.failures.PassedCount, unfinished+job.failures.InProgressCount, waiting+job.failures.WaitingCount
	}
	var explained classify.Finding
	var note string
	switch {
	case unfinished > waiting:
		explained = j.declare(classify.Timeout, "The job ran out of time while its Helix work was still running", remark{next: "Look for a hang in the unfinished work items."})
		note = fmt.Sprintf("(%s had not finished.)", english.Count(unfinished, "Helix work item"))
	case waiting > 0:
		explained = j.declare(classify.Timeout, "The job ran out of time while its Helix work waited for a machine", remark{
			next: "Run it again.", infrastructure: "No work item failed or hung; the queue was short of machines.",
		})
		note = fmt.Sprintf("(%s never started.)", english.Count(waiting, "Helix work item"))
	case passed > 0 && j.testsUnread:
		explained = j.declare(classify.Timeout, "The job ran out of time, although its Helix work passed as far as exit codes tell", remark{next: "Run it again: the steps after it never ran."})
		note = fmt.Sprintf("(All exited with 0: %s.)", english.Count(passed, "Helix work item"))
	case passed > 0:
		explained = j.declare(classify.Timeout, "The job ran out of time, although its Helix work passed", remark{
			next: "Run it again: the steps after it never ran.", infrastructure: "Every work item that the job sent passed.",
		})
		note = fmt.Sprintf("(All passed: %s.)", english.Count(passed, "Helix work item"))
	default:
		return timeout
	}
	explained.Known = timeout.Known
	explained.Evidence = append([]string{note}, timeout.Evidence...)
	return explained
}
