package maestro

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/hlx-ci/hlx/cache"
	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/httpx"
)

const apiVersion = "2020-02-20"

// The service refuses a page size outside these.
const (
	minPerPage = 2
	maxPerPage = 100
)

// read is one GET.
type read struct {
	path     string
	query    url.Values
	lifetime time.Duration
	// version keeps this answer apart from others of the same address.
	version string
	slow    bool
}

func (c *Client) address(path string, query url.Values) string {
	all := url.Values{"api-version": {apiVersion}}
	maps.Copy(all, query)
	return c.api.URL("/api"+path, all)
}

// shortened applies MaxAge. Such answers go by a version of their own, since
// other clients store theirs for longer.
func (c *Client) shortened(lifetime time.Duration) (_ time.Duration, version string) {
	if c.maxAge > 0 && c.maxAge < lifetime {
		return c.maxAge, " within " + c.maxAge.String()
	}
	return lifetime, ""
}

func get[T any](ctx context.Context, c *Client, r read) (T, error) {
	value, _, err := getPage[T](ctx, c, r)
	return value, err
}

func getPage[T any](ctx context.Context, c *Client, r read) (value T, more bool, err error) {
	lifetime, version := c.shortened(r.lifetime)
	if trigger := c.recentTrigger(ctx, r.path); trigger != "" {
		lifetime, version = min(lifetime, afterTrigger), version+" after "+trigger
	}
	var keep func(T) time.Duration
	if lifetime > 0 {
		keep = func(T) time.Duration { return lifetime }
	}
	api := c.api
	if r.slow {
		api = c.patient
	}
	address := c.address(r.path, r.query) + "#" + url.QueryEscape(r.version+version)
	for retried := false; ; retried = true {
		token, err := c.token(ctx)
		if err != nil {
			return value, false, err
		}
		value, next, err := httpx.GetPage(withToken(ctx, token), api, address, keep)
		if !errors.Is(err, ErrUnauthorized) {
			return value, next != "", err
		}
		if another := token.refuse(err); !another || retried {
			return value, false, token.explain(err)
		}
	}
}

func emptyAnswer(path string) error {
	return fault.New(nil, "Maestro sent an empty answer for "+path+": check the base URL, then try again without the cache")
}

// getPages reads a paged list until enough says so or the pages run out. The
// links to further pages may name an internal host, so only their presence counts.
func getPages[T any](ctx context.Context, c *Client, r read, perPage, maxPages int, enough func([]T) bool) (all []T, more bool, err error) {
	query := r.query
	var previous []T
	for page := 1; page <= maxPages; page++ {
		r.query = url.Values{"page": {strconv.Itoa(page)}, "perPage": {strconv.Itoa(min(max(perPage, minPerPage), maxPerPage))}}
		maps.Copy(r.query, query)
		var entries []T
		entries, more, err = getPage[[]T](ctx, c, r)
		if page > 1 && errors.Is(err, ErrNotFound) {
			return all, false, nil // the list has shrunk
		}
		// A server that ignores the page's number may have more, but will not give it.
		if len(entries) > 0 && reflect.DeepEqual(entries, previous) {
			return all, true, nil
		}
		if all = append(all, entries...); err != nil || !more || enough(all) {
			break
		}
		previous = entries
	}
	if err == nil && more && len(all) == 0 {
		err = emptyAnswer(r.path)
	}
	return all, more, err
}

// aside is for a look-up that only serves the real question, and so does not date its answer.
func aside(ctx context.Context) context.Context {
	ctx, _ = cache.WithTrace(ctx)
	return ctx
}

// notFoundAs rewords the service's bare 404.
func notFoundAs(err error, format string, args ...any) error {
	if errors.Is(err, ErrNotFound) {
		return fault.New(ErrNotFound, fmt.Sprintf(format, args...))
	}
	return err
}

var nextLink = regexp.MustCompile(`\brel="?next\b`)

func hasNextPage(header http.Header) string {
	return nextLink.FindString(strings.Join(header.Values("Link"), ","))
}

func refuseWebPage(resp *http.Response) error {
	if strings.Contains(resp.Header.Get("Content-Type"), "html") && resp.StatusCode != http.StatusAccepted {
		return errSignInPage
	}
	return nil
}

// explainBadRequest finds the reason in the bodies that have more than a message, or none.
func explainBadRequest(resp *http.Response, body string) (remedy string, kind error) {
	if resp.StatusCode != http.StatusBadRequest {
		return "", nil
	}
	var detailed struct{ Errors []string }
	if json.Unmarshal([]byte(body), &detailed) == nil {
		body = strings.Join(detailed.Errors, " ")
	} else if json.Unmarshal([]byte(body), &body) != nil && strings.ContainsAny(body, "<{") {
		body = ""
	}
	if token, ok := strings.CutPrefix(resp.Request.Header.Get("Authorization"), "Bearer "); ok {
		body = strings.ReplaceAll(body, token, "***")
	}
	if body = strings.TrimRight(httpx.Quotable(body), "."); body != "" {
		body += ". "
	}
	return body + "Check the arguments", ErrInvalidInput
}
