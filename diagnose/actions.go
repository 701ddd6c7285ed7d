package diagnose

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/ghactions"
	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/parallel"
	"github.com/hlx-ci/hlx/internal/report"
)

// actionsRun is what is known of a GitHub Actions run, or of one of its jobs.
type actionsRun struct {
	*ghactions.Failures
	*inquiry
	grouping
	repo    string
	known   func() *classify.KnownRules
	failing int // jobs with a cause of their own
}

func (q *inquiry) diagnoseActions(ctx context.Context, target string) (*Diagnosis, error) {
	a, err := q.readActions(ctx, target)
	if err != nil {
		return nil, err
	}
	if len(a.groups) > 0 {
		a.Gaps = append(a.Gaps, q.attribute(ctx, &a.grouping, a.findChange(ctx))...)
	}
	return a.diagnosis(), ctx.Err()
}

func (q *inquiry) readActions(ctx context.Context, target string) (*actionsRun, error) {
	ref, err := ghactions.ParseRef(target)
	if err != nil {
		return nil, err
	}
	a := &actionsRun{inquiry: q, repo: ref.Repo}
	a.known = sync.OnceValue(func() *classify.KnownRules { return q.knownRules(ctx, ref.Repo) })
	if ctxErr := parallel.Do(ctx,
		func() { a.known() },
		func() {
			a.Failures, err = q.github.Failures(ctx, target, 0, &ghactions.FailuresOptions{Reports: true, Known: a.known, Progress: q.countLog})
		},
	); ctxErr != nil || err != nil {
		return nil, cmp.Or(ctxErr, err)
	}
	a.join()
	return a, nil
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
	pulls, err := a.github.PullRequests(ctx, a.repo, a.Run.SHA)
	if err != nil && !errors.Is(err, ErrNotFound) {
		a.Gaps = append(a.Gaps, fmt.Sprintf("The run's pull request could not be found: %v.", err))
	}
	if len(pulls) == 0 {
		return change{}
	}
	a.baseBranch, a.landed = pulls[0].BaseBranch, !pulls[0].Open
	return change{a.repo, pulls[0].Number}
}

func (a *actionsRun) siteOf(job ghactions.FailedJob) site {
	shares := slices.Contains(a.Passed, job.Name) || slices.ContainsFunc(a.Jobs, func(other ghactions.FailedJob) bool { return other.Name == job.Name && other.ID != job.ID })
	return site{pipeline: a, leg: job.Name, sharesLeg: shares}
}

func reportFindings(r ghactions.Report, known *classify.KnownRules) []classify.Finding {
	var findings []classify.Finding
	for _, text := range r.RunErrors {
		findings = append(findings, report.RunError(known, text))
	}
	for _, test := range r.Failures {
		findings = append(findings, report.Test(known, test.Name, test.Message, test.StackTrace))
	}
	return findings
}

func (a *actionsRun) join() {
	if a.NoJobs != "" && a.failed() {
		finding := a.declare(classify.BuildFailure, "The workflow "+a.Run.Workflow+" could not start", remark{next: "Open the run's page for GitHub's message, and fix the workflow file."})
		finding.Evidence = []string{a.NoJobs}
		a.add(Place{Name: a.Run.Workflow, URL: a.URL}, []classify.Finding{finding}, nil)
	}
	var logged []classify.Finding
	for _, job := range a.Jobs {
		logged = append(logged, job.Findings...)
	}
	reportsFail := slices.ContainsFunc(a.Reports, func(r ghactions.Report) bool { return len(r.Failures)+len(r.RunErrors) > 0 })
	for _, job := range a.Jobs {
		if a.isGate(job) {
			continue
		}
		a.failing++
		findings := a.findingsOf(job)
		if reportsFail {
			findings = slices.DeleteFunc(findings, func(f classify.Finding) bool {
				return f.Test == "" && (f.Category == classify.TestFailure || (f.Category == classify.Unknown && !isProven(f) && runsTests(job)))
			})
		}
		if len(findings) > 0 && isSelfContained(findings[0]) {
			job.Excerpt = nil
		}
		a.addAt(a.siteOf(job), Place{Name: placeName(job), URL: job.URL}, findings, job.Excerpt)
	}
	for _, r := range a.Reports {
		// Its job is known only if just one has failed.
		at := site{pipeline: a, testRun: r.Artifact, sharesLeg: len(a.Jobs) != 1}
		if len(a.Jobs) > 0 {
			at.leg = a.Jobs[0].Name
		}
		a.addAt(at, Place{Name: r.Artifact + " / " + r.File, URL: a.URL}, report.NotInLogs(reportFindings(r, a.known()), logged), nil)
	}
	if len(a.groups) == 0 && a.failed() {
		finding := a.declare(classify.Unknown, "The run failed, and nothing that was read says why", remark{next: "Open the run's page: a job may have been unable to start."})
		a.add(Place{Name: a.Run.Workflow, URL: a.URL}, []classify.Finding{finding}, nil)
	}
}

func (a *actionsRun) failed() bool {
	return a.Job == nil && isRed(a.Run.Conclusion)
}

func placeName(job ghactions.FailedJob) string {
	if len(job.FailedSteps) == 0 {
		return job.Name
	}
	return job.Name + " / " + job.FailedSteps[0].Name
}

func runsTests(job ghactions.FailedJob) bool {
	name := job.Name
	if len(job.FailedSteps) > 0 {
		name = job.FailedSteps[0].Name
	}
	return strings.Contains(strings.ToLower(name), "test")
}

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

var gateName = regexp.MustCompile(`(?i)\b(?:all|alls|gate|required|status|results?|success|green|passed|conclusion|summary)\b`)

// isGate knows the short job that many workflows end with, which fails only because another has.
func (a *actionsRun) isGate(job ghactions.FailedJob) bool {
	return gateName.MatchString(strings.ReplaceAll(job.Name, "_", " ")) && job.CompletedAt.Sub(job.StartedAt) <= 30*time.Second &&
		!slices.ContainsFunc(job.Findings, func(f classify.Finding) bool { return isProven(f) || f.Category == classify.InfrastructureError }) &&
		slices.ContainsFunc(a.Jobs, func(other ghactions.FailedJob) bool {
			return other.StartedAt.Before(job.StartedAt) && !other.CompletedAt.IsZero() && !other.CompletedAt.After(job.StartedAt)
		})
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
