// Package logtext cleans, tails and searches the untrusted text that CI prints.
//
// Streams are read once, in blocks, so memory does not grow with the log. Every
// line that a function here returns is safe to show: see [Clean].
package logtext

import (
	"bytes"
	"encoding/binary"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	ellipsis = "…"
	escape   = 0x1b
	bell     = 0x07

	// MaxLineBytes bounds each line that [Search] and [Tail] return.
	MaxLineBytes = 2000
)

// Clean makes untrusted text safe to show. It removes terminal escape sequences,
// turns CRLF into LF, replaces other control characters and invalid UTF-8 with
// visible symbols, and masks well-known shapes of secret with "***".
// Cleaning twice changes nothing more.
func Clean(s string) string {
	if !isPlainASCII(s) {
		// Escapes go first, so that a colour code cannot hide a secret by splitting it.
		if strings.IndexByte(s, escape) >= 0 {
			s = string(stripEscapes([]byte(s)))
		}
		s = makeInert(s)
	}
	return maskSecrets(s)
}

// Field makes a name or a short message fit for a result.
func Field(s string) string { return Cut(Clean(s), 1000) }

// OneLine is [Clean] for text that must stay on one line.
func OneLine(s string) string { return strings.ReplaceAll(Clean(s), "\n", " ") }

// Cut shortens s to at most maxBytes, at a rune boundary and ending in "…".
// Clean first: a secret that was cut in half may no longer be recognised.
func Cut(s string, maxBytes int) string {
	if len(s) <= maxBytes {
		return s
	}
	if maxBytes < len(ellipsis) {
		return ""
	}
	return s[:runeStart(s, maxBytes-len(ellipsis))] + ellipsis
}

// show is the form in which a line of a stream is returned.
func show(line []byte) string {
	return Cut(Clean(string(line)), MaxLineBytes)
}

func runeStart(s string, i int) int {
	for i > 0 && !utf8.RuneStart(s[i]) {
		i--
	}
	return i
}

func isPlainASCII(s string) bool {
	for len(s) >= wordBytes {
		// A byte outside the printable range sets its top bit in one of these.
		w := binary.LittleEndian.Uint64([]byte(s[:wordBytes]))
		if (w|(w+eachByte)|(w-' '*eachByte))&topBits != 0 {
			break
		}
		s = s[wordBytes:]
	}
	for i := range len(s) {
		if c := s[i]; (c < ' ' || c > '~') && c != '\n' && c != '\t' {
			return false
		}
	}
	return true
}

func makeInert(s string) string {
	if strings.Contains(s, "\r\n") {
		lines := strings.Split(s, "\n")
		for i := range len(lines) - 1 {
			lines[i] = strings.TrimRight(lines[i], "\r")
		}
		s = strings.Join(lines, "\n")
	}
	// Map also replaces each invalid byte with U+FFFD.
	return strings.Map(inert, s)
}

func inert(r rune) rune {
	const firstTag, lastTag = 0xE0000, 0xE007F // invisible copies of ASCII
	switch {
	case r == '\n' || r == '\t':
		return r
	case r < ' ':
		return '␀' + r
	case r < 0x7f:
		return r
	case r == 0x7f:
		return '␡'
	case r <= 0x9f, unicode.Is(unicode.Bidi_Control, r), firstTag <= r && r <= lastTag:
		return utf8.RuneError
	}
	return r
}

// stripEscapes removes complete escape sequences from text, in place. Unlike a
// terminal, it never lets an unterminated one swallow the text that follows.
func stripEscapes(text []byte) []byte {
	first := bytes.IndexByte(text, escape)
	if first < 0 {
		return text
	}
	kept := first
	for at := first; at < len(text); {
		if size := sequenceLength(text[at:]); size > 0 {
			at += size
		} else {
			text[kept] = escape
			kept, at = kept+1, at+1
		}
		// Colour codes come in bursts, and a short gap is not worth two calls.
		const shortGap = 8
		for end := min(at+shortGap, len(text)); at < end && text[at] != escape; kept, at = kept+1, at+1 {
			text[kept] = text[at]
		}
		if at < len(text) && text[at] != escape {
			gap := bytes.IndexByte(text[at:], escape)
			if gap < 0 {
				gap = len(text) - at
			}
			kept, at = kept+copy(text[kept:], text[at:at+gap]), at+gap
		}
	}
	return text[:kept]
}

// sequenceLength measures the ECMA-48 sequence that starts s, or returns 0.
func sequenceLength(s []byte) int {
	if len(s) < 2 {
		return 0
	}
	i, lowestFinal := 1, byte('0')
	switch s[1] {
	case ']', 'P', 'X', '^', '_':
		return controlStringLength(s)
	case '[':
		for i = 2; i < len(s) && '0' <= s[i] && s[i] <= '?'; i++ {
		}
		lowestFinal = '@'
	}
	for i < len(s) && ' ' <= s[i] && s[i] <= '/' {
		i++
	}
	if i < len(s) && lowestFinal <= s[i] && s[i] <= '~' {
		return i + 1
	}
	return 0
}

func controlStringLength(s []byte) int {
	for i := 2; i < len(s) && s[i] != '\n'; i++ {
		switch {
		case s[i] == bell:
			return i + 1
		case s[i] == escape && i+1 < len(s) && s[i+1] == '\\':
			return i + 2
		case s[i] == escape:
			return 0
		}
	}
	return 0
}

func lowerASCII(c byte) byte {
	if 'A' <= c && c <= 'Z' {
		return c + 'a' - 'A'
	}
	return c
}
