package cache

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"sync/atomic"
	"time"

	"github.com/hlx-ci/hlx/internal/replicas"
)

// A Store that has joined a shared server keeps each generation of a scope in a
// directory of its own. So nothing from before a clear is found after it, not
// even what a fetch that was under way stores later. The scope's usual
// directory holds only the name of the last generation that this machine saw.
const (
	generationKey = "generation"
	// comparedPrefix and a key name the last refresh after which its value was compared with the server's.
	comparedPrefix     = "compared "
	generationLifetime = 365 * 24 * time.Hour
)

func init() {
	replicas.Join = func(store io.Closer, server replicas.Server) { store.(*Store).join(server) }
	replicas.Of = func(store io.Closer) replicas.Server { return store.(*Store).server }
	replicas.Bind = func(ctx context.Context, scope interface{ Clear(context.Context) error }) { scope.(*Scope).onDisk(ctx) }
}

func (s *Store) join(server replicas.Server) {
	s.server = server
	dir := s.dir
	if s.dirErr != nil {
		dir = ""
	}
	server.Attach(dir, func(scope string) {
		if scope == replicas.Everyone || isScopeName(scope) {
			s.report("clear", s.clearHere(context.Background(), scope))
		}
	})
}

// sharedScope is a Scope of such a Store. It stays in the generation of its first use.
type sharedScope struct {
	home    Scope
	current atomic.Pointer[generation]
}

type generation struct {
	local *Scope
	place replicas.Place // without a key
	// server is nil if it did not answer, so that the generation is only the last one seen.
	server    replicas.Server
	call      *replicas.Call
	refresh   string // as in [replicas.State]
	isRefresh bool
}

// onDisk returns the scope whose directory holds this one's data.
func (c *Scope) onDisk(ctx context.Context) *Scope {
	if c.shared == nil || c.store.checkServing() != nil {
		return c
	}
	return c.shared.generation(ctx).local
}

func (c *sharedScope) generation(ctx context.Context) *generation {
	if g := c.current.Load(); g != nil {
		return g
	}
	home, call := &c.home, replicas.CallOf(ctx)
	state := call.State(ctx, home.name, home.store.now(), home.catchUp)
	g := &generation{
		local: home.inGeneration(state.Generation), place: replicas.Place{Scope: home.name, Generation: state.Generation},
		call: call, refresh: state.Refresh, isRefresh: ctx.Value(refreshKey{}) != nil,
	}
	if state.Answered {
		g.server = home.store.server
	}
	c.current.CompareAndSwap(nil, g)
	return c.current.Load()
}

// catchUp asks the server for the scope's state, and deletes a generation that has ended.
func (c *Scope) catchUp(ctx context.Context) replicas.State {
	state := c.store.server.State(ctx, c.name)
	if last := c.lastGeneration(); !state.Answered {
		state.Generation = last
	} else if state.Generation != last {
		c.Put(generationKey, []byte(state.Generation), generationLifetime)
		c.store.report("clear", c.inGeneration(last).clear(ctx))
	}
	return state
}

func (c *Scope) lastGeneration() string {
	entry, _ := c.lookUp(context.Background(), generationKey)
	return string(entry.Value)
}

func (c *Scope) inGeneration(name string) *Scope {
	return &Scope{store: c.store, name: digest(c.name + " " + name)}
}

func (g *generation) placeOf(key string) replicas.Place {
	place := g.place
	place.Key = digest(key)
	return place
}

// isCurrent says that no refresh on another replica can have replaced this machine's value.
func (g *generation) isCurrent(ctx context.Context, key string) bool {
	if g.refresh == "" {
		return true
	}
	compared, _ := g.local.lookUp(ctx, comparedPrefix+key)
	return string(compared.Value) == g.refresh
}

func (g *generation) noteCurrent(key string, ttl time.Duration) {
	if g.refresh != "" {
		g.local.Put(comparedPrefix+key, []byte(g.refresh), ttl)
	}
}

// lookUp asks the server only if this machine has no current value. It then returns the newer of the two, and keeps a copy.
func (g *generation) lookUp(ctx context.Context, key string) (Entry, bool) {
	entry, found := g.local.lookUp(ctx, key)
	if g.server == nil || replicas.MaxSize(key) == 0 {
		return entry, found
	}
	if found && g.isCurrent(ctx, key) {
		return entry, true
	}
	place, asked := g.placeOf(key), g.local.store.now()
	encoded, left := g.server.Get(ctx, place)
	r, err := decodeRecord(encoded)
	if err != nil || r.key != place.Key || left <= 0 {
		return entry, found
	}
	defer g.noteCurrent(key, left)
	// Dated by the server's count, since the clocks of two replicas can differ. Its rounding must not make a value younger.
	stored := asked.Add(min(left-r.ttl, 0) - time.Millisecond)
	isSame := bytes.Equal(r.value, entry.Value) && stored.Sub(entry.Stored) < time.Second
	if found && (isSame || !stored.After(entry.Stored)) {
		return entry, true
	}
	g.local.put(newRecord(key, r.value, stored, r.ttl))
	return Entry{Value: r.value, Stored: stored}, true
}

func (g *generation) put(r record) {
	g.local.put(r)
	limit := replicas.MaxSize(r.key)
	if g.server == nil || limit == 0 {
		return
	}
	place, ttl := g.placeOf(r.key), min(r.ttl, maxIdle)
	if ttl <= 0 || len(r.value) > limit {
		g.call.Flush()
		g.server.Put(place, nil, 0, g.isRefresh) // or the previous value would be served
		return
	}
	g.noteCurrent(r.key, ttl)
	encoded := newRecord(place.Key, r.value, r.stored, ttl).appendTo(nil)
	g.call.Write(place, func() { g.server.Put(place, encoded, ttl, g.isRefresh) })
}

// clearEverywhere clears this machine even if the server cannot be told.
func (s *Store) clearEverywhere(ctx context.Context, scope string) error {
	return cmp.Or(s.server.Clear(ctx, scope), s.clearHere(ctx, scope))
}

func (s *Store) clearHere(ctx context.Context, scope string) error {
	if scope == replicas.Everyone {
		return s.clear(ctx)
	}
	home := &Scope{store: s, name: scope}
	return cmp.Or(home.inGeneration(home.lastGeneration()).Clear(ctx), home.Clear(ctx))
}
