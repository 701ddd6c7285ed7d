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
	agentTimeout = regexp.MustCompile(`(?i)ran longer than the maximum time|task has timed out`)
	agentCancel  = regexp.MustCompile(`(?i)operation (?:was|will be) canceled`)
	// What a step that runs or publishes tests says when some failed.
	testsEcho = regexp.MustCompile(`(?i)test failures? detected|tests? (?:run )?(?:have |has )?failed|failed tests`)
)

func says(f classify.Finding, pattern *regexp.Regexp) bool {
	return pattern.MatchString(f.Title) || slices.ContainsFunc(f.Evidence, pattern.MatchString)
}

func (j *joiner) addLegs() {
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
		if f := classify.RunError("##[error]" + message); isProven(f) && (says(f, agentTimeout) || f.Category == classify.InfrastructureError) {
			ending = []classify.Finding{f}
		}
	}
	explained := false
	for i, s := range steps {
		interrupted := s.Result != "failed"
		findings := slices.DeleteFunc(j.claimTests(s, leg), func(f classify.Finding) bool {
			switch {
			case len(ending) > 0 && (f.Signature == ending[0].Signature || says(f, agentTimeout) || says(f, agentCancel)):
				return true
			case says(f, agentTimeout):
				return false
			case interrupted:
				return f.Guessed || says(f, agentCancel)
			}
			// After a failure, later steps mostly fail for want of its output.
			return j.echoes(s, leg, f) || (f.Guessed && (explained || len(ending) > 0 && s.Record == leg))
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
			j.add(j.placeOf(s.Record), findings, s.excerpt)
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
			for _, test := range same {
				test.claimed = test.RunID == same[at].RunID && (test == same[at] || test.Signature == same[at].Signature)
			}
			if same[at].ErrorMessage != "" {
				count := f.Count
				f = same[at].Finding
				f.Count = count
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
	if f.Category != classify.TestFailure && (isProven(f) || f.Category == classify.Timeout || f.Category == classify.InfrastructureError) {
		return false
	}
	namesItem := slices.ContainsFunc(s.mentions, func(m mention) bool { return m.failed && (m.WorkItem != "" || m.test != "") })
	if namesItem || (onHelix && (len(s.mentions) > 0 || namesHelix(*s.Record) || f.Category == classify.TestFailure)) {
		return true
	}
	aboutTests := f.Category == classify.TestFailure || says(f, testsEcho)
	return (aboutTests && onHelix) || slices.ContainsFunc(j.elsewhere, func(test *publishedTest) bool {
		return slices.Contains(test.legs, leg) && (aboutTests || (len(test.legs) == 1 && strings.Contains(strings.ToLower(s.Name), "test")))
	})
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
		return job.outdated || !(job.leg == leg || watched[job.ID] || watchesAll)
	})
}

func (j *joiner) hasFailures(job *helixJob) bool { return j.failedJobs[job.ID] }

// explainTimeout says what became of the Helix work of a leg that ran out of time.
func (j *joiner) explainTimeout(timeout classify.Finding, leg *azdo.Record, steps []*step) classify.Finding {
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
	case passed > 0:
		explained = j.declare(classify.Timeout, "The job ran out of time, although its Helix work passed", remark{
			next: "Run it again: the steps after it never ran.", infrastructure: "Every work item that the job sent passed.",
		})
		note = fmt.Sprintf("(All passed: %s.)", english.Count(passed, "Helix work item"))
	default:
		return timeout
	}
	explained.Evidence = append([]string{note}, timeout.Evidence...)
	return explained
}
