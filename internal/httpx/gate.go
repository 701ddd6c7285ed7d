package httpx

import (
	"context"
	"errors"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/hlx-ci/hlx/internal/slots"
)

var errStalled = errors.New("timed out: the transfer stalled")

// gate holds a slot from a request's start until its body is closed. Without a
// cutoff, only a silence ends a request, so a long download lives.
type gate struct {
	client *Client
	next   http.RoundTripper
	pools  map[string]*slots.Pool // by target
}

func newGate(c *Client, next http.RoundTripper) *gate {
	g := &gate{client: c, next: next, pools: map[string]*slots.Pool{}}
	for _, target := range []string{toAPI, toStorage} {
		g.pools[target] = slots.NewPool(c.config.Service, target, maxInFlight, poolSize)
	}
	return g
}

// admit returns with a slot. A request holds none while it waits out a pause.
func (g *gate) admit(req *http.Request, target string) (release func(), err error) {
	for {
		if err := g.client.throttle.wait(req); err != nil {
			return nil, err
		}
		if release, err = g.pools[target].Take(req.Context()); err != nil {
			return nil, err
		}
		// A pause may have begun while the request queued.
		if wait, _ := g.client.throttle.left(req); wait <= 0 {
			return release, nil
		}
		release()
	}
}

func (g *gate) RoundTrip(req *http.Request) (*http.Response, error) {
	silence, slow := silenceFor(req.Context(), req.URL)
	if slow != nil {
		return nil, slow
	}
	limited, endLimit := withinShare(req.Context(), wholeShare)
	req = req.WithContext(limited)
	target := toStorage
	if g.client.isOwn(req.URL) {
		target = toAPI
	}
	releaseSlot, err := g.admit(req, target)
	if err != nil {
		endLimit()
		return nil, err
	}
	ctx, cancel := context.WithCancelCause(req.Context())
	timeout, stalled := g.client.config.StallTimeout, errStalled
	if silence < timeout {
		timeout, stalled = silence, &tooSlow{silence}
	}
	body := &watchedBody{ctx: ctx, party: slots.PartyOf(ctx), timeout: timeout, watchdog: time.AfterFunc(timeout, func() { cancel(stalled) })}
	address := req.URL
	body.release = sync.OnceFunc(func() {
		cutoffOf(ctx).note(address, context.Cause(ctx))
		cancel(nil)
		endLimit()
		releaseSlot()
	})
	req = req.WithContext(ctx)
	if callOf(ctx).action {
		forbidReplay(req)
	}
	resp, err := g.next.RoundTrip(req)
	body.watchdog.Stop()
	g.client.observeRequest(ctx, target, resp)
	if err != nil {
		defer body.release()
		return nil, body.explain(err)
	}
	g.client.throttle.note(req, resp)
	body.body, resp.Body = resp.Body, body
	return resp, nil
}

// forbidReplay stops net/http itself from sending a request again when a
// reused connection dies, as it does with any GET whose body it can rewind.
func forbidReplay(req *http.Request) {
	req.GetBody = nil
	if req.Body == nil || req.Body == http.NoBody {
		req.Body = io.NopCloser(http.NoBody)
		req.TransferEncoding = []string{"identity"}
	}
}

type watchedBody struct {
	body     io.ReadCloser
	ctx      context.Context
	party    *slots.Party
	timeout  time.Duration
	watchdog *time.Timer
	release  func()
}

// Read runs the watchdog only while it waits, so a slow consumer is no stall.
func (b *watchedBody) Read(p []byte) (int, error) {
	b.watchdog.Reset(b.timeout)
	n, err := b.body.Read(p)
	b.watchdog.Stop()
	b.party.Advance(n)
	return n, b.explain(err)
}

func (b *watchedBody) Close() error {
	defer b.release()
	return b.body.Close()
}

func (b *watchedBody) explain(err error) error {
	if cause := context.Cause(b.ctx); err != nil && err != io.EOF && isFinal(cause) {
		return cause
	}
	return err
}
