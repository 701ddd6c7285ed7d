// Package patch reads what a change does to its files: the lines that it edits, and the names that it adds or removes.
package patch

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"github.com/sourcegraph/go-diff/diff"

	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/names"
)

// A Diff is what a host says of one changed file.
type Diff struct {
	Path    string
	OldPath string // if it was renamed
	Removed bool
	Hunks   string // of a unified diff
	Changes int    // how many lines the host says are added and removed
}

// A Patch is all that a change does.
type Patch struct {
	Files []*File
	// Incomplete is true if the change may have more files than these.
	Incomplete bool

	byName map[string][]*File
	words  map[string]sides
}

// A File is one that a change edits.
type File struct {
	Diff
	// Unread is true if its hunks are missing or cut, so that any line of it may be edited.
	Unread bool
	// EditsCode is false if only comments and blank lines change.
	EditsCode bool

	lines []line
}

// A line is one of a hunk. A removed line has the number of the line that now follows it.
type line struct {
	mark    byte // '+', '-' or ' '
	number  int  // in the new file
	old     int
	text    string
	isCode  bool
	section string // the hunk's heading, which names what encloses it
}

func (l line) isEdit() bool { return l.mark != ' ' && l.isCode }

// New reads the diffs of a change.
func New(diffs []Diff, incomplete bool) *Patch {
	p := &Patch{Incomplete: incomplete, byName: map[string][]*File{}, words: map[string]sides{}}
	for _, d := range diffs {
		file := parse(d)
		p.Files = append(p.Files, file)
		p.byName[path.Base(d.Path)] = append(p.byName[path.Base(d.Path)], file)
		p.index(file)
	}
	return p
}

// Unknown stands for a change whose files could not be read.
func Unknown() *Patch { return New(nil, true) }

func parse(d Diff) *File {
	file := &File{Diff: d}
	hunks, err := diff.ParseHunks([]byte(strings.TrimSuffix(d.Hunks, "\n") + "\n"))
	for _, hunk := range hunks {
		file.add(hunk)
	}
	changes := lists.Count(file.lines, func(l line) bool { return l.mark != ' ' })
	file.Unread = changes < d.Changes || d.Hunks != "" && (err != nil || changes == 0)
	// A file with no lines to show is binary, or was only moved.
	file.EditsCode = file.Unread || changes == 0 || d.Removed || d.OldPath != "" || slices.ContainsFunc(file.lines, line.isEdit)
	return file
}

func (f *File) add(hunk *diff.Hunk) {
	// A side with no lines gives the number of the line before the hunk.
	start := func(first, count int32) int { return int(first) + 1 - int(min(max(count, 0), 1)) }
	number, old := start(hunk.NewStartLine, hunk.NewLines), start(hunk.OrigStartLine, hunk.OrigLines)
	for raw := range bytes.Lines(hunk.Body) {
		l := line{mark: ' ', number: number, old: old, text: strings.TrimSpace(string(raw[1:])), section: hunk.Section}
		if raw[0] == '+' || raw[0] == '-' {
			l.mark = raw[0]
		}
		if l.mark != '-' {
			number++
		}
		if l.mark != '+' {
			old++
		}
		l.isCode = l.text != "" && !isComment(f.Path, l.text)
		f.lines = append(f.lines, l)
	}
}

// Unread returns the paths whose hunks are missing or cut.
func (p *Patch) Unread() []string {
	return lists.Map(lists.Keep(p.Files, func(f *File) bool { return f.Unread }), func(f *File) string { return f.Path })
}

// Find returns the changed file that a path in a log stands for, or nil. The failure's test may be empty.
func (p *Patch) Find(position, test string) (found *File) {
	for _, file := range p.byName[names.Base(position)] {
		isIt := names.IsPathOf(position, file.Path) && !isOtherPackage(file.Path, position, test) || isInPackage(file.Path, position, test)
		if isIt && (found == nil || len(file.Path) > len(found.Path)) {
			found = file
		}
	}
	return found
}

