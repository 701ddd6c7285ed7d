package azdo

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/httpx"
	"github.com/hlx-ci/hlx/internal/logtext"
	"github.com/hlx-ci/hlx/internal/parallel"
)

// maxDetailed bounds the results that cost a request each.
const maxDetailed = 50

var (
	failedOutcomes = []string{"Failed", "Aborted", "Timeout", "Error"}
	outcomes       = slices.Concat(failedOutcomes, []string{
		"Passed", "NotExecuted", "Inconclusive", "Blocked", "Warning", "NotApplicable", "NotImpacted", "Paused", "InProgress", "None", "Unspecified",
	})
)

type wireResult struct {
	ID, RunID                                      wireNumber
	Outcome, TestCaseTitle, AutomatedTestName      string
	ErrorMessage, StackTrace                       string
	Comment, AutomatedTestStorage, ResultGroupType string
	DurationInMs                                   float64
	SubResults                                     []wireResult
	TestRun                                        struct {
		ID   wireNumber
		Name string
	}

	// shallow marks an entry of the second host's list, which has no message or comment.
	shallow bool
}

func (w wireResult) runID() int { return int(cmp.Or(w.RunID, w.TestRun.ID)) }

func (w wireResult) hasOutcome(wanted []string) bool {
	_, ok := canonical(w.Outcome, wanted)
	return ok
}

// failure returns the result itself or, if only a child has a message, the last failed one that has.
func (w wireResult) failure() wireResult {
	for _, child := range slices.Backward(w.SubResults) {
		if failure := child.failure(); w.ErrorMessage == "" && child.hasOutcome(failedOutcomes) && failure.ErrorMessage != "" {
			return failure
		}
	}
	return w
}

func (w wireResult) lacksDetail() bool {
	_, group := canonical(w.ResultGroupType, []string{"dataDriven", "rerun", "orderedTest", "generic"})
	return w.hasOutcome(failedOutcomes) && (w.shallow || (group && w.failure().ErrorMessage == "") || (w.isRerun() && w.SubResults == nil))
}

func (w wireResult) isRerun() bool { return strings.EqualFold(w.ResultGroupType, "rerun") }

// TestResult is the outcome of one test. A theory or a rerun test is one result.
type TestResult struct {
	ID                int     `json:"id"` // unique only within its run
	RunID             int     `json:"runId"`
	TestCaseTitle     string  `json:"testCaseTitle"`
	AutomatedTestName string  `json:"automatedTestName,omitempty"`
	Outcome           string  `json:"outcome"`
	DurationInMs      float64 `json:"durationInMs"`
	ErrorMessage      string  `json:"errorMessage,omitempty"`
	StackTrace        string  `json:"stackTrace,omitempty"`
	// PassedOnRerun is true of a failed test that passed in one of its tries.
	PassedOnRerun bool `json:"passedOnRerun,omitempty"`
	// HelixJobID and HelixWorkItem say where the test ran, if that was on Helix.
	HelixJobID    string `json:"helixJobId,omitempty"`
	HelixWorkItem string `json:"helixWorkItem,omitempty"`
}

// Failed is true of every kind of failure.
func (r TestResult) Failed() bool { return slices.Contains(failedOutcomes, r.Outcome) }

func (w wireResult) describe() TestResult {
	const maxMessageBytes, maxStackBytes = 2000, 4000
	var helix struct{ HelixJobID, HelixWorkItemName string }
	// Neither need be JSON. The Helix job monitor uses the second.
	for _, text := range []string{w.AutomatedTestStorage, w.Comment} {
		_ = json.Unmarshal([]byte(text), &helix)
	}
	failure := w.failure()
	return TestResult{
		ID: int(w.ID), RunID: w.runID(), TestCaseTitle: shown(w.TestCaseTitle), AutomatedTestName: shown(w.AutomatedTestName),
		Outcome: spell(w.Outcome, outcomes), DurationInMs: w.DurationInMs,
		PassedOnRerun: w.isRerun() && w.hasOutcome(failedOutcomes) && slices.ContainsFunc(w.SubResults, func(try wireResult) bool { return try.hasOutcome([]string{"Passed"}) }),
		ErrorMessage:  logtext.Cut(logtext.Clean(failure.ErrorMessage), maxMessageBytes),
		StackTrace:    logtext.Cut(logtext.Clean(failure.StackTrace), maxStackBytes),
		HelixJobID:    strings.ToLower(shown(helix.HelixJobID)), HelixWorkItem: shown(helix.HelixWorkItemName),
	}
}

// TestResultsOptions adjusts [Client.TestResults].
type TestResultsOptions struct {
	MaxResults int // default 200
	// Outcomes is a comma list, such as "Passed,NotExecuted". The default is
	// every failure: Failed, Aborted, Timeout and Error.
	Outcomes string
}

