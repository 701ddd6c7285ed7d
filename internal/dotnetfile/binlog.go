package dotnetfile

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/binlog"
	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/logtext"
	"github.com/hlx-ci/hlx/internal/names"
)

const (
	maxMessageLines = 200
	maxPrintedBytes = 16 << 20
)

// These say only that a command or a task has failed.
var echoCodes = []string{"MSB3073", "MSB6006", "MSB4181"}

// readBinlog prints each error as MSBuild does and classifies that, so that it has the signature which it has in a console.
func readBinlog(ctx context.Context, r io.Reader) (*File, error) {
	log, err := binlog.Read(ctx, r)
	file := &File{Succeeded: log.Succeeded && err == nil}
	bySignature, counted := map[string]int{}, map[string]bool{}
	omitted, room := log.Omitted, maxPrintedBytes
	for _, e := range log.Errors {
		if room < 0 {
			omitted++
			continue
		}
		lines, place := printed(e), placeOf(e)
		for _, line := range lines {
			room -= len(line)
		}
		file.Lines = append(append(file.Lines, lines...), place...)
		if e.Follows && slices.Contains(echoCodes, e.Code) {
			continue
		}
		if ctx.Err() != nil {
			return &File{}, ctx.Err()
		}
		for _, f := range findingsOf(ctx, e, lines) {
			// A project that is built for several frameworks has each error as often.
			position := fmt.Sprintln(f.Signature, e.Line, e.Column)
			if at, seen := bySignature[f.Signature]; !seen {
				f.Evidence = slices.Concat(lists.First(f.Evidence, maxEvidenceLines-1), place)
				bySignature[f.Signature] = len(file.Failures)
				file.Failures = append(file.Failures, f)
			} else if !counted[position] {
				file.Failures[at].Count++
			}
			counted[position] = true
		}
	}
	slices.SortStableFunc(file.Failures, func(a, b classify.Finding) int { return doubt(a) - doubt(b) })
	if omitted > 0 {
		file.Failures = append(file.Failures, unnamed(omitted, "The binlog has "+english.Count(omitted, "more error")+", which hlx did not read"))
	} else if log.Failed && len(file.Failures) == 0 && err == nil {
		file.Failures = append(file.Failures, unnamed(1, "The build failed, but its binlog holds no error"))
	}
	return file, err
}

func doubt(f classify.Finding) int {
	if f.Guessed {
		return 1
	}
	return 0
}

// findingsOf returns at least one, since MSBuild has called it an error whether or not a rule knows its form.
func findingsOf(ctx context.Context, e binlog.Error, lines []string) []classify.Finding {
	isEcho := slices.Contains(echoCodes, e.Code)
	result, err := classify.Log(ctx, strings.NewReader(strings.Join(lines, "\n")), &classify.Options{Budget: 1})
	if err == nil && !isEcho && len(result.Failures) > 0 && len(result.Failures[0].Evidence) > 0 {
		if first := &result.Failures[0]; first.Category == classify.Unknown {
			first.Category = classify.BuildFailure
		}
		return result.Failures
	}
	const maxMessageBytes = 2000
	file, _ := logtext.CutCheckout(strings.ReplaceAll(shown(e.File), `\`, "/"))
	message := strings.TrimSpace("error " + shown(e.Code) + ": " + logtext.Clean(lineEnds.Replace(e.Message)))
	title, _, _ := strings.Cut(message, "\n")
	if file != "" {
		title = names.Base(file) + ": " + title
	}
	return []classify.Finding{{
		Category: classify.BuildFailure, Signature: signature("binlog", names.Base(file), logtext.Literal(message)), Count: 1, Guessed: isEcho,
		Title: logtext.Cut(title, maxTitleBytes), File: file, Line: e.Line, Message: logtext.Cut(message, maxMessageBytes), Evidence: evidence(lines),
	}}
}

func unnamed(count int, title string) classify.Finding {
	return classify.Finding{Category: classify.BuildFailure, Signature: signature("binlog", logtext.WithoutDigits(title)), Title: title, Count: count, Unnamed: true}
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// printed repeats the error's position and project around each line of its message.
func printed(e binlog.Error) (lines []string) {
	category := strings.TrimSpace(shown(e.Subcategory) + " error")
	before, after := fmt.Sprintf("%s: %s %s: ", origin(e), category, shown(e.Code)), ""
	if e.Project != "" && e.Project != e.File {
		after = " [" + shown(e.Project) + "]"
	}
	for line := range strings.SplitSeq(logtext.Clean(lineEnds.Replace(strings.TrimRight(e.Message, "\r\n"))), "\n") {
		if lines = append(lines, before+line+after); len(lines) == maxMessageLines {
			break
		}
	}
	return lines
}

func origin(e binlog.Error) string {
	file := shown(e.File)
	switch {
	case file == "" || e.Line == 0:
		return cmp.Or(file, "MSBUILD") + " "
	case e.Column == 0 && e.EndLine == 0:
		return fmt.Sprintf("%s(%d)", file, e.Line)
	case e.Column == 0:
		return fmt.Sprintf("%s(%d-%d)", file, e.Line, e.EndLine)
	case e.EndLine == 0 && e.EndColumn == 0:
		return fmt.Sprintf("%s(%d,%d)", file, e.Line, e.Column)
	case e.EndLine == 0:
		return fmt.Sprintf("%s(%d,%d-%d)", file, e.Line, e.Column, e.EndColumn)
	case e.EndColumn == 0:
		return fmt.Sprintf("%s(%d-%d,%d)", file, e.Line, e.EndLine, e.Column)
	}
	return fmt.Sprintf("%s(%d,%d,%d,%d)", file, e.Line, e.Column, e.EndLine, e.EndColumn)
}

// placeOf returns the line that names the error's project, target and task, or no line if it has none.
func placeOf(e binlog.Error) []string {
	var parts []string
	if e.Project != "" {
		e.Project = names.Base(e.Project)
	}
	for _, part := range [][2]string{{"project", e.Project}, {"target", e.Target}, {"task", e.Task}} {
		if part[1] != "" {
			parts = append(parts, part[0]+" "+shown(part[1]))
		}
	}
	if parts == nil {
		return nil
	}
	return []string{logtext.Cut("  in "+strings.Join(parts, ", "), maxEvidenceBytes)}
}
