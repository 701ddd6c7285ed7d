//go:build unix

package valkey

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hlx-ci/hlx/cache"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/replicas"
	"github.com/hlx-ci/hlx/internal/valkey/valkeytest"
)

// replica is one process's store and connection.
type replica struct {
	t       *testing.T
	store   *cache.Store
	server  *Server
	dir     string
	logPath string
}

func open(t *testing.T, address string, opts cache.Options) *replica {
	if opts.Dir == "" {
		opts.Dir = t.TempDir()
	}
	log := expect.Must(os.Create(filepath.Join(t.TempDir(), "log")))
	r := &replica{t: t, dir: opts.Dir, logPath: log.Name(), store: expect.Must(cache.Open(&opts))}
	r.server = expect.Must(New(valkeytest.URL(address), slog.New(slog.NewTextHandler(log, nil))))
	replicas.Join(r.store, r.server)
	t.Cleanup(func() { r.store.Close(); log.Close() })
	return r
}

func pair(t *testing.T) (v *valkeytest.Server, a, b *replica) {
	t.Parallel()
	v = valkeytest.Start(t)
	return v, open(t, v.Address, cache.Options{}), open(t, v.Address, cache.Options{})
}

func (r *replica) put(token, key, value string) {
	r.store.Scope(token).Put(key, []byte(value), time.Hour)
}

func (r *replica) refresh(token, key, value string) {
	scope := r.store.Scope(token)
	replicas.Bind(cache.WithRefresh(r.t.Context()), scope)
	scope.Put(key, []byte(value), time.Hour)
}

func (r *replica) get(token, key string) string {
	entry, _ := r.store.Scope(token).Get(r.t.Context(), key)
	return string(entry.Value)
}

// body returns the stored body, or else stores and returns this one.
func (r *replica) body(token, fresh string) string {
	body := expect.Must(r.store.Scope(token).Body(r.t.Context(), "log", time.Hour, func(w io.Writer) error {
		_, err := io.WriteString(w, fresh)
		return err
	}))
	defer body.Close()
	return string(expect.Must(io.ReadAll(body)))
}

func (r *replica) awaitUse() {
	r.t.Helper()
	valkeytest.Await(r.t, "Valkey is in use", func() bool {
		return r.server.State(r.t.Context(), "public").Answered
	})
}

func (r *replica) claim() bool {
	won, _, err := r.server.Claim(r.t.Context(), "trigger", time.Minute)
	if err != nil {
		r.t.Fatal(err)
	}
	return won
}

func TestSmallValuesAreSharedWithinACredential(t *testing.T) {
	v, a, b := pair(t)
	large := strings.Repeat("x", 300<<10)
	a.put("first-token", "answer", "small")
	a.put("first-token", "grown", "small")
	a.put("first-token", "grown", large)
	a.put("first-token", "base derived log", large)
	a.put("first-token", "base fact fresh", "yes")
	a.body("first-token", "a whole log")

	expect.Equal(t, b.get("first-token", "answer"), "small")
	expect.Equal(t, len(b.get("first-token", "base derived log")), len(large))
	expect.Equal(t, len(a.get("first-token", "grown")), len(large))
	expect.Equal(t, b.get("first-token", "grown")+b.get("first-token", "base fact fresh"), "")
	expect.Equal(t, b.get("second-token", "answer")+b.get("", "answer"), "")
	expect.Equal(t, expect.Must(a.store.Scope("first-token").Keys(t.Context(), "base fact")), []string{"base fact fresh"})
	expect.Lacks(t, v.Contents(), "first-token", "a whole log", "answer")
}

