package azure

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/azdo"
	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/digest"
	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/report"
)

// What the agent itself says of a step that it ended.
var (
	agentTimeout = regexp.MustCompile(`(?i)ran longer than the maximum time|task has timed out|Helix Job Monitor timed out`)
	agentCancel  = regexp.MustCompile(`(?i)operation (?:was|will be) canceled`)
	// What a step that runs or publishes tests says when some failed.
	testsEcho = regexp.MustCompile(`(?i)test failures? detected|tests? (?:run )?(?:have |has )?failed|failed tests`)
	// The job monitor's word of the other jobs, and of its own trouble.
	jobsEcho = regexp.MustCompile(`(?i)non-monitor pipeline jobs failed`)
	noJobs   = regexp.MustCompile(`(?i)no Helix jobs were`)
)

func says(f classify.Finding, pattern *regexp.Regexp) bool {
	return slices.ContainsFunc(f.Evidence, pattern.MatchString)
}

func (j *joiner) urlOf(r *azdo.Record) string {
	if job := j.timeline.jobOf(r); job != r {
		return j.urlOf(job) + "&t=" + url.QueryEscape(r.ID)
	}
	return j.run.URL + "&view=logs&j=" + url.QueryEscape(r.ID)
}

// addJobs describes every job and step, and gives the failed ones their failures.
func (j *joiner) addJobs() {
	jobs, parts := j.jobs, map[*azdo.Record]*ci.Part{}
	for i := range j.timeline.records {
		r := &j.timeline.records[i]
		parts[r] = ci.NewStep(j.timeline.keys[r], resultOf(r.Result))
		if r.Type == "Job" {
			jobs[r] = &ci.Job{Key: r.Name, Result: resultOf(r.Result), Started: r.StartTime, Ended: r.FinishTime}
			jobs[r].Ambiguous = j.timeline.byName[strings.ToLower(r.Name)] == nil
			if succeeded(r) {
				jobs[r].Result = ci.Passed
			}
			j.run.Jobs = append(j.run.Jobs, jobs[r])
		}
		// A stage or a phase that was skipped may have no record of its jobs.
		isLeaf := i+1 == len(j.timeline.records) || j.timeline.records[i+1].ParentID != r.ID
		if (r.Type == "Stage" || r.Type == "Phase") && r.Result == "skipped" && isLeaf {
			j.run.Jobs = append(j.run.Jobs, &ci.Job{Key: r.Name, Result: ci.Skipped})
		}
		if job := jobs[j.timeline.jobOf(r)]; job != nil {
			job.Parts = append(job.Parts, parts[r])
		} else if r.Failed() {
			j.run.Add(parts[r])
		}
	}
	var failed []*azdo.Record
	steps := map[*azdo.Record][]*step{}
	// Tests are claimed for all jobs first, since a test run that one of them has claimed explains no other.
	for _, s := range j.build.steps {
		job := j.timeline.jobOf(s.Record)
		j.claimTests(s, job)
		failed = append(failed, job)
		steps[job] = append(steps[job], s)
	}
	for _, job := range slices.Compact(failed) {
		j.addFailures(job, steps[job], parts)
	}
}

