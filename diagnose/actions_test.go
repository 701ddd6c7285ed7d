package diagnose_test

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hlx-ci/hlx/cache"
	"github.com/hlx-ci/hlx/diagnose"
	"github.com/hlx-ci/hlx/ghactions"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
)

const (
	runID  = 41_000_000_001
	runURL = "https://github.com/acme/widget/actions/runs/41000000001"

	goFailure = "--- FAIL: TestDial (0.02s)\n    dial_test.go:31: waited 2 times, want 3\n"
)

func onGitHub(t testing.TB, opts ghactions.Options, anonymous bool, run fake.WorkflowRun) (*diagnose.Client, *fake.GitHub) {
	run.ID, run.Branch = runID, cmp.Or(run.Branch, "fix")
	server := fake.NewGitHub(fake.Repo{Name: "acme/widget", Runs: []fake.WorkflowRun{run}, Pulls: []fake.Pull{{Number: 42, Head: run.Branch}}, Commits: []fake.Commit{{SHA: fake.BaseSHA, Branch: "main"}}})
	t.Cleanup(server.Close)
	if opts.BaseURL = server.URL; !anonymous {
		opts.Token = func(context.Context) (ghactions.Token, error) { return ghactions.Token{Value: "a-token"}, nil }
	}
	return newClient(t, diagnose.Options{GitHub: expect.Must(ghactions.New(&opts))}), server
}

func actionsJob(name string, steps ...fake.ActionsStep) fake.ActionsJob {
	return fake.ActionsJob{Name: name, Steps: steps}
}

func failsWith(step, output string) fake.ActionsStep {
	return fake.ActionsStep{Name: step, Output: output, Exit: 1}
}

