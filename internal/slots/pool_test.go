package slots

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/hlx-ci/hlx/internal/caller"
	"github.com/hlx-ci/hlx/internal/expect"
)

func as(ctx context.Context, id string) context.Context {
	return caller.With(ctx, caller.Remote{ID: id})
}

// hold asks for n slots, and keeps those that it gets until the context ends.
func hold(ctx context.Context, p *Pool, n int) *atomic.Int64 {
	got := new(atomic.Int64)
	for range n {
		go func() {
			if release, err := p.Take(ctx); err == nil {
				got.Add(1)
				<-ctx.Done()
				release()
			}
		}()
	}
	synctest.Wait()
	return got
}

func TestEachCallerGetsItsShareBesideStalledOnes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := NewPool("Svc", "api", 16, 64)
		ctx, cancel := context.WithCancel(t.Context())
		var got []int64
		for _, id := range "abcdefghij" {
			got = append(got, hold(as(ctx, string(id)), p, 40).Load())
		}
		expect.Equal(t, got, []int64{16, 16, 16, 16, 12, 10, 9, 8, 7, 6})
		cancel()
		synctest.Wait()
		expect.Equal(t, []int{p.inUse, len(p.held), len(p.queue)}, []int{0, 0, 0})
	})
}

func TestFreedSlotsGoToWhoeverHoldsFewest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := NewPool("Svc", "api", 4, 8)
		leaving, leave := context.WithCancel(t.Context())
		hold(as(leaving, "first"), p, 4)
		early, late := hold(as(t.Context(), "early"), p, 9), hold(as(t.Context(), "late"), p, 9)
		expect.Equal(t, []int64{early.Load(), late.Load()}, []int64{4, 2})
		leave()
		synctest.Wait()
		expect.Equal(t, []int64{early.Load(), late.Load()}, []int64{4, 4})
	})
}

func TestSharedWorkTakesASlotFromAnyMembersShare(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, parties := NewPool("Svc", "api", 2, 8), &Parties{}
		busy := as(t.Context(), "busy")
		hold(busy, p, 2)
		work, leaveBusy := parties.Join(busy, "log")
		got := hold(work, p, 1)
		expect.Equal(t, got.Load(), 0)
		_, leaveIdle := parties.Join(as(t.Context(), "idle"), "log")
		synctest.Wait()
		expect.Equal(t, got.Load(), 1)
		leaveIdle()
		leaveBusy()
		expect.Equal(t, len(parties.byKey), 0)
	})
}
