package ci

import (
	"context"
	"errors"
	"io"
)

// ErrNoLog says that a location did not run, or wrote no log.
var ErrNoLog = errors.New("it has no log")

// A LogOpener is a source that can give the log of a location, whatever became of it.
type LogOpener interface {
	// OpenLog returns it as the service has it, which may be with the rest of its job. The run need not have been read.
	OpenLog(ctx context.Context, run *Run, at Location) (io.ReadCloser, error)
}
