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
	testAffix  = regexp.MustCompile(`^(?:test_|Test([A-Z]))|(?:[_-](?:unit)?tests?|[_-]spec|Tests?|Spec|Suite|IT|Facts)$`)
	testPath   = regexp.MustCompile(`\.(?:test|spec|cy)\.\w+$|(?:^|/)(?:[Tt]ests?|spec|__tests__)/`)
	fileInName = regexp.MustCompile(`^(?:\[[^\]]*\] › )?(?:\./)?(\S+\.(?:py|rb|exs|php|[cm]?[jt]sx?))(?:::| |:|\[|$)`)
	lastTitle  = regexp.MustCompile(`^.*(?: › | > |::|#)`)
	goTest     = regexp.MustCompile(`^(\S*?/\S*?)\.((?:Test|Example|Fuzz|Benchmark)\w*)(?:/(.*)|$)`)
	inModule   = regexp.MustCompile(` \([A-Z][\w.]*\)$`)
)

func isTestFile(file string) bool {
	return testAffix.MatchString(stemOf(file)) || testPath.MatchString(file)
}

// A Test is a failed one, with what its name and its error say of where its source is.
type Test struct {
	whole     string
	errorFile string // of the error's innermost frame, which may not be the test's own
	errorLine int

	name, arguments         string // as in its source
	file, class, importPath string // those that are known
}

// NewTest takes a test's whole name, and the position of its error.
func NewTest(whole, errorFile string, errorLine int) Test {
	t := Test{whole: whole, errorFile: errorFile, errorLine: errorLine, name: inModule.ReplaceAllString(whole, "")}
	if m := fileInName.FindStringSubmatch(whole); m != nil {
		t.file = m[1]
	} else if errorFile != "" && isTestFile(errorFile) {
		t.file = errorFile
	}
	if m := goTest.FindStringSubmatch(whole); m != nil {
		t.importPath, t.name, t.arguments = m[1], m[2], m[3]
		return t
	}
	if at := strings.IndexAny(t.name, "(["); at > 0 && !strings.Contains(t.name[:at], " ") {
		t.name, t.arguments = t.name[:at], t.name[at:]
	}
	scope := lastTitle.FindString(t.name)
	if t.name = t.name[len(scope):]; !strings.Contains(t.name, " ") {
		dot := strings.LastIndex(t.name, ".") + 1
		scope, t.name = scope+t.name[:dot], t.name[dot:]
	}
	for _, class := range strings.FieldsFunc(scope, func(r rune) bool { return strings.ContainsRune(`.:#\/+$ ›>`, r) }) {
		// The first with a test's name is the file's own, and any after it are nested in that.
		if t.class = class; testAffix.MatchString(class) && testAffix.ReplaceAllString(class, "$1") != "" {
			break
		}
	}
	return t
}

// Name returns the name that the test has in its source.
func (t Test) Name() string { return t.name }

// IsNamedIn is true of a text that has the test's own name, and its class too if that name could be any test's.
func (t Test) IsNamedIn(text string) bool {
	const shortest = 10
	isWhole := regexp.MustCompile(`(?:^|\W)` + regexp.QuoteMeta(strings.ToValidUTF8(t.name, "")) + `(?:$|\W)`).MatchString(text)
	isTelling := len(t.name) >= shortest || strings.HasPrefix(strings.ToLower(t.name), "test") || t.class != "" && strings.Contains(text, t.class)
	return isWhole && isTelling
}

// inGoPackage returns the changed files of a Go test's package: by its file's folder, or else by the end of its import path.
func (p *Patch) inGoPackage(t Test) []*File {
	if strings.HasSuffix(t.file, "_test.go") && (p.byFolder[path.Dir(t.file)] != nil || !strings.Contains(t.whole, path.Dir(t.file)+".")) {
		return p.byFolder[path.Dir(t.file)]
	}
	for folder := t.importPath; strings.Contains(folder, "/"); {
		_, folder, _ = strings.Cut(folder, "/")
		if files := p.byFolder[folder]; files != nil && (t.file == "" || len(folder) > len(path.Dir(t.file))) {
			return files
		}
	}
	return nil
}

func (t Test) isGo() bool { return t.importPath != "" || strings.HasSuffix(t.file, "_test.go") }

