package github

import (
	"context"
	"io"
	"slices"

	"github.com/hlx-ci/hlx/internal/ci"
)

// OpenLog gives the whole job's, since GitHub keeps none for a step.
func (s *Source) OpenLog(ctx context.Context, run *ci.Run, at ci.Location) (io.ReadCloser, error) {
	jobs := run.Jobs
	if jobs == nil {
		read, err := s.Read(ctx, run, ci.Want{Only: []ci.Lookup{{At: ci.Location{Job: at.Job}}}})
		if err != nil {
			return nil, err
		}
		jobs = read.Jobs
	}
	i := slices.IndexFunc(jobs, func(job *ci.Job) bool { return job.Key == at.Job && job.ID != 0 && job.Result != ci.Skipped })
	if i < 0 {
		return nil, ci.ErrNoLog
	}
	return s.Client.OpenJobLog(ctx, run.Repo, jobs[i].ID)
}
