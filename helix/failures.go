package helix

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/httpx"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/parallel"
	"github.com/hlx-ci/hlx/internal/report"
	"github.com/hlx-ci/hlx/trx"
)

const defaultReadItems = 100

// FailuresOptions adjusts [Client.Failures].
type FailuresOptions struct {
	// MaxItems bounds the failed items whose console and reports are read;
	// default 100. The others are judged by their exit code alone.
	MaxItems int
	// Progress is told how many of the items have been read.
	Progress func(done, total int64)
}

// Failures is what went wrong in a job or in one work item.
type Failures struct {
	Job Job `json:"job"`
	// WorkItem is set when one item was asked for; the counts then cover only it.
	WorkItem *Item `json:"workItem,omitempty"`
	Counts
	// WaitingCount is how many of the items in progress have not reached a machine.
	WaitingCount int          `json:"waitingCount,omitempty"`
	Items        []FailedItem `json:"items"`
	// Passed names the items that exited with 0. Only [Client.RunFailures] fills it and the next.
	Passed []string `json:"passed,omitempty"`
	// Superseded names the items that a later job ran again. They are in no count.
	Superseded []string `json:"superseded,omitempty"`
	Gaps       []string `json:"gaps,omitempty"` // what could not be read
}

// FailedItem is a work item with its distinct failures, the main one first.
type FailedItem struct {
	Item
	Findings []classify.Finding `json:"findings"`
	// Unread is true if the findings rest on the exit code, without the console.
	Unread bool `json:"unread,omitempty"`
	// Excerpt is the lines of the console that best explain them, in about 4 kB.
	Excerpt []classify.Line `json:"excerpt,omitempty"`
	// Digest is that of [classify.Result], if the console was read.
	Digest []byte `json:"-"`
}

// Failures reads the console and the test reports of each failed work item, and
// its crash reports and binlogs if those do not say why it failed. The diagnose package builds on it.
//
// The target may also be a work item's URL, or the storage link of its
// console. That item is read even if it exited with 0 or is still running,
// since it may hold failed tests all the same.
func (c *Client) Failures(ctx context.Context, target string, opts *FailuresOptions) (*Failures, error) {
	opts = cmp.Or(opts, &FailuresOptions{})
	maxItems, err := fault.Limit(ctx, "maxItems", opts.MaxItems, defaultReadItems, maxScannedItems)
	if err != nil {
		return nil, err
	}
	failures, items, err := c.findSuspects(ctx, target)
	if err != nil {
		return nil, err
	}

	examined, gaps, err := c.examineAll(ctx, items, reading{most: maxItems, everyReport: true, progress: opts.Progress})
	if err != nil {
		return nil, err
	}
	failures.Gaps = append(failures.Gaps, gaps...)
	failures.Items = slices.DeleteFunc(examined, func(item FailedItem) bool { return len(item.Findings) == 0 })
	return failures, nil
}

// reading is how far to look into work items.
type reading struct {
	most int
	// everyReport reads an item's reports even if its console names failed tests.
	everyReport bool
	known       *classify.KnownRules
	progress    func(done, total int64)
}

// examineAll returns one entry for each item. It has no findings if nothing failed.
func (c *Client) examineAll(ctx context.Context, items []item, r reading) ([]FailedItem, []string, error) {
	examined := make([]FailedItem, len(items))
	for i, it := range items {
		examined[i] = FailedItem{Item: c.describe(it), Findings: it.findingsFromExit(), Unread: true}
	}
	outcomes, err := parallel.Map(ctx, sample(items, r.most), itemsAtOnce, r.progress, func(i int) (gaps []string, _ error) {
		examined[i], gaps = c.examine(ctx, items[i], r)
		return gaps, nil
	})
	for i := range examined {
		if len(examined[i].Findings) > 0 {
			examined[i].explain(examined[i].Findings)
		}
	}
	return examined, c.readingGaps(outcomes, len(items)), err
}

