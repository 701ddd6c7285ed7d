package local

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/dotnetfile"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/logtext"
	"github.com/hlx-ci/hlx/internal/unpack"
)

// A dotnetFile is a binlog or a crash report.
type dotnetFile struct {
	name      string // to show beside its failures
	file      string // as the walk names it
	kind      dotnetfile.Kind
	failures  []classify.Finding
	succeeded bool
}

// readDotnet keeps the failures that come before an error.
func (f *files) readDotnet(ctx context.Context, kind dotnetfile.Kind, name string, file unpack.File) error {
	read, err := dotnetfile.Read(ctx, kind, file)
	if err == nil || len(read.Failures) > 0 {
		f.dotnet = append(f.dotnet, &dotnetFile{name: name, file: file.Name, kind: kind, failures: read.Failures, succeeded: read.Succeeded})
	}
	if err != nil && len(read.Failures) > 0 && !errors.Is(err, unpack.ErrTooLarge) {
		f.gaps = append(f.gaps, fmt.Sprintf("Only part of %s was read: %s.", name, logtext.OneLine(err.Error())))
		return nil
	}
	return err
}

// addDotnet takes a log to be of one run with the files in its folder and below, and keeps the account that says more.
func addDotnet(run *ci.Run, all []*dotnetFile, logs []*log, walk Walk) {
	failedLogs := map[string][]*log{}
	for _, l := range lists.Keep(logs, func(l *log) bool { return len(l.failures) > 0 }) {
		failedLogs[l.folder] = append(failedLogs[l.folder], l)
	}
	for _, d := range all {
		for folder := range foldersOf(d.name) {
			for _, l := range failedLogs[folder] {
				d.reconcile(l)
			}
		}
		if len(d.failures) > 0 {
			part := &ci.Part{Name: d.name, Failures: ci.Failures(d.failures...)}
			part.SetOrigin(&ci.Origin{OpenLog: walk.printed(d)})
			run.Add(part)
		}
	}
}

func (d *dotnetFile) reconcile(l *log) {
	told := map[string]bool{}
	d.failures = slices.DeleteFunc(d.failures, func(own classify.Finding) bool {
		if d.kind == dotnetfile.CrashReport {
			return slices.ContainsFunc(l.failures, func(logged classify.Finding) bool { return dotnetfile.Retells(logged, own) })
		}
		return len(l.failures) > 0 && dotnetfile.Echoes(own, l.excerpt)
	})
	for _, own := range d.failures {
		told[own.Signature] = true
	}
	l.failures = slices.DeleteFunc(l.failures, func(logged classify.Finding) bool {
		isBareCrash := logged.Category == classify.Crash && logged.Test == "" && !logged.Guessed && d.kind.MayExplain(logged)
		return told[logged.Signature] || len(told) > 0 && isBareCrash
	})
}

// printed opens a binlog's errors or a crash's stack as a log, which has nothing else of the file.
func (walk Walk) printed(d *dotnetFile) func(context.Context) (io.ReadCloser, error) {
	return func(ctx context.Context) (io.ReadCloser, error) {
		var lines []string
		err := walk.reread(d.file, func(file unpack.File) error {
			read, err := dotnetfile.Read(ctx, d.kind, file)
			if lines = read.Lines; len(lines) > 0 {
				return nil // a gap has told of the error
			}
			return err
		})
		return io.NopCloser(strings.NewReader(strings.Join(lines, "\n"))), err
	}
}
