package classify

import (
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/internal/logtext"
)

const (
	maxEvidenceLines = 8
	maxEvidenceBytes = 300
	// evidenceLead is how many lines may come before the error's own.
	evidenceLead = 4
)

// condense orders a block for a reader with little room: the header, the error
// on the given line and what surrounds it, then the rest from the top.
func condense(block []Line, at int) []Line {
	const lead, follow, keptLines = 4, 8, 48
	if at > lead {
		end := min(at+follow, len(block))
		block = slices.Concat(block[:1], block[at:end], block[at-lead:at], block[1:at-lead], block[end:])
	}
	return block[:min(len(block), keptLines)]
}

func evidenceOf(e *event) []string {
	const lead = evidenceLead
	block, at := e.block, e.messageAt
	switch {
	case e.isTest() && at > lead && isFrame(block[at-2].Line) && at > bodyStart(e)+1:
		block = slices.Concat(block[at:at+1], block[at-2:at])
	case e.isTest() && at > lead:
		block = block[at:]
	case e.isTest() && at > 0 && e.rule.naming != byNumber:
		// The title already names the test.
		block = block[bodyStart(e):]
	case at > lead:
		// Of a traceback, the exception and the innermost frame.
		from := at - 1
		for from > 1 && !isFrame(block[from].Line) {
			from--
		}
		block = slices.Concat(block[at:at+1], block[from:at])
	}
	if e.isTest() {
		block = withoutSurroundingSource(block)
	} else if e.rule.naming == byPackage {
		block = withoutGoLibraryFrames(block)
	}
	if block = withRootCause(block); e.around.fields["group"] != "" {
		return evidence(block)
	}
	return evidence(slices.Concat(e.around.heading, block))
}

// withRootCause cuts a stack short where it would leave no room for the exception that began it all.
func withRootCause(block []Line) []Line {
	const outerLines = maxEvidenceLines - 2
	for i := len(block) - 1; i > outerLines; i-- {
		if strings.Contains(block[i].Line, "Caused by: ") {
			return slices.Concat(block[:outerLines], block[i:])
		}
	}
	return block
}

// withoutGoLibraryFrames drops the runtime's frames, each of which is a function and its position.
func withoutGoLibraryFrames(block []Line) (kept []Line) {
	for _, l := range block {
		if file, _ := positionIn(l.words()); len(kept) > 1 && strings.HasSuffix(file, ".go") && isAbsolute(file) && isLibrary(file) {
			kept = kept[:len(kept)-1]
		} else if kept = append(kept, l); len(kept) > 2*maxEvidenceLines {
			break
		}
	}
	return kept
}

// withoutSurroundingSource keeps of a source excerpt only the line that it points at.
func withoutSurroundingSource(block []Line) (kept []Line) {
	for i, l := range block {
		isSource := strings.Contains(l.Line, "|") && isDigit((l.words() + " ")[0]) && excerptLine().MatchString(l.words())
		if !isSource || i+1 < len(block) && strings.HasPrefix(block[i+1].words(), "|") {
			kept = append(kept, l)
		}
	}
	return kept
}

var isEmptyLabel = lazyMatcher(`^\w+\.go:\d+:$|^from \S.* \(.*\|\w+\)$|^\[gw\d+\] \w+ -- |^stack backtrace:$|^Error Trace:|^\|$|^=== (?:RUN|PAUSE|CONT|NAME) `)

// evidence returns the first lines that say something. They keep their indentation
// relative to each other, so that carets and diffs line up.
func evidence(lines []Line) []string {
	shown := make([]string, 0, maxEvidenceLines)
	margin := maxReadBytes
	for _, l := range lines {
		if len(shown) == maxEvidenceLines {
			break
		}
		text := content(l.Line)
		words := strings.TrimSpace(text)
		if l.isMarkup() && !isUnderline(words) || isBanner(words) || isEmptyLabel(words) || len(shown) > 0 && last(shown) == text {
			continue
		}
		shown, margin = append(shown, text), min(margin, indentOf(text))
	}
	for i, text := range shown {
		if i == 0 {
			text = strings.TrimSpace(text)
		} else {
			text = text[margin:]
		}
		shown[i] = logtext.Cut(text, maxEvidenceBytes)
	}
	return append([]string(nil), shown...)
}

// isUnderline recognises the tildes that a compiler puts under a piece of source.
func isUnderline(words string) bool {
	return words != "" && strings.Trim(words, "~") == "" && len(words) < 40
}
