package fake

import "fmt"

// The sample's repository, and its red run of GitHub Actions.
const (
	SampleRepo = "acme/widget"
	SampleRun  = 41_000_000_001
)

// SampleRepos returns that repository. Its matrix fails three times for one reason.
func SampleRepos() []Repo {
	const (
		failure = "--- FAIL: TestBackoff (0.02s)\n    backoff_test.go:31: waited 2 times, want 3\nFAIL\nFAIL\tacme/widget/dial\t0.04s\n"
		report  = `<testsuites><testsuite name="dial"><testcase classname="acme/widget/dial" name="TestConnect" time="0.01"/>` +
			`<testcase classname="acme/widget/dial" name="TestBackoff" time="0.02"><failure message="Failed">backoff_test.go:31: waited 2 times, want 3</failure></testcase></testsuite></testsuites>`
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
	pull := Pull{Number: 42, Statuses: []Check{{Name: "license/cla", Conclusion: "success"}}, Checks: []Check{
		{Name: "widget-ci", App: "azure-pipelines", Conclusion: "failure", DetailsURL: fmt.Sprintf("https://dev.azure.com/dnceng-public/%s/_build/results?buildId=%d", ProjectID, SampleBuild)},
	}}
	for _, job := range run.Jobs {
		pull.Checks = append(pull.Checks, Check{Name: job.Name, App: "github-actions", Conclusion: job.conclusion()})
	}
	green := WorkflowRun{ID: SampleRun - 1, Branch: "main", Conclusion: "success", Jobs: run.Jobs[:1]}
	return []Repo{{Name: SampleRepo, Runs: []WorkflowRun{green, run}, Pulls: []Pull{pull}}, {Name: "dotnet/dnceng"}}
}
