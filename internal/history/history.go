// Package history chooses other runs of a pipeline within a budget of requests, and has their source read them.
package history

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/parallel"
	"github.com/hlx-ci/hlx/internal/verdict"
)

const (
	MaxRuns = 10 // of the target branch
	// The budget is in requests, as estimated beforehand. If real ones were counted,
	// a repeat, which the cache makes cheaper, would go on to download more.
	budget                               = 180
	locationsOnBranch, locationsOnCommit = 2, 20 // in which one failure is looked for
	maxHistories                         = 4     // of one failure in one run
	maxSameCommit, maxOtherReports       = 2, 6
)

// A Pipeline is the other runs of a pipeline, as seen from one run of a change.
type Pipeline struct {
	Source    ci.Source
	Run       *ci.Run
	Host      ci.Host
	Change    ci.Change
	histories []*verdict.History // that Collect fills from it
	places    []ci.Lookup        // one for each place in which those are looked for
	cost      int                // of looking there in one run
}

// listBranch is the one place that says which branch a run is compared with.
func (p Pipeline) listBranch(ctx context.Context) (branch string, runs []*ci.Run, err error) {
	return p.Source.List(ctx, ci.Query{Like: p.Run, Branch: cmp.Or(p.Change.Branch, p.Run.TargetBranch)})
}

// Prefetch starts on the lists that the verdicts will need. Whoever asks for them later gets any error.
func (p Pipeline) Prefetch(ctx context.Context) {
	sameCommit := ci.Query{Like: p.Run, SameCommit: true}
	_ = parallel.Do(ctx, func() { _, _, _ = p.listBranch(ctx) }, func() { _, _, _ = p.Source.List(ctx, sameCommit) })
}

// OnBranch reads up to so many runs of the target branch. Once the change is on that branch,
// later runs have it too, and so are left out.
func (p Pipeline) OnBranch(ctx context.Context, most int, lookups []ci.Lookup) (Table, error) {
	branch, runs, err := p.listBranch(ctx)
	var gaps []string
	isLater := func(other *ci.Run) bool { return other.ID > p.Run.ID }
	mayBeOnBranch := p.Run.Branch == branch || p.Change.Gap != ""
	if !mayBeOnBranch && p.Change.Number > 0 && slices.ContainsFunc(runs, isLater) {
		closed, err := p.Host.IsClosed(ctx, p.Change)
		mayBeOnBranch = closed || err != nil
		if err != nil {
			gaps = append(gaps, fmt.Sprintf("Later runs were not compared, since the pull request may have been merged: %v.", err))
		}
	}
	if mayBeOnBranch {
		runs = slices.DeleteFunc(slices.Clone(runs), isLater)
	}
	return Table{branch, p.read(ctx, lists.First(runs, most), lookups), gaps, new(verdict.Observer)}, err
}

// onCommit reads the run's earlier attempts, and a few other runs that built the same code.
func (p Pipeline) onCommit(ctx context.Context, lookups []ci.Lookup) (Table, error) {
	_, runs, err := p.Source.List(ctx, ci.Query{Like: p.Run, SameCommit: true})
	if len(runs) > 0 && p.Run.BuildsMerge {
		// If the branch moved between two runs, they merged the commit with different code.
		_, onBranch, branchErr := p.listBranch(ctx)
		baseOf := func(run *ci.Run) string { // as far as the branch's runs show
			before := lists.Keep(onBranch, func(other *ci.Run) bool { return other.ID < run.ID })
			return append(before, &ci.Run{})[0].Commit
		}
		runs = lists.Keep(runs, func(other *ci.Run) bool { return branchErr == nil && baseOf(other) == baseOf(p.Run) })
	}
	return Table{Runs: p.read(ctx, slices.Concat(p.Run.Attempts, lists.First(runs, maxSameCommit)), lookups), observer: new(verdict.Observer)}, err
}

// InReports returns a test's outcome in each of some reports of the run itself.
func (p Pipeline) InReports(ctx context.Context, f classify.Finding, reports []ci.Location) verdict.Series {
	if len(reports) == 0 {
		return nil
	}
	return observeIn(p.read(ctx, []*ci.Run{p.Run}, Lookups(f, reports))[0], new(verdict.Observer), f, reports)
}

