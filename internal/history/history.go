// Package history gathers the evidence for a run's verdicts: its patch, its base and other runs.
// It reads the cheapest first, and only while more can change a verdict.
package history

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/digest"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/parallel"
	"github.com/hlx-ci/hlx/internal/verdict"
)

// Budget is the requests for other runs in one diagnosis, as estimated beforehand. If real
// ones were counted, a repeat, which the cache makes cheaper, would go on to download more.
const Budget = 240

// A Pipeline gathers the evidence about one run.
type Pipeline struct {
	Source   ci.Source
	Host     ci.Host
	Evidence *verdict.Evidence
	Failures []*verdict.Occurrence
	Budget   int // what is left of its share

	// Gaps say what could not be read. Unread is those that may hide a reason not to clear the change.
	Gaps, Unread []string

	base          string    // the commit of the target branch that was built, if known
	branchRuns    []*ci.Run // newest first
	hasListedRest bool
	open          []*verdict.Occurrence // whose verdicts more evidence could change
}

func (p *Pipeline) run() *ci.Run { return p.Evidence.Run }

func (p *Pipeline) unread(what string, err error) {
	if err != nil {
		p.Unread = append(p.Unread, fmt.Sprintf("%s could not be read: %v.", what, err))
	}
}

// judge gives each open failure its verdict so far, and reports whether more evidence could change any.
func (p *Pipeline) judge() bool {
	p.open = slices.DeleteFunc(p.open, func(o *verdict.Occurrence) bool {
		o.Verdict = p.Evidence.Judge(o)
		return o.Verdict.IsFinal || !o.IsComparable()
	})
	return len(p.open) > 0
}

// Judge gives each failure its verdict. The patch must have been read.
func (p *Pipeline) Judge(ctx context.Context, withHistory bool) {
	p.open, p.Evidence.Logs = slices.Clone(p.Failures), map[verdict.Output][]*digest.Digest{}
	lookFurther := func(ctx context.Context) {
		var gaps []string
		_ = parallel.Do(ctx, func() { p.probe(ctx) }, func() { gaps = p.searchIssues(ctx) })
		p.Gaps = append(p.Gaps, gaps...)
	}
	for _, read := range []func(context.Context){p.readBase, p.readPasses, lookFurther, p.readPasses, p.followUp} {
		if !p.judge() || !withHistory {
			return
		}
		read(ctx)
	}
	p.judge()
}

// A plan is what to read next, and of which runs.
type plan struct {
	runs    []*verdict.Other
	lookups map[*verdict.Other][]ci.Lookup
}

func (plan *plan) add(other *verdict.Other, lookups ...ci.Lookup) {
	if plan.lookups == nil {
		plan.lookups = map[*verdict.Other][]ci.Lookup{}
	}
	for _, l := range lookups {
		if other.ReadFor(l) != nil {
			continue
		}
		if plan.lookups[other] == nil {
			plan.runs = append(plan.runs, other)
		}
		plan.lookups[other] = append(plan.lookups[other], l)
	}
}

// affordable returns the first of some lookups, as many as the budget allows, and charges for them.
func (p *Pipeline) affordable(lookups []ci.Lookup) []ci.Lookup {
	type place struct {
		at     ci.Location
		isTest bool
	}
	var places []ci.Lookup // failures that share a place cost no more than one of them
	isPaid, cost := map[place]bool{}, 0
	lookups = slices.DeleteFunc(lookups, func(l ci.Lookup) bool {
		key := place{l.At, l.Test != ""}
		if _, isKnown := isPaid[key]; !isKnown {
			more := p.Source.Cost(append(places, l))
			if isPaid[key] = more <= p.Budget; isPaid[key] {
				places, cost = append(places, l), more
			}
		}
		return !isPaid[key]
	})
	p.Budget -= cost
	return lookups
}

// carryOut reads the runs in the plan's order of need, and then the earlier attempts that those turn out to have.
func (p *Pipeline) carryOut(ctx context.Context, todo plan) {
	skipped := false
	for _, other := range todo.runs {
		wanted := len(todo.lookups[other])
		todo.lookups[other] = p.affordable(todo.lookups[other])
		skipped = skipped || len(todo.lookups[other]) < wanted
	}
	if skipped {
		p.Gaps = append(p.Gaps, "Not every failure was looked for in every other run, to save requests. Diagnose one job to go further.")
	}
	runs := lists.Keep(todo.runs, func(other *verdict.Other) bool { return len(todo.lookups[other]) > 0 })
	outcomes, ctxErr := parallel.Map(ctx, runs, len(runs)+1, nil, func(other *verdict.Other) (*ci.Run, error) {
		return p.Source.Read(ctx, other.Run, ci.Want{Only: todo.lookups[other]})
	})
	var attempts plan
	for i, other := range runs {
		read := outcomes[i].Value
		if read == nil {
			read = unreadable(other.Run, cmp.Or(outcomes[i].Err, ctxErr))
			p.unread("Another run", cmp.Or(outcomes[i].Err, ctxErr))
		} else if len(read.Gaps) > 0 {
			p.Gaps = append(p.Gaps, "Some other runs have expired or could not be read, and count as neither passed nor failed.")
		}
		read.Name = other.Run.Name
		other.Add(read, todo.lookups[other])
		if other != p.Evidence.Self {
			// An attempt that comes with its run has only the jobs which were asked for.
			earlier := lists.Map(lists.First(read.Attempts, maxAttempts), newOther)
			for k, attempt := range earlier {
				if k < len(other.Attempts) {
					other.Attempts[k].Run = attempt.Run
				} else {
					other.Attempts = append(other.Attempts, attempt)
				}
				attempts.add(other.Attempts[k], todo.lookups[other]...)
			}
		}
	}
	if len(attempts.runs) > 0 {
		p.carryOut(ctx, attempts)
	}
}

const maxAttempts = 4

func newOther(run *ci.Run) *verdict.Other { return &verdict.Other{Run: run} }

// unreadable gives a run a gap in place of its jobs.
func unreadable(run *ci.Run, err error) *ci.Run {
	unread := *run
	unread.Jobs, unread.Gaps = nil, []string{fmt.Sprint(err)}
	return &unread
}

// each does some work for several things at once, and notes what could not be read.
func each[T any](ctx context.Context, p *Pipeline, what string, things []T, work func(T) error) {
	outcomes, err := parallel.Map(ctx, things, len(things)+1, nil, func(thing T) (struct{}, error) { return struct{}{}, work(thing) })
	for _, outcome := range outcomes {
		err = cmp.Or(err, outcome.Err)
	}
	p.unread(what, err)
}
