package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/hlx-ci/hlx/internal/logtext"
	"github.com/hlx-ci/hlx/internal/runner"
	"github.com/hlx-ci/hlx/internal/style"
)

// output is a stream and what it can show.
type output struct {
	io.Writer
	style.Style
	terminal bool
	escapes  bool           // the terminal obeys cursor and colour codes
	err      error          // the first failed write
	filter   *runner.Filter // which is also the Writer, if a CI runner reads the stream
}

func newOutput(w io.Writer) *output {
	out := &output{Writer: w}
	if file, ok := w.(*os.File); ok && isTerminal(file) {
		out.terminal = true
		out.Width, _, _ = term.GetSize(int(file.Fd()))
		out.escapes = os.Getenv("TERM") != "dumb" && enableEscapes(file)
		out.Color = out.escapes && os.Getenv("NO_COLOR") == ""
	}
	return out
}

func (o *output) print(text string) {
	if o.filter != nil {
		o.err = cmp.Or(o.err, o.filter.Print(text))
		return
	}
	_, err := io.WriteString(o.Writer, text)
	o.err = cmp.Or(o.err, err)
}

func isTerminal(r io.Reader) bool {
	file, ok := r.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// view collects the text form of a result.
type view struct {
	strings.Builder
	style.Style
	// notes go to stderr, so that a list of paths or lines stays fit for a pipe.
	notes    []string
	commands []runner.Command // for a CI runner, after the text
}

func (v *view) line(text string) { v.WriteString(text + "\n") }

func (v *view) linef(format string, args ...any) { v.line(fmt.Sprintf(format, args...)) }

// table takes cells that may be coloured, so the caller makes them one line with cell.
func (v *view) table(indent string, rows [][]string) { v.WriteString(style.Table(indent, rows)) }

// heading starts a section.
func (v *view) heading(text string) {
	if v.Len() > 0 {
		v.line("")
	}
	v.line(text)
}

// fields prints the labelled values that are not empty.
func (v *view) fields(labelsAndValues ...string) {
	var rows [][]string
	for i := 0; i < len(labelsAndValues); i += 2 {
		if value := labelsAndValues[i+1]; value != "" {
			rows = append(rows, []string{v.Dim(labelsAndValues[i]), cell(value)})
		}
	}
	v.table("", rows)
}

func (v *view) quote(indent, text string, maxLines int) {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	for _, line := range lines[:min(len(lines), maxLines)] {
		if line = strings.TrimRight(line, " \t"); line != "" {
			v.WriteString(v.Quote(indent, line))
		}
	}
	if len(lines) > maxLines {
		v.WriteString(v.Quote(indent, v.Dim("…")))
	}
}

func (v *view) gaps(gaps []string) {
	if len(gaps) > 0 {
		v.heading(v.Yellow("Gaps"))
	}
	for _, gap := range gaps {
		v.WriteString(v.Hang("- ", cell(gap)))
	}
}

func (v *view) note(text string) {
	if text != "" {
		v.notes = append(v.notes, cell(text))
	}
}

// cell makes text safe to show on one line.
func cell(text string) string {
	return strings.NewReplacer("\n", " ", "\t", " ").Replace(logtext.Clean(text))
}

// outcome colours a result, or else the state that stands for it.
func outcome(v *view, result, state string) string {
	switch text := cell(cmp.Or(result, state)); strings.ToLower(text) {
	case "succeeded", "passed", "success":
		return v.Green(text)
	case "failed", "canceled", "abandoned", "aborted", "timeout", "error", "failure", "timed_out", "startup_failure":
		return v.Red(text)
	case "skipped", "superseded", "notexecuted":
		return v.Dim(text)
	default:
		return v.Yellow(text)
	}
}

// renderRows prints a table under its headings, or a note if there are no rows.
func renderRows[T any](v *view, entries []T, note, noun, headings string, row func(T) []string) {
	if len(entries) == 0 {
		v.note(cmp.Or(note, "There are no "+noun+"."))
		return
	}
	v.note(note)
	rows := [][]string{nil}
	for heading := range strings.FieldsSeq(headings) {
		rows[0] = append(rows[0], v.Dim(heading))
	}
	for _, entry := range entries {
		rows = append(rows, row(entry))
	}
	v.table("", rows)
}
