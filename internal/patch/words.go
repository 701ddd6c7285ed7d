package patch

import (
	"regexp"
	"strings"
)

// A word is a name, a number, a version, a host or a path.
var word = regexp.MustCompile(`[\pL\d_](?:[\pL\d_./@-]*[\pL\d_])?`)

// sides says on which kinds of line a word is.
type sides struct {
	added, removed, kept bool
	file                 *File
}

// withParts returns a word with each of its endings and of its parts, in lower case. So a host is found in its URL.
func withParts(whole string) []string {
	whole = strings.ToLower(whole)
	parts := append(strings.FieldsFunc(whole, func(r rune) bool { return r == '/' || r == '@' }), whole)
	return append(parts, strings.FieldsFunc(whole, func(r rune) bool { return strings.ContainsRune("./@", r) })...)
}

func (p *Patch) index(file *File) {
	note := func(text string, mark byte) {
		for _, whole := range word.FindAllString(text, -1) {
			for _, part := range withParts(whole) {
				s := p.words[part]
				s.added, s.removed, s.kept = s.added || mark == '+', s.removed || mark == '-', s.kept || mark == ' '
				s.file = file
				p.words[part] = s
			}
		}
	}
	for _, l := range file.lines {
		if l.isCode {
			note(l.text, l.mark)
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

// Words returns the names, numbers, versions, hosts and paths in a text.
func Words(text string) []string { return word.FindAllString(text, -1) }
