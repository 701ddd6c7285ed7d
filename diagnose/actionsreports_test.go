package diagnose_test

import (
	"fmt"
	"html"
	"testing"
	"time"

	"github.com/hlx-ci/hlx/internal/fake"
)

// upload is a JUnit report. Each failed test is a class, a name and a message.
func upload(name string, created time.Duration, tests ...[3]string) fake.RunArtifact {
	content := "<testsuite>"
	for _, test := range tests {
		content += fmt.Sprintf(`<testcase classname="%s" name="%s"><failure message="%s"/></testcase>`, test[0], html.EscapeString(test[1]), html.EscapeString(test[2]))
	}
	return fake.RunArtifact{Name: name, Created: created, Files: []fake.File{{Name: "junit.xml", Content: content + "</testsuite>"}}}
}

type uploads = []fake.RunArtifact

var dialReported = [3]string{"acme/widget", "TestDial", "dial_test.go:31: waited 2 times, want 3"}

func TestReportExplainsOnlyItsOwnJob(t *testing.T) {
	quiet := func(job, step string) fake.ActionsJob { return actionsJob(job, failsWith(step, "done\n")) }
	results := uploads{upload("test-results", 0, dialReported)}
	jest := actionsJob("web", failsWith("Test", "FAIL src/cart.test.js\n  Error: no port\n"))
	checkRedRuns(t, map[string]redRun{
		"a later job":            {jobs: actionsJobs{quiet("test", "Test"), startingAt(time.Minute, quiet("e2e", "Test"))}, artifacts: results, causes: []string{dialCause, "Unknown 1 e2e / Test"}},
		"a job at the same time": {jobs: actionsJobs{quiet("e2e", "Test"), dialFails}, artifacts: results, causes: []string{dialCause, "Unknown 1 e2e / Test"}},
		"told by its name": {
			jobs: actionsJobs{quiet("test (mac)", "Test"), quiet("test (linux)", "Test")}, artifacts: uploads{upload("results-linux", 0, dialReported)},
			causes: []string{"TestFailure 1 test (linux) / Test", "Unknown 1 test (mac) / Test"},
		},
		"latest is no test": {jobs: actionsJobs{quiet("pack", "Pull latest")}, artifacts: results, causes: []string{"TestFailure 1 test-results / junit.xml", "Unknown 1 pack / Pull latest"}},
		"a quiet suite":     {jobs: actionsJobs{quiet("ci", "Run suite")}, artifacts: results, causes: []string{"TestFailure 1 ci / Run suite"}},
		"a silent script":   {jobs: actionsJobs{actionsJob("ci", failsWith("Run ci.sh", ""))}, artifacts: results, causes: []string{"TestFailure 1 ci / Run ci.sh"}},
		"another test file": {jobs: actionsJobs{jest, quiet("test", "Test")}, artifacts: results, causes: []string{"TestFailure 1 web / Test", dialCause}, says: []string{"cart.test.js"}},
		"its test file, uploaded later": {
			jobs: actionsJobs{jest}, artifacts: uploads{upload("test-results", time.Hour, [3]string{"src/cart.test.js", "adds", "no port"})}, causes: []string{"TestFailure 1 web / Test"}, says: []string{"adds"},
		},
		"one job, and a later upload": {
			jobs: actionsJobs{quiet("e2e", "Test"), startingAt(time.Minute, dialFails)}, artifacts: uploads{upload("test-results", 65*time.Second, dialReported)},
			target: fmt.Sprint("/job/", fake.JobID(runID, 0)), causes: []string{"Unknown 1 e2e / Test"},
		},
		"one job, and another's upload": {
			jobs: actionsJobs{quiet("e2e", "Test"), quiet("unit", "Test")}, artifacts: uploads{upload("unit-results", 0, dialReported)},
			target: fmt.Sprint("/job/", fake.JobID(runID, 0)), causes: []string{"Unknown 1 e2e / Test"},
		},
		"one job, and its upload": {jobs: actionsJobs{quiet("test", "Test")}, artifacts: results, target: fmt.Sprint("/job/", fake.JobID(runID, 0)), causes: []string{dialCause}},
		"two uploads with one name": {
			jobs: actionsJobs{quiet("test", "Test"), startingAt(time.Minute, actionsJob("mac", fake.ActionsStep{Name: "Test"}))}, artifacts: append(results, upload("test-results", 65*time.Second)), causes: []string{dialCause},
		},
		"upload of a job that has since passed": {
			jobs:      actionsJobs{actionsJob("build", failsWith("Build", compileError)), startingAt(time.Minute, dialFails), repeated(actionsJob("test", fake.ActionsStep{Name: "Test"}))},
			artifacts: uploads{upload("test-results", 65*time.Second, dialReported)}, causes: []string{"BuildFailure 1 build / Build"},
		},
	})
}

