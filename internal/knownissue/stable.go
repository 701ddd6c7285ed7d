package knownissue

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/logtext"
)

const (
	maxLineBytes  = 1000 // of which pieces are looked for
	maxPieceBytes = 200
)

func lazyRegexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

var (
	// A token is a colour code, a word, or one other character that is no space.
	token = lazyRegexp(`\x1b\[[0-9;?]*[A-Za-z]|[\pL\pN]+|\S`)
	// A signature may hold these, but a rule has to outlast edits, and to match text that was never masked or cut.
	fleeting = lazyRegexp(`\*\*\*|\w*…|[\x{2400}-\x{2426}\x{FFFD}]|^\s*\d+\) |^\s*#\d+ |\b[[:xdigit:]]*\d{5,}[[:xdigit:]]*\b|\b0x[[:xdigit:]]+|` +
		`:line \d+|, line \d+|\(\d+,\d+(?:,\d+,\d+)?\)|:\[\d+,\d+\]|\b(?:\d+\.){3}\d+\b|\b[[:xdigit:]]{8}(?:-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}\b|` +
		`^\s*\d+:\d+ |\b\d{1,3}(?:,\d{3}){2,}\b|\b[\d.]+ ?[kKMG]i?B\b|(?:/tmp/|/var/folders/|\\Temp\\|/_temp/)[^\s'":]*`)
	positionOrPort = lazyRegexp(`([\pL\]]):\d+(?::\d+)?\b`)
	// A ruler's length depends on the terminal.
	ruler = lazyRegexp(`^[_=⎯─-]{3,}([_=⎯─-] )|( [_=⎯─-])[_=⎯─-]{3,}$`)
)

// piecesOf returns the stretches of a raw line that will be the same in another run. said is the part of the line that
// matters, as it is shown, and others are what the same cause said elsewhere. Each piece is in the raw line byte for
// byte, since the service strips neither times nor colours.
func piecesOf(raw, said string, others ...string) (pieces []string) {
	raw = raw[:min(len(raw), 2*maxLineBytes)]
	spans := token().FindAllStringIndex(raw, -1)
	words := lists.Map(spans, func(span []int) string { return raw[span[0]:span[1]] })
	varies := make([]bool, len(words))
	for _, text := range append([]string{said}, others...) {
		for i, isShared := range shared(words, stableTokens(text)) {
			varies[i] = varies[i] || !isShared
		}
	}
	for first := 0; first < len(words); first++ {
		last := first
		for !varies[first] && last+1 < len(words) && !varies[last+1] && spans[last+1][1]-spans[first][0] <= maxPieceBytes {
			last++
		}
		piece := ruler().ReplaceAllString(raw[spans[first][0]:spans[last][1]], "$1$2")
		if !varies[first] && strings.ContainsFunc(piece, isAlphanumeric) && len(piece) <= maxPieceBytes && logtext.Clean(piece) == piece {
			pieces = append(pieces, piece)
		}
		first = last
	}
	return pieces
}

func isAlphanumeric(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

func stableTokens(said string) []string {
	const hole = "\x00" // is like no token of a log
	said = logtext.Cut(said, maxLineBytes)
	// Both see the whole line, since each goes by what surrounds a word.
	bySignature := token().FindAllString(logtext.Stable(said), -1)
	byRule := token().FindAllString(positionOrPort().ReplaceAllString(fleeting().ReplaceAllString(said, hole), "$1:"+hole), -1)
	var both []string
	for i, isShared := range shared(byRule, bySignature) {
		if isShared {
			both = append(both, byRule[i])
		}
	}
	return both
}

// shared says which of the tokens are in a longest sequence that the others have too.
// Of several it takes the last, since what a runner adds to a line comes before it.
func shared(tokens, others []string) []bool {
	longest := make([][]int16, len(tokens)+1)
	longest[0] = make([]int16, len(others)+1)
	for i, t := range tokens {
		longest[i+1] = slices.Clone(longest[i])
		for j, other := range others {
			if longest[i+1][j+1] = max(longest[i][j+1], longest[i+1][j]); t == other {
				longest[i+1][j+1] = longest[i][j] + 1
			}
		}
	}
	isShared := make([]bool, len(tokens))
	for i, j := len(tokens), len(others); i > 0 && j > 0; {
		switch {
		case tokens[i-1] == others[j-1]:
			isShared[i-1] = true
			i, j = i-1, j-1
		case longest[i-1][j] >= longest[i][j-1]:
			i--
		default:
			j--
		}
	}
	return isShared
}

// patternOf matches the pieces in their order. It ends at a word's end, so that "got 3" is not found in "got 30".
func patternOf(pieces []string) string {
	pattern := strings.Join(lists.Map(pieces, regexp.QuoteMeta), ".*")
	if last := pattern[len(pattern)-1]; last < unicode.MaxASCII && isAlphanumeric(rune(last)) {
		pattern += `\b`
	}
	return pattern
}
