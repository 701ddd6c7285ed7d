package editor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"sync"
	"syscall"
)

// ownTerminal is opened by name, so that the standard streams may be pipes.
type ownTerminal struct {
	in, out *os.File
	inUse   *sync.Mutex
	hangups chan os.Signal
}

func takeOwnTerminal(inUse *sync.Mutex) (terminal, error) {
	if !inUse.TryLock() {
		return nil, errors.New("an editor is still open on this terminal: quit it first")
	}
	in, out, err := openTerminal()
	if err != nil {
		inUse.Unlock()
		return nil, fmt.Errorf("hlx has no terminal of its own to show the editor in (%w): run it in the foreground of one. An MCP server can use another, through HLX_EDITOR_TERMINAL", err)
	}
	t := &ownTerminal{in: in, out: out, inUse: inUse, hangups: make(chan os.Signal, 1)}
	// Or closing the terminal would end this process before it removes the copies.
	signal.Notify(t.hangups, syscall.SIGHUP)
	return t, nil
}

func (t *ownTerminal) release() {
	signal.Stop(t.hangups)
	t.in.Close()
	t.out.Close()
	t.inUse.Unlock()
}

func (t *ownTerminal) run(ctx context.Context, command []string, s *scratch) (int, error) {
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = t.in, t.out, t.out
	ended, err := start(cmd)
	if err != nil {
		return 0, fmt.Errorf("hx did not start (%w): check its installation", err)
	}
	for cancelled := ctx.Done(); ; {
		select {
		case code := <-ended:
			return code, ctx.Err()
		case hangup := <-t.hangups:
			_ = cmd.Process.Signal(hangup) // it may have had its own, and be gone
		case <-cancelled:
			// Returning would leave the editor and its caller to fight over the keyboard.
			cancelled = nil
			s.remove()
		}
	}
}

// start reaps the process even if nobody waits for its exit code.
func start(cmd *exec.Cmd) (<-chan int, error) {
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	ended := make(chan int, 1)
	go func() {
		_ = cmd.Wait() // the state says it all
		code := cmd.ProcessState.ExitCode()
		if cmd.ProcessState != nil {
			if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
				code = signalled + int(status.Signal())
			}
		}
		ended <- code
	}()
	return ended, nil
}
