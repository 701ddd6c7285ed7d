package azure

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/azdo"
	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/helix"
	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/logtext"
	"github.com/hlx-ci/hlx/internal/report"
	"github.com/hlx-ci/hlx/internal/source/helixjob"
)

// joiner turns what was gathered of a build into a run. One failure is often told by a console, a test
// result, a stand-in result and a step's errors. The most direct account is kept, and the others fold into it.
type joiner struct {
	build    *build
	timeline *timeline
	run      *ci.Run
	jobs     map[*azdo.Record]*ci.Job
	origins  map[*ci.Part]*ci.Origin

	// The failed tests of the latest attempts: by Helix work item, and the rest.
	onHelix     map[helix.Ref][]*publishedTest
	elsewhere   []*publishedTest
	published   report.Index // of elsewhere
	standIns    []azdo.TestResult
	retryPasses map[string]int // by signature, until a failure takes them

	// What already has a failure.
	explainedItems map[helix.Ref]bool
	explainedNames map[string]bool // of work items
	explainedTests []string
	toldOnHelix    map[string]bool // signatures
	failedOnHelix  map[string]bool // job ids
	failedJobs     map[*azdo.Record]bool
	ranBy          map[int]*azdo.Record // the step that a test run has been found to explain

	canceled []string
	outdated bool // a failure of an earlier attempt may have been left out
}

// publishedTest is a failed test from the test results.
type publishedTest struct {
	classify.Finding
	result  azdo.TestResult
	jobs    []*azdo.Record // that may have run it
	claimed bool           // by a log that shows it
}

var pipelineFile = regexp.MustCompile(`[\w./-]+\.ya?ml\b`)

func join(b *build) *joiner {
	j := &joiner{
		build: b, timeline: b.timeline, run: b.run, jobs: map[*azdo.Record]*ci.Job{}, origins: map[*ci.Part]*ci.Origin{},
		onHelix: map[helix.Ref][]*publishedTest{}, retryPasses: map[string]int{}, ranBy: map[int]*azdo.Record{},
		explainedItems: map[helix.Ref]bool{}, explainedNames: map[string]bool{},
		toldOnHelix: map[string]bool{}, failedOnHelix: map[string]bool{}, failedJobs: map[*azdo.Record]bool{},
	}
	for _, message := range lists.Map(b.info.ValidationErrors, logtext.OneLine) {
		const next = "Fix the pipeline's YAML. The build never started."
		failure := ci.Declare(classify.BuildFailure, "The pipeline is not valid: "+message, next, message)
		failure.File = strings.TrimPrefix(pipelineFile.FindString(message), "/")
		b.run.Fail(b.name(), b.run.URL, failure)
	}
	j.sortTests()
	for _, job := range b.helixJobs {
		j.addHelixJob(job)
	}
	// A result with no word of where it ran is of a work item whose console has told it.
	onConsoles := j.explained()
	for _, test := range j.elsewhere {
		test.claimed = test.result.HelixJobID == "" && onConsoles.Has(test.Test)
	}
	j.addJobs()
	j.addPublishedTests()
	j.addRelayed()
	j.setOrigins()
	if b.info.Result == "failed" && !slices.ContainsFunc(b.run.Jobs, (*ci.Job).HasFailures) {
		const next = "See the gaps, or open the build's page."
		b.run.Fail(b.name(), b.run.URL, ci.Declare(classify.Unknown, "The build failed, and nothing that was read says why", next))
	}
	return j
}

