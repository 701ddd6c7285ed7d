package trx

import (
	"iter"
	"path"
	"strings"
)

// qualify puts the class before a test's name, unless the runner already has.
func qualify(class, separator, name string) string {
	switch {
	case name == "":
		return class
	case class == "" || holdsClass(name, class):
		return name
	}
	if dot := strings.LastIndexByte(class, '.'); dot >= 0 && separator == "." && strings.HasPrefix(name, class[dot+1:]+".") {
		return class[:dot+1] + name
	}
	return class + separator + name
}

func holdsClass(name, class string) bool {
	if rest, ok := strings.CutPrefix(name, class); ok && (rest == "" || strings.ContainsAny(rest[:1], ".:/#+(<[` ")) {
		return true
	}
	// Mocha gives the end of the name as the class.
	if rest, ok := strings.CutSuffix(name, class); ok && strings.HasSuffix(rest, " ") {
		return true
	}
	// xUnit names a fixture's failure "[Test Class Cleanup Failure (Class.Test)]".
	return strings.HasPrefix(name, "[") && strings.Contains(name, "("+class)
}

// separatorAfter follows the language that a JUnit class name comes from: it
// may also be a Rust or C++ path, a script, or a sentence.
func separatorAfter(class string) string {
	plain, _, _ := strings.Cut(class, "(")
	switch {
	case isScript(class), strings.Contains(plain, " "):
		return titleSeparator
	case strings.Contains(plain, "::"):
		return "::"
	}
	return "."
}

func isScript(file string) bool {
	switch path.Ext(file) {
	case ".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx":
		return true
	}
	return false
}

const titleSeparator = " › "

// goParents yields the tests around a Go subtest, from the innermost out. A
// subtest's own name may hold a slash, so not all of them need exist.
func goParents(test string) iter.Seq[string] {
	return func(yield func(string) bool) {
		end := len(test)
		for range maxDepth {
			if end = strings.LastIndexByte(test[:end], '/'); end < 0 || !yield(test[:end]) {
				return
			}
		}
	}
}

// withoutAssembly turns "Ns.Class, Assembly, Version=1.0" into "Ns.Class".
// Commas among type or fixture arguments belong to the class.
func withoutAssembly(class string) string {
	depth := 0
	for i, c := range class {
		switch c {
		case '(', '[', '<':
			depth++
		case ')', ']', '>':
			depth--
		case ',':
			if depth == 0 {
				return class[:i]
			}
		}
	}
	return class
}
