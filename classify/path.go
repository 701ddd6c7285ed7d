package classify

import (
	"path"
	"strings"

	"github.com/hlx-ci/hlx/internal/logtext"
)

var (
	isSystemPath = lazyMatcher(`^/usr/(?:local/)?(?:include|lib\w*|share|bin)/|/lib/(?:python|ruby)|/Python[^/]*/(?:[^/]+/){0,2}Lib/|` +
		`/[Gg]o[^/]*/(?:[^/]+/){0,2}src/(?:` + goLibraries + `)/|/src/(?:runtime|testing)/\w+\.go|/pkg/mod/|/rustc/|/\.cargo/(?:registry|git)/|` +
		`/include/c\+\+/|\.sdk/usr/|/VC/Tools/|/Windows Kits/|/sysdeps/|/libsanitizer/|/compiler-rt/|/csu/|^//[^/]`)
)

const goLibraries = "bufio|bytes|context|crypto|database|encoding|fmt|internal|io|log|maps|math|net|os|reflect|regexp|runtime|slices|sort|strconv|strings|sync|syscall|testing|text|time"

// isLibrary recognises a file of a dependency, a standard library or a system.
func isLibrary(file string) bool {
	file = strings.ReplaceAll(file, `\`, "/")
	switch name, extension := path.Base(file), path.Ext(file); {
	case name == "testing.go" && name == file, name == "_testmain.go", strings.HasPrefix(file, "<"),
		extension == ".java" && strings.HasPrefix(name, "Assert"), extension == ".js" && strings.HasPrefix(file, "internal/"):
		return true
	case extension == ".com", extension == ".org", extension == ".net", extension == ".io":
		return true // a host and its port
	case containsAny(file, "node_modules", "site-packages", "dist-packages", "/gems/", "/vendor/", "/xunit.", "/xunit/", "System.Private.CoreLib"):
		return true
	}
	return (isAbsolute(file) || strings.HasPrefix(file, ".")) && isSystemPath(file)
}

func containsAny(s string, parts ...string) bool {
	for _, part := range parts {
		if strings.Contains(s, part) {
			return true
		}
	}
	return false
}

func isAbsolute(file string) bool {
	return hasAnyPrefix(file, "/", `\`) || len(file) > 2 && file[1] == ':'
}

// fromRoot returns a file's path from the repository's root, where the checkout's place is a usual one.
func fromRoot(file string) string {
	if file == "" {
		return ""
	}
	file = path.Clean(strings.ReplaceAll(strings.TrimPrefix(file, "file://"), `\`, "/"))
	if !isAbsolute(file) {
		// A build folder is usually beside the sources.
		for strings.HasPrefix(file, "../") {
			file = file[len("../"):]
		}
		return file
	}
	file, _ = logtext.CutCheckout(file)
	return file
}

// stablePath masks the made-up names of folders outside a known checkout.
func stablePath(file string) string {
	if !isAbsolute(file) {
		return file
	}
	return logtext.Stable(strings.ReplaceAll(file, "/", " "))
}

func baseName(path string) string {
	path = strings.TrimRight(strings.TrimSpace(path), `/\`)
	return path[strings.LastIndexAny(path, `/\`)+1:]
}
