package logtext

import (
	"bytes"
	"context"
	"io"
	"iter"
)

const (
	blockBytes = 256 << 10

	// lineMargin is how much of an overlong line is kept around the part that
	// will be shown. It is generous so that secrets are whole when they are masked.
	lineMargin = 32 << 10
)

var newline = []byte{'\n'}

// Blocks reads r as blocks of whole lines, each line ending in LF. The text is
// decoded and free of escape sequences and private keys, but has yet to pass through [Clean].
// A line too long for a block is reduced to its start. A block is valid only
// until the next one is read, and an error ends the sequence.
func Blocks(ctx context.Context, r io.Reader) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		for block, err := range blocks(decode(ctx, r, MaxStreamBytes), nil) {
			if !yield(dropReturns(block), err) {
				return
			}
		}
	}
}

// blocks is Blocks, except that lines keep the CRs at their ends, and an overlong
// line which holds the wanted text is reduced to the part around it.
func blocks(text io.Reader, wanted *finder) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		b := blockReader{text: text, wanted: wanted, buf: make([]byte, 0, blockBytes+1)}
		if b.refill(0); isBinary(b.buf) {
			yield(nil, ErrBinary)
			return
		}
		for b.err == nil || b.err == io.EOF {
			if len(b.buf) == 0 {
				return
			}
			block, used := b.next()
			if !yield(block, nil) {
				return
			}
			b.refill(used)
		}
		yield(nil, b.err)
	}
}

type blockReader struct {
	text   io.Reader
	wanted *finder
	buf    []byte
	err    error
}

// refill drops the first used bytes of the buffer and reads until it is full.
func (b *blockReader) refill(used int) {
	b.buf = b.buf[:copy(b.buf, b.buf[used:])]
	for b.err == nil && len(b.buf) < blockBytes {
		var n int
		n, b.err = b.text.Read(b.buf[len(b.buf):blockBytes])
		b.buf = b.buf[:len(b.buf)+n]
	}
	if b.err != nil && len(b.buf) > 0 && b.buf[len(b.buf)-1] != '\n' {
		b.buf = append(b.buf, '\n')
	}
}

func (b *blockReader) next() (block []byte, used int) {
	if bytes.IndexByte(b.buf, '\n') < 0 {
		return b.overlongLine()
	}
	used = bytes.LastIndexByte(b.buf, '\n') + 1
	if b.err == nil {
		used = endOutsideKey(b.buf[:used])
	}
	return maskKeysInBlock(stripEscapes(b.buf[:used])), used
}

// overlongLine slides the buffer along a line that overflows it.
func (b *blockReader) overlongLine() (line []byte, used int) {
	searching := b.wanted != nil
	for {
		b.buf = stripEscapes(b.buf)
		part, _, ended := bytes.Cut(b.buf, newline)
		prefix := ellipsis
		if line == nil {
			line, prefix = bytes.Clone(part[:min(len(part), lineMargin)]), ""
		}
		slide := max(len(part)-2*lineMargin, len(part)/2)
		if searching {
			// A match near the buffer's end is met again, with its margin, after the slide.
			if at := b.wanted.first(part); at >= 0 && (ended || at < slide+lineMargin) {
				from, to := max(at-lineMargin, 0), min(at+lineMargin, len(part))
				if from > 0 {
					prefix = ellipsis
				}
				line, searching = append([]byte(prefix), part[from:to]...), false
			}
		}
		if ended {
			return append(line, '\n'), len(part) + 1
		}
		if b.refill(slide); len(b.buf) == 0 {
			return append(line, '\n'), 0
		}
	}
}
