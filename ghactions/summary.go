package ghactions

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/lists"
)

const maxErrorLines = 30

// JobSummary says how one job failed.
type JobSummary struct {
	Job         string            `json:"job"`
	JobID       int64             `json:"job_id"` // 0 for a run that failed before any job
	FailedSteps []string          `json:"failed_steps"`
	Category    classify.Category `json:"category"`
	// ErrorLines are at most 30, in the log's order; without a log, its annotations.
	ErrorLines []string `json:"error_lines"`
}

// FailureSummary gives the lines that explain each failed job of a run,
// including one that ran out of time. A log that cannot be read is a gap.
func (c *Client) FailureSummary(ctx context.Context, repo string, id int64, opts *FailuresOptions) (*List[JobSummary], error) {
	failures, err := c.Failures(ctx, repo, id, opts)
	if err != nil {
		return nil, err
	}
	summary := &List[JobSummary]{Results: []JobSummary{}, Gaps: failures.Gaps, Note: failures.NoJobs}
	if failures.NoJobs != "" && isFailure(string(failures.Run.Conclusion)) {
		summary.Results = append(summary.Results, JobSummary{Job: failures.Run.Workflow, FailedSteps: []string{}, Category: classify.BuildFailure, ErrorLines: []string{failures.NoJobs}})
	}
	for _, job := range failures.Jobs {
		entry := JobSummary{Job: job.Name, JobID: job.ID, FailedSteps: []string{}, Category: classify.Unknown, ErrorLines: job.errorLines()}
		for _, step := range job.FailedSteps {
			entry.FailedSteps = append(entry.FailedSteps, step.Name)
		}
		if len(job.Findings) > 0 {
			entry.Category = job.Findings[0].Category
		}
		summary.Results = append(summary.Results, entry)
	}
	switch {
	case len(failures.Cancelled) > 0:
		summary.Note = "Cancelled, and so not listed: " + english.Some(failures.Cancelled, 5) + "."
	case len(summary.Results) > 0 && failures.Run.Conclusion == "success":
		summary.Note = "The run succeeded: these jobs are allowed to fail."
	case len(summary.Results) == 0 && summary.Note == "":
		summary.Note = "No job has failed."
		if isFailure(string(failures.Run.Conclusion)) {
			summary.Note = "The run failed, though none of its jobs did: see " + failures.URL
		}
	}
	return summary, nil
}

// errorLines keeps, of the excerpt, the evidence and the lines nearest to it.
// Evidence that the log does not hold, such as an annotation, comes last.
func (j FailedJob) errorLines() []string {
	distance := make([]int, len(j.Excerpt))
	for i := range distance {
		distance[i] = 2*len(distance) - i // with no evidence, the end matters most
	}
	var extra []string
	for rank, finding := range lists.First(j.Findings, maxErrorLines) {
		for _, evidence := range finding.Evidence {
			at := slices.IndexFunc(j.Excerpt, func(l classify.Line) bool {
				return strings.Contains(l.Line, strings.TrimSuffix(strings.TrimSpace(evidence), "…"))
			})
			if at < 0 && (j.Unread || rank == 0) {
				extra = append(extra, evidence)
			}
			for i := range distance {
				if at >= 0 {
					distance[i] = min(distance[i], max(i-at, at-i))
				}
			}
		}
	}
	extra = extra[:min(len(extra), maxErrorLines)]
	order := make([]int, len(j.Excerpt))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(distance[a], distance[b]) })
	lines := []string{}
	for _, i := range slices.Sorted(slices.Values(order[:min(len(order), maxErrorLines-len(extra))])) {
		lines = append(lines, j.Excerpt[i].Line)
	}
	return append(lines, extra...)
}
