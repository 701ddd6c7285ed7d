package diagnose_test

import (
	"fmt"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/hlx-ci/hlx/diagnose"
	"github.com/hlx-ci/hlx/ghactions"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
)

type actionsJobs = []fake.ActionsJob

// redRun is a failed run and what its diagnosis must be.
type redRun struct {
	jobs                actionsJobs
	artifacts           []fake.RunArtifact
	quirks              fake.GitHubQuirks
	running             bool
	target              string
	causes, says, lacks []string
}

func checkRedRuns(t *testing.T, cases map[string]redRun) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			run := fake.WorkflowRun{Conclusion: "failure", Jobs: c.jobs, Artifacts: c.artifacts}
			if c.running {
				run.Conclusion = ""
			}
			client, server := onGitHub(t, ghactions.Options{}, false, run)
			server.Behave(c.quirks)
			d := expect.Must(client.Diagnose(t.Context(), runURL+c.target, &diagnose.DiagnoseOptions{NoHistory: true}))
			expect.Equal(t, outline(d), c.causes)
			expect.Has(t, expect.JSON(d), c.says...)
			expect.Lacks(t, expect.JSON(d), c.lacks...)
		})
	}
}

func startingAt(start time.Duration, job fake.ActionsJob) fake.ActionsJob {
	job.Start = start
	return job
}

func repeated(job fake.ActionsJob) fake.ActionsJob {
	job.Attempt, job.Start = 2, time.Hour
	return job
}

func annotated(job fake.ActionsJob, annotations ...fake.Annotation) fake.ActionsJob {
	job.Annotations = annotations
	return job
}

func withoutLog(job fake.ActionsJob) fake.ActionsJob {
	job.LogStatus = 404
	return job
}

func cancelledJob(name, why string, steps ...fake.ActionsStep) fake.ActionsJob {
	return fake.ActionsJob{Name: name, Conclusion: "cancelled", Steps: steps, Annotations: []fake.Annotation{{Message: why}, {Message: "The operation was canceled."}}}
}

// actionFails is a step that ends with an error and no exit code, as an action does.
func actionFails(step, message string) fake.ActionsStep {
	return fake.ActionsStep{Name: step, Output: "##[error]" + message + "\n", Conclusion: "failure"}
}

var (
	dialFails  = actionsJob("test", failsWith("Test", goFailure))
	lintMayErr = fake.ActionsStep{Name: "Lint", Output: "##[error]" + compileError, Exit: 2, Conclusion: "success"}
	lintNote   = fake.Annotation{Path: "src/Dial.cs", Line: 7, Message: "CS0103: The name 'port' does not exist in the current context"}
)

const dialCause = "TestFailure 1 test / Test"

func TestCancelledJobs(t *testing.T) {
	const failFast, noFiles = `The job was canceled because "test" failed.`, "No files were found with the provided path: out"
	stopped, interrupted := fake.ActionsStep{Name: "Test", Conclusion: "cancelled"}, actionFails("Test", "The operation was canceled.")
	uploads := cancelledJob("mac", failFast, stopped, actionFails("Upload", noFiles))
	uploads.Annotations = append(uploads.Annotations, fake.Annotation{Message: noFiles})
	concludedFailure := cancelledJob("mac", failFast, interrupted)
	concludedFailure.Conclusion = "failure"
	lints := cancelledJob("mac", failFast, lintMayErr, stopped)
	lints.Annotations = append(lints.Annotations, lintNote)
	overdue := stopped
	overdue.Output = "##[error]The job running on runner r-12 has exceeded the maximum execution time of 30 minutes.\n"
	onlyDial, oneCancelled := []string{dialCause}, []string{"could finish: 1 job", noGaps}
	checkRedRuns(t, map[string]redRun{
		"upload fails afterwards":  {jobs: actionsJobs{uploads, dialFails}, causes: onlyDial, says: oneCancelled},
		"the same with no log":     {jobs: actionsJobs{withoutLog(uploads), dialFails}, causes: onlyDial, says: oneCancelled},
		"interrupted step":         {jobs: actionsJobs{cancelledJob("mac", failFast, interrupted, failsWith("Report", "")), dialFails}, causes: onlyDial, says: oneCancelled},
		"interrupted, job failed":  {jobs: actionsJobs{concludedFailure, dialFails}, causes: onlyDial, says: oneCancelled},
		"step that may fail":       {jobs: actionsJobs{lints, dialFails}, causes: onlyDial, says: oneCancelled},
		"failed, then interrupted": {jobs: actionsJobs{cancelledJob("mac", failFast, failsWith("Build", compileError), interrupted)}, causes: []string{"BuildFailure 1 mac / Build"}},
		"no runner took it": {
			jobs: actionsJobs{withoutLog(cancelledJob("arm", "The job was not acquired by Runner of type hosted even after multiple attempts"))}, causes: []string{"InfrastructureError 1 arm"},
		},
		"runner disconnected": {
			jobs: actionsJobs{cancelledJob("arm", "The hosted runner encountered an error while running your job. (Error Type: Disconnect).", stopped)}, causes: []string{"InfrastructureError 1 arm"},
		},
		"any other reason": {jobs: actionsJobs{cancelledJob("arm", "The spending limit is used up.", stopped)}, causes: []string{"Unknown 1 arm"}, says: []string{"spending limit"}},
		"annotations refused": {
			jobs: actionsJobs{cancelledJob("slow", "", overdue), cancelledJob("mac", failFast, stopped)}, quirks: fake.GitHubQuirks{NoChecks: true}, causes: []string{"Timeout 1 slow"}, says: []string{"30 minutes"},
		},
	})
}

