package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/ghactions"
	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/style"
)

func renderRuns(v *view, runs *ghactions.List[ghactions.Run]) {
	renderRows(v, runs.Results, runs.Note, "runs", "RUN RESULT CREATED WORKFLOW BRANCH", func(r ghactions.Run) []string {
		return []string{fmt.Sprint(r.ID), outcome(v, string(r.Conclusion), r.Status), timestamp(r.CreatedAt), cell(r.Workflow), cell(string(r.Branch))}
	})
}

func renderRun(v *view, d *ghactions.RunDetails) {
	r := d.Run
	v.linef("%s run %d  %s", v.Bold(cell(r.Workflow)), r.ID, outcome(v, string(r.Conclusion), r.Status))
	v.line("")
	attempt := ""
	if r.Attempt > 1 {
		attempt = fmt.Sprint(r.Attempt)
	}
	v.fields("Title", r.Title, "Event", r.Event, "Branch", string(r.Branch), "Commit", r.SHA, "Attempt", attempt, "Created", timestamp(r.CreatedAt), "Page", r.URL)
	var rows [][]string
	for _, job := range d.Jobs {
		rows = append(rows, []string{v.Dim(fmt.Sprint(job.ID)), outcome(v, string(job.Conclusion), job.Status), cell(job.Name)})
	}
	if len(rows) > 0 {
		v.line("")
	}
	for i, row := range slices.Collect(strings.Lines(style.Table("", rows))) {
		v.WriteString(row)
		for _, step := range d.Jobs[i].FailedSteps {
			v.WriteString(v.Quote("  ", fmt.Sprintf("step %d: %s", step.Number, cell(step.Name))))
		}
	}
	v.note(d.Note)
}

func renderFailureSummary(v *view, summary *ghactions.List[ghactions.JobSummary]) {
	for _, job := range summary.Results {
		v.heading(v.Bold(cell(strings.TrimSuffix(job.Job+" / "+strings.Join(job.FailedSteps, ", "), " / "))) + "  " + v.Red(string(job.Category)) + v.Dim(fmt.Sprint("  job ", job.JobID)))
		v.quote("  ", strings.Join(job.ErrorLines, "\n"), len(job.ErrorLines)+1)
	}
	v.gaps(summary.Gaps)
	v.note(summary.Note)
}

func renderJobLog(v *view, log *ghactions.List[string]) {
	for _, line := range log.Results {
		v.line(line)
	}
	for _, note := range append(log.Gaps, log.Note) {
		v.note(note)
	}
}

func renderCoverage(v *view, c *ghactions.Coverage) {
	percent := func(value float64) string { return fmt.Sprintf("%.2f%%", value) }
	renderRows(v, c.Results, c.Note, "finished jobs", "COVERAGE JOB SOURCE", func(job ghactions.JobCoverage) []string {
		if job.Percent == nil {
			return []string{v.Dim("none"), cell(job.Job)}
		}
		return []string{percent(*job.Percent), cell(job.Job), v.Dim(cell(job.Source))}
	})
	var rows [][]string
	for _, file := range c.Files {
		rows = append(rows, []string{percent(file.Percent), cell(file.Artifact + "/" + file.File), v.Dim(fmt.Sprintf("%d of %d lines", file.LinesCovered, file.LinesValid))})
	}
	if len(rows) > 0 {
		v.heading(v.Bold("In artifacts"))
		v.table("", rows)
	}
	v.gaps(c.Gaps)
}

func renderChecks(v *view, c *ghactions.Checks) {
	v.linef("%s on %.10s", v.Bold(english.Count(len(c.Checks), "check")), cell(c.HeadSHA))
	var rows [][]string
	// What needs a look comes first.
	for _, fine := range []bool{false, true} {
		for _, check := range c.Checks {
			if (check.Conclusion == "success" || check.Conclusion == "skipped") == fine {
				rows = append(rows, []string{outcome(v, string(check.Conclusion), check.Status), cell(check.Name), v.Dim(cell(check.App))})
			}
		}
	}
	v.table("  ", rows)
	v.gaps(c.Gaps)
	v.note(c.Note)
}

func renderRunResults(v *view, t *ghactions.TestResults) {
	if len(t.Results) > 0 {
		v.linef("%s: %s, %s, %d skipped", v.Bold(english.Count(t.TotalTests, "test")), tally(t.Failed, "failed", v.Red), tally(t.Passed, "passed", v.Green), t.Skipped)
	}
	for _, r := range t.Results {
		if r.Failed+len(r.RunErrors) == 0 {
			continue
		}
		v.heading(v.Bold(cell(r.Artifact+"/"+r.File)) + v.Dim(fmt.Sprintf("  %d of %d failed", r.Failed, r.TotalTests)))
		for _, text := range r.RunErrors {
			v.line(v.Red("ERROR") + " of the run")
			v.quote("      ", text, 10)
		}
		for _, test := range r.Failures {
			v.line(v.Red("FAIL ") + " " + cell(test.Name))
			v.quote("      ", test.Message, 10)
			v.quote("      ", test.StackTrace, 4)
		}
	}
	v.gaps(t.Gaps)
	v.note(t.Note)
}
