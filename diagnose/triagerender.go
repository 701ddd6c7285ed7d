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
	"github.com/hlx-ci/hlx/internal/triage"
)

const unmatchedHeading = "Known issues that matched nothing"

// Text renders the triage for a terminal or a pipe, with a strip of runs for each cause. opts may be nil.
func (t *Triage) Text(opts *TextOptions) string {
	opts = cmp.Or(opts, &TextOptions{})
	s := style.Style{Color: opts.Color, Width: opts.Width}
	var b strings.Builder
	b.WriteString(s.Hang("", s.Bold(logtext.OneLine(t.Target))+s.Dim(logtext.OneLine(t.scope()))))
	b.WriteString(s.Hang("", logtext.OneLine(t.Summary)))
	marks := marksIn(s)
	for i, c := range t.Causes {
		b.WriteString("\n" + c.text(s, fmt.Sprintf("%d. ", i+1), t.strips(c, marks)))
	}
	if t.grid != nil && len(t.Causes) > 0 {
		const legend = "Oldest run first: %s failed  %s passed when run again  %s passed  %s not run  %s not read"
		b.WriteString("\n" + s.Hang("", fmt.Sprintf(legend, marks[triage.Failed], marks[triage.Retried], marks[triage.Passed], marks[triage.NotRun], marks[triage.Unread])))
	}
	if t.Omitted > 0 {
		b.WriteString("\n" + omission(t.Omitted) + "\n")
	}
	if len(t.UnmatchedIssues)+t.MoreUnmatchedIssues > 0 {
		b.WriteString("\n" + s.Bold(unmatchedHeading) + "\n")
	}
	for _, issue := range t.UnmatchedIssues {
		b.WriteString(s.Hang("- ", logtext.OneLine(issue.Title)+" "+s.Dim(logtext.OneLine(issue.URL))))
	}
	if t.MoreUnmatchedIssues > 0 {
		fmt.Fprintf(&b, "- and %d more\n", t.MoreUnmatchedIssues)
	}
	return b.String() + gapsAsText(s, t.Gaps, t.Notes)
}

func (t *Triage) scope() string {
	return fmt.Sprintf(" · %s · since %s", t.Branch, t.Since.UTC().Format(minuteLayout))
}

func marksIn(s style.Style) map[triage.Mark]string {
	return map[triage.Mark]string{
		triage.NotRun: s.Dim("·"), triage.Unread: s.Yellow("?"), triage.Passed: s.Green("✓"), triage.Retried: s.Yellow("↻"), triage.Failed: s.Red("✗"),
	}
}

// strips returns one for the branch's runs and one for those of pull requests. Where there
// are many, a mark stands for several runs, and shows the worst of them.
func (t *Triage) strips(c TriageCause, marks map[triage.Mark]string) (strips [2]string) {
	const width = 50
	if t.grid == nil || t.grid.Marks[c.Signature] == nil {
		return strips
	}
	all, ran := t.grid.Marks[c.Signature], map[int64]bool{}
	for i, run := range t.grid.Runs {
		ran[run.PipelineID] = ran[run.PipelineID] || all[i] != triage.NotRun
	}
	var own [2][]triage.Mark
	for i, run := range t.grid.Runs {
		if row := min(len(run.Change), 1); ran[run.PipelineID] {
			own[row] = append(own[row], all[i])
		}
	}
	for row, runs := range own {
		cells := min(len(runs), width)
		for i := range cells {
			strips[row] += marks[slices.Max(runs[i*len(runs)/cells:(i+1)*len(runs)/cells])]
		}
	}
	return strips
}

