// Command apitext prints a package's exported API, one sorted line for each name,
// in the manner of Go's own api/go1.txt. .ci/api keeps the result on record.
//
//	go run ./internal/apitext PACKAGE
package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
)

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: apitext PACKAGE")
		os.Exit(2)
	}
	pkg, files, err := load(os.Args[1])
	if err != nil {
		fmt.Fprintln(os.Stderr, "apitext:", err)
		os.Exit(1)
	}
	fmt.Print(describe(pkg, files))
}

// load checks a package's source, which alone has the comments, against its compiled imports.
func load(path string) (*types.Package, []*ast.File, error) {
	cmd := exec.Command("go", "list", "-export", "-deps", "-json=ImportPath,Dir,GoFiles,Export", path)
	// One platform, so that every machine sees the same files and constants.
	cmd.Env = append(os.Environ(), "GOOS=linux", "GOARCH=amd64", "CGO_ENABLED=0")
	cmd.Stderr = os.Stderr
	output, err := cmd.Output()
	if err != nil {
		return nil, nil, fmt.Errorf("go list %s: %w", path, err)
	}
	type listing struct {
		ImportPath, Dir, Export string
		GoFiles                 []string
	}
	var last listing // a package follows its imports
	compiled := map[string]string{}
	for decoder := json.NewDecoder(bytes.NewReader(output)); decoder.More(); {
		last = listing{}
		if err := decoder.Decode(&last); err != nil {
			return nil, nil, err
		}
		compiled[last.ImportPath] = last.Export
	}

	positions := token.NewFileSet()
	var files []*ast.File
	for _, name := range last.GoFiles {
		file, err := parser.ParseFile(positions, filepath.Join(last.Dir, name), nil, parser.ParseComments)
		if err != nil {
			return nil, nil, err
		}
		files = append(files, file)
	}
	open := func(path string) (io.ReadCloser, error) { return os.Open(compiled[path]) }
	config := types.Config{Importer: importer.ForCompiler(positions, "gc", open), IgnoreFuncBodies: true}
	pkg, err := config.Check(last.ImportPath, positions, files, nil)
	return pkg, files, err
}
