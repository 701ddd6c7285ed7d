// Package patch reads what a change does to its files: the lines that it edits, and the names that it adds or removes.
package patch

import (
	"path"
	"slices"
	"strings"

	"github.com/sourcegraph/go-diff/diff"

	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/names"
	"github.com/hlx-ci/hlx/internal/parallel"
)

// A Diff is what a host says of one changed file.
type Diff struct {
	Path           string
	OldPath        string // if it was renamed
	Added, Removed bool
	Hunks          string // of a unified diff
	Changes        int    // how many lines the host says are added and removed
	WhyUnread      string // if the host knows that it lacks the hunks
}

// A Patch is all that a change does.
type Patch struct {
	Files []*File
	// Incomplete is true if the change may have more files than these.
	Incomplete bool

	// Each question is asked once for every failure, and so has an index.
	byName, byStem, byFolder, byDeclared map[string][]*File // stems are in lower case
	words                                map[string]sides
	languages                            map[string]bool // of the code that it edits
	manifests, pipelines                 []*File
	editsTests, hasUnreadTests           bool
	editsInputs, editsMoreThanDocs       bool
	shared                               parallel.Memo[*Patch, overlap]
}

// A File is one that a change edits.
type File struct {
	Diff
	// Unread is true if its hunks are missing or cut, so that any line of it may be edited.
	Unread bool
	// EditsCode is false if only comments and blank lines change.
	EditsCode bool
	// IsDoc is true of a file that is written for people, and is not among the data of tests.
	IsDoc, IsTest bool

	language string
	lines    []line
	outline  outline
}

// A line is one of a hunk. A removed line has the number of the line that now follows it.
type line struct {
	mark       byte // '+', '-' or ' '
	number     int  // in the new file
	old        int
	text       string // without its mark and indentation
	raw        string
	isCode     bool
	startsHunk bool
	section    string // the hunk's heading, which names what encloses it
}

func (l line) isEdit() bool { return l.mark != ' ' && l.isCode }

// New reads the diffs of a change.
func New(diffs []Diff, incomplete bool) *Patch {
	type index = map[string][]*File
	p := &Patch{
		Incomplete: incomplete, byName: index{}, byStem: index{}, byFolder: index{}, byDeclared: index{},
		words: map[string]sides{}, languages: map[string]bool{},
	}
	for _, d := range diffs {
		file := parse(d)
		p.Files = append(p.Files, file)
		p.indexPlace(file)
		p.indexKind(file)
		p.indexWords(file)
	}
	return p
}

func (p *Patch) indexPlace(f *File) {
	add := func(index map[string][]*File, key string) { index[key] = append(index[key], f) }
	add(p.byName, path.Base(f.Path))
	add(p.byFolder, path.Dir(f.Path))
	if stem := strings.ToLower(stemOf(f.Path)); stem != "" {
		add(p.byStem, stem)
	}
	if slices.Contains([]string{"index", "mod", "__init__"}, stemOf(f.Path)) {
		add(p.byStem, strings.ToLower(path.Base(path.Dir(f.Path))))
	}
	for name := range f.outline.declared {
		if f.IsTest {
			add(p.byDeclared, name)
		}
	}
}

func first(files []*File, is func(*File) bool) *File {
	if at := slices.IndexFunc(files, is); at >= 0 {
		return files[at]
	}
	return nil
}

// Unknown stands for a change whose files could not be read.
func Unknown() *Patch { return New(nil, true) }

func parse(d Diff) *File {
	file := &File{Diff: d, language: languageOf(d.Path), IsDoc: isDoc(d.Path), IsTest: isTestFile(d.Path)}
	hunks, err := diff.ParseHunks([]byte(strings.TrimSuffix(d.Hunks, "\n") + "\n"))
	for _, hunk := range hunks {
		file.add(hunk)
	}
	changes := lists.Count(file.lines, func(l line) bool { return l.mark != ' ' })
	file.Unread = d.WhyUnread != "" || changes < d.Changes || d.Hunks != "" && (err != nil || changes == 0)
	// GitHub may give no counts either for a diff that is too large.
	isEmptyEdit := changes == 0 && !d.Added && !d.Removed && d.OldPath == ""
	file.Unread = file.Unread || isEmptyEdit && isSource(file.language)
	file.outline = outlineOf(file.lines)
	// A file with no lines to show is binary, or was only moved.
	file.EditsCode = file.Unread || changes == 0 || d.Removed || d.OldPath != "" || slices.ContainsFunc(file.lines, line.isEdit)
	return file
}

