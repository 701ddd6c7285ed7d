// Package layout holds the test of which package may import which.
package layout

import (
	"go/build"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/hlx-ci/hlx/"

// A package may import only from earlier layers, so backends never import each other.
var layers = [][]string{
	{"internal/note", "internal/observe", "internal/parallel", "internal/param"},
	{"internal/replicas"},
	{"trx", "cache", "internal/fake", "internal/caller", "internal/logtext", "internal/darc", "internal/fault", "internal/english", "internal/lists", "internal/names", "internal/style", "internal/version"},
	{"internal/binlog", "internal/crashreport", "internal/runner", "internal/slots", "internal/valkey"},
	{"internal/digest", "internal/hosts", "internal/patch", "internal/recording", "internal/unpack"},
	{"classify", "internal/httpx", "internal/checkout", "internal/credential", "internal/editor", "internal/guide", "internal/markdown", "internal/search", "internal/save"},
	{"internal/backend", "internal/dotnetfile", "internal/report", "internal/ci", "internal/knownissue", "internal/pace", "internal/rerun"},
	{"internal/verdict"},
	{"internal/history", "internal/triage"},
	{"helix", "azdo", "ghactions", "maestro"},
	{"internal/source/azurerepos", "internal/source/github", "internal/source/helixjob", "internal/source/local"},
	{"internal/source/azure", "internal/flow"},
	{"diagnose", "internal/config"},
	{"internal/flowview"},
	{"mcpserver"},
	{"internal/cli"},
	{"cmd/hlx", "cmd/hlx-demo", "cmd/hlx-mcp", "cmd/mstro", "internal/apitext", "internal/release"},
}

var forTestsOnly = []string{"internal/editor/editortest", "internal/expect", "internal/layout", "internal/needs", "internal/property", "internal/valkey/valkeytest"}

func layerOf(name string) int {
	return slices.IndexFunc(layers, func(layer []string) bool { return slices.Contains(layer, name) })
}

func TestImportsPointOneWay(t *testing.T) {
	root, seen := filepath.Join("..", ".."), 0
	err := fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() || name == "." {
			return err
		}
		if entry.Name() == "testdata" || name[0] == '.' || slices.Contains(forTestsOnly, name) {
			return fs.SkipDir
		}
		pkg, _ := build.ImportDir(filepath.Join(root, name), 0)
		if len(pkg.GoFiles) == 0 {
			return nil
		}
		if strings.HasPrefix(name, "examples/") {
			if slices.ContainsFunc(pkg.Imports, func(path string) bool { return strings.HasPrefix(path, module+"internal/") }) {
				t.Errorf("%s must import only public packages", name)
			}
			return nil
		}
		if seen++; layerOf(name) < 0 {
			t.Errorf("%s is in no layer", name)
		}
		for _, path := range pkg.Imports {
			imported, ours := strings.CutPrefix(path, module)
			layer := layerOf(imported)
			if ours && (layer < 0 || layer >= layerOf(name) || imported == "internal/fake" && name != "cmd/hlx-demo") {
				t.Errorf("%s must not import %s", name, imported)
			}
		}
		return nil
	})
	if want := len(slices.Concat(layers...)); err != nil || seen != want {
		t.Errorf("found %d of %d packages: %v", seen, want, err)
	}
}

// linkedBy returns every package that this one imports, directly or not.
func linkedBy(t *testing.T, name string) []string {
	linked, err := exec.CommandContext(t.Context(), "go", "list", "-deps", module+name).Output()
	if err != nil || !strings.HasSuffix(string(linked), module+name+"\n") {
		t.Fatalf("go list: %v: %s", err, linked)
	}
	return strings.Fields(string(linked))
}

func TestParsersAndTheJudgeLinkNoNetworkOrStorageCode(t *testing.T) {
	forbidden := []string{
		"net/http", "retryablehttp", "modelcontextprotocol", "urfave/cli", "bbolt",
		module + "internal/httpx", module + "internal/source/",
		module + "helix", module + "azdo", module + "ghactions", module + "maestro",
	}
	for _, name := range []string{"trx", "classify", "internal/ci", "internal/verdict", "internal/history"} {
		for _, path := range linkedBy(t, name) {
			if slices.ContainsFunc(forbidden, func(part string) bool { return strings.Contains(path, part) }) {
				t.Errorf("%s links %s", name, path)
			}
		}
	}
}

func TestOnlyTheServerLinksPrometheus(t *testing.T) {
	for _, name := range []string{"cache", "helix", "azdo", "ghactions", "maestro", "diagnose", "mcpserver"} {
		links := slices.ContainsFunc(linkedBy(t, name), func(path string) bool { return strings.Contains(path, "prometheus") })
		if links != (name == "mcpserver") {
			t.Errorf("%s links Prometheus: %t", name, links)
		}
	}
}

func TestNoLibraryLinksValkey(t *testing.T) {
	for _, name := range []string{"cache", "helix", "azdo", "ghactions", "maestro", "diagnose", "mcpserver"} {
		if slices.ContainsFunc(linkedBy(t, name), func(path string) bool { return strings.Contains(path, "valkey") }) {
			t.Errorf("%s links Valkey", name)
		}
	}
}

func TestTheJudgeIsPure(t *testing.T) {
	pkg, err := build.ImportDir(filepath.Join("..", "verdict"), 0)
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{"context", "os", "sync", module + "internal/parallel"} {
		if slices.Contains(pkg.Imports, path) {
			t.Errorf("internal/verdict imports %s", path)
		}
	}
}
