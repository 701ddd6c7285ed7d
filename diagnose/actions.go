package diagnose

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/ghactions"
	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/parallel"
)

// actionsRun is what is known of a GitHub Actions run, or of one of its jobs.
type actionsRun struct {
	*ghactions.Failures
	*inquiry
	grouping
	repo    string
	known   func() *classify.KnownRules
	failing int      // jobs with a cause of their own
	gates   []string // jobs with none

	defaults memo[string, string]          // the default branch
	similar  memo[string, []ghactions.Run] // by branch, or "" for this commit
}

func (q *inquiry) diagnoseActions(ctx context.Context, target string) (*Diagnosis, error) {
	a, err := q.readActions(ctx, target, true)
	if err != nil {
		return nil, err
	}
	if len(a.groups) > 0 {
		a.Gaps = append(a.Gaps, q.attribute(ctx, &a.grouping, a.findChange(ctx))...)
	}
	return a.diagnosis(), ctx.Err()
}

func (q *inquiry) readActions(ctx context.Context, target string, lookAhead bool) (*actionsRun, error) {
	ref, err := ghactions.ParseRef(target)
	if err != nil {
		return nil, err
	}
	a := &actionsRun{inquiry: q, repo: ref.Repo}
	a.known = sync.OnceValue(func() *classify.KnownRules { return q.knownRules(ctx, ref.Repo) })
	opts := &ghactions.FailuresOptions{Reports: true, SkipIfPassed: true, Known: a.known, Progress: q.countLog}
	if lookAhead {
		opts.Meanwhile = func(run ghactions.Run) { a.lookAhead(ctx, run) }
	}
	if ctxErr := parallel.Do(ctx,
		func() { a.known() },
		func() { a.Failures, err = q.github.Failures(ctx, target, 0, opts) },
	); ctxErr != nil || err != nil {
		return nil, cmp.Or(ctxErr, err)
	}
	a.join()
	return a, nil
}

// lookAhead fetches what the verdicts will need. Whoever asks for it later gets any error.
func (a *actionsRun) lookAhead(ctx context.Context, run ghactions.Run) {
	var branch string
	if strings.HasPrefix(run.Event, "pull_request") {
		if pulls, _ := a.pullsOf(ctx, a.repo, run.SHA); len(pulls) > 0 {
			branch = pulls[0].BaseBranch
		}
	}
	if !a.NoHistory {
		_ = parallel.Do(ctx, func() { _, _, _ = a.runsOnBranch(ctx, run, branch) }, func() { _, _ = a.runsLike(ctx, run, "") })
	}
}

// findChange looks up the pull request of a run that was named on its own.
func (a *actionsRun) findChange(ctx context.Context) change {
	if a.Job != nil {
		// Without its run, a job has no workflow to be compared in.
		if details, err := a.github.Run(ctx, a.repo, a.Run.ID); err == nil {
			a.Run = details.Run
		} else {
			a.NoHistory, a.Gaps = true, append(a.Gaps, fmt.Sprintf("The job's run could not be read: %v.", err))
		}
	}
	if !strings.HasPrefix(a.Run.Event, "pull_request") {
		return change{}
	}
	pulls, err := a.pullsOf(ctx, a.repo, a.Run.SHA)
	if err != nil && !errors.Is(err, ErrNotFound) {
		a.landed, a.Gaps = true, append(a.Gaps, fmt.Sprintf("The run's pull request could not be found: %v.", err))
	}
	if len(pulls) == 0 {
		return change{}
	}
	a.baseBranch, a.landed = pulls[0].BaseBranch, !pulls[0].Open
	return change{a.repo, pulls[0].Number}
}

func (a *actionsRun) siteOf(job ghactions.FailedJob) site {
	shares := slices.Contains(a.Passed, job.Name) || slices.ContainsFunc(a.Jobs, func(other ghactions.FailedJob) bool { return other.Name == job.Name && other.ID != job.ID })
	at := site{pipeline: a, leg: job.Name, sharesLeg: shares}
	if len(job.FailedSteps) > 0 {
		at.step = job.FailedSteps[0].Name
	}
	return at
}

func (a *actionsRun) join() {
	if a.NoJobs != "" && a.failed() {
		finding := a.declare(classify.BuildFailure, "The workflow "+a.Run.Workflow+" could not start", remark{next: "Open the run's page for GitHub's message, and fix the workflow file."})
		finding.Evidence = []string{a.NoJobs}
		a.add(Place{Name: a.Run.Workflow, URL: a.URL}, []classify.Finding{finding}, nil)
	}
	var jobs []*redJob
	for _, job := range a.Jobs {
		if a.isGate(job) {
			a.gates = append(a.gates, job.Name)
		} else {
			jobs = append(jobs, &redJob{FailedJob: job, findings: a.findingsOf(job)})
		}
	}
	a.failing = len(jobs)
	reports := a.matchReports(jobs)
	for _, job := range jobs {
		a.addJob(job)
	}
	for _, r := range reports {
		a.addReport(r, jobs)
	}
	if len(a.groups) == 0 && a.failed() {
		finding := a.declare(classify.Unknown, "The run failed, and nothing that was read says why", remark{next: "Open the run's page: a job may have been unable to start."})
		a.add(Place{Name: a.Run.Workflow, URL: a.URL}, []classify.Finding{finding}, nil)
	}
}

