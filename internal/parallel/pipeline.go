package parallel

import (
	"fmt"
	"runtime/debug"
	"sync"
	"sync/atomic"
)

// A Pipeline works on the pieces of a stream. It prepares several pieces at once, and then
// takes each through the steps. A step sees one piece at a time, in the order of the stream.
// One goroutine calls all the methods, and must end with Close.
type Pipeline[Piece any] struct {
	prepare func(*Piece)
	steps   []func(*Piece)

	pending []task[Piece] // oldest first
	running sync.WaitGroup
	stopped atomic.Bool
	crash   atomic.Pointer[error]
}

type task[Piece any] struct {
	piece *Piece
	done  []chan struct{} // by step
}

// NewPipeline needs at least one step. It starts no goroutine.
func NewPipeline[Piece any](prepare func(*Piece), steps ...func(*Piece)) *Pipeline[Piece] {
	return &Pipeline[Piece]{prepare: prepare, steps: steps}
}

// Do works on a piece in the caller's goroutine, after the pieces before it.
func (p *Pipeline[Piece]) Do(piece *Piece) {
	p.Wait()
	p.prepare(piece)
	for _, step := range p.steps {
		step(piece)
	}
}

// Go works on a piece in the background. It first waits until fewer than limit
// pieces are under way. fill gets a new piece, or one that has passed every step.
func (p *Pipeline[Piece]) Go(limit int, fill func(*Piece)) {
	next := task[Piece]{piece: new(Piece), done: make([]chan struct{}, len(p.steps))}
	for len(p.pending) >= limit {
		<-p.pending[0].done[len(p.steps)-1]
		next.piece, p.pending = p.pending[0].piece, p.pending[1:]
	}
	p.raise()
	fill(next.piece)
	for i := range next.done {
		next.done[i] = make(chan struct{})
	}
	var before []chan struct{}
	if n := len(p.pending); n > 0 {
		before = p.pending[n-1].done
	}
	p.pending = append(p.pending, next)
	p.running.Go(func() {
		p.try(p.prepare, next.piece)
		for i, step := range p.steps {
			if before != nil {
				<-before[i]
			}
			p.try(step, next.piece)
			close(next.done[i])
		}
	})
}

func (p *Pipeline[Piece]) try(work func(*Piece), piece *Piece) {
	defer func() {
		if cause := recover(); cause != nil {
			err := fmt.Errorf("%v\n\n%s", cause, debug.Stack())
			p.crash.CompareAndSwap(nil, &err)
			p.stopped.Store(true)
		}
	}()
	if !p.stopped.Load() {
		work(piece)
	}
}

// raise repeats a panic in the caller's goroutine, as [Map] does.
func (p *Pipeline[Piece]) raise() {
	if err := p.crash.Load(); err != nil {
		panic(*err)
	}
}

// Wait returns when every piece has passed every step.
func (p *Pipeline[Piece]) Wait() {
	p.running.Wait()
	p.raise()
}

// Close drops the work that has not begun, and waits for the rest.
func (p *Pipeline[Piece]) Close() {
	p.stopped.Store(true)
	p.running.Wait()
}
