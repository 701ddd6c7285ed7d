package ghactions_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hlx-ci/hlx/ghactions"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
)

var failsDial = fake.ActionsStep{Name: "Test", Output: "--- FAIL: TestDial (0.1s)\n", Exit: 1}

func TestRefusedLogSpoilsOnlyItsJob(t *testing.T) {
	refused := job("secret", failsDial)
	refused.LogStatus = http.StatusForbidden
	s := serve(t, withJobs(append([]fake.ActionsJob{refused}, slices.Repeat([]fake.ActionsJob{job("test", failsDial)}, 40)...)...))
	failures := expect.Must(s.Failures(t.Context(), repo, runID, nil))
	expect.Equal(t, slices.ContainsFunc(failures.Jobs[1:], func(j ghactions.FailedJob) bool { return j.Unread }), false)
	expect.Equal(t, len(failures.Gaps), 1)
	expect.Has(t, failures.Gaps[0], "secret", "permission")

	_, err := s.JobLog(t.Context(), repo, firstJob, nil)
	expect.Error(t, err, ghactions.ErrUnauthorized, "permission")
	expect.Has(t, expect.JSON(expect.Must(s.Coverage(t.Context(), repo, runID)).Gaps), "secret", "permission")
}

func TestRateLimitEndsTheReading(t *testing.T) {
	s := serve(t, withJobs(slices.Repeat([]fake.ActionsJob{job("test", failsDial)}, 60)...))
	for _, route := range []string{"/logs", "/annotations", "/artifacts"} {
		s.Intercept(route, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("X-RateLimit-Remaining", "0")
			w.WriteHeader(http.StatusForbidden)
		})
	}
	failures := expect.Must(s.Failures(t.Context(), repo, runID, &ghactions.FailuresOptions{Reports: true}))
	expect.Equal(t, []int{len(failures.Jobs), len(failures.Gaps)}, []int{60, 1})
	expect.Has(t, failures.Gaps[0], "primary rate limit")
	if requests := len(s.Requests()); requests > 20 {
		t.Errorf("%d requests were made", requests)
	}
}

func TestSummaryOfAGreenRunListsTheJobThatMayFail(t *testing.T) {
	s := serve(t, withRun(fake.WorkflowRun{Conclusion: "success", Jobs: []fake.ActionsJob{job("nightly", failsDial)}}))
	expect.Has(t, expect.JSON(expect.Must(s.FailureSummary(t.Context(), repo, runID, nil))), `"job":"nightly"`, "TestDial", "The run succeeded")
}

func TestEarlierAttemptsThatCannotBeListedAreAGap(t *testing.T) {
	again := job("test", failsDial)
	again.Attempt = 2
	s := serve(t, withJobs(again))
	s.Intercept("/jobs", func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("filter") == "all" {
			fake.Status(http.StatusBadGateway)(w, r)
			return
		}
		fmt.Fprintf(w, `{"jobs":[{"id":%d,"run_attempt":2,"name":"test","status":"completed","conclusion":"failure"}]}`, firstJob)
	})
	const gap = "earlier attempts could not be listed"
	expect.Has(t, expect.JSON(expect.Must(s.FailureSummary(t.Context(), repo, runID, nil))), "TestDial", gap)
	expect.Has(t, expect.JSON(expect.Must(s.Run(t.Context(), repo, runID))), `"name":"test"`, gap)
}

func TestArtifactsOfEachAttempt(t *testing.T) {
	again := job("test", passes)
	again.Attempt, again.Start = 2, time.Hour
	late := artifact("results", "a.xml", junit(5, 0))
	late.Created = time.Hour + 3*time.Second
	s := serve(t, withRun(fake.WorkflowRun{
		Conclusion: "success", Jobs: []fake.ActionsJob{job("test", fails), job("docs", passes), again},
		Artifacts: []fake.RunArtifact{artifact("results", "a.xml", junit(4, 1)), artifact("docs-results", "a.xml", junit(10, 0)), late},
	}))
	for attempt, want := range map[string]string{"": `"passed":15,"failed":0`, "/attempts/1": `"passed":14,"failed":1`} {
		expect.Has(t, expect.JSON(expect.Must(s.TestResults(t.Context(), fmt.Sprintf("https://github.com/%s/actions/runs/%d%s", repo, runID, attempt), 0, nil))), want)
	}
}

func redirect(code int, location string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Location", location)
		w.WriteHeader(code)
	}
}

