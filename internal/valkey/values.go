package valkey

import (
	"context"
	"crypto/rand"
	"strconv"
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
local info = redis.pcall('INFO', 'server')
local parts = type(info) == 'string' and string.match(info, 'run_id:(%x+)') or ''
for _, key in ipairs(KEYS) do
	local left = redis.call('PTTL', key)
	if left == -2 then
		redis.call('SET', key, ARGV[1], 'PX', ARGV[2])
	elseif left < ARGV[2] - 86400000 then
		redis.call('PEXPIRE', key, ARGV[2])
	end
	parts = parts .. redis.call('GET', key)
end
return string.sub(redis.sha1hex(parts), 1, 20)`)

func generationKey(scope string) string { return prefix + "generation:" + scope }

const valuePrefix = prefix + "value:"

func valueKey(at replicas.Place) string {
	return valuePrefix + at.Scope + ":" + at.Generation + ":" + at.Key
}

// milliseconds is at least 1, the least lifetime that Valkey takes.
func milliseconds(d time.Duration) int64 { return max(d.Milliseconds(), 1) }

func millisecondsText(d time.Duration) string { return strconv.FormatInt(milliseconds(d), 10) }

// Generation implements [replicas.Server].
func (s *Server) Generation(ctx context.Context, scope string) (string, bool) {
	var name string
	if !s.try(ctx, func(ctx context.Context, c valkeygo.Client) (err error) {
		keys := []string{generationKey(replicas.Everyone), generationKey(scope)}
		name, err = generationScript.Exec(ctx, c, keys, []string{rand.Text(), millisecondsText(generationLifetime)}).ToString()
		return err
	}) {
		return "", false
	}
	return name, true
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

// Put implements [replicas.Server].
func (s *Server) Put(at replicas.Place, value []byte, lifetime time.Duration) {
	s.try(context.Background(), func(ctx context.Context, c valkeygo.Client) error {
		if lifetime <= 0 {
			return c.Do(ctx, c.B().Unlink().Key(valueKey(at)).Build()).Error()
		}
		return c.Do(ctx, c.B().Set().Key(valueKey(at)).Value(valkeygo.BinaryString(value)).PxMilliseconds(milliseconds(lifetime)).Build()).Error()
	})
}

func ignoreAbsent(err error) error {
	if valkeygo.IsValkeyNil(err) {
		return nil
	}
	return err
}
