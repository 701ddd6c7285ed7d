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

// throttle applies a pause that one answer asks for to all later requests with the same token.
type throttle struct {
	applies func(*url.URL) bool

	mu     sync.Mutex
	pauses map[string]pause // by Authorization
}

type pause struct {
	until    time.Time
	patience time.Duration // a longer wait is an error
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
	maps.DeleteFunc(t.pauses, func(_ string, p pause) bool { return time.Now().After(p.until) })
	who, p := callOf(req.Context()).who.Authorization, pause{time.Now().Add(wait), maxHoldBack}
	if resp.StatusCode >= 400 {
		p.patience = maxRetryAfter
	}
	if p.until.After(t.pauses[who].until) {
		t.pauses[who] = p
	}
}

func (t *throttle) wait(req *http.Request) error {
	t.mu.Lock()
	p := t.pauses[callOf(req.Context()).who.Authorization]
	t.mu.Unlock()
	wait, patience := time.Until(p.until), p.patience
	switch {
	case wait <= 0 || !t.applies(req.URL):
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
