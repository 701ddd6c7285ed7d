package cache

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/hlx-ci/hlx/internal/replicas"
)

// ErrUnavailable is matched by every error that is a fault of the cache rather
// than of the caller. The caller should carry on without the cache.
var ErrUnavailable = errors.New("cache unavailable")

var (
	errDamaged  = errors.New("damaged data")
	errDisabled = errors.New("turned off")
	errClosed   = errors.New("closed")
)

const defaultMaxBytes = 1 << 30

// waits bounds how long a Store waits for others.
type waits struct {
	read, write, claim time.Duration // for a lock
	silence            time.Duration // for a downloader's heartbeat
	sweep              time.Duration // for a sweep that the caller set off
}

// Options configures a [Store]. The zero value is ready to use.
type Options struct {
	// Dir is the cache root, by default "hlx" in [os.UserCacheDir]. The Store
	// uses a versioned subfolder and touches nothing else in the root.
	Dir string
	// MaxBytes caps the data of all credentials together. Zero means 1 GiB.
	MaxBytes int64
	// Disabled stores and serves no data. Cooldowns, Status, Clear and
	// Invalidate still work.
	Disabled bool
	// Logger receives the first fault as a warning and later ones at debug
	// level. Nil discards them.
	Logger *slog.Logger
	// Now is the clock for lifetimes and cooldowns. Nil means [time.Now].
	Now func() time.Time
}

// Store is one process's handle on the shared cache.
type Store struct {
	dir      string
	dirErr   error // why dir is unknown
	maxBytes int64
	disabled bool
	logger   *slog.Logger
	now      func() time.Time
	id       string // marks the claims that this Store won
	waits    waits

	lanes        [laneCount]*lane
	queuedBytes  atomic.Int64
	sweeper      *sweeper
	cooldownLock *fileLock
	server       replicas.Server // nil unless replicas share one

	closed atomic.Bool
	warned atomic.Bool
}

// Open returns a Store without touching the disk. Nil options mean the
// defaults. It fails only for invalid options: a folder that cannot be used
// shows later, as misses.
func Open(opts *Options) (*Store, error) {
	if opts == nil {
		opts = &Options{}
	}
	if opts.MaxBytes < 0 {
		return nil, fmt.Errorf("cache: MaxBytes is %d; it must not be negative", opts.MaxBytes)
	}
	s := &Store{
		maxBytes: cmp.Or(opts.MaxBytes, defaultMaxBytes),
		disabled: opts.Disabled,
		logger:   cmp.Or(opts.Logger, slog.New(slog.DiscardHandler)),
		now:      opts.Now,
		id:       rand.Text(),
		waits: waits{
			read:    250 * time.Millisecond,
			write:   2 * time.Second,
			claim:   5 * time.Second,
			silence: 10 * time.Second,
			sweep:   time.Second,
		},
	}
	if s.now == nil {
		s.now = time.Now
	}
	s.dir, s.dirErr = formatDir(opts.Dir)
	for i := range s.lanes {
		s.lanes[i] = newLane(s, i)
	}
	s.sweeper = newSweeper(s)
	s.cooldownLock = s.newLock("cooldowns")
	return s, nil
}

func formatDir(root string) (string, error) {
	if root == "" {
		userDir, err := os.UserCacheDir()
		if err != nil {
			return "", fmt.Errorf("finding the cache folder: %w", err)
		}
		root = filepath.Join(userDir, "hlx")
	}
	return filepath.Abs(filepath.Join(root, formatDirName))
}

// Close stores the queued writes and lets a running eviction finish, waiting a
// few seconds at most. An error means only that some writes were dropped.
// Afterwards the Store stores and serves no data; open bodies stay readable.
func (s *Store) Close() error {
	if s.closed.Swap(true) {
		return nil
	}
	err := s.flush(context.Background())
	s.sweeper.stop()
	if s.server != nil {
		s.server.Close()
	}
	if err != nil {
		return unavailable(err)
	}
	return nil
}

// checkServing says why the Store holds no data, if it does not.
func (s *Store) checkServing() error {
	switch {
	case s.disabled:
		return errDisabled
	case s.closed.Load():
		return errClosed
	}
	return s.dirErr
}

// report logs a fault. Faults come in floods, so only the first is a warning.
func (s *Store) report(operation string, err error) {
	if err == nil || isContextError(err) {
		return
	}
	level := slog.LevelDebug
	// The next sweep gets to a shard that is busy now.
	isHarmless := errors.Is(err, errTooLarge) || operation == "sweep" && errors.Is(err, errBusy)
	if !isHarmless && !s.warned.Swap(true) {
		level = slog.LevelWarn
	}
	s.logger.Log(context.Background(), level, "cache fault", "operation", operation, "error", err)
}

// unavailable marks err as the cache's fault, unless the caller gave up.
func unavailable(err error) error {
	if err == nil || isContextError(err) {
		return err
	}
	return fmt.Errorf("%w: %w", ErrUnavailable, err)
}

func isContextError(err error) bool {
	return errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)
}
