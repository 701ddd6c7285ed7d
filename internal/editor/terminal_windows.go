package editor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/windows"
)

func splitCommand(text string) ([]string, error) { return windows.DecomposeCommandLine(text) }

func openTerminal() (in, out *os.File, err error) {
	if in, err = os.OpenFile("CONIN$", os.O_RDWR, 0); err != nil {
		return nil, nil, err
	}
	if out, err = os.OpenFile("CONOUT$", os.O_RDWR, 0); err != nil {
		in.Close()
		return nil, nil, err
	}
	return in, out, nil
}

// These would read a ; or & in a file's name as the start of another command.
var interpreters = []string{"cmd.exe", "powershell.exe", "pwsh.exe", "wt.exe", "wsl.exe", "tmux.exe"}

// launch has no shell to report through, so the launcher has to last as long as the editor.
func launch(ctx context.Context, launcher, command []string, _ string) (int, error) {
	program, err := exec.LookPath(launcher[0])
	if err != nil {
		return 0, fmt.Errorf("did not start (%w)", err)
	}
	if name := strings.ToLower(filepath.Base(program)); filepath.Ext(name) != ".exe" || slices.Contains(interpreters, name) {
		return 0, errors.New("would read file names as commands")
	}
	ended, err := start(exec.Command(program, slices.Concat(launcher[1:], command)...))
	if err != nil {
		return 0, fmt.Errorf("did not start (%w)", err)
	}
	select {
	case code := <-ended:
		return code, nil
	case <-ctx.Done():
		return 0, ctx.Err()
	}
}
