package azdo

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/logtext"
	"github.com/hlx-ci/hlx/internal/parallel"
	"github.com/hlx-ci/hlx/internal/param"
	"github.com/hlx-ci/hlx/internal/search"
)

// SearchOptions adjusts [Client.SearchLog].
type SearchOptions struct {
	Pattern      string // plain text in any letter case; default "error"
	ContextLines *int   // on each side of a match; default 2, at most 50
	MaxMatches   int    // default 50, at most 2,000
}

// Matches is the answer to a search of one log.
type Matches struct {
	Build        string  `json:"build"` // its id
	LogID        int     `json:"logId"`
	Pattern      string  `json:"pattern"`
	TotalLines   int     `json:"totalLines"`
	MatchCount   int     `json:"matchCount"`   // of those listed
	TotalMatches int     `json:"totalMatches"` // in the whole log
	Truncated    bool    `json:"truncated"`
	Note         string  `json:"note,omitempty"` // what was left out, and how to get it
	Matches      []Match `json:"matches"`
}

// Match is a matching line.
type Match struct {
	LineNumber int      `json:"lineNumber"` // from 1
	Line       string   `json:"line"`
	Context    []string `json:"context,omitempty"` // the lines around it, itself included
	// ContextStart is the number of Context's first line.
	ContextStart int `json:"contextStart,omitempty"`
}

// SearchLog finds text in one log, named as for [Client.Log].
func (c *Client) SearchLog(ctx context.Context, build string, id int, opts *SearchOptions) (*Matches, error) {
	query, err := c.query(ctx, *cmp.Or(opts, &SearchOptions{}))
	if err != nil {
		return nil, err
	}
	s, id, err := c.findLog(ctx, build, id)
	if err != nil {
		return nil, err
	}
	found, err := s.searchLog(ctx, id, query)
	if err != nil {
		return nil, err
	}
	return &Matches{
		Build: fmt.Sprint(s.Build.ID), LogID: id, Pattern: shown(query.Pattern), TotalLines: found.TotalLines,
		MatchCount: len(found.Matches), TotalMatches: found.TotalMatches, Truncated: found.Note != "", Note: found.Note, Matches: found.Matches,
	}, nil
}

func (c *Client) query(ctx context.Context, opts SearchOptions) (logtext.Query, error) {
	if c.searchDisabled {
		return logtext.Query{}, ErrSearchDisabled
	}
	return search.Query(ctx, opts.Pattern, opts.ContextLines, opts.MaxMatches)
}

func (s *Snapshot) searchLog(ctx context.Context, id int, query logtext.Query) (*search.Found[Match], error) {
	log, err := s.OpenLog(ctx, id)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	return search.Run[Match](ctx, asNumbered(log), query)
}

// SearchLogsOptions adjusts [Client.SearchLogs].
type SearchLogsOptions struct {
	SearchOptions     // MaxMatches is for all logs together
	MaxLogs       int // default 30
	// MinLogLines skips shorter logs. The default is 5, except for a failed step's.
	MinLogLines *int
	// Progress is told how many logs have been searched.
	Progress func(done, total int64)
}

// StepMatches is the answer to a search of a build's logs.
type StepMatches struct {
	Build            string `json:"build"` // its id
	Pattern          string `json:"pattern"`
	TotalLogsInBuild int    `json:"totalLogsInBuild"`
	LogsSearched     int    `json:"logsSearched"`
	LogsSkipped      int    `json:"logsSkipped"`
	TotalMatchCount  int    `json:"totalMatchCount"` // of those listed
	// StoppedEarly is true if MaxMatches or MaxLogs ended the search.
	StoppedEarly bool     `json:"stoppedEarly"`
	Steps        []Step   `json:"steps"` // those with a match
	Note         string   `json:"note,omitempty"`
	Gaps         []string `json:"gaps,omitempty"` // the logs that could not be read
}

// Step is the matches in one log.
type Step struct {
	LogID      int     `json:"logId"`
	StepName   string  `json:"stepName"`
	StepType   string  `json:"stepType,omitempty"`
	StepResult string  `json:"stepResult,omitempty"`
	ParentName string  `json:"parentName,omitempty"`
	LineCount  int     `json:"lineCount"`
	MatchCount int     `json:"matchCount"`
	Matches    []Match `json:"matches"`
}