func observeIn(run *ci.Run, observer *verdict.Observer, f classify.Finding, locations []ci.Location) verdict.Series {
	return lists.Map(locations, func(at ci.Location) verdict.Observation { return observer.Observe(run, f, at) })
}

// read gives a run that cannot be read a gap in place of its jobs. With no lookups, it reads every failure.
func (p Pipeline) read(ctx context.Context, runs []*ci.Run, lookups []ci.Lookup) []*ci.Run {
	outcomes, err := parallel.Map(ctx, runs, len(runs)+1, nil, func(run *ci.Run) (*ci.Run, error) {
		return p.Source.Read(ctx, run, ci.Want{Only: lookups})
	})
	for i, outcome := range outcomes {
		if outcome.Value == nil {
			unread := *runs[i]
			unread.Jobs, unread.Gaps = nil, []string{fmt.Sprint(cmp.Or(outcome.Err, err))}
			outcomes[i].Value = &unread
		}
	}
	return parallel.Values(outcomes)
}

// Lookups asks for a failure at some locations.
func Lookups(f classify.Finding, locations []ci.Location) []ci.Lookup {
	if !verdict.IsTest(f) {
		f.Test = ""
	}
	return lists.Map(locations, func(at ci.Location) ci.Lookup {
		return ci.Lookup{At: at, Test: f.Test, Signature: f.Signature, Count: f.Count}
	})
}

// A Table is other runs that have been read, newest first.
type Table struct {
	Branch   string
	Runs     []*ci.Run
	Gaps     []string
	observer *verdict.Observer
}

// Of returns a failure's outcome in each run, over some of its locations.
func (t Table) Of(f classify.Finding, locations ...ci.Location) verdict.Series {
	seen := lists.Map(t.Runs, func(run *ci.Run) verdict.Observation {
		return verdict.Merge(run, observeIn(run, t.observer, f, locations)...)
	})
	return verdict.Series(seen).AllowingVariation(f)
}

// Collect returns the histories of the failures, and what could not be read. Once the budget
// is spent, a failure is compared only if it is in a place that is read for an earlier one.
func Collect(ctx context.Context, pipelines []Pipeline, failures []*verdict.Distinct) (map[*verdict.Distinct][]*verdict.History, []string) {
	if len(pipelines) == 0 {
		return nil, nil
	}
	var gaps []string
	collected := map[*verdict.Distinct][]*verdict.History{}
	planned := map[place]bool{}
	cost := 0 // of one run of each pipeline
	for _, f := range failures {
		histories := f.Histories()
		isNew := func(h *verdict.History) bool {
			return slices.ContainsFunc(lookupsOf(h, locationsOnBranch), func(l ci.Lookup) bool { return !planned[placeOf(h, l)] })
		}
		if cost > budget/3 && slices.ContainsFunc(histories, isNew) {
			continue
		}
		collected[f] = histories
		for k := range pipelines {
			cost += pipelines[k].plan(histories, planned)
		}
	}
	if len(collected) < len(failures) {
		gaps = append(gaps, fmt.Sprintf("Only %d of the %d failures were compared with other runs.", len(collected), len(failures)))
	}
	searched := lists.Keep(pipelines, func(p Pipeline) bool { return len(p.histories) > 0 })
	depth := min(max(budget/max(cost, 1), 1), MaxRuns)
	outcomes, _ := parallel.Map(ctx, searched, len(searched)+1, nil, func(p Pipeline) ([]string, error) { return p.fill(ctx, depth), nil })
	return collected, append(gaps, slices.Concat(parallel.Values(outcomes)...)...)
}

// A place is what a lookup costs requests for: failures that share one cost no more than one of them.
type place struct {
	run    *ci.Run
	at     ci.Location
	isTest bool
}

func placeOf(h *verdict.History, l ci.Lookup) place { return place{h.Run, l.At, l.Test != ""} }

