package fake

import (
	"fmt"
	"strings"
)

// SampleBuild is the id of the build that sent the sample's Helix jobs.
const SampleBuild = 900100

// SampleBuilds returns that build, after six of the main branch, on which one test has begun to fail.
func SampleBuilds() []Build {
	red := SampleJobs()[0]
	checkout := Step{Name: "Checkout", Output: "Merge 2222222 into 3333333\n"}
	compile := Step{Name: "Build", Output: "  Widget.Net -> artifacts/bin/Widget.Net.dll\nBuild succeeded.\n"}
	const undefined = "src/Widget.Net/Dial.OSX.cs(41,17): error CS0103: The name 'backoff' does not exist in the current context"
	run := Run{ID: 7001, Name: red.Queue, Leg: "linux x64", Passed: 2544}
	for _, it := range red.Items {
		if strings.HasPrefix(it.Name, "Widget.Net.Tests") {
			run.Results = append(run.Results, Result{
				Name: "Widget.Net.Tests.Dial.Retries", Job: red.ID, Item: it.Name, Attachments: []File{{"Console_Output.log", it.Console}},
				Message: "Assert.Equal() Failure: Values differ\nExpected: 3\nActual:   2",
				Stack:   "   at Widget.Net.Tests.Dial.Retries() in /_/src/Widget.Net/tests/Dial.cs:line 88",
			})
		} else if it.Exit != 0 {
			run.Results = append(run.Results, StandIn(red.ID, it.Name))
		}
	}
	var builds []Build
	for i := range 6 {
		dial := Result{Name: run.Results[0].Name, Outcome: "Passed"}
		main := Build{ID: SampleBuild - 60 + 10*i, Branch: "refs/heads/main", Result: "succeeded", Legs: []Leg{{Name: "linux x64", Steps: []Step{checkout, compile}}}}
		if i >= 3 {
			dial, main.Result = Result{Name: dial.Name, Message: run.Results[0].Message, Stack: run.Results[0].Stack}, "failed"
		}
		main.Runs = []Run{{ID: 6000 + i, Name: run.Name, Leg: run.Leg, Passed: 2549, Results: []Result{dial}}}
		builds = append(builds, main)
	}
	return append(builds,
		Build{
			ID: SampleBuild, Result: "failed", Changes: []string{"Retry failed dials\n\nWait longer each time."},
			Legs: []Leg{
				{Name: "linux x64", Steps: []Step{checkout, compile, SendToHelix(red)}},
				{Name: "windows x64", Steps: []Step{checkout, compile, SendToHelix(SampleJobs()[1])}},
				{Name: "macos arm64", Steps: []Step{
					checkout,
					{Name: "Build", Output: "  Determining projects to restore...\n", Errors: []string{undefined, "Bash exited with code '1'."}},
					{Name: "Send to Helix", Result: "skipped"},
				}},
			},
			Runs:      []Run{{ID: 7000, Name: "windows.11.amd64.open", Leg: "windows x64", Passed: 2544}, run},
			Artifacts: []Artifact{{Name: "Logs_macos_arm64", Files: []File{{"build.log", undefined + "\n"}}}},
		},
	)
}

// SendToHelix returns the step that sends jobs and waits for them, in the words of the Helix SDK.
func SendToHelix(jobs ...Job) Step {
	const position = ".packages/helix.sdk/tools/MultiQueue.targets(89,5): error : (NETCORE_ENGINEERING_TELEMETRY=Test) "
	s := Step{Name: "Send to Helix"}
	for _, job := range jobs {
		s.Output += fmt.Sprintf("  Sent Helix Job; see work items at https://helix.dot.net/api/jobs/%s/workitems?api-version=2019-06-17\n  Waiting for completion of job %[1]s on %s\n", job.ID, job.Queue)
		for _, it := range job.Items {
			if it.Exit != 0 {
				s.Errors = append(s.Errors, fmt.Sprintf("%sWork item %s in job %s has failed.\nFailure log: https://helix.dot.net/api/2019-06-17/jobs/%[3]s/workitems/%[2]s/console", position, it.Name, job.ID))
			}
		}
	}
	if len(s.Errors) > 0 {
		s.Output += "Build FAILED.\n"
		s.Errors = append(s.Errors, "Bash exited with code '1'.")
	}
	return s
}

// OnMain returns the job as a build of the main branch would have sent it.
func (j Job) OnMain() Job {
	j.Source = "ci/public/acme/widget/refs/heads/main"
	return j
}

// SentBy returns the job with the source and properties that a leg of a default build gives it.
func (j Job) SentBy(build, leg, attempt int) Job {
	j.Source = "pr/public/acme/widget/refs/pull/42/merge"
	j.Properties = map[string]string{"BuildId": fmt.Sprint(build), "System.JobId": LegID(leg, attempt), "System.JobAttempt": fmt.Sprint(attempt)}
	return j
}
