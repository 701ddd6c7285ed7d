package diagnose_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/hlx-ci/hlx/azdo"
	"github.com/hlx-ci/hlx/cache"
	"github.com/hlx-ci/hlx/diagnose"
	"github.com/hlx-ci/hlx/helix"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
)

const (
	buildID  = 900100
	secondID = "22222222-2222-4333-8444-555555555555"
	thirdID  = "33333333-2222-4333-8444-555555555555"

	bashExit   = "Bash exited with code '1'."
	notEqual   = "Assert.Equal() Failure: Values differ"
	outOfTime  = "The job running on agent Pool 17 ran longer than the maximum time of 120 minutes."
	wasStopped = "The operation was canceled."
)

// world is a build and the Helix jobs beside it.
type world struct {
	build       fake.Build
	jobs        []fake.Job
	quirks      fake.Quirks
	broken      map[string]int // a status for each path with this end
	noSearch    bool
	viaRedirect bool // consoles are reached through Helix, at a request more
	cache       *cache.Store
}

type served struct {
	*diagnose.Client
	azdo  *fake.AzDO
	helix *fake.Helix
}

func (w world) serve(t testing.TB) served {
	w.build.ID = buildID
	s := served{azdo: fake.NewAzDO(w.build), helix: fake.NewHelix(w.jobs...)}
	t.Cleanup(s.azdo.Close)
	t.Cleanup(s.helix.Close)
	s.azdo.Behave(w.quirks)
	for end, status := range w.broken {
		s.azdo.Intercept(end, fake.Status(status))
		s.helix.Intercept(end, fake.Status(status))
	}
	helixOptions := &helix.Options{BaseURL: s.helix.URL, DisableFileSearch: w.noSearch, Cache: w.cache}
	if !w.viaRedirect {
		helixOptions.StorageOrigins = []string{s.helix.StorageURL}
	}
	s.Client = newClient(t, diagnose.Options{
		Helix: expect.Must(helix.New(helixOptions)),
		AzDO:  expect.Must(azdo.New(&azdo.Options{BaseURL: s.azdo.URL, TestsURL: s.azdo.TestsURL, DisableFileSearch: w.noSearch, Cache: w.cache})),
	})
	return s
}

func (s served) diagnose(t testing.TB) *diagnose.Diagnosis {
	return expect.Must(s.Diagnose(t.Context(), fmt.Sprint(buildID), nil))
}

func red(legs ...fake.Leg) fake.Build { return fake.Build{Result: "failed", Legs: legs} }

func leg(name string, steps ...fake.Step) fake.Leg { return fake.Leg{Name: name, Steps: steps} }

func retried(l fake.Leg) fake.Leg {
	l.Attempt = 2
	return l
}

func withRuns(b fake.Build, runs ...fake.Run) fake.Build {
	for i := range runs {
		runs[i].ID, runs[i].Name = i+1, fmt.Sprint("run", i+1)
	}
	b.Runs = runs
	return b
}

func run(results ...fake.Result) fake.Run { return fake.Run{Passed: 5, Results: results} }

func sent(id string, items ...fake.Item) fake.Job {
	return fake.Job{ID: id, Items: items}.SentBy(buildID, 0, 1)
}

func failing(name string, exit int) fake.Item {
	return fake.Item{Name: name, Exit: exit, Console: fake.Console(jobID, name, failedTest("A.B.Adds", notEqual), exit)}
}

func result(job, item string) fake.Result {
	return fake.Result{Name: "A.B.Adds", Message: notEqual, Stack: "   at A.B.Adds() in /_/src/Tests.cs:line 12", Job: job, Item: item}
}

