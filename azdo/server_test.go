package azdo_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/hlx-ci/hlx/azdo"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
)

func TestOlderServerIsAskedInItsVersion(t *testing.T) {
	for _, c := range []struct {
		quirks  fake.Quirks
		refused int
	}{
		{fake.Quirks{NewestVersion: "6.0"}, 1},
		{fake.Quirks{NewestVersion: "5.1", InPreview: "/logs"}, 2},
		{fake.Quirks{InPreview: "/timeline"}, 1},
	} {
		b := testedBuild()
		b.Legs = []fake.Leg{leg("linux", fake.Step{Name: "Build", Errors: []string{"no"}})}
		s := serve(t, b)
		read := func(c *azdo.Client) (requests int) {
			snapshot := expect.Must(c.Snapshot(t.Context(), build))
			expect.Equal(t, len(expect.Must(snapshot.Records(t.Context()))), 4)
			expect.Equal(t, expect.Must(snapshot.FailedTests(t.Context())).Gaps, nil)
			expect.Must(snapshot.OpenLog(t.Context(), fake.LogID(0, 0))).Close()
			return len(s.Requests())
		}
		s.Behave(c.quirks)
		client := expect.Must(azdo.New(&azdo.Options{BaseURL: s.URL, TestsURL: s.TestsURL}))
		first, again := read(client), read(client.In("", "public"))
		expect.Equal(t, first-again, c.refused)
	}
}

func TestVersionStepsDownOnlyOnce(t *testing.T) {
	s := serve(t, failedBuild())
	newest := 7
	s.Intercept(build, func(w http.ResponseWriter, _ *http.Request) {
		newest--
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprintf(w, `{"message":"Die neueste Version ist %d.0, nicht 7.1.","typeKey":"VssVersionOutOfRangeException"}`, newest)
	})
	_, err := s.Snapshot(t.Context(), build)
	expect.Error(t, err, nil, "5.0", "API version")
	asked := s.asked(build)
	expect.Equal(t, len(asked), 2)
	expect.Has(t, asked[1], "api-version=6.0")
}

func TestBaseURLMayNameACollection(t *testing.T) {
	s := serve(t, fake.Build{ID: 1, Org: "DefaultCollection", Project: "My Project"}, fake.Build{ID: 2, Org: "DefaultCollection", Project: "Other"}, fake.Build{ID: 3, Org: "Team", Project: "Other"})
	onPremises := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.Out.URL.Path, r.Out.URL.RawPath = strings.TrimPrefix(r.In.URL.Path, "/tfs"), ""
		r.SetURL(expect.Must(url.Parse(s.URL)))
	}})
	defer onPremises.Close()
	const page = "https://host/tfs/DefaultCollection/Other/_build/results?buildId=2"
	for _, c := range []struct{ base, build, want string }{
		{"/tfs", page, "/tfs/defaultcollection/Other"},
		{"/tfs/DefaultCollection/", page, "/tfs/defaultcollection/Other"},
		{"/tfs/DefaultCollection/My%20Project", page, "/tfs/defaultcollection/Other"},
		{"/tfs/DefaultCollection/My%20Project", "1", "/tfs/defaultcollection/My%20Project"},
		{"/DefaultCollection/Other", "2", "/defaultcollection/Other"},
		{"/tfs/Team/Other", "3", "/tfs/team/Other"},
		{"/Team", "https://host/Team/Other/_build/results?buildId=3", "/Team/Other"},
		{"/Team/Other", "https://host/Team/Other/_build/results?buildId=3", "/Team/Other"},
	} {
		client := expect.Must(azdo.New(&azdo.Options{BaseURL: onPremises.URL + c.base}))
		expect.Has(t, expect.Must(client.Snapshot(t.Context(), c.build)).Build.WebURL, onPremises.URL+c.want+"/_build/")
	}
}
