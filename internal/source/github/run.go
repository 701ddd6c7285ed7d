package github

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/ghactions"
	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/digest"
	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/hosts"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/names"
	"github.com/hlx-ci/hlx/internal/report"
	"github.com/hlx-ci/hlx/internal/rerun"
)

// describeWhole returns a run with its jobs, their failures and its earlier attempts.
func (s *Source) describeWhole(repo string, read *ghactions.Failures, known *classify.KnownRules) *ci.Run {
	run := describe(repo, read.Run)
	run.URL, run.Gaps = read.URL, read.Gaps
	run.Jobs = lists.Map(read.AllJobs, describeJob)
	attempts := map[int]*ci.Run{}
	for _, job := range read.ReplacedJobs {
		if attempts[job.Attempt] == nil {
			attempts[job.Attempt] = &ci.Run{
				ID: run.ID, Name: "an earlier attempt", Repo: repo, Attempt: job.Attempt, IsAttempt: true, URL: fmt.Sprint(runPage(s.Client, repo, run.ID), "/attempts/", job.Attempt),
			}
			run.Attempts = append(run.Attempts, attempts[job.Attempt])
		}
		attempts[job.Attempt].Jobs = append(attempts[job.Attempt].Jobs, describeJob(job))
	}
	var failed []*failedJob
	for _, job := range read.Jobs {
		i := slices.IndexFunc(run.Jobs, func(listed *ci.Job) bool { return listed.ID == job.ID })
		run.Jobs[i].Started, run.Jobs[i].Ended = job.StartedAt, job.CompletedAt
		run.Jobs[i].Ambiguous = len(lists.Keep(run.Jobs, func(other *ci.Job) bool { return other.Key == job.Name })) > 1
		run.BaseCommit = cmp.Or(run.BaseCommit, job.BaseSHA)
		failed = append(failed, &failedJob{read: job, steps: read.AllJobs[i].Steps, job: run.Jobs[i], findings: findingsOf(job)})
	}
	reports := matchReports(run, read.Reports, failed, known)
	for _, job := range failed {
		job.addFailures()
	}
	for _, r := range reports {
		r.addTo(run, failed)
	}
	summarize(run, read, len(failed)-run.FoldGates())
	// GitHub runs nothing again until the whole run has ended.
	if run.Result == ci.Failed && read.Run.Status == "completed" && len(failed) > 0 {
		run.RerunCommand = rerun.FailedJobs(hosts.GitHubPages(s.Client.BaseURL()), repo, run.ID)
	}
	return run
}

func describeJob(job ghactions.JobResult) *ci.Job {
	described := &ci.Job{ID: job.ID, Key: job.Name, Result: ResultOf(job.Conclusion)}
	keys := ci.StepKeys{}
	for _, step := range job.Steps {
		part := ci.NewStep(keys.Next(step.Name), ResultOf(step.Conclusion))
		part.Number, described.Parts = step.Number, append(described.Parts, part)
	}
	described.Parts = append(described.Parts, ci.NewStep("", described.Result))
	return described
}

// failedJob is a job that failed, with the findings that no report has replaced.
type failedJob struct {
	read     ghactions.FailedJob
	steps    []ghactions.Step
	job      *ci.Job
	findings []classify.Finding
	inStep   map[stepFinding]*classify.Finding // nil until it is needed
}

type stepFinding struct {
	step      int
	signature string
}

var exitCodeLine = regexp.MustCompile(`^(?:Process completed|The process '.*' failed) with exit code \S+$`)

// findingsOf never lets a failed job go without a word. Where nothing says why, it has one finding with no signature.
func findingsOf(job ghactions.FailedJob) []classify.Finding {
	findings, unexplained := withEachStepsGuess(job), classify.Finding{Category: classify.Unknown, Guessed: true}
	if job.Unread && len(findings) == 1 && slices.ContainsFunc(findings[0].Evidence, exitCodeLine.MatchString) {
		unexplained.Evidence = findings[0].Evidence
	} else if len(findings) > 0 {
		return findings
	}
	if job.Conclusion == "timed_out" {
		unexplained.Category = classify.Timeout
	}
	return []classify.Finding{unexplained}
}

