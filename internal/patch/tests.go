package patch

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/names"
)

var (
	testAffix = regexp.MustCompile(`^(?:test_|Test(?P<next>[A-Z]))|(?:[_-](?:unit)?tests?|[_-]spec|Tests?|Spec|Suite|IT|Facts)$`)
	testPath  = regexp.MustCompile(`\.(?:test|spec|cy)\.\w+$|(?:^|/)(?:[Tt]ests?|spec|__tests__)/`)
	// declaration is a line that starts a test or another function.
	declaration = regexp.MustCompile(`^(?:(?:pub|async|export|private|public|protected|internal|static|override) )*` +
		`(?:func|def|fn|fun|function|void|Task|sub|let%test|(?:it|test|specify|scenario|describe|context|t\.Run|TEST\w*)(?:\.\w+)*)[ (]`)
	fileInName = regexp.MustCompile(`^(?:\[[^\]]*\] › )?(?:\./)?(\S+\.(?:py|rb|exs|php|[cm]?[jt]sx?))(?:::| |:|\[|$)`)
	lastTitle  = regexp.MustCompile(`^.*(?: › | > |::|#)`)
)

// IsTestFile goes by a file's name and folder.
func IsTestFile(file string) bool {
	return testAffix.MatchString(stemOf(file)) || testPath.MatchString(file)
}

// A Test is a failed one, as a log or a report names it.
type Test struct {
	Name string
	File string // of its error's innermost frame, which may not be its own
	Line int
}

// parts returns the name that the test has in its source, and what the rest of its whole name says of where that is.
func (t Test) parts() (own, file, class string) {
	if m := fileInName.FindStringSubmatch(t.Name); m != nil {
		file = m[1]
	} else if IsTestFile(t.File) {
		file = t.File
	}
	if dir, function, isGo := cutGoTest(t.Name); isGo {
		return function, path.Join(dir, "_test.go"), ""
	}
	own = t.Name
	if head := own[:strings.IndexAny(own+"(", "([")]; !strings.Contains(head, " ") && head != "" {
		own = head
	}
	scope := lastTitle.FindString(own)
	if own = own[len(scope):]; !strings.Contains(own, " ") {
		scope, own = scope+own[:strings.LastIndex(own, ".")+1], own[strings.LastIndex(own, ".")+1:]
	}
	scopes := strings.FieldsFunc(scope, func(r rune) bool { return strings.ContainsRune(`.:#\/+$ ›>`, r) })
	if at := slices.IndexFunc(scopes, func(s string) bool { return testAffix.ReplaceAllString(s, "$1") != "" && testAffix.MatchString(s) }); at >= 0 {
		class = scopes[at]
	}
	return own, file, class
}

// OwnName returns the name that a test has in its source.
func OwnName(test string) string {
	own, _, _ := Test{Name: test}.parts()
	return own
}

// NamesTest is true of a text that has a test's own name, and its class too if that name could be any test's.
func NamesTest(text, test string) bool {
	const shortest = 10
	own, _, class := Test{Name: test}.parts()
	isWhole := regexp.MustCompile(`(?:^|\W)` + regexp.QuoteMeta(strings.ToValidUTF8(own, "")) + `(?:$|\W)`).MatchString(text)
	return isWhole && own != "" && (len(own) >= shortest || strings.HasPrefix(strings.ToLower(own), "test") || class != "" && strings.Contains(text, class))
}

var goTest = regexp.MustCompile(`^(\S*?)\.((?:Test|Example|Fuzz|Benchmark)\w*)(?:/|$)`)

func cutGoTest(name string) (importPath, function string, ok bool) {
	if m := goTest.FindStringSubmatch(name); m != nil && strings.Contains(m[1], "/") {
		return m[1], m[2], true
	}
	return "", "", false
}

// isInGoPackage compares a changed file's folder with a failed test's, or else with the end of its import path.
func isInGoPackage(file string, t Test) bool {
	if strings.HasSuffix(t.File, "_test.go") && path.Dir(t.File) == path.Dir(file) {
		return true
	}
	importPath, _, _ := cutGoTest(t.Name)
	isKnown := strings.HasSuffix(t.File, "_test.go") && len(path.Dir(t.File)) > len(path.Dir(file))
	return !isKnown && strings.HasSuffix(importPath, "/"+path.Dir(file))
}

// sourcesOf returns the changed files that may hold a test.
func (p *Patch) sourcesOf(t Test) []*File {
	_, file, class := t.parts()
	own, atError := p.Find(file, t.Name), p.Find(t.File, t.Name)
	return lists.Keep(p.Files, func(f *File) bool {
		switch {
		case strings.HasSuffix(file, "_test.go"):
			return strings.HasSuffix(f.Path, "_test.go") && isInGoPackage(f.Path, t)
		case file != "":
			return f == own
		case class != "":
			return stemOf(f.Path) == class
		}
		return f == atError || IsTestFile(f.Path)
	})
}

// declares is true of a line that starts the test with this name. A runner may put its groups' titles before a test's own.
func declares(text, name string) bool {
	if !declaration.MatchString(text) {
		return false
	}
	if title := quoted.FindStringSubmatch(text); title != nil && !strings.HasPrefix(text, "def ") {
		return strings.HasSuffix(" "+name, " "+title[1])
	}
	return slices.Contains(identifier.FindAllString(text, -1), name)
}

