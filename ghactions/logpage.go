package ghactions

import (
	"bytes"
	"cmp"
	"context"
	"fmt"

	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/logtext"
	"github.com/hlx-ci/hlx/internal/param"
)

const maxTailLines, maxContextLines = 500, 50

// A logPage is the lines of a log that one call asks for.
type logPage struct {
	opts    JobLogOptions
	matches func(text []byte) (bool, error)
}

type logLine struct {
	number  int
	text    []byte
	isMatch bool
}

// set reuses the line's memory. It keeps far more than is shown, so that a secret is whole when it is masked.
func (l *logLine) set(from logLine) {
	from.text = append(l.text[:0], from.text[:min(len(from.text), 16*logtext.MaxLineBytes)]...)
	*l = from
}

func newLogPage(ctx context.Context, opts *JobLogOptions) (page *logPage, err error) {
	page = &logPage{opts: *opts}
	if page.opts.TailLines = cmp.Or(opts.TailLines, 200); opts.TailLines < 0 || opts.TailLines > maxTailLines {
		page.opts.TailLines = maxTailLines
	}
	if opts.Offset < 0 {
		return nil, fault.Invalid(param.InError(ctx, "offset") + " cannot be negative: give how many lines to skip from the end")
	}
	if opts.ContextLines < 0 || opts.ContextLines > maxContextLines {
		return nil, fault.Invalid(fmt.Sprintf("%s is %d: give 0 to %d", param.InError(ctx, "context_lines"), opts.ContextLines, maxContextLines))
	}
	page.matches, err = compilePattern(opts.Pattern)
	return page, err
}

// scan visits the matches and their context, in the step that split wants or else in the whole log.
func (p *logPage) scan(ctx context.Context, r *repository, job wireJob, split *splitter, visit func(logLine)) error {
	log, err := r.openLog(ctx, job)
	if err != nil {
		return err
	}
	defer log.Close()
	reach := p.opts.ContextLines
	held := make([]logLine, reach) // the latest lines that were not visited, by number
	number, lastVisited, contextEnd := 0, 0, 0
	for line, err := range lines(ctx, log, nil) {
		if err != nil {
			return worded(err)
		}
		if number++; split != nil && !split.belongs(line) {
			continue
		}
		_, text := cutStamp(line)
		l := logLine{number: number, text: bytes.TrimRight(text, " \t\n")}
		if l.isMatch, err = p.matches(l.text); err != nil {
			return err
		}
		if l.isMatch {
			for n := max(number-reach, lastVisited+1); n < number; n++ {
				if held[n%reach].number == n {
					visit(held[n%reach])
				}
			}
			contextEnd = number + reach
		}
		if number <= contextEnd {
			visit(l)
			lastVisited = number
		} else if reach > 0 {
			held[number%reach].set(l)
		}
	}
	return nil
}

// read holds only one page in memory, and so reads the log twice for an offset.
func (p *logPage) read(ctx context.Context, r *repository, job wireJob, split *splitter) (*List[string], error) {
	tail, offset := p.opts.TailLines, p.opts.Offset
	ring, total := make([]logLine, tail), 0
	if offset > 0 {
		if err := p.scan(ctx, r, job, split.fresh(), func(logLine) { total++ }); err != nil {
			return nil, err
		}
	}
	end := 0
	err := p.scan(ctx, r, job, split, func(l logLine) {
		if offset == 0 || end < total-offset {
			ring[end%tail].set(l)
			end++
		}
	})
	if err != nil {
		return nil, err
	}
	start := max(end-tail, 0)
	result := &List[string]{Results: []string{}, Truncated: start > 0}
	for i := start; i < end; i++ {
		if p.opts.ContextLines > 0 && i > start && ring[i%tail].number > ring[(i-1)%tail].number+1 {
			result.Results = append(result.Results, "--")
		}
		result.Results = append(result.Results, p.show(ring[i%tail]))
	}
	name := param.InResult(ctx, "offset")
	switch {
	case start > 0 && offset == 0:
		result.Note = fmt.Sprintf("These are the last %d of %d lines: for others, give a pattern, a step or %s %d.", tail, end, name, tail)
	case start > 0:
		result.Note = fmt.Sprintf("These are %d of %d lines, without the last %d: for earlier ones, give %s %d.", tail, total, offset, name, offset+tail)
	case end == 0 && total > 0:
		result.Note = fmt.Sprintf("%s skips all of the %s: give a smaller one.", name, english.Count(total, "line"))
	}
	return result, nil
}

func (p *logPage) show(l logLine) string {
	text := logtext.Cut(logtext.Clean(string(l.text)), logtext.MaxLineBytes)
	switch {
	case !p.opts.LineNumbers:
		return text
	case l.isMatch:
		return fmt.Sprint(l.number, ":", text)
	}
	return fmt.Sprint(l.number, "-", text)
}

// fresh copies a splitter that has read nothing yet. It may be nil.
func (s *splitter) fresh() *splitter {
	if s == nil {
		return nil
	}
	other := *s
	other.spans = append([]span(nil), s.spans...)
	return &other
}
