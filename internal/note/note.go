// Package note carries what a caller should know about an answer, whatever the
// type of its result, from deep in a call to whoever shows that result.
package note

import (
	"context"
	"slices"
	"sync"
)

type key struct{}

// List is the notes of one call. It is safe for concurrent use.
type List struct {
	mu    sync.Mutex
	notes []string
}

// Collect returns a context whose notes go to the new list, and to no earlier one.
func Collect(ctx context.Context) (context.Context, *List) {
	list := &List{}
	return context.WithValue(ctx, key{}, list), list
}

// Add keeps a note once, however often it is added. If nobody collects, it is dropped.
func Add(ctx context.Context, text string) {
	list, ok := ctx.Value(key{}).(*List)
	if !ok {
		return
	}
	list.mu.Lock()
	defer list.mu.Unlock()
	if !slices.Contains(list.notes, text) {
		list.notes = append(list.notes, text)
	}
}

// All returns the notes sorted, since parallel reads add them in any order.
func (l *List) All() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Sorted(slices.Values(l.notes))
}
