package cli

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/hlx-ci/hlx/diagnose"
)

func (p *program) historyCommand() *cli.Command {
	return query(p, spec{
		name: "history", args: "TEST [TARGET]", minArgs: 1, maxArgs: 2, progress: "logs read", deadline: givesGaps,
		summary: "show how a test has fared in recent runs of the target branch",
		help: "TEST is the test's whole name, or the end of it. TARGET is a pull request\n" +
			"(such as '#42'), a commit, a build or an Actions run; by default the current\nbranch's, or the run that a CI job is in.",
		flags: append(projectFlags(), number("max-runs", "look at `N` runs, at most 25", "10")),
	}, suggestingPull(1, func(c call) (*diagnose.TestHistory, error) {
		client, err := p.diagnoseClient()
		if err != nil {
			return nil, err
		}
		target, err := p.target(c, 1)
		if err != nil {
			return nil, err
		}
		return client.In(c.String("org"), c.String("project")).TestHistory(c.ctx, c.arg(0), target, &diagnose.TestHistoryOptions{MaxRuns: c.Int("max-runs"), Cutoff: c.timeout(), Progress: c.progress})
	}), plain(renderHistory))
}

func renderHistory(v *view, h *diagnose.TestHistory) {
	v.line(v.Bold(cell(h.Test)))
	v.WriteString(v.Hang("", cell(h.Summary)))
	marks := map[string]string{"passed": v.Green("✓"), "failed": v.Red("✗"), "skipped": v.Dim("-"), "notRun": v.Dim("·"), "unknown": v.Yellow("?")}
	var strip, legend []string
	var failures [][]string
	for _, run := range h.Runs {
		strip = append(strip, marks[run.Outcome])
		if entry := marks[run.Outcome] + " " + strings.Replace(run.Outcome, "notRun", "not run", 1); !slices.Contains(legend, entry) {
			legend = append(legend, entry)
		}
		if run.Outcome == "failed" {
			kind := ""
			if h.FailsInTarget {
				kind = map[bool]string{true: "same error", false: "another error"}[run.SameError]
			}
			failures = append(failures, []string{fmt.Sprint(run.ID), run.Created.UTC().Format(time.DateOnly), fmt.Sprintf("%.10s", cell(run.Commit)), kind, v.Dim(cell(run.URL))})
		}
	}
	if len(strip) > 0 {
		v.heading(v.Dim("oldest ") + strings.Join(strip, " ") + v.Dim(" newest") + "    " + strings.Join(legend, "  "))
	}
	if first := h.FirstFailure; first != nil {
		at := slices.IndexFunc(h.Runs, func(run diagnose.TestOutcome) bool { return run.ID == first.ID })
		if slices.ContainsFunc(h.Runs[:at], func(run diagnose.TestOutcome) bool { return run.Outcome == "passed" }) {
			v.linef("%s^ began to fail in %d", strings.Repeat(" ", len("oldest ")+2*at), first.ID)
		}
	}
	if len(failures) > 0 {
		v.heading(v.Red("Failures"))
		v.table("", failures)
	}
	v.gaps(h.Gaps)
}
