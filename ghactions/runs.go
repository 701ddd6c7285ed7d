package ghactions

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/httpx"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/names"
)

// More than GitHub lets one run have, in all its attempts but the most retried.
const maxJobs = 9000

// Run is a run of a workflow, as of one attempt.
type Run struct {
	ID         int64    `json:"id"`
	Workflow   string   `json:"workflow"`
	WorkflowID int64    `json:"workflow_id,omitempty"`
	Title      string   `json:"title,omitempty"`
	Branch     Nullable `json:"branch"`
	SHA        string   `json:"sha"`
	Event      string   `json:"event"`
	Attempt    int      `json:"attempt,omitempty"`
	// Status is such as queued, in_progress or completed.
	Status string `json:"status"`
	// Conclusion is such as success, failure or cancelled, once completed.
	Conclusion Nullable  `json:"conclusion"`
	CreatedAt  time.Time `json:"created_at"`
	URL        string    `json:"url"`
	// Path is that of the workflow's file, and HeadRepo is the owner/name that Branch is in.
	Path, HeadRepo string `json:"-"`
	// PullRequest is 0 unless GitHub names just one, which it does not for a fork's.
	PullRequest int `json:"-"`
	// BaseBranch is what Branch is to be merged into, if GitHub names just one pull request of it.
	BaseBranch string `json:"-"`
	// UpdatedAt is, for a finished run, when its last attempt ended.
	UpdatedAt time.Time `json:"-"`
}

func (w wireRun) completed() bool { return w.Status == "completed" }

func (w wireRun) describe() Run {
	run := Run{
		ID: w.ID, Workflow: shown(cmp.Or(w.Name, w.Path)), WorkflowID: w.WorkflowID, Title: shown(w.DisplayTitle), Branch: Nullable(shown(w.HeadBranch)), SHA: shown(w.HeadSHA),
		Event: shown(w.Event), Attempt: w.RunAttempt, Status: shown(w.Status), Conclusion: Nullable(shown(w.Conclusion)), CreatedAt: w.CreatedAt.Time, URL: page(w.HTMLURL),
		Path: shown(w.Path), HeadRepo: shown(w.HeadRepository.FullName), UpdatedAt: w.UpdatedAt.Time,
	}
	// The list may have pull requests of other repositories that are made from this commit.
	own := lists.Keep(w.PullRequests, func(pr wirePull) bool { return pr.Base.Repo.ID == w.Repository.ID })
	if len(own) == 1 {
		run.BaseBranch = shown(own[0].Base.Ref)
		if strings.HasPrefix(w.Event, "pull_request") {
			run.PullRequest = own[0].Number
		}
	}
	return run
}

// RunsOptions adjusts [Client.Runs].
type RunsOptions struct {
	Branch     string
	MaxResults int // default 10, at most 50
}

// Runs lists a repository's runs, newest first.
func (c *Client) Runs(ctx context.Context, repo string, opts *RunsOptions) (*List[Run], error) {
	opts = cmp.Or(opts, &RunsOptions{})
	limit, err := fault.Limit(ctx, "limit", opts.MaxResults, 10, 50)
	if err != nil {
		return nil, err
	}
	r, err := c.open(ctx, repo)
	if err != nil {
		return nil, err
	}
	query := url.Values{"per_page": {fmt.Sprint(limit)}}
	if branch := strings.TrimPrefix(names.Trim(opts.Branch), "refs/heads/"); branch != "" {
		query.Set("branch", branch)
	}
	w, next, err := httpx.GetPage(ctx, c.api, r.route("/actions/runs", query), always[wireRuns](whileRunning))
	if err != nil {
		return nil, err
	}
	runs := &List[Run]{Results: []Run{}, Truncated: next != "" || len(w.WorkflowRuns) > limit}
	for _, run := range w.WorkflowRuns[:min(len(w.WorkflowRuns), limit)] {
		runs.Results = append(runs.Results, run.describe())
	}
	if runs.Truncated {
		runs.Note = "There are older runs: name a branch, or raise the limit (up to 50)."
	}
	return runs, nil
}

// RunDetails is a run with its jobs.
type RunDetails struct {
	Run  Run      `json:"run"`
	Jobs []Job    `json:"jobs"`
	Note string   `json:"note,omitempty"` // why there are no jobs
	Gaps []string `json:"gaps,omitempty"` // what could not be read
}

// Job is one job of a run.
type Job struct {
	ID          int64    `json:"id"`
	Name        string   `json:"name"`
	Status      string   `json:"status"`
	Conclusion  Nullable `json:"conclusion"`
	FailedSteps []Step   `json:"failed_steps"`
}

// Step is one step of a job. Numbers have gaps.
type Step struct {
	Number     int      `json:"number"`
	Name       string   `json:"name"`
	Conclusion Nullable `json:"conclusion"`
}

func (w wireStep) describe() Step {
	return Step{w.Number, shown(w.Name), Nullable(shown(w.Conclusion))}
}

func (w wireJob) describe() Job {
	job := Job{ID: w.ID, Name: shown(w.Name), Status: shown(w.Status), Conclusion: Nullable(shown(w.Conclusion)), FailedSteps: []Step{}}
	for _, step := range w.Steps {
		if step.failed() {
			job.FailedSteps = append(job.FailedSteps, step.describe())
		}
	}
	return job
}

