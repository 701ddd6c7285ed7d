package classify

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/internal/logtext"
)

// A span is the numbers of a first and a last line. Its zero value has no lines.
type span struct{ first, last int }

func (s span) with(lines []Line) span {
	for _, l := range lines {
		if l.LineNumber > 0 {
			s = span{min(cmp.Or(s.first, l.LineNumber), l.LineNumber), max(s.last, l.LineNumber)}
		}
	}
	return s
}

// Locate returns the lines of a log that tell a failure, with its whole message and stack, and up to
// reach lines before and after them. Of a longer failure it keeps reach lines at each end.
//
// The finding may come from a part of this log, or from a report. A test that the log does not
// show has no lines. For any other failure that it does not show, the end of the failed step stands in.
// The log is opened twice, and the errors are those of [Log] and of open.
func Locate(ctx context.Context, open func() (io.ReadCloser, error), f Finding, reach int) (before, own, after []Line, err error) {
	log, err := open()
	if err != nil {
		return nil, nil, nil, err
	}
	at, err := findSpan(ctx, log, f)
	if log.Close(); err != nil || at.first == 0 {
		return nil, nil, nil, err
	}
	if log, err = open(); err != nil {
		return nil, nil, nil, err
	}
	defer log.Close()
	number := 0
	for block, err := range logtext.Blocks(ctx, log) {
		if err != nil {
			return nil, nil, nil, err
		}
		for raw := range bytes.Lines(block) {
			part := &own
			switch number++; {
			case number-at.last > reach:
				return before, own, after, nil
			case at.first-number > reach, number-at.first >= reach && at.last-number >= reach:
				continue
			case number < at.first:
				part = &before
			case number > at.last:
				part = &after
			}
			l := keep(number, trimLine(raw[:len(raw)-1]))
			*part = append(*part, Line{number, logtext.Cut(l.Line, logtext.MaxLineBytes)})
		}
	}
	return before, own, after, nil
}

// findSpan goes by the signature, then by the test, and then by the words of the failure.
func findSpan(ctx context.Context, log io.Reader, f Finding) (span, error) {
	words := ""
	if f.Test != "" {
		words = f.Test[strings.LastIndexAny(withoutArguments(f.Test), ".:/#")+1:]
	} else if len(f.Evidence) > 0 {
		words = strings.TrimSuffix(strings.TrimSpace(f.Evidence[0]), "…")
	}
	s, quotedAt := newScanner(), 0
	err := readPieces(logtext.Blocks(ctx, log), usualPace, func(p *piece) {
		if at := bytes.LastIndex(p.block, []byte(words)); at >= 0 && words != "" {
			quotedAt = s.history.count + 1 + bytes.Count(p.block[:at], []byte("\n"))
		}
		s.scan(p)
	})
	if err != nil {
		return span{}, err
	}
	read := s.finish()
	causes := read.causes(nil)
	for _, isIt := range []func(Finding) bool{
		func(logged Finding) bool { return logged.Signature == f.Signature && logged.File == f.File },
		func(logged Finding) bool { return logged.Signature == f.Signature },
		func(logged Finding) bool { return f.Test != "" && logged.Test == f.Test },
		func(logged Finding) bool { return f.Test != "" && words != "" && strings.HasSuffix(logged.Test, words) },
	} {
		if i := slices.IndexFunc(causes, func(e *event) bool { return isIt(e.finding) }); i >= 0 {
			if found := causes[i].whole.with(causes[i].block); found.first > 0 {
				// The end of a process is placed after the last line.
				return span{min(found.first, read.totalLines), min(found.last, read.totalLines)}, nil
			}
		}
	}
	switch {
	case quotedAt > 0 || f.Test != "" && f.Category == TestFailure:
		return span{quotedAt, quotedAt}, nil
	case len(read.failed) > 0:
		return span{read.failed[0].failedAt, read.failed[0].failedAt}, nil
	}
	return span{read.totalLines, read.totalLines}, nil
}
