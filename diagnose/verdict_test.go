package diagnose_test

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/hlx-ci/hlx/diagnose"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
)

type verdictCase struct {
	pull
	status      diagnose.Status // by default failed
	target      string          // by default the pull request
	verdicts    []string
	says, lacks []string
}

const (
	refused     = "System.Net.Sockets.SocketException : the handshake was refused"
	refusedRule = `"ErrorMessage": "the handshake was refused"`
	nativeCrash = "Fatal error. System.AccessViolationException: Attempted to read or write protected memory.\n   at A.Native.Copy()\n"

	ownTest, openTest, flakyTest = "this-change TestFailure", "unexplained TestFailure", "flaky TestFailure"
	oldTest, knownTest           = "preexisting TestFailure", "known-issue TestFailure"
	openBuild                    = "unexplained BuildFailure"
)

func are(texts ...string) []string { return texts }

func edits(files ...string) fake.Pull { return fake.Pull{Files: files} }

// editsDial has an edit on the line of portError.
var editsDial = fake.Pull{Files: are("README.md"), Patches: fake.Patches{"src/Dial.cs": "@@ -7 +7 @@\n-  Dial(80);\n+  Dial(port);"}}

func reports(checks ...fake.Check) fake.Pull { return fake.Pull{Checks: checks} }

func buildStep(errors ...string) fake.Build {
	if len(errors) == 0 {
		return fake.Build{Result: "succeeded", Legs: []fake.Leg{leg("linux", fake.Step{Name: "Build"})}}
	}
	return red(leg("linux", fake.Step{Name: "Build", Errors: append(errors, bashExit)}))
}

// onItem is a pull request whose one work item failed, and published these results.
func onItem(console string, exit int, issues []fake.Issue, results ...fake.Result) pull {
	job := sent(jobID, fake.Item{Name: "A.Tests", Exit: exit, Console: fake.Console(jobID, "A.Tests", console, exit)})
	b := red(leg("linux", fake.SendToHelix(job)))
	if len(results) > 0 {
		b = withRuns(b, run(results...))
	}
	return pull{builds: builds(b), jobs: []fake.Job{job}, issues: issues}
}

func (p pull) with(change func(*pull)) pull {
	change(&p)
	return p
}

var (
	goRed, goGreen = failsWith("Test", goFailure), fake.ActionsStep{Name: "Test"}
	goSkipped      = fake.ActionsStep{Name: "Test", Conclusion: "skipped"}
	portError      = strings.TrimSpace(compileError)
)

