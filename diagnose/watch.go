package diagnose

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/hlx-ci/hlx/internal/fault"
)

// WatchOptions adjusts [Client.Watch].
type WatchOptions struct {
	DiagnoseOptions
	// Interval is the pause between looks; default 20 seconds. A cache may serve one answer for 15.
	Interval time.Duration
	// OnCause is told of each cause once, when it first shows while the target is still running.
	OnCause func(Cause)
	// OnSummary is told the summary of the running target whenever that changes.
	OnSummary func(string)
}

// Watch diagnoses a target until nothing in it is running, and returns the last
// diagnosis. It outlasts a few failed looks in a row.
func (c *Client) Watch(ctx context.Context, target string, opts *WatchOptions) (*Diagnosis, error) {
	const maxFailedLooks = 3
	opts = cmp.Or(opts, &WatchOptions{})
	run, err := opts.resolved()
	if err != nil {
		return nil, err
	}
	if opts.Interval < 0 {
		return nil, fault.Invalid("the interval cannot be negative: give one such as 30s")
	}
	told, summary := map[string]bool{}, ""
	for looks, failed := 0, 0; ; looks++ {
		d, err := c.diagnose(ctx, target, run)
		switch {
		case err == nil && !d.Running:
			return fit(d, run.Budget), nil
		case err == nil:
			failed = 0
			for _, cause := range d.Causes {
				if !told[cause.Signature] && opts.OnCause != nil {
					opts.OnCause(cause)
				}
				told[cause.Signature] = true
			}
			if d.Summary != summary && opts.OnSummary != nil {
				opts.OnSummary(d.Summary)
			}
			summary = d.Summary
		case looks == 0 || failed == maxFailedLooks || errors.Is(err, ErrUnauthorized):
			return nil, err
		default:
			failed++
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(cmp.Or(opts.Interval, 20*time.Second)):
		}
	}
}
