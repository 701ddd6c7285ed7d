package save

import (
	"archive/tar"
	"archive/zip"
	"compress/gzip"
	"context"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/property"
)

// entry's content is the target, for a link.
type entry struct {
	name, content string
	mode          fs.FileMode
}

func zipOf(entries ...entry) string {
	var packed strings.Builder
	archive := zip.NewWriter(&packed)
	for _, e := range entries {
		header := &zip.FileHeader{Name: e.name, Method: zip.Deflate}
		if e.mode != 0 {
			header.SetMode(e.mode)
		}
		io.WriteString(expect.Must(archive.CreateHeader(header)), e.content)
	}
	archive.Close()
	return packed.String()
}

const hardLink = fs.ModeIrregular

func tarOf(entries ...entry) string {
	var packed strings.Builder
	compressed := gzip.NewWriter(&packed)
	archive := tar.NewWriter(compressed)
	for _, e := range entries {
		header := &tar.Header{Name: e.name, Mode: int64(e.mode.Perm()), Linkname: e.content}
		switch e.mode.Type() {
		case fs.ModeSymlink:
			header.Typeflag = tar.TypeSymlink
		case hardLink:
			header.Typeflag = tar.TypeLink
		case fs.ModeNamedPipe:
			header.Typeflag = tar.TypeFifo
		default:
			header.Size, header.Linkname = int64(len(e.content)), ""
		}
		archive.WriteHeader(header)
		io.WriteString(archive, e.content[:header.Size])
	}
	archive.Close()
	compressed.Close()
	return packed.String()
}

func eachFormat(t *testing.T, test func(*testing.T, func(...entry) string)) {
	t.Run("zip", func(t *testing.T) { test(t, zipOf) })
	t.Run("tar", func(t *testing.T) { test(t, tarOf) })
}

// unpacked fills parent/item, with the archives under its folder "p".
func unpacked(ctx context.Context, parent string, adjust func(*Tree), archives ...string) (dir string, skipped []string, err error) {
	folder := expect.Must(Open(parent))
	defer folder.Close()
	tree := expect.Must(folder.NewTree())
	defer tree.Close()
	if adjust != nil {
		adjust(tree)
	}
	for _, archive := range archives {
		if err := tree.Unpack(ctx, "p", "", strings.NewReader(archive)); err != nil {
			return "", nil, err
		}
	}
	dir, skipped, err = tree.Commit("item")
	return filepath.Join(dir, "p"), skipped, err
}

func mustUnpack(t *testing.T, archives ...string) (dir string, skipped []string) {
	t.Helper()
	dir, skipped, err := unpacked(t.Context(), t.TempDir(), nil, archives...)
	if err != nil {
		t.Fatal(err)
	}
	return dir, skipped
}

func unixOnly(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no execute permission, and links need a privilege")
	}
}

