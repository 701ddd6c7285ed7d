package cli_test

import (
	"strings"
	"testing"

	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
	"github.com/hlx-ci/hlx/internal/needs"
)

func TestWithNoTargetTheCheckoutIsDiagnosed(t *testing.T) {
	needs.Program(t, "git")
	dir := t.TempDir()
	m := newMachine(t.TempDir(), t.Cleanup)
	git := func(args string) string {
		return strings.TrimSpace(output(t, m.command(t, "git", append([]string{"-C", dir, "-c", "user.name=a", "-c", "user.email=a@example.com"}, strings.Fields(args)...)...)))
	}
	diagnose := func() string {
		cmd := m.command(t, "hlx", "diagnose", "--no-history", "--no-cache")
		cmd.Dir = dir
		said, _ := cmd.CombinedOutput()
		return string(said)
	}
	git("init -q -b fix")
	expect.Has(t, diagnose(), "no git checkout", "name a pull request")
	git("commit -q --allow-empty -m first")
	git("remote add origin https://user:secret@gitlab.com/acme/widget.git")
	expect.Has(t, diagnose(), "no remote on GitHub")

	git("remote set-url origin git@github.com:octo/widget.git")
	git("remote add upstream ssh://git@github.com/acme/widget")
	m.github.Put(fake.Repo{Name: "octo/widget"})
	triage := m.command(t, "hlx", "triage")
	triage.Dir = dir
	expect.Has(t, output(t, triage), "acme/widget · main")
	pushed := git("rev-parse HEAD")
	git("update-ref refs/remotes/origin/fix HEAD")
	git("commit -q --allow-empty -m second")
	expect.Has(t, diagnose(), "octo/widget has no commit "+pushed[:10])

	undo := m.github.Intercept("/acme/widget/commits/"+pushed+"/pulls", fake.Body("application/json", `[{"number":7,"state":"closed"},{"number":42,"state":"open"}]`))
	expect.Has(t, diagnose(), "not what was last pushed", "/acme/widget/pull/42")
	undo()

	git("config branch.fix.remote upstream")
	git("config branch.fix.merge refs/pull/42/head")
	expect.Has(t, diagnose(), "/acme/widget/pull/42")
}