func (a *actionsRun) failed() bool {
	return a.Job == nil && isRed(a.Run.Conclusion)
}

// redJob is a failed job, with the findings that no report has replaced.
type redJob struct {
	ghactions.FailedJob
	findings []classify.Finding
}

// stepOf returns the step in which a finding occurred, or "".
func (j *redJob) stepOf(f classify.Finding) string {
	if len(j.FailedSteps) == 0 {
		return ""
	}
	return cmp.Or(j.StepOf[f.Signature], j.FailedSteps[0].Name)
}

func (j *redJob) place(step string) Place {
	if step == "" {
		return Place{Name: j.Name, URL: j.URL}
	}
	return Place{Name: j.Name + " / " + step, URL: j.URL}
}

// addJob makes a place of each failed step. The excerpt goes with the first.
func (a *actionsRun) addJob(job *redJob) {
	excerpt := job.Excerpt
	if len(job.findings) > 0 && isSelfContained(job.findings[0]) {
		excerpt = nil
	}
	var steps []string
	byStep := map[string][]classify.Finding{}
	for _, f := range job.findings {
		step := job.stepOf(f)
		if byStep[step] == nil {
			steps = append(steps, step)
		}
		// With no output to go by, only the step tells one failure from another.
		if isSilent(f) && !a.remarks[f.Signature].declared {
			named := a.declare(f.Category, cmp.Or(step, job.Name)+" failed, with no output that says why", remark{next: "Open the job's page, and read the step's script."})
			f.Title, f.Signature = named.Title, named.Signature
		}
		byStep[step] = append(byStep[step], f)
	}
	for _, step := range steps {
		a.addAt(a.siteOf(job.FailedJob), job.place(step), byStep[step], excerpt)
		excerpt = nil
	}
}

func isSilent(f classify.Finding) bool { return f.Category == classify.Unknown && len(f.Evidence) == 0 }

// findingsOf never lets a failed job go without a word. With no log, all that is known is which step failed.
func (a *actionsRun) findingsOf(job ghactions.FailedJob) []classify.Finding {
	onlyExitCode := job.Unread && len(job.Findings) == 1 && job.Findings[0].Category == classify.Unknown && strings.HasPrefix(job.Findings[0].Title, "Exit code")
	if len(job.Findings) > 0 && !onlyExitCode {
		return slices.Clone(job.Findings)
	}
	category, title := classify.Unknown, "The job failed"
	if len(job.FailedSteps) > 0 {
		title = "The step " + job.FailedSteps[0].Name + " failed"
	}
	if job.Conclusion == "timed_out" {
		category, title = classify.Timeout, "The job ran out of time"
	} else if job.Unread {
		title += ", log not read"
	}
	finding := a.declare(category, title, remark{next: "See the gaps, or open the job's page."})
	if finding.Guessed = true; onlyExitCode {
		finding.Evidence = job.Findings[0].Evidence
	}
	return []classify.Finding{finding}
}

func (a *actionsRun) diagnosis() *Diagnosis {
	d := &Diagnosis{Target: a.URL, Causes: a.causes(), Gaps: a.Gaps}
	name, status, conclusion := fmt.Sprintf("%s run %d", a.Run.Workflow, a.Run.ID), a.Run.Status, a.Run.Conclusion
	where := fmt.Sprintf("%d of %s", a.failing, english.Count(a.TotalJobs, "job"))
	if a.Job != nil {
		name, status, conclusion = "The job "+a.Job.Name, a.Job.Status, a.Job.Conclusion
		where = "the job " + a.Job.Name
	} else if a.failing == 0 {
		where = name
	}
	switch d.Running = status != "completed"; {
	case len(d.Causes) > 0:
		d.Status, d.Summary = Failed, summarize(&a.grouping, d.Causes, where)
		if len(a.Cancelled) > 0 {
			d.Summary += fmt.Sprintf(" Cancelled before they could finish: %s.", english.Count(len(a.Cancelled), "job"))
		}
		if len(a.gates) > 0 {
			d.Notes = append(d.Notes, "Taken to have failed only because another job did: "+english.Some(a.gates, 3)+".")
		}
		if status != "completed" {
			d.Summary += " It is still running."
		}
	case conclusion == "success":
		d.Status, d.Summary = Passed, name+" succeeded."
	case status != "completed" && a.NoJobs != "":
		d.Status, d.Summary = Running, a.NoJobs
	case status != "completed":
		d.Status, d.Summary = Running, fmt.Sprintf("Nothing has failed yet: %d of %s ended.", a.FinishedJobs, english.Count(a.TotalJobs, "job"))
	default:
		d.Status, d.Summary = Unknown, strings.TrimSpace(fmt.Sprintf("%s ended as %s, and nothing had failed. %s", name, conclusion, a.NoJobs))
		if len(a.Cancelled) > 0 {
			d.Gaps = append(d.Gaps, "No result, because they were cancelled: "+english.Some(a.Cancelled, 3)+".")
		}
	}
	return d
}
