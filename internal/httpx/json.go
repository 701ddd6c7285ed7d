package httpx

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/hlx-ci/hlx/cache"
	"github.com/hlx-ci/hlx/internal/caller"
)

const maxJSONBytes = 256 << 20

// GetJSON decodes the answer of one of the service's routes. One that would
// leave T zero is [ErrEmpty], so T needs a field that every real answer sets.
//
// lifetime says how long a given answer stays good; nil or 0 means that it is
// not stored. The address is the cache key, so it must hold no secret. Its
// fragment is not sent, and so can keep versions of one answer apart.
func GetJSON[T any](ctx context.Context, c *Client, address string, lifetime func(T) time.Duration) (T, error) {
	value, _, err := GetPage(ctx, c, address, lifetime)
	return value, err
}

// GetPage is GetJSON, and also returns what [Config.NextPage] found.
func GetPage[T any](ctx context.Context, c *Client, address string, lifetime func(T) time.Duration) (value T, next string, err error) {
	who, err := c.credential(ctx)
	if err != nil {
		return value, "", err
	}
	var scope *cache.Scope
	if lifetime != nil {
		scope = c.scopeOf(who)
	}
	if stored, at := storedAnswer(ctx, scope, address); stored != nil {
		if value, err := decode[T](stored.body()); err == nil && !isOutdated(ctx, at, lifetime(value)) {
			c.observeLookup(ctx, "answer", true)
			return value, stored.next(), nil
		}
	}
	if scope != nil {
		c.observeLookup(ctx, "answer", false)
	}
	// Only a 304 makes this one count, and then as just fetched.
	untraced, _ := cache.WithTrace(ctx)
	stale, _ := storedAnswer(untraced, scope, revalidatable+address)
	page, err := c.sharedRead(ctx, address, who, stale)
	if err != nil {
		return value, "", err
	}
	if value, err = decode[T](page.body()); err == ErrEmpty {
		u, _ := ParseURL(address) // it has just been fetched
		return value, "", c.emptyAnswer(ErrEmpty, u)
	} else if err != nil {
		return value, "", fmt.Errorf("%s did not send the expected JSON for %s: %s. Check the base URL", c.config.Service, Quotable(address), Quotable(err.Error()))
	}
	if scope != nil && !page.echoes(who) {
		if ttl := lifetime(value); ttl > 0 {
			scope.Put(address, page, ttl)
			if c.config.Revalidate && page.etag() != "" && ttl < keptToRevalidate {
				scope.Put(revalidatable+address, page, keptToRevalidate)
			}
		}
	}
	return value, page.next(), nil
}

const (
	revalidatable    = "stale "
	keptToRevalidate = 7 * 24 * time.Hour
)

func storedAnswer(ctx context.Context, scope *cache.Scope, key string) (answer, time.Time) {
	if scope == nil {
		return nil, time.Time{}
	}
	entry, _ := scope.Get(ctx, key)
	return entry.Value, entry.Stored
}

// answer is the stored form: a line that asks for the next page, a line with the ETag, then the JSON.
type answer []byte

func (a answer) part(i int) []byte {
	if parts := bytes.SplitN(a, []byte("\n"), 3); len(parts) == 3 {
		return parts[i]
	}
	return nil
}

func (a answer) next() string { return string(a.part(0)) }
func (a answer) etag() string { return string(a.part(1)) }
func (a answer) body() []byte { return a.part(2) }

func (c *Client) newAnswer(header http.Header, body []byte) answer {
	var next string
	if c.config.NextPage != nil {
		next = c.config.NextPage(header)
	}
	return slices.Concat([]byte(next+"\n"+header.Get("ETag")+"\n"), body)
}

// echoes finds an answer that must not reach the disk. A placeholder of a few
// letters is no secret, and would match anything.
func (a answer) echoes(who Credential) bool {
	return slices.ContainsFunc(who.secrets(), func(secret string) bool { return len(secret) >= 8 && bytes.Contains(a, []byte(secret)) })
}

