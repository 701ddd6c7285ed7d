package classify

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

var (
	spelledPosition = lazyRegexp(` in (?P<file>\S.*):line (?P<line>\d+)|File "(?P<file>[^"]+)", line (?P<line>\d+)|` +
		`File: (?P<file>\S+?)(?:,? Line: |:)(?P<line>\d+)|(?: in| at|\bon) (?P<file>\S+\.\w+) (?:on )?line (?P<line>\d+)`)
	// requiredFrom is GCC's pointer from an error in a template to the code that uses it.
	requiredFrom = lazyRegexp(`^\S.*:\d+:\d+: +required from here$`)
	// bracketedPositions follow a file, as does the commoner ":9".
	bracketedPositions = []string{"(9,9)", "(9, 9)", "(9):", ":[9,9]", ":[9]", ": (9, 9)"}
	libraryFrames      = []string{"java.", "javax.", "jdk.", "sun.", "kotlin.", "scala.", "org.junit.", "junit.", "org.testng.", "org.assertj.", "org.hamcrest.", "org.mockito."}
)

// positionOf returns the innermost position that is in the repository.
func positionOf(e *event) (file string, line int) {
	var detail map[string]string
	if e.around.fields["line"] == "" {
		detail = detailOf(e)
	}
	if file = strings.TrimSpace(cmp.Or(e.around.fields["file"], detail["file"])); file == "" {
		if !e.isTest() {
			return innermostPosition(e.block, e.messageAt)
		}
		// The test's own position, in its heading, is the outermost.
		body := slices.Concat([]Line{{}}, e.block[1:])
		if e.rule.runner == jvm {
			body = withoutForeignFrames(body, inScope(e, testName(e)))
		}
		for i, l := range body {
			if isTestLocation(l) {
				body[i] = Line{}
			}
		}
		if file, line = innermostPosition(body, e.messageAt); file != "" {
			return file, line
		}
		return firstPosition(slices.Concat(e.block, e.around.heading))
	}
	if e.rule.category == BuildFailure && isLibrary(file) {
		notes := slices.DeleteFunc(slices.Clone(e.block), func(l Line) bool { return !strings.HasSuffix(l.Line, "requested here") })
		if file, line := firstPosition(slices.Concat(e.around.heading, notes)); file != "" {
			return file, line
		}
	}
	line, _ = strconv.Atoi(cmp.Or(e.around.fields["line"], detail["line"]))
	return file, line
}

var packageRoot = lazyRegexp(`^(?:[a-z]\w*\.){1,2}`) // such as com.acme.

// withoutForeignFrames blanks the JVM frames whose package starts unlike the test's, if any starts like it.
// They name no folder, so nothing else tells a dependency's from the repository's.
func withoutForeignFrames(stack []Line, test string) []Line {
	root := packageRoot().FindString(test)
	isJVM := func(l Line) bool {
		return containsAny(l.Line, ".java:", ".kt:", ".scala:") && strings.HasPrefix(l.words(), "at ")
	}
	isOwn := func(l Line) bool { return isJVM(l) && strings.Contains(l.Line, root) }
	if root == "" || !slices.ContainsFunc(stack, isOwn) {
		return stack
	}
	stack = slices.Clone(stack)
	for i, l := range stack {
		if isJVM(l) && !isOwn(l) {
			stack[i] = Line{}
		}
	}
	return stack
}

// innermostPosition searches an error and its stack. The error is stated on the given line.
func innermostPosition(block []Line, errorAt int) (file string, line int) {
	message := block[errorAt].words()
	switch {
	case isPytestError(message):
		for _, l := range slices.Backward(block) {
			if file, line = pytestPosition(l.words()); file != "" && !isLibrary(file) {
				return file, line
			}
		}
	case slices.ContainsFunc(block[:min(len(block), 4)], func(l Line) bool { return strings.Contains(l.Line, pythonTraceback) }):
		// Python prints the innermost frame last.
		block = backward(block)
	case isGoLogLine(message):
		// What a Go test logged before its error has a position too.
		if block = block[errorAt:]; !isGoComplaint(message) {
			block = backward(slices.DeleteFunc(slices.Clone(block), func(l Line) bool { return !isGoLogLine(l.words()) }))
		}
	}
	return firstPosition(block)
}

