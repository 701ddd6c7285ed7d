package httpx

import (
	"context"
	"encoding/json"
	"time"

	"github.com/hlx-ci/hlx/internal/replicas"
	"github.com/hlx-ci/hlx/internal/version"
)

// Derived caches what derive makes of something that no longer changes. The
// name must tell all that the result depends on, beside this build of hlx.
func Derived[T any](ctx context.Context, c *Client, name string, lifetime time.Duration, derive func() (*T, error)) (*T, error) {
	scope, _ := c.scope(ctx)
	if scope == nil {
		return derive()
	}
	key := c.key(replicas.Derived, version.Build()+" "+name)
	if entry, ok := scope.Get(ctx, key); ok {
		if stored := new(T); json.Unmarshal(entry.Value, stored) == nil {
			c.observeLookup(ctx, "derived", true)
			return stored, nil
		}
	}
	c.observeLookup(ctx, "derived", false)
	value, err := derive()
	if limit := cutoffOf(ctx); limit != nil && limit.isIncomplete.Load() {
		return value, err
	}
	if encoded, encodeErr := json.Marshal(value); err == nil && encodeErr == nil {
		scope.Put(key, encoded, lifetime)
	}
	return value, err
}