// monitor is the leg that reports, in its own words, the failures of jobs that other legs sent.
func monitor(job fake.Job, state string, items ...string) fake.Leg {
	step := fake.Step{Name: "Monitor Helix Jobs", Errors: []string{"Failed work item information:", bashExit}}
	for _, item := range items {
		step.Warnings = append(step.Warnings, fmt.Sprintf("Work item '%s' in job 'linux (Debug) - ubuntu (%s)' failed (%s).\nConsole: no console link available", item, job.ID, state))
		step.Errors[0] += fmt.Sprintf("\n└─ %s (Job: linux (Debug) - ubuntu (%s)) (%s)", item, job.ID, state)
	}
	return leg("Monitor Helix Jobs", step)
}

type scenario struct {
	world
	status diagnose.Status // Failed if empty
	causes []string
	says   []string
	lacks  []string
}

func check(t *testing.T, scenarios map[string]scenario) {
	for name, s := range scenarios {
		t.Run(name, func(t *testing.T) {
			d := s.serve(t).diagnose(t)
			if s.status == "" {
				s.status = diagnose.Failed
			}
			expect.Equal(t, d.Status, s.status)
			expect.Equal(t, outline(d), s.causes)
			expect.Has(t, expect.JSON(d), s.says...)
			expect.Lacks(t, expect.JSON(d), s.lacks...)
		})
	}
}

const noGaps = `"gaps":[]`

