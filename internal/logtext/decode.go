package logtext

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxStreamBytes is the size of the largest stream that is read.
const MaxStreamBytes = 2 << 30

var (
	// ErrBinary reports a stream that does not hold text.
	ErrBinary = errors.New("this is a binary file, not a text log: unpack it if it is an archive, or save it as UTF-8 if it is text")
	// ErrTooLarge reports a stream longer than [MaxStreamBytes].
	ErrTooLarge = errors.New("the log is larger than 2 GB: split it, or pass only its end")
)

// decode returns r as UTF-8 with LF line ends.
func decode(ctx context.Context, r io.Reader, limit int64) io.Reader {
	// The transformer reads 4 KiB at a time, too little for a file or a socket.
	source := bufio.NewReaderSize(&boundedReader{ctx, r, limit}, 64<<10)
	text := transform.NewReader(source, unicode.BOMOverride(transform.Nop))
	return &newlineReader{r: text}
}

// boundedReader fails once its context is done or its allowance is overdrawn.
type boundedReader struct {
	ctx  context.Context
	r    io.Reader
	left int64
}

func (b *boundedReader) Read(p []byte) (int, error) {
	if err := b.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := b.r.Read(p)
	if b.left -= int64(n); b.left < 0 {
		return 0, ErrTooLarge
	}
	return n, err
}

// newlineReader turns each match of `\r*\n|\r` into one LF.
type newlineReader struct {
	r       io.Reader
	returns int    // CRs whose meaning depends on the byte that follows them
	held    []byte // text that waits behind those CRs
	spare   []byte
	err     error
}

func (n *newlineReader) Read(p []byte) (int, error) {
	if len(n.held) == 0 && n.err == nil {
		var size int
		size, n.err = n.r.Read(p)
		if n.returns == 0 && bytes.IndexByte(p[:size], '\r') < 0 {
			return size, n.err
		}
		n.spare = append(n.spare[:0], p[:size]...)
		n.held = n.spare
	}
	if len(n.held) == 0 && n.returns == 0 {
		return 0, n.err
	}
	return n.convert(p), nil
}

func (n *newlineReader) convert(p []byte) (written int) {
	for written < len(p) {
		switch {
		case len(n.held) == 0 && (n.err == nil || n.returns == 0):
			return written
		case len(n.held) > 0 && n.held[0] == '\r':
			n.returns++
			n.held = n.held[1:]
		case n.returns > 0 && (len(n.held) == 0 || n.held[0] != '\n'):
			n.returns--
			p[written] = '\n'
			written++
		default:
			n.returns = 0
			run, _, _ := bytes.Cut(n.held, []byte{'\r'})
			size := copy(p[written:], run)
			n.held = n.held[size:]
			written += size
		}
	}
	return written
}

// isBinary judges a stream by its start. Real logs hold stray NULs and text in
// legacy encodings, so it takes many control bytes and much that is not text.
func isBinary(start []byte) bool {
	start = start[:min(len(start), 32<<10)]
	controls, invalid := 0, 0
	for rest := start; len(rest) > 0; {
		r, size := utf8.DecodeRune(rest)
		switch {
		case r == utf8.RuneError && size == 1:
			invalid++
		case r < ' ' && r != escape && (r < bell || r > '\r'):
			controls++
		}
		rest = rest[size:]
	}
	return controls >= 4 && controls*20 > len(start) && (controls+invalid)*4 > len(start)
}
