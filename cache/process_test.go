package cache

import (
	"fmt"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	bolt "go.etcd.io/bbolt"
)

func TestSixteenProcessesDownloadOnce(t *testing.T) {
	const blocks, blockSize = 20, 1 << 20
	fill := func(w io.Writer) error {
		block := content("log", blockSize)
		for i := range blocks {
			block[0] = byte(i)
			if _, err := w.Write(block); err != nil {
				return err
			}
		}
		return nil
	}
	sum := crc32.NewIEEE()
	if asChild() {
		s := open(t, Options{Dir: childDir()})
		say("ready")
		awaitParent()
		fills := 0
		body, err := s.Scope("token").Body(t.Context(), "log", time.Hour, func(w io.Writer) error {
			fills++
			return fill(w)
		})
		check(t, err)
		defer body.Close()
		_, err = io.Copy(sum, body)
		check(t, err)
		say(fills, body.Hit, sum.Sum32())
		return
	}
	dir := t.TempDir()
	check(t, fill(sum))
	outcomes := map[string]int{}
	for _, c := range startTogether(t, 16, func(int) *child { return startChild(t, dir, "") }) {
		outcomes[c.hear()]++
		c.wait()
	}
	if outcomes[fmt.Sprint("1 false ", sum.Sum32())] != 1 || outcomes[fmt.Sprint("0 true ", sum.Sum32())] != 15 {
		t.Errorf("processes by fills, hit and checksum: %v", outcomes)
	}
}

func TestSixteenProcessesClaimOnce(t *testing.T) {
	const actions = 10
	if asChild() {
		s := open(t, Options{Dir: childDir()})
		say("ready")
		awaitParent()
		for action := range actions {
			say(wins(t, s, strconv.Itoa(action)))
		}
		return
	}
	dir := t.TempDir()
	var winners [actions]int
	for _, c := range startTogether(t, 16, func(int) *child { return startChild(t, dir, "") }) {
		for action := range actions {
			if c.hear() == "true" {
				winners[action]++
			}
		}
		c.wait()
	}
	for action, count := range winners {
		if count != 1 {
			t.Errorf("action %d had %d winners", action, count)
		}
	}
}

func TestShortLivedProcessesKeepTheCap(t *testing.T) {
	if asChild() {
		s := open(t, Options{Dir: childDir(), MaxBytes: smallCap})
		c := s.Scope(childArg())
		say("ready")
		awaitParent()
		fetch(t, c, "log", 100<<10)
		for i := range 4 {
			c.Put(strconv.Itoa(i), make([]byte, 10<<10), time.Hour)
		}
		return
	}
	dir := t.TempDir()
	for round := range 4 {
		start := func(i int) *child { return startChild(t, dir, fmt.Sprint(round, i)) }
		for _, c := range startTogether(t, 4, start) {
			c.wait()
		}
		expectWithinCap(t, dir)
	}
	if size := bytesUnder(t, dir); size < smallCap/4 {
		t.Errorf("eviction left only %d bytes", size)
	}
}

// churn writes values and bodies for ever, and says so once it has begun.
func churn(t *testing.T, s *Store) {
	c := s.Scope("")
	for i := 0; ; i++ {
		for _, size := range churnSizes {
			key := fmt.Sprint(size, "/", i%churnKeys)
			c.Put(key, content(key, size), time.Hour)
			has(t, c, key, size)
		}
		_ = s.flush(t.Context())
		key := fmt.Sprint("body/", i%churnKeys)
		check(t, c.Invalidate(t.Context(), key))
		fetch(t, c, key, largeValue)
		if i == 0 {
			say("writing")
		}
	}
}

const churnKeys = 5

var churnSizes = []int{100, 5000, 30000, largeValue}

func readChurn(t *testing.T, c *Scope) (hits int) {
	for i := range churnKeys {
		for _, size := range churnSizes {
			if has(t, c, fmt.Sprint(size, "/", i), size) {
				hits++
			}
		}
		fetch(t, c, fmt.Sprint("body/", i), largeValue)
	}
	return hits
}

