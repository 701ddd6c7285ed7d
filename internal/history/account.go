package history

import (
	"context"
	"fmt"
	"slices"

	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/digest"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/parallel"
	"github.com/hlx-ci/hlx/internal/verdict"
)

// Account returns a further failure for each cleared step that has errors which nothing accounts for.
// It first reads the logs that may account for them: those that excuse the step, and then green ones.
func (p *Pipeline) Account(ctx context.Context, withHistory bool) (further []*verdict.Distinct) {
	const rounds = 2
	e, steps := p.Evidence, verdict.ClearedSteps(p.Failures)
	for round := 0; withHistory && round < rounds; round++ {
		var missing []verdict.Output
		for _, step := range lists.Keep(steps, func(step *verdict.Step) bool { return len(e.Leftover(step)) > 0 }) {
			if p.listAroundBase(ctx); !slices.ContainsFunc(e.Before, hasPassed) {
				p.listRest(ctx)
			}
			missing = lists.AppendNew(missing, e.MissingLogs(step)...)
		}
		p.readLogs(ctx, missing)
	}
	for _, step := range steps {
		if failure := e.Account(step); failure != nil {
			further = append(further, failure)
		}
	}
	return further
}

// readLogs has a share of its own, since each log decides a verdict.
func (p *Pipeline) readLogs(ctx context.Context, wanted []verdict.Output) {
	const most = 12
	wanted = lists.First(wanted, most)
	read, _ := parallel.Map(ctx, wanted, most, nil, func(out verdict.Output) ([]*digest.Digest, error) {
		return p.Source.Digests(ctx, out.Run, out.Job, []string{out.Step})
	})
	for i, out := range wanted {
		if p.Evidence.Logs[out] = read[i].Value; read[i].Err != nil {
			p.Gaps = append(p.Gaps, fmt.Sprintf("The log of %s, to compare with, could not be read: %v.", out.Run.Name, read[i].Err))
		}
	}
}

// readPasses reads the logs of the steps that passed in the change's other runs.
func (p *Pipeline) readPasses(ctx context.Context) {
	var missing []verdict.Output
	for _, o := range p.open {
		missing = lists.AppendNew(missing, p.Evidence.LogsOfPasses(o)...)
	}
	p.readLogs(ctx, missing)
}

func hasPassed(other *verdict.Other) bool { return other.Run.Result == ci.Passed }

// Untested says what would have tested the change, but did not. It asks green runs whether they skip the same things.
func (p *Pipeline) Untested(ctx context.Context, withHistory bool) []string {
	e := p.Evidence
	if skipped := verdict.SkippedParts(p.run()); len(skipped) > 0 && withHistory {
		p.listRest(ctx)
		var todo plan
		for _, green := range e.Greens() {
			todo.add(green, lists.Map(skipped, func(at ci.Location) ci.Lookup { return ci.Lookup{At: at} })...)
			p.Budget += p.Source.Cost(todo.lookups[green])
		}
		p.carryOut(ctx, todo)
	}
	return e.Untested(p.Failures)
}
