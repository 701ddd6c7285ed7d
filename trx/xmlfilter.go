package trx

import (
	"bufio"
	"bytes"
	"io"
	"strconv"
	"unicode/utf8"
)

// An xmlFilter stands before the strict decoder. It replaces the characters
// that XML forbids but runners write, and drops the tail of any text so long
// that it would be cut anyway. It leaves markup alone.
type xmlFilter struct {
	src *bufio.Reader
	err error
	out []byte
	pos int

	in           xmlRegion
	runBytes     int
	droppedLines int
}

type xmlRegion uint8

const (
	inText xmlRegion = iota
	inTag
	inDoubleQuotes
	inSingleQuotes
	inCDATA
	inComment
	inInstruction
)

var regionEnd = [...]string{
	inText: "<", inTag: ">", inDoubleQuotes: `"`, inSingleQuotes: "'",
	inCDATA: "]]>", inComment: "-->", inInstruction: "?>",
}

const (
	// lookahead covers the longest delimiter or character reference.
	lookahead   = 32
	replacement = "\uFFFD"
)

var needsLook = func() (table [256]bool) {
	for b := range table {
		table[b] = b >= utf8.RuneSelf || !isXMLChar(rune(b)) || b == '<' || b == '&' || b == '"' || b == '\''
	}
	return table
}()

func isXMLChar(r rune) bool {
	return r == '\t' || r == '\n' || r == '\r' ||
		r >= 0x20 && r <= 0xD7FF || r >= 0xE000 && r <= 0xFFFD || r >= 0x10000 && r <= utf8.MaxRune
}

// ReadByte is what the decoder calls for every byte, so the rare case is kept out of it.
func (f *xmlFilter) ReadByte() (byte, error) {
	if pos := f.pos; uint(pos) < uint(len(f.out)) {
		f.pos = pos + 1
		return f.out[pos], nil
	}
	return f.refill()
}

func (f *xmlFilter) refill() (byte, error) {
	for f.pos >= len(f.out) {
		if f.err != nil {
			return 0, f.err
		}
		f.fill()
	}
	return f.ReadByte()
}

func (f *xmlFilter) Read(p []byte) (n int, err error) {
	for ; n < len(p); n++ {
		if p[n], err = f.ReadByte(); err != nil {
			break
		}
	}
	return n, err
}

func (f *xmlFilter) fill() {
	f.out, f.pos = f.out[:0], 0
	var chunk []byte
	chunk, f.err = f.src.Peek(f.src.Size())
	end := len(chunk)
	if f.err == nil {
		end -= lookahead
	}
	i := 0
	for i < end {
		start, closer := i, regionEnd[f.in][0]
		for i < end && !needsLook[chunk[i]] && chunk[i] != closer {
			i++
		}
		f.content(chunk[start:i])
		if i < end {
			i += f.step(chunk[i:])
		}
	}
	f.src.Discard(i) // Cannot fail within what was peeked.
}

// step handles the delimiter, reference or character at the start of rest, and
// returns its length.
func (f *xmlFilter) step(rest []byte) int {
	if next, n := f.delimiter(rest); n > 0 {
		f.in, f.runBytes = next, 0
		f.out = append(f.out, rest[:n]...)
		return n
	}
	r, n := utf8.DecodeRune(rest)
	if r == '&' && f.in < inCDATA {
		r, n = reference(rest)
	}
	if r == utf8.RuneError || !isXMLChar(r) {
		f.content([]byte(replacement))
	} else {
		f.content(rest[:n])
	}
	return n
}

func (f *xmlFilter) delimiter(rest []byte) (next xmlRegion, n int) {
	switch {
	case rest[0] == '<' && f.in < inCDATA:
		switch {
		case hasPrefix(rest, "<![CDATA["):
			return inCDATA, len("<![CDATA[")
		case hasPrefix(rest, "<!--"):
			return inComment, len("<!--")
		case hasPrefix(rest, "<?"):
			return inInstruction, len("<?")
		}
		return inTag, 1
	case rest[0] == '"' && f.in == inTag:
		return inDoubleQuotes, 1
	case rest[0] == '\'' && f.in == inTag:
		return inSingleQuotes, 1
	case !hasPrefix(rest, regionEnd[f.in]):
		return f.in, 0
	case f.in == inDoubleQuotes || f.in == inSingleQuotes:
		return inTag, 1
	}
	return inText, len(regionEnd[f.in])
}

func hasPrefix(b []byte, prefix string) bool {
	return len(b) >= len(prefix) && string(b[:len(prefix)]) == prefix
}

// reference measures "&…;", so that a cut never splits one. It decodes only
// numeric references: the decoder judges the rest.
func reference(rest []byte) (r rune, n int) {
	n = 1
	for limit := min(len(rest), lookahead) - 1; n < limit && isReferenceByte(rest[n]); {
		n++
	}
	if n >= len(rest) || rest[n] != ';' {
		return '&', 1
	}
	digits, numeric := bytes.CutPrefix(rest[1:n], []byte("#"))
	if !numeric {
		return '&', n + 1
	}
	base := 10
	if hasPrefix(digits, "x") {
		digits, base = digits[1:], 16
	}
	code, err := strconv.ParseInt(string(digits), base, 32)
	if err != nil {
		return '&', n + 1
	}
	return rune(code), n + 1
}

func isReferenceByte(b byte) bool {
	return b == '#' || '0' <= b && b <= '9' || 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z'
}

func (f *xmlFilter) content(b []byte) {
	if f.runBytes > maxRunBytes && f.in != inTag {
		f.droppedLines += bytes.Count(b, []byte("\n"))
		return
	}
	f.runBytes += len(b)
	f.out = append(f.out, b...)
}

// alreadyUTF8 answers the decoder's request for a charset.
func alreadyUTF8(_ string, r io.Reader) (io.Reader, error) { return r, nil }
