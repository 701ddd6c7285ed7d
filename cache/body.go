package cache

import (
	"context"
	"errors"
	"io"
	"strconv"
	"time"
)

const (
	firstPoll = 2 * time.Millisecond
	lastPoll  = 50 * time.Millisecond
	// maxSlots is how many downloaders of one body may be suspended before Body gives up.
	maxSlots = 4
)

// Body is a complete body, open for reading. The caller must close it. It stays
// readable even if it is evicted or cleared.
type Body struct {
	io.ReadCloser
	Size   int64
	Stored time.Time
	// Hit is false when this call ran fill.
	Hit bool
}

// Body returns the body for key. If none is stored it calls fill, at most once
// and on the caller's goroutine, and keeps what fill wrote for ttl. Meanwhile
// other callers, in any process, wait for the result. One of them takes over if
// fill fails or its process dies or is suspended for ten seconds.
//
// An error is fill's own, unchanged, or the context's, or it matches
// [ErrUnavailable]. In the last case the caller should fetch the body without
// the cache; fill may already have run.
func (c *Scope) Body(ctx context.Context, key string, ttl time.Duration, fill func(io.Writer) error) (*Body, error) {
	s := c.store
	if err := s.checkServing(); err != nil {
		return nil, unavailable(err)
	}
	c = c.onDisk(ctx)
	body, lock, err := c.awaitBodyOrLock(ctx, key)
	if lock == nil {
		s.report("download", err)
		return body, unavailable(err)
	}
	if body, err = c.download(ctx, lock, key, ttl, fill); err == nil && !body.Hit {
		s.sweeper.makeRoom(ctx)
	}
	return body, err
}

// StoredBody returns the body for key, or nil. It never waits for a download, so
// a fill may use it to build on the body that it replaces.
func (c *Scope) StoredBody(ctx context.Context, key string) *Body {
	if c.store.checkServing() != nil {
		return nil
	}
	return c.onDisk(ctx).storedBody(ctx, key)
}

func (c *Scope) storedBody(ctx context.Context, key string) *Body {
	body := c.store.openRecordFile(ctx, c.keyPath(key, bodyExt), key)
	if body == nil {
		return nil
	}
	traceHit(ctx, body.Stored)
	body.Hit = true
	return body
}

// slotStem names the lock and part file of a download. Waiters move to the next
// slot together when a holder goes silent, so no lock is ever broken.
func (c *Scope) slotStem(key string, slot int) string {
	return c.keyPath(key, "."+strconv.Itoa(slot))
}

// awaitBodyOrLock returns the stored body or the right to download it.
func (c *Scope) awaitBodyOrLock(ctx context.Context, key string) (*Body, *downloadLock, error) {
	var lastBeat time.Time
	heard := time.Now()
	for slot, poll := 0, firstPoll; slot < maxSlots; poll = min(2*poll, lastPoll) {
		if err := ctx.Err(); err != nil {
			return nil, nil, err
		}
		if body := c.storedBody(ctx, key); body != nil {
			return body, nil, nil
		}
		stem := c.slotStem(key, slot)
		if lock, err := tryDownloadLock(stem); lock != nil || err != nil {
			return nil, lock, err
		}
		if beat := lastHeartbeat(stem); !beat.Equal(lastBeat) {
			lastBeat, heard = beat, time.Now()
		} else if time.Since(heard) > c.store.waits.silence {
			slot, heard = slot+1, time.Now()
		}
		select {
		case <-ctx.Done():
		case <-time.After(poll):
		}
	}
	return nil, nil, errBusy
}

func (c *Scope) download(ctx context.Context, lock *downloadLock, key string, ttl time.Duration, fill func(io.Writer) error) (*Body, error) {
	s := c.store
	defer lock.release()
	defer lock.startHeartbeat(s.waits.silence / 10)()

	// The previous holder may have finished just before the lock was taken.
	if body := c.storedBody(ctx, key); body != nil {
		return body, nil
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	part, err := s.createPart(lock.stem+partExt, key)
	if err != nil {
		s.report("download", err)
		return nil, unavailable(err)
	}
	defer part.close()
	if err := fill(part); err != nil && part.err == nil {
		return nil, err
	}
	if err := part.seal(s.now(), ttl); err != nil {
		s.report("download", err)
		return nil, unavailable(err)
	}
	if ttl > 0 {
		// This caller has its body even if it cannot be kept for others.
		s.report("download", part.publish(c.keyPath(key, bodyExt)))
	}
	return part.detach(), nil
}

// removeBody deletes the part files first, so that none is published afterwards.
func (c *Scope) removeBody(key string) error {
	var errs []error
	for slot := range maxSlots {
		errs = append(errs, remove(c.slotStem(key, slot)+partExt))
	}
	errs = append(errs, remove(c.keyPath(key, bodyExt)))
	return errors.Join(errs...)
}
