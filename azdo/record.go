package azdo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/httpx"
	"github.com/hlx-ci/hlx/internal/logtext"
)

var (
	recordTypes   = []string{"Stage", "Phase", "Job", "Task", "Checkpoint"}
	recordStates  = []string{"pending", "inProgress", "completed"}
	recordResults = []string{"succeeded", "succeededWithIssues", "failed", "canceled", "skipped", "abandoned"}
)

type wireTimeline struct {
	ID      string
	Records []wireRecord
}

type wireRecord struct {
	ID, ParentID, Type, Name, State, Result  string
	Identifier, WorkerName                   string
	Order, Attempt, ErrorCount, WarningCount wireNumber
	StartTime, FinishTime                    httpx.Time
	Log                                      struct{ ID wireNumber }
	Issues                                   []struct{ Type, Category, Message string }
	PreviousAttempts                         []struct {
		Attempt              wireNumber
		TimelineID, RecordID string
	}
}

// Record is a stage, phase, job or task of a build, in its latest attempt.
type Record struct {
	ID       string `json:"id"`
	ParentID string `json:"parentId,omitempty"`
	Type     string `json:"type"`
	Name     string `json:"name"`
	// State is pending, inProgress or completed.
	State string `json:"state,omitempty"`
	// Result is succeeded, succeededWithIssues, failed, canceled, skipped or abandoned.
	Result     string    `json:"result,omitempty"`
	StartTime  time.Time `json:"startTime,omitzero"`
	FinishTime time.Time `json:"finishTime,omitzero"`
	Log        LogRef    `json:"log,omitzero"`
	Order      int       `json:"order,omitempty"`
	// Issues has only the first ten errors and ten warnings; the counts are of all.
	Issues       []Issue `json:"issues,omitempty"`
	ErrorCount   int     `json:"errorCount,omitempty"`
	WarningCount int     `json:"warningCount,omitempty"`
	WorkerName   string  `json:"workerName,omitempty"`
	// Identifier is the same in every attempt. A job's is Stage.Phase.Job, such as
	// Build.linux_x64.__default, or only Phase.Job in a pipeline without stages.
	Identifier       string    `json:"identifier,omitempty"`
	Attempt          int       `json:"attempt,omitempty"`
	PreviousAttempts []Attempt `json:"previousAttempts,omitempty"`
}

// LogRef names a record's log.
type LogRef struct {
	ID  int    `json:"id"`
	URL string `json:"url"`
}

// Issue is an error or a warning of a record.
type Issue struct {
	Type     string `json:"type"`
	Message  string `json:"message"`
	Category string `json:"category,omitempty"`
}

// Attempt is an earlier run of a record.
type Attempt struct {
	Attempt    int    `json:"attempt"`
	TimelineID string `json:"timelineId"`
	RecordID   string `json:"recordId"`
}

// Failed is true of a record that failed, was canceled or was abandoned. A skipped one did not fail.
func (r Record) Failed() bool {
	return r.Result == "failed" || r.Result == "canceled" || r.Result == "abandoned"
}

// Errors returns the messages of the issues that are errors.
func (r Record) Errors() []string {
	var messages []string
	for _, issue := range r.Issues {
		if issue.Type == "error" {
			messages = append(messages, issue.Message)
		}
	}
	return messages
}

// Records returns the whole timeline as a tree read from the top: each record
// is followed by its children, in their order. It is empty if the build never started.
func (s *Snapshot) Records(ctx context.Context) ([]Record, error) {
	_, records, err := s.timeline(ctx, "timeline")
	return records, err
}

// AttemptRecords is Records for the timeline of an [Attempt], which may hold only the jobs that were run again.
func (s *Snapshot) AttemptRecords(ctx context.Context, timelineID string) ([]Record, error) {
	if !guid.MatchString(timelineID) {
		return nil, fault.Invalid("a timeline is named by a GUID")
	}
	_, records, err := s.timeline(ctx, "timeline/"+timelineID)
	return records, err
}

