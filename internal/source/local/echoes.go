package local

import (
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/report"
)

// reported is what the reports in and below a folder say.
type reported struct {
	failures report.Index
	retried  map[string][]string // the tests that passed on a retry, by report.TestKey
}

// addLogs takes a log to be of one run with the reports in its folder and below,
// so that its echo of them is not counted again.
func addLogs(ctx context.Context, run *ci.Run, logs []*log, reports []*reportFile) {
	folders := indexReports(logs, reports)
	for _, l := range logs {
		if l.unweighed > 0 {
			run.Gaps = append(run.Gaps, fmt.Sprintf("%s has %s than were weighed.", l.name, english.Count(l.unweighed, "more failure")))
		}
		if l.inDoubt && len(l.failures) == 0 {
			run.Gaps = append(run.Gaps, "The log of "+l.name+" stops before the job's end. Its errors were left out, since no step is marked as failed.")
		}
		if len(l.failures) == 0 {
			continue
		}
		told := folders[l.folder]
		failures := lists.Keep(l.failures, func(f classify.Finding) bool { return !told.passedOnRetry(f) })
		// Tests that passed on a retry may be the only sign that the log ends in failure.
		if len(failures) == 0 && l.marks.endsInFailure(ctx) {
			failures = l.failures
		}
		if failures = told.failures.Beyond(failures); len(failures) > 0 {
			run.Add(&ci.Part{Name: l.name, Failures: ci.Failures(failures...), Excerpt: l.excerpt})
		}
	}
}

// indexReports covers only the folders that have a failed log.
func indexReports(logs []*log, reports []*reportFile) map[string]*reported {
	folders := map[string]*reported{}
	for _, l := range logs {
		if len(l.failures) > 0 && folders[l.folder] == nil {
			folders[l.folder] = &reported{retried: map[string][]string{}}
		}
	}
	for _, r := range reports {
		for child, folder := r.name, path.Dir(r.name); folder != child; child, folder = folder, path.Dir(folder) {
			if told := folders[folder]; told != nil {
				told.add(r)
			}
		}
	}
	return folders
}

func (r *reported) add(from *reportFile) {
	r.failures.Add(from.failures...)
	for _, test := range from.file.Retried {
		key := report.TestKey(test)
		r.retried[key] = append(r.retried[key], test)
	}
}

func (r *reported) passedOnRetry(f classify.Finding) bool {
	if f.Category != classify.TestFailure || len(r.retried) == 0 {
		return false
	}
	return slices.ContainsFunc(r.retried[report.TestKey(f.Test)], func(test string) bool { return report.SameTest(f.Test, test) })
}
