package azdo

import (
	"context"
	"fmt"

	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/param"
)

const maxTop = 100_000

// List is the start of a list, or all of it.
type List[T any] struct {
	Results   []T    `json:"results"`
	Truncated bool   `json:"truncated"`
	Note      string `json:"note,omitempty"` // what was left out, and how to get it
}

// ListOptions bounds a list that has no filters.
type ListOptions struct {
	MaxResults int // the method gives the default
}

func resolveTop(ctx context.Context, top, standard int) (int, error) {
	return fault.Limit(ctx, "top", top, standard, maxTop)
}

// listOf describes the first top entries.
func listOf[W, T any](ctx context.Context, entries []W, top int, noun string, describe func(W) T) *List[T] {
	list := &List[T]{Results: make([]T, min(len(entries), top)), Truncated: len(entries) > top}
	for i := range list.Results {
		list.Results[i] = describe(entries[i])
	}
	if list.Truncated {
		list.Note = fmt.Sprintf("There are more %s than these %d: raise %s.", noun, top, param.InResult(ctx, "top"))
	}
	return list
}

func (l *List[T]) addNote(note string) {
	if l.Note != "" && note != "" {
		l.Note += " "
	}
	l.Note += note
}
