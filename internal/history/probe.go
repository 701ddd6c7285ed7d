package history

import (
	"context"
	"slices"

	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/verdict"
)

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
				pulls = lists.AppendNew(pulls, other)
			} else if next := lists.Keep(timeline[:at], func(other *verdict.Other) bool { return other.Run.Result != ci.Cancelled }); len(next) > 0 {
				todo.add(next[len(next)-1], lookups...)
			}
		}
	}
	p.carryOut(ctx, todo)
	var moved []*verdict.Other
	for _, o := range verdict.Representatives(p.open) {
		moved = lists.AppendNew(moved, e.AtOtherLines(o)...)
	}
	p.readSince(ctx, lists.First(moved, maxAttempts))
	p.readChanges(ctx, pulls)
}
