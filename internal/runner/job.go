// Package runner is for hlx inside a CI job: which job that is, the commands
// that its runner obeys, and how to keep quoted text from being one.
package runner

import (
	"context"
	"strings"
)

// Job is the job in which hlx runs. It is zero outside one.
type Job struct {
	Actions ActionsJob `json:"actions,omitzero"`
	Azure   AzureJob   `json:"azure,omitzero"`
}

// ActionsJob is a job of GitHub Actions.
type ActionsJob struct {
	Repo   string `json:"repo"`
	Run    int64  `json:"run"`
	ID     int64  `json:"id"`     // 0 unless the workflow passed it on
	Key    string `json:"key"`    // in the workflow's file
	Runner string `json:"runner"` // the name of its machine
}

// IsIn reports whether the job belongs to a run.
func (j ActionsJob) IsIn(repo string, run int64) bool {
	return j.Run != 0 && j.Run == run && strings.EqualFold(j.Repo, repo)
}

// AzureJob is a job of Azure Pipelines.
type AzureJob struct {
	Org   string `json:"org"`
	Build int    `json:"build"`
	ID    string `json:"id"`    // of its record in the timeline
	Agent string `json:"agent"` // the name of its machine
}

// IsIn reports whether the job belongs to a build.
func (j AzureJob) IsIn(org string, build int) bool {
	return j.Build != 0 && j.Build == build && strings.EqualFold(j.Org, org)
}

type key struct{}

// With marks work whose result a runner will read. A diagnosis then leaves out
// the job, and keeps room in its budget for what a [Filter] adds.
func With(ctx context.Context, job Job) context.Context { return context.WithValue(ctx, key{}, job) }

// Of returns the zero value for other work.
func Of(ctx context.Context) Job {
	job, _ := ctx.Value(key{}).(Job)
	return job
}

// Reads reports whether the context is marked.
func Reads(ctx context.Context) bool { return ctx.Value(key{}) != nil }
