package report

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/trx"
)

// Findings returns a report's run-level errors and failed tests, with repeats folded.
func Findings(known *classify.KnownRules, reports ...*trx.Report) []classify.Finding {
	var findings []classify.Finding
	index := map[[2]string]int{}
	add := func(f classify.Finding) {
		key := [2]string{f.Signature, f.File}
		if i, seen := index[key]; seen {
			findings[i].Count++
			// A rule explains the lot only if it matches each.
			findings[i].Known = slices.DeleteFunc(findings[i].Known, func(m classify.KnownMatch) bool {
				return !slices.ContainsFunc(f.Known, func(other classify.KnownMatch) bool { return other.ID == m.ID })
			})
			return
		}
		index[key] = len(findings)
		findings = append(findings, f)
	}
	for _, r := range reports {
		for _, text := range r.RunErrors {
			for _, f := range RunErrors(known, text) {
				add(f)
			}
		}
	}
	for _, r := range reports {
		for _, result := range r.Results {
			if result.Outcome == trx.Failed {
				add(Origin{r.Format, r.Runner}.Test(known, result.TestName, result.ErrorMessage, result.StackTrace))
			}
		}
	}
	return withoutBareParents(findings)
}

// Test is classify.Test, with the runner and the rules that match. known may be nil.
func (o Origin) Test(known *classify.KnownRules, name, message, stack string) classify.Finding {
	message, stack = uncolored(message), uncolored(stack)
	f := classify.Test(uncolored(name), message, stack)
	f.Runner, f.Known = o.runnerOf(f, name, message+"\n"+stack), known.Match(message, stack)
	return f
}

// RunError is classify.RunError likewise.
func RunError(known *classify.KnownRules, text string) classify.Finding {
	f := classify.RunError(uncolored(text))
	f.Known = known.Match(strings.TrimPrefix(uncolored(text), "##[error]"))
	return f
}

// RunErrors is [RunError] for a text that may hold several, such as a compiler's output.
func RunErrors(known *classify.KnownRules, text string) []classify.Finding {
	// Reading text from memory fails only if it is binary.
	all, err := classify.Log(context.Background(), strings.NewReader(uncolored(text)), &classify.Options{Known: known})
	if err != nil || len(all.Failures) < 2 {
		return []classify.Finding{RunError(known, text)}
	}
	return all.Failures
}

// Merge joins the findings of one process's reports and of its log, so that a
// failure told by both is reported once. A report knows its tests best, and
// the log knows best how the process ended.
func Merge(fromReports, fromLog []classify.Finding) []classify.Finding {
	fromReports = WithoutExplained(fromReports, fromLog)
	var index Index
	index.Add(fromReports...)
	for _, logged := range lists.Keep(fromLog, func(f classify.Finding) bool { return len(f.Known) > 0 }) {
		for _, m := range index.Find(logged) {
			fromReports[m.At].Known = slices.Concat(fromReports[m.At].Known, logged.Known)
		}
	}
	// The reports explain why the process failed, where its log does not.
	fromLog = slices.DeleteFunc(slices.Clone(index.Beyond(fromLog)), func(f classify.Finding) bool {
		return len(fromReports) > 0 && f.Category == classify.Unknown && !f.Unnamed
	})
	// How the process ended comes before single tests.
	merged := slices.Concat(fromLog, fromReports)
	slices.SortStableFunc(merged, func(a, b classify.Finding) int { return lateness(a) - lateness(b) })
	return merged
}

func lateness(f classify.Finding) int {
	if f.Category == classify.TestFailure {
		return 1
	}
	return 0
}

// HasProof is true if one of the findings is more than a guess.
func HasProof(findings []classify.Finding) bool {
	return slices.ContainsFunc(findings, func(f classify.Finding) bool { return !f.Guessed && !f.Unnamed })
}

// ItemOfStandIn knows the test result that Helix adds for a whole work item. Its message is always the same.
func ItemOfStandIn(test string) (item string, ok bool) {
	if item, ok = strings.CutSuffix(test, ".WorkItemExecution"); ok {
		return item, true
	}
	return strings.CutSuffix(test, " Work Item")
}

// AfterPassing notes, on the main finding of a process that failed, that its
// reports show nothing but passed tests.
func AfterPassing(reports []*trx.Report, findings []classify.Finding) []classify.Finding {
	passed := 0
	for _, r := range reports {
		if r.Failed > 0 || len(r.RunErrors) > 0 {
			return findings
		}
		passed += r.Passed
	}
	if passed == 0 || slices.ContainsFunc(findings, func(f classify.Finding) bool { return f.Category == classify.TestFailure }) {
		return findings
	}
	main := &findings[0]
	main.Evidence = append(main.Evidence, fmt.Sprintf("(The test report shows %s passed and none failed: the process failed afterwards.)", english.Count(passed, "test")))
	return findings
}
