package cache

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"testing"
	"time"
)

// interruptedReader runs interrupt before one of its reads.
type interruptedReader struct {
	io.ReaderAt
	readsLeft int
	interrupt func()
}

func (r *interruptedReader) ReadAt(b []byte, at int64) (int, error) {
	if r.readsLeft--; r.readsLeft == -1 {
		r.interrupt()
	}
	return r.ReaderAt.ReadAt(b, at)
}

func TestLookUpWhilePagesAreReused(t *testing.T) {
	c := open(t, Options{}).Scope("")
	keys := keysOfShard(c, 12)
	fillShard(t, c, keys)
	file, err := os.Open(c.shard(0).path)
	check(t, err)
	defer file.Close()
	for reads := 0; ; reads++ {
		reader := &interruptedReader{ReaderAt: file, readsLeft: reads, interrupt: func() { fillShard(t, c, keys) }}
		b, err := lookUp(reader, c.shard(0).size(), keys[5])
		if reader.readsLeft >= 0 {
			check(t, err)
			return
		}
		if errors.Is(err, errDamaged) {
			continue
		}
		r, decodeErr := decodeRow([]byte(keys[5]), b)
		if err != nil || decodeErr != nil || !bytes.Equal(r.value, content(keys[5], shardValueSize)) {
			t.Fatalf("commits after read %d gave a wrong row: %v, %v", reads, err, decodeErr)
		}
	}
}

func TestReadsNeverGoBackDuringWrites(t *testing.T) {
	const versions = 150
	dir := t.TempDir()
	writer, reader := open(t, Options{Dir: dir}), open(t, Options{Dir: dir})
	keys := keysOfShard(writer.Scope(""), 20)
	write := func(version int) error {
		for _, key := range keys {
			writer.Scope("").Put(key, fmt.Appendf(nil, "%0*d", 10+version*37%2000, version), time.Hour)
		}
		return writer.flush(t.Context())
	}
	check(t, write(0))
	done := make(chan error, 1)
	go func() {
		var err error
		for version := 1; version <= versions && err == nil; version++ {
			err = write(version)
		}
		done <- err
	}()
	for seen := 0; len(done) == 0; {
		entry, _ := reader.Scope("").Get(t.Context(), keys[7])
		version, err := strconv.Atoi(string(entry.Value))
		if err != nil || version < seen {
			t.Errorf("read %.20q after version %d", entry.Value, seen)
			break
		}
		seen = version
	}
	check(t, <-done)
}
