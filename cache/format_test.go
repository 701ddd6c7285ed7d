package cache

import (
	"bytes"
	"os"
	"slices"
	"testing"
	"time"
)

// TestOpensFormat1 reads a cache that format 1 wrote. Every release must pass
// it unchanged: never regenerate the fixture.
func TestOpensFormat1(t *testing.T) {
	dir := t.TempDir()
	check(t, os.CopyFS(dir, os.DirFS("testdata/format1")))
	written := time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	s := open(t, Options{Dir: dir, Now: func() time.Time { return written.Add(time.Minute) }})
	s.sweep(t.Context())
	public, private := s.Scope(""), s.Scope("token")

	for _, want := range []struct {
		scope *Scope
		key   string
		value []byte
	}{
		{public, "job/1", []byte("passed")},
		{private, "job/1", []byte("failed")},
		{private, "large", bytes.Repeat([]byte("x"), 65537)},
	} {
		got, ok := want.scope.Get(t.Context(), want.key)
		if !ok || !bytes.Equal(got.Value, want.value) || !got.Stored.Equal(written) {
			t.Errorf("Get(%q) = %d bytes of %v, %v", want.key, len(got.Value), got.Stored, ok)
		}
	}
	// The public shard also holds a key that was invalidated.
	if keys, err := public.Keys(t.Context(), ""); err != nil || !slices.Equal(keys, []string{"job/1"}) {
		t.Errorf("Keys = %q, %v", keys, err)
	}
	body, err := private.Body(t.Context(), "log", time.Hour, writeAll(nil))
	check(t, err)
	if got := string(readBody(t, body)); got != "line 1\nline 2\n" || !body.Hit || !body.Stored.Equal(written) {
		t.Errorf("Body = %q, %+v", got, body)
	}
	won, until, err := s.Claim(t.Context(), "trigger", time.Hour)
	if won || err != nil || !until.Equal(written.Add(2*time.Minute)) {
		t.Errorf("Claim = %v, %v, %v", won, until, err)
	}
}
