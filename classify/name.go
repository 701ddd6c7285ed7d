package classify

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/internal/logtext"
)

const maxTestNameBytes = 1000

// Joiners go between a test and its scope. Each belongs to one runner.
const (
	jestJoiner = " › "
	rustJoiner = "::"
	javaJoiner = "."
)

const crashedWorker = "' crashed while running '"

// testName returns a failed test's name as its own lines give it.
func testName(e *event) string {
	name := strings.TrimSpace(e.around.fields["test"])
	if suite := e.around.fields["suite"]; strings.HasSuffix(suite, "."+name) {
		name = suite
	} else if suite != "" {
		name = suite + cmp.Or(e.rule.joiner, ".") + name
	}
	isAssertion := func(l Line) bool { return strings.HasPrefix(l.words(), "operator: ") }
	if e.around.fields["group"] != "" && e.rule.role == verdict && slices.ContainsFunc(e.block, isAssertion) {
		// tape numbers assertions, under a comment with their test's name.
		name = e.around.fields["group"] + jestJoiner + name
	} else if isAbsolute(name) && !strings.Contains(name, " ") && path.Ext(name) != "" {
		name = fromRoot(name)
	}
	if title := e.around.fields["name"]; title != "" {
		for _, l := range e.block[1:bodyStart(e)] {
			title += " " + l.words()
		}
		return strings.TrimSuffix(title, ":")
	}
	if _, crashed, ok := strings.Cut(e.message, crashedWorker); ok && e.rule.naming == byFile {
		return strings.TrimSuffix(crashed, "'")
	}
	return qualify(name, e.block[1:]) + e.around.fields["arguments"]
}

var playwrightPosition = lazyRegexp(`:\d+:\d+ › `)

// withoutPosition takes from a name of Playwright's the position, which any edit moves.
func withoutPosition(name string) string {
	if !strings.Contains(name, jestJoiner) {
		return name
	}
	return playwrightPosition().ReplaceAllString(name, jestJoiner)
}

// inScope puts a test's file, crate, class or package before its name.
func inScope(e *event, name string) string {
	switch {
	case e.scope == "" || e.rule.joiner == "" || strings.HasPrefix(name, e.scope+e.rule.joiner) && e.rule.joiner == javaJoiner:
		return name
	case e.around.fields["suite"] != "", e.rule.joiner == rustJoiner && strings.Contains(name, " (line "):
		return name
	case name == "":
		// A file that fails to load stands for its tests.
		return e.scope
	}
	return e.scope + e.rule.joiner + name
}

// rename gives a failure its test's whole name.
func (e *event) rename(name string) {
	e.finding.Test, e.finding.Signature = logtext.Cut(name, maxTestNameBytes), testSignature(name, e.errorSignature)
}

// qualify completes a bare method name, as MSTest and NUnit print it, from the stack.
func qualify(name string, trace []Line) string {
	method := withoutArguments(name)
	if method == "" || strings.ContainsAny(method, ". ") {
		return name
	}
	for _, l := range trace {
		if frame, ok := cutFrameWord(l.words()); ok {
			if class, _, ok := strings.Cut(frame, "."+method+"("); ok && !strings.Contains(class, " ") {
				return class + "." + name
			}
		}
	}
	return name
}

// withoutArguments cuts the arguments from a test's name, but not brackets from a name in prose.
func withoutArguments(name string) string {
	name, _, _ = strings.Cut(name, " with data set ")
	if i := strings.IndexAny(name, "([{"); i > 0 {
		if method := strings.TrimSuffix(name[:i], " "); !strings.Contains(method, " ") {
			// A fixture's arguments come before the method: Suite(1).Method(2).
			if _, rest, ok := strings.Cut(name[i:], ")."); ok && !strings.ContainsAny(name[i:len(name)-len(rest)], `":`) {
				return method + "." + withoutArguments(rest)
			}
			return method
		}
	}
	return name
}

// comparableName spells a name as the other lines of its runner would.
func comparableName(name string) string { return strings.ReplaceAll(name, "::", ".") }

// sameTest reports whether one name is the other with more qualification.
func sameTest(a, b string) bool { return endsAlike(comparableName(a), comparableName(b)) }

func endsAlike(a, b string) bool {
	if len(a) < len(b) {
		a, b = b, a
	}
	prefix, ok := strings.CutSuffix(a, b)
	return ok && b != "" && (prefix == "" || strings.ContainsAny(prefix[len(prefix)-1:], ". /"))
}

// nameEnding is equal for any two names that end alike.
func nameEnding(name string) string {
	end := len(name)
	if i := strings.IndexAny(name, "(["); i > 0 && !strings.Contains(name[:i], " ") && !strings.Contains(name[i:], ").") {
		end = i
	}
	return name[strings.LastIndexAny(name[:end], ". /")+1:]
}

func isTestFile(file string) bool {
	name := path.Base(file)
	return strings.HasSuffix(name, ".py") && strings.Contains(name, "test") && name != "conftest.py"
}

// nodeID spells "Class.test[a.b]" as pytest does after the file.
func nodeID(name string) string {
	method, arguments, ok := strings.Cut(name, "[")
	if method = strings.ReplaceAll(method, ".", "::"); ok {
		return method + "[" + arguments
	}
	return method
}

// pytestName turns the dotted name of a pytest report into the test's id, if its stack shows the file.
func pytestName(name string, trace []Line) string {
	for _, l := range trace {
		file, _ := pytestPosition(l.words())
		if module, ok := strings.CutSuffix(file, ".py"); ok {
			if rest, ok := strings.CutPrefix(name, strings.ReplaceAll(module, "/", ".")+"."); ok {
				return file + "::" + nodeID(rest)
			}
		}
	}
	return name
}

var pythonTestFrame = lazyRegexp(`^File "(?P<file>.*\.py)", line \d+ in (?P<test>test\w*)$`)

// crashedTest names the test in which a crash or a hang occurred, or returns "".
func crashedTest(e *event) string {
	if name := cmp.Or(e.around.fields["test"], hungTest(e.block), e.during); name != "" {
		return name
	}
	if e.rule.naming == byPackage {
		return testOnStack(e.block)
	}
	for _, l := range e.block {
		if frame := groups(pythonTestFrame(), l.words()); frame != nil {
			file := fromRoot(frame["file"])
			if isAbsolute(file) {
				file = baseName(file)
			}
			return file + "::" + frame["test"]
		}
	}
	return ""
}
