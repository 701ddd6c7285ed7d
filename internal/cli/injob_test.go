package cli_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hlx-ci/hlx/diagnose"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
)

const (
	ownRun, ownBuild = 41_000_000_777, 900777
	failedDial       = "--- FAIL: TestDial (0.02s)\n    dial_test.go:31: waited 2 times, want 3\n"
	quotedCommands   = "--- FAIL: TestDial (0.02s)\n    dial_test.go:31: got ##vso[task.complete]a and ##[warning]b\n        ::notice::c\n"
)

var runnerPrefix = regexp.MustCompile(`(?im)(?:^|\r)\s*::.*|##(?:vso)?\[.*`)

// job is a machine with a runner's variables.
type job struct {
	*machine
	t   *testing.T
	dir string
}

func newJob(t *testing.T, variables ...string) job {
	dir := t.TempDir()
	return job{newMachine(dir, t.Cleanup), t, dir}.with(variables...)
}

func (j job) with(variables ...string) job {
	m := *j.machine
	m.env = slices.Concat(m.env, variables)
	j.machine = &m
	return j
}

// inActions serves a run that is still going, and its pull request.
func inActions(t *testing.T, jobs ...fake.ActionsJob) job {
	pull := fake.Pull{Number: 42}
	for i, job := range jobs {
		id := fake.JobID(ownRun, i)
		check := fake.Check{ID: id, Name: job.Name, App: "github-actions", Conclusion: strings.TrimPrefix(job.Conclusion, "running")}
		check.DetailsURL = fmt.Sprint("https://github.com/acme/widget/actions/runs/", int64(ownRun), "/job/", id)
		pull.Checks = append(pull.Checks, check)
	}
	server := fake.NewGitHub(fake.Repo{
		Name: "acme/widget", Runs: []fake.WorkflowRun{{ID: ownRun, Branch: "fix", Jobs: jobs}},
		Pulls: []fake.Pull{pull}, Commits: []fake.Commit{{SHA: fake.BaseSHA, Branch: "main"}},
	})
	t.Cleanup(server.Close)
	j := newJob(t, "GITHUB_API_URL="+server.URL, "GITHUB_ACTIONS=true", "GITHUB_SERVER_URL=https://github.com", "GITHUB_REPOSITORY=acme/widget",
		fmt.Sprint("GITHUB_RUN_ID=", int64(ownRun)), "GITHUB_JOB=why", "RUNNER_NAME=mine", "GITHUB_EVENT_NAME=pull_request")
	j.github = server
	return j
}

// inAzure serves a build that is still going. hlx runs in its first leg.
func inAzure(t *testing.T, legs ...fake.Leg) job {
	server := fake.NewAzDO(fake.Build{ID: ownBuild, Org: "acme", Project: "Big Widget", Private: true, Legs: legs})
	t.Cleanup(server.Close)
	j := newJob(t, "HLX_AZDO_URL="+server.URL, "HLX_AZDO_TESTS_URL="+server.TestsURL, "AZDO_TOKEN=", "SYSTEM_ACCESSTOKEN=job-token", "TF_BUILD=True",
		"SYSTEM_COLLECTIONURI=https://dev.azure.com/acme/", "SYSTEM_TEAMPROJECT=Big Widget", fmt.Sprint("BUILD_BUILDID=", ownBuild),
		"SYSTEM_JOBID="+strings.ToUpper(fake.LegID(0, 1)))
	j.azdo = server
	return j
}

