package ghactions_test

import (
	"fmt"
	"testing"

	"github.com/hlx-ci/hlx/ghactions"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
)

func TestRetriesCountOnceInTheirArtifact(t *testing.T) {
	const first = `<testsuite><testcase name="a"/><testcase name="b"><failure/></testcase><testcase name="c"><failure/></testcase></testsuite>`
	const last = `<testsuite><testcase name="b"/><testcase name="c"><failure/></testcase></testsuite>`
	s := serve(t, withRun(fake.WorkflowRun{Conclusion: "failure", Artifacts: []fake.RunArtifact{
		{Name: "results", Files: []fake.File{{Name: "m.xml", Content: last}, {Name: "Retries/k/1/m.xml", Content: first}}},
		artifact("results", "Retries/j/1/m.xml", first),
	}}))
	for range 2 { // the second time from the cache
		results := expect.Must(s.TestResults(t.Context(), repo, runID, nil))
		expect.Equal(t, each(results.Results, func(r ghactions.Report) string {
			return fmt.Sprint(r.File, " ", r.TotalTests, r.Failed, len(r.Failures), r.Flaky)
		}), "m.xml 2 1 1 1, Retries/j/1/m.xml 3 2 2 0, Retries/k/1/m.xml 1 0 0 0")
	}
}

func TestUnreadableJSONReportIsAGap(t *testing.T) {
	const foreign = `{"checks":[{"verdict":"red"}]}`
	s := serve(t, withRun(fake.WorkflowRun{Conclusion: "failure", Artifacts: []fake.RunArtifact{{Name: "results", Files: []fake.File{
		{Name: "testResults.json", Content: foreign}, {Name: "go-test.jsonl"}, {Name: "report.ndjson", Content: foreign},
		{Name: "latest.json", Content: foreign}, {Name: "test/package.json", Content: foreign},
		{Name: "test-summary.json", Content: `{"failed":0}`}, {Name: "jacoco-results.xml", Content: `<report><sessioninfo/></report>`},
	}}}}))
	gaps := expect.JSON(expect.Must(s.TestResults(t.Context(), repo, runID, nil)).Gaps)
	expect.Has(t, gaps, "testResults.json", "go-test.jsonl", "report.ndjson")
	expect.Lacks(t, gaps, "latest", "package", "summary", "jacoco")
}
