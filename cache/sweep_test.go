package cache

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"
)

const smallCap = 1 << 20

func expectWithinCap(t *testing.T, dir string) {
	t.Helper()
	if size := bytesUnder(t, dir); size > smallCap {
		t.Fatalf("the cache holds %d bytes, over its cap of %d", size, smallCap)
	}
}

func TestLeastRecentlyUsedGoesFirst(t *testing.T) {
	clock := newClock()
	opts := Options{Dir: t.TempDir(), MaxBytes: smallCap, Now: clock.now}
	const valueSize, bodySize, rounds = 8 << 10, 40 << 10, 50
	for round := range rounds {
		s := open(t, opts)
		c := s.Scope("token")
		if round == 0 {
			c.Put("hot", content("hot", valueSize), 24*time.Hour)
		}
		if !has(t, c, "hot", valueSize) || !fetch(t, c, "hot", bodySize) && round > 0 {
			t.Fatalf("an entry in constant use was evicted by round %d", round)
		}
		key := fmt.Sprint(round)
		c.Put(key, content(key, valueSize), 24*time.Hour)
		fetch(t, s.Scope(""), key, bodySize)
		settle(t, s)
		expectWithinCap(t, opts.Dir)
		clock.advance(touchEvery + time.Second)
	}
	s := open(t, opts)
	for round, want := range map[int]bool{0: false, 10: false, rounds - 5: true, rounds - 1: true} {
		key := fmt.Sprint(round)
		value, body := has(t, s.Scope("token"), key, valueSize), exists(s.Scope("").keyPath(key, bodyExt))
		if value != want || body != want {
			t.Errorf("round %d: value kept %v, body kept %v; want %v", round, value, body, want)
		}
	}
}

func TestCapCountsShardsOfEveryCredential(t *testing.T) {
	clock := newClock()
	s := open(t, Options{MaxBytes: smallCap, Now: clock.now})
	const credentials = 12
	for n := range credentials {
		for i := range 20 {
			key := fmt.Sprint(i)
			s.Scope(fmt.Sprint(n)).Put(key, content(key, 2000), time.Hour)
		}
		settle(t, s)
		expectWithinCap(t, s.dir)
		clock.advance(time.Second)
	}
	if exists(s.Scope("0").path("")) || !has(t, s.Scope(fmt.Sprint(credentials-1)), "0", 2000) {
		t.Error("the first credential's data should be gone and the last one's kept")
	}
}

func TestBodyNearTheCapIsKept(t *testing.T) {
	c := open(t, Options{MaxBytes: smallCap}).Scope("")
	fetch(t, c, "k", smallCap-2*blockSize)
	settle(t, c.store)
	if !fetch(t, c, "k", smallCap-2*blockSize) {
		t.Error("the body was evicted at once")
	}
}

func TestValueBeyondTheCapReplacesTheOldOne(t *testing.T) {
	s := open(t, Options{MaxBytes: smallCap})
	s.Scope("").Put("k", content("k", 10), time.Hour)
	settle(t, s)
	s.Scope("").Put("k", content("k", smallCap), time.Hour)
	settle(t, s)
	if has(t, s.Scope(""), "k", smallCap) {
		t.Error("a value beyond the cap was stored")
	}
}

func TestHurriedSweepEnforcesALoweredCap(t *testing.T) {
	dir := t.TempDir()
	roomy := open(t, Options{Dir: dir})
	for i := range 100 {
		roomy.Scope("").Put(fmt.Sprint(i), make([]byte, 20<<10), time.Hour)
	}
	settle(t, roomy)
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	open(t, Options{Dir: dir, MaxBytes: smallCap}).sweep(ended)
	expectWithinCap(t, dir)
}

func TestIdleDataExpires(t *testing.T) {
	clock := newClock()
	s := open(t, Options{Now: clock.now})
	retired, active := s.Scope("retired"), s.Scope("active")
	retired.Put("small", nil, 365*24*time.Hour)
	retired.Put("large", make([]byte, largeValue), time.Minute)
	fetch(t, retired, "idle", 10)
	fetch(t, active, "read", 10)
	settle(t, s)

	clock.advance(maxIdle - time.Hour)
	fetch(t, active, "read", 10)
	clock.advance(time.Hour)
	fetch(t, active, "sets off the sweep", 10)
	settle(t, s)
	if exists(retired.path("")) || !fetch(t, active, "read", 10) {
		t.Error("the retired directory should be gone and the body in use kept")
	}
}

func TestSweepRemovesOnlyOrphans(t *testing.T) {
	s := open(t, Options{})
	c := s.Scope("")
	lock, err := tryDownloadLock(c.slotStem("running", 0))
	check(t, err)
	defer lock.release()
	wantKept := map[string]bool{
		lock.stem + partExt:               true,
		c.slotStem("killed", 0) + partExt: false,
		c.slotStem("killed", 0) + lockExt: false,
		c.slotStem("bare", 1) + partExt:   false,
		c.path("fresh" + tempExt):         true,
		c.path("old" + tempExt):           false,
	}
	for path := range wantKept {
		writeFile(t, path, []byte("x"))
	}
	markUsed(c.path("old"+tempExt), time.Now().Add(-time.Hour))
	s.sweep(t.Context())
	for path, want := range wantKept {
		if exists(path) != want {
			t.Errorf("%s kept: %v, want %v", path, !want, want)
		}
	}
}

func TestForeignFilesSurvive(t *testing.T) {
	root := t.TempDir()
	foreign := []string{"cache.db", "public/0.db", "cache-1a2b3c4d/x.body", "store-v2/public/0.db", "store-v1/notes/x.body", "store-v1/public/notes.txt"}
	for _, name := range foreign {
		writeFile(t, filepath.Join(root, name), content(name, smallCap/2))
		markUsed(filepath.Join(root, name), time.Now().Add(-2*maxIdle))
	}
	s := open(t, Options{Dir: root, MaxBytes: smallCap})
	// Making a link needs a privilege on Windows; without one the rest still applies.
	_ = os.Symlink(filepath.Join(root, "public"), s.Scope("linked").path(""))
	for i := range 5 {
		fetch(t, s.Scope(""), fmt.Sprint(i), smallCap/3)
	}
	settle(t, s)
	check(t, s.Clear(t.Context()))
	for _, name := range foreign {
		if string(readFile(t, filepath.Join(root, name))) != string(content(name, smallCap/2)) {
			t.Errorf("%s was changed", name)
		}
	}
}
