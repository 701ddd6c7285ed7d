package helix

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/httpx"
	"github.com/hlx-ci/hlx/internal/names"
	"github.com/hlx-ci/hlx/internal/parallel"
	"github.com/hlx-ci/hlx/internal/param"
	"github.com/hlx-ci/hlx/internal/report"
	"github.com/hlx-ci/hlx/trx"
)

const (
	defaultMaxResults = 200
	maxReportsPerItem = 50
	reportsAtOnce     = 4
)

// TestResultsOptions adjusts [Client.TestResults].
type TestResultsOptions struct {
	FileName      string // default: every upload that is named like a test report
	IncludePassed bool
	MaxResults    int // for each file; default 200
}

// TestResults is the test reports of one work item.
type TestResults struct {
	WorkItem  string       `json:"workItem"`
	FileCount int          `json:"fileCount"`
	Files     []ReportFile `json:"files"`
	Gaps      []string     `json:"gaps,omitempty"` // what could not be read or was left out
}

// ReportFile is one parsed upload.
type ReportFile struct {
	FileName string `json:"fileName"`
	trx.Report
}

// TestResults parses the test reports that a work item uploaded. It is an
// error if there are none, or if none can be read.
func (c *Client) TestResults(ctx context.Context, job, workItem string, opts *TestResultsOptions) (*TestResults, error) {
	if c.searchDisabled {
		return nil, ErrSearchDisabled
	}
	opts = cmp.Or(opts, &TestResultsOptions{})
	maxResults, err := fault.Limit(ctx, "maxResults", opts.MaxResults, defaultMaxResults, maxListed)
	if err != nil {
		return nil, err
	}
	it, ref, err := c.findItem(ctx, job, workItem)
	if err != nil {
		return nil, err
	}
	files, err := c.selectReports(ctx, it, cmp.Or(names.Trim(opts.FileName), ref.File))
	if err != nil {
		return nil, err
	}
	results, firstErr := c.readReports(ctx, it, files, &trx.Options{IncludePassed: opts.IncludePassed, MaxResults: maxResults})
	if ctx.Err() != nil || results.FileCount == 0 {
		return nil, cmp.Or(ctx.Err(), firstErr)
	}
	for i := range results.Files {
		file := &results.Files[i]
		report.Clean(&file.Report)
		if file.Omitted > 0 {
			results.Gaps = append(results.Gaps, fmt.Sprintf("%s has %d more results: raise %s.",
				file.FileName, file.Omitted, param.InResult(ctx, "maxResults")))
		}
	}
	results.Gaps = english.FewGaps(results.Gaps)
	return results, nil
}

func (c *Client) selectReports(ctx context.Context, it item, named string) ([]wireFile, error) {
	if named != "" {
		file, err := c.findFile(ctx, it, named)
		return []wireFile{file}, err
	}
	all, err := c.listFiles(ctx, it)
	if err != nil {
		return nil, err
	}
	files := testReports(all)
	if len(files) == 0 {
		return nil, fmt.Errorf("%w Many repositories upload none: diagnose the work item, or search its console", noSuchFile(it, "test report", all))
	}
	return files, nil
}

func testReports(files []wireFile) []wireFile {
	return slices.DeleteFunc(slices.Clone(files), func(f wireFile) bool { return !f.isTestReport() })
}

// readReports returns the reports that parse, with their text still raw, and
// the first error of those that do not.
func (c *Client) readReports(ctx context.Context, it item, files []wireFile, opts *trx.Options) (results *TestResults, firstErr error) {
	results = &TestResults{WorkItem: shown(it.Name)}
	if len(files) > maxReportsPerItem {
		results.Gaps = append(results.Gaps, fmt.Sprintf("Only %d of the %d test reports of %s were read: name a file to read it.", maxReportsPerItem, len(files), shown(it.Name)))
		files = files[:maxReportsPerItem]
	}
	outcomes, err := parallel.Map(ctx, files, reportsAtOnce, nil, func(file wireFile) (*trx.Report, error) {
		return c.readReport(ctx, it, file, opts)
	})
	if err != nil {
		return results, err
	}
	for i, outcome := range outcomes {
		name := shown(files[i].Name)
		if outcome.Err != nil {
			firstErr = cmp.Or(firstErr, fmt.Errorf("%s: %w", name, outcome.Err))
			results.Gaps = append(results.Gaps, gap("report "+name, it, outcome.Err))
			continue
		}
		results.Files = append(results.Files, ReportFile{FileName: name, Report: *outcome.Value})
	}
	results.FileCount = len(results.Files)
	return results, firstErr
}

func (c *Client) readReport(ctx context.Context, it item, file wireFile, opts *trx.Options) (*trx.Report, error) {
	read := func() (*trx.Report, error) {
		stream, err := c.openFile(ctx, it, file, nil)
		if err != nil {
			return nil, err
		}
		defer stream.Close()
		return report.Parse(ctx, stream, stream.Size, opts)
	}
	if it.mayChange() || report.WantsWholeText(ctx) {
		return read()
	}
	return httpx.Derived(ctx, c.api, fmt.Sprintf("%s %+v", c.storedName(it, file), *opts), onceFinished, read)
}
