package ghactions_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hlx-ci/hlx/ghactions"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
)

var (
	passes = fake.ActionsStep{Name: "Test"}
	fails  = fake.ActionsStep{Name: "Test", Exit: 1}
)

func TestRuns(t *testing.T) {
	r := fake.Repo{Name: repo}
	for i := range 60 {
		r.Runs = append(r.Runs, fake.WorkflowRun{ID: runID + int64(i), Branch: []string{"main", ""}[min(i, 1)]})
	}
	s := serve(t, r)
	for limit, want := range map[int]int{0: 10, 7: 7, 500: 50} {
		runs := expect.Must(s.Runs(t.Context(), repo, &ghactions.RunsOptions{MaxResults: limit}))
		expect.Equal(t, len(runs.Results), want)
		expect.Has(t, expect.JSON(runs), `{"result":[{"id":41000000060,"workflow":"CI"`, `"branch":null`, `"conclusion":null,"created_at":"2026-03-02T09:40:00Z"`, `"truncated":true`)
	}
	expect.Has(t, expect.JSON(expect.Must(s.Runs(t.Context(), repo, &ghactions.RunsOptions{Branch: "refs/heads/main"}))), `"branch":"main"`, `"truncated":false`)
}

func TestEndlessListIsNeverTakenForAWholeOne(t *testing.T) {
	for name, c := range map[string]struct {
		size, requests int
		repeats        bool
	}{"the same page": {100, 2, true}, "empty pages": {0, 100, false}, "new pages": {100, 91, false}} {
		t.Run(name, func(t *testing.T) {
			s := serve(t, withJobs(job("red", fails)))
			var requests atomic.Int32
			s.Intercept("/jobs", func(w http.ResponseWriter, r *http.Request) {
				page := requests.Add(1)
				w.Header().Set("Link", fmt.Sprintf(`<http://%s%s?page=%d>; rel="next"`, r.Host, r.URL.Path, page+1))
				if c.repeats {
					page = 1
				}
				fmt.Fprintf(w, `{"jobs":[%s]}`, strings.Join(slices.Repeat([]string{fmt.Sprintf(`{"id":%d}`, page)}, c.size), ","))
			})
			_, err := s.Run(t.Context(), fmt.Sprintf("https://github.com/%s/runs/%d", repo, firstJob), 0)
			expect.Error(t, err, nil, "GitHub's list")
			expect.Equal(t, int(requests.Load()), c.requests)
		})
	}
}

func TestRunHasEveryPageOfJobs(t *testing.T) {
	s := serve(t, withJobs(append(slices.Repeat([]fake.ActionsJob{job("green", passes)}, 250), job("red", fails))...))
	for _, wait := range []time.Duration{0, 5 * time.Hour} { // and from revalidated pages
		s.wait(wait)
		run := expect.Must(s.Run(t.Context(), fmt.Sprintf("https://github.com/%s/runs/%d", repo, firstJob), 0))
		expect.Equal(t, expect.JSON(run.Jobs[250]), `{"id":118000010250,"name":"red","status":"completed","conclusion":"failure","failed_steps":[{"number":3,"name":"Test","conclusion":"failure"}]}`)
	}
	_, err := s.Run(t.Context(), repo, 0)
	expect.Error(t, err, ghactions.ErrInvalidInput, "no run")
	_, err = s.Run(t.Context(), repo, 7)
	expect.Error(t, err, ghactions.ErrNotFound, "GITHUB_TOKEN")
}

func TestRerunIsNoticedAndTheRestRevalidated(t *testing.T) {
	first := []fake.ActionsJob{job("linux", fails), job("mac", fails)}
	s := serve(t, withJobs(first...))
	s.Behave(fake.GitHubQuirks{OnlyRepeatedJobs: true})
	summary := func(target string) (failed, requests string) {
		failed = each(expect.Must(s.FailureSummary(t.Context(), target, runID, nil)).Results, func(j ghactions.JobSummary) string { return j.Job })
		return failed, each(s.Requests(), func(r fake.Request) string { return r.Path + " " + r.Header.Get("If-None-Match") })
	}
	summary(repo)
	_, requests := summary(repo)
	expect.Equal(t, requests, "")

	s.wait(59 * time.Second)
	failed, requests := summary(repo)
	expect.Equal(t, failed, "linux, mac")
	expect.Has(t, requests, `/runs/41000000001 W/"`)
	expect.Lacks(t, requests, "log", "jobs")

	again := job("linux", passes)
	again.Attempt = 2
	s.Put(withJobs(append(first, again)...))
	s.wait(59 * time.Second)
	failed, requests = summary(repo)
	expect.Equal(t, failed, "mac")
	expect.Lacks(t, requests, "log")

	failed, _ = summary(fmt.Sprintf("https://github.com/%s/actions/runs/%d/attempts/1", repo, runID))
	expect.Equal(t, failed, "linux, mac")
}