// Run describes a run and all its jobs, in its latest attempt unless a URL names another.
func (c *Client) Run(ctx context.Context, repo string, id int64) (*RunDetails, error) {
	run, err := c.openRun(ctx, repo, id)
	if err != nil {
		return nil, err
	}
	details := &RunDetails{Run: run.describe(), Jobs: []Job{}, Note: run.whyNoJobs(), Gaps: run.gaps}
	for _, job := range run.jobs {
		details.Jobs = append(details.Jobs, job.describe())
	}
	return details, nil
}

// run is one attempt, with its jobs.
type run struct {
	wireRun
	repo *repository
	jobs []wireJob
	// earlier is the jobs of earlier attempts, repeated or not.
	earlier []wireJob
	// oneJob is true if jobs has only the one that was asked for. The others are then its siblings.
	oneJob   bool
	siblings []wireJob
	gaps     []string
}

// version changes with every re-run.
func (r *run) version() string {
	if !r.completed() {
		return fmt.Sprint(r.RunAttempt, "-running")
	}
	return fmt.Sprint(r.RunAttempt, "-", r.UpdatedAt.Unix())
}

func (r *run) lifetime() time.Duration {
	// Its jobs and artifacts can lag a little behind its end.
	if !r.completed() || time.Since(r.UpdatedAt.Time).Abs() < time.Minute {
		return whileRunning
	}
	return 4 * time.Hour
}

func (r *run) whyNoJobs() string {
	switch {
	case len(r.jobs) > 0:
		return ""
	case isFailure(r.Conclusion):
		return fmt.Sprintf("The run failed before any job started, so %s is most likely not valid. Only the run's page has GitHub's message: %s", cmp.Or(shown(r.Path), "its workflow file"), page(r.HTMLURL))
	case r.Conclusion == "action_required" || r.Status == "waiting":
		return "The run is waiting for someone to approve it."
	case r.completed():
		return fmt.Sprintf("The run ended as %s before any job started.", shown(r.Conclusion))
	}
	return "No job has started yet."
}

func (c *Client) openRun(ctx context.Context, repo string, id int64) (*run, error) {
	r, err := c.open(ctx, repo)
	if err != nil {
		return nil, err
	}
	if id == 0 && r.Ref.Run == 0 && r.Job > 0 {
		job, err := r.fetchJob(ctx, r.Job)
		if err != nil {
			return nil, err
		}
		id = job.RunID
	}
	if id, err = chosen(id, r.Ref.Run, "run"); err != nil {
		return nil, err
	}
	path, filter := fmt.Sprint("/actions/runs/", id), url.Values{"filter": {"latest"}}
	if r.Attempt > 0 && id == r.Ref.Run {
		path, filter = fmt.Sprint(path, "/attempts/", r.Attempt), nil
	}
	found := &run{repo: r}
	found.wireRun, err = httpx.GetJSON(ctx, c.api, r.route(path, nil), func(w wireRun) time.Duration {
		if w.completed() {
			return finishedRun
		}
		return whileRunning
	})
	if err != nil {
		return nil, err
	} else if found.ID == 0 {
		return nil, fault.New(ErrNotFound, fmt.Sprintf("GitHub knows no run %d in %s. %s", id, r.Repo, notFoundRemedy))
	}
	return found, found.readJobs(ctx, path, filter)
}

// openListed is openRun for one that need not be asked for again.
func (c *Client) openListed(ctx context.Context, repo string, listed Run) (*run, error) {
	r, err := c.open(ctx, repo)
	if err != nil {
		return nil, err
	}
	found := &run{repo: r, wireRun: wireRun{
		ID: listed.ID, Path: listed.Path, Status: listed.Status, Conclusion: string(listed.Conclusion),
		RunAttempt: listed.Attempt, UpdatedAt: httpx.Time{Time: listed.UpdatedAt}, HTMLURL: listed.URL,
	}}
	return found, found.readJobs(ctx, fmt.Sprint("/actions/runs/", listed.ID), url.Values{"filter": {"latest"}})
}

func (r *run) readJobs(ctx context.Context, path string, filter url.Values) (err error) {
	if r.jobs, err = r.listJobs(ctx, path, filter); err != nil {
		return err
	}
	if r.RunAttempt > 1 {
		r.addUnrepeated(ctx)
	}
	return ctx.Err()
}

func (r *run) listJobs(ctx context.Context, path string, filter url.Values) ([]wireJob, error) {
	return listAll(ctx, r.repo, path+"/jobs", filter, maxJobs, r.version(), r.lifetime(), func(page wireJobs) []wireJob { return page.Jobs })
}

// openJob takes the id from repo if that is the job's URL.
func (c *Client) openJob(ctx context.Context, repo string, id int64) (*repository, wireJob, error) {
	r, err := c.open(ctx, repo)
	if err == nil {
		id, err = chosen(id, r.Job, "job")
	}
	if err != nil {
		return nil, wireJob{}, err
	}
	job, err := r.fetchJob(ctx, id)
	return r, job, err
}

func (r *repository) fetchJob(ctx context.Context, id int64) (wireJob, error) {
	job, err := httpx.GetJSON(ctx, r.api, r.route(fmt.Sprint("/actions/jobs/", id), nil), func(w wireJob) time.Duration {
		if w.completed() {
			return forGood
		}
		return whileRunning
	})
	if httpx.StatusCode(err) == 404 || (err == nil && job.ID == 0) {
		err = fault.New(ErrNotFound, fmt.Sprintf("GitHub Actions has no job %d in %s: it may be a run, or a check of another CI system. %s", id, r.Repo, notFoundRemedy))
	}
	return job, err
}
