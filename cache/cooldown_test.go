package cache

import (
	"errors"
	"path/filepath"
	"testing"
	"time"
)

func wins(t testing.TB, s *Store, action string) bool {
	t.Helper()
	won, _, err := s.Claim(t.Context(), action, 2*time.Minute)
	check(t, err)
	return won
}

func TestOnlyTheWinnerReleases(t *testing.T) {
	opts := Options{Dir: t.TempDir(), Now: newClock().now}
	winner, loser := open(t, opts), open(t, opts)
	if !wins(t, winner, "act") {
		t.Fatal("the first claim lost")
	}
	check(t, errors.Join(loser.Release(t.Context(), "act"), loser.Clear(t.Context())))
	if wins(t, loser, "act") {
		t.Fatal("another Store ended the cooldown")
	}
	check(t, winner.Release(t.Context(), "act"))
	if !wins(t, loser, "act") {
		t.Error("the cooldown outlived its release")
	}
}

func TestClaimNeedsAWindow(t *testing.T) {
	if won, _, err := open(t, Options{}).Claim(t.Context(), "act", 0); won || err == nil {
		t.Errorf("Claim = %v, %v", won, err)
	}
}

func TestCooldownAfterClockIsSetBack(t *testing.T) {
	clock := newClock()
	s := open(t, Options{Now: clock.now})
	wins(t, s, "act")
	clock.advance(-365 * 24 * time.Hour)
	if wins(t, s, "act") {
		t.Error("the cooldown lapsed")
	}
	clock.advance(2 * time.Minute)
	if !wins(t, s, "act") {
		t.Error("the cooldown outlasts its window")
	}
}

func TestDamagedCooldownsRefuseForOneWindow(t *testing.T) {
	eachDamage(t, 2, func(t *testing.T, damage func([]byte) []byte) {
		clock := newClock()
		s := open(t, Options{Now: clock.now})
		wins(t, s, "act")
		path := filepath.Join(s.dir, cooldownsName)
		writeFile(t, path, damage(readFile(t, path)))
		safe := clock.now().Add(2 * time.Minute)
		for range 2 {
			won, until, err := s.Claim(t.Context(), "act", 2*time.Minute)
			if won || !until.Equal(safe) || !errors.Is(err, ErrUnavailable) {
				t.Fatalf("Claim = %v, %v, %v", won, until, err)
			}
			clock.advance(time.Minute)
		}
		if !wins(t, s, "act") {
			t.Error("still refused after one window")
		}
	})
}
