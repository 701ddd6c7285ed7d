// Package style colours and lays out text for a terminal.
package style

import (
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// Style is what the output can do. The zero value is for a pipe: no colour, no wrapping.
type Style struct {
	Color bool
	Width int
}

// Red is for what failed.
func (s Style) Red(text string) string { return s.paint("31", text) }

// Green is for what passed.
func (s Style) Green(text string) string { return s.paint("32", text) }

// Yellow is for what is unfinished or unread.
func (s Style) Yellow(text string) string { return s.paint("33", text) }

// Bold is for titles.
func (s Style) Bold(text string) string { return s.paint("1", text) }

// Dim is for labels and links.
func (s Style) Dim(text string) string { return s.paint("2", text) }

func (s Style) paint(code, text string) string {
	if !s.Color || text == "" {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}

// Hang returns label and text as a line, with wrapped lines set under the text.
func (s Style) Hang(label, text string) string {
	return s.wrap(label, strings.Repeat(" ", ansi.StringWidth(label)), text)
}

// Indent returns text with the prefix before each of its lines, wrapped ones too.
func (s Style) Indent(prefix, text string) string { return s.wrap(prefix, prefix+"  ", text) }

// Quote returns a line of CI output, set off by a bar.
func (s Style) Quote(indent, line string) string {
	bar := indent + s.Dim("│ ")
	return s.wrap(bar, bar+"  ", line)
}

// Refit wraps text that is laid out in columns, each line within its last column.
func (s Style) Refit(text string) string {
	var b strings.Builder
	for line := range strings.Lines(text) {
		line = strings.TrimRight(line, " \n")
		at := 0
		if gap := strings.LastIndex(line, "  "); gap >= 0 {
			at = gap + 2
		}
		b.WriteString(s.Hang(line[:at], line[at:]))
	}
	return b.String()
}

func (s Style) wrap(first, rest, text string) string {
	const narrowest = 20
	if room := s.Width - ansi.StringWidth(rest); room >= narrowest && ansi.StringWidth(first+text) > s.Width {
		// Not breaking inside words keeps paths and URLs whole for copying.
		text = wordWrap(text, room)
	}
	return first + strings.ReplaceAll(text, "\n", "\n"+rest) + "\n"
}

// wordWrap breaks at spaces only; ansi.Wordwrap also breaks at hyphens, and so inside GUIDs and flags.
func wordWrap(text string, width int) string {
	var b strings.Builder
	column, blank := 0, true
	for i, word := range strings.Split(text, " ") {
		size := ansi.StringWidth(word)
		switch {
		case i == 0:
		case !blank && size > 0 && column+1+size > width:
			b.WriteByte('\n')
			column = 0
		default:
			b.WriteByte(' ')
			column++
		}
		b.WriteString(word)
		column, blank = column+size, blank && size == 0
		if _, last, broken := strings.Cut(word, "\n"); broken {
			column = ansi.StringWidth(last)
		}
	}
	return b.String()
}

// Table aligns rows in columns, two spaces apart, each line after the indent.
// Cells may be coloured. A column that is empty throughout takes no room.
func Table(indent string, rows [][]string) string {
	var widths []int
	for _, row := range rows {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], ansi.StringWidth(cell))
		}
	}
	var b strings.Builder
	for _, row := range rows {
		line := indent
		for i, cell := range row {
			if widths[i] > 0 {
				line += cell + strings.Repeat(" ", widths[i]-ansi.StringWidth(cell)+2)
			}
		}
		b.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	return b.String()
}
