package cli_test

import (
	"strings"
	"testing"

	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
	"github.com/hlx-ci/hlx/internal/needs"
)

func TestANoteOnTheHostGoesToStandardError(t *testing.T) {
	m := newMachine(t.TempDir(), t.Cleanup)
	for variable, args := range map[string]string{
		"GITHUB_API_URL": "github list-runs https://corp.example/acme/widget --json",
		"HLX_AZDO_URL":   "azdo build https://corp.example/tfs/dnceng-public/public/_build/results?buildId=900100",
		"HLX_HELIX_URL":  "status https://corp.example/api/jobs/" + fake.SampleJob,
	} {
		var stderr strings.Builder
		cmd := m.command(t, "hlx", strings.Fields(args)...)
		cmd.Stderr = &stderr
		expect.Lacks(t, string(expect.Must(cmd.Output())), variable)
		expect.Has(t, stderr.String(), variable, "from 127.0.0.1", "not from corp.example")
	}
}

func TestACompanysRemoteHasOneNote(t *testing.T) {
	needs.Program(t, "git")
	dir, m := t.TempDir(), newMachine(t.TempDir(), t.Cleanup)
	for _, args := range []string{
		"init -q -b fix", "commit -q --allow-empty -m first", "remote add origin https://me:hunter2@git.corp.example/acme/widget.git",
		"config branch.fix.merge refs/pull/42/head",
	} {
		output(t, m.command(t, "git", append([]string{"-C", dir, "-c", "user.name=a", "-c", "user.email=a@example.com"}, strings.Fields(args)...)...))
	}
	cmd := m.command(t, "hlx", "diagnose", "--no-history")
	cmd.Dir = dir
	said := string(expect.Must(cmd.CombinedOutput()))
	expect.Lacks(t, said, "hunter2")
	expect.Equal(t, strings.Count(said, "GITHUB_API_URL"), 1)
}

func TestDoctorNamesTheEnterpriseToken(t *testing.T) {
	doctor := newMachine(t.TempDir(), t.Cleanup).command(t, "hlx", "doctor")
	doctor.Env = append(doctor.Env, "GITHUB_TOKEN=for-github.com", "GH_ENTERPRISE_TOKEN=good-token")
	expect.Has(t, output(t, doctor), "The token from GH_ENTERPRISE_TOKEN was accepted")
}
