package httpx

import (
	"context"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"
)

// A service that is still answering may ask for this long a pause, and get it.
const maxHoldBack = 30 * time.Second

// A longer pause is forgotten, so that the tokens of callers who have gone do not pile up.
const maxPause = time.Hour

// throttle applies a pause that one answer asks for to all later requests with the same token.
type throttle struct {
	applies func(*url.URL) bool

	mu     sync.Mutex
	pauses map[string]pause // by Authorization
}

type pause struct {
	noted, until time.Time
	patience     time.Duration // a longer wait is an error
}

type heldBack struct{ wait time.Duration }

func (h *heldBack) Error() string { return "held back for " + h.wait.String() }

func (t *throttle) note(req *http.Request, resp *http.Response) {
	wait, _ := retryAfter(resp)
	if delay, err := strconv.ParseFloat(strings.TrimSpace(resp.Header.Get("X-RateLimit-Delay")), 64); err == nil && delay > 0 {
		wait = max(wait, time.Duration(min(delay, maxHoldBack.Seconds())*float64(time.Second)))
	}
	if wait == 0 || !t.applies(req.URL) {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	maps.DeleteFunc(t.pauses, func(_ string, p pause) bool { return time.Now().After(p.until) || time.Since(p.noted) > maxPause })
	who, p := callOf(req.Context()).who.Authorization, pause{time.Now(), time.Now().Add(wait), maxHoldBack}
	if resp.StatusCode >= 400 {
		p.patience = maxRetryAfter
	}
	if p.until.After(t.pauses[who].until) {
		t.pauses[who] = p
	}
}

func (t *throttle) pauseOf(who Credential) pause {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.pauses[who.Authorization]
}

// left returns how much longer the request has to wait, if that is positive.
func (t *throttle) left(req *http.Request) (wait, patience time.Duration) {
	p := t.pauseOf(callOf(req.Context()).who)
	if p.until.IsZero() || !t.applies(req.URL) {
		return 0, 0
	}
	return time.Until(p.until), p.patience
}

func (t *throttle) wait(req *http.Request) error {
	wait, patience := t.left(req)
	switch {
	case wait <= 0:
		return nil
	case wait > patience:
		return &heldBack{wait}
	}
	select {
	case <-req.Context().Done():
		return context.Cause(req.Context())
	case <-time.After(wait):
		return nil
	}
}
