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

	workers []*worker[Piece] // in the order of their latest pieces
	running sync.WaitGroup
	stopped atomic.Bool
	crash   atomic.Pointer[error]
}

// A worker is kept from piece to piece, to reuse its memory and its goroutine's stack.
type worker[Piece any] struct {
	piece Piece
	start chan struct{}
	// By step, these are closed when the piece before this one has passed, and when this one has.
	turn, passed []chan struct{}
}

func (w *worker[Piece]) wait() { <-w.passed[len(w.passed)-1] }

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

// Go works on a piece in the background. fill gets a new piece while there are fewer
// than limit. After that it gets the oldest, once that has passed every step.
func (p *Pipeline[Piece]) Go(limit int, fill func(*Piece)) {
	p.raise()
	var turn []chan struct{}
	if n := len(p.workers); n > 0 {
		turn = p.workers[n-1].passed
	}
	var w *worker[Piece]
	if len(p.workers) < limit {
		w = &worker[Piece]{start: make(chan struct{}, 1)}
		p.running.Go(func() { p.work(w) })
	} else {
		w, p.workers = p.workers[0], p.workers[1:]
		w.wait()
	}
	p.workers = append(p.workers, w)
	w.turn, w.passed = turn, make([]chan struct{}, len(p.steps))
	for i := range w.passed {
		w.passed[i] = make(chan struct{})
	}
	fill(&w.piece)
	w.start <- struct{}{}
}

func (p *Pipeline[Piece]) work(w *worker[Piece]) {
	for range w.start {
		p.try(p.prepare, &w.piece)
		for i, step := range p.steps {
			if w.turn != nil {
				<-w.turn[i]
			}
			p.try(step, &w.piece)
			close(w.passed[i])
		}
	}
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
	if n := len(p.workers); n > 0 {
		p.workers[n-1].wait()
	}
	p.raise()
}

// Close drops the work that has not begun, and returns when every goroutine has ended.
func (p *Pipeline[Piece]) Close() {
	p.stopped.Store(true)
	for _, w := range p.workers {
		close(w.start)
	}
	p.running.Wait()
}
