package httpx

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"
)

const maxJSONBytes = 256 << 20

// GetJSON decodes the answer of one of the service's routes. An empty answer
// gives T's zero value.
//
// lifetime says how long a given answer stays good; nil or 0 means that it is
// not stored. The address is the cache key, so it must hold no secret.
func GetJSON[T any](ctx context.Context, c *Client, address string, lifetime func(T) time.Duration) (T, error) {
	var value T
	authorization, err := c.authorization(ctx)
	if err != nil {
		return value, err
	}
	cached := c.config.Cache != nil && lifetime != nil
	if cached {
		if entry, ok := c.config.Cache.Scope(authorization).Get(ctx, address); ok {
			var stored T
			if json.Unmarshal(entry.Value, &stored) == nil {
				return stored, nil
			}
		}
	}
	data, err := c.sharedRead(ctx, address, authorization)
	if err != nil || len(data) == 0 {
		return value, err
	}
	if err := json.Unmarshal(data, &value); err != nil {
		return value, fmt.Errorf("%s did not send the expected JSON for %s: %s. Check the base URL", c.config.Service, Quotable(address), Quotable(err.Error()))
	}
	if cached && !echoesToken(data, authorization) {
		if ttl := lifetime(value); ttl > 0 {
			c.config.Cache.Scope(authorization).Put(address, data, ttl)
		}
	}
	return value, nil
}

// echoesToken finds an answer that must not reach the disk. A placeholder of a
// few letters is no secret, and would match anything.
func echoesToken(data []byte, authorization string) bool {
	token := tokenIn(authorization)
	return len(token) >= 8 && bytes.Contains(data, []byte(token))
}

// sharedRead lets concurrent callers with one credential share one request.
func (c *Client) sharedRead(ctx context.Context, address, authorization string) ([]byte, error) {
	for {
		flight := c.flights.DoChan(authorization+"\n"+address, func() (_ any, err error) {
			// This runs in a goroutine of its own, where a panic would end the process.
			defer func() {
				if cause := recover(); cause != nil {
					err = fmt.Errorf("internal error while reading %s: %v", Quotable(address), cause)
				}
			}()
			data, err := c.readAll(ctx, address, authorization)
			if ctx.Err() != nil {
				return nil, errAbandoned
			}
			return data, err
		})
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case result := <-flight:
			if result.Err != errAbandoned {
				data, _ := result.Val.([]byte)
				return data, result.Err
			}
			if ctx.Err() != nil {
				return nil, ctx.Err()
			}
		}
	}
}

var errAbandoned = errors.New("the caller who started the request has gone")

// readAll starts over when a body is cut short: unlike a file, the answer may
// differ from one try to the next.
func (c *Client) readAll(ctx context.Context, address, authorization string) ([]byte, error) {
	for attempt := 0; ; attempt++ {
		resp, err := c.get(ctx, address, authorization, http.Header{"Accept": {"application/json"}})
		if err != nil {
			return nil, err
		}
		data, err := io.ReadAll(io.LimitReader(resp.Body, maxJSONBytes+1))
		resp.Body.Close()
		if len(data) > maxJSONBytes {
			return nil, fmt.Errorf("the answer of %s is over %d MB: narrow the query", Display(resp.Request.URL), maxJSONBytes>>20)
		}
		data = bytes.TrimSpace(withoutBOM(data))
		switch {
		case err == nil && bytes.HasPrefix(data, []byte("<")) && isHTML(resp):
			return nil, c.signInPage(resp)
		case err == nil:
			return data, nil
		case attempt == maxRetries || errors.Is(err, errStalled):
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
