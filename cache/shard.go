package cache

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"time"

	bolt "go.etcd.io/bbolt"
)

const (
	bucketName = "values"
	usedSize   = 8

	// Beyond these sizes a value is kept in a file of its own.
	maxShardValue = 64 << 10
	maxShardKey   = 4 << 10

	// emptyShardSize is what a shard costs before its first value.
	emptyShardSize = 6 * pageSize

	// unlockedReads is how often a read that commits disturb is tried before it takes the lock.
	unlockedReads = 3

	// bbolt's own lock is free under ours, except that a child process inherits
	// it between fork and exec.
	boltLockWait = 250 * time.Millisecond
)

var errUnchanged = errors.New("nothing to commit")

// shard is a bbolt file of small values, opened for one transaction at a time.
// Keys are never deleted from it: an empty row marks a removal, and compact
// rewrites the file.
type shard struct {
	path string
	lane *lane
}

// row is a value in a shard. One that was removed is zero, and so never live.
type row struct {
	record
	used time.Time
}

func (r row) encode() []byte {
	b := make([]byte, 0, usedSize+r.recordSize())
	return r.appendTo(binary.LittleEndian.AppendUint64(b, uint64(r.used.UnixNano())))
}

func decodeRow(key, b []byte) (row, error) {
	if len(b) == 0 {
		return row{}, nil
	}
	if len(b) < usedSize {
		return row{}, errDamaged
	}
	r, err := decodeRecord(b[usedSize:])
	if err != nil || r.key != string(key) {
		return row{}, errDamaged
	}
	return row{record: r, used: decodeTime(b)}, nil
}

func (sh shard) size() int64 {
	info, err := os.Lstat(sh.path)
	if err != nil {
		return 0
	}
	return info.Size()
}

// get takes the lock only to tell a commit under way from damage.
func (sh shard) get(ctx context.Context, key string) (row, error) {
	for range unlockedReads {
		if r, err := sh.readRow(key); !errors.Is(err, errDamaged) {
			return r, err
		}
	}
	release, err := sh.lane.lock.acquire(ctx, shared, sh.lane.store.waits.read)
	if err != nil {
		return row{}, err
	}
	defer release()
	r, err := sh.readRow(key)
	return r, sh.dropIfDamaged(err)
}

func (sh shard) readRow(key string) (row, error) {
	file, err := openFile(sh.path, os.O_RDONLY)
	if err != nil {
		return row{}, ignoreAbsent(err)
	}
	defer file.Close()
	size, err := regularSize(file)
	if size == 0 {
		return row{}, err
	}
	b, err := lookUp(file, size, key)
	if err != nil {
		return row{}, err
	}
	return decodeRow([]byte(key), bytes.Clone(b))
}

func regularSize(file *os.File) (int64, error) {
	info, err := file.Stat()
	if err != nil {
		return 0, err
	}
	if !info.Mode().IsRegular() {
		return 0, errDamaged
	}
	return info.Size(), nil
}

// scan visits the rows whose keys have the prefix. A row's value is valid only
// during its visit.
func (sh shard) scan(ctx context.Context, prefix string, visit func(row)) error {
	return sh.view(ctx, prefixSpan(prefix), func(bucket *bolt.Bucket) error {
		return eachRow(ctx, bucket, []byte(prefix), func(r row) error {
			visit(r)
			return nil
		})
	})
}

