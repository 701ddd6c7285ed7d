package cache

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

const cooldownsName = "cooldowns"

// cooldowns is stored whole under one checksum, so that no damage can make a
// single claim vanish unnoticed.
type cooldowns struct {
	Claims map[string]claim `json:"claims"` // by the action's digest
	// Damaged is when the claims were last found unreadable.
	Damaged time.Time `json:"damaged,omitzero"`

	changed bool
}

type claim struct {
	Owner   string    `json:"owner"`
	Claimed time.Time `json:"claimed"`
	Until   time.Time `json:"until"`
}

// Claim asks for the right to perform action, which is granted at most once in
// a window among all processes and credentials. It returns when the cooldown
// ends, whoever won. Claim before acting: a won claim is already on disk.
//
// Claim fails closed, with an error that matches [ErrUnavailable], if it cannot
// record the claim, and for one window after it finds the record damaged.
func (s *Store) Claim(ctx context.Context, action string, window time.Duration) (won bool, until time.Time, err error) {
	if window <= 0 {
		return false, time.Time{}, fmt.Errorf("cache: the cooldown window is %v; it must be positive", window)
	}
	var refusal error
	err = s.updateCooldowns(ctx, func(all *cooldowns, now time.Time) {
		if held, ok := all.Claims[digest(action)]; ok {
			until = held.Until
		} else if safe := all.Damaged.Add(window); now.Before(safe) {
			until = safe
			refusal = fmt.Errorf("the record of recent actions was damaged; try again after %s", safe.Format(time.RFC3339))
		} else {
			won, until = true, now.Add(window)
			all.Claims[digest(action)] = claim{Owner: s.id, Claimed: now, Until: until}
			all.changed = true
		}
	})
	if err != nil {
		return false, time.Time{}, unavailable(err)
	}
	return won, until, unavailable(refusal)
}

// Release ends a cooldown early, for an action that certainly did not happen.
// It does nothing unless this Store won the current claim.
func (s *Store) Release(ctx context.Context, action string) error {
	return unavailable(s.updateCooldowns(ctx, func(all *cooldowns, _ time.Time) {
		if all.Claims[digest(action)].Owner == s.id {
			delete(all.Claims, digest(action))
			all.changed = true
		}
	}))
}

func (s *Store) updateCooldowns(ctx context.Context, change func(all *cooldowns, now time.Time)) error {
	if s.dirErr != nil {
		return s.dirErr
	}
	release, err := s.cooldownLock.acquire(ctx, exclusive, s.waits.claim)
	if err != nil {
		return err
	}
	defer release()

	now := s.now().UTC()
	path := filepath.Join(s.dir, cooldownsName)
	all, err := readCooldowns(path)
	if errors.Is(err, errDamaged) {
		s.report("claim", fmt.Errorf("%s: %w", path, err))
		all = &cooldowns{Claims: map[string]claim{}, Damaged: now, changed: true}
	} else if err != nil {
		return err
	}
	all.advanceTo(now)
	change(all, now)
	if !all.changed {
		return nil
	}
	value, err := json.Marshal(all)
	if err != nil {
		return err
	}
	return replaceDurably(path, newRecord(cooldownsName, value, now, 0).appendTo(nil))
}

// advanceTo drops the claims that have ended. If the clock was set back, what
// lies in the future restarts now, so it neither lapses nor lasts for years.
func (all *cooldowns) advanceTo(now time.Time) {
	if all.Damaged.After(now) {
		all.Damaged, all.changed = now, true
	}
	for action, c := range all.Claims {
		if c.Claimed.After(now) {
			all.Claims[action] = claim{Owner: c.Owner, Claimed: now, Until: now.Add(c.Until.Sub(c.Claimed))}
			all.changed = true
		} else if !now.Before(c.Until) {
			delete(all.Claims, action)
		}
	}
}

func readCooldowns(path string) (*cooldowns, error) {
	b, err := os.ReadFile(path)
	if isAbsent(err) {
		return &cooldowns{Claims: map[string]claim{}}, nil
	} else if err != nil {
		return nil, err
	}
	var all cooldowns
	r, err := decodeRecord(b)
	if err != nil || r.key != cooldownsName || json.Unmarshal(r.value, &all) != nil || all.Claims == nil {
		return nil, errDamaged
	}
	return &all, nil
}

func replaceDurably(path string, content []byte) error {
	temp := path + tempExt
	file, err := createFile(temp)
	if err != nil {
		return err
	}
	defer os.Remove(temp)
	_, err = file.Write(content)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Rename(temp, path); err != nil {
		return err
	}
	// Not every system can sync a directory.
	if dir, err := os.Open(filepath.Dir(path)); err == nil {
		_ = dir.Sync()
		_ = dir.Close()
	}
	return nil
}
