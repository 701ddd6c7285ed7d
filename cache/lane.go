package cache

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

const (
	flushDelay     = 20 * time.Millisecond
	maxQueuedBytes = 16 << 20
	// writeOverhead approximates the memory that a queued write takes beyond its record.
	writeOverhead = 256
)

// lane queues the writes to the shards that share one lock. Lanes flush
// independently, so a stuck lock delays only its own.
type lane struct {
	store   *Store
	lock    *fileLock
	writing chan struct{} // held while writes go to disk, which keeps them in order

	mu    sync.Mutex
	queue map[queueKey]*write // a write stays here until it has landed or failed
	timer *time.Timer         // set while a flush is scheduled
}

type queueKey struct{ scope, key string }

func (w *write) queueKey() queueKey { return queueKey{w.scope.name, w.key} }
func (w *write) memorySize() int64  { return w.recordSize() + writeOverhead }

func newLane(s *Store, number int) *lane {
	return &lane{
		store:   s,
		lock:    s.newLock(strconv.Itoa(number)),
		writing: make(chan struct{}, 1),
		queue:   map[queueKey]*write{},
	}
}

func (l *lane) enqueue(w *write) {
	l.mu.Lock()
	defer l.mu.Unlock()
	old := l.queue[w.queueKey()]
	if l.store.closed.Load() || old != nil && w.kind == touch {
		return
	}
	if old != nil {
		l.store.queuedBytes.Add(-old.memorySize())
	}
	l.queue[w.queueKey()] = w
	l.store.queuedBytes.Add(w.memorySize())
	if l.timer == nil {
		l.timer = time.AfterFunc(flushDelay, func() { _ = l.flush() })
	}
}

// queued returns the waiting write that decides key's value, if there is one.
func (l *lane) queued(c *Scope, key string) *write {
	l.mu.Lock()
	defer l.mu.Unlock()
	if w := l.queue[queueKey{c.name, key}]; w != nil && w.kind != touch {
		return w
	}
	return nil
}

func (l *lane) queuedWithPrefix(c *Scope, prefix string) []*write {
	l.mu.Lock()
	defer l.mu.Unlock()
	var writes []*write
	for k, w := range l.queue {
		if k.scope == c.name && w.kind != touch && strings.HasPrefix(k.key, prefix) {
			writes = append(writes, w)
		}
	}
	return writes
}

// takeBatch returns everything queued and cancels the flush scheduled for it.
func (l *lane) takeBatch() []*write {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.timer != nil {
		l.timer.Stop()
		l.timer = nil
	}
	return slices.Collect(maps.Values(l.queue))
}

// forget takes writes off the queue, leaving any that have replaced them.
func (l *lane) forget(writes ...*write) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, w := range writes {
		if l.queue[w.queueKey()] == w {
			delete(l.queue, w.queueKey())
			l.store.queuedBytes.Add(-w.memorySize())
		}
	}
}

// inOrder runs do once this process's earlier writes to the lane are finished.
func (l *lane) inOrder(ctx context.Context, do func() error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, 2*l.store.waits.write, errBusy)
	defer cancel()
	select {
	case l.writing <- struct{}{}:
		defer func() { <-l.writing }()
		return do()
	case <-ctx.Done():
		return waitError(ctx)
	}
}

// flush writes out the queue. What cannot be written is dropped, so that a
// broken disk does not turn into growing memory.
func (l *lane) flush() error {
	started := false
	err := l.inOrder(context.Background(), func() error {
		started = true
		batch := l.takeBatch()
		defer l.forget(batch...)
		return l.store.commit(batch)
	})
	if !started {
		l.forget(l.takeBatch()...)
	}
	l.store.report("write", err)
	return err
}

// writeNow commits w in place of whatever is queued for its key.
func (l *lane) writeNow(ctx context.Context, w *write) error {
	if old := l.queued(&w.scope, w.key); old != nil {
		l.forget(old)
	}
	return l.inOrder(ctx, func() error {
		return w.scope.shardFor(w.key).commit(ctx, []*write{w})
	})
}

// discard empties the queue and waits for a flush that has already begun.
func (l *lane) discard(ctx context.Context) error {
	l.forget(l.takeBatch()...)
	return l.inOrder(ctx, func() error { return nil })
}

// flush writes out every lane, and returns in time even if the disk hangs.
func (s *Store) flush(ctx context.Context) error {
	ctx, cancel := context.WithTimeoutCause(ctx, 2*s.waits.write, errBusy)
	defer cancel()
	results := make(chan error, laneCount)
	for _, l := range s.lanes {
		go func() { results <- l.flush() }()
	}
	var first error
	for range s.lanes {
		select {
		case err := <-results:
			first = cmp.Or(first, err)
		case <-ctx.Done():
			return waitError(ctx)
		}
	}
	return first
}
