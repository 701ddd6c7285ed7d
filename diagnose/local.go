package diagnose

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/logtext"
	"github.com/hlx-ci/hlx/internal/report"
	"github.com/hlx-ci/hlx/internal/unpack"
	"github.com/hlx-ci/hlx/trx"
)

// DiagnosePath explains a local log or test report, or all of those in a folder or in a
// zip, gzip or tar archive. Each file's kind is told by its content. A file
// that cannot be read is a gap; it is an error only if none can.
func (c *Client) DiagnosePath(ctx context.Context, name string, opts *DiagnoseOptions) (*Diagnosis, error) {
	d, err := c.diagnoseLocal(ctx, filepath.ToSlash(filepath.Clean(name)), opts, func(visit func(unpack.File) error) error {
		return unpack.Walk(ctx, filepath.Clean(name), visit)
	})
	if errors.Is(err, fs.ErrNotExist) {
		err = fault.New(ErrNotFound, fmt.Sprintf("there is no file or folder %s: check the path", oneLine(name)))
	}
	return d, err
}

// DiagnoseReader is [Client.DiagnosePath] for a stream. name stands for it in the diagnosis.
func (c *Client) DiagnoseReader(ctx context.Context, name string, r io.Reader, opts *DiagnoseOptions) (*Diagnosis, error) {
	return c.diagnoseLocal(ctx, name, opts, func(visit func(unpack.File) error) error {
		return unpack.WalkReader(ctx, name, r, visit)
	})
}

func (c *Client) diagnoseLocal(ctx context.Context, target string, opts *DiagnoseOptions, walk func(visit func(unpack.File) error) error) (*Diagnosis, error) {
	run, err := opts.resolved()
	if err != nil {
		return nil, err
	}
	if c.searchDisabled {
		return fit(&Diagnosis{
			Target: oneLine(target), Status: Unknown, Summary: "Nothing was read.",
			Gaps: []string{"No log or file was read, since HLX_DISABLE_FILE_SEARCH is set."},
		}, run.Budget), nil
	}
	files := localFiles{target: target}
	var done int64
	err = walk(func(file unpack.File) error {
		if done++; run.Progress != nil {
			defer run.Progress(done, 0)
		}
		return files.read(ctx, file)
	})
	if err != nil {
		return nil, err
	}
	d, err := files.diagnosis()
	if err != nil {
		return nil, err
	}
	return fit(d, run.Budget), nil
}

// localFiles is what has been learnt from the files so far.
type localFiles struct {
	target     string
	reports    []localFile
	logs       []localFile
	tests      struct{ total, passed, failed, skipped, flaky int }
	binaries   []string
	coverage   int
	gaps       []string
	firstError error
}

type localFile struct {
	name     string
	findings []classify.Finding
	excerpt  []classify.Line
}

