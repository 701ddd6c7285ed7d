package guide_test

import (
	"strings"
	"testing"

	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/guide"
)

func TestEveryGuideIsShortAndStartsWithDiagnosis(t *testing.T) {
	expect.Equal(t, strings.Join(guide.Repos(), " "), "android aspnetcore dotnet efcore macios maui roslyn runtime sdk")
	for _, repo := range append(guide.Repos(), "") {
		g := guide.For(repo)
		opening, _, _ := strings.Cut(g.Markdown, "\n## ")
		expect.Has(t, opening, "# CI in "+g.Repo, "ci_diagnose")
		expect.Has(t, g.Markdown, "azdo_")
		if len(g.Markdown) > 4096 {
			t.Errorf("the guide to %q has %d bytes", repo, len(g.Markdown))
		}
	}
}

func TestWaysToNameARepository(t *testing.T) {
	for want, ways := range map[string][]string{
		"dotnet/runtime": {
			"runtime", " DotNet/Runtime\n", "dotnet-runtime", "dotnet/runtime#42", "github.com/dotnet/runtime/", "git@github.com:dotnet/runtime.git",
			"https://GitHub.com/dotnet/runtime/pull/42/checks?x=1", "<https://www.github.com/dotnet/runtime>",
		},
		"dotnet/dotnet": {"dotnet", "dotnet/dotnet", "VMR", "https://github.com/dotnet/dotnet"},
		"dotnet/macios": {"xamarin/xamarin-macios"},
	} {
		for _, way := range ways {
			if got := guide.For(way).Repo; got != want {
				t.Errorf("%q gives the guide to %q", way, got)
			}
		}
	}
}

func TestUnknownRepositoryGetsTheGeneralGuide(t *testing.T) {
	general := guide.For("").Markdown
	expect.Lacks(t, general, "no guide")
	for _, repo := range []string{"dotnet/winforms", "acme/runtime", "../general", "https://example.com/dotnet/sdk", "?"} {
		g := guide.For(repo)
		expect.Equal(t, g.Repo, "")
		expect.Has(t, g.Markdown, "There is no guide for that repository", general)
	}
}
