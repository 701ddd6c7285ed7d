package ghactions

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/logtext"
	"github.com/hlx-ci/hlx/internal/parallel"
)

const (
	maxFailedJobsRead = 100
	// Each costs a request, only to learn that it did not time out.
	maxCancelledJobsRead = 30
)

// FailuresOptions adjusts [Client.Failures].
type FailuresOptions struct {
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
	// Cancelled names the jobs that were stopped from outside, as fail-fast does.
	Cancelled []string `json:"cancelled,omitempty"`
	Gaps      []string `json:"gaps,omitempty"` // what could not be read

	URL string `json:"url"` // of the run or the job
}

// FailedJob is a job that failed or ran out of time, with its distinct failures, the main one first.
type FailedJob struct {
	Job
	URL         string             `json:"url"`
	StartedAt   time.Time          `json:"started_at,omitzero"`
	CompletedAt time.Time          `json:"completed_at,omitzero"`
	Findings    []classify.Finding `json:"findings"` // empty if nothing says why
	// Excerpt is the lines of its failed steps that best explain them, in about
	// 4 kB. Their numbers count only the lines of those steps.
	Excerpt []classify.Line `json:"excerpt,omitempty"`
	// Unread is true if the findings rest on annotations, without the log.
	Unread bool `json:"unread,omitempty"`
}