func TestOneFailureIsReportedOnce(t *testing.T) {
	job, crashed := sent(jobID, failing("A", 1), fake.Item{Name: "Green"}), sent(jobID, fake.Item{Name: "A", Exit: 139})
	submit := leg("linux", fake.SendToHelix(sent(jobID)))
	const once, vstest = "TestFailure 1 linux / A", "  Failed A.B.Adds [3 ms]\n  Error Message:\n   " + notEqual + "\n  Stack Trace:\n     at A.B.Adds() in /_/src/Tests.cs:line 12\n"
	publish := fake.Step{Name: "Publish", Errors: []string{"There are one or more test failures detected in result files."}}
	compile := fake.Step{Name: "Build", Output: compileError, Errors: []string{strings.TrimSpace(compileError), bashExit}}
	oldSDK := fake.Step{Name: "Run Unit Tests", Errors: []string{"Work item " + jobID + "/A in job " + jobID + " has failed.", "Failure log: https://helix.dot.net/api/2019-06-17/jobs/" + jobID + "/workitems/A/console [/src/helix.proj]"}}
	const tag = "(NETCORE_ENGINEERING_TELEMETRY=Test) "
	testsFailed := fake.Step{Name: "Build", Errors: []string{"XUnit(0,0): error : " + tag + "Tests failed: artifacts/A.html [net9.0|x64]", bashExit}}
	mixed := fake.SendToHelix(job)
	mixed.Errors = append([]string{strings.TrimSpace(compileError)}, mixed.Errors...)
	timedOutMonitor := monitor(job, "Finished, exit code 1", "A")
	timedOutMonitor.Steps[0].Errors[1] = "Helix Job Monitor timed out after 355 minute(s)."

	check(t, map[string]scenario{
		"console, result, stand-in and wrapper": {
			world:  world{build: withRuns(red(leg("linux", fake.SendToHelix(job))), run(result(jobID, "A"), fake.StandIn(jobID, "A"))), jobs: []fake.Job{job}},
			causes: []string{once}, says: []string{noGaps, "1 of 1 job"}, lacks: []string{"WorkItemExecution", "has failed"},
		},
		"stand-in for a crash": {
			world:  world{build: withRuns(red(leg("linux", fake.SendToHelix(crashed))), run(fake.StandIn(jobID, "A"))), jobs: []fake.Job{crashed}},
			causes: []string{"Crash 1 linux / A"},
		},
		"older SDK under another name": {world: world{build: red(leg("linux", oldSDK)), jobs: []fake.Job{job}}, causes: []string{once}},
		"job monitor is the messenger": {
			world:  world{build: red(submit, monitor(job, "Finished, exit code 1", "A")), jobs: []fake.Job{job}},
			causes: []string{once}, says: []string{"1 of 2 jobs"},
		},
		"job monitor's own timeout": {
			world:  world{build: red(submit, timedOutMonitor), jobs: []fake.Job{job}},
			causes: []string{once, "Timeout 1 Monitor Helix Jobs / Monitor Helix Jobs"},
		},
		"job monitor with no jobs": {
			world:  world{build: red(leg("Monitor Helix Jobs", fake.Step{Name: "Monitor Helix Jobs", Errors: []string{"No Helix jobs were submitted.", bashExit}}))},
			causes: []string{"Unknown 1 Monitor Helix Jobs / Monitor Helix Jobs"}, says: []string{"No Helix jobs were submitted"},
		},
		"wrapper with an error of its own": {
			world: world{build: red(leg("linux", mixed)), jobs: []fake.Job{job}}, causes: []string{"BuildFailure 1 linux / Send to Helix", once},
		},
		"compile error on two legs, and what follows it": {
			world:  world{build: red(leg("linux", compile, fake.Step{Name: "Publish logs", Errors: []string{"Path does not exist: artifacts/log"}}), leg("mac", compile))},
			causes: []string{"BuildFailure 2 linux / Build,mac / Build"},
		},
		"test on the agent, in its log and published": {
			world:  world{build: withRuns(red(leg("linux", fake.Step{Name: "Test", Output: vstest, Errors: []string{bashExit}}, publish)), run(result("", "")))},
			causes: []string{"TestFailure 1 linux / Test"},
		},
		"test that only its result tells": {
			world:  world{build: withRuns(red(leg("linux", fake.Step{Name: "Test", Output: "done\n", Errors: []string{bashExit}}, publish)), run(result("", "")))},
			causes: []string{"TestFailure 1 run1"},
		},
		"another leg's failure is not an echo": {
			world:  world{build: withRuns(red(leg("linux", publish), leg("docs", fake.Step{Name: "Test links", Output: "two links are dead\n", Errors: []string{bashExit}})), run(result("", "")))},
			causes: []string{"TestFailure 1 run1", "Unknown 1 docs / Test links"},
		},
		"error printed again with a tag": {
			world:  world{build: red(leg("linux", fake.Step{Name: "Build", Output: compileError, Errors: []string{strings.Replace(strings.TrimSpace(compileError), "CS0103: ", "CS0103: "+tag, 1)}}))},
			causes: []string{"BuildFailure 1 linux / Build"}, lacks: []string{`"title":"Dial.cs: error CS0103: (`},
		},
		"Arcade's word of failed tests": {
			world:  world{build: withRuns(red(leg("linux", testsFailed), leg("mac")), run(result("", "")))},
			causes: []string{"TestFailure 1 run1"}, says: []string{"1 of 2 jobs"},
		},
		"one run explains one leg": {
			world:  world{build: withRuns(red(leg("linux", testsFailed), leg("mac", testsFailed)), run(result("", "")))},
			causes: []string{"TestFailure 1 mac / Build", "TestFailure 1 run1"},
		},
		"job monitor's word of another leg": {
			world:  world{build: red(leg("linux", compile), leg("Monitor Helix Jobs", fake.Step{Name: "Monitor Helix Jobs", Errors: []string{"One or more non-monitor pipeline jobs failed.", bashExit}}))},
			causes: []string{"BuildFailure 1 linux / Build"},
		},
		"later step with an error of its own": {
			world:  world{build: red(leg("linux", fake.SendToHelix(job), fake.Step{Name: "Verify", Errors: []string{"Widget.nupkg is not signed"}})), jobs: []fake.Job{job}},
			causes: []string{once, "Unknown 1 linux / Verify"},
		},
		"result that does not say where it ran": {
			world:  world{build: withRuns(red(leg("linux", fake.SendToHelix(job))), run(fake.Result{Name: "A.B.Adds", Message: "Worded otherwise"})), jobs: []fake.Job{job}},
			causes: []string{once},
		},
		"result with no message": {
			world:  world{build: withRuns(red(leg("linux", fake.SendToHelix(job))), run(fake.Result{Name: "A.B.Adds", Job: jobID, Item: "A"})), jobs: []fake.Job{sent(jobID, fake.Item{Name: "A", Exit: 1})}},
			causes: []string{once},
		},
		"theory that fails in two ways": {
			world: world{build: withRuns(red(leg("linux", fake.SendToHelix(job))), run(result(jobID, "A"))), jobs: []fake.Job{sent(jobID, fake.Item{
				Name: "A", Exit: 1, Console: failedTest("A.B.Adds(n: 1)", notEqual) + failedTest("A.B.Adds(n: 2)", "System.NullReferenceException"),
			})}},
			causes: []string{once, once},
		},
		"step that may fail": {
			world:  world{build: red(leg("linux", fake.Step{Name: "Lint", Result: "succeededWithIssues", Errors: []string{"a.c:1:1: error: untidy"}}, compile))},
			causes: []string{"BuildFailure 1 linux / Build"}, lacks: []string{"untidy"},
		},
	})
}

