package names

import (
	"path"
	"strings"
)

// IsPathOf reports whether a path in a log is that of a file in the repository.
// It does not go by a bare file name, unless the file is at the root.
func IsPathOf(position, file string) bool {
	position = strings.TrimPrefix(strings.ReplaceAll(position, `\`, "/"), "./")
	folder, endsInFile := strings.CutSuffix(position, "/"+file)
	switch {
	case position == file:
		return true
	case !strings.Contains(file, "/"):
		return endsInFile && isCheckout(folder)
	}
	return endsInFile || (strings.Contains(position, "/") && strings.HasSuffix(file, "/"+position))
}

// isCheckout knows the folders that agents check a repository out into.
func isCheckout(folder string) bool {
	repeatsName := folder != "" && path.Base(folder) == path.Base(path.Dir(folder))
	return folder == "/_" || path.Base(folder) == "s" || repeatsName
}

// InGoModule corrects the path of a Go test's file, which was guessed from its package's.
// A module's own path usually ends in the name of its repository, which is given as owner/name.
func InGoModule(file, test, repo string) string {
	name := path.Base(repo)
	inModule, startsWithName := strings.CutPrefix(file, name+"/")
	before, _, hasFolder := strings.Cut(test, "/"+path.Dir(file)+".")
	if !startsWithName || !hasFolder || !strings.HasSuffix(file, "_test.go") || strings.Contains(before+"/", "/"+name+"/") {
		return file
	}
	return inModule
}
