package cache

import (
	"errors"
	"io"
	"testing"
	"time"
)

func TestRefreshServesOnlyWhatItStored(t *testing.T) {
	clock := newClock()
	c := open(t, Options{Now: clock.now}).Scope("")
	c.Put("job", []byte("old"), time.Hour)
	fetch(t, c, "log", 10)

	ctx := WithRefresh(t.Context())
	if entry, ok := c.Get(ctx, "job"); ok {
		t.Errorf("a refresh was served %q", entry.Value)
	}
	failure := errors.New("service down")
	if _, err := c.Body(ctx, "log", time.Hour, func(io.Writer) error { return failure }); err != failure {
		t.Errorf("Body = %v, want the fetch's own error", err)
	}
	if !fetch(t, c, "log", 10) {
		t.Error("a failed refresh lost the stored body")
	}

	clock.advance(time.Second)
	for _, wantHit := range []bool{false, true} {
		body, err := c.Body(ctx, "log", time.Hour, writeAll([]byte("new")))
		check(t, err)
		if got := readBody(t, body); string(got) != "new" || body.Hit != wantHit {
			t.Errorf("got %q with Hit %t, want the new body with Hit %t", got, body.Hit, wantHit)
		}
	}
}

func TestTraceTellsTheOldestHit(t *testing.T) {
	c := open(t, Options{}).Scope("")
	c.Put("first", []byte("1"), time.Hour)
	first, _ := c.Get(t.Context(), "first")
	fetch(t, c, "log", 10)
	eventually(t, "the clock moves on", func() bool { return time.Since(first.Stored) > time.Millisecond })

	ctx, trace := WithTrace(t.Context())
	c.Put("own", []byte("2"), time.Hour)
	c.Get(ctx, "own")
	c.Get(ctx, "absent")
	if _, cached := trace.Fetched(); cached {
		t.Error("what the call itself fetched counts as cached")
	}
	c.Get(ctx, "first")
	body, err := c.Body(ctx, "log", time.Hour, nil)
	check(t, err)
	readBody(t, body)
	if at, cached := trace.Fetched(); !cached || !at.Equal(first.Stored) {
		t.Errorf("Fetched = %v, %t; want %v from the cache", at, cached, first.Stored)
	}
}