func TestHelixSituations(t *testing.T) {
	hidden, green := sent(jobID, failing("A", 0)), sent(jobID, fake.Item{Name: "A"})
	tabError := fake.SendToHelix(hidden)
	tabError.Errors = []string{"error : Test A.B.Adds has failed. Check the Test tab or this console log: https://helix.dot.net/api/2019-06-17/jobs/" + jobID + "/workitems/A/console", bashExit}
	afterwards := sent(jobID, fake.Item{Name: "A", Exit: 139, Console: "   A  Total: 212, Errors: 0, Failed: 0, Skipped: 1, Time: 9.4s\n"})
	dead := sent(jobID, fake.Item{Name: "A", Exit: -1, DeadLettered: true})
	timedOut := func(job fake.Job) world {
		step := fake.SendToHelix(job)
		step.Result, step.Errors = "canceled", []string{wasStopped}
		return world{build: red(fake.Leg{Name: "linux", Errors: []string{outOfTime}, Steps: []fake.Step{step, {Name: "Publish", Result: "skipped"}}}), jobs: []fake.Job{job}}
	}
	unfinished := func(state string, others ...fake.Item) fake.Job {
		job := sent(jobID, append(others, fake.Item{Name: "Z", State: state})...)
		job.Running = true
		return job
	}
	waitingFor := func(job fake.Job) world {
		step := fake.SendToHelix(job)
		step.Result, step.Errors = "running", nil
		return world{build: fake.Build{Legs: []fake.Leg{leg("linux", step)}}, jobs: []fake.Job{job}}
	}
	const once, timeout = "TestFailure 1 linux / A", "Timeout 1 linux / Send to Helix"

	check(t, map[string]scenario{
		"exit 0, with results":    {world: world{build: withRuns(red(leg("linux", tabError)), run(result(jobID, "A"))), jobs: []fake.Job{hidden}}, causes: []string{once}, says: []string{notEqual, "/workitems/A/console"}},
		"exit 0, results refused": {world: world{build: red(leg("linux", tabError)), jobs: []fake.Job{hidden}, quirks: fake.Quirks{TestsNeedToken: true}}, causes: []string{once}, says: []string{notEqual, "need sign-in"}},
		"exit 0, by the monitor":  {world: world{build: red(leg("linux", fake.SendToHelix(hidden)), monitor(hidden, "Failed (AzDO tests)", "A")), jobs: []fake.Job{hidden}}, causes: []string{once}},
		"exit 0, second host": {
			world:  world{build: withRuns(red(leg("linux", tabError)), run(result(jobID, "A"))), jobs: []fake.Job{hidden}, quirks: fake.Quirks{RunsNeedToken: true}},
			causes: []string{once}, says: []string{"test runs could not be read"},
		},
		"crash after all passed": {world: world{build: red(leg("linux", fake.SendToHelix(afterwards))), jobs: []fake.Job{afterwards}}, causes: []string{"Crash 1 linux / A"}, says: []string{"failed afterwards"}},
		"dead letter":            {world: world{build: withRuns(red(leg("linux", fake.SendToHelix(dead))), run(fake.StandIn(jobID, "A"))), jobs: []fake.Job{dead}}, causes: []string{"InfrastructureError 1 linux / A"}},

		"timed out, work passed":  {world: timedOut(green), causes: []string{timeout}, says: []string{"Helix work passed", "never ran", `"attribution":"infrastructure"`, noGaps}},
		"timed out, work waiting": {world: timedOut(unfinished("Waiting")), causes: []string{timeout}, says: []string{"waited for a machine", `"attribution":"infrastructure"`}},
		"timed out, work hanging": {world: timedOut(unfinished("Running")), causes: []string{timeout}, says: []string{"still running"}, lacks: []string{"infrastructure"}},
		"timed out, work failed":  {world: timedOut(sent(jobID, failing("A", 1))), causes: []string{once, timeout}, lacks: []string{"infrastructure"}},

		"timed out in a later step": {
			world:  world{build: red(fake.Leg{Name: "linux", Errors: []string{outOfTime}, Steps: []fake.Step{fake.SendToHelix(green), {Name: "Test", Result: "canceled"}}}), jobs: []fake.Job{green}},
			causes: []string{"Timeout 1 linux / Test"}, lacks: []string{"infrastructure"},
		},

		"running, all well":       {world: waitingFor(unfinished("Running")), status: diagnose.Running, says: []string{"0 of 1 job"}},
		"running, already failed": {world: waitingFor(unfinished("Running", failing("A", 1))), causes: []string{once}, says: []string{"still running"}},
	})
}