func TestAnnotationsBesideLogs(t *testing.T) {
	build := actionsJob("build", failsWith("Build", "dial/dial.go:7:2: undefined: port\n"))
	checkRedRuns(t, map[string]redRun{
		"the log only guesses": {
			jobs: actionsJobs{annotated(actionsJob("build", failsWith("Build", "see the annotations\n")), lintNote)}, causes: []string{"BuildFailure 1 build / Build"}, says: []string{"src/Dial.cs:7"},
		},
		"of a step that may fail": {
			jobs: actionsJobs{annotated(actionsJob("build", lintMayErr, failsWith("Pack", "no luck\n")), lintNote)}, causes: []string{"Unknown 1 build / Pack"}, lacks: []string{"CS0103"},
		},
		"one leg has no log": {
			jobs:   actionsJobs{withoutLog(annotated(build, fake.Annotation{Path: "dial/dial.go", Line: 7, Message: "undefined: port"})), build},
			causes: []string{"BuildFailure 2 build / Build,build / Build"},
		},
		"the same words in another file": {
			jobs:   actionsJobs{build, withoutLog(annotated(actionsJob("vet", failsWith("Vet", "")), fake.Annotation{Path: "pool/pool.go", Line: 7, Message: "undefined: port"}))},
			causes: []string{"BuildFailure 1 build / Build", "Unknown 1 vet / Vet"},
		},
	})
}

func TestFailedStepsAreToldApart(t *testing.T) {
	checkRedRuns(t, map[string]redRun{
		"two in a job": {jobs: actionsJobs{actionsJob("test", failsWith("Build", compileError), failsWith("Test", goFailure))}, causes: []string{"BuildFailure 1 test / Build", dialCause}, says: []string{noGaps}},
		"silent ones": {
			jobs:   actionsJobs{actionsJob("docs (a)", failsWith("Links", "")), actionsJob("docs (b)", failsWith("Links", "")), actionsJob("pack", failsWith("Sign", ""))},
			causes: []string{"Unknown 2 docs (a) / Links,docs (b) / Links", "Unknown 1 pack / Sign"},
		},
		"an action, then a step that always runs": {
			jobs: actionsJobs{actionsJob("pack", actionFails("Sign", "The key is not valid"), lintMayErr)}, causes: []string{"Unknown 1 pack / Sign"}, says: []string{noGaps}, lacks: []string{"CS0103"},
		},
	})
}

func TestStepTimesThatDoNotFitTheLog(t *testing.T) {
	changed := func(change func(*fake.ActionsJob)) actionsJobs {
		jobs := fake.WithLogsMade(fake.WorkflowRun{Jobs: actionsJobs{actionsJob("test", lintMayErr, failsWith("Test", goFailure))}}).Jobs
		change(&jobs[0])
		return jobs
	}
	approximate := []string{"steps of test could be told apart only roughly"}
	cases := map[string]redRun{
		"no stamps": {jobs: changed(func(j *fake.ActionsJob) { j.Log = regexp.MustCompile(`2026-\S+ `).ReplaceAllString(j.Log, "") }), causes: []string{dialCause}, says: approximate},
		"no steps": {
			jobs: changed(func(j *fake.ActionsJob) { j.Steps, j.Conclusion = nil, "failure" }), causes: []string{"TestFailure 1 test", "BuildFailure 1 test"}, says: []string{"whole log of test"},
		},
	}
	for _, shift := range []time.Duration{600, -600, -3, 3, 20} {
		cases[fmt.Sprint("shifted by ", shift*time.Second)] = redRun{causes: []string{dialCause}, says: approximate, jobs: changed(func(j *fake.ActionsJob) {
			for i, step := range j.Steps {
				j.Steps[i].Start, j.Steps[i].End = step.Start.Add(shift*time.Second), step.End.Add(shift*time.Second)
			}
		})}
	}
	checkRedRuns(t, cases)
}

