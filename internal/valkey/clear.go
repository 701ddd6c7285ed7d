package valkey

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	valkeygo "github.com/valkey-io/valkey-go"

	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/replicas"
)

// Clear implements [replicas.Server].
func (s *Server) Clear(ctx context.Context, scope string) error {
	// A caller who has gone must not leave it half done.
	err := s.clear(context.WithoutCancel(ctx), actionWait, scope)
	if err == nil {
		return nil
	}
	next := "hlx tells them once Valkey is back and an hlx on this machine reaches it"
	if s.owe(scope) != nil {
		next = "Clear it again when Valkey is back"
	}
	s.fail(err)
	s.Start()
	return fault.New(err, fmt.Sprintf("the cache is cleared on this machine, but not yet on the other replicas: %v. %s", err, next))
}

func (s *Server) clear(ctx context.Context, wait time.Duration, scope string) error {
	err := s.send(ctx, wait, func(ctx context.Context, c valkeygo.Client) error {
		// The message only hastens what the next read would find out, so it may be refused.
		return c.DoMulti(ctx,
			c.B().Del().Key(generationKey(scope)).Build(),
			c.B().Publish().Channel(s.channel()).Message(s.id+" "+scope).Build())[0].Error()
	})
	if err != nil {
		return err
	}
	return s.deleteValues(ctx, wait, scope)
}

// deleteValues removes what can no longer be read, since it may be private.
func (s *Server) deleteValues(ctx context.Context, wait time.Duration, scope string) error {
	pattern := valuePrefix + scope + ":*"
	if scope == replicas.Everyone {
		pattern = valuePrefix + "*"
	}
	var page valkeygo.ScanEntry
	for {
		err := s.send(ctx, wait, func(ctx context.Context, c valkeygo.Client) (err error) {
			page, err = c.Do(ctx, c.B().Scan().Cursor(page.Cursor).Match(pattern).Count(1000).Build()).AsScanEntry()
			if err != nil || len(page.Elements) == 0 {
				return err
			}
			return c.Do(ctx, c.B().Unlink().Key(page.Elements...).Build()).Error()
		})
		if err != nil || page.Cursor == 0 {
			return err
		}
	}
}

// channel names the database, since Valkey's databases share their channels.
func (s *Server) channel() string { return prefix + "cleared:" + strconv.Itoa(s.options.SelectDB) }

// listen deletes at once what another replica clears, so that an outage before the next read cannot bring it back.
func (s *Server) listen() {
	for c := s.client(); ; {
		if s.currentOutage() == "" {
			_ = c.Receive(s.life, c.B().Subscribe().Channel(s.channel()).Build(), func(m valkeygo.PubSubMessage) {
				if sender, scope, _ := strings.Cut(m.Message, " "); sender != s.id {
					go s.forget(scope) // answers wait behind this function
				}
			})
		}
		if !s.pause() {
			return
		}
	}
}

func (s *Server) unsentDir() string { return filepath.Join(s.dir, "unsent") }

// owe notes a clear that could not be sent, as an empty file, so that it outlives this process.
// Each has a new name, or the sender of an earlier one could delete it unsent.
func (s *Server) owe(scope string) error {
	if s.dir == "" {
		return os.ErrNotExist
	}
	dir := s.unsentDir()
	earlier, _ := os.ReadDir(dir)
	err := errors.Join(os.MkdirAll(dir, 0o700), os.WriteFile(filepath.Join(dir, scope+"."+rand.Text()), nil, 0o600))
	for _, file := range earlier {
		if err == nil && strings.HasPrefix(file.Name(), scope+".") {
			_ = os.Remove(filepath.Join(dir, file.Name()))
		}
	}
	return err
}

func (s *Server) sendOwedClears(ctx context.Context, wait time.Duration) error {
	if s.dir == "" {
		return nil
	}
	dir := s.unsentDir()
	owed, _ := os.ReadDir(dir)
	for _, file := range owed {
		scope, _, _ := strings.Cut(file.Name(), ".")
		if s.sent[file.Name()] {
			continue
		}
		if err := s.clear(ctx, wait, scope); err != nil {
			return err
		}
		if os.Remove(filepath.Join(dir, file.Name())) != nil {
			s.sent[file.Name()] = true
		}
	}
	return nil
}
