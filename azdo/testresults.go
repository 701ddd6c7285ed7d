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
	"github.com/hlx-ci/hlx/internal/lists"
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
	DisplayName                                    string // of a child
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

// TestResult is the outcome of one test. A test that was run again is one result.
// Each failed row of a theory is one too, with the id and the duration of the whole theory.
type TestResult struct {
	ID                int    `json:"id"` // unique only within its run
	RunID             int    `json:"runId"`
	TestCaseTitle     string `json:"testCaseTitle"`
	AutomatedTestName string `json:"automatedTestName,omitempty"`
	// Row is the test's whole name with the row's arguments, if this is a row of a theory.
	Row          string  `json:"row,omitempty"`
	Outcome      string  `json:"outcome"`
	DurationInMs float64 `json:"durationInMs"`
	ErrorMessage string  `json:"errorMessage,omitempty"`
	StackTrace   string  `json:"stackTrace,omitempty"`
	// PassedOnRerun is true of a failed test that passed in one of its tries.
	PassedOnRerun bool `json:"passedOnRerun,omitempty"`
	// Incomplete is true of a failure whose message, rows or tries were not read. It may stand for several failures.
	Incomplete bool `json:"incomplete,omitempty"`
	// HelixJobID and HelixWorkItem say where the test ran, if that was on Helix.
	HelixJobID    string `json:"helixJobId,omitempty"`
	HelixWorkItem string `json:"helixWorkItem,omitempty"`
}

// Failed is true of every kind of failure.
func (r TestResult) Failed() bool { return slices.Contains(failedOutcomes, r.Outcome) }

// describe leaves out the rows of a failed theory that did not fail.
func (w wireResult) describe() []TestResult {
	return lists.Keep(w.describeRows(), func(r TestResult) bool { return r.Failed() || !w.failed() })
}

func (w wireResult) describeRows() (results []TestResult) {
	const maxMessageBytes, maxStackBytes = 2000, 4000
	var helix struct{ HelixJobID, HelixWorkItemName string }
	// Neither need be JSON. The Helix job monitor uses the second.
	for _, text := range []string{w.AutomatedTestStorage, w.Comment} {
		_ = json.Unmarshal([]byte(text), &helix)
	}
	for _, r := range w.namedRows() {
		result := TestResult{
			ID: int(w.ID), RunID: w.runID(), TestCaseTitle: shown(w.TestCaseTitle), AutomatedTestName: shown(w.AutomatedTestName),
			Row: shown(r.name), Outcome: spell(r.outcome, outcomes), DurationInMs: w.DurationInMs, Incomplete: w.isIncomplete(),
			ErrorMessage: logtext.Cut(logtext.Clean(r.message), maxMessageBytes),
			StackTrace:   logtext.Cut(logtext.Clean(r.stack), maxStackBytes),
			HelixJobID:   strings.ToLower(shown(helix.HelixJobID)), HelixWorkItem: shown(helix.HelixWorkItemName),
		}
		result.PassedOnRerun = r.passedOnRerun && result.Failed()
		results = append(results, result)
	}
	return results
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
	isCut, err := acceptStart(results, err)
	if errors.Is(err, ErrUnauthorized) {
		return s.resultsFromSecondHost(ctx, run, wanted, top, err)
	} else if err != nil {
		return nil, err
	}
	list, err := s.listOfResults(ctx, results, top)
	if err != nil {
		return nil, err
	}
	return list.noteCut(isCut), nil
}

func (s *Snapshot) listOfResults(ctx context.Context, listed []wireResult, top int) (*List[TestResult], error) {
	note, err := s.addDetails(ctx, lists.First(listed, top))
	if err != nil {
		return nil, err
	}
	results := slices.Concat(lists.Map(lists.First(listed, top+1), wireResult.describe)...)
	list := listOf(ctx, results, top, "results", func(r TestResult) TestResult { return r })
	list.addNote(note)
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

// addDetails fetches the messages, rows and tries that a list left out, for each test once
// before any test twice. The note counts the results that still lack theirs.
func (s *Snapshot) addDetails(ctx context.Context, results []wireResult) (note string, err error) {
	var lacking []*wireResult
	turn, seen := map[*wireResult]int{}, map[string]int{}
	for i := range results {
		if w := &results[i]; w.isIncomplete() || w.lacksMessage() {
			lacking, turn[w] = append(lacking, w), seen[w.AutomatedTestName]
			seen[w.AutomatedTestName]++
		}
	}
	slices.SortStableFunc(lacking, func(a, b *wireResult) int { return cmp.Compare(turn[a], turn[b]) })
	fetched, err := parallel.Map(ctx, lacking[:min(len(lacking), maxDetailed)], requestsAtOnce, nil, func(w *wireResult) (wireResult, error) {
		path := fmt.Sprintf("runs/%d/results/%d", w.runID(), w.ID)
		withChildren := url.Values{"detailsToInclude": {"subResults"}}
		if !w.shallow {
			return getJSON(ctx, s.client, s.address("test/"+path)(withChildren), followsBuild[wireResult](s))
		}
		return getJSON(ctx, s.client, s.testsAddress(path)(withChildren), followsBuild[wireResult](s))
	})
	why := "Azure DevOps did not send them"
	if len(lacking) > maxDetailed {
		why = fmt.Sprintf("each costs a request, and at most %d are made", maxDetailed)
	}
	filled := 0
	for i, outcome := range fetched {
		full := outcome.Value
		if outcome.Err != nil {
			why = outcome.Err.Error()
		} else if full.Outcome != "" {
			full.ID, full.RunID = lacking[i].ID, wireNumber(lacking[i].runID())
			*lacking[i] = full
			if !full.isIncomplete() {
				filled++
			}
		}
	}
	if left := len(lacking) - filled; left > 0 {
		note = fmt.Sprintf("The messages or rows of %s were not read: %s.", english.Count(left, "failed test"), why)
	}
	return note, err
}
