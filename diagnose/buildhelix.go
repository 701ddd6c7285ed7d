package diagnose

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/azdo"
	"github.com/hlx-ci/hlx/helix"
	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/parallel"
)

const (
	maxListedJobs = 2000
	// Each of these costs a request more.
	maxMentionedJobs = 200
)

// helixJob is a Helix job of a build.
type helixJob struct {
	helix.Job
	leg *azdo.Record // that sent it; nil if unknown
	// outdated is true if its leg has since been run again.
	outdated bool
	failures *helix.Failures // nil if it is outdated or could not be read
}

func (j *helixJob) legName() string {
	return cmp.Or(cmp.Or(j.leg, &azdo.Record{}).Name, j.Properties["System.JobDisplayName"], j.Properties["System.PhaseName"], j.QueueID)
}

func (j *helixJob) superseded(item string) bool {
	return j.outdated || (j.failures != nil && slices.Contains(j.failures.Superseded, item))
}

// helixSource is how the Helix SDK labels a build's jobs.
func helixSource(b azdo.Build) string {
	kind := "ci"
	if b.Reason == "pullRequest" {
		kind = "pr"
	} else if strings.EqualFold(b.Project, "internal") {
		kind = "official"
	}
	return strings.Join([]string{kind, b.Project, b.Repository, b.SourceBranch}, "/")
}

func namesHelix(r azdo.Record) bool { return strings.Contains(strings.ToLower(r.Name), "helix") }

// usesHelix keeps the names of other people's repositories from being sent to Helix.
func (b *build) usesHelix() bool {
	if len(b.records) == 0 && b.timelineErr == nil {
		return false
	}
	return strings.HasPrefix(b.Build.Org, "dnceng") || slices.ContainsFunc(b.records, namesHelix) || len(b.mentionedJobs()) > 0
}

// listHelixJobs finds passed and running jobs too, which nothing in the build may mention.
func (b *build) listHelixJobs(ctx context.Context, usesHelix bool) {
	if b.searched || !usesHelix {
		return
	}
	b.searched = true
	jobs, err := b.askHelix(ctx)
	if err != nil {
		b.gap(fmt.Sprintf("The build's Helix jobs could not be listed: %v.", err))
		return
	}
	if b.listed = jobs.Results; jobs.Truncated {
		b.gap(fmt.Sprintf("Only the latest %d Helix jobs were read.", maxListedJobs))
	}
	slices.Reverse(b.listed)
}

func (b *build) askHelix(ctx context.Context) (*helix.List[helix.Job], error) {
	opts := &helix.JobsOptions{Source: helixSource(b.Build), Properties: map[string]string{"BuildId": fmt.Sprint(b.Build.ID)}, MaxResults: maxListedJobs}
	if b.Build.Completed() {
		opts.NoneAfter = b.Build.FinishTime
	}
	return b.helix.Jobs(ctx, opts)
}

// mentionedJobs returns the ids that steps name, each once.
func (b *build) mentionedJobs() []string {
	var ids []string
	for _, s := range slices.Concat(b.steps, b.senders) {
		for _, m := range s.mentions {
			ids = append(ids, m.Job)
		}
	}
	return distinct(ids)
}

func distinct(texts []string) []string {
	seen := map[string]bool{"": true}
	return slices.DeleteFunc(texts, func(text string) bool {
		repeated := seen[text]
		seen[text] = true
		return repeated
	})
}

var sendsTests = regexp.MustCompile(`(?i)helix|^\W*run\b.*\btests\b`)

// readSenders looks in the logs of steps that did not fail, for a pipeline that sets its own source.
func (b *build) readSenders(ctx context.Context) {
	var senders []*step
	for i, r := range b.records {
		if r.Type == "Task" && !r.Failed() && sendsTests.MatchString(r.Name) {
			senders = append(senders, &step{Record: &b.records[i]})
		}
	}
	b.readLogs(ctx, senders)
	b.senders = append(b.senders, senders...)
}

