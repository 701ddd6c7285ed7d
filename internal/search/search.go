// Package search gives every backend's text search the same defaults and bounds.
package search

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/logtext"
	"github.com/hlx-ci/hlx/internal/param"
)

const (
	defaultContextLines = 2
	maxContextLines     = 50
	defaultMaxMatches   = 50
	maxMatches          = 2000
)

// Query checks a caller's options and fills in the defaults.
func Query(ctx context.Context, pattern string, contextLines *int, most int) (logtext.Query, error) {
	query := logtext.Query{Pattern: cmp.Or(strings.Trim(pattern, "\r\n"), "error"), ContextLines: defaultContextLines}
	if strings.ContainsAny(query.Pattern, "\r\n") {
		return query, fault.Invalid("the pattern holds a line break, and lines are searched one by one: give a part of one line")
	}
	if contextLines != nil {
		if *contextLines < 0 {
			return query, fault.Invalid(fmt.Sprintf("%s is %d: give a number from 0 to %d",
				param.InError(ctx, "contextLines"), *contextLines, maxContextLines))
		}
		query.ContextLines = min(*contextLines, maxContextLines)
	}
	var err error
	query.MaxMatches, err = fault.Limit(ctx, "maxMatches", most, defaultMaxMatches, maxMatches)
	return query, err
}

// match is the shape of each backend's own Match.
type match = struct {
	LineNumber   int      `json:"lineNumber"`
	Line         string   `json:"line"`
	Context      []string `json:"context,omitempty"`
	ContextStart int      `json:"contextStart,omitempty"`
}

// Found is the outcome of one search.
type Found[M ~match] struct {
	TotalLines, TotalMatches int
	Matches                  []M
	Note                     string // set if matches were left out
}

// Run searches r to its end.
func Run[M ~match](ctx context.Context, r io.Reader, query logtext.Query) (*Found[M], error) {
	found, err := logtext.Search(ctx, r, query)
	if err != nil {
		return nil, err
	}
	result := &Found[M]{TotalLines: found.TotalLines, TotalMatches: found.TotalMatches, Matches: make([]M, len(found.Matches))}
	for i, m := range found.Matches {
		converted := match{LineNumber: m.LineNumber, Line: m.Line, Context: m.Context}
		if len(m.Context) > 0 {
			converted.ContextStart = max(m.LineNumber-query.ContextLines, 1)
		}
		result.Matches[i] = converted
	}
	if found.TotalMatches > len(found.Matches) {
		result.Note = fmt.Sprintf("These are the first %d of %d matches: narrow the pattern, or raise %s (up to %d).",
			len(found.Matches), found.TotalMatches, param.InResult(ctx, "maxMatches"), maxMatches)
	}
	return result, nil
}