func TestActionsRuns(t *testing.T) {
	type jobs = []fake.ActionsJob
	with := func(job fake.ActionsJob, change func(*fake.ActionsJob)) fake.ActionsJob {
		change(&job)
		return job
	}
	cancelled := func(name, why string) fake.ActionsJob {
		return fake.ActionsJob{
			Name: name, Conclusion: "cancelled", Steps: []fake.ActionsStep{{Name: "Test", Output: "=== RUN TestHangs\n", Conclusion: "cancelled"}},
			Annotations: []fake.Annotation{{Message: why}, {Message: "The operation was canceled."}},
		}
	}
	report := func(name, message string, created time.Duration) []fake.RunArtifact {
		return []fake.RunArtifact{{Name: "test-results", Created: created, Files: []fake.File{{
			Name: "junit.xml", Content: `<testsuite><testcase classname="acme/widget" name="` + name + `"><failure message="` + message + `"/></testcase></testsuite>`,
		}}}}
	}
	green, test, silent := actionsJob("green", fake.ActionsStep{Name: "Test"}), actionsJob("test", failsWith("Test", goFailure)), actionsJob("test", failsWith("Test", "done\n"))
	compile := actionsJob("build", failsWith("Build", compileError))
	compile.Annotations = []fake.Annotation{{Path: "src/Dial.cs", Line: 7, Message: "CS0103: The name 'port' does not exist in the current context"}}
	failFast := cancelled("mac", `The job was canceled because "test" failed.`)
	timedOut := cancelled("slow", "The job running on runner r-12 has exceeded the maximum execution time of 30 minutes.")
	const tested, built = "TestFailure 1 test / Test", "BuildFailure 1 build / Build"

	for name, c := range map[string]struct {
		fake.WorkflowRun
		running, anonymous bool
		quirks             fake.GitHubQuirks
		target             string
		status             diagnose.Status
		causes, says       []string
	}{
		"past the first page": {WorkflowRun: fake.WorkflowRun{Jobs: append(slices.Repeat(jobs{green}, 120), test)}, causes: []string{tested}, says: []string{"1 of 121 jobs", noGaps, "dial_test.go:31"}},
		"matrix":              {WorkflowRun: fake.WorkflowRun{Jobs: slices.Repeat(jobs{test}, 3)}, causes: []string{"TestFailure 3 test / Test,test / Test,test / Test"}},
		"time limit":          {WorkflowRun: fake.WorkflowRun{Conclusion: "cancelled", Jobs: jobs{timedOut}}, causes: []string{"Timeout 1 slow"}, says: []string{"30 minutes", "TestHangs"}},
		"time limit unseen":   {WorkflowRun: fake.WorkflowRun{Conclusion: "cancelled", Jobs: jobs{timedOut}}, quirks: fake.GitHubQuirks{NoChecks: true}, status: diagnose.Unknown, says: []string{"ran out of time"}},
		"fail-fast":           {WorkflowRun: fake.WorkflowRun{Jobs: jobs{failFast, test}}, causes: []string{tested}, says: []string{"Cancelled before they could finish: 1 job", noGaps}},
		"cancelled by hand":   {WorkflowRun: fake.WorkflowRun{Conclusion: "cancelled", Jobs: jobs{cancelled("mac", "The run was canceled by @octo.")}}, status: diagnose.Unknown, says: []string{"cancelled: mac"}},
		"lost runner": {
			WorkflowRun: fake.WorkflowRun{Jobs: jobs{{Name: "arm", Conclusion: "failure", LogStatus: 404, Annotations: []fake.Annotation{{Message: "The self-hosted runner: r-12 lost communication with the server."}}}}},
			causes:      []string{"InfrastructureError 1 arm"}, says: []string{`"attribution":"infrastructure"`},
		},
		"broken workflow":       {WorkflowRun: fake.WorkflowRun{Conclusion: "startup_failure"}, causes: []string{"BuildFailure 1 CI"}, says: []string{".github/workflows/ci.yml"}},
		"broken, plain failure": {causes: []string{"BuildFailure 1 CI"}},
		"awaiting approval":     {WorkflowRun: fake.WorkflowRun{Conclusion: "action_required"}, status: diagnose.Unknown, says: []string{"approve"}},
		"red with green jobs":   {WorkflowRun: fake.WorkflowRun{Jobs: jobs{green}}, causes: []string{"Unknown 1 CI"}},
		"expired log": {
			WorkflowRun: fake.WorkflowRun{Jobs: jobs{with(actionsJob("old", failsWith("Pack", "")), func(j *fake.ActionsJob) { j.LogStatus = 410 }), test}},
			causes:      []string{tested, "Unknown 1 old / Pack"}, says: []string{"The log of the job old has expired.", "log not read"},
		},
		"annotation as the log would be": {
			WorkflowRun: fake.WorkflowRun{Jobs: jobs{compile, with(compile, func(j *fake.ActionsJob) { j.LogStatus = 404 })}}, causes: []string{"BuildFailure 2 build / Build,build / Build"},
		},
		"no token": {WorkflowRun: fake.WorkflowRun{Jobs: jobs{compile, test}}, anonymous: true, causes: []string{built, "Unknown 1 test / Test"}, says: []string{"Logs need a token", "src/Dial.cs:7"}},
		"step that may fail": {
			WorkflowRun: fake.WorkflowRun{Jobs: jobs{actionsJob("test", fake.ActionsStep{Name: "Lint", Output: compileError, Exit: 2, Conclusion: "success"}, failsWith("Test", goFailure))}}, causes: []string{tested},
		},
		"job that may fail": {WorkflowRun: fake.WorkflowRun{Conclusion: "success", Jobs: jobs{test}}, status: diagnose.Passed},
		"partial re-run": {
			WorkflowRun: fake.WorkflowRun{Jobs: jobs{test, compile, with(green, func(j *fake.ActionsJob) { j.Name, j.Attempt = "test", 2 })}},
			quirks:      fake.GitHubQuirks{OnlyRepeatedJobs: true}, causes: []string{built}, says: []string{"1 of 2 jobs"},
		},
		"report of an earlier attempt": {
			WorkflowRun: fake.WorkflowRun{Jobs: jobs{test, with(compile, func(j *fake.ActionsJob) { j.Name, j.Attempt, j.Start = "test", 2, time.Hour })}, Artifacts: report("TestDial", "old", time.Minute)},
			causes:      []string{"BuildFailure 1 test / Build"},
		},
		"running, all well":       {WorkflowRun: fake.WorkflowRun{Jobs: jobs{green, {Name: "b", Conclusion: "running"}}}, running: true, status: diagnose.Running, says: []string{"1 of 2 jobs"}},
		"running, already failed": {WorkflowRun: fake.WorkflowRun{Jobs: jobs{test, {Name: "b", Conclusion: "running"}}}, running: true, causes: []string{tested}, says: []string{"still running"}},
		"in the log and a report": {WorkflowRun: fake.WorkflowRun{Jobs: jobs{test}, Artifacts: report("TestDial", "Failed", 0)}, causes: []string{tested}},
		"only in a report":        {WorkflowRun: fake.WorkflowRun{Jobs: jobs{silent}, Artifacts: report("TestDial", "want 3", 0)}, causes: []string{tested}, says: []string{"TestDial"}},
		"closing gate": {
			WorkflowRun: fake.WorkflowRun{Jobs: jobs{test, with(actionsJob("all-green", failsWith("Decide", "")), func(j *fake.ActionsJob) { j.Start = time.Minute })}}, causes: []string{tested},
		},
		"one job":       {WorkflowRun: fake.WorkflowRun{Jobs: jobs{compile, test}}, target: fmt.Sprint(runURL, "/job/", fake.JobID(runID, 1), "?pr=42#step:3:9"), causes: []string{tested}},
		"one green job": {WorkflowRun: fake.WorkflowRun{Jobs: jobs{green, test}}, target: fmt.Sprint(runURL, "/job/", fake.JobID(runID, 0)), status: diagnose.Passed},
	} {
		t.Run(name, func(t *testing.T) {
			if c.Conclusion == "" && !c.running {
				c.Conclusion = "failure"
			}
			if c.target == "" {
				c.target = runURL
			}
			if c.status == "" {
				c.status = diagnose.Failed
			}
			client, server := onGitHub(t, ghactions.Options{}, c.anonymous, c.WorkflowRun)
			server.Behave(c.quirks)
			d := expect.Must(client.Diagnose(t.Context(), c.target, nil))
			expect.Equal(t, d.Status, c.status)
			expect.Equal(t, outline(d), c.causes)
			expect.Has(t, expect.JSON(d), c.says...)
		})
	}
}