func (b *build) readHelix(ctx context.Context, consoles bool) error {
	b.listHelixJobs(ctx, b.usesHelix()) // a log may have shown only now that the build uses Helix
	if len(b.listed) == 0 && (slices.ContainsFunc(b.records, namesHelix) || len(b.mentionedJobs()) > 0) {
		b.readSenders(ctx)
	}
	b.jobsByID = map[string]*helixJob{}
	for _, job := range slices.Concat(b.listed, b.fetchUnlisted(ctx)) {
		if b.jobsByID[job.ID] == nil {
			b.jobsByID[job.ID] = &helixJob{Job: job}
			b.jobs = append(b.jobs, b.jobsByID[job.ID])
		}
	}
	b.placeJobs()
	var current []helix.Job
	for _, job := range b.jobs {
		if !job.outdated {
			current = append(current, job.Job)
		}
	}
	run, err := b.helix.RunFailures(ctx, current, &helix.RunFailuresOptions{Suspects: b.suspects(), Known: b.known(), ExitCodesOnly: !consoles, Progress: b.countLog})
	if err != nil {
		return err
	}
	b.gap(run.Gaps...)
	for i := range run.Jobs {
		b.jobsByID[run.Jobs[i].Job.ID].failures = &run.Jobs[i]
	}
	return nil
}

func (b *build) fetchUnlisted(ctx context.Context) []helix.Job {
	ids := b.mentionedJobs()
	for _, result := range b.tests.Results {
		ids = append(ids, result.HelixJobID)
	}
	ids = slices.DeleteFunc(distinct(ids), func(id string) bool {
		return slices.ContainsFunc(b.listed, func(job helix.Job) bool { return job.ID == id })
	})
	if len(ids) > maxMentionedJobs {
		b.gap(fmt.Sprintf("Only %d of the %d Helix jobs that the build mentions were read.", maxMentionedJobs, len(ids)))
		ids = ids[:maxMentionedJobs]
	}
	outcomes, err := parallel.Map(ctx, ids, logsAtOnce, nil, func(id string) (*helix.Job, error) { return b.helix.Job(ctx, id) })
	if err != nil {
		return nil
	}
	var jobs []helix.Job
	var gaps []string
	for i, outcome := range outcomes {
		if outcome.Err != nil {
			gaps = append(gaps, fmt.Sprintf("Helix job %s could not be read: %v.", ids[i], outcome.Err))
		} else {
			jobs = append(jobs, *outcome.Value)
		}
	}
	b.gap(english.FewGaps(gaps)...)
	return jobs
}

// placeJobs ties each job to its leg. Jobs that ran one another's items again
// belong to the leg of the first, and are outdated only if all of them are.
func (b *build) placeJobs() {
	for _, job := range b.jobs {
		job.leg, job.outdated = b.legOfJob(job.Job)
	}
	for _, s := range slices.Concat(b.steps, b.senders) {
		for _, m := range s.mentions {
			if job := b.jobsByID[m.Job]; job != nil && job.leg == nil && !isMonitor(s.Record) {
				job.leg = b.legAbove(s.Record)
			}
		}
	}
	// What a step that fails now blames is no thing of the past.
	for _, s := range b.steps {
		for _, m := range s.mentions {
			if job := b.jobsByID[m.Job]; job != nil && m.failed {
				job.outdated = false
			}
		}
	}
	first, current := map[*helixJob]*helixJob{}, map[*helixJob]bool{}
	for _, job := range b.jobs {
		root := job
		for range b.jobs { // bounded, in case jobs name each other
			earlier := b.jobsByID[root.Previous()]
			if earlier == nil {
				break
			}
			root = earlier
		}
		first[job], current[root] = root, current[root] || !job.outdated
	}
	for _, job := range b.jobs {
		job.leg, job.outdated = cmp.Or(first[job].leg, job.leg), !current[first[job]]
	}
}

// suspects are the items said to have failed, whose tests are not among the
// results. They may have exited with 0, and then only their console tells why.
// Known issues are matched against the consoles of all items with a failed test.
func (b *build) suspects() []helix.Ref {
	var refs []helix.Ref
	for _, s := range slices.Concat(b.steps, b.senders) {
		for _, m := range s.mentions {
			refs = append(refs, m.Ref)
		}
	}
	explained, hasRules := map[helix.Ref]bool{}, b.known().Fingerprint() != ""
	for _, result := range b.tests.Results {
		ref := itemOfResult(result)
		if _, standIn := itemOfStandIn(testName(result)); standIn || result.ErrorMessage == "" || hasRules {
			refs = append(refs, ref)
		} else {
			explained[ref] = true
		}
	}
	return slices.DeleteFunc(refs, func(ref helix.Ref) bool { return ref.WorkItem == "" || explained[ref] })
}

func itemOfResult(result azdo.TestResult) helix.Ref {
	return helix.Ref{Job: result.HelixJobID, WorkItem: result.HelixWorkItem}
}

func testName(result azdo.TestResult) string {
	return cmp.Or(result.AutomatedTestName, result.TestCaseTitle)
}
