package valkey

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	valkeygo "github.com/valkey-io/valkey-go"

	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/replicas"
)

// commands is all that hlx sends, in scripts too, with arguments that an ACL can judge.
func (s *Server) commands() []string {
	const key = prefix + "probe"
	return []string{
		"GET " + key, "SET " + key + " 0", "DEL " + key, "UNLINK " + key, "PTTL " + key, "PEXPIRE " + key + " 0",
		"SCAN 0", "RANDOMKEY", "TIME", "INFO", "EVAL 0 0", "EVALSHA 0 0", "SCRIPT LOAD 0",
		"PUBLISH " + s.channel() + " 0", "SUBSCRIBE " + s.channel(),
	}
}

// The probe writes, since a Valkey that is full or read-only still answers a ping.
// It is given a second key, which a cluster refuses. It answers in the form of INFO.
var probeScript = valkeygo.NewLuaScript(`
local denied = ''
for _, command in ipairs(redis.acl_check_cmd and ARGV or {}) do
	local words = {}
	for word in string.gmatch(command, '%S+') do table.insert(words, word) end
	local exists, allowed = pcall(redis.acl_check_cmd, unpack(words))
	if not (exists and allowed) then denied = denied .. words[1] .. ':denied\n' end
end
if denied ~= '' then return denied end
redis.call('SET', KEYS[1], '', 'PX', 1000)
return 'time:' .. redis.call('TIME')[1] .. '\n' .. redis.call('INFO', 'server') .. redis.call('INFO', 'memory')`)

// condition is what a probe has found.
type condition struct {
	now       int64 // Valkey's clock, in Unix seconds
	runID     string
	uptime    time.Duration // at least
	restarted bool          // this replica has known another run
	evicts    bool
}

func (s *Server) probe(ctx context.Context, wait time.Duration) (condition, error) {
	var answer string
	if err := s.send(ctx, wait, func(ctx context.Context, c valkeygo.Client) (err error) {
		answer, err = probeScript.Exec(ctx, c, []string{prefix + "probe", prefix + "other"}, s.commands()).ToString()
		return err
	}); err != nil {
		return condition{}, err
	}
	info := map[string]string{}
	for line := range strings.Lines(answer) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), ":")
		info[name] = value
	}
	var denied []string
	for _, command := range s.commands() {
		if name, _, _ := strings.Cut(command, " "); info[name] == "denied" {
			denied = append(denied, name)
		}
	}
	if denied != nil {
		return condition{}, fault.New(nil, "Valkey does not let this user run "+strings.Join(denied, ", ")+", which hlx needs for the keys and channels hlx:*")
	}
	number := func(name string) int64 {
		n, _ := strconv.ParseInt(info[name], 10, 64)
		return n
	}
	return condition{
		now: number("time"), runID: info["run_id"], restarted: s.firstRun(info["run_id"]) != info["run_id"],
		uptime: time.Duration(number("uptime_in_seconds")-1) * time.Second, // Valkey may round it up
		evicts: number("maxmemory") > 0 && info["maxmemory_policy"] != "noeviction",
	}, nil
}

// firstRun returns the first run of this Valkey that this process or its cache folder has known.
func (s *Server) firstRun(current string) string {
	s.noteRun.Do(func() {
		if s.knownRun = current; s.dir == "" {
			return
		}
		path := filepath.Join(s.dir, "valkey-"+hash(s.Address()))
		if noted, _ := os.ReadFile(path); len(noted) > 0 {
			s.knownRun = string(noted)
		} else if os.MkdirAll(s.dir, 0o700) == nil {
			_ = os.WriteFile(path, []byte(current), 0o600) // or else only this process remembers
		}
	})
	return s.knownRun
}

// doubt is how much longer a cooldown that a restart has lost could last.
func (c condition) doubt(window time.Duration) time.Duration {
	if !c.restarted {
		return 0
	}
	return max(window-c.uptime, 0)
}

// Check says why Valkey cannot be used, or else what its operator should know.
func (s *Server) Check(ctx context.Context) (warnings []string, err error) {
	// The first try pays for connecting, and a busy machine can delay any one of the others.
	for range 4 {
		began := time.Now()
		found, err := s.probe(ctx, actionWait)
		if err != nil {
			return nil, err
		}
		if time.Since(began) < slowAnswer {
			return found.warnings(), nil
		}
	}
	return nil, errSlow
}

func (c condition) warnings() (all []string) {
	if c.evicts {
		all = append(all, "When it is full it can evict a cooldown, and a trigger may then be sent twice. Set its maxmemory-policy to noeviction.")
	}
	if left := c.doubt(replicas.TriggerWindow); left > 0 {
		all = append(all, fmt.Sprintf("It has restarted and may have lost a cooldown, so triggers are refused for another %v.", left))
	}
	return all
}