func TestKilledAtRandom(t *testing.T) {
	if asChild() {
		churn(t, open(t, Options{Dir: childDir()}))
	}
	dir := t.TempDir()
	s := open(t, Options{Dir: dir})
	r := rand.New(rand.NewPCG(1, 0))
	for range 15 {
		c := startChild(t, dir, "")
		c.expect("writing")
		time.Sleep(time.Duration(r.IntN(20_000)) * time.Microsecond)
		c.kill()
		// Only the large value that was being replaced may be missing.
		if hits := readChurn(t, s.Scope("")); hits < len(churnSizes)-1 {
			t.Fatalf("only %d values survived", hits)
		}
	}
}

// holdTransaction is a child that stops inside a write to key's shard.
func holdTransaction(t *testing.T, c *Scope, key string) {
	sh := c.shardFor(key)
	release, err := sh.lane.lock.acquire(t.Context(), exclusive, time.Minute)
	check(t, err)
	defer release()
	check(t, sh.updateLocked([]span{keySpan(key)}, func(bucket *bolt.Bucket) error {
		check(t, bucket.Put([]byte(key), []byte("uncommitted")))
		say("holding")
		awaitParent()
		return errUnchanged
	}))
}

func TestKilledInsideATransaction(t *testing.T) {
	if asChild() {
		holdTransaction(t, open(t, Options{Dir: childDir()}).Scope(""), "k")
		return
	}
	dir := t.TempDir()
	s := open(t, Options{Dir: dir})
	s.Scope("").Put("k", content("k", 10), time.Hour)
	settle(t, s)
	c := startChild(t, dir, "")
	c.expect("holding")
	c.kill()
	if !has(t, s.Scope(""), "k", 10) {
		t.Error("the committed value was lost")
	}
}

func TestKilledDownloader(t *testing.T) {
	const size = 1 << 20
	if asChild() {
		downloadInHalves(t, open(t, Options{Dir: childDir()}), "log", size)
		return
	}
	dir := t.TempDir()
	s := open(t, Options{Dir: dir})
	s.waits.silence = time.Hour // a death must not need the timeout
	c := startChild(t, dir, "")
	c.expect("halfway")
	time.AfterFunc(30*time.Millisecond, func() { _ = c.cmd.Process.Kill() })
	if fetch(t, s.Scope(""), "log", size) || !fetch(t, s.Scope(""), "log", size) {
		t.Error("the waiter should download the body itself, once")
	}
}

func TestClearWhileOthersWrite(t *testing.T) {
	if asChild() {
		churn(t, open(t, Options{Dir: childDir()}))
	}
	dir := t.TempDir()
	s := open(t, Options{Dir: dir})
	writers := []*child{startChild(t, dir, ""), startChild(t, dir, "")}
	for _, c := range writers {
		c.expect("writing")
	}
	for range 20 {
		check(t, s.Clear(t.Context()))
		eventually(t, "the writers store again", func() bool { return readChurn(t, s.Scope("")) > 0 })
	}
	for _, c := range writers {
		_ = c.cmd.Process.Kill()
		for c.stdout.Scan() {
			t.Errorf("a writer failed: %s", c.stdout.Text())
		}
	}
}

// The damage is done in a child, since a failure could be a fatal error.
func TestDamagedShards(t *testing.T) {
	if !asChild() {
		startChild(t, "", "").wait()
		return
	}
	c := open(t, Options{}).Scope("")
	keys := keysOfShard(c, 30)
	intact := fillShard(t, c, keys)
	eachDamage(t, 12, func(t *testing.T, damage func([]byte) []byte) {
		useDamagedShard(t, c, keys, damage(append([]byte(nil), intact...)))
		c.Put(keys[0], content(keys[0], shardValueSize), time.Hour)
		settle(t, c.store)
		if !has(t, c, keys[0], shardValueSize) {
			t.Error("the shard did not heal")
		}
	})
}