func (j job) run(args ...string) (stdout, stderr string, code int) {
	var out, errs strings.Builder
	cmd := j.command(j.t, "hlx", args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = j.dir, &out, &errs
	_ = cmd.Run() // the exit code tells
	return out.String(), errs.String(), cmd.ProcessState.ExitCode()
}

func (j job) diagnose(args ...string) (d diagnose.Diagnosis) {
	j.t.Helper()
	stdout, stderr, _ := j.run(append([]string{"diagnose", "--json"}, args...)...)
	if err := json.Unmarshal([]byte(stdout), &d); err != nil {
		j.t.Fatalf("%v: %s", err, stderr)
	}
	return d
}

func (j job) file(name, content string) string {
	path := filepath.Join(j.dir, name)
	expect.Equal(j.t, os.WriteFile(path, []byte(content), 0o600), nil)
	return path
}

func standing(d diagnose.Diagnosis) string {
	return fmt.Sprint(d.Status, map[bool]string{true: " blocked"}[d.Blocked], map[bool]string{true: " running"}[d.Running])
}

func running(name, runner string, steps ...fake.ActionsStep) fake.ActionsJob {
	steps = append(steps, fake.ActionsStep{Name: "hlx", Conclusion: "running"})
	return fake.ActionsJob{Name: name, Runner: runner, Conclusion: "running", Steps: steps, LogStatus: http.StatusNotFound}
}

var (
	failedStep = fake.ActionsStep{Name: "Test", Output: failedDial, Exit: 1}
	greenJob   = fake.ActionsJob{Name: "lint", Runner: "mine", Conclusion: "success"}
	redJob     = fake.ActionsJob{Name: "test", Conclusion: "failure", Steps: []fake.ActionsStep{failedStep}}
	ownJob     = running("Why is it red?", "mine")
)

func TestAnActionsJobLeavesItselfOut(t *testing.T) {
	type jobs = []fake.ActionsJob
	const waits = "running blocked running"
	for name, c := range map[string]struct {
		jobs                 jobs
		variable, want, says string
	}{
		"the others passed":       {jobs: jobs{greenJob, ownJob}, want: "passed", says: "The job that runs hlx is left out."},
		"another failed":          {jobs: jobs{greenJob, redJob, ownJob}, want: "failed blocked", says: "1 cause in 1 of 2 jobs"},
		"another was cancelled":   {jobs: jobs{{Name: "test", Conclusion: "cancelled"}, ownJob}, want: "unknown blocked", says: "cancelled"},
		"the others were skipped": {jobs: jobs{{Name: "test", Conclusion: "skipped"}, ownJob}, want: "unknown blocked"},
		"there is no other":       {jobs: jobs{ownJob}, want: "unknown blocked"},
		"another is running":      {jobs: jobs{running("why", "other"), ownJob}, want: waits, says: "0 of 1 job ended"},
		"it is not listed yet":    {jobs: jobs{running("why", "other")}, want: waits, says: "HLX_JOB_ID"},
		"it alone is running":     {jobs: jobs{greenJob, running("Explain", "")}, want: "passed"},
		"by its key":              {jobs: jobs{running("test", ""), running("ci / why (linux)", "")}, want: waits, says: "0 of 1 job ended"},
		"in doubt":                {jobs: jobs{running("a", ""), running("b", "")}, want: waits, says: "HLX_JOB_ID"},
		"by its id": {
			jobs: jobs{running("a", "", failedStep), running("b", "")}, variable: fmt.Sprint("HLX_JOB_ID= ", fake.JobID(ownRun, 1)),
			want: "failed blocked running", says: "1 of 1 job",
		},
		"its own step failed": {jobs: jobs{greenJob, running("test", "mine", failedStep)}, want: "failed blocked", says: "The step Test failed"},
		"outside a job":       {jobs: jobs{greenJob, ownJob}, variable: "GITHUB_ACTIONS=false", want: waits},
	} {
		t.Run(name, func(t *testing.T) {
			j := inActions(t, c.jobs...).with(cmp.Or(c.variable, "HLX_JOB_ID="))
			d := j.diagnose(fmt.Sprint("https://github.com/Acme/Widget/actions/runs/", int64(ownRun)))
			expect.Equal(t, standing(d), c.want)
			expect.Has(t, expect.JSON(d), c.says)
			expect.Equal(t, standing(j.diagnose("acme/widget#42")), c.want)
		})
	}
}

func TestAJobDoesNotWaitForItself(t *testing.T) {
	own := fake.Leg{Name: "why", Steps: []fake.Step{{Name: "hlx", Result: "running"}}}
	for _, j := range []job{inActions(t, greenJob, ownJob), inAzure(t, own, fake.Leg{Name: "lint"})} {
		stdout, _, code := j.run("diagnose", "--watch", "--gate", "--timeout", "1m")
		expect.Has(t, stdout, "PASSED")
		expect.Equal(t, code, 0)
	}
}

func TestAJobIsNotTheCIThatAWatchWaitsFor(t *testing.T) {
	expect.Has(t, inActions(t, ownJob).diagnose("acme/widget#42", "--watch", "--timeout", "2s").Summary, "Waiting for CI to start")
	expect.Equal(t, standing(inActions(t, running("test", "mine", failedStep)).diagnose("acme/widget#42", "--watch", "--timeout", "1m")), "failed blocked")
}

func TestARecordingKeepsItsJob(t *testing.T) {
	j := inActions(t, greenJob, ownJob)
	recorded := j.diagnose("--record", "hlx.zip")
	expect.Equal(t, standing(recorded), "passed")
	expect.Equal(t, j.with("GITHUB_ACTIONS=").diagnose("--replay", "hlx.zip"), recorded)
}

func TestAWorkflowRunDiagnosesItsTrigger(t *testing.T) {
	again := fake.ActionsJob{Name: "test", Attempt: 2, Conclusion: "running"}
	j := inActions(t, redJob, again).with("GITHUB_RUN_ID=5", "GITHUB_EVENT_NAME=workflow_run")
	event := j.file("event.json", fmt.Sprintf("\uFEFF"+`{"workflow_run":{"id":%d,"run_attempt":1}}`+"\r\n", int64(ownRun)))
	d := j.with("GITHUB_EVENT_PATH=" + event).diagnose()
	expect.Equal(t, standing(d), "failed blocked")
	expect.Has(t, expect.JSON(d.Causes), "TestDial")
}

func TestAnAzureJobLeavesItselfOut(t *testing.T) {
	type legs = []fake.Leg
	hlx, later := fake.Step{Name: "hlx", Result: "running"}, fake.Step{Name: "Publish", Result: "pending"}
	fails := fake.Step{Name: "Test", Output: failedDial, Errors: []string{"Bash exited with code '1'."}}
	own, green := fake.Leg{Name: "why", Steps: []fake.Step{hlx, later}}, fake.Leg{Name: "lint"}
	for name, c := range map[string]struct {
		legs                 legs
		variable, want, says string
	}{
		"the others passed":       {legs: legs{own, green}, want: "passed", says: "The job that runs hlx is left out."},
		"another failed":          {legs: legs{own, green, {Name: "test", Steps: []fake.Step{fails}}}, want: "failed blocked", says: "1 cause in 1 of 2 jobs"},
		"another was canceled":    {legs: legs{own, {Name: "test", Result: "canceled"}}, want: "unknown blocked"},
		"the others were skipped": {legs: legs{own, {Name: "test", Result: "skipped"}}, want: "unknown blocked", says: "has run"},
		"there is no other":       {legs: legs{own}, want: "unknown blocked"},
		"another is queued":       {legs: legs{own, {Name: "test", Result: "pending"}}, want: "running blocked running", says: "0 of 1 job ended"},
		"its own step failed":     {legs: legs{{Name: "test", Steps: []fake.Step{fails, hlx, later}}}, want: "failed blocked", says: "waited 2 times"},
		"it alone is running":     {legs: legs{own, green}, variable: "SYSTEM_JOBID=", want: "passed"},
		"in doubt":                {legs: legs{own, {Name: "test", Result: "running"}}, variable: "SYSTEM_JOBID=", want: "running blocked running", says: "SYSTEM_JOBID"},
	} {
		t.Run(name, func(t *testing.T) {
			d := inAzure(t, c.legs...).with(cmp.Or(c.variable, "AGENT_NAME=")).diagnose()
			expect.Equal(t, standing(d), c.want)
			expect.Has(t, expect.JSON(d), c.says)
		})
	}
}

func TestThePipelinesTokenComesAfterAzDOToken(t *testing.T) {
	j := inAzure(t, fake.Leg{Name: "why", Result: "running"})
	j.diagnose()
	expect.Equal(t, j.azdo.Requests()[0].Header.Get("Authorization"), "Bearer job-token")
	status, _, _ := j.run("azdo", "auth-status", "--json")
	expect.Has(t, status, `"path":"environment variable","source":"SYSTEM_ACCESSTOKEN"`)
	status, _, _ = j.with("AZDO_TOKEN=own-token").run("azdo", "auth-status", "--json")
	expect.Has(t, status, `"source":"AZDO_TOKEN"`)
}

func TestAJobsBadVariablesAreNamed(t *testing.T) {
	actions, azure := inActions(t, ownJob), inAzure(t)
	triggered := actions.with("GITHUB_EVENT_NAME=workflow_run")
	for _, c := range []struct {
		job  job
		says string
	}{
		{actions.with("HLX_JOB_ID=why"), "job.check_run_id"},
		{actions.with("GITHUB_REPOSITORY="), "GITHUB_REPOSITORY"},
		{triggered, "GITHUB_EVENT_PATH cannot be read"},
		{triggered.with("GITHUB_EVENT_PATH=" + actions.file("event.json", "{}")), "names no run"},
		{azure.with("BUILD_BUILDID=latest"), "BUILD_BUILDID"},
	} {
		_, stderr, code := c.job.run("diagnose")
		expect.Has(t, stderr, c.says)
		expect.Equal(t, code, 2)
	}
}

func TestACompanysRunnerFollowsTheRulesOfHosts(t *testing.T) {
	d := inActions(t, ownJob).with("GITHUB_SERVER_URL=https://git.corp.example").diagnose()
	expect.Has(t, expect.JSON(d.Notes), "GITHUB_API_URL", "git.corp.example")
	d = inAzure(t, fake.Leg{Name: "why", Result: "running"}).with("SYSTEM_COLLECTIONURI=https://tfs.corp.example/tfs/acme").diagnose()
	expect.Has(t, expect.JSON(d.Notes), "HLX_AZDO_URL", "tfs.corp.example")
}

func TestTheGitHubFormat(t *testing.T) {
	j := newJob(t)
	summary := j.file("summary.md", "Earlier")
	j = j.with("GITHUB_STEP_SUMMARY=" + summary)
	stdout, _, code := j.run("diagnose", "acme/widget#42", "--format", " GitHub", "--gate")
	text, _, _ := j.run("diagnose", "acme/widget#42")
	markdown, _, _ := j.run("diagnose", "acme/widget#42", "--format", "markdown")
	expect.Equal(t, code, 1)
	expect.Has(t, stdout, text, "\n::error file=src/Widget.Net/Dial.OSX.cs,line=41,title=this-change%3A ", "\n::error title=unexplained", "\n::warning file=dial/backoff_test.go,")
	expect.Equal(t, expect.Content(summary), "Earlier\n\n"+markdown)

	// Whole causes go, until none would fit.
	const limit = 1 << 20
	j.file("summary.md", strings.Repeat("x", limit-len(markdown)))
	j.run("diagnose", "acme/widget#42", "--format", "github")
	expect.Has(t, strings.TrimLeft(expect.Content(summary), "x"), "Dial.OSX.cs", "1 more cause did not fit")
	expect.Equal(t, len(expect.Content(summary)) < limit, true)
	j.file("summary.md", strings.Repeat("x", limit-10))
	_, stderr, code := j.run("diagnose", "acme/widget#42", "--format", "github")
	expect.Has(t, stderr, "The summary was not written")
	expect.Equal(t, []int{code, len(expect.Content(summary))}, []int{0, limit - 10})
}

func TestTheAzureFormat(t *testing.T) {
	j := newJob(t)
	stdout, _, _ := j.with("AGENT_TEMPDIRECTORY=.").run("diagnose", "acme/widget#42", "--format=azure")
	expect.Has(t, stdout, "FAILED", "\n##vso[task.logissue type=error;sourcepath=src/Widget.Net/Dial.OSX.cs;linenumber=41;]this-change: ", "type=warning;")
	_, path, _ := strings.Cut(strings.TrimSpace(stdout), "\n##vso[task.uploadsummary]")
	expect.Equal(t, filepath.IsAbs(path), true)
	expect.Has(t, expect.Content(path), "**FAILED**")
}

func TestWhatIsAnnotated(t *testing.T) {
	j := newJob(t)
	annotation := func(j job, log string) string {
		stdout, _, _ := j.run("diagnose", j.file("ci.log", log), "--format", "github")
		return runnerPrefix.FindString(stdout)
	}
	const junit = "[ERROR] a.DialTest.retries -- Time elapsed: 0.01 s <<< FAILURE!\njava.lang.AssertionError: no\n\tat a.DialTest.retries(DialTest.java:31)\n"
	expect.Has(t, annotation(j, "/home/runner/work/w/w/src/a.c:3:1: error: no\n"), "::error file=src/a.c,line=3,")
	expect.Has(t, annotation(j, "/opt/elsewhere/a.c:3:1: error: no\n"), "::error title=")
	expect.Has(t, annotation(j, `D:\else\a.cs(3,1): error CS0103: no`), "::error title=")
	expect.Has(t, annotation(j, junit), "::error title=")
	expect.Has(t, annotation(j, failedDial), "::error file=dial_test.go,")

	checkout := j.with("GITHUB_WORKSPACE=" + filepath.Dir(j.file(".git", "")))
	expect.Has(t, annotation(checkout, failedDial), "::error title=")
	j.file("dial_test.go", "")
	expect.Has(t, annotation(checkout, failedDial), "::error file=dial_test.go,")

	stdout, _, _ := inActions(t, fake.ActionsJob{Name: "test", Conclusion: "cancelled"}, ownJob).run("diagnose", "--format", "github")
	expect.Has(t, stdout, "::warning title=The change is blocked::")
	stdout, _, _ = inActions(t, greenJob, ownJob).run("diagnose", "--format", "github")
	expect.Lacks(t, stdout, "::")
}

func TestQuotedTextIsInertOnlyInAJob(t *testing.T) {
	desk := newJob(t)
	log := desk.file("ci.log", quotedCommands)
	for _, args := range [][]string{
		{"diagnose", log}, {"diagnose", log, "--format", "markdown"}, {"diagnose", log, "--json"}, {"classify", log}, {"classify", log, "--json"},
		{"parse", "##vso[a]"}, {"diagnose", "--##[a]"}, {"azdo", "log", fmt.Sprint(fake.SampleBuild), fmt.Sprint(fake.LogID(0, 0))},
	} {
		plain, complaint, wantCode := desk.run(args...)
		expect.Equal(t, runnerPrefix.MatchString(plain+complaint), true)
		for _, variable := range []string{"GITHUB_ACTIONS=true", "TF_BUILD=True"} {
			stdout, stderr, code := desk.with(variable).run(args...)
			expect.Equal(t, runnerPrefix.FindString(stdout+stderr), "")
			expect.Equal(t, code, wantCode)
			if slices.Contains(args, "--json") {
				var got, want any
				expect.Equal(t, []error{json.Unmarshal([]byte(stdout), &got), json.Unmarshal([]byte(plain), &want)}, []error{nil, nil})
				expect.Equal(t, got, want)
			}
		}
	}
	stdout, _, _ := desk.run("diagnose", log, "--format", "github")
	expect.Equal(t, len(runnerPrefix.FindAllString(stdout, -1)), 1)
	expect.Lacks(t, stdout, "##[", "##vso[")
	_, stderr, _ := desk.run("diagnose", "--##[a]", "--format=azure")
	expect.Has(t, stderr, "--## [a]")
}

func TestInertOutputKeepsItsBudget(t *testing.T) {
	j := newJob(t, "GITHUB_ACTIONS=true")
	log := j.file("ci.log", "--- FAIL: TestDial (0.02s)\n"+strings.Repeat("    dial_test.go:31: "+strings.Repeat("a##[", 50)+"\n", 20))
	for _, budget := range []int{700, 1500, 3000} {
		for _, format := range []string{"text", "markdown", "json"} {
			stdout, _, _ := j.run("diagnose", log, "--format", format, "--budget", fmt.Sprint(budget))
			if len(stdout) > budget || !strings.Contains(stdout, "FAILED") && !strings.Contains(stdout, `"failed"`) {
				t.Errorf("%d bytes for a budget of %d: %s", len(stdout), budget, stdout)
			}
		}
	}
}

func TestDownloadsStayExactInAJob(t *testing.T) {
	server := fake.NewAzDO(fake.Build{ID: ownBuild, Result: "failed", Artifacts: []fake.Artifact{{Name: "logs", Files: []fake.File{{Name: "a.log", Content: quotedCommands}}}}})
	t.Cleanup(server.Close)
	j := newJob(t, "TF_BUILD=True", "HLX_AZDO_URL="+server.URL)
	path := output(t, j.command(t, "hlx", "azdo", "download-artifact", fmt.Sprint(ownBuild), "logs", "a.log", "--dir", j.dir))
	expect.Equal(t, expect.Content(strings.TrimSpace(path)), quotedCommands)
}
