package azdo

import (
	"context"
	"fmt"
	"maps"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/hlx-ci/hlx/internal/httpx"
	"github.com/hlx-ci/hlx/internal/logtext"
)

// What Azure DevOps sends. Any key may be missing or null.

type wireList[T any] struct{ Value []T }

// wireNumber is sent as a number in some places and as a string in others.
type wireNumber int64

func (n *wireNumber) UnmarshalJSON(data []byte) error {
	value, _ := strconv.ParseInt(strings.Trim(string(data), `"`), 10, 64)
	*n = wireNumber(value)
	return nil
}

type wireIdentity struct{ DisplayName string }

// Identity is a person or a service.
type Identity struct {
	DisplayName string `json:"displayName"`
}

func (w wireIdentity) identity() Identity { return Identity{shown(w.DisplayName)} }

func shown(text string) string { return logtext.Field(text) }

// canonical spells a value as the known one that it equals in any letter case.
// An unknown value passes through, with ok false.
func canonical(value string, known []string) (spelt string, ok bool) {
	for _, k := range known {
		if strings.EqualFold(k, value) {
			return k, true
		}
	}
	return shown(value), false
}

func spell(value string, known []string) string {
	spelt, _ := canonical(value, known)
	return spelt
}

// link drops a query that may be a signature.
func link(address string) string {
	u, err := httpx.ParseURL(address)
	if err != nil {
		return ""
	}
	for name := range u.Query() {
		if _, harmless := canonical(name, []string{"format", "$format", "artifactName", "api-version"}); !harmless {
			return httpx.Display(u)
		}
	}
	u.User = nil
	return shown(u.String())
}

// A server that never ends a list is given up on.
const maxPages = 200

// pageByToken follows the continuation header until it has more than want entries, or all.
func pageByToken[T any](ctx context.Context, c *Client, address func(url.Values) string, query url.Values, want int, lifetime time.Duration) ([]T, error) {
	query = maps.Clone(query)
	query.Set("$top", strconv.Itoa(min(want+1, maxPageSize)))
	var all []T
	for range maxPages {
		page, next, err := httpx.GetPage(ctx, c.api, address(query), func(wireList[T]) time.Duration { return lifetime })
		if err != nil {
			return nil, err
		}
		if all = append(all, page.Value...); next == "" || len(all) > want {
			return all, nil
		}
		if next == query.Get("continuationToken") {
			break
		}
		query.Set("continuationToken", next)
	}
	return nil, errEndless
}

const maxPageSize = 1000

var errEndless = fmt.Errorf("the list from Azure DevOps repeats a page or has more than %d: narrow the query", maxPages)

// pageBySkip is pageByToken for the test routes, which end a list with a short page.
func pageBySkip[T any](ctx context.Context, c *Client, address func(url.Values) string, query url.Values, want int, lifetime func(wireList[T]) time.Duration) ([]T, error) {
	query = maps.Clone(query)
	var all []T
	for size := min(want+1, maxPageSize); ; {
		query.Set("$top", strconv.Itoa(size))
		query.Set("$skip", strconv.Itoa(len(all)))
		page, err := httpx.GetJSON(ctx, c.api, address(query), lifetime)
		if err != nil {
			return nil, err
		}
		if all = append(all, page.Value...); len(page.Value) < size || len(all) > want {
			return all, nil
		}
	}
}
