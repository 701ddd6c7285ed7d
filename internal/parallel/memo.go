package parallel

import "sync"

// Memo fetches each thing once, so that one part can start on what another will need.
type Memo[Key comparable, Value any] struct {
	mu      sync.Mutex
	fetches map[Key]func() Outcome[Value]
}

// Get returns what the first fetch for the key gave.
func (m *Memo[Key, Value]) Get(key Key, fetch func() (Value, error)) (Value, error) {
	m.mu.Lock()
	if m.fetches == nil {
		m.fetches = map[Key]func() Outcome[Value]{}
	}
	if m.fetches[key] == nil {
		m.fetches[key] = Once(func() (o Outcome[Value]) {
			o.Value, o.Err = fetch()
			return o
		})
	}
	once := m.fetches[key]
	m.mu.Unlock()
	outcome := once()
	return outcome.Value, outcome.Err
}

// Put stores a value that is at hand, unless the key has one.
func (m *Memo[Key, Value]) Put(key Key, value Value) {
	_, _ = m.Get(key, func() (Value, error) { return value, nil })
}

// Once is [sync.OnceValue] for work that makes requests. Its callers wait on a channel,
// since a wait on a mutex stops the clock of the tests in which a request hangs.
func Once[T any](work func() T) func() T {
	turn, once := make(chan struct{}, 1), sync.OnceValue(work)
	return func() T {
		turn <- struct{}{}
		defer func() { <-turn }()
		return once()
	}
}
