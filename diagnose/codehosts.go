package diagnose

import (
	"context"
	"errors"
	"time"

	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/patch"
	"github.com/hlx-ci/hlx/internal/source/azurerepos"
)

// codeHosts passes each question to the host of its repository. One diagnosis may need both, for a shared list of known issues.
type codeHosts struct{ github, azure ci.Host }

func (h codeHosts) of(repo string) ci.Host {
	if azurerepos.Has(repo) {
		return h.azure
	}
	return h.github
}

func (h codeHosts) Commit(ctx context.Context, target string) (*ci.Run, error) {
	if run, err := h.azure.Commit(ctx, target); !errors.Is(err, ci.ErrNotMine) {
		return run, err
	}
	return h.github.Commit(ctx, target)
}

func (h codeHosts) Change(ctx context.Context, run *ci.Run) ci.Change {
	return h.of(run.Repo).Change(ctx, run)
}

func (h codeHosts) Patch(ctx context.Context, repo string, number int) (*patch.Patch, error) {
	return h.of(repo).Patch(ctx, repo, number)
}

func (h codeHosts) Between(ctx context.Context, repo, base, head string) (ci.Range, error) {
	return h.of(repo).Between(ctx, repo, base, head)
}

func (h codeHosts) Parent(ctx context.Context, repo, commit string) (string, error) {
	return h.of(repo).Parent(ctx, repo, commit)
}

func (h codeHosts) Commits(ctx context.Context, repo, ref string, until time.Time) ([]ci.Commit, error) {
	return h.of(repo).Commits(ctx, repo, ref, until)
}

func (h codeHosts) Required(ctx context.Context, repo, branch string) ([]string, error) {
	return h.of(repo).Required(ctx, repo, branch)
}

func (h codeHosts) Issues(ctx context.Context, repo, label string) ([]ci.Issue, error) {
	return h.of(repo).Issues(ctx, repo, label)
}

func (h codeHosts) IssuesNaming(ctx context.Context, repo, phrase string) ([]ci.Issue, error) {
	return h.of(repo).IssuesNaming(ctx, repo, phrase)
}
