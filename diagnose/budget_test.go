package diagnose

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/property"
)

// Characters that JSON or Markdown makes longer, and ones of several bytes.
var costlyText = rapid.StringOfN(rapid.SampledFrom([]rune("ab <>&\"\\`*@é漢😀")), 0, 500, -1)

var anyCause = rapid.Custom(func(t *rapid.T) Cause {
	lines := rapid.SliceOfN(costlyText, 0, 9)
	places := rapid.SliceOfN(rapid.Map(costlyText, func(name string) Place { return Place{Name: name, URL: "https://ci.example/log"} }), 1, 12)
	return Cause{
		Title: costlyText.Draw(t, "title"), Category: classify.Crash, Signature: "0123456789", Count: 1, Attribution: Unexplained,
		Evidence: lines.Draw(t, "evidence"), Context: lines.Draw(t, "context"), Where: places.Draw(t, "where"), Next: costlyText.Draw(t, "next"),
		Rerun: costlyText.Draw(t, "rerun"),
	}
})

func TestEveryFormFitsTheBudget(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		full := &Diagnosis{
			Target: costlyText.Draw(t, "target"), Status: Failed, Summary: costlyText.Draw(t, "summary"),
			Causes: rapid.SliceOfN(anyCause, 0, 20).Draw(t, "causes"), Gaps: rapid.SliceOfN(costlyText, 0, 15).Draw(t, "gaps"),
		}
		budget := rapid.IntRange(minBudget, 10_000).Draw(t, "budget")
		d := fit(t.Context(), full, budget)
		for _, form := range []string{expect.JSON(d) + "\n", d.Text(nil), d.Markdown()} {
			if len(form) > budget {
				t.Fatalf("%d bytes: %s", len(form), form)
			}
		}
		expect.Equal(t, len(d.Causes)+d.Omitted, len(full.Causes))
		expect.Equal(t, len(d.Gaps) > 0, len(full.Gaps) > 0)
		for i, cause := range d.Causes {
			expect.Equal(t, len(cause.Where)+cause.MorePlaces, len(full.Causes[i].Where))
			if cause.Rerun != "" {
				expect.Equal(t, cause.Rerun, full.Causes[i].Rerun)
			}
			if d.Omitted > 0 && i > 0 && len(cause.Evidence)+len(cause.Context) > 1 {
				t.Fatalf("a cause was dropped before evidence was shortened")
			}
		}
	})
}

func TestFirstOfManyCausesKeepsItsEvidence(t *testing.T) {
	cause := Cause{Title: "It broke", Attribution: Unexplained, Evidence: slices.Repeat([]string{strings.Repeat("why ", 40)}, 8)}
	for _, causes := range []int{20, 200} {
		d := fit(t.Context(), &Diagnosis{Status: Failed, Causes: slices.Repeat([]Cause{cause}, causes)}, 8192)
		expect.Equal(t, d.Causes[0].Evidence, cause.Evidence)
		expect.Equal(t, len(d.Causes[len(d.Causes)-1].Evidence) < len(cause.Evidence), true)
	}
}
