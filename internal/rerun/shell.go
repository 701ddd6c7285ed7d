package rerun

import (
	"regexp"
	"strings"

	"github.com/hlx-ci/hlx/internal/lists"
)

var plainWord = regexp.MustCompile(`^[\w./:-][\w./:=+,@-]*$`)

// quote makes one word of any text. People paste commands into fish too, where \\ and \'
// are escapes even between single quotes, so those are written outside them.
func quote(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	var b strings.Builder
	b.WriteByte('\'')
	for i := range len(word) {
		isEscapeInFish := word[i] == '\\' && (i+1 == len(word) || word[i+1] == '\\' || word[i+1] == '\'')
		if word[i] == '\'' || isEscapeInFish {
			b.WriteString(`'\` + word[i:i+1] + `'`)
		} else {
			b.WriteByte(word[i])
		}
	}
	return b.String() + "'"
}

func join(words []string) string { return strings.Join(lists.Map(words, quote), " ") }

// sequence runs every command, and fails if any does. Neither ; nor && does both.
func sequence(commands []string) string {
	if len(commands) < 2 {
		return strings.Join(commands, "")
	}
	return "(s=0; " + strings.Join(commands, " || s=1; ") + " || s=1; exit $s)"
}
