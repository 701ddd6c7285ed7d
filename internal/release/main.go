// Command release builds the archives of every platform, and their checksums.
// Run it in the root of a clone:
//
//	go run ./internal/release [FOLDER]
//
// The version is what Go records from git: the commit's tag, or else a pseudo-version.
package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"cmp"
	"compress/gzip"
	"crypto/sha256"
	"debug/buildinfo"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
)

func main() {
	log.SetFlags(0)
	flag.Parse()
	if err := release(cmp.Or(flag.Arg(0), "dist")); err != nil {
		log.Fatal("release: ", err)
	}
}

func release(folder string) error {
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	var checksums bytes.Buffer
	for _, system := range []string{"linux", "darwin", "windows"} {
		for _, arch := range []string{"amd64", "arm64"} {
			name, content, err := archive(system, arch)
			if err != nil {
				return fmt.Errorf("%s/%s: %w", system, arch, err)
			}
			if err := os.WriteFile(filepath.Join(folder, name), content, 0o666); err != nil {
				return err
			}
			fmt.Fprintf(&checksums, "%x  %s\n", sha256.Sum256(content), name)
			fmt.Println(filepath.Join(folder, name))
		}
	}
	return os.WriteFile(filepath.Join(folder, "checksums.txt"), checksums.Bytes(), 0o666)
}

func archive(system, arch string) (name string, content []byte, err error) {
	stage, err := os.MkdirTemp("", "hlx-release-")
	if err != nil {
		return "", nil, err
	}
	defer os.RemoveAll(stage)
	if err := errors.Join(build(stage, system, arch), addManual(stage)); err != nil {
		return "", nil, err
	}
	program, extension, pack := "hlx", ".tar.gz", packTar
	if system == "windows" {
		program, extension, pack = "hlx.exe", ".zip", packZip
	}
	info, err := buildinfo.ReadFile(filepath.Join(stage, program))
	if err != nil {
		return "", nil, err
	}
	if info.Main.Version == "(devel)" {
		return "", nil, errors.New("the programs would have no version: run this in a git clone")
	}
	var packed bytes.Buffer
	err = pack(&packed, os.DirFS(stage))
	return fmt.Sprintf("hlx_%s_%s_%s%s", info.Main.Version, system, arch, extension), packed.Bytes(), err
}

func build(stage, system, arch string) error {
	cmd := exec.Command("go", "build", "-trimpath", "-ldflags=-s -w", "-o", stage, "./cmd/...")
	cmd.Env = append(os.Environ(), "GOOS="+system, "GOARCH="+arch, "CGO_ENABLED=0")
	cmd.Stderr = os.Stderr
	return cmd.Run()
}

func addManual(stage string) error {
	for _, name := range []string{"README.md", "LICENSE"} {
		text, err := os.ReadFile(name)
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(stage, name), text, 0o666); err != nil {
			return err
		}
	}
	return os.CopyFS(filepath.Join(stage, "docs"), os.DirFS("docs"))
}

func packTar(w io.Writer, files fs.FS) error {
	compressed := gzip.NewWriter(w)
	packed := tar.NewWriter(compressed)
	return errors.Join(packed.AddFS(files), packed.Close(), compressed.Close())
}

func packZip(w io.Writer, files fs.FS) error {
	packed := zip.NewWriter(w)
	return errors.Join(packed.AddFS(files), packed.Close())
}