func (s *Snapshot) timeline(ctx context.Context, part string) (id string, records []Record, err error) {
	w, err := getJSON(ctx, s.client, s.address(s.part(part))(nil), func(w wireTimeline) time.Duration {
		if w.Records == nil {
			return 0
		}
		return s.lifetime()
	})
	if err == nil && w.Records == nil {
		err = fault.New(httpx.ErrEmpty, "Azure DevOps sent a timeline with no list of records: try again")
	}
	if errors.Is(err, httpx.ErrNoContent) || errors.Is(err, httpx.ErrEmpty) && !s.Build.hasRunJobs() {
		err = nil
	}
	if err != nil {
		return "", nil, err
	}
	records = make([]Record, len(w.Records))
	for i, record := range w.Records {
		records[i] = s.describeRecord(record)
	}
	return shown(w.ID), inTreeOrder(records), nil
}

// hasRunJobs is true of a build that must have a timeline.
func (b *Build) hasRunJobs() bool {
	return b.Completed() && b.Result != "canceled" && len(b.ValidationErrors) == 0
}

func (s *Snapshot) describeRecord(w wireRecord) Record {
	// One issue can list many work items.
	const maxIssueBytes = 4000
	r := Record{
		ID: recordID(w.ID), ParentID: recordID(w.ParentID), Type: spell(w.Type, recordTypes), Name: shown(w.Name),
		State: spell(w.State, recordStates), Result: spell(w.Result, recordResults),
		StartTime: w.StartTime.Time, FinishTime: w.FinishTime.Time, Order: int(w.Order),
		ErrorCount: int(w.ErrorCount), WarningCount: int(w.WarningCount),
		WorkerName: shown(w.WorkerName), Identifier: shown(w.Identifier), Attempt: int(w.Attempt),
	}
	if w.Log.ID > 0 {
		r.Log = LogRef{int(w.Log.ID), s.client.api.URL(fmt.Sprint(s.path(), "/_apis/", s.part("logs/"), w.Log.ID), nil)}
	}
	for _, issue := range w.Issues {
		r.Issues = append(r.Issues, Issue{strings.ToLower(shown(issue.Type)), logtext.Cut(logtext.Clean(issue.Message), maxIssueBytes), shown(issue.Category)})
	}
	for _, a := range w.PreviousAttempts {
		r.PreviousAttempts = append(r.PreviousAttempts, Attempt{int(a.Attempt), shown(a.TimelineID), recordID(a.RecordID)})
	}
	return r
}

func recordID(id string) string { return strings.ToLower(shown(id)) }

// inTreeOrder loses no record: one whose parent is missing, or is its own
// descendant, becomes a root.
func inTreeOrder(records []Record) []Record {
	slices.SortStableFunc(records, func(a, b Record) int {
		return cmp.Or(cmp.Compare(a.Order, b.Order), a.StartTime.Compare(b.StartTime), cmp.Compare(a.Name, b.Name))
	})
	children, known := map[string][]int{}, map[string]bool{}
	for i, r := range records {
		children[r.ParentID], known[r.ID] = append(children[r.ParentID], i), r.ID != ""
	}
	ordered, placed := make([]Record, 0, len(records)), make([]bool, len(records))
	for _, anyRecord := range []bool{false, true} {
		for root := range records {
			if placed[root] || (!anyRecord && known[records[root].ParentID]) {
				continue
			}
			records[root].ParentID = ""
			for stack := []int{root}; len(stack) > 0; {
				i := stack[len(stack)-1]
				if stack = stack[:len(stack)-1]; placed[i] {
					continue
				}
				ordered, placed[i] = append(ordered, records[i]), true
				if id := records[i].ID; id != "" {
					slices.Reverse(children[id])
					stack = append(stack, children[id]...)
					delete(children, id)
				}
			}
		}
	}
	return ordered
}

func byID(records []Record) map[string]*Record {
	index := make(map[string]*Record, len(records))
	for i := range records {
		if id := records[i].ID; id != "" && index[id] == nil {
			index[id] = &records[i]
		}
	}
	return index
}
