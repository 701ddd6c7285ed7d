package cli

import (
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/trx"
)

func reportFlags() []cli.Flag {
	return []cli.Flag{
		toggle("include-passed", "list passed tests too"),
		number("max-results", "list at most `N` tests of a report", "200"),
	}
}

// renderReport takes a report whose text has been cleaned.
func renderReport(v *view, r *trx.Report) {
	counts := []string{tally(r.Failed, "failed", v.Red), tally(r.Passed, "passed", v.Green), fmt.Sprintf("%d skipped", r.Skipped)}
	if r.Flaky > 0 {
		counts[1] += v.Yellow(fmt.Sprintf(" (%d only on a retry)", r.Flaky))
	}
	if len(r.RunErrors) > 0 {
		counts = append(counts, v.Red("and "+english.Count(len(r.RunErrors), "error")+" of the run itself"))
	}
	v.linef("%s: %s %s", v.Bold(english.Count(r.TotalTests, "test")), strings.Join(counts, ", "), v.Dim("("+string(r.Format)+")"))

	const indent = "       "
	for _, text := range r.RunErrors {
		v.heading(v.Red("ERROR") + "  of the run")
		v.quote(indent, text, 10)
	}
	spaced := true
	for _, result := range r.Results {
		label := map[trx.Outcome]string{trx.Failed: v.Red("FAIL "), trx.Passed: v.Green("PASS "), trx.Skipped: v.Dim("SKIP ")}[result.Outcome]
		if result.Flaky {
			label = v.Yellow("FLAKY")
		}
		detailed := result.Outcome == trx.Failed || result.Flaky
		if spaced || detailed {
			v.line("")
		}
		spaced = detailed
		v.line(strings.TrimRight(label+"  "+cell(result.TestName)+"  "+v.Dim(result.Duration), " "))
		if detailed {
			v.quote(indent, result.ErrorMessage, 10)
			v.quote(indent, result.StackTrace, 4)
		}
	}
}

// tally colours a count only when there is something to count.
func tally(n int, what string, paint func(string) string) string {
	text := strings.TrimSpace(fmt.Sprintf("%d %s", n, what))
	if n == 0 {
		return text
	}
	return paint(text)
}
