package slots

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/hlx-ci/hlx/internal/caller"
)

// A Party is the callers who want one thing, which one of them fetches for all. That work may take a slot
// from any member's share, so that no member waits behind another's queue. A nil Party has no members.
type Party struct {
	progress atomic.Int64

	mu      sync.Mutex
	callers []string // one for each Join; replaced and never edited
	joined  chan struct{}
}

// Parties holds each party for as long as it has members. The zero value is ready.
type Parties struct {
	mu    sync.Mutex
	byKey map[string]*Party
}

type partyKey struct{}

// Join returns the context for fetching the thing named by key.
func (ps *Parties) Join(ctx context.Context, key string) (_ context.Context, leave func()) {
	who := caller.Of(ctx).ID
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if ps.byKey == nil {
		ps.byKey = map[string]*Party{}
	}
	p := ps.byKey[key]
	if p == nil {
		p = &Party{joined: make(chan struct{})}
		ps.byKey[key] = p
	}
	p.add(who)
	return p.In(ctx), func() {
		ps.mu.Lock()
		defer ps.mu.Unlock()
		if p.remove(who); len(p.members()) == 0 {
			delete(ps.byKey, key)
		}
	}
}

// In marks the work under a context as the party's.
func (p *Party) In(ctx context.Context) context.Context { return context.WithValue(ctx, partyKey{}, p) }

// PartyOf returns nil for work that is not shared.
func PartyOf(ctx context.Context) *Party {
	p, _ := ctx.Value(partyKey{}).(*Party)
	return p
}

// Advance says that n more bytes of the party's thing have arrived.
func (p *Party) Advance(n int) {
	if p != nil {
		p.progress.Add(int64(n))
	}
}

// Progress is the bytes that have arrived so far.
func (p *Party) Progress() int64 { return p.progress.Load() }

func (p *Party) add(who string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.callers = append(slices.Clip(p.callers), who)
	close(p.joined)
	p.joined = make(chan struct{})
}

func (p *Party) remove(who string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	i := slices.Index(p.callers, who)
	p.callers = slices.Concat(p.callers[:i], p.callers[i+1:])
}

func (p *Party) members() []string {
	if p == nil {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.callers
}

// nextJoin is closed when a caller next joins.
func (p *Party) nextJoin() <-chan struct{} {
	if p == nil {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.joined
}
