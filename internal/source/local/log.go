package local

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"iter"
	"path"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/logtext"
	"github.com/hlx-ci/hlx/internal/unpack"
)

// Each step costs a reading of its own, however short it is.
const maxSteps = 20_000

var errTooManySteps = fmt.Errorf("it goes on after %d steps: save each job's log on its own", maxSteps)

// A log is what a file shows, or one job or step in it.
type log struct {
	name     string            // to show beside its failures
	folder   string            // in and below which reports are of its run
	file     string            // as the walk names it
	fileOf   map[string]string // by signature, if it joins several files
	failures []classify.Finding
	inDoubt  bool // it has errors that were left out, though it may not have passed
	excerpt  []classify.Line
	marks    marks

	// These are set if it is of a CI job.
	origin string // the file or the archive that holds the run's jobs
	job    string
	step   int // its place among the job's steps, from 1; 0 for a whole job
}

func (l *log) shortName() string { return cmp.Or(l.job, path.Base(l.name)) }

// readLogs reads a file once. After an error, it still returns the steps that came before it.
func readLogs(ctx context.Context, name string, file unpack.File) (logs []*log, err error) {
	if file.Size > logtext.MaxStreamBytes {
		return nil, classify.ErrTooLarge
	}
	if file.Binary {
		return nil, unpack.ErrBinary
	}
	next, stop := iter.Pull2(logtext.Blocks(ctx, file))
	defer stop()
	s := &sections{next: next}
	s.refill()
	s.isRunView = isRunView(s.block)
	for len(logs) < maxSteps {
		l := &log{name: name, file: file.Name, folder: path.Dir(name)}
		if s.begin(&l.marks); s.label != nil {
			l.origin, l.job = name, jobOf(s.label)
			if hasStep(s.label) {
				l.step = len(logs) + 1
			}
		}
		result, err := classify.Log(ctx, s, nil)
		if err != nil {
			return logs, err
		}
		if l.failures = result.Failures; len(l.failures) > 0 {
			l.excerpt = result.Lines
		}
		// What precedes the first job, such as a shell's prompt, is worth no mention.
		if !s.isRunView || l.job != "" || len(l.failures) > 0 {
			logs = append(logs, l)
		}
		if !s.refill() {
			return logs, s.err
		}
	}
	return logs, errTooManySteps
}

// sections reads a file one section at a time: a step of a run view, or all of any other log.
type sections struct {
	next      func() ([]byte, error, bool)
	block     []byte // the lines that have yet to be taken
	err       error
	isRunView bool

	label   []byte // of the section's lines, or nil
	marks   *marks
	pending []byte // taken, but not yet read
	buffer  []byte
}

// refill reports whether there is another line.
func (s *sections) refill() bool {
	for more := true; len(s.block) == 0 && s.err == nil && more; {
		s.block, s.err, more = s.next()
		// A log copied from a web page has no-break spaces, which would make two jobs of one.
		if noBreak := []byte("\u00a0"); bytes.Contains(s.block, noBreak) {
			s.block = bytes.ReplaceAll(s.block, noBreak, []byte(" "))
		}
	}
	return len(s.block) > 0
}

func (s *sections) begin(m *marks) {
	s.marks = m
	if s.isRunView {
		s.label = bytes.Clone(labelOf(s.block))
	}
}

// Read gives io.EOF at the end of the section.
func (s *sections) Read(p []byte) (int, error) {
	if len(s.pending) == 0 && s.refill() {
		if s.isRunView {
			s.buffer, s.block = takeLabelled(s.buffer[:0], s.block, s.label)
			s.pending = s.buffer
		} else {
			s.pending, s.block = s.block, nil
		}
		s.marks.see(s.pending)
	}
	if len(s.pending) == 0 {
		return 0, cmp.Or(s.err, io.EOF)
	}
	n := copy(p, s.pending)
	s.pending = s.pending[n:]
	return n, nil
}
