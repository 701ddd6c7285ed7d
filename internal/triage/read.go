package triage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/httpx"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/parallel"
	"github.com/hlx-ci/hlx/internal/verdict"
)

const (
	// More than a service has slots, since a run also waits for storage.
	runsAtOnce = 24
	// Where a list does not tell attempts, each of a few green runs is asked whether it was retried. Of more, only the longest are.
	fewGreen, longestGreen = 100, 40
	// A record has so many failures of one part.
	maxFailures = 500
)

// Read reads the runs that may have failures, newest first. What it cannot read, it leaves with an error.
func (w *Window) Read(ctx context.Context, progress func(done, total int64)) error {
	wanted := w.choose()
	_, err := parallel.Map(ctx, wanted, w.atOnce(), progress, func(e *Entry) (struct{}, error) {
		e.Record, e.Err = w.read(ctx, e, reading{exact: w.Exact, onlyIfRetried: (e.Result == ci.Passed || e.Unfinished) && e.Attempt == 0})
		return struct{}{}, nil
	})
	// A run that is under way counts only for its earlier attempts.
	w.Entries = slices.DeleteFunc(w.Entries, func(e *Entry) bool { return e.Unfinished && (e.whole() == nil || len(e.whole().Attempts) == 0) })
	w.joinQueue()
	return err
}

// atOnce keeps a few requests from being spent on the beginnings of many runs.
func (w *Window) atOnce() int {
	const forOne = 12
	return min(max(cmp.Or(w.Requests, forOne*runsAtOnce)/forOne, 1), runsAtOnce)
}

// choose leaves out the runs that passed at once, and the cancelled ones that are too short to have hit a time limit.
func (w *Window) choose() []*Entry {
	passes := map[pipeline][]time.Duration{}
	for _, e := range w.Entries {
		if e.Result == ci.Passed {
			passes[e.pipeline()] = append(passes[e.pipeline()], e.length())
		}
	}
	usual := map[pipeline]time.Duration{}
	for p, lengths := range passes {
		slices.Sort(lengths)
		usual[p] = lengths[len(lengths)/2]
	}
	var doubtful []*Entry
	for _, e := range w.Entries {
		isLong := e.length() >= usual[e.pipeline()]
		e.isWanted = e.Unfinished || e.Result == ci.Failed || e.Result == ci.Unread || e.Attempt > 1 || e.Result == ci.Cancelled && isLong
		if e.Result == ci.Passed && e.Attempt == 0 {
			doubtful = append(doubtful, e)
		}
	}
	// A retry makes a run last longer than its pipeline's others.
	excess := func(e *Entry) float64 { return float64(e.length()) / float64(max(usual[e.pipeline()], time.Second)) }
	slices.SortStableFunc(doubtful, func(a, b *Entry) int { return cmp.Compare(excess(b), excess(a)) })
	for i, e := range doubtful {
		e.isWanted = len(doubtful) <= fewGreen || i < longestGreen || excess(e) > 1.5
	}
	return lists.Keep(w.Entries, func(e *Entry) bool { return e.isWanted })
}

// A pipeline tells those of two services apart too.
type pipeline struct {
	source ci.Surveyor
	id     int64
	name   string
}

func (e *Entry) pipeline() pipeline {
	if e.PipelineID != 0 { // a workflow may give each run another name
		return pipeline{source: e.Source, id: e.PipelineID}
	}
	return pipeline{source: e.Source, name: e.Pipeline}
}

func (e *Entry) length() time.Duration { return e.Ended.Sub(e.Created) }

// A reading is a way to read a run.
type reading struct{ exact, onlyIfRetried bool }

var errPartial = errors.New("the record is not whole, and so is not kept")

// read asks the service only for a run that has not been read whole before.
func (w *Window) read(ctx context.Context, e *Entry, how reading) (*ci.Record, error) {
	review := func() (*ci.Record, error) {
		ctx, conditions := httpx.WithConditions(ctx)
		record, err := e.review(ctx, how)
		if err == nil && e.InQueue && record.Run != nil {
			record.PullHead = w.Host.Change(ctx, e.Run).HeadCommit
		}
		if err == nil && (conditions.Setback() != nil || conditions.IsOverAllowance() || record.Run != nil && !isWhole(record.Run)) {
			err = errPartial
		}
		return record, err
	}
	name := fmt.Sprint("triage ", e.Repo, " ", e.URL, " ", e.ID, " ", e.Version, " ", how.onlyIfRetried)
	if how.exact {
		name += " " + e.Rules.Set.Fingerprint()
	}
	if e.Version == "" {
		return review()
	}
	return e.Source.Keep(ctx, name, review)
}