func (j *joiner) sortTests() {
	publishers, retried := map[int][]*azdo.Record{}, map[int]bool{}
	for id, run := range j.build.tests.Runs {
		retried[id] = j.timeline.wasRetried(run)
		publishers[id] = j.timeline.publishersOf(run)
		if len(publishers[id]) > 1 {
			publishers[id] = slices.DeleteFunc(publishers[id], succeeded)
		}
	}
	for _, result := range j.build.tests.Results {
		ref, job := itemOfResult(result), j.build.helixByID[result.HelixJobID]
		// Where Helix knows the job, only Helix can say that an item was run again.
		if job.superseded(ref.WorkItem) || (job == nil && retried[result.RunID]) {
			j.outdated = true
			continue
		}
		if _, standIn := report.ItemOfStandIn(testName(result)); standIn {
			j.standIns = append(j.standIns, result)
			continue
		}
		test := &publishedTest{result: result, jobs: publishers[result.RunID]}
		test.Finding = findingOf(j.build.known(), result)
		if result.PassedOnRerun {
			j.retryPasses[test.Signature]++
		}
		if job != nil && ref.WorkItem != "" {
			j.onHelix[ref] = append(j.onHelix[ref], test)
		} else {
			j.elsewhere = append(j.elsewhere, test)
			j.published.Add(test.Finding)
		}
	}
}

func (j *joiner) addHelixJob(job *helixJob) {
	read := cmp.Or(job.failures, &helix.Failures{})
	j.outdated = j.outdated || job.outdated || len(read.Superseded) > 0
	if job.outdated {
		return
	}
	described := &ci.Job{Key: helixKey(job.Job), Result: ci.Passed}
	j.run.Jobs = append(j.run.Jobs, described)
	j.run.Add(helixjob.JobErrors(job.senderName()+" / Helix job "+job.ID, job.Job))
	items := slices.Clone(read.Items)
	// These exited with 0 despite their failed tests.
	for _, result := range j.build.tests.Results {
		name := result.HelixWorkItem
		isListed := func(item helix.FailedItem) bool { return item.Name == name }
		if result.HelixJobID == job.ID && len(j.onHelix[itemOfResult(result)]) > 0 && !slices.ContainsFunc(items, isListed) {
			items = append(items, helix.FailedItem{Item: helix.Item{Name: name, ConsoleLogURL: job.ConsoleURL(name)}})
		}
	}
	described.Parts = lists.Map(items, func(item helix.FailedItem) *ci.Part { return j.describeItem(job, item) })
	for _, name := range read.Passed {
		if !j.explainedItems[helix.Ref{Job: job.ID, WorkItem: name}] {
			described.Parts = append(described.Parts, &ci.Part{Kind: ci.WorkItem, Key: name, Result: ci.Passed})
		}
	}
	if len(items)+len(job.Errors) > 0 {
		described.Result = ci.Failed
		described.Ambiguous = slices.ContainsFunc(j.build.helixJobs, func(other *helixJob) bool {
			isRival := other != job && !other.outdated && (other.sender == nil || other.sender != job.sender)
			return isRival && helixKey(other.Job) == described.Key
		})
		j.failedOnHelix[job.ID] = true
		j.blame(job.sender)
	}
	if job.failures == nil {
		described.Result = ci.Unread
	}
}

func (j *joiner) describeItem(job *helixJob, item helix.FailedItem) *ci.Part {
	ref := helix.Ref{Job: job.ID, WorkItem: item.Name}
	tests := j.onHelix[ref]
	item.Findings = report.Merge(beyondConsole(tests, item.Findings), item.Findings)
	part := helixjob.Item(job.senderName()+" / "+item.Name, item)
	j.origins[part] = helixjob.Origin(j.build.source.Helix, job.ID, item)
	if len(tests) > 0 {
		part.Report = j.reportOf(tests[0].result.RunID, job.sender)
	}
	j.explainedItems[ref], j.explainedNames[item.Name] = true, true
	for _, f := range item.Findings {
		j.toldOnHelix[f.Signature] = true
	}
	j.noteTests(part)
	return part
}

