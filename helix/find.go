package helix

import (
	"cmp"
	"context"
	"fmt"

	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/names"
	"github.com/hlx-ci/hlx/internal/parallel"
	"github.com/hlx-ci/hlx/internal/param"
)

const (
	defaultScannedItems = 30
	maxScannedItems     = 10_000
	maxFoundFiles       = 2000
)

// FindFilesOptions adjusts [Client.FindFiles].
type FindFilesOptions struct {
	// WorkItem limits the scan to one work item.
	WorkItem string
	// Pattern ignores letter case. Plain text matches anywhere in a name; with
	// * or ? it must match the whole name or its base name. Default "*".
	Pattern  string
	MaxItems int // work items to scan, at one request each; default 30
	// Progress is told how many of the items have been scanned.
	Progress func(done, total int64)
}

// FoundFiles is the answer of [Client.FindFiles].
type FoundFiles struct {
	Pattern      string      `json:"pattern"`
	ScannedItems int         `json:"scannedItems"`
	Found        int         `json:"found"` // work items with a match
	Results      []ItemFiles `json:"results"`
	Truncated    bool        `json:"truncated"`
	Note         string      `json:"note,omitempty"` // what was left out, and how to get it
	Gaps         []string    `json:"gaps,omitempty"` // what could not be read
}

// ItemFiles is the matching files of one work item.
type ItemFiles struct {
	WorkItem string `json:"workItem"`
	Files    []File `json:"files"`
}

// FindFiles looks for uploads across a job's work items, failed items first.
func (c *Client) FindFiles(ctx context.Context, job string, opts *FindFilesOptions) (*FoundFiles, error) {
	opts = cmp.Or(opts, &FindFilesOptions{})
	maxItems, err := fault.Limit(ctx, "maxItems", opts.MaxItems, defaultScannedItems, maxScannedItems)
	if err != nil {
		return nil, err
	}
	scope, err := c.scopeOfScan(ctx, job, opts.WorkItem)
	if err != nil {
		return nil, err
	}
	items := scope.items[:min(len(scope.items), maxItems)]
	matches := names.Pattern(opts.Pattern)
	outcomes, err := parallel.Map(ctx, items, itemsAtOnce, opts.Progress, func(it item) (found []File, _ error) {
		files, err := c.listFiles(ctx, it)
		for _, file := range files {
			if matches(file.Name) {
				found = append(found, c.describeFile(it, file))
			}
		}
		return found, err
	})
	if err != nil {
		return nil, err
	}

	result := &FoundFiles{Pattern: shown(cmp.Or(names.Trim(opts.Pattern), "*")), Results: []ItemFiles{}}
	var gaps []string
	listed, omitted := 0, 0
	for i, outcome := range outcomes {
		if outcome.Err != nil {
			gaps = append(gaps, gap("file list", items[i], outcome.Err))
			continue
		}
		result.ScannedItems++
		if len(outcome.Value) > 0 {
			result.Found++
		}
		files := outcome.Value[:min(len(outcome.Value), maxFoundFiles-listed)]
		listed, omitted = listed+len(files), omitted+len(outcome.Value)-len(files)
		if len(files) > 0 {
			result.Results = append(result.Results, ItemFiles{WorkItem: shown(items[i].Name), Files: files})
		}
	}
	if len(items) > 0 && result.ScannedItems == 0 {
		return nil, outcomes[0].Err
	}
	result.Gaps = append(scope.gaps, english.FewGaps(gaps)...)
	if omitted > 0 {
		result.Note = fmt.Sprintf("%s left out: narrow the pattern.", english.Count(omitted, "matching file"))
	} else if len(items) < len(scope.items) {
		result.Note = fmt.Sprintf("Only %d of %d work items were scanned, failed ones first: raise %s.",
			len(items), len(scope.items), param.InResult(ctx, "maxItems"))
	}
	result.Truncated = result.Note != ""
	return result, nil
}

// scanScope is the work items that a scan may cover.
type scanScope struct {
	items []item
	gaps  []string
}

func (c *Client) scopeOfScan(ctx context.Context, job, workItem string) (scanScope, error) {
	if names.Trim(workItem) == "" {
		j, err := c.findJob(ctx, job)
		if err != nil {
			return scanScope{}, err
		}
		return scanScope{items: j.items, gaps: j.gaps}, nil
	}
	it, _, err := c.findItem(ctx, job, workItem)
	return scanScope{items: []item{it}}, err
}
