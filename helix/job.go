package helix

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
)

// Helix adds this item to every job for its own bookkeeping.
const controllerItem = "HelixController Work Queueing"

// Job describes a job, without its work items.
type Job struct {
	ID         string    `json:"jobId"`
	Name       string    `json:"name"` // Helix names a job by its id
	QueueID    string    `json:"queueId"`
	QueueAlias string    `json:"queueAlias,omitempty"`
	DockerTag  string    `json:"dockerTag,omitempty"`
	Creator    string    `json:"creator"`
	Source     string    `json:"source"`
	Type       string    `json:"type,omitempty"`
	Created    time.Time `json:"created,omitzero"`
	Finished   time.Time `json:"finished,omitzero"`
	URL        string    `json:"helixUrl"`
	// InitialWorkItemCount is how many work items were submitted.
	InitialWorkItemCount int `json:"initialWorkItemCount,omitempty"`
	// Properties are set by the submitter. BuildId is the Azure DevOps build.
	Properties map[string]string `json:"properties,omitempty"`
	// Errors mean that the job failed, whatever its work items say.
	Errors []string `json:"errors,omitempty"`
}

// Job describes one job, in one request.
func (c *Client) Job(ctx context.Context, job string) (*Job, error) {
	ref, err := c.resolve(ctx, job)
	if err != nil {
		return nil, err
	}
	details, err := c.fetchJob(ctx, ref.Job)
	if err != nil {
		return nil, err
	}
	return new(c.describeJob(details)), nil
}

func (c *Client) describeJob(w wireJob) Job {
	id := strings.ToLower(shown(w.Name))
	return Job{
		ID: id, Name: id, URL: c.link("/" + httpx.Segment(id) + "/details"),
		QueueID: shown(w.QueueID), QueueAlias: shown(w.QueueAlias), DockerTag: shown(w.DockerTag),
		Creator: shown(w.Creator), Source: shown(w.Source), Type: shown(w.Type),
		Created: httpx.ParseTime(w.Created), Finished: httpx.ParseTime(w.Finished),
		InitialWorkItemCount: w.InitialWorkItemCount, Properties: w.properties(), Errors: messages(w.Errors),
	}
}

// Counts sorts a job's work items. Helix's own controller item is not one.
type Counts struct {
	TotalWorkItems  int `json:"totalWorkItems"`
	FailedCount     int `json:"failedCount"`
	PassedCount     int `json:"passedCount"` // exited with 0, which some runners do despite failed tests
	InProgressCount int `json:"inProgressCount"`
	// IsCompleted is true once every work item is listed and has ended.
	IsCompleted bool `json:"isCompleted"`
}

// job is a job with all its items judged: failed first, then by name.
type job struct {
	id      string
	details wireJob
	items   []item
	gaps    []string
}

func (j *job) with(v verdict) []item {
	return slices.DeleteFunc(slices.Clone(j.items), func(it item) bool { return it.verdict != v })
}

func (j *job) counts() Counts {
	counts := countItems(j.items)
	expected := j.details.InitialWorkItemCount
	counts.IsCompleted = counts.IsCompleted && len(j.items) >= expected && (expected > 0 || j.details.ended())
	return counts
}

func countItems(items []item) Counts {
	var n [inProgress + 1]int
	for _, it := range items {
		n[it.verdict]++
	}
	return Counts{len(items), n[failed], n[passed], n[inProgress], len(items) > 0 && n[inProgress] == 0}
}

func countWaiting(items []item) (n int) {
	for _, it := range items {
		if it.verdict == inProgress && it.stateIs("unscheduled", "waiting") {
			n++
		}
	}
	return n
}

func (w wireJob) ended() bool { return !httpx.ParseTime(w.Finished).IsZero() }

func (c *Client) fetchJob(ctx context.Context, id string) (wireJob, error) {
	details, err := httpx.GetJSON(ctx, c.api, c.route("/"+id+"/details", nil), func(w wireJob) time.Duration {
		switch {
		case w.Name == "":
			return 0
		case w.ended():
			return onceFinished
		}
		return whileRunning
	})
	if errors.Is(err, httpx.ErrEmpty) || err == nil && details.Name == "" {
		err = fault.New(ErrNotFound, fmt.Sprintf("Helix knows no job %s. %s", id, notFoundRemedy))
	}
	details.Name = id
	return details, err
}

// loadJob costs two requests, however many items there are, and a third if
// the list lacks exit codes.
func (c *Client) loadJob(ctx context.Context, id string) (*job, error) {
	details, err := c.fetchJob(ctx, id)
	if err != nil {
		return nil, err
	}
	return c.loadItems(ctx, details)
}

