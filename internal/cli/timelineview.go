package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/azdo"
	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/logtext"
	"github.com/hlx-ci/hlx/internal/style"
)

const (
	errorsInTree   = 3
	errorBytes     = 240
	maxTreeIndents = 8
)

// renderTimeline draws a tree, with each record's first errors under it.
func renderTimeline(v *view, t *azdo.Timeline) {
	records := withoutLonePhases(t.Records)
	lastChild := map[string]int{}
	for i, r := range records {
		lastChild[r.ParentID] = i
	}
	rows, below := make([][]string, len(records)), map[string]string{}
	for i, r := range records {
		indent, branch := below[r.ParentID], ""
		switch {
		case r.ParentID == "" || strings.Count(indent, " ") > 3*maxTreeIndents:
			below[r.ID] = indent
		case lastChild[r.ParentID] == i:
			branch, below[r.ID] = "└─ ", indent+"   "
		default:
			branch, below[r.ID] = "├─ ", indent+"│  "
		}
		rows[i] = []string{v.Dim(indent+branch) + cell(r.Name), outcome(v, r.Result, r.State), english.Between(r.StartTime, r.FinishTime), v.Dim(recordRemarks(r))}
	}
	for i, row := range slices.Collect(strings.Lines(style.Table("", rows))) {
		r, indent := records[i], below[records[i].ID]
		if _, hasChildren := lastChild[r.ID]; hasChildren {
			indent += "│"
		}
		v.WriteString(row)
		messages := r.Errors()
		for _, message := range messages[:min(len(messages), errorsInTree)] {
			first, _, _ := strings.Cut(message, "\n")
			v.WriteString(v.Indent(v.Dim(indent)+" ", v.Dim(cell(logtext.Cut(first, errorBytes)))))
		}
		if more := max(r.ErrorCount, len(messages)) - min(len(messages), errorsInTree); more > 0 && len(messages) > 0 {
			v.line(v.Dim(indent + " and " + english.Count(more, "more error")))
		}
	}
	v.note(t.Note)
}

func recordRemarks(r azdo.Record) string {
	var remarks []string
	if r.Log.ID > 0 {
		remarks = append(remarks, fmt.Sprint("log ", r.Log.ID))
	}
	if r.Type == "Job" && r.Attempt > 1 {
		remarks = append(remarks, fmt.Sprint("attempt ", r.Attempt))
	}
	if r.WarningCount > 0 {
		remarks = append(remarks, english.Count(r.WarningCount, "warning"))
	}
	return strings.Join(remarks, ", ")
}

// withoutLonePhases drops a phase that only repeats the name of its job.
func withoutLonePhases(records []azdo.Record) []azdo.Record {
	var kept []azdo.Record
	grandparent := map[string]string{}
	for i, r := range records {
		if r.Type == "Phase" && len(r.Issues) == 0 && i+1 < len(records) && records[i+1].ParentID == r.ID && records[i+1].Name == r.Name {
			grandparent[r.ID] = r.ParentID
			continue
		}
		if parent, lifted := grandparent[r.ParentID]; lifted {
			r.ParentID = parent
		}
		kept = append(kept, r)
	}
	return kept
}

func renderTimelineMatches(v *view, t *azdo.TimelineMatches) {
	v.linef("%s for %s in %s", english.Count(t.MatchCount, "match"), v.Bold(fmt.Sprintf("%q", t.Pattern)), english.Count(t.TotalRecords, "record"))
	for _, m := range t.Matches {
		facts := strings.TrimSpace(m.Type + " " + m.Duration)
		if m.LogID > 0 {
			facts += fmt.Sprint(", log ", m.LogID)
		}
		v.heading(v.Bold(cell(strings.TrimPrefix(m.ParentName+" / "+m.Name, " / "))) + "  " + outcome(v, m.Result, m.State) + "  " + v.Dim(cell(facts)))
		for _, issue := range m.MatchedIssues {
			v.quote("  ", issue, 4)
		}
	}
	v.note(t.Note)
}
