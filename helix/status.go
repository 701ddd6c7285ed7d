package helix

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/httpx"
	"github.com/hlx-ci/hlx/internal/parallel"
	"github.com/hlx-ci/hlx/internal/param"
)

const (
	defaultMaxListed = 500
	maxListed        = 100_000
	statusConsoles   = 50
)

// Filter selects the work items that a [Status] lists. Its counts cover all.
type Filter string

// The filters.
const (
	FilterFailed Filter = "failed" // failed items, and those in progress
	FilterPassed Filter = "passed"
	FilterAll    Filter = "all"
)

// StatusOptions adjusts [Client.Status].
type StatusOptions struct {
	Filter   Filter // default FilterFailed
	MaxItems int    // in each list; default 500
	// Progress is told how many of the failed items have been read.
	Progress func(done, total int64)
}

// Status is the state of one job.
type Status struct {
	Job Job `json:"job"`
	Counts
	Failed     []Item   `json:"failed,omitzero"`
	Passed     []Item   `json:"passed,omitzero"`
	InProgress []Item   `json:"inProgress,omitempty"`
	Truncated  bool     `json:"truncated,omitempty"` // a list was cut at MaxItems
	Gaps       []string `json:"gaps,omitempty"`      // what could not be read or was left out
}

// Status says which of a job's work items failed, and how. It reads the
// consoles of up to 50 failed items, and makes no request for any other item.
func (c *Client) Status(ctx context.Context, job string, opts *StatusOptions) (*Status, error) {
	opts = cmp.Or(opts, &StatusOptions{})
	filter := cmp.Or(Filter(strings.ToLower(strings.TrimSpace(string(opts.Filter)))), FilterFailed)
	if !slices.Contains([]Filter{FilterFailed, FilterPassed, FilterAll}, filter) {
		return nil, fault.Invalid(fmt.Sprintf("the filter %q is unknown: use failed, passed or all", httpx.Quotable(string(opts.Filter))))
	}
	maxItems, err := fault.Limit(ctx, "maxItems", opts.MaxItems, defaultMaxListed, maxListed)
	if err != nil {
		return nil, err
	}
	j, err := c.findJob(ctx, job)
	if err != nil {
		return nil, err
	}

	status := &Status{Job: c.describeJob(j.details), Counts: j.counts(), Gaps: j.gaps}
	listed := func(v verdict, kind string) []item {
		items := j.with(v)
		if len(items) > maxItems {
			status.Truncated = true
			status.Gaps = append(status.Gaps, fmt.Sprintf("Only the first %d of %d %s work items are listed: raise %s.",
				maxItems, len(items), kind, param.InResult(ctx, "maxItems")))
		}
		return items[:min(len(items), maxItems)]
	}
	if filter != FilterPassed {
		items := listed(failed, "failed")
		var gaps []string
		if status.Failed, gaps, err = c.summarizeAll(ctx, items, statusConsoles, opts.Progress); err != nil {
			return nil, err
		}
		status.Gaps = append(status.Gaps, gaps...)
		for _, it := range listed(inProgress, "unfinished") {
			status.InProgress = append(status.InProgress, c.describe(it))
		}
	}
	if filter != FilterFailed {
		status.Passed = []Item{}
		for _, it := range listed(passed, "passed") {
			status.Passed = append(status.Passed, c.describe(it))
		}
	}
	return status, nil
}

func (c *Client) findJob(ctx context.Context, job string) (*job, error) {
	ref, err := c.resolve(ctx, job)
	if err != nil {
		return nil, err
	}
	return c.loadJob(ctx, ref.Job)
}

// summarizeAll describes failed items in their order, reading at most the given number.
func (c *Client) summarizeAll(ctx context.Context, items []item, most int, progress func(done, total int64)) ([]Item, []string, error) {
	summaries := make([]Item, len(items))
	for i, it := range items {
		summaries[i] = c.describe(it)
		summaries[i].explain(it.findingsFromExit())
	}
	chosen := sample(items, most)
	outcomes, err := parallel.Map(ctx, chosen, itemsAtOnce, progress, func(i int) (gaps []string, _ error) {
		summaries[i], gaps = c.summarize(ctx, items[i])
		return gaps, nil
	})
	if err != nil {
		return nil, nil, err
	}
	return summaries, c.readingGaps(outcomes, len(items)), nil
}

// summarize describes an item in full, with the main failure of a failed one.
func (c *Client) summarize(ctx context.Context, it item) (summary Item, gaps []string) {
	it, err := c.withDetails(ctx, it)
	if err != nil {
		gaps = append(gaps, gap("details", it, err))
	}
	summary = c.describe(it)
	if it.verdict == failed {
		console, consoleGaps := c.consoleFindings(ctx, it, nil)
		findings := console.Failures
		summary.explain(findings)
		gaps = append(gaps, consoleGaps...)
	}
	return summary, gaps
}

func (i *Item) explain(findings []classify.Finding) {
	i.FailureCategory, i.FailureTitle = findings[0].Category, findings[0].Title
}
