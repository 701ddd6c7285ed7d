package diagnose

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/parallel"
	"github.com/hlx-ci/hlx/internal/report"
)

const (
	maxPastRuns = 10
	// historyBudget is in requests, as estimated beforehand. Counting real ones
	// would let a repeat, which the cache makes cheaper, go on to download more.
	historyBudget = 180
	// A cause is looked for in this many of the places where it occurred.
	sitesProbed     = 2
	maxCausesProbed = 12
	maxSameCommit   = 3
)

// A pipeline is an Azure DevOps pipeline or an Actions workflow, as seen from one of its runs.
type pipeline interface {
	// onBranch returns the branch that the run's change is meant for, and the
	// pipeline's runs there, newest first.
	onBranch(context.Context) (branch string, runs []pastRun, err error)
	// onCommit returns the run's other attempts, and other runs of the same commit.
	onCommit(context.Context) ([]pastRun, error)
	// mayPassElsewhere is false only if every leg of this run that ran the test is known to have failed it.
	mayPassElsewhere(context.Context, probe) bool
	// cost estimates the requests that one past run takes.
	cost([]probe) int
}

// A probe is a cause to look for, and where.
type probe struct {
	classify.Finding
	sites []site
	// sameLeg forbids falling back on legs that are only alike.
	sameLeg bool
}

// isTest is false of a crash or a hang in a test, which its results do not record.
func (p probe) isTest() bool { return p.Test != "" && p.Category == classify.TestFailure }

func (p probe) names(test string) bool {
	return report.SameTest(p.Test, test) || report.SameTest(test, p.Test)
}

// among weighs the findings of a step or a work item that failed.
func (p probe) among(findings []classify.Finding) outcome {
	switch {
	case slices.ContainsFunc(findings, func(f classify.Finding) bool { return f.Signature == p.Signature }):
		return failedAlike
	case !p.isTest() || slices.ContainsFunc(findings, func(f classify.Finding) bool { return p.names(f.Test) }):
		return failedOtherwise
	}
	return notRun // it may never have been reached
}

// An outcome is what became of a cause's test, work item or step in another run. A later one outweighs an earlier.
type outcome int

const (
	notRun outcome = iota
	unread
	skipped
	seeminglyPassed // what holds the test passed, but no result of its own was seen
	passed
	failedOtherwise
	failedAlike
)

func (o outcome) passed() bool { return o == seeminglyPassed || o == passed }

// wholePassed is the outcome where a whole step, job or work item passed.
func (p probe) wholePassed() outcome {
	if p.isTest() {
		return seeminglyPassed
	}
	return passed
}

// A pastRun is another run of a pipeline, or another attempt of this one.
type pastRun struct {
	name        string // such as "build 900090"
	id          int64
	url, commit string
	created     time.Time
	earlier     bool // than the run under diagnosis
	observe     func(context.Context, []probe) []outcome
}

// A record is one cause's past in one pipeline.
type record struct {
	branch   string
	runs     []pastRun
	outcomes []outcome
	// passedIn names a run or attempt in which it passed, on the same commit and leg.
	passedIn string
	// everywhere is true if the test failed on each of several legs that ran it.
	everywhere bool
}

func (r record) count(is func(outcome) bool) (n int) {
	for _, o := range r.outcomes {
		if is(o) {
			n++
		}
	}
	return n
}

// probesOf returns, for each pipeline, the causes that occurred in it.
func probesOf(groups []*group) (pipelines []pipeline, probes map[pipeline][]probe, owners map[pipeline][]*group) {
	probes, owners = map[pipeline][]probe{}, map[pipeline][]*group{}
	for _, g := range groups[:min(len(groups), maxCausesProbed)] {
		for _, o := range g.occurrences {
			from := o.pipeline
			if from == nil || !g.isComparable() {
				continue
			}
			if len(probes[from]) == 0 {
				pipelines = append(pipelines, from)
			}
			if !slices.Contains(owners[from], g) {
				probes[from], owners[from] = append(probes[from], probe{Finding: g.finding}), append(owners[from], g)
			}
			if p := &probes[from][len(probes[from])-1]; !slices.Contains(p.sites, o.site) {
				p.sites = append(p.sites, o.site)
			}
		}
	}
	return pipelines, probes, owners
}