func TestDiagnosisObeysTheAllowlist(t *testing.T) {
	client, server := onGitHub(t, ghactions.Options{Repos: []string{"acme/other"}}, false, fake.WorkflowRun{})
	_, err := client.Diagnose(t.Context(), runURL, nil)
	expect.Error(t, err, ghactions.ErrNotAllowed, "allowlist")
	expect.Equal(t, len(server.Requests()), 0)
}

// bigRun has 45 jobs. The last 10 fail, each for its own reason, in the middle of a log of about the given size.
func bigRun(logBytes int) (run fake.WorkflowRun, marks []string) {
	var half strings.Builder
	for i := 0; half.Len() < logBytes/2*7/10; i++ { // the times take the rest
		// One line in ten matches a rule, about twice as many as in real logs.
		if i%10 == 0 {
			fmt.Fprintf(&half, "ok  \tacme/widget/part%d\t0.%03ds\tcoverage: 81.5%% of statements in all\n", i, i%1000)
		} else {
			fmt.Fprintf(&half, "  \x1b[32mCompiling\x1b[0m acme/widget/part%d v0.4.1 (/home/runner/work/widget)\n", i)
		}
	}
	run = fake.WorkflowRun{Conclusion: "failure", Jobs: slices.Repeat([]fake.ActionsJob{actionsJob("green", fake.ActionsStep{Name: "Test"})}, 35)}
	for mark, cause := range map[string]string{
		"TestDial":         goFailure,
		"CS0103":           compileError,
		"A.B.Adds":         failedTest("A.B.Adds", notEqual),
		"test_parse":       "FAILED tests/test_config.py::test_parse - ValueError: bad port\n",
		"nil map":          "panic: assignment to entry in nil map\n\ngoroutine 1 [running]:\nmain.main()\n\t/src/main.go:9 +0x1d\n",
		"TS2322":           "src/dial.ts(4,7): error TS2322: Type 'string' is not assignable to type 'number'.\n",
		"E0425":            "error[E0425]: cannot find value `port` in this scope\n --> src/dial.rs:14:5\n\n",
		"Cart › adds":      "  ● Cart › adds\n\n    expect(received).toBe(expected)\n\n",
		"undeclared":       "src/dial.c:14:3: error: 'port' undeclared\n",
		"InvalidOperation": "Unhandled exception. System.InvalidOperationException: closed\n   at A.Main()\n",
	} {
		run.Jobs, marks = append(run.Jobs, actionsJob(fmt.Sprint("red ", len(marks)), failsWith("Test", half.String()+cause+half.String()))), append(marks, mark)
	}
	return run, marks
}

