package httpx

import (
	"context"
	"time"
)

// An answer that is kept for longer than this is of something that has ended, or that seldom changes.
const changingLifetime = time.Minute

type freshKey struct{}

// WithFresh has whatever can change asked for anew, once. Unlike [cache.WithRefresh], it
// keeps logs and all else that has ended, and still asks by ETag.
func WithFresh(ctx context.Context) context.Context {
	return context.WithValue(ctx, freshKey{}, time.Now())
}

func isOutdated(ctx context.Context, stored time.Time, lifetime time.Duration) bool {
	since, wantsFresh := ctx.Value(freshKey{}).(time.Time)
	return wantsFresh && lifetime <= changingLifetime && !stored.After(since)
}
