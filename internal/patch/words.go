package patch

import (
	"regexp"
	"slices"
	"strings"
)

// A word is a name, a number, a version, a host or a path.
var word = regexp.MustCompile(`[\pL\d_](?:[\pL\d_./@-]*[\pL\d_])?`)

// sides says on which kinds of line a word is.
type sides struct {
	added, removed, kept bool
	file                 *File
	isPackage            bool // a manifest asks for another version of it
}

func (s sides) with(mark byte) sides {
	s.added, s.removed, s.kept = s.added || mark == '+', s.removed || mark == '-', s.kept || mark == ' '
	return s
}

var dependency = regexp.MustCompile(`^(?:gem |require )?["']?(@?[\pL][\w./-]{2,})["']?[ ,:=~<>^"']+v?\d+\.\d`)

// withParts returns a word with each of its endings and of its parts, in lower case. So a host is found in its URL.
func withParts(whole string) []string {
	whole = strings.ToLower(whole)
	parts := append(strings.FieldsFunc(whole, func(r rune) bool { return r == '/' || r == '@' }), whole)
	return append(parts, strings.FieldsFunc(whole, func(r rune) bool { return strings.ContainsRune("./@", r) })...)
}

func (p *Patch) indexWords(file *File) {
	note := func(text string, mark byte) {
		for _, whole := range word.FindAllString(text, -1) {
			for _, part := range withParts(whole) {
				s := p.words[part].with(mark)
				if mark != ' ' {
					s.file = file
				}
				p.words[part] = s
			}
		}
	}
	isDependencies := slices.Contains(p.manifests, file) && !file.IsLock()
	for _, l := range file.lines {
		if l.isCode {
			note(l.text, l.mark)
		}
		if isDependencies && l.mark == '+' {
			if m := dependency.FindStringSubmatch(l.text); m != nil && m[1] != "version" {
				name := strings.ToLower(strings.TrimPrefix(m[1], "@"))
				s := p.words[name]
				s.isPackage, s.file = true, file
				p.words[name] = s
			}
		}
	}
	if file.Removed {
		note(file.Path, '-')
	} else if file.OldPath != "" {
		note(file.OldPath, '-')
		note(file.Path, '+')
	}
}

// An Edit is a name that a change only adds, or only removes.
type Edit struct {
	Name    string
	Removed bool
	File    *File
}

// EditOf reports whether the change only adds a name, or only removes it. Letter case does not count.
func (p *Patch) EditOf(name string) (Edit, bool) {
	s := p.words[strings.ToLower(name)]
	return Edit{name, s.removed, s.file}, s.added != s.removed && !s.kept
}

// Bumps returns the manifest in which the change asks for a version of a package, or nil.
func (p *Patch) Bumps(name string) *File {
	if s := p.words[strings.ToLower(name)]; s.isPackage {
		return s.file
	}
	return nil
}

// Words returns the names, numbers, versions, hosts and paths in a text.
func Words(text string) []string { return word.FindAllString(text, -1) }
