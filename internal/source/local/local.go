// Package local describes logs and test reports that are already at hand as a run.
package local

import (
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/logtext"
	"github.com/hlx-ci/hlx/internal/unpack"
)

// A Walk visits each file in turn.
type Walk func(visit func(unpack.File) error) error

// Read returns an error only if no file could be read.
func Read(ctx context.Context, target string, walk Walk, progress func(done, total int64)) (*ci.Run, error) {
	f := &files{target: target}
	err := walk(func(file unpack.File) error {
		defer progress(0, 0)
		return f.read(ctx, file)
	})
	if err != nil {
		return nil, err
	}
	if len(f.reports)+len(f.logs)+len(f.dotnet)+len(f.redSummaries)+f.foreign == 0 {
		return nil, f.whyNothing()
	}
	run := &ci.Run{URL: logtext.OneLine(target), Result: ci.Passed, Gaps: f.gaps}
	if n := len(f.binaries); n > 0 {
		run.Gaps = append(run.Gaps, "Not read: "+english.Count(n, "binary file")+" ("+english.Some(f.binaries, 3)+").")
	}
	logs := joinJobs(findArchives(f.logs, target))
	tests := addReports(run, f.reports, logs, walk)
	addDotnet(run, f.dotnet, logs, walk)
	addLogs(ctx, run, logs, f.reports, walk)
	run.Wording = wording(len(run.Jobs), f.reports, f.dotnet, logs)
	run.Wording.Closing = tests.sentences(len(f.reports))
	if len(run.Jobs) > 0 {
		return run, nil
	}
	if len(f.redSummaries) > 0 {
		run.Gaps = append(run.Gaps, "A failure is counted in "+english.Some(f.redSummaries, 3)+", but no report or log shows it.")
	}
	// A log without a known failure may still be that of a failed run.
	onlyBuilds := len(f.reports)+len(logs)+f.foreign == 0 && len(f.dotnet) > 0
	built := onlyBuilds && !slices.ContainsFunc(f.dotnet, func(d *dotnetFile) bool { return !d.read.Succeeded })
	if tests.passed == 0 && !built {
		run.Result = ci.Unread
		run.Wording.NoFailure = "No failure was recognised in " + countPlaces(len(f.reports)+len(f.dotnet)+f.foreign+len(f.redSummaries), logs) + "."
		run.Gaps = append(run.Gaps, "No test report shows a passed test, so nothing says that the run passed. "+
			"`hlx classify` shows how a log ends.")
	}
	return run, nil
}

func (f *files) whyNothing() error {
	switch target := logtext.OneLine(f.target); {
	case f.firstError != nil:
		return f.firstError
	case f.coverage > 0:
		return fmt.Errorf("%s holds only coverage, which shows no failures: `hlx parse` reads a coverage file", target)
	case f.passedOver > 0:
		return fault.New(fault.ErrNotFound, target+" holds no log and no test report: name one, or a folder of them")
	default:
		return fault.New(fault.ErrNotFound, target+" holds no files: name a log, a test report or a folder of them")
	}
}

func wording(failed int, reports []*reportFile, dotnet []*dotnetFile, logs []*log) ci.Wording {
	all := countPlaces(len(reports)+len(dotnet), logs)
	w := ci.Wording{Scope: fmt.Sprint(failed, " of ", all), NoFailure: "No failure in " + all + "."}
	names := slices.Concat(lists.Map(reports, func(r *reportFile) string { return path.Base(r.name) }), lists.Map(logs, (*log).shortName))
	names = append(names, lists.Map(dotnet, func(d *dotnetFile) string { return path.Base(d.name) })...)
	if len(names) == 1 {
		w.Scope = names[0]
	}
	return w
}

// countPlaces counts a job once, however many files its log is in.
func countPlaces(otherFiles int, logs []*log) string {
	jobs := len(lists.Keep(logs, func(l *log) bool { return l.job != "" }))
	switch all := otherFiles + len(logs); jobs {
	case 0:
		return english.Count(all, "file")
	case all:
		return english.Count(all, "job")
	default:
		return fmt.Sprint(all, " jobs and files")
	}
}
