package binlog

import (
	"bufio"
	"compress/gzip"
	"errors"
	"io"
	"math"
)

// The kinds of record.
const (
	endOfFile      = 0
	buildStarted   = 1
	buildFinished  = 2
	targetStarted  = 5
	targetFinished = 6
	taskStarted    = 7
	taskFinished   = 8
	buildError     = 9
	message        = 11
	text           = 24
)

const (
	maxEventBytes = 64 << 10 // all that is wanted of an event is at its start
	maxRunning    = 100_000  // targets and tasks that have started and not finished
)

// A build is what has been read so far. Text is known only by its index until the end.
type build struct {
	texts   texts
	running map[scope]*started
	errors  []loggedError
	log     Log
}

// A scope is one run of a target or a task.
type scope struct {
	node, project, id uint32
	isTask            bool
}

type started struct {
	name     index
	hasError bool
}

type loggedError struct {
	message, subcategory, code, file, project, target, task index
	arguments                                               []index
	line, column, endLine, endColumn                        int
	follows                                                 bool
}

func (b *build) read(r *bufio.Reader) error {
	for {
		kind, err := readNumber(r)
		if err != nil {
			return err
		}
		if kind == endOfFile {
			// Reading on makes gzip compare its checksum.
			if _, err := r.ReadByte(); errors.Is(err, gzip.ErrChecksum) {
				return err
			}
			return nil
		}
		size, err := readNumber(r)
		if err != nil {
			return err
		}
		if size > math.MaxInt32 {
			return ErrDamaged
		}
		start, err := r.Peek(min(int(size), maxEventBytes))
		if err != nil {
			return err
		}
		if err := b.take(kind, start); err != nil {
			return err
		}
		if _, err := r.Discard(int(size)); err != nil {
			return err
		}
	}
}

// readNumber reads a 32-bit varint.
func readNumber(r io.ByteReader) (n uint32, err error) {
	for shift := 0; shift < 32; shift += 7 {
		c, err := r.ReadByte()
		if err != nil {
			return 0, err
		}
		if n |= uint32(c&0x7f) << shift; c < 0x80 {
			return n, nil
		}
	}
	return 0, ErrDamaged
}

func (b *build) take(kind uint32, record []byte) error {
	switch kind {
	case text:
		return b.texts.add(record)
	case buildFinished, targetStarted, targetFinished, taskStarted, taskFinished, buildError:
	default:
		return nil
	}
	f := &fields{rest: record}
	e := f.event()
	own := e.target
	if kind == taskStarted || kind == taskFinished {
		own = e.task
	}
	switch kind {
	case buildFinished:
		if succeeded := f.number() != 0; !f.isShort {
			b.log.Failed = b.log.Failed || !succeeded
			b.log.Succeeded = !b.log.Failed
		}
	case targetStarted, taskStarted:
		if len(b.running) == maxRunning {
			clear(b.running)
		}
		if name := f.index(); e.hasContext {
			b.running[own] = &started{name: name}
		}
	case targetFinished, taskFinished:
		delete(b.running, own)
	case buildError:
		b.takeError(e, f)
	}
	if f.isShort {
		return ErrDamaged
	}
	return nil
}

func (b *build) takeError(e event, f *fields) {
	logged := loggedError{message: e.message, arguments: e.arguments}
	logged.subcategory, logged.code, logged.file, logged.project = f.index(), f.index(), f.index(), f.index()
	logged.line, logged.column, logged.endLine, logged.endColumn = f.position(), f.position(), f.position(), f.position()
	if target := b.running[e.target]; target != nil && e.hasContext {
		logged.target = target.name
	}
	if task := b.running[e.task]; task != nil && e.hasContext {
		logged.task, logged.follows = task.name, task.hasError
		task.hasError = true
	}
	switch {
	case f.isShort:
	case len(b.errors) == MaxErrors:
		b.log.Omitted++
	default:
		b.errors = append(b.errors, logged)
	}
}
