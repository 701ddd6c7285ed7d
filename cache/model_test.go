package cache

import (
	"bytes"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/hlx-ci/hlx/internal/property"
)

type modelKey struct{ credential, key string }

type modelEntry struct {
	data   []byte
	stored time.Time
	ttl    time.Duration
}

// model is what a Store should hold while it has room for everything.
type model struct {
	dir            string
	clock          *clock
	store          *Store
	values, bodies map[modelKey]modelEntry
	cooldowns      map[string]time.Time
	ownClaims      map[string]bool
}

func TestAgainstModel(t *testing.T) {
	property.Default(t, "rapid.checks", "25")
	property.Default(t, "rapid.steps", "60")
	parent := t.TempDir()
	property.Check(t, func(t *rapid.T) {
		dir, err := os.MkdirTemp(parent, "")
		check(t, err)
		m := &model{
			dir: dir, clock: newClock(),
			values: map[modelKey]modelEntry{}, bodies: map[modelKey]modelEntry{},
			cooldowns: map[string]time.Time{},
		}
		m.open(t)
		defer func() { check(t, m.store.Close()) }()
		t.Repeat(map[string]func(*rapid.T){
			"put": m.put, "put again": m.put, "get": m.get, "get again": m.get,
			"body": m.body, "invalidate": m.invalidate, "keys": m.keys,
			"wait": m.wait, "reopen": m.reopen, "sweep": m.sweep, "clear": m.clear,
			"status": m.status, "claim": m.claim, "release": m.release,
		})
	})
}

func (m *model) open(t *rapid.T) {
	m.store = openPatient(t, Options{Dir: m.dir, Now: m.clock.now})
	m.ownClaims = map[string]bool{}
}

func (m *model) draw(t *rapid.T) (*Scope, modelKey) {
	k := modelKey{
		credential: rapid.SampledFrom([]string{"", "token"}).Draw(t, "credential"),
		key:        rapid.SampledFrom([]string{"a", "ab", "b", "../\x00\xff", ""}).Draw(t, "key"),
	}
	return m.store.Scope(k.credential), k
}

func (m *model) drawEntry(t *rapid.T) modelEntry {
	size := rapid.SampledFrom([]int{10, 0, maxShardValue + 1, 3000, maxShardValue}).Draw(t, "size")
	return modelEntry{
		data:   content(rapid.StringN(1, 4, -1).Draw(t, "seed"), size),
		stored: m.clock.now(),
		ttl:    rapid.SampledFrom([]time.Duration{5 * time.Hour, time.Minute, 0, 1<<63 - 1}).Draw(t, "ttl"),
	}
}

func (m *model) live(e modelEntry) bool { return m.clock.now().Sub(e.stored) < e.ttl }

func (m *model) put(t *rapid.T) {
	c, k := m.draw(t)
	e := m.drawEntry(t)
	c.Put(k.key, e.data, e.ttl)
	m.values[k] = e
}

func (m *model) get(t *rapid.T) {
	c, k := m.draw(t)
	got, ok := c.Get(t.Context(), k.key)
	want := m.values[k]
	if ok != m.live(want) || ok && (!bytes.Equal(got.Value, want.data) || !got.Stored.Equal(want.stored)) {
		t.Fatalf("Get = %d bytes of %v, %v; want %d bytes of %v, %v",
			len(got.Value), got.Stored, ok, len(want.data), want.stored, m.live(want))
	}
}

func (m *model) body(t *rapid.T) {
	c, k := m.draw(t)
	fresh := m.drawEntry(t)
	wantHit := m.live(m.bodies[k])
	if !wantHit {
		m.bodies[k] = fresh
	}
	body, err := c.Body(t.Context(), k.key, fresh.ttl, writeAll(fresh.data))
	check(t, err)
	want := m.bodies[k]
	if !bytes.Equal(readBody(t, body), want.data) || body.Hit != wantHit || !body.Stored.Equal(want.stored) {
		t.Fatalf("Body = %+v; want %d bytes of %v, hit %v", body, len(want.data), want.stored, wantHit)
	}
}

func (m *model) invalidate(t *rapid.T) {
	c, k := m.draw(t)
	check(t, c.Invalidate(t.Context(), k.key))
	delete(m.values, k)
	delete(m.bodies, k)
}

func (m *model) keys(t *rapid.T) {
	c, prefix := m.draw(t)
	var want []string
	for k, e := range m.values {
		small := len(e.data) <= maxShardValue && k.key != ""
		if k.credential == prefix.credential && strings.HasPrefix(k.key, prefix.key) && small && m.live(e) {
			want = append(want, k.key)
		}
	}
	slices.Sort(want)
	got, err := c.Keys(t.Context(), prefix.key)
	if err != nil || !slices.Equal(got, want) {
		t.Fatalf("Keys = %q, %v; want %q", got, err, want)
	}
}

func (m *model) wait(t *rapid.T) {
	m.clock.advance(rapid.SampledFrom([]time.Duration{time.Second, time.Minute, 61 * time.Minute}).Draw(t, "wait"))
}

func (m *model) reopen(t *rapid.T) {
	check(t, m.store.Close())
	m.open(t)
}

func (m *model) sweep(t *rapid.T) { m.store.sweep(t.Context()) }

func (m *model) clear(t *rapid.T) {
	check(t, m.store.Clear(t.Context()))
	clear(m.values)
	clear(m.bodies)
}

func (m *model) status(t *rapid.T) {
	want := 0
	for _, entries := range []map[modelKey]modelEntry{m.values, m.bodies} {
		for _, e := range entries {
			if m.live(e) {
				want++
			}
		}
	}
	got, err := m.store.Status(t.Context())
	if err != nil || got.Entries != want {
		t.Fatalf("Status = %+v, %v; want %d entries", got, err, want)
	}
}

func (m *model) claim(t *rapid.T) {
	_, k := m.draw(t)
	wantWon := !m.clock.now().Before(m.cooldowns[k.key])
	if wantWon {
		m.cooldowns[k.key], m.ownClaims[k.key] = m.clock.now().Add(time.Minute), true
	}
	won, until, err := m.store.Claim(t.Context(), k.key, time.Minute)
	if err != nil || won != wantWon || !until.Equal(m.cooldowns[k.key]) {
		t.Fatalf("Claim = %v, %v, %v; want %v, %v", won, until, err, wantWon, m.cooldowns[k.key])
	}
}

func (m *model) release(t *rapid.T) {
	_, k := m.draw(t)
	check(t, m.store.Release(t.Context(), k.key))
	if m.ownClaims[k.key] {
		delete(m.cooldowns, k.key)
	}
}
