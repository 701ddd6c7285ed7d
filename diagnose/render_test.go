package diagnose_test

import (
	"strings"
	"testing"

	"github.com/hlx-ci/hlx/diagnose"
	"github.com/hlx-ci/hlx/internal/expect"
)

func TestMarkdownKeepsCIOutputAsText(t *testing.T) {
	d := diagnose.Diagnosis{
		Target: "log", Status: diagnose.Failed, Summary: "Ask @everyone about #12",
		Causes: []diagnose.Cause{{
			Title: "`x`\n# Heading", Evidence: []string{"````", "![i](https://e.example/i.png)"}, Context: []string{"```"},
			Where: []diagnose.Place{{Name: "a](b", URL: "https://ci.example/a (1)"}, {Name: "script", URL: "javascript:alert(1)"}},
			Next:  "Start at <img>.cs:1.", Attribution: diagnose.Unexplained,
		}},
		Gaps: []string{"www.e.example is [gone](x)"},
	}
	markdown := d.Markdown()
	expect.Has(t, markdown,
		"Ask `@everyone` about `#12`",
		"### 1. `` `x` # Heading ``\n",
		"`````text\n````\n![i](https://e.example/i.png)\n`````\n",
		"````text\n```\n````\n",
		"- [`a](b`](https://ci.example/a%20%281%29)\n- `script`\n",
		"Start at `<img>.cs:1`.",
		"- `www.e.example` is `[gone](x)`",
	)
	expect.Lacks(t, markdown, "javascript")
}

func TestSecretsAndEscapesAreNotShown(t *testing.T) {
	secret := "ghp_" + strings.Repeat("A1b2", 9)
	log := "cloning with " + secret + "\n" + failedTest("A.B.\x1b[2JAdds", "\x1b]0;title\x07Password=hunter2; "+secret)
	report := xunitReport("A.B.Adds", "&#x1B;[2J Password=hunter2; "+secret)
	for _, content := range []string{log, report} {
		d := expect.Must(local.DiagnoseReader(t.Context(), "a\x1b[31m", strings.NewReader(content), nil))
		for _, form := range []string{expect.JSON(d), d.Text(nil), d.Markdown()} {
			expect.Has(t, form, "Adds", "Password=")
			expect.Lacks(t, form, secret, "hunter2", "\x1b", "\x07", `\u001b`)
		}
	}
}
