package binlog

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"slices"
)

// Reduce copies an unpacked binlog with nothing but its errors, whose text passes through mask.
// [Read] gives the same for the copy, except that a log which it could not finish is then cut short. Only w's errors are returned.
func Reduce(ctx context.Context, w io.Writer, r *bufio.Reader, mask func(string) string) error {
	const headerBytes = 8
	header, _ := r.Peek(headerBytes)
	out := &writer{Writer: bufio.NewWriter(w), mask: mask, next: firstIndex}
	out.Write(header)
	log, err := Read(ctx, r)
	if errors.Is(err, ErrFormat) {
		return out.Flush()
	}
	ids := map[[3]string]uint32{} // of the latest run of each task
	for i, e := range log.Errors {
		place := [3]string{e.Project, e.Target, e.Task}
		if !e.Follows {
			ids[place] = uint32(i + 1)
		}
		where := []uint32{1, 1, ids[place], ids[place], 0, 0, 0}
		if !e.Follows {
			out.record(targetStarted, slices.Concat([]uint32{hasContext}, where, []uint32{out.text(e.Target)}))
			out.record(taskStarted, slices.Concat([]uint32{hasContext}, where, []uint32{out.text(e.Task)}))
		}
		out.record(buildError, slices.Concat([]uint32{hasContext | hasMessage, out.text(e.Message)}, where, []uint32{
			out.text(e.Subcategory), out.text(e.Code), out.text(e.File), out.text(e.Project),
			uint32(e.Line), uint32(e.Column), uint32(e.EndLine), uint32(e.EndColumn),
		}))
	}
	if log.Succeeded {
		out.record(buildFinished, []uint32{0, 1})
	} else if log.Failed {
		out.record(buildFinished, []uint32{0, 0})
	}
	if err == nil && log.Omitted == 0 {
		out.WriteByte(endOfFile)
	}
	return out.Flush()
}

// A writer's first error is returned when it is flushed.
type writer struct {
	*bufio.Writer
	mask func(string) string
	next index
}

func (w *writer) write(kind byte, content []byte) {
	w.Write(binary.AppendUvarint([]byte{kind}, uint64(len(content))))
	w.Write(content)
}

func (w *writer) record(kind byte, numbers []uint32) {
	var content []byte
	for _, n := range numbers {
		content = binary.AppendUvarint(content, uint64(n))
	}
	w.write(kind, content)
}

// text returns the index.
func (w *writer) text(s string) uint32 {
	w.write(text, []byte(w.mask(s)))
	w.next++
	return uint32(w.next - 1)
}