// SearchLogs finds text in a build's logs, taking first those likeliest to
// hold a failure, and stops once it has enough. A job's log repeats those of
// its tasks, so it is searched only if none of them explains the job's failure.
func (c *Client) SearchLogs(ctx context.Context, build string, opts *SearchLogsOptions) (*StepMatches, error) {
	opts = cmp.Or(opts, &SearchLogsOptions{})
	query, queryErr := c.query(ctx, opts.SearchOptions)
	maxLogs, limitErr := fault.Limit(ctx, "maxLogsToSearch", opts.MaxLogs, 30, maxTop)
	if err := cmp.Or(queryErr, limitErr); err != nil {
		return nil, err
	}
	s, err := c.Snapshot(ctx, build)
	if err != nil {
		return nil, err
	}
	records, err := s.Records(ctx)
	if err != nil {
		return nil, err
	}
	result := &StepMatches{Build: fmt.Sprint(s.Build.ID), Pattern: shown(query.Pattern), Steps: []Step{}}
	logs, err := s.listLogs(ctx)
	if len(records) == 0 && len(logs) == 0 && ctx.Err() == nil {
		result.Note = s.Build.whyNoTimeline()
		return result, nil
	} else if err != nil {
		return nil, err
	}
	steps, total := rankLogs(records, logs, opts.MinLogLines)
	result.TotalLogsInBuild, result.StoppedEarly = total, len(steps) > maxLogs
	steps = steps[:min(len(steps), maxLogs)]
	if err := s.searchSteps(ctx, result, steps, query, opts.Progress); err != nil {
		return nil, err
	}
	result.LogsSkipped, result.Gaps = total-result.LogsSearched, english.FewGaps(result.Gaps)
	switch {
	case result.StoppedEarly && result.TotalMatchCount == query.MaxMatches:
		result.Note = fmt.Sprintf("The search stopped at %s: narrow the pattern, or raise %s.",
			english.Count(query.MaxMatches, "match"), param.InResult(ctx, "maxMatches"))
	case result.StoppedEarly:
		result.Note = fmt.Sprintf("Only the %s likeliest to hold a failure were searched: raise %s.",
			english.Count(maxLogs, "log"), param.InResult(ctx, "maxLogsToSearch"))
	}
	return result, nil
}

// searchSteps takes ever more logs at a time, so that an early stop wastes little.
func (s *Snapshot) searchSteps(ctx context.Context, result *StepMatches, steps []Step, query logtext.Query, progress func(done, total int64)) error {
	var firstErr error
	for done, size := 0, 1; done < len(steps); done, size = done+size, min(2*size, requestsAtOnce) {
		wave := steps[done:min(done+size, len(steps))]
		outcomes, err := parallel.Map(ctx, wave, size, nil, func(step Step) (*search.Found[Match], error) { return s.searchLog(ctx, step.LogID, query) })
		if err != nil {
			return err
		}
		for i, outcome := range outcomes {
			step, found := wave[i], outcome.Value
			if outcome.Err != nil {
				firstErr = cmp.Or(firstErr, outcome.Err)
				result.Gaps = append(result.Gaps, fmt.Sprintf("Log %d (%s) could not be read: %v.", step.LogID, step.StepName, outcome.Err))
				continue
			}
			result.LogsSearched++
			step.Matches = found.Matches[:min(len(found.Matches), query.MaxMatches-result.TotalMatchCount)]
			if step.LineCount, step.MatchCount = found.TotalLines, len(step.Matches); step.MatchCount > 0 {
				result.Steps, result.TotalMatchCount = append(result.Steps, step), result.TotalMatchCount+step.MatchCount
			}
			if result.TotalMatchCount == query.MaxMatches {
				result.StoppedEarly = result.StoppedEarly || found.TotalMatches > step.MatchCount || done+i+1 < len(steps)
				return nil
			}
		}
		if progress != nil {
			progress(int64(done+len(wave)), int64(len(steps)))
		}
	}
	if result.LogsSearched == 0 {
		return firstErr
	}
	return nil
}

// rankLogs returns the logs worth searching, in order, and how many there are in all.
func rankLogs(records []Record, logs []wireLog, minLines *int) (steps []Step, total int) {
	const unlisted = -1
	lines, index := map[int]int{}, byID(records)
	for _, log := range logs {
		lines[int(log.ID)] = int(log.LineCount)
	}
	childHasLog, failedChildHasLog := map[string]bool{}, map[string]bool{}
	for _, r := range records {
		if r.Log.ID > 0 {
			childHasLog[r.ParentID] = true
			failedChildHasLog[r.ParentID] = failedChildHasLog[r.ParentID] || r.Failed()
		}
	}
	ranks, owned := map[int]int{}, map[int]bool{0: true}
	add := func(step Step, rank int) {
		count, listed := lines[step.LogID]
		if step.LineCount = count; !listed {
			step.LineCount = unlisted
		}
		if !listed || (minLines == nil && rank == 0) || count >= *cmp.Or(minLines, new(5)) {
			steps, ranks[step.LogID] = append(steps, step), rank
		}
	}
	for _, r := range records {
		if owned[r.Log.ID] {
			continue
		}
		if owned[r.Log.ID] = true; !childHasLog[r.ID] || (r.Failed() && !failedChildHasLog[r.ID]) {
			add(Step{LogID: r.Log.ID, StepName: r.Name, StepType: r.Type, StepResult: r.Result, ParentName: cmp.Or(index[r.ParentID], &Record{}).Name},
				slices.Index([]bool{r.Failed(), len(r.Issues) > 0, r.Result == "succeededWithIssues", true}, true))
		}
	}
	for _, log := range logs {
		if id := int(log.ID); !owned[id] {
			owned[id] = true
			add(Step{LogID: id, StepName: fmt.Sprint("log ", id)}, 4)
		}
	}
	slices.SortStableFunc(steps, func(a, b Step) int {
		return cmp.Or(cmp.Compare(ranks[a.LogID], ranks[b.LogID]), cmp.Compare(b.LineCount, a.LineCount))
	})
	return steps, len(owned) - 1
}
