package cache

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func expectNoFiles(t *testing.T, c *Scope) {
	t.Helper()
	files, err := c.files()
	check(t, err)
	for _, info := range files {
		t.Errorf("%s was left behind", info.Name())
	}
}

func TestFailedFillStoresNothing(t *testing.T) {
	c := open(t, Options{}).Scope("")
	failure := errors.New("connection reset")
	_, err := c.Body(t.Context(), "k", time.Hour, func(w io.Writer) error {
		_, _ = w.Write([]byte("half"))
		return failure
	})
	if err != failure {
		t.Errorf("Body: %v", err)
	}
	expectNoFiles(t, c)
}

func TestPanicInFillReleasesTheKey(t *testing.T) {
	c := open(t, Options{}).Scope("")
	defer func() {
		if recover() == nil {
			t.Error("the panic was swallowed")
		}
		expectNoFiles(t, c)
	}()
	_, _ = c.Body(t.Context(), "k", time.Hour, func(io.Writer) error { panic("fill") })
}

func TestBodyBeyondTheCap(t *testing.T) {
	for name, result := range map[string]error{"fill hides the error": nil, "fill replaces the error": io.ErrClosedPipe} {
		t.Run(name, func(t *testing.T) {
			c := open(t, Options{MaxBytes: 1 << 20}).Scope("")
			_, err := c.Body(t.Context(), "k", time.Hour, func(w io.Writer) error {
				for range 3 {
					_, _ = w.Write(make([]byte, 400<<10))
				}
				return result
			})
			if !errors.Is(err, ErrUnavailable) {
				t.Errorf("Body: %v", err)
			}
			expectNoFiles(t, c)
		})
	}
}

func TestRemovalDuringDownload(t *testing.T) {
	for name, removeData := range map[string]func(*Scope) error{
		"invalidate": func(c *Scope) error { return c.Invalidate(t.Context(), "k") },
		"clear":      func(c *Scope) error { return c.store.Clear(t.Context()) },
		"by hand":    func(c *Scope) error { return os.Remove(c.slotStem("k", 0) + partExt) },
	} {
		t.Run(name, func(t *testing.T) {
			c := open(t, Options{}).Scope("")
			body, err := c.Body(t.Context(), "k", time.Hour, func(w io.Writer) error {
				return errors.Join(writeAll([]byte("out"))(w), removeData(c), writeAll([]byte("dated"))(w))
			})
			check(t, err)
			if got := string(readBody(t, body)); got != "outdated" {
				t.Errorf("the downloader got %q", got)
			}
			if fetch(t, c, "k", 10) {
				t.Error("the body was stored")
			}
		})
	}
}

func TestOpenBodySurvivesClear(t *testing.T) {
	s := open(t, Options{})
	fetch(t, s.Scope(""), "k", 1000)
	body, err := s.Scope("").Body(t.Context(), "k", time.Hour, nil)
	check(t, errors.Join(err, s.Clear(t.Context())))
	if !bytes.Equal(readBody(t, body), content("k", 1000)) {
		t.Error("wrong bytes")
	}
}

func TestBodyCutWhileOpenIsAnError(t *testing.T) {
	c := open(t, Options{}).Scope("")
	body, err := c.Body(t.Context(), "k", time.Hour, writeAll(content("k", 1000)))
	check(t, err)
	defer body.Close()
	check(t, os.Truncate(c.keyPath("k", bodyExt), 500))
	if _, err := io.ReadAll(body); !errors.Is(err, ErrUnavailable) {
		t.Errorf("reading: %v", err)
	}
}

func TestWaitersOutlastASlowDownload(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := open(t, Options{})
		s.waits.silence = time.Second
		c := s.Scope("")
		var fills, hits atomic.Int32
		fill := func(w io.Writer) error {
			fills.Add(1)
			time.Sleep(3 * s.waits.silence)
			return writeAll([]byte("late"))(w)
		}
		var callers sync.WaitGroup
		for range 4 {
			callers.Go(func() {
				body, err := c.Body(t.Context(), "k", time.Hour, fill)
				if err != nil {
					t.Error(err)
					return
				}
				defer body.Close()
				if body.Hit {
					hits.Add(1)
				}
			})
		}
		synctest.Wait()
		impatient, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := c.Body(impatient, "k", time.Hour, fill); err != context.DeadlineExceeded {
			t.Errorf("a waiter whose context ended got %v", err)
		}
		callers.Wait()
		if fills.Load() != 1 || hits.Load() != 3 {
			t.Errorf("%d fills and %d hits, want 1 and 3", fills.Load(), hits.Load())
		}
	})
}

func TestWaiterGivesUpWhenEverySlotIsSilent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := open(t, Options{})
		s.waits.silence = time.Second
		c := s.Scope("")
		for slot := range maxSlots {
			lock, err := tryDownloadLock(c.slotStem("k", slot))
			check(t, err)
			defer lock.release()
		}
		if _, err := c.Body(t.Context(), "k", time.Hour, nil); !errors.Is(err, ErrUnavailable) {
			t.Errorf("Body: %v", err)
		}
	})
}
