package httpx

import (
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"net/http"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/hashicorp/go-retryablehttp"
)

const (
	maxRetries = 3
	// A service that asks for a longer pause gets a rate-limit error instead.
	maxRetryAfter = 10 * time.Second
)

func retrying(next http.RoundTripper, config Config) http.RoundTripper {
	return &retryablehttp.RoundTripper{Client: &retryablehttp.Client{
		HTTPClient: &http.Client{
			Transport: next,
			// The outer client follows, so that each hop passes the authorizer.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
		Logger:       nil, // the default prints whole URLs
		RetryMax:     maxRetries,
		RetryWaitMin: config.RetryWait,
		CheckRetry:   config.shouldRetry,
		Backoff: func(first, _ time.Duration, attempt int, resp *http.Response) time.Duration {
			if wait, asked := retryAfter(resp); asked {
				return wait
			}
			return backoff(first, attempt)
		},
		ErrorHandler: retryablehttp.PassthroughErrorHandler,
	}}
}

func (c Config) shouldRetry(ctx context.Context, resp *http.Response, err error) (bool, error) {
	if callOf(ctx).action || ctx.Err() != nil || isFinal(err) || errors.Is(err, errBadLocation) || errors.Is(err, syscall.ECONNREFUSED) {
		return false, nil
	}
	if _, held := errors.AsType[*heldBack](err); held || isCertificateError(err) {
		return false, nil
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok && lookup.IsNotFound {
		return false, nil
	}
	switch wait, asked := retryAfter(resp); {
	case wait > min(maxRetryAfter, share(ctx, silentShare)):
		return false, nil
	case c.Explain != nil && resp != nil && (resp.StatusCode == http.StatusForbidden || (resp.StatusCode == http.StatusTooManyRequests && !c.RetryBare429)):
		return asked, nil
	}
	return retryablehttp.DefaultRetryPolicy(ctx, resp, err)
}

// backoff doubles, with jitter so that parallel requests do not return in step.
func backoff(first time.Duration, attempt int) time.Duration {
	wait := first << attempt
	return wait/2 + rand.N(wait/2+1)
}

// retryAfter reads the header as seconds or as a date.
func retryAfter(resp *http.Response) (wait time.Duration, asked bool) {
	if resp == nil {
		return 0, false
	}
	value := strings.TrimSpace(resp.Header.Get("Retry-After"))
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil || errors.Is(err, strconv.ErrRange) {
		return time.Duration(seconds) * time.Second, true
	}
	if date, err := http.ParseTime(value); err == nil {
		return max(time.Until(date), 0), true
	}
	return 0, false
}

// pause waits before another try, or returns the context's error.
func (c *Client) pause(ctx context.Context, attempt int) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(backoff(c.config.RetryWait, attempt)):
		return nil
	}
}
