package parallel

import "sync"

// Memo fetches each thing once, so that one part can start on what another will need.
type Memo[Key comparable, Value any] struct {
	mu      sync.Mutex
	fetches map[Key]func() (Value, error)
}

// Get returns what the first fetch for the key gave.
func (m *Memo[Key, Value]) Get(key Key, fetch func() (Value, error)) (Value, error) {
	m.mu.Lock()
	if m.fetches == nil {
		m.fetches = map[Key]func() (Value, error){}
	}
	if m.fetches[key] == nil {
		m.fetches[key] = sync.OnceValues(fetch)
	}
	once := m.fetches[key]
	m.mu.Unlock()
	return once()
}

// Put stores a value that is at hand, unless the key has one.
func (m *Memo[Key, Value]) Put(key Key, value Value) {
	_, _ = m.Get(key, func() (Value, error) { return value, nil })
}
