package report

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/trx"
)

// Findings returns a report's run-level errors and failed tests, with repeats folded.
func Findings(known *classify.KnownRules, reports ...*trx.Report) []classify.Finding {
	var findings []classify.Finding
	index := map[string]int{}
	add := func(f classify.Finding) {
		if i, seen := index[f.Signature]; seen {
			findings[i].Count++
			// A rule explains the lot only if it matches each.
			findings[i].Known = slices.DeleteFunc(findings[i].Known, func(m classify.KnownMatch) bool {
				return !slices.ContainsFunc(f.Known, func(other classify.KnownMatch) bool { return other.ID == m.ID })
			})
			return
		}
		index[f.Signature] = len(findings)
		findings = append(findings, f)
	}
	for _, r := range reports {
		for _, text := range r.RunErrors {
			add(RunError(known, text))
		}
	}
	for _, r := range reports {
		for _, result := range r.Results {
			if result.Outcome == trx.Failed {
				add(Test(known, result.TestName, result.ErrorMessage, result.StackTrace))
			}
		}
	}
	return findings
}

// Test is classify.Test, with the rules that match. known may be nil.
func Test(known *classify.KnownRules, name, message, stack string) classify.Finding {
	message, stack = uncolored(message), uncolored(stack)
	f := classify.Test(uncolored(name), message, stack)
	f.Known = known.Match(message, stack)
	return f
}

// RunError is classify.RunError likewise.
func RunError(known *classify.KnownRules, text string) classify.Finding {
	f := classify.RunError(uncolored(text))
	f.Known = known.Match(strings.TrimPrefix(uncolored(text), "##[error]"))
	return f
}

// Merge joins the findings of one process's reports and of its log, so that a
// failure told by both is reported once. A report knows its tests best, and
// the log knows best how the process ended.
func Merge(fromReports, fromLog []classify.Finding) []classify.Finding {
	fromReports = slices.DeleteFunc(slices.Clone(fromReports), func(f classify.Finding) bool {
		return f.Test == "" && slices.ContainsFunc(fromLog, func(logged classify.Finding) bool { return explains(logged, f) })
	})
	for i, reported := range fromReports {
		for _, logged := range fromLog {
			if logged.Signature == reported.Signature || SameTest(logged.Test, reported.Test) {
				fromReports[i].Known = slices.Concat(fromReports[i].Known, logged.Known)
			}
		}
	}
	// The reports explain why the process failed, where its log does not.
	fromLog = slices.DeleteFunc(Beyond(fromReports, fromLog), func(f classify.Finding) bool {
		return len(fromReports) > 0 && f.Category == classify.Unknown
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

// explains reports whether a finding of the log is what a run-level error,
// such as "the test host crashed", is about.
func explains(logged, runError classify.Finding) bool {
	died := []classify.Category{classify.Crash, classify.AssertionFailure, classify.Timeout}
	return logged.Signature == runError.Signature ||
		(slices.Contains(died, logged.Category) && slices.Contains(died, runError.Category))
}

// Beyond returns those of a log's findings that add something to the reports'.
func Beyond(fromReports, fromLog []classify.Finding) []classify.Finding {
	return slices.DeleteFunc(slices.Clone(fromLog), func(logged classify.Finding) bool {
		return slices.ContainsFunc(fromReports, func(reported classify.Finding) bool {
			switch {
			case logged.Signature == reported.Signature:
				return true
			case logged.Category != classify.TestFailure || reported.Test == "":
				return false
			}
			return logged.Test == "" || SameTest(logged.Test, reported.Test)
		})
	})
}

// SameTest allows for a console that prints a name without its class, its
// package or its arguments, or with other separators than the report.
func SameTest(logged, reported string) bool {
	short, long := words(logged), words(reported)
	return len(short) > 0 && len(short) <= len(long) && slices.Equal(short, long[len(long)-len(short):])
}

// HasProof is true if one of the findings is more than a guess.
func HasProof(findings []classify.Finding) bool {
	return slices.ContainsFunc(findings, func(f classify.Finding) bool { return !f.Guessed })
}

// SameName is [SameTest] for two names of which either may be the shorter.
func SameName(a, b string) bool { return SameTest(a, b) || SameTest(b, a) }

// TestKey is equal for any two names that [SameTest] may match.
func TestKey(test string) string {
	all := words(test)
	if len(all) == 0 {
		return ""
	}
	return all[len(all)-1]
}

// ItemOfStandIn knows the test result that Helix adds for a whole work item. Its message is always the same.
func ItemOfStandIn(test string) (item string, ok bool) {
	if item, ok = strings.CutSuffix(test, ".WorkItemExecution"); ok {
		return item, true
	}
	return strings.CutSuffix(test, " Work Item")
}

var sourceEndings = []string{"py", "js", "ts", "jsx", "tsx", "rb"}

func words(test string) []string {
	test, _, _ = strings.Cut(test, "(")
	all := strings.FieldsFunc(test, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	return slices.DeleteFunc(all, func(word string) bool { return slices.Contains(sourceEndings, word) })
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

// An Index holds the failures that reports tell, so that each of many logs can be checked against them quickly.
type Index struct{ reported []classify.Finding }

// Add takes the failures of one more report.
func (x *Index) Add(findings ...classify.Finding) { x.reported = append(x.reported, findings...) }

// Beyond returns those of a log's failures that add something to the reports'. A nil index holds nothing.
func (x *Index) Beyond(fromLog []classify.Finding) []classify.Finding {
	if x == nil {
		return fromLog
	}
	return Beyond(x.reported, fromLog)
}
