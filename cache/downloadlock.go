package cache

import (
	"os"
	"time"

	"github.com/gofrs/flock"
)

// downloadLock is the right to write the part file of the same stem. Only its
// holder deletes the lock file.
type downloadLock struct {
	stem string
	file *flock.Flock
}

// tryDownloadLock returns nil if someone else holds the lock.
func tryDownloadLock(stem string) (*downloadLock, error) {
	file := flock.New(stem+lockExt, flock.SetPermissions(fileMode))
	held, err := withParent(file.Path(), file.TryLock)
	if !held {
		return nil, err
	}
	// The last holder may have deleted the file between our open and our lock.
	if info, err := file.Stat(); err != nil || !isSameFile(file.Path(), info) {
		_ = file.Unlock()
		return nil, err
	}
	return &downloadLock{stem: stem, file: file}, nil
}

func (l *downloadLock) release() {
	info, err := l.file.Stat()
	if err == nil {
		err = removeIfSame(l.file.Path(), info)
	}
	_ = l.file.Unlock()
	if err != nil {
		// Windows deletes the file only once nobody has it open, which is as safe.
		_ = os.Remove(l.file.Path())
	}
}

// startHeartbeat shows waiters that the holder is running, even while its
// server sends nothing.
func (l *downloadLock) startHeartbeat(every time.Duration) (stop func()) {
	done := make(chan struct{})
	go func() {
		ticks := time.Tick(every)
		for {
			select {
			case <-ticks:
				markUsed(l.file.Path(), time.Now())
			case <-done:
				return
			}
		}
	}()
	return func() { done <- struct{}{} }
}

func lastHeartbeat(stem string) time.Time {
	info, err := os.Lstat(stem + lockExt)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// removeAbandoned deletes the files of a download whose process is gone, and
// reports whether it did.
func removeAbandoned(stem string) bool {
	lock, _ := tryDownloadLock(stem)
	if lock == nil {
		return false
	}
	defer lock.release()
	return remove(stem+partExt) == nil
}