func (c *Client) loadItems(ctx context.Context, details wireJob) (*job, error) {
	id := details.Name
	c.api.Remember(ctx, jobFact+id, asLongAsKept)
	listed, err := httpx.GetJSON(ctx, c.api, c.route("/"+id+"/workitems", nil), func(list []wireItem) time.Duration {
		// The list can lag behind the job's end.
		if j := newJob(details, list); details.ended() && j.counts().IsCompleted && !slices.ContainsFunc(j.items, item.mayChange) {
			return onceFinished
		}
		return whileRunning
	})
	if err != nil {
		return nil, err
	}
	j := newJob(details, listed)
	if slices.ContainsFunc(j.items, item.undecided) {
		if err := c.settleVerdicts(ctx, j); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(j.items, func(a, b item) int {
		return cmp.Or(cmp.Compare(a.verdict, b.verdict), cmp.Compare(a.Name, b.Name))
	})
	j.gaps = append(j.gaps, c.listGaps(ctx, j)...)
	return j, nil
}

func newJob(details wireJob, listed []wireItem) *job {
	j := &job{id: details.Name, details: details, items: make([]item, 0, len(listed))}
	for _, w := range listed {
		if !strings.EqualFold(w.Name, controllerItem) {
			j.items = append(j.items, item{wireItem: w, job: j.id, verdict: w.judge()})
		}
	}
	return j
}

// settleVerdicts sorts the finished items that have no exit code.
func (c *Client) settleVerdicts(ctx context.Context, j *job) error {
	lists, err := httpx.GetJSON(ctx, c.api, c.route("/"+j.id+"/pf", nil), func(w wirePassFail) time.Duration {
		if j.details.ended() && w.Working == 0 && w.Total >= len(j.items) {
			return onceFinished
		}
		return whileRunning
	})
	if err != nil {
		// Where others have a code, having none is itself a sign of failure.
		if ctx.Err() != nil || !slices.ContainsFunc(j.items, func(it item) bool { return it.ExitCode != nil }) {
			return fmt.Errorf("the job's list has no exit codes, and its pass/fail list could not be read: %w", err)
		}
		j.gaps = append(j.gaps, fmt.Sprintf("Work items that finished with no exit code count as failed, since the pass/fail list could not be read: %v.", err))
		return nil
	}
	named := make(map[string]verdict, len(lists.Passed)+len(lists.Failed))
	for _, name := range lists.Passed {
		named[name] = passed
	}
	for _, name := range lists.Failed {
		named[name] = failed
	}
	var unnamed []*item
	for i := range j.items {
		if it := &j.items[i]; it.undecided() {
			if v, ok := named[it.Name]; ok {
				it.settle(v)
			} else {
				unnamed = append(unnamed, it)
			}
		}
	}
	for _, it := range unnamed {
		switch {
		// The names of the passed items may be left out; their number then has to agree.
		case lists.Passed == nil && lists.Total-lists.Working-len(lists.Failed) >= len(unnamed):
			it.settle(passed)
		case lists.Working > 0 || lists.Total == 0:
			it.settle(inProgress)
		}
	}
	return nil
}

func (it *item) settle(v verdict) {
	it.verdict = v
	if v == passed {
		it.ExitCode = new(int64(0))
	}
}

// listGaps says why a list should not be taken at its word.
func (c *Client) listGaps(ctx context.Context, j *job) []string {
	if hidden := c.privateJobGap(ctx, j.items); hidden != nil {
		return hidden
	}
	if !j.details.ended() {
		return nil
	}
	var gaps []string
	counts := j.counts()
	if expected := j.details.InitialWorkItemCount; counts.TotalWorkItems < expected {
		gaps = append(gaps, fmt.Sprintf("The job has ended, but Helix lists only %d of its %d work items so far: ask again in a minute.", counts.TotalWorkItems, expected))
	} else if counts.TotalWorkItems == 0 {
		gaps = append(gaps, "The job ended with no work items.")
	}
	if counts.InProgressCount > 0 {
		gaps = append(gaps, unfinishedGap(counts.InProgressCount))
	}
	return gaps
}

// privateJobGap warns of Helix's answer to an anonymous caller about a private
// job: not a refusal, but an empty list or items that never started.
func (c *Client) privateJobGap(ctx context.Context, items []item) []string {
	if slices.ContainsFunc(items, func(it item) bool { return !it.stateIs("unscheduled") }) {
		return nil
	}
	if c.signedIn(ctx) {
		return nil
	}
	return []string{"Helix shows no work that has started. It answers so for a private job without a token: if this is one, sign in with `hlx login` or HELIX_ACCESS_TOKEN."}
}
