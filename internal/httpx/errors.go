package httpx

import (
	"cmp"
	"context"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/recording"
)

const maxErrorBodyBytes = 16 << 10

// StatusError is an answer other than 2xx.
type StatusError struct {
	Code int
	// Storage is true if the answer was not the service's own.
	Storage bool
	isPage  bool
	kind    error
	message string
}

func (e *StatusError) Error() string { return e.message }
func (e *StatusError) Expected()     {}
func (e *StatusError) Unwrap() error { return e.kind }

// StatusCode returns the HTTP status behind err, or 0.
func StatusCode(err error) int {
	if status, ok := errors.AsType[*StatusError](err); ok {
		return status.Code
	}
	return 0
}

func (c *Client) statusError(resp *http.Response, caller Credential) error {
	who, signIn, notFound := c.config.Service, c.config.SignIn, c.config.NotFound
	if !c.isOwn(resp.Request.URL) {
		who = "storage"
		signIn = "The link has expired or is private: list the files again, signed in if need be"
		notFound = "The file has expired, was never uploaded or is private; a private one can be downloaded by its name, after signing in"
	}
	err := &StatusError{Code: resp.StatusCode, Storage: !c.isOwn(resp.Request.URL), isPage: strings.Contains(resp.Header.Get("Content-Type"), "html")}
	var remedy string
	switch wait, asked := retryAfter(resp); {
	case resp.StatusCode == http.StatusTooManyRequests, asked && wait > maxRetryAfter:
		err.kind = fault.ErrRateLimited
		remedy = fmt.Sprintf("Requests are being rate limited: try again in %s", cmp.Or(wait.Round(time.Second), time.Minute))
	case resp.StatusCode == http.StatusUnauthorized, resp.StatusCode == http.StatusForbidden:
		err.kind, remedy = fault.ErrUnauthorized, signIn
	case resp.StatusCode == http.StatusNotFound, resp.StatusCode == http.StatusGone:
		err.kind, remedy = fault.ErrNotFound, notFound
	case resp.StatusCode >= 500:
		remedy = "The service is in trouble: try again in a few minutes"
	default:
		remedy = "Check the arguments and the base URL"
	}
	said, full := explanation(resp.Body, caller)
	if c.config.Explain != nil && !err.Storage {
		if advice, kind := c.config.Explain(resp, full); kind != nil {
			err.kind, remedy = kind, advice
		}
	}
	if err.Storage && c.config.HideStorage {
		said = "" // it may quote the link
	}
	err.message = fmt.Sprintf("%s answered %d %s for %s%s. %s", who, resp.StatusCode, http.StatusText(resp.StatusCode), c.display(resp.Request.URL), said, remedy)
	return err
}

// explanation returns the service's own words, in parentheses, from a JSON
// body or from blob storage's XML. Anything else, such as HTML, is left out.
func explanation(body io.Reader, caller Credential) (said, wholeBody string) {
	data, _ := io.ReadAll(io.LimitReader(body, maxErrorBodyBytes))
	var wire struct{ Message string }
	if json.Unmarshal(withoutBOM(data), &wire) != nil && xml.Unmarshal(data, &wire) != nil {
		return "", string(data)
	}
	text, _, _ := strings.Cut(wire.Message, "\n")
	for _, secret := range caller.secrets() {
		text = strings.ReplaceAll(text, secret, "***")
	}
	if text = Quotable(text); text == "" {
		return "", string(data)
	}
	return " (" + text + ")", string(data)
}

func (c *Client) signInPage(resp *http.Response) error {
	return fault.New(fault.ErrUnauthorized, fmt.Sprintf("%s sent a web page in place of data, most likely to sign in. %s", c.display(resp.Request.URL), c.config.SignIn))
}

func (c *Client) transportError(ctx context.Context, u *url.URL, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if replayed, ok := errors.AsType[replayedError](err); ok {
		return replayed.error
	}
	if errors.Is(err, recording.ErrCut) {
		return fault.New(nil, "the recording has only the start of "+c.display(u))
	}
	if held, ok := errors.AsType[*heldBack](err); ok {
		err = fault.New(fault.ErrRateLimited, fmt.Sprintf("%s is rate limiting requests: try again in %s", c.config.Service, held.wait.Round(time.Second)))
		return setBack(ctx, err, time.Now().Add(held.wait))
	}
	if errors.Is(err, errSpent) {
		return errOverAllowance
	}
	// After a redirect, the host that failed is not the one first asked.
	if failed, ok := errors.AsType[*url.Error](err); ok {
		if last, parseErr := ParseURL(failed.URL); parseErr == nil {
			u = last
		}
	}
	if errors.Is(err, errCutoff) {
		return setBack(ctx, c.cutoffError(u, err), time.Time{})
	}
	if errors.Is(err, errFenced) {
		return c.fenced(u)
	}
	if isCertificateError(err) {
		return c.certificateError(u, err)
	}
	err = withoutURL(err)
	err = fault.New(err, fmt.Sprintf("cannot read %s: %s. Check the network, any proxy and the %s base URL, then try again", c.display(u), Quotable(err.Error()), c.config.Service))
	return setBack(ctx, err, time.Time{})
}

// withoutURL strips the *url.Error layers, which quote the whole URL.
func withoutURL(err error) error {
	for {
		wrapper, ok := errors.AsType[*url.Error](err)
		if !ok {
			return err
		}
		err = wrapper.Err
	}
}

// IsPage reports whether err is an answer in HTML, which may come from any web server and not from an API.
func IsPage(err error) bool {
	status, ok := errors.AsType[*StatusError](err)
	return ok && status.isPage
}