func TestHelixJobsAreFoundOneWayOrAnother(t *testing.T) {
	job := sent(jobID, failing("A", 1))
	ownSource, otherBuild := job, fake.Job{ID: secondID, Items: []fake.Item{{Name: "B", Exit: 139}}}.SentBy(buildID-1, 0, 1)
	ownSource.Source = "custom"
	internal := job
	internal.Source = "official/internal/acme-widget/refs/heads/main"
	silent := leg("linux", fake.Step{Name: "Send to Helix", Errors: []string{bashExit}})
	submitted := fake.Build{Legs: []fake.Leg{leg("linux", fake.SendToHelix(sent(jobID))), leg("mac", fake.Step{Name: "Build", Result: "running"})}}
	const once = "TestFailure 1 linux / A"

	check(t, map[string]scenario{
		"by source":             {world: world{build: red(silent), jobs: []fake.Job{job, otherBuild}}, causes: []string{once}},
		"by issue":              {world: world{build: red(leg("linux", fake.SendToHelix(job))), jobs: []fake.Job{ownSource}, broken: map[string]int{"/logs/101": 404}}, causes: []string{once}},
		"by a green step's log": {world: world{build: submitted, jobs: []fake.Job{ownSource}}, causes: []string{once}},
		"by test result":        {world: world{build: withRuns(red(silent), run(fake.StandIn(jobID, "A"))), jobs: []fake.Job{ownSource}}, causes: []string{once}},
		"list is down":          {world: world{build: red(leg("linux", fake.SendToHelix(job))), jobs: []fake.Job{job}, broken: map[string]int{"/jobs": 503}}, causes: []string{once}, says: []string{"could not be listed"}},
		"expired, with results": {
			world: world{build: withRuns(red(leg("linux", fake.SendToHelix(job))), run(result(jobID, "A"), fake.StandIn(jobID, "A")))}, causes: []string{"TestFailure 1 run1 / A"}, says: []string{"30 days"},
		},
		"expired, without": {world: world{build: withRuns(red(leg("linux", fake.SendToHelix(job))), run(fake.StandIn(jobID, "A")))}, causes: []string{"Unknown 1 linux / Send to Helix"}, says: []string{"work item A failed"}},
	})

	b := red(silent)
	b.Org, b.Project, b.Repository, b.Branch = "dnceng", "internal", "acme-widget", "refs/heads/main"
	s := world{build: b, jobs: []fake.Job{internal}}.serve(t)
	expect.Equal(t, outline(expect.Must(s.Diagnose(t.Context(), "https://dev.azure.com/dnceng/"+fake.ProjectID+"/_build/results?buildId=900100", nil))), []string{once})

	b = red(leg("linux", fake.Step{Name: "Build", Errors: []string{bashExit}}))
	b.Org = "acme"
	s = world{build: b}.serve(t)
	expect.Must(s.In("acme", "public").Diagnose(t.Context(), "build:900100", nil))
	expect.Equal(t, len(s.helix.Requests()), 0)
}

