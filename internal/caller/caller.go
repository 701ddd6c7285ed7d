// Package caller marks work that a shared server does for someone on another machine.
package caller

import "context"

// Remote is such a caller. Work for one never uses the host's own sign-ins, and
// reaches only the services and their storage.
type Remote struct {
	// Its own tokens, each of which wins over the client's.
	Helix, AzDO, GitHub, Maestro string
	// StorageOrigins are trusted beside the usual hosts, in the form https://host:443.
	StorageOrigins []string
}

type key struct{}

// With marks a context.
func With(ctx context.Context, r Remote) context.Context { return context.WithValue(ctx, key{}, r) }

// Of returns the zero value for local work.
func Of(ctx context.Context) Remote {
	r, _ := ctx.Value(key{}).(Remote)
	return r
}

// IsRemote reports whether the context is marked.
func IsRemote(ctx context.Context) bool { return ctx.Value(key{}) != nil }

// TokenSource is what a status says of a caller's own token.
const TokenSource = "request header"
