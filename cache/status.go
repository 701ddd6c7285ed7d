package cache

import (
	"context"
	"io/fs"
	"path/filepath"
	"time"
)

// Status describes the data of all credentials together.
type Status struct {
	// Location is the Store's own subfolder of the cache root.
	Location string `json:"location"`
	// SizeBytes includes expired data that has not been swept yet.
	SizeBytes int64 `json:"sizeBytes"`
	MaxBytes  int64 `json:"maxBytes"`
	// Entries counts the values and bodies that are live and can be read now.
	Entries int `json:"entries"`
	// Oldest and Newest are when those entries were stored.
	Oldest  time.Time `json:"oldest,omitzero"`
	Newest  time.Time `json:"newest,omitzero"`
	Enabled bool      `json:"enabled"`
}

// Status writes out this Store's queue and measures the cache. Its cost grows
// with the number of entries.
func (s *Store) Status(ctx context.Context) (*Status, error) {
	_ = s.flush(ctx) // what cannot be written is rightly not counted
	scopes, err := s.scopes()
	if err != nil {
		return nil, unavailable(err)
	}
	status := &Status{Location: s.dir, MaxBytes: s.maxBytes, Enabled: !s.disabled}
	for _, c := range scopes {
		files, err := c.files()
		if err != nil {
			return nil, unavailable(err)
		}
		for _, info := range files {
			if ctx.Err() == nil {
				s.report("status", status.addFile(ctx, c, info))
			}
		}
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return status, nil
}

func (st *Status) addFile(ctx context.Context, c *Scope, info fs.FileInfo) error {
	st.SizeBytes += info.Size()
	now := c.store.now()
	if sh, ok := c.shardNamed(info.Name()); ok {
		return sh.scan(ctx, "", func(r row) {
			if r.liveAt(now, r.used) {
				st.addEntry(r.stored)
			}
		})
	}
	if ext := filepath.Ext(info.Name()); ext != valueExt && ext != bodyExt {
		return nil
	}
	h, err := peekHeader(c.path(info.Name()), info)
	if h.liveAt(now, info.ModTime()) {
		st.addEntry(h.stored)
	}
	return ignoreAbsent(err)
}

func (st *Status) addEntry(stored time.Time) {
	if st.Entries == 0 || stored.Before(st.Oldest) {
		st.Oldest = stored.UTC()
	}
	if st.Entries == 0 || stored.After(st.Newest) {
		st.Newest = stored.UTC()
	}
	st.Entries++
}