// sharedRead lets concurrent callers with one credential share one request.
func (c *Client) sharedRead(ctx context.Context, address string, who Credential, stale answer) (answer, error) {
	key := who.Authorization + "\n" + address
	shared := c.startSharing(ctx, who, key)
	defer shared.leave()
	for {
		var isOwnFlight atomic.Bool
		flight := c.flights.DoChan(key, func() (_ any, err error) {
			isOwnFlight.Store(true)
			// This runs in a goroutine of its own, where a panic would end the process.
			defer func() {
				if cause := recover(); cause != nil {
					err = fmt.Errorf("internal error while reading %s: %v", Quotable(address), cause)
				}
			}()
			data, err := c.readAll(shared.work, address, who, stale)
			if ctx.Err() != nil {
				return nil, errAbandoned
			}
			return data, err
		})
		var result singleflight.Result
		select {
		case result = <-flight:
		case <-shared.wait.Done():
			switch {
			case ctx.Err() != nil:
				return nil, ctx.Err()
			case isOwnFlight.Load():
				result = <-flight // it has limits of its own, with better errors
			case shared.mustGoAlone():
				return c.readAll(ctx, address, who, stale)
			default:
				return nil, c.transportError(ctx, c.base, context.Cause(shared.wait))
			}
		}
		if caller.IsRemote(ctx) && !isOwnFlight.Load() && errors.Is(result.Err, errStalled) {
			return c.readAll(ctx, address, who, stale)
		}
		// Another caller's limits are not this one's.
		isOfLimit := result.Err == errOverAllowance || errors.Is(result.Err, errCutoff)
		if result.Err != errAbandoned && (isOwnFlight.Load() || !isOfLimit) {
			data, _ := result.Val.(answer)
			return data, result.Err
		}
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
	}
}

var errAbandoned = errors.New("the caller who started the request has gone")

// readAll starts over when a body is cut short: unlike a file, the answer may
// differ from one try to the next.
func (c *Client) readAll(ctx context.Context, address string, who Credential, stale answer) (answer, error) {
	for attempt := 0; ; attempt++ {
		header := http.Header{"Accept": {"application/json"}}
		if stale.etag() != "" {
			header.Set("If-None-Match", stale.etag())
		}
		resp, err := c.get(ctx, address, who, header)
		if err != nil {
			return nil, err
		}
		data, err := io.ReadAll(io.LimitReader(resp.Body, maxJSONBytes+1))
		resp.Body.Close()
		if len(data) > maxJSONBytes {
			return nil, fmt.Errorf("the answer from %s is over %d MB: narrow the query", c.display(resp.Request.URL), maxJSONBytes>>20)
		}
		data = bytes.TrimSpace(withoutBOM(data))
		switch {
		case err == nil && bytes.HasPrefix(data, []byte("<")) && isHTML(resp):
			return nil, c.signInPage(resp)
		case resp.StatusCode == http.StatusNotModified:
			return stale, nil
		case resp.StatusCode == http.StatusNoContent:
			return nil, c.emptyAnswer(ErrNoContent, resp.Request.URL)
		case err == nil:
			return c.newAnswer(resp.Header, data), nil
		case attempt == maxRetries || isFinal(err):
			return nil, c.transportError(ctx, resp.Request.URL, err)
		}
		if err := c.pause(ctx, attempt); err != nil {
			return nil, err
		}
	}
}

func withoutBOM(data []byte) []byte {
	return bytes.TrimPrefix(data, []byte("\uFEFF"))
}

// ParseTime reads a date or a time in the form of RFC 3339, as UTC if it has no
// zone. Anything else gives the zero time: no answer should hang on a date.
func ParseTime(text string) time.Time {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", time.DateTime, time.DateOnly} {
		if t, err := time.Parse(layout, text); err == nil {
			return t.UTC()
		}
	}
	return time.Time{}
}

// Time is a JSON time that is zero for null, for anything unreadable, and for the year 1, which means unset.
type Time struct{ time.Time }

// UnmarshalJSON never fails.
func (t *Time) UnmarshalJSON(data []byte) error {
	var text string
	if json.Unmarshal(data, &text) == nil {
		if parsed := ParseTime(text); parsed.Year() > 1 {
			t.Time = parsed
		}
	}
	return nil
}