// TestResults lists the results of one of a build's test runs. The run may be
// 0 when build is the URL of a test result.
func (c *Client) TestResults(ctx context.Context, build string, run int, opts *TestResultsOptions) (*List[TestResult], error) {
	opts = cmp.Or(opts, &TestResultsOptions{})
	ref, refErr := ParseRef(build)
	top, topErr := resolveTop(ctx, opts.MaxResults, 200)
	wanted, outcomeErr := choices("outcome", opts.Outcomes, outcomes)
	if err := cmp.Or(refErr, topErr, outcomeErr); err != nil {
		return nil, err
	}
	if run = cmp.Or(run, ref.Run); run <= 0 {
		return nil, fault.Invalid("no test run was named: give its id, which the build's list of test runs has")
	}
	if len(wanted) == 0 {
		wanted = failedOutcomes
	}
	s, err := c.Snapshot(ctx, build)
	if err != nil {
		return nil, err
	}
	// Only the list of runs tells whether this one's results are whole, and so may be kept.
	listed := wireRun{ID: wireNumber(run), State: "InProgress"}
	if runs, err := s.listRuns(ctx); err == nil {
		if at := slices.IndexFunc(runs, func(w wireRun) bool { return w.ID == listed.ID }); at >= 0 {
			listed = runs[at]
		}
	}
	results, err := s.listResults(ctx, listed, wanted, top)
	var note string
	if errors.Is(err, ErrUnauthorized) {
		all, secondErr := s.listByBuild(ctx, wanted)
		if secondErr != nil {
			return nil, err
		}
		results, err = slices.DeleteFunc(all, func(w wireResult) bool { return w.runID() != run }), nil
		note = "The run itself needs sign-in, so its results were taken from the list of the whole build."
	}
	if err != nil {
		return nil, err
	}
	lacking, err := s.addDetails(ctx, results[:min(len(results), top)])
	if err != nil {
		return nil, err
	}
	list := listOf(ctx, results, top, "results", wireResult.describe)
	list.addNote(note)
	list.addNote(lacking)
	return list, nil
}

func (s *Snapshot) listResults(ctx context.Context, run wireRun, wanted []string, want int) ([]wireResult, error) {
	results, err := pageBySkip(ctx, s.client, s.address(fmt.Sprintf("test/runs/%d/results", run.ID)), url.Values{"outcomes": {strings.Join(wanted, ",")}}, want,
		func(wireList[wireResult]) time.Duration { return s.lifetimeOf(run) })
	for i := range results {
		results[i].RunID = run.ID
	}
	return slices.DeleteFunc(results, func(w wireResult) bool { return !w.hasOutcome(wanted) }), err
}

// listByBuild asks the second host, which may answer a caller whom the test routes refuse.
func (s *Snapshot) listByBuild(ctx context.Context, wanted []string) ([]wireResult, error) {
	query := url.Values{"buildId": {fmt.Sprint(s.ref.Build)}, "outcomes": {strings.Join(wanted, ",")}}
	results, err := pageByToken[wireResult](ctx, s.client, s.testsAddress("resultsbybuild"), query, maxTop, s.lifetime())
	for i := range results {
		results[i].shallow = true
	}
	return slices.DeleteFunc(results, func(w wireResult) bool { return !w.hasOutcome(wanted) }), err
}

// addDetails fetches the messages that a list left out, for each test once
// before any test twice. The note counts the results that still lack theirs.
func (s *Snapshot) addDetails(ctx context.Context, results []wireResult) (note string, err error) {
	var lacking []*wireResult
	turn, seen := map[*wireResult]int{}, map[string]int{}
	for i := range results {
		if w := &results[i]; w.lacksDetail() {
			lacking, turn[w] = append(lacking, w), seen[w.AutomatedTestName]
			seen[w.AutomatedTestName]++
		}
	}
	slices.SortStableFunc(lacking, func(a, b *wireResult) int { return cmp.Compare(turn[a], turn[b]) })
	fetched, err := parallel.Map(ctx, lacking[:min(len(lacking), maxDetailed)], requestsAtOnce, nil, func(w *wireResult) (wireResult, error) {
		path := fmt.Sprintf("runs/%d/results/%d", w.runID(), w.ID)
		withChildren := url.Values{"detailsToInclude": {"subResults"}}
		if !w.shallow {
			return httpx.GetJSON(ctx, s.client.api, s.address("test/"+path)(withChildren), followsBuild[wireResult](s))
		}
		return httpx.GetJSON(ctx, s.client.api, s.testsAddress(path)(nil), followsBuild[wireResult](s))
	})
	left, why := len(lacking), fmt.Sprintf("each costs a request, and at most %d are made", maxDetailed)
	for i, outcome := range fetched {
		if outcome.Err != nil {
			why = outcome.Err.Error()
		}
		if full := outcome.Value; outcome.Err == nil && full.Outcome != "" {
			full.ID, full.RunID = lacking[i].ID, wireNumber(lacking[i].runID())
			*lacking[i] = full
			left--
		}
	}
	if left > 0 {
		note = fmt.Sprintf("The message of %s was not read: %s.", english.Count(left, "failed test"), why)
	}
	return note, err
}
