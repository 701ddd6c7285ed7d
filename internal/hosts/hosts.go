// Package hosts compares the host of a pasted URL with the base that is asked
// in its place. The same names and ids may mean something else there.
package hosts

import (
	"context"
	"fmt"

	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/note"
)

// Service is how one kind of service names its hosts.
type Service struct {
	name, variable string
	isPublic       func(address) bool
	// mayBeServer is false of a base that can only be a proxy, and not a company's own server.
	mayBeServer func(base address) bool
	// baseFor returns the base URL of the server that a URL is on.
	baseFor func(address) string
}

// Check refuses a company's URL if the base is the public service. Any other base
// may be a proxy, so there a URL of another host only gets a note.
func (s Service) Check(ctx context.Context, baseURL, pasted string) error {
	base, named := parse(baseURL), parse(pasted)
	switch {
	case s.isFor(base, named):
		return nil
	case s.isPublic(base):
		return fault.Invalid(fmt.Sprintf("hlx is set to ask %s, which cannot answer for %s. %s", base.host, named.host, s.Advice(pasted)))
	}
	const text = "This answer came from %s, where %s points, and not from %s. Unless that is a proxy for it, the answer may be about something else."
	note.Add(ctx, fmt.Sprintf(text, base.host, s.variable, named.host))
	return nil
}

func (s Service) isFor(base, named address) bool {
	switch {
	case named.host == "", named.site() == base.site():
		return true
	case s.isPublic(named):
		return s.isPublic(base) || base.isLoopback() || !s.mayBeServer(base)
	}
	return false
}

// Advice says how to read from a URL's host. It has an "if", since the token would go there too.
func (s Service) Advice(pasted string) string {
	return fmt.Sprintf("If that is your company's %s, set %s to %s", s.name, s.variable, s.baseFor(parse(pasted)))
}