func historyScenarios() map[string]verdictCase {
	bad, good := adds(notEqual), adds(passes)
	onMain := func(own fake.Build, main ...fake.Build) pull { return pull{builds: builds(own), main: main} }
	variant := func(b fake.Build, change func(*fake.Build)) fake.Build {
		b.Legs, b.Runs = slices.Clone(b.Legs), slices.Clone(b.Runs)
		change(&b)
		return b
	}
	crashOnMain := func(console string, exit int) pull {
		return onItem(nativeCrash, 134, nil).with(func(p *pull) {
			job := fake.Job{ID: secondID, Items: []fake.Item{{Name: "A.Tests", Exit: exit, Console: fake.Console(secondID, "A.Tests", console, exit)}}}.SentBy(mainID(0), 0, 1).OnMain()
			p.main, p.jobs = builds(red(leg("linux", fake.SendToHelix(job)))), append(p.jobs, job)
		})
	}
	timeouts := func(items ...string) pull {
		job := func(id string, build int, late ...string) fake.Job {
			job := fake.Job{ID: id, Items: []fake.Item{{Name: "A"}, {Name: "B"}}}.SentBy(build, 0, 1)
			for i, name := range late {
				job.Items[i] = fake.Item{Name: name, Exit: -3, Console: fake.Console(id, name, "", -3)}
			}
			return job
		}
		own, old := job(jobID, buildID, items...), job(secondID, mainID(0), "A").OnMain()
		return pull{builds: builds(red(leg("linux", fake.SendToHelix(own)))), main: builds(red(leg("linux", fake.SendToHelix(old)))), jobs: []fake.Job{own, old}}
	}
	secondAttempt := func(before fake.Build) fake.Build {
		return variant(bad, func(b *fake.Build) {
			b.Legs[0].Attempt, b.Runs[0].Attempt = 2, 2
			b.Runs = slices.Concat(before.Runs, b.Runs)
		})
	}
	return map[string]verdictCase{
		"same error on main": {
			pull: onMain(bad, bad, good, adds(skipped), bad, adds(absent), good, bad), verdicts: are(oldTest),
			says: are("main has the same error in build 900056, at the base of this change.", "1 already failing on main", "None needs a fix", "file one", noGaps),
		},
		"fixed on main before the base": {pull: onMain(bad, good, bad, bad, good), verdicts: are(openTest), says: are("It has had the same error")},
		"fixed on main since": {
			pull: onMain(bad, good, bad).with(func(p *pull) {
				p.other = builds(variant(good, func(b *fake.Build) { b.ID, b.Branch = buildID+9, "refs/heads/main" }))
			}),
			verdicts: are(oldTest), says: are("Start a new build"),
		},
		"comes and goes on main":          {pull: onMain(bad, bad, good, bad, good), verdicts: are(oldTest), says: are("struck 2 times in the 4 runs", "None needs a fix")},
		"same test, another error":        {pull: onMain(bad, adds(refused), adds(refused)), verdicts: are(openTest), says: are("another error", "Blocking: the first.")},
		"skipped on main":                 {pull: onMain(adds(notEqual, notEqual), adds(skipped, skipped), adds(absent, absent)), verdicts: are(openTest), says: are("no result for it")},
		"expired on main":                 {pull: onMain(adds(notEqual, notEqual), adds(passes, passes)).with(func(p *pull) { p.broken = map[string]int{"/50000/results": 404, "/50001/results": 404} }), verdicts: are(openTest), says: are("expired")},
		"fails on every leg":              {pull: onMain(adds(notEqual, notEqual, absent), adds(passes, passes, absent)), verdicts: are(ownTest), says: are("every job", "main does not have it")},
		"fails on its only leg":           {pull: onMain(bad, good, good), verdicts: are(openTest), says: are("main does not have it in build 900051", "Run the job again")},
		"passes on another leg":           {pull: onMain(adds(notEqual, notEqual, passes), adds(passes, passes, passes)), verdicts: are(openTest)},
		"fails in another pipeline":       {pull: onMain(bad, good, variant(bad, func(b *fake.Build) { b.Pipeline = "outerloop" })), verdicts: are(openTest)},
		"main has only another pipeline":  {pull: onMain(bad, variant(bad, func(b *fake.Build) { b.Pipeline = "rolling" })), verdicts: are(oldTest)},
		"fails on main, not on its base":  {pull: onMain(bad, bad).with(func(p *pull) { p.Base = "release/9.0" }), verdicts: are(openTest), says: are("no run on release/9.0")},
		"failed in its own earlier push":  {pull: pull{builds: builds(bad), other: builds(variant(bad, func(b *fake.Build) { b.ID, b.Commit = buildID-1, "abcdef0" }))}, verdicts: are(openTest)},
		"passed in its own earlier push":  {pull: pull{builds: builds(bad), other: builds(variant(good, func(b *fake.Build) { b.ID, b.Commit = buildID-1, "abcdef0" }))}, verdicts: are(openTest)},
		"passed in a build of its commit": {pull: pull{builds: builds(bad), other: builds(variant(good, func(b *fake.Build) { b.ID = buildID - 1 }))}, verdicts: are(flakyTest), says: are("build 900099")},
		"passed there on another leg":     {pull: pull{builds: builds(bad), other: builds(variant(adds(absent, passes), func(b *fake.Build) { b.ID = buildID - 1 }))}, verdicts: are(openTest)},
		"passed in an earlier attempt":    {pull: pull{builds: builds(secondAttempt(good))}, verdicts: are(flakyTest), says: are("earlier attempt")},
		"failed in both attempts":         {pull: pull{builds: builds(secondAttempt(bad))}, verdicts: are(openTest)},
		"not run in the earlier attempt":  {pull: pull{builds: builds(secondAttempt(adds(absent)))}, verdicts: are(openTest)},
		"on main since it was merged": {
			pull: pull{Pull: fake.Pull{Merged: true}, builds: builds(bad), other: builds(variant(bad, func(b *fake.Build) { b.ID, b.Branch = buildID+9, "refs/heads/main" }))}, verdicts: are(openTest),
		},
		"another value on main":     {pull: onMain(adds(notEqual+"\n      Expected: 3\n      Actual: 2"), adds(notEqual+"\n      Expected: 3\n      Actual: 0")), verdicts: are(openTest), says: are("another error")},
		"a fixed test brought back": {pull: onMain(adds(notEqual, notEqual), slices.Concat(builds(bad, bad), slices.Repeat(builds(good), 3))...), verdicts: are(openTest), says: are("It has had the same error")},
		"passes are only counted": {
			pull: onMain(adds(notEqual, notEqual), variant(adds(absent, absent), func(b *fake.Build) { b.Runs[0].Results, b.Runs[0].Passed = nil, 2 })), verdicts: are(ownTest),
		},
		"run names vary": {pull: pull{builds: builds(bad), other: builds(variant(good, func(b *fake.Build) { b.ID, b.Runs[0].Name = buildID-1, "tests 99" }))}, verdicts: are(flakyTest)},
		"a big run that stopped early": {
			pull: pull{builds: builds(variant(secondAttempt(adds(absent)), func(b *fake.Build) { b.Runs[0].Passed, b.Runs[1].Passed = 1500, 3000 }))}, verdicts: are(openTest),
		},
		"one leg is flaky, one is not": {
			pull: pull{builds: builds(adds(notEqual, notEqual)), other: builds(variant(adds(passes, notEqual), func(b *fake.Build) { b.ID = buildID - 1 })), main: builds(adds(passes, passes))}, verdicts: are(openTest, flakyTest),
		},
		"two legs share a run's name": {
			pull: pull{
				builds: builds(variant(adds(notEqual, absent), func(b *fake.Build) { b.Runs = []fake.Run{{Name: "Tests", Results: b.Runs[0].Results}} })),
				other: builds(variant(adds(absent, passes), func(b *fake.Build) {
					b.ID, b.Runs, b.Legs[0] = buildID-1, []fake.Run{{Name: "Tests", Results: b.Runs[1].Results}}, leg("linux", fake.Step{Name: "Test", Result: "skipped"})
				})),
			},
			verdicts: are(openTest),
		},
		"passed in one of its tries": {
			pull: pull{builds: builds(variant(bad, func(b *fake.Build) {
				b.Runs[0].Results = []fake.Result{{Name: "A.B.Adds", Message: notEqual, Rerun: true}}
			}))}, verdicts: are(flakyTest),
		},
		"a timeout of one more item": {pull: timeouts("A", "B"), verdicts: are("unexplained Timeout", "preexisting Timeout")},
		"a timeout of the same item": {pull: timeouts("A"), verdicts: are("preexisting Timeout")},
		"its item crashed behind exit code 0 before": {
			pull: onItem(failedTest("A.B.Adds", notEqual), 1, nil).with(func(p *pull) {
				console := fake.Console(secondID, "A.Tests", failedTest("A.B.Other", refused)+nativeCrash, 0)
				job := fake.Job{ID: secondID, Items: []fake.Item{{Name: "A.Tests", Console: console}}}.SentBy(buildID-1, 0, 1)
				p.other, p.jobs = builds(fake.Build{ID: buildID - 1, Result: "failed", Legs: []fake.Leg{leg("linux", fake.SendToHelix(job))}}), append(p.jobs, job)
			}),
			verdicts: are(openTest),
		},
		"Actions: a report of one of two failed steps": {
			pull: pull{
				runs: workflows(fake.WorkflowRun{
					Branch: "fix", Conclusion: "failure", Artifacts: uploads{upload("test-results", 0, dialReported)},
					Jobs: actionsJobs{actionsJob("test", failsWith("Build", compileError), failsWith("Test", "done\n"))},
				}),
				otherRuns: workflows(workflow("fix", actionsJob("test", fake.ActionsStep{Name: "Build"}, goSkipped))),
			},
			verdicts: are(openBuild, openTest),
		},
		"Actions: the step was skipped before": {
			pull: pull{
				runs:      workflows(workflow("fix", actionsJob("test", goSkipped), fake.ActionsJob{Name: "test", Attempt: 2, Steps: []fake.ActionsStep{goRed}})),
				otherRuns: workflows(workflow("fix", actionsJob("test", goSkipped))),
			},
			verdicts: are(openTest),
		},
		"Actions: legs with unlike names": {
			pull: pull{runs: workflows(workflow("fix", actionsJob("linux", goRed), actionsJob("windows", goRed), actionsJob("macos", goGreen))), otherRuns: workflows(workflow("main", actionsJob("linux", goGreen)))}, verdicts: are(openTest),
		},
		"a compile error, though its step passed in an earlier attempt": {
			pull:     pull{builds: builds(variant(buildStep(portError), func(b *fake.Build) { b.Legs[0].Attempt, b.Legs[0].Earlier = 2, []fake.Step{{Name: "Build"}} }))},
			verdicts: are(openBuild),
		},

		"error in a changed file":       {pull: pull{Pull: editsDial, builds: builds(buildStep(portError))}, verdicts: are("this-change BuildFailure"), says: are("src/Dial.cs:7, a line that")},
		"error in a file of that name":  {pull: pull{Pull: edits("lib/Dial.cs", "Dial.cs"), builds: builds(buildStep(portError))}, verdicts: are(openBuild)},
		"main is broken the same way":   {pull: onMain(buildStep(portError), buildStep(), buildStep(portError)), verdicts: are("preexisting BuildFailure"), says: are("start a new build"), lacks: are("file one")},
		"a fixed break brought back":    {pull: onMain(buildStep(portError), buildStep(portError), buildStep()), verdicts: are(openBuild)},
		"the same crash on main":        {pull: crashOnMain(nativeCrash, 134), verdicts: are("preexisting Crash"), says: are("main has the same error")},
		"another crash of the item":     {pull: crashOnMain("Stack overflow.\n   at A.Parser.Descend()\n", 134), verdicts: are("unexplained Crash")},
		"Actions: same error on main":   {pull: pull{runs: workflows(workflow("fix", actionsJob("test", goRed))), otherRuns: workflows(workflow("main", actionsJob("test", goGreen)), workflow("main", actionsJob("test", goRed)))}, verdicts: are(oldTest)},
		"Actions: only the job's name":  {pull: pull{runs: workflows(workflow("fix", actionsJob("test", goRed))), otherRuns: workflows(workflow("main", actionsJob("test", failsWith("Test", compileError))))}, verdicts: are(openTest)},
		"Actions: passes on other legs": {pull: pull{runs: workflows(workflow("fix", actionsJob("test (a)", goRed), actionsJob("test (b)", goRed), actionsJob("test (c)", goGreen))), otherRuns: workflows(workflow("main", actionsJob("test (a)", goGreen)))}, verdicts: are(openTest)},
		"Actions: fails on every leg":   {pull: pull{runs: workflows(workflow("fix", actionsJob("test (a)", goRed), actionsJob("test (b)", goRed), actionsJob("lint", goGreen))), otherRuns: workflows(workflow("main", actionsJob("test (a)", goGreen)))}, verdicts: are(ownTest)},
		"Actions: a fork's branch named main": {
			pull:     pull{runs: workflows(workflow("fix", actionsJob("test", goRed))), otherRuns: workflows(fake.WorkflowRun{Branch: "main", Event: "pull_request", Conclusion: "failure", Jobs: []fake.ActionsJob{actionsJob("test", goRed)}})},
			verdicts: are(openTest),
		},
		"Actions: passed in an earlier attempt": {
			pull: pull{runs: workflows(workflow("fix", actionsJob("test", goGreen), fake.ActionsJob{Name: "test", Attempt: 2, Steps: []fake.ActionsStep{goRed}}))}, verdicts: are(flakyTest),
		},
	}
}

