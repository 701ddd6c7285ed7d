package helix

import (
	"cmp"
	"context"
	"fmt"

	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/httpx"
	"github.com/hlx-ci/hlx/internal/logtext"
	"github.com/hlx-ci/hlx/internal/names"
	"github.com/hlx-ci/hlx/internal/search"
)

// SearchOptions adjusts [Client.SearchLog] and [Client.SearchFile].
type SearchOptions struct {
	Pattern      string // plain text in any letter case; default "error"
	ContextLines *int   // on each side of a match; default 2, at most 50
	MaxMatches   int    // default 50, at most 2,000
}

// Matches is the answer to a search.
type Matches struct {
	WorkItem     string  `json:"workItem"`
	FileName     string  `json:"fileName,omitempty"` // empty for the console
	Pattern      string  `json:"pattern"`
	TotalLines   int     `json:"totalLines"`
	MatchCount   int     `json:"matchCount"`   // of those listed
	TotalMatches int     `json:"totalMatches"` // in the whole text
	Truncated    bool    `json:"truncated"`
	Note         string  `json:"note,omitempty"` // what was left out, and how to get it
	Matches      []Match `json:"matches"`
}

// Match is a matching line.
type Match struct {
	LineNumber int      `json:"lineNumber"` // from 1
	Line       string   `json:"line"`
	Context    []string `json:"context,omitempty"` // the lines around it, itself included
	// ContextStart is the number of Context's first line.
	ContextStart int `json:"contextStart,omitempty"`
}

// SearchLog finds text in a work item's console log.
func (c *Client) SearchLog(ctx context.Context, job, workItem string, opts *SearchOptions) (*Matches, error) {
	query, err := c.query(ctx, opts)
	if err != nil {
		return nil, err
	}
	it, _, err := c.findItem(ctx, job, workItem)
	if err != nil {
		return nil, err
	}
	stream, err := httpx.Searchable(c.openConsole(ctx, it, nil))
	if err != nil {
		return nil, err
	}
	return searchStream(ctx, stream, query, it, "")
}

// SearchFile finds text in an uploaded file. fileName may be "" when job is
// the file's URL.
func (c *Client) SearchFile(ctx context.Context, job, workItem, fileName string, opts *SearchOptions) (*Matches, error) {
	query, err := c.query(ctx, opts)
	if err != nil {
		return nil, err
	}
	it, ref, err := c.findItem(ctx, job, workItem)
	if err != nil {
		return nil, err
	}
	if fileName = cmp.Or(names.Trim(fileName), ref.File); fileName == "" {
		return nil, fault.Invalid("no file was named: list the work item's files and give one name")
	}
	file, err := c.findFile(ctx, it, fileName)
	if err != nil {
		return nil, err
	}
	stream, err := httpx.Searchable(c.openFile(ctx, it, file, nil))
	if err != nil {
		return nil, err
	}
	return searchStream(ctx, stream, query, it, shown(file.Name))
}

func (c *Client) query(ctx context.Context, opts *SearchOptions) (logtext.Query, error) {
	if c.searchDisabled {
		return logtext.Query{}, ErrSearchDisabled
	}
	opts = cmp.Or(opts, &SearchOptions{})
	return search.Query(ctx, opts.Pattern, opts.ContextLines, opts.MaxMatches)
}

// searchStream closes the stream.
func searchStream(ctx context.Context, stream *httpx.Stream, query logtext.Query, it item, fileName string) (*Matches, error) {
	defer stream.Close()
	found, err := search.Run[Match](ctx, stream, query)
	if err != nil {
		return nil, fmt.Errorf("%s of %s: %w", cmp.Or(fileName, "the console"), shown(it.Name), err)
	}
	return &Matches{
		WorkItem: shown(it.Name), FileName: fileName, Pattern: shown(query.Pattern),
		TotalLines: found.TotalLines, MatchCount: len(found.Matches), TotalMatches: found.TotalMatches,
		Truncated: found.Note != "", Note: found.Note, Matches: found.Matches,
	}, nil
}
