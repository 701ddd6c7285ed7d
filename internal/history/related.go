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
