package diagnose

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/english"
)

// grouping gathers findings into one cause for each signature.
type grouping struct {
	groups      []*group
	bySignature map[string]*group
	remarks     map[string]remark
}

// remark is what is known of a cause beyond its finding.
type remark struct {
	next string
	// infrastructure, if set, gives the grounds for that attribution.
	infrastructure string
	declared       bool
	// rerunPasses counts its failed results that passed in one of their tries.
	rerunPasses int
}

func (g *grouping) annotate(finding classify.Finding, r remark) {
	if g.remarks == nil {
		g.remarks = map[string]remark{}
	}
	g.remarks[finding.Signature] = r
}

// declare makes a finding of something that no log says in so many words.
func (g *grouping) declare(category classify.Category, title string, r remark) classify.Finding {
	sum := sha256.Sum256([]byte(title))
	finding := classify.Finding{Category: category, Title: title, Signature: hex.EncodeToString(sum[:5]), Count: 1}
	r.declared = true
	g.annotate(finding, r)
	return finding
}

type group struct {
	finding     classify.Finding // the first one stands for all
	remark      remark
	context     []string
	count       int
	places      []Place
	occurrences []occurrence
	records     []record // one for each pipeline in which it was looked up
	verdict     verdict
	// main is true if, in some place, this was the most important finding.
	main bool
}

// A site is where a failure occurred, in terms that hold for other runs of the pipeline too.
type site struct {
	pipeline  pipeline
	leg, step string
	attempt   int
	// sharesLeg and sharesHelixLeg are true if another leg of the run goes by the same name or key.
	sharesLeg, sharesHelixLeg bool
	helixLeg, item            string
	testRun                   string
	runID, runSize            int
	// runNamesLeg is true if no other leg can have published a run with that key.
	runNamesLeg bool
}

type occurrence struct {
	site
	known []classify.KnownMatch
}

// isComparable is false of a cause whose signature says too little to be told from another.
func (g *group) isComparable() bool {
	return len(g.finding.Evidence) > 0 && !g.remark.declared
}

// add is addAt for a place that is in no pipeline.
func (g *grouping) add(place Place, findings []classify.Finding, excerpt []classify.Line) {
	g.addAt(site{}, place, findings, excerpt)
}

// merge takes over another's causes, with a prefix to the name of each place.
func (g *grouping) merge(other *grouping, prefix string) {
	for signature, r := range other.remarks {
		g.annotate(classify.Finding{Signature: signature}, r)
	}
	for _, theirs := range other.groups {
		same := g.groupOf(theirs.finding)
		if theirs.main && !same.main {
			same.main, same.context = true, theirs.context
		}
		same.count, same.occurrences = same.count+theirs.count, append(same.occurrences, theirs.occurrences...)
		for _, place := range theirs.places {
			same.places = append(same.places, Place{prefix + place.Name, place.URL})
		}
	}
}

func (g *grouping) groupOf(finding classify.Finding) *group {
	if g.bySignature == nil {
		g.bySignature = map[string]*group{}
	}
	if g.bySignature[finding.Signature] == nil {
		g.bySignature[finding.Signature] = &group{finding: finding}
		g.groups = append(g.groups, g.bySignature[finding.Signature])
	}
	return g.bySignature[finding.Signature]
}

// addAt takes one place's findings, the most important first, and the excerpt of its log.
func (g *grouping) addAt(at site, place Place, findings []classify.Finding, excerpt []classify.Line) {
	for i, finding := range findings {
		same := g.groupOf(finding)
		same.occurrences = append(same.occurrences, occurrence{at, finding.Known})
		same.count += max(finding.Count, 1)
		if i == 0 && !same.main {
			same.main, same.context = true, contextOf(findings, excerpt)
		}
		if len(same.places) == 0 || same.places[len(same.places)-1] != place {
			same.places = append(same.places, place)
		}
	}
}

// contextOf returns what a log's excerpt adds to the evidence of its findings.
func contextOf(findings []classify.Finding, excerpt []classify.Line) []string {
	shown := map[string]bool{}
	for _, finding := range findings {
		for _, line := range finding.Evidence {
			shown[strings.TrimSpace(line)] = true
		}
	}
	var context []string
	for _, line := range excerpt {
		if !shown[strings.TrimSpace(line.Line)] {
			context = append(context, line.Line)
		}
	}
	return context
}

