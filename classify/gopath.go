package classify

import (
	"path"
	"strings"
)

func isImportPath(source string) bool {
	return strings.Contains(source, "/") && !strings.ContainsAny(source, ": ")
}

// inFolder completes a Go test's file, which Go prints without its folder.
func inFolder(folder, file string) string {
	if !strings.HasSuffix(file, "_test.go") || strings.Contains(file, "/") {
		return file
	}
	return path.Join(folder, file)
}

// packageFolder takes the module's path from a package's, by the usual forms of the former.
func packageFolder(importPath string) string {
	parts, moduleParts := strings.Split(importPath, "/"), 1
	switch host := parts[0]; {
	case host == "github.com", host == "gitlab.com", host == "bitbucket.org", host == "codeberg.org", host == "golang.org":
		moduleParts = 3
	case strings.Contains(host, "."):
		moduleParts = 2
	}
	parts = parts[min(moduleParts, len(parts)):]
	if len(parts) > 0 {
		if rest, isVersion := cutShape(parts[0], "v9"); isVersion && rest == "" {
			parts = parts[1:]
		}
	}
	return path.Join(parts...)
}

var goTestName = lazyRegexp(`^(?P<scope>\S+?)\.(?:Test|Example|Fuzz|Benchmark)\w*(?:/|$)`)