// withEachStepsGuess takes the guesses from each failed step alone, where there are several.
// In the whole log, one step's proven failure displaces another's guess, and a guess may span two steps.
func withEachStepsGuess(job ghactions.FailedJob) []classify.Finding {
	findings := lists.Keep(job.Findings, func(f classify.Finding) bool { return !f.Guessed || len(job.StepFindings) < 2 })
	afterProof, taken := false, map[string]bool{}
	for _, f := range findings {
		taken[f.Signature] = true
	}
	for _, step := range job.FailedSteps {
		for _, f := range job.StepFindings[step.Number] {
			if isAftermath := afterProof && ci.LacksInput(f); f.Guessed && !isAftermath && !taken[f.Signature] {
				findings, taken[f.Signature] = append(findings, f), true
			}
			afterProof = afterProof || !f.Guessed
		}
	}
	return findings
}

// shownBy returns a finding as a step's own output shows it, or nil.
func (j *failedJob) shownBy(step ghactions.Step, f classify.Finding) *classify.Finding {
	if j.inStep == nil {
		j.inStep = map[stepFinding]*classify.Finding{}
		for number, findings := range j.read.StepFindings {
			for i := range slices.Backward(findings) {
				j.inStep[stepFinding{number, findings[i].Signature}] = &findings[i]
			}
		}
	}
	return j.inStep[stepFinding{step.Number, f.Signature}]
}

// stepsOf returns the failed steps in which a finding occurred, or one with no name if none failed.
func (j *failedJob) stepsOf(f classify.Finding) []ghactions.Step {
	failed := j.read.FailedSteps
	showing := lists.Keep(failed, func(s ghactions.Step) bool { return j.shownBy(s, f) != nil })
	if len(showing) > 0 {
		return showing
	}
	named := lists.Keep(failed, func(s ghactions.Step) bool { return s.Name == j.read.StepOf[f.Signature] })
	return slices.Concat(named, failed, []ghactions.Step{{}})[:1]
}

// partOf takes a step with no name for the one that was stopped, or else for the job itself.
func (j *failedJob) partOf(step ghactions.Step) *ci.Part {
	i := slices.IndexFunc(j.steps, func(s ghactions.Step) bool { return s == step || (step.Name == "" && s.Conclusion == "cancelled") })
	if i < 0 {
		i = len(j.steps)
	}
	part := j.job.Parts[i]
	part.Name, part.URL = strings.TrimSuffix(j.read.Name+" / "+step.Name, " / "), j.read.URL
	return part
}

// addFailures gives each finding to its steps. The excerpt goes with the first.
func (j *failedJob) addFailures() {
	printed := digest.Decode(j.read.Digests[0])
	for _, part := range j.job.Parts {
		if part.LogUnread = part.LogUnread && j.read.Unread; part.Result != ci.Passed && part.Result != ci.Skipped {
			part.Digest = printed
			if own := j.read.Digests[part.Number]; own != nil && part.Number > 0 {
				part.Digest = digest.Decode(own)
			}
		}
	}
	for i, f := range j.findings {
		steps := j.stepsOf(f)
		for _, step := range steps {
			own := j.shownBy(step, f)
			if len(steps) > 1 {
				f.Count = own.Count
			}
			failure := ci.StepFailure(cmp.Or(step.Name, j.read.Name), f)
			if f.Signature == "" {
				failure = ci.Declare(f.Category, j.titleWithoutReason(step.Name), "See the gaps, or open the job's page.", f.Evidence...)
			}
			part := j.partOf(step)
			part.Failures = append(part.Failures, failure)
			// Unless the step's own output shows it, it may be another failed step's.
			part.Ambiguous = part.Ambiguous || (len(j.read.FailedSteps) > 1 && own == nil)
		}
		if i == 0 {
			j.partOf(steps[0]).Excerpt = j.read.Excerpt
		}
	}
}

func (j *failedJob) titleWithoutReason(step string) string {
	title := "The step " + step + " failed"
	if step == "" {
		title = "The job failed"
	}
	if j.read.Conclusion == "timed_out" {
		return "The job ran out of time"
	} else if j.read.Unread {
		return title + ", log not read"
	}
	return title
}

