package helix

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/httpx"
	"github.com/hlx-ci/hlx/internal/parallel"
)

// RunFailuresOptions adjusts [Client.RunFailures].
type RunFailuresOptions struct {
	// Suspects are work items to read even if they exited with 0.
	Suspects []Ref
	// Only, unless empty, names the work items that count.
	Only []string
	// Known are matched against the consoles and reports that are read.
	Known *classify.KnownRules
	// MaxItems is as in [FailuresOptions], for all the jobs together. The
	// default is 5 for each job, but at least 100 and at most 500.
	MaxItems int
	// ExitCodesOnly reads no console or report.
	ExitCodesOnly bool
	// Progress is told how many of the items have been read.
	Progress func(done, total int64)
}

// RunFailures is what went wrong in the jobs of one CI run.
type RunFailures struct {
	Jobs []Failures `json:"jobs"`           // those that could be read, in their order
	Gaps []string   `json:"gaps,omitempty"` // what could not be read, in all of them
}

// RunFailures is [Client.Failures] for the jobs of one CI run, as [Client.Jobs]
// or [Client.Job] returned them. To save requests, it reads an item's reports
// only if its console names no failed test.
//
// A job that names another as its [Job.Previous] ran some of that job's items
// again, and its results replace theirs. Nothing else lets a pass hide a failure.
func (c *Client) RunFailures(ctx context.Context, jobs []Job, opts *RunFailuresOptions) (*RunFailures, error) {
	opts = cmp.Or(opts, &RunFailuresOptions{})
	standard := min(max(5*len(jobs), defaultReadItems), 5*defaultReadItems)
	maxItems, err := fault.Limit(ctx, "maxItems", opts.MaxItems, standard, maxScannedItems)
	if err != nil {
		return nil, err
	}
	outcomes, err := parallel.Map(ctx, jobs, itemsAtOnce, nil, func(j Job) (*job, error) { return c.loadListed(ctx, j) })
	if err != nil {
		return nil, err
	}
	run, reran := &RunFailures{Jobs: []Failures{}}, rerunItems(jobs, outcomes)
	suspected := map[Ref]bool{}
	for _, ref := range opts.Suspects {
		suspected[Ref{Job: ref.Job, WorkItem: ref.WorkItem}] = true
	}
	var items []item
	var owners []int
	for i, outcome := range outcomes {
		j := outcome.Value
		if outcome.Err != nil {
			run.Gaps = append(run.Gaps, fmt.Sprintf("Helix job %s could not be read: %v.", shown(jobs[i].ID), outcome.Err))
			continue
		}
		failures := Failures{Job: jobs[i], Items: []FailedItem{}, Gaps: j.gaps}
		var current []item
		for _, it := range j.items {
			ref := Ref{Job: j.id, WorkItem: it.Name}
			if len(opts.Only) > 0 && !slices.Contains(opts.Only, it.Name) {
				continue
			}
			if reran[ref] {
				failures.Superseded = append(failures.Superseded, shown(it.Name))
				continue
			}
			if it.verdict == passed {
				failures.Passed = append(failures.Passed, shown(it.Name))
			}
			if current = append(current, it); it.verdict == failed || suspected[ref] {
				items, owners = append(items, it), append(owners, len(run.Jobs))
			}
		}
		failures.Counts, failures.WaitingCount = countItems(current), countWaiting(current)
		failures.IsCompleted = j.counts().IsCompleted
		run.Jobs = append(run.Jobs, failures)
		for _, gap := range j.gaps {
			run.Gaps = append(run.Gaps, fmt.Sprintf("Helix job %s: %s", j.id, gap))
		}
	}
	run.Gaps = english.FewGaps(run.Gaps)

	if opts.ExitCodesOnly {
		maxItems = 0
	}
	examined, gaps, err := c.examineAll(ctx, items, reading{most: maxItems, known: opts.Known, progress: opts.Progress})
	if err != nil {
		return nil, err
	}
	if !opts.ExitCodesOnly {
		run.Gaps = append(run.Gaps, gaps...)
	}
	for i, item := range examined {
		if owner := &run.Jobs[owners[i]]; len(item.Findings) > 0 {
			owner.Items = append(owner.Items, item)
		}
	}
	return run, nil
}

// Previous returns the id of the job whose failed items this one ran again, or "".
func (j Job) Previous() string {
	ref, _ := ParseRef(j.Properties["PreviousHelixJobName"])
	return ref.Job
}

// ConsoleURL returns the address to show for the console of one of the job's work items.
func (j Job) ConsoleURL(workItem string) string {
	return strings.TrimSuffix(j.URL, "/details") + "/workitems/" + httpx.Segment(workItem) + "/console"
}

// loadListed spares the request for details that the caller already has.
func (c *Client) loadListed(ctx context.Context, j Job) (*job, error) {
	ref, err := ParseRef(j.ID)
	if err != nil {
		return nil, err
	}
	return c.loadItems(ctx, wireJob{Name: ref.Job, Finished: j.Finished.Format(time.RFC3339), InitialWorkItemCount: j.InitialWorkItemCount})
}

// rerunItems returns the items that have a later result.
func rerunItems(jobs []Job, loaded []parallel.Outcome[*job]) map[Ref]bool {
	previous := map[string]string{}
	for _, j := range jobs {
		previous[strings.ToLower(j.ID)] = j.Previous()
	}
	reran := map[Ref]bool{}
	for _, outcome := range loaded {
		if outcome.Err != nil {
			continue
		}
		j := outcome.Value
		var earlier []string
		for id := previous[j.id]; id != "" && !slices.Contains(earlier, id); id = previous[id] {
			earlier = append(earlier, id)
		}
		if slices.Contains(earlier, j.id) {
			continue // jobs that name each other have no order
		}
		for _, id := range earlier {
			for _, it := range j.items {
				if it.verdict != inProgress {
					reran[Ref{Job: id, WorkItem: it.Name}] = true
				}
			}
		}
	}
	return reran
}
