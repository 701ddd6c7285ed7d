// Package replicas describes the server that replicas have in common, so that
// the packages that use one link no client for it.
package replicas

import (
	"context"
	"errors"
	"io"
	"strings"
	"time"
)

// Everyone stands for all scopes. A scope is the name of a credential's directory.
const Everyone = "everyone"

// Server is such a server. While it is down, State, Get, Put and Mark return at once.
type Server interface {
	// Attach gives it a folder for what it must remember, and a way to delete
	// a scope from this machine when another has cleared it.
	Attach(dir string, forget func(scope string))
	Close()

	State(ctx context.Context, scope string) State
	// Get returns a value, or nil, and what is left of its lifetime.
	Get(ctx context.Context, at Place) (value []byte, left time.Duration)
	// Put with a lifetime of 0 removes the value.
	Put(at Place, value []byte, lifetime time.Duration, isRefresh bool)
	// Clear starts a new generation. If it fails, it is tried again later.
	Clear(ctx context.Context, scope string) error

	// Claim and Release are those of cache.Store, among all replicas. Beside
	// [ErrRestarted], until is when claims are granted again.
	Claim(ctx context.Context, action string, window time.Duration) (won bool, until time.Time, err error)
	Release(ctx context.Context, action string) error

	// SetMark notes that an event has just happened.
	SetMark(ctx context.Context, event string, lifetime time.Duration)
	// Mark returns a text that is new each time the event happens, or "" if it has
	// not happened lately. An outage may hide one, so each has a mark of its own.
	Mark(ctx context.Context, event string) string
}

// TriggerWindow is how long a trigger's cooldown lasts.
const TriggerWindow = 2 * time.Minute

// ErrRestarted refuses a claim for which an empty server is no proof.
var ErrRestarted = errors.New("the replicas' Valkey has restarted, and may have lost a cooldown")

// State is what a replica must know of a scope before it trusts its own disk.
type State struct {
	// Generation names what the scope holds now. It changes when the scope is
	// cleared, and when the server may have lost a record of that.
	Generation string
	// Refresh changes when a refresh stores a value. It is "" if none has lately.
	Refresh  string
	Answered bool
}

// Place is where a value is. None of its parts holds a secret.
type Place struct{ Scope, Generation, Key string }

// Package cache sets these, in place of exporting methods that only hlx
// can use. The store is a *cache.Store.
var (
	// Join makes a store that has not been used yet share with a server, which it then closes.
	Join func(store io.Closer, server Server)
	// Of returns the store's server, or nil.
	Of func(store io.Closer) Server
	// Bind makes a *cache.Scope part of the context's [Call], as a read would. Put has no context to tell it.
	Bind func(ctx context.Context, scope interface{ Clear(context.Context) error })
)

// The kinds of value that are shared differently from an answer. A key's second word is its kind.
const (
	// Fact is a note that may be about this machine's files, such as that a log is fresh.
	Fact = "fact"
	// Common starts a Fact that holds on every machine, and so is shared.
	Common = "common "
	// Derived is what was found in a log, and saves a far larger download.
	Derived = "derived"
)

// MaxSize returns how large the key's value may be and still be shared, or 0 if it never is.
func MaxSize(key string) int {
	_, rest, _ := strings.Cut(key, " ")
	switch kind, name, _ := strings.Cut(rest, " "); {
	case kind == Fact && !strings.HasPrefix(name, Common):
		return 0
	case kind == Derived:
		return 4 << 20
	}
	return 256 << 10
}
