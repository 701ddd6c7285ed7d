package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/parallel"
	"github.com/hlx-ci/hlx/internal/patch"
	"github.com/hlx-ci/hlx/internal/verdict"
)

const maxSameCommit, maxPushes, maxFailedOthers, maxPassedOthers = 2, 3, 6, 30

// listRest lists the change's own other runs, and those of other pull requests.
func (p *Pipeline) listRest(ctx context.Context) {
	e, run := p.Evidence, p.run()
	if p.listAroundBase(ctx); p.hasListedRest {
		return
	}
	var own, around []*ci.Run
	var ownErr, aroundErr error
	if isOfBranch := e.Change.Kind == ci.OwnCommit || run.Branch != "" && run.Branch == e.Change.Branch; isOfBranch {
		own = lists.Keep(p.branchRuns, func(other *ci.Run) bool { return other.Commit == run.Commit })
	} else {
		query := ci.Query{Like: run, Scope: ci.OfChange, Until: run.Created}
		_ = parallel.Do(ctx, func() { own, ownErr = p.Source.List(ctx, query) }, func() {
			around, aroundErr = p.Source.List(ctx, ci.Query{Like: run, Scope: ci.Around, Until: run.Created})
		})
	}
	p.unread("The list of other runs", cmp.Or(ownErr, aroundErr))
	p.hasListedRest, e.HasRest = true, ownErr == nil && aroundErr == nil
	var others []*ci.Run
	for _, other := range around {
		isListed := slices.ContainsFunc(own, func(listed *ci.Run) bool { return listed.ID == other.ID })
		switch {
		case isListed:
		case p.hasSameHead(other):
			own = append(own, other)
		case other.InQueue && (!run.InQueue || other.ID > run.ID): // it may hold this change
		case !isPush(other) && (other.PullRequest == 0 || other.PullRequest != e.Change.Number):
			others = append(others, other)
		}
	}
	p.addOwn(ctx, lists.Keep(own, func(other *ci.Run) bool { return other.Result != ci.Skipped }))
	e.Others = chooseOthers(run, others)
}

// hasSameHead takes a merge queue's run to be of its pull request's newest commit.
func (p *Pipeline) hasSameHead(other *ci.Run) bool {
	return other.Head() == p.run().Head() || p.run().InQueue && other.Head() == p.Evidence.Change.HeadCommit
}

// addOwn sorts the change's other runs into those of the same code and those of earlier commits.
func (p *Pipeline) addOwn(ctx context.Context, own []*ci.Run) {
	e, run := p.Evidence, p.run()
	ofCommit := lists.Map(lists.First(lists.Keep(own, p.hasSameHead), maxSameCommit), newOther)
	e.Pushes = lists.Map(lists.First(lists.Keep(own, func(other *ci.Run) bool {
		return !p.hasSameHead(other) && other.ID < run.ID && other.Result != ci.Cancelled && isPush(other) == isPush(run)
	}), maxPushes), newOther)
	each(ctx, p, "The base of another run", slices.Concat(ofCommit, e.Pushes), func(other *verdict.Other) (err error) {
		other.IsOnBase, err = p.hasSameBase(ctx, other.Run)
		return err
	})
	e.SameCode = append(e.SameCode, lists.Keep(ofCommit, func(other *verdict.Other) bool { return other.IsOnBase })...)
}

// hasSameBase is false in doubt.
func (p *Pipeline) hasSameBase(ctx context.Context, other *ci.Run) (bool, error) {
	run := p.run()
	isGuessed := other.BuildsMerge && run.BuildsMerge
	switch {
	case other.Commit == run.Commit && !other.BuildsMerge && !run.BuildsMerge:
		return true, nil
	case isGuessed && p.tipBefore(other) != p.tipBefore(run):
		return false, nil // a commit's date may be older than its push, but its run's is not
	}
	base, err := p.baseOf(ctx, other)
	if errors.Is(err, fault.ErrNotFound) {
		return isGuessed, nil
	}
	return base == p.base && base != "", err
}

// chooseOthers takes one run of each pull request, a failed one if there is any, the nearest in time first.
func chooseOthers(run *ci.Run, all []*ci.Run) (chosen []*verdict.Other) {
	distance := func(other *ci.Run) time.Duration { return other.Created.Sub(run.Created).Abs() }
	all = lists.Keep(all, func(other *ci.Run) bool { return distance(other) <= 2*ci.Lately })
	slices.SortStableFunc(all, func(a, b *ci.Run) int { return cmp.Compare(distance(a), distance(b)) })
	taken := map[string]bool{}
	for _, kind := range []struct {
		result ci.Result
		most   int
	}{{ci.Failed, maxFailedOthers}, {ci.Passed, maxPassedOthers}} {
		for _, other := range all {
			if pull := fmt.Sprint(other.PullRequest, other.HeadRepo, other.HeadBranch); other.Result == kind.result && !taken[pull] && kind.most > 0 {
				chosen, taken[pull] = append(chosen, newOther(other)), true
				kind.most--
			}
		}
	}
	return chosen
}

