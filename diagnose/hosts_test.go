package diagnose_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hlx-ci/hlx/azdo"
	"github.com/hlx-ci/hlx/diagnose"
	"github.com/hlx-ci/hlx/ghactions"
	"github.com/hlx-ci/hlx/helix"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
)

const serverBuild = "https://tfs.corp.example/tfs/Collection/Project/_build/results?buildId=1"

// publicClients have the default bases, and a transport that counts requests and dials nothing.
func publicClients() (diagnose.Options, *atomic.Int64) {
	requests := &atomic.Int64{}
	absent := fake.Transport(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		w.WriteHeader(http.StatusNotFound)
	})
	return diagnose.Options{
		GitHub: expect.Must(ghactions.New(&ghactions.Options{Transport: absent})),
		AzDO:   expect.Must(azdo.New(&azdo.Options{Transport: absent})),
		Helix:  expect.Must(helix.New(&helix.Options{Transport: absent})),
	}, requests
}

func errorOf[T any](_ T, err error) error { return err }

func TestACompanysURLIsNotAskedOfThePublicService(t *testing.T) {
	opts, requests := publicClients()
	client, ctx := newClient(t, opts), t.Context()
	for target, advice := range map[string]string{
		"https://git.corp.example/acme/widget/pull/42":                           "GITHUB_API_URL to https://git.corp.example/api/v3",
		" <HTTPS://me:hunter2@Git.Corp.example:8443/acme/widget/pull/42#top>\n":  "GITHUB_API_URL to https://git.corp.example:8443/api/v3",
		"http://hunter2@git/acme/widget/commit/abcdef1":                          "GITHUB_API_URL to http://git/api/v3",
		"https://git.corp.example/api/v3/repos/acme/widget/actions/runs/5":       "GITHUB_API_URL to https://git.corp.example/api/v3",
		"git@git.corp.example:acme/widget#42":                                    "GITHUB_API_URL to https://git.corp.example/api/v3",
		"https://acme.ghe.com/acme/widget/actions/runs/5/job/7":                  "GITHUB_API_URL to https://api.acme.ghe.com",
		"https://api.acme.ghe.com/repos/acme/widget/pulls/42":                    "GITHUB_API_URL to https://api.acme.ghe.com",
		"https://github.com.corp.example/acme/widget/pull/42":                    "GITHUB_API_URL to https://github.com.corp.example/api/v3",
		"https://github.com@git.corp.example/acme/widget/pull/42":                "GITHUB_API_URL to https://git.corp.example/api/v3",
		"tfs.corp.example/Collection/Project/_apis/build/builds/1":               "HLX_AZDO_URL to https://tfs.corp.example",
		"http://me:hunter2@TFS:8080/tfs/Main/My%20Project/_build?buildId=1#logs": "HLX_AZDO_URL to http://tfs:8080/tfs",
		serverBuild: "HLX_AZDO_URL to https://tfs.corp.example/tfs",
	} {
		for _, err := range []error{errorOf(client.Diagnose(ctx, target, nil)), errorOf(client.Watch(ctx, target, nil)), errorOf(client.TestHistory(ctx, "Adds", target, nil))} {
			expect.Error(t, err, diagnose.ErrInvalidInput)
			expect.Equal(t, strings.HasSuffix(err.Error(), advice), true)
			expect.Lacks(t, err.Error(), "hunter2")
		}
	}

	const project, job = "https://tfs.corp.example/tfs/Collection/Project", "https://helix.corp.example/api/jobs/" + jobID
	for advice, errs := range map[string][]error{
		"GITHUB_API_URL": {errorOf(opts.GitHub.Runs(ctx, "https://git.corp.example/acme/widget", nil))},
		"HLX_AZDO_URL": {
			errorOf(opts.AzDO.Log(ctx, serverBuild, 3, nil)), errorOf(client.HelixJobs(ctx, serverBuild, nil)), errorOf(client.BuildAnalysis(ctx, serverBuild)),
			errorOf(opts.AzDO.In(project, "").Build(ctx, "1")), errorOf(opts.AzDO.In(project, "").Builds(ctx, nil)), errorOf(opts.AzDO.In(project, "").Attachments(ctx, 1, 1, nil)),
		},
		"HLX_HELIX_URL to https://helix.corp.example": {
			errorOf(client.Diagnose(ctx, job, nil)), errorOf(opts.Helix.Status(ctx, job, nil)), errorOf(opts.Helix.DownloadURL(ctx, job+"/workitems/a/files/b.log", nil)),
		},
	} {
		for _, err := range errs {
			expect.Error(t, err, diagnose.ErrInvalidInput, advice)
		}
	}
	expect.Equal(t, requests.Load(), 0)
}

