package cache

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"

	bolt "go.etcd.io/bbolt"
)

type damageKind struct {
	name  string
	apply func(r *rand.Rand, b []byte) []byte
}

var damageKinds = []damageKind{
	{"empty", func(_ *rand.Rand, _ []byte) []byte { return nil }},
	{"truncated", func(r *rand.Rand, b []byte) []byte { return b[:r.IntN(len(b))] }},
	{"extended", func(r *rand.Rand, b []byte) []byte { return append(b, make([]byte, 1+r.IntN(100))...) }},
	{"garbage", func(r *rand.Rand, b []byte) []byte { return content(fmt.Sprint(r.Int()), len(b)) }},
	{"zeroed half", func(_ *rand.Rand, b []byte) []byte {
		clear(b[len(b)/2:])
		return b
	}},
	{"bit flip", func(r *rand.Rand, b []byte) []byte {
		b[r.IntN(len(b))] ^= 1 << r.IntN(8)
		return b
	}},
	{"bit flip in a header", func(r *rand.Rand, b []byte) []byte {
		b[r.IntN(len(b))/pageSize*pageSize+r.IntN(headerSize)] ^= 1 << r.IntN(8)
		return b
	}},
	{"misplaced block", func(r *rand.Rand, b []byte) []byte {
		block := min(pageSize, len(b)/2)
		from := r.IntN(len(b)/block - 1)
		copy(b[(from+1)*block:], b[from*block:][:block])
		return b
	}},
}

func eachDamage(t *testing.T, seeds uint64, test func(t *testing.T, damage func([]byte) []byte)) {
	for _, kind := range damageKinds {
		for seed := range seeds {
			t.Run(fmt.Sprintf("%s/%d", kind.name, seed), func(t *testing.T) {
				r := rand.New(rand.NewPCG(seed, 0))
				test(t, func(b []byte) []byte { return kind.apply(r, b) })
			})
		}
	}
}

func TestDamagedFileIsAMiss(t *testing.T) {
	eachDamage(t, 3, func(t *testing.T, damage func([]byte) []byte) {
		const size = 300 << 10
		s := open(t, Options{})
		c := s.Scope("")
		c.Put("k", content("k", size), time.Hour)
		fetch(t, c, "k", size)
		settle(t, s)
		for _, path := range []string{c.keyPath("k", valueExt), c.keyPath("k", bodyExt)} {
			writeFile(t, path, damage(readFile(t, path)))
		}
		if has(t, c, "k", size) || fetch(t, c, "k", size) {
			t.Error("a damaged file was served")
		}
		if !fetch(t, c, "k", size) {
			t.Error("the body was not stored again")
		}
	})
}

func TestAnotherKeysFileIsAMiss(t *testing.T) {
	c := open(t, Options{}).Scope("")
	for _, other := range []string{"b", "longer"} {
		fetch(t, c, "a", 100)
		check(t, os.Rename(c.keyPath("a", bodyExt), c.keyPath(other, bodyExt)))
		if fetch(t, c, other, 100) {
			t.Errorf("the body of a was served for %s", other)
		}
	}
}

func TestDirectoryInPlaceOfAFile(t *testing.T) {
	c := open(t, Options{}).Scope("")
	check(t, os.MkdirAll(c.keyPath("k", bodyExt), dirMode))
	check(t, os.MkdirAll(c.shardFor("k").path, dirMode))
	if has(t, c, "k", 10) || fetch(t, c, "k", 10) {
		t.Fatal("hit")
	}
	c.Put("k", content("k", 10), time.Hour)
	settle(t, c.store)
	if !has(t, c, "k", 10) || !fetch(t, c, "k", 10) {
		t.Error("the cache did not heal")
	}
}

const shardValueSize = 700

// keysOfShard returns keys that all live in the first shard.
func keysOfShard(c *Scope, count int) (keys []string) {
	for i := 0; len(keys) < count; i++ {
		if key := fmt.Sprint("key/", i); c.shardFor(key) == c.shard(0) {
			keys = append(keys, key)
		}
	}
	return keys
}

// fillShard leaves replaced values in the shard's free pages, where damage
// could bring them back, and returns the file.
func fillShard(t testing.TB, c *Scope, keys []string) []byte {
	for _, suffix := range []string{" replaced", ""} {
		for _, key := range keys {
			c.Put(key, content(key+suffix, shardValueSize), time.Hour)
		}
		settle(t, c.store)
	}
	return readFile(t, c.shard(0).path)
}

// useDamagedShard reads, lists, writes and sweeps, each on a fresh copy.
func useDamagedShard(t testing.TB, c *Scope, keys []string, damaged []byte) {
	sh := c.shard(0)
	readAll := func() {
		for _, key := range keys {
			has(t, c, key, shardValueSize)
		}
	}
	writeFile(t, sh.path, damaged)
	readAll()

	writeFile(t, sh.path, damaged)
	listed, _ := c.Keys(t.Context(), "key/")
	if slices.ContainsFunc(listed, func(key string) bool { return !slices.Contains(keys, key) }) {
		t.Fatalf("Keys made one up: %q", listed)
	}

	writeFile(t, sh.path, damaged)
	c.store.sweep(t.Context())

	writeFile(t, sh.path, damaged)
	for _, key := range keys {
		c.Put(key, content(key, shardValueSize), time.Hour)
	}
	settle(t, c.store)
	readAll()
}

// TestEveryPagePointer sends each child of the top branch page to every other
// page in turn. That includes cycles, on which bbolt alone overflows the stack.
func TestEveryPagePointer(t *testing.T) {
	c := open(t, Options{}).Scope("")
	keys := keysOfShard(c, 12)
	intact := fillShard(t, c, keys)
	var top int
	check(t, c.shard(0).view(t.Context(), prefixSpan(""), func(bucket *bolt.Bucket) error {
		top = int(bucket.Root()) * pageSize
		return nil
	}))
	kind, children := kindAndCount(intact[top:])
	if kind != branchPage {
		t.Fatal("the shard is too small to have a branch")
	}
	for child := range int(children) {
		for target := range len(intact)/pageSize + 1 {
			damaged := bytes.Clone(intact)
			binary.NativeEndian.PutUint64(damaged[top+pageHeaderSize+child*elementSize+8:], uint64(target))
			if bytes.Equal(damaged, intact) {
				continue
			}
			writeFile(t, c.shard(0).path, damaged)
			if _, err := c.Keys(t.Context(), ""); !errors.Is(err, ErrUnavailable) || exists(c.shard(0).path) {
				t.Fatalf("child %d at page %d went unnoticed: %v", child, target, err)
			}
			writeFile(t, c.shard(0).path, damaged)
			for _, key := range keys {
				has(t, c, key, shardValueSize)
			}
		}
	}
}

func TestShardCutWhileMapped(t *testing.T) {
	c := open(t, Options{}).Scope("")
	fillShard(t, c, keysOfShard(c, 12))
	err := c.shard(0).scan(t.Context(), "", func(row) {
		if os.Truncate(c.shard(0).path, 0) != nil {
			t.Skip("this system does not let a mapped file be cut")
		}
	})
	if !errors.Is(err, errDamaged) {
		t.Errorf("scan: %v", err)
	}
	fillShard(t, c, keysOfShard(c, 1))
}
