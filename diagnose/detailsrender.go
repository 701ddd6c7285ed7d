package diagnose

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/logtext"
	"github.com/hlx-ci/hlx/internal/markdown"
	"github.com/hlx-ci/hlx/internal/style"
)

// number is empty for a cause in full, which need not be the first of its target.
func (c Cause) number(index int) string {
	if c.Details != nil {
		return ""
	}
	return fmt.Sprintf("%d. ", index+1)
}

// evidenceBeyondDetails is nil if the details show it all.
func (c Cause) evidenceBeyondDetails() []string {
	if c.Details != nil && holdsAll(slices.Concat(c.Details.Message, numberedLines(c.Details.Log)), c.Evidence) {
		return nil
	}
	return c.Evidence
}

func numberedLines(log []classify.Line) (lines []string) {
	for i, l := range log {
		width := len(fmt.Sprint(log[len(log)-1].LineNumber))
		if i > 0 && l.LineNumber > log[i-1].LineNumber+1 {
			lines = append(lines, "…")
		}
		lines = append(lines, strings.TrimRight(fmt.Sprintf("%*d  %s", width, l.LineNumber, l.Line), " "))
	}
	return lines
}

// A quotation is lines of CI output or of the change, under a heading.
type quotation struct {
	heading string
	lines   []string
}

func (d *Details) quotations() []quotation {
	all := []quotation{{"Message and stack", d.Message}, {"Log", numberedLines(d.Log)}}
	if d.Hunk != nil {
		all = append(all, quotation{"The change to " + d.Hunk.File, d.Hunk.Lines})
	}
	return lists.Keep(all, func(q quotation) bool { return len(q.lines) > 0 })
}

func (d *Details) omission() string {
	return english.Count(d.OmittedLines, "line") + " of the error did not fit: raise the budget."
}

var plainWords = strings.NewReplacer(
	"sameCode", "same code", "targetBranch", "target branch", "earlierPush", "earlier push", "otherChange", "other change",
	"sameError", "same error", "otherError", "other error", "notRun", "not run",
)

// text is empty for nil details.
func (d *Details) text(s style.Style, indent string) string {
	if d == nil {
		return ""
	}
	var b strings.Builder
	heading := func(text string) { b.WriteString("\n" + indent + s.Bold(logtext.OneLine(text)) + "\n") }
	for _, q := range d.quotations() {
		heading(q.heading)
		for _, line := range q.lines {
			b.WriteString(s.Quote(indent, logtext.OneLine(line)))
		}
	}
	if d.OmittedLines > 0 {
		b.WriteString("\n" + s.Hang(indent, d.omission()))
	}
	if len(d.History) > 0 {
		heading("Compared with")
		b.WriteString(style.Table(indent, lists.Map(d.History, func(r ComparedRun) []string {
			return lists.Map([]string{plainWords.Replace(r.Outcome), r.Name, plainWords.Replace(r.Kind), r.Commit}, logtext.OneLine)
		})))
		if d.MoreRuns > 0 {
			fmt.Fprintf(&b, "%sand %d more\n", indent, d.MoreRuns)
		}
	}
	if len(d.Dumps) > 0 {
		heading("Dumps")
	}
	for _, dump := range d.Dumps {
		b.WriteString(indent + logtext.OneLine(dump.Name) + "  " + s.Dim(logtext.OneLine(dump.URL)) + "\n")
	}
	if d.Repro != "" {
		heading("To reproduce it")
		b.WriteString(indent + logtext.OneLine(d.Repro) + "\n")
	}
	return b.String()
}

// markdown is empty for nil details.
func (d *Details) markdown() string {
	if d == nil {
		return ""
	}
	var b strings.Builder
	heading := func(text string) { b.WriteString("\n#### " + markdown.Escape(text) + "\n\n") }
	fenced := func(lines ...string) { b.WriteString(strings.TrimSuffix(markdown.Fenced(lines), "\n")) }
	for _, q := range d.quotations() {
		heading(q.heading)
		fenced(q.lines...)
	}
	if d.OmittedLines > 0 {
		b.WriteString("\n" + d.omission() + "\n")
	}
	if len(d.History) > 0 {
		heading("Compared with")
		for _, r := range d.History {
			facts := plainWords.Replace(fmt.Sprintf("(%s): %s", strings.TrimSpace(r.Kind+" "+r.Commit), r.Outcome))
			b.WriteString("- " + markdown.Link(r.Name, r.URL) + " " + markdown.Escape(facts) + "\n")
		}
		if d.MoreRuns > 0 {
			fmt.Fprintf(&b, "- and %d more\n", d.MoreRuns)
		}
	}
	if len(d.Dumps) > 0 {
		heading("Dumps")
	}
	for _, dump := range d.Dumps {
		b.WriteString("- " + markdown.Link(dump.Name, dump.URL) + "\n")
	}
	if d.Repro != "" {
		heading("To reproduce it")
		fenced(d.Repro)
	}
	return b.String()
}