func (f *File) add(hunk *diff.Hunk) {
	// A side with no lines gives the number of the line before the hunk.
	start := func(first, count int32) int { return int(first) + 1 - int(min(max(count, 0), 1)) }
	number, old := start(hunk.NewStartLine, hunk.NewLines), start(hunk.OrigStartLine, hunk.OrigLines)
	comments, first := commentReader{language: f.language}, len(f.lines)
	for raw := range strings.Lines(string(hunk.Body)) {
		l := line{mark: ' ', number: number, old: old, raw: raw, text: strings.TrimSpace(raw[1:]), section: hunk.Section, startsHunk: len(f.lines) == first}
		if raw[0] == '+' || raw[0] == '-' {
			l.mark = raw[0]
		}
		if l.mark != '-' {
			number++
		}
		if l.mark != '+' {
			old++
		}
		l.isCode = l.text != "" && !comments.isComment(l.text)
		f.lines = append(f.lines, l)
	}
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

// OldLine returns where a line of the new file was in the old one, or the line that it replaces. It is 0 for a new line.
func (f *File) OldLine(number int) int {
	shift := 0
	for i, l := range f.lines {
		switch {
		case l.number > number:
			return number - shift
		case l.mark == '+' && l.number == number:
			return f.replacedBy(i)
		case l.mark == '+':
			shift++
		case l.mark == '-':
			shift--
		}
	}
	return number - shift
}

// replacedBy pairs the lines that are added with those that were removed just before them, in their order.
func (f *File) replacedBy(added int) int {
	firstAdded := added
	for firstAdded > 0 && f.lines[firstAdded-1].mark == '+' && !f.lines[firstAdded].startsHunk {
		firstAdded--
	}
	firstRemoved := firstAdded
	for firstRemoved > 0 && f.lines[firstRemoved-1].mark == '-' && !f.lines[firstRemoved].startsHunk {
		firstRemoved--
	}
	if firstRemoved == firstAdded {
		return 0
	}
	return f.lines[min(firstRemoved+added-firstAdded, firstAdded-1)].old
}

// An overlap is what two changes may have in common.
type overlap struct{ file, edit bool }

// SharesFile is true if both changes may edit the code of one file.
func (p *Patch) SharesFile(other *Patch) bool { return p.overlapWith(other).file }

// SharesEdit is true if both changes may add or remove the same line of one file.
func (p *Patch) SharesEdit(other *Patch) bool { return p.overlapWith(other).edit }

func (p *Patch) overlapWith(other *Patch) overlap {
	if p.Incomplete || other.Incomplete {
		return overlap{true, true}
	}
	found, _ := p.shared.Get(other, func() (found overlap, _ error) {
		for _, own := range lists.Keep(p.Files, func(f *File) bool { return f.EditsCode && !f.IsDoc }) {
			if theirs := first(other.byName[path.Base(own.Path)], func(f *File) bool { return f.Path == own.Path }); theirs != nil {
				found = overlap{true, found.edit || own.sharesEdit(theirs)}
			}
		}
		return found, nil
	})
	return found
}

func (f *File) sharesEdit(other *File) bool {
	edits := map[string]bool{}
	for _, l := range lists.Keep(f.lines, line.isEdit) {
		edits[l.text] = word.MatchString(l.text)
	}
	isShared := func(l line) bool { return l.isEdit() && edits[l.text] }
	return f.Unread || other.Unread || len(edits) == 0 || slices.ContainsFunc(other.lines, isShared)
}
