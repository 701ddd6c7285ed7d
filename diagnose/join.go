package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/azdo"
	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/helix"
	"github.com/hlx-ci/hlx/internal/report"
)

// joiner turns what was gathered of a build into one set of causes. One failure
// is often told by a console, a test result, a stand-in result and a step's
// errors; the closest witness is kept, and the others fold into it.
type joiner struct {
	*build
	grouping

	// Failed tests of the latest attempts: by Helix work item, and the rest.
	onHelix   map[helix.Ref][]*publishedTest
	elsewhere []*publishedTest
	standIns  []azdo.TestResult

	// What already has a cause.
	explainedItems map[helix.Ref]bool
	explainedNames map[string]bool     // of work items
	explainedTests map[string][]string // by report.TestKey
	toldOnHelix    map[string]bool     // signatures
	failedJobs     map[string]bool
	failingLegs    map[*azdo.Record]bool

	// ranBy is the leg that a test run has been found to explain.
	ranBy map[int]*azdo.Record

	canceled []string
	outdated bool // a failure of an earlier attempt may have been left out
}

// publishedTest is a failed test from the test results.
type publishedTest struct {
	classify.Finding
	azdo.TestResult
	legs    []*azdo.Record // that may have run it
	claimed bool           // by a log that shows it
}

func join(b *build) *joiner {
	j := &joiner{
		build: b, onHelix: map[helix.Ref][]*publishedTest{}, explainedTests: map[string][]string{}, ranBy: map[int]*azdo.Record{},
		explainedItems: map[helix.Ref]bool{}, explainedNames: map[string]bool{}, failingLegs: map[*azdo.Record]bool{},
		toldOnHelix: map[string]bool{}, failedJobs: map[string]bool{},
	}
	for _, message := range b.Build.ValidationErrors {
		finding := j.declare(classify.BuildFailure, "The pipeline is not valid: "+oneLine(message), remark{next: "Fix the pipeline's YAML. The build never started."})
		finding.Evidence = []string{oneLine(message)}
		j.add(Place{Name: b.name(), URL: b.Build.WebURL}, []classify.Finding{finding}, nil)
	}
	j.sortTests()
	j.addHelixJobs()
	j.markToldOnHelix()
	j.addLegs()
	j.addPublishedTests()
	j.addHearsay()
	if len(j.groups) == 0 && b.Build.Result == "failed" {
		finding := j.declare(classify.Unknown, "The build failed, and nothing that was read says why", remark{next: "See the gaps, or open the build's page."})
		j.add(Place{Name: b.name(), URL: b.Build.WebURL}, []classify.Finding{finding}, nil)
	}
	return j
}

func (j *joiner) sortTests() {
	legsOfRun, retried := map[int][]*azdo.Record{}, map[int]bool{}
	for id, run := range j.tests.Runs {
		legs := j.legsOfRun(run)
		if len(legs) > 1 {
			legs = slices.DeleteFunc(legs, succeeded)
		}
		legsOfRun[id], retried[id] = legs, j.runWasRetried(run)
	}
	for _, result := range j.tests.Results {
		ref, job := itemOfResult(result), j.jobsByID[result.HelixJobID]
		// Where Helix knows the job, only Helix can say that an item was run again.
		if (job != nil && job.superseded(ref.WorkItem)) || (job == nil && retried[result.RunID]) {
			j.outdated = true
			continue
		}
		if _, standIn := itemOfStandIn(testName(result)); standIn {
			j.standIns = append(j.standIns, result)
			continue
		}
		test := &publishedTest{Finding: report.Test(j.known(), testName(result), result.ErrorMessage, result.StackTrace), TestResult: result, legs: legsOfRun[result.RunID]}
		if result.PassedOnRerun {
			j.annotate(test.Finding, remark{rerunPasses: j.remarks[test.Signature].rerunPasses + 1})
		}
		if job != nil && ref.WorkItem != "" {
			j.onHelix[ref] = append(j.onHelix[ref], test)
		} else {
			j.elsewhere = append(j.elsewhere, test)
		}
	}
}