// Failures reads the failed steps of each failed job, and its annotations where
// the log does not explain it. With the URL of a job and no id, it reads only
// that job. The diagnose package builds on it.
func (c *Client) Failures(ctx context.Context, repo string, id int64, opts *FailuresOptions) (*Failures, error) {
	r, failures, jobs, err := c.findJobs(ctx, repo, id)
	if err != nil {
		return nil, err
	}
	var failed, cancelled []wireJob
	for _, job := range jobs {
		if failures.TotalJobs++; job.completed() {
			failures.FinishedJobs++
		}
		switch {
		case failures.Run.Conclusion == "success": // a job that may fail
		case job.failed(), job.Conclusion != "success" && slices.ContainsFunc(job.Steps, wireStep.failed):
			failed = append(failed, job)
		case job.Conclusion == "cancelled":
			cancelled = append(cancelled, job)
		}
	}
	// A job that hit its time limit is among those that ran longest.
	slices.SortStableFunc(cancelled, func(a, b wireJob) int {
		return cmp.Compare(b.CompletedAt.Sub(b.StartedAt.Time), a.CompletedAt.Sub(a.StartedAt.Time))
	})
	reader := &jobReader{repository: r}
	read := slices.Concat(failed[:min(len(failed), maxFailedJobsRead)], cancelled[:min(len(cancelled), maxCancelledJobsRead)])
	outcomes, err := parallel.Map(ctx, read, requestsAtOnce, cmp.Or(opts, &FailuresOptions{}).Progress, func(job wireJob) (examined, error) {
		return reader.examine(ctx, job), nil
	})
	if err != nil {
		return nil, err
	}
	for _, outcome := range outcomes {
		if job := outcome.Value; job.onlyCancelled {
			failures.Cancelled = append(failures.Cancelled, job.Name)
		} else {
			failures.Jobs = append(failures.Jobs, job.FailedJob)
		}
		for _, gap := range outcome.Value.gaps {
			if !slices.Contains(failures.Gaps, gap) {
				failures.Gaps = append(failures.Gaps, gap)
			}
		}
	}
	failures.Gaps = english.FewGaps(failures.Gaps)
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

func (c *Client) findJobs(ctx context.Context, repo string, id int64) (*repository, *Failures, []wireJob, error) {
	if ref, _ := ParseRef(repo); id != 0 || ref.Job == 0 {
		run, err := c.openRun(ctx, repo, id)
		if err != nil {
			return nil, nil, nil, err
		}
		return run.repo, &Failures{Run: run.describe(), URL: page(run.HTMLURL), NoJobs: run.whyNoJobs(), Jobs: []FailedJob{}}, run.jobs, nil
	}
	r, err := c.open(ctx, repo)
	if err != nil {
		return nil, nil, nil, err
	}
	job, err := r.fetchJob(ctx, r.Job)
	return r, &Failures{Run: Run{ID: job.RunID}, URL: page(job.HTMLURL), Job: new(job.describe()), Jobs: []FailedJob{}}, []wireJob{job}, err
}

func (w wireJob) unread() FailedJob {
	return FailedJob{Job: w.describe(), URL: page(w.HTMLURL), StartedAt: w.StartedAt.Time, CompletedAt: w.CompletedAt.Time, Findings: []classify.Finding{}, Unread: true}
}

type examined struct {
	FailedJob
	onlyCancelled bool
	gaps          []string
}

// jobReader reads the jobs of one run.
type jobReader struct {
	*repository
	// logsRefused spares an anonymous caller's small quota.
	logsRefused atomic.Bool
}

func isProven(f classify.Finding) bool { return !f.Guessed }

func (r *jobReader) examine(ctx context.Context, job wireJob) examined {
	e := examined{FailedJob: job.unread()}
	var annotations []wireAnnotation
	annotate := func(loss string) {
		var err error
		if annotations, err = r.failureAnnotations(ctx, job); errors.Is(err, ErrUnauthorized) {
			e.gaps = append(e.gaps, "The token may not read annotations, which takes the Checks permission, so "+loss+".")
		} else if err != nil {
			e.gaps = append(e.gaps, fmt.Sprintf("The annotations of %s could not be read: %v.", e.Name, err))
		}
	}
	stepFailed := slices.ContainsFunc(job.Steps, wireStep.failed)
	if job.Conclusion == "cancelled" {
		if annotate("a job that ran out of time looks only cancelled"); !stepFailed && !slices.ContainsFunc(annotations, wireAnnotation.endsJob) {
			e.onlyCancelled = true
			return e
		}
	}
	r.readLog(ctx, job, &e)
	if job.Conclusion != "cancelled" && (!stepFailed || !slices.ContainsFunc(e.Findings, isProven)) {
		annotate("only logs were weighed")
	}

	annotated := findingsOf(annotations)
	ending := findingsOf(slices.DeleteFunc(annotations, func(a wireAnnotation) bool { return !a.endsJob() }))
	switch {
	case len(ending) > 0:
		// The log of such a job only stops, or says that it was cancelled.
		e.Findings = append(ending[:1], slices.DeleteFunc(e.Findings, func(f classify.Finding) bool {
			return f.Guessed || f.Category == classify.Timeout || f.Signature == ending[0].Signature
		})...)
	case len(e.Findings) == 0:
		e.Findings = append(e.Findings, annotated...)
	}
	return e
}

func (r *jobReader) readLog(ctx context.Context, job wireJob, e *examined) {
	var result *classify.Result
	var err error
	switch {
	case r.searchDisabled:
		e.gaps = append(e.gaps, "No log was read, since HLX_DISABLE_FILE_SEARCH is set: only annotations were weighed.")
		return
	case r.logsRefused.Load():
		err = errLogsNeedToken
	default:
		result, err = r.classifyFailedSteps(ctx, job)
	}
	switch {
	case err == errLogsNeedToken:
		r.logsRefused.Store(true)
		e.gaps = append(e.gaps, "Logs need a token, even in a public repository, so only annotations were weighed. "+signInRemedy+".")
	case errors.Is(err, ErrNotFound):
		e.gaps = append(e.gaps, strings.ToUpper(err.Error()[:1])+err.Error()[1:]+".")
	case err != nil:
		e.gaps = append(e.gaps, fmt.Sprintf("The log of the job %s could not be read: %v.", e.Name, err))
	default:
		e.Findings, e.Excerpt, e.Unread = append(e.Findings, result.Findings...), result.Lines, false
		if result.OmittedFindings > 0 {
			e.gaps = append(e.gaps, fmt.Sprintf("The log of the job %s has %s: search it.", e.Name, english.Count(result.OmittedFindings, "more failure")))
		}
	}
}

// classifyFailedSteps leaves the other steps out, since one that may fail prints errors too.
func (r *repository) classifyFailedSteps(ctx context.Context, job wireJob) (*classify.Result, error) {
	wanted := wireStep.failed
	if !slices.ContainsFunc(job.Steps, wanted) {
		wanted = func(s wireStep) bool { return s.Conclusion == "cancelled" || !s.completed() }
	}
	if !slices.ContainsFunc(job.Steps, wanted) {
		return r.classifyLog(ctx, job, nil)
	}
	split := newSplitter(job.Steps)
	var errorInside, errorOutside bool
	result, err := r.classifyLog(ctx, job, func(line []byte) bool {
		inside := split.belongs(line, wanted)
		if _, text := cutStamp(line); bytes.HasPrefix(text, []byte("##[error]")) {
			errorInside, errorOutside = errorInside || inside, errorOutside || !inside
		}
		return inside
	})
	// A failed step ends with an error. Without one, the steps were not found.
	if err == nil && !errorInside && (result.TotalLines == 0 || (errorOutside && slices.ContainsFunc(job.Steps, wireStep.failed))) {
		return r.classifyLog(ctx, job, nil)
	}
	return result, err
}

func (r *repository) classifyLog(ctx context.Context, job wireJob, keep func(line []byte) bool) (*classify.Result, error) {
	log, err := r.openLog(ctx, job)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	// A step opens with a group that repeats its script and environment, which is no output of it.
	var scripts [][2]int
	number, opened := 0, 0
	kept := logtext.Filter(ctx, log, func(line []byte) bool {
		if keep != nil && !keep(line) {
			return false
		}
		number++
		switch _, text := cutStamp(line); {
		case openerOf(text) == runOpener:
			opened = number
		case opened > 0 && bytes.HasPrefix(text, []byte("##[")):
			if bytes.HasPrefix(text, []byte("##[endgroup]")) {
				scripts = append(scripts, [2]int{opened, number})
			}
			opened = 0
		}
		return true
	})
	defer kept.Close()
	result, err := classify.Log(ctx, kept, nil)
	if err != nil {
		return nil, err
	}
	result.Lines = slices.DeleteFunc(result.Lines, func(l classify.Line) bool {
		return slices.ContainsFunc(scripts, func(script [2]int) bool { return script[0] <= l.LineNumber && l.LineNumber <= script[1] })
	})
	return result, nil
}