// summarize gives the run its result and its wording, and a failure if it failed and no job did.
func summarize(run *ci.Run, read *ghactions.Failures, failedJobs int) {
	w := &run.Wording
	w.Subject = fmt.Sprintf("%s run %d", read.Run.Workflow, read.Run.ID)
	w.Scope = fmt.Sprintf("%d of %s", failedJobs, english.Count(read.TotalJobs, "job"))
	status, conclusion := read.Run.Status, read.Run.Conclusion
	if job := read.Job; job != nil {
		w.Subject, w.Scope = "The job "+job.Name, "the job "+job.Name
		status, conclusion = job.Status, job.Conclusion
	} else if failedJobs == 0 {
		w.Scope = w.Subject
	}
	if len(read.Cancelled) > 0 {
		w.AfterFailures = fmt.Sprintf(" Cancelled before they could finish: %s.", english.Count(len(read.Cancelled), "job"))
	}
	switch run.Unfinished = status != "completed"; {
	case conclusion == "success":
		run.Result, run.Gaps = ci.Passed, nil
		w.NoFailure = w.Subject + " succeeded."
	case run.Unfinished:
		run.Result = ci.Running
		progress := fmt.Sprintf("Nothing has failed yet: %d of %s ended.", read.FinishedJobs, english.Count(read.TotalJobs, "job"))
		w.NoFailure = cmp.Or(read.NoJobs, progress)
		w.AfterFailures += " It is still running."
	case failedJobs > 0:
		run.Result = ci.Failed
	case read.Job == nil && run.Result == ci.Failed:
		failure := ci.Declare(classify.Unknown, "The run failed, and nothing that was read says why",
			"Open the run's page: a job may have been unable to start.")
		if read.NoJobs != "" {
			const next = "Open the run's page for GitHub's message, and fix the workflow file."
			failure = ci.Declare(classify.BuildFailure, "The workflow "+run.Pipeline+" could not start", next, read.NoJobs)
			failure.File = run.PipelineFile
		}
		run.Fail(run.Pipeline, run.URL, failure)
	default:
		run.Result = ci.Cancelled
		w.NoFailure = strings.TrimSpace(fmt.Sprintf("%s ended as %s, and nothing had failed. %s", w.Subject, conclusion, read.NoJobs))
		if len(read.Cancelled) > 0 {
			run.Gaps = append(run.Gaps, "No result, because they were cancelled: "+english.Some(read.Cancelled, 3)+".")
		}
	}
}

// failedReport is a report, with the failures that it adds to the logs.
type failedReport struct {
	read      ghactions.Report
	findings  []classify.Finding
	uploaders []*failedJob // that may have uploaded it
	job       *failedJob   // nil if it is not known
	step      ghactions.Step
}

// matchReports finds the job of each report that adds a failure, and takes
// from that job the findings which say only that tests have failed.
func matchReports(run *ci.Run, read []ghactions.Report, jobs []*failedJob, known *classify.KnownRules) (reports []*failedReport) {
	logs := lists.Map(jobs, func(job *failedJob) []classify.Finding { return job.findings })
	filed := make([]report.Filed, len(read))
	for i, r := range read {
		for _, text := range r.RunErrors {
			filed[i].Findings = append(filed[i].Findings, report.RunErrors(known, text)...)
		}
		for _, test := range r.Failures {
			filed[i].Findings = append(filed[i].Findings, report.Origin{Format: r.Format, Runner: r.Runner}.Test(known, test.Name, test.Message, test.StackTrace))
		}
		for _, id := range r.JobIDs {
			if at := slices.IndexFunc(jobs, func(job *failedJob) bool { return job.read.ID == id }); at >= 0 {
				filed[i].Logs = append(filed[i].Logs, at)
			}
		}
		run.Reports = append(run.Reports, ci.Report{Key: r.Artifact, Result: ci.Failed, Failures: filed[i].Findings, Guessed: true})
	}
	owners := map[int64]*failedJob{} // one artifact is from one job
	for i, surplus := range report.NotInLogs(filed, logs) {
		if slices.Contains(filed[i].Logs, surplus.Log) {
			owners[read[i].ArtifactID] = jobs[surplus.Log]
		}
		if len(surplus.Findings) > 0 {
			uploaders := lists.Map(filed[i].Logs, func(at int) *failedJob { return jobs[at] })
			reports = append(reports, &failedReport{read: read[i], findings: surplus.Findings, uploaders: uploaders})
		}
	}
	steps := map[*failedJob]ghactions.Step{}
	for _, r := range reports {
		r.job = owners[r.read.ArtifactID]
		for i, job := range slices.Concat(r.uploaders, jobs) {
			uploaded := i < len(r.uploaders)
			replaces := func(f classify.Finding) bool { return r.names(f) || (uploaded && (f.Unnamed || r.replaces(f, job))) }
			if first := slices.IndexFunc(job.findings, replaces); first >= 0 && (r.job == nil || r.job == job) {
				r.job = job
				steps[job] = job.stepsOf(job.findings[first])[0]
				job.findings = r.replace(job.findings, replaces)
				if uploaded {
					owners[r.read.ArtifactID] = job
				}
			}
		}
		if r.job != nil {
			r.step = cmp.Or(steps[r.job], r.job.testStep())
		}
	}
	return reports
}

