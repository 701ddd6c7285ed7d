//go:build linux || darwin

package cache

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"sync"
	"syscall"
	"testing"
	"time"
)

func (c *child) suspend() {
	c.t.Helper()
	check(c.t, c.cmd.Process.Signal(syscall.SIGSTOP))
	_, err := syscall.Wait4(c.cmd.Process.Pid, nil, syscall.WUNTRACED, nil)
	check(c.t, err)
}

func (c *child) resume() { check(c.t, c.cmd.Process.Signal(syscall.SIGCONT)) }

func TestSuspendedShardHolder(t *testing.T) {
	if asChild() {
		holdTransaction(t, open(t, Options{Dir: childDir()}).Scope(""), "a")
		return
	}
	dir := t.TempDir()
	s := open(t, Options{Dir: dir})
	c := s.Scope("")
	for _, key := range []string{"a", "b"} {
		c.Put(key, content(key, 10), time.Hour)
	}
	settle(t, s)
	holder := startChild(t, dir, "")
	holder.expect("holding")
	holder.suspend()

	s.waits.read, s.waits.write = 50*time.Millisecond, 200*time.Millisecond
	goroutines := runtime.NumGoroutine()
	var readers sync.WaitGroup
	for range 200 {
		readers.Go(func() {
			if keys, err := c.Keys(t.Context(), ""); fmt.Sprint(keys) != "[b]" || !errors.Is(err, ErrUnavailable) {
				t.Errorf("Keys = %q, %v; want the other shard's key and an error", keys, err)
			}
		})
	}
	readers.Wait()
	eventually(t, "one waiter is left", func() bool { return runtime.NumGoroutine() <= goroutines+1 })
	if !has(t, c, "a", 10) {
		t.Error("the committed value is not served")
	}
	check(t, c.Invalidate(t.Context(), "a"))
	c.Put("a", []byte("dropped"), time.Hour)
	eventually(t, "the write is dropped", func() bool { return s.queuedBytes.Load() == 0 })

	holder.resume()
	holder.wait()
	later := open(t, Options{Dir: dir}).Scope("")
	if has(t, later, "a", 10) || !has(t, later, "b", 10) {
		t.Error("only the invalidated value should be gone")
	}
}

func TestSuspendedDownloader(t *testing.T) {
	const size = 1 << 20
	if asChild() {
		downloadInHalves(t, open(t, Options{Dir: childDir()}), "log", size)
		return
	}
	dir := t.TempDir()
	s := open(t, Options{Dir: dir})
	s.waits.silence = 100 * time.Millisecond
	holder := startChild(t, dir, "")
	holder.expect("halfway")
	holder.suspend()
	if fetch(t, s.Scope(""), "log", size) {
		t.Error("half a download was a hit")
	}
	holder.resume()
	holder.wait()
	if !fetch(t, s.Scope(""), "log", size) {
		t.Error("the body was lost when its first downloader woke")
	}
}

func TestSuspendedSweeperAndClaimant(t *testing.T) {
	if asChild() {
		s := open(t, Options{Dir: childDir()})
		for _, lock := range []*fileLock{s.sweeper.lock, s.cooldownLock} {
			release, err := lock.acquire(t.Context(), exclusive, time.Minute)
			check(t, err)
			defer release()
		}
		say("holding")
		awaitParent()
		return
	}
	dir := t.TempDir()
	holder := startChild(t, dir, "")
	holder.expect("holding")
	holder.suspend()
	s := open(t, Options{Dir: dir, MaxBytes: smallCap})
	s.waits.claim, s.waits.write = 50*time.Millisecond, 50*time.Millisecond
	if won, _, err := s.Claim(t.Context(), "act", time.Minute); won || !errors.Is(err, ErrUnavailable) {
		t.Errorf("Claim = %v, %v", won, err)
	}
	for i := range 3 {
		fetch(t, s.Scope(""), fmt.Sprint(i), smallCap/2)
	}
	s.sweeper.await(t.Context())
	expectWithinCap(t, dir)
}

