package diagnose

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/helix"
	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/httpx"
	"github.com/hlx-ci/hlx/internal/names"
)

const maxItemsListed = 100 // of one job

// HelixJobsOptions adjusts [Client.HelixJobs].
type HelixJobsOptions struct {
	Filter string // "failed", the default, or "all"
}

// HelixJobs is the Helix jobs of a build.
type HelixJobs struct {
	BuildID         string     `json:"buildId"`
	TotalHelixJobs  int        `json:"totalHelixJobs"`
	FailedHelixJobs int        `json:"failedHelixJobs"`
	Jobs            []HelixJob `json:"jobs"`
	Note            string     `json:"note,omitempty"`
	Gaps            []string   `json:"gaps,omitempty"` // what could not be read
}

// HelixJob is one job of a build.
type HelixJob struct {
	HelixJobID    string `json:"helixJobId"`
	ParentJobName string `json:"parentJobName"` // the build's job that sent it
	QueueID       string `json:"queueId,omitempty"`
	// Result is failed, succeeded, inProgress, unknown if it could not be read, or
	// superseded if a later attempt has replaced it or its failures.
	Result string `json:"result"`
	// FailedWorkItems has the first hundred, those with failed tests behind exit code 0 included.
	FailedWorkItems []string `json:"failedWorkItems"`
	FailedCount     int      `json:"failedCount"`
}

// HelixJobs finds the Helix jobs of an Azure DevOps build: from Helix's own
// list, and from what the build's steps and test results mention.
func (c *Client) HelixJobs(ctx context.Context, build string, opts *HelixJobsOptions) (*HelixJobs, error) {
	filter := cmp.Or(strings.ToLower(names.Trim(cmp.Or(opts, &HelixJobsOptions{}).Filter)), "failed")
	if filter != "failed" && filter != "all" {
		return nil, fault.Invalid(fmt.Sprintf("the filter %q is unknown: use failed or all", httpx.Quotable(filter)))
	}
	b, err := c.inquire(DiagnoseOptions{}).openBuild(ctx, build)
	if err != nil {
		return nil, err
	}
	if err := b.gather(ctx, false); err != nil {
		return nil, err
	}
	if b.timelineErr != nil && len(b.jobs) == 0 {
		return nil, b.timelineErr
	}
	all := b.describeJobs()
	result := &HelixJobs{BuildID: fmt.Sprint(b.Build.ID), TotalHelixJobs: len(all), Jobs: []HelixJob{}, Gaps: b.gaps}
	for _, job := range all {
		if job.Result == "failed" {
			result.FailedHelixJobs++
		}
		if filter == "all" || job.Result == "failed" || job.Result == "unknown" {
			result.Jobs = append(result.Jobs, job)
		}
	}
	if len(all) == 0 {
		result.Note = "No Helix job was found: the build may not have sent any."
	} else if len(result.Jobs) == 0 {
		result.Note = fmt.Sprintf("None of %s has failed: the filter all lists them.", english.Count(len(all), "job"))
	}
	return result, nil
}

func (b *build) describeJobs() []HelixJob {
	failed, senders := map[string][]string{}, map[string]string{}
	for _, result := range b.tests.Results {
		failed[result.HelixJobID] = append(failed[result.HelixJobID], result.HelixWorkItem)
	}
	for _, s := range slices.Concat(b.steps, b.senders) {
		for _, m := range s.mentions {
			failed[m.Job], senders[m.Job] = append(failed[m.Job], m.WorkItem), b.legAbove(s.Record).Name
		}
	}
	jobs := slices.Clone(b.jobs)
	// A job that Helix no longer has is still worth naming.
	for _, id := range b.mentionedJobs() {
		if b.jobsByID[id] == nil {
			jobs = append(jobs, &helixJob{Job: helix.Job{ID: id}})
		}
	}
	described := make([]HelixJob, len(jobs))
	for i, job := range jobs {
		failures := cmp.Or(job.failures, &helix.Failures{})
		items := []string{}
		for _, item := range failures.Items {
			items = append(items, item.Name)
		}
		items = slices.DeleteFunc(distinct(append(items, failed[job.ID]...)), job.superseded)
		result := "succeeded"
		switch {
		case !job.outdated && len(items)+len(job.Errors) > 0:
			result = "failed"
		case job.outdated || len(failures.Superseded) > 0:
			result = "superseded"
		case job.failures == nil || len(failures.Gaps) > 0:
			result = "unknown"
		case !failures.IsCompleted:
			result = "inProgress"
		}
		described[i] = HelixJob{job.ID, cmp.Or(job.legName(), senders[job.ID]), job.QueueID, result, items[:min(len(items), maxItemsListed)], len(items)}
	}
	return described
}
