package editor

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

// scratch is the private folder of one call. It holds the copies of files at git refs.
type scratch struct {
	buffers []*buffer
	dir     string
	trouble error // why remove left something behind
}

func (s *scratch) fill(ctx context.Context) (err error) {
	if s.dir, err = newTempFolder("hlx-open-"); err != nil {
		return cannot("%v: set TMPDIR to a folder that can be written to", err)
	}
	for i, b := range s.buffers {
		if !b.Temporary {
			continue
		}
		// A folder each, since two copies can have one name.
		path := filepath.Join(s.dir, strconv.Itoa(i+1), copyName(b.File))
		if b.before, err = writeCopy(ctx, path, b.blob); err != nil {
			return cmp.Or(ctx.Err(), cannot("cannot copy %q at %q: %v", b.FilePath, b.GitRef, err))
		}
		b.path = path
	}
	return nil
}

// newTempFolder is absolute even if TMPDIR is not, since a terminal starts elsewhere.
func newTempFolder(prefix string) (string, error) {
	parent, err := filepath.Abs(os.TempDir())
	if err != nil {
		return "", err
	}
	return os.MkdirTemp(parent, prefix)
}

// writeCopy makes the copy read-only, so that hx refuses to save work to a file that is about to go.
func writeCopy(ctx context.Context, path string, content blob) (digest, error) {
	if err := os.Mkdir(filepath.Dir(path), 0o700); err != nil {
		return digest{}, err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o400)
	if err != nil {
		return digest{}, err
	}
	if err := errors.Join(content.writeTo(ctx, file), file.Close()); err != nil {
		return digest{}, err
	}
	return digestOf(path)
}

var unsafeInName = regexp.MustCompile(`[^\pL\pM\pN._~-]`)

// copyName keeps the extension last, which is what hx picks the language by.
func copyName(file File) string {
	base := filepath.Base(file.FilePath)
	extension := filepath.Ext(strings.TrimLeft(base, "."))
	// The four parts fit the 255 bytes that a name may have.
	safe := func(part string, most int) string {
		part = unsafeInName.ReplaceAllString(part, "_")
		return strings.ToValidUTF8(part[:min(len(part), most)], "")
	}
	name := safe(strings.TrimSuffix(base, extension), 80) + "-" + safe(file.GitRef, 64)
	if file.Label != "" {
		name += "-" + safe(file.Label, 64)
	}
	return name + safe(extension, 24)
}

// remove first moves out any copy that the user has written to. Only its first call does anything.
func (s *scratch) remove() {
	if s.dir == "" {
		return
	}
	for _, b := range s.buffers {
		if !b.Temporary || b.path == "" {
			continue
		}
		if now, err := digestOf(b.path); err == nil && now != b.before {
			s.trouble = cmp.Or(s.trouble, keep(b))
		}
	}
	if s.trouble == nil {
		s.trouble = os.RemoveAll(s.dir)
	}
	s.dir = ""
}

// keep leaves the copy where it is if it cannot be moved.
func keep(b *buffer) error {
	b.KeptAs = b.path
	dir, err := newTempFolder("hlx-edited-")
	if err != nil {
		return err
	}
	kept := filepath.Join(dir, filepath.Base(b.path))
	if err := os.Rename(b.path, kept); err != nil {
		return err
	}
	b.KeptAs = kept
	return nil
}
