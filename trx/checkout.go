package trx

import (
	"regexp"
	"strings"
)

// checkoutRoot matches where GitHub Actions and Azure Pipelines put a checkout,
// on hosted and self-hosted machines and in containers.
var checkoutRoot = regexp.MustCompile(`^(?:/(?:home|Users)/(?:runner|vsts)/work|/__w|[A-Za-z]:/a|.*?/_work)/[^/]+/[^/]+/|^/github/workspace/`)

func withSlashes(path string) string {
	return strings.ReplaceAll(strings.TrimPrefix(path, "file://"), `\`, "/")
}

// fromCheckout shortens an absolute path, so that it is the same on another
// machine. The project's folder, if known, serves outside the usual places.
func fromCheckout(path, project string) string {
	path = withSlashes(path)
	if root := checkoutRoot.FindString(path); root != "" {
		return path[len(root):]
	}
	return strings.TrimPrefix(path, project)
}

var runnerFrame = regexp.MustCompile(`(?:\(|at )(?:file://)?((?:[A-Za-z]:)?[/\\][^()\n]*?)node_modules[/\\]`)

// nodeProject returns the folder that a stack's runner is installed in, with its
// last slash, or "".
func nodeProject(stack string) string {
	if frame := runnerFrame.FindStringSubmatch(stack); frame != nil && len(frame[1]) > 1 {
		return withSlashes(frame[1])
	}
	return ""
}
