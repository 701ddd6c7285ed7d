// Package pace says how long to pause before a task is repeated, and when to give up on it.
package pace

import (
	"context"
	"time"

	"github.com/hlx-ci/hlx/internal/httpx"
)

const (
	// Interval is the usual pause.
	Interval = 20 * time.Second

	maxBackoff = 2 * time.Minute
	maxOutage  = 10 * time.Minute
	// An hourly quota may be spent again by others as soon as it is back.
	maxRateLimit = 2 * time.Hour
)

// A Spell is setbacks in a row. Its zero value has had none.
type Spell struct {
	began, outageBegan time.Time
	backoff            time.Duration
}

// Pause returns how long to wait after one more setback, or false if the spell is too long to wait out.
func (s *Spell) Pause(setback *httpx.Setback, interval time.Duration) (time.Duration, bool) {
	now := time.Now()
	if s.began.IsZero() {
		s.began, s.outageBegan = now, now
	}
	s.backoff = max(interval, min(2*s.backoff, maxBackoff))
	pause := max(s.backoff, setback.Until.Sub(now))
	if setback.IsRateLimit() {
		s.outageBegan = now.Add(pause)
		return pause, s.outageBegan.Sub(s.began) <= maxRateLimit
	}
	return pause, now.Sub(s.outageBegan) < maxOutage && setback.Until.Sub(now) < maxOutage
}

// ForQuota returns the pause at which tasks of this cost would spend half of what is left before the quota is renewed.
func ForQuota(quota httpx.Quota, cost int) time.Duration {
	if quota.Reset.IsZero() || cost == 0 {
		return 0
	}
	tasks := max(quota.Left/2/cost, 1)
	return min(time.Until(quota.Reset), time.Hour) / time.Duration(tasks)
}

// Sleep returns the context's error if that ends first.
func Sleep(ctx context.Context, pause time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(pause):
	}
	return ctx.Err()
}
