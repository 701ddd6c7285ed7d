package action_test

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
	"github.com/hlx-ci/hlx/internal/needs"
)

const (
	runID    = 41_000_000_009
	repoName = "acme/widget"
	fork     = "octo/widget"
	branch   = "fix&$(false)#1"

	posted = "POST issues/42/comments"
	reran  = "POST actions/runs/41000000009/rerun-failed-jobs"
)

func failing(name, output string) fake.ActionsJob {
	return fake.ActionsJob{Name: name, Steps: []fake.ActionsStep{{Name: "Test", Output: output, Exit: 1}}}
}

func passing(name string) fake.ActionsJob {
	return fake.ActionsJob{Name: name, Steps: []fake.ActionsStep{{Name: "Test", Output: "ok  \tgithub.com/acme/widget/dial\t0.04s\n"}}}
}

func failedTest(name, message string) string {
	return fmt.Sprintf("--- FAIL: %s (0.02s)\n    backoff_test.go:31: %s\nFAIL\nFAIL\tgithub.com/acme/widget/dial\t0.04s\n", name, message)
}

// One job for each verdict.
var (
	thisChange     = failing("build", "src/Dial.cs(41,9): error CS0103: The name 'backoff' does not exist\n")
	unexplained    = failing("new", failedTest("TestNew", "got 2, want 3"))
	flaky          = failing("test", failedTest("TestBackoff", "waited 2 times, want 3"))
	infrastructure = failing("restore", "npm error code E503\nnpm error 503 Service Unavailable - GET https://registry.npmjs.org/left-pad\n")
)

// repoWith returns a fork's pull request, whose run has these jobs. The job "test" passed before, on the same commit.
func repoWith(conclusion string, jobs ...fake.ActionsJob) fake.Repo {
	return fake.Repo{
		Name: repoName, Private: true, Commits: []fake.Commit{{SHA: fake.BaseSHA, Branch: "main"}, {SHA: fake.HeadSHA, Parent: fake.BaseSHA}},
		Pulls: []fake.Pull{{Number: 42, Head: branch, HeadRepo: fork, Patches: fake.Patches{"src/Dial.cs": "@@ -40,1 +40,2 @@\n {\n+Wait(backoff);"}}},
		Runs: []fake.WorkflowRun{
			{ID: runID - 2, Branch: "main", Commit: fake.BaseSHA, Conclusion: "success", Jobs: []fake.ActionsJob{passing("build"), passing("test"), passing("restore")}},
			{ID: runID - 1, Branch: branch, HeadRepo: fork, Conclusion: "success", Jobs: []fake.ActionsJob{passing("test")}},
			{ID: runID, Branch: branch, HeadRepo: fork, Conclusion: conclusion, Jobs: jobs},
		},
	}
}

// going is repoWith while the action's own job, the first, is running.
func going(jobs ...fake.ActionsJob) fake.Repo {
	return repoWith("", append([]fake.ActionsJob{{Name: "Why it is red", Conclusion: "running"}}, jobs...)...)
}

// lastJob is the action in the run itself. act has no job.check_run_id.
func lastJob(with string) job {
	return job{
		event: "pull_request", with: with,
		payload: fmt.Sprintf(`{"pull_request":{"number":42,"head":{"ref":%q,"sha":%q,"repo":{"full_name":%q}}}}`, branch, fake.HeadSHA, fork),
		env:     []string{fmt.Sprint("GITHUB_RUN_ID=", int64(runID)), fmt.Sprint("HLX_JOB_ID=", fake.JobID(runID, 0))},
	}
}

// afterRun is the action in a second workflow, after the first attempt.
func afterRun(with string) job {
	return job{
		event: "workflow_run", with: with, workflow: "Diagnose", env: []string{"GITHUB_RUN_ID=77"},
		payload: fmt.Sprintf(`{"workflow":{"name":"CI"},"workflow_run":{"id":%d,"run_attempt":1,"event":"pull_request","pull_requests":[],`+
			`"head_branch":%q,"head_sha":%q,"head_repository":{"full_name":%q}}}`, int64(runID), branch, fake.HeadSHA, fork),
	}
}

func (o outcome) want(t *testing.T, blocked string, writes ...string) {
	t.Helper()
	expect.Equal(t, o.failed, false)
	expect.Equal(t, o.blocked, blocked)
	expect.Equal(t, o.writes, writes)
}

func TestByDefaultItReportsAndWritesNothing(t *testing.T) {
	o := newRunner(t, going(thisChange, flaky)).run(lastJob(""))
	o.want(t, "true")
	expect.Has(t, o.summary, "**FAILED**", "CS0103", "TestBackoff")
	expect.Has(t, o.commands, "::error file=src/Dial.cs,line=41,", "title=flaky")
	expect.Lacks(t, o.summary, "running")
}