func (j *joiner) addHelixJobs() {
	for _, job := range j.jobs {
		failures := cmp.Or(job.failures, &helix.Failures{})
		if j.outdated = j.outdated || job.outdated || len(failures.Superseded) > 0; job.outdated {
			continue
		}
		if findings := j.jobFindings(job.Job); len(findings) > 0 {
			j.add(Place{Name: job.legName() + " / Helix job " + job.ID, URL: job.URL}, findings, nil)
			j.blame(job.leg)
			j.failedJobs[job.ID] = true
		}
		for _, item := range failures.Items {
			j.addHelixItem(job, item)
		}
	}
	// These exited with 0 despite their failed tests.
	for _, result := range j.tests.Results {
		if ref := itemOfResult(result); len(j.onHelix[ref]) > 0 && !j.explainedItems[ref] {
			job := j.jobsByID[ref.Job]
			j.addHelixItem(job, helix.FailedItem{Item: helix.Item{Name: ref.WorkItem, ConsoleLogURL: job.ConsoleURL(ref.WorkItem)}})
		}
	}
}

func (j *joiner) addHelixItem(job *helixJob, item helix.FailedItem) {
	ref := helix.Ref{Job: job.ID, WorkItem: item.Name}
	item.Findings = report.Merge(beyondConsole(j.onHelix[ref], item.Findings), item.Findings)
	at := j.siteOf(job.leg)
	at.leg, at.item, at.helixLeg = job.legName(), item.Name, helixKey(job.Job)
	at.sharesHelixLeg = slices.ContainsFunc(j.jobs, func(other *helixJob) bool {
		return other != job && !other.outdated && helixKey(other.Job) == at.helixLeg && (other.leg == nil || other.leg != job.leg)
	})
	if tests := j.onHelix[ref]; len(tests) > 0 {
		at = j.inTestRun(at, tests[0].RunID)
	}
	j.addItem(at, job.legName()+" / "+item.Name, item)
	j.explainedItems[ref], j.explainedNames[item.Name], j.failedJobs[job.ID] = true, true, true
	for _, finding := range item.Findings {
		j.toldOnHelix[finding.Signature] = true
	}
	j.noteTests(item.Findings)
	j.blame(job.leg)
}

// beyondConsole leaves out the results of which the console says more: one with
// no message, or a theory that failed in several ways and is one result.
func beyondConsole(tests []*publishedTest, console []classify.Finding) []classify.Finding {
	ended := slices.ContainsFunc(console, func(f classify.Finding) bool { return f.Category == classify.Timeout || f.Category == classify.Crash })
	var findings []classify.Finding
	for _, test := range tests {
		logged := slices.DeleteFunc(slices.Clone(console), func(f classify.Finding) bool { return !report.SameTest(f.Test, test.Test) })
		interrupted := ended && test.Outcome != "Failed"
		if len(logged) < 2 && (test.ErrorMessage != "" || (len(logged) == 0 && !interrupted)) {
			findings = append(findings, test.Finding)
		}
	}
	return findings
}

// siteOf takes a record, or nil.
func (j *joiner) siteOf(r *azdo.Record) site {
	if r == nil {
		return site{pipeline: j.build}
	}
	leg := j.legAbove(r)
	at := site{pipeline: j.build, leg: leg.Name, attempt: leg.Attempt, sharesLeg: j.legsByName[strings.ToLower(leg.Name)] == nil}
	if r != leg {
		at.step = r.Name
	}
	return at
}

func (j *joiner) inTestRun(at site, id int) site {
	run := j.tests.Runs[id]
	if at.testRun = unlistedRun; run.State != "" || run.TotalTests > 0 {
		at.testRun, at.runID, at.runSize, at.attempt = runKey(run), id, run.TotalTests, cmp.Or(run.Attempt, at.attempt)
		at.runNamesLeg = len(j.legsOfRun(run)) == 1 || (at.leg != run.Name && at.leg != "" && strings.Contains(strings.ToLower(run.Name), strings.ToLower(at.leg)))
	}
	return at
}

func (j *joiner) blame(leg *azdo.Record) {
	if leg != nil && leg.Type == "Job" {
		j.failingLegs[leg] = true
	}
}

