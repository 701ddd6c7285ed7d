package maestro

import (
	"context"
	"fmt"
	"strings"

	"github.com/hlx-ci/hlx/internal/fault"
)

const (
	usualCount = 200
	maxCount   = 5000
)

// List is the start of a list, or all of it.
type List[T any] struct {
	Results   []T    `json:"results"`
	Truncated bool   `json:"truncated"`
	Note      string `json:"note,omitempty"` // what was left out, or why there is nothing
}

// ListOptions bounds a list that has no filters.
type ListOptions struct {
	MaxResults int // the method gives the default
}

func resolveTop(ctx context.Context, top, standard int) (int, error) {
	return fault.Limit(ctx, "count", top, standard, maxCount)
}

// listOf keeps the first top entries. remedy says how to see the others.
func listOf[T any](entries []T, top int, noun, remedy string) *List[T] {
	list := &List[T]{Results: append([]T{}, entries[:min(len(entries), top)]...), Truncated: len(entries) > top}
	if list.Truncated {
		list.Note = fmt.Sprintf("These are %d of %d %s: %s.", top, len(entries), noun, remedy)
	}
	return list
}

func (l *List[T]) addNote(note string) { l.Note = sentences(l.Note, note) }

func sentences(first, second string) string { return strings.TrimSpace(first + " " + second) }

// ifEmpty says why there is nothing.
func (l *List[T]) ifEmpty(notes ...string) *List[T] {
	if len(l.Results) == 0 {
		l.addNote(strings.Join(notes, " "))
	}
	return l
}

func each[W, T any](entries []W, describe func(W) T) []T {
	described := make([]T, len(entries))
	for i, entry := range entries {
		described[i] = describe(entry)
	}
	return described
}
