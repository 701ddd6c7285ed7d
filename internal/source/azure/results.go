package azure

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/hlx-ci/hlx/azdo"
	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/helix"
	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/report"
)

func testName(r azdo.TestResult) string { return cmp.Or(r.Row, r.AutomatedTestName, r.TestCaseTitle) }

func itemOfResult(r azdo.TestResult) helix.Ref {
	return helix.Ref{Job: r.HelixJobID, WorkItem: r.HelixWorkItem}
}

// findingOf marks an incomplete result as unnamed: it may stand for rows that no other run has, so nothing may clear it.
func findingOf(known *classify.KnownRules, r azdo.TestResult) classify.Finding {
	f := report.Origin{}.Test(known, testName(r), r.ErrorMessage, r.StackTrace)
	f.Unnamed = r.Incomplete
	return f
}

// addResults adds those of another run to its report.
func (b *build) addResults(r *ci.Report, results []azdo.TestResult) {
	for _, result := range results {
		name := testName(result)
		switch item, standIn := report.ItemOfStandIn(name); {
		case standIn && result.Failed():
			r.FailedParts = append(r.FailedParts, item)
		case result.Incomplete: // it may be the same error, or another
			r.Result = ci.Unread
			b.gap(fmt.Sprintf("The messages or rows of %s were not read.", name))
		case result.Failed():
			r.Failures = append(r.Failures, findingOf(nil, result))
		case result.Outcome == "Passed":
			r.Passed = append(r.Passed, name)
		default:
			r.Skipped = append(r.Skipped, name)
		}
	}
}

// reportKey is the same for one job's test run in every build, unless its name varies.
func reportKey(run azdo.TestRun) string { return run.Name + "\n" + run.Phase }

// reportsOf describes test runs whose results have not been read.
func reportsOf(runs []azdo.TestRun) []ci.Report {
	return lists.Map(runs, func(r azdo.TestRun) ci.Report { return ci.Report{Key: reportKey(r), Total: r.TotalTests} })
}

func nameInKey(key string) string {
	name, _, _ := strings.Cut(key, "\n")
	return name
}

// isUnlisted is true of a test run of which at most the name is known.
func isUnlisted(run azdo.TestRun) bool { return run.State == "" && run.TotalTests == 0 }

// unlistedReport names such a run. If its name does not
// tell it from another job's it matches none, and its failures are compared by their logs.
func (b *build) unlistedReport(run azdo.TestRun) ci.ReportRef {
	for _, other := range b.tests.Runs {
		if other.ID != run.ID && other.Name == run.Name {
			run.Name = ""
		}
	}
	return ci.ReportRef{Key: reportKey(run), Shared: true}
}

// failuresIn returns those of the test runs with a name.
func failuresIn(failed *azdo.FailedTests, name string) []azdo.TestResult {
	return lists.Keep(failed.Results, func(r azdo.TestResult) bool { return name != "" && failed.Runs[r.RunID].Name == name })
}
