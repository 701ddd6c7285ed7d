package history

import (
	"context"
	"fmt"
	"slices"

	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/parallel"
	"github.com/hlx-ci/hlx/internal/patch"
	"github.com/hlx-ci/hlx/internal/verdict"
)

// readChanges reads what other pull requests, the branch's commits and the change's own later commits do.
func (p *Pipeline) readChanges(ctx context.Context, pulls []*verdict.Other) {
	const maxCommits, maxOnsets = 8, 5
	e, run := p.Evidence, p.run()
	if e.Change.Kind == ci.NoChange {
		return
	}
	var commits []*verdict.Other
	var onsets []verdict.Onset
	for _, o := range verdict.Representatives(p.open) {
		commits = lists.AppendNew(commits, e.Episodes(o)...)
		if onset, isKnown := e.OnsetOf(o); isKnown {
			onsets = lists.AppendNew(onsets, onset)
		}
	}
	onsets = lists.First(onsets, maxOnsets)
	began := make([]ci.Range, len(onsets))
	var work []func() error
	for _, other := range pulls {
		work = append(work, func() (err error) {
			if other.Change = p.Host.Change(ctx, other.Run); other.Change.Kind == ci.PullRequest {
				other.Patch, err = p.Host.Patch(ctx, run.Repo, other.Change.Number)
			}
			return err
		})
	}
	for _, other := range lists.First(commits, maxCommits) {
		work = append(work, func() error {
			between, err := p.Host.Between(ctx, run.Repo, "", other.Run.Commit)
			other.Patch = between.Patch
			return err
		})
	}
	for _, other := range lists.Keep(e.Pushes, func(other *verdict.Other) bool { return other.IsOnBase }) {
		work = append(work, func() error {
			// After a forced push, the comparison lacks what was dropped.
			between, err := p.Host.Between(ctx, run.Repo, other.Run.Head(), run.Head())
			if between.Behind == 0 || between.Patch.MayChangeBehavior() {
				other.Since = between.Patch
			}
			return fault.IgnoreNotFound(err)
		})
	}
	for i, onset := range onsets {
		work = append(work, func() (err error) {
			began[i], err = p.Host.Between(ctx, run.Repo, onset.Passed, onset.Failed)
			return fault.IgnoreNotFound(err)
		})
	}
	each(ctx, p, "The change of another run", work, func(read func() error) error { return read() })
	e.Onsets = map[verdict.Onset][]ci.Commit{}
	for i, onset := range onsets {
		e.Onsets[onset] = began[i].Commits
	}
}

// searchIssues asks whether the first few tests that nothing has cleared are known to be flaky.
func (p *Pipeline) searchIssues(ctx context.Context) (gaps []string) {
	const maxSearches = 2
	e := p.Evidence
	var tests []string
	for _, o := range p.open {
		if verdict.IsTest(o.Failure.Finding) && !o.Verdict.Attribution.Clears() && e.Change.Kind != ci.NoChange {
			if tests = lists.AppendNew(tests, o.Failure.Test); len(tests) > maxSearches {
				return nil // so many do not flake at once
			}
		}
	}
	found, _ := parallel.Map(ctx, tests, maxSearches, nil, func(test string) ([]ci.Issue, error) {
		return p.Host.IssuesNaming(ctx, p.run().Repo, patch.NewTest(test, "", 0).Name())
	})
	e.Mentions = map[string]ci.Issue{}
	for i, test := range tests {
		if err := found[i].Err; err != nil {
			gaps = []string{fmt.Sprintf("The issues could not be searched for a failed test's name: %v.", err)}
		}
		// A search finds other forms of a word too.
		names := func(issue ci.Issue) bool {
			return patch.NewTest(test, "", 0).IsNamedIn(issue.Title + "\n" + issue.Body)
		}
		if at := slices.IndexFunc(found[i].Value, names); at >= 0 {
			e.Mentions[test] = found[i].Value[at]
		}
	}
	return gaps
}
