package valkey

import (
	"cmp"
	"context"
	"crypto/rand"
	"time"
)

// try sends a request that hlx can do without, and so none in an outage.
func (s *Server) try(ctx context.Context, r request) (answered bool) {
	s.Start()
	select {
	case <-s.tried:
	case <-ctx.Done():
		return false
	}
	if s.currentOutage() != "" {
		return false
	}
	began := time.Now()
	err := s.send(ctx, readWait, r)
	if err == nil && s.staysSlow(began) {
		s.fail(errSlow)
	} else if err != nil && ctx.Err() == nil {
		s.fail(err)
	}
	return err == nil
}

// watch ends outages, and meanwhile sends what is owed. Reads never wait for it after its first look.
func (s *Server) watch() {
	s.fail(s.catchUp(readWait))
	close(s.tried)
	for s.pause() {
		if s.currentOutage() == "" {
			s.fail(s.settle(s.life, readWait))
			continue
		}
		err := s.catchUp(readWait)
		if err == nil {
			_, err = s.Check(s.life)
		}
		if s.fail(err); err == nil {
			s.recover()
		}
	}
}

// catchUp comes before any read, which could otherwise find what this machine has cleared.
func (s *Server) catchUp(wait time.Duration) error {
	if _, err := s.probe(s.life, wait); err != nil {
		return err
	}
	return s.settle(s.life, wait)
}

// pause waits for the next heartbeat, and is false once the Server is closed.
func (s *Server) pause() bool {
	select {
	case <-s.life.Done():
		return false
	case <-time.After(heartbeat):
		return true
	}
}

func (s *Server) currentOutage() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.outage
}

// staysSlow notes an answer. Many that are late together may be this machine's own pause, so only a spell of them counts.
func (s *Server) staysSlow(began time.Time) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case time.Since(began) < slowAnswer:
		s.slowSince = time.Time{}
	case s.slowSince.IsZero():
		s.slowSince = time.Now()
	default:
		return began.Sub(s.slowSince) > slowSpell
	}
	return false
}

// fail starts an outage, if err is not nil and there is none yet.
func (s *Server) fail(err error) {
	if err == nil || s.life.Err() != nil {
		return
	}
	s.mu.Lock()
	s.outage = cmp.Or(s.outage, rand.Text())
	warns := !s.warned && time.Since(s.warnedAt) > warnEvery
	if warns {
		s.warned, s.warnedAt = true, time.Now()
	}
	s.mu.Unlock()
	if warns {
		s.logger.Warn("Valkey cannot be used: reads go on without it, and triggers are refused while it does not answer. Check it with `hlx doctor`", "address", s.Address(), "error", err)
	}
}

func (s *Server) recover() {
	s.mu.Lock()
	warned := s.warned
	s.outage, s.warned, s.slowSince = "", false, time.Time{}
	s.mu.Unlock()
	if warned {
		s.logger.Info("Valkey is in use again", "address", s.Address())
	}
}
