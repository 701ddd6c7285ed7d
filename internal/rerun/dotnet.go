package rerun

import (
	"regexp"
	"strings"
)

const dotnetWord = `[\pL_][\pL\pN_]*`

// dotnetName is a class, a fixture's arguments if they pass through MSBuild unharmed, a method and a row's arguments.
var dotnetName = regexp.MustCompile(`^(` + dotnetWord + `(?:[.+]` + dotnetWord + `)+(?:\([\w.=&|!~-]*\))?\.` + dotnetWord + `|` +
	dotnetWord + `\.` + dotnetWord + `)((?:<[^()]*>)? ?\(.*)?$`)

var (
	// What looks like a row's arguments is a fixture's, if a method follows.
	endsWithMethod = regexp.MustCompile(`\)\.` + dotnetWord + `(?:\(.*)?$`)
	filterMarks    = regexp.MustCompile(`[()&|=!~]`)
)

// readDotnet selects every row of a theory. Only NUnit has the arguments in the name that is filtered.
func readDotnet(test, _ string) (selection, bool) {
	m := dotnetName.FindStringSubmatch(test)
	if m == nil || strings.HasSuffix(test, ".WorkItemExecution") || endsWithMethod.MatchString(m[2]) {
		return selection{}, false
	}
	method := filterMarks.ReplaceAllString(m[1], `\$0`)
	filter := "FullyQualifiedName=" + method
	if m[2] != "" {
		filter += "|FullyQualifiedName~" + method + `\(`
	}
	return selection{pattern: filter}, true
}

func writeDotnet(_ scope, filters []string) []string {
	return []string{"dotnet", "test", "--filter", strings.Join(filters, "|")}
}
