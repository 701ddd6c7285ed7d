// Package caller marks work that a shared server does for someone on another machine.
package caller

import (
	"context"
	"slices"
)

// Remote is such a caller. Work for one never uses the host's own sign-ins, and
// reaches only the services and their storage.
type Remote struct {
	// ID is the same for work that has one share of the slots. It may hold tokens, so it is never shown.
	ID string
	// Its own tokens, each of which wins over the client's.
	Helix, AzDO, GitHub, Maestro string
	// StorageOrigins are trusted beside the usual hosts, in the form https://host:443.
	StorageOrigins []string
}

// Brought reports whether a token is one of the caller's own.
func (r Remote) Brought(token string) bool {
	return token != "" && slices.Contains([]string{r.Helix, r.AzDO, r.GitHub, r.Maestro}, token)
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
