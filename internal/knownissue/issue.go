package knownissue

import (
	"net/url"
	"strings"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/logtext"
	"github.com/hlx-ci/hlx/internal/markdown"
)

// GitHub refuses an address of about 8,200 bytes, and a visitor who must sign in first has it encoded once more.
const maxURLBytes = 6000

// A Form is what goes into .NET's template.
type Form struct {
	Finding               classify.Finding
	Title, Leg            string
	BuildURL, PullRequest string // the second is a URL too, or empty
	Rule                  Rule
	Labels                []string
	RepoURL               string // empty if no repository on GitHub takes the issue
}

// An Issue is ready to file. Its URL has its body unless that is too long.
type Issue struct {
	Title, Body, URL string
	LacksBody        bool
}

// The service takes the first fence that a brace follows for the rule's, and knows its own sections by their HTML comments.
var (
	inBlock = strings.NewReplacer("```", "'''", "<!--", "<! --")
	inLine  = strings.NewReplacer("`", "'", "<!--", "<! --")
	mention = lazyRegexp(`(^|\W)@(\w)`)
)

// Issue shortens the excerpt until the link can hold the body.
func (f Form) Issue() Issue {
	const mostTitleBytes, mostLineBytes = 150, 300
	title := inLine.Replace(logtext.OneLine(f.Title))
	if f.Finding.Test != "" && f.Finding.Category == classify.TestFailure {
		title = "Test failure: " + title
	}
	issue := Issue{Title: logtext.Cut(mention().ReplaceAllString(title, "$1@ $2"), mostTitleBytes)}
	excerpt := lists.Map(f.Finding.Evidence, func(line string) string { return inBlock.Replace(logtext.Cut(logtext.OneLine(line), mostLineBytes)) })
	for ; ; excerpt = excerpt[:len(excerpt)-1] {
		issue.Body = f.body(excerpt)
		if issue.URL = f.link(issue.Title, issue.Body); len(issue.URL) <= maxURLBytes {
			return issue
		} else if len(excerpt) == 0 {
			issue.URL, issue.LacksBody = f.link(issue.Title, ""), true
			return issue
		}
	}
}

func (f Form) body(excerpt []string) string {
	const mostLegBytes = 200
	var b strings.Builder
	b.WriteString("## Build Information\nBuild: " + bareLink(f.BuildURL) + "\n")
	b.WriteString("Build error leg or test failing: " + markdown.Escape(inLine.Replace(logtext.Cut(logtext.OneLine(f.Leg), mostLegBytes))) + "\n")
	if f.PullRequest != "" {
		b.WriteString("Pull request: " + bareLink(f.PullRequest) + "\n")
	}
	b.WriteString("\n")
	if len(excerpt) > 0 {
		b.WriteString("## Error Details\n" + markdown.Fenced(excerpt))
	}
	return b.String() + "## Error Message\n" + f.Rule.Block()
}

var urlEscapes = strings.NewReplacer("`", "%60", " ", "%20", "<", "%3C", "@", "%40")

func bareLink(address string) string { return urlEscapes.Replace(logtext.OneLine(address)) }

func (f Form) link(title, body string) string {
	if f.RepoURL == "" {
		return ""
	}
	query := url.Values{"title": {title}, "labels": {strings.Join(f.Labels, ",")}}
	if body != "" {
		query.Set("body", body)
	}
	return f.RepoURL + "/issues/new?" + query.Encode()
}
