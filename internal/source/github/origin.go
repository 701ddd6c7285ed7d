package github

import (
	"context"
	"io"
	"slices"

	"github.com/hlx-ci/hlx/ghactions"
	"github.com/hlx-ci/hlx/internal/ci"
)

// setOrigins leads each failure to its job's log, and to the run's reports if a test failed in those.
func (s *Source) setOrigins(run *ci.Run, read *ghactions.Failures, readReports func(ctx context.Context, job string) error) {
	isReported := slices.ContainsFunc(read.Reports, func(r ghactions.Report) bool { return len(r.Failures)+len(r.RunErrors) > 0 })
	for _, job := range run.Jobs {
		origin := &ci.Origin{}
		if isReported {
			origin.ReadReports = func(ctx context.Context) error { return readReports(ctx, job.Key) }
		}
		if slices.ContainsFunc(read.Jobs, func(failed ghactions.FailedJob) bool { return failed.ID == job.ID && !failed.Unread }) {
			origin.OpenLog = func(ctx context.Context) (io.ReadCloser, error) { return s.Client.OpenJobLog(ctx, run.Repo, job.ID) }
		}
		for _, part := range job.Parts {
			part.SetOrigin(origin)
		}
	}
}
