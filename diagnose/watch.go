package diagnose

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/httpx"
	"github.com/hlx-ci/hlx/internal/names"
	"github.com/hlx-ci/hlx/internal/pace"
)

// WatchOptions adjusts [Client.Watch].
type WatchOptions struct {
	DiagnoseOptions
	// Interval is the pause between looks; default 20 seconds. It grows while a service fails, or GitHub's quota is low.
	Interval time.Duration
	// Timeout, if positive, ends the watch after so long, with one last look and no error.
	Timeout time.Duration
	// Commit is the id of what was pushed to the pull request. Watch waits up to 3 minutes for it to be the head.
	Commit string
	// OnCause is told of each cause once, when it first shows while the target is still running.
	OnCause func(Cause)
	// OnSummary is told the summary of the running target whenever that changes.
	OnSummary func(string)
	// OnDelay is told why the next look is put off, and for how long: a service has failed, or its quota is low.
	OnDelay func(reason string, pause time.Duration)
}

// Watch diagnoses a target until nothing in it is running, and returns the last diagnosis.
// Each look asks anew for whatever can change. It waits up to 3 minutes for the checks of a
// pull request or commit to appear, 10 for a service that fails, and 2 hours for a rate limit.
//
// If it gives up, or ctx ends, it returns the last diagnosis too, if there was one, with the error.
func (c *Client) Watch(ctx context.Context, target string, opts *WatchOptions) (*Diagnosis, error) {
	opts = cmp.Or(opts, &WatchOptions{})
	run, err := opts.resolved()
	if err != nil {
		return nil, err
	}
	if opts.Interval < 0 {
		return nil, fault.Invalid("the interval cannot be negative: give one such as 30s")
	}
	const usualCost = 5
	w := &watch{client: c, opts: *opts, began: time.Now(), told: map[string]bool{}, cost: usualCost}
	w.opts.DiagnoseOptions = run
	w.opts.Interval = cmp.Or(opts.Interval, pace.Interval)
	w.push.commit = strings.ToLower(names.Trim(opts.Commit))
	err = w.run(ctx, target)
	if w.last == nil {
		return nil, err
	}
	if w.failure != nil {
		gap := fmt.Sprintf("This is as of %s ago, since the last look failed: %v.", english.Duration(time.Since(w.lastAt)), w.failure)
		w.last.Gaps = slices.Insert(w.last.Gaps, 0, gap)
	}
	return fit(ctx, w.last, run.Budget), err
}

// A watch is what is kept from one look to the next.
type watch struct {
	client *Client
	opts   WatchOptions
	began  time.Time
	push   push

	last    *Diagnosis
	lastAt  time.Time
	failure error // of the latest look, if it gave no diagnosis

	spell    pace.Spell
	refusals int // failed looks in a row that no setback explains
	cost     int // of the latest look, in GitHub's quota

	told    map[string]bool // by signature
	summary string
}

func (w *watch) run(ctx context.Context, target string) error {
	for {
		lookCtx, conditions := httpx.WithConditions(httpx.WithFresh(ctx))
		d, err := w.look(lookCtx, target)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if w.failure = err; err == nil {
			w.last, w.lastAt = d, time.Now()
			w.refusals = 0
		}
		setback := conditions.Setback()
		if err == nil && len(d.Gaps) == 0 {
			setback = nil // it cost nothing
		}
		next, goesOn := w.next(setback)
		if !goesOn {
			return err
		}
		if err == nil && d.Running {
			w.tell(d)
		}
		next = w.paced(next, conditions.Quota())
		if w.isLate() {
			return w.timedOut()
		}
		if w.opts.Timeout > 0 {
			next.pause = min(next.pause, w.timeLeft())
		}
		if next.reason != "" && w.opts.OnDelay != nil {
			w.opts.OnDelay(next.reason, next.pause)
		}
		if err := pace.Sleep(ctx, next.pause); err != nil {
			return err
		}
		if w.isLate() && setback != nil && time.Now().Before(setback.Until) {
			return w.timedOut() // with no last look, which would be refused
		}
	}
}

func (w *watch) timeLeft() time.Duration { return w.opts.Timeout - time.Since(w.began) }

func (w *watch) isLate() bool { return w.opts.Timeout > 0 && w.timeLeft() <= 0 }

func (w *watch) timedOut() error {
	if w.last == nil {
		return w.failure
	}
	return nil
}

func (w *watch) look(ctx context.Context, target string) (*Diagnosis, error) {
	opts := w.opts.DiagnoseOptions
	if w.opts.Timeout > 0 {
		// Most of a last look is cached.
		limit := max(w.timeLeft(), min(w.opts.Timeout, time.Minute))
		opts.Cutoff = min(cmp.Or(max(opts.Cutoff, 0), limit), limit)
	}
	call := w.client.newCall(opts)
	d, err := call.diagnose(ctx, target)
	if err != nil || call.commit == nil {
		return d, err
	}
	return w.push.follow(httpx.WithCutoff(ctx, opts.Cutoff), call, d), nil
}

// A delay is the pause before a look. The usual one has no reason.
type delay struct {
	pause  time.Duration
	reason string
}

// next says when to look again after the latest look, if at all.
func (w *watch) next(setback *httpx.Setback) (_ delay, goesOn bool) {
	const maxRefusals = 3
	usual, hasFailed := delay{pause: w.opts.Interval}, w.failure != nil
	isRunning := !hasFailed && w.last.Running
	if isRunning || setback == nil {
		w.spell = pace.Spell{}
	}
	isMistake := errors.Is(w.failure, ErrUnauthorized) || errors.Is(w.failure, ErrInvalidInput)
	switch {
	case isMistake:
		return usual, false
	case setback == nil && hasFailed:
		w.refusals++
		return usual, w.last != nil && w.refusals <= maxRefusals
	case setback == nil, isRunning && setback.Until.IsZero():
		return usual, isRunning
	case w.last == nil && setback.IsUnreachable():
		return usual, false
	}
	pause, goesOn := w.spell.Pause(setback, w.opts.Interval)
	if !goesOn {
		return usual, isRunning
	}
	return delay{pause, setback.Err.Error()}, true
}

// paced lengthens a delay to fit the quota. It goes by the cheaper of two looks, since one that reads new logs is not repeated.
func (w *watch) paced(next delay, quota httpx.Quota) delay {
	pause := pace.ForQuota(quota, min(w.cost, quota.Spent))
	w.cost = quota.Spent
	if pause <= next.pause {
		return next
	}
	return delay{pause, cmp.Or(next.reason, fmt.Sprintf("GitHub's quota has %s left", english.Count(quota.Left, "request")))}
}

func (w *watch) tell(d *Diagnosis) {
	for _, cause := range d.Causes {
		if !w.told[cause.Signature] && w.opts.OnCause != nil {
			w.opts.OnCause(cause)
		}
		w.told[cause.Signature] = true
	}
	if d.Summary != w.summary && w.opts.OnSummary != nil {
		w.opts.OnSummary(d.Summary)
	}
	w.summary = d.Summary
}
