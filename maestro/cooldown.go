package maestro

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/hlx-ci/hlx/cache"
	"github.com/hlx-ci/hlx/internal/httpx"
	"github.com/hlx-ci/hlx/internal/replicas"
)

const (
	cooldown = replicas.TriggerWindow
	// A trigger's effects come later, so for a while after one, answers are kept only this long.
	afterTrigger = 15 * time.Second
)

// cooldowns is the cache's store, sharedCooldowns if that has a server, or localCooldowns if there is no store.
type cooldowns interface {
	Claim(ctx context.Context, action string, window time.Duration) (won bool, until time.Time, err error)
	Release(ctx context.Context, action string) error
}

// sharedCooldowns also claims on this machine's disk, which remembers if the server is emptied.
type sharedCooldowns struct{ server, disk cooldowns }

func (s sharedCooldowns) Claim(ctx context.Context, action string, window time.Duration) (won bool, until time.Time, err error) {
	if won, until, err = s.server.Claim(ctx, action, window); !won {
		return false, until, err
	}
	// The server's claim is proof enough if the disk cannot be used.
	if wonHere, earlier, err := s.disk.Claim(ctx, action, window); err == nil && !wonHere {
		_ = s.server.Release(context.WithoutCancel(ctx), action) // it is tried again
		return false, earlier, nil
	}
	return true, until, nil
}

func (s sharedCooldowns) Release(ctx context.Context, action string) error {
	return errors.Join(s.disk.Release(ctx, action), s.server.Release(ctx, action))
}

type localCooldowns struct {
	now   func() time.Time
	mu    sync.Mutex
	until map[string]time.Time
}

func (l *localCooldowns) Claim(_ context.Context, action string, window time.Duration) (won bool, until time.Time, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if won = !l.now().Before(l.until[action]); won {
		l.until[action] = l.now().Add(window)
	}
	return won, l.until[action], nil
}

func (l *localCooldowns) Release(_ context.Context, action string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.until, action)
	return nil
}

// service names the base in one spelling.
func (c *Client) service() string {
	base, _ := httpx.ParseURL(c.api.URL("", nil)) // New has checked it
	return "maestro " + httpx.Origin(base) + base.Path
}

// noteTrigger outdates, for every credential and process, what a trigger
// changes. Those answers are stored under the latest trigger's mark, so none
// has to be found and deleted. The mark outlives all that came before it.
func (c *Client) noteTrigger(ctx context.Context) {
	if c.store == nil {
		return
	}
	if c.server != nil {
		c.server.SetMark(ctx, c.service()+" trigger", 2*flowLifetime)
		return
	}
	// A body, because that is on disk when this returns, and a value is not.
	mark, err := c.store.Scope("").Body(cache.WithRefresh(ctx), c.service()+" trigger", 2*flowLifetime, func(w io.Writer) error {
		_, err := io.WriteString(w, rand.Text())
		return err
	})
	if err == nil {
		mark.Close()
	}
}

// recentTrigger returns the mark, if there is one and a trigger bears on the route.
func (c *Client) recentTrigger(ctx context.Context, path string) string {
	if c.store == nil || !(strings.HasPrefix(path, "/subscription") || strings.HasPrefix(path, "/pull-requests") || path == "/codeflows") {
		return ""
	}
	if c.server != nil {
		return c.server.Mark(ctx, c.service()+" trigger")
	}
	// Not the caller's context, whose refresh would hide the mark and whose trace would count it.
	mark := c.store.Scope("").StoredBody(context.Background(), c.service()+" trigger")
	if mark == nil {
		return ""
	}
	defer mark.Close()
	text, _ := io.ReadAll(mark)
	return string(text)
}
