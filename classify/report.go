package classify

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/internal/logtext"
)

// Test describes a failed test from a report. The signature is the one that
// [Log] gives the same failure as printed by xUnit's console runner, VSTest or
// Microsoft.Testing.Platform.
func Test(name, message, stackTrace string) Finding {
	said, trace := splitLines(message), splitLines(stackTrace)
	name = qualify(strings.Join(strings.Fields(logtext.Clean(name)), " "), trace)

	firstLine := ""
	if i := errorLine(said); i >= 0 {
		firstLine = said[i].words()
	}
	var quoted []*rule
	for _, l := range said {
		if r := logRules().match(l.Line); r != nil {
			quoted = append(quoted, r)
		}
	}
	f := Finding{
		Category:  refine(TestFailure, quoted),
		Signature: testSignature(name, firstLine),
		Title:     cmp.Or(titleOf(name), titleOf(firstLine), "A test with no name failed"),
		Test:      logtext.Cut(name, maxTestNameBytes),
		Count:     1,
		Evidence:  evidence(slices.Concat(said, trace)),
	}
	f.File, f.Line = firstPosition(slices.Concat(trace, said))
	return f
}

// RunError describes an error that a report gives for the whole run, such as
// "Test host process crashed". Text that no rule knows is [Unknown].
func RunError(text string) Finding {
	// Reading cleaned text from memory fails only on its size.
	result, err := Log(context.Background(), strings.NewReader(logtext.Clean(text)), nil)
	if err == nil && len(result.Findings) > 0 {
		return result.Findings[0]
	}
	shown := evidence(splitLines(text))
	first := "The test run reported an error"
	if len(shown) > 0 {
		first = shown[0]
	}
	return Finding{
		Category:  Unknown,
		Signature: signature("run", normalize(first, foldNames)),
		Title:     titleOf(first),
		Count:     1,
		Evidence:  shown,
	}
}

// splitLines keeps the start of a text as a log's block would be kept.
func splitLines(text string) []Line {
	var kept []Line
	for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
		if kept = append(kept, keep(len(kept)+1, trimLine([]byte(line)))); len(kept) == maxBlockLines {
			break
		}
	}
	return kept
}
