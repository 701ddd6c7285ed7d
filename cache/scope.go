package cache

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"time"
)

// touchEvery limits how often reading a small value rewrites its time of last use.
const touchEvery = 10 * time.Minute

// Scope is the part of a [Store] that belongs to one credential. Values and
// bodies are separate: [Scope.Get] does not see a body with the same key.
type Scope struct {
	store  *Store
	name   string
	shared *sharedScope // nil unless the Store has a server
}

// Entry is a value and the time when it was stored. The caller owns Value.
type Entry struct {
	Value  []byte
	Stored time.Time
}

// Scope returns the part of the cache for a credential, or the public part for
// "". Only a hash of the credential is kept. A Scope holds no resources, so
// making one for each request is fine.
func (s *Store) Scope(credential string) *Scope {
	c := &Scope{store: s, name: publicScope}
	if credential != "" {
		c.name = digest(credential)
	}
	if s.server != nil {
		c.shared = &sharedScope{home: *c}
	}
	return c
}

// Get returns the live value for key, including one that this Store has queued
// but not yet written. Any fault is a miss, as is a value from before [WithRefresh].
func (c *Scope) Get(ctx context.Context, key string) (Entry, bool) {
	entry, ok := c.lookUp(ctx, key)
	if !ok || c.store.outdated(ctx, entry.Stored) {
		return Entry{}, false
	}
	traceHit(ctx, entry.Stored)
	return entry, true
}

func (c *Scope) lookUp(ctx context.Context, key string) (Entry, bool) {
	s := c.store
	if s.checkServing() != nil || ctx.Err() != nil {
		return Entry{}, false
	}
	if c.shared != nil {
		return c.shared.generation(ctx).lookUp(ctx, key)
	}
	sh := c.shardFor(key)
	if w := sh.lane.queued(c, key); w != nil {
		if !w.liveAt(s.now(), w.stored) {
			return Entry{}, false
		}
		return Entry{Value: bytes.Clone(w.value), Stored: w.stored}, true
	}
	r, err := sh.get(ctx, key)
	s.report("read", err)
	now := s.now()
	if !r.liveAt(now, r.used) {
		return c.getFile(ctx, key)
	}
	if now.Sub(r.used).Abs() > touchEvery {
		sh.lane.enqueue(&write{kind: touch, scope: *c, record: newRecord(key, nil, now, 0)})
	}
	return Entry{Value: r.value, Stored: r.stored}, true
}

func (c *Scope) getFile(ctx context.Context, key string) (Entry, bool) {
	body := c.store.openRecordFile(ctx, c.keyPath(key, valueExt), key)
	if body == nil {
		return Entry{}, false
	}
	defer body.Close()
	value := make([]byte, body.Size)
	if _, err := io.ReadFull(body, value); err != nil {
		c.store.report("read", err)
		return Entry{}, false
	}
	return Entry{Value: value, Stored: body.Stored}, true
}

// Put stores a copy of value for ttl. It queues the write, which other
// processes see within tens of milliseconds, and blocks only while the queue is
// full. A write that fails is dropped. With a ttl that is not positive, or a
// value beyond the size cap, Put only removes the previous value.
func (c *Scope) Put(key string, value []byte, ttl time.Duration) {
	s := c.store
	if s.checkServing() != nil {
		return
	}
	r := newRecord(key, value, s.now(), ttl)
	if c.shared != nil {
		c.shared.generation(context.Background()).put(r)
		return
	}
	c.put(r)
}

func (c *Scope) put(r record) {
	s := c.store
	w := &write{kind: putRow, scope: *c, record: r}
	switch {
	case r.ttl <= 0 || diskSize(w.recordSize()) > s.maxBytes:
		w = c.removal(r.key)
	case len(r.value) > maxShardValue || len(r.key) > maxShardKey || r.key == "":
		w.kind = putFile
	}
	w.value = bytes.Clone(w.value)
	l := c.shardFor(r.key).lane
	l.enqueue(w)
	if s.queuedBytes.Load() > maxQueuedBytes {
		_ = l.flush() // reports its own faults
	}
}

func (c *Scope) removal(key string) *write {
	return &write{kind: removal, scope: *c, record: record{key: key}}
}

// Invalidate removes the value and the body for key before it returns. A
// download of that body that is under way is not stored. A write that another
// process has queued can still land afterwards.
func (c *Scope) Invalidate(ctx context.Context, key string) error {
	if c.shared != nil {
		return c.Clear(ctx) // replicas agree only on whole generations
	}
	if c.store.dirErr != nil {
		return nil
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	sh := c.shardFor(key)
	err := sh.lane.writeNow(ctx, c.removal(key))
	if err != nil && ctx.Err() == nil {
		// Losing the key's neighbours is better than serving what is outdated.
		c.store.report("invalidate", err)
		err = errors.Join(sh.drop(), remove(c.keyPath(key, valueExt)))
	}
	return unavailable(errors.Join(err, c.removeBody(key)))
}

// Keys returns the sorted keys that start with prefix and have a live small
// value: up to 64 KiB, under a key of 1 to 4,096 bytes. With an error it returns
// those it found, and the list may be incomplete.
func (c *Scope) Keys(ctx context.Context, prefix string) ([]string, error) {
	s := c.store
	if s.checkServing() != nil {
		return nil, nil
	}
	c = c.onDisk(ctx)
	now := s.now()
	live := map[string]bool{}
	errs := []error{ctx.Err()}
	for number := range shardCount {
		sh := c.shard(number)
		// The queue is read first, so a write that lands meanwhile is not missed.
		queued := sh.lane.queuedWithPrefix(c, prefix)
		errs = append(errs, sh.scan(ctx, prefix, func(r row) {
			if r.liveAt(now, r.used) {
				live[r.key] = true
			}
		}))
		for _, w := range queued {
			live[w.key] = w.kind == putRow && w.liveAt(now, w.stored)
		}
	}
	maps.DeleteFunc(live, func(_ string, isLive bool) bool { return !isLive })
	return slices.Sorted(maps.Keys(live)), unavailable(errors.Join(errs...))
}
