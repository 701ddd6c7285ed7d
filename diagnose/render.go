package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/logtext"
	"github.com/hlx-ci/hlx/internal/markdown"
	"github.com/hlx-ci/hlx/internal/style"
	"github.com/hlx-ci/hlx/internal/verdict"
)

// TextOptions adjusts [Diagnosis.Text]. What they add is outside the budget.
type TextOptions struct {
	Color bool // use a terminal's colour codes
	Width int  // wrap hlx's own sentences at this column; 0 for never
}

// Text renders the diagnosis for a terminal or a pipe. opts may be nil.
func (d *Diagnosis) Text(opts *TextOptions) string {
	opts = cmp.Or(opts, &TextOptions{})
	s := style.Style{Color: opts.Color, Width: opts.Width}
	paint := map[Status]func(string) string{Failed: s.Red, Passed: s.Green}[d.Status]
	if paint == nil {
		paint = s.Yellow
	}
	var b strings.Builder
	b.WriteString(s.Hang(paint(strings.ToUpper(string(d.Status)))+"  ", logtext.OneLine(d.Summary)))
	b.WriteString(s.Dim(logtext.OneLine(d.Target)) + "\n")
	for i, cause := range d.Causes {
		b.WriteString("\n" + cause.text(s, cause.number(i)))
	}
	if d.Omitted > 0 {
		b.WriteString("\n" + omission(d.Omitted) + "\n")
	}
	b.WriteString(gapsAsText(s, d.Gaps, d.Notes))
	if d.Hint != "" {
		b.WriteString("\n" + s.Hang("", s.Dim(logtext.OneLine(d.Hint))))
	}
	return b.String()
}

// text keeps a cause that needs nothing of the author to a few lines.
func (c Cause) text(s style.Style, number string) string {
	var b strings.Builder
	indent := strings.Repeat(" ", len(number))
	field := func(label, text string) {
		b.WriteString(s.Hang(indent+s.Dim(fmt.Sprintf("%-5s", label)), logtext.OneLine(text)))
	}
	paint := map[Attribution]func(string) string{ThisChange: s.Red, Unexplained: s.Yellow}[c.Attribution]
	if paint == nil {
		paint = s.Green
	}
	if !c.needsAuthor() && c.Details == nil {
		c.Evidence = lists.First(c.Evidence, 2)
		c.Tests, c.MoreTests = lists.First(c.Tests, 3), c.MoreTests+max(len(c.Tests)-3, 0)
		c.Where, c.MorePlaces = lists.First(c.Where, 1), c.MorePlaces+max(len(c.Where)-1, 0)
	}
	b.WriteString(s.Hang(number, s.Bold(logtext.OneLine(c.Title))))
	b.WriteString(s.Hang(indent, paint(string(c.Attribution))+c.facts()+s.Dim(" · "+c.Signature)))
	for _, line := range c.evidenceBeyondDetails() {
		b.WriteString(s.Quote(indent, logtext.OneLine(line)))
	}
	if len(c.Context) > 0 {
		b.WriteString(indent + s.Dim("more of the log") + "\n")
	}
	for _, line := range c.Context {
		b.WriteString(s.Quote(indent, s.Dim(logtext.OneLine(line))))
	}
	for _, test := range c.listedTests() {
		field("test", test)
	}
	if c.MoreTests > 0 {
		field("", fmt.Sprintf("and %d more", c.MoreTests))
	}
	if at := c.position(); at != "" {
		field("at", at)
	}
	for i, place := range c.Where {
		if i == len(c.Where)-1 && c.MorePlaces > 0 {
			place.Name += fmt.Sprintf(", and %d more", c.MorePlaces)
		}
		field("in", place.Name)
	}
	if len(c.Where) > 0 && c.Where[0].URL != "" && (c.needsAuthor() || len(c.KnownIssues) == 0 || c.Details != nil) {
		b.WriteString(indent + s.Dim("log  "+logtext.OneLine(c.Where[0].URL)) + "\n")
	}
	if c.Because != verdict.NotCompared {
		field("why", c.Because)
	}
	for _, issue := range c.KnownIssues {
		field("see", strings.TrimSpace(issue.Title+" "+issue.URL+" "+issue.Doubt))
		if !slices.ContainsFunc(c.Evidence, func(line string) bool { return strings.Contains(line, issue.Line) }) {
			b.WriteString(s.Quote(indent+"     ", logtext.OneLine(issue.Line)))
		}
	}
	advice, rerunJobs := c.splitNext()
	field("next", advice)
	// A command is never wrapped, so that it can be copied.
	if rerunJobs != "" {
		b.WriteString(indent + "     " + logtext.OneLine(rerunJobs) + "\n")
	}
	if c.Rerun != "" {
		b.WriteString(indent + s.Dim("run  ") + logtext.OneLine(c.Rerun) + "\n")
	}
	b.WriteString(c.Details.text(s, indent))
	return b.String()
}

