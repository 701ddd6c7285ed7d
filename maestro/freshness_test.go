package maestro_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
	"github.com/hlx-ci/hlx/maestro"
)

func TestFreshness(t *testing.T) {
	s := sample(t)
	f := expect.Must(s.BuildFreshness(t.Context(), " 11.0 "))
	expect.Equal(t, f.AgeHours, 1.5)
	expect.Has(t, f.ResolvedURL, s.aka.StorageURL+"/public/Sdk/11.0.100-preview.3/")
	expect.Equal(t, each(s.aka.Requests(), func(r fake.Request) string { return r.Method + r.Header.Get("Authorization") }), "GET HEAD HEAD")
	s.wait(6 * time.Minute)
	expect.Equal(t, expect.Must(s.BuildFreshness(t.Context(), "11.0")).AgeHours, 1.6)
	expect.Equal(t, len(s.aka.Requests())+len(s.Requests()), 0)

	expect.Equal(t, expect.Must(s.BuildFreshness(t.Context(), "https://aka.ms/dotnet/11.0.1XX/daily/dotnet-sdk.zip")).Channel, "11.0.1xx")
	for _, bad := range []string{"", "..", "a..b", "a/b", sdk, "11.0?x"} {
		expect.Error(t, failure(s.BuildFreshness(t.Context(), bad)), maestro.ErrInvalidInput, "10.0.1xx")
	}
	s.aka.Requests()
	for range 2 {
		expect.Error(t, failure(s.BuildFreshness(t.Context(), "99.0")), maestro.ErrNotFound, "no such link")
		expect.Equal(t, len(s.aka.Requests()), 1)
	}
}

func TestEveryHopIsChecked(t *testing.T) {
	const refused = "was not followed"
	s := sample(t)
	for last, says := range map[string]string{
		"https://ci.dot.net/file": "", "https://builds.dotnet.microsoft.com/file?sig=secret": "", "https://dotnetcli.blob.core.windows.net/file": "", "https://A.azureedge.net:443/file": "",
		"http://ci.dot.net/file": refused, "https://ci.dot.net:8443/file": refused, "https://dotnetcli.invalid/file": refused, "https://ci.dot.net.invalid/file": refused,
		"https://ci.dot.net@host.invalid/file": refused, "https://a.blob.core.windows.net.invalid/file": refused, "file:///file": refused,
		"https://ci.dot.net/hop": "more than 5", "https://ci.dot.net/gone": "404", "https://ci.dot.net/broken": "503", "https://ci.dot.net/undated": "does not say when",
	} {
		arrived := false
		client := s.connect(maestro.Options{Transport: fake.Transport(func(w http.ResponseWriter, r *http.Request) {
			switch r.URL.Path {
			case "/file":
				arrived = true
				w.Header().Set("Last-Modified", noon.Format(http.TimeFormat))
			case "/gone":
				w.WriteHeader(http.StatusNotFound)
			case "/broken":
				fake.Status(http.StatusServiceUnavailable)(w, r)
			case "/undated":
			case "/hop":
				http.Redirect(w, r, last, http.StatusFound)
			default:
				http.Redirect(w, r, "https://ci.dot.net/hop", http.StatusMovedPermanently)
			}
		})})
		f, err := client.BuildFreshness(t.Context(), "11.0")
		if expect.Equal(t, arrived, says == ""); says != "" {
			expect.Error(t, err, nil, says)
		} else {
			expect.Lacks(t, expect.Must(f, err).ResolvedURL, "secret")
		}
	}
}
