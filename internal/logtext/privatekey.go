package logtext

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A private key's lines look like any other base64, so they are known by the BEGIN or END
// line near them. Either will do, since a tail lacks the first and a cut message the second.
const (
	keyHint = "VATE KEY" // starts with a rare letter, which makes it quick to find
	// Tools wrap a key at 64 to 76 characters.
	minKeyLine = 60
	// maxKeyGap is room between two of its lines for timestamps, headers and another program's output.
	maxKeyGap = 512
)

var keyMarker = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`-----(BEGIN|END) [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----`)
})

type span struct{ start, end int }

// maskKeys masks the bodies of PEM private keys. It keeps every line, and what is printed around the key on it.
func maskKeys(s string) string {
	if !strings.Contains(s, keyHint) {
		return s
	}
	var masked strings.Builder
	from, afterBegin := 0, false
	for _, marker := range keyMarker().FindAllStringSubmatchIndex(s, -1) {
		isBegin := s[marker[2]:marker[3]] == "BEGIN"
		writeMasked(&masked, s[from:marker[0]], afterBegin, !isBegin)
		masked.WriteString(s[marker[0]:marker[1]])
		from, afterBegin = marker[1], isBegin
	}
	writeMasked(&masked, s[from:], afterBegin, false)
	return masked.String()
}

// writeMasked writes text, which holds no marker, without the lines of a key that it starts or ends with.
func writeMasked(masked *strings.Builder, text string, afterBegin, beforeEnd bool) {
	if !afterBegin && !beforeEnd {
		masked.WriteString(text)
		return
	}
	lines := fullLines(text)
	first, last := 0, len(lines) // lines[first:last] are too far from both markers
	for at := 0; afterBegin && first < last && lines[first].start-at <= maxKeyGap; first++ {
		at = lines[first].end
	}
	for at := len(text); beforeEnd && first < last && at-lines[last-1].end <= maxKeyGap; last-- {
		at = lines[last-1].start
	}
	secret := slices.Delete(lines, first, last)
	if beforeEnd {
		secret = append(secret, shortLines(text, secret)...)
	}
	from := 0
	for _, word := range secret {
		masked.WriteString(text[from:word.start])
		masked.WriteString(mask)
		from = word.end
	}
	masked.WriteString(text[from:])
}

// fullLines finds the words that could each be a full line of a key, or several.
func fullLines(text string) []span {
	return slices.DeleteFunc(base64Words(text, 0, len(text)), func(word span) bool {
		return word.end-word.start < minKeyLine || !looksRandom(text[word.start:word.end])
	})
}

// shortLines finds the rest of a key, between its full lines and the END marker that follows text.
func shortLines(text string, full []span) (short []span) {
	from := max(len(text)-maxKeyGap, 0)
	followsKey := len(full) > 0 && full[len(full)-1].end >= from
	if followsKey {
		from = full[len(full)-1].end
	}
	rest := text[from:]
	// Where there are several lines, the marker's own holds only its prefix, and a full line's only its suffix.
	if end := strings.LastIndexByte(rest, '\n'); end >= 0 {
		if rest = rest[:end+1]; followsKey {
			skipped := strings.IndexByte(rest, '\n') + 1
			from, rest = from+skipped, rest[skipped:]
		}
	}
	for line := range strings.Lines(rest) {
		if words := base64Words(text, from, from+len(line)); len(words) > 0 {
			const enoughToTell = 16
			word := words[len(words)-1]
			if followsKey || word.end-word.start >= enoughToTell && looksRandom(text[word.start:word.end]) {
				short = append(short, word)
			}
		}
		from += len(line)
	}
	return short
}

// isBase64 takes a backslash too, so that a key on one line with \n, \/ or \u002B is one word.
func isBase64(c byte) bool {
	return isLetterOrDigit(c) || c == '+' || c == '/' || c == '=' || c == '\\'
}

func isLetterOrDigit(c byte) bool {
	return '0' <= c && c <= '9' || 'a' <= lowerASCII(c) && lowerASCII(c) <= 'z'
}

// base64Words finds the runs of base64 in text[from:to]. It leaves out the escapes
// that end one, so that masking it keeps a JSON string whole, and a lone "+", which joins strings.
func base64Words(text string, from, to int) (words []span) {
	for at := from; at < to; at++ {
		start := at
		for at < to && isBase64(text[at]) {
			at++
		}
		if word := withoutLastEscapes(text[start:at]); word != "" && word != "+" {
			words = append(words, span{start, start + len(word)})
		}
	}
	return words
}

func withoutLastEscapes(word string) string {
	for {
		shorter := strings.TrimSuffix(strings.TrimSuffix(strings.TrimSuffix(word, `\n`), `\r`), `\`)
		if shorter == word {
			return word
		}
		word = shorter
	}
}

// looksRandom tells base64, of which two fifths is lower case, from a path or a
// name, which is mostly that, and from a hash, which has only one case.
func looksRandom(word string) bool {
	lower, upper := 0, 0
	for _, c := range []byte(word) {
		if 'a' <= c && c <= 'z' {
			lower++
		} else if 'A' <= c && c <= 'Z' {
			upper++
		}
	}
	return lower > 0 && upper > 0 && 3*lower <= 2*len(word)
}

// endOutsideKey returns where to end a block of whole lines so that no key is split between two blocks.
func endOutsideKey(block []byte) int {
	end := len(block)
	for at := end; at > 0 && end-at <= maxKeyGap; {
		start := bytes.LastIndexByte(block[:at-1], '\n') + 1
		if line := string(block[start:at]); strings.Contains(line, keyHint) || len(fullLines(line)) > 0 {
			end = start
		}
		if at = start; end == 0 || len(block)-end > lineMargin {
			return len(block) // no key is that long
		}
	}
	return end
}

// maskKeysInBlock masks while a key's lines are still together: readers of a block clean one line at a time.
func maskKeysInBlock(block []byte) []byte {
	if !bytes.Contains(block, []byte(keyHint)) {
		return block
	}
	return []byte(maskKeys(string(block)))
}