func TestARefreshSkipsValkeyAndReachesTheOthers(t *testing.T) {
	v, _, b := pair(t)
	ahead := open(t, v.Address, cache.Options{Now: func() time.Time { return time.Now().Add(time.Minute) }})
	ahead.put("token", "answer", "old")
	_, found := b.store.Scope("token").Get(cache.WithRefresh(t.Context()), "answer")
	expect.Equal(t, found, false)

	ctx, trace := cache.WithTrace(t.Context())
	entry, _ := b.store.Scope("token").Get(ctx, "answer")
	_, cached := trace.Fetched()
	expect.Equal(t, fmt.Sprint(string(entry.Value), " ", cached), "old true")

	valkeytest.Await(t, "the newer value wins over the copy on disk", func() bool {
		b.refresh("token", "answer", "new")
		return ahead.get("token", "answer") == "new"
	})
}

func TestACacheThatIsOffSharesOnlyClears(t *testing.T) {
	v, a, _ := pair(t)
	off := open(t, v.Address, cache.Options{Disabled: true})
	a.put("token", "answer", "shared")
	off.put("token", "other", "not stored")
	expect.Equal(t, off.get("token", "answer")+a.get("token", "other"), "")
	expect.Equal(t, off.store.Clear(t.Context()), nil)
	expect.Equal(t, a.get("token", "answer"), "")
}

func TestAClearReachesEveryDisk(t *testing.T) {
	v, a, b := pair(t)
	b.put("token", "answer", "cleared")
	b.put("other", "answer", "kept")
	b.body("token", "cleared")
	underWay := b.store.Scope("token")
	underWay.Get(t.Context(), "late")
	expect.Equal(t, a.claim(), true)

	expect.Equal(t, a.store.Scope("token").Clear(t.Context()), nil)
	expect.Lacks(t, v.Contents(), "cleared")
	underWay.Put("late", []byte("fetched before the clear"), time.Hour)
	expect.Equal(t, b.get("token", "answer")+b.get("token", "late"), "")
	expect.Equal(t, b.body("token", "new"), "new")
	expect.Equal(t, b.get("other", "answer"), "kept")

	expect.Equal(t, a.store.Clear(t.Context()), nil)
	expect.Equal(t, b.get("other", "answer"), "")
	expect.Equal(t, b.claim(), false)
}

func TestAnIdleReplicaDeletesWhatAnotherClears(t *testing.T) {
	v, a, b := pair(t)
	b.body("token", "cleared")
	valkeytest.Await(t, "it listens", func() bool { return len(expect.Must(v.Do("PUBSUB", "CHANNELS").ToArray())) > 0 })
	expect.Equal(t, a.store.Scope("token").Clear(t.Context()), nil)
	valkeytest.Await(t, "its disk is empty", func() bool { return expect.Must(b.store.Status(t.Context())).Entries == 0 })
	v.Kill()
	expect.Equal(t, b.body("token", "new"), "new")
}

func TestAClearOutlastsARestart(t *testing.T) {
	for _, snapshot := range []bool{false, true} {
		t.Run(fmt.Sprint("snapshot=", snapshot), func(t *testing.T) {
			v, a, b := pair(t)
			b.put("token", "answer", "cleared")
			b.body("token", "cleared")
			b.store.Close() // so that it does not hear of the clear
			if snapshot {
				v.Do("SAVE")
			}
			expect.Equal(t, a.store.Scope("token").Clear(t.Context()), nil)
			v.Kill()
			v.Restart()
			b = open(t, v.Address, cache.Options{Dir: b.dir})
			expect.Equal(t, b.get("token", "answer")+b.body("token", "new"), "new")
		})
	}
}

func TestAClearInAnOutageIsSentByTheNextProcess(t *testing.T) {
	v, a, b := pair(t)
	a.put("token", "answer", "cleared")
	b.body("token", "cleared")
	a.store.Close()
	cutOff := open(t, relay(t, v.Address, func() bool { return false }), cache.Options{Dir: a.dir})
	expect.Equal(t, cutOff.get("token", "answer"), "cleared")
	expect.Has(t, fmt.Sprint(cutOff.store.Scope("token").Clear(t.Context())), "cleared on this machine", "once Valkey is back")
	expect.Equal(t, cutOff.get("token", "answer"), "")
	cutOff.store.Close()

	a = open(t, v.Address, cache.Options{Dir: a.dir})
	expect.Equal(t, a.get("token", "answer")+b.get("token", "answer")+b.body("token", "new"), "new")
	a.put("token", "answer", "kept")
	expect.Equal(t, open(t, v.Address, cache.Options{Dir: a.dir}).get("token", "answer"), "kept")
}

