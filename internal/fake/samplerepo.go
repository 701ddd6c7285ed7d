package fake

import "fmt"

// The sample's repository, and its red run of GitHub Actions.
const (
	SampleRepo = "acme/widget"
	SampleRun  = 41_000_000_001
)

// SampleRepos returns that repository. Its matrix fails three times for one reason, though it passed in a run before.
func SampleRepos() []Repo {
	const (
		failure = "--- FAIL: TestBackoff (0.02s)\n    backoff_test.go:31: waited 2 times, want 3\nFAIL\nFAIL\tgithub.com/acme/widget/dial\t0.04s\n"
		report  = `<testsuites><testsuite name="dial"><testcase classname="github.com/acme/widget/dial" name="TestConnect" time="0.01"/>` +
			`<testcase classname="github.com/acme/widget/dial" name="TestBackoff" time="0.02"><failure message="Failed">backoff_test.go:31: waited 2 times, want 3</failure></testcase></testsuite></testsuites>`
	)
	checkout := ActionsStep{Name: "Checkout", Output: "Syncing repository: acme/widget\n"}
	run := WorkflowRun{ID: SampleRun, Branch: "retry-dials", Conclusion: "failure", Jobs: []ActionsJob{
		{Name: "docs", Steps: []ActionsStep{checkout, {Name: "Test examples", Output: "ok  \tacme/widget/examples\t0.1s\tcoverage: 81.5% of statements\n"}}},
	}}
	for _, system := range []string{"ubuntu", "macos", "windows"} {
		run.Jobs = append(run.Jobs, ActionsJob{Name: fmt.Sprintf("tools (%s)", system), Steps: []ActionsStep{checkout, {Name: "Test", Output: failure, Exit: 1}}})
		run.Artifacts = append(run.Artifacts, RunArtifact{Name: "test-results-" + system, Files: []File{{"junit.xml", report}}})
	}
	run.Jobs = append(run.Jobs, ActionsJob{
		Name: "tools (arm)", Conclusion: "cancelled", Steps: []ActionsStep{checkout, {Name: "Test", Conclusion: "cancelled"}},
		Annotations: []Annotation{{Message: `The strategy configuration was canceled because "tools.ubuntu" failed`}},
	})
	builds := SampleBuilds()
	pull := Pull{
		Number: 42, Files: []string{"docs/dialing.md"},
		Patches:  Patches{"src/Widget.Net/Dial.OSX.cs": "@@ -40,2 +40,3 @@ void Connect()\n     {\n+        Wait(backoff);\n         Open();"},
		Statuses: []Check{{Name: "license/cla", Conclusion: "success"}}, Checks: append(builds[len(builds)-1].Checks(), ChecksOf(SampleRepo, run)...),
	}
	green := WorkflowRun{ID: SampleRun - 2, Branch: "main", Conclusion: "success", Commit: commitOf(SampleBuild - 10)}
	before := WorkflowRun{ID: SampleRun - 1, Branch: run.Branch, Conclusion: "success"}
	for _, job := range run.Jobs {
		before.Jobs = append(before.Jobs, ActionsJob{Name: job.Name, Steps: []ActionsStep{checkout, {Name: "Test"}}})
	}
	green.Jobs = before.Jobs
	commits := []Commit{{SHA: BaseSHA, Branch: "main"}}
	for _, b := range builds {
		next := Commit{SHA: b.commit(), Parent: commits[len(commits)-1].SHA, Title: "Update widgets"}
		if b.ID != SampleBuild {
			next.Branch = "main"
		}
		commits = append(commits, next)
	}
	pull.Head = run.Branch
	issues := []Issue{KnownIssue(311, "File watcher test hangs", `"ErrorPattern": "Long Running Test.*Watcher\\.SeesRename"`)}
	return append([]Repo{{Name: SampleRepo, Runs: []WorkflowRun{green, before, run}, Pulls: []Pull{pull}, Issues: issues, Commits: commits}, {Name: "dotnet/dnceng"}}, sampleSources()...)
}