func (j *joiner) noteTests(findings []classify.Finding) {
	for _, finding := range findings {
		if key := report.TestKey(finding.Test); key != "" && !slices.Contains(j.explainedTests[key], finding.Test) {
			j.explainedTests[key] = append(j.explainedTests[key], finding.Test)
		}
	}
}

func (j *joiner) explainsTest(name string) bool {
	return slices.ContainsFunc(j.explainedTests[report.TestKey(name)], func(known string) bool { return report.SameTest(known, name) || report.SameTest(name, known) })
}

// markToldOnHelix takes a result with no word of where it ran to be of a work item whose console has told it.
func (j *joiner) markToldOnHelix() {
	for _, test := range j.elsewhere {
		test.claimed = test.HelixJobID == "" && j.explainsTest(test.Test)
	}
}

// addPublishedTests adds those that no log has shown.
func (j *joiner) addPublishedTests() {
	for _, withMessage := range []bool{true, false} {
		var added []classify.Finding
		for _, test := range j.elsewhere {
			if test.claimed || (test.ErrorMessage != "") != withMessage || (!withMessage && j.explainsTest(test.Test)) {
				continue
			}
			name := cmp.Or(j.tests.Runs[test.RunID].Name, fmt.Sprint("test run ", test.RunID))
			if test.HelixWorkItem != "" {
				name += " / " + test.HelixWorkItem
			}
			if len(test.legs) == 1 {
				j.blame(test.legs[0])
			}
			place := Place{Name: name, URL: fmt.Sprintf("%s&view=ms.vss-test-web.build-test-results-tab&runId=%d", j.Build.WebURL, test.RunID)}
			j.addAt(j.inTestRun(site{pipeline: j.build, leg: name}, test.RunID), place, []classify.Finding{test.Finding}, nil)
			j.explainedItems[itemOfResult(test.TestResult)], added = true, append(added, test.Finding)
		}
		j.noteTests(added)
	}
}

// addHearsay keeps a failure that was only relayed, where its source could not be read.
func (j *joiner) addHearsay() {
	unreadItem := func(name, evidence string) []classify.Finding {
		finding := j.declare(classify.Unknown, "The Helix work item "+name+" failed", remark{next: "Its console was not read, or does not say why: see the gaps, or open it."})
		finding.Evidence = []string{evidence}
		return []classify.Finding{finding}
	}
	isKnown := func(ref helix.Ref) bool {
		job := j.jobsByID[ref.Job]
		return ref.WorkItem != "" && (j.explainedItems[ref] || (job != nil && job.superseded(ref.WorkItem)))
	}
	// Tests first: a named test explains its work item.
	for _, tests := range []bool{true, false} {
		for _, s := range slices.Concat(j.steps, j.senders) {
			told := map[string]bool{}
			for _, m := range s.mentions {
				var findings []classify.Finding
				switch job := j.jobsByID[m.Job]; {
				case !m.failed || (m.test != "") != tests || succeeded(s.Record):
				case tests && !told[m.test] && !j.explainsTest(m.test) && (job == nil || !job.superseded(m.WorkItem)):
					findings, told[m.test] = []classify.Finding{classify.Test(m.test, "", "")}, true
					findings[0].Evidence = []string{m.line}
				case !tests && m.WorkItem != "" && !isKnown(m.Ref):
					findings = unreadItem(m.WorkItem, m.line)
				}
				if len(findings) > 0 {
					j.add(j.placeOf(s.Record), findings, nil)
					j.explainedItems[m.Ref], j.explainedNames[m.WorkItem] = true, true
					j.blame(j.legAbove(s.Record))
				}
			}
		}
	}
	for _, result := range j.standIns {
		name, _ := itemOfStandIn(testName(result))
		if ref := itemOfResult(result); !isKnown(ref) && (ref.Job != "" || !j.explainedNames[name]) {
			place := Place{Name: cmp.Or(j.tests.Runs[result.RunID].Name, "tests") + " / " + name, URL: j.Build.WebURL}
			j.add(place, unreadItem(name, "The test results mark this work item as failed."), nil)
			j.explainedItems[ref] = true
		}
	}
}