func eachRow(ctx context.Context, bucket *bolt.Bucket, prefix []byte, visit func(row) error) error {
	cursor := bucket.Cursor()
	for key, b := cursor.Seek(prefix); key != nil && bytes.HasPrefix(key, prefix); key, b = cursor.Next() {
		r, err := decodeRow(key, b)
		if err != nil {
			return err
		}
		if err := errors.Join(visit(r), ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

func (sh shard) view(ctx context.Context, s span, read func(*bolt.Bucket) error) error {
	if _, err := os.Lstat(sh.path); err != nil {
		return ignoreAbsent(err)
	}
	release, err := sh.lane.lock.acquire(ctx, shared, sh.lane.store.waits.read)
	if err != nil {
		return err
	}
	defer release()
	return sh.viewLocked(s, read)
}

func (sh shard) viewLocked(s span, read func(*bolt.Bucket) error) error {
	file, err := openFile(sh.path, os.O_RDONLY)
	if err != nil {
		return ignoreAbsent(err)
	}
	return sh.dropIfDamaged(transact(file, shared, []span{s}, read))
}

// updateLocked commits change, in a new file if the old one proves damaged.
func (sh shard) updateLocked(spans []span, change func(*bolt.Bucket) error) error {
	attempt := func() error {
		file, err := withParent(sh.path, func() (*os.File, error) {
			return openFile(sh.path, os.O_RDWR|os.O_CREATE)
		})
		if err != nil {
			return err
		}
		return sh.dropIfDamaged(transact(file, exclusive, spans, change))
	}
	err := attempt()
	if errors.Is(err, errDamaged) {
		sh.lane.store.report("write", err)
		err = attempt()
	}
	if errors.Is(err, errUnchanged) {
		return nil
	}
	return err
}

// compact rewrites the shard with only the rows to keep, since a bbolt file
// never shrinks. With none left it deletes the file.
func (sh shard) compact(ctx context.Context, keep func(row) bool) error {
	release, err := sh.lane.lock.acquire(ctx, exclusive, sh.lane.store.waits.write)
	if err != nil {
		return err
	}
	defer release()

	temp := sh.path + tempExt
	file, err := createFile(temp)
	if err != nil {
		return err
	}
	defer os.Remove(temp)
	err = transact(file, exclusive, nil, func(target *bolt.Bucket) error {
		target.FillPercent = 0.9 // rows arrive in order
		outcome := errUnchanged
		err := sh.viewLocked(prefixSpan(""), func(source *bolt.Bucket) error {
			return eachRow(ctx, source, nil, func(r row) error {
				if !keep(r) {
					return nil
				}
				outcome = nil
				return target.Put([]byte(r.key), r.encode())
			})
		})
		return errors.Join(err, outcome)
	})
	switch {
	case err == nil:
		return ignoreAbsent(os.Rename(temp, sh.path))
	case isContextError(err):
		return err
	}
	// Nothing is left, or there is no room for a copy. Either way, free the space.
	return remove(sh.path)
}

// drop deletes the shard. It is safe without the lock: a holder carries on in
// a file that has no name, and a compaction finds nothing to rename.
func (sh shard) drop() error {
	return errors.Join(remove(sh.path+tempExt), remove(sh.path))
}

func (sh shard) dropIfDamaged(err error) error {
	if !errors.Is(err, errDamaged) {
		return err
	}
	return errors.Join(fmt.Errorf("%s: %w", sh.path, err), remove(sh.path))
}

// transact runs one transaction within spans and closes file. A read of a
// shard that has no values yet does not call run.
func transact(file *os.File, mode lockMode, spans []span, run func(*bolt.Bucket) error) (err error) {
	defer file.Close()
	size, err := regularSize(file)
	switch {
	case err != nil:
		return err
	case size > 0:
		if err := checkPages(file, size, spans); err != nil {
			return err
		}
	case mode == shared:
		return nil
	}

	// The file can still be cut short after the check, while it is mapped.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("%w: %v", errDamaged, p)
		}
	}()
	db, err := bolt.Open(file.Name(), fileMode, &bolt.Options{
		ReadOnly:     mode == shared,
		PageSize:     pageSize,
		Timeout:      boltLockWait,
		NoGrowSync:   true, // growing ahead of need would waste a small cap
		NoStatistics: true,
		OpenFile:     func(string, int, os.FileMode) (*os.File, error) { return file, nil },
	})
	if err != nil {
		return err
	}
	if mode == shared {
		err = db.View(func(tx *bolt.Tx) error {
			if bucket := tx.Bucket([]byte(bucketName)); bucket != nil {
				return run(bucket)
			}
			return nil
		})
	} else {
		err = db.Update(func(tx *bolt.Tx) error {
			bucket, err := tx.CreateBucketIfNotExists([]byte(bucketName))
			if err != nil {
				return err
			}
			return run(bucket)
		})
	}
	// Not deferred: after a panic bbolt may still hold the mutexes that Close needs.
	return errors.Join(err, db.Close())
}
