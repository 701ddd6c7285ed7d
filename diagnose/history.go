package diagnose

import (
	"context"
	"fmt"
	"regexp"
	"slices"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/parallel"
)

var stackFrame = regexp.MustCompile(`^\s*(?:at |#\d+ |File ")`)

// isVague is true of a failure whose signature is shared by unrelated ones, such as a bare timeout or segmentation fault.
func isVague(f classify.Finding) bool {
	ended := f.Category == classify.Timeout || f.Category == classify.Crash || f.Category == classify.Unknown
	return ended && f.Test == "" && f.File == "" && !slices.ContainsFunc(f.Evidence, stackFrame.MatchString)
}

// probes returns one for each pipeline that the cause occurred in. For a vague
// cause there is one for each work item too, since one's past says nothing of another's.
func (g *group) probes() (probes []probe) {
	for _, o := range g.occurrences {
		at := slices.IndexFunc(probes, func(p probe) bool {
			return p.sites[0].pipeline == o.pipeline && (!isVague(g.finding) || p.sites[0].item == o.item)
		})
		switch {
		case o.pipeline == nil || !g.isComparable():
		case at < 0:
			probes = append(probes, probe{Finding: g.finding, sites: []site{o.site}})
		case !slices.Contains(probes[at].sites, o.site):
			probes[at].sites = append(probes[at].sites, o.site)
		}
	}
	return probes
}

// A search is what to look for in one pipeline, and the cause that each probe is of.
type search struct {
	from   pipeline
	probes []probe
	owners []*group
}

// plan takes as many of the causes as the budget allows, and returns the requests for one past run.
func plan(groups []*group) (searches []*search, cost, taken int) {
	for _, g := range groups[:min(len(groups), maxCausesProbed)] {
		if cost > historyBudget/3 {
			break
		}
		items := map[pipeline]int{}
		for _, p := range g.probes() {
			from := p.sites[0].pipeline
			if items[from]++; items[from] > maxItemsProbed {
				g.records = append(g.records, record{})
				continue
			}
			at := slices.IndexFunc(searches, func(s *search) bool { return s.from == from })
			if at < 0 {
				at, searches = len(searches), append(searches, &search{from: from})
			}
			searches[at].probes, searches[at].owners = append(searches[at].probes, p), append(searches[at].owners, g)
		}
		cost, taken = 0, taken+1
		for _, s := range searches {
			cost += s.from.cost(narrowed(s.probes, sitesProbed))
		}
	}
	return searches, cost, taken
}

// narrowed keeps the first few sites of each probe.
func narrowed(probes []probe, most int) []probe {
	return only(probes, func(i int, s site) bool { return slices.Index(probes[i].sites, s) < most })
}

// readHistory fills in the records of the first causes.
func readHistory(ctx context.Context, groups []*group) (gaps []string) {
	searches, cost, taken := plan(groups)
	if taken < len(groups) {
		gaps = append(gaps, fmt.Sprintf("Only %d of the %d causes were compared with other runs.", taken, len(groups)))
	}
	depth := min(max(historyBudget/max(cost, 1), 1), maxPastRuns)
	type history struct {
		records []record
		gaps    []string
	}
	histories, err := parallel.Map(ctx, searches, len(searches)+1, nil, func(s *search) (h history, _ error) {
		h.records, h.gaps = s.run(ctx, depth)
		return h, nil
	})
	if err != nil {
		return nil
	}
	for i, s := range searches {
		for k, g := range s.owners {
			g.records = append(g.records, histories[i].Value.records[k])
		}
		gaps = append(gaps, histories[i].Value.gaps...)
	}
	return distinct(gaps)
}

func (s *search) run(ctx context.Context, depth int) (records []record, gaps []string) {
	records = make([]record, len(s.probes))
	var branchErr, commitErr error
	var unreadOnBranch, unreadOnCommit bool
	_ = parallel.Do(ctx,
		func() {
			var branch string
			var runs []pastRun
			branch, runs, branchErr = s.from.onBranch(ctx)
			runs = runs[:min(len(runs), depth)]
			seen := observeAll(ctx, runs, narrowed(s.probes, sitesProbed))
			for i := range records {
				records[i].branch, records[i].runs, records[i].outcomes = branch, runs, seen[i]
				unreadOnBranch = unreadOnBranch || slices.Contains(seen[i], unread)
			}
		},
		func() {
			var runs []pastRun
			runs, commitErr = s.from.onCommit(ctx)
			unreadOnCommit = s.findPasses(ctx, runs[:min(len(runs), maxSameCommit)], records)
		},
		func() {
			for i, p := range s.probes {
				records[i].severalLegs = slices.ContainsFunc(p.sites, func(at site) bool { return at.leg != p.sites[0].leg })
				records[i].everywhere = p.isTest() && records[i].severalLegs && !s.from.mayPassElsewhere(ctx, p)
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

// findPasses wants a pass for every site: a leg that always fails is not excused by one that sometimes does.
func (s *search) findPasses(ctx context.Context, runs []pastRun, records []record) (anyUnread bool) {
	var each []probe
	for _, p := range s.probes {
		for _, at := range p.sites[:min(len(p.sites), maxLegsProbed)] {
			each = append(each, probe{Finding: p.Finding, sites: []site{at}, sameLeg: true})
		}
	}
	seen := observeAll(ctx, runs, each)
	for i, p := range s.probes {
		n, passedIn := min(len(p.sites), maxLegsProbed), []string{}
		for _, outcomes := range seen[:n] {
			if at := slices.IndexFunc(outcomes, outcome.passed); at >= 0 {
				passedIn = append(passedIn, runs[at].name)
			}
			anyUnread = anyUnread || slices.Contains(outcomes, unread)
		}
		records[i].passedOnSome = len(passedIn) > 0
		if seen = seen[n:]; len(passedIn) == len(p.sites) {
			records[i].passedIn = passedIn[0]
		}
	}
	return anyUnread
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
