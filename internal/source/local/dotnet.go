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
	name string // to show beside its failures
	file string // as the walk names it
	kind dotnetfile.Kind
	read *dotnetfile.File
}

// readDotnet keeps the failures that come before an error.
func (f *files) readDotnet(ctx context.Context, kind dotnetfile.Kind, name string, file unpack.File) error {
	read, err := dotnetfile.Read(ctx, kind, file)
	read.Lines = nil
	if err == nil || len(read.Failures) > 0 {
		f.dotnet = append(f.dotnet, &dotnetFile{name: name, file: file.Name, kind: kind, read: read})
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
		var beside []*log
		for folder := range foldersOf(d.name) {
			beside = append(beside, failedLogs[folder]...)
		}
		failures := lists.Keep(d.read.Failures, func(own classify.Finding) bool {
			return !slices.ContainsFunc(beside, func(l *log) bool { return l.saysMore(own, d.read.Throw) })
		})
		if len(failures) == 0 {
			continue
		}
		for _, l := range beside {
			l.giveWay(d.kind, failures)
		}
		part := &ci.Part{Name: d.name, Failures: ci.Failures(failures...)}
		part.SetOrigin(&ci.Origin{OpenLog: walk.printed(d)})
		run.Add(part)
	}
}

// saysMore is true if the log has a crash's message, or the output of a command of which a binlog says only that it failed.
func (l *log) saysMore(f classify.Finding, throw *dotnetfile.Throw) bool {
	hasOutput := f.Guessed && len(l.failures) > 0 && dotnetfile.IsShown(f, l.excerpt)
	return hasOutput || throw != nil && slices.ContainsFunc(l.failures, throw.IsToldBy)
}

// giveWay drops the log's failures that a file tells too, or explains.
func (l *log) giveWay(kind dotnetfile.Kind, failures []classify.Finding) {
	told := map[string]bool{}
	for _, f := range failures {
		told[f.Signature] = true
	}
	// A console's guess at a build's failure is explained if the console has one of that build's errors.
	isSameBuild := kind == dotnetfile.Binlog && slices.ContainsFunc(failures, func(f classify.Finding) bool { return dotnetfile.IsShown(f, l.excerpt) })
	l.failures = slices.DeleteFunc(l.failures, func(logged classify.Finding) bool {
		isBareCrash := logged.Category == classify.Crash && logged.Test == "" && !logged.Guessed
		return told[logged.Signature] || (isBareCrash || isSameBuild) && kind.MayExplain(logged)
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
