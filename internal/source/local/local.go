// Package local describes logs and test reports that are already at hand as a run.
package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/logtext"
	"github.com/hlx-ci/hlx/internal/report"
	"github.com/hlx-ci/hlx/internal/unpack"
	"github.com/hlx-ci/hlx/trx"
)

// files is what has been learnt from the files so far.
type files struct {
	target         string
	reports, logs  []readFile
	tests          struct{ total, passed, failed, skipped, flaky int }
	binaries, gaps []string
	coverage       int
	firstError     error
}

type readFile struct {
	name     string
	findings []classify.Finding
	excerpt  []classify.Line
}

// read returns an error only for what ends the whole diagnosis.
func (f *files) read(ctx context.Context, file unpack.File) error {
	name := logtext.OneLine(strings.TrimPrefix(file.Name, f.target+"/"))
	err := file.Err
	if err == nil {
		switch format := trx.Detect(file.Head); {
		case format.IsCoverage():
			f.coverage++
		case format != "" || report.NamedAsOne(file.Name, file.Head):
			err = f.readReport(ctx, name, file)
		default:
			err = f.readLog(ctx, name, file)
		}
	}
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case err == nil:
		return nil
	case errors.Is(err, unpack.ErrTooLarge):
		return unpack.ErrTooLarge
	case errors.Is(err, classify.ErrBinary):
		f.binaries = append(f.binaries, name)
	default:
		f.gaps = append(f.gaps, fmt.Sprintf("%s could not be read: %s.", name, logtext.OneLine(err.Error())))
	}
	f.firstError = cmp.Or(f.firstError, fmt.Errorf("%s: %w", name, err))
	return nil
}

func (f *files) readReport(ctx context.Context, name string, file unpack.File) error {
	r, err := report.Parse(ctx, file, file.Size, &trx.Options{MaxResults: 2000})
	if err != nil {
		return err
	}
	f.reports = append(f.reports, readFile{name, report.Findings(nil, r), nil})
	f.tests.total += r.TotalTests
	f.tests.passed += r.Passed
	f.tests.failed += r.Failed
	f.tests.skipped += r.Skipped
	f.tests.flaky += r.Flaky
	if note := report.Unlisted(r); note != "" {
		f.gaps = append(f.gaps, fmt.Sprintf("In %s, %s.", name, note))
	}
	return nil
}

func (f *files) readLog(ctx context.Context, name string, file unpack.File) error {
	if file.Size > logtext.MaxStreamBytes {
		return classify.ErrTooLarge
	}
	result, err := classify.Log(ctx, file, nil)
	if err != nil {
		return err
	}
	f.logs = append(f.logs, readFile{name, result.Findings, result.Lines})
	if result.OmittedFindings > 0 {
		f.gaps = append(f.gaps, fmt.Sprintf("%s has %s than were weighed.", name, english.Count(result.OmittedFindings, "more failure")))
	}
	return nil
}

// A Walk visits each file in turn.
type Walk func(visit func(unpack.File) error) error

// Read returns an error only if no file could be read.
func Read(ctx context.Context, target string, walk Walk, progress func(done, total int64)) (*ci.Run, error) {
	f := &files{target: target}
	err := walk(func(file unpack.File) error {
		defer progress(0, 0)
		return f.read(ctx, file)
	})
	read, target := len(f.reports)+len(f.logs), logtext.OneLine(target)
	switch {
	case err != nil:
		return nil, err
	case read == 0 && f.firstError != nil:
		return nil, f.firstError
	case read == 0 && f.coverage > 0:
		return nil, fmt.Errorf("%s holds only coverage, which shows no failures: `hlx parse` reads a coverage file", target)
	case read == 0:
		return nil, fault.New(fault.ErrNotFound, target+" holds no files: name a log, a test report or a folder of them")
	}
	run := &ci.Run{URL: target, Result: ci.Passed, Gaps: f.gaps}
	if n := len(f.binaries); n > 0 {
		run.Gaps = append(run.Gaps, "Not read: "+english.Count(n, "binary file")+" ("+english.Some(f.binaries, 3)+").")
	}
	f.addFailures(run)
	w := &run.Wording
	w.Scope = fmt.Sprintf("%d of %d files", len(run.Jobs), read)
	w.NoFailure = fmt.Sprintf("No failure in %s.", english.Count(read, "file"))
	if read == 1 {
		w.Scope = path.Base(slices.Concat(f.reports, f.logs)[0].name)
	}
	// A log without a known failure may still be that of a failed run.
	if len(run.Jobs) == 0 && f.tests.passed == 0 {
		run.Result = ci.Unread
		w.NoFailure = fmt.Sprintf("No failure was recognised in %s.", english.Count(read, "file"))
		run.Gaps = append(run.Gaps, "No test report shows a passed test, so nothing says that the run passed. "+
			"`hlx classify` shows how a log ends.")
	}
	if t, total := f.tests, english.Count(f.tests.total, "test"); len(f.reports) > 0 {
		w.Closing = fmt.Sprintf(" Of %s, %d failed, %d passed and %d were skipped.", total, t.failed, t.passed, t.skipped)
	}
	if f.tests.flaky > 0 {
		w.Closing += fmt.Sprintf(" %d passed only on a retry.", f.tests.flaky)
	}
	return run, nil
}

// addFailures takes a log to be of one run with the reports in its folder and below,
// so that its echo of them is not counted again.
func (f *files) addFailures(run *ci.Run) {
	add := func(file readFile, findings []classify.Finding) {
		if len(findings) > 0 {
			run.Add(&ci.Part{Name: file.name, Failures: ci.Failures(findings...), Excerpt: file.excerpt})
		}
	}
	reported := map[string][]classify.Finding{}
	for _, file := range f.reports {
		add(file, file.findings)
		for child, folder := file.name, path.Dir(file.name); folder != child; child, folder = folder, path.Dir(folder) {
			reported[folder] = append(reported[folder], file.findings...)
		}
	}
	for _, file := range f.logs {
		add(file, report.Beyond(reported[path.Dir(file.name)], file.findings))
	}
}