func knownIssueScenarios() map[string]verdictCase {
	failed := func(name, message string) fake.Result {
		return fake.Result{Name: name, Message: message, Stack: "   at " + name + "() in /_/src/Tests.cs:line 12", Job: jobID, Item: "A.Tests"}
	}
	tracked := pull{builds: builds(adds(refused)), issues: rule(refusedRule)}
	withRule := func(fields string) pull { return tracked.with(func(p *pull) { p.issues = rule(fields) }) }
	analysis := func(p pull, name, conclusion, text string) pull {
		p.Checks = []fake.Check{{Name: name, App: "build-analysis", Conclusion: conclusion, Text: text}}
		return p
	}
	const crashRule, link = `"ErrorPattern": "at a\\.native\\.copy"`, "[Known test errors](https://github.com/acme/widget/issues/7)"
	return map[string]verdictCase{
		"known by its message":                 {pull: tracked, verdicts: are(knownTest), says: are(`"url":"https://github.com/acme/widget/issues/7"`, `"line":"`+refused, noGaps)},
		"known to dnceng":                      {pull: pull{builds: tracked.builds, infrastructure: tracked.issues}, verdicts: are(knownTest), says: are("dotnet/dnceng#7")},
		"dnceng is for its builds":             {pull: pull{runs: workflows(workflow("fix", actionsJob("test", goRed))), infrastructure: rule(`"ErrorMessage": "waited 2 times"`)}, verdicts: are(openTest)},
		"known in an Actions log":              {pull: pull{runs: workflows(workflow("fix", actionsJob("test", goRed))), issues: rule(`"ErrorMessage": "waited 2 times"`)}, verdicts: are(knownTest)},
		"a message keeps its case":             {pull: withRule(`"ErrorMessage": "The Handshake Was Refused"`), verdicts: are(openTest)},
		"an empty template":                    {pull: withRule(`"ErrorMessage": "", "ErrorPattern": ""`), verdicts: are(openTest), says: are(noGaps)},
		"a very broad rule":                    {pull: withRule(`"ErrorMessage": "Exception"`), verdicts: are(openTest), says: are("very broad")},
		"an unreadable rule":                   {pull: withRule(`"ErrorPattern": "handshake(?= was)"`), verdicts: are(openTest), says: are("acme/widget#7", "cannot be evaluated")},
		"issues cannot be read":                {pull: tracked.with(func(p *pull) { p.broken = map[string]int{"/issues": 500} }), verdicts: are(openTest), says: are("known issues of acme/widget could not be read")},
		"console with no results":              {pull: onItem(nativeCrash, 134, rule(crashRule)), verdicts: are("known-issue Crash")},
		"console is excluded":                  {pull: onItem(nativeCrash, 134, rule(crashRule+`, "ExcludeConsoleLog": true`)), verdicts: are("unexplained Crash")},
		"known, in a changed file":             {pull: pull{Pull: editsDial, builds: builds(buildStep(portError)), issues: rule(`"ErrorMessage": "The name 'port' does not"`)}, verdicts: are("this-change BuildFailure")},
		"rule matches only chatter":            {pull: onItem("warning: the handshake was refused, retrying\n"+failedTest("A.B.Adds", notEqual), 1, rule(refusedRule), failed("A.B.Adds", notEqual)), verdicts: are(openTest)},
		"console of an item that exits with 0": {pull: onItem(failedTest("A.B.Adds", notEqual), 0, rule(`"ErrorMessage": "A.B.Adds [FAIL]"`), failed("A.B.Adds", notEqual)), verdicts: are(knownTest)},
		"an array that ends in the failure": {
			pull: onItem("Starting: A.Tests\n"+failedTest("A.B.Adds", notEqual), 1, rule(`"ErrorMessage": ["Starting: A.Tests", "A.B.Adds"]`), failed("A.B.Adds", notEqual)), verdicts: are(knownTest),
		},
		"a match long before a crash": {pull: onItem("warning: the handshake was refused\n"+strings.Repeat("working\n", 50)+nativeCrash, 134, rule(refusedRule)), verdicts: are("unexplained Crash")},
		"one match in a console of two failures": {
			pull:     onItem(failedTest("A.B.Dials", refused)+failedTest("A.B.Adds", notEqual), 1, rule(refusedRule), failed("A.B.Dials", refused), failed("A.B.Adds", notEqual)),
			verdicts: are(openTest, knownTest),
		},
		"one match in a step of two errors": {
			pull: pull{builds: builds(buildStep(portError, "src/Net.cs(1,1): error CS0246: The type 'Socket' could not be found")), issues: rule(`"ErrorMessage": "The type 'Socket'"`)}, verdicts: are(openBuild, "known-issue BuildFailure"),
		},
		"Build Analysis agrees":         {pull: analysis(tracked, "Build Analysis", "success", link), verdicts: are(knownTest), lacks: are(`"notes"`)},
		"Build Insights is wrongly red": {pull: analysis(tracked, "Build Insights", "failure", link), verdicts: are(knownTest), says: are("Build Insights is red")},
		"Build Analysis is forced":      {pull: analysis(pull{builds: builds(adds(notEqual))}, "Build Analysis", "success", "/ba-g unrelated"), verdicts: are(openTest), says: are("Build Analysis is green")},
		"Build Analysis is too broad":   {pull: analysis(withRule(`"ErrorMessage": "exited with code"`), "Build Analysis", "success", link), verdicts: are(openTest), says: are("credits acme/widget#7")},
	}
}

