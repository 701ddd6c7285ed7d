// Package flowview lays out Maestro's results once, for a terminal and for a tool's Markdown.
package flowview

import (
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/internal/logtext"
	"github.com/hlx-ci/hlx/internal/markdown"
	"github.com/hlx-ci/hlx/internal/style"
)

// Page is a result in plain text, which is made safe only when it is rendered.
type Page struct {
	blocks []block
	// Notes are what was left out, or why there is nothing.
	Notes []string
}

type block interface {
	text(style.Style) string
	markdown() string
}

// Text renders the page, without its notes, for a terminal or a pipe.
func (p *Page) Text(s style.Style) string {
	return p.join(func(b block) string { return b.text(s) })
}

// Markdown renders the page and its notes.
func (p *Page) Markdown() string {
	whole := Page{blocks: slices.Clone(p.blocks)}
	for _, note := range p.Notes {
		whole.add(paragraph(note))
	}
	return whole.join(block.markdown)
}

// join leaves a blank line between blocks, except within a list.
func (p *Page) join(render func(block) string) string {
	var b strings.Builder
	for i, block := range p.blocks {
		if _, isItem := block.(item); i > 0 && !(isItem && continuesList(p.blocks[i-1])) {
			b.WriteString("\n")
		}
		b.WriteString(render(block))
	}
	return b.String()
}

func continuesList(before block) bool {
	switch before.(type) {
	case item, heading:
		return true
	}
	return false
}

func (p *Page) add(blocks ...block) *Page {
	p.blocks = append(p.blocks, blocks...)
	return p
}

func (p *Page) note(text string) *Page {
	if text != "" && !slices.Contains(p.Notes, text) {
		p.Notes = append(p.Notes, text)
	}
	return p
}

func oneLine(text string) string {
	return strings.NewReplacer("\n", " ", "\t", " ").Replace(logtext.Clean(text))
}

type paragraph string

func (p paragraph) text(s style.Style) string { return s.Hang("", oneLine(string(p))) }
func (p paragraph) markdown() string          { return markdown.Escape(string(p)) + "\n" }

type heading string

func (h heading) text(s style.Style) string { return s.Bold(oneLine(string(h))) + "\n" }
func (h heading) markdown() string          { return "### " + markdown.Escape(string(h)) + "\n" }

// fields is labels and their values in turn. An empty value is left out.
type fields []string

func (f fields) text(s style.Style) string {
	var rows [][]string
	for pair := range slices.Chunk(f, 2) {
		if pair[1] != "" {
			rows = append(rows, []string{s.Dim(pair[0]), oneLine(pair[1])})
		}
	}
	return style.Table("", rows)
}

func (f fields) markdown() (text string) {
	for pair := range slices.Chunk(f, 2) {
		if pair[1] != "" {
			text += "- " + pair[0] + ": " + markdown.Escape(pair[1]) + "\n"
		}
	}
	return text
}

// table has its headings as the first row.
type table [][]string

func (t table) cells(render func(row int, cell string) string) [][]string {
	rows := make([][]string, len(t))
	for i, row := range t {
		for _, cell := range row {
			rows[i] = append(rows[i], render(i, cell))
		}
	}
	return rows
}

func (t table) text(s style.Style) string {
	return style.Table("", t.cells(func(row int, cell string) string {
		if row == 0 {
			return s.Dim(strings.ToUpper(cell))
		}
		return oneLine(cell)
	}))
}

func (t table) markdown() string {
	var b strings.Builder
	// Renderers differ on an escaped bar in a code span, so a look-alike stands in.
	for i, row := range t.cells(func(_ int, cell string) string { return markdown.Escape(strings.ReplaceAll(cell, "|", "¦")) }) {
		if b.WriteString("| " + strings.Join(row, " | ") + " |\n"); i == 0 {
			b.WriteString(strings.Repeat("|---", len(row)) + "|\n")
		}
	}
	return b.String()
}

// item is an entry of a list: a word that says how it stands, a title and lines of detail.
type item struct {
	word, title string
	alarming    bool
	details     []string
}

func (i item) text(s style.Style) string {
	paint := s.Green
	if i.alarming {
		paint = s.Red
	}
	text := s.Hang(paint(oneLine(i.word))+"  ", oneLine(i.title))
	for _, line := range i.details {
		if line != "" {
			text += s.Indent("    ", oneLine(line))
		}
	}
	return text
}

func (i item) markdown() string {
	text := "- **" + markdown.Escape(i.word) + "** " + markdown.Escape(i.title) + "\n"
	for _, line := range i.details {
		if line != "" {
			text += "  - " + markdown.Escape(line) + "\n"
		}
	}
	return text
}

// drawing is lines whose layout matters.
type drawing []string

func (d drawing) text(style.Style) string { return logtext.Clean(strings.Join(d, "\n")) + "\n" }
func (d drawing) markdown() string        { return strings.TrimSuffix(markdown.Fenced(d), "\n") }