var (
	quoted     = regexp.MustCompile("^[\\w.%]+[ (]+[\"'`](.+?)[\"'`]")
	identifier = regexp.MustCompile(`\w+`)
)

// AddsTest returns the file to which the change adds a test, or nil.
func (p *Patch) AddsTest(t Test) *File {
	name, file, class := t.parts()
	for _, f := range p.sourcesOf(t) {
		on := func(mark byte) bool {
			return slices.ContainsFunc(f.lines, func(l line) bool { return l.mark == mark && declares(l.text, name) })
		}
		isOwnNewFile := strings.HasPrefix(f.Hunks, "@@ -0,0 ") && file+class != "" && languageOf(f.Path) != "go"
		if isOwnNewFile || on('+') && !on('-') {
			return f
		}
	}
	return nil
}

// EditsTest returns the file in which the change edits a test's own code, or nil.
func (p *Patch) EditsTest(t Test) *File {
	// Where no hunk shows what encloses it, an edit so close to the error is taken to be in the same test.
	const linesAbove, linesBelow = 12, 4
	name, _, _ := t.parts()
	atError := p.Find(t.File, t.Name)
	for _, f := range p.sourcesOf(t) {
		inside, isKnown, section := false, false, ""
		for i, l := range f.lines {
			if startsHunk := i == 0 || l.number > f.lines[i-1].number+1 || l.section != section; startsHunk {
				section = l.section
				inside, isKnown = declares(section, name), declaration.MatchString(section)
			}
			if declaration.MatchString(l.text) && (!inside || !strings.HasPrefix(l.text, "t.Run")) {
				inside, isKnown = declares(l.text, name), true
			}
			isClose := f == atError && !isKnown && t.Line-l.number <= linesAbove && l.number-t.Line <= linesBelow && !f.declaresAfter(i, t.Line)
			if l.isEdit() && word.MatchString(l.text) && !isAttribute(l.text) && (inside || isClose) {
				return f
			}
		}
	}
	return nil
}

// isAttribute is true of a line that belongs to the declaration under it.
func isAttribute(text string) bool { return strings.ContainsAny(text[:1], "@[#") }

func (f *File) declaresAfter(i, upTo int) bool {
	return slices.ContainsFunc(f.lines[i:], func(l line) bool { return l.number <= upTo && declaration.MatchString(l.text) })
}

// MayEditTest is true if the files that may hold a test are not all known.
func (p *Patch) MayEditTest(t Test) bool {
	return p.Incomplete || slices.ContainsFunc(p.sourcesOf(t), func(f *File) bool { return f.Unread })
}

// EditsTests is true if the change edits the code of any test.
func (p *Patch) EditsTests() bool {
	return p.firstCode(func(f *File) bool { return IsTestFile(f.Path) }) != nil
}

// Subject returns a changed file whose code a test is written for, or nil: cart.py for test_cart.py, or a file of its own Go package.
func (p *Patch) Subject(t Test) *File {
	_, file, class := t.parts()
	subject := class
	if file != "" {
		subject = stemOf(file)
	}
	subject = testAffix.ReplaceAllString(subject, "$1")
	return p.firstCode(func(f *File) bool {
		switch {
		case IsTestFile(f.Path) || IsDoc(f.Path):
			return false
		case strings.HasSuffix(file, "_test.go"):
			return languageOf(f.Path) == "go" && isInGoPackage(f.Path, t)
		case subject == "" || !strings.EqualFold(stemOf(f.Path), subject):
			return false
		}
		return file == "" || languageOf(file) == languageOf(f.Path) && isBeside(file, f.Path)
	})
}

var (
	layoutFolder = regexp.MustCompile(`(?i)^(?:\.|_|src|lib|app|main|java|kotlin|scala|(?:unit|integration|functional)?[_-]?(?:tests?|specs?)?|__tests__)$`)
	testsSuffix  = regexp.MustCompile(`(?i)[._-]?(?:unit)?tests?$`)
	genericStem  = regexp.MustCompile(`(?i)^(?:index|main|mod|lib|utils?|helpers?|common|types|__init__)$`)
)

// isBeside is false of a file that only has the name which a test's file suggests, in another part of the repository.
func isBeside(test, source string) bool {
	folders := func(file string) []string {
		all := strings.Split(strings.ToLower(path.Dir(strings.ReplaceAll(file, `\`, "/"))), "/")
		all = slices.DeleteFunc(all, layoutFolder.MatchString)
		return lists.Map(all, func(folder string) string { return testsSuffix.ReplaceAllString(folder, "") })
	}
	ofTest, ofSource := folders(test), folders(source)
	if genericStem.MatchString(stemOf(source)) {
		return slices.Equal(ofTest, ofSource)
	}
	return !slices.ContainsFunc(ofTest, func(folder string) bool { return !slices.Contains(ofSource, folder) })
}

var generated = regexp.MustCompile(`[_.-](?:gen|generated|string|pb2?|mock)$`)

// Origin returns the changed file that a path stands for, or from which that file is generated, or nil.
func (p *Patch) Origin(position string) *File {
	if file := p.Find(position, ""); file != nil || !strings.Contains(names.Base(position), ".") {
		return file
	}
	stem := strings.TrimSuffix(position, path.Ext(position))
	if origin := generated.ReplaceAllString(stem, ""); origin != stem {
		return p.firstCode(func(f *File) bool { return names.IsPathOf(origin+path.Ext(f.Path), f.Path) })
	}
	return nil
}
