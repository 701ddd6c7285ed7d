package cache

import (
	"context"
	"os"
	"sync"
	"time"
)

const sweepEvery = time.Hour

// sweeper decides when to sweep, and runs one sweep at a time in the background.
type sweeper struct {
	store *Store
	lock  *fileLock // its file's modification time is that of the last sweep
	// unhurried ends when the process wants to exit.
	unhurried context.Context
	hurry     context.CancelFunc

	mu    sync.Mutex
	idle  chan struct{} // closed unless a sweep is running
	busy  bool
	again bool // more was written during the running sweep
}

func newSweeper(s *Store) *sweeper {
	w := &sweeper{store: s, lock: s.newLock("sweep"), idle: make(chan struct{})}
	w.unhurried, w.hurry = context.WithCancel(context.Background())
	close(w.idle)
	return w
}

// A sweep starts near the cap and goes well under it, so that sweeps are rare.
func (s *Store) highWater() int64 { return s.maxBytes - s.maxBytes/20 }
func (s *Store) lowWater() int64  { return s.maxBytes - s.maxBytes/10 }

func (w *sweeper) full() bool { return w.store.usage() > w.store.highWater() }

func (w *sweeper) overdue() bool {
	info, err := os.Stat(w.lock.path)
	return err != nil || w.store.now().Sub(info.ModTime()).Abs() > sweepEvery
}

// startIfDue is called after every write that takes space.
func (w *sweeper) startIfDue() {
	if w.unhurried.Err() != nil || !w.full() && !w.overdue() {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.busy {
		w.again = true
		return
	}
	w.busy, w.idle = true, make(chan struct{})
	go w.run()
}

func (w *sweeper) run() {
	for again := true; again; {
		w.sweepIfDue()
		w.mu.Lock()
		again, w.again = w.again, false
		if !again {
			w.busy = false
			close(w.idle)
		}
		w.mu.Unlock()
	}
}

func (w *sweeper) sweepIfDue() {
	overdue := w.overdue() // asked first, since locking creates the file
	// The lock only saves duplicate work. A suspended holder must not lift the cap.
	release, err := w.lock.acquire(w.unhurried, exclusive, w.store.waits.write)
	if err == nil {
		defer release()
	}
	if w.full() || overdue && err == nil {
		markUsed(w.lock.path, w.store.now())
		w.store.sweep(w.unhurried)
	}
}

// makeRoom holds back a writer of bodies, which could outrun the sweeps.
func (w *sweeper) makeRoom(ctx context.Context) {
	w.startIfDue()
	if w.store.usage() > w.store.maxBytes {
		w.await(ctx)
	}
}

func (w *sweeper) await(ctx context.Context) {
	w.mu.Lock()
	idle := w.idle
	w.mu.Unlock()
	select {
	case <-idle:
	case <-ctx.Done():
	case <-time.After(w.store.waits.sweep):
	}
}

func (w *sweeper) stop() {
	w.await(context.Background())
	w.hurry()
	w.await(context.Background())
}