// replace drops the findings for which the report stands. Of tests that a log only counts, those that the report lacks remain.
func (r *failedReport) replace(findings []classify.Finding, isReplaced func(classify.Finding) bool) (kept []classify.Finding) {
	for _, f := range findings {
		if !isReplaced(f) {
			kept = append(kept, f)
		} else if f.Unnamed {
			kept = append(kept, report.StillUnnamed(f, len(r.findings))...)
		}
	}
	return kept
}

// testStep returns the step whose log names a test, or else the first that failed.
func (j *failedJob) testStep() ghactions.Step {
	tests := lists.Keep(j.read.Findings, func(f classify.Finding) bool { return f.Test != "" })
	return j.stepsOf(append(tests, classify.Finding{})[0])[0]
}

// names is true of a finding that gives only a test file, if the report has failures in that file.
func (r *failedReport) names(f classify.Finding) bool {
	isTestFile := f.Test == "" && f.Category == classify.TestFailure && f.File != ""
	return isTestFile && slices.ContainsFunc(r.findings, func(reported classify.Finding) bool {
		return strings.Contains(reported.Test+"\n"+reported.File+"\n"+strings.Join(reported.Evidence, "\n"), names.Base(f.File))
	})
}

var runsTests = regexp.MustCompile(`(?i:(?:^|[^a-z])(?:(?:py|unit|vi|c|nex|go|doc|vs)?test(?:s|ing)?|` +
	`specs?|suites?|e2e|jest|rspec|playwright)(?:$|[^a-z]))|[a-z]Tests?\b`)

// replaces is true of a finding that says less than a report of the job's own.
func (r *failedReport) replaces(f classify.Finding, job *failedJob) bool {
	switch {
	case f.Test != "":
		return false
	case f.Category == classify.TestFailure:
		return f.Guessed
	case f.Category != classify.Unknown || !f.Guessed:
		return false
	}
	isOnlyAccount := ci.IsSilent(f) && !job.read.Unread && len(r.uploaders) == 1
	return isOnlyAccount || runsTests.MatchString(cmp.Or(job.stepsOf(f)[0].Name, job.read.Name))
}

// addTo puts a report of no known job in the likeliest one, since history needs a job to look in.
func (r *failedReport) addTo(run *ci.Run, jobs []*failedJob) {
	part := &ci.Part{Kind: ci.Reported, Result: ci.Failed, Failures: ci.Failures(r.findings...), Report: ci.ReportRef{Key: r.read.Artifact}}
	part.Name, part.URL = r.read.Artifact+" / "+r.read.File, run.URL
	if len(jobs) == 0 {
		run.Add(part)
		return
	}
	job := cmp.Or(r.job, slices.Concat(r.uploaders, jobs)[0])
	step := job.partOf(cmp.Or(r.step, job.testStep()))
	part.Key = step.Key
	part.Ambiguous = r.job == nil && cmp.Or(len(r.uploaders), len(jobs)) > 1
	if r.job != nil {
		part.Name, part.URL = step.Name, step.URL
	}
	job.job.Parts = append(job.job.Parts, part)
}