// beyondConsole leaves out the results of which the console says more: one with
// no message, one whose rows were not read, or one that stands for several failed rows.
func beyondConsole(tests []*publishedTest, console []classify.Finding) (findings []classify.Finding) {
	ended := slices.ContainsFunc(console, func(f classify.Finding) bool {
		return f.Category == classify.Timeout || f.Category == classify.Crash
	})
	names := report.IndexNames(console, func(f classify.Finding) string { return f.Test })
	for _, test := range tests {
		logged := names.Find(test.Test)
		isOnlyAccount := len(logged) == 0 && (!ended || test.result.Outcome == "Failed")
		saysMore := len(logged) > 1 && test.result.Row == "" || len(logged) > 0 && test.result.Incomplete
		if !saysMore && (test.result.ErrorMessage != "" || isOnlyAccount) {
			findings = append(findings, test.Finding)
		}
	}
	return findings
}

// reportOf names a test run that holds a failure. The job that published it may be nil.
func (j *joiner) reportOf(id int, job *azdo.Record) ci.ReportRef {
	run := j.build.tests.Runs[id]
	if isUnlisted(run) {
		return j.build.unlistedReport(run)
	}
	job = cmp.Or(job, &azdo.Record{})
	run.Attempt = cmp.Or(run.Attempt, job.Attempt)
	if !slices.Contains(j.build.failedRuns, run) {
		j.build.failedRuns = append(j.build.failedRuns, run)
	}
	namesJob := job.Name != "" && job.Name != run.Name && strings.Contains(strings.ToLower(run.Name), strings.ToLower(job.Name))
	return ci.ReportRef{Key: reportKey(run), Total: run.TotalTests, Shared: !namesJob && len(j.timeline.publishersOf(run)) != 1}
}

func (j *joiner) blame(job *azdo.Record) {
	if job != nil && job.Type == "Job" {
		j.failedJobs[job] = true
	}
}

// noteTests remembers the failed tests of a part, and gives them their passes on a retry.
func (j *joiner) noteTests(part *ci.Part) {
	for i, f := range part.Failures {
		part.Failures[i].RetryPasses = min(j.retryPasses[f.Signature], max(f.Count, 1))
		j.retryPasses[f.Signature] -= part.Failures[i].RetryPasses
		if f.Test != "" {
			j.explainedTests = append(j.explainedTests, f.Test)
		}
	}
}

// explained returns the tests that have a failure so far.
func (j *joiner) explained() *report.Names {
	return report.IndexNames(j.explainedTests, func(test string) string { return test })
}

// addPublishedTests adds those that no log has shown. One with no message is added only if nothing else names its test.
func (j *joiner) addPublishedTests() {
	for _, withMessage := range []bool{true, false} {
		explained := j.explained()
		tests := slices.DeleteFunc(slices.Clone(j.elsewhere), func(test *publishedTest) bool {
			isRepeat := test.claimed || (!withMessage && explained.Has(test.Test))
			return isRepeat || (test.result.ErrorMessage != "") != withMessage
		})
		for _, test := range tests {
			id := test.result.RunID
			part := &ci.Part{Kind: ci.Reported, Result: ci.Failed, Failures: ci.Failures(test.Finding), Report: j.reportOf(id, nil)}
			part.Name = cmp.Or(j.build.tests.Runs[id].Name, fmt.Sprint("test run ", id))
			part.URL = fmt.Sprintf("%s&view=ms.vss-test-web.build-test-results-tab&runId=%d", j.run.URL, id)
			if test.result.HelixWorkItem != "" {
				part.Name += " / " + test.result.HelixWorkItem
			}
			// The test run stands in for its job, unless that is known and has a step which it explains.
			job := &ci.Job{Key: "\n" + part.Name, Result: ci.Failed}
			if len(test.jobs) == 1 {
				j.blame(test.jobs[0])
				part.Key = j.timeline.keys[j.ranBy[id]]
			}
			if part.Key != "" {
				job = j.jobs[test.jobs[0]]
			} else {
				j.run.Jobs = append(j.run.Jobs, job)
			}
			job.Parts = append(job.Parts, part)
			j.explainedItems[itemOfResult(test.result)] = true
			j.noteTests(part)
		}
	}
}
