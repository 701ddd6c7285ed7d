//go:build unix

package editor

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/kballard/go-shellquote"
	"golang.org/x/sys/unix"

	"github.com/hlx-ci/hlx/internal/logtext"
)

const pollInterval = 50 * time.Millisecond

// startTimeout is a variable for tests.
var startTimeout = 30 * time.Second

//go:embed wrapper.sh
var wrapper string

func splitCommand(text string) ([]string, error) { return shellquote.Split(text) }

func openTerminal() (in, out *os.File, err error) {
	// Not os.OpenFile, which would make it non-blocking.
	fd, err := unix.Open("/dev/tty", unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, nil, err
	}
	tty := os.NewFile(uintptr(fd), "/dev/tty")
	// From the background, hx would be stopped at its first read.
	if group, err := unix.IoctlGetInt(fd, unix.TIOCGPGRP); err == nil && group != syscall.Getpgrp() {
		tty.Close()
		return nil, nil, errors.New("it runs in the background")
	}
	return tty, tty, nil
}

// launch gives the launcher only the path of a script. Launchers read their
// arguments in their own ways, and many return before the terminal closes, so
// the script holds the file names and reports through a named pipe.
func launch(ctx context.Context, launcher, command []string, dir string) (int, error) {
	script, pipe, logPath := filepath.Join(dir, "run.sh"), filepath.Join(dir, "status"), filepath.Join(dir, "launcher.log")
	status, err := prepareScript(script, pipe, command)
	if err != nil {
		return 0, fmt.Errorf("cannot be given its script (%w; see TMPDIR)", err)
	}
	defer unix.Close(status)
	// Before the close: a late script would wait for ever on a pipe that has no reader.
	defer os.Remove(pipe)

	// A file, because a terminal that outlives this process would die writing to a pipe.
	log, err := os.Create(logPath)
	if err != nil {
		return 0, fmt.Errorf("cannot be given a log (%w; see TMPDIR)", err)
	}
	defer log.Close()
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	cmd := exec.Command(launcher[0], launcher[1:]...)
	cmd.Args = append(cmd.Args, "/bin/sh", script)
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // out of reach of signals meant for this process's group
	ended, err := start(cmd)
	if err != nil {
		return 0, fmt.Errorf("did not start (%w)", err)
	}
	return follow(ctx, status, ended, logPath)
}

// prepareScript returns the reading end of the pipe.
func prepareScript(script, pipe string, command []string) (int, error) {
	workDir, _ := os.Getwd() // without one, hx starts wherever the terminal does
	arguments := "set --"
	for _, word := range append([]string{filepath.Dir(script), workDir}, command...) {
		arguments += " " + quote(word)
	}
	if err := errors.Join(unix.Mkfifo(pipe, 0o600), os.WriteFile(script, []byte(arguments+"\n"+wrapper), 0o600)); err != nil {
		return 0, err
	}
	return unix.Open(pipe, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
}

// follow polls, because Go cannot wait on a named pipe on macOS.
func follow(ctx context.Context, status int, launcherEnded <-chan int, logPath string) (int, error) {
	var (
		said         string
		launcherCode int
		chunk        [64]byte
		deadline     = time.Now().Add(startTimeout)
		ticks        = time.Tick(pollInterval)
	)
	for {
		n, err := unix.Read(status, chunk[:])
		switch noWriter := n == 0 && err == nil; {
		case n > 0:
			said += string(chunk[:n])
			continue
		case noWriter && said != "":
			return outcome(said)
		case noWriter && launcherCode != 0:
			output, _ := os.ReadFile(logPath)
			return 0, fmt.Errorf("%w with exit code %d (%s)", errLauncherFailed, launcherCode, logtext.Field(cmp.Or(strings.TrimSpace(string(output)), "no message")))
		case noWriter && time.Now().After(deadline):
			return 0, fmt.Errorf("did not run its arguments within %v", startTimeout)
		}
		select {
		case <-ctx.Done():
			return 0, ctx.Err()
		case launcherCode = <-launcherEnded:
		case <-ticks:
		}
	}
}

// outcome reads all that the script said.
func outcome(said string) (int, error) {
	rest, started := strings.CutPrefix(said, "started\n")
	if !started {
		return 0, errors.New("ran its arguments without a terminal")
	}
	if code, err := strconv.Atoi(strings.TrimSpace(rest)); err == nil {
		return code, nil
	}
	return hungUp, nil
}
