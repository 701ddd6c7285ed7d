package cache

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

const largeValue = maxShardValue + 1

func TestReadingCreatesNothing(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "absent")
	s := open(t, Options{Dir: dir})
	c := s.Scope("token")
	if has(t, c, "k", 1) {
		t.Error("an empty cache has a value")
	}
	_, err := c.Keys(t.Context(), "")
	check(t, err)
	_, err = s.Status(t.Context())
	check(t, errors.Join(err, c.Invalidate(t.Context(), "k"), s.Clear(t.Context()), s.Close()))
	if exists(dir) {
		t.Error("the cache folder was created")
	}
}

func TestOpenRejectsNegativeCap(t *testing.T) {
	if _, err := Open(&Options{MaxBytes: -1}); err == nil {
		t.Error("Open accepted a negative cap")
	}
}

func TestDefaultFolder(t *testing.T) {
	home := t.TempDir()
	for _, name := range []string{"HOME", "XDG_CACHE_HOME", "LocalAppData"} {
		t.Setenv(name, home)
	}
	s, err := Open(nil)
	check(t, err)
	status, err := s.Status(t.Context())
	check(t, err)
	if !strings.HasPrefix(status.Location, home) || !strings.HasSuffix(status.Location, filepath.Join("hlx", "store-v1")) || status.MaxBytes != 1<<30 {
		t.Errorf("Status = %+v", status)
	}
}

func TestUnusableFolder(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	writeFile(t, file, nil)
	for _, name := range []string{"HOME", "XDG_CACHE_HOME", "LocalAppData"} {
		t.Setenv(name, "")
	}
	for name, dir := range map[string]string{"a file": file, "unknown": ""} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			var log bytes.Buffer
			s, err := Open(&Options{Dir: dir, Logger: slog.New(slog.NewTextHandler(&log, nil))})
			check(t, err)
			c := s.Scope("")
			c.Put("k", content("k", 10), time.Hour)
			_ = s.flush(t.Context())
			if has(t, c, "k", 10) {
				t.Error("a value that could not be written is served")
			}
			if _, err := c.Body(t.Context(), "k", time.Hour, writeAll(nil)); !errors.Is(err, ErrUnavailable) {
				t.Errorf("Body: %v", err)
			}
			if won, _, err := s.Claim(t.Context(), "act", time.Hour); won || !errors.Is(err, ErrUnavailable) {
				t.Errorf("Claim = %v, %v", won, err)
			}
			check(t, s.Close())
			if strings.Count(log.String(), "WARN") > 1 || exists("locks") {
				t.Errorf("warned more than once, or wrote to the working directory:\n%s", &log)
			}
		})
	}
}

func TestPutLandsWithoutClose(t *testing.T) {
	dir := t.TempDir()
	writer, reader := open(t, Options{Dir: dir}), open(t, Options{Dir: dir})
	for _, size := range []int{10, largeValue} {
		key := fmt.Sprint(size)
		writer.Scope("").Put(key, content(key, size), time.Hour)
		eventually(t, "the value is shared", func() bool { return has(t, reader.Scope(""), key, size) })
	}
}

func TestValuesAreCopied(t *testing.T) {
	c := open(t, Options{}).Scope("")
	value := content("k", 10)
	c.Put("k", value, time.Hour)
	clear(value)
	entry, _ := c.Get(t.Context(), "k")
	clear(entry.Value)
	if !has(t, c, "k", 10) {
		t.Error("miss")
	}
}

func TestLongKey(t *testing.T) {
	s := open(t, Options{})
	key := strings.Repeat("k", 200<<10)
	s.Scope("").Put(key, content(key, 10), time.Hour)
	settle(t, s)
	if !has(t, s.Scope(""), key, 10) {
		t.Error("miss")
	}
}

func TestCredentialIsNotStored(t *testing.T) {
	const token = "very-secret-token"
	s := open(t, Options{})
	s.Scope(token).Put("small", []byte("v"), time.Hour)
	fetch(t, s.Scope(token), "body", 10)
	settle(t, s)
	paths, err := filepath.Glob(filepath.Join(s.dir, strings.Repeat("[0-9a-f]", 32), "*"))
	if err != nil || len(paths) != 2 {
		t.Fatalf("the credential's files are %q, %v", paths, err)
	}
	for _, path := range paths {
		if strings.Contains(path+string(readFile(t, path)), token) {
			t.Errorf("%s reveals the credential", path)
		}
	}
}

