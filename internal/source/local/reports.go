package local

import (
	"context"
	"fmt"
	"slices"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/report"
	"github.com/hlx-ci/hlx/internal/unpack"
)

type reportFile struct {
	name     string
	file     *report.File
	failures []classify.Finding
	unlisted string
}

func readReport(ctx context.Context, name string, file unpack.File) (*reportFile, error) {
	read, err := report.ReadFile(ctx, file, report.MaxFailures)
	if err != nil {
		return nil, err
	}
	r := &reportFile{name: name, file: read}
	if !report.IsAttempt(read.Name) {
		r.settle()
	}
	return r, nil
}

// settle lets go of the tests' whole output, which is far larger than their findings.
func (r *reportFile) settle() {
	r.failures = report.Findings(nil, r.file.Report)
	r.unlisted = report.Unlisted(r.file.Report)
	r.file.Report.Results = nil
}

type totals struct{ passed, failed, skipped, flaky int }

func addReports(run *ci.Run, reports []*reportFile, logs []*log, walk Walk) (t totals) {
	reasons, failedLogs := reasonsByFolder(logs), failedByFolder(logs)
	report.FoldRetries(lists.Map(reports, func(r *reportFile) *report.File { return r.file }))
	for _, r := range reports {
		if report.IsAttempt(r.file.Name) {
			r.settle()
		}
		for folder := range foldersOf(r.name) {
			r.failures = slices.DeleteFunc(r.failures, reasons[folder].Explain)
		}
		if len(r.failures) > 0 {
			run.Add(walk.reported(r, failedLogs))
		}
		if r.unlisted != "" {
			run.Gaps = append(run.Gaps, fmt.Sprintf("In %s, %s.", r.name, r.unlisted))
		}
		counted := r.file.Report
		t.passed += counted.Passed
		t.failed += counted.Failed
		t.skipped += counted.Skipped
		t.flaky += counted.Flaky
	}
	return t
}

func (t totals) sentences(reports int) (text string) {
	if reports > 0 {
		total := english.Count(t.passed+t.failed+t.skipped, "test")
		text = fmt.Sprintf(" Of %s, %d failed, %d passed and %d were skipped.", total, t.failed, t.passed, t.skipped)
	}
	if t.flaky > 0 {
		text += fmt.Sprintf(" %d passed only on a retry.", t.flaky)
	}
	return text
}