func falseSignalScenarios() map[string]verdictCase {
	one := func(steps ...fake.Step) pull { return pull{builds: builds(red(leg("linux", steps...)))} }
	compile := fake.Step{Name: "Build", Errors: []string{portError, bashExit}}
	const missing = "src/Net.csproj : error NU1102: Unable to find package Acme.Core with version (>= 9.0.1)"
	const feedDown = "src/Net.csproj : error NU1301: Unable to load the service index for source https://pkgs.example/v3/index.json. Response status code does not indicate success: 503"
	miscounted := adds(notEqual)
	miscounted.Result, miscounted.Legs, miscounted.Runs[0].Miscounted = "partiallySucceeded", []fake.Leg{leg("linux", fake.Step{Name: "Test", Result: "succeededWithIssues"})}, true
	ended := func(why string) fake.WorkflowRun {
		return fake.WorkflowRun{Branch: "fix", Conclusion: "cancelled", Jobs: []fake.ActionsJob{{
			Name: "slow", Conclusion: "cancelled", Steps: []fake.ActionsStep{{Name: "Test", Conclusion: "cancelled"}}, Annotations: []fake.Annotation{{Message: why}},
		}}}
	}
	lost := fake.ActionsJob{Name: "arm", Conclusion: "failure", LogStatus: 404, Annotations: []fake.Annotation{{Message: "The self-hosted runner: r-12 lost communication with the server."}}}
	return map[string]verdictCase{
		"a failed count of 0": {pull: pull{builds: builds(miscounted)}, verdicts: are(openTest)},
		"echoes": {
			pull:     one(fake.Step{Name: "Build", Errors: []string{portError, `repo.proj(9,5): error MSB3073: The command "./build.sh" exited with code 1.`, bashExit}}),
			verdicts: are(openBuild), says: are("CS0103"),
		},
		"Helix's echo":                 {pull: onItem(failedTest("A.B.Adds", notEqual), 1, nil, result(jobID, "A.Tests"), fake.StandIn(jobID, "A.Tests")), verdicts: are(openTest), says: are(`"count":1`)},
		"errors of passing tests":      {pull: one(fake.Step{Name: "Test", Output: "error: connection refused (expected)\nPassed!  - Failed: 0, Passed: 9\n"}, compile), verdicts: are(openBuild)},
		"a step that may fail":         {pull: one(fake.Step{Name: "Lint", Result: "succeededWithIssues", Errors: []string{"lint.sh: error: 3 problems", bashExit}}, compile), verdicts: are(openBuild)},
		"clean-up at the end":          {pull: one(fake.Step{Name: "Test", Output: failedTest("A.B.Adds", notEqual) + strings.Repeat("rm: cannot remove 'obj': Device or resource busy\n", 900), Errors: []string{bashExit}}), verdicts: are(openTest)},
		"a changed file's name":        {pull: one(fake.Step{Name: "Build", Output: "Compiling src/Net.cs\nsrc/Net.cs(3,1): warning CS0168: unused\n", Errors: compile.Errors}).with(func(p *pull) { p.Pull = edits("src/Net.cs") }), verdicts: are(openBuild)},
		"a package of this very flow":  {pull: pull{Pull: edits("eng/Version.Details.xml"), builds: builds(buildStep(missing)), infrastructure: rule(`"ErrorMessage": "Unable to find package"`)}, verdicts: are(openBuild), says: are("eng/Version.Details.xml, which the step reads")},
		"a feed that is down":          {pull: pull{Pull: edits("src/Dial.cs"), builds: builds(buildStep(feedDown))}, verdicts: are("infrastructure InfrastructureError")},
		"a feed that this change adds": {pull: pull{Pull: edits("NuGet.config"), builds: builds(buildStep(strings.Replace(feedDown, "503", "401", 1)))}, verdicts: are("unexplained InfrastructureError")},
		"the wrong organization": {
			pull:     pull{Pull: reports(fake.Check{Name: "official", App: "azure-pipelines", Conclusion: "failure", DetailsURL: "https://dev.azure.com/dnceng/internal/_build/results?buildId=900050"}), main: builds(adds(passes))},
			verdicts: are("unexplained Unknown"), says: are("official could not be read"),
		},
		"a job that timed out": {pull: pull{runs: workflows(ended("The job has exceeded the maximum execution time of 30m0s"))}, verdicts: are("unexplained Timeout")},
		"a cancelled job":      {pull: pull{runs: workflows(ended("The run was canceled by @octo."))}, status: diagnose.Unknown, says: are("No result: slow")},
		"a lost runner":        {pull: pull{runs: workflows(workflow("fix", lost))}, verdicts: are("infrastructure InfrastructureError")},
	}
}

