// Package slots bounds the work in flight, and shares it fairly among a server's callers.
package slots

import (
	"context"
	"slices"
	"sync"

	"github.com/hlx-ci/hlx/internal/caller"
	"github.com/hlx-ci/hlx/internal/observe"
)

// A Pool cannot take a slot back from work that has stalled, so it may go over its size. A caller gets another
// slot while it holds fewer than are free, or fewer than its fair share: the size divided among those who hold any.
// So n callers together hold at most size/1 + size/2 + … + size/n, where each term is at least 1 and at most each.
// All local work is one caller's.
type Pool struct {
	service, name string
	each, size    int

	mu    sync.Mutex
	inUse int
	held  map[string]int // only of callers who hold some
	queue []*waiter      // oldest first
}

type waiter struct {
	caller  string
	party   *Party
	granted chan string // the caller whose share the slot is from
}

// NewPool returns a pool in which one caller holds at most each slots.
func NewPool(service, name string, each, size int) *Pool {
	return &Pool{service: service, name: name, each: each, size: size, held: map[string]int{}}
}

// Take waits for a slot, or returns the cause of the context's end. Call release once.
func (p *Pool) Take(ctx context.Context) (release func(), err error) {
	w := &waiter{caller: caller.Of(ctx).ID, party: PartyOf(ctx), granted: make(chan string, 1)}
	observer := observe.Of(ctx)
	observer.Slots(p.service, p.name, 0, 1)
	payer, err := p.await(ctx, w)
	if err != nil {
		observer.Slots(p.service, p.name, 0, -1)
		return nil, err
	}
	observer.Slots(p.service, p.name, 1, -1)
	return func() {
		observer.Slots(p.service, p.name, -1, 0)
		p.change(func() { p.giveBack(payer) })
	}, nil
}

func (p *Pool) await(ctx context.Context, w *waiter) (payer string, err error) {
	joined := w.party.nextJoin()
	p.change(func() { p.queue = append(p.queue, w) })
	for {
		select {
		case payer := <-w.granted:
			return payer, nil
		case <-joined:
			joined = w.party.nextJoin()
			p.change(func() {}) // the newcomer's share may have room
		case <-ctx.Done():
			p.change(func() { p.withdraw(w) })
			return "", context.Cause(ctx)
		}
	}
}

// change edits the pool, and then grants every slot that it can, first to whoever holds the fewest.
func (p *Pool) change(edit func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	edit()
	for {
		share := p.size / max(1, len(p.held))
		next, payer, fewest := -1, "", min(p.each, max(1, share, p.size-p.inUse))
		for i, w := range p.queue {
			if who, held := p.leastServed(w); held < fewest {
				next, payer, fewest = i, who, held
			}
		}
		if next < 0 {
			return
		}
		p.inUse++
		p.held[payer]++
		p.queue[next].granted <- payer
		p.queue = slices.Delete(p.queue, next, next+1)
	}
}

// leastServed returns the one who holds the fewest slots, of the callers that wait for w's work.
func (p *Pool) leastServed(w *waiter) (who string, held int) {
	who, held = w.caller, p.held[w.caller]
	for _, member := range w.party.members() {
		if p.held[member] < held {
			who, held = member, p.held[member]
		}
	}
	return who, held
}

func (p *Pool) withdraw(w *waiter) {
	if i := slices.Index(p.queue, w); i >= 0 {
		p.queue = slices.Delete(p.queue, i, i+1)
		return
	}
	p.giveBack(<-w.granted)
}

func (p *Pool) giveBack(payer string) {
	p.inUse--
	if p.held[payer]--; p.held[payer] == 0 {
		delete(p.held, payer)
	}
}