// pytestPosition reads a line that is a frame of pytest's, and not source or a value.
func pytestPosition(text string) (file string, line int) {
	if file, line = positionIn(text); !strings.HasPrefix(text, file) && !(isPytestError(text) && strings.Contains(text, `File "`)) {
		return "", 0
	}
	return strings.ReplaceAll(file, `\`, "/"), line
}

// ownThread drops the stacks that a dump of all threads has before that of the crash or the test.
func ownThread(block []Line, test string) []Line {
	function := "." + test + "("
	if parent, _, isSubtest := strings.Cut(test, "/"); isSubtest {
		function = "." + parent + ".func"
	}
	first, latest := 0, 0
	for i, l := range block {
		text := l.words()
		if i > 0 && hasAnyPrefix(text, "goroutine ", "Thread 0x", "Current thread ") {
			first, latest = cmp.Or(first, i), i
		}
		if latest > 0 && (strings.HasPrefix(text, "Current thread ") || test != "" && strings.Contains(text, function)) {
			return slices.Concat(block[:first], block[latest:])
		}
	}
	return block
}

// firstPosition returns the first source position that is not in a library.
func firstPosition(lines []Line) (file string, line int) {
	for _, l := range lines {
		text := l.words()
		if frame, ok := strings.CutPrefix(text, "at "); ok && hasAnyPrefix(strings.TrimPrefix(frame, "app//"), libraryFrames...) {
			continue
		}
		if file, line = positionIn(text); file != "" && !isLibrary(file) {
			return strings.TrimPrefix(file, "//"), line
		}
	}
	return "", 0
}

func positionIn(text string) (file string, line int) {
	// .NET's frames are the commonest, and the pattern is slow.
	if frame, number, ok := strings.Cut(text, ":line "); ok && strings.Contains(frame, ") in ") {
		_, file, _ = strings.Cut(frame, ") in ")
		return file, leadingNumber(number)
	}
	if strings.Contains(text, "line ") || strings.Contains(text, "File: ") {
		if at := groups(spelledPosition(), text); at["file"] != "" {
			line, _ = strconv.Atoi(at["line"])
			return at["file"], line
		}
	}
	if _, isFrame := cutFrameWord(text); isFrame && !strings.HasPrefix(text, "at ") {
		at := groups(translatedPosition(), text)
		line, _ = strconv.Atoi(at["line"])
		return at["file"], line
	}
	// Most lines have none, and a pattern that can start anywhere takes long to say so.
	for end := range len(text) {
		if text[end] != ':' && text[end] != '(' {
			continue
		}
		rest, ok := cutShape(text[end:], ":9")
		if ok = ok && (rest == "" || strings.Contains(":) ]'", rest[:1])); !ok {
			ok = slices.ContainsFunc(bracketedPositions, func(shape string) bool { _, ok := cutShape(text[end:], shape); return ok })
		}
		if file = sourceFileEnding(text[:end]); ok && file != "" {
			return file, leadingNumber(strings.TrimLeft(text[end:], ":([ "))
		}
	}
	return "", 0
}

func leadingNumber(text string) int {
	rest, _ := cutShape(text, "9")
	n, _ := strconv.Atoi(text[:len(text)-len(rest)])
	return n
}

// sourceFileEnding returns the path with which text ends, if its extension could be a source file's.
func sourceFileEnding(text string) string {
	const longestExtension = 5
	stem := strings.TrimRight(text, "abcdefghijklmnopqrstuvwxyz")
	if at := strings.LastIndexByte(text, '.') + 1; slices.Contains([]string{"R", "S", "Rmd", "f90", "F90", "ps1", "psm1"}, text[at:]) {
		stem = text[:at]
	}
	if n := len(text) - len(stem); n == 0 || n > longestExtension || len(stem) < 2 || stem[len(stem)-1] != '.' || !isWordByte(stem[len(stem)-2]) {
		return ""
	}
	start := len(stem)
	for start > 0 {
		if r, size := utf8.DecodeLastRuneInString(text[:start]); unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(`_-./\@+`, r) {
			start -= size
		} else if folder := bracketedFolder(text, start); folder > 0 {
			start = folder
		} else {
			break
		}
	}
	if hasDrive := start >= 2 && text[start-1] == ':' && isWordByte(text[start-2]) && (start == 2 || !isWordByte(text[start-3])); hasDrive {
		start -= len("C:")
	}
	return text[start:]
}

// bracketedFolder returns the start of a folder such as [id] or (shop) that ends at an index, or 0.
func bracketedFolder(text string, end int) int {
	start := strings.LastIndexAny(text[:end], `/\ `) + 1
	if name := text[start:end]; start > 0 && text[start-1] != ' ' && len(name) > 2 && strings.Contains("[] ()", name[:1]+name[len(name)-1:]) {
		return start
	}
	return 0
}