// narrowed keeps the first few sites of each probe.
func narrowed(probes []probe, sameLeg bool) []probe {
	probes = slices.Clone(probes)
	for i := range probes {
		probes[i].sites, probes[i].sameLeg = probes[i].sites[:min(len(probes[i].sites), sitesProbed)], sameLeg
	}
	return probes
}

// readHistory fills in the records of the first causes.
func readHistory(ctx context.Context, groups []*group) (gaps []string) {
	pipelines, probes, owners := probesOf(groups)
	cost := 0
	for _, from := range pipelines {
		cost += from.cost(narrowed(probes[from], false))
	}
	depth := min(max(historyBudget/max(cost, 1), 1), maxPastRuns)
	type history struct {
		records []record
		gaps    []string
	}
	histories, err := parallel.Map(ctx, pipelines, len(pipelines)+1, nil, func(from pipeline) (h history, _ error) {
		h.records, h.gaps = historyOf(ctx, from, probes[from], depth)
		return h, nil
	})
	if err != nil {
		return nil
	}
	for i, from := range pipelines {
		for k, g := range owners[from] {
			g.records = append(g.records, histories[i].Value.records[k])
		}
		gaps = append(gaps, histories[i].Value.gaps...)
	}
	return distinct(gaps)
}

func historyOf(ctx context.Context, from pipeline, probes []probe, depth int) (records []record, gaps []string) {
	records = make([]record, len(probes))
	var branchErr, commitErr error
	var unreadOnBranch, unreadOnCommit bool
	_ = parallel.Do(ctx,
		func() {
			var branch string
			var runs []pastRun
			branch, runs, branchErr = from.onBranch(ctx)
			runs = runs[:min(len(runs), depth)]
			seen := observeAll(ctx, runs, narrowed(probes, false))
			for i := range records {
				records[i].branch, records[i].runs, records[i].outcomes = branch, runs, seen[i]
				unreadOnBranch = unreadOnBranch || slices.Contains(seen[i], unread)
			}
		},
		func() {
			var runs []pastRun
			runs, commitErr = from.onCommit(ctx)
			runs = runs[:min(len(runs), maxSameCommit)]
			for i, outcomes := range observeAll(ctx, runs, narrowed(probes, true)) {
				if at := slices.IndexFunc(outcomes, outcome.passed); at >= 0 {
					records[i].passedIn = runs[at].name
				}
				unreadOnCommit = unreadOnCommit || slices.Contains(outcomes, unread)
			}
		},
		func() {
			for i, p := range probes {
				legs := map[string]bool{}
				for _, s := range p.sites {
					legs[s.leg] = true
				}
				records[i].everywhere = p.isTest() && len(legs) > 1 && !from.mayPassElsewhere(ctx, p)
			}
		})
	for _, err := range []error{branchErr, commitErr} {
		if err != nil {
			gaps = append(gaps, fmt.Sprintf("Other runs could not be listed: %v.", err))
		}
	}
	if unreadOnBranch || unreadOnCommit {
		gaps = append(gaps, "Some earlier runs have expired or could not be read, and count as neither passed nor failed.")
	}
	return records, gaps
}

// observeAll returns, for each probe, its outcome in each run.
func observeAll(ctx context.Context, runs []pastRun, probes []probe) [][]outcome {
	seen, _ := parallel.Map(ctx, runs, len(runs)+1, nil, func(run pastRun) ([]outcome, error) { return run.observe(ctx, probes), nil })
	outcomes := make([][]outcome, len(probes))
	for i := range probes {
		outcomes[i] = make([]outcome, len(runs))
		for k, run := range seen {
			if i < len(run.Value) {
				outcomes[i][k] = run.Value[i]
			}
		}
	}
	return outcomes
}
