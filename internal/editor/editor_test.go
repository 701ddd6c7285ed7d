package editor_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hlx-ci/hlx/internal/editor"
	"github.com/hlx-ci/hlx/internal/editor/editortest"
	"github.com/hlx-ci/hlx/internal/expect"
)

// The tests in this file drive the real hx in a real tmux.

func begin(t *testing.T, ctx context.Context, terminal string, files ...editor.File) func() (*editor.Result, error) {
	return editortest.Background(t, func() (*editor.Result, error) {
		return (&editor.Editor{Terminal: terminal}).Open(ctx, files, nil)
	})
}

func TestEditSaveAndQuit(t *testing.T) {
	w := editortest.NewWorkspace(t)
	first, second := w.Write("first.txt", editortest.Lines("one")), w.Write("sub/second.txt", editortest.Lines("two"))
	tmux := w.StartTmux()
	wait := begin(t, t.Context(), "", editor.File{FilePath: "first.txt", LineNumber: new(7), Label: "Here"}, editor.File{FilePath: second, LineNumber: new(12)})
	tmux.AwaitLine(7, "one 7.", " NOR   first.txt") // relative, so hx has the caller's working folder
	tmux.AwaitPanes(2)
	tmux.Enter(":write") // alters nothing
	tmux.Await("written")
	tmux.Enter(":buffer-next")
	tmux.AwaitLine(12, "two 12.")
	tmux.Insert("new ")
	tmux.Enter(":write-quit")

	result := expect.Must(wait())
	expect.Equal(t, result.DurationMS > 0, true)
	expect.Equal(t, result, &editor.Result{DurationMS: result.DurationMS, ModifiedFiles: []string{second}, Files: []editor.Opened{
		{File: editor.File{FilePath: first, LineNumber: new(7), Label: "Here"}}, {File: editor.File{FilePath: second, LineNumber: new(12)}},
	}})
	expect.Has(t, expect.Content(second), "\nnew two 12.\n")
	expect.Equal(t, w.Leftovers(), nil)
}