func TestStorageOnTheAPIsOriginGetsNoToken(t *testing.T) {
	s := serve(t, withRun(fake.WorkflowRun{Jobs: []fake.ActionsJob{job("test", fails)}, Artifacts: []fake.RunArtifact{{Name: "results"}}}))
	for _, route := range []string{"/logs", "/zip"} {
		s.Intercept(route, redirect(http.StatusFound, "/_services/store/blob?sig="+fake.Signature))
	}
	s.Intercept("/blob", fake.Status(http.StatusTeapot))
	_, err := s.JobLog(t.Context(), repo, firstJob, nil)
	expect.Error(t, err, nil, "storage")
	expect.Lacks(t, err.Error()+expect.JSON(expect.Must(s.TestResults(t.Context(), repo, runID, nil))), "_services")
	downloads := slices.DeleteFunc(s.Requests(), func(r fake.Request) bool { return !strings.HasSuffix(r.Path, "/blob") })
	expect.Equal(t, each(downloads, func(r fake.Request) string { return "[" + r.Header.Get("Authorization") + "]" }), "[], []")
}

func TestMalformedLinkIsNotQuoted(t *testing.T) {
	s := serve(t, withJobs(job("test", fails)))
	s.Intercept("/logs", redirect(http.StatusFound, s.StorageURL+"/hidden/%zz?sig="+fake.Signature))
	_, err := s.JobLog(t.Context(), repo, firstJob, nil)
	expect.Error(t, err, nil, "not a URL")
	expect.Lacks(t, err.Error(), s.StorageURL, "hidden", fake.Signature)
}

func TestMovedRepositoryObeysTheAllowlist(t *testing.T) {
	s := serve(t, fake.Repo{Name: "other/app", Private: true, Runs: []fake.WorkflowRun{{ID: runID}}})
	for _, c := range []struct {
		list, movedTo string
		allowed       bool
	}{
		{repo, "/repos/other/app", false}, {repo, "/repositories/0", false}, {repo + ",other/*", "/repos/Other/App", true}, {"*", "/repositories/0", true},
	} {
		undo := s.Intercept(repo+"/actions/runs", redirect(http.StatusMovedPermanently, s.URL+c.movedTo+"/actions/runs"))
		s.wait(time.Hour)
		s.Requests()
		runs, err := s.connect(ghactions.Options{Token: token(myToken), Repos: strings.Split(c.list, ",")}).Runs(t.Context(), repo, nil)
		if undo(); c.allowed {
			expect.Equal(t, len(expect.Must(runs, err).Results), 1)
		} else {
			expect.Error(t, err, ghactions.ErrNotAllowed, "allowlist")
			expect.Equal(t, len(s.Requests()), 1)
		}
	}
}

func TestEveryStepOfEveryAttemptIsListed(t *testing.T) {
	again := job("test", failsDial, fake.ActionsStep{Name: "Pack", Conclusion: "skipped"})
	again.Attempt = 2
	passes := fake.ActionsStep{Name: "Test"}
	s := serve(t, withJobs(job("test", passes), job("lint", passes), again))
	failures := expect.Must(s.Failures(t.Context(), repo, runID, nil))
	outline := func(job ghactions.JobResult) string {
		own := job.Steps[1 : len(job.Steps)-2] // without the runner's steps
		steps := each(own, func(step ghactions.Step) string { return step.Name + " " + string(step.Conclusion) })
		return fmt.Sprintf("%s %d (%s)", job.Name, job.Attempt, steps)
	}
	expect.Has(t, each(failures.AllJobs, outline), "lint 1 (Test success)", "test 2 (Test failure, Pack skipped)")
	expect.Equal(t, each(failures.ReplacedJobs, outline), "test 1 (Test success)")
	expect.Equal(t, []bool{failures.PassedSteps["lint"]["Test"], failures.Jobs[0].PassedBefore}, []bool{true, true})
}

func TestDiffHasEachFilesPatch(t *testing.T) {
	s := serve(t, fake.Repo{Name: repo, Pulls: []fake.Pull{{Number: 42, Files: []string{"dial.go"}}}})
	diff := expect.Must(s.Diff(t.Context(), repo, 42))
	expect.Equal(t, diff.Results, []ghactions.FileDiff{{Path: "dial.go", Patch: fake.AnyEdit, Changes: 2}})
	expect.Equal(t, expect.Must(s.ChangedFiles(t.Context(), repo, 42)).Results, []string{"dial.go"})
	expect.Equal(t, expect.Must(s.PullRequest(t.Context(), repo, 42)).BaseSHA, fake.BaseSHA)

	s.wait(time.Minute)
	s.Intercept("/files", fake.Body("application/json", "[]"))
	_, err := s.Diff(t.Context(), repo, 42)
	expect.Error(t, err, nil, "lists no changed file, though it counts some")
}
