// Package backend lets hlx's own packages reach the plumbing of a service's client, without making that public.
package backend

import (
	"context"
	"fmt"
	"time"

	"github.com/hlx-ci/hlx/internal/httpx"
)

// Plumbing is what a client embeds, under an unexported alias.
type Plumbing struct {
	api            *httpx.Client
	searchDisabled bool
}

// New is for a client's constructor.
func New(api *httpx.Client, searchDisabled bool) Plumbing { return Plumbing{api, searchDisabled} }

func (p Plumbing) own() Plumbing { return p }

// A Client is a backend's.
type Client interface{ own() Plumbing }

// API returns what makes a client's requests.
func API(c Client) *httpx.Client { return c.own().api }

// Keep is [httpx.Derived] for what was read through one or more clients. It is
// served only to a caller who has the same credential for each of them.
func Keep[T any](ctx context.Context, name string, lifetime time.Duration, derive func() (*T, error), first Client, others ...Client) (*T, error) {
	for _, c := range append([]Client{first}, others...) {
		account, err := API(c).Account(ctx)
		if err != nil || c.own().searchDisabled {
			return derive()
		}
		name = fmt.Sprint(name, " ", account)
	}
	return httpx.Derived(ctx, API(first), name, lifetime, derive)
}
