package ghactions

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/parallel"
	"github.com/hlx-ci/hlx/internal/report"
)

const (
	maxFailedJobsRead = 100
	// Each costs a request, only to learn that it did not time out.
	maxCancelledJobsRead = 30
)

// FailuresOptions adjusts [Client.Failures].
type FailuresOptions struct {
	// Listed is the run as a list has just given it, which saves asking for it again.
	Listed *Run
	// Only, unless empty, names the jobs that count.
	Only []string
	// Known gives the rules to match against the logs and annotations. It is asked
	// only once there is a job to read, so they can be fetched meanwhile.
	Known func() *classify.KnownRules
	// Meanwhile is given a run that has failed jobs, and runs while their logs are read.
	Meanwhile func(Run)
	// Reports also reads the artifacts whose names suggest test results.
	Reports bool
	// SkipIfPassed reads no job of a run that succeeded, where only one that may fail can have failed.
	SkipIfPassed bool
	// Progress is told how many of the jobs have been read.
	Progress func(done, total int64)
}

// Failures is what went wrong in a run, or in one of its jobs.
type Failures struct {
	Run Run `json:"run"`
	// Job is set when one job was asked for. Run then has only its id.
	Job          *Job `json:"job,omitempty"`
	TotalJobs    int  `json:"total_jobs"`
	FinishedJobs int  `json:"finished_jobs"`
	// NoJobs says why there are none, such as a workflow file that is not valid.
	NoJobs string      `json:"no_jobs,omitempty"`
	Jobs   []FailedJob `json:"jobs"`
	// Reports are those of the failed jobs' attempt, if they were asked for.
	Reports []Report `json:"reports,omitempty"`
	// Passed names the jobs that succeeded.
	Passed []string `json:"passed,omitempty"`
	// AllJobs is every job that counts, whatever became of it.
	AllJobs []JobResult `json:"all_jobs,omitempty"`
	// ReplacedJobs is the jobs of earlier attempts that have been run again since.
	ReplacedJobs []JobResult `json:"replaced_jobs,omitempty"`
	// PassedSteps says, by the names of a passed job and a step, whether that step succeeded.
	//
	// Deprecated: use AllJobs, which has the steps of failed jobs too.
	PassedSteps map[string]map[string]bool `json:"-"`
	// Cancelled names the jobs that were stopped from outside, as fail-fast does.
	Cancelled []string `json:"cancelled,omitempty"`
	Gaps      []string `json:"gaps,omitempty"` // what could not be read

	URL string `json:"url"` // of the run or the job
}

// JobResult is what became of a job and of each of its steps.
type JobResult struct {
	ID         int64    `json:"id"`
	Name       string   `json:"name"`
	Attempt    int      `json:"attempt"`
	Conclusion Nullable `json:"conclusion"` // empty until the job has ended
	Steps      []Step   `json:"steps"`
}

func (w wireJob) result() JobResult {
	job := JobResult{ID: w.ID, Name: shown(w.Name), Attempt: w.RunAttempt, Conclusion: Nullable(shown(w.Conclusion))}
	for _, step := range w.Steps {
		job.Steps = append(job.Steps, step.describe())
	}
	return job
}

// FailedJob is a job that failed or ran out of time, with its distinct failures, the main one first.
type FailedJob struct {
	Job
	URL         string             `json:"url"`
	StartedAt   time.Time          `json:"started_at,omitzero"`
	CompletedAt time.Time          `json:"completed_at,omitzero"`
	Findings    []classify.Finding `json:"findings"` // empty if nothing says why
	// StepOf names the step of a finding, by its signature, where several steps failed.
	StepOf map[string]string `json:"step_of,omitempty"`
	// StepFindings is what the output of each failed step shows on its own, by the step's
	// number. It has the first five, where several failed and could be told apart.
	StepFindings map[int][]classify.Finding `json:"step_findings,omitempty"`
	// Excerpt is the lines of its failed steps that best explain them, in about
	// 4 kB. Their numbers count only the lines of those steps.
	Excerpt []classify.Line `json:"excerpt,omitempty"`
	// Digests are those of [classify.Result]: at 0 for all its failed steps, and at its number for each in StepFindings.
	Digests map[int][]byte `json:"digests,omitempty"`
	// BaseSHA is the commit that the pull request was merged into for this job, if its log says so.
	BaseSHA string `json:"base_sha,omitempty"`
	// PassedBefore is true if the job, and the steps that now fail, succeeded in an earlier attempt.
	//
	// Deprecated: use [Failures.ReplacedJobs], which also shows a step that passed in a job that failed.
	PassedBefore bool `json:"passed_before,omitempty"`
	// Unread is true if the findings rest on annotations, without the log.
	Unread bool `json:"unread,omitempty"`
}