func fanOutScenarios() map[string]verdictCase {
	running := adds(passes)
	running.Result, running.Legs = "", append(running.Legs, fake.Leg{Name: "slow", Result: "running"})
	failingEarly := adds(notEqual)
	failingEarly.Result, failingEarly.Legs = "", append(failingEarly.Legs, fake.Leg{Name: "slow", Result: "running"})
	foreign := func(link string) fake.Check {
		return fake.Check{Name: "circle", App: "circleci", Conclusion: "failure", DetailsURL: link, Summary: "2 specs failed"}
	}
	green := pull{builds: builds(adds(passes)), runs: workflows(workflow("fix", actionsJob("test", goGreen)))}
	mayFail := workflow("fix", actionsJob("nightly", goRed))
	mayFail.Conclusion = "success"
	return map[string]verdictCase{
		"all green":               {pull: green, status: diagnose.Passed, says: are("Nothing failed in 3 checks.")},
		"no checks":               {pull: pull{Pull: fake.Pull{Conflicts: true}}, status: diagnose.Unknown, says: are("conflicts")},
		"statuses cannot be read": {pull: green.with(func(p *pull) { p.broken = map[string]int{"/status": 500} }), status: diagnose.Unknown},
		"still running":           {pull: pull{builds: builds(running)}, status: diagnose.Running, says: are("Pending: widget-ci")},
		"failed while running":    {pull: pull{builds: builds(failingEarly)}, verdicts: are(openTest), says: are(`"running":true`, "Pending")},
		"a job that may fail":     {pull: pull{runs: workflows(mayFail)}, status: diagnose.Passed},
		"a workflow with no job":  {pull: pull{runs: workflows(fake.WorkflowRun{Branch: "fix", Conclusion: "startup_failure"})}, verdicts: are(openBuild)},
		"a replaced run":          {pull: green.with(func(p *pull) { p.otherRuns = workflows(workflow("fix", actionsJob("test", goRed))) }), status: diagnose.Passed},
		"only skipped checks":     {pull: pull{Pull: reports(fake.Check{Name: "ci", Conclusion: "skipped"})}, status: diagnose.Unknown},
		"a later run skips the red job": {
			pull: pull{runs: workflows(workflow("fix", actionsJob("test", goRed)), workflow("fix", fake.ActionsJob{Name: "test", Conclusion: "skipped"}, actionsJob("label", goGreen)))}, verdicts: are(openTest),
		},
		"a check with only an id": {
			pull: pull{Pull: reports(fake.Check{Name: "ci", App: "azure-pipelines", Conclusion: "failure", ExternalID: "129|900050|" + fake.ProjectID}), main: builds(adds(notEqual))}, verdicts: are(openTest),
		},
		"one failure in two services": {
			pull: pull{builds: builds(buildStep(portError)), runs: workflows(workflow("fix", actionsJob("build", failsWith("Build", compileError))))}, verdicts: are(openBuild), says: are(`"count":2`),
		},
		"another CI system": {pull: pull{Pull: reports(foreign("https://ci.example/9"))}, verdicts: are("unexplained Unknown"), says: are("2 specs failed", "https://ci.example/9")},
		"a failed status":   {pull: pull{Pull: fake.Pull{Statuses: []fake.Check{{Name: "jenkins", Conclusion: "error", Summary: "Build 9 broke"}}}}, verdicts: are("unexplained Unknown"), says: are("Build 9 broke")},
		"a link that only looks like a build": {
			pull: pull{Pull: reports(foreign("https://ci.example/dnceng-public/public/_build/results?buildId=900050")), main: builds(adds(refused))}, verdicts: are("unexplained Unknown"), lacks: are("A.B.Adds"),
		},
		"a link to another commit's build": {
			pull: pull{Pull: reports(foreign("https://dev.azure.com/dnceng-public/public/_build/results?buildId=900050")), main: builds(adds(refused))}, verdicts: are("unexplained Unknown"), says: are("another commit"),
		},
		"Azure DevOps is down": {
			pull:     pull{builds: builds(adds(notEqual)), runs: workflows(workflow("fix", actionsJob("test", goRed))), broken: map[string]int{"/900100": 503}},
			verdicts: are(openTest, "unexplained Unknown"), says: are("TestDial", "widget-ci could not be read"),
		},
	}
}

