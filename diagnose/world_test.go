package diagnose_test

import (
	"testing"

	"github.com/hlx-ci/hlx/azdo"
	"github.com/hlx-ci/hlx/diagnose"
	"github.com/hlx-ci/hlx/ghactions"
	"github.com/hlx-ci/hlx/helix"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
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
	return expect.Must(diagnose.New(&opts))
}
