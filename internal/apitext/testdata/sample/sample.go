// Package sample has one of each kind of declaration.
package sample

import (
	"context"
	"errors"
	"io"
	"math/bits"
)

type State string

const (
	Passed State = "passed"
	// Deprecated: use Passed.
	Green  State = "green"
	Width        = bits.UintSize
	hidden       = 1
)

var ErrGone = errors.New("gone")

type Counts struct {
	Failed int `json:"failed,omitempty" other:"x"`
	Broken int // Deprecated: use Failed.
}

func (Counts) Total() int { return 0 }

type base struct{ ID int }

func (*base) Close() error { return nil }

type Run struct {
	Counts
	base
	Progress func(done, total int64) `json:"-"`
	secret   string
}

// Wait is not marked by the word Deprecated: in mid-sentence.
func (r *Run) Wait(ctx context.Context, names ...string) (n int, err error) { return 0, nil }

func (r *Run) poll() {}

type List[T any] struct{ Results []T }

func (l *List[T]) First() T { return l.Results[0] }

// Of makes a list.
//
// Deprecated: write a literal.
func Of[T comparable](entry T, keep func(entry T) bool) *List[T] { return nil }

type Source interface {
	io.Closer
	Name() string
}

// Deprecated: use Counts.
type Totals = Counts
