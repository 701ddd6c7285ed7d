package valkey

import (
	"context"
	"crypto/rand"
	"strconv"
	"strings"
	"time"

	valkeygo "github.com/valkey-io/valkey-go"

	"github.com/hlx-ci/hlx/internal/replicas"
)

// generationLifetime starts again with each day's first use.
const generationLifetime = 8 * 24 * time.Hour

// A generation is made of a random text for everyone, one for the scope, and the id of
// Valkey's process. So a key that is deleted, evicted or expired gives a new one, and so
// does a restart from a snapshot that is older than the last clear.
var generationScript = valkeygo.NewLuaScript(`
local parts = string.match(redis.call('INFO', 'server'), 'run_id:(%x+)') or ''
for _, key in ipairs({KEYS[1], KEYS[2]}) do
	local left = redis.call('PTTL', key)
	if left == -2 then
		redis.call('SET', key, ARGV[1], 'PX', ARGV[2])
	elseif left < ARGV[2] - 86400000 then
		redis.call('PEXPIRE', key, ARGV[2])
	end
	parts = parts .. redis.call('GET', key)
end
return string.sub(redis.sha1hex(parts), 1, 20) .. ' ' .. (redis.call('GET', KEYS[3]) or '')`)

func generationKey(scope string) string { return prefix + "generation:" + scope }

func refreshKey(scope string) string { return prefix + "refresh:" + scope }

const valuePrefix = prefix + "value:"

func valueKey(at replicas.Place) string {
	return valuePrefix + at.Scope + ":" + at.Generation + ":" + at.Key
}

// milliseconds is at least 1, the least lifetime that Valkey takes.
func milliseconds(d time.Duration) int64 { return max(d.Milliseconds(), 1) }

func millisecondsText(d time.Duration) string { return strconv.FormatInt(milliseconds(d), 10) }

// State implements [replicas.Server].
func (s *Server) State(ctx context.Context, scope string) replicas.State {
	var answer string
	if !s.try(ctx, func(ctx context.Context, c valkeygo.Client) (err error) {
		keys := []string{generationKey(replicas.Everyone), generationKey(scope), refreshKey(scope)}
		answer, err = generationScript.Exec(ctx, c, keys, []string{rand.Text(), millisecondsText(generationLifetime)}).ToString()
		return err
	}) {
		return replicas.State{}
	}
	generation, refresh, _ := strings.Cut(answer, " ")
	return replicas.State{Generation: generation, Refresh: refresh, Answered: true}
}

// Get implements [replicas.Server].
func (s *Server) Get(ctx context.Context, at replicas.Place) ([]byte, time.Duration) {
	var value []byte
	var left int64
	if !s.try(ctx, func(ctx context.Context, c valkeygo.Client) (err error) {
		// In this order, a value that is replaced in between seems older and not younger.
		answers := c.DoMulti(ctx, c.B().Pttl().Key(valueKey(at)).Build(), c.B().Get().Key(valueKey(at)).Build())
		if left, err = answers[0].AsInt64(); err == nil {
			value, err = answers[1].AsBytes()
		}
		return ignoreAbsent(err)
	}) {
		return nil, 0
	}
	return value, time.Duration(left) * time.Millisecond
}

// Valkey's own eviction would not spare the cooldowns. So once it is three quarters
// full, each value makes room for itself by deleting other values at random.
var putScript = valkeygo.NewLuaScript(`
local memory = redis.call('INFO', 'memory')
local used, limit = tonumber(string.match(memory, 'used_memory:(%d+)')), tonumber(string.match(memory, 'maxmemory:(%d+)')) or 0
local owed = 0
if used < limit and used > limit * 0.75 then owed = 2 * (#ARGV[1] + 200) end
for _ = 1, 1000 do
	local key = owed > 0 and redis.call('RANDOMKEY')
	if not key then break end
	if string.sub(key, 1, #ARGV[3]) == ARGV[3] then
		owed = owed - #(redis.call('GET', key) or '') - 200
		redis.call('DEL', key)
	end
end
return redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])`)

// Put implements [replicas.Server].
func (s *Server) Put(at replicas.Place, value []byte, lifetime time.Duration, isRefresh bool) {
	s.try(context.Background(), func(ctx context.Context, c valkeygo.Client) error {
		if lifetime <= 0 {
			return c.Do(ctx, c.B().Unlink().Key(valueKey(at)).Build()).Error()
		}
		err := putScript.Exec(ctx, c, []string{valueKey(at)}, []string{valkeygo.BinaryString(value), millisecondsText(lifetime), valuePrefix}).Error()
		if err != nil || !isRefresh {
			return err
		}
		return c.Do(ctx, c.B().Set().Key(refreshKey(at.Scope)).Value(rand.Text()).Px(generationLifetime).Build()).Error()
	})
}

func ignoreAbsent(err error) error {
	if valkeygo.IsValkeyNil(err) {
		return nil
	}
	return err
}
