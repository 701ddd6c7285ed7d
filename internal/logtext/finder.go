package logtext

import (
	"cmp"
	"encoding/binary"
	"math/bits"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	wordBytes    = 8
	eachByte     = 0x0101010101010101
	topBits      = 0x80 * eachByte
	comparedBits = 0x5f * eachByte // all but the top bit and the one that tells case
)

// A finder locates a literal in any case. For an ASCII literal it tests eight
// places at a time for the literal's two rarest bytes: jumping between
// occurrences of one byte is slow for a word such as "error", which has no rare one.
// Other literals need Unicode case folding, and use regexp.
type finder struct {
	lower   []byte
	folding *regexp.Regexp
	rarest  []int // indexes in lower; nil until text has been sampled
}

func newFinder(literal string) *finder {
	f := &finder{lower: []byte(literal)}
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
func (f *finder) first(text []byte) int { return f.next(text, 0) }

// next returns the offset of the first match at or after from, or -1.
func (f *finder) next(text []byte, from int) int {
	if f.folding != nil {
		if at := f.folding.FindIndex(text[from:]); at != nil {
			return from + at[0]
		}
		return -1
	}
	if f.rarest == nil {
		f.sample(text)
	}
	i, j := f.rarest[0], f.rarest[min(1, len(f.rarest)-1)]
	for places := len(text) - len(f.lower) + 1; from < places; from++ {
		from += skipToPair(text[from+i:places+i], text[from+j:places+j], f.lower[i], f.lower[j])
		if from < places && f.startsWith(text[from:]) {
			return from
		}
	}
	return -1
}

func (f *finder) sample(text []byte) {
	var seen [256]int
	for _, c := range text[:min(len(text), 64<<10)] {
		seen[lowerASCII(c)]++
	}
	for i := range f.lower {
		f.rarest = append(f.rarest, i)
	}
	slices.SortStableFunc(f.rarest, func(i, j int) int { return cmp.Compare(seen[f.lower[i]], seen[f.lower[j]]) })
}

// skipToPair counts the leading places at which a and b, of equal length, cannot
// hold x and y. It may stop early.
func skipToPair(a, b []byte, x, y byte) int {
	xs, ys := uint64(x)*eachByte, uint64(y)*eachByte
	// Subtracting one sets the top bit of each byte in which nothing differs.
	probe := func(a, b []byte) uint64 {
		return ((binary.LittleEndian.Uint64(a)^xs)|(binary.LittleEndian.Uint64(b)^ys))&comparedBits - eachByte
	}
	const stride = 8 * wordBytes
	a, b = a[:len(a):len(a)], b[:len(a):len(a)]
	at := 0
	for ; at <= len(a)-stride; at += stride {
		p, q := (*[stride]byte)(a[at:at+stride]), (*[stride]byte)(b[at:at+stride])
		if (probe(p[:], q[:])|probe(p[8:], q[8:])|probe(p[16:], q[16:])|probe(p[24:], q[24:])|
			probe(p[32:], q[32:])|probe(p[40:], q[40:])|probe(p[48:], q[48:])|probe(p[56:], q[56:]))&topBits != 0 {
			break
		}
	}
	for ; at <= len(a)-wordBytes; at += wordBytes {
		if found := probe(a[at:], b[at:]) & topBits; found != 0 {
			return at + bits.TrailingZeros64(found)/8
		}
	}
	return at
}

func (f *finder) startsWith(text []byte) bool {
	for i, c := range f.lower {
		if lowerASCII(text[i]) != c {
			return false
		}
	}
	return true
}
