package helix

import (
	"cmp"
	"context"
	"fmt"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/parallel"
)

const (
	maxBatchJobs  = 50
	jobsAtOnce    = 5
	batchConsoles = 200 // shared evenly among the jobs
)

// BatchStatusOptions adjusts [Client.BatchStatus].
type BatchStatusOptions struct {
	// Progress is told how many of the jobs have been read.
	Progress func(done, total int64)
}

// BatchStatus sums up several jobs.
type BatchStatus struct {
	Jobs            []JobCounts `json:"jobs"`
	TotalFailed     int         `json:"totalFailed"`
	TotalPassed     int         `json:"totalPassed"`
	TotalInProgress int         `json:"totalInProgress"`
	JobCount        int         `json:"jobCount"` // of the jobs that were read
	// FailureBreakdown counts the failed work items of each category.
	FailureBreakdown map[classify.Category]int `json:"failureBreakdown,omitempty"`
	Gaps             []string                  `json:"gaps,omitempty"` // what could not be read, jobs included
}

// JobCounts is one row of a [BatchStatus].
type JobCounts struct {
	JobID           string   `json:"jobId"`
	Name            string   `json:"name"`
	QueueID         string   `json:"queueId"`
	FailedCount     int      `json:"failedCount"`
	PassedCount     int      `json:"passedCount"`
	InProgressCount int      `json:"inProgressCount"`
	TotalCount      int      `json:"totalCount"`
	IsCompleted     bool     `json:"isCompleted"`
	Errors          []string `json:"errors,omitempty"` // as in Job
}

// BatchStatus counts the work items of 1 to 50 jobs. A job named twice counts
// once. A job that cannot be read is a gap; it is an error only if none can.
func (c *Client) BatchStatus(ctx context.Context, jobs []string, opts *BatchStatusOptions) (*BatchStatus, error) {
	opts = cmp.Or(opts, &BatchStatusOptions{})
	if len(jobs) == 0 || len(jobs) > maxBatchJobs {
		return nil, fault.Invalid(fmt.Sprintf("%d jobs were given: give 1 to %d at a time", len(jobs), maxBatchJobs))
	}
	var ids []string
	seen := map[string]bool{}
	for _, job := range jobs {
		ref, err := c.resolve(ctx, job)
		if err != nil {
			return nil, err
		}
		if !seen[ref.Job] {
			seen[ref.Job] = true
			ids = append(ids, ref.Job)
		}
	}
	outcomes, err := parallel.Map(ctx, ids, jobsAtOnce, opts.Progress, func(id string) (*Status, error) {
		j, err := c.loadJob(ctx, id)
		if err != nil {
			return nil, err
		}
		summaries, gaps, err := c.summarizeAll(ctx, j.with(failed), min(statusConsoles, batchConsoles/len(ids)), nil)
		return &Status{Job: c.describeJob(j.details), Counts: j.counts(), Failed: summaries, Gaps: append(j.gaps, gaps...)}, err
	})
	if err != nil {
		return nil, err
	}

	batch := &BatchStatus{FailureBreakdown: map[classify.Category]int{}}
	var partial []string
	for i, outcome := range outcomes {
		if outcome.Err != nil {
			batch.Gaps = append(batch.Gaps, fmt.Sprintf("Job %s could not be read: %v.", ids[i], outcome.Err))
			continue
		}
		batch.add(outcome.Value)
		for _, gap := range outcome.Value.Gaps {
			partial = append(partial, fmt.Sprintf("Job %s: %s", ids[i], gap))
		}
	}
	if batch.JobCount == 0 {
		return nil, outcomes[0].Err
	}
	batch.Gaps = append(batch.Gaps, english.FewGaps(partial)...)
	return batch, nil
}

func (b *BatchStatus) add(s *Status) {
	b.Jobs = append(b.Jobs, JobCounts{
		JobID: s.Job.ID, Name: s.Job.Name, QueueID: s.Job.QueueID, Errors: s.Job.Errors,
		FailedCount: s.FailedCount, PassedCount: s.PassedCount, InProgressCount: s.InProgressCount,
		TotalCount: s.TotalWorkItems, IsCompleted: s.IsCompleted,
	})
	b.JobCount++
	b.TotalFailed += s.FailedCount
	b.TotalPassed += s.PassedCount
	b.TotalInProgress += s.InProgressCount
	for _, item := range s.Failed {
		b.FailureBreakdown[item.FailureCategory]++
	}
}
