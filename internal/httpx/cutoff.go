package httpx

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/recording"
)

// A cutoff is the time at which a task's requests end. No one request may use all that is left of it.
type cutoff struct {
	at    time.Time
	least time.Duration // that a request is given, however little is left
	// isIncomplete is true once some work was left undone for want of time.
	isIncomplete atomic.Bool

	mu   sync.Mutex
	slow map[string]*tooSlow // by address, so that none is waited for twice
}

type (
	cutoffKey   struct{}
	optionalKey struct{}
)

var errCutoff = errors.New("time ran out; ask again to go on from what is cached")

// tooSlow ends a request that has used its share of the time.
type tooSlow struct{ limit time.Duration }

func (e *tooSlow) Error() string { return "no answer within " + e.limit.String() }
func (e *tooSlow) Unwrap() error { return errCutoff }

// WithCutoff ends network requests after so long, if that is positive, but not the context.
// So an aggregate goes on, with gaps in place of what it could not fetch.
func WithCutoff(ctx context.Context, after time.Duration) context.Context {
	if after <= 0 {
		return ctx
	}
	c := &cutoff{at: time.Now().Add(after), least: max(after/15, 500*time.Millisecond), slow: map[string]*tooSlow{}}
	return context.WithValue(ctx, cutoffKey{}, c)
}

// AsOptional marks reads that others wait for, but can do without. Under a cutoff they get half the time.
func AsOptional(ctx context.Context) context.Context {
	return context.WithValue(ctx, optionalKey{}, true)
}

// MarkIncomplete says that some work was cut short, so that [Derived] stores nothing more under this cutoff.
func MarkIncomplete(ctx context.Context) {
	if c := cutoffOf(ctx); c != nil {
		c.isIncomplete.Store(true)
	}
}

func cutoffOf(ctx context.Context) *cutoff {
	c, _ := ctx.Value(cutoffKey{}).(*cutoff)
	return c
}

// The shares of the time left that a request may spend in silence, and in all.
const silentShare, wholeShare = 1.0 / 4, 2.0 / 3

const maxOptional = 15 * time.Second

// share returns how long one wait may be, which is for ever without a cutoff.
func share(ctx context.Context, part float64) time.Duration {
	c := cutoffOf(ctx)
	if c == nil {
		return math.MaxInt64
	}
	limit := time.Duration(part * float64(time.Until(c.at)))
	if ctx.Value(optionalKey{}) != nil {
		return min(max(limit/2, c.least), maxOptional)
	}
	return max(limit, c.least)
}

// withinShare returns a context that ends with a part of the time left, or at the cutoff.
func withinShare(ctx context.Context, part float64) (context.Context, context.CancelFunc) {
	c, limit := cutoffOf(ctx), share(ctx, part)
	switch {
	case c == nil:
		return ctx, func() {}
	case limit < time.Until(c.at):
		return context.WithTimeoutCause(ctx, limit, &tooSlow{limit})
	}
	return context.WithDeadlineCause(ctx, c.at, errCutoff)
}

// wasTooSlow returns the error of an earlier request for the address in this task, or nil.
func (c *cutoff) wasTooSlow(u *url.URL) *tooSlow {
	if c == nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.slow[u.String()]
}

func (c *cutoff) note(u *url.URL, cause error) {
	if slow, ok := errors.AsType[*tooSlow](cause); ok && c != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.slow[u.String()] = slow
	}
}

// cutoffError names the service only if the time was lost on its request.
func (c *Client) cutoffError(u *url.URL, cause error) error {
	slow, ok := errors.AsType[*tooSlow](cause)
	if !ok {
		return fault.New(errCutoff, errCutoff.Error())
	}
	who := c.config.Service
	if !c.isOwn(u) {
		who = "the storage of " + who
	}
	const message = "%s did not answer within %s; ask again to go on from what is cached"
	return fault.New(errCutoff, fmt.Sprintf(message, who, slow.limit.Round(100*time.Millisecond)))
}

// isFinal is true of a failure that another try would only repeat.
func isFinal(err error) bool {
	return slices.ContainsFunc([]error{errStalled, errCutoff, errFenced, errSpent, recording.ErrCut}, func(final error) bool { return errors.Is(err, final) })
}
