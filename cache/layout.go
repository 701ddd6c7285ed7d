package cache

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// These names and numbers are part of format 1.
const (
	formatDirName = "store-v1"
	publicScope   = "public"
	shardCount    = 8
	laneCount     = 32

	shardExt = ".db"
	valueExt = ".value"
	bodyExt  = ".body"
	partExt  = ".part" // a download, owned by whoever holds the lock of the same stem
	lockExt  = ".lock"
	tempExt  = ".tmp"

	digestBytes = 16
	fileMode    = 0o600
	dirMode     = 0o700
)

// digest names a credential, key or action without revealing it.
func digest(s string) string {
	sum := sha256.Sum256([]byte(s))
	return hex.EncodeToString(sum[:digestBytes])
}

func isScopeName(name string) bool {
	decoded, err := hex.DecodeString(name)
	return name == publicScope || err == nil && len(decoded) == digestBytes
}

func (s *Store) newLock(name string) *fileLock {
	return newFileLock(filepath.Join(s.dir, "locks", name+lockExt))
}

func (c *Scope) path(name string) string {
	return filepath.Join(c.store.dir, c.name, name)
}

func (c *Scope) keyPath(key, ext string) string {
	return c.path(digest(key) + ext)
}

func (c *Scope) shardFor(key string) shard {
	return c.shard(int(sha256.Sum256([]byte(key))[0]) % shardCount)
}

// shard borrows its lock from a fixed set outside the scope's directory, so
// that the directory can be deleted while other processes run.
func (c *Scope) shard(number int) shard {
	first := int(sha256.Sum256([]byte(c.name))[0])
	return shard{
		path: c.path(strconv.Itoa(number) + shardExt),
		lane: c.store.lanes[(first+number)%laneCount],
	}
}

func (c *Scope) shardNamed(name string) (shard, bool) {
	stem, ok := strings.CutSuffix(name, shardExt)
	number, err := strconv.Atoi(stem)
	if !ok || err != nil || number < 0 || number >= shardCount {
		return shard{}, false
	}
	return c.shard(number), true
}

// scopes lists the credentials that have a directory.
func (s *Store) scopes() ([]*Scope, error) {
	if s.dirErr != nil {
		return nil, s.dirErr
	}
	entries, err := os.ReadDir(s.dir)
	var scopes []*Scope
	for _, entry := range entries {
		if entry.IsDir() && isScopeName(entry.Name()) {
			scopes = append(scopes, &Scope{store: s, name: entry.Name()})
		}
	}
	return scopes, ignoreAbsent(err)
}

// files lists the scope's directory.
func (c *Scope) files() ([]fs.FileInfo, error) {
	entries, err := os.ReadDir(c.path(""))
	var files []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			files = append(files, info)
		}
	}
	return files, ignoreAbsent(err)
}

// removeIfEmpty deletes the scope's directory. Failure means it is in use.
func (c *Scope) removeIfEmpty() {
	_ = os.Remove(c.path(""))
}

// withParent runs create, making path's directory if it is missing. It retries
// because another process may remove the directory while it is still empty.
func withParent[T any](path string, create func() (T, error)) (T, error) {
	created, err := create()
	for attempt := 0; attempt < 5 && errors.Is(err, fs.ErrNotExist); attempt++ {
		mkdirErr := os.MkdirAll(filepath.Dir(path), dirMode)
		if mkdirErr != nil && !errors.Is(mkdirErr, fs.ErrExist) {
			return created, mkdirErr
		}
		created, err = create()
	}
	return created, err
}

// openFile goes through os.Root, which on Windows lets others rename or delete
// the file while it is open.
func openFile(path string, flag int) (*os.File, error) {
	root, err := os.OpenRoot(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return root.OpenFile(filepath.Base(path), flag, fileMode)
}

// createFile makes a new file at path, leaving any old one to its readers.
func createFile(path string) (*os.File, error) {
	if err := remove(path); err != nil {
		return nil, err
	}
	return withParent(path, func() (*os.File, error) {
		return openFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL)
	})
}

func remove(path string) error {
	return ignoreAbsent(os.Remove(path))
}

// removeIfSame spares a file that has replaced the one that info describes.
func removeIfSame(path string, info fs.FileInfo) error {
	if !isSameFile(path, info) {
		return nil
	}
	return remove(path)
}

func isSameFile(path string, info fs.FileInfo) bool {
	current, err := os.Lstat(path)
	return err == nil && os.SameFile(current, info)
}

func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

func ignoreAbsent(err error) error {
	if isAbsent(err) {
		return nil
	}
	return err
}
