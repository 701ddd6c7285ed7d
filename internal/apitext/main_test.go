package main

import (
	"testing"

	"github.com/hlx-ci/hlx/internal/expect"
)

func TestEveryExportedNameHasALineWhateverThePlatform(t *testing.T) {
	t.Setenv("GOOS", "windows")
	t.Setenv("GOARCH", "386")
	pkg, files, err := load("./testdata/sample")
	if err != nil {
		t.Fatal(err)
	}
	expect.Equal(t, describe(pkg, files), expect.Content("testdata/sample.txt"))
}