func scenarios() map[string]verdictCase {
	all := historyScenarios()
	for _, more := range []map[string]verdictCase{knownIssueScenarios(), falseSignalScenarios(), fanOutScenarios(), blockedScenarios(), rightRunScenarios(), uploadScenarios()} {
		maps.Copy(all, more)
	}
	return all
}

func TestVerdicts(t *testing.T) {
	for name, c := range scenarios() {
		t.Run(name, func(t *testing.T) {
			d := expect.Must(c.serve(t).Diagnose(t.Context(), cmp.Or(c.target, pullRef), nil))
			expect.Equal(t, strings.Contains(d.Summary, "None needs"), !d.Blocked && len(d.Causes) > 0 && c.target == "")
			expect.Equal(t, d.Status, cmp.Or(c.status, diagnose.Failed))
			expect.Equal(t, verdicts(d), c.verdicts)
			expect.Has(t, expect.JSON(d), c.says...)
			expect.Lacks(t, expect.JSON(d), c.lacks...)
			if t.Failed() {
				t.Log(d.Text(nil))
			}
		})
	}
}

func isCleared(c diagnose.Cause) bool {
	return c.Attribution != diagnose.ThisChange && c.Attribution != diagnose.Unexplained
}

// The property is tried on every route of every scenario, which leaves nothing to a seed.
func TestNoFailedRequestPassesATargetOrClearsACause(t *testing.T) {
	for name, c := range scenarios() {
		if c.status == diagnose.Passed || c.broken != nil || c.target != "" {
			continue
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := c.serve(t)
			whole, paths := s.diagnose(t), map[string]bool{}
			for _, request := range s.requests() {
				paths[request.Path] = true
			}
			blocked := slices.ContainsFunc(whole.Causes, func(c diagnose.Cause) bool { return !isCleared(c) })
			wronglyCleared := func(c diagnose.Cause) bool {
				return blocked && isCleared(c) && !slices.ContainsFunc(whole.Causes, func(w diagnose.Cause) bool { return isCleared(w) && w.Title == c.Title })
			}
			for path := range paths {
				statuses := []int{http.StatusForbidden, http.StatusNotFound, http.StatusBadGateway}
				if testing.Short() {
					statuses = statuses[len(path+name)%len(statuses):][:1]
				}
				// A server that has no protection for a branch answers 404, as one that has no rulesets does.
				if strings.Contains(path, "/branches/") {
					statuses = []int{http.StatusBadGateway}
				}
				for _, status := range statuses {
					undo := s.intercept(path, fake.Status(status))
					d, err := s.Diagnose(t.Context(), pullRef, nil)
					undo()
					if err == nil && (d.Status == diagnose.Passed || slices.ContainsFunc(d.Causes, wronglyCleared) || whole.Blocked && (!d.Blocked || strings.Contains(d.Summary, "None needs"))) {
						t.Errorf("with %d for %s: %s", status, path, d.Text(nil))
					}
				}
			}
		})
	}
}