func TestOneCommentFollowsThePullRequest(t *testing.T) {
	const marker = "<!-- hlx CI -->\n"
	repo := going(thisChange)
	// The action's own comment will be on the second page, after some that only look like it.
	others := append(slices.Repeat([]fake.Comment{{Pull: 42, Body: "+1"}}, 100),
		fake.Comment{Pull: 42, Author: "octo", Body: marker + "Mine"},
		fake.Comment{Pull: 42, Author: fake.JobLogin, Body: "Another action quotes " + marker},
		fake.Comment{Pull: 42, Author: fake.JobLogin, Body: "<!-- hlx Lint -->\nAnother workflow's"})
	repo.Comments = others
	r := newRunner(t, repo)
	own := func() string {
		all := r.github.Comments(repoName)
		expect.Equal(t, all[:len(all)-1], others)
		return all[len(all)-1].Body
	}

	r.run(lastJob("comment: true")).want(t, "true", posted)
	expect.Has(t, own(), marker+"**FAILED**", "CS0103", fake.HeadSHA)
	r.run(lastJob("comment: ' True '")).want(t, "true")

	green := going(passing("build"))
	green.Comments = r.github.Comments(repoName)
	r.github.Put(green)
	r.run(lastJob("comment: true")).want(t, "false", "PATCH issues/comments/3000000104")
	expect.Has(t, own(), marker+"**PASSED**")
}

func TestGreenGetsNoCommentOrRerun(t *testing.T) {
	o := newRunner(t, repoWith("success", passing("build"))).run(afterRun("comment: true, rerun: true"))
	o.want(t, "false")
	expect.Has(t, o.summary, "**PASSED**")
	expect.Equal(t, o.commands, "")
}

func TestAForkGetsItsCommentAndRerunThroughWorkflowRun(t *testing.T) {
	r := newRunner(t, repoWith("failure", flaky, infrastructure))
	o := r.run(afterRun("comment: true, rerun: true"))
	expect.Equal(t, o.writes, []string{posted, reran})
	expect.Has(t, o.commands, "title=flaky", "title=infrastructure", "running again")
	expect.Has(t, r.github.Comments(repoName)[0].Body, "<!-- hlx CI -->", "TestBackoff")
}

func TestAnOldCommitGetsNoCommentOrRerun(t *testing.T) {
	repo := repoWith("failure", infrastructure)
	repo.Pulls[0].Commit = strings.Repeat("c", 40)
	o := newRunner(t, repo).run(afterRun("comment: true, rerun: true"))
	expect.Equal(t, o.writes, nil)
	expect.Has(t, o.commands, "No comment: no open pull request", "No re-run: no open pull request")
}

func TestALongCommentIsCut(t *testing.T) {
	var jobs []fake.ActionsJob
	for i := range 80 {
		name := strings.Repeat(string(rune('a'+i%26)), 1+i/26)
		jobs = append(jobs, failing(name, failedTest("Test"+name, strings.Repeat(name+" is"+strings.Repeat(" wrong", 60)+"\n        ", 2))))
	}
	r := newRunner(t, repoWith("failure", jobs...))
	o := r.run(afterRun("comment: true, budget: 500000"))
	o.want(t, "true", posted)
	if len(o.summary) <= 65536 {
		t.Errorf("the summary has %d bytes, so nothing had to be cut", len(o.summary))
	}
}

func TestAnotherAuthorIsPointedOut(t *testing.T) {
	o := newRunner(t, going(thisChange)).run(lastJob("comment: true, comment-author: octo"))
	expect.Has(t, o.commands, "Set comment-author to "+fake.JobLogin)
}

func TestNoRerun(t *testing.T) {
	again := flaky
	again.Attempt = 2
	second := afterRun("rerun: true")
	second.payload = strings.Replace(second.payload, `"run_attempt":1`, `"run_attempt":2`, 1)
	for name, c := range map[string]struct {
		repo fake.Repo
		job  job
		says string
	}{
		"unless asked":         {repoWith("failure", flaky), afterRun(""), "title=flaky"},
		"this-change":          {repoWith("failure", flaky, thisChange), afterRun("rerun: true"), "title=this-change"},
		"unexplained":          {repoWith("failure", infrastructure, unexplained), afterRun("rerun: true"), "title=unexplained"},
		"a cause left out":     {repoWith("failure", flaky, infrastructure), afterRun("rerun: true, budget: 1024"), "title=flaky"},
		"second attempt":       {repoWith("failure", infrastructure, again), second, "has had one"},
		"re-run since":         {repoWith("failure", infrastructure, again), afterRun("rerun: true"), "has had one"},
		"cancelled":            {repoWith("cancelled", flaky), afterRun("rerun: true"), "was cancelled"},
		"from inside this run": {going(flaky), lastJob("rerun: true"), "cannot re-run itself"},
	} {
		t.Run(name, func(t *testing.T) {
			o := newRunner(t, c.repo).run(c.job)
			expect.Equal(t, o.failed, false)
			expect.Equal(t, o.writes, nil)
			expect.Has(t, o.commands, c.says)
		})
	}
}

