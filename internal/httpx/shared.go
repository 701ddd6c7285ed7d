package httpx

import (
	"context"
	"errors"
	"time"

	"github.com/hlx-ci/hlx/internal/caller"
	"github.com/hlx-ci/hlx/internal/slots"
)

// A caller bears the silence of its own request this many times as long as that of someone else's.
const ownPatience = 9

var errOthersStalled = errors.New("another caller's request has stalled")

// sharing is one caller's part in a read that others may want too.
type sharing struct {
	// work is for making the request.
	work context.Context
	// wait bounds the wait for someone else's request, which may have no limit of its own.
	wait  context.Context
	leave func()
}

// startSharing takes a key that is the same for the callers who can use one answer.
func (c *Client) startSharing(ctx context.Context, who Credential, key string) sharing {
	limited, endLimit := withinShare(ctx, wholeShare)
	if !caller.IsRemote(ctx) {
		return sharing{work: ctx, wait: limited, leave: endLimit}
	}
	work, leave := c.parties.Join(ctx, key)
	wait, stop := context.WithCancelCause(limited)
	go func() { stop(c.awaitSilence(wait, who, slots.PartyOf(work))) }()
	return sharing{work: work, wait: wait, leave: func() {
		stop(nil)
		endLimit()
		leave()
	}}
}

// awaitSilence does not count a pause that the service asked for, since one more request would not help then.
func (c *Client) awaitSilence(ctx context.Context, who Credential, party *slots.Party) error {
	patience := min(c.config.StallTimeout/ownPatience, share(ctx, silentShare))
	for {
		since, progress := time.Now(), party.Progress()
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(patience):
		}
		if party.Progress() == progress && c.throttle.pauseOf(who).until.Before(since) {
			return errOthersStalled
		}
	}
}

// mustGoAlone is true once the caller should stop waiting, and make a request of its own.
func (s sharing) mustGoAlone() bool { return context.Cause(s.wait) == errOthersStalled }
