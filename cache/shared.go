package cache

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/hlx-ci/hlx/internal/replicas"
)

// A Store that has joined a shared server keeps each generation of a scope in a
// directory of its own. So nothing from before a clear is found after it, not
// even what a fetch that was under way stores later. The scope's usual
// directory holds only the name of the last generation that this machine saw.
const (
	generationKey      = "generation"
	generationLifetime = 365 * 24 * time.Hour
)

func init() {
	replicas.Join = func(store io.Closer, server replicas.Server) { store.(*Store).join(server) }
	replicas.Of = func(store io.Closer) replicas.Server { return store.(*Store).server }
}

func (s *Store) join(server replicas.Server) {
	s.server = server
	dir := filepath.Join(s.dir, "unsent")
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
	server replicas.Server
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
	s, home := c.home.store, &c.home
	name, answered := s.server.Generation(ctx, home.name)
	g := &generation{}
	if last := home.lastGeneration(); !answered {
		name = last
	} else if g.server = s.server; name != last {
		home.Put(generationKey, []byte(name), generationLifetime)
		s.report("clear", home.inGeneration(last).clear(ctx))
	}
	g.local, g.place = home.inGeneration(name), replicas.Place{Scope: home.name, Generation: name}
	c.current.CompareAndSwap(nil, g)
	return c.current.Load()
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

// lookUp returns the newer of this machine's value and the server's, and keeps a copy for an outage.
func (g *generation) lookUp(ctx context.Context, key string) (Entry, bool) {
	entry, found := g.local.lookUp(ctx, key)
	if g.server == nil || replicas.MaxSize(key) == 0 {
		return entry, found
	}
	place, asked := g.placeOf(key), g.local.store.now()
	encoded, left := g.server.Get(ctx, place)
	r, err := decodeRecord(encoded)
	if err != nil || r.key != place.Key || left <= 0 {
		return entry, found
	}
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
		g.server.Put(place, nil, 0) // or the previous value would be served
		return
	}
	g.server.Put(place, newRecord(place.Key, r.value, r.stored, ttl).appendTo(nil), ttl)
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
