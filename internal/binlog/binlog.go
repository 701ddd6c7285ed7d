// Package binlog reads the errors in an MSBuild binary log, as a stream.
// It returns nothing else of the log, which also holds properties and environment variables.
package binlog

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/flate"
	"compress/gzip"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

const (
	// MaxErrors is how many errors are kept. The rest are counted.
	MaxErrors = 10_000

	maxUnpackedBytes = 8 << 30
	// From this format on, a record says how long it is. A later one says whether a reader of this one can read it.
	knownFormat = 18
	// No binlog has a format above this, which helps to tell one from other files.
	highestFormat = 255
)

// Why a log was not read to its end.
var (
	ErrNotBinlog = errors.New("this is not an MSBuild binary log: check that it is the file that `-bl` wrote")
	ErrFormat    = errors.New("hlx cannot read this binlog's format")
	ErrCutShort  = errors.New("the binlog is cut short, so errors may be missing: if the build was not killed, download the file again")
	ErrDamaged   = errors.New("the binlog is damaged, so errors may be missing: download the file again")
	ErrTooLarge  = errors.New("the binlog is over the limit of 8 GB unpacked, or of 2 GB of text: " + replay)
)

const replay = "write its errors as text with `dotnet msbuild FILE.binlog -v:q`, and give hlx that"

// A Log is what a binlog says of its build.
type Log struct {
	Errors  []Error
	Omitted int // errors past the limits
	// Neither is true of a build whose end the log does not hold.
	Succeeded, Failed bool
}

// An Error is one that the build logged. Its text is not masked.
type Error struct {
	Message, Subcategory, Code, File string
	Line, Column, EndLine, EndColumn int
	Project, Target, Task            string // each is empty if the error arose outside one
	// Follows is true if the same run of its task has logged an error before.
	Follows bool
}

var gzipMagic = []byte("\x1f\x8b")

// Detect knows a binlog of any format by its first bytes, gzipped or already unpacked.
func Detect(head []byte) bool {
	if bytes.HasPrefix(head, gzipMagic) {
		content, err := gzip.NewReader(bytes.NewReader(head))
		if err != nil {
			return false
		}
		head, _ = io.ReadAll(io.LimitReader(content, 8)) // the head ends in the middle of the stream
	}
	if len(head) < 8 {
		return false
	}
	format, oldestReader := binary.LittleEndian.Uint32(head), binary.LittleEndian.Uint32(head[4:])
	if format < knownFormat {
		// The first record follows at once, and has flags or a length.
		opensLog := head[4] == buildStarted || head[4] == message || head[4] == text
		return format > 0 && opensLog && head[5] != 0
	}
	return format <= highestFormat && knownFormat <= oldestReader && oldestReader <= format
}

// Read takes a binlog, gzipped or already unpacked. Beside an error, it returns what came before that.
// The log's text goes to a private temporary file once there is more than 8 MB of it.
func Read(ctx context.Context, r io.Reader) (*Log, error) {
	content, err := open(ctx, r)
	if err != nil {
		return &Log{}, explain(err)
	}
	b := &build{running: map[scope]*started{}}
	defer b.texts.close()
	err = explain(b.read(content))
	if ctx.Err() != nil {
		return &Log{}, ctx.Err()
	}
	log, textErr := b.finish(ctx)
	return log, cmp.Or(err, textErr)
}

// open returns the stream of records.
func open(ctx context.Context, r io.Reader) (*bufio.Reader, error) {
	packed := bufio.NewReaderSize(r, maxEventBytes)
	head, err := packed.Peek(len(gzipMagic))
	if err != nil {
		return nil, err
	}
	if r = packed; bytes.Equal(head, gzipMagic) {
		if r, err = gzip.NewReader(packed); err != nil {
			return nil, err
		}
	}
	content := bufio.NewReaderSize(&bounded{ctx, r, maxUnpackedBytes}, maxEventBytes)
	var format, oldestReader uint32
	switch err := binary.Read(content, binary.LittleEndian, &format); {
	case err != nil:
		return nil, err
	case format == 0 || format > highestFormat:
		return nil, ErrNotBinlog
	case format < knownFormat:
		return nil, fmt.Errorf("%w, which is %d. It needs %d or later, from MSBuild 17.10 or .NET SDK 8.0.300 on: %s", ErrFormat, format, knownFormat, replay)
	}
	switch err := binary.Read(content, binary.LittleEndian, &oldestReader); {
	case err != nil:
		return nil, err
	case oldestReader < knownFormat || oldestReader > format:
		return nil, ErrNotBinlog
	case oldestReader > knownFormat:
		return nil, fmt.Errorf("%w, which is %d and too new: update hlx, or %s", ErrFormat, format, replay)
	}
	return content, nil
}

// explain puts the errors of gzip in a binlog's terms.
func explain(err error) error {
	_, isCorrupt := errors.AsType[flate.CorruptInputError](err)
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return ErrCutShort
	case isCorrupt, errors.Is(err, gzip.ErrChecksum), errors.Is(err, gzip.ErrHeader):
		return ErrDamaged
	}
	return err
}

// bounded fails once its context is done or its allowance is overdrawn.
type bounded struct {
	ctx  context.Context
	r    io.Reader
	left int64
}

func (b *bounded) Read(p []byte) (int, error) {
	if err := b.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := b.r.Read(p)
	if b.left -= int64(n); b.left < 0 {
		return 0, ErrTooLarge
	}
	return n, err
}