// relay stands before a server. It calls pass before it hands on each answer, and hangs up on false.
func relay(t *testing.T, address string, pass func() bool) string {
	listener := expect.Must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { listener.Close() })
	serve := func(client net.Conn) {
		defer client.Close()
		server, err := net.Dial("tcp", address)
		if err != nil {
			return
		}
		go func() { io.Copy(server, client); server.Close() }()
		for buffer := make([]byte, 64<<10); err == nil; {
			var n int
			if n, err = server.Read(buffer); !pass() {
				return
			}
			client.Write(buffer[:n])
		}
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go serve(client)
		}
	}()
	return listener.Addr().String()
}

func TestReadsGoOnThroughAnOutage(t *testing.T) {
	for _, kind := range []string{"killed", "paused", "slow", "full"} {
		for _, atStart := range []bool{false, true} {
			t.Run(fmt.Sprint(kind, ",atStart=", atStart), func(t *testing.T) {
				v, other, _ := pair(t)
				var delay atomic.Int64
				address := relay(t, v.Address, func() bool { time.Sleep(time.Duration(delay.Load())); return true })
				outage := map[string][2]func(){
					"killed": {v.Kill, v.Restart},
					"paused": {v.Pause, v.Resume},
					"slow":   {func() { delay.Store(int64(2 * slowAnswer)) }, func() { delay.Store(0) }},
					"full":   {func() { v.Do("CONFIG", "SET", "maxmemory", "1") }, func() { v.Do("CONFIG", "SET", "maxmemory", "0") }},
				}[kind]
				other.put("token", "answer", "copied")
				r := open(t, address, cache.Options{})
				expect.Equal(t, r.get("token", "answer"), "copied")
				if atStart {
					r.store.Close()
					r = open(t, address, cache.Options{Dir: r.dir})
				}

				outage[0]()
				// With a wait for each read, this would outlast the limit of `go test`.
				for i := range 600 {
					r.put("token", "count", fmt.Sprint(i))
					expect.Equal(t, r.get("token", "answer")+r.get("token", "count"), fmt.Sprint("copied", i))
				}
				if _, err := r.server.Check(t.Context()); err == nil {
					t.Error("the check passes")
				}
				expect.Equal(t, strings.Count(expect.Content(r.logPath), "level=WARN"), 1)

				outage[1]()
				r.awaitUse()
				other.awaitUse()
				r.put("token", "later", "shared")
				expect.Equal(t, other.get("token", "later"), "shared")
			})
		}
	}
}

func TestACallerWhoLeavesStartsNoOutage(t *testing.T) {
	v, a, _ := pair(t)
	a.awaitUse()
	v.Pause()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for range 20 {
		a.server.State(ctx, "public")
	}
	v.Resume()
	expect.Equal(t, a.server.currentOutage(), "")
}

func TestOnlyItsOwnerReleasesACooldown(t *testing.T) {
	v, a, b := pair(t)
	expect.Equal(t, []bool{a.claim(), a.claim(), b.claim()}, []bool{true, false, false})
	expect.Has(t, v.Contents(), "cooldown")
	expect.Equal(t, b.server.Release(t.Context(), "trigger"), nil)
	expect.Equal(t, b.claim(), false)
	expect.Equal(t, a.server.Release(t.Context(), "trigger"), nil)
	expect.Equal(t, []bool{b.claim(), a.claim()}, []bool{true, false})
}