func TestThePublicHostsAreAsked(t *testing.T) {
	opts, _ := publicClients()
	client := newClient(t, opts)
	for _, target := range []string{
		pullRef, "github.com/acme/widget/pull/42", "https://me@WWW.GitHub.com.:443/acme/widget/pull/42", "https://api.github.com/repos/acme/widget/pulls/42", "git@github.com:acme/widget#42",
		"1", "vstfs:///Build/Build/1", "https://acme@dev.azure.com/acme/p/_build/results?buildId=1", "acme.visualstudio.com/p/_build/results?buildId=1",
		"https://vstmr.dev.azure.com/acme/p/_apis/build/builds/1", "helix:" + jobID + "/a.b", "https://helix.dot.net/api/jobs/" + jobID, "/api/jobs/" + jobID,
	} {
		expect.Error(t, errorOf(client.Diagnose(t.Context(), target, nil)), diagnose.ErrNotFound)
	}
}

// behind takes every request to a fake on loopback, whatever its host.
type behind struct{ base, fake string }

func (b behind) RoundTrip(req *http.Request) (*http.Response, error) {
	address := strings.Replace(req.URL.String(), b.base, b.fake, 1)
	if !strings.HasPrefix(address, "http://127.0.0.1:") {
		return nil, fmt.Errorf("%s is no fake's", address)
	}
	inner := req.Clone(req.Context())
	inner.URL, inner.Host = expect.Must(req.URL.Parse(address)), ""
	resp, err := http.DefaultTransport.RoundTrip(inner)
	if err == nil {
		resp.Request = req
	}
	return resp, err
}

func TestAConfiguredBaseAnswersForAnotherHostWithANote(t *testing.T) {
	const server, cloud, proxy = "https://git.corp.example/api/v3", "https://api.acme.ghe.com", "https://proxy.example"
	s := pull{Pull: fake.Pull{Checks: []fake.Check{{Name: "lint", Conclusion: "success"}}}}.serve(t)
	for _, c := range []struct{ base, host, answered string }{
		{s.github.URL, "github.com", ""}, {s.github.URL, "localhost:8001", ""}, {s.github.URL, "hunter2@git.corp.example", "127.0.0.1"},
		{server, "GIT.corp.example:443", ""}, {server, "other.example", "git.corp.example"}, {server, "github.com", "git.corp.example"},
		{cloud, "acme.ghe.com", ""}, {cloud, "other.ghe.com", "api.acme.ghe.com"}, {cloud, "github.com", "api.acme.ghe.com"},
		{proxy, "github.com", ""}, {proxy, "git.corp.example", "proxy.example"},
	} {
		github := expect.Must(ghactions.New(&ghactions.Options{BaseURL: c.base, Transport: behind{c.base, s.github.URL}}))
		d := expect.Must(newClient(t, diagnose.Options{GitHub: github}).Diagnose(t.Context(), "https://"+c.host+"/acme/widget/commit/"+fake.HeadSHA, nil))
		expect.Equal(t, d.Status, diagnose.Passed)
		expect.Lacks(t, expect.JSON(d), "hunter2")
		if c.answered == "" {
			expect.Equal(t, d.Notes, nil)
			continue
		}
		expect.Equal(t, len(d.Notes), 1)
		expect.Has(t, d.Text(nil), "GITHUB_API_URL", c.answered)
	}
}

