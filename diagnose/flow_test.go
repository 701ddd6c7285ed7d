package diagnose_test

import (
	"testing"

	"github.com/hlx-ci/hlx/diagnose"
	"github.com/hlx-ci/hlx/ghactions"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
)

type flowServices struct {
	*diagnose.Client
	maestro *fake.Maestro
	github  *fake.GitHub
}

func serveFlows(t testing.TB, flows fake.Flows, repos ...fake.Repo) flowServices {
	client, service := newMaestro(t, flows)
	github := fake.NewGitHub(repos...)
	t.Cleanup(github.Close)
	return flowServices{newClient(t, diagnose.Options{Maestro: client, GitHub: expect.Must(ghactions.New(&ghactions.Options{BaseURL: github.URL}))}), service, github}
}