func TestFailureSummary(t *testing.T) {
	noise := strings.Repeat("Compiling another part\n", 5000)
	var many strings.Builder
	for i := range 100 {
		fmt.Fprintf(&many, "src/A%d.cs(1,1): error CS%04[1]d: wrong\n", i)
	}
	expired := job("old", fails)
	expired.LogStatus = 410
	s := serve(t, withJobs(job("green", passes), job("deep", fake.ActionsStep{Name: "Test", Output: noise + "--- FAIL: TestDial (0.1s)\n    dial_test.go:9: refused\n" + noise, Exit: 1}),
		job("many", fake.ActionsStep{Name: "Build", Output: many.String(), Exit: 1}), expired))
	summary := expect.Must(s.FailureSummary(t.Context(), repo, runID, nil))
	expect.Has(t, expect.JSON(summary.Results[0]), `"job":"deep","job_id":118000010001,"failed_steps":["Test"]`, `"--- FAIL: TestDial (0.1s)","    dial_test.go:9: refused"`)
	expect.Equal(t, len(summary.Results[1].ErrorLines), 30)
	expect.Has(t, expect.JSON(summary.Results[1]), "error CS0000")
	expect.Equal(t, summary.Results[2].ErrorLines, []string{"Process completed with exit code 1."})
	expect.Has(t, expect.JSON(summary.Gaps), "The log of the job old has expired.")

	s = serve(t, withRun(fake.WorkflowRun{Conclusion: "startup_failure"}))
	expect.Has(t, expect.JSON(expect.Must(s.FailureSummary(t.Context(), repo, runID, nil)).Results), ".github/workflows/ci.yml")
}

func TestChecks(t *testing.T) {
	r := withJobs()
	r.Pulls = []fake.Pull{{
		Number:   42,
		Checks:   append(slices.Repeat([]fake.Check{{Name: "green", Conclusion: "success"}}, 130), fake.Check{Name: "ci", App: "azure-pipelines", DetailsURL: "https://ci.example/b/7"}),
		Statuses: []fake.Check{{Name: "legacy", Conclusion: "error", DetailsURL: "javascript:x"}, {Name: "cla", Conclusion: "pending"}},
	}}
	s := serve(t, r)
	checks := expect.Must(s.Checks(t.Context(), repo+"#42", 0))
	expect.Has(t, expect.JSON(checks), `{"pr":42,"head_sha":"`+fake.HeadSHA, `"app":"azure-pipelines","details_url":"https://ci.example/b/7"`, `"truncated":false`)
	expect.Equal(t, expect.JSON(checks.Checks[131:]), `[{"name":"legacy","status":"completed","conclusion":"failure","url":""},{"name":"cla","status":"pending","conclusion":null,"url":""}]`)

	r.Pulls[0].Checks = slices.Repeat(r.Pulls[0].Checks, 9)
	s = serve(t, r)
	checks = expect.Must(s.Checks(t.Context(), repo, 42))
	expect.Equal(t, fmt.Sprint(len(checks.Checks), checks.Truncated, checks.Checks[0].Name), "1000 truelegacy")

	s = serve(t, r)
	s.Behave(fake.GitHubQuirks{NoChecks: true})
	checks = expect.Must(s.Checks(t.Context(), repo, 42))
	expect.Equal(t, each(checks.Checks, func(c ghactions.Check) string { return c.Name }), "CI, legacy, cla")
	expect.Has(t, expect.JSON(checks.Gaps), "may not read checks")
}
