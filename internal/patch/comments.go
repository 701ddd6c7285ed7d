package patch

import (
	"regexp"
	"slices"
	"strings"
)

var (
	slashComments = strings.Fields("go jvm dotnet js c rs swift php dart proto zig gradle kts")
	hashComments  = strings.Fields("py rb ex sh bash yaml toml r pl tf ps1 cmake nim jl cfg")
	// A directive is a comment that a compiler, a linter or a test runner obeys.
	directive = regexp.MustCompile(`^#!|^//(?:go:|nolint|\s*\+build|\s*Output:|/ <reference)|eslint|@ts-|noqa|type: ?ignore|pylint|rubocop|` +
		`frozen_string|prettier|NOLINT|shellcheck|>>>|` + "```")
	// starred is a line of a block comment, as told from a product that goes on from the line above.
	starred   = regexp.MustCompile(`^\*(?:$|/$| +@| +\pL+ +\pL+(?:\.$| +\pL))`)
	docstring = regexp.MustCompile(`^"""[^"]*"""$`)
)

// A commentReader tells comments from code in the lines of one hunk. In doubt, a line is code.
type commentReader struct {
	language string
	inBlock  bool
}

func (r *commentReader) isComment(text string) bool {
	isComment := false
	switch {
	case slices.Contains(slashComments, r.language):
		opens := strings.HasPrefix(text, "/*")
		_, after, closes := strings.Cut(text, "*/")
		isComment = (r.inBlock || opens || starred.MatchString(text)) && after == "" || strings.HasPrefix(text, "//")
		r.inBlock = (r.inBlock || opens) && !closes
	case slices.Contains(hashComments, r.language):
		isComment = strings.HasPrefix(text, "#") || r.language == "py" && docstring.MatchString(text)
	}
	return isComment && !directive.MatchString(text)
}
