package azdo

import (
	"context"
	"errors"
	"iter"
	"maps"
	"net/url"
	"reflect"
	"strconv"
	"time"
)

const maxPages, maxPageSize = 200, 1000

// errEndless comes with the entries that were read before hlx gave up.
var errEndless = errors.New("the list from Azure DevOps repeats a page or does not end")

// tokenPages follows the continuation header. A page is Truncated if another follows.
func tokenPages[T any](ctx context.Context, c *Client, address func(url.Values) string, query url.Values, size int, lifetime time.Duration) iter.Seq2[List[T], error] {
	return func(yield func(List[T], error) bool) {
		query := maps.Clone(query)
		query.Set("$top", strconv.Itoa(min(size, maxPageSize)))
		var previous []T
		followed := map[string]bool{}
		for range maxPages {
			page, next, err := getPage(ctx, c, address(query), func(wireList[T]) time.Duration { return lifetime })
			if err != nil {
				yield(List[T]{}, err)
				return
			}
			if isRepeat(page.Value, previous) {
				break
			}
			if !yield(List[T]{Results: page.Value, Truncated: next != ""}, nil) || next == "" {
				return
			}
			if followed[next] {
				break
			}
			followed[next], previous = true, page.Value
			query.Set("continuationToken", next)
		}
		yield(List[T]{}, errEndless)
	}
}

// pageByToken reads pages until it has more than want entries, or all.
func pageByToken[T any](ctx context.Context, c *Client, address func(url.Values) string, query url.Values, want int, lifetime time.Duration) (all []T, _ error) {
	for page, err := range tokenPages[T](ctx, c, address, query, want+1, lifetime) {
		if errors.Is(err, errEndless) {
			return all, err
		} else if err != nil {
			return nil, err
		}
		if all = append(all, page.Results...); len(all) > want {
			break
		}
	}
	return all, nil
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
