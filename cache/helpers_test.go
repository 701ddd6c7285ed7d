package cache

import (
	"bytes"
	"crypto/sha256"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"
)

// clock is a Now that moves only when told to.
type clock struct{ nanos atomic.Int64 }

func newClock() *clock {
	c := &clock{}
	c.nanos.Store(time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC).UnixNano())
	return c
}

func (c *clock) now() time.Time          { return time.Unix(0, c.nanos.Load()) }
func (c *clock) advance(d time.Duration) { c.nanos.Add(int64(d)) }

// fataler is what the helpers need of a test, a benchmark or a property.
type fataler interface {
	Helper()
	Fatalf(format string, args ...any)
}

func check(t fataler, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("unexpected error: %v", err)
	}
}

// open returns a Store in a temporary folder, unless opts names one.
func open(t testing.TB, opts Options) *Store {
	t.Helper()
	if opts.Dir == "" {
		opts.Dir = t.TempDir()
	}
	s := openPatient(t, opts)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

// openPatient lengthens every wait, so that a loaded machine causes no miss.
func openPatient(t fataler, opts Options) *Store {
	t.Helper()
	s, err := Open(&opts)
	check(t, err)
	s.waits = waits{read: time.Minute, write: time.Minute, claim: time.Minute, silence: time.Minute, sweep: time.Minute}
	return s
}

// settle waits until s has written its queue and finished sweeping.
func settle(t testing.TB, s *Store) {
	t.Helper()
	check(t, s.flush(t.Context()))
	s.sweeper.await(t.Context())
}

// content is the data that belongs to a key, so any process can check it.
func content(key string, size int) []byte {
	b := make([]byte, size)
	_, _ = rand.NewChaCha8(sha256.Sum256([]byte(key))).Read(b)
	return b
}

func writeAll(data []byte) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}
}

func readBody(t fataler, body *Body) []byte {
	t.Helper()
	defer body.Close()
	data, err := io.ReadAll(body)
	check(t, err)
	if int64(len(data)) != body.Size {
		t.Fatalf("read %d bytes of a body whose Size is %d", len(data), body.Size)
	}
	return data
}

// fetch asks for key's body, checks its bytes and reports whether it was a hit.
func fetch(t testing.TB, c *Scope, key string, size int) bool {
	t.Helper()
	want := content(key, size)
	body, err := c.Body(t.Context(), key, 30*24*time.Hour, writeAll(want))
	check(t, err)
	if !bytes.Equal(readBody(t, body), want) {
		t.Fatalf("body %q has the wrong bytes", key)
	}
	return body.Hit
}

// has reports whether key is a hit, and fails if the hit is not key's content.
func has(t testing.TB, c *Scope, key string, size int) bool {
	t.Helper()
	entry, ok := c.Get(t.Context(), key)
	if ok && !bytes.Equal(entry.Value, content(key, size)) {
		t.Fatalf("value %q has the wrong bytes", key)
	}
	return ok
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func walk(t testing.TB, dir string, visit func(path string, info fs.FileInfo)) {
	t.Helper()
	check(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			visit(path, info)
		}
		return err
	}))
}

func bytesUnder(t testing.TB, dir string) (total int64) {
	t.Helper()
	walk(t, dir, func(_ string, info fs.FileInfo) {
		if !info.IsDir() {
			total += info.Size()
		}
	})
	return total
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func readFile(t testing.TB, path string) []byte {
	t.Helper()
	b, err := os.ReadFile(path)
	check(t, err)
	return b
}

func writeFile(t testing.TB, path string, b []byte) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), dirMode))
	check(t, os.WriteFile(path, b, fileMode))
}