func TestEachLoggedFailureIsOneReportedOne(t *testing.T) {
	logs := func(output string) actionsJobs { return actionsJobs{actionsJob("test", failsWith("Test", output))} }
	reports := func(tests ...[3]string) uploads { return uploads{upload("test-results", 0, tests...)} }
	parse := func(x, message string) [3]string { return [3]string{"A.B", "Parse(x: " + x + ")", message} }
	leg := func(system, output string) fake.ActionsJob { return actionsJob(system, failsWith("Test", output)) }
	one, two := []string{dialCause}, []string{dialCause, dialCause}
	checkRedRuns(t, map[string]redRun{
		"other arguments": {jobs: logs(failedTest("A.B.Parse(x: 1)", "too low")), artifacts: reports(parse("2", "too high"), parse("1", "too low")), causes: two, says: []string{"Parse(x: 2)"}},
		"other arguments, same error": {
			jobs: logs(failedTest("A.B.Parse(x: 1)", "too low")), artifacts: reports(parse("1", "too low"), parse("2", "too low")), causes: []string{"TestFailure 2 test / Test"},
		},
		"cases that the log folds": {
			jobs:      logs(failedTest("A.B.Parse(x: 1)", "too low") + failedTest("A.B.Parse(x: 2)", "too low")),
			artifacts: reports(parse("1", "too low"), parse("2", "too low")), causes: []string{"TestFailure 2 test / Test"},
		},
		"another class": {jobs: logs(goFailure), artifacts: reports([3]string{"acme/pool", "TestDial", "pool is closed"}, dialReported), causes: two, says: []string{"pool is closed"}},
		"Playwright": {
			jobs: logs("  1) [chromium] › tests/cart.spec.ts:10:5 › Cart › adds ───\n\n    Error: expected 3\n"), artifacts: reports([3]string{"cart.spec.ts", "Cart › adds", "cart.spec.ts:10:5 adds"}), causes: one,
		},
		"Go subtests": {
			jobs:      logs("--- FAIL: TestDial (0.02s)\n    --- FAIL: TestDial/twice (0.01s)\n        dial_test.go:31: want 3\n"),
			artifacts: reports([3]string{"acme/widget", "TestDial/twice", "Failed"}, [3]string{"acme/widget", "TestDial", "Failed"}), causes: one,
		},
		"Go package that does not compile": {
			jobs:      logs("# acme/widget\n./dial.go:7:2: undefined: port\nFAIL\tacme/widget [build failed]\n"),
			artifacts: reports([3]string{"", "TestMain", "Failed"}), causes: []string{"BuildFailure 1 test / Test"},
		},
		"matrix with one telling log": {
			jobs:      actionsJobs{leg("linux", "done\n"), leg("mac", goFailure), withoutLog(leg("windows", ""))},
			artifacts: uploads{upload("results-linux", 0, dialReported), upload("results-mac", 0, dialReported), upload("results-windows", 0, dialReported)},
			causes:    []string{"TestFailure 3 mac / Test,linux / Test,windows / Test"},
		},
	})
}
