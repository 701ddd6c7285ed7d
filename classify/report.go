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
	name = pytestName(qualify(strings.Join(strings.Fields(logtext.Clean(name)), " "), trace), trace)
	// pytest's stack has the whole error, and other runners leave it there under a placeholder.
	if pytestError(trace) >= 0 || isPlaceholder(said) && errorLine(trace) >= 0 {
		said, trace = trace, nil
	}
	firstLine, whole, assertion, at := "", "", "", errorLine(said)
	if at >= 0 {
		firstLine, whole, assertion = said[at].words(), wholeError(slices.Concat(said[at:], causesIn(trace)))+saidEarlier(said[:at]), failedAssertion(said, at)
	}
	var quoted []*rule
	for _, l := range said {
		if r := logRules().match(l.Line); r != nil {
			quoted = append(quoted, r)
		}
	}
	f := Finding{
		Category:  refine(TestFailure, quoted),
		Signature: testSignature(name, signatureOfError(whole, assertion)),
		Title:     cmp.Or(titleOf(name), titleOf(firstLine), "A test with no name failed"),
		Test:      logtext.Cut(name, maxTestNameBytes),
		Count:     1,
		Message:   logtext.Cut(whole, maxMessageBytes),
		Evidence:  evidence(withoutSurroundingSource(withoutGoLibraryFrames(slices.Concat(said[evidenceStart(said, at):], trace)))),
	}
	if trace == nil && at >= 0 {
		f.File, f.Line = innermostPosition(said, at)
	} else if stack := slices.Concat(trace, said); len(stack) > 0 {
		f.File, f.Line = innermostPosition(withoutForeignFrames(stack, name), 0)
	}
	f.File = inFolder(packageFolder(groups(goTestName(), name)["scope"]), logtext.Cut(fromRoot(f.File), maxEvidenceBytes))
	return f
}

func evidenceStart(said []Line, errorAt int) int {
	if errorAt > evidenceLead {
		return errorAt
	}
	return 0
}

// causesIn returns the lines of a stack that name a wrapped error.
func causesIn(trace []Line) []Line {
	return slices.DeleteFunc(slices.Clone(trace), func(l Line) bool { return !namesCause(l.words()) })
}

func isPlaceholder(message []Line) bool {
	return len(message) == 0 || len(message) == 1 && slices.Contains([]string{"failed", "failure", "error", "test failed"}, strings.ToLower(message[0].words()))
}

// RunError describes an error that a report gives for the whole run, such as
// "Test host process crashed". Text that no rule knows is [Unknown].
func RunError(text string) Finding {
	// Reading cleaned text from memory fails only on its size.
	result, err := Log(context.Background(), strings.NewReader(logtext.Clean(text)), nil)
	if err == nil && len(result.Failures) > 0 {
		return result.Failures[0]
	}
	shown := evidence(splitLines(text))
	first := "The test run reported an error"
	if len(shown) > 0 {
		first = shown[0]
	}
	return Finding{
		Category:  Unknown,
		Signature: signature("run", logtext.Stable(strings.Join(shown, "\n"))),
		Title:     titleOf(first),
		Count:     1,
		Evidence:  shown,
	}
}

// splitLines keeps the start and the end of a text, as a log's block would be kept.
func splitLines(text string) []Line {
	all := strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' })
	if len(all) > maxBlockLines {
		all = slices.Delete(all, maxBlockLines/2, len(all)-maxBlockLines/2)
	}
	var kept []Line
	for i, line := range all {
		kept = append(kept, keep(i+1, trimLine([]byte(line))))
	}
	return kept
}