// Markdown renders the diagnosis for a comment or a job summary. Text from CI
// stays text: it cannot leave its fence, make a link or mention anyone.
func (d *Diagnosis) Markdown() string {
	var b strings.Builder
	status := markdown.Escape(strings.ToUpper(string(d.Status)))
	fmt.Fprintf(&b, "**%s**: %s\n\n%s\n", status, markdown.Escape(d.Summary), markdown.Code(d.Target))
	for i, cause := range d.Causes {
		facts := markdown.Escape(string(cause.Attribution) + cause.facts() + " · " + cause.Signature)
		fmt.Fprintf(&b, "\n### %s%s\n\n%s\n\n", cause.number(i), markdown.Code(cause.Title), facts)
		if evidence := cause.evidenceBeyondDetails(); len(evidence) > 0 {
			b.WriteString(markdown.Fenced(evidence))
		}
		if len(cause.Context) > 0 {
			b.WriteString("More of the log:\n\n" + markdown.Fenced(cause.Context))
		}
		for _, test := range cause.listedTests() {
			b.WriteString("- Test " + markdown.Code(test) + "\n")
		}
		if cause.MoreTests > 0 {
			b.WriteString("- and " + english.Count(cause.MoreTests, "more test") + "\n")
		}
		if at := cause.position(); at != "" {
			b.WriteString("- At " + markdown.Code(at) + "\n")
		}
		for _, place := range cause.Where {
			b.WriteString("- " + markdown.Link(place.Name, place.URL) + "\n")
		}
		if cause.MorePlaces > 0 {
			fmt.Fprintf(&b, "- and %d more\n", cause.MorePlaces)
		}
		for _, issue := range cause.KnownIssues {
			match := markdown.Link(issue.Title, issue.URL) + " matches " + markdown.Code(issue.Line)
			b.WriteString(strings.TrimSpace("- Known issue "+match+". "+markdown.Escape(issue.Doubt)) + "\n")
		}
		if cause.Because != verdict.NotCompared {
			b.WriteString("\nWhy: " + markdown.Escape(cause.Because) + "\n")
		}
		advice, rerunJobs := cause.splitNext()
		if advice = markdown.Escape(advice); rerunJobs != "" {
			advice += jobsLabel + markdown.Code(rerunJobs)
		}
		b.WriteString("\nNext: " + advice + "\n")
		if cause.Rerun != "" {
			b.WriteString("\nRun it in a checkout: " + markdown.Code(cause.Rerun) + "\n")
		}
		b.WriteString(cause.Details.markdown())
	}
	if d.Omitted > 0 {
		b.WriteString("\n" + omission(d.Omitted) + "\n")
	}
	b.WriteString(gapsAsMarkdown(d.Gaps, d.Notes))
	if d.Hint != "" {
		b.WriteString("\n" + markdown.Escape(d.Hint) + "\n")
	}
	return b.String()
}

// listedTests leaves out a single test whose whole name is the title.
func (c Cause) listedTests() []string {
	if len(c.Tests) == 1 && c.MoreTests == 0 && strings.Contains(c.Title, c.Tests[0]) {
		return nil
	}
	return c.Tests
}

// position is empty if the next step gives it.
func (c Cause) position() string {
	at := c.File
	if c.Line > 0 {
		at += fmt.Sprint(":", c.Line)
	}
	if c.File == "" || strings.Contains(c.Next, at) {
		return ""
	}
	return at
}

func (c Cause) facts() string {
	if c.Count > 1 {
		return fmt.Sprintf(" · %s · %d times", c.Category, c.Count)
	}
	return " · " + string(c.Category)
}

func omission(causes int) string {
	return english.Count(causes, "more cause") + " did not fit: raise the budget."
}

func gapsAsText(s style.Style, gaps, notes []string) string {
	var b strings.Builder
	if len(gaps) > 0 {
		b.WriteString("\n" + s.Yellow("Gaps") + "\n")
	}
	for _, gap := range gaps {
		b.WriteString(s.Hang("- ", logtext.OneLine(gap)))
	}
	for _, note := range notes {
		b.WriteString("\n" + s.Hang("", logtext.OneLine(note)))
	}
	return b.String()
}

func gapsAsMarkdown(gaps, notes []string) string {
	var b strings.Builder
	if len(gaps) > 0 {
		b.WriteString("\n### Gaps\n\n")
	}
	for _, gap := range gaps {
		b.WriteString("- " + markdown.Escape(gap) + "\n")
	}
	for _, note := range notes {
		b.WriteString("\nNote: " + markdown.Escape(note) + "\n")
	}
	return b.String()
}
