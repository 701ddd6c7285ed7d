package rerun

import (
	"regexp"
	"strings"

	"github.com/hlx-ci/hlx/internal/lists"
)

// A name is a project if there are several, a file, and then titles. A file that could not be loaded has no titles.
var (
	jestName   = regexp.MustCompile(`^(?:\[([^\]]+)\] › )?([^›]+?\.[cm]?[jt]sx?)(?: › (.+))?$`)
	vitestName = regexp.MustCompile(`^(?:\|([^|*!]+)\| )?([^\s|]+\.[cm]?[jt]sx?)(?: [>›] (.+))?$`)

	jestSeparator   = regexp.MustCompile(` › `)
	vitestSeparator = regexp.MustCompile(` [>›] `)
	globMarks       = regexp.MustCompile(`[*?\[\]{}()!+@|]`)
)

// The runners print a mark between titles, but match them with only a space between.
// The mark may also be part of a title, so the pattern takes both.
func readJest(test, _ string) (selection, bool) {
	return readTitles(jestName.FindStringSubmatch(test), jestSeparator, " (› )?")
}

func readVitest(test, _ string) (selection, bool) {
	return readTitles(vitestName.FindStringSubmatch(test), vitestSeparator, " ([>›] )?")
}

func readTitles(name []string, separator *regexp.Regexp, between string) (selection, bool) {
	if name == nil {
		return selection{}, false
	}
	file, ok := localPath(name[2])
	s := selection{scope: scope{file, name[1]}}
	if name[3] != "" {
		s.pattern = "^" + strings.Join(lists.Map(separator.Split(name[3], -1), regexp.QuoteMeta), between) + "$"
	}
	return s, ok
}

// writeJest gives the file as a path, which Jest would otherwise take for a pattern.
func writeJest(in scope, patterns []string) []string {
	words := []string{"npx", "jest", "--runTestsByPath", in.name}
	if in.project != "" {
		words = append(words, "--selectProjects="+in.project)
	}
	return withTitles(words, patterns)
}

// writeVitest leaves out the files whose paths end with this one, since Vitest looks for it anywhere in a path.
func writeVitest(in scope, patterns []string) []string {
	longer := "**/?*{,/}" + globMarks.ReplaceAllString(strings.TrimPrefix(in.name, "./"), `\$0`)
	words := []string{"npx", "vitest", "run", in.name, "--exclude", longer}
	if in.project != "" {
		words = append(words, "--project="+in.project)
	}
	return withTitles(words, patterns)
}

func withTitles(words, patterns []string) []string {
	if len(patterns) == 0 {
		return words
	}
	return append(words, "-t", strings.Join(patterns, "|"))
}
