package cache

import (
	"context"
	"sync"
	"time"
)

type (
	refreshKey struct{}
	traceKey   struct{}
)

// WithRefresh returns a context under which nothing stored earlier is
// served: every hlx client fetches anew, and stores what it gets for later
// callers. If a fetch fails, what was stored stays.
func WithRefresh(ctx context.Context) context.Context {
	return context.WithValue(ctx, refreshKey{}, &refresh{})
}

// refresh starts at its first hit, by the store's own clock.
type refresh struct {
	start sync.Once
	since time.Time
}

// outdated spares what the refresh itself has stored, so that one call does not
// download a log twice.
func (s *Store) outdated(ctx context.Context, stored time.Time) bool {
	r, refreshing := ctx.Value(refreshKey{}).(*refresh)
	if !refreshing {
		return false
	}
	r.start.Do(func() { r.since = s.now() })
	return !stored.After(r.since)
}

// Trace tells where the data of a result came from. It is safe for concurrent use.
type Trace struct {
	mu      sync.Mutex
	fetched time.Time
	cached  bool
}

// WithTrace returns a context that records what is served under it. Use it for
// one call of any hlx client, then ask the Trace.
func WithTrace(ctx context.Context) (context.Context, *Trace) {
	trace := &Trace{fetched: time.Now()}
	return context.WithValue(ctx, traceKey{}, trace), trace
}

// Fetched returns when the oldest part of the data was fetched from its
// service, and whether that was before the call, so that the cache served it.
func (t *Trace) Fetched() (at time.Time, cached bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.fetched, t.cached
}

// traceHit leaves out what the traced call itself has stored.
func traceHit(ctx context.Context, stored time.Time) {
	t, ok := ctx.Value(traceKey{}).(*Trace)
	if !ok {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if stored.Before(t.fetched) {
		t.fetched, t.cached = stored, true
	}
}
