package diagnose

import (
	"cmp"
	"context"
	"errors"
	"time"
)

// WatchOptions adjusts [Client.Watch].
type WatchOptions struct {
	RunOptions
	// Interval is the pause between looks; default 20 seconds. A cache may serve one answer for 15.
	Interval time.Duration
	// OnCause is told of each cause once, when it first shows while the target is still running.
	OnCause func(Cause)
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
	told := map[string]bool{}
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
