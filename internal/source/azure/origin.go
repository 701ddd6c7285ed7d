package azure

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/hlx-ci/hlx/internal/ci"
)

func (b *build) originOf(s *step) *ci.Origin {
	if !s.logRead {
		return &ci.Origin{}
	}
	return &ci.Origin{OpenLog: func(ctx context.Context) (io.ReadCloser, error) { return b.snapshot.OpenLog(ctx, s.Log.ID) }}
}

// setOrigins leads each failure to its log and the build's test results. One that only a test run shows takes the log of its step.
func (j *joiner) setOrigins() {
	for _, job := range j.run.Jobs {
		ofStep := map[string]*ci.Origin{}
		for _, part := range job.Parts {
			origin := cmp.Or(j.origins[part], ofStep[part.Key])
			if part.Kind == ci.Step {
				ofStep[part.Key] = origin
			}
			if part.Report.Key != "" {
				origin = j.build.withResults(origin)
			}
			part.SetOrigin(origin)
		}
	}
}

func (b *build) withResults(origin *ci.Origin) *ci.Origin {
	with := *cmp.Or(origin, &ci.Origin{})
	readUploads := with.ReadReports
	with.ReadReports = func(ctx context.Context) error {
		_, err := b.snapshot.FailedTests(ctx)
		if readUploads != nil {
			err = errors.Join(err, readUploads(ctx))
		}
		return err
	}
	return &with
}
