package httpx

import (
	"context"
	"errors"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/hlx-ci/hlx/internal/fault"
)

// Conditions is what the requests of one task met with, for a caller that will repeat the task.
// It also has the errors that the task turned into gaps.
type Conditions struct {
	mu      sync.Mutex
	setback *Setback
	quota   Quota
	isSpent bool
}

// A Setback is a failure that may pass: a 5xx, a network error or a rate limit.
type Setback struct {
	Err   error
	Until time.Time // when the service said to try again, if it did
}

// IsRateLimit tells a service that works, but wants fewer requests.
func (s *Setback) IsRateLimit() bool { return errors.Is(s.Err, fault.ErrRateLimited) }

// IsUnreachable is true if nothing is at the address, which is how a wrong one fails too.
func (s *Setback) IsUnreachable() bool {
	lookup, ok := errors.AsType[*net.DNSError](s.Err)
	return ok && lookup.IsNotFound || errors.Is(s.Err, syscall.ECONNREFUSED)
}

// A Quota is what a task has spent of a service's hourly requests, and what is left until Reset.
type Quota struct {
	Spent, Left int
	Reset       time.Time // zero if the service names none
}

type conditionsKey struct{}

// WithConditions starts to note them.
func WithConditions(ctx context.Context) (context.Context, *Conditions) {
	c := &Conditions{}
	return context.WithValue(ctx, conditionsKey{}, c), c
}

// Setback returns the one that takes longest to pass, or nil.
func (c *Conditions) Setback() *Setback {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.setback
}

// IsOverAllowance is true if a request was not made, since the [Allowance] was spent.
func (c *Conditions) IsOverAllowance() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.isSpent
}

func noteSpent(ctx context.Context) {
	if c, ok := ctx.Value(conditionsKey{}).(*Conditions); ok {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.isSpent = true
	}
}

// Quota is as the service last told it.
func (c *Conditions) Quota() Quota {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.quota
}

// setBack notes err as one that may pass, and returns it.
func setBack(ctx context.Context, err error, until time.Time) error {
	if c, ok := ctx.Value(conditionsKey{}).(*Conditions); ok {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.setback == nil || until.After(c.setback.Until) {
			c.setback = &Setback{err, until}
		}
	}
	return err
}

// noteRefusal notes the error for an answer, if it may pass.
func noteRefusal(ctx context.Context, resp *http.Response, err error) error {
	isLimit := errors.Is(err, fault.ErrRateLimited)
	if !isLimit && resp.StatusCode < 500 && resp.StatusCode != http.StatusRequestTimeout {
		return err
	}
	var until time.Time
	wait, asked := retryAfter(resp)
	switch left, reset := quotaOf(resp); {
	case asked:
		until = time.Now().Add(wait)
	case isLimit && left == 0 && reset.After(time.Now()):
		until = reset
	case isLimit:
		until = time.Now().Add(time.Minute)
	}
	return setBack(ctx, err, until)
}

// quotaOf gives no time if the answer tells of no quota.
func quotaOf(resp *http.Response) (left int, reset time.Time) {
	left, leftErr := strconv.Atoi(strings.TrimSpace(resp.Header.Get("X-RateLimit-Remaining")))
	seconds, resetErr := strconv.ParseUint(strings.TrimSpace(resp.Header.Get("X-RateLimit-Reset")), 10, 33)
	if leftErr != nil || resetErr != nil {
		return 0, time.Time{}
	}
	return left, time.Unix(int64(seconds)+1, 0) // the header is rounded down
}

func noteQuota(req *http.Request, resp *http.Response) {
	c, ok := req.Context().Value(conditionsKey{}).(*Conditions)
	left, reset := quotaOf(resp)
	if !ok || reset.IsZero() || !isOfCoreQuota(resp) {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	// Only with a token is an unchanged answer free.
	if resp.StatusCode != http.StatusNotModified || req.Header.Get("Authorization") == "" {
		c.quota.Spent++
	}
	// Parallel answers come in any order.
	if reset.After(c.quota.Reset) || reset.Equal(c.quota.Reset) && left < c.quota.Left {
		c.quota.Left, c.quota.Reset = left, reset
	}
}

func isOfCoreQuota(resp *http.Response) bool {
	quota := resp.Header.Get("X-RateLimit-Resource")
	return quota == "" || quota == "core"
}
