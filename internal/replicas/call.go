package replicas

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/hlx-ci/hlx/internal/parallel"
)

// recheckAfter is how long a call that goes on, such as a watch, can miss another replica's clear.
const recheckAfter = 2 * time.Second

// A Call is one tool call or command. It asks the server for a scope's state once
// and not at each read, and waits for its writes only at its end. A nil Call saves nothing.
type Call struct {
	mu     sync.Mutex
	states map[string]askedState   // by scope
	writes map[Place]chan struct{} // of the last write that is under way
}

type askedState struct {
	at     time.Time
	answer func() State
}

type callKey struct{}

// Begin starts a call. Once end has returned, other replicas can read what the call has stored.
func Begin(ctx context.Context) (_ context.Context, end func()) {
	c := &Call{}
	return context.WithValue(ctx, callKey{}, c), c.Flush
}

// CallOf returns nil outside a call.
func CallOf(ctx context.Context) *Call {
	c, _ := ctx.Value(callKey{}).(*Call)
	return c
}

// State returns what ask has lately said of the scope.
func (c *Call) State(ctx context.Context, scope string, now time.Time, ask func(context.Context) State) State {
	if c == nil {
		return ask(ctx)
	}
	c.mu.Lock()
	known, ok := c.states[scope]
	if !ok || now.Sub(known.at).Abs() > recheckAfter {
		// Other parts of the call use the answer, even if this one is cancelled.
		known = askedState{now, parallel.Once(func() State { return ask(context.WithoutCancel(ctx)) })}
		if c.states == nil {
			c.states = map[string]askedState{}
		}
		c.states[scope] = known
	}
	c.mu.Unlock()
	return known.answer()
}

// Write runs write in the background, after the call's earlier writes to that place.
func (c *Call) Write(at Place, write func()) {
	if c == nil {
		write()
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.writes == nil {
		c.writes = map[Place]chan struct{}{}
	}
	earlier, done := c.writes[at], make(chan struct{})
	c.writes[at] = done
	go func() {
		defer close(done)
		if earlier != nil {
			<-earlier
		}
		write()
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.writes[at] == done {
			delete(c.writes, at)
		}
	}()
}

// Flush waits for the writes so far.
func (c *Call) Flush() {
	if c == nil {
		return
	}
	c.mu.Lock()
	writes := maps.Clone(c.writes)
	c.mu.Unlock()
	for _, done := range writes {
		<-done
	}
}
