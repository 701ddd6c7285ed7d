package mcpserver_test

import (
	"encoding/base64"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	"github.com/hlx-ci/hlx/azdo"
	"github.com/hlx-ci/hlx/cache"
	"github.com/hlx-ci/hlx/ghactions"
	"github.com/hlx-ci/hlx/helix"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
	"github.com/hlx-ci/hlx/mcpserver"
)

func TestEachHeaderGoesToItsServiceAlone(t *testing.T) {
	jobs, builds, github := fake.NewHelix(fake.SampleJobs()...), fake.NewAzDO(fake.SampleBuilds()...), fake.NewGitHub(fake.SampleRepos()...)
	defer jobs.Close()
	defer builds.Close()
	defer github.Close()
	maestroClient, flows := newMaestro(t, fake.SampleFlows(), nil)
	url := listen(t, &mcpserver.Options{
		Helix: expect.Must(helix.New(&helix.Options{BaseURL: jobs.URL})), AzDO: expect.Must(azdo.New(&azdo.Options{BaseURL: builds.URL})),
		GitHub: expect.Must(ghactions.New(&ghactions.Options{BaseURL: github.URL})), Maestro: maestroClient,
	}, nil)
	for _, scheme := range []string{"Bearer", "token", "TOKEN "} {
		c := dial(t, url, "Authorization: "+scheme+" for-helix", "X-AzDO-Token: for-azdo", "X-GitHub-Token: Bearer for-github", "X-Maestro-Token: for-maestro")
		c.answer("helix_files", `{`+job+`,"workItem":"Widget.Net.Tests"}`)
		c.answer("azdo_build", `{"buildId":900100}`)
		c.answer("list_runs", `{"repo":"acme/widget"}`)
		c.answer("maestro_channels", `{}`)
		for want, requests := range map[string][]fake.Request{
			"token for-helix": jobs.Requests(), "Basic " + base64.StdEncoding.EncodeToString([]byte(":for-azdo")): builds.Requests(),
			"Bearer for-github": github.Requests(), "Bearer for-maestro": flows.Requests(),
		} {
			expect.Equal(t, requests[0].Header.Get("Authorization"), want)
		}
	}
	expect.Has(t, dial(t, url, "Authorization: token "+fake.RefusedToken).refusal("helix_status", `{`+job+`}`), "in a header")
}

func TestCallersShareNoCacheAndClearOnlyTheirOwn(t *testing.T) {
	store := expect.Must(cache.Open(&cache.Options{Dir: t.TempDir()}))
	defer store.Close()
	opts, service := flowOptions(t, fake.SampleFlows(), store)
	url := listen(t, opts, nil)
	ann, ben, guest := dial(t, url, "X-Maestro-Token: ann"), dial(t, url, "X-Maestro-Token: ben"), dial(t, url)
	fetches := func() (each []bool) {
		for _, c := range []*client{ann, ben, guest} {
			c.answer("maestro_channels", `{}`)
			each = append(each, len(service.Requests()) > 0)
		}
		return each
	}
	expect.Equal(t, fetches(), []bool{true, true, true})
	expect.Equal(t, fetches(), []bool{false, false, false})
	expect.Has(t, guest.refusal("maestro_clear_cache", `{}`), "X-Maestro-Token", "noCache")
	ann.answer("maestro_clear_cache", `{}`)
	expect.Equal(t, fetches(), []bool{true, false, false})
}

func TestRemoteCallerGetsLinksAndWritesNothing(t *testing.T) {
	const item = job + `,"workItem":"Widget.Net.Tests"`
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	opts, service := sampleOptions(t, helix.Options{})
	opts.Toolsets = mcpserver.Toolsets()
	c := dial(t, listen(t, opts, nil))
	expect.Has(t, c.answer("helix_download", `{`+item+`,"pattern":"*.binlog"}`), service.StorageURL)
	expect.Has(t, c.answer("helix_download_url", `{"url":"`+service.StorageURL+`/a.txt"}`), service.StorageURL)
	expect.Lacks(t, c.toolNames(), "helix_repro", "helix_open")
	expect.Has(t, c.refusal("helix_repro", `{`+item+`}`), "hlx repro")
	expect.Has(t, c.refusal("helix_open", `{}`), "hlx open")
	expect.Has(t, c.refusal("ci_diagnose", `{"target":"remote_test.go"}`), "GUID")
	expect.Equal(t, len(expect.Must(os.ReadDir(temp))), 0)
}

func TestRemoteCallerReachesOnlyTheServices(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s was fetched", r.URL) }))
	defer other.Close()
	opts, service := sampleOptions(t, helix.Options{})
	c := dial(t, listen(t, opts, nil))
	expect.Has(t, c.refusal("helix_download_url", `{"url":"`+other.URL+`/direct"}`), "HLX_STORAGE_ORIGINS")
	service.Intercept(".log", http.RedirectHandler(other.URL+"/redirected", http.StatusFound).ServeHTTP)
	expect.Has(t, c.refusal("helix_logs", `{`+job+`,"workItem":"Widget.Net.Tests"}`), "HLX_STORAGE_ORIGINS")
}
