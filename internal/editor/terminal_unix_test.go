//go:build unix

package editor

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hlx-ci/hlx/internal/editor/editortest"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fault"
)

func TestLaunchersThatFail(t *testing.T) {
	w := editortest.NewWorkspace(t)
	pretendInstalled(t)
	file := File{FilePath: w.Write("a.txt", "text")}
	for terminal, says := range map[string]string{
		`sh -c 'echo no display >&2; exit 3'`: "sh failed with exit code 3 (no display)",
		"env":                                 "env ran its arguments without a terminal",
		`term 'open`:                          "not a usable command",
	} {
		expect.Error(t, refusal(t, terminal, file), nil, says, "HLX_EDITOR_TERMINAL", "\nhx -- ")
	}
	defer func(usual time.Duration) { startTimeout = usual }(startTimeout)
	startTimeout = time.Millisecond
	expect.Error(t, refusal(t, "true", file), nil, "true did not run its arguments")
	expect.Equal(t, w.Leftovers(), nil)

	t.Setenv("TMPDIR", filepath.Join(w.Temp, "missing"))
	expect.Error(t, refusal(t, "true", file), nil, "set TMPDIR")
}

func TestTmuxThatIsGone(t *testing.T) {
	w := editortest.NewWorkspace(t)
	pretendInstalled(t)
	t.Setenv("TMUX", filepath.Join(w.Temp, "gone")+",1,0")
	expect.Error(t, refusal(t, "", File{FilePath: w.Write("a.txt", "text")}), nil, "tmux ", "HLX_EDITOR_TERMINAL", "\nhx -- ")
	expect.Equal(t, w.Leftovers(), nil)
}

func TestPipeIsRefusedWithoutBlocking(t *testing.T) {
	editortest.NewWorkspace(t)
	expect.Equal(t, unix.Mkfifo("pipe", 0o600), nil)
	expect.Error(t, refusal(t, "", File{FilePath: "pipe"}), fault.ErrInvalidInput, "name a regular file")
}

func TestLinksAtARefAreFollowed(t *testing.T) {
	w := editortest.NewWorkspace(t)
	w.Write("dir/target.txt", "text")
	expect.Equal(t, os.Symlink("dir/target.txt", "inside"), nil)
	expect.Equal(t, os.Symlink("../elsewhere", "outside"), nil)
	w.Commit()
	found := expect.Must(findBlob(t.Context(), filepath.Join(w.Dir, "inside"), "HEAD"))
	expect.Equal(t, found.id, w.Git("rev-parse", "HEAD:dir/target.txt"))
	expect.Error(t, refusal(t, "", File{FilePath: "outside", GitRef: "HEAD"}), fault.ErrInvalidInput, "link out of the repository")
}
