//go:build unix

package valkey

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hlx-ci/hlx/cache"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/replicas"
	"github.com/hlx-ci/hlx/internal/valkey/valkeytest"
)

// counted counts the reads that reach a server, and holds its writes until they are let go.
type counted struct {
	*Server
	reads atomic.Int64
	letGo chan struct{}
}

func (c *counted) State(ctx context.Context, scope string) replicas.State {
	c.reads.Add(1)
	return c.Server.State(ctx, scope)
}

func (c *counted) Get(ctx context.Context, at replicas.Place) ([]byte, time.Duration) {
	c.reads.Add(1)
	return c.Server.Get(ctx, at)
}

func (c *counted) Put(at replicas.Place, value []byte, lifetime time.Duration, isRefresh bool) {
	<-c.letGo
	c.Server.Put(at, value, lifetime, isRefresh)
}

func TestACallAsksOnceAndWaitsForItsWritesAtItsEnd(t *testing.T) {
	v, other, _ := pair(t)
	start := time.Now().Add(-time.Minute)
	var passed atomic.Int64
	a := open(t, v.Address, cache.Options{Now: func() time.Time { return start.Add(time.Duration(passed.Load())) }})
	server := &counted{Server: a.server, letGo: make(chan struct{})}
	replicas.Join(a.store, server)
	readAll := func(ctx context.Context) (values string, asked int64) {
		for i := range 5 {
			entry, _ := a.store.Scope("token").Get(ctx, fmt.Sprint("answer", i))
			values += string(entry.Value)
		}
		return values, server.reads.Swap(0)
	}
	wantOfACall := func(want string, wantAsked int64) context.Context {
		t.Helper()
		ctx, _ := replicas.Begin(t.Context())
		values, asked := readAll(ctx)
		expect.Equal(t, fmt.Sprint(values, " ", asked), fmt.Sprint(want, " ", wantAsked))
		return ctx
	}

	ctx, end := replicas.Begin(t.Context())
	for i := range 50 {
		scope := a.store.Scope("token")
		replicas.Bind(ctx, scope)
		scope.Put(fmt.Sprint("answer", i%5), fmt.Append(nil, i/5), time.Hour)
	}
	expect.Equal(t, server.reads.Swap(0), 1)
	close(server.letGo)
	end()
	expect.Equal(t, other.get("token", "answer0")+other.get("token", "answer4"), "99")
	wantOfACall("99999", 1)

	passed.Add(int64(time.Minute))
	other.refresh("token", "answer2", "new")
	wantOfACall("99new99", 6)
	watching := wantOfACall("99new99", 1)

	expect.Equal(t, other.store.Clear(t.Context()), nil)
	wantOfACall("", 6)
	passed.Add(int64(time.Minute))
	values, asked := readAll(watching)
	expect.Equal(t, fmt.Sprint(values, asked), "6")
}

func TestARestartRefusesClaimsOnlyWhereTheEarlierRunIsKnown(t *testing.T) {
	v, command, running := pair(t)
	expect.Equal(t, command.claim(), true)
	command.store.Close()
	running.awaitUse()
	expect.Equal(t, os.RemoveAll(running.dir), nil)
	v.Kill()
	v.Restart()
	running.awaitUse()
	for _, r := range []*replica{running, open(t, v.Address, cache.Options{Dir: command.dir})} {
		won, until, err := r.server.Claim(t.Context(), "trigger", time.Hour)
		expect.Error(t, err, replicas.ErrRestarted)
		expect.Equal(t, []bool{won, until.After(time.Now())}, []bool{false, true})
		expect.Has(t, fmt.Sprint(r.server.Check(t.Context())), "triggers are refused for another")
	}
	valkeytest.Await(t, "a window has passed", func() bool {
		won, _, _ := running.server.Claim(t.Context(), "brief", time.Millisecond)
		return won
	})
	expect.Equal(t, open(t, v.Address, cache.Options{}).claim(), true)
	expect.Equal(t, open(t, valkeytest.Start(t).Address, cache.Options{Dir: command.dir}).claim(), true)
}

func TestValuesMakeRoomWithoutEvictingACooldown(t *testing.T) {
	v, a, b := pair(t)
	v.Do("CONFIG", "SET", "maxmemory", "12mb", "maxmemory-policy", "volatile-lru")
	expect.Has(t, fmt.Sprint(b.server.Check(t.Context())), "noeviction")
	v.Do("CONFIG", "SET", "maxmemory-policy", "noeviction")
	expect.Equal(t, len(expect.Must(b.server.Check(t.Context()))), 0)
	expect.Equal(t, a.claim(), true)
	a.store.Close()
	for i := range 200 {
		at := replicas.Place{Key: fmt.Sprint(i)}
		b.server.Put(at, make([]byte, 100<<10), time.Hour, false)
		value, _ := b.server.Get(t.Context(), at)
		expect.Equal(t, len(value), 100<<10)
	}
	expect.Equal(t, b.claim(), false)
}

func TestTheDocumentedACLIsEnoughAndEachCommandIsChecked(t *testing.T) {
	v, _, _ := pair(t)
	rules := regexp.MustCompile(`ACL SETUSER hlx on >PASSWORD (.*)`).FindStringSubmatch(expect.Content("../../docs/server.md"))[1]
	as := func(change string) *Server {
		v.Do(strings.Fields("ACL SETUSER hlx reset on >tulip " + rules + " " + change)...)
		s := expect.Must(New("redis://hlx:tulip@"+v.Address+"/1", slog.New(slog.DiscardHandler)))
		t.Cleanup(s.Close)
		return s
	}
	s, at := as(""), replicas.Place{Scope: "public"}
	expect.Must(s.Check(t.Context()))
	won, _, err := s.Claim(t.Context(), "trigger", time.Minute)
	s.Put(at, []byte("shared"), time.Hour, true)
	value, _ := s.Get(t.Context(), at)
	got := fmt.Sprintln(won, err, string(value), s.State(t.Context(), at.Scope).Answered, s.Release(t.Context(), "trigger"), s.Clear(t.Context(), at.Scope))
	expect.Equal(t, got, "true <nil> shared true <nil> <nil>\n")
	s.Close()
	for change, want := range map[string]string{"-time": "run TIME,", "-get -info": "run GET, INFO,", "resetchannels": "PUBLISH, SUBSCRIBE", "-evalsha": "run scripts"} {
		_, err := as(change).Check(t.Context())
		expect.Has(t, fmt.Sprint(err), want)
	}
}
