package httpx

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/hlx-ci/hlx/cache"
	"github.com/hlx-ci/hlx/internal/replicas"
)

// A larger body, such as a crash dump, would push out everything else.
const maxCachedBodyBytes = 256 << 20

var (
	errTooLargeToCache = errors.New("too large to cache")
	errNothingToCache  = errors.New("nothing to cache")
)

// Cached returns the body stored under name. If there is none, one caller on
// the machine runs open and stores its body for the given lifetime; with no
// lifetime nothing is looked up or stored. An empty body is never stored,
// since it may be a proxy's. The name must hold no secret. open must make
// its request under the context that it is given, which tells who else waits.
func (c *Client) Cached(ctx context.Context, name string, lifetime time.Duration, open func(context.Context) (*Stream, error)) (*Stream, error) {
	if c.config.Cache == nil {
		return open(ctx)
	}
	who, err := c.credential(ctx)
	if err != nil {
		return nil, err
	}
	if lifetime <= 0 {
		return open(ctx)
	}
	scope, key := c.scopeOf(who), c.key("body", name)
	isHit := false
	defer func() { c.observeLookup(ctx, "body", isHit) }()
	if body := scope.StoredBody(ctx, key); body != nil {
		if isHit = body.Size > 0; isHit {
			return &Stream{ReadCloser: body, Size: body.Size}, nil
		}
		body.Close()
		return open(ctx) // an older release stored it
	}
	shared := c.startSharing(ctx, who, who.owner()+"\n"+key)
	defer shared.leave()
	var oversized *Stream
	body, err := scope.Body(shared.wait, key, lifetime, func(w io.Writer) error {
		stream, err := open(shared.work)
		if err != nil {
			return err
		}
		if stream.Size > maxCachedBodyBytes {
			oversized = stream
			return errTooLargeToCache
		}
		defer stream.Close()
		switch n, err := io.Copy(w, io.LimitReader(stream, maxCachedBodyBytes+1)); {
		case err != nil:
			return err
		case n == 0:
			return errNothingToCache
		case n > maxCachedBodyBytes:
			return errTooLargeToCache
		}
		return nil
	})
	switch {
	case oversized != nil:
		return oversized, nil
	case errors.Is(err, errNothingToCache):
		return &Stream{ReadCloser: http.NoBody}, nil
	case errors.Is(err, cache.ErrUnavailable) || errors.Is(err, errTooLargeToCache):
		return open(ctx)
	case err != nil && errors.Is(err, shared.wait.Err()):
		if ctx.Err() == nil && shared.mustGoAlone() {
			return open(ctx)
		}
		return nil, c.transportError(ctx, c.base, context.Cause(shared.wait))
	case err != nil:
		return nil, err
	}
	isHit = body.Hit
	return &Stream{ReadCloser: body, Size: body.Size}, nil
}

// Stored returns the body stored under name, or nil. The caller is going to
// fetch what has changed since, so this does not count as served from the cache.
func (c *Client) Stored(ctx context.Context, name string) *Stream {
	scope, _ := c.scope(ctx)
	if scope == nil {
		return nil
	}
	ctx, _ = cache.WithTrace(ctx)
	body := scope.StoredBody(ctx, c.key("body", name))
	if body == nil {
		return nil
	}
	return &Stream{ReadCloser: body, Size: body.Size}
}

// Remember notes a fact, such as that a job exists, for the caller's credential.
func (c *Client) Remember(ctx context.Context, fact string, lifetime time.Duration) {
	if scope, _ := c.scope(ctx); scope != nil {
		replicas.Bind(ctx, scope)
		scope.Put(c.key(replicas.Fact, fact), []byte{1}, lifetime)
	}
}

// Remembers reports whether the fact was noted.
func (c *Client) Remembers(ctx context.Context, fact string) bool {
	scope, _ := c.scope(ctx)
	if scope == nil {
		return false
	}
	_, ok := scope.Get(ctx, c.key(replicas.Fact, fact))
	return ok
}

// Recall lists the noted facts that start with prefix.
func (c *Client) Recall(ctx context.Context, prefix string) ([]string, error) {
	scope, err := c.scope(ctx)
	if scope == nil {
		return nil, err
	}
	facts, err := scope.Keys(ctx, c.key(replicas.Fact, prefix))
	for i, key := range facts {
		facts[i] = strings.TrimPrefix(key, c.key(replicas.Fact, ""))
	}
	return facts, err
}

// Forget removes all that is cached for the caller's credential.
func (c *Client) Forget(ctx context.Context) error {
	scope, err := c.scope(ctx)
	if scope == nil {
		return err
	}
	return scope.Clear(ctx)
}

// Account is equal for callers who share what is cached. It holds no secret.
func (c *Client) Account(ctx context.Context) (string, error) {
	who, err := c.credential(ctx)
	return fmt.Sprintf("%x", sha256.Sum256([]byte(c.base.String()+" "+who.owner()))), err
}

func (c *Client) key(kind, name string) string {
	return c.base.String() + " " + kind + " " + name
}

// scope is nil when there is no cache.
func (c *Client) scope(ctx context.Context) (*cache.Scope, error) {
	if c.config.Cache == nil {
		return nil, nil
	}
	who, err := c.credential(ctx)
	if err != nil {
		return nil, err
	}
	return c.scopeOf(who), nil
}

func (c *Client) scopeOf(who Credential) *cache.Scope {
	if c.config.Cache == nil {
		return nil
	}
	return c.config.Cache.Scope(who.owner())
}
