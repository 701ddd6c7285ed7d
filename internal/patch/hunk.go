package patch

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/internal/lists"
)

// Hunk returns the hunk with the edit that is nearest to a line of the new file, as a unified diff has it.
// Of a hunk with more than maxLines it returns those around that line, under a header that counts only them.
func (f *File) Hunk(number, maxLines int) []string {
	at, distance := -1, func(l line) int { return max(l.number-number, number-l.number) }
	for i, l := range f.lines {
		if l.mark != ' ' && (at < 0 || distance(l) < distance(f.lines[at])) {
			at = i
		}
	}
	if at < 0 || maxLines <= 0 {
		return nil
	}
	start, end := at, len(f.lines)
	for !f.lines[start].startsHunk {
		start--
	}
	if next := slices.IndexFunc(f.lines[at+1:], func(l line) bool { return l.startsHunk }); next >= 0 {
		end = at + 1 + next
	}
	start = max(start, min(at-maxLines/2, end-maxLines))
	shown := f.lines[start:min(end, start+maxLines)]
	side := func(first int, otherMark byte) string {
		count := lists.Count(shown, func(l line) bool { return l.mark != otherMark })
		// A side with no lines gives the number of the line before.
		return fmt.Sprint(first-1+min(count, 1), ",", count)
	}
	header := fmt.Sprintf("@@ -%s +%s @@ %s", side(shown[0].old, '+'), side(shown[0].number, '-'), shown[0].section)
	return append([]string{strings.TrimSpace(header)}, lists.Map(shown, func(l line) string { return strings.TrimRight(l.raw, "\r\n") })...)
}
