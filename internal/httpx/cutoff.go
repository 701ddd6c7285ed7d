package httpx

import (
	"context"
	"errors"
	"time"
)

type cutoffKey struct{}

var errCutoff = errors.New("time ran out; ask again to go on from what is cached")

// WithCutoff ends network requests after so long, if that is positive, but not the context.
// So an aggregate goes on, with gaps in place of what it could not fetch.
func WithCutoff(ctx context.Context, after time.Duration) context.Context {
	if after <= 0 {
		return ctx
	}
	return context.WithValue(ctx, cutoffKey{}, time.Now().Add(after))
}

func untilCutoff(ctx context.Context) (context.Context, context.CancelFunc) {
	if at, ok := ctx.Value(cutoffKey{}).(time.Time); ok {
		return context.WithDeadlineCause(ctx, at, errCutoff)
	}
	return ctx, func() {}
}

// isFinal is true of a failure that another try would only repeat.
func isFinal(err error) bool {
	return errors.Is(err, errStalled) || errors.Is(err, errCutoff) || errors.Is(err, errFenced) || errors.Is(err, errSpent)
}
