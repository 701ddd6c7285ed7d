package azdo_test

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/hlx-ci/hlx/azdo"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/property"
)

func TestParseRef(t *testing.T) {
	const page = "https://dev.azure.com/acme/My%20Project/_build/results?buildId=42"
	whole := azdo.Ref{Org: "acme", Project: "My Project", Build: 42}
	with := func(change func(*azdo.Ref)) azdo.Ref {
		ref := whole
		change(&ref)
		return ref
	}
	for text, want := range map[string]azdo.Ref{
		"42": {Build: 42}, "\uFEFF 42\r\n": {Build: 42}, "#42": {Build: 42}, "Build:42": {Build: 42}, "vstfs:///Build/Build/42": {Build: 42},

		page: whole, "<" + page + ">.": whole, "(" + page + "#top)": whole, page + "&amp;view=results": whole,
		strings.TrimPrefix(page, "https://"):                                             whole,
		"https://me@dev.azure.com/acme/My%20Project/_build/results?view=logs&BUILDID=42": whole,
		"https://acme.visualstudio.com/My%20Project/_build/results?buildId=42":           whole,
		"https://acme.visualstudio.com/DefaultCollection/My%20Project/_build?buildId=42": whole,
		"http://127.0.0.1:9/base/acme/My%20Project/_apis/build/Builds/42/Timeline":       whole,
		"https://dev.azure.com/acme/My%20Project/_apis/build/builds/42?api-version=7.1":  whole,
		"https://dev.azure.com/acme/My%20Project/_apis/build/builds/42/logs/57":          with(func(r *azdo.Ref) { r.Log = 57 }),
		page + "&view=logs&j=AA&t=BB&l=12":                                               with(func(r *azdo.Ref) { r.Record = "bb" }),
		page + "&view=logs&jobId=AA":                                                     with(func(r *azdo.Ref) { r.Record = "aa" }),
		page + "&view=ms.vss-test-web.build-test-results-tab&runId=7001&resultId=100004": with(func(r *azdo.Ref) { r.Run, r.Result = 7001, 100004 }),
	} {
		if got, err := azdo.ParseRef(text); err != nil || got != want {
			t.Errorf("ParseRef(%q) = %+v, %v; want %+v", text, got, err, want)
		}
	}
}

func TestParseRefRefuses(t *testing.T) {
	for text, says := range map[string]string{
		"": "give its id", "0": "give its id", "-4": "give its id", "99999999999": "give its id", "20260304.7": "give its id",
		"https://dev.azure.com/acme/p/_build?definitionId=129":      "pipeline 129",
		"https://dev.azure.com/acme/p/_git/r?buildId=42&sig=secret": "give its id",
	} {
		_, err := azdo.ParseRef(text)
		expect.Error(t, err, azdo.ErrInvalidInput, says)
		expect.Lacks(t, err.Error(), "secret")
	}
}

func TestAnyProjectSurvivesAURL(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		want := azdo.Ref{Org: "acme", Project: rapid.StringMatching(`[^_/\x00-\x1f][^/\x00-\x1f]{0,20}`).Draw(t, "project"), Build: rapid.IntRange(1, 1<<31-1).Draw(t, "id")}
		if got, err := azdo.ParseRef(fmt.Sprintf("https://dev.azure.com/acme/%s/_build/results?buildId=%d", url.PathEscape(want.Project), want.Build)); err != nil || got != want {
			t.Fatalf("got %+v, %v", got, err)
		}
	})
}

func FuzzParseRef(f *testing.F) {
	f.Add("https://acme.visualstudio.com/DefaultCollection/p/_apis/build/builds/42/logs/5")
	f.Add("dev.azure.com//_build?buildId=1")
	f.Fuzz(func(t *testing.T, text string) {
		if ref, err := azdo.ParseRef(text); (err == nil) != (ref.Build > 0) || strings.Contains(ref.Org+ref.Project, "/") {
			t.Errorf("got %+v, %v", ref, err)
		}
	})
}
