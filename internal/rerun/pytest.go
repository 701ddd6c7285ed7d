package rerun

import "regexp"

// pytest takes a bracket in the path for the start of the parameters.
var pytestID = regexp.MustCompile(`^([^\[]+?\.py)((?:::[\pL\pN_]+)+(?:\[.*\])?)?$`)

// readPytest also takes a file that could not be collected, which stands for its tests.
func readPytest(test, _ string) (selection, bool) {
	m := pytestID.FindStringSubmatch(test)
	if m == nil {
		return selection{}, false
	}
	file, ok := localPath(m[1])
	return selection{pattern: file + m[2]}, ok
}

func writePytest(_ scope, ids []string) []string { return append([]string{"pytest"}, ids...) }
