package cache

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	// tempLifetime is far longer than writing a value or compacting a shard takes.
	tempLifetime = 10 * time.Minute
	// Shards shrink by about what was planned, so eviction may need another round.
	maxSweepRounds = 4
)

// candidate is something to evict: a row if it has a key, otherwise a whole file.
type candidate struct {
	used time.Time
	size int64
	file *surveyedFile
	key  string
}

type surveyedFile struct {
	path  string
	info  fs.FileInfo
	shard shard
}

// survey is what is left once everything dead has been removed.
type survey struct {
	store      *Store
	size       int64
	candidates []candidate
}

// sweep removes what is dead, then the least recently used. Once ctx ends it
// no longer looks inside shards, but it still brings the cache under the cap.
func (s *Store) sweep(ctx context.Context) {
	for range maxSweepRounds {
		before := s.usage()
		v := &survey{store: s}
		scopes, err := s.scopes()
		s.report("sweep", err)
		for _, c := range scopes {
			v.addScope(ctx, c)
		}
		freed := v.evict(ctx)
		s.setUsage(v.size-freed, before)
		for _, c := range scopes {
			c.removeIfEmpty()
		}
		if len(v.candidates) == 0 || v.size-freed <= s.highWater() {
			return
		}
	}
}

func (v *survey) addScope(ctx context.Context, c *Scope) {
	files, err := c.files()
	v.store.report("sweep", err)
	for _, info := range files {
		f := &surveyedFile{path: c.path(info.Name()), info: info}
		var isShard bool
		f.shard, isShard = c.shardNamed(info.Name())
		switch ext := filepath.Ext(f.path); {
		case isShard:
			v.addShard(ctx, f)
		case ext == valueExt || ext == bodyExt:
			v.addRecordFile(ctx, f)
		case ext == partExt || ext == lockExt:
			if !removeAbandoned(strings.TrimSuffix(f.path, ext)) {
				v.size += diskSize(info.Size())
			}
		case ext == tempExt:
			if time.Since(info.ModTime()).Abs() < tempLifetime || removeIfSame(f.path, info) != nil {
				v.size += diskSize(info.Size())
			}
		}
	}
}

func (v *survey) addWhole(f *surveyedFile) {
	if v.store.now().Sub(f.info.ModTime()) >= maxIdle && removeIfSame(f.path, f.info) == nil {
		return
	}
	size := diskSize(f.info.Size())
	v.size += size
	v.candidates = append(v.candidates, candidate{used: f.info.ModTime(), size: size, file: f})
}

func (v *survey) addRecordFile(ctx context.Context, f *surveyedFile) {
	if ctx.Err() == nil {
		h, err := peekHeader(f.path, f.info)
		dead := errors.Is(err, errDamaged) || err == nil && !h.liveAt(v.store.now(), f.info.ModTime())
		if isAbsent(err) || dead && removeIfSame(f.path, f.info) == nil {
			return
		}
	}
	v.addWhole(f)
}

func peekHeader(path string, info fs.FileInfo) (header, error) {
	file, h, err := openHeader(path, info)
	if err != nil {
		return header{}, err
	}
	return h, file.Close()
}

func (v *survey) addShard(ctx context.Context, f *surveyedFile) {
	isLive := func(r row) bool { return r.liveAt(v.store.now(), r.used) }
	var rows []candidate
	var liveBytes, deadBytes int64
	err := f.shard.scan(ctx, "", func(r row) {
		if isLive(r) {
			rows = append(rows, candidate{used: r.used, size: r.recordSize(), file: f, key: r.key})
			liveBytes += r.recordSize()
		} else {
			deadBytes += r.recordSize()
		}
	})
	// Rewriting is dear, so it waits until a fair part of the shard is waste.
	bloated := f.info.Size() > 2*emptyShardSize+8*liveBytes
	if err == nil && (deadBytes >= liveBytes/8 || bloated) {
		err = f.shard.compact(ctx, isLive)
	}
	v.store.report("sweep", err)
	size := diskSize(f.shard.size())
	switch {
	case size == 0:
	case err != nil || len(rows) == 0:
		v.addWhole(f)
	default:
		// Rows share the file's size. Its fixed part is freed only with the last row.
		slices.SortFunc(rows, byUse)
		fixed := min(size, emptyShardSize)
		scale := float64(size-fixed) / float64(liveBytes)
		for i := range rows {
			rows[i].size = int64(float64(rows[i].size) * scale)
		}
		rows[len(rows)-1].size += fixed
		v.size += size
		v.candidates = append(v.candidates, rows...)
	}
}

func byUse(a, b candidate) int { return a.used.Compare(b.used) }

// evict removes the least recently used and returns the bytes that it freed.
func (v *survey) evict(ctx context.Context) (freed int64) {
	s := v.store
	slices.SortStableFunc(v.candidates, byUse)
	rowsByFile := map[*surveyedFile]map[string]time.Time{}
	remaining := v.size
	for i, c := range v.candidates {
		// The newest entry may use the whole cap: others are likely waiting for it.
		if remaining <= s.lowWater() || i == len(v.candidates)-1 && remaining <= s.maxBytes {
			break
		}
		if c.key != "" {
			if rowsByFile[c.file] == nil {
				rowsByFile[c.file] = map[string]time.Time{}
			}
			rowsByFile[c.file][c.key] = c.used
		} else if err := removeIfSame(c.file.path, c.file.info); err != nil {
			s.report("sweep", err)
			continue
		} else {
			freed += c.size
		}
		remaining -= c.size
	}
	for f, evicted := range rowsByFile {
		freed += s.evictRows(ctx, f.shard, evicted)
	}
	return freed
}

// evictRows spares a row that was used again after the survey.
func (s *Store) evictRows(ctx context.Context, sh shard, lastUsed map[string]time.Time) (freed int64) {
	before := sh.size()
	s.report("sweep", sh.compact(ctx, func(r row) bool {
		return r.liveAt(s.now(), r.used) && !r.used.Equal(lastUsed[r.key])
	}))
	return max(0, before-sh.size())
}
