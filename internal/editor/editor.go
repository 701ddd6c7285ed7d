// Package editor shows files to the user in the Helix editor, hx, which is
// unrelated to the Helix test service.
//
// It never uses the process's standard streams, which may carry a protocol, and
// it never ends an editor, which may hold unsaved work.
package editor

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"sync"
	"time"

	"github.com/hlx-ci/hlx/internal/fault"
)

// OwnTerminal names the terminal that controls this process.
const OwnTerminal = "tty"

// File is a file to open.
type File struct {
	FilePath   string `json:"filePath"`
	LineNumber *int   `json:"lineNumber,omitempty"`
	GitRef     string `json:"gitRef,omitempty"`
	Label      string `json:"label,omitempty"`
}

// Opened is a file that was open. Its path is absolute, and is never that of a copy.
type Opened struct {
	File
	Temporary bool `json:"temporary"`
	// KeptAs is where a copy went that the user wrote to, although it was read-only.
	KeptAs string `json:"keptAs,omitempty"`
}

// Result is what happened while the editor was open.
type Result struct {
	ExitCode      int      `json:"exitCode"`
	DurationMS    int64    `json:"durationMs"`
	Files         []Opened `json:"files"`
	ModifiedFiles []string `json:"modifiedFiles"`
	Note          string   `json:"note,omitempty"`
}

// Editor opens files. The zero value uses a tmux pane. It is safe for concurrent use.
type Editor struct {
	// Terminal is OwnTerminal, or a command that runs its further arguments in a terminal.
	Terminal string

	ownTerminalInUse sync.Mutex
}

// A shell reports a process that a signal ended as 128 plus the signal's number.
const (
	signalled = 128
	hungUp    = signalled + 1
)

var errCannotOpen = errors.New("cannot open the editor")

func cannot(format string, args ...any) error {
	return fault.New(errCannotOpen, fmt.Sprintf(format, args...))
}

// Installed reports whether hx is on the PATH. It runs nothing.
func Installed() bool {
	_, err := exec.LookPath("hx")
	return err == nil
}

// Open shows the files in one editor, and returns when that quits. progress,
// which may be nil, gets the count of seconds so far.
//
// If ctx ends first, the copies are removed and the editor stays open. Open then
// returns at once, unless the editor has this process's own terminal.
func (e *Editor) Open(ctx context.Context, files []File, progress func(seconds, total int64)) (*Result, error) {
	buffers, err := resolve(ctx, files)
	if err != nil {
		return nil, err
	}
	hx, err := exec.LookPath("hx")
	if err != nil {
		return nil, fault.New(fault.ErrNotFound, "hx is not on the PATH: install the Helix editor, or add its folder to the PATH that hlx runs with")
	}
	place, err := e.findTerminal()
	if err != nil {
		return nil, withCommand(err, buffers)
	}
	defer place.release()

	scratch := &scratch{buffers: buffers}
	defer scratch.remove()
	if err := scratch.fill(ctx); err != nil {
		return nil, err
	}
	defer countSeconds(progress)()
	start := time.Now()
	code, err := place.run(ctx, commandLine(hx, buffers), scratch)
	switch {
	case err == nil:
		scratch.remove()
		return report(code, time.Since(start), buffers, scratch.trouble), nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	}
	return nil, withCommand(err, buffers)
}

// countSeconds never calls progress once stop has returned.
func countSeconds(progress func(seconds, total int64)) (stop func()) {
	if progress == nil {
		return func() {}
	}
	var counting sync.WaitGroup
	stopping, ticks := make(chan struct{}), time.Tick(time.Second)
	counting.Go(func() {
		for seconds := int64(1); ; seconds++ {
			select {
			case <-ticks:
				progress(seconds, 0)
			case <-stopping:
				return
			}
		}
	})
	return func() {
		close(stopping)
		counting.Wait()
	}
}

func report(code int, took time.Duration, buffers []*buffer, trouble error) *Result {
	result := &Result{ExitCode: code, DurationMS: took.Milliseconds(), ModifiedFiles: []string{}}
	seen := map[string]bool{}
	for _, b := range buffers {
		result.Files = append(result.Files, b.Opened)
		switch {
		case b.KeptAs != "":
			result.ModifiedFiles = append(result.ModifiedFiles, b.KeptAs)
		case !b.Temporary && !seen[b.path] && b.changed():
			seen[b.path] = true
			result.ModifiedFiles = append(result.ModifiedFiles, b.path)
		}
	}
	switch {
	case trouble != nil:
		result.Note = fmt.Sprintf("Temporary files remain, for you to remove: %v.", trouble)
	case code == hungUp:
		result.Note = "The terminal was closed before the editor quit, so only saved changes are reported."
	}
	return result
}
