package azdo

import (
	"context"
	"errors"
	"maps"
	"net/url"
	"reflect"
	"strconv"
	"time"
)

const maxPages, maxPageSize = 200, 1000

// errEndless comes with the entries that were read before hlx gave up.
var errEndless = errors.New("the list from Azure DevOps repeats a page or does not end")

// pageByToken follows the continuation header until it has more than want entries, or all.
func pageByToken[T any](ctx context.Context, c *Client, address func(url.Values) string, query url.Values, want int, lifetime time.Duration) ([]T, error) {
	query = maps.Clone(query)
	query.Set("$top", strconv.Itoa(min(want+1, maxPageSize)))
	var all, previous []T
	followed := map[string]bool{}
	for range maxPages {
		page, next, err := getPage(ctx, c, address(query), func(wireList[T]) time.Duration { return lifetime })
		if err != nil {
			return nil, err
		}
		if isRepeat(page.Value, previous) {
			break
		}
		all = append(all, page.Value...)
		if next == "" || len(all) > want {
			return all, nil
		}
		if followed[next] {
			break
		}
		followed[next], previous = true, page.Value
		query.Set("continuationToken", next)
	}
	return all, errEndless
}

// pageBySkip is pageByToken for the test routes, which end a list with a short page.
func pageBySkip[T any](ctx context.Context, c *Client, address func(url.Values) string, query url.Values, want int, lifetime func(wireList[T]) time.Duration) ([]T, error) {
	query = maps.Clone(query)
	size := min(want+1, maxPageSize)
	query.Set("$top", strconv.Itoa(size))
	var all, previous []T
	for len(all) <= want {
		query.Set("$skip", strconv.Itoa(len(all)))
		page, err := getJSON(ctx, c, address(query), lifetime)
		if err != nil {
			return nil, err
		}
		if isRepeat(page.Value, previous) {
			return all, errEndless
		}
		all = append(all, page.Value...)
		if len(page.Value) < size {
			break
		}
		previous = page.Value
	}
	return all, nil
}

// isRepeat is true of the answer of a server, or a proxy, that ignores which page was asked for.
func isRepeat[T any](page, previous []T) bool {
	return len(page) > 0 && reflect.DeepEqual(page, previous)
}

// allOf is for a caller that needs a whole list, and so cannot take one that stopped at its bound.
func allOf[T any](entries []T, most int, err error) ([]T, error) {
	if err == nil && len(entries) > most {
		return entries[:most], errEndless
	}
	return entries, err
}

// acceptStart is for a caller that can use the start of a list, and says that it was cut.
func acceptStart[T any](entries []T, err error) (isCut bool, _ error) {
	if errors.Is(err, errEndless) && len(entries) > 0 {
		return true, nil
	}
	return false, err
}

func (l *List[T]) noteCut(isCut bool) *List[T] {
	if isCut {
		l.Truncated = true
		l.addNote("Entries may be missing: " + errEndless.Error() + ".")
	}
	return l
}