func (c TriageCause) text(s style.Style, number string, strips [2]string) string {
	var b strings.Builder
	indent := strings.Repeat(" ", len(number))
	label := func(name string) string { return indent + s.Dim(fmt.Sprintf("%-7s", name)) }
	field := func(name, text string) { b.WriteString(s.Hang(label(name), logtext.OneLine(text))) }
	paint := map[State]func(string) string{StateBroken: s.Red, StateFixed: s.Green}[c.State]
	if paint == nil {
		paint = s.Yellow
	}
	b.WriteString(s.Hang(number, s.Bold(logtext.OneLine(c.Title))))
	b.WriteString(s.Hang(indent, paint(logtext.OneLine(string(c.State)))+c.facts()+s.Dim(" · "+logtext.OneLine(c.Signature))))
	for row, name := range []string{"branch", "pulls"} {
		if strips[row] != "" {
			b.WriteString(label(name) + strips[row] + "\n")
		}
	}
	for _, line := range lists.First(c.Evidence, 3) {
		b.WriteString(s.Quote(indent, logtext.OneLine(line)))
	}
	for _, test := range c.Tests {
		field("test", test)
	}
	field("seen", c.sightings())
	field("why", c.Because)
	for i, suspect := range c.Suspects {
		field(map[int]string{0: "began"}[i], fmt.Sprintf("%.10s %s", suspect.Commit, suspect.describe()))
	}
	if c.MoreSuspects > 0 {
		field("", fmt.Sprintf("and %d more", c.MoreSuspects))
	}
	for _, issue := range c.KnownIssues {
		field("see", strings.TrimSpace(issue.Title+" "+issue.URL+" "+issue.Doubt))
	}
	b.WriteString(label("run") + s.Dim(logtext.OneLine(c.Example)) + "\n")
	field("next", c.Next)
	return b.String()
}

func (c TriageCause) facts() string {
	facts := fmt.Sprintf(" · %s · %s (%.3g%%)", english.Count(c.PullRequests, "pull request"), english.Count(c.FailedRuns, "run"), 100*c.Rate)
	if c.needsIssue() {
		facts += " · no known issue"
	}
	return facts
}

func (c TriageCause) sightings() string {
	const layout = "Jan 2 15:04"
	if c.FirstSeen.Equal(c.LastSeen) {
		return c.FirstSeen.UTC().Format(layout) + " UTC"
	}
	return c.FirstSeen.UTC().Format(layout) + " to " + c.LastSeen.UTC().Format(layout) + " UTC"
}

func (s Suspect) describe() string {
	text := s.Title
	if s.Author != "" {
		text += " (" + s.Author + ")"
	}
	if s.Touches != "" {
		text += ", which edits " + s.Touches
	}
	return text
}

// Markdown renders the triage for an issue or a job summary. Text from CI
// stays text: it cannot leave its fence, make a link or mention anyone.
func (t *Triage) Markdown() string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s%s\n\n%s\n", markdown.Code(t.Target), markdown.Escape(t.scope()), markdown.Escape(t.Summary))
	for i, c := range t.Causes {
		fmt.Fprintf(&b, "\n### %d. %s\n\n%s\n\n", i+1, markdown.Code(c.Title), markdown.Escape(string(c.State)+c.facts()+" · "+c.Signature))
		if len(c.Evidence) > 0 {
			b.WriteString(markdown.Fenced(c.Evidence))
		}
		for _, test := range c.Tests {
			b.WriteString("- Test " + markdown.Code(test) + "\n")
		}
		b.WriteString("- Seen " + c.sightings() + ", as in " + markdown.Link("this run", c.Example) + "\n")
		for _, suspect := range c.Suspects {
			b.WriteString("- Suspect " + markdown.Link(fmt.Sprintf("%.10s", suspect.Commit), suspect.URL) + " " + markdown.Code(suspect.describe()) + "\n")
		}
		if c.MoreSuspects > 0 {
			b.WriteString("- and " + english.Count(c.MoreSuspects, "more suspect") + "\n")
		}
		for _, issue := range c.KnownIssues {
			b.WriteString(strings.TrimSpace("- Known issue "+markdown.Link(issue.Title, issue.URL)+". "+markdown.Escape(issue.Doubt)) + "\n")
		}
		b.WriteString("\nWhy: " + markdown.Escape(c.Because) + "\n\nNext: " + markdown.Escape(c.Next) + "\n")
	}
	if t.Omitted > 0 {
		b.WriteString("\n" + omission(t.Omitted) + "\n")
	}
	if len(t.UnmatchedIssues)+t.MoreUnmatchedIssues > 0 {
		b.WriteString("\n### " + unmatchedHeading + "\n\n")
	}
	for _, issue := range t.UnmatchedIssues {
		b.WriteString("- " + markdown.Link(issue.Title, issue.URL) + "\n")
	}
	if t.MoreUnmatchedIssues > 0 {
		fmt.Fprintf(&b, "- and %d more\n", t.MoreUnmatchedIssues)
	}
	return b.String() + gapsAsMarkdown(t.Gaps, t.Notes)
}
