package cli

import (
	"flag"
	"net/http"
	"os/exec"
	"strings"
	"testing"

	"github.com/urfave/cli/v2"

	"github.com/hlx-ci/hlx/ghactions"
	"github.com/hlx-ci/hlx/internal/config"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/needs"
)

func TestACompanysRemoteIsNotAskedOfThePublicService(t *testing.T) {
	needs.Program(t, "git")
	t.Chdir(t.TempDir())
	git := func(args string) {
		expect.Must(exec.Command("git", strings.Fields("-c user.name=a -c user.email=a@example.com -c commit.gpgSign=false "+args)...).Output())
	}
	var asked []string
	p := &program{Config: &config.Config{GitHub: expect.Must(ghactions.New(&ghactions.Options{
		Transport: fake.Transport(func(w http.ResponseWriter, r *http.Request) {
			asked = append(asked, r.URL.Path)
			w.WriteHeader(http.StatusNotFound)
		}),
	}))}}
	c := call{Context: cli.NewContext(nil, &flag.FlagSet{}, nil), ctx: t.Context()}
	git("init -q -b fix")
	git("commit -q --allow-empty -m first")
	git("remote add origin https://me:hunter2@git.corp.example/acme/secret.git")
	_, err := p.target(c, 0)
	expect.Error(t, err, fault.ErrInvalidInput, "remote", "GITHUB_API_URL to https://git.corp.example/api/v3")
	expect.Lacks(t, err.Error(), "hunter2")
	expect.Equal(t, asked, nil)

	git("remote rename origin mirror")
	git("remote add origin git@github.com:acme/widget.git")
	expect.Has(t, expect.Must(p.target(c, 0)), "https://github.com/acme/widget/commit/")
	expect.Lacks(t, strings.Join(asked, " "), "secret")
}
