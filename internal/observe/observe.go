// Package observe lets a shared server count what is done for its callers,
// without the backends linking a metrics library.
package observe

import "context"

// An Observer is given only hlx's own constants as text, never a caller's or a service's.
type Observer interface {
	// Request is one try, to the service's API or to its storage. The status is 0 if no answer came.
	Request(service, target string, status int)
	// Quota is what an answer said is left, of a caller's own token or else of the server's.
	Quota(service string, isCallers bool, left float64)
	// Lookup is one search of the cache for an answer, a body or something derived.
	Lookup(service, kind string, isHit bool)
	// Slots gives the changes in a pool's slots in use, and in the requests that wait for one.
	Slots(service, pool string, inUse, waiting int)
}

type key struct{}

// With has the work under a context observed.
func With(ctx context.Context, o Observer) context.Context { return context.WithValue(ctx, key{}, o) }

// Of never returns nil.
func Of(ctx context.Context) Observer {
	if o, ok := ctx.Value(key{}).(Observer); ok {
		return o
	}
	return nobody{}
}

type nobody struct{}

func (nobody) Request(string, string, int)    {}
func (nobody) Quota(string, bool, float64)    {}
func (nobody) Lookup(string, string, bool)    {}
func (nobody) Slots(string, string, int, int) {}
