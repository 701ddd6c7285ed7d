package azure

import (
	"context"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/azdo"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/note"
	"github.com/hlx-ci/hlx/internal/runner"
)

// leaveOutOwnJob makes the build in which hlx itself runs look as it would if hlx's job
// had ended just before hlx's step. That job stays only if a step of it has failed.
func (b *build) leaveOutOwnJob(ctx context.Context) {
	own := runner.Of(ctx).Azure
	if !own.IsIn(b.info.Org, b.info.ID) || b.info.Completed() {
		return
	}
	records, err := b.snapshot.Records(ctx)
	if err != nil {
		return // gather asks again, and leaves the gap
	}
	t := indexTimeline(records)
	job := t.ownJob(own)
	if job == nil {
		note.Add(ctx, "hlx could not tell which job it runs in, so that one counts as running. Pass SYSTEM_JOBID on to hlx.")
		return
	}
	hasFailed := slices.ContainsFunc(records, func(r azdo.Record) bool { return r.ParentID == job.ID && r.Failed() })
	holdsJob := map[string]bool{}
	for r := job; r != nil && !holdsJob[r.ID]; r = t.byID[r.ParentID] {
		holdsJob[r.ID] = true
	}
	kept := []azdo.Record{}
	unfinished := false
	for _, r := range records {
		switch {
		case r.ID == job.ID && hasFailed:
			r.State, r.Result = "completed", "failed"
		case r.ID == job.ID, r.ParentID == job.ID && !(hasFailed && hasEnded(r)):
			continue
		}
		kept = append(kept, r)
		// A step can be left unfinished in a job that has ended.
		unfinished = unfinished || (r.Type != "Task" && !hasEnded(r) && !holdsJob[r.ID])
	}
	b.run.HoldsHlx = true
	b.withoutOwnJob = kept
	if !unfinished {
		b.info.Result = resultOfJobs(kept)
		b.run.Result, b.run.Unfinished = resultOf(b.info.Result), false
	}
}

// currentRecords returns the timeline of the build that is diagnosed.
func (b *build) currentRecords(ctx context.Context) ([]azdo.Record, error) {
	if b.withoutOwnJob != nil {
		return b.withoutOwnJob, nil
	}
	return b.snapshot.Records(ctx)
}

func hasEnded(r azdo.Record) bool { return r.State == "completed" }

// ownJob is nil in doubt, since leaving out another job could hide its failure.
func (t *timeline) ownJob(own runner.AzureJob) *azdo.Record {
	candidates := lists.Keep(t.jobs, func(job *azdo.Record) bool {
		if own.ID != "" {
			return strings.EqualFold(job.ID, own.ID)
		}
		isElsewhere := own.Agent != "" && job.WorkerName != "" && !strings.EqualFold(job.WorkerName, own.Agent)
		return job.State == "inProgress" && !isElsewhere
	})
	if len(candidates) != 1 {
		return nil
	}
	return candidates[0]
}

// resultOfJobs returns the result that a build of these records would end with.
func resultOfJobs(records []azdo.Record) string {
	has := map[string]bool{}
	for _, r := range records {
		has[r.Result] = has[r.Result] || r.Type != "Task"
	}
	switch {
	case has["failed"]:
		return "failed"
	case has["canceled"] || has["abandoned"]:
		return "canceled"
	case has["succeededWithIssues"]:
		return "partiallySucceeded"
	case !slices.ContainsFunc(records, func(r azdo.Record) bool { return r.Type == "Job" && r.Result == "succeeded" }):
		return "skipped" // nothing has tested the change
	}
	return "succeeded"
}
