package cache

import (
	"cmp"
	"context"
	"path/filepath"
	"strings"

	"github.com/hlx-ci/hlx/internal/replicas"
)

// Clear removes every credential's values and bodies, but not the cooldowns.
// Other processes may keep running: what they store afterwards is kept.
func (s *Store) Clear(ctx context.Context) error {
	if s.server != nil {
		return s.clearEverywhere(ctx, replicas.Everyone)
	}
	return s.clear(ctx)
}

func (s *Store) clear(ctx context.Context) error {
	for _, l := range s.lanes {
		s.report("clear", l.discard(ctx))
	}
	before := s.usage()
	scopes, err := s.scopes()
	for _, c := range scopes {
		err = cmp.Or(err, c.clear(ctx))
	}
	if err = cmp.Or(ctx.Err(), err); err == nil && before > 0 {
		s.setUsage(0, before)
	}
	return unavailable(err)
}

// Clear removes this credential's values and bodies, and leaves the others'.
func (c *Scope) Clear(ctx context.Context) error {
	if c.shared != nil {
		return c.store.clearEverywhere(ctx, c.name)
	}
	if c.store.dirErr != nil {
		return nil
	}
	c.store.report("clear", c.store.flush(ctx)) // or a queued write would land afterwards
	return unavailable(cmp.Or(c.clear(ctx), ctx.Err()))
}

// clear removes all that it can and returns the first failure.
func (c *Scope) clear(ctx context.Context) error {
	files, err := c.files()
	for _, info := range files {
		if ctx.Err() != nil {
			break
		}
		err = cmp.Or(err, c.clearFile(ctx, info.Name()))
	}
	c.removeIfEmpty()
	return err
}

func (c *Scope) clearFile(ctx context.Context, name string) error {
	if sh, ok := c.shardNamed(name); ok {
		// Let a transaction finish, but do not be held up by a suspended one.
		if release, err := sh.lane.lock.acquire(ctx, exclusive, c.store.waits.read); err == nil {
			defer release()
		}
		return sh.drop()
	}
	switch filepath.Ext(name) {
	case valueExt, bodyExt, partExt, tempExt:
		return remove(c.path(name))
	case lockExt:
		removeAbandoned(strings.TrimSuffix(c.path(name), lockExt))
	}
	return nil
}