func TestAnEnterpriseServersOwnRunsNeedNoNote(t *testing.T) {
	const base = "https://git.corp.example/api/v3"
	server := fake.NewGitHub(fake.SampleRepos()...)
	t.Cleanup(server.Close)
	token := func(context.Context) (ghactions.Token, error) { return ghactions.Token{Value: "good-token"}, nil }
	github := expect.Must(ghactions.New(&ghactions.Options{BaseURL: base, Token: token, Transport: behind{base, server.URL}}))
	builds := pull{builds: builds(adds(notEqual))}.serve(t)
	client := newClient(t, diagnose.Options{GitHub: github, AzDO: expect.Must(azdo.New(&azdo.Options{BaseURL: builds.azdo.URL, TestsURL: builds.azdo.TestsURL}))})
	d := expect.Must(client.Diagnose(t.Context(), "https://git.corp.example/acme/widget/pull/42", nil))
	expect.Equal(t, d.Status, diagnose.Failed)
	expect.Lacks(t, expect.JSON(d), "GITHUB_API_URL")
}

func TestABuildOfAnotherHostHasANote(t *testing.T) {
	s := pull{builds: builds(adds(notEqual))}.serve(t)
	path := fmt.Sprint("/dnceng-public/public/_build/results?buildId=", buildID)
	d := expect.Must(s.Diagnose(t.Context(), "https://tfs.corp.example/tfs"+path, nil))
	expect.Has(t, expect.JSON(d.Notes), "tfs.corp.example", "HLX_AZDO_URL", "127.0.0.1")
	expect.Equal(t, expect.Must(s.Diagnose(t.Context(), "https://dev.azure.com"+path, nil)).Notes, nil)
}

func TestACheckThatLinksToAnAzureDevOpsServer(t *testing.T) {
	for _, app := range []string{"azure-pipelines", "other-app"} {
		check := fake.Check{Name: "ci", App: app, Conclusion: "failure", DetailsURL: serverBuild, ExternalID: "7|1|" + fake.ProjectID}
		s := pull{Pull: fake.Pull{Checks: []fake.Check{check}}}.serve(t)
		opts, requests := publicClients()
		opts.GitHub = expect.Must(ghactions.New(&ghactions.Options{BaseURL: s.github.URL}))
		d := expect.Must(newClient(t, opts).Diagnose(t.Context(), pullRef, nil))
		expect.Equal(t, d.Status, diagnose.Failed)
		expect.Has(t, expect.JSON(d), "HLX_AZDO_URL to https://tfs.corp.example/tfs")
		expect.Equal(t, requests.Load(), 0)
	}
}

func TestABuildOfACompanysCodeIsNotComparedWithANamesake(t *testing.T) {
	build := adds(notEqual)
	build.EnterpriseHost = "git.corp.example"
	s := pull{builds: builds(build)}.serve(t)
	public := expect.Must(ghactions.New(&ghactions.Options{Transport: fake.Transport(func(w http.ResponseWriter, r *http.Request) {
		expect.Lacks(t, r.URL.String(), "widget")
		w.WriteHeader(http.StatusNotFound)
	})}))
	client := newClient(t, diagnose.Options{GitHub: public, AzDO: expect.Must(azdo.New(&azdo.Options{BaseURL: s.azdo.URL, TestsURL: s.azdo.TestsURL}))})
	d := expect.Must(client.Diagnose(t.Context(), fmt.Sprint(buildID), nil))
	expect.Equal(t, d.Status, diagnose.Failed)
	expect.Has(t, expect.JSON(d.Notes), "GITHUB_API_URL to https://git.corp.example/api/v3")
}
