// Package unpack streams the files inside local folders and archives, without
// writing any of them out under a name of the archive's choosing.
package unpack

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/internal/binlog"
)

const (
	// HeadBytes is how much of a file [File.Head] holds.
	HeadBytes = 64 << 10

	maxUnpackedBytes = 2 << 30
	maxFiles         = 20_000
	maxNesting       = 4
)

// Refusals that end a walk.
var (
	ErrTooLarge = errors.New("the archive unpacks to more than the limit of 2 GB: unpack it yourself and name the files that matter")
	ErrDamaged  = errors.New("the archive is damaged or cut short; download it again")
	ErrTooMany  = fmt.Errorf("there are more than %d files: name a smaller folder, or the files that matter", maxFiles)
)

// File is one plain file. It can be read only during the visit.
type File struct {
	io.Reader
	Name string // with forward slashes; an archive counts as a folder
	Size int64  // -1 when unknown
	Head []byte // the first bytes; valid until the file is read
	Err  error  // why it cannot be read; nothing but Name is set then
	// Binary is true of a file from an archive that is not text, however much text it holds.
	Binary bool
}

// Walk visits the file at root, or each file in that folder or archive. An
// error from visit ends the walk.
func Walk(ctx context.Context, root string, visit func(File) error) error {
	info, err := os.Stat(root)
	if err != nil {
		return err
	}
	w := &walker{ctx: ctx, visit: visit}
	if !info.IsDir() {
		return w.localFile(root)
	}
	// The separator makes WalkDir follow a root that is a link.
	root += string(filepath.Separator)
	return filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return w.unreadable(filepath.ToSlash(name), err)
		case entry.IsDir() && name != root && slices.Contains(skippedFolders, entry.Name()):
			return filepath.SkipDir
		}
		// Follow links to files, but not into folders, pipes or devices.
		if info, err := os.Stat(name); err == nil && !info.Mode().IsRegular() {
			return ctx.Err()
		}
		return w.localFile(name)
	})
}

var skippedFolders = []string{".git", "node_modules", "__MACOSX"}

// WalkReader is Walk for a stream.
func WalkReader(ctx context.Context, name string, r io.Reader, visit func(File) error) error {
	return (&walker{ctx: ctx, visit: visit}).stream(name, r, -1, 0)
}

type walker struct {
	ctx      context.Context
	visit    func(File) error
	files    int
	unpacked int64 // from the archive being read
}

func (w *walker) localFile(name string) error {
	shown := filepath.ToSlash(name)
	file, err := os.Open(name)
	if err != nil {
		return w.unreadable(shown, err)
	}
	defer file.Close()
	// This ends a read that waits on a pipe.
	defer context.AfterFunc(w.ctx, func() { file.Close() })()
	size := int64(-1)
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
		size = info.Size()
	}
	w.unpacked = 0
	return w.stream(shown, file, size, 0)
}

func (w *walker) unreadable(name string, err error) error {
	if w.ctx.Err() != nil {
		return w.ctx.Err()
	}
	if errors.Is(err, ErrTooLarge) {
		return err
	}
	return w.visit(File{Name: name, Err: err})
}

func (w *walker) damaged(name string, err error) error {
	if errors.Is(err, ErrTooLarge) {
		return err
	}
	return w.unreadable(name, damage(err))
}

func damage(err error) error {
	return fmt.Errorf("%w (%w)", ErrDamaged, err)
}