// addFailures takes a job's failed steps in their order.
func (j *joiner) addFailures(job *azdo.Record, steps []*step, parts map[*azdo.Record]*ci.Part) {
	// A job that ran out of time or lost its machine says so itself, and its step is only canceled.
	var ending []classify.Finding
	for _, message := range job.Errors() {
		f := report.RunError(j.build.known(), "##[error]"+message)
		if !f.Guessed && (says(f, agentTimeout) || f.Category == classify.InfrastructureError) {
			ending = []classify.Finding{f}
		}
	}
	explained, proven := false, false // by an earlier step
	for i, s := range steps {
		interrupted := s.Result != "failed"
		findings := slices.DeleteFunc(slices.Clone(s.Findings), func(f classify.Finding) bool {
			switch {
			case len(ending) > 0 && f.Signature == ending[0].Signature:
				return true
			case says(f, agentTimeout):
				return len(ending) > 0
			case says(f, agentCancel) && (interrupted || len(ending) > 0):
				return true
			case interrupted:
				return f.Guessed
			}
			isBlank := explained && len(f.Evidence) == 0 && !s.logRead
			follows := isBlank || (len(ending) > 0 && s.Record == job)
			isAftermath := (f.Guessed && follows) || (proven && ci.LacksInput(f))
			return j.echoes(s, job, f) || isAftermath
		})
		if i == len(steps)-1 {
			findings = append(ending, findings...)
		}
		part := parts[s.Record]
		part.Name, part.URL = j.timeline.nameOf(s.Record), j.urlOf(s.Record)
		part.Digest = digest.Decode(s.Digest)
		j.origins[part] = j.build.originOf(s)
		part.Excerpt, part.LogUnread = s.Excerpt, !interrupted && !s.logRead && s.Log.ID > 0
		for _, f := range findings {
			failure := ci.StepFailure(s.Name, f)
			if says(f, agentTimeout) {
				failure = j.explainTimeout(f, job, steps)
			} else if failure.Silent && part.LogUnread {
				// Its errors only repeat that something failed. They may name the command, but not why.
				failure = ci.Declare(f.Category, s.Name+" failed, and its log was not read", "See the gaps, or open the step's page.", s.Errors()...)
				failure.Known = f.Known
			}
			part.Failures = append(part.Failures, failure)
		}
		saidNothing := len(findings)+len(s.Findings) == 0 && !interrupted
		if saidNothing && !explained && !j.echoes(s, job, classify.Finding{Guessed: true}) {
			part.Failures = []ci.Failure{ci.Declare(classify.Unknown, s.Name+" failed with no error that hlx could read", "Open the step's page.")}
		}
		if len(part.Failures) > 0 {
			if s.testRun != 0 {
				part.Report = j.reportOf(s.testRun, job)
			}
			j.noteTests(part)
			j.blame(job)
		}
		onlyEchoes := !interrupted && len(findings) == 0
		proven = proven || onlyEchoes || report.HasProof(findings)
		explained = explained || len(findings) > 0 || !interrupted
	}
	if !explained {
		j.canceled = append(j.canceled, j.timeline.nameOf(job))
	}
}

// claimTests replaces each test that a step's log shows by its published
// result, so that it counts once and has one signature in every job.
func (j *joiner) claimTests(s *step, job *azdo.Record) {
	for i, f := range s.Findings {
		same := lists.Map(j.published.Find(f), func(m report.Match) *publishedTest { return j.elsewhere[m.At] })
		same = lists.Keep(same, func(test *publishedTest) bool { return !test.claimed && slices.Contains(test.jobs, job) })
		if len(same) == 0 || f.Category != classify.TestFailure {
			continue
		}
		// Of several jobs' results, this job's is the one with the same error, which comes first.
		own := same[0]
		run := j.build.tests.Runs[own.result.RunID]
		j.ranBy[run.ID] = s.Record
		for _, test := range same {
			test.claimed = test.result.RunID == run.ID && test.Signature == own.Signature
		}
		// A run that could not be listed may be another job's, so the failure is compared by its log.
		if isUnlisted(run) {
			s.Findings[i].Known = slices.Concat(own.Known, f.Known)
			continue
		}
		s.testRun = run.ID
		// One result may stand for all the rows of a theory, and then the log says more.
		if isWhole := own.result.ErrorMessage != "" && !own.result.Incomplete; isWhole && (report.HasArguments(own.Test) || !report.HasArguments(f.Test)) {
			s.Findings[i] = own.Finding
			s.Findings[i].Count, s.Findings[i].Known = f.Count, slices.Concat(own.Known, f.Known)
		}
	}
}

// echoes reports whether a step's finding only repeats failures that Helix or the test results tell better.
func (j *joiner) echoes(s *step, job *azdo.Record, f classify.Finding) bool {
	if f.Test != "" && f.Category == classify.TestFailure && !j.toldOnHelix[f.Signature] {
		return false
	}
	onHelix := slices.ContainsFunc(j.helixJobsOf(job, s), func(sent *helixJob) bool { return j.failedOnHelix[sent.ID] })
	isOwn := !f.Guessed || f.Category == classify.Timeout || f.Category == classify.InfrastructureError
	switch {
	case f.Category == classify.TestFailure && f.Test != "":
		return onHelix // some steps print the failed tests of the work that they sent
	case says(f, noJobs) || (isOwn && f.Category != classify.TestFailure):
		return false
	case slices.ContainsFunc(s.Errors(), jobsEcho.MatchString) &&
		slices.ContainsFunc(j.build.steps, func(other *step) bool { return !isMonitor(other.Record) }):
		return true
	}
	namesItem := slices.ContainsFunc(s.Mentions, func(m azdo.HelixMention) bool { return m.Failed && m.WorkItem+m.Test != "" })
	aboutTests := f.Category == classify.TestFailure || says(f, testsEcho)
	aboutHelix := len(s.Mentions) > 0 || namesHelix(*s.Record) || aboutTests
	if namesItem || (onHelix && aboutHelix) {
		return true
	}
	// Test results say nothing of low coverage, and may lack some of the tests that a log counts.
	unclaimed := func(test *publishedTest) bool { return !test.claimed && slices.Contains(test.jobs, job) }
	if f.Unnamed && lists.Count(j.elsewhere, unclaimed) < f.Count || !f.Unnamed && isOwn && !report.OnlySaysTestsFailed(f) {
		return false
	}
	return j.takeRun(s, job, func(test *publishedTest) bool {
		return aboutTests || (len(test.jobs) == 1 && strings.Contains(strings.ToLower(s.Name), "test"))
	})
}

