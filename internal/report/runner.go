package report

import (
	"regexp"
	"strings"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/trx"
)

// An Origin is what is known of a report beyond its tests. Azure DevOps's results have none.
type Origin struct {
	Format trx.Format
	Runner string // if the report as a whole shows it
}

// A sign shows which runner ran a test. Many runners write JUnit's format, and Vitest writes Jest's.
type sign struct {
	runner     string
	name, text *regexp.Regexp // both must match; text is the message and the stack
}

var (
	anything = regexp.MustCompile(``)
	// Some reporters shorten a Go package to its last word, which the go command does not know.
	signs = []sign{
		{"go", regexp.MustCompile(`^[\w-]+\.[\w.-]+/\S*\.(?:Test|Example|Fuzz)`), anything},
		{"pytest", regexp.MustCompile(`\.py::`), anything},
		{"vitest", anything, regexp.MustCompile(`node_modules[/\\]@?vitest[/\\]|(?m)^ ❯ \S+:\d+:\d+$`)},
		{"jest", anything, regexp.MustCompile(`node_modules[/\\]jest-(?:circus|jasmine2)[/\\]`)},
		{"maven", anything, regexp.MustCompile(`\bat org\.apache\.maven\.surefire\.`)},
		{"gradle", anything, regexp.MustCompile(`\bat (?:\S+/)?org\.gradle\.api\.internal\.tasks\.testing\.`)},
		{"dotnet", anything, regexp.MustCompile(`\) in .+\.(?:cs|fs|vb):line \d|\bat System\.[\w.]+\(`)},
	}
	runnersByFormat = map[trx.Format]string{trx.GoTest: "go", trx.Jest: "jest", trx.TRX: "dotnet", trx.XUnit: "dotnet", trx.NUnit: "dotnet"}
)

// runnerOf is empty for a name that the finding spells with other white space than its runner does.
func (o Origin) runnerOf(f classify.Finding, name, text string) string {
	switch {
	case strings.Join(strings.Fields(name), " ") != name:
		return ""
	case o.Runner != "":
		return o.Runner
	case o.Format != trx.Jest && runnersByFormat[o.Format] != "":
		return runnersByFormat[o.Format]
	}
	for _, s := range signs {
		if s.name.MatchString(f.Test) && s.text.MatchString(text) {
			return s.runner
		}
	}
	return ""
}