func TestAttempts(t *testing.T) {
	first := sent(jobID, failing("A", 1), fake.Item{Name: "B", Exit: 139})
	again := func(id, previous string, items ...fake.Item) fake.Job {
		job := sent(id, items...)
		job.Properties["PreviousHelixJobName"] = previous
		return job
	}
	submit, passedA := leg("linux", fake.SendToHelix(sent(jobID))), fake.Item{Name: "A"}
	watching := func(jobs ...fake.Job) world {
		return world{build: withRuns(red(submit, retried(monitor(first, "Finished, exit code 139", "B"))), run(result(jobID, "A"), fake.StandIn(jobID, "A"))), jobs: jobs}
	}
	secondAttempt := fake.Job{ID: secondID, Items: []fake.Item{passedA, {Name: "B", Exit: 139}}}.SentBy(buildID, 0, 2)
	const test, crash = "TestFailure 1 linux / A", "Crash 1 linux / B"
	compile := leg("mac", fake.Step{Name: "Build", Errors: []string{strings.TrimSpace(compileError)}})
	onLinux := run(result("", ""))
	onLinux.Leg = "linux"

	check(t, map[string]scenario{
		"a linked pass supersedes":         {world: watching(first, again(secondID, jobID, passedA)), causes: []string{crash}, says: []string{"Earlier attempts"}},
		"a linked failure replaces":        {world: watching(first, again(secondID, jobID, failing("A", 1))), causes: []string{crash, test}},
		"through a chain":                  {world: watching(first, again(secondID, jobID), again(thirdID, secondID, passedA)), causes: []string{crash}, lacks: []string{notEqual}},
		"an unfinished rerun does not":     {world: watching(first, again(secondID, jobID, fake.Item{Name: "A", State: "Running"})), causes: []string{test, crash}},
		"a pass of the same name does not": {world: watching(first, sent(secondID, passedA)), causes: []string{test, crash}},
		"a retried leg starts afresh": {
			world:  world{build: withRuns(red(retried(leg("linux", fake.SendToHelix(secondAttempt)))), run(result(jobID, "A"))), jobs: []fake.Job{first, secondAttempt}},
			causes: []string{crash},
		},
		"test run of a retried leg": {world: world{build: withRuns(red(retried(leg("linux", fake.Step{Name: "Test"})), compile), onLinux)}, causes: []string{"BuildFailure 1 mac / Build"}},
		"test run that may be of a leg not retried": {
			world: world{build: withRuns(red(retried(leg("linux", fake.Step{Name: "Test"})), compile), run(result("", "")))}, causes: []string{"BuildFailure 1 mac / Build", "TestFailure 1 run1"},
		},
	})

	s := watching(first, again(secondID, jobID, passedA), again(thirdID, jobID, fake.Item{Name: "B"})).serve(t)
	jobs := expect.Must(s.HelixJobs(t.Context(), "900100", &diagnose.HelixJobsOptions{Filter: "all"}))
	expect.Has(t, expect.JSON(jobs), `"totalHelixJobs":3,"failedHelixJobs":0`, `"result":"superseded","failedWorkItems":[]`, `"parentJobName":"linux"`)
}

