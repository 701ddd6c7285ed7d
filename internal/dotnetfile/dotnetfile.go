// Package dotnetfile gives the failures in an MSBuild binary log or a .NET crash report, in classify's terms.
package dotnetfile

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/binlog"
	"github.com/hlx-ci/hlx/internal/crashreport"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/logtext"
)

// Kind is what a file holds.
type Kind int

// The kinds.
const (
	Other Kind = iota
	Binlog
	CrashReport
)

// KindByName is for a file that has yet to be fetched.
func KindByName(name string) Kind {
	switch name = strings.TrimSuffix(strings.ToLower(name), ".gz"); {
	case strings.HasSuffix(name, ".binlog"):
		return Binlog
	case strings.HasSuffix(name, ".crashreport.json"):
		return CrashReport
	}
	return Other
}

// KindOf goes by a file's first bytes. Its name counts only for one that is broken, so that the right reader says how.
func KindOf(name string, head []byte) Kind {
	switch named := KindByName(name); {
	case binlog.Detect(head):
		return Binlog
	case crashreport.Detect(head):
		return CrashReport
	case named == Binlog && (len(head) < 4 || head[2] == 0 && head[3] == 0):
		return Binlog
	case named == CrashReport && (len(head) == 0 || bytes.HasPrefix(head, []byte("{"))):
		return CrashReport
	}
	return Other
}

// A File is what one shows. All of its text is masked.
type File struct {
	Failures  []classify.Finding
	Lines     []string `json:"-"` // the errors as MSBuild prints them, or the crashed thread's stack
	Succeeded bool     // it is the binlog of a build that did
	Throw     *Throw   // of a crash report with a managed exception
}

// Read never returns a nil file: beside an error, it has what came before that.
func Read(ctx context.Context, kind Kind, r io.Reader) (*File, error) {
	if kind == Binlog {
		return readBinlog(ctx, r)
	}
	return readCrashReport(ctx, r)
}

// IsFilesFault says that the same bytes would give the same error of [Read] again.
func IsFilesFault(err error) bool {
	return slices.ContainsFunc([]error{
		binlog.ErrNotBinlog, binlog.ErrFormat, binlog.ErrCutShort, binlog.ErrDamaged, binlog.ErrTooLarge,
		crashreport.ErrNoCrash, crashreport.ErrDamaged, crashreport.ErrTooLarge,
	}, func(known error) bool { return errors.Is(err, known) })
}

// Result is the file as [classify.Log] would give a log. budget is as in [classify.Options].
func (f *File) Result(budget int) *classify.Result {
	const defaultBudget, maxFindings = 4096, 20
	if budget <= 0 {
		budget = defaultBudget
	}
	r := &classify.Result{Category: classify.Unknown, Title: "No failure found in the binlog", TotalLines: len(f.Lines), Lines: []classify.Line{}, Failures: f.Failures}
	for i, line := range f.Lines {
		if line = logtext.Cut(line, logtext.MaxLineBytes); i == 0 {
			line = logtext.Cut(line, budget-1)
		}
		if budget -= len(line) + 1; budget < 0 || line == "" {
			break
		}
		r.Lines = append(r.Lines, classify.Line{LineNumber: i + 1, Line: line})
	}
	for _, finding := range lists.First(f.Failures, maxFindings) {
		finding.Message = ""
		r.Findings = append(r.Findings, finding)
	}
	if r.OmittedFindings = len(f.Failures) - len(r.Findings); len(f.Failures) > 0 {
		first := f.Failures[0]
		r.Category, r.Signature, r.Title = first.Category, first.Signature, first.Title
	}
	return r
}

const maxEvidenceLines, maxEvidenceBytes, maxTitleBytes = 8, 300, 160

func evidence(lines []string) []string {
	return lists.Map(lists.First(lines, maxEvidenceLines), func(line string) string { return logtext.Cut(line, maxEvidenceBytes) })
}

func signature(parts ...string) string {
	return fmt.Sprintf("%.5x", sha256.Sum256([]byte(strings.Join(parts, "\x00"))))
}

// shown makes a name from a file fit for one line of a result.
func shown(name string) string { return logtext.Cut(logtext.OneLine(name), 1000) }
