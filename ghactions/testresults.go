package ghactions

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"

	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/logtext"
	"github.com/hlx-ci/hlx/internal/param"
	"github.com/hlx-ci/hlx/internal/report"
	"github.com/hlx-ci/hlx/internal/unpack"
	"github.com/hlx-ci/hlx/trx"
)

const (
	maxReportsListed = 200
	// maxTestsKnown is how many of a report's tests can be matched with another attempt's.
	maxTestsKnown = 10_000
)

var (
	likelyResults = regexp.MustCompile(`(?i)test|result|report|junit|xunit|nunit|trx|surefire|playwright`)
	// A file so named that is no report has been damaged, and hides its tests.
	reportName = regexp.MustCompile(`(?i)\.trx$|(?:^|/)(?:TEST-[^/]*|[^/]*(?:junit|results?)[^/]*)\.xml$`)
	// An artifact may hold much JSON that is of no test, such as a site or a trace.
	jsonReportName = regexp.MustCompile(`(?i)(?:^|[^a-z])(?:tests?|gotest|results?|report|junit|jest|vitest|mocha|cucumber|ctrf)(?:[^a-z/][^/]*)?\.(?:json|jsonl|ndjson)$|results?\.json$`)
)

// TestResultsOptions adjusts [Client.TestResults].
type TestResultsOptions struct {
	MaxResults int // failed tests, in all reports together; default 200
}

// TestResults is the test reports in a run's artifacts, failing ones first.
type TestResults struct {
	List[Report]
	// The totals cover the reports that are not listed too.
	TotalTests int `json:"total_tests"`
	Passed     int `json:"passed"`
	Failed     int `json:"failed"`
	Skipped    int `json:"skipped"`
}

// Report is one test report. It is green only if Failed is 0 and it has no RunErrors.
type Report struct {
	Artifact   string       `json:"artifact"`
	File       string       `json:"file"`
	Format     trx.Format   `json:"format"`
	Runner     string       `json:"runner,omitempty"` // maven, gradle or ctest, if a JUnit report is known to be theirs
	TotalTests int          `json:"total_tests"`
	Passed     int          `json:"passed"`
	Failed     int          `json:"failed"`
	Skipped    int          `json:"skipped"`
	Flaky      int          `json:"flaky,omitempty"` // of the passed ones
	RunErrors  []string     `json:"run_errors,omitempty"`
	Failures   []FailedTest `json:"failures"`
	// ArtifactID tells artifacts with one name apart.
	ArtifactID int64 `json:"-"`
	// JobIDs are the jobs that may have uploaded it, by their times and names, the likeliest first.
	JobIDs []int64 `json:"-"`
}

// FailedTest is a test of a [Report].
type FailedTest struct {
	Name       string `json:"name"`
	Message    string `json:"message,omitempty"`
	StackTrace string `json:"stack_trace,omitempty"`
}

// TestResults reads the test reports in a run's artifacts. The content tells a
// report, in any format that package trx knows. A test that Microsoft.Testing.Platform
// ran again, with its earlier attempts under Retries, counts once.
func (c *Client) TestResults(ctx context.Context, repo string, id int64, opts *TestResultsOptions) (*TestResults, error) {
	opts = cmp.Or(opts, &TestResultsOptions{})
	if c.searchDisabled {
		return nil, ErrSearchDisabled
	}
	room, err := fault.Limit(ctx, "max_results", opts.MaxResults, 200, 5000)
	if err != nil {
		return nil, err
	}
	run, err := c.openRun(ctx, repo, id)
	if err != nil {
		return nil, err
	}
	results, err := run.testResults(ctx, artifactSearch[Report]{}, room)
	if err == nil {
		results.Gaps = append(results.Gaps, run.gaps...)
	}
	return results, err
}

