package editor

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/hlx-ci/hlx/internal/editor/editortest"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/property"
)

// pretendInstalled is for calls that fail before they would run hx.
func pretendInstalled(t *testing.T) {
	dir, name := t.TempDir(), "hx"
	if runtime.GOOS == "windows" {
		name += ".exe"
	}
	expect.Equal(t, os.WriteFile(filepath.Join(dir, name), nil, 0o755), nil)
	t.Setenv("PATH", dir+string(os.PathListSeparator)+os.Getenv("PATH"))
}

func refusal(t *testing.T, terminal string, files ...File) error {
	_, err := (&Editor{Terminal: terminal}).Open(t.Context(), files, nil)
	if err != nil && !fault.IsExpected(err) {
		t.Errorf("nobody worded this error: %v", err)
	}
	return err
}

func TestBadFiles(t *testing.T) {
	w := editortest.NewWorkspace(t)
	good := File{FilePath: w.Write("dir/a.txt", "text")}
	expect.Error(t, refusal(t, ""), fault.ErrInvalidInput, "from 1 to 100")
	expect.Error(t, refusal(t, "", make([]File, 101)...), fault.ErrInvalidInput, "101 entries")
	expect.Error(t, refusal(t, "", File{}), fault.ErrInvalidInput, "path is empty")
	expect.Error(t, refusal(t, "", good, File{FilePath: "b.txt"}), fault.ErrNotFound, "there is no file", "b.txt")
	expect.Error(t, refusal(t, "", File{FilePath: "dir/a.txt/b"}), fault.ErrNotFound, "there is no file")
	expect.Error(t, refusal(t, "", File{FilePath: "dir"}), fault.ErrInvalidInput, "name a regular file")
	expect.Error(t, refusal(t, "", File{FilePath: "\xff"}), fault.ErrInvalidInput, "UTF-8")
	expect.Error(t, refusal(t, "", File{FilePath: good.FilePath, LineNumber: new(0)}), fault.ErrInvalidInput, "the first line is 1")
}

func TestNoPermission(t *testing.T) {
	path := editortest.NewWorkspace(t).Write("a.txt", "text")
	expect.Equal(t, os.Chmod(path, 0), nil)
	err := refusal(t, "", File{FilePath: path})
	if _, denied := os.ReadFile(path); denied == nil { // root may read anything
		err = unreadable(path, &fs.PathError{Op: "open", Path: path, Err: fs.ErrPermission})
	}
	expect.Error(t, err, fs.ErrPermission, "no permission to read", "a.txt")
}

func TestMissingPrograms(t *testing.T) {
	path := editortest.NewWorkspace(t).Write("a.txt", "text")
	t.Setenv("PATH", "")
	expect.Equal(t, Installed(), false)
	expect.Error(t, refusal(t, "", File{FilePath: path}), fault.ErrNotFound, "hx is not on the PATH")
	pretendInstalled(t)
	expect.Equal(t, Installed(), true)
	expect.Error(t, refusal(t, "", File{FilePath: path, GitRef: "HEAD"}), fault.ErrNotFound, "git is not on the PATH")
}

func TestNoTerminal(t *testing.T) {
	w := editortest.NewWorkspace(t)
	pretendInstalled(t)
	file := File{FilePath: w.Write("a b.txt", "text"), LineNumber: new(3)}
	expect.Error(t, refusal(t, "", file), nil, "no terminal", "HLX_EDITOR_TERMINAL", "\nhx -- '"+file.FilePath+":3:1'")
	expect.Error(t, refusal(t, `""`, file), nil, "names no program", "\nhx -- ")
	expect.Error(t, refusal(t, "no-such-terminal -e", file), nil, "no-such-terminal did not start", "HLX_EDITOR_TERMINAL", "\nhx -- ")
	expect.Equal(t, w.Leftovers(), nil)

	busy := &Editor{Terminal: OwnTerminal}
	busy.ownTerminalInUse.Lock()
	_, err := busy.Open(t.Context(), []File{file}, nil)
	expect.Error(t, err, nil, "quit it first")
}

func TestBadRefs(t *testing.T) {
	w := editortest.NewWorkspace(t)
	w.Write("dir/a.txt", "text")
	w.Git("version")
	expect.Error(t, refusal(t, "", File{FilePath: "dir/a.txt", GitRef: "HEAD"}), fault.ErrInvalidInput, "not in a git repository")
	w.Commit()
	w.Write("new.txt", "text")
	for _, ref := range []string{"nonsense", "HEAD~9", "--output=made", "--all", "^HEAD", "HEAD..main", "HEAD:dir", "HEAD; touch made", "a\x00", strings.Repeat("0", 40)} {
		expect.Error(t, refusal(t, "", File{FilePath: "dir/a.txt", GitRef: ref}), fault.ErrInvalidInput, "no commit, branch or tag")
	}
	expect.Error(t, refusal(t, "", File{FilePath: "new.txt", GitRef: "main"}), fault.ErrNotFound, `"new.txt" does not exist at "main"`)
	expect.Error(t, refusal(t, "", File{FilePath: "dir/*.txt", GitRef: ":/Change"}), fault.ErrNotFound, "does not exist")
	expect.Error(t, refusal(t, "", File{FilePath: "dir", GitRef: "main"}), fault.ErrInvalidInput, "is a folder")
	expect.Equal(t, w.Git("status", "--porcelain"), "?? new.txt")

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := new(Editor).Open(ctx, []File{{FilePath: "dir/a.txt", GitRef: "main"}}, nil)
	expect.Error(t, err, context.Canceled)
}

func TestCopyNames(t *testing.T) {
	for want, file := range map[string]File{
		"config-HEAD~1-Previous.rs": {FilePath: "src/config.rs", GitRef: "HEAD~1", Label: "Previous"},
		"a.tar-origin_main.gz":      {FilePath: "a.tar.gz", GitRef: "origin/main"},
		".gitignore-HEAD_":          {FilePath: ".gitignore", GitRef: "HEAD^"},
		"Makefile-v1.2-.._Größe_":   {FilePath: "Makefile", GitRef: "v1.2", Label: "../Größe\n"},
	} {
		expect.Equal(t, copyName(file), want)
	}
	property.Check(t, func(t *rapid.T) {
		text := rapid.StringN(1, 300, -1)
		name := copyName(File{FilePath: text.Draw(t, "stem") + "x.go", GitRef: text.Draw(t, "ref"), Label: text.Draw(t, "label")})
		if len(name) > 255 || !utf8.ValidString(name) || strings.ContainsAny(name, "/\\:; \x00\x1b") || !strings.HasSuffix(name, ".go") {
			t.Fatalf("%q is no safe name", name)
		}
	})
}
