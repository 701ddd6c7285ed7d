package rerun

import (
	"regexp"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/internal/lists"
)

var (
	goName    = regexp.MustCompile(`^(?:(\S+?)\.)??((?:Test|Example|Fuzz)[\pL\pN_]*(?:/\S*)?)$`)
	goPackage = regexp.MustCompile(`^\w[\w.~+-]*(?:/\w[\w.~+-]*)*$`)
	// The go command does not take these for one package.
	goReserved = []string{"all", "std", "cmd", "tool", "work", "main", "command-line-arguments"}
)

func readGo(test, _ string) (selection, bool) {
	s, ok := splitGo(test)
	return s, ok && isGoPackage(s.scope.name) && !slices.Contains(goReserved, s.scope.name)
}

// readGotestsum knows that gotestsum names a package of the module by its folder.
func readGotestsum(test, _ string) (selection, bool) {
	s, ok := splitGo(test)
	if s.scope.name == "" {
		return selection{scope{name: "."}, s.pattern}, ok
	}
	ok = ok && isGoPackage(s.scope.name)
	if host, _, _ := strings.Cut(s.scope.name, "/"); !strings.Contains(host, ".") {
		s.scope.name = "./" + s.scope.name
	}
	return s, ok
}

func isGoPackage(name string) bool {
	return goPackage.MatchString(name) && !strings.Contains(name, "...") && !strings.HasSuffix(name, ".go")
}

// splitGo writes a pattern for each level of subtests, since go test matches them one by one.
func splitGo(test string) (selection, bool) {
	m := goName.FindStringSubmatch(test)
	if m == nil || m[2] == "TestMain" {
		return selection{}, false
	}
	levels := lists.Map(strings.Split(m[2], "/"), func(level string) string { return "^" + regexp.QuoteMeta(level) + "$" })
	return selection{scope{name: m[1]}, strings.Join(levels, "/")}, true
}

// writeGo makes whole names the alternatives: (A|B)/(x|y) would run A/y too. A cached pass says nothing of a flaky test.
func writeGo(pkg scope, patterns []string) []string {
	return []string{"go", "test", "-count=1", "-run", strings.Join(patterns, "|"), pkg.name}
}
