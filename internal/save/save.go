// Package save writes downloads, whose names cannot be trusted, into a folder.
package save

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"unicode"

	"github.com/hlx-ci/hlx/internal/logtext"
)

// Folder receives files. It is safe for concurrent use.
type Folder struct {
	root  *os.Root
	fresh bool
	mu    sync.Mutex // makes choosing a free name and taking it one step
}

// Open uses dir, creating it if need be. With "" it makes a fresh private folder.
func Open(dir string) (*Folder, error) {
	folder := &Folder{fresh: dir == ""}
	var err error
	if folder.fresh {
		dir, err = os.MkdirTemp("", "hlx-")
	} else {
		err = os.MkdirAll(dir, 0o700)
	}
	if err == nil {
		dir, err = filepath.Abs(dir)
	}
	if err == nil {
		folder.root, err = os.OpenRoot(dir)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use the download folder; name another: %w", err)
	}
	return folder, nil
}

// Close removes a fresh folder that received nothing.
func (f *Folder) Close() {
	f.root.Close()
	if f.fresh {
		os.Remove(f.root.Name())
	}
}

// Write stores r under name, subfolders included, and returns the absolute
// path. The file appears whole or not at all. It never replaces a different
// file: it becomes "name (2).ext" instead.
func (f *Folder) Write(name string, r io.Reader) (string, error) {
	part := partName()
	file, err := f.root.OpenFile(part, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return "", fmt.Errorf("cannot write to %s; name another folder: %w", f.root.Name(), err)
	}
	defer f.root.Remove(part)
	_, err = io.Copy(file, r)
	if err == nil {
		err = file.Sync()
	}
	if err := errors.Join(err, file.Close()); err != nil {
		return "", err
	}
	placed, err := f.place(part, localName(name))
	if err != nil {
		return "", fmt.Errorf("cannot save into %s; name another folder: %w", f.root.Name(), err)
	}
	return filepath.Join(f.root.Name(), placed), nil
}

func (f *Folder) place(part, name string) (string, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.root.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return "", err
	}
	extension := filepath.Ext(name)
	for n, candidate := 2, name; ; n++ {
		existing, err := f.root.Lstat(candidate)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return candidate, f.root.Rename(part, candidate)
		case err != nil:
			return "", err
		case existing.Mode().IsRegular() && f.sameContent(part, candidate):
			return candidate, nil
		}
		candidate = fmt.Sprintf("%s (%d)%s", strings.TrimSuffix(name, extension), n, extension)
	}
}

func (f *Folder) sameContent(a, b string) bool {
	digest := f.digest(a)
	return digest != nil && bytes.Equal(digest, f.digest(b))
}

func (f *Folder) digest(name string) []byte {
	file, err := f.root.Open(name)
	if err != nil {
		return nil
	}
	defer file.Close()
	sum := sha256.New()
	if _, err := io.Copy(sum, file); err != nil {
		return nil
	}
	return sum.Sum(nil)
}

// Leaves room for " (2)" within the 255 bytes that file systems allow.
const maxSegmentBytes = 240

var windowsDevice = regexp.MustCompile(`(?i)^(con|prn|aux|nul|com\d|lpt\d|conin\$|conout\$) *(\.|$)`)

// localName makes a relative path that is legal, and the same, on every system.
func localName(name string) string {
	var segments []string
	for _, segment := range strings.FieldsFunc(name, func(r rune) bool { return r == '/' || r == '\\' }) {
		segment = strings.Map(func(r rune) rune {
			if !unicode.IsGraphic(r) || strings.ContainsRune(`<>:"|?*`, r) {
				return '_'
			}
			return r
		}, segment)
		// This also drops "." and "..".
		if segment = strings.TrimRight(segment, ". "); segment == "" {
			continue
		}
		if windowsDevice.MatchString(segment) {
			segment = "_" + segment
		}
		if extension := filepath.Ext(segment); len(segment) > maxSegmentBytes {
			extension = logtext.Cut(extension, 20)
			segment = logtext.Cut(segment, maxSegmentBytes-len(extension)) + extension
		}
		segments = append(segments, segment)
	}
	if len(segments) == 0 {
		return "download"
	}
	return filepath.Join(segments...)
}
