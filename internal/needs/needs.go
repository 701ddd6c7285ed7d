// Package needs gives tests the things that Go alone does not supply.
//
// A test that lacks one is skipped, unless HLX_TEST_STRICT is set: CI supplies
// everything, so there a skip would only hide a test that never ran.
package needs

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Corpus returns the named folder of the third-party corpus at HLX_CORPUS.
func Corpus(t testing.TB, folder string) string {
	t.Helper()
	root := os.Getenv("HLX_CORPUS")
	if root == "none" {
		t.Skip("HLX_CORPUS says that this machine has no corpus")
	}
	if root == "" {
		Missing(t, "HLX_CORPUS does not name the corpus of real logs and reports")
	}
	dir := filepath.Join(root, folder)
	if _, err := os.Stat(dir); err != nil {
		t.Fatalf("HLX_CORPUS is set, but: %v", err)
	}
	return dir
}

// Program returns the path of an installed program.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, name+" is not installed")
	}
	return path
}

// Missing ends a test that cannot run, for the given reason.
func Missing(t testing.TB, reason string) {
	t.Helper()
	if os.Getenv("HLX_TEST_STRICT") != "" {
		t.Fatal(reason)
	}
	t.Skip(reason)
}
