package local

import (
	"bytes"
	"cmp"
	"regexp"
	"strings"

	"github.com/hlx-ci/hlx/internal/logtext"
)

// A run view is the output of `gh run view --log` or `--log-failed`. Each line starts with a label:
// the job, a tab, the step and a tab. The runner's time follows, except in the later lines of a message.
var labelled = regexp.MustCompile(`^([^\t\n]+\t[^\t\n]*\t)\x{FEFF}?\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z`)

// isRunView allows for a few lines before the first label, and is false of a table that has a column of times.
func isRunView(start []byte) bool {
	const maxLinesBefore, runnerFraction = 20, len(".1234567")
	before := 0
	for line := range bytes.Lines(start) {
		// A job's own log may quote a run view.
		if stamp.Match(line) || before == maxLinesBefore {
			break
		}
		if m := labelled.FindSubmatch(line); m != nil {
			return len(m[2]) == runnerFraction || bytes.Contains(start, commandStart)
		}
		before++
	}
	return false
}

// labelOf returns nil unless the first line has a label and a time.
func labelOf(lines []byte) []byte {
	if m := labelled.FindSubmatch(lines); m != nil {
		return m[1]
	}
	return nil
}

// takeLabelled moves lines to taken, without their label, until one has another.
func takeLabelled(taken, lines, label []byte) (_, rest []byte) {
	for line := range bytes.Lines(lines) {
		text, isOwn := bytes.CutPrefix(line, label)
		if (!isOwn || label == nil) && labelOf(line) != nil {
			break
		}
		taken = append(taken, bytes.TrimPrefix(text, []byte("\uFEFF"))...)
		lines = lines[len(line):]
	}
	return taken, lines
}

func jobOf(label []byte) string {
	job, _, _ := strings.Cut(string(label), "\t")
	return cmp.Or(logtext.Field(strings.Trim(job, " \uFEFF")), "(no name)")
}

// hasStep is false where gh had only the log of the whole job.
func hasStep(label []byte) bool { return !bytes.HasSuffix(label, []byte("\tUNKNOWN STEP\t")) }
