package digest

import (
	"bytes"
	"hash/fnv"
	"iter"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hlx-ci/hlx/internal/logtext"
)

type wordKind uint8

const (
	alarming wordKind = iota + 1 // says that something is wrong
	negating                     // does so before a word such as "found"
	passing
	warning
)

const longestWord = 16

var (
	wordKinds = map[string]wordKind{}
	// initials has, by length, a bit for each letter with which such a word starts. It spares most words the map.
	initials [longestWord + 1]uint32
)

func initialOf(c byte) uint32 { return 1 << (c & 0x1f) }

func init() {
	for kind, words := range map[wordKind]string{
		alarming: `error errors err erro errored fail fails failed failing failure failures fatal panic panicked exception traceback
			abort aborted aborting crash crashed segfault killed denied refused rejected forbidden cannot unable undefined unbound
			unresolved unknown unexpected expected wanted illegal invalid missing mismatch mismatched differ differs drift broken bad
			wrong violation violations violates problem problems offense offenses outdated stale exceeds exceeded unformatted
			reformat critical severe nok`,
		negating: "not no",
		passing:  "ok pass passed passing success succeeded successful successfully skip skipped",
		warning:  "warning warn warnings deprecated note info debug trace",
	} {
		for word := range strings.FieldsSeq(words) {
			wordKinds[word] = kind
			initials[len(word)] |= initialOf(word[0])
		}
	}
}

var (
	marks         = []string{"✗", "✘", "✖", "×", "❌", "✕", "⨯"}
	passMarks     = []string{"✓", "✔", "√", "✅"}
	negated       = regexp.MustCompile(`(?i)\b(?:not (?:ok|found|allowed|match|exist|formatted|up.to.date|met|pass)|no such|(?:could|does|did|must) not)\b`)
	position      = regexp.MustCompile(`(\w\.[a-zA-Z]\w{0,5}"?)(?::\[?\d+(?:[:,]\d+)*(?:-\d+)?\]?|\(\d+(?:,\d+)*\)|,? line \d+(?:, characters \d+-\d+)?|:line \d+)|^(?:##\[error\])?\s*\d+:\d+ `)
	versionInName = regexp.MustCompile(`(\w[/:@-]v?)\d+(?:\.\d+)+(?:[.-][A-Z]+\d*\b)?`) // of a plugin, or in the path of a dependency
	fileName      = regexp.MustCompile(`\w\.[a-z]\w{0,5}\b|\w/\w`)
	onlyNamesFile = regexp.MustCompile(`^\S+ \S+\.[a-z]\w{0,6}$`)
	progress      = regexp.MustCompile(`^\W*(?:[A-Z]\w+ing|CC|CXX|LD|RUN) |\d%`)
	failureSum    = regexp.MustCompile(`(?i)\b(\d+) (?:of \d+ )?(?:[a-z]+ )?(?:fail|error|problem|offen[sc]e|issue|violation|mismatch|broken|bad)|` +
		`\b(?:fail|error)[a-z]*[:=] *(\d+)(?:$|[,;)|]|  )`)
)

// words yields the runs of letters that stand alone, and are not part of a path or an identifier.
func words(text []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for start := 0; start < len(text); {
			end, all := start, byte(0)
			for ; end < len(text) && wordBytes[text[end]] != 0; end++ {
				all |= wordBytes[text[end]]
			}
			isFile := end+1 < len(text) && text[end] == '.' && wordBytes[text[end+1]] == 'a'
			if isPlain := all == 'a'; isPlain && !isFile && !yield(text[start:end]) {
				return
			}
			start = end + 1
		}
	}
}

// wordBytes is 'a' for a letter, and '_' for what joins letters into a name.
var wordBytes = func() (table [256]byte) {
	for c := byte('a'); c <= 'z'; c++ {
		table[c], table[c-'a'+'A'] = 'a', 'a'
	}
	for _, c := range []byte(`0123456789_/\-`) {
		table[c] = '_'
	}
	return table
}()

func kindOf(word []byte) wordKind {
	var lower [longestWord]byte
	switch isType := word[0] <= 'Z' && len(word) > len("Error"); {
	case isType && (bytes.HasSuffix(word, []byte("Error")) || bytes.HasSuffix(word, []byte("Exception"))):
		return alarming
	case len(word) > longestWord || initials[len(word)]&initialOf(word[0]) == 0:
		return 0
	}
	for i, c := range word {
		lower[i] = c | 0x20
	}
	return wordKinds[string(lower[:len(word)])]
}

