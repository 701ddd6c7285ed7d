package valkey

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"strconv"
	"strings"
	"time"

	valkeygo "github.com/valkey-io/valkey-go"

	"github.com/hlx-ci/hlx/internal/replicas"
)

// heldKey is a cooldown or a mark of this process. Until it expires it is written
// again at each heartbeat, so that it survives an outage and a restart of Valkey.
type heldKey struct {
	key   string
	until time.Time
	step  step
}

// step is what is to be done with a held key next.
type step string

const (
	replace step = "replace" // write it over any other value
	restore step = "restore" // write it if it is missing
	release step = "release" // delete it if it still has this value
)

var settleScript = valkeygo.NewLuaScript(`
local current = redis.call('GET', KEYS[1])
if ARGV[1] == 'release' then
	if current == ARGV[2] then redis.call('DEL', KEYS[1]) end
elseif ARGV[1] == 'replace' or not current then
	redis.call('SET', KEYS[1], ARGV[2], 'PX', ARGV[3])
end
return 0`)

// A Valkey that was suspended runs the commands that waited for it. The deadline
// keeps it from granting a claim whose trigger has been refused in the meantime.
// It answers with the cooldown, or with nothing if it may not grant one or is no longer the run that was probed.
var claimScript = valkeygo.NewLuaScript(`
if tonumber(redis.call('TIME')[1]) > tonumber(ARGV[3]) then return redis.error_reply('LATE claim') end
if ARGV[4] == 'true' and string.find(redis.call('INFO', 'server'), ARGV[5], 1, true) then
	redis.call('SET', KEYS[1], ARGV[1], 'NX', 'PX', ARGV[2])
end
return redis.call('GET', KEYS[1]) or ''`)

func hash(name string) string {
	sum := sha256.Sum256([]byte(name))
	return hex.EncodeToString(sum[:16])
}

func hashedKey(kind, name string) string { return prefix + kind + ":" + hash(name) }

// Claim implements [replicas.Server]. A cooldown's value is its end and a random text.
func (s *Server) Claim(ctx context.Context, action string, window time.Duration) (won bool, until time.Time, err error) {
	s.Start()
	found, err := s.probe(ctx, actionWait)
	if err == nil {
		err = s.settle(ctx, actionWait)
	}
	if err != nil {
		return false, until, err
	}
	key, until := hashedKey("cooldown", action), time.Now().Add(window)
	own := until.UTC().Format(time.RFC3339Nano) + " " + rand.Text()
	doubt := found.doubt(window)
	var holder string
	err = s.send(context.WithoutCancel(ctx), actionWait, func(ctx context.Context, c valkeygo.Client) (err error) {
		deadline := strconv.FormatInt(found.now+int64(actionWait.Seconds()), 10)
		args := []string{own, millisecondsText(window), deadline, strconv.FormatBool(doubt == 0), found.runID}
		holder, err = claimScript.Exec(ctx, c, []string{key}, args).ToString()
		return err
	})
	if err != nil {
		s.hold(own, heldKey{key, until, release}) // only the answer may have been lost
		return false, time.Time{}, err
	}
	if holder == "" {
		return false, time.Now().Add(cmp.Or(doubt, window)), replicas.ErrRestarted
	}
	if holder == own {
		s.hold(own, heldKey{key, until, restore})
		return true, until, nil
	}
	end, _, _ := strings.Cut(holder, " ")
	until, err = time.Parse(time.RFC3339Nano, end)
	return false, until, err
}

// Release implements [replicas.Server]. If it fails, it is tried again for as long as this process runs.
func (s *Server) Release(ctx context.Context, action string) error {
	key := hashedKey("cooldown", action)
	s.mu.Lock()
	for value, h := range s.held {
		if h.key == key {
			s.held[value] = heldKey{key, h.until, release}
		}
	}
	s.mu.Unlock()
	return s.settle(ctx, actionWait)
}

// SetMark implements [replicas.Server].
func (s *Server) SetMark(ctx context.Context, event string, lifetime time.Duration) {
	s.Start()
	key := hashedKey("mark", event)
	s.mu.Lock()
	maps.DeleteFunc(s.held, func(_ string, h heldKey) bool { return h.key == key })
	s.held[rand.Text()] = heldKey{key, time.Now().Add(lifetime), replace}
	if s.outage != "" {
		s.outage = rand.Text() // it stands in for the mark
	}
	s.mu.Unlock()
	s.fail(s.settle(context.WithoutCancel(ctx), actionWait))
}

// Mark implements [replicas.Server].
func (s *Server) Mark(ctx context.Context, event string) string {
	var mark string
	if s.try(ctx, func(ctx context.Context, c valkeygo.Client) (err error) {
		mark, err = c.Do(ctx, c.B().Get().Key(hashedKey("mark", event)).Build()).ToString()
		return ignoreAbsent(err)
	}) {
		return mark
	}
	if outage := s.currentOutage(); outage != "" {
		return outage
	}
	return rand.Text() // the outage has just ended
}

func (s *Server) hold(value string, h heldKey) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.held[value] = h
}

// settle sends what Valkey is owed. One caller does so at a time, so that no key is restored after its release.
func (s *Server) settle(ctx context.Context, wait time.Duration) error {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-time.After(wait):
		return errSilent
	case <-ctx.Done():
		return ctx.Err()
	}
	if err := s.sendHeldKeys(ctx, wait); err != nil {
		return err
	}
	return s.sendOwedClears(ctx, wait)
}

func (s *Server) sendHeldKeys(ctx context.Context, wait time.Duration) error {
	s.mu.Lock()
	maps.DeleteFunc(s.held, func(_ string, h heldKey) bool { return time.Now().After(h.until) })
	held := maps.Clone(s.held)
	s.mu.Unlock()
	if len(held) == 0 {
		return nil
	}
	var calls []valkeygo.LuaExec
	for value, h := range held {
		calls = append(calls, valkeygo.LuaExec{Keys: []string{h.key}, Args: []string{string(h.step), value, millisecondsText(time.Until(h.until))}})
	}
	err := s.send(ctx, wait, func(ctx context.Context, c valkeygo.Client) error {
		for _, answer := range settleScript.ExecMulti(ctx, c, calls...) {
			if err := answer.Error(); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for value, h := range held {
		if h.step == release {
			delete(s.held, value)
		} else if s.held[value] == h {
			s.held[value] = heldKey{h.key, h.until, restore}
		}
	}
	return nil
}