// testResults lists at most room failed tests.
func (r *run) testResults(ctx context.Context, search artifactSearch[Report], room int) (*TestResults, error) {
	reports, gaps, err := r.findReports(ctx, search, room)
	if err != nil {
		return nil, err
	}
	green := func(r Report) int { return 1 - min(r.Failed+len(r.RunErrors), 1) }
	slices.SortStableFunc(reports, func(a, b Report) int { return cmp.Compare(green(a), green(b)) })

	results := &TestResults{List: List[Report]{Results: []Report{}, Gaps: gaps}}
	listed := 0
	for _, r := range reports {
		results.TotalTests, results.Passed, results.Failed, results.Skipped = results.TotalTests+r.TotalTests, results.Passed+r.Passed, results.Failed+r.Failed, results.Skipped+r.Skipped
		if len(results.Results) < maxReportsListed {
			r.Failures = r.Failures[:min(len(r.Failures), room-listed)]
			results.Results, listed = append(results.Results, r), listed+len(r.Failures)
		}
	}
	switch results.Truncated = listed < results.Failed || len(reports) > maxReportsListed; {
	case listed < results.Failed:
		results.Note = fmt.Sprintf("Only %d of %d failed tests are listed: raise %s.",
			listed, results.Failed, param.InResult(ctx, "max_results"))
	case results.Truncated:
		results.Note = fmt.Sprintf("Only %d of %s are listed; the totals cover all.", maxReportsListed, english.Count(len(reports), "report"))
	case len(reports) == 0:
		results.Note = "No test report was found in the run's artifacts, which says nothing about its tests: diagnose the run."
	}
	return results, nil
}

// foundReport is a report as the cache keeps it, before its retries are folded.
type foundReport struct {
	File     *report.File
	Path     string // within the artifact
	artifact upload
}

func (r *run) findReports(ctx context.Context, among artifactSearch[Report], room int) (reports []Report, gaps []string, err error) {
	search := artifactSearch[foundReport]{
		likely: likelyResults, onlyLikely: among.onlyLikely, wanted: among.wanted,
		kind:  fmt.Sprint("report files with ", room, " failures"),
		place: func(found *foundReport, artifact upload) { found.artifact = artifact },
		read: func(artifact upload, file unpack.File) (*foundReport, error) {
			return readReport(ctx, artifact, file, room)
		},
	}
	found, gaps, err := search.run(ctx, r)
	// Two artifacts may have one name, and be of different jobs.
	byArtifact := map[int64][]*report.File{}
	for _, f := range found {
		byArtifact[f.artifact.ID] = append(byArtifact[f.artifact.ID], f.File)
	}
	for _, files := range byArtifact {
		report.FoldRetries(files)
	}
	return lists.Map(found, foundReport.describe), gaps, err
}

func readReport(ctx context.Context, artifact upload, file unpack.File, maxFailures int) (*foundReport, error) {
	switch report.KindOf(file.Name, file.Head) {
	case report.Tests:
	case report.Coverage, report.Summary, report.RedSummary:
		return nil, nil
	default:
		if !reportName.MatchString(file.Name) && !jsonReportName.MatchString(file.Name) {
			return nil, nil
		}
	}
	read, err := report.ReadFile(ctx, file, maxTestsKnown)
	if err != nil {
		return nil, err
	}
	if !report.IsAttempt(read.Name) {
		read.Report.Results = lists.First(read.Report.Results, maxFailures)
	}
	// The cache is to hold no secret.
	report.Clean(read.Report)
	read.Name, read.Retried = logtext.Clean(read.Name), nil
	return &foundReport{File: read, Path: fileIn(artifact, file)}, nil
}

func (f foundReport) describe() Report {
	parsed := f.File.Report
	r := Report{
		Artifact: shown(f.artifact.Name), ArtifactID: f.artifact.ID, JobIDs: f.artifact.jobs,
		File: f.Path, Format: parsed.Format, Runner: parsed.Runner, RunErrors: parsed.RunErrors, Failures: []FailedTest{},
		TotalTests: parsed.TotalTests, Passed: parsed.Passed, Failed: parsed.Failed, Skipped: parsed.Skipped, Flaky: parsed.Flaky,
	}
	for _, result := range parsed.Results {
		r.Failures = append(r.Failures, FailedTest{result.TestName, result.ErrorMessage, result.StackTrace})
	}
	return r
}
