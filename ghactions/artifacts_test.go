package ghactions_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/hlx-ci/hlx/ghactions"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
)

func junit(passed, failed int) string {
	return "<testsuite>" + strings.Repeat(`<testcase name="ok"/>`, passed) + strings.Repeat(`<testcase name="no"><failure message="Password=hunter2"/></testcase>`, failed) + "</testsuite>"
}

func artifact(name, file, content string) fake.RunArtifact {
	return fake.RunArtifact{Name: name, Files: []fake.File{{Name: file, Content: content}}}
}

func TestTestResults(t *testing.T) {
	raw, expired, huge, bulky, namesake := artifact("out.xml", "", junit(0, 2)), artifact("old-results", "a.xml", ""), artifact("results-huge", "a.xml", ""), artifact("binaries", "a.xml", ""), artifact("results", "a.xml", junit(2, 0))
	raw.Raw, expired.Expired, huge.Size, bulky.Size, namesake.Created = true, true, 300<<20, 20<<20, time.Second
	s := serve(t, withRun(fake.WorkflowRun{Conclusion: "failure", Artifacts: []fake.RunArtifact{
		namesake, artifact("results", "../a/anything.txt", junit(5, 0)), raw, artifact("logs", "nested.zip", fake.Zip(fake.File{Name: "b.xml", Content: junit(1, 1)})),
		artifact("site", "sitemap.xml", "<urlset/>"), artifact("cut", "run.trx", ""), expired, huge, bulky,
	}}))
	results := expect.Must(s.TestResults(t.Context(), repo, runID, &ghactions.TestResultsOptions{MaxResults: 2}))
	expect.Equal(t, each(results.Results, func(r ghactions.Report) string {
		return fmt.Sprint(r.Artifact, " ", r.File, " ", r.Failed, len(r.Failures))
	}),
		"logs nested.zip/b.xml 1 1, out.xml out.xml 2 1, results a/anything.txt 0 0, results a.xml 0 0")
	expect.Has(t, expect.JSON(results), `"total_tests":11,"passed":8,"failed":3`, `"truncated":true`, "expired: old-results", "results-huge, binaries", "cut/run.trx could not be read", "Password=***")
	expect.Lacks(t, expect.JSON(results), "sitemap", "hunter2")

	_, err := s.connect(ghactions.Options{}).TestResults(t.Context(), repo, runID, nil)
	expect.Error(t, err, ghactions.ErrUnauthorized, "artifacts need a token")
	expect.Has(t, expect.Must(serve(t, withJobs()).TestResults(t.Context(), repo, runID, nil)).Note, "says nothing about its tests")
}

func TestArtifactWithTooManyFilesIsAGap(t *testing.T) {
	files := make([]fake.File, 20_001)
	for i := range files {
		files[i].Name = fmt.Sprint(i)
	}
	s := serve(t, withRun(fake.WorkflowRun{Conclusion: "failure", Artifacts: []fake.RunArtifact{{Name: "results", Files: files}, artifact("more-results", "a.xml", junit(1, 0))}}))
	expect.Has(t, expect.JSON(expect.Must(s.TestResults(t.Context(), repo, runID, nil))), `"passed":1`, "more than 20000 files")
}

func TestCoverageInLogs(t *testing.T) {
	for output, want := range map[string]string{
		"TOTAL     10   5    50%\nTOTAL    120   12   40   3    87.5%\n":                                               `87.5,"source":"pytest-cov"`,
		"ok  \ta/b\t0.1s\tcoverage: 80.0% of statements\n?   \ta/c\t[no test files]\n":                                 `80,"source":"go test"`,
		"ok  \ta/b\t(cached)\tcoverage: 80.0% of statements\n\ta/c\t\tcoverage: 0.0% of statements\n":                  `40,"source":"go test, the unweighted mean of 2 packages"`,
		"total:\t\t(statements)\t71.3%\nok  \ta/b\t0.1s\tcoverage: 80.0% of statements\n":                              `71.3,"source":"go tool cover"`,
		"| Widget  | 90%    | 50%    | 99%    |\n| Total   | 85,25% | 70%    | 90%    |\n| Average | 1% | 1% | 1% |\n": `85.25,"source":"coverlet"`,
		"\x1b[32mAll files\x1b[0m |   61.5 |    50 |   100 |   62.5 |\n":                                               `62.5,"source":"Jest"`,
		"Lines        : 66.66% ( 2/3 )\n":                                                                              `66.66,"source":"Jest"`,
		"TOTAL 0 0 0%\n":                                                                                               `0,"source":"pytest-cov"`,
		"Downloading 100%\nTOTAL time 5 6 7%\n":                                                                        "null",
	} {
		s := serve(t, withJobs(job("test", fake.ActionsStep{Name: "Test", Output: output})))
		expect.Equal(t, expect.JSON(expect.Must(s.Coverage(t.Context(), repo, runID)).Results), `[{"job":"test","job_id":118000010000,"percent":`+want+`}]`)
	}
}

func TestCoverageInArtifacts(t *testing.T) {
	late := job("late", passes)
	late.Start = time.Minute
	s := serve(t, withRun(fake.WorkflowRun{
		Jobs:      []fake.ActionsJob{job("early", passes), late, {Name: "skipped", Conclusion: "skipped"}, {Name: "running", Conclusion: "running"}, {Name: "old", LogStatus: 410, Start: time.Hour}},
		Artifacts: []fake.RunArtifact{artifact("coverage", "lcov.info", "SF:a.c\nDA:1,1\nDA:2,0\nend_of_record\n"), artifact("results", "junit.xml", junit(1, 0))},
	}))
	coverage := expect.Must(s.Coverage(t.Context(), repo, runID))
	expect.Equal(t, each(coverage.Results, func(j ghactions.JobCoverage) string { return j.Job + " " + expect.JSON(j.Percent) }), "early 50, late null, skipped null, old null")
	expect.Has(t, expect.JSON(coverage), `"files":[{"artifact":"coverage","file":"lcov.info","format":"lcov","lines_covered":1,"lines_valid":2,"percent":50}]`, "old has expired")
}
