package diagnose_test

import (
	"context"
	"testing"
	"time"

	"github.com/hlx-ci/hlx/azdo"
	"github.com/hlx-ci/hlx/diagnose"
	"github.com/hlx-ci/hlx/ghactions"
	"github.com/hlx-ci/hlx/helix"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
	"github.com/hlx-ci/hlx/maestro"
)

// newClient puts an empty fake in place of each default client, which would ask the real service.
func newClient(t testing.TB, opts diagnose.Options) *diagnose.Client {
	if opts.Helix == nil {
		server := fake.NewHelix()
		t.Cleanup(server.Close)
		opts.Helix = expect.Must(helix.New(&helix.Options{BaseURL: server.URL}))
	}
	if opts.AzDO == nil {
		server := fake.NewAzDO()
		t.Cleanup(server.Close)
		opts.AzDO = expect.Must(azdo.New(&azdo.Options{BaseURL: server.URL}))
	}
	if opts.GitHub == nil {
		server := fake.NewGitHub(fake.Repo{Name: "acme/widget", Pulls: []fake.Pull{{Number: 42}}})
		t.Cleanup(server.Close)
		opts.GitHub = expect.Must(ghactions.New(&ghactions.Options{BaseURL: server.URL}))
	}
	if opts.Maestro == nil {
		opts.Maestro, _ = newMaestro(t, fake.Flows{})
	}
	return expect.Must(diagnose.New(&opts))
}

func newMaestro(t testing.TB, flows fake.Flows) (*maestro.Client, *fake.Maestro) {
	server := fake.NewMaestro(flows)
	t.Cleanup(server.Close)
	return expect.Must(maestro.New(&maestro.Options{
		BaseURL: server.URL, AkaURL: server.URL, Now: func() time.Time { return fake.SampleDay.Add(12 * time.Hour) },
		Token: func(context.Context) (maestro.Token, error) { return maestro.Token{Value: "good-token"}, nil },
	})), server
}