// order puts first what the author must act on. Within that, each place's
// main failure comes before any place's lesser ones, so that one work item
// with a hundred failed tests cannot push another's crash out of the budget.
func (g *grouping) order() {
	for _, group := range g.groups {
		group.remark = g.remarks[group.finding.Signature]
		if group.finding.Category == classify.InfrastructureError && group.remark.infrastructure == "" {
			group.remark.infrastructure = fmt.Sprintf("A machine, network or service failed, in %s.", english.Count(len(group.places), "place"))
		}
	}
	slices.SortStableFunc(g.groups, func(a, b *group) int {
		return cmp.Or(cmp.Compare(a.urgency(), b.urgency()), cmp.Compare(a.tier(), b.tier()), cmp.Compare(len(b.places), len(a.places)))
	})
}

func (g *grouping) causes() []Cause {
	g.order()
	causes := make([]Cause, len(g.groups))
	for i, group := range g.groups {
		causes[i] = group.cause()
	}
	return causes
}

func (g *group) tier() int {
	switch {
	case g.remark.infrastructure != "":
		return 3
	case g.finding.Category == classify.Unknown:
		return 2
	case !g.main:
		return 1
	case g.finding.Category == classify.BuildFailure:
		return -1 // nothing after it ran
	}
	return 0
}

func (g *group) attribution() Attribution {
	if g.verdict.attribution == "" && g.remark.infrastructure != "" {
		return Infrastructure
	}
	return cmp.Or(g.verdict.attribution, Unexplained)
}

func (g *group) urgency() int {
	return slices.Index([]Attribution{ThisChange, Unexplained, Flaky, Preexisting, Known, Infrastructure}, g.attribution())
}

func (g *group) cause() Cause {
	cause := Cause{
		Title: g.finding.Title, Category: g.finding.Category, Signature: g.finding.Signature, Count: g.count,
		Attribution: g.attribution(), Because: cmp.Or(g.verdict.because, g.remark.infrastructure, notCompared),
		Evidence: append([]string{}, g.finding.Evidence...), Where: g.places, KnownIssues: append([]KnownIssue{}, g.verdict.knownIssues...),
		Next: cmp.Or(g.verdict.next, g.remark.next, nextStep(g.finding)),
	}
	if cause.Attribution == Unexplained || cause.Attribution == Infrastructure {
		cause.Context = g.context
	}
	return cause
}

const notCompared = "Not compared with other runs."

func nextStep(f classify.Finding) string {
	position := f.File
	if f.File != "" && f.Line > 0 {
		position = fmt.Sprintf("%s:%d", f.File, f.Line)
	}
	switch {
	case f.Category == classify.InfrastructureError:
		return "Run it again, and report it if it repeats."
	case f.Category == classify.Timeout:
		return "Look for a hang in what ran last; if it was only slow, run it again."
	case f.Category == classify.Unknown:
		return "Read the log: it does not say why in a way that hlx knows."
	case position != "" && f.Category == classify.BuildFailure:
		return "Fix the error at " + position + "."
	case position != "":
		return "Start at " + position + "."
	case f.Category == classify.BuildFailure:
		return "Build locally and fix this error."
	case f.Category == classify.TestFailure:
		return "Run the test locally."
	}
	return "Read the stack, and look for a dump among the uploads."
}

var categoryNouns = []struct {
	category classify.Category
	noun     string
}{
	{classify.BuildFailure, "build failure"},
	{classify.TestFailure, "test failure"},
	{classify.AssertionFailure, "failed assertion"},
	{classify.Crash, "crash"},
	{classify.Timeout, "timeout"},
	{classify.InfrastructureError, "infrastructure error"},
	{classify.Unknown, "unclassified failure"},
}

// causeSummary returns "3 causes in <where>: 2 test failures, 1 crash."
func causeSummary(causes []Cause, where string) string {
	counts := map[classify.Category]int{}
	for _, cause := range causes {
		counts[cause.Category]++
	}
	var kinds []string
	for _, c := range categoryNouns {
		if counts[c.category] > 0 {
			kinds = append(kinds, english.Count(counts[c.category], c.noun))
		}
	}
	return fmt.Sprintf("%s in %s: %s.", english.Count(len(causes), "cause"), where, strings.Join(kinds, ", "))
}