func TestCooldownsAndMarksAreRestoredAfterARestart(t *testing.T) {
	v, a, b := pair(t)
	expect.Equal(t, b.server.Mark(t.Context(), "trigger"), "")
	expect.Equal(t, a.claim(), true)
	a.server.SetMark(t.Context(), "trigger", time.Minute)
	mark := b.server.Mark(t.Context(), "trigger")
	v.Kill()
	if inOutage := b.server.Mark(t.Context(), "trigger"); mark == "" || inOutage == "" || inOutage == mark {
		t.Errorf("the mark was %q, and is %q in the outage", mark, inOutage)
	}
	v.Restart()
	a.awaitUse()
	valkeytest.Await(t, "the mark is back", func() bool { return b.server.Mark(t.Context(), "trigger") == mark })
	expect.Equal(t, b.claim(), false)
}

func TestARefusedClaimLeavesNoCooldown(t *testing.T) {
	t.Run("paused", func(t *testing.T) {
		v, a, b := pair(t)
		a.awaitUse()
		v.Pause()
		_, _, err := a.server.Claim(t.Context(), "trigger", time.Minute)
		expect.Error(t, err, errSilent)
		a.store.Close()
		v.Resume()
		expect.Equal(t, b.claim(), true)
	})
	t.Run("answer lost", func(t *testing.T) {
		v, _, b := pair(t)
		var lost atomic.Bool
		a := open(t, relay(t, v.Address, func() bool { return lost.Load() || !strings.Contains(v.Contents(), "cooldown") }), cache.Options{})
		if _, _, err := a.server.Claim(t.Context(), "trigger", time.Hour); err == nil {
			t.Fatal("the claim was answered")
		}
		lost.Store(true)
		valkeytest.Await(t, "it is released", b.claim)
	})
}

func TestCheckSaysWhatIsWrongWithoutThePassword(t *testing.T) {
	v, _, _ := pair(t)
	web := httptest.NewServer(http.NotFoundHandler())
	defer web.Close()
	quoting := expect.Must(net.Listen("tcp", "127.0.0.1:0"))
	defer quoting.Close()
	go func() {
		for conn, err := quoting.Accept(); err == nil; conn, err = quoting.Accept() {
			conn.Read(make([]byte, 4096))
			io.WriteString(conn, strings.Repeat("-ERR what is '"+valkeytest.Password+"'\r\n", 3))
			conn.Close()
		}
	}()
	v.Do("ACL", "SETUSER", "reader", "on", ">tulip", "~*", "+@read", "+@connection")
	for url, want := range map[string]string{
		"redis://" + v.Address:                       "wants a password",
		"redis://:tulip@" + v.Address:                "refused the user or the password",
		"redis://reader:tulip@" + v.Address:          "does not let this user",
		valkeytest.URL(v.Address) + "/99":            "database number",
		valkeytest.URL(web.Listener.Addr().String()): "something else answered",
		valkeytest.URL(quoting.Addr().String()):      "Valkey",
	} {
		s := expect.Must(New(url, slog.New(slog.DiscardHandler)))
		said := fmt.Sprint(s.Check(t.Context()))
		s.Close()
		expect.Has(t, said, want)
		expect.Lacks(t, said, "tulip")
	}
}

// BenchmarkGet reads a value of 2 KB that is on disk and in a Valkey on loopback.
func BenchmarkGet(b *testing.B) {
	store := expect.Must(cache.Open(&cache.Options{Dir: b.TempDir()}))
	defer store.Close()
	replicas.Join(store, expect.Must(New(valkeytest.URL(valkeytest.Start(b).Address), slog.Default())))
	store.Scope("token").Put("answer", make([]byte, 2<<10), time.Hour)
	for b.Loop() {
		if _, ok := store.Scope("token").Get(b.Context(), "answer"); !ok {
			b.Fatal("a miss")
		}
	}
}
