package httpx

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/hlx-ci/hlx/internal/fault"
)

// An Allowance bounds the requests that one task makes of a service with a quota. Answers
// from the cache and downloads from storage are free.
type Allowance struct {
	mu                   sync.Mutex
	limit, used, refused int
	reserved             int  // of the limit, for later
	isLowered            bool // to spare the quota
	also                 []*Client
}

type allowanceKey struct{}

var (
	errSpent         = errors.New("the allowance of requests is spent")
	errOverAllowance = fault.New(fault.ErrRateLimited, errSpent.Error())
	errLowQuota      = fault.New(fault.ErrRateLimited, "the quota of requests is running out")
)

// WithAllowance starts an allowance of so many requests. It also holds for the given clients, though they have no quota.
func WithAllowance(ctx context.Context, requests int, also ...*Client) (context.Context, *Allowance) {
	a := &Allowance{limit: requests, also: also}
	return a.In(ctx), a
}

// In has the allowance hold in another context too.
func (a *Allowance) In(ctx context.Context) context.Context {
	return context.WithValue(ctx, allowanceKey{}, a)
}

func allowanceOf(ctx context.Context) *Allowance {
	a, _ := ctx.Value(allowanceKey{}).(*Allowance)
	return a
}

// Spent returns how many requests were made, and how many more were not.
func (a *Allowance) Spent() (used, refused int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.used, a.refused
}

// Grant lets the task go on with a share of what is left, and keeps the rest until the next grant. It returns that share.
func (a *Allowance) Grant(share float64) (requests int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	left := max(a.limit-a.used, 0)
	a.reserved = int(float64(left) * (1 - share))
	return left - a.reserved
}

func (a *Allowance) take(ctx context.Context) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.used >= a.limit-a.reserved {
		a.refused++
		noteSpent(ctx)
		if a.isLowered {
			_ = setBack(ctx, errLowQuota, time.Time{})
		}
		return false
	}
	a.used++
	return true
}

// note leaves half of a quota that is running out to others, but takes what a first answer needs.
func (a *Allowance) note(resp *http.Response) {
	const firstAnswer = 20
	a.mu.Lock()
	defer a.mu.Unlock()
	if resp.StatusCode == http.StatusNotModified {
		a.used--
	}
	left, err := strconv.Atoi(resp.Header.Get("X-RateLimit-Remaining"))
	if limit := a.used + max(left/2, min(left, firstAnswer)); err == nil && left > 0 && isOfCoreQuota(resp) && limit < a.limit {
		a.limit, a.isLowered = limit, true
	}
}

// meter charges each request to the service's own hosts to its context's allowance.
type meter struct {
	client *Client
	next   http.RoundTripper
}

func (m meter) RoundTrip(req *http.Request) (*http.Response, error) {
	a := allowanceOf(req.Context())
	if a == nil || !m.client.config.HasQuota && !slices.Contains(a.also, m.client) || !m.client.isOwn(req.URL) {
		return m.next.RoundTrip(req)
	}
	if !a.take(req.Context()) {
		return nil, errSpent
	}
	resp, err := m.next.RoundTrip(req)
	if err == nil && m.client.config.HasQuota {
		a.note(resp)
		noteQuota(req, resp)
	}
	return resp, err
}
