// Package rerun writes the shell command that runs failed tests again. It runs nothing.
//
// The names come from logs, so anyone may have chosen them. Each is quoted for its runner's
// patterns and then for the shell, none can become an option, and any doubt means no command.
package rerun

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/logtext"
	"github.com/hlx-ci/hlx/internal/runner"
)

// maxBytes is well within what a system lets one argument be, and CTest one pattern.
const maxBytes = 30_000

// A selection is how a runner picks one test. Tests with the same runner and scope share a command.
type selection struct {
	scope   scope
	pattern string // empty for all of the scope
}

// A scope is a package, a file, a target, a task or a folder, and its project if the runner has several.
type scope struct{ name, project string }

// A tool reads the name of a test, and writes the words of a command.
type tool struct {
	read  func(test, target string) (selection, bool)
	write func(in scope, patterns []string) []string
}

// runners has a key for each value of [classify.Finding.Runner].
var runners = map[string]tool{
	"go":        {readGo, writeGo},
	"gotestsum": {readGotestsum, writeGo},
	"pytest":    {readPytest, writePytest},
	"jest":      {readJest, writeJest},
	"vitest":    {readVitest, writeVitest},
	"cargo":     {readCargo, writeCargo},
	"nextest":   {readNextest, writeCargo},
	"maven":     {readMaven, writeMaven},
	"gradle":    {readGradle, writeGradle},
	"dotnet":    {readDotnet, writeDotnet},
	"ctest":     {readCTest, writeCTest},
}

type invocation struct {
	runner string
	scope  scope
}

// Command returns the POSIX shell command that runs just the tests of these failures, or "" unless it is
// sure of each. A test may be listed several times, and one listing that names its runner is enough.
func Command(failures []*classify.Finding) string {
	var order []invocation
	patterns := map[invocation][]string{}
	selected, size := map[string]bool{}, 0
	for _, f := range failures {
		s, ok := selectionOf(f)
		selected[f.Test] = selected[f.Test] || ok
		in := invocation{f.Runner, s.scope}
		if !ok || slices.Contains(patterns[in], s.pattern) {
			continue
		}
		if size += len(s.pattern) + 1; size > maxBytes {
			return ""
		}
		if patterns[in] == nil {
			order = append(order, in)
		}
		patterns[in] = append(patterns[in], s.pattern)
	}
	if slices.ContainsFunc(failures, func(f *classify.Finding) bool { return !selected[f.Test] }) {
		return ""
	}
	var commands []string
	for _, in := range order {
		if slices.Contains(patterns[in], "") {
			patterns[in] = nil
		}
		commands = append(commands, join(runners[in.runner].write(in.scope, patterns[in])))
	}
	if command := sequence(commands); len(command) <= maxBytes && isShownAsItIs(command) {
		return command
	}
	return ""
}

func selectionOf(f *classify.Finding) (selection, bool) {
	r, known := runners[f.Runner]
	if !known || f.Test == "" || !isIntact(f.Test) || !isIntact(f.Target) {
		return selection{}, false
	}
	return r.read(f.Test, f.Target)
}

// isIntact is false of a name that was cut or masked, or that has or had a character which cannot be seen.
func isIntact(name string) bool {
	isLost := func(r rune) bool {
		isControlPicture := '␀' <= r && r <= '␡'
		return isControlPicture || r == utf8.RuneError || r == '…' || !unicode.IsPrint(r)
	}
	return !strings.ContainsFunc(name, isLost) && !strings.Contains(name, "***")
}

// isShownAsItIs is false of a command that would be changed on its way out, as if it held a secret or a command to a CI runner.
func isShownAsItIs(command string) bool {
	return runner.Inert(logtext.OneLine(command)) == command
}

// localPath spells a path so that it cannot be taken for an option, or for a file of options. It refuses one that leaves the checkout.
func localPath(file string) (string, bool) {
	file = strings.TrimPrefix(strings.ReplaceAll(file, `\`, "/"), "./")
	if strings.HasPrefix(file, "/") || strings.Contains(file, ":/") {
		file, _ = logtext.CutCheckout(file)
	}
	parts := strings.Split(file, "/")
	if slices.Contains(parts, "") || slices.Contains(parts, "..") || strings.Contains(file, ":") {
		return "", false
	}
	if first, _ := utf8.DecodeRuneInString(file); !unicode.IsLetter(first) && !unicode.IsDigit(first) {
		return "./" + file, true
	}
	return file, true
}
