package patch

import (
	"regexp"
	"strings"
)

var (
	// declaration is a line that starts a test or another function.
	declaration = regexp.MustCompile(`^(?:(?:pub|async|export|private|public|protected|internal|static|override) )*` +
		`(?:func|def|fn|fun|function|void|Task|sub|let%test|(?:it|test|specify|scenario|describe|context|t\.Run|TEST\w*)(?:\.\w+)*)[ (]`)
	quotedTitle = regexp.MustCompile("^[\\w.%]+[ (]+[\"'`](.+?)[\"'`]")
	identifier  = regexp.MustCompile(`\w+`)
)

// An outline says which tests a file's hunks add and edit, by the names that their declarations may have.
type outline struct {
	declared map[string]sides
	edited   map[string]bool
	loose    []looseEdit
}

// A looseEdit is one of which no hunk shows what encloses it.
type looseEdit struct {
	number int
	before int // the line of the next declaration that a hunk shows, or 0
}

// namesDeclared returns nil for a line that declares nothing.
func namesDeclared(text string) []string {
	if !declaration.MatchString(text) {
		return nil
	}
	if title := quotedTitle.FindStringSubmatch(text); title != nil && !strings.HasPrefix(text, "def ") {
		return []string{title[1]}
	}
	return identifier.FindAllString(text, -1)
}

func outlineOf(lines []line) outline {
	o := outline{declared: map[string]sides{}, edited: map[string]bool{}}
	var inside []string
	editsAttribute, placed := false, 0
	for _, l := range lines {
		if l.startsHunk {
			inside, editsAttribute = namesDeclared(l.section), false
		}
		declared := namesDeclared(l.text)
		for _, name := range declared {
			o.declared[name] = o.declared[name].with(l.mark)
		}
		if declared != nil && strings.HasPrefix(l.text, "t.Run") {
			inside = append(declared, inside...)
		} else if declared != nil {
			inside = declared
		}
		for ; declared != nil && placed < len(o.loose); placed++ {
			o.loose[placed].before = l.number
		}
		isEdit := l.isEdit() && word.MatchString(l.text)
		switch {
		case isEdit && strings.ContainsAny(l.text[:1], "@[#"): // it belongs to the declaration under it
			editsAttribute = true
		case isEdit && inside == nil:
			o.loose = append(o.loose, looseEdit{number: l.number})
		case isEdit || editsAttribute && declared != nil:
			for _, name := range inside {
				o.edited[name] = true
			}
			editsAttribute = false
		}
	}
	return o
}

// endings returns a test's name and each end of it, since a runner may put its groups' titles before a test's own.
func endings(name string) []string {
	all := []string{name}
	for _, rest, more := strings.Cut(name, " "); more; _, rest, more = strings.Cut(rest, " ") {
		all = append(all, rest)
	}
	return all
}
