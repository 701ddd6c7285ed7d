package azdo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/httpx"
	"github.com/hlx-ci/hlx/internal/parallel"
)

const maxRunsListed = 10_000

var runStates = []string{"Unspecified", "NotStarted", "InProgress", "Waiting", "Completed", "Aborted", "NeedsInvestigation"}

type wireRun struct {
	ID                                                           wireNumber
	Name, State, PostProcessState                                string
	TotalTests, PassedTests, UnanalyzedTests, NotApplicableTests wireNumber
	StartedDate, CompletedDate                                   httpx.Time
	BuildConfiguration                                           struct{ Platform, Flavor string }
	PipelineReference                                            struct{ StageReference, PhaseReference, JobReference wireReference }
}

type wireReference struct {
	StageName, PhaseName, JobName string
	Attempt                       wireNumber
}

// settled is false while results may still arrive.
func (w wireRun) settled() bool {
	_, open := canonical(w.State, []string{"NotStarted", "InProgress", "Waiting"})
	_, processing := canonical(w.PostProcessState, []string{"NotStarted", "InProgress"})
	return !open && !processing
}

// unaccounted is true if the counts leave room for failures that they do not
// show, as they do for tests that were aborted or timed out.
func (w wireRun) unaccounted() bool {
	return w.TotalTests == 0 || w.TotalTests > w.PassedTests+w.NotApplicableTests+w.UnanalyzedTests
}

// TestRun is one publication of test results.
type TestRun struct {
	ID          int    `json:"id"`
	Name        string `json:"name"`
	State       string `json:"state,omitempty"`
	TotalTests  int    `json:"totalTests"`
	PassedTests int    `json:"passedTests"`
	// FailedTests includes those that were aborted, timed out or ended in an error.
	FailedTests        int                `json:"failedTests"`
	StartedDate        time.Time          `json:"startedDate,omitzero"`
	CompletedDate      time.Time          `json:"completedDate,omitzero"`
	BuildConfiguration BuildConfiguration `json:"buildConfiguration,omitzero"`
	// Stage, Phase and Job are the parts of the publishing job's [Record.Identifier]
	// that are known. In a pipeline without stages, Stage is "__default". Runs of earlier attempts stay listed.
	Stage   string `json:"stage,omitempty"`
	Phase   string `json:"phase,omitempty"`
	Job     string `json:"job,omitempty"`
	Attempt int    `json:"attempt,omitempty"`
}

// BuildConfiguration is what a run's publisher said it tested.
type BuildConfiguration struct {
	Platform string `json:"platform,omitempty"`
	Flavor   string `json:"flavor,omitempty"`
}

func (w wireRun) describe() TestRun {
	from := w.PipelineReference
	return TestRun{
		ID: int(w.ID), Name: shown(w.Name), State: spell(w.State, runStates),
		TotalTests: int(w.TotalTests), PassedTests: int(w.PassedTests), FailedTests: int(w.UnanalyzedTests),
		StartedDate: w.StartedDate.Time, CompletedDate: w.CompletedDate.Time,
		BuildConfiguration: BuildConfiguration{shown(w.BuildConfiguration.Platform), shown(w.BuildConfiguration.Flavor)},
		Stage:              shown(from.StageReference.StageName), Phase: shown(from.PhaseReference.PhaseName), Job: shown(from.JobReference.JobName),
		Attempt: int(cmp.Or(from.JobReference.Attempt, from.PhaseReference.Attempt, from.StageReference.Attempt)),
	}
}

func (s *Snapshot) listRuns(ctx context.Context) ([]wireRun, error) {
	query := url.Values{"buildUri": {fmt.Sprint("vstfs:///Build/Build/", s.ref.Build)}, "includeRunDetails": {"true"}}
	runs, err := pageBySkip(ctx, s.client, s.address("test/runs"), query, maxRunsListed, func(page wireList[wireRun]) time.Duration {
		if slices.ContainsFunc(page.Value, func(w wireRun) bool { return !w.settled() }) {
			return whileRunning
		}
		return s.lifetime()
	})
	return allOf(runs, maxRunsListed, err)
}

func (s *Snapshot) lifetimeOf(run wireRun) time.Duration {
	if !run.settled() {
		return whileRunning
	}
	return s.lifetime()
}

// TestRuns lists a build's test runs, those with failures first; by default 50.
func (c *Client) TestRuns(ctx context.Context, build string, opts *ListOptions) (*List[TestRun], error) {
	top, err := resolveTop(ctx, cmp.Or(opts, &ListOptions{}).MaxResults, 50)
	if err != nil {
		return nil, err
	}
	s, err := c.Snapshot(ctx, build)
	if err != nil {
		return nil, err
	}
	runs, err := s.listRuns(ctx)
	isCut, err := acceptStart(runs, err)
	if errors.Is(err, ErrUnauthorized) {
		return s.runsFromSecondHost(ctx, top, err)
	} else if err != nil {
		return nil, err
	}
	note, err := s.recount(ctx, runs)
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(runs, func(a, b wireRun) int { return cmp.Compare(min(b.UnanalyzedTests, 1), min(a.UnanalyzedTests, 1)) })
	list := listOf(ctx, runs, top, "test runs", wireRun.describe)
	list.addNote(note)
	return list.noteCut(isCut), nil
}

// recount corrects the failed counts that cannot be taken at their word.
func (s *Snapshot) recount(ctx context.Context, runs []wireRun) (note string, err error) {
	named, _ := s.runsWithFailures(ctx, runs)
	var doubtful []*wireRun
	for i, run := range runs {
		if run.unaccounted() || (run.UnanalyzedTests == 0 && named[int(run.ID)]) {
			doubtful = append(doubtful, &runs[i])
		}
	}
	outcomes, err := parallel.Map(ctx, doubtful[:min(len(doubtful), maxRunsRead)], requestsAtOnce, nil, func(run *wireRun) (int, error) {
		failures, err := s.listResults(ctx, *run, failedOutcomes, maxTop)
		run.UnanalyzedTests = max(run.UnanalyzedTests, wireNumber(len(failures)))
		return len(failures), err
	})
	checked := slices.DeleteFunc(outcomes, func(o parallel.Outcome[int]) bool { return o.Err != nil })
	if unchecked := len(doubtful) - len(checked); unchecked > 0 {
		note = fmt.Sprintf("The failed count of %s could not be checked, and may be too low: ask for a run's results.", english.Count(unchecked, "run"))
	}
	return note, err
}
