package logtext

import (
	"path"
	"slices"
	"strings"
)

// checkoutRoot is where Azure Pipelines, GitLab, Travis CI, CircleCI, Jenkins and .NET's deterministic builds put a repository.
var checkoutRoot = lazy(`^(?:.*?/\d+/s/|/_\d*/|/github/workspace/|` +
	`/builds/[^/]+/[^/]+/|.*?/travis/build/[^/]+/[^/]+/|/home/circleci/project/|.*?/jenkins[^/]*/workspace/[^/]+/)`)

var builtPath = lazy(`(?i)(?:^|/)(?:bin|obj|artifacts|target|build|out|dist|te?mp)/`)

// CutCheckout cuts the checkout's folder from an absolute path with forward slashes, if that is where a CI service usually puts it.
func CutCheckout(file string) (fromRoot string, ok bool) {
	// GitHub Actions names two folders after the repository.
	parts := strings.Split(file, "/")
	for i := 1; i+3 < len(parts); i++ {
		if work := parts[i]; parts[i+1] == parts[i+2] && (work == "work" || work == "_work" || work == "__w" || work == "a") {
			return strings.Join(parts[i+3:], "/"), true
		}
	}
	// The pattern is slow to turn a path away.
	if !slices.ContainsFunc([]string{"/s/", "/_", "/workspace/", "/build", "/circleci/"}, func(part string) bool { return strings.Contains(file, part) }) {
		return file, false
	}
	root := checkoutRoot().FindString(file)
	return file[len(root):], root != ""
}

// withoutFolders reduces an absolute path to its part in the checkout, or else to its file's name. Outside
// a comparison, it also reduces a URL to its address without the query.
func withoutFolders(field string, compares bool) (rest string, isAddress bool) {
	field = strings.TrimPrefix(field, "file://")
	if strings.Contains(field, "://") {
		if !compares {
			field, _, _ = strings.Cut(field, "?")
		}
		return field, true
	}
	slashed := strings.ReplaceAll(field, `\`, "/")
	file := strings.TrimRight(slashed, ".:")
	hasDrive := len(file) > 2 && isLetter(file[0]) && file[1:3] == ":/"
	if !hasDrive && !isOnDisk(file, compares) {
		return slashed, false
	}
	// What a build has written is in a folder for each platform and configuration.
	if fromRoot, ok := CutCheckout(file); ok && !builtPath().MatchString(fromRoot) {
		return fromRoot + slashed[len(file):], false
	}
	name := path.Base(file)
	if isTemporaryName(name, strings.ToLower(path.Base(path.Dir(file)))) {
		name = string(varying)
	}
	return name + slashed[len(file):], false
}

// isOnDisk tells an absolute path from a route, such as /orders/new.
func isOnDisk(file string, compares bool) bool {
	rest, absolute := strings.CutPrefix(file, "/")
	top, _, nested := strings.Cut(rest, "/")
	switch top {
	case "home", "Users", "root", "tmp", "var", "private", "opt", "usr", "mnt", "__w", "_", "src", "build", "builds", "work", "workspace", "datadisks":
		return absolute && nested
	}
	return absolute && nested && path.Ext(file) != "" && !compares
}

func isTemporaryName(name, folder string) bool {
	stem, extension, _ := strings.Cut(name, ".")
	inTemporary := folder == "tmp" || folder == "temp" || folder == "t"
	isDotnets := len(stem) == 8 && len(extension) == 3 && (inTemporary || strings.ContainsAny(name, "012345"))
	ending := stem[max(len(stem)-5, 0):]
	if endsAtRandom := len(stem) > 6 && strings.ToLower(ending) != ending; inTemporary && endsAtRandom || strings.HasPrefix(name, ".tmp") {
		return true
	}
	return isDotnets || strings.HasPrefix(name, "tmp") && len(name) >= 9 || extension == "" && (inTemporary || isDigit(name[len(name)-1]))
}
