package verdict

import (
	"testing"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/expect"
)

var (
	adds        = classify.Test("A.B.Adds", "Values differ\nExpected: 3\nActual: 2", "")
	addsToZero  = classify.Test("A.B.Adds", "Values differ\nExpected: 3\nActual: 0", "")
	addsThrows  = classify.Test("A.B.Adds", "System.NullReferenceException", "")
	dials       = classify.Test("A.B.Dials", "Connection refused", "")
	noPort      = classify.RunError("src/dial.c:3:1: error: no port")
	noSize      = classify.RunError("src/pool.c:9:1: error: no size")
	inLinuxTest = ci.Location{Kind: ci.Step, Job: "linux", Part: "Test"}
)

func step(result ci.Result) *ci.Part { return &ci.Part{Kind: ci.Step, Key: "Test", Result: result} }

func failing(findings ...classify.Finding) *ci.Part {
	part := step(ci.Failed)
	part.Failures = ci.Failures(findings...)
	return part
}

// job fails if one of its parts does.
func job(key string, parts ...*ci.Part) *ci.Job {
	job := &ci.Job{Key: key, Result: ci.Passed, Parts: parts}
	if job.HasFailures() {
		job.Result = ci.Failed
	}
	return job
}

func run(jobs ...*ci.Job) *ci.Run { return &ci.Run{Name: "run 7", Jobs: jobs} }

func onLinux(parts ...*ci.Part) *ci.Run { return run(job("linux", parts...)) }

func keyed(key string, part *ci.Part) *ci.Part {
	part.Key = key
	return part
}

func TestObserveAPart(t *testing.T) {
	unreadLog := failing(dials)
	unreadLog.LogUnread = true
	for name, c := range map[string]struct {
		other             *ci.Run
		ofTest, ofCompile Outcome
	}{
		"it passed":                  {onLinux(step(ci.Passed)), InferredPass, Passed},
		"a later step failed":        {onLinux(step(ci.Passed), keyed("Pack", failing(adds, noPort))), InferredPass, Passed},
		"it failed alike":            {onLinux(failing(dials, adds, noPort)), SameError, SameError},
		"it failed with another":     {onLinux(failing(addsThrows, noSize)), OtherError, OtherError},
		"it asserted another value":  {onLinux(failing(addsToZero)), OtherError, OtherError},
		"another test failed":        {onLinux(failing(dials)), Absent, OtherError},
		"its log was not read":       {onLinux(unreadLog), Unread, Unread},
		"it was skipped":             {onLinux(step(ci.Skipped)), NotRun, NotRun},
		"it was cancelled":           {onLinux(step(ci.Cancelled)), NotRun, NotRun},
		"it is running":              {onLinux(step(ci.Running)), NotRun, NotRun},
		"its result is not known":    {onLinux(step(ci.Unread)), Unread, Unread},
		"its job passed without it":  {onLinux(keyed("Lint", step(ci.Passed)), keyed("", step(ci.Passed))), NotRun, NotRun},
		"only another job has it":    {run(job("windows", failing(adds, noPort))), NotRun, NotRun},
		"one of two namesakes fails": {run(job("linux", step(ci.Passed)), job("linux", failing(adds, noPort))), SameError, SameError},
		"the run could not be read":  {&ci.Run{Gaps: []string{"It has expired."}}, Unread, Unread},
	} {
		t.Run(name, func(t *testing.T) {
			ofTest, ofCompile := new(Observer).Observe(c.other, adds, inLinuxTest), new(Observer).Observe(c.other, noPort, inLinuxTest)
			expect.Equal(t, []Outcome{ofTest.Outcome, ofCompile.Outcome}, []Outcome{c.ofTest, c.ofCompile})
			expect.Equal(t, ofTest.Proof, c.ofTest.Passed())
			ambiguous := inLinuxTest
			ambiguous.Ambiguous = true
			expect.Equal(t, new(Observer).Observe(c.other, adds, ambiguous).Proof, false)
		})
	}
}

func TestObserveAReport(t *testing.T) {
	name := []string{"A.B.Adds"}
	passed := ci.Report{Result: ci.Passed, Passed: name, ListsPasses: true}
	failed := ci.Report{Result: ci.Failed, Failures: []classify.Finding{adds}}
	guessedPass := ci.Report{Result: ci.Passed, Passed: name, Guessed: true}
	type reports = []ci.Report
	for name, c := range map[string]struct {
		reports reports
		step    ci.Result
		shared  bool
		outcome Outcome
		proof   bool
	}{
		"it passed in a step that failed":   {reports{passed}, ci.Failed, false, Passed, true},
		"it failed in a step that passed":   {reports{failed}, ci.Passed, false, SameError, false},
		"it was skipped":                    {reports{{Result: ci.Passed, Skipped: name}}, ci.Passed, false, Skipped, false},
		"the report lacks it":               {reports{{Result: ci.Passed, Total: 2000, ListsPasses: true}}, ci.Passed, false, NotRun, false},
		"the report is unread":              {reports{{}}, ci.Passed, false, Unread, false},
		"it failed, and then passed":        {reports{failed, passed}, ci.Passed, false, SameError, true},
		"a large report has no failure":     {reports{{Result: ci.Passed, Total: 2000}}, ci.Skipped, false, InferredPass, true},
		"a large report has other failures": {reports{{Result: ci.Failed, Total: 2000}}, ci.Failed, false, InferredPass, false},
		"a large report is a bit smaller":   {reports{{Result: ci.Passed, Total: 1900}}, ci.Skipped, false, InferredPass, false},
		"a large report is half as large":   {reports{{Result: ci.Passed, Total: 1000}}, ci.Skipped, false, NotRun, false},
		"a large report stopped early":      {reports{{Result: ci.Cancelled, Total: 2000}}, ci.Skipped, false, NotRun, false},
		"its part crashed":                  {reports{{Result: ci.Failed, Total: 2000, FailedParts: []string{"Test"}}}, ci.Failed, false, NotRun, false},
		"there is no report":                {nil, ci.Passed, false, InferredPass, true},
		"a shared report, and a passed job": {reports{passed}, ci.Passed, true, Passed, true},
		"a shared report alone":             {reports{passed}, ci.Skipped, true, Passed, false},
		"a guessed report alone":            {reports{guessedPass}, ci.Skipped, false, Passed, false},
		"a guessed report skipped it":       {reports{guessedPass, {Result: ci.Passed, Skipped: name, Guessed: true}}, ci.Passed, false, Passed, false},
		"the reports need a sign-in":        {reports{{Guessed: true}}, ci.Passed, false, InferredPass, false},
	} {
		t.Run(name, func(t *testing.T) {
			other, at := onLinux(step(c.step)), inLinuxTest
			at.Report = ci.ReportRef{Key: "unit", Total: 2000, Shared: c.shared}
			for _, r := range c.reports {
				r.Key = "unit"
				other.Reports = append(other.Reports, r)
			}
			other.Reports = append(other.Reports, ci.Report{Key: "another job's", Failures: []classify.Finding{adds}})
			seen := new(Observer).Observe(other, adds, at)
			expect.Equal(t, seen.Outcome, c.outcome)
			expect.Equal(t, seen.Proof, c.proof)
		})
	}
}

func TestATestOfNoKnownPlaceShowsOnlyItsFailures(t *testing.T) {
	anywhere := ci.Location{Anywhere: true}
	expect.Equal(t, new(Observer).Observe(onLinux(step(ci.Passed)), adds, anywhere).Outcome, NotRun)
	expect.Equal(t, new(Observer).Observe(run(job("mac", failing(adds))), adds, anywhere).Outcome, SameError)
}