func TestFullDisk(t *testing.T) {
	if !asChild() {
		startChild(t, t.TempDir(), "").wait()
		return
	}
	var unlimited syscall.Rlimit
	check(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &unlimited))
	// Writes beyond the limit fail as they would on a full disk.
	for _, limit := range []syscall.Rlimit{{Cur: 0}, {Cur: 5000}, {Cur: 40000}} {
		limit.Max = unlimited.Max
		room := limit.Cur
		s := open(t, Options{Dir: filepath.Join(childDir(), fmt.Sprint(room))})
		c := s.Scope("")
		c.Put("a", content("a", 10), time.Hour)
		settle(t, s)

		check(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit))
		sizes := map[string]int{keysOfShard(c, 1)[0]: maxShardValue, "b": maxShardValue, "large": largeValue}
		for key, size := range sizes {
			c.Put(key, content(key, size), time.Hour)
		}
		c.Put("a", content("replacement", maxShardValue), time.Hour)
		_ = s.flush(t.Context())
		_, bodyErr := c.Body(t.Context(), "log", time.Hour, writeAll(content("log", 1<<20)))
		won, _, claimErr := s.Claim(t.Context(), "act", time.Minute)
		check(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &unlimited))

		if !errors.Is(bodyErr, ErrUnavailable) {
			t.Errorf("room for %d: Body: %v", room, bodyErr)
		}
		if room == 0 && (won || !errors.Is(claimErr, ErrUnavailable)) {
			t.Errorf("no room: Claim = %v, %v", won, claimErr)
		}
		if !has(t, c, "a", 10) || fetch(t, c, "log", 1<<20) {
			t.Errorf("room for %d: the old value was lost or part of a body kept", room)
		}
		for key, size := range sizes {
			stored := has(t, c, key, size)
			c.Put(key, content(key, size), time.Hour)
			settle(t, s)
			if stored || !has(t, c, key, size) {
				t.Errorf("room for %d: %s should be dropped, then stored once there is room", room, key)
			}
		}
	}
}

func TestReadOnlyFolder(t *testing.T) {
	const nobody = 65534
	if asChild() {
		if os.Geteuid() == 0 {
			check(t, syscall.Setuid(nobody))
		}
		useReadOnly(t, open(t, Options{Dir: childDir()}))
		return
	}
	// Not t.TempDir, whose parent another user may be unable to enter.
	dir, err := os.MkdirTemp("", "cache-read-only")
	check(t, err)
	setModes := func(dirs, files fs.FileMode) {
		walk(t, dir, func(path string, info fs.FileInfo) {
			if info.IsDir() {
				check(t, os.Chmod(path, dirs))
			} else {
				check(t, os.Chmod(path, files))
			}
		})
	}
	t.Cleanup(func() {
		setModes(dirMode, fileMode)
		check(t, os.RemoveAll(dir))
	})
	s := open(t, Options{Dir: dir})
	s.Scope("").Put("old", content("old", 10), time.Hour)
	fetch(t, s.Scope(""), "old", 1000)
	wins(t, s, "earlier")
	settle(t, s)
	setModes(0o555, 0o444)
	startChild(t, dir, "").wait()
}

func useReadOnly(t *testing.T, s *Store) {
	c := s.Scope("")
	if !has(t, c, "old", 10) || !fetch(t, c, "old", 1000) {
		t.Error("stored data is not served")
	}
	c.Put("new", content("new", 10), time.Hour)
	_ = s.flush(t.Context())
	if has(t, c, "new", 10) {
		t.Error("a write that cannot land is still held")
	}
	_, bodyErr := c.Body(t.Context(), "new", time.Hour, nil)
	_, _, claimErr := s.Claim(t.Context(), "act", time.Minute)
	for name, err := range map[string]error{
		"Body": bodyErr, "Claim": claimErr, "Invalidate": c.Invalidate(t.Context(), "old"), "Clear": s.Clear(t.Context()),
	} {
		if !errors.Is(err, ErrUnavailable) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestFilesArePrivate(t *testing.T) {
	s := open(t, Options{})
	c := s.Scope("token")
	c.Put("small", nil, time.Hour)
	c.Put("large", make([]byte, largeValue), time.Hour)
	fetch(t, c, "body", 10)
	wins(t, s, "act")
	settle(t, s)
	walk(t, s.dir, func(path string, info fs.FileInfo) {
		if mode := info.Mode(); mode != 0o600 && mode != fs.ModeDir|0o700 {
			t.Errorf("%s has mode %v", path, mode)
		}
	})
}

func TestIdleStoreHoldsNothing(t *testing.T) {
	if !asChild() { // a process of its own has nothing else to count
		startChild(t, "", "").wait()
		return
	}
	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // finalizers would hide a leak
	descriptors := func() int {
		entries, err := os.ReadDir("/dev/fd")
		check(t, err)
		return len(entries)
	}
	s := open(t, Options{MaxBytes: smallCap})
	goroutines, files := runtime.NumGoroutine(), descriptors()
	for i := range 60 {
		c := s.Scope(fmt.Sprint("token ", i))
		c.Put("small", content("small", 10), time.Hour)
		c.Put("large", content("large", largeValue), time.Hour)
		fetch(t, c, "body", 10)
		fetch(t, c, "body", 10)
		has(t, s.Scope(fmt.Sprint("token ", i/2)), "small", 10)
	}
	eventually(t, "nothing is held", func() bool {
		return s.queuedBytes.Load() == 0 && runtime.NumGoroutine() <= goroutines && descriptors() <= files
	})
}
