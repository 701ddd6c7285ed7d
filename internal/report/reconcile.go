package report

import (
	"regexp"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/lists"
)

// Filed is the findings of one report, and the logs of the processes that may
// have written it, by index. With none, it may be about any.
type Filed struct {
	Findings []classify.Finding
	Logs     []int
}

func (f Filed) mayBeOf(log int) bool { return len(f.Logs) == 0 || slices.Contains(f.Logs, log) }

// Surplus is what a report adds to the logs.
type Surplus struct {
	Findings []classify.Finding
	// Log is the index of a log that tells another of the report's failures, or -1.
	Log int
}

// A telling is a failure as one log or one report tells it.
type telling struct {
	finding *classify.Finding
	source  int
	partner *telling // that tells the same occurrence
	cause   *telling // that tells another occurrence of it
}

type pair struct {
	logged, reported *telling
	score            int
}

// NotInLogs is the reverse of [Index.Beyond], for logs that know a test's output better
// than its report does. Each logged failure stands for one reported failure. A
// further report of the same failure takes the log's signature, to count with it.
func NotInLogs(reports []Filed, logs [][]classify.Finding) []Surplus {
	surplus, reasons := make([]Surplus, len(reports)), lists.Map(logs, ReasonsIn)
	var reported []*telling
	var index Index
	for i, r := range reports {
		surplus[i].Log = -1
		for _, f := range withoutBareParents(r.Findings) {
			if at := explainingLog(f, r, reasons); at >= 0 {
				surplus[i].Log = at
			} else {
				index.Add(f)
				reported = append(reported, &telling{finding: &f, source: i})
			}
		}
	}
	pairs := pairUp(logs, &index, reported)
	// The best pairs go first, so that a bare name does not take another's test.
	slices.SortStableFunc(pairs, func(a, b pair) int { return b.score - a.score })
	for _, p := range pairs {
		if p.reported.partner == nil && p.logged.partner == nil && reports[p.reported.source].mayBeOf(p.logged.source) {
			p.reported.partner, p.logged.partner = p.logged, p.reported
		}
	}
	for _, p := range pairs {
		if alike := p.logged.partner; p.reported.cause == nil && (alike == nil || isSameReport(*alike.finding, *p.reported.finding)) {
			p.reported.cause = p.logged
		}
	}
	for _, t := range reported {
		switch own := &surplus[t.source]; {
		case t.partner != nil:
			own.Log = t.partner.source
		case t.cause != nil:
			t.finding.Signature = t.cause.finding.Signature
			fallthrough
		default:
			own.Findings = append(own.Findings, *t.finding)
		}
	}
	return surplus
}

func isSameReport(a, b classify.Finding) bool { return a.Signature == b.Signature && SameFile(a, b) }

func pairUp(logs [][]classify.Finding, index *Index, reported []*telling) (pairs []pair) {
	for i, findings := range logs {
		for k := range findings {
			logged := &telling{finding: &findings[k], source: i}
			for _, m := range index.Find(findings[k]) {
				score := 2 * int(m.Likeness)
				if sharesEvidence(findings[k], *reported[m.At].finding) {
					score++
				}
				pairs = append(pairs, pair{logged, reported[m.At], score})
			}
		}
	}
	return pairs
}

func sharesEvidence(a, b classify.Finding) bool {
	return slices.ContainsFunc(a.Evidence, func(line string) bool { return Shows(b, line) })
}

// Shows reports whether a line is among a failure's evidence, however it is indented.
func Shows(f classify.Finding, line string) bool {
	return slices.ContainsFunc(f.Evidence, func(own string) bool { return strings.TrimSpace(own) == strings.TrimSpace(line) })
}

// Go's reporters make up a test for a package that failed outside any.
var goStandIn = regexp.MustCompile(`(?:^|\W)(?:TestMain|\[(?:build|setup) failed\])$`)

// explainingLog returns the log that says why a run, and no test, has failed, or -1.
func explainingLog(f classify.Finding, r Filed, logs []Reasons) int {
	for i, reasons := range logs {
		if r.mayBeOf(i) && reasons.Explain(f) {
			return i
		}
	}
	return -1
}

var goProgress = regexp.MustCompile(`^\s*(?:Failed$|=== |--- )`)

// withoutBareParents drops each Go test that has failed only in that a subtest has.
func withoutBareParents(all []classify.Finding) []classify.Finding {
	type said struct{ test, line string }
	isFailed, isParent, bySubtests := map[string]bool{}, map[string]bool{}, map[said]bool{}
	for _, f := range all {
		isFailed[f.Test] = true
	}
	for _, f := range all {
		for at := range len(f.Test) {
			if parent := f.Test[:at]; f.Test[at] == '/' && at > 0 && isFailed[parent] {
				isParent[parent] = true
				for _, line := range f.Evidence {
					bySubtests[said{parent, strings.TrimSpace(line)}] = true
				}
			}
		}
	}
	return lists.Keep(all, func(f classify.Finding) bool {
		isOwn := func(line string) bool {
			return !goProgress.MatchString(line) && !bySubtests[said{f.Test, strings.TrimSpace(line)}]
		}
		return !isParent[f.Test] || slices.ContainsFunc(f.Evidence, isOwn)
	})
}
