package config

import (
	"context"

	"github.com/hlx-ci/hlx/internal/credential"
	"github.com/hlx-ci/hlx/maestro"
)

// Service is what `hlx doctor` needs of a backend.
type Service struct {
	Name, BaseURL string
	Ping          func(context.Context) error
	// Source says where the token comes from, and is "" when there is none.
	Source func(context.Context) (string, error)
	// Anonymous says what is missed without a token, and how to get one.
	Anonymous string
	// NeedsToken is true of a service that answers nobody without one.
	NeedsToken bool
}

type backend interface {
	BaseURL() string
	Ping(context.Context) error
}

func service[T any](name string, client backend, token func(context.Context) (T, error), source func(T) (value, source string), anonymous string) Service {
	_, isMaestro := client.(*maestro.Client)
	return Service{NeedsToken: isMaestro, Name: name, BaseURL: client.BaseURL(), Ping: client.Ping, Anonymous: anonymous, Source: func(ctx context.Context) (string, error) {
		found, err := token(credential.WithService(ctx, client.BaseURL()))
		if value, source := source(found); value != "" {
			return source, err
		}
		return "", err
	}}
}
