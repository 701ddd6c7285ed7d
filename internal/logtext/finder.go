package logtext

import (
	"bytes"
	"regexp"
	"strings"
	"unicode/utf8"
)

// A finder locates a literal in any case. For an ASCII literal it jumps between
// occurrences of the literal's rarest byte, which bytes.IndexByte finds with
// vector instructions. Other literals need Unicode case folding, and use regexp.
type finder struct {
	lower   []byte
	folding *regexp.Regexp
	rare    int // index in lower; negative until text has been sampled

	text []byte
	// The next rare byte in each case, remembered so that the rarer case is not
	// looked for again at every occurrence of the other.
	nextLower, nextUpper int
}

func newFinder(literal string) *finder {
	f := &finder{lower: []byte(literal), rare: -1}
	for i, c := range f.lower {
		if c >= utf8.RuneSelf {
			valid := strings.Map(func(r rune) rune { return r }, literal)
			return &finder{folding: regexp.MustCompile("(?i)" + regexp.QuoteMeta(valid))}
		}
		f.lower[i] = lowerASCII(c)
	}
	return f
}

// first returns the offset of the first match in text, or -1.
func (f *finder) first(text []byte) int {
	f.reset(text)
	return f.next(0)
}

func (f *finder) reset(text []byte) {
	f.text, f.nextLower, f.nextUpper = text, -1, -1
	if f.rare >= 0 || f.folding != nil {
		return
	}
	var seen [256]int
	for _, c := range text[:min(len(text), 64<<10)] {
		seen[lowerASCII(c)]++
	}
	f.rare = 0
	for i, c := range f.lower {
		if seen[c] < seen[f.lower[f.rare]] {
			f.rare = i
		}
	}
}

// next returns the offset of the first match at or after from, or -1.
// Between resets, from must not decrease.
func (f *finder) next(from int) int {
	if f.folding != nil {
		if at := f.folding.FindIndex(f.text[from:]); at != nil {
			return from + at[0]
		}
		return -1
	}
	c := f.lower[f.rare]
	if c < 'a' || c > 'z' {
		f.nextUpper = len(f.text)
	}
	for at := from + f.rare; at < len(f.text); at++ {
		if f.nextLower < at {
			f.nextLower = f.indexFrom(at, c)
		}
		if f.nextUpper < at {
			f.nextUpper = f.indexFrom(at, c-'a'+'A')
		}
		at = min(f.nextLower, f.nextUpper)
		if f.matchesAt(at - f.rare) {
			return at - f.rare
		}
	}
	return -1
}

func (f *finder) indexFrom(from int, c byte) int {
	if i := bytes.IndexByte(f.text[from:], c); i >= 0 {
		return from + i
	}
	return len(f.text)
}

func (f *finder) matchesAt(start int) bool {
	if start+len(f.lower) > len(f.text) {
		return false
	}
	for i, c := range f.lower {
		if lowerASCII(f.text[start+i]) != c {
			return false
		}
	}
	return true
}
