package azure

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/hlx-ci/hlx/helix"
	"github.com/hlx-ci/hlx/internal/ci"
)

// OpenLog gives a step's log, or a work item's console.
func (s *Source) OpenLog(ctx context.Context, run *ci.Run, at ci.Location) (io.ReadCloser, error) {
	b, err := s.open(ctx, run.URL)
	if err != nil {
		return nil, err
	}
	if at.Kind == ci.WorkItem {
		return b.openConsole(ctx, run, at)
	}
	records, err := b.records(ctx)
	if err == nil && run.IsAttempt {
		b.latest, b.run.Attempt = &build{timeline: indexTimeline(records)}, run.Attempt
		records, err = b.records(ctx)
	}
	if err != nil {
		return nil, err
	}
	t := indexTimeline(records)
	for i := range records {
		if r := &records[i]; r.Log.ID > 0 && r.Type == "Task" && t.jobOf(r).Name == at.Job && t.keys[r] == at.Part {
			return b.snapshot.OpenLog(ctx, r.Log.ID)
		}
	}
	return nil, ci.ErrNoLog
}

// openConsole goes by the link of an item that has failed, and otherwise takes the newest job that has the item.
func (b *build) openConsole(ctx context.Context, run *ci.Run, at ci.Location) (io.ReadCloser, error) {
	for _, job := range run.Jobs {
		for _, part := range job.Parts {
			if job.Key != at.Job || part.Key != at.Part {
				continue
			}
			if ref, err := helix.ParseRef(part.URL); err == nil {
				return b.source.Helix.OpenConsole(ctx, ref.Job, at.Part)
			}
		}
	}
	if b.listHelixJobs(ctx, true); len(b.listed) == 0 && len(b.run.Gaps) > 0 {
		return nil, errors.New("the build's Helix jobs could not be listed")
	}
	for _, job := range slices.Backward(b.listed) {
		if helixKey(job) != at.Job {
			continue
		}
		if console, err := b.source.Helix.OpenConsole(ctx, job.ID, at.Part); !errors.Is(err, helix.ErrNotFound) {
			return console, err
		}
	}
	return nil, ci.ErrNoLog
}
