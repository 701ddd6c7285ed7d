package azdo_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/hlx-ci/hlx/azdo"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
)

func TestBuild(t *testing.T) {
	s := serve(t, failedBuild(), fake.Build{ID: 2, Org: "dnceng", Project: "internal", Repository: "acme-widget", Branch: "refs/heads/main"})
	expect.Has(t, expect.JSON(expect.Must(s.Build(t.Context(), build))),
		`"id":900100`, `"result":"failed"`, `"definitionName":"widget-ci"`, `"definitionId":129`, `"repository":"acme/widget"`, `"duration":"01:13:06.8577753"`,
		`"requestedFor":"GitHub"`, `"number":42`, `"targetBranch":"main"`, `"headCommit":"1f2e`, "/dnceng-public/public/_build/results?buildId=900100")

	for _, running := range []*azdo.Build{
		expect.Must(s.Build(t.Context(), "https://dev.azure.com/DncEng/"+fake.ProjectID+"/_build/results?buildId=2")),
		expect.Must(s.In("dnceng", "").Build(t.Context(), "2")),
		expect.Must(s.In("https://dev.azure.com/dnceng/internal/_build", "").Build(t.Context(), "2")),
	} {
		expect.Has(t, expect.JSON(running), `"status":"inProgress"`, `"repository":"acme-widget"`, "/dnceng/internal/_build")
		expect.Lacks(t, expect.JSON(running), `"result"`, "finishTime", "duration", "pullRequest")
	}
	_, err := s.In("acme", "..").Build(t.Context(), build)
	expect.Error(t, err, azdo.ErrInvalidInput)
}

func TestMissingBuildIsNeverAnEmptyList(t *testing.T) {
	s := serve(t, failedBuild())
	_, err := s.Artifacts(t.Context(), "7", nil)
	expect.Error(t, err, azdo.ErrNotFound, "could not be found", "organization", "az login")

	for route, call := range map[string]func() error{
		"/artifacts": func() error { _, err := s.Artifacts(t.Context(), build, nil); return err },
		"/changes":   func() error { _, err := s.Changes(t.Context(), build, nil); return err },
		"/timeline":  func() error { _, err := s.Timeline(t.Context(), build, nil); return err },
		"/runs":      func() error { _, err := s.TestRuns(t.Context(), build, nil); return err },
		"/results":   func() error { _, err := s.TestResults(t.Context(), build, 1, nil); return err },
		"/builds":    func() error { _, err := s.Builds(t.Context(), nil); return err },
	} {
		s.Intercept(route, fake.Status(http.StatusNotFound))
		s.wait(5 * time.Hour)
		expect.Error(t, call(), azdo.ErrNotFound)
	}
}

func TestBuildsAndChangesArePaged(t *testing.T) {
	s := serve(t)
	b := fake.Build{}
	for b.ID = 1; b.ID <= 20; b.ID++ {
		b.Changes = append(b.Changes, fmt.Sprint("change ", b.ID))
		s.Put(b)
	}
	for top, truncated := range map[int]bool{7: true, 19: true, 20: false, 50: false} {
		for range 2 { // the second time from the cache
			builds, changes := expect.Must(s.Builds(t.Context(), &azdo.BuildsOptions{MaxResults: top})), expect.Must(s.Changes(t.Context(), "20", &azdo.ListOptions{MaxResults: top}))
			n := min(top, 20)
			expect.Equal(t, []bool{builds.Truncated, changes.Truncated}, []bool{truncated, truncated})
			expect.Equal(t, []int{len(builds.Results), builds.Results[n-1].ID}, []int{n, 21 - n})
			expect.Equal(t, changes.Results[n-1].Message, fmt.Sprint("change ", n))
		}
	}
	s.Intercept("/builds", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("x-ms-continuationtoken", "again")
		fmt.Fprint(w, `{"count":0,"value":[]}`)
	})
	_, err := s.Builds(t.Context(), nil)
	expect.Error(t, err, nil, "repeats a page")
}

func TestBuildFilters(t *testing.T) {
	s := serve(t, fake.Build{ID: 1, Branch: "refs/heads/main"}, fake.Build{ID: 2}, fake.Build{ID: 3, Repository: "acme/gadget"})
	list := func(opts azdo.BuildsOptions) (string, string) {
		builds := expect.Must(s.Builds(t.Context(), &opts))
		return each(builds.Results, func(b azdo.BuildSummary) string { return fmt.Sprint(b.ID) }), builds.Note
	}
	for want, opts := range map[string]azdo.BuildsOptions{
		"1": {Branch: " main"}, "3, 2": {Branch: "main", PullRequest: "#42"}, "3": {PullRequest: "https://github.com/acme/gadget/pull/42/checks"}, "2": {PullRequest: "42", Repository: "acme/widget"},
	} {
		got, note := list(opts)
		expect.Equal(t, got, want)
		expect.Equal(t, note != "", want == "3, 2")
	}
	s.Requests()
	list(azdo.BuildsOptions{DefinitionID: 129, Status: "In-Progress", Result: "failed, Cancelled", MinTime: "2026-03-04", MaxTime: "2026-03-05T01:00:00+01:00", Order: "finishtimeascending"})
	expect.Has(t, s.asked("builds")[0], "definitions=129", "statusFilter=inProgress", "resultFilter=failed%2Ccanceled", "minTime=2026-03-04T00%3A00%3A00Z", "maxTime=2026-03-05T00%3A00%3A00Z", "queryOrder=finishTimeAscending")

	for _, opts := range []azdo.BuildsOptions{{Status: "red"}, {MinTime: "03/04/2026"}, {PullRequest: "main"}, {MaxResults: -1}, {Repository: "widget"}} {
		_, err := s.Builds(t.Context(), &opts)
		expect.Error(t, err, azdo.ErrInvalidInput)
	}
}

