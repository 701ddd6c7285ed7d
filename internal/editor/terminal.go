package editor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
)

const terminalAdvice = "set HLX_EDITOR_TERMINAL to a terminal's command, such as `wezterm start --`, or run hlx inside tmux with TMUX passed on to it"

// terminal is a place where hx can run.
type terminal interface {
	// run returns the exit code of the command.
	run(ctx context.Context, command []string, s *scratch) (int, error)
	release()
}

func (e *Editor) findTerminal() (terminal, error) {
	switch setting := strings.TrimSpace(e.Terminal); {
	case strings.EqualFold(setting, OwnTerminal):
		return takeOwnTerminal(&e.ownTerminalInUse)
	case setting != "":
		words, err := splitCommand(setting)
		if err == nil && (len(words) == 0 || words[0] == "") {
			err = errors.New("it names no program")
		}
		if err != nil {
			return nil, fmt.Errorf("HLX_EDITOR_TERMINAL is not a usable command (%w): set it to one such as `wezterm start --`", err)
		}
		return launchers{words}, nil
	case os.Getenv("TMUX") != "":
		return tmuxPane(os.Getenv("TMUX_PANE")), nil
	}
	return nil, errors.New("there is no terminal to show the editor in: " + terminalAdvice)
}

// launchers are commands that run their further arguments in a new terminal, in order of preference.
type launchers [][]string

// tmuxPane falls back on a window, for a pane that is too small to split or is gone.
func tmuxPane(beside string) launchers {
	split := []string{"tmux", "split-window"}
	if beside != "" {
		split = append(split, "-t", beside)
	}
	return launchers{append(split, "--"), {"tmux", "new-window", "--"}}
}

// errLauncherFailed means that no editor has started or will, so another launcher is safe to try.
var errLauncherFailed = errors.New("failed")

func (l launchers) run(ctx context.Context, command []string, s *scratch) (code int, err error) {
	for _, launcher := range l {
		if code, err = launch(ctx, launcher, command, s.dir); err == nil {
			return code, nil
		}
		if err = fmt.Errorf("%s %w: %s", launcher[0], err, terminalAdvice); !errors.Is(err, errLauncherFailed) {
			break
		}
	}
	return 0, err
}

func (launchers) release() {}
