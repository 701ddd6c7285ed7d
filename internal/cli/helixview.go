package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hlx-ci/hlx/helix"
	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/style"
)

func renderStatus(v *view, s *helix.Status) {
	v.fields("Job", s.Job.ID, "Queue", s.Job.QueueID, "Source", s.Job.Source, "Created", timestamp(s.Job.Created), "Finished", timestamp(s.Job.Finished))
	v.heading(v.Bold(english.Count(s.TotalWorkItems, "work item")) + ": " + itemCounts(v, s.FailedCount, s.PassedCount, s.InProgressCount))
	for _, text := range s.Job.Errors {
		v.WriteString(v.Hang(v.Red("The job failed: "), cell(text)))
	}
	if len(s.Failed) > 0 {
		v.heading(v.Red("Failed"))
		var rows [][]string
		for _, item := range s.Failed {
			rows = append(rows, []string{cell(item.Name), v.Red(string(item.FailureCategory)), exitText(item), item.Duration, v.Dim(cell(item.MachineName))})
		}
		// Each row is followed by its reason, which is too long for a column.
		for i, row := range slices.Collect(strings.Lines(style.Table("  ", rows))) {
			v.WriteString(row + v.Quote("  ", cell(s.Failed[i].FailureTitle)))
		}
	}
	listItems(v, v.Yellow("In progress"), s.InProgress, func(item helix.Item) string { return cell(item.State) })
	listItems(v, v.Green("Passed"), s.Passed, func(helix.Item) string { return "" })
	v.gaps(s.Gaps)
}

func listItems(v *view, heading string, items []helix.Item, remark func(helix.Item) string) {
	if len(items) == 0 {
		return
	}
	v.heading(heading)
	var rows [][]string
	for _, item := range items {
		rows = append(rows, []string{cell(item.Name), remark(item)})
	}
	v.table("  ", rows)
}

func itemCounts(v *view, failed, passed, inProgress int) string {
	text := tally(failed, "failed", v.Red) + ", " + tally(passed, "passed", v.Green)
	if inProgress > 0 {
		text += ", " + tally(inProgress, "in progress", v.Yellow)
	}
	return text
}

func exitText(item helix.Item) string {
	if item.ExitCode == nil {
		return ""
	}
	// Windows statuses are known by their hexadecimal form.
	if code := *item.ExitCode; code < -1<<16 || code > 1<<16 {
		return fmt.Sprintf("exit 0x%08X", uint32(code))
	}
	return fmt.Sprintf("exit %d", *item.ExitCode)
}

func timestamp(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format("2006-01-02 15:04 UTC")
}

func renderBatchStatus(v *view, b *helix.BatchStatus) {
	rows := [][]string{{v.Dim("JOB"), v.Dim("FAILED"), v.Dim("PASSED"), v.Dim("RUNNING"), v.Dim("QUEUE")}}
	for _, job := range b.Jobs {
		failed := strconv.Itoa(job.FailedCount)
		if job.FailedCount > 0 {
			failed = v.Red(failed)
		}
		rows = append(rows, []string{job.JobID, failed, strconv.Itoa(job.PassedCount), strconv.Itoa(job.InProgressCount), cell(job.QueueID)})
	}
	v.table("", rows)
	v.heading(v.Bold(english.Count(b.JobCount, "job")) + ": " + itemCounts(v, b.TotalFailed, b.TotalPassed, b.TotalInProgress))
	rows = nil
	for _, category := range slices.Sorted(maps.Keys(b.FailureBreakdown)) {
		rows = append(rows, []string{string(category), strconv.Itoa(b.FailureBreakdown[category])})
	}
	v.table("  ", rows)
	for _, job := range b.Jobs {
		for _, text := range job.Errors {
			v.WriteString(v.Hang("", v.Red("Job "+job.JobID+" failed: ")+cell(text)))
		}
	}
	v.gaps(b.Gaps)
}

func renderJobs(v *view, jobs *helix.List[helix.Job]) {
	if len(jobs.Results) == 0 {
		v.note("No job matches. Private jobs are listed only after `hlx login`.")
		return
	}
	rows := [][]string{{v.Dim("JOB"), v.Dim("CREATED"), v.Dim("STATE"), v.Dim("QUEUE"), v.Dim("SOURCE")}}
	for _, job := range jobs.Results {
		state := "ended"
		if job.Finished.IsZero() {
			state = v.Yellow("running")
		}
		rows = append(rows, []string{cell(job.ID), timestamp(job.Created), state, cell(job.QueueID), cell(job.Source)})
	}
	v.table("", rows)
	v.note(jobs.Note)
}

