// Package param lets a message name a parameter as its reader would type it: maxItems
// to the caller of a tool or of the SDK, and --max-items on the command line.
package param

import "context"

// Spelling is a front end's names for parameters. A nil function keeps their own names.
type Spelling struct {
	// The two differ with --json, whose result must equal the tool's while its errors go to a person.
	InError, InResult func(name string) string
}

type key struct{}

// With sets the spelling for the work done under a context.
func With(ctx context.Context, s Spelling) context.Context { return context.WithValue(ctx, key{}, s) }

// InError returns what an error should call a parameter.
func InError(ctx context.Context, name string) string {
	if s, _ := ctx.Value(key{}).(Spelling); s.InError != nil {
		return s.InError(name)
	}
	return name
}

// InResult returns what a result's note or gap should call a parameter.
func InResult(ctx context.Context, name string) string {
	if s, _ := ctx.Value(key{}).(Spelling); s.InResult != nil {
		return s.InResult(name)
	}
	return name
}
