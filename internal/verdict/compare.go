package verdict

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/logtext"
	"github.com/hlx-ci/hlx/internal/names"
	"github.com/hlx-ci/hlx/internal/report"
)

// An Observer compares failures with other runs. It indexes each part and report
// once, so that a run with 50,000 failures costs no more for each than a run with 5.
// The zero value is ready, for one goroutine at a time.
type Observer struct {
	parts   map[*ci.Part]*results
	reports map[*ci.Report]*results
}

// results is what became of the tests in one part or report.
type results struct {
	failures                []*classify.Finding
	bySignature             map[string][]*classify.Finding
	failed, passed, skipped *report.Names
}

func newResults(failures []*classify.Finding, passed, skipped []string) *results {
	self := func(name string) string { return name }
	r := &results{
		failures: failures, bySignature: make(map[string][]*classify.Finding, len(failures)),
		failed: report.IndexNames(failures, func(f *classify.Finding) string { return f.Test }),
		passed: report.IndexNames(passed, self), skipped: report.IndexNames(skipped, self),
	}
	for _, f := range failures {
		r.bySignature[f.Signature] = append(r.bySignature[f.Signature], f)
	}
	return r
}

func (o *Observer) ofPart(part *ci.Part) *results {
	return indexOnce(&o.parts, part, func() *results {
		failures := make([]*classify.Finding, len(part.Failures))
		for i := range part.Failures {
			failures[i] = &part.Failures[i].Finding
		}
		return newResults(failures, nil, nil)
	})
}

func (o *Observer) ofReport(r *ci.Report) *results {
	return indexOnce(&o.reports, r, func() *results {
		return newResults(pointersTo(r.Failures), r.Passed, r.Skipped)
	})
}

func pointersTo[T any](all []T) (pointers []*T) {
	for i := range all {
		pointers = append(pointers, &all[i])
	}
	return pointers
}

func indexOnce[K comparable](indexes *map[K]*results, key K, index func() *results) *results {
	if *indexes == nil {
		*indexes = map[K]*results{}
	}
	if (*indexes)[key] == nil {
		(*indexes)[key] = index()
	}
	return (*indexes)[key]
}

// find returns the failure's own occurrence, or else another failure of its test.
func (r *results) find(f classify.Finding) Observation {
	if i := slices.IndexFunc(r.bySignature[f.Signature], func(other *classify.Finding) bool { return isSame(f, *other) }); i >= 0 {
		return Observation{Outcome: SameError, Failure: r.bySignature[f.Signature][i]}
	}
	if found := r.failed.Find(f.Test); IsTest(f) && len(found) > 0 {
		return Observation{Outcome: OtherError, Failure: r.failures[found[0]]}
	}
	return Observation{}
}

// failsOtherRows is true if other rows of the failure's theory have failed. A report need not list the rows that passed.
func (r *results) failsOtherRows(f classify.Finding) bool {
	method, _, isRow := strings.Cut(f.Test, "(")
	if !isRow {
		return false
	}
	// An argument such as an id or a time gives one row another name in each run.
	stable, rows := logtext.Stable(f.Test), r.failed.Find(method)
	return len(rows) > 0 && !slices.ContainsFunc(rows, func(at int) bool { return logtext.Stable(r.failures[at].Test) == stable })
}

func isSame(f, other classify.Finding) bool {
	return f.Signature == other.Signature && (report.SameFile(f, other) || sharesFrame(f, other))
}

// sharesFrame is true if one's stack has the other's position. A runner may trim a stack, and a Go test may give its errors in any order.
func sharesFrame(a, b classify.Finding) bool {
	shows := func(stack, at classify.Finding) bool {
		position := fmt.Sprint(names.Base(at.File), ":", at.Line)
		hasIt := func(text string) bool {
			return strings.Contains(text, position+")") || strings.Contains(text, position+":")
		}
		return hasIt(stack.Message) || slices.ContainsFunc(stack.Evidence, hasIt)
	}
	return a.Test != "" && (shows(a, b) || shows(b, a))
}

// AllowingVariation takes other errors of a test for the same one, if they differ from
// it only in values that also vary among themselves, such as a random name or a count.
func (s Series) AllowingVariation(f classify.Finding) Series { return s.allowingVariation(f, false) }

// allowingVariation wants a number to be like the others: not 0 where none is, and if it is suspect, near to them.
func (s Series) allowingVariation(f classify.Finding, isSuspect bool) Series {
	isComparable := func(o Observation) bool {
		return o.Outcome.Failed() && o.Failure != nil && o.Failure.Test == f.Test && report.SameFile(f, *o.Failure)
	}
	if !IsTest(f) || s.Count(func(o Outcome) bool { return o == OtherError }) == 0 {
		return s
	}
	own := valuesOf(f)
	var alike []int
	var first []string
	varies, isUsual := make([]bool, len(own)), make([]bool, len(own))
	for i, o := range s {
		if !isComparable(o) {
			continue
		}
		if words := valuesOf(*o.Failure); len(own) > 0 && slices.EqualFunc(own, words, differsInValue) {
			if alike = append(alike, i); first == nil {
				first = words
			}
			for k := range words {
				varies[k], isUsual[k] = varies[k] || words[k] != first[k], isUsual[k] || isLike(own[k], words[k], isSuspect)
			}
		}
	}
	for k := range first {
		if own[k] != first[k] && !(varies[k] && isUsual[k]) {
			return s
		}
	}
	// With no word that varies, the errors differ in something that their messages do not show.
	for _, i := range lists.Keep(alike, func(int) bool { return slices.Contains(varies, true) }) {
		s[i].Outcome = SameError
	}
	return s
}

func isLike(own, other string, mustBeNear bool) bool {
	a, errA := strconv.ParseFloat(own, 64)
	b, errB := strconv.ParseFloat(other, 64)
	return errA != nil || errB != nil || a == b || a != 0 && (!mustBeNear || a*b > 0 && a/b <= 2 && b/a <= 2)
}

// valuesOf splits an error into words. It returns none if the error was cut short.
func valuesOf(f classify.Finding) []string {
	if strings.HasSuffix(f.Message, "…") {
		return nil
	}
	return strings.FieldsFunc(logtext.Stable(f.Message), func(r rune) bool { return strings.ContainsRune(" \n,;:=()[]{}<>'\"", r) })
}

// differsInValue is true of two words that both hold a number, or that are as long as each other, as random names are.
func differsInValue(a, b string) bool {
	return len(a) == len(b) || strings.ContainsAny(a, "0123456789") && strings.ContainsAny(b, "0123456789")
}
