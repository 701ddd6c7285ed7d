package diagnose

import (
	_ "embed"
	"fmt"
	"html/template"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/logtext"
	"github.com/hlx-ci/hlx/internal/triage"
)

//go:embed triagepage.html
var triagePageSource string

var triagePageTemplate = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("page").Funcs(template.FuncMap{
		"text": logtext.OneLine, "count": english.Count, "link": linkTo, "spans": codeSpans,
		"lines":   func(lines []string) string { return logtext.Clean(strings.Join(lines, "\n")) },
		"when":    func(t time.Time) string { return t.UTC().Format("Mon 2 Jan 15:04") },
		"percent": percent,
	}).Parse(triagePageSource))
})

// HTML renders the triage as one page, which needs no script and no network. Text from CI stays text.
// A Triage that was decoded from JSON has no record of single runs, so its page has no charts.
func (t *Triage) HTML() string {
	var b strings.Builder
	if err := triagePageTemplate().Execute(&b, t.page()); err != nil {
		panic(err) // a Builder takes every write, so the template itself is wrong
	}
	return b.String()
}

// triagePage is what the template is given.
type triagePage struct {
	Triage            *Triage
	Broken, Untracked int // causes
	Rows              []pageRow
	Chart             *triage.Chart // nil without runs
	Days              []triage.Day
	Undrawn           int // causes that the grid has no room for
}

// A pageRow is a cause in the grid.
type pageRow struct {
	Cause TriageCause
	Lanes []triage.Lane
}

func (t *Triage) page() triagePage {
	const mostColumns, mostRows, mostDays = 84, 40, 16
	p := triagePage{Triage: t}
	p.Broken = lists.Count(t.Causes, func(c TriageCause) bool { return c.State == StateBroken })
	p.Untracked = lists.Count(t.Causes, TriageCause.needsIssue)
	if t.grid == nil || len(t.grid.Runs) == 0 {
		return p
	}
	p.Chart, p.Days = t.grid.Chart(mostColumns), t.grid.Days(mostDays)
	for _, cause := range lists.First(t.Causes, mostRows) {
		p.Rows = append(p.Rows, pageRow{cause, p.Chart.Lanes(cause.Signature)})
	}
	p.Undrawn = len(t.Causes) - len(p.Rows)
	return p
}

// A pageLink with no URL is shown as plain text.
type pageLink struct{ Text, URL string }

// linkTo leads only to a web page. html/template would also let mailto: and relative addresses through.
func linkTo(text, address string) pageLink {
	link := pageLink{Text: logtext.OneLine(text)}
	if u, err := url.Parse(address); err == nil && (u.Scheme == "https" || u.Scheme == "http") && u.Host != "" {
		u.User = nil
		link.URL = u.String()
	}
	return link
}

// A pageSpan is a piece of a sentence.
type pageSpan struct {
	Text   string
	IsCode bool
}

// codeSpans finds the commands that hlx's sentences put between backticks.
func codeSpans(sentence string) (spans []pageSpan) {
	sentence = logtext.OneLine(sentence)
	if strings.Count(sentence, "`")%2 == 1 {
		return []pageSpan{{Text: sentence}}
	}
	for i, text := range strings.Split(sentence, "`") {
		spans = append(spans, pageSpan{text, i%2 == 1})
	}
	return spans
}

func percent(share float64) string {
	if share > 0 && share < 0.01 {
		return "under 1%"
	}
	return fmt.Sprintf("%.0f%%", 100*share)
}