// Failures reads the failed steps of each failed job, and its annotations where
// the log does not explain it. With the URL of a job and no id, it reads only
// that job. The diagnose package builds on it.
func (c *Client) Failures(ctx context.Context, repo string, id int64, opts *FailuresOptions) (*Failures, error) {
	opts = cmp.Or(opts, &FailuresOptions{})
	run, failures, err := c.findJobs(ctx, repo, id, opts.Listed)
	if err != nil {
		return nil, err
	}
	run.leaveOutOwnJob(ctx, &failures.Run)
	var failed, cancelled []wireJob
	failures.PassedSteps = map[string]map[string]bool{}
	counts := func(job wireJob) bool { return len(opts.Only) == 0 || slices.Contains(opts.Only, shown(job.Name)) }
	for _, job := range run.superseded() {
		if counts(job) {
			failures.ReplacedJobs = append(failures.ReplacedJobs, job.result())
		}
	}
	for _, job := range run.jobs {
		if !counts(job) {
			continue
		}
		failures.AllJobs = append(failures.AllJobs, job.result())
		if failures.TotalJobs++; job.completed() {
			failures.FinishedJobs++
		}
		switch {
		case job.Conclusion == "success":
			failures.Passed, failures.PassedSteps[shown(job.Name)] = append(failures.Passed, shown(job.Name)), job.stepResults()
		case opts.SkipIfPassed && failures.Run.Conclusion == "success":
		case job.failed(), job.Conclusion != "success" && slices.ContainsFunc(job.Steps, wireStep.failed):
			failed = append(failed, job)
		case job.cancelled():
			cancelled = append(cancelled, job)
		}
	}
	// A job that hit its time limit is among those that ran longest.
	slices.SortStableFunc(cancelled, func(a, b wireJob) int {
		return cmp.Compare(b.CompletedAt.Sub(b.StartedAt.Time), a.CompletedAt.Sub(a.StartedAt.Time))
	})
	reader := &jobReader{repository: run.repo}
	if opts.Known != nil && len(failed)+len(cancelled) > 0 {
		reader.known = opts.Known()
	}
	read := slices.Concat(failed[:min(len(failed), maxFailedJobsRead)], cancelled[:min(len(cancelled), maxCancelledJobsRead)])
	var outcomes []parallel.Outcome[*examined]
	var reportGaps []string
	readReports := func() {
		if opts.Reports && len(failed) > 0 && !c.searchDisabled {
			if failures.Job != nil {
				run.addSiblings(ctx)
			}
			if results, err := run.reportsOf(ctx, failed); err == nil {
				failures.Reports, reportGaps = results.Results, results.Gaps
			} else if !reader.isLimit(err) {
				reportGaps = []string{fmt.Sprintf("The test reports could not be read: %v.", err)}
			}
		}
	}
	err = parallel.Do(ctx,
		func() {
			outcomes, _ = parallel.Map(ctx, read, requestsAtOnce, opts.Progress, func(job wireJob) (*examined, error) { return reader.examine(ctx, job), nil })
			// An artifact does not say which job it is from, so for one job it is only a last resort.
			if failures.Job != nil && len(outcomes) > 0 && outcomes[0].Err == nil && !report.HasProof(outcomes[0].Value.Findings) {
				readReports()
			}
		},
		func() {
			if failures.Job == nil {
				readReports()
			}
		},
		func() {
			if opts.Meanwhile != nil && failures.Job == nil && len(failed) > 0 {
				opts.Meanwhile(failures.Run)
			}
		})
	if err != nil {
		return nil, err
	}
	var jobs []*examined
	for _, outcome := range outcomes {
		if outcome.Err != nil {
			return nil, outcome.Err
		}
		job := outcome.Value
		if jobs = append(jobs, job); job.OnlyCancelled {
			failures.Cancelled = append(failures.Cancelled, job.Name)
		} else {
			job.PassedBefore = run.passedBefore(job.ID)
			failures.Jobs = append(failures.Jobs, job.FailedJob)
		}
	}
	unify(failures.Jobs)
	failures.Gaps = slices.Concat(run.gaps, reader.gaps(jobs), reportGaps)
	if len(failed) > maxFailedJobsRead {
		for _, job := range failed[maxFailedJobsRead:] {
			failures.Jobs = append(failures.Jobs, job.unread())
		}
		failures.Gaps = append(failures.Gaps, fmt.Sprintf("Only %d of %d failed jobs were read: ask for one to have it read.", maxFailedJobsRead, len(failed)))
	}
	if len(cancelled) > maxCancelledJobsRead {
		for _, job := range cancelled[maxCancelledJobsRead:] {
			failures.Cancelled = append(failures.Cancelled, shown(job.Name))
		}
		failures.Gaps = append(failures.Gaps, fmt.Sprintf("Only the %d longest of %d cancelled jobs were checked for a time limit.", maxCancelledJobsRead, len(cancelled)))
	}
	return failures, nil
}