func TestAPartOfAPullRequestGetsTheSameVerdict(t *testing.T) {
	s := pull{
		Pull: editsDial, builds: builds(adds(notEqual)), main: builds(adds(notEqual)),
		runs: workflows(workflow("fix", actionsJob("build", failsWith("Build", compileError)))),
	}.serve(t)
	const repo, own = "https://github.com/acme/widget", "this-change BuildFailure"
	for target, want := range map[string][]string{
		" " + repo + "/pull/42/checks#issuecomment-1\r\n":    {own, oldTest},
		repo + "/commit/" + fake.HeadSHA:                     {own, oldTest},
		repo + "/commit/1F2E3D4":                             {own, oldTest},
		fmt.Sprint(buildID):                                  {oldTest},
		fmt.Sprint(repo, "/actions/runs/", runID+100):        {own},
		fmt.Sprint(repo, "/runs/", fake.JobID(runID+100, 0)): {own},
	} {
		if got := verdicts(expect.Must(s.Diagnose(t.Context(), target, nil))); !slices.Equal(got, want) {
			t.Errorf("%s: %v", target, got)
		}
	}
	expect.Equal(t, verdicts(expect.Must(s.Diagnose(t.Context(), pullRef, &diagnose.DiagnoseOptions{NoHistory: true}))), are(own, openTest))
	_, err := s.Diagnose(t.Context(), repo+"/commit/0000000", nil)
	expect.Error(t, err, diagnose.ErrNotFound, "push it")

	merged := historyScenarios()["on main since it was merged"].serve(t)
	expect.Equal(t, verdicts(expect.Must(merged.Diagnose(t.Context(), fmt.Sprint(buildID), nil))), are(openTest))
}
