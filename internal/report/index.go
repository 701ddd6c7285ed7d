package report

import (
	"path"
	"slices"

	"github.com/hlx-ci/hlx/classify"
)

// An Index holds the failures that reports tell, so that each of many logs can be checked against them quickly.
type Index struct {
	reported    []classify.Finding
	bySignature map[string][]int
	names       *Names // nil until it is needed
	tests       int
	exact       map[int]bool // those that some log tells with the same error
}

// Add takes the failures of one more report.
func (x *Index) Add(findings ...classify.Finding) {
	if x.bySignature == nil {
		x.bySignature = map[string][]int{}
	}
	for _, f := range findings {
		x.bySignature[f.Signature] = append(x.bySignature[f.Signature], len(x.reported))
		x.reported, x.names = append(x.reported, f), nil
		if f.Test != "" {
			x.tests += max(f.Count, 1)
		}
	}
}

// A Match is a reported failure that a logged one may be.
type Match struct {
	At       int // its place among those that were added
	Likeness Likeness
}

// Likeness says how sure a match is.
type Likeness int

const (
	// SameTitle is for the name as the log printed it, which namesakes in other files share.
	SameTitle Likeness = iota + 1
	SameTest
	SameFailure
)

// Find returns the reported failures that a logged one may be, the surest first.
func (x *Index) Find(logged classify.Finding) (matches []Match) {
	add := func(found []int, likeness Likeness) {
		for _, at := range found {
			if likeness == SameTest || SameFile(logged, x.reported[at]) {
				matches = append(matches, Match{at, likeness})
			}
		}
	}
	add(x.bySignature[logged.Signature], SameFailure)
	if logged.Test == "" {
		return matches
	}
	if x.names == nil {
		x.names = IndexNames(x.reported, func(f classify.Finding) string { return f.Test })
	}
	add(x.names.Find(logged.Test), SameTest)
	if len(matches) == 0 && logged.Category == classify.TestFailure && logged.Title != logged.Test {
		add(x.names.Find(logged.Title), SameTitle)
	}
	return matches
}

// SameFile is false only if both failures have a position, and in different files.
func SameFile(a, b classify.Finding) bool {
	return a.File == "" || b.File == "" || path.Base(a.File) == path.Base(b.File)
}

// Expect takes the failures of a log that is one of several. If one of those has a reported failure
// exactly, then another's failure of that test is of another run.
func (x *Index) Expect(fromLog []classify.Finding) {
	if x.exact == nil {
		x.exact = map[int]bool{}
	}
	for _, logged := range fromLog {
		for _, at := range x.bySignature[logged.Signature] {
			x.exact[at] = true
		}
	}
}

// Beyond returns those of a log's failures that add something to the reports'.
func (x *Index) Beyond(fromLog []classify.Finding) []classify.Finding {
	if len(x.reported) == 0 {
		return fromLog
	}
	told, isRepeat := map[int]bool{}, make([]bool, len(fromLog))
	var byTitle [][2]int
	for i, logged := range fromLog {
		for _, m := range x.Find(logged) {
			switch {
			case m.Likeness == SameTitle:
				byTitle = append(byTitle, [2]int{i, m.At})
			case m.Likeness == SameTest && x.exact[m.At]:
			case m.Likeness == SameFailure || logged.Category == classify.TestFailure:
				told[m.At], isRepeat[i] = true, true
			default:
				told[m.At] = true // the log knows better how a test died
			}
		}
	}
	for _, pair := range byTitle {
		if i, at := pair[0], pair[1]; !isRepeat[i] && !told[at] {
			told[at], isRepeat[i] = true, true
		}
	}
	var beyond []classify.Finding
	for i, logged := range fromLog {
		if logged.Unnamed {
			beyond = append(beyond, StillUnnamed(logged, x.tests-len(told))...)
		} else if !isRepeat[i] && !(x.tests > 0 && OnlySaysTestsFailed(logged)) {
			beyond = append(beyond, logged)
		}
	}
	return beyond
}

// StillUnnamed returns what is left of the failed tests that a log only counts, once a report has named so many more.
func StillUnnamed(f classify.Finding, named int) []classify.Finding {
	if f.Category == classify.TestFailure {
		f.Count -= max(named, 0)
	}
	if f.Count <= 0 {
		return nil
	}
	return []classify.Finding{f}
}

// OnlySaysTestsFailed is true of a guess at a failed test, and of a test file's heading. A report says more than either.
func OnlySaysTestsFailed(f classify.Finding) bool {
	return f.Category == classify.TestFailure && f.Test == "" && (f.Guessed || f.File != "")
}

// WithoutExplained drops the errors of a whole run, such as "the test host crashed", for which a log has the reason.
func WithoutExplained(reported, fromLog []classify.Finding) []classify.Finding {
	reasons := ReasonsIn(fromLog)
	return slices.DeleteFunc(slices.Clone(reported), reasons.Explain)
}

// Reasons is what a log says of why a run, and no single test, has failed.
type Reasons struct {
	signatures map[string]bool
	died       bool
	stopped    bool // the test run itself has failed, outside any test
	other      bool // it has a proven failure that is no test's
}

func isDeath(f classify.Finding) bool {
	return f.Category == classify.Crash || f.Category == classify.AssertionFailure || f.Category == classify.Timeout
}

// ReasonsIn reads a log's failures.
func ReasonsIn(fromLog []classify.Finding) (r Reasons) {
	r.Add(fromLog)
	return r
}

// Add takes the failures of one more log.
func (r *Reasons) Add(fromLog []classify.Finding) {
	for _, f := range fromLog {
		if f.Test != "" && f.Category == classify.TestFailure || f.Unnamed {
			continue
		}
		if r.signatures == nil {
			r.signatures = map[string]bool{}
		}
		r.signatures[f.Signature] = true
		r.died = r.died || isDeath(f)
		r.stopped = r.stopped || f.Category == classify.TestFailure && !OnlySaysTestsFailed(f)
		r.other = r.other || !f.Guessed
	}
}

// Explain reports whether a reported failure is an error of the run that says no more than the log.
func (r Reasons) Explain(reported classify.Finding) bool {
	switch {
	case reported.Test != "" && goStandIn.MatchString(reported.Test):
		return r.other
	case reported.Test != "":
		return false
	}
	return r.signatures[reported.Signature] || r.died && isDeath(reported) || r.stopped && reported.Category == classify.Unknown
}
