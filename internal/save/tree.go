package save

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
)

// Tree is a subfolder being filled. It is hidden until [Tree.Commit], so it
// appears whole or not at all. It is not safe for concurrent use.
type Tree struct {
	folder *Folder
	part   string
	root   *os.Root

	bytesLeft   int64
	entriesLeft int
	links       []link
	skipped     []string
}

// NewTree starts a subfolder. The caller closes it.
func (f *Folder) NewTree() (*Tree, error) {
	t := &Tree{folder: f, part: partName(), bytesLeft: maxTreeBytes, entriesLeft: maxTreeEntries}
	err := f.root.Mkdir(t.part, 0o700)
	if err == nil {
		if t.root, err = f.root.OpenRoot(t.part); err != nil {
			f.root.Remove(t.part)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot write to %s; name another folder: %w", f.root.Name(), err)
	}
	return t, nil
}

func partName() string { return ".hlx-" + rand.Text() + ".part" }

// Close removes the tree, unless it was committed.
func (t *Tree) Close() {
	t.root.Close()
	t.folder.root.RemoveAll(t.part)
}

// Mkdir makes a folder whose name the caller chose.
func (t *Tree) Mkdir(name string) error {
	return unwritable(t.root.MkdirAll(name, 0o755))
}

// WriteScript writes an executable file whose name the caller chose.
func (t *Tree) WriteScript(name, text string) error {
	return unwritable(t.root.WriteFile(name, []byte(text), 0o755))
}

// Commit gives the tree a name like the one asked for, ending in "-2" if that
// is taken. It returns the absolute path, and the archive entries left out:
// devices, pipes, and links that lead outside or could not be made.
func (t *Tree) Commit(name string) (dir string, skipped []string, err error) {
	t.makeLinks()
	t.root.Close() // Windows cannot rename an open folder
	name = plainName(name)
	parent := t.folder.root
	for n, candidate := 2, name; ; n++ {
		_, err := parent.Lstat(candidate)
		if errors.Is(err, fs.ErrNotExist) {
			if err = parent.Rename(t.part, candidate); err == nil {
				return filepath.Join(parent.Name(), candidate), t.skipped, nil
			}
			// Another process may have taken the name meanwhile.
			if _, missing := parent.Lstat(candidate); missing == nil {
				err = nil
			}
		}
		if err != nil {
			return "", nil, unwritable(err)
		}
		candidate = fmt.Sprintf("%s-%d", name, n)
	}
}

var notPlain = regexp.MustCompile(`[^\w.-]+`)

// plainName needs no quoting in any shell, since the scripts in a tree seldom
// quote their paths. It is short, to leave them room on Windows.
func plainName(name string) string {
	const longest = 64
	name = strings.TrimLeft(notPlain.ReplaceAllString(name, "_"), ".-")
	return localName(name[:min(len(name), longest)])
}

func unwritable(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, fs.ErrExist), errors.Is(err, syscall.ENOTDIR):
		return fmt.Errorf("one name is used for both a file and a folder; check what the change packs: %w", err)
	}
	return fmt.Errorf("cannot write the files; free some space or name another folder: %w", err)
}
