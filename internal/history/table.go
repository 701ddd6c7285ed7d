package history

import (
	"cmp"
	"context"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/parallel"
	"github.com/hlx-ci/hlx/internal/verdict"
)

// OnBranch returns a test's outcome in up to so many finished runs of the target branch, newest first.
// Once the change is on that branch, later runs have it too, and so are left out.
func (p *Pipeline) OnBranch(ctx context.Context, most int, f classify.Finding, locations []ci.Location) (verdict.Series, error) {
	run, change := p.run(), p.Evidence.Change
	runs, err := listBranch(ctx, p.Source, run, change.Branch)
	mayBeOnBranch := run.Branch == change.Branch || change.Closed || change.Gap != ""
	runs = lists.Keep(runs, func(other *ci.Run) bool { return other.Result != ci.Running && !(mayBeOnBranch && other.ID > run.ID) })
	observer := new(verdict.Observer)
	seen := lists.Map(p.read(ctx, lists.First(runs, most), f, locations), func(read *ci.Run) verdict.Observation {
		return verdict.Merge(read, observeIn(read, observer, f, locations)...)
	})
	return verdict.Series(seen).AllowingVariation(f), err
}

// InReports returns a test's outcome in each of some reports of the run itself.
func (p *Pipeline) InReports(ctx context.Context, f classify.Finding, reports []ci.Location) verdict.Series {
	if len(reports) == 0 {
		return nil
	}
	return observeIn(p.read(ctx, []*ci.Run{p.run()}, f, reports)[0], new(verdict.Observer), f, reports)
}

func observeIn(run *ci.Run, observer *verdict.Observer, f classify.Finding, locations []ci.Location) verdict.Series {
	return lists.Map(locations, func(at ci.Location) verdict.Observation { return observer.Observe(run, f, at) })
}

func (p *Pipeline) read(ctx context.Context, runs []*ci.Run, f classify.Finding, locations []ci.Location) []*ci.Run {
	lookups := lists.Map(locations, (&verdict.Occurrence{Failure: &ci.Failure{Finding: f}}).Lookup)
	outcomes, err := parallel.Map(ctx, runs, len(runs)+1, nil, func(run *ci.Run) (*ci.Run, error) {
		return p.Source.Read(ctx, run, ci.Want{Only: lookups})
	})
	for i, outcome := range outcomes {
		if outcome.Value == nil {
			outcomes[i].Value = unreadable(runs[i], cmp.Or(outcome.Err, err))
		}
	}
	return parallel.Values(outcomes)
}