// findJobs returns, for one job, a run that has only it.
func (c *Client) findJobs(ctx context.Context, repo string, id int64, listed *Run) (*run, *Failures, error) {
	if listed != nil {
		run, err := c.openListed(ctx, repo, *listed)
		if err != nil {
			return nil, nil, err
		}
		return run, run.noFailures(*listed), nil
	}
	if ref, _ := ParseRef(repo); id != 0 || ref.Job == 0 {
		run, err := c.openRun(ctx, repo, id)
		if err != nil {
			return nil, nil, err
		}
		return run, run.noFailures(run.describe()), nil
	}
	r, err := c.open(ctx, repo)
	if err != nil {
		return nil, nil, err
	}
	job, err := r.fetchJob(ctx, r.Job)
	return &run{wireRun: wireRun{ID: job.RunID}, repo: r, jobs: []wireJob{job}, oneJob: true},
		&Failures{Run: Run{ID: job.RunID}, URL: page(job.HTMLURL), Job: new(job.describe()), Jobs: []FailedJob{}}, err
}

func (r *run) noFailures(described Run) *Failures {
	return &Failures{Run: described, URL: described.URL, NoJobs: r.whyNoJobs(), Jobs: []FailedJob{}}
}

// passedBefore is false for a name that several jobs have, since those cannot be told apart.
func (r *run) passedBefore(id int64) bool {
	own := r.jobs[slices.IndexFunc(r.jobs, func(job wireJob) bool { return job.ID == id })]
	return !slices.ContainsFunc(r.jobs, func(job wireJob) bool { return job.Name == own.Name && job.ID != id }) &&
		slices.ContainsFunc(r.earlier, func(job wireJob) bool {
			return job.Name == own.Name && job.Conclusion == "success" && !slices.ContainsFunc(own.Steps, func(step wireStep) bool {
				succeeded, listed := job.stepResults()[shown(step.Name)]
				return step.failed() && listed && !succeeded
			})
		})
}

func (w wireJob) stepResults() map[string]bool {
	results := map[string]bool{}
	for _, step := range w.Steps {
		results[shown(step.Name)] = step.Conclusion == "success"
	}
	return results
}

// reportsOf leaves out what an earlier attempt may have uploaded, unless one of the
// failed jobs may have too. For one job, it takes only what that job may have.
func (r *run) reportsOf(ctx context.Context, failed []wireJob) (*TestResults, error) {
	since := slices.MinFunc(failed, func(a, b wireJob) int { return a.StartedAt.Compare(b.StartedAt.Time) }).StartedAt.Time
	return r.testResults(ctx, artifactSearch[Report]{onlyLikely: true, wanted: func(a upload) bool {
		switch {
		case r.RunAttempt == 1 || a.CreatedAt.IsZero() || slices.ContainsFunc(failed, func(job wireJob) bool { return slices.Contains(a.jobs, job.ID) }):
			return true
		case r.oneJob:
			return false
		}
		return !a.mayBeSuperseded && !a.CreatedAt.Before(since)
	}}, report.MaxFailures)
}

func (w wireJob) unread() FailedJob {
	return FailedJob{Job: w.describe(), URL: page(w.HTMLURL), StartedAt: w.StartedAt.Time, CompletedAt: w.CompletedAt.Time, Findings: []classify.Finding{}, Unread: true}
}
