package classify

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/hlx-ci/hlx/internal/logtext"
)

var (
	spelledPosition = lazyRegexp(` in (?P<file>\S.*):line (?P<line>\d+)|File "(?P<file>[^"]+)", line (?P<line>\d+)|` +
		`File: (?P<file>\S+?)(?:,? Line: |:)(?P<line>\d+)|(?: in| at|\bon) (?P<file>\S+\.\w+) (?:on )?line (?P<line>\d+)`)
	libraryPath = lazyRegexp(`(?i)node_modules|(?:site|dist)-packages|/lib/(?:python|ruby)|/gems/|/vendor/|xunit|System\.Private\.CoreLib|` +
		`/src/(?:runtime|testing)/\w+\.go|^testing\.go$|/rustc/|\bAssert\w*\.java|^//[^/]|^<|^internal/.*\.js$|\.(?:com|org|net|io)$`)
	libraryFrames = []string{"java.", "javax.", "jdk.", "sun.", "kotlin.", "scala.", "org.junit.", "junit.", "org.testng.", "org.assertj.", "org.hamcrest.", "org.mockito."}
)

func positionOf(e *event) (file string, line int) {
	var detail map[string]string
	if e.fields["line"] == "" {
		detail = detailOf(e)
	}
	if file = strings.TrimSpace(cmp.Or(e.fields["file"], detail["file"])); file != "" {
		line, _ = strconv.Atoi(cmp.Or(e.fields["line"], detail["line"]))
		return logtext.Cut(file, maxEvidenceBytes), line
	}
	block := slices.Concat(e.block, printedEarly(e))
	// Python prints the innermost frame last.
	if slices.ContainsFunc(block[:min(len(block), 4)], func(l Line) bool { return strings.Contains(l.Line, pythonTraceback) }) {
		slices.Reverse(block)
	} else if e.isTest() {
		// What a Go test logged before its error has a position too.
		if message, _ := messageOf(e); goLogLine().MatchString(message) {
			block = slices.Insert(block, 0, Line{Line: message})
		}
	}
	return firstPosition(block)
}

// firstPosition returns the first source position that is not in a library.
func firstPosition(lines []Line) (file string, line int) {
	for _, l := range lines {
		text := l.words()
		if frame, ok := strings.CutPrefix(text, "at "); ok && hasAnyPrefix(strings.TrimPrefix(frame, "app//"), libraryFrames...) {
			continue
		}
		if file, line = positionIn(text); file != "" && !libraryPath().MatchString(file) {
			return strings.TrimPrefix(file, "//"), line
		}
	}
	return "", 0
}

func positionIn(text string) (file string, line int) {
	if strings.Contains(text, "line ") || strings.Contains(text, "File: ") {
		if at := groups(spelledPosition(), text); at["file"] != "" {
			line, _ = strconv.Atoi(at["line"])
			return at["file"], line
		}
	}
	// Most lines have none, and a pattern that can start anywhere takes long to say so.
	for end := range len(text) {
		if text[end] != ':' && text[end] != '(' {
			continue
		}
		rest, ok := cutShape(text[end:], ":9")
		if ok = ok && (rest == "" || strings.Contains(":) ]'", rest[:1])); !ok {
			_, ok = cutShape(text[end:], "(9,9)")
		}
		if file = sourceFileEnding(text[:end]); ok && file != "" {
			number := text[end+1:]
			line, _ = strconv.Atoi(number[:len(number)-len(strings.TrimLeft(number, "0123456789"))])
			return file, line
		}
	}
	return "", 0
}

// sourceFileEnding returns the path with which text ends, if its extension could be a source file's.
func sourceFileEnding(text string) string {
	const longestExtension = 5
	stem := strings.TrimRight(text, "abcdefghijklmnopqrstuvwxyz")
	if n := len(text) - len(stem); n == 0 || n > longestExtension || len(stem) < 2 || stem[len(stem)-1] != '.' || !isWordByte(stem[len(stem)-2]) {
		return ""
	}
	start := len(stem)
	for start > 0 && (isWordByte(text[start-1]) || strings.IndexByte(`./\@+`, text[start-1]) >= 0) {
		start--
	}
	if hasDrive := start >= 2 && text[start-1] == ':' && isWordByte(text[start-2]) && (start == 2 || !isWordByte(text[start-3])); hasDrive {
		start -= len("C:")
	}
	return text[start:]
}

// A place is one occurrence of a failure: a test's case, or a source position.
type place struct {
	test, file string
	line       int
}

func placeAt(file string, line int) place {
	file = path.Clean(strings.ReplaceAll(file, `\`, "/"))
	for strings.HasPrefix(file, "../") {
		file = file[len("../"):]
	}
	return place{file: strings.TrimPrefix(file, "/"), line: line}
}

func (p place) String() string { return p.test + p.file + ":" + strconv.Itoa(p.line) }

// addPlace reports whether a place is new. Tools print one error with paths from different folders.
func (e *event) addPlace(p place) bool {
	const maxPlaces = 64
	if p.file == "" {
		return true
	}
	endsWith := func(long, short string) bool {
		folder, ok := strings.CutSuffix(long, short)
		return ok && (strings.HasSuffix(folder, "/") || strings.HasSuffix(folder, " "))
	}
	if slices.ContainsFunc(e.places, func(q place) bool {
		return p.line == q.line && (p.file == q.file || endsWith(p.file, q.file) || endsWith(q.file, p.file))
	}) {
		return false
	}
	if len(e.places) < maxPlaces {
		e.places = append(e.places, place{file: strings.Clone(p.file), line: p.line})
	}
	return true
}
