package logtext

import (
	"bytes"
	"context"
	"io"
	"math"
	"slices"
)

// An Ending is the result of [Tail].
type Ending struct {
	Lines      []string
	TotalLines int
}

// Tail reads r to its end and returns its last lines, cleaned: at most maxLines
// of them, in at most maxBytes counting a newline for each. A bound that is not
// positive does not apply. A last line that alone exceeds maxBytes is cut to fit.
func Tail(ctx context.Context, r io.Reader, maxLines, maxBytes int) (*Ending, error) {
	if maxLines <= 0 {
		maxLines = math.MaxInt
	}
	if maxBytes <= 0 {
		maxBytes = math.MaxInt
	}
	w := window{maxLines: maxLines, maxBytes: maxBytes}
	for block, err := range Blocks(ctx, r) {
		if err != nil {
			return nil, err
		}
		w.add(block)
	}
	return &Ending{Lines: w.lastLines(), TotalLines: w.totalLines}, nil
}

// A window holds the latest blocks. Cleaning waits until the stream has ended,
// since nearly every line is dropped before then.
type window struct {
	maxLines, maxBytes int
	chunks             []chunk
	lines, bytes       int // in chunks
	totalLines         int
	spare              []byte
}

type chunk struct {
	text  []byte
	lines int
}

func (w *window) add(block []byte) {
	c := chunk{text: w.spare[:0]}
	w.spare = nil
	for line := range bytes.Lines(block) {
		if len(line) > MaxLineBytes {
			c.text = append(append(c.text, show(line[:len(line)-1])...), '\n')
		} else {
			c.text = append(c.text, line...)
		}
		c.lines++
	}
	w.chunks = append(w.chunks, c)
	w.totalLines += c.lines
	w.lines += c.lines
	w.bytes += len(c.text)

	// Masking shortens lines, so more than maxBytes of them may be needed.
	for {
		oldest := w.chunks[0]
		if w.lines-oldest.lines < w.maxLines && (w.bytes-len(oldest.text))/4 < w.maxBytes {
			return
		}
		w.lines -= oldest.lines
		w.bytes -= len(oldest.text)
		w.chunks, w.spare = w.chunks[1:], oldest.text
	}
}

func (w *window) lastLines() []string {
	lines, room := []string{}, w.maxBytes
	for _, c := range slices.Backward(w.chunks) {
		for text := c.text; len(text) > 0 && len(lines) < w.maxLines && room > 0; {
			start := bytes.LastIndexByte(text[:len(text)-1], '\n') + 1
			line := show(text[start : len(text)-1])
			if len(line) < room {
				lines = append(lines, line)
			} else if cut := Cut(line, room-1); len(lines) == 0 && cut != "" {
				lines = append(lines, cut)
			}
			text, room = text[:start], room-len(line)-1
		}
	}
	slices.Reverse(lines)
	return lines
}
