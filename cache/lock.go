package cache

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
)

var errBusy = errors.New("locked by a busy or suspended process")

type lockMode bool

const (
	shared    lockMode = false
	exclusive lockMode = true
)

// fileLock is a lock between processes and goroutines with a bounded wait.
//
// Waiting in the kernel is far faster than polling but cannot be interrupted,
// so only one goroutine does it at a time. A suspended holder then costs one
// thread and one descriptor, however many callers give up.
type fileLock struct {
	path         string
	turn         chan struct{} // held by the goroutine that waits in the kernel
	blockedSince atomic.Pointer[time.Time]
}

func newFileLock(path string) *fileLock {
	return &fileLock{path: path, turn: make(chan struct{}, 1)}
}

func (l *fileLock) acquire(ctx context.Context, mode lockMode, wait time.Duration) (release func(), err error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	file := flock.New(l.path, flock.SetPermissions(fileMode))
	try, block := file.TryRLock, file.RLock
	if mode == exclusive {
		try, block = file.TryLock, file.Lock
	}
	release = func() { _ = file.Unlock() }

	held, err := withParent(l.path, try)
	if err != nil {
		return nil, err
	}
	if held {
		return release, nil
	}
	// Time that an earlier caller has waited counts, so a stuck lock is paid for once.
	if since := l.blockedSince.Load(); since != nil {
		wait -= time.Since(*since)
	}
	if err := l.await(ctx, wait, block, release); err != nil {
		return nil, err
	}
	return release, nil
}

func (l *fileLock) await(ctx context.Context, wait time.Duration, block func() error, release func()) error {
	ctx, cancel := context.WithTimeoutCause(ctx, wait, errBusy)
	defer cancel()
	select {
	case l.turn <- struct{}{}:
	case <-ctx.Done():
		return waitError(ctx)
	}
	l.blockedSince.Store(new(time.Now()))
	result := make(chan error)
	go func() {
		err := block()
		l.blockedSince.Store(nil)
		<-l.turn
		select {
		case result <- err:
		case <-ctx.Done():
			release()
		}
	}()
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
		return waitError(ctx)
	}
}

// waitError tells a timeout of ours, caused by errBusy, from the caller's.
func waitError(ctx context.Context) error {
	if context.Cause(ctx) == errBusy {
		return errBusy
	}
	return ctx.Err()
}
