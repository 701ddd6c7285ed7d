package local

import (
	"context"
	"iter"
	"path"
	"slices"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/ci"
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
func addLogs(ctx context.Context, run *ci.Run, logs []*log, reports []*reportFile, walk Walk) {
	folders := indexReports(logs, reports)
	for _, l := range logs {
		if len(l.failures) > 0 {
			folders[l.folder].failures.Expect(l.failures)
		}
	}
	for _, l := range logs {
		if l.inDoubt && len(l.failures) == 0 {
			run.Gaps = append(run.Gaps, "The log of "+l.name+" stops before the job's end. Its errors were left out, since no step is marked as failed.")
		}
		if len(l.failures) == 0 {
			continue
		}
		told := folders[l.folder]
		failures := l.failures
		if len(told.retried) > 0 {
			failures = lists.Keep(failures, func(f classify.Finding) bool { return !told.passedOnRetry(f) })
		}
		// Tests that passed on a retry may be the only sign that the log ends in failure.
		if len(failures) == 0 && l.marks.endsInFailure(ctx) {
			failures = l.failures
		}
		if failures = told.failures.Beyond(failures); len(failures) > 0 {
			run.Add(&ci.Part{Name: l.name, Failures: walk.logged(l, failures), Excerpt: l.excerpt})
		}
		l.failures = nil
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
		for folder := range foldersOf(r.name) {
			if told := folders[folder]; told != nil {
				told.add(r)
			}
		}
	}
	return folders
}

// foldersOf yields a file's folder and those above it.
func foldersOf(name string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for child, folder := name, path.Dir(name); folder != child && yield(folder); {
			child, folder = folder, path.Dir(folder)
		}
	}
}

// reasonsByFolder returns what each folder's logs say of why a whole run has failed.
func reasonsByFolder(logs []*log) map[string]report.Reasons {
	folders := map[string]report.Reasons{}
	for _, l := range logs {
		reasons := folders[l.folder]
		reasons.Add(l.failures)
		folders[l.folder] = reasons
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
	if f.Category != classify.TestFailure {
		return false
	}
	return slices.ContainsFunc(r.retried[report.TestKey(f.Test)], func(test string) bool { return report.SameName(f.Test, test) })
}
