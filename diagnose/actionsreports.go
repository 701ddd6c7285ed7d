package diagnose

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/ghactions"
	"github.com/hlx-ci/hlx/internal/report"
)

// redReport is a report, with the failures that it adds to the logs.
type redReport struct {
	ghactions.Report
	findings []classify.Finding
	// uploaders are the failed jobs that may have uploaded it, by index.
	uploaders []int
	job       *redJob // nil if it is not known
	step      string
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

// matchReports finds the job of each report that adds a failure, and takes
// from that job the findings which say only that tests have failed.
func (a *actionsRun) matchReports(jobs []*redJob) []*redReport {
	var logs [][]classify.Finding
	for _, job := range jobs {
		logs = append(logs, job.findings)
	}
	var reports []*redReport
	var filed []report.Filed
	for _, r := range a.Reports {
		red := &redReport{Report: r}
		for _, id := range r.JobIDs {
			if at := slices.IndexFunc(jobs, func(job *redJob) bool { return job.ID == id }); at >= 0 {
				red.uploaders = append(red.uploaders, at)
			}
		}
		reports, filed = append(reports, red), append(filed, report.Filed{Findings: reportFindings(r, a.known()), Logs: red.uploaders})
	}
	// One artifact is from one job.
	owners := map[int64]*redJob{}
	for i, surplus := range report.NotInLogs(filed, logs) {
		r := reports[i]
		if r.findings = surplus.Findings; slices.Contains(r.uploaders, surplus.Log) {
			owners[r.ArtifactID] = jobs[surplus.Log]
		}
	}
	reports = slices.DeleteFunc(reports, func(r *redReport) bool { return len(r.findings) == 0 })
	steps := map[*redJob]string{}
	for _, r := range reports {
		r.job = owners[r.ArtifactID]
		for _, at := range slices.Concat(r.uploaders, r.namedBy(jobs)) {
			job, uploaded := jobs[at], slices.Contains(r.uploaders, at)
			replaces := func(f classify.Finding) bool { return r.names(f) || (uploaded && r.replaces(f, job)) }
			if first := slices.IndexFunc(job.findings, replaces); first >= 0 && (r.job == nil || r.job == job) {
				r.job, steps[job] = job, job.stepOf(job.findings[first])
				if job.findings = slices.DeleteFunc(job.findings, replaces); uploaded {
					owners[r.ArtifactID] = job
				}
			}
		}
		if r.job != nil {
			r.step = cmp.Or(steps[r.job], r.job.testStep())
		}
	}
	return reports
}

// testStep returns the step whose log names a test, or else the first that failed.
func (j *redJob) testStep() string {
	if at := slices.IndexFunc(j.Findings, func(f classify.Finding) bool { return f.Test != "" }); at >= 0 {
		return j.stepOf(j.Findings[at])
	}
	return j.stepOf(classify.Finding{})
}

// names is true of a finding that gives only a test file, if the report has failures in that file.
func (r *redReport) names(f classify.Finding) bool {
	file := path.Base(strings.ReplaceAll(f.File, `\`, "/"))
	return f.Test == "" && f.Category == classify.TestFailure && f.File != "" && slices.ContainsFunc(r.findings, func(reported classify.Finding) bool {
		return strings.Contains(reported.Test+"\n"+reported.File+"\n"+strings.Join(reported.Evidence, "\n"), file)
	})
}

func (r *redReport) namedBy(jobs []*redJob) (indexes []int) {
	for i, job := range jobs {
		if slices.ContainsFunc(job.findings, r.names) {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

var runsTests = regexp.MustCompile(`(?i:(?:^|[^a-z])(?:(?:py|unit|vi|c|nex|go|doc|vs)?test(?:s|ing)?|specs?|suites?|e2e|jest|rspec|playwright)(?:$|[^a-z]))|[a-z]Tests?\b`)

// replaces is true of a finding that says less than a report of the job's own.
func (r *redReport) replaces(f classify.Finding, job *redJob) bool {
	switch {
	case f.Test != "":
		return false
	case f.Category == classify.TestFailure:
		return f.File == "" || !isProven(f)
	}
	return f.Category == classify.Unknown && !isProven(f) &&
		(runsTests.MatchString(cmp.Or(job.stepOf(f), job.Name)) || (isSilent(f) && !job.Unread && len(r.uploaders) == 1))
}

func (a *actionsRun) addReport(r *redReport, jobs []*redJob) {
	at, place := site{pipeline: a, sharesLeg: true}, Place{Name: r.Artifact + " / " + r.File, URL: a.URL}
	switch {
	case r.job != nil:
		at, place = a.siteOf(r.job.FailedJob), r.job.place(r.step)
	case len(r.uploaders) > 0:
		at = a.siteOf(jobs[r.uploaders[0]].FailedJob)
		at.sharesLeg = at.sharesLeg || len(r.uploaders) > 1
	case len(jobs) > 0:
		// History needs some job to look in.
		at.leg, at.sharesLeg = jobs[0].Name, len(jobs) > 1
	}
	at.testRun = r.Artifact
	a.addAt(at, place, r.findings, nil)
}
