// Package markdown keeps foreign text from becoming markup, a link or a mention.
package markdown

import (
	"net/url"
	"regexp"
	"strings"

	"github.com/hlx-ci/hlx/internal/logtext"
)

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

// Fenced returns a block of code, and a blank line.
func Fenced(lines []string) string {
	text := logtext.Clean(strings.Join(lines, "\n"))
	fence := backticks(text, 3)
	return fence + "text\n" + text + "\n" + fence + "\n\n"
}

// Code returns a code span.
func Code(text string) string {
	text = logtext.OneLine(text)
	delimiter := backticks(text, 1)
	if len(delimiter) > 1 || text == "" {
		text = " " + text + " "
	}
	return delimiter + text + delimiter
}

// Escape makes one line of plain text. It uses code spans, since a backslash stops neither a link nor a mention.
func Escape(text string) string {
	return activeWord.ReplaceAllStringFunc(logtext.OneLine(text), func(word string) string {
		// The sentence's own punctuation must not be copied with a URL.
		bare := strings.TrimRight(word, ".,?")
		return Code(bare) + word[len(bare):]
	})
}

var linkEscapes = strings.NewReplacer("(", "%28", ")", "%29", " ", "%20", "<", "%3C", "`", "%60")

// Link shows text as code, which leads to the address if that is of a web page.
func Link(text, address string) string {
	u, err := url.Parse(address)
	if err != nil || (u.Scheme != "https" && u.Scheme != "http") {
		return Code(text)
	}
	return "[" + Code(text) + "](" + linkEscapes.Replace(u.String()) + ")"
}
