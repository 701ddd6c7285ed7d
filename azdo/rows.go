package azdo

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/internal/report"
)

// A result can be a group. Its children are the rows of a theory, or the tries of a test that was run again.

func (w wireResult) isGroup() bool {
	_, ok := canonical(w.ResultGroupType, []string{"dataDriven", "rerun", "orderedTest", "generic"})
	return ok
}

func (w wireResult) isRerun() bool { return strings.EqualFold(w.ResultGroupType, "rerun") }
func (w wireResult) failed() bool  { return w.hasOutcome(failedOutcomes) }
func (w wireResult) passed() bool  { return w.hasOutcome([]string{"Passed"}) }
func (w wireResult) name() string  { return cmp.Or(w.AutomatedTestName, w.TestCaseTitle) }

// isIncomplete is true of a failure that its own route has more to say of.
func (w wireResult) isIncomplete() bool {
	lacksChildren := w.isGroup() && len(w.SubResults) == 0
	return w.failed() && (w.shallow || lacksChildren || slices.ContainsFunc(w.SubResults, wireResult.isIncomplete))
}

// lacksMessage finds the children that a list has named, but not filled in.
func (w wireResult) lacksMessage() bool {
	return slices.ContainsFunc(w.SubResults, func(child wireResult) bool { return child.failed() && child.ErrorMessage == "" })
}

// A row is one case of a test. That of a plain test has no name.
type row struct {
	name, outcome, message, stack string
	passedOnRerun                 bool
}

// rows returns the rows of a theory that has a failed one, and otherwise one row for the whole result.
// Of several tries it takes the last that failed.
func (w wireResult) rows(name string) (rows []row) {
	if !w.failed() || !slices.ContainsFunc(w.SubResults, wireResult.failed) {
		rows = []row{{name: name, outcome: w.Outcome, message: w.ErrorMessage, stack: w.StackTrace}}
	} else if w.isRerun() {
		for _, try := range w.SubResults {
			if try.failed() {
				rows = w.rowsOfChild(try, name)
			}
		}
	} else {
		for _, child := range w.SubResults {
			rows = append(rows, w.rowsOfChild(child, cmp.Or(child.DisplayName, child.TestCaseTitle, name))...)
		}
	}
	if w.failed() && w.isRerun() && slices.ContainsFunc(w.SubResults, wireResult.passed) {
		for i := range rows {
			rows[i].passedOnRerun = true
		}
	}
	return rows
}

func (w wireResult) rowsOfChild(child wireResult, name string) []row {
	if child.failed() && child.ErrorMessage == "" {
		child.ErrorMessage, child.StackTrace = w.ErrorMessage, w.StackTrace
	}
	return child.rows(name)
}

// namedRows gives each row a whole name of its own.
func (w wireResult) namedRows() []row {
	// Some publishers make each row a result, and put its arguments only in the title.
	title := ""
	if !w.shallow && report.HasArguments(w.TestCaseTitle) && !report.HasArguments(w.name()) && report.SameName(w.name(), w.TestCaseTitle) {
		title = w.TestCaseTitle
	}
	rows, seen := w.rows(title), map[[2]string]int{}
	for i, r := range rows {
		name := rowName(w.name(), r.name)
		// Runners shorten long arguments, so two rows can have one name.
		key := [2]string{name, r.outcome}
		if seen[key]++; seen[key] > 1 {
			name = fmt.Sprintf("%s (%d)", cmp.Or(name, w.name()), seen[key])
		}
		rows[i].name = name
	}
	return rows
}

// rowName joins a test's name and a row's, which may lack the class or be any text at all.
func rowName(test, row string) string {
	method, arguments, hasArguments := strings.Cut(row, "(")
	switch {
	case row == "" || strings.HasSuffix(test, row):
		return ""
	case strings.HasPrefix(row, test):
		return row
	case hasArguments && report.SameTestInAnyCase(test, method):
		return test + "(" + arguments
	}
	return test + "(" + row + ")"
}