// MayEdit is true unless the change is known to leave a file alone.
func (p *Patch) MayEdit(position string) bool {
	return position != "" && (p.Incomplete || slices.ContainsFunc(p.byName[names.Base(position)], func(f *File) bool { return f.Unread }))
}

// isOtherPackage is true of a Go test's file whose path merely ends like a changed one.
func isOtherPackage(file, position, test string) bool {
	return strings.HasSuffix(file, "_test.go") && len(file) > len(position) && !strings.Contains(test, path.Dir(file)+".")
}

// isInPackage knows the frames of the JVM, which give a bare file name. The test's name may give its package.
func isInPackage(file, position, test string) bool {
	if strings.ContainsAny(position, `/\`) || languageOf(file) != "jvm" {
		return false
	}
	folders, _, ofOwnClass := strings.Cut(test, "."+stemOf(position)+".")
	return !ofOwnClass || strings.HasSuffix(path.Dir(file), strings.ReplaceAll(folders, ".", "/"))
}

// EditsWithin is true if code is added or removed at most so many lines from one.
func (f *File) EditsWithin(number, distance int) bool {
	return number > 0 && slices.ContainsFunc(f.lines, func(l line) bool {
		isExact := l.mark == '+' || distance > 0
		return l.isEdit() && isExact && max(l.number-number, number-l.number) <= distance
	})
}

// WasAt is true if a line of the new file is what the old one had at another, or replaces that.
func (f *File) WasAt(number, old int) bool {
	shift := 0
	for i, l := range f.lines {
		switch {
		case l.mark == '+' && l.number == number:
			return f.replaces(i, old)
		case l.mark == '+' && l.number < number:
			shift++
		case l.mark == '-' && l.number <= number:
			shift--
		}
	}
	return number-shift == old
}

// replaces is true if an old line is among those that were removed just before an added one.
func (f *File) replaces(added, old int) bool {
	for i := added; i >= 0 && f.lines[i].mark != ' ' && f.lines[added].old-f.lines[i].old <= added-i; i-- {
		if f.lines[i].mark == '-' && f.lines[i].old == old {
			return true
		}
	}
	return false
}

// OnlyDocs is true if the whole change is known, and is documentation.
func (p *Patch) OnlyDocs() bool {
	return !p.Incomplete && len(p.Files) > 0 && !slices.ContainsFunc(p.Files, func(f *File) bool { return !IsDoc(f.Path) })
}

// MayChangeBehavior is false if the whole change is known, and is documentation or comments.
func (p *Patch) MayChangeBehavior() bool {
	return p.Incomplete || slices.ContainsFunc(p.Files, func(f *File) bool { return f.EditsCode && !IsDoc(f.Path) })
}

// SharesFile is true if both changes may edit the code of one file.
func (p *Patch) SharesFile(other *Patch) bool {
	return p.shares(other, func(_, _ *File) bool { return true })
}

// SharesEdit is true if both changes may add or remove the same line of one file.
func (p *Patch) SharesEdit(other *Patch) bool {
	return p.shares(other, func(own, theirs *File) bool {
		edits := map[string]bool{}
		for _, l := range lists.Keep(own.lines, line.isEdit) {
			edits[l.text] = word.MatchString(l.text)
		}
		isShared := func(l line) bool { return l.isEdit() && edits[l.text] }
		return own.Unread || theirs.Unread || len(edits) == 0 || slices.ContainsFunc(theirs.lines, isShared)
	})
}

func (p *Patch) shares(other *Patch, overlap func(own, theirs *File) bool) bool {
	return p.Incomplete || other.Incomplete || slices.ContainsFunc(p.Files, func(own *File) bool {
		return own.EditsCode && !IsDoc(own.Path) && slices.ContainsFunc(other.byName[path.Base(own.Path)], func(theirs *File) bool {
			return theirs.Path == own.Path && overlap(own, theirs)
		})
	})
}
