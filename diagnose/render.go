package diagnose

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/logtext"
	"github.com/hlx-ci/hlx/internal/style"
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
	b.WriteString(s.Hang(paint(strings.ToUpper(string(d.Status)))+"  ", oneLine(d.Summary)))
	b.WriteString(s.Dim(oneLine(d.Target)) + "\n")
	for i, cause := range d.Causes {
		number := fmt.Sprintf("%d. ", i+1)
		indent := strings.Repeat(" ", len(number))
		b.WriteString("\n" + s.Hang(number, s.Bold(oneLine(cause.Title))))
		b.WriteString(s.Hang(indent, s.Red(string(cause.Category))+cause.facts()+s.Dim(" · "+cause.Signature)))
		for _, line := range cause.Evidence {
			b.WriteString(s.Quote(indent, oneLine(line)))
		}
		if len(cause.Context) > 0 {
			b.WriteString(indent + s.Dim("more of the log") + "\n")
		}
		for _, line := range cause.Context {
			b.WriteString(s.Quote(indent, s.Dim(oneLine(line))))
		}
		for _, place := range cause.Where {
			b.WriteString(s.Hang(indent+s.Dim("in   "), oneLine(place.Name)))
		}
		if cause.MorePlaces > 0 {
			fmt.Fprintf(&b, "%s     and %d more\n", indent, cause.MorePlaces)
		}
		if len(cause.Where) > 0 && cause.Where[0].URL != "" {
			b.WriteString(indent + s.Dim("log  "+oneLine(cause.Where[0].URL)) + "\n")
		}
		b.WriteString(s.Hang(indent+s.Dim("next "), oneLine(cause.advice())))
	}
	if d.Omitted > 0 {
		b.WriteString("\n" + d.omission() + "\n")
	}
	if len(d.Gaps) > 0 {
		b.WriteString("\n" + s.Yellow("Gaps") + "\n")
	}
	for _, gap := range d.Gaps {
		b.WriteString(s.Hang("- ", oneLine(gap)))
	}
	return b.String()
}

// Markdown renders the diagnosis for a comment or a job summary. Text from CI
// stays text: it cannot leave its fence, make a link or mention anyone.
func (d *Diagnosis) Markdown() string {
	var b strings.Builder
	fmt.Fprintf(&b, "**%s**: %s\n\n%s\n", escape(strings.ToUpper(string(d.Status))), escape(d.Summary), code(d.Target))
	for i, cause := range d.Causes {
		fmt.Fprintf(&b, "\n### %d. %s\n\n%s\n\n", i+1, code(cause.Title), escape(string(cause.Category)+cause.facts()+" · "+cause.Signature))
		if len(cause.Evidence) > 0 {
			b.WriteString(fenced(cause.Evidence))
		}
		if len(cause.Context) > 0 {
			b.WriteString("More of the log:\n\n" + fenced(cause.Context))
		}
		for _, place := range cause.Where {
			b.WriteString("- " + link(place) + "\n")
		}
		if cause.MorePlaces > 0 {
			fmt.Fprintf(&b, "- and %d more\n", cause.MorePlaces)
		}
		b.WriteString("\nNext: " + escape(cause.advice()) + "\n")
	}
	if d.Omitted > 0 {
		b.WriteString("\n" + d.omission() + "\n")
	}
	if len(d.Gaps) > 0 {
		b.WriteString("\n### Gaps\n\n")
	}
	for _, gap := range d.Gaps {
		b.WriteString("- " + escape(gap) + "\n")
	}
	return b.String()
}

func (c Cause) facts() string {
	if c.Count > 1 {
		return fmt.Sprintf(" · %d times · %s", c.Count, c.Attribution)
	}
	return " · " + string(c.Attribution)
}

// advice leaves out the grounds for having no attribution, which are the same every time.
func (c Cause) advice() string {
	if c.Attribution == Unexplained {
		return c.Next
	}
	return c.Because + " " + c.Next
}

func (d *Diagnosis) omission() string {
	return english.Count(d.Omitted, "more cause") + " did not fit: raise the budget."
}

func oneLine(text string) string {
	return strings.ReplaceAll(logtext.Clean(text), "\n", " ")
}

var (
	backtickRun = regexp.MustCompile("`+")
	// A word that Markdown or GitHub could take for markup, a link, a mention or an issue.
	activeWord = regexp.MustCompile("(?i)\\S*([\\\\`*_\\[\\]<>&|~#@$]|://|www\\.)\\S*")
)

// backticks returns a delimiter longer than any in the text.
func backticks(text string, least int) string {
	for _, run := range backtickRun.FindAllString(text, -1) {
		least = max(least, len(run)+1)
	}
	return strings.Repeat("`", least)
}

func fenced(lines []string) string {
	text := logtext.Clean(strings.Join(lines, "\n"))
	fence := backticks(text, 3)
	return fence + "text\n" + text + "\n" + fence + "\n\n"
}

func code(text string) string {
	text = oneLine(text)
	delimiter := backticks(text, 1)
	if len(delimiter) > 1 || text == "" {
		text = " " + text + " "
	}
	return delimiter + text + delimiter
}

// escape uses code spans, since a backslash stops neither a link nor a mention.
func escape(text string) string {
	return activeWord.ReplaceAllStringFunc(oneLine(text), code)
}

func link(place Place) string {
	u, err := url.Parse(place.URL)
	if err != nil || (u.Scheme != "https" && u.Scheme != "http") {
		return code(place.Name)
	}
	return "[" + code(place.Name) + "](" + strings.NewReplacer("(", "%28", ")", "%29", " ", "%20", "<", "%3C", "`", "%60").Replace(u.String()) + ")"
}