// findSuspects returns the frame of the answer, and the items to look into.
func (c *Client) findSuspects(ctx context.Context, target string) (*Failures, []item, error) {
	ref, err := c.resolve(ctx, target)
	if link, linkErr := parseLink(target); err != nil && linkErr == nil && c.isStorage(link.String()) {
		ref, err = c.ownerOfConsole(ctx, link)
	}
	if err != nil {
		return nil, nil, err
	}
	if ref.WorkItem == "" {
		j, err := c.loadJob(ctx, ref.Job)
		if err != nil {
			return nil, nil, err
		}
		return &Failures{Job: c.describeJob(j.details), Counts: j.counts(), WaitingCount: countWaiting(j.items), Gaps: j.gaps}, j.with(failed), nil
	}
	details, err := c.fetchJob(ctx, ref.Job)
	if err != nil {
		return nil, nil, err
	}
	it, _, err := c.findItem(ctx, ref.Job, ref.WorkItem)
	if err != nil {
		return nil, nil, err
	}
	items := []item{it}
	failures := &Failures{Job: c.describeJob(details), WorkItem: new(c.describe(it)), Counts: countItems(items), WaitingCount: countWaiting(items), Gaps: c.privateJobGap(ctx, items)}
	if failures.Gaps == nil && details.ended() && it.verdict == inProgress {
		failures.Gaps = []string{unfinishedGap(1)}
	}
	return failures, items, nil
}

// sample picks the indexes of at most limit items, taking each job's exit codes
// in turn, so that a flood of one failure cannot crowd out a different one.
func sample(items []item, limit int) []int {
	indexes, turn := make([]int, len(items)), make([]int, len(items))
	type kind struct {
		job  string
		code int64
	}
	seen := map[kind]int{}
	for i, it := range items {
		k := kind{it.job, *cmp.Or(it.ExitCode, new(int64))}
		indexes[i], turn[i] = i, seen[k]
		seen[k]++
	}
	slices.SortStableFunc(indexes, func(a, b int) int { return cmp.Compare(turn[a], turn[b]) })
	return indexes[:min(len(indexes), limit)]
}

// readingGaps joins the gaps of the items read, out of a total, with what was not read at all.
func (c *Client) readingGaps(read []parallel.Outcome[[]string], total int) []string {
	var gaps []string
	for _, outcome := range read {
		gaps = append(gaps, outcome.Value...)
	}
	gaps = english.FewGaps(gaps)
	switch {
	case c.searchDisabled && total > 0:
		gaps = append(gaps, searchDisabledGap)
	case len(read) < total:
		gaps = append(gaps, fmt.Sprintf("Only %d of %s were read, and the rest judged by exit code alone: ask for one to have it read.", len(read), english.Count(total, "failed work item")))
	}
	return gaps
}

func (c *Client) examine(ctx context.Context, it item, r reading) (FailedItem, []string) {
	if it.ExitCode == nil {
		it, _ = c.withDetails(ctx, it) // the console is the evidence; this only adds to it
	}
	console, gaps := c.consoleFindings(ctx, it, r.known)
	findings := console.Failures
	namesAll := len(gaps) == 0 && !slices.ContainsFunc(findings, func(f classify.Finding) bool { return f.Unnamed })
	namesTests := namesAll && slices.ContainsFunc(findings, func(f classify.Finding) bool { return f.Category == classify.TestFailure && f.Test != "" })
	uploads := parallel.Once(func() uploadList { return c.listUploads(ctx, it) })
	if !c.searchDisabled && (r.everyReport || !namesTests) {
		reports, reportGaps := c.itemReports(ctx, it, uploads())
		findings, gaps = report.Merge(report.Findings(r.known, reports...), findings), append(gaps, reportGaps...)
		if it.verdict == failed {
			findings = report.AfterPassing(reports, findings)
		}
	}
	examined := FailedItem{Item: c.describe(it), Findings: findings, Excerpt: console.Lines, Digest: console.Digest, Unread: console.Lines == nil}
	if !c.searchDisabled && it.verdict == failed {
		gaps = lists.AppendNew(gaps, c.explainByUploads(ctx, it, &examined, uploads)...)
	}
	return examined, gaps
}

// An uploadList is an item's files, or the gap that says why they are not known.
type uploadList struct {
	files     []wireFile
	gaps      []string
	isMissing bool
}