func TestAReadOnlyTokenGivesWarnings(t *testing.T) {
	j := afterRun("comment: true, rerun: true")
	j.token = fake.ReadOnlyToken
	o := newRunner(t, repoWith("failure", flaky)).run(j)
	o.want(t, "false", posted, reran)
	expect.Has(t, o.commands, "::warning title=hlx::No comment: gh: Resource not accessible by integration", "pull-requests: write", "actions: write")
	expect.Lacks(t, o.commands, "running again")
}

func TestQuotedTextCommandsNothing(t *testing.T) {
	const text = "100%0A\n::add-mask::one\n##[add-mask]two"
	r := newRunner(t, repoWith("failure", failing("test", failedTest("TestBackoff", text))))
	r.github.Intercept("/rerun-failed-jobs", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusForbidden)
		fmt.Fprintf(w, `{"message":%q}`, text)
	})
	o := r.run(afterRun("comment: true, rerun: true"))
	expect.Has(t, o.commands, "No re-run: gh: 100%250A%0A::add-mask::one%0A## [add-mask]two")
	expect.Lacks(t, o.commands, "##[")
	for line := range strings.Lines(o.commands) {
		expect.Has(t, line[:min(len(line), 10)], "::warning ")
	}
}

func TestWithoutAnAnswerItIsBlocked(t *testing.T) {
	j := afterRun("comment: true, rerun: true")
	j.token = fake.RefusedToken
	o := newRunner(t, repoWith("success", passing("build"))).run(j)
	o.want(t, "true")
	expect.Has(t, o.commands, "::warning title=hlx::hlx could not answer", "Bad credentials")
}

func TestAMalformedInputFailsTheStep(t *testing.T) {
	for _, with := range []string{"comment: please", "rerun: 2", "budget: 8k"} {
		t.Run(with, func(t *testing.T) {
			o := newRunner(t, going(passing("build"))).run(lastJob(with))
			expect.Equal(t, o.failed, true)
			expect.Equal(t, o.blocked, "true")
			expect.Has(t, o.commands, "::error title=hlx::The input "+strings.Split(with, ":")[0])
		})
	}
}

// pathOf returns a PATH with only these programs, and those of any Unix that the action uses.
func pathOf(t *testing.T, programs ...string) string {
	dir := t.TempDir()
	for _, name := range append(programs, "bash", "cat", "ln", "mktemp", "rm", "tail", "tr") {
		expect.Equal(t, os.Symlink(needs.Program(t, name), filepath.Join(dir, name)), nil)
	}
	return dir
}

func TestItBuildsHlxIfThereIsNone(t *testing.T) {
	r, j := newRunner(t, going(passing("build"))), lastJob("")
	j.path = pathOf(t)
	o := r.run(j)
	o.want(t, "true")
	expect.Has(t, o.commands, "neither hlx nor Go")

	places := strings.Split(string(expect.Must(exec.CommandContext(t.Context(), "go", "env", "GOCACHE", "GOMODCACHE").Output())), "\n")
	j.path = pathOf(t, "go")
	j.env = append(j.env, "GOCACHE="+places[0], "GOMODCACHE="+places[1], "GOPROXY=off", "GOFLAGS=-mod=vendor", "GOOS=plan9")
	r.run(j).want(t, "false")
}

func TestTheRecipesAndTheScriptPassTheirLinters(t *testing.T) {
	lint := func(program string, args ...string) {
		cmd := exec.CommandContext(t.Context(), needs.Program(t, program), args...)
		if said, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("%s: %v: %s", program, err, said)
		}
	}
	lint("shellcheck", "run.sh")

	// actionlint checks the inputs and outputs only of an action in the same repository.
	dir := t.TempDir()
	write := func(name, text string) string {
		path := filepath.Join(dir, name)
		expect.Equal(t, os.MkdirAll(filepath.Dir(path), 0o700), nil)
		expect.Equal(t, os.WriteFile(path, []byte(text), 0o600), nil)
		return path
	}
	write(".git/HEAD", "")
	write("hlx/action.yml", expect.Content(filepath.Join(root, "action.yml")))
	page := expect.Content(filepath.Join(root, "docs", "action.md"))
	recipes := regexp.MustCompile("(?s)```yaml\n(name: .*?)```").FindAllStringSubmatch(page, -1)
	expect.Equal(t, len(recipes), strings.Count(page, "uses: acme/hlx@main"))
	expect.Equal(t, len(recipes), 2)
	for _, recipe := range recipes {
		lint("actionlint", write(".github/workflows/as-written.yml", recipe[1]))
		lint("actionlint", write(".github/workflows/local.yml", strings.Replace(recipe[1], "acme/hlx@main", "./hlx", 1)))
	}
}
