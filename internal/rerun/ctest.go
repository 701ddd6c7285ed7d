package rerun

import (
	"regexp"
	"strings"
)

// readCTest leaves out a build folder that is not in the checkout: the command is then for that folder.
func readCTest(test, folder string) (selection, bool) {
	folder, _ = localPath(folder)
	return selection{scope{name: folder}, "^" + regexp.QuoteMeta(test) + "$"}, true
}

// writeCTest fails in a folder that has none of the tests, where CTest would otherwise succeed.
func writeCTest(folder scope, patterns []string) []string {
	words := []string{"ctest"}
	if folder.name != "" {
		words = append(words, "--test-dir", folder.name)
	}
	return append(words, "--output-on-failure", "--no-tests=error", "-R", strings.Join(patterns, "|"))
}