func TestNamesFromAnySystemAndLaterFilesWin(t *testing.T) {
	eachFormat(t, func(t *testing.T, pack func(...entry) string) {
		dir, _ := mustUnpack(t,
			pack(entry{name: "empty/"}, entry{name: `bin\x64\a.dll`, content: "a"}, entry{name: "/b", content: "b"}, entry{"./c", "old", 0o444}),
			zipOf(entry{name: `bin\`}, entry{name: "c", content: "new"}), zipOf())
		for name, want := range map[string]string{"bin/x64/a.dll": "a", "b": "b", "c": "new"} {
			expect.Equal(t, expect.Content(filepath.Join(dir, name)), want)
		}
		expect.Equal(t, len(expect.Must(os.ReadDir(filepath.Join(dir, "empty")))), 0)
		expect.Equal(t, len(expect.Must(os.ReadDir(filepath.Dir(dir)))), 1)
	})
}

func TestExecutePermissionIsKeptOrRestored(t *testing.T) {
	unixOnly(t)
	eachFormat(t, func(t *testing.T, pack func(...entry) string) {
		dir, _ := mustUnpack(t, pack(
			entry{"kept", "x", 0o755 | fs.ModeSetuid}, entry{"run.sh", "ls", 0o644}, entry{"tool", "#!/bin/sh", 0},
			entry{"dotnet", "\x7fELF..", 0}, entry{"corerun", "\xcf\xfa\xed\xfe", 0}, entry{"data", "MZ", 0}))
		for _, file := range expect.Must(os.ReadDir(dir)) {
			mode := expect.Must(file.Info()).Mode()
			if (mode&0o100 != 0) != (file.Name() != "data") || mode&fs.ModeSetuid != 0 {
				t.Errorf("%s has the mode %v", file.Name(), mode)
			}
		}
	})
}

func TestLinksStayInside(t *testing.T) {
	unixOnly(t)
	outside := t.TempDir()
	eachFormat(t, func(t *testing.T, pack func(...entry) string) {
		dir, skipped := mustUnpack(t, pack(
			entry{"lib/a.so", "old", fs.ModeSymlink}, entry{"lib/a.so", "a.so.1", fs.ModeSymlink}, entry{"lib/a.so.1", "code", 0},
			entry{"out", outside, fs.ModeSymlink}, entry{"out/file", "x", 0},
			entry{"up", "../..", fs.ModeSymlink}, entry{"pipe", "", fs.ModeNamedPipe}))
		expect.Equal(t, expect.Content(filepath.Join(dir, "lib/a.so")), "code")
		expect.Equal(t, skipped, []string{"p/pipe", "p/up", "p/out"})
		expect.Equal(t, len(expect.Must(os.ReadDir(outside))), 0)
	})
	dir, skipped := mustUnpack(t, tarOf(entry{"a", "same", 0}, entry{"b", "a", hardLink}, entry{"c", "../../x", hardLink}))
	expect.Equal(t, expect.Content(filepath.Join(dir, "b")), "same")
	expect.Equal(t, skipped, []string{"p/c"})
}

func TestNoArchiveReachesOutside(t *testing.T) {
	unixOnly(t)
	base := expect.Must(filepath.EvalSymlinks(t.TempDir()))
	paths := func(segments ...string) *rapid.Generator[string] {
		return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(segments), 1, 4), func(s []string) string { return strings.Join(s, "/") })
	}
	entries := rapid.Custom(func(t *rapid.T) entry {
		mode := rapid.SampledFrom([]fs.FileMode{fs.ModeSymlink, fs.ModeSymlink, 0}).Draw(t, "mode")
		return entry{paths("a", "b", "c", ".").Draw(t, "name"), paths("..", "..", "a", "b", ".").Draw(t, "target"), mode}
	})
	property.Check(t, func(rt *rapid.T) {
		parent := expect.Must(os.MkdirTemp(base, ""))
		dir, _, err := unpacked(t.Context(), parent, nil, zipOf(rapid.SliceOfN(entries, 1, 6).Draw(rt, "entries")...))
		left := len(expect.Must(os.ReadDir(parent)))
		if err != nil {
			expect.Equal(rt, left, 0)
			return
		}
		expect.Equal(rt, left, 1)
		filepath.WalkDir(dir, func(name string, _ fs.DirEntry, _ error) error {
			if real, err := filepath.EvalSymlinks(name); err == nil && !strings.HasPrefix(real, filepath.Dir(dir)) {
				rt.Errorf("%s leads to %s", name, real)
			}
			return nil
		})
	})
}

func TestRefusalsLeaveNothing(t *testing.T) {
	eachFormat(t, func(t *testing.T, pack func(...entry) string) {
		good := pack(entry{name: "a", content: strings.Repeat("x", 5000)}, entry{name: "b"})
		for _, c := range []struct {
			archive, says string
			adjust        func(*Tree)
		}{
			{archive: pack(entry{name: "a/../../x"}), says: "would leave"},
			{archive: pack(entry{name: `..\x`}), says: "would leave"},
			{archive: pack(entry{name: `C:\x`}), says: "would leave"},
			{archive: pack(entry{name: "a/b"}), says: "both a file and a folder"},
			{archive: good[:len(good)-6], says: "damaged"},
			{archive: "<html>", says: "not a zip or tar"},
			{archive: "", says: "not a zip or tar"},
			{good, "limit of 32 GB", func(t *Tree) { t.bytesLeft = 9999 }},
			{strings.Repeat("x", 2000), "limit of 32 GB", func(t *Tree) { t.bytesLeft = 6000 }},
			{good, "1000000 entries", func(t *Tree) { t.entriesLeft = 3 }},
			{good, "20000 links", func(t *Tree) { t.links = make([]link, maxTreeLinks+1) }},
		} {
			parent := t.TempDir()
			_, _, err := unpacked(t.Context(), parent, c.adjust, good, c.archive)
			expect.Error(t, err, nil, c.says)
			expect.Equal(t, len(expect.Must(os.ReadDir(parent))), 0)
		}
	})
}

func TestAlteredContentIsNoticed(t *testing.T) {
	archive := []byte(zipOf(entry{name: "a", content: strings.Repeat("some text ", 100)}))
	archive[36] ^= 0x10
	_, _, err := unpacked(t.Context(), t.TempDir(), nil, string(archive))
	expect.Error(t, err, nil, "damaged")
}

func TestPlainName(t *testing.T) {
	for name, want := range map[string]string{
		"Acme.Tests--net10.0": "Acme.Tests--net10.0", "a b/(c)": "a_b_c_", "../-x": "_-x", "--x.": "x", "NUL": "_NUL",
		strings.Repeat("x", 300): strings.Repeat("x", 64),
	} {
		expect.Equal(t, plainName(name), want)
	}
}
