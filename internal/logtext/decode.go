package logtext

import (
	"bufio"
	"bytes"
	"cmp"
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

// decode returns r as UTF-8 in which every line ends in LF. CRs remain only just before one.
func decode(ctx context.Context, r io.Reader, limit int64) io.Reader {
	const utf8Mark = "\ufeff"
	text := bufio.NewReader(&boundedReader{ctx: ctx, r: r, left: limit})
	// The next read meets any error again.
	switch start, _ := text.Peek(len(utf8Mark)); {
	case string(start) == utf8Mark:
		_, _ = text.Discard(len(utf8Mark))
	case len(start) > 0 && start[0] >= 0xfe:
		// Only UTF-16 pays for the transformer's copies. It reads 4 KiB at a time, too little for a file or a socket.
		text = bufio.NewReader(transform.NewReader(bufio.NewReaderSize(text, 64<<10), unicode.BOMOverride(transform.Nop)))
	}
	return &newlineReader{r: text}
}

// boundedReader fails once its context is done or its allowance is overdrawn. It repeats its first error.
type boundedReader struct {
	ctx  context.Context
	r    io.Reader
	left int64
	err  error
}

func (b *boundedReader) Read(p []byte) (int, error) {
	if b.err = cmp.Or(b.err, b.ctx.Err()); b.err != nil {
		return 0, b.err
	}
	var n int
	n, b.err = b.r.Read(p)
	if b.left -= int64(n); b.left < 0 {
		n, b.err = 0, ErrTooLarge
	}
	return n, b.err
}

// newlineReader turns each CR into LF, unless it is in a run that ends in LF.
type newlineReader struct {
	r    *bufio.Reader
	owed int // line ends for a run of CRs that was read past
	err  error
}

func (n *newlineReader) Read(p []byte) (int, error) {
	if n.owed > 0 {
		size := min(n.owed, len(p))
		n.owed -= size
		breakLines(p[:size])
		return size, nil
	}
	if n.err != nil {
		return 0, n.err
	}
	var size int
	size, n.err = n.r.Read(p)
	text := bytes.TrimRight(p[:size], "\r")
	if len(text) < size {
		n.finishRun(size - len(text))
	}
	for rest := text; ; {
		start := bytes.IndexByte(rest, '\r')
		if start < 0 {
			return len(text), nil
		}
		end := start + 1
		for rest[end] == '\r' {
			end++
		}
		if rest[end] != '\n' {
			breakLines(rest[start:end])
		}
		rest = rest[end+1:]
	}
}

// finishRun reads on to learn what the CRs at the end of a read mean.
func (n *newlineReader) finishRun(returns int) {
	for n.owed = returns; n.err == nil; n.owed++ {
		var next byte
		if next, n.err = n.r.ReadByte(); n.err != nil {
			return
		}
		if next == '\n' {
			n.owed = 1
			return
		} else if next != '\r' {
			n.err = n.r.UnreadByte()
			return
		}
	}
}

func breakLines(text []byte) {
	for i := range text {
		text[i] = '\n'
	}
}

// dropReturns removes every CR from text, in place.
func dropReturns(text []byte) []byte {
	kept := bytes.IndexByte(text, '\r')
	if kept < 0 {
		return text
	}
	for rest := text[kept+1:]; ; {
		at := bytes.IndexByte(rest, '\r')
		if at < 0 {
			return text[:kept+copy(text[kept:], rest)]
		}
		kept += copy(text[kept:], rest[:at])
		rest = rest[at+1:]
	}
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