func TestCompositeActionThatFailsInItsLastSecond(t *testing.T) {
	at := func(second int) time.Time { return time.Date(2026, 3, 2, 10, 0, second, 0, time.UTC) }
	composite := func(firstPart string) actionsJobs {
		const exit = "##[error]Process completed with exit code 1."
		job := actionsJob("test", fake.ActionsStep{Name: "Test", Exit: 1, Start: at(0), End: at(5)}, fake.ActionsStep{Name: "Upload", Start: at(5), End: at(6)})
		job.Log = "2026-03-02T10:00:00.0000000Z ##[group]Run ./.github/test\n"
		for _, line := range []string{"##[endgroup]", firstPart, "##[group]Run go test", "##[endgroup]", "--- FAIL: TestDial (0.02s)", exit, "##[group]Run actions/upload-artifact@v4", "##[endgroup]"} {
			job.Log += "2026-03-02T10:00:05.0000000Z " + line + "\n"
		}
		return actionsJobs{job}
	}
	checkRedRuns(t, map[string]redRun{
		"after an error":             {jobs: composite("##[error]The cache could not be restored"), causes: []string{dialCause}, says: []string{noGaps}},
		"after a part that may fail": {jobs: composite("##[error]Process completed with exit code 2."), causes: []string{dialCause}, says: []string{"only roughly"}},
	})
}

func TestClosingGates(t *testing.T) {
	after := func(name, output string) actionsJobs {
		return actionsJobs{dialFails, startingAt(time.Minute, actionsJob(name, failsWith("Decide", output)))}
	}
	folded := []string{"only because another job did: all-green."}
	slowHlx := after("hlx", "")
	last := &slowHlx[len(slowHlx)-1]
	last.Steps = append(slices.Repeat([]fake.ActionsStep{{Name: "Build hlx"}}, 30), last.Steps...)
	unread := after("all-green", "")
	unread[1].LogStatus = 404
	checkRedRuns(t, map[string]redRun{
		"silent":               {jobs: after("all-green", ""), causes: []string{dialCause}, says: folded},
		"the action's own job": {jobs: slowHlx, causes: []string{dialCause}, says: []string{"only because another job did: hlx."}},
		"names the job":        {jobs: after("all-green", "lint: success\ntest: failure\n"), causes: []string{dialCause}, says: folded},
		"speaks of jobs":       {jobs: after("all-green", "Some required jobs failed.\n"), causes: []string{dialCause}, says: folded},
		"has its own failure":  {jobs: after("Check required labels", "This needs one of the labels: bug, test\n"), causes: []string{dialCause, "Unknown 1 Check required labels / Decide"}},
		"log is missing":       {jobs: unread, causes: []string{dialCause, "Unknown 1 all-green / Decide"}},
	})
}

func TestPartialReruns(t *testing.T) {
	onlyRepeated := fake.GitHubQuirks{OnlyRepeatedJobs: true}
	build, leg := actionsJob("build", fake.ActionsStep{Name: "Build"}), actionsJob("test (linux)", failsWith("Test", goFailure))
	broken, rebuilding := repeated(actionsJob("build", failsWith("Build", compileError))), repeated(fake.ActionsJob{Name: "build", Conclusion: "running"})
	skipped := func(name string) fake.ActionsJob { return repeated(fake.ActionsJob{Name: name, Conclusion: "skipped"}) }
	onlyBuild := []string{"BuildFailure 1 build / Build"}
	checkRedRuns(t, map[string]redRun{
		"matrix skipped":       {jobs: actionsJobs{build, leg, broken, skipped("test")}, quirks: onlyRepeated, causes: onlyBuild, says: []string{"1 of 2 jobs"}},
		"named matrix skipped": {jobs: actionsJobs{build, leg, broken, skipped("test (${{ matrix.os }})")}, quirks: onlyRepeated, causes: onlyBuild},
		"matrix no longer skipped": {
			jobs: actionsJobs{{Name: "test", Conclusion: "skipped"}, repeated(leg)}, quirks: onlyRepeated, causes: []string{"TestFailure 1 test (linux) / Test"}, says: []string{"1 of 1 job"},
		},
		"still running":        {jobs: actionsJobs{build, dialFails, rebuilding}, quirks: onlyRepeated, running: true, causes: []string{dialCause}},
		"waiting for its turn": {jobs: actionsJobs{build, startingAt(time.Minute, dialFails), rebuilding}, quirks: onlyRepeated, running: true, says: []string{`"status":"running"`}},
	})
}
