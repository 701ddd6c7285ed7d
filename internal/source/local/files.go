package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/dotnetfile"
	"github.com/hlx-ci/hlx/internal/logtext"
	"github.com/hlx-ci/hlx/internal/report"
	"github.com/hlx-ci/hlx/internal/unpack"
)

// files is what has been learnt from the files so far.
type files struct {
	target  string
	reports []*reportFile
	logs    []*log
	dotnet  []*dotnetFile

	binaries, redSummaries, gaps  []string
	coverage, foreign, passedOver int
	firstError                    error
}

// read returns an error only for what ends the whole diagnosis.
func (f *files) read(ctx context.Context, file unpack.File) error {
	name := logtext.OneLine(strings.TrimPrefix(file.Name, f.target+"/"))
	if isNoLog(name) {
		f.passedOver++
		return ctx.Err()
	}
	err := file.Err
	if err == nil {
		err = f.readContent(ctx, name, file)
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

func (f *files) readContent(ctx context.Context, name string, file unpack.File) error {
	if kind := dotnetfile.KindOf(file.Name, file.Head); kind != dotnetfile.Other {
		return f.readDotnet(ctx, kind, name, file)
	}
	switch kind := report.KindOf(file.Name, file.Head); kind {
	case report.Coverage:
		f.coverage++
	case report.Summary:
		f.passedOver++
	case report.RedSummary:
		f.redSummaries = append(f.redSummaries, name)
	case report.Text, report.TextOrData:
		logs, err := readLogs(ctx, name, file)
		f.logs = append(f.logs, logs...)
		if kind == report.TextOrData && len(logs) == 1 && len(logs[0].failures) == 0 {
			f.gaps = append(f.gaps, name+" seems to be structured data in a format that hlx does not know, so a failure in it would go unseen.")
		}
		return err
	default:
		r, err := readReport(ctx, name, file)
		if err == nil {
			f.reports = append(f.reports, r)
		} else if kind == report.ForeignJSON {
			f.foreign++
		}
		return err
	}
	return nil
}