func TestAwkwardNamesOpenAsThemselves(t *testing.T) {
	w := editortest.NewWorkspace(t)
	tmux := w.StartTmux()
	names := []string{"-v", "--help", "+3", "~", "m", "m:7", "m:9:1", "m:", "two words", "end;", ";", `it's "$(touch ran)"`, "`touch ran`", "#{pane_id}", "a\nb", `back\`, "é*"}
	word := func(i int) string { return "file-" + string(rune('a'+i)) }
	for i, name := range names {
		w.Write(name, editortest.Lines(word(i)))
	}
	w.Commit()
	for _, c := range []struct {
		file editor.File
		line int
	}{{editor.File{}, 1}, {editor.File{LineNumber: new(9)}, 9}, {editor.File{LineNumber: new(4), GitRef: "main", Label: "; $(touch ran)"}, 4}} {
		var files []editor.File
		for _, c.file.FilePath = range names {
			files = append(files, c.file)
		}
		wait := begin(t, t.Context(), "", files...)
		for i := range names {
			tmux.AwaitLine(c.line, word(i)+" 1.")
			tmux.Run("send-keys", "-l", "gn")
		}
		tmux.Enter(":quit")
		expect.Equal(t, expect.Must(wait()).ExitCode, 0)
		expect.Equal(t, w.Git("status", "--porcelain"), "")
	}
}

func TestCopiesAtRefs(t *testing.T) {
	w := editortest.NewWorkspace(t)
	path := w.Write("config.rs", "// oldest\n")
	w.Write("gone/deep/old.txt", "since deleted\n")
	w.Commit()
	w.Git("tag", "--annotate", "--message=One", "release/1")
	w.Git("rm", "-r", "--quiet", "gone")
	w.Write("config.rs", "// committed\n")
	w.Commit()
	w.Write("config.rs", "// uncommitted\n")
	tmux := w.StartTmux()
	t.Chdir(t.TempDir()) // the file's repository counts, not the working folder's
	wait := begin(t, t.Context(), "",
		editor.File{FilePath: path, GitRef: "HEAD~1", Label: "Previous"}, editor.File{FilePath: path, GitRef: "main", Label: "Main branch"},
		editor.File{FilePath: path, GitRef: "main", Label: "Main/branch"},
		editor.File{FilePath: filepath.Join(w.Dir, "gone/deep/old.txt"), GitRef: "release/1"}, editor.File{FilePath: path})
	for _, shown := range [][]string{
		{"1/config-HEAD~1-Previous.rs", "// oldest"}, {"2/config-main-Main_branch.rs", "// committed"}, {"3/config-main-Main_branch.rs", "// committed"},
		{"4/old-release_1.txt", "since deleted"}, {"config.rs", "// uncommitted"},
	} {
		tmux.Await(shown...)
		tmux.Run("send-keys", "-l", "gn")
	}
	tmux.Enter(":quit")
	result := expect.Must(wait())
	expect.Equal(t, result.Files[0], editor.Opened{File: editor.File{FilePath: path, GitRef: "HEAD~1", Label: "Previous"}, Temporary: true})
	expect.Equal(t, result.Files[4].Temporary, false)
	expect.Equal(t, result.ModifiedFiles, []string{})
	expect.Equal(t, w.Leftovers(), nil)
}

// withCopy returns a working file and its copy at HEAD, each at line 3.
func withCopy(t *testing.T) (w *editortest.Workspace, file, atHead editor.File) {
	w = editortest.NewWorkspace(t)
	file = editor.File{FilePath: w.Write("a.txt", editortest.Lines("line")), LineNumber: new(3)}
	w.Commit()
	atHead = file
	atHead.GitRef = "HEAD"
	return w, file, atHead
}

func TestAnEditedCopyIsKept(t *testing.T) {
	w, file, atHead := withCopy(t)
	tmux := w.StartTmux()
	wait := begin(t, t.Context(), "", atHead)
	tmux.AwaitLine(3)
	path := filepath.Join(w.Leftovers()[0], "1", "a-HEAD.txt")
	expect.Equal(t, expect.Must(os.Stat(path)).Mode().Perm(), 0o400)
	expect.Equal(t, os.Chmod(path, 0o600), nil) // root has no need to
	tmux.Insert("mine ")
	tmux.Enter(":write-quit")

	result := expect.Must(wait())
	kept := result.Files[0].KeptAs
	expect.Has(t, expect.Content(kept), "mine line 3.")
	expect.Equal(t, result.ModifiedFiles, []string{kept})
	expect.Equal(t, w.Leftovers(), []string{filepath.Dir(kept)})
	expect.Lacks(t, expect.Content(file.FilePath), "mine")
}

func TestKilledPaneStillReportsWhatWasSaved(t *testing.T) {
	w, file, atHead := withCopy(t)
	tmux := w.StartTmux()
	wait := begin(t, t.Context(), "", file, atHead, file)
	tmux.AwaitLine(3)
	tmux.Insert("saved ")
	tmux.Enter(":write")
	tmux.Await("written")
	tmux.Run("kill-pane")

	result := expect.Must(wait())
	expect.Equal(t, result.ExitCode, 129)
	expect.Has(t, result.Note, "terminal was closed")
	expect.Equal(t, result.ModifiedFiles, []string{file.FilePath})
	expect.Equal(t, w.Leftovers(), nil)
}

func TestCancellingLeavesUnsavedWorkInTheEditor(t *testing.T) {
	w, file, atHead := withCopy(t)
	tmux := w.StartTmux()
	ctx, cancel := context.WithCancel(t.Context())
	wait := begin(t, ctx, "", file, atHead)
	tmux.AwaitLine(3)
	tmux.Insert("unsaved ")
	cancel()
	_, err := wait()
	expect.Error(t, err, context.Canceled)
	expect.Equal(t, w.Leftovers(), nil)

	tmux.Enter(":write-quit")
	tmux.AwaitPanes(1)
	expect.Has(t, expect.Content(file.FilePath), "unsaved line 3.")
}

func TestWaysToOpenATerminal(t *testing.T) {
	for name, setUp := range map[string]func(*editortest.Tmux) (terminal string){
		"a command that returns at once": func(tmux *editortest.Tmux) string { return "tmux -S '" + tmux.Socket + "' new-window -n 'my editor'" },
		"a command that stays":           func(*editortest.Tmux) string { return `sh -c 'tmux new-window "$@" && exec tmux wait-for never' sh` },
		"bash as the shell":              func(*editortest.Tmux) string { return `sh -c 'tmux new-window bash --posix "$2"' sh` },
		"panes that outlast their program": func(tmux *editortest.Tmux) string {
			tmux.Run("set-option", "-g", "remain-on-exit", "on")
			return ""
		},
		"no room to split": func(tmux *editortest.Tmux) string {
			tmux.Run("split-window", "-d", "-l", "58")
			return ""
		},
	} {
		t.Run(name, func(t *testing.T) {
			w, _, atHead := withCopy(t)
			tmux := w.StartTmux()
			wait := begin(t, t.Context(), setUp(tmux), atHead)
			tmux.AwaitLine(3, "line 3.")
			// Suspending must neither hang nor pass for quitting.
			for _, line := range []int{8, 11} {
				suspendAndGoTo(t, tmux, line)
			}
			tmux.Enter(":cquit 7")
			expect.Equal(t, expect.Must(wait()).ExitCode, 7)
			expect.Equal(t, w.Leftovers(), nil)
		})
	}
}

func suspendAndGoTo(t *testing.T, tmux *editortest.Tmux, line int) {
	log := filepath.Join(t.TempDir(), "output")
	tmux.Run("pipe-pane", "cat >'"+log+"'")
	tmux.Run("send-keys", "C-z")
	const enterAlternateScreen = "\x1b[?1049h"
	if !editortest.Eventually(func() bool {
		output, _ := os.ReadFile(log)
		return strings.Contains(string(output), enterAlternateScreen)
	}) {
		t.Fatal("the editor was not resumed")
	}
	tmux.Enter(":goto " + expect.JSON(line))
	tmux.AwaitLine(line)
}

func TestTheCommandInTheErrorWorks(t *testing.T) {
	w := editortest.NewWorkspace(t)
	const name = "-it's; $HOME:2"
	w.Write(name, editortest.Lines("old"))
	w.Commit()
	w.Write(name, editortest.Lines("new"))
	tmux := w.StartTmux()
	t.Setenv("TMUX", "")
	_, err := begin(t, t.Context(), "", editor.File{FilePath: name, GitRef: "HEAD", LineNumber: new(5)}, editor.File{FilePath: name, LineNumber: new(6)})()
	expect.Error(t, err, nil, "HLX_EDITOR_TERMINAL")
	_, command, _ := strings.Cut(err.Error(), "\n")

	tmux.Enter(command + "; echo status=$?")
	tmux.AwaitLine(5, "old 5.")
	tmux.Run("send-keys", "-l", "gn")
	tmux.AwaitLine(6, "new 6.")
	tmux.Enter(":quit")
	tmux.Await("status=0")
	expect.Equal(t, len(expect.Must(os.ReadDir(w.Temp))), 0)
}