func (e *Entry) review(ctx context.Context, how reading) (*ci.Record, error) {
	if how.onlyIfRetried {
		if was, err := e.Source.WasRetried(ctx, e.Run); !was || err != nil {
			return &ci.Record{}, err
		}
	}
	run, err := e.Source.Review(ctx, e.Run, e.Rules.Set)
	if err != nil {
		return nil, err
	}
	record := &ci.Record{Run: run, Rules: e.Rules.all, Outages: map[string]ci.Outage{}}
	for _, d := range verdict.Distinguish(tries(run)...) {
		if outage, ok := d.Occurrences[0].Outage(); ok {
			record.Outages[d.Failure.Signature] = outage
		}
	}
	for _, try := range tries(run) {
		shrink(try)
	}
	return record, nil
}

// tries returns a run's attempts, the last one first.
func tries(run *ci.Run) []*ci.Run { return append([]*ci.Run{run}, run.Attempts...) }

func isWhole(run *ci.Run) bool {
	lacksLog := func(job *ci.Job) bool {
		return slices.ContainsFunc(job.Parts, func(part *ci.Part) bool {
			// A work item that no machine finished has no log to read.
			return part.LogUnread && slices.ContainsFunc(part.Failures, func(f ci.Failure) bool { return f.Category != classify.InfrastructureError })
		})
	}
	return run.Result != ci.Unread && !slices.ContainsFunc(tries(run), func(try *ci.Run) bool { return slices.ContainsFunc(try.Jobs, lacksLog) })
}

// shrink drops what only a diagnosis needs, so that thousands of runs fit in memory. A job that passed keeps only its other parts.
func shrink(run *ci.Run) {
	run.Reports, run.Notes, run.Wording, run.RerunCommand = nil, nil, ci.Wording{}, ""
	for _, job := range run.Jobs {
		if job.Result == ci.Passed {
			job.Parts = slices.Clone(slices.DeleteFunc(job.Parts, func(part *ci.Part) bool { return part.Result == ci.Passed && len(part.Failures) == 0 }))
		}
		for _, part := range job.Parts {
			if part.Result == ci.Failed && verdict.StoppedEarly(part) {
				part.Result = ci.Cancelled // so a test that it does not name need not have passed
			}
			if len(part.Failures) > maxFailures {
				part.Failures, part.Result = slices.Clone(part.Failures[:maxFailures]), ci.Unread
			}
			part.Excerpt, part.Digest, part.Report = nil, nil, ci.ReportRef{}
			part.SetOrigin(nil)
		}
	}
}

// IsUnread is true of a run that may have failures which its record lacks.
func (e *Entry) IsUnread() bool { return e.isWanted && e.Err != nil }

// HasFailed is true if the run's last attempt has. One that hit a time limit may be listed as cancelled.
func (e *Entry) HasFailed() bool {
	return e.Result == ci.Failed || e.Result == ci.Cancelled && e.whole() != nil && slices.ContainsFunc(e.whole().Jobs, (*ci.Job).HasFailures)
}

// MayHaveFailures is true of the runs that [Window.Read] reads.
func (e *Entry) MayHaveFailures() bool { return e.isWanted }

// PassedWhenRetried is true of a green run with a failure in an earlier attempt.
func (e *Entry) PassedWhenRetried() bool {
	hasFailures := func(try *ci.Run) bool { return slices.ContainsFunc(try.Jobs, (*ci.Job).HasFailures) }
	return e.Result == ci.Passed && e.whole() != nil && slices.ContainsFunc(e.whole().Attempts, hasFailures)
}

// Scouted counts the green runs whose list does not tell their attempt, and those of them that were asked.
func (w *Window) Scouted() (asked, all int) {
	green := lists.Keep(w.Entries, func(e *Entry) bool { return e.Result == ci.Passed && e.Attempt == 0 })
	return lists.Count(green, (*Entry).MayHaveFailures), len(green)
}

// Gaps says why some of a run was not read.
func (e *Entry) Gaps() (gaps []string) {
	if !errors.Is(e.Err, errPartial) || e.Record.Run == nil {
		return []string{fmt.Sprintf("A run could not be read: %v.", e.Err)}
	}
	for _, try := range tries(e.Record.Run) {
		gaps = append(gaps, try.Gaps...)
	}
	return gaps
}

// whole returns the run with its jobs, or nil if those were not read.
func (e *Entry) whole() *ci.Run {
	if e.Record == nil {
		return nil
	}
	return e.Record.Run
}