// probe reads the change's own runs, and looks for each failure in the red runs of the branch and of other pull requests.
func (p *Pipeline) probe(ctx context.Context) {
	const maxOtherReports, maxUnknownRuns = 6, 10
	const maxAge = 30 * ci.Lately // of a flake that counts; the logs of older runs may have expired
	e := p.Evidence
	p.listRest(ctx)
	var todo plan
	for _, o := range p.open {
		for _, other := range slices.Concat(e.SameCode, e.Pushes) {
			todo.add(other, p.proofLookups(o)...)
		}
		if reports := e.OtherReports(o); len(reports) <= maxOtherReports {
			todo.add(e.Self, reports...)
		}
		if nearest, _ := e.Nearest(o); len(nearest) > 0 && !nearest[0].IsOnBase && len(e.After) > 0 {
			todo.add(e.After[len(e.After)-1], e.Lookups(o)...)
		}
	}
	onBranch, after := slices.Concat(e.Before, e.After), len(e.Before)
	slices.Reverse(onBranch[after:])
	// A run that passed may have failed at first. Where the service does not say, it is read last.
	mayHaveFailed := func(other *verdict.Other) bool {
		return (other.Run.Result != ci.Passed || other.Run.Attempt > 1) && p.run().Created.Sub(other.Run.Created) <= maxAge
	}
	isUnknown := func(other *verdict.Other) bool { return other.Run.Result == ci.Passed && other.Run.Attempt == 0 }
	red := interleave(lists.Keep(e.Others, func(other *verdict.Other) bool { return other.Run.Result == ci.Failed }), lists.Keep(onBranch, mayHaveFailed))
	for _, o := range verdict.Representatives(p.open) {
		lookups, runs := e.Lookups(o), red
		if o.IsRare() {
			lookups, runs = append(lookups, e.SiblingLookups(o)...), slices.Concat(red, lists.First(lists.Keep(onBranch, isUnknown), maxUnknownRuns))
		}
		for _, other := range runs {
			if other.Run.Result != ci.Cancelled || o.MayCancelRun() {
				todo.add(other, lookups...)
			}
		}
	}
	if e.Change.Kind == ci.OwnCommit {
		for _, o := range p.open {
			for _, other := range lists.First(e.Before, maxUnknownRuns) {
				todo.add(other, e.Lookups(o)...)
			}
		}
	}
	p.carryOut(ctx, todo)
}

// interleave lets two lists share what is left of the budget.
func interleave(a, b []*verdict.Other) (all []*verdict.Other) {
	for i := range max(len(a), len(b)) {
		all = slices.Concat(all, a[min(i, len(a)):min(i+1, len(a))], b[min(i, len(b)):min(i+1, len(b))])
	}
	return all
}

// followUp reads more of each run in which a failure was seen, and the changes that may explain it there.
func (p *Pipeline) followUp(ctx context.Context) {
	e := p.Evidence
	var todo plan
	var pulls []*verdict.Other
	timeline, sightings := slices.Concat(e.After, e.Before), map[*verdict.Distinct][]*verdict.Other{}
	for _, o := range verdict.Representatives(p.open) {
		sightings[o.Of()] = e.Sightings(o, slices.Concat(timeline, e.Others))
	}
	for _, o := range p.open {
		lookups := append(e.Lookups(o), e.SiblingLookups(o)...)
		for _, other := range sightings[o.Of()] {
			todo.add(other, lookups...)
			// Only a pass between them makes two failures separate.
			if at := slices.Index(timeline, other); at < 0 {
				pulls = appendNew(pulls, other)
			} else if next := lists.Keep(timeline[:at], func(other *verdict.Other) bool { return other.Run.Result != ci.Cancelled }); len(next) > 0 {
				todo.add(next[len(next)-1], lookups...)
			}
		}
	}
	p.carryOut(ctx, todo)
	var moved []*verdict.Other
	for _, o := range verdict.Representatives(p.open) {
		moved = appendNew(moved, e.AtOtherLines(o)...)
	}
	p.readSince(ctx, lists.First(moved, maxAttempts))
	p.readChanges(ctx, pulls)
}

func appendNew[T comparable](all []T, more ...T) []T {
	for _, one := range more {
		if !slices.Contains(all, one) {
			all = append(all, one)
		}
	}
	return all
}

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
		commits = appendNew(commits, e.Episodes(o)...)
		if onset, isKnown := e.OnsetOf(o); isKnown {
			onsets = appendNew(onsets, onset)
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
			return ignoreNotFound(err)
		})
	}
	for i, onset := range onsets {
		work = append(work, func() (err error) {
			began[i], err = p.Host.Between(ctx, run.Repo, onset.Passed, onset.Failed)
			return ignoreNotFound(err)
		})
	}
	each(ctx, p, "The change of another run", work, func(read func() error) error { return read() })
	e.Onsets = map[verdict.Onset][]ci.Commit{}
	for i, onset := range onsets {
		e.Onsets[onset] = began[i].Commits
	}
}

// searchIssues asks whether the first few tests that nothing has cleared are known to be flaky.
func (p *Pipeline) searchIssues(ctx context.Context) {
	const maxSearches = 2
	e := p.Evidence
	var tests []string
	for _, o := range p.open {
		if verdict.IsTest(o.Failure.Finding) && !o.Verdict.Attribution.Clears() && e.Change.Kind != ci.NoChange {
			if tests = appendNew(tests, o.Failure.Test); len(tests) > maxSearches {
				return // so many do not flake at once
			}
		}
	}
	found, _ := parallel.Map(ctx, tests, maxSearches, nil, func(test string) ([]ci.Issue, error) {
		return p.Host.IssuesNaming(ctx, p.run().Repo, patch.NewTest(test, "", 0).Name())
	})
	e.Mentions = map[string]ci.Issue{}
	for i, test := range tests {
		// A search finds other forms of a word too. One that fails costs only a hint.
		names := func(issue ci.Issue) bool {
			return patch.NewTest(test, "", 0).IsNamedIn(issue.Title + "\n" + issue.Body)
		}
		if at := slices.IndexFunc(found[i].Value, names); at >= 0 {
			e.Mentions[test] = found[i].Value[at]
		}
	}
}