func (c *Client) listUploads(ctx context.Context, it item) uploadList {
	files, err := c.listFiles(ctx, it)
	if errors.Is(err, ErrNotFound) && it.verdict != passed {
		return uploadList{isMissing: true} // an item that broke early, or has yet to end, has no list
	}
	if err != nil {
		return uploadList{gaps: []string{gap("file list", it, err)}}
	}
	return uploadList{files: files}
}

func (c *Client) itemReports(ctx context.Context, it item, uploads uploadList) ([]*trx.Report, []string) {
	if uploads.gaps != nil {
		return nil, uploads.gaps
	}
	results, _ := c.readReports(ctx, it, testReports(uploads.files), &trx.Options{MaxResults: report.MaxFailures})
	var reports []*trx.Report
	for _, file := range results.Files {
		reports = append(reports, &file.Report)
		if note := report.Unlisted(&file.Report); note != "" {
			results.Gaps = append(results.Gaps, fmt.Sprintf("In %s of %s, %s.", file.FileName, shown(it.Name), note))
		}
	}
	return reports, results.Gaps
}

// consoleFindings returns at least one finding for a failed item. For any other
// it returns only failed tests, since passing tests print errors too. The
// lines are nil if the console was not read.
func (c *Client) consoleFindings(ctx context.Context, it item, known *classify.KnownRules) (console classified, gaps []string) {
	if c.searchDisabled {
		return classified{Failures: it.findingsFromExit()}, nil
	}
	result, err := c.classifyConsole(ctx, it, known)
	switch {
	case err == errDeadLettered && it.verdict == failed:
		return classified{Failures: []classify.Finding{classify.ExitCode(classify.Exit{Code: -1, DeadLettered: true})}}, nil
	case errors.Is(err, ErrNotFound) && it.verdict == inProgress:
		return classified{}, nil
	case err != nil:
		it, _ = c.withDetails(ctx, it) // Helix's own errors are the only evidence left
		return classified{Failures: it.findingsFromExit()}, []string{gap("console log", it, err)}
	case it.verdict != failed:
		result.Failures = slices.DeleteFunc(result.Failures, func(f classify.Finding) bool { return f.Test == "" })
		result.Lines = []classify.Line{}
	case len(result.Failures) == 0:
		result.Failures = it.findingsFromExit()
	}
	return *result, nil
}

// classified is what the cache keeps of a console.
type classified struct {
	Failures []classify.Finding
	Lines    []classify.Line
	Digest   []byte
}

func (c *Client) classifyConsole(ctx context.Context, it item, known *classify.KnownRules) (*classified, error) {
	read := func() (*classified, error) {
		stream, err := httpx.Searchable(c.openConsole(ctx, it, nil))
		if err != nil {
			return nil, err
		}
		defer stream.Close()
		result, err := classify.Log(ctx, stream, &classify.Options{Exit: it.exit(), Known: known.ForConsoles(), Digest: true})
		if err != nil {
			return nil, err
		}
		return &classified{result.Failures, result.Lines, result.Digest}, nil
	}
	if it.mayChange() {
		return read()
	}
	return httpx.Derived(ctx, c.api, fmt.Sprint(it.path(), " ", it.exit(), " ", known.Fingerprint()), onceFinished, read)
}

// exit is how a failed item ended, or nil if that is not known.
func (it item) exit() *classify.Exit {
	const timedOut, deadLettered = -3, -1 // the codes that Helix makes up
	switch {
	case it.verdict != failed:
		return nil
	case it.deadLettered():
		return &classify.Exit{Code: deadLettered, DeadLettered: true}
	case it.stateIs("timedout"):
		return &classify.Exit{Code: timedOut}
	case it.ExitCode == nil || *it.ExitCode == 0:
		return nil
	}
	return &classify.Exit{Code: int(*it.ExitCode)}
}

// findingsFromExit is what can be said of an item without its console.
func (it item) findingsFromExit() []classify.Finding {
	if it.verdict != failed {
		return nil
	}
	var finding classify.Finding
	if exit := it.exit(); exit != nil {
		finding = classify.ExitCode(*exit)
	} else {
		finding = classify.RunError(fmt.Sprintf("The work item ended as %s, with no exit code that says why", shown(it.State)))
		finding.Category = classify.Unknown
	}
	finding.Evidence = append(messages(it.Errors), finding.Evidence...)
	return []classify.Finding{finding}
}
