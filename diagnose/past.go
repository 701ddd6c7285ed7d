package diagnose

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/report"
)

const (
	maxPastRuns = 10
	// historyBudget is in requests, as estimated beforehand. Counting real ones
	// would let a repeat, which the cache makes cheaper, go on to download more.
	historyBudget = 180
	// A cause is looked for in this many of the places where it occurred.
	sitesProbed     = 2
	maxCausesProbed = 100
	// A cause in more places than these is not called flaky, or, if it is vague, preexisting.
	maxLegsProbed, maxItemsProbed = 20, 4
	maxSameCommit                 = 3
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
	case slices.ContainsFunc(findings, p.isAlike):
		return failedAlike
	case !p.isTest() || slices.ContainsFunc(findings, func(f classify.Finding) bool { return p.names(f.Test) }):
		return failedOtherwise
	}
	return notReached
}

var comparedValue = regexp.MustCompile(`(?im)^\W*(?:expected|actual|but was):\s*(-?\d{1,3})\s*$`)

// isAlike also compares the small numbers of an assertion, which a signature leaves out.
func (p probe) isAlike(f classify.Finding) bool {
	values := func(f classify.Finding) (numbers []string) {
		for _, m := range comparedValue.FindAllStringSubmatch(strings.Join(f.Evidence, "\n"), 2) {
			numbers = append(numbers, m[1])
		}
		return numbers
	}
	if f.Signature != p.Signature {
		return false
	}
	ours, theirs := values(p.Finding), values(f)
	return len(ours) != len(theirs) || slices.Equal(ours, theirs)
}

// only keeps the sites that are wanted of each probe, which is given by its index.
func only(probes []probe, wanted func(i int, s site) bool) []probe {
	probes = slices.Clone(probes)
	for i := range probes {
		probes[i].sites = slices.DeleteFunc(slices.Clone(probes[i].sites), func(s site) bool { return !wanted(i, s) })
	}
	return probes
}

func hasSites(probes []probe) bool {
	return slices.ContainsFunc(probes, func(p probe) bool { return len(p.sites) > 0 })
}

func eachSite(probes []probe, visit func(i int, p probe, s site)) {
	for i, p := range probes {
		for _, s := range p.sites {
			visit(i, p, s)
		}
	}
}

// An outcome is what became of a cause's test, work item or step in another run. A later one outweighs an earlier.
type outcome int

const (
	notRun outcome = iota
	unread
	notReached // what holds the test failed, maybe before it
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
	// passedIn names a run or attempt in which it passed, on the same commit, on each of its legs.
	passedIn                  string
	passedOnSome, severalLegs bool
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
