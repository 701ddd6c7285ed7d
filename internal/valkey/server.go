// Package valkey is the [replicas.Server] of HLX_VALKEY_URL.
package valkey

import (
	"context"
	"crypto/rand"
	"log/slog"
	"sync"
	"time"

	valkeygo "github.com/valkey-io/valkey-go"
)

const (
	// readWait is the most that a read waits. The first that waits in vain starts an outage.
	readWait = time.Second
	// actionWait is for each step of a trigger or a clear, which try even in an outage.
	actionWait = 2 * time.Second
	// An outage also starts once every answer for slowSpell has taken over slowAnswer.
	slowAnswer, slowSpell = 100 * time.Millisecond, time.Second
	// heartbeat is how often a Valkey that is down is tried, and what it is owed is sent.
	heartbeat = 250 * time.Millisecond
	// warnEvery keeps a Valkey that comes and goes from filling the log.
	warnEvery = time.Minute

	// prefix starts every key. Its number changes with their format.
	prefix = "hlx:1:"
)

// Server is one process's connection. It connects at its first use.
type Server struct {
	options valkeygo.ClientOption
	logger  *slog.Logger
	id      string // tells this process's messages from the others'
	dir     string
	forget  func(scope string)

	life   context.Context
	end    context.CancelFunc
	client func() valkeygo.Client
	start  sync.Once
	tried  chan struct{}   // closed when it is first known whether Valkey is up
	turn   chan struct{}   // held while settling
	sent   map[string]bool // owed clears whose files could not be deleted; guarded by turn

	noteRun  sync.Once
	knownRun string

	mu        sync.Mutex
	outage    string // names the outage, or is "" if there is none
	warned    bool   // of this outage
	warnedAt  time.Time
	slowSince time.Time
	held      map[string]heldKey // by value
}

// New checks the URL, and makes no connection.
func New(url string, logger *slog.Logger) (*Server, error) {
	options, err := parseURL(url)
	if err != nil {
		return nil, err
	}
	options.ForceSingleClient, options.PipelineMultiplex, options.AlwaysPipelining = true, -1, true
	options.DisableCache, options.DisableRetry = true, true
	options.Dialer.Timeout, options.ConnWriteTimeout = actionWait, actionWait
	options.ReadBufferEachConn, options.WriteBufferEachConn = 64<<10, 64<<10
	s := &Server{
		options: options, logger: logger, id: rand.Text(),
		tried: make(chan struct{}), turn: make(chan struct{}, 1), sent: map[string]bool{}, held: map[string]heldKey{},
	}
	s.life, s.end = context.WithCancel(context.Background())
	s.client = sync.OnceValue(func() valkeygo.Client {
		// A single client is returned even if its dial fails, and dials again for each command.
		client, _ := valkeygo.NewClient(options)
		context.AfterFunc(s.life, client.Close)
		return client
	})
	return s, nil
}

// Address is the host and port.
func (s *Server) Address() string { return s.options.InitAddress[0] }

// Attach is called once, before any use.
func (s *Server) Attach(dir string, forget func(scope string)) { s.dir, s.forget = dir, forget }

// Close does not wait, since each call waits for its own writes.
func (s *Server) Close() { s.end() }

// Start connects in the background, if nothing has yet.
func (s *Server) Start() {
	s.start.Do(func() {
		go s.listen()
		go s.watch()
	})
}

// request is some commands. What it assigns may be read only if it has returned nil.
type request func(context.Context, valkeygo.Client) error

// send returns in time even where the client would not, as when its queue is full or it is dialling for another caller.
func (s *Server) send(ctx context.Context, wait time.Duration, r request) error {
	done := make(chan error, 1)
	go func() {
		// Not the caller's context, whose end could fail a dial that others share.
		limited, cancel := context.WithTimeout(s.life, wait)
		defer cancel()
		done <- r(limited, s.client())
	}()
	select {
	case err := <-done:
		if err != nil {
			return explain(err)
		}
		return nil
	case <-time.After(wait):
		return errSilent
	case <-ctx.Done():
		return ctx.Err()
	}
}
