package cache

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"slices"
	"strings"

	bolt "go.etcd.io/bbolt"
)

type writeKind int

const (
	putRow  writeKind = iota // a small value, into its shard
	putFile                  // a large value, into a file
	removal
	touch // a small value was read at the record's time
)

// write is a change to one key's value. It is not modified once queued.
type write struct {
	record
	kind  writeKind
	scope Scope
}

// commit applies a batch, with one transaction for each shard.
func (s *Store) commit(batch []*write) error {
	byShard := map[shard][]*write{}
	for _, w := range batch {
		sh := w.scope.shardFor(w.key)
		byShard[sh] = append(byShard[sh], w)
	}
	var errs []error
	for sh, writes := range byShard {
		errs = append(errs, sh.commit(context.Background(), writes))
	}
	return errors.Join(errs...)
}

// commit keeps a key's value in the shard or in a file, never in both. The old
// one goes first, so a crash in between leaves a miss rather than an old value.
func (sh shard) commit(ctx context.Context, writes []*write) error {
	s := sh.lane.store
	var errs []error
	staged := map[*write]*partFile{}
	for _, w := range writes {
		if w.kind == putFile {
			// Written before the lock is taken, since it may be megabytes.
			part, err := w.stage()
			if err == nil {
				defer part.close()
				staged[w] = part
				continue
			}
			errs = append(errs, err)
		}
		if w.kind != touch {
			errs = append(errs, remove(w.scope.keyPath(w.key, valueExt)))
		}
	}
	adds := slices.ContainsFunc(writes, func(w *write) bool { return w.kind == putRow })
	if _, err := os.Lstat(sh.path); adds || !isAbsent(err) {
		if err := sh.commitRows(ctx, writes); err != nil {
			return errors.Join(append(errs, err)...)
		}
	}
	for w, part := range staged {
		errs = append(errs, part.publish(w.scope.keyPath(w.key, valueExt)))
	}
	if adds || len(staged) > 0 {
		s.sweeper.startIfDue()
	}
	return errors.Join(errs...)
}

func (w *write) stage() (*partFile, error) {
	part, err := w.scope.store.createPart(w.scope.keyPath(w.key, "."+rand.Text()+tempExt), w.key)
	if err != nil {
		return nil, err
	}
	_, _ = part.Write(w.value) // seal returns the error
	if err := part.seal(w.stored, w.ttl); err != nil {
		part.close()
		return nil, err
	}
	return part, nil
}

func (sh shard) commitRows(ctx context.Context, writes []*write) error {
	slices.SortFunc(writes, func(a, b *write) int { return strings.Compare(a.key, b.key) })
	spans := make([]span, len(writes))
	for i, w := range writes {
		spans[i] = keySpan(w.key)
	}
	release, err := sh.lane.lock.acquire(ctx, exclusive, sh.lane.store.waits.write)
	if err != nil {
		return err
	}
	defer release()
	before := sh.size()
	defer func() { sh.lane.store.addUsage(sh.size() - before) }()
	return sh.updateLocked(spans, func(bucket *bolt.Bucket) error {
		outcome := errUnchanged
		for _, w := range writes {
			b, err := w.newRow(bucket)
			if err == nil && b != nil {
				outcome = nil
				err = bucket.Put([]byte(w.key), b)
			}
			if err != nil {
				return err
			}
		}
		return outcome
	})
}

// newRow returns what the shard should hold for the key, or nil for no change.
func (w *write) newRow(bucket *bolt.Bucket) ([]byte, error) {
	if w.kind == putRow {
		return row{record: w.record, used: w.stored}.encode(), nil
	}
	key := []byte(w.key)
	old := bucket.Get(key)
	if len(old) == 0 {
		return nil, nil
	}
	if w.kind != touch {
		return []byte{}, nil
	}
	r, err := decodeRow(key, old)
	if err != nil {
		return nil, err
	}
	r.used = w.stored
	return r.encode(), nil
}