func hasAny(text []byte, parts []string) bool {
	const firstByte = 0xe2 // of every mark but one
	return (bytes.IndexByte(text, firstByte) >= 0 || bytes.Contains(text, []byte("×"))) &&
		slices.ContainsFunc(parts, func(part string) bool { return bytes.Contains(text, []byte(part)) })
}

// A tone is what a line seems to report.
type tone int

const (
	neutral tone = iota
	reportsPass
	reportsWarning
	reportsError
)

// toneOf goes by the first word that says anything, since the rest may be a test's title or a warning's text.
func toneOf(text []byte) tone {
	first, isAlarming := wordKind(0), false
	for word := range words(text) {
		kind := kindOf(word)
		if kind == negating {
			if kind = 0; negated.Match(text) {
				kind = alarming
			}
		}
		if isAlarming = isAlarming || kind == alarming; first == 0 {
			first = kind
		}
	}
	if first == 0 && !slices.ContainsFunc(text, func(c byte) bool { return c > 0x7f || c == ':' || c == '(' }) {
		return toneOfDiff(text)
	}
	count, isSum := 0, false
	if isAlarming {
		count, isSum = countIn(string(text))
	}
	switch {
	case hasAny(text, passMarks) && count == 0, isSum && count == 0, bytes.HasPrefix(text, []byte("ok ")):
		return reportsPass
	case hasAny(text, marks), count > 0, first == alarming && !endsInPass(text):
		return reportsError
	case first == warning && bytes.Count(text, []byte(" ")) == 1 && onlyNamesFile.Match(text):
		return reportsError // a formatter lists the files that it rejects
	case first == warning:
		return reportsWarning
	case first != 0:
		return reportsPass
	case startsWithPosition(text):
		return reportsError
	}
	return neutral
}

func toneOfDiff(text []byte) tone {
	if bytes.HasPrefix(text, []byte("diff --git ")) || bytes.HasPrefix(text, []byte("+++ ")) {
		return reportsError
	}
	return neutral
}

var passAtEnd = regexp.MustCompile(`(?:\. ok|\b(?:OK|PASS|PASSED|Passed|SKIPPED)\]?)(?: +[\[(]? *[\d.]+ ?\S*[\])]?)?$`)

func endsInPass(text []byte) bool { return passAtEnd.Match(text) }

var stopped = regexp.MustCompile(`\S \.+ SKIPPED$|^!+ (?:stopping after \d+ failure|Interrupted: )`)

// saysStopped knows Maven's line for a module that it left out, and pytest's for the rest of its tests.
func saysStopped(text []byte) bool {
	return (bytes.HasPrefix(text, []byte("[INFO] ")) && bytes.HasSuffix(text, []byte(" SKIPPED")) || bytes.HasPrefix(text, []byte("!!"))) && stopped.Match(text)
}

// startsWithPosition is true of what linters print, often with no word for an error.
func startsWithPosition(text []byte) bool {
	field, _, _ := bytes.Cut(text, []byte(" "))
	isLinkOrFrame := bytes.Contains(field, []byte("://")) || bytes.HasPrefix(field, []byte("\t"))
	return bytes.ContainsAny(field, ":(") && !isLinkOrFrame && position.Match(field)
}

// countIn returns how many failures a line such as "3 failed, 209 passed" counts.
func countIn(text string) (count int, isSum bool) {
	if position.MatchString(text) {
		return 0, false
	}
	for _, m := range failureSum.FindAllStringSubmatch(text, -1) {
		n, _ := strconv.Atoi(m[1] + m[2])
		count, isSum = max(count, n), true
	}
	return count, isSum
}

// hashOf is equal for a line in two runs, even if a position or a tool's version in it has moved. It keeps values, unless told otherwise.
func hashOf(text string, keepValues bool) uint64 {
	masked := logtext.Stable(versionInName.ReplaceAllString(position.ReplaceAllString(text, "$1"), "$1"))
	if !keepValues {
		masked = strings.ReplaceAll(logtext.WithoutDigits(masked), "s", "") // "1 error" is "2 errors"
	}
	h := fnv.New64a()
	h.Write([]byte(masked))
	return h.Sum64()
}