// takeRun reports whether a job has a test run with failures. One that may be of several jobs goes to the first that asks.
func (j *joiner) takeRun(s *step, job *azdo.Record, fits func(*publishedTest) bool) bool {
	fitting := lists.Keep(j.elsewhere, func(test *publishedTest) bool { return slices.Contains(test.jobs, job) && fits(test) })
	for _, owner := range []*azdo.Record{job, nil} {
		for _, test := range fitting {
			if by := j.ranBy[test.result.RunID]; by == owner || (by != nil && j.timeline.jobOf(by) == owner) {
				j.ranBy[test.result.RunID] = cmp.Or(by, s.Record)
				j.blame(job)
				return true
			}
		}
	}
	return false
}

// helixJobsOf returns the Helix jobs that a job's steps sent or watched.
func (j *joiner) helixJobsOf(job *azdo.Record, steps ...*step) []*helixJob {
	watched, watchesAll, stage := map[string]bool{}, isMonitor(job), j.timeline.stageOf(job)
	for _, s := range steps {
		watchesAll = watchesAll || isMonitor(s.Record)
		for _, m := range s.Mentions {
			watched[m.Job] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(j.build.helixJobs), func(sent *helixJob) bool {
		inStage := sent.sender == nil || stage.Type != "Stage" || j.timeline.stageOf(sent.sender) == stage
		isWatched := watched[sent.ID] || (watchesAll && inStage)
		return sent.outdated || (sent.sender != job && !isWatched)
	})
}

// explainTimeout says what became of the Helix work of a job that ran out of time.
func (j *joiner) explainTimeout(timeout classify.Finding, job *azdo.Record, steps []*step) ci.Failure {
	last := steps[len(steps)-1]
	waitedForHelix := last.Record == job || len(last.Mentions) > 0 || namesHelix(*last.Record)
	unread := slices.ContainsFunc(last.Mentions, func(m azdo.HelixMention) bool { return m.Job != "" && j.build.helixByID[m.Job] == nil })
	testFailed := slices.ContainsFunc(j.elsewhere, func(test *publishedTest) bool { return slices.Contains(test.jobs, job) })
	if !waitedForHelix || unread || testFailed {
		return ci.Failure{Finding: timeout}
	}
	var passed, unfinished, waiting int
	for _, sent := range j.helixJobsOf(job, steps...) {
		read := sent.failures
		isUnread := read == nil || (!read.IsCompleted && read.InProgressCount == 0)
		if isUnread || j.failedOnHelix[sent.ID] {
			return ci.Failure{Finding: timeout}
		}
		passed += read.PassedCount
		unfinished += read.InProgressCount
		waiting += read.WaitingCount
	}
	explain := func(how, note string, items int, next, infrastructure string) ci.Failure {
		evidence := append([]string{fmt.Sprintf(note, english.Count(items, "Helix work item"))}, timeout.Evidence...)
		f := ci.Declare(classify.Timeout, "The job ran out of time"+how, next, evidence...)
		f.Known, f.Infrastructure = timeout.Known, infrastructure
		return f
	}
	const again = "Run it again: the steps after it never ran."
	switch {
	case unfinished > waiting:
		return explain(" while its Helix work was still running", "(%s had not finished.)", unfinished,
			"Look for a hang in the unfinished work items.", "")
	case waiting > 0:
		return explain(" while its Helix work waited for a machine", "(%s never started.)", waiting,
			"Run it again.", "No work item failed or hung; the queue was short of machines.")
	case passed > 0 && j.run.ReportsUnread:
		return explain(", although its Helix work passed as far as exit codes tell", "(All exited with 0: %s.)", passed, again, "")
	case passed > 0:
		return explain(", although its Helix work passed", "(All passed: %s.)", passed, again, "Every work item that the job sent passed.")
	}
	return ci.Failure{Finding: timeout}
}
