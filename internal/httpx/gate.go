package httpx

import (
	"context"
	"errors"
	"io"
	"net/http"
	"sync"
	"time"
)

var errStalled = errors.New("timed out: the transfer stalled")

// gate holds a slot from a request's start until its body is closed. Without a
// cutoff, only a silence ends a request, so a long download lives.
type gate struct {
	next         http.RoundTripper
	slots        chan struct{}
	stallTimeout time.Duration
	throttle     *throttle
}

func (g *gate) RoundTrip(req *http.Request) (*http.Response, error) {
	if slow := cutoffOf(req.Context()).wasTooSlow(req.URL); slow != nil {
		return nil, slow
	}
	limited, endLimit := withinShare(req.Context(), wholeShare)
	req = req.WithContext(limited)
	select {
	case g.slots <- struct{}{}:
	case <-limited.Done():
		endLimit()
		return nil, context.Cause(limited)
	}
	// With the slot in hand, so that a request which queued for it is held too.
	if err := g.throttle.wait(req); err != nil {
		<-g.slots
		endLimit()
		return nil, err
	}
	ctx, cancel := context.WithCancelCause(req.Context())
	timeout, stalled := g.stallTimeout, errStalled
	if limit := share(ctx, silentShare); limit < timeout {
		timeout, stalled = limit, &tooSlow{limit}
	}
	body := &watchedBody{ctx: ctx, timeout: timeout, watchdog: time.AfterFunc(timeout, func() { cancel(stalled) })}
	address := req.URL
	body.release = sync.OnceFunc(func() {
		cutoffOf(ctx).note(address, context.Cause(ctx))
		cancel(nil)
		endLimit()
		<-g.slots
	})
	req = req.WithContext(ctx)
	if callOf(ctx).action {
		forbidReplay(req)
	}
	resp, err := g.next.RoundTrip(req)
	body.watchdog.Stop()
	if err != nil {
		defer body.release()
		return nil, body.explain(err)
	}
	g.throttle.note(req, resp)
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
	timeout  time.Duration
	watchdog *time.Timer
	release  func()
}

// Read runs the watchdog only while it waits, so a slow consumer is no stall.
func (b *watchedBody) Read(p []byte) (int, error) {
	b.watchdog.Reset(b.timeout)
	n, err := b.body.Read(p)
	b.watchdog.Stop()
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
