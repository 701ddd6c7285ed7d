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
	budget, maxCauses                    = 180, 100
	locationsOnBranch, locationsOnCommit = 2, 20 // in which one cause is looked for
	maxHistories                         = 4     // of one cause in one run
	maxSameCommit, maxOtherReports       = 2, 6
)

// A Pipeline is the other runs of a pipeline, as seen from one run of a change.
type Pipeline struct {
	Source    ci.Source
	Run       *ci.Run
	Host      ci.Host
	Change    ci.Change
	histories []*verdict.History // that Collect fills from it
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
	return Table{branch, p.read(ctx, lists.First(runs, most), lookups), gaps}, err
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
	return Table{Runs: p.read(ctx, slices.Concat(p.Run.Attempts, lists.First(runs, maxSameCommit)), lookups)}, err
}

// InReports returns a test's outcome in each of some reports of the run itself.
func (p Pipeline) InReports(ctx context.Context, f classify.Finding, reports []ci.Location) verdict.Series {
	if len(reports) == 0 {
		return nil
	}
	run := p.read(ctx, []*ci.Run{p.Run}, Lookups(f, reports))[0]
	return lists.Map(reports, func(at ci.Location) verdict.Observation { return verdict.Observe(run, f, at) })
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
	return lists.Map(locations, func(at ci.Location) ci.Lookup { return ci.Lookup{At: at, Test: f.Test, Signature: f.Signature} })
}

// A Table is other runs that have been read, newest first.
type Table struct {
	Branch string
	Runs   []*ci.Run
	Gaps   []string
}

// Of returns a failure's outcome in each run, over some of its locations.
func (t Table) Of(f classify.Finding, locations ...ci.Location) verdict.Series {
	return lists.Map(t.Runs, func(run *ci.Run) verdict.Observation {
		return verdict.Merge(run, lists.Map(locations, func(at ci.Location) verdict.Observation { return verdict.Observe(run, f, at) })...)
	})
}

// Collect returns the histories of as many of the first causes as the budget allows, and what could not be read.
func Collect(ctx context.Context, pipelines []Pipeline, causes []*verdict.Cause) (map[*verdict.Cause][]*verdict.History, []string) {
	if len(pipelines) == 0 {
		return nil, nil
	}
	var gaps []string
	collected := map[*verdict.Cause][]*verdict.History{}
	var searched []Pipeline
	cost := 0 // of one run of each pipeline
	for i, c := range causes {
		if i == maxCauses || cost > budget/3 {
			gaps = append(gaps, fmt.Sprintf("Only %d of the %d causes were compared with other runs.", i, len(causes)))
			break
		}
		collected[c] = c.Histories()
		for k, p := range pipelines {
			own := lists.Keep(collected[c], func(h *verdict.History) bool { return h.Run == p.Run })
			pipelines[k].histories = append(p.histories, lists.First(own, maxHistories)...)
		}
		searched, cost = lists.Keep(pipelines, func(p Pipeline) bool { return len(p.histories) > 0 }), 0
		for _, p := range searched {
			cost += p.Source.Cost(p.lookups(locationsOnBranch))
		}
	}
	depth := min(max(budget/max(cost, 1), 1), MaxRuns)
	outcomes, _ := parallel.Map(ctx, searched, len(searched)+1, nil, func(p Pipeline) ([]string, error) { return p.fill(ctx, depth), nil })
	return collected, append(gaps, slices.Concat(parallel.Values(outcomes)...)...)
}

func (p Pipeline) lookups(locations int) (lookups []ci.Lookup) {
	for _, h := range p.histories {
		lookups = append(lookups, Lookups(h.Failure, lists.First(h.Locations, locations))...)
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
	isLost := func(o verdict.Observation) bool { return o.Outcome == verdict.Unread && len(o.Run.Gaps) > 0 }
	for _, h := range p.histories {
		h.Branch = onBranch.Branch
		h.OnBranch = onBranch.Of(h.Failure, lists.First(h.Locations, locationsOnBranch)...)
		ofOne := func(at ci.Location) verdict.Series { return onCommit.Of(h.Failure, at) }
		h.OnCommit = lists.Map(lists.First(h.Locations, locationsOnCommit), ofOne)
		if slices.ContainsFunc(slices.Concat(append(h.OnCommit, h.OnBranch)...), isLost) {
			gaps = append(gaps, "Some earlier runs have expired or could not be read, and count as neither passed nor failed.")
		}
	}
	return append(gaps, onBranch.Gaps...)
}

// readOtherReports looks, in the run's other reports, for a test that seems to fail in every job.
func (p Pipeline) readOtherReports(ctx context.Context) {
	for _, h := range p.histories {
		if !slices.ContainsFunc(h.Locations, h.HasReport) || !h.FailsInEveryJob() {
			continue
		}
		others := slices.DeleteFunc(ReportsOf(h.Run), func(other ci.Location) bool {
			return slices.ContainsFunc(h.Locations, func(at ci.Location) bool { return at.Report.Key == other.Report.Key })
		})
		h.OtherReports = verdict.Series{{Outcome: verdict.Unread}}
		if len(others) <= maxOtherReports {
			h.OtherReports = p.InReports(ctx, h.Failure, others)
		}
	}
}

// ReportsOf returns a location for each of a run's reports that can be looked up.
func ReportsOf(run *ci.Run) []ci.Location {
	return lists.Map(lists.Keep(run.Reports, func(r ci.Report) bool { return !r.Guessed }), func(r ci.Report) ci.Location {
		return ci.Location{Kind: ci.Reported, Report: ci.ReportRef{Key: r.Key, Total: r.Total}}
	})
}