func TestDisabled(t *testing.T) {
	dir := t.TempDir()
	on, off := open(t, Options{Dir: dir}), open(t, Options{Dir: dir, Disabled: true})
	on.Scope("").Put("old", content("old", 10), time.Hour)
	fetch(t, on.Scope(""), "body", 10)
	settle(t, on)

	c := off.Scope("")
	c.Put("new", content("new", 10), time.Hour)
	settle(t, off)
	if keys, _ := c.Keys(t.Context(), ""); has(t, c, "old", 10) || has(t, on.Scope(""), "new", 10) || keys != nil {
		t.Error("data was served or stored")
	}
	if _, err := c.Body(t.Context(), "body", time.Hour, nil); !errors.Is(err, ErrUnavailable) {
		t.Errorf("Body: %v", err)
	}
	if status, err := off.Status(t.Context()); err != nil || status.Enabled || status.Entries != 2 {
		t.Errorf("Status = %+v, %v", status, err)
	}
	if !wins(t, off, "act") || wins(t, on, "act") {
		t.Error("the cooldown does not hold")
	}
	check(t, c.Invalidate(t.Context(), "old"))
	if has(t, on.Scope(""), "old", 10) {
		t.Error("Invalidate left the value")
	}
	check(t, off.Clear(t.Context()))
	if fetch(t, on.Scope(""), "body", 10) {
		t.Error("Clear left the body")
	}
}

func TestStatusJSON(t *testing.T) {
	clock := newClock()
	s := open(t, Options{Now: clock.now, MaxBytes: 1 << 20})
	expect := func(size int64, rest string) {
		t.Helper()
		status, err := s.Status(t.Context())
		check(t, err)
		status.Location = "L"
		got, err := json.Marshal(status)
		check(t, err)
		if want := fmt.Sprintf(`{"location":"L","sizeBytes":%d,"maxBytes":1048576,%s,"enabled":true}`, size, rest); string(got) != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
	expect(0, `"entries":0`)
	s.Scope("").Put("k", nil, time.Hour)
	clock.advance(time.Minute)
	fetch(t, s.Scope(""), "b", 100)
	settle(t, s)
	expect(bytesUnder(t, s.Scope("").path("")), `"entries":2,"oldest":"2026-01-02T03:04:05Z","newest":"2026-01-02T03:05:05Z"`)
}

func TestDataFromTheFutureIsAMiss(t *testing.T) {
	clock := newClock()
	s := open(t, Options{Now: clock.now})
	c := s.Scope("")
	c.Put("small", content("small", 10), time.Minute)
	c.Put("large", content("large", largeValue), time.Minute)
	fetch(t, c, "body", 10)
	settle(t, s)
	clock.advance(-365 * 24 * time.Hour)
	if has(t, c, "small", 10) || has(t, c, "large", largeValue) || fetch(t, c, "body", 10) {
		t.Error("data dated a year ahead is served")
	}
}

func TestKeysAcrossManyPages(t *testing.T) {
	s := open(t, Options{})
	c := s.Scope("")
	var all []string
	for i := range 3000 {
		key := fmt.Sprintf("job/%08x", uint32(i)*2654435761)
		all = append(all, key)
		c.Put(key, content(key, 1500), time.Hour)
	}
	settle(t, s)
	slices.Sort(all)
	for _, prefix := range []string{"", "a", "job/0", "job/7", "job/ff", all[1234], "z"} {
		want := slices.DeleteFunc(slices.Clone(all), func(key string) bool { return !strings.HasPrefix(key, prefix) })
		if got, err := c.Keys(t.Context(), prefix); err != nil || !slices.Equal(got, want) {
			t.Errorf("Keys(%q) = %d keys, %v; want %d", prefix, len(got), err, len(want))
		}
	}
}

func TestInvalidateOutrunsQueuedWrites(t *testing.T) {
	s := open(t, Options{})
	c := s.Scope("")
	var flushes sync.WaitGroup
	for i := range 100 {
		size := []int{10, largeValue}[i%2]
		c.Put("k", content("k", size), time.Hour)
		flushes.Go(func() { _ = c.shardFor("k").lane.flush() })
		for range i % 5 {
			runtime.Gosched()
		}
		check(t, c.Invalidate(t.Context(), "k"))
		servedAtOnce := has(t, c, "k", size)
		flushes.Wait()
		if servedAtOnce || has(t, c, "k", size) {
			t.Fatal("an invalidated value came back")
		}
	}
}

func TestQueueIsBoundedWithoutLosingWrites(t *testing.T) {
	s := open(t, Options{})
	const size, count = 1 << 20, 2 * maxQueuedBytes >> 20
	value := make([]byte, size)
	for i := range count {
		s.Scope("").Put(fmt.Sprint(i), value, time.Hour)
		if queued := s.queuedBytes.Load(); queued > maxQueuedBytes {
			t.Fatalf("%d bytes are queued", queued)
		}
	}
	settle(t, s)
	status, err := s.Status(t.Context())
	if err != nil || status.Entries != count || s.queuedBytes.Load() != 0 {
		t.Errorf("Status = %+v, %v, with %d bytes queued", status, err, s.queuedBytes.Load())
	}
}
