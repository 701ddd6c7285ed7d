package httpx

import (
	"context"
	"net/http"
	"strconv"
	"strings"

	"github.com/hlx-ci/hlx/internal/caller"
	"github.com/hlx-ci/hlx/internal/observe"
)

// Where a request goes. Each has a pool of slots.
const toAPI, toStorage = "api", "storage"

// observeRequest takes a nil resp for a request that got no answer.
func (c *Client) observeRequest(ctx context.Context, target string, resp *http.Response) {
	observer := observe.Of(ctx)
	if resp == nil {
		observer.Request(c.config.Service, target, 0)
		return
	}
	observer.Request(c.config.Service, target, resp.StatusCode)
	left, err := strconv.ParseFloat(strings.TrimSpace(resp.Header.Get("X-RateLimit-Remaining")), 64)
	if err == nil && target == toAPI && isOfCoreQuota(resp) {
		observer.Quota(c.config.Service, caller.Of(ctx).Brought(callOf(ctx).who.Token), left)
	}
}

func (c *Client) observeLookup(ctx context.Context, kind string, isHit bool) {
	observe.Of(ctx).Lookup(c.config.Service, kind, isHit)
}