func TestEveryCauseInMidLogIsFound(t *testing.T) {
	store := expect.Must(cache.Open(&cache.Options{Dir: t.TempDir()}))
	defer store.Close()
	run, marks := bigRun(600 << 10)
	client, server := onGitHub(t, ghactions.Options{Cache: store}, false, run)
	d := expect.Must(client.Diagnose(t.Context(), runURL, nil))
	expect.Equal(t, []int{len(d.Causes), d.Omitted}, []int{10, 0})
	expect.Has(t, d.Text(nil), marks...)
	server.Requests()
	expect.Equal(t, expect.Must(client.Diagnose(t.Context(), runURL, nil)), d)
	expect.Equal(t, len(server.Requests()), 0)
}

// BenchmarkBigRun starts each diagnosis with an empty cache. The fake runs in this
// process, so its time is included. All that is allocated bounds the memory.
func BenchmarkBigRun(b *testing.B) {
	run, _ := bigRun(5 << 20)
	store := expect.Must(cache.Open(&cache.Options{Dir: b.TempDir()}))
	defer store.Close()
	client, server := onGitHub(b, ghactions.Options{Cache: store}, false, fake.WithLogsMade(run))
	server.Delay(50 * time.Millisecond)

	b.Run("diagnose", func(b *testing.B) {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		var d *diagnose.Diagnosis
		for b.Loop() {
			d = expect.Must(client.Diagnose(cache.WithRefresh(b.Context()), runURL, nil))
		}
		runtime.ReadMemStats(&after)
		b.ReportMetric(float64(after.TotalAlloc-before.TotalAlloc)/1e6/float64(b.N), "allocated-MB")
		b.ReportMetric(float64(len(server.Requests()))/float64(b.N), "requests")
		b.ReportMetric(float64(len(expect.JSON(d))), "bytes")
		b.ReportMetric(float64(len(d.Causes)), "causes")
	})
	b.Run("fetch in series", func(b *testing.B) {
		header := http.Header{"Authorization": {"Bearer a-token"}, "Accept": {"application/vnd.github+json"}, "X-Github-Api-Version": {"2022-11-28"}}
		plain := &http.Client{CheckRedirect: func(next *http.Request, _ []*http.Request) error {
			next.Header.Del("Authorization")
			return nil
		}}
		for b.Loop() {
			for place := 35; place < 45; place++ {
				req := expect.Must(http.NewRequest(http.MethodGet, fmt.Sprintf("%s/repos/acme/widget/actions/jobs/%d/logs", server.URL, fake.JobID(runID, place)), nil))
				req.Header = header
				resp := expect.Must(plain.Do(req))
				if size := expect.Must(io.Copy(io.Discard, resp.Body)); size < 5e6 {
					b.Fatalf("the log has %d bytes", size)
				}
				resp.Body.Close()
			}
		}
	})
}
