package save

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
)

// link is a symbolic link that an archive asks for.
type link struct{ name, target string }

// makeLinks runs last, so nothing is written through a link and every link's
// own folders are real. A cleaned target climbs only at its start, so through
// those folders alone, and no chain of links can then lead out of the tree.
func (t *Tree) makeLinks() {
	// Backwards, because the last entry of a name wins.
	for _, l := range slices.Backward(t.links) {
		target := filepath.Clean(l.target)
		rooted := filepath.VolumeName(target) != "" || target[0] == filepath.Separator
		if rooted || !filepath.IsLocal(filepath.Join(filepath.Dir(l.name), target)) {
			t.skipped = append(t.skipped, l.name)
		} else if err := t.root.Symlink(target, l.name); err != nil && !t.superseded(l, err) {
			t.skipped = append(t.skipped, l.name)
		}
	}
}

// superseded is true when a later file or link took the name.
func (t *Tree) superseded(l link, err error) bool {
	existing, missing := t.root.Lstat(l.name)
	return errors.Is(err, fs.ErrExist) && missing == nil && !existing.IsDir()
}

func (u *unpacker) hardLink(name, target string) error {
	local, err := u.vacate(name)
	if err != nil {
		return err
	}
	if original, err := u.place(target); err != nil || u.root.Link(original, local) != nil {
		u.skipped = append(u.skipped, local)
	}
	return nil
}