func TestHowABuildCanEnd(t *testing.T) {
	stopped := fake.Step{Name: "Test", Result: "canceled", Errors: []string{wasStopped}}
	compile := fake.Step{Name: "Build", Errors: []string{strings.TrimSpace(compileError), bashExit}}
	many := fake.Step{Name: "Build", Errors: append(slices.Repeat([]string{strings.TrimSpace(compileError)}, 10), "src/Late.cs(1,1): error CS0246: The type 'Late' could not be found")}
	ended := func(result string, legs ...fake.Leg) fake.Build { return fake.Build{Result: result, Legs: legs} }
	tolerated := leg("linux", fake.Step{Name: "Lint", Result: "succeededWithIssues", Errors: []string{bashExit}})
	const broke = "BuildFailure 1 linux / Build"

	check(t, map[string]scenario{
		"succeeded":                {world: world{build: ended("succeeded", leg("linux")), quirks: fake.Quirks{TestsNeedToken: true}}, status: diagnose.Passed, says: []string{noGaps}},
		"partially":                {world: world{build: ended("partiallySucceeded", tolerated)}, status: diagnose.Passed, says: []string{"linux / Lint"}},
		"partially, by a test":     {world: world{build: withRuns(ended("partiallySucceeded", tolerated), run(result("", "")))}, causes: []string{"TestFailure 1 run1"}},
		"partially, unread":        {world: world{build: ended("partiallySucceeded", tolerated), quirks: fake.Quirks{TestsNeedToken: true}}, status: diagnose.Unknown},
		"not started":              {world: world{}, status: diagnose.Running, says: []string{"has not started", noGaps}},
		"invalid YAML":             {world: world{build: fake.Build{Result: "failed", Invalid: "ci.yml: Unexpected value 'stepz'"}}, causes: []string{"BuildFailure 1 widget-ci build 900100"}, says: []string{"stepz"}},
		"canceled early":           {world: world{build: ended("canceled")}, status: diagnose.Unknown, says: []string{"canceled before it started"}},
		"canceled":                 {world: world{build: ended("canceled", leg("linux", stopped))}, status: diagnose.Unknown, says: []string{"canceled: linux"}},
		"canceled after a failure": {world: world{build: ended("canceled", leg("linux", compile), leg("mac", stopped))}, causes: []string{broke}, says: []string{"canceled: mac"}},
		"machine lost": {
			world:  world{build: red(fake.Leg{Name: "linux", Result: "failed", Errors: []string{"We stopped hearing from agent Pool 17."}, Steps: []fake.Step{{Name: "Build"}}})},
			causes: []string{"InfrastructureError 1 linux"},
		},
		"more errors than issues": {world: world{build: red(leg("linux", many))}, causes: []string{broke, broke}, says: []string{"CS0246"}},
		"log expired":             {world: world{build: red(leg("linux", compile)), broken: map[string]int{"/logs/101": 404}}, causes: []string{broke}, says: []string{"expired"}},
		"search disabled":         {world: world{build: red(leg("linux", many)), noSearch: true}, causes: []string{broke}, says: []string{"HLX_DISABLE_FILE_SEARCH"}, lacks: []string{"CS0246"}},
		"failed without a word":   {world: world{build: red(leg("linux", fake.Step{Name: "Build", Result: "failed"}))}, causes: []string{"Unknown 1 linux / Build"}},
		"timeline is down":        {world: world{build: red(leg("linux", compile)), broken: map[string]int{"/timeline": 500}}, causes: []string{"Unknown 1 widget-ci build 900100"}, says: []string{"timeline could not be read"}},
	})
}
