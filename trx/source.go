package trx

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"regexp"
	"strings"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// headBytes is how much of a file decides its format.
const headBytes = 64 << 10

// A source is the caller's reader under a context and a size limit. It
// remembers why it stopped, since to a parser every stop looks like bad syntax.
type source struct {
	ctx       context.Context
	r         io.Reader
	remaining int64
	err       error
}

func newSource(ctx context.Context, r io.Reader) *source {
	return &source{ctx: ctx, r: r, remaining: maxFileBytes}
}

func (s *source) Read(p []byte) (int, error) {
	if s.err != nil {
		return 0, s.err
	}
	n, err := 0, s.ctx.Err()
	if err == nil {
		n, err = s.r.Read(p)
	}
	s.remaining -= int64(n)
	switch {
	case s.remaining < 0:
		s.err = errTooLong
	case err != nil && err != io.EOF:
		s.err = fmt.Errorf("reading the file: %w", err)
	default:
		return n, err
	}
	return n, s.err
}

// explain prefers the source's own failure to what a parser made of it.
func (s *source) explain(parseErr error) error {
	if s.err != nil {
		return s.err
	}
	return parseErr
}

// open returns the file as UTF-8 text, and its format.
func open(r io.Reader) (*bufio.Reader, Format, error) {
	raw := bufio.NewReaderSize(r, headBytes)
	rawHead, _ := raw.Peek(1024) // A source repeats its error on the next read.
	declared, err := declaredEncoding(rawHead)
	if err != nil {
		return nil, "", err
	}
	text := bufio.NewReaderSize(transform.NewReader(raw, unicode.BOMOverride(declared.NewDecoder())), headBytes)
	head, _ := text.Peek(headBytes)
	format, err := identify(head)
	return text, format, err
}

var encodingLabel = regexp.MustCompile(`^\s*<\?xml\s[^>]*?encoding\s*=\s*["']([^"'>]+)["']`)

// declaredEncoding ignores a utf-* label: runners declare UTF-16 and then write
// UTF-8, and real UTF-16 has a byte order mark.
func declaredEncoding(head []byte) (encoding.Encoding, error) {
	match := encodingLabel.FindSubmatch(head)
	if match == nil {
		return encoding.Nop, nil
	}
	enc, name := charset.Lookup(string(match[1]))
	if strings.HasPrefix(name, "utf") || strings.HasPrefix(strings.ToLower(string(match[1])), "utf") {
		return encoding.Nop, nil
	}
	if enc == nil {
		return nil, fmt.Errorf("%w: it declares the unknown encoding %.40q; save it as UTF-8", ErrFormat, match[1])
	}
	return enc, nil
}