// sourcesOf returns the changed files that may hold a test.
func (p *Patch) sourcesOf(t Test) []*File {
	switch {
	case t.isGo():
		return lists.Keep(p.inGoPackage(t), func(f *File) bool { return strings.HasSuffix(f.Path, "_test.go") })
	case t.file != "":
		return lists.Keep([]*File{p.Find(t.file, t.whole)}, func(f *File) bool { return f != nil })
	}
	found := lists.Keep(p.byStem[strings.ToLower(t.class)], func(f *File) bool { return f.IsTest })
	if atError := p.Find(t.errorFile, t.whole); atError != nil {
		found = append(found, atError)
	}
	if len(found) > 0 || t.errorFile != "" {
		return found
	}
	return p.byDeclared[t.name]
}

// AddsTest returns the file to which the change adds a test, or nil. One that it moves or rewrites is not added.
func (p *Patch) AddsTest(t Test) *File {
	var added *File
	for _, f := range p.sourcesOf(t) {
		if strings.HasPrefix(f.Hunks, "@@ -0,0 ") && f.IsTest && !t.isGo() {
			added = f
		}
		for _, name := range endings(t.name) {
			if s := f.outline.declared[name]; s.removed || s.kept {
				return nil
			} else if s.added {
				added = f
			}
		}
	}
	return added
}

// EditsTest returns the file in which the change edits a test's own code or adds its case, or nil.
func (p *Patch) EditsTest(t Test) *File {
	// Where no hunk shows what encloses it, an edit so close to the error is taken to be in the same test.
	const linesAbove, linesBelow = 12, 4
	isClose := func(e looseEdit) bool {
		return t.errorLine-e.number <= linesAbove && e.number-t.errorLine <= linesBelow && (e.before == 0 || e.before > t.errorLine)
	}
	atError := p.Find(t.errorFile, t.whole)
	for _, f := range p.sourcesOf(t) {
		addsCase := func(argument string) bool {
			edit, ok := p.EditOf(argument)
			return ok && len(argument) > 2 && !edit.Removed && edit.File == f
		}
		isInside := slices.ContainsFunc(endings(t.name), func(name string) bool { return f.outline.edited[name] })
		if isInside || f == atError && slices.ContainsFunc(f.outline.loose, isClose) || slices.ContainsFunc(Words(t.arguments), addsCase) {
			return f
		}
	}
	return nil
}

// EditsAround returns a test's own file if the change edits it where no other test is known to be, or nil.
func (p *Patch) EditsAround(t Test) *File {
	if own := p.Find(t.file, t.whole); own != nil && len(own.outline.loose) > 0 && len(own.outline.declared) == 0 {
		return own
	}
	return nil
}

// MayEditTest is true if the files that may hold a test are not all known.
func (p *Patch) MayEditTest(t Test) bool {
	isUnplaced := t.file == "" && t.errorFile == "" && !t.isGo() && p.hasUnreadTests
	return p.Incomplete || isUnplaced || slices.ContainsFunc(p.sourcesOf(t), func(f *File) bool { return f.Unread })
}

// EditsTestsRunWith is true if the change edits tests that may run in one process with this one, which may be none.
func (p *Patch) EditsTestsRunWith(t Test) bool {
	if t.isGo() {
		return len(p.sourcesOf(t)) > 0
	}
	return p.editsTests
}

// Subject returns a changed file whose code a test is written for, or nil: cart.py for test_cart.py, or a file of its own Go package.
func (p *Patch) Subject(t Test) *File {
	isCode := func(f *File) bool { return f.EditsCode && !f.IsTest && !f.IsDoc }
	if t.isGo() {
		return first(p.inGoPackage(t), func(f *File) bool { return isCode(f) && f.language == "go" })
	}
	subject := t.class
	if t.file != "" {
		subject = stemOf(t.file)
	}
	return first(p.byStem[strings.ToLower(testAffix.ReplaceAllString(subject, "$1"))], func(f *File) bool {
		return isCode(f) && (t.file == "" || languageOf(t.file) == f.language && isBeside(t.file, f.Path))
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
	if genericStem.MatchString(stemOf(test)) {
		return slices.Equal(ofTest, ofSource)
	}
	return !slices.ContainsFunc(ofTest, func(folder string) bool { return !slices.Contains(ofSource, folder) })
}

var generated = regexp.MustCompile(`(?:[_.-](?:gen|generated|string|pb2?|mock))\.\w+$`)

// Origin returns the changed file that a path stands for, or from which that file is generated, or nil.
func (p *Patch) Origin(position string) *File {
	if file := p.Find(position, ""); file != nil || !generated.MatchString(position) {
		return file
	}
	stem := generated.ReplaceAllString(position, "")
	return first(p.byStem[strings.ToLower(stemOf(stem))], func(f *File) bool {
		return f.EditsCode && (f.language == "proto" || names.IsPathOf(stem+path.Ext(f.Path), f.Path))
	})
}