// stream tells archives by their content, since CI systems name them anything.
func (w *walker) stream(name string, r io.Reader, size int64, depth int) error {
	if w.files++; w.files > maxFiles {
		return ErrTooMany
	}
	buffered := bufio.NewReaderSize(r, HeadBytes)
	head, err := buffered.Peek(HeadBytes)
	// A binlog's reader keeps what comes before the damage, which it meets again.
	isBinlog := binlog.Detect(head)
	if w.ctx.Err() != nil || (err != nil && err != io.EOF && !isBinlog) {
		return w.unreadable(name, err)
	}
	isGzip := bytes.HasPrefix(head, []byte("\x1f\x8b"))
	isZip := bytes.HasPrefix(head, []byte("PK\x03\x04")) || bytes.HasPrefix(head, []byte("PK\x05\x06"))
	isTar := len(head) > 263 && (string(head[257:263]) == "ustar\x00" || string(head[257:264]) == "ustar  ")
	switch {
	case isBinlog && depth == 0: // which may unpack to more than an archive, and has a limit of its own
		return w.visit(File{Reader: buffered, Name: name, Size: size, Head: head})
	case !isGzip && !isZip && !isTar:
		return w.visit(File{Reader: buffered, Name: name, Size: size, Head: head, Binary: depth > 0 && isBinary(head)})
	case depth == maxNesting:
		return w.unreadable(name, fmt.Errorf("archives are nested more than %d deep: unpack this one yourself", maxNesting))
	case isGzip:
		content, err := gzip.NewReader(buffered)
		if err != nil {
			return w.damaged(name, err)
		}
		return w.stream(name, &meter{content, w}, -1, depth+1)
	case isTar:
		return w.tar(name, tar.NewReader(buffered), depth)
	}
	if file, seekable := r.(*os.File); seekable && size >= 0 {
		return w.zip(name, file, size, depth)
	}
	return w.spooledZip(name, buffered, depth)
}

func (w *walker) tar(name string, archive *tar.Reader, depth int) error {
	for {
		header, err := archive.Next()
		switch {
		case err == io.EOF:
			return nil
		case err != nil:
			return w.damaged(name, err)
		case header.Size > maxUnpackedBytes:
			return ErrTooLarge
		case header.Typeflag != tar.TypeReg || skipped(header.Name):
			continue
		}
		if err := w.stream(member(name, header.Name), archive, header.Size, depth+1); err != nil {
			return err
		}
	}
}

// spooledZip copies a zip to disk first, because its index is at its end.
func (w *walker) spooledZip(name string, r io.Reader, depth int) error {
	spool, err := os.CreateTemp("", "hlx-*.zip")
	if err != nil {
		return w.unreadable(name, err)
	}
	defer os.Remove(spool.Name())
	defer spool.Close()
	size, err := io.Copy(spool, io.LimitReader(r, maxUnpackedBytes+1))
	if size > maxUnpackedBytes {
		return ErrTooLarge
	}
	if err != nil {
		return w.unreadable(name, err)
	}
	return w.zip(name, spool, size, depth)
}

func (w *walker) zip(name string, r io.ReaderAt, size int64, depth int) error {
	archive, err := zip.NewReader(r, size)
	if err != nil {
		return w.damaged(name, err)
	}
	var declared uint64
	for _, entry := range archive.File {
		if declared += min(entry.UncompressedSize64, maxUnpackedBytes+1); declared > maxUnpackedBytes {
			return ErrTooLarge
		}
	}
	if len(archive.File) > maxFiles {
		return ErrTooMany
	}
	for _, entry := range archive.File {
		if entry.Mode().IsRegular() && !skipped(entry.Name) {
			if err := w.zipEntry(member(name, entry.Name), entry, depth); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *walker) zipEntry(name string, entry *zip.File, depth int) error {
	if entry.Flags&1 != 0 {
		return w.unreadable(name, errors.New("the file is encrypted: unpack the archive yourself"))
	}
	content, err := entry.Open()
	if err != nil {
		return w.unreadable(name, fmt.Errorf("%w: unpack the archive yourself", err))
	}
	defer content.Close()
	return w.stream(name, &meter{content, w}, int64(entry.UncompressedSize64), depth+1)
}

func member(archive, name string) string {
	return archive + path.Clean("/"+strings.ReplaceAll(name, `\`, "/"))
}

func skipped(name string) bool {
	return slices.ContainsFunc(strings.Split(name, "/"), func(folder string) bool { return slices.Contains(skippedFolders, folder) })
}

// meter counts decompressed bytes, since declared sizes can lie.
type meter struct {
	content io.Reader
	walker  *walker
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.content.Read(p)
	switch m.walker.unpacked += int64(n); {
	case m.walker.unpacked > maxUnpackedBytes, errors.Is(err, ErrTooLarge):
		return n, ErrTooLarge
	case err != nil && err != io.EOF:
		return n, damage(err)
	}
	return n, cmp.Or(m.walker.ctx.Err(), err)
}