// plan takes the histories that are of the pipeline's run, and returns what they add to its cost.
func (p *Pipeline) plan(histories []*verdict.History, planned map[place]bool) int {
	before, places := p.cost, len(p.places)
	for _, h := range lists.First(lists.Keep(histories, func(h *verdict.History) bool { return h.Run == p.Run }), maxHistories) {
		if p.histories = append(p.histories, h); len(p.histories) > 1 {
			h.Observer = p.histories[0].Observer
		}
		for _, l := range lookupsOf(h, locationsOnBranch) {
			if !planned[placeOf(h, l)] {
				planned[placeOf(h, l)], p.places = true, append(p.places, l)
			}
		}
	}
	if len(p.places) > places {
		p.cost = p.Source.Cost(p.places)
	}
	return p.cost - before
}

func lookupsOf(h *verdict.History, locations int) []ci.Lookup {
	return Lookups(h.Failure, lists.First(h.Locations, locations))
}

func (p Pipeline) lookups(locations int) (lookups []ci.Lookup) {
	for _, h := range p.histories {
		lookups = append(lookups, lookupsOf(h, locations)...)
	}
	return lookups
}

func (p Pipeline) fill(ctx context.Context, depth int) (gaps []string) {
	// A pass in a report that jobs share proves nothing, unless the job's own part passed too.
	proofs := p.lookups(locationsOnCommit)
	for _, lookup := range proofs {
		if lookup.At.Report.Shared {
			lookup.At.Report = ci.ReportRef{}
			proofs = append(proofs, lookup)
		}
	}
	var onBranch, onCommit Table
	var branchErr, commitErr error
	_ = parallel.Do(ctx,
		func() { onBranch, branchErr = p.OnBranch(ctx, depth, p.lookups(locationsOnBranch)) },
		func() { onCommit, commitErr = p.onCommit(ctx, proofs) },
		func() { p.readOtherReports(ctx) })
	if err := cmp.Or(branchErr, commitErr); err != nil {
		gaps = append(gaps, fmt.Sprintf("Other runs could not be listed: %v.", err))
	}
	isLost, lost := func(o verdict.Observation) bool { return o.Outcome == verdict.Unread && len(o.Run.Gaps) > 0 }, false
	for _, h := range p.histories {
		h.Branch = onBranch.Branch
		h.OnBranch = onBranch.Of(h.Failure, lists.First(h.Locations, locationsOnBranch)...)
		ofOne := func(at ci.Location) verdict.Series { return onCommit.Of(h.Failure, at) }
		h.OnCommit = lists.Map(lists.First(h.Locations, locationsOnCommit), ofOne)
		lost = lost || slices.ContainsFunc(slices.Concat(append(h.OnCommit, h.OnBranch)...), isLost)
	}
	if lost {
		gaps = append(gaps, "Some earlier runs have expired or could not be read, and count as neither passed nor failed.")
	}
	return append(gaps, onBranch.Gaps...)
}

// readOtherReports looks, in the run's other reports, for the tests that seem to fail in every job.
func (p Pipeline) readOtherReports(ctx context.Context) {
	reports, others := ReportsOf(p.Run), map[*verdict.History][]ci.Location{}
	var lookups []ci.Lookup
	for _, h := range p.histories {
		if !slices.ContainsFunc(h.FailsAt, h.HasReport) || !h.FailsInEveryJob() {
			continue
		}
		unfailed := slices.DeleteFunc(slices.Clone(reports), func(other ci.Location) bool {
			return slices.ContainsFunc(h.FailsAt, func(at ci.Location) bool { return at.Report.Key == other.Report.Key })
		})
		if len(unfailed) > maxOtherReports {
			h.OtherReports = verdict.Series{{Outcome: verdict.Unread}}
		} else {
			others[h], lookups = unfailed, append(lookups, Lookups(h.Failure, unfailed)...)
		}
	}
	if len(lookups) == 0 {
		return
	}
	run := p.read(ctx, []*ci.Run{p.Run}, lookups)[0]
	for h, reports := range others {
		h.OtherReports = observeIn(run, h.Observer, h.Failure, reports)
	}
}

// ReportsOf returns a location for each of a run's reports that can be looked up.
func ReportsOf(run *ci.Run) []ci.Location {
	return lists.Map(lists.Keep(run.Reports, func(r ci.Report) bool { return !r.Guessed }), func(r ci.Report) ci.Location {
		return ci.Location{Kind: ci.Reported, Report: ci.ReportRef{Key: r.Key, Total: r.Total}}
	})
}
