package helix

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/httpx"
	"github.com/hlx-ci/hlx/internal/names"
	"github.com/hlx-ci/hlx/internal/param"
)

// Item is one work item of a job.
type Item struct {
	Name          string `json:"name"`
	ExitCode      *int   `json:"exitCode,omitempty"` // nil until there is one
	State         string `json:"state,omitempty"`    // Helix's word; "Finished" does not mean passed
	MachineName   string `json:"machineName,omitempty"`
	Duration      string `json:"duration,omitempty"` // such as "2m 14s"
	ConsoleLogURL string `json:"consoleLogUrl"`
	// FailureCategory and FailureTitle describe a failed item's main failure.
	FailureCategory classify.Category `json:"failureCategory,omitempty"`
	FailureTitle    string            `json:"failureTitle,omitempty"`
}

// The order is the one in which items are worth looking at.
type verdict int

const (
	failed verdict = iota
	passed
	inProgress
)

// item is a work item as Helix names it, which is what requests need.
type item struct {
	wireItem
	job      string
	verdict  verdict
	detailed bool // the fields that only the details route has are filled
}

func (w wireItem) stateIs(states ...string) bool {
	return slices.Contains(states, strings.ToLower(strings.ReplaceAll(w.State, " ", "")))
}

func (w wireItem) judge() verdict {
	switch {
	case w.ExitCode == nil && w.stateIs("passed"):
		return passed
	case w.ExitCode == nil && !w.stateIs("finished", "failed", "timedout"):
		return inProgress
	case w.ExitCode == nil || *w.ExitCode != 0:
		return failed
	case w.stateIs("finished", "passed"):
		return passed
	case w.stateIs("unscheduled", "waiting", "running"):
		return inProgress
	}
	return failed
}

// mayChange also covers an item that shows an exit code while it runs again.
func (it item) mayChange() bool {
	return it.verdict == inProgress || it.stateIs("unscheduled", "waiting", "running")
}

// undecided is true of an item that ended without saying how.
func (w wireItem) undecided() bool {
	return w.ExitCode == nil && w.stateIs("finished")
}

func (it item) path() string {
	return "/" + it.job + "/workitems/" + httpx.Segment(it.Name)
}

func (c *Client) describe(it item) Item {
	described := Item{
		Name:          shown(it.Name),
		State:         shown(it.State),
		MachineName:   shown(it.MachineName),
		ConsoleLogURL: c.link(it.path() + "/console"),
	}
	if it.ExitCode != nil {
		described.ExitCode = new(int(*it.ExitCode))
	}
	if duration, ok := it.duration(); ok {
		described.Duration = english.Duration(duration)
	}
	return described
}

func (c *Client) fetchDetails(ctx context.Context, it item) (wireItem, error) {
	details, err := httpx.GetJSON(ctx, c.api, c.route(it.path(), nil), func(w wireItem) time.Duration {
		switch {
		case w.Name == "":
			return 0
		case item{wireItem: w, verdict: w.judge()}.mayChange():
			return whileRunning
		}
		return onceFinished
	})
	if err == nil && details.Name == "" {
		err = fault.New(ErrNotFound, "Helix has no details of this work item")
	}
	return details, err
}

// withDetails adds what the job's list does not tell. The list's verdict stands.
func (c *Client) withDetails(ctx context.Context, it item) (item, error) {
	if it.detailed {
		return it, nil
	}
	details, err := c.fetchDetails(ctx, it)
	if err != nil {
		return it, err
	}
	it.detailed = true
	it.MachineName, it.Errors = details.MachineName, details.Errors
	it.Started, it.Finished, it.Duration = details.Started, details.Finished, details.Duration
	if it.ExitCode == nil {
		it.ExitCode = details.ExitCode
	}
	if it.ConsoleOutputURI == "" {
		it.ConsoleOutputURI = details.ConsoleOutputURI
	}
	return it, nil
}

// findItem turns a call's job and work item arguments into the item.
func (c *Client) findItem(ctx context.Context, job, workItem string) (item, Ref, error) {
	ref, err := c.resolveItem(ctx, job, workItem)
	if err != nil {
		return item{}, ref, err
	}
	details, err := c.fetchDetails(ctx, item{job: ref.Job, wireItem: wireItem{Name: ref.WorkItem}})
	if err == nil && !details.undecided() {
		c.api.Remember(ctx, jobFact+ref.Job, asLongAsKept)
		return item{wireItem: details, job: ref.Job, verdict: details.judge(), detailed: true}, ref, nil
	}
	if errors.Is(err, ErrUnauthorized) || errors.Is(err, ErrRateLimited) || (err != nil && !errors.Is(err, ErrNotFound) && httpx.StatusCode(err) == 0) {
		return item{}, ref, err
	}
	// The job's list can settle a verdict, fix the spelling or say what is wrong.
	listed, err := c.loadJob(ctx, ref.Job)
	if err != nil {
		return item{}, ref, err
	}
	it, err := listed.item(ref.WorkItem)
	return it, ref, err
}

func (j *job) item(name string) (item, error) {
	var all []string
	var alike []item
	for _, it := range j.items {
		if it.Name == name {
			return it, nil
		}
		if strings.EqualFold(it.Name, name) || it.Name == unescape(name) || shown(it.Name) == name {
			alike = append(alike, it)
		}
		all = append(all, it.Name)
	}
	if len(alike) == 1 {
		return alike[0], nil
	}
	advice := strings.Join(append([]string{"The job lists none."}, j.gaps...), " ")
	if len(all) > 0 {
		advice = fmt.Sprintf("The nearest name is %q; the job's status lists them all", shown(names.Nearest(name, all)))
	}
	return item{}, fault.New(ErrNotFound, fmt.Sprintf("job %s has no work item %q. %s", j.id, httpx.Quotable(name), advice))
}

// WorkItem is an [Item] with its uploads.
type WorkItem struct {
	Item
	Errors []string `json:"errors,omitempty"` // Helix's own
	Files  []File   `json:"files"`
	Gaps   []string `json:"gaps,omitempty"` // what could not be read or was left out
}

// WorkItem describes one work item. It reads the console of a failed one to
// say what kind of failure it is.
func (c *Client) WorkItem(ctx context.Context, job, workItem string) (*WorkItem, error) {
	it, _, err := c.findItem(ctx, job, workItem)
	if err != nil {
		return nil, err
	}
	result := &WorkItem{Files: []File{}}
	result.Item, result.Gaps = c.summarize(ctx, it)
	result.Errors = messages(it.Errors)
	if c.searchDisabled && it.verdict == failed {
		result.Gaps = append(result.Gaps, searchDisabledGap)
	}
	files, err := c.listFiles(ctx, it)
	if err != nil {
		result.Gaps = append(result.Gaps, gap("file list", it, err))
	}
	if len(files) > defaultMaxFiles {
		result.Gaps = append(result.Gaps, fmt.Sprintf(
			"Only the first %d of %d files are listed: ask for the item's files with a higher %s.",
			defaultMaxFiles, len(files), param.InResult(ctx, "maxFiles")))
		files = files[:defaultMaxFiles]
	}
	for _, file := range files {
		result.Files = append(result.Files, c.describeFile(it, file))
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return result, nil
}
