package diagnose

import "sync"

// memo fetches each thing once, so that one part can start on what another will need.
type memo[Key comparable, Value any] struct {
	mu      sync.Mutex
	fetches map[Key]func() (Value, error)
}

func (m *memo[Key, Value]) get(key Key, fetch func() (Value, error)) (Value, error) {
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