// read returns an error only for what ends the whole diagnosis.
func (l *localFiles) read(ctx context.Context, file unpack.File) error {
	name := oneLine(strings.TrimPrefix(file.Name, l.target+"/"))
	err := file.Err
	if err == nil {
		switch format := trx.Detect(file.Head); {
		case format.IsCoverage():
			l.coverage++
		case format != "" || namedAsReport(file):
			err = l.readReport(ctx, name, file)
		default:
			err = l.readLog(ctx, name, file)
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
		l.binaries = append(l.binaries, name)
	default:
		l.gaps = append(l.gaps, fmt.Sprintf("%s could not be read: %s.", name, oneLine(err.Error())))
	}
	if l.firstError == nil {
		l.firstError = fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// namedAsReport catches a report that is empty, damaged at its start or of a
// foreign format. Read as a log, it would hide that its tests went unseen.
func namedAsReport(file unpack.File) bool {
	extension := path.Ext(strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(file.Name), ".gz"), ".txt"))
	return extension == ".trx" || extension == ".xml" || (extension == ".json" && len(file.Head) == 0)
}

func (l *localFiles) readReport(ctx context.Context, name string, file unpack.File) error {
	r, err := report.Parse(ctx, file, file.Size, &trx.Options{MaxResults: 2000})
	if err != nil {
		return err
	}
	l.reports = append(l.reports, localFile{name, report.Findings(nil, r), nil})
	l.tests.total += r.TotalTests
	l.tests.passed += r.Passed
	l.tests.failed += r.Failed
	l.tests.skipped += r.Skipped
	l.tests.flaky += r.Flaky
	if note := report.Unlisted(r); note != "" {
		l.gaps = append(l.gaps, fmt.Sprintf("In %s, %s.", name, note))
	}
	return nil
}

func (l *localFiles) readLog(ctx context.Context, name string, file unpack.File) error {
	if file.Size > logtext.MaxStreamBytes {
		return classify.ErrTooLarge
	}
	result, err := classify.Log(ctx, file, nil)
	if err != nil {
		return err
	}
	l.logs = append(l.logs, localFile{name, result.Findings, result.Lines})
	if result.OmittedFindings > 0 {
		l.gaps = append(l.gaps, fmt.Sprintf("%s has %s than were weighed.", name, english.Count(result.OmittedFindings, "more failure")))
	}
	return nil
}

func (l *localFiles) diagnosis() (*Diagnosis, error) {
	read := len(l.reports) + len(l.logs)
	switch {
	case read == 0 && l.firstError != nil:
		return nil, l.firstError
	case read == 0 && l.coverage > 0:
		return nil, fmt.Errorf("%s holds only coverage, which shows no failures: `hlx parse` reads a coverage file", oneLine(l.target))
	case read == 0:
		return nil, fault.New(ErrNotFound, fmt.Sprintf("%s holds no files: name a log, a test report or a folder of them", oneLine(l.target)))
	}
	d := &Diagnosis{Target: oneLine(l.target), Gaps: l.gaps}
	if len(l.binaries) > 0 {
		d.Gaps = append(d.Gaps, fmt.Sprintf("Not read: %s (%s).", english.Count(len(l.binaries), "binary file"), english.Some(l.binaries, 3)))
	}
	var failing int
	d.Causes, failing = l.causes()

	switch {
	case len(d.Causes) > 0 && read == 1:
		d.Status, d.Summary = Failed, causeSummary(d.Causes, path.Base(slices.Concat(l.reports, l.logs)[0].name))
	case len(d.Causes) > 0:
		d.Status, d.Summary = Failed, causeSummary(d.Causes, fmt.Sprintf("%d of %d files", failing, read))
	case l.tests.passed == 0:
		// A log without a known failure may still be that of a failed run.
		d.Status, d.Summary = Unknown, fmt.Sprintf("No failure was recognised in %s.", english.Count(read, "file"))
		d.Gaps = append(d.Gaps, "No test report shows a passed test, so nothing says that the run passed. `hlx classify` shows how a log ends.")
	case len(d.Gaps) > 0:
		d.Status, d.Summary = Unknown, "No failure was seen, but the picture is incomplete."
	default:
		d.Status, d.Summary = Passed, fmt.Sprintf("No failure in %s.", english.Count(read, "file"))
	}
	if t := l.tests; len(l.reports) > 0 {
		d.Summary += fmt.Sprintf(" Of %s, %d failed, %d passed and %d were skipped.", english.Count(t.total, "test"), t.failed, t.passed, t.skipped)
		if t.flaky > 0 {
			d.Summary += fmt.Sprintf(" %d passed only on a retry.", t.flaky)
		}
	}
	return d, nil
}

// causes takes a log to be of one run with the reports in its folder and below,
// so that its echo of them is not counted again.
func (l *localFiles) causes() (causes []Cause, failingFiles int) {
	var found grouping
	add := func(file localFile, findings []classify.Finding) {
		if found.add(Place{Name: file.name}, findings, file.excerpt); len(findings) > 0 {
			failingFiles++
		}
	}
	reported := map[string][]classify.Finding{}
	for _, file := range l.reports {
		add(file, file.findings)
		for child, folder := file.name, path.Dir(file.name); folder != child; child, folder = folder, path.Dir(folder) {
			reported[folder] = append(reported[folder], file.findings...)
		}
	}
	for _, file := range l.logs {
		add(file, report.Beyond(reported[path.Dir(file.name)], file.findings))
	}
	return found.causes(), failingFiles
}
