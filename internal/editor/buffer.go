package editor

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"unicode/utf8"

	"github.com/hlx-ci/hlx/internal/fault"
)

const maxFiles = 100

// buffer is a file that is known to be fit to open.
type buffer struct {
	Opened
	path   string // what hx opens; empty until a copy is made
	blob   blob   // what a copy holds
	before digest
}

type digest [sha256.Size]byte

// resolve checks every file first, since hx opens a missing one as an empty buffer.
func resolve(ctx context.Context, files []File) ([]*buffer, error) {
	if len(files) == 0 || len(files) > maxFiles {
		return nil, fault.Invalid(fmt.Sprintf("files has %d entries: give from 1 to %d", len(files), maxFiles))
	}
	var buffers []*buffer
	for _, file := range files {
		b, err := newBuffer(ctx, file)
		if err != nil {
			return nil, err
		}
		buffers = append(buffers, b)
	}
	return buffers, nil
}

func newBuffer(ctx context.Context, file File) (b *buffer, err error) {
	switch {
	case file.FilePath == "":
		return nil, fault.Invalid("a file's path is empty: give one that is absolute, or relative to the working folder")
	case file.LineNumber != nil && *file.LineNumber < 1:
		return nil, fault.Invalid(fmt.Sprintf("there is no line %d in %q: the first line is 1", *file.LineNumber, file.FilePath))
	}
	if file.FilePath, err = filepath.Abs(file.FilePath); err != nil {
		return nil, cannot("cannot find the working folder (%v): give absolute paths", err)
	}
	if !utf8.ValidString(file.FilePath) || strings.ContainsRune(file.FilePath, 0) {
		return nil, fault.Invalid(fmt.Sprintf("hx cannot open %q: give a path that is UTF-8 and holds no NUL", file.FilePath))
	}
	file.GitRef = strings.TrimSpace(file.GitRef)
	b = &buffer{Opened: Opened{File: file, Temporary: file.GitRef != ""}}
	if b.Temporary {
		b.blob, err = findBlob(ctx, file.FilePath, file.GitRef)
		return b, err
	}
	b.path = file.FilePath
	if b.before, err = digestOf(b.path); err != nil {
		return nil, unreadable(b.path, err)
	}
	return b, nil
}

var errNotAFile = errors.New("not a regular file")

func digestOf(path string) (digest, error) {
	// Looked at first, because opening a named pipe would block.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return digest{}, errNotAFile
	}
	file, err := os.Open(path)
	if err != nil {
		return digest{}, err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return digest(hash.Sum(nil)), err
}

func unreadable(path string, err error) error {
	switch {
	case isAbsent(err):
		return fault.New(fault.ErrNotFound, fmt.Sprintf("there is no file %q: check the path, or give a git ref that has the file", path))
	case errors.Is(err, fs.ErrPermission):
		return fault.New(fs.ErrPermission, fmt.Sprintf("no permission to read %q: check its mode and owner, and those of its folders", path))
	case errors.Is(err, errNotAFile):
		return fault.Invalid(fmt.Sprintf("%q is a folder, pipe or device: name a regular file", path))
	}
	return cannot("%v: check the path", err)
}

func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// changed goes by content, so a save that alters nothing is no change, and a deletion is one.
func (b *buffer) changed() bool {
	now, err := digestOf(b.path)
	return err != nil || now != b.before
}
