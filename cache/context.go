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

// WithRefresh returns a context under which nothing stored is served: every
// hlx client fetches anew, and stores what it gets for later callers.
func WithRefresh(ctx context.Context) context.Context {
	return context.WithValue(ctx, refreshKey{}, true)
}

func refreshing(ctx context.Context) bool {
	return ctx.Value(refreshKey{}) != nil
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
