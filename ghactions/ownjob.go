package ghactions

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/note"
	"github.com/hlx-ci/hlx/internal/runner"
)

// leaveOutOwnJob makes the run in which hlx itself runs look as it would if hlx's job
// had ended just before hlx's step. That job stays only if a step of it has failed.
func (r *run) leaveOutOwnJob(ctx context.Context, described *Run) {
	own := runner.Of(ctx).Actions
	if !own.IsIn(r.repo.Repo, r.ID) || r.completed() || r.oneJob || len(r.jobs) == 0 {
		return
	}
	id := ownID(own, r.jobs)
	var jobs []wireJob
	unfinished := false
	for _, job := range r.jobs {
		switch {
		case job.ID != id || job.completed():
			jobs = append(jobs, job)
			unfinished = unfinished || !job.completed()
		case slices.ContainsFunc(job.Steps, wireStep.failed):
			job.Steps = lists.Keep(job.Steps, wireStep.completed)
			job.Conclusion = "failure" // its status stays, since its log is not final
			jobs = append(jobs, job)
			note.Add(ctx, "hlx runs in a job that has failed, and GitHub gives out a job's log only once the job has ended. To have it read, run hlx in a later job.")
		}
	}
	r.jobs = jobs
	if !unfinished {
		described.Status, described.Conclusion = "completed", conclusionOf(jobs)
	} else if id == 0 {
		note.Add(ctx, "hlx could not tell which job it runs in, so that one counts as running. Set HLX_JOB_ID to the job's check_run_id.")
	}
}

// ownID is 0 in doubt, since leaving out another job could hide its failure.
func ownID(own runner.ActionsJob, jobs []wireJob) int64 {
	if own.ID != 0 {
		for _, job := range jobs {
			if job.ID == own.ID || strings.HasSuffix(job.CheckRunURL, fmt.Sprint("/", own.ID)) {
				return job.ID
			}
		}
		return 0
	}
	candidates := lists.Keep(jobs, func(job wireJob) bool {
		isElsewhere := own.Runner != "" && job.RunnerName != "" && !strings.EqualFold(job.RunnerName, own.Runner)
		return !job.completed() && !isElsewhere
	})
	for _, sign := range []func(wireJob) bool{
		func(job wireJob) bool { return own.Runner != "" && strings.EqualFold(job.RunnerName, own.Runner) },
		func(job wireJob) bool { return isNamedAfter(job.Name, own.Key) },
		func(job wireJob) bool { return job.Status == "in_progress" },
	} {
		if matching := lists.Keep(candidates, sign); len(matching) == 1 {
			return matching[0].ID
		} else if len(matching) > 1 {
			candidates = matching
		}
	}
	return 0
}

// isNamedAfter knows the names that GitHub gives a job with none of its own: "key", "key (matrix)" and "caller / key".
func isNamedAfter(name, key string) bool {
	parts := strings.Split(name, " / ")
	stem, _, _ := strings.Cut(parts[len(parts)-1], " (")
	return key != "" && strings.EqualFold(stem, key)
}

func conclusionOf(jobs []wireJob) Nullable {
	if slices.ContainsFunc(jobs, wireJob.failed) {
		return "failure"
	}
	for _, job := range jobs {
		if !slices.Contains([]string{"success", "neutral", "skipped"}, job.Conclusion) {
			return Nullable(shown(job.Conclusion))
		}
	}
	if !slices.ContainsFunc(jobs, func(job wireJob) bool { return job.Conclusion == "success" }) {
		return "skipped" // nothing has tested the change
	}
	return "success"
}
