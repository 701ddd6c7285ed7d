package logtext

import (
	"bytes"
	"context"
	"io"
	"iter"
)

// Filter returns the lines of r, as [Blocks] gives them, that keep accepts. keep
// sees every line in turn, with its newline. Closing the result does not close r.
func Filter(ctx context.Context, r io.Reader, keep func(line []byte) bool) io.ReadCloser {
	f := &filter{keep: keep}
	f.next, f.stop = iter.Pull2(Blocks(ctx, r))
	return f
}

type filter struct {
	keep    func(line []byte) bool
	next    func() ([]byte, error, bool)
	stop    func()
	pending bytes.Buffer
}

func (f *filter) Read(p []byte) (int, error) {
	for f.pending.Len() == 0 {
		block, err, more := f.next()
		if !more {
			return 0, io.EOF
		} else if err != nil {
			return 0, err
		}
		for line := range bytes.Lines(block) {
			if f.keep(line) {
				f.pending.Write(line)
			}
		}
	}
	return f.pending.Read(p)
}

func (f *filter) Close() error {
	f.stop()
	return nil
}