func renderWorkItem(v *view, w *helix.WorkItem) {
	state := w.State
	if w.ExitCode != nil {
		state += ", " + exitText(w.Item)
	}
	v.fields("Work item", w.Name, "State", state, "Failure", string(w.FailureCategory), "", w.FailureTitle,
		"Machine", w.MachineName, "Duration", w.Duration, "Console", w.ConsoleLogURL)
	for _, text := range w.Errors {
		v.WriteString(v.Hang(v.Red("Helix reports: "), cell(text)))
	}
	listFiles(v, "Files", w.Files)
	v.gaps(w.Gaps)
}

func renderFiles(v *view, f *helix.Files) {
	listFiles(v, "Binlogs", f.Binlogs)
	listFiles(v, "Test results", f.TestResults)
	listFiles(v, "Other", f.Other)
	if v.Len() == 0 {
		v.note("The work item has uploaded nothing.")
	}
	v.note(f.Note)
}

func listFiles(v *view, heading string, files []helix.File) {
	if len(files) == 0 {
		return
	}
	v.heading(v.Bold(cell(heading)))
	var rows [][]string
	for _, file := range files {
		row := []string{cell(file.Name)}
		// On a terminal a link would wrap over lines and bury the names.
		if v.Width == 0 {
			row = append(row, file.URI)
		}
		rows = append(rows, row)
	}
	v.table("  ", rows)
}

func renderFoundFiles(v *view, f *helix.FoundFiles) {
	v.linef("%s matches in %d of %s scanned.", v.Bold(cell(f.Pattern)), f.Found, english.Count(f.ScannedItems, "work item"))
	for _, result := range f.Results {
		listFiles(v, result.WorkItem, result.Files)
	}
	v.gaps(f.Gaps)
	v.note(f.Note)
}

func renderDownloads(_ call, v *view, d *helix.Downloads) error {
	for _, path := range d.Paths {
		v.line(path)
	}
	for _, gap := range d.Gaps {
		v.note(gap)
	}
	if len(d.Gaps) > 0 {
		return exitCode(exitFailed)
	}
	return nil
}

func renderDownload(v *view, d *helix.Download) {
	v.line(d.Path)
	v.note(d.Note)
}

func renderLog(v *view, log consoleLog) {
	if log.Download != nil {
		renderDownload(v, log.Download)
		return
	}
	v.WriteString(log.Text)
	v.note(log.Console.Note)
}

func renderMatches(v *view, m *helix.Matches) {
	v.linef("%s for %s in %s of %s", english.Count(m.TotalMatches, "match"), v.Bold(strconv.Quote(m.Pattern)),
		english.Count(m.TotalLines, "line"), cell(cmp.Or(m.FileName, m.WorkItem)))
	if len(m.Matches) > 0 {
		v.line("")
	}
	renderMatchLines(v, m.Matches, m.TotalLines)
	v.note(m.Note)
}

// renderMatchLines prints as grep does: overlapping context once, and ":" after a match's number.
func renderMatchLines(v *view, matches []helix.Match, totalLines int) {
	lines, matched := map[int]string{}, map[int]bool{}
	for _, match := range matches {
		for i, line := range match.Context {
			if number := match.ContextStart + i; !matched[number] {
				lines[number] = line
			}
		}
		lines[match.LineNumber], matched[match.LineNumber] = match.Line, true
	}
	width, previous := len(strconv.Itoa(totalLines)), -1
	for _, number := range slices.Sorted(maps.Keys(lines)) {
		if previous > 0 && number != previous+1 && len(lines) > len(matched) {
			v.line("")
		}
		if previous = number; matched[number] {
			v.line(v.Yellow(fmt.Sprintf("%*d:", width, number)) + " " + v.Bold(lines[number]))
		} else {
			v.line(strings.TrimRight(v.Dim(fmt.Sprintf("%*d ", width, number))+" "+lines[number], " "))
		}
	}
}

func renderTestResults(v *view, t *helix.TestResults) {
	for _, file := range t.Files {
		v.heading(v.Bold(cell(file.FileName)))
		renderReport(v, &file.Report)
	}
	v.gaps(t.Gaps)
}
