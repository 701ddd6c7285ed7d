package triage

import (
	"context"
	"errors"
	"slices"

	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/parallel"
	"github.com/hlx-ci/hlx/internal/patch"
)

// Of a longer range, no commit's files are read.
const maxRanked = 30

// Suspects are the commits after the branch's last pass, up to its first failure.
type Suspects struct {
	Commits []Suspect
	// LastPass and FirstFailure bound them. Either may be nil.
	LastPass, FirstFailure *ci.Run
	MayBeFlake             bool  // it has failed only once
	Err                    error // of reading them
}

// A Suspect is one of those.
type Suspect struct {
	ci.Commit
	Touches string // a file that the failure concerns
	rank    int
}

// FindSuspects reads the commits with which each break began.
func (w *Window) FindSuspects(ctx context.Context, causes []*Cause) {
	host := w.Host
	_, _ = parallel.Map(ctx, causes, runsAtOnce, nil, func(c *Cause) (struct{}, error) {
		t := c.troubles[0]
		if t.firstFailure == nil {
			return struct{}{}, nil
		}
		if c.State == Flaky && c.wasMended(ctx, host) {
			c.State, c.Because = Fixed, t.describeFix(w.Branch)
		}
		if c.State == Broken || c.State == Fixed {
			c.Suspects = Suspects{LastPass: t.lastPass, FirstFailure: t.firstFailure, MayBeFlake: len(c.Seen) == 1 && !t.first().IsCompileError()}
			c.Suspects.Commits, c.Suspects.Err = c.readSuspects(ctx, host, t.lastPass, t.firstFailure)
		}
		return struct{}{}, nil
	})
}

// wasMended tells a quick fix from a flake that struck the branch once: the commits on both sides touch what failed.
func (c *Cause) wasMended(ctx context.Context, host ci.Host) bool {
	t := c.troubles[0]
	if len(c.Seen) > 2 || slices.Contains(c.Marks, Retried) || lists.Count(c.Seen, (*Entry).isOfBranch) > 1 {
		return false
	}
	touches := func(from, to *ci.Run) bool {
		if from == nil || to == nil || from.Commit == to.Commit || to.Repo == "" {
			return false
		}
		between, _ := host.Between(ctx, to.Repo, from.Commit, to.Commit)
		_, rank := c.touchedBy(between.Patch)
		return rank > 0
	}
	return touches(t.lastFailure, t.nextPass) && touches(t.lastPass, t.firstFailure)
}

func (c *Cause) readSuspects(ctx context.Context, host ci.Host, pass, failure *ci.Run) ([]Suspect, error) {
	if pass == nil || pass.Commit == failure.Commit {
		return nil, nil
	} else if failure.Repo == "" {
		return nil, errors.New("the repository is neither on GitHub nor in Azure Repos")
	}
	between, err := host.Between(ctx, failure.Repo, pass.Commit, failure.Commit)
	if err != nil {
		return nil, err
	}
	_, rank := c.touchedBy(between.Patch)
	mayRank := len(between.Commits) <= maxRanked && (rank > 0 || between.Patch.Incomplete)
	read, err := parallel.Map(ctx, between.Commits, runsAtOnce, nil, func(commit ci.Commit) (s Suspect, err error) {
		s.Commit = commit
		if own := between; mayRank {
			if len(between.Commits) > 1 {
				own, err = host.Between(ctx, failure.Repo, "", commit.ID)
			}
			s.Touches, s.rank = c.touchedBy(own.Patch)
		}
		return s, err
	})
	suspects := parallel.Values(read)
	slices.SortStableFunc(suspects, func(a, b Suspect) int { return b.rank - a.rank })
	return suspects, err
}

func (c *Cause) touchedBy(p *patch.Patch) (path string, rank int) {
	const maxTried = 10
	for _, f := range lists.First(c.Failures, maxTried) {
		own := *f.Occurrences[0] // an occurrence notes what it has worked out, and commits are read at once
		if file, closeness := own.TouchedBy(p); closeness > rank {
			path, rank = file, closeness
		}
	}
	return path, rank
}
