// Package parallel runs the independent parts of an aggregate answer.
package parallel

import (
	"context"
	"fmt"
	"runtime/debug"
	"sync"

	"golang.org/x/sync/errgroup"
)

// Outcome is what one part gave.
type Outcome[T any] struct {
	Value T
	Err   error
}

// Counter joins the progress of several parts into one count, whose total is unknown. progress may be nil.
func Counter(progress func(done, total int64)) func(done, total int64) {
	var mu sync.Mutex
	var done int64
	return func(_, _ int64) {
		mu.Lock()
		defer mu.Unlock()
		done++
		if progress != nil {
			progress(done, 0)
		}
	}
}

// Values returns what the parts gave, for work that has no errors to tell.
func Values[T any](outcomes []Outcome[T]) []T {
	values := make([]T, len(outcomes))
	for i, outcome := range outcomes {
		values[i] = outcome.Value
	}
	return values
}

// Do runs the parts at once, and contains a panic as [Map] does.
func Do(ctx context.Context, parts ...func()) error {
	_, err := Map(ctx, parts, len(parts), nil, func(part func()) (struct{}, error) {
		part()
		return struct{}{}, nil
	})
	return err
}

// Map calls work on each input, at most limit at a time and starting them in
// order. One part's error does not stop the others; the only error returned
// is the context's. progress may be nil, and is never called concurrently.
//
// A panic in work is raised again in the caller's goroutine, where a server
// can contain it.
func Map[In, Out any](ctx context.Context, inputs []In, limit int, progress func(done, total int64), work func(In) (Out, error)) ([]Outcome[Out], error) {
	outcomes := make([]Outcome[Out], len(inputs))
	var (
		group errgroup.Group
		mu    sync.Mutex
		done  int64
	)
	group.SetLimit(limit)
	for i, input := range inputs {
		if ctx.Err() != nil {
			break
		}
		group.Go(func() (panicked error) {
			defer func() {
				if cause := recover(); cause != nil {
					panicked = fmt.Errorf("%v\n\n%s", cause, debug.Stack())
				}
			}()
			outcomes[i].Value, outcomes[i].Err = work(input)
			if progress != nil {
				mu.Lock()
				defer mu.Unlock()
				done++
				progress(done, int64(len(inputs)))
			}
			return nil
		})
	}
	if panicked := group.Wait(); panicked != nil {
		panic(panicked)
	}
	return outcomes, ctx.Err()
}