func TestCacheFollowsTheBuild(t *testing.T) {
	b := fake.Build{ID: id, Legs: []fake.Leg{leg("linux", fake.Step{Name: "Build", Result: "running"})}}
	s := serve(t, b)
	result := func() (string, int) {
		timeline := expect.Must(s.Timeline(t.Context(), build, &azdo.TimelineOptions{Filter: "all"}))
		return timeline.Records[3].Result, len(s.asked("timeline"))
	}
	for _, moment := range []struct {
		after           time.Duration
		result, changed string // what becomes of the build before the wait
		want            string
		fetches         int
	}{
		{0, "", "", "", 1},
		{14 * time.Second, "failed", "", "", 0},
		{2 * time.Second, "", "", "failed", 1},
		{3 * time.Hour, "", "", "failed", 0},
		{59 * time.Second, "succeeded", "2026-03-04T14:00:00Z", "succeeded", 1},
	} {
		if moment.result != "" {
			b.Result, b.Changed, b.Legs = moment.result, moment.changed, []fake.Leg{leg("linux", fake.Step{Name: "Build", Result: moment.result})}
			s.Put(b)
		}
		s.wait(moment.after)
		if got, fetches := result(); got != moment.want || fetches != moment.fetches {
			t.Errorf("%+v: got %q with %d requests", moment, got, fetches)
		}
	}
}

func TestThrottlingHoldsBackTheNextRequest(t *testing.T) {
	s := serve(t, failedBuild())
	answer := func(header, value string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set(header, value)
			fmt.Fprint(w, `{"count":1,"value":[{"id":"abc"}]}`)
		}
	}
	s.Intercept("/changes", answer("X-RateLimit-Delay", "0.2"))
	start := time.Now()
	expect.Must(s.Changes(t.Context(), build, nil))
	expect.Must(s.Builds(t.Context(), nil))
	if time.Since(start) < 200*time.Millisecond {
		t.Error("the next request was not held back")
	}

	s.Intercept("/changes", answer("Retry-After", "600"))
	expect.Equal(t, expect.Must(s.Changes(t.Context(), build, &azdo.ListOptions{MaxResults: 1})).Results[0].ID, "abc")
	s.Requests()
	_, err := s.Artifacts(t.Context(), build, nil)
	expect.Error(t, err, azdo.ErrRateLimited, "try again in")
	expect.Equal(t, s.asked(""), nil)
}

func TestArtifactsAndAttachments(t *testing.T) {
	files := []fake.File{{Name: "logs/a b+c.binlog", Content: "\x00binlog"}}
	b := failedBuild()
	b.Artifacts = []fake.Artifact{{Name: "Logs linux", Files: files}, {Name: "Old drop", Container: true, Files: files}}
	b.Runs = []fake.Run{{ID: 7, Results: []fake.Result{{Name: "A", Attachments: []fake.File{{Name: "../out.log", Content: "output"}}}}}}
	s := serve(t, b)
	client, opts := s.signIn(myToken), &azdo.DownloadOptions{Dir: t.TempDir()}

	expect.Has(t, expect.JSON(expect.Must(client.Artifacts(t.Context(), build, &azdo.ArtifactsOptions{Pattern: "LOGS"}))), `[{"id":5501,"name":"Logs linux","size":48211`, `format=zip"}}],"truncated":false`)
	expect.Has(t, expect.Must(client.Artifacts(t.Context(), build, &azdo.ArtifactsOptions{Pattern: "*.binlog"})).Note, "not the files inside")
	for _, name := range []string{"logs LINUX", "Old drop"} {
		expect.Equal(t, expect.Content(expect.Must(client.DownloadArtifact(t.Context(), build, name, "", opts)).Path), fake.Zip(files...))
	}
	expect.Equal(t, expect.Content(expect.Must(client.DownloadArtifact(t.Context(), build, "Logs linux", `logs\a b+c.binlog`, opts)).Path), "\x00binlog")
	_, err := client.DownloadArtifact(t.Context(), build, "Old drop", "a", opts)
	expect.Error(t, err, azdo.ErrInvalidInput, "only whole")
	_, err = client.DownloadArtifact(t.Context(), build, "Dumps", "", opts)
	expect.Error(t, err, azdo.ErrNotFound, "Logs linux, Old drop")

	expect.Has(t, expect.JSON(expect.Must(client.Attachments(t.Context(), 7, 100000, nil))), `"id":1,"fileName":"../out.log","size":6`)
	for _, attachment := range []string{"1", "../OUT.log"} {
		saved := expect.Must(client.DownloadAttachment(t.Context(), 7, 100000, attachment, opts)).Path
		expect.Has(t, saved, opts.Dir)
		expect.Equal(t, expect.Content(saved), "output")
	}
	for _, request := range s.Requests() {
		if request.Storage == (request.Header.Get("Authorization") != "") {
			t.Errorf("the token went astray on %s", request.Path)
		}
	}

	s.Intercept("/artifacts", fake.Body("application/json", `{"value":[{"name":"A","resource":{"downloadUrl":"`+s.StorageURL+`/a?format=zip&urlSignature=secret"}}]}`))
	expect.Lacks(t, expect.JSON(expect.Must(s.Artifacts(t.Context(), build, nil))), "secret")
}
