package azure

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/azdo"
	"github.com/hlx-ci/hlx/helix"
	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/names"
	"github.com/hlx-ci/hlx/internal/parallel"
	"github.com/hlx-ci/hlx/internal/report"
)

const maxListedJobs, maxMentionedJobs = 2000, 200 // each of the second kind costs a request more

// helixJob is a Helix job of a build.
type helixJob struct {
	helix.Job
	sender   *azdo.Record    // nil if unknown
	outdated bool            // its sender has since been run again
	failures *helix.Failures // nil if it is outdated or could not be read
}

func (j *helixJob) senderName() string {
	return cmp.Or(cmp.Or(j.sender, &azdo.Record{}).Name, j.Properties["System.JobDisplayName"], j.Properties["System.PhaseName"], j.QueueID)
}

// helixKey is the same in every build for what one job sends to one queue.
func helixKey(job helix.Job) string {
	p := job.Properties
	return strings.ToLower(job.QueueID + "\n" + p["System.PhaseName"] + "\n" + p["System.JobName"] + "\n" + p["System.JobDisplayName"])
}

func (j *helixJob) superseded(item string) bool {
	return j != nil && (j.outdated || slices.Contains(cmp.Or(j.failures, &helix.Failures{}).Superseded, item))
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
	return !b.neverStarted() && (b.source.UsesHelix(b.info.Org) && b.mayHideHelix() || b.mentionsHelix())
}

func (b *build) mentionsHelix() bool {
	return slices.ContainsFunc(b.timeline.records, namesHelix) || len(b.mentionedJobs()) > 0
}

// listHelixJobs finds passed and running jobs too, which nothing in the build may mention.
func (b *build) listHelixJobs(ctx context.Context, usesHelix bool) {
	if b.searched || !usesHelix {
		return
	}
	b.searched = true
	opts := &helix.JobsOptions{Source: helixSource(b.info), MaxResults: maxListedJobs, NoneAfter: b.info.FinishTime}
	opts.Properties = map[string]string{"BuildId": fmt.Sprint(b.info.ID)}
	jobs, err := b.source.Helix.Jobs(ctx, opts)
	if err != nil {
		b.gap(fmt.Sprintf("The build's Helix jobs could not be listed: %v.", err))
		return
	}
	b.listed = jobs.Results
	if jobs.Truncated {
		b.gap(fmt.Sprintf("Only the latest %d Helix jobs were read.", maxListedJobs))
	}
	slices.Reverse(b.listed)
}

func (b *build) mentions() []azdo.HelixMention {
	return slices.Concat(lists.Map(slices.Concat(b.steps, b.senders), func(s *step) []azdo.HelixMention { return s.Mentions })...)
}

// mentionedJobs returns the ids that steps name, each once.
func (b *build) mentionedJobs() []string {
	return names.Distinct(lists.Map(b.mentions(), func(m azdo.HelixMention) string { return m.Job }))
}

var sendsTests = regexp.MustCompile(`(?i)helix|^\W*run\b.*\btests\b`)

// readSenders looks in the logs of steps that did not fail, for a pipeline that sets its own source.
func (b *build) readSenders(ctx context.Context) {
	var senders []*step
	for i, r := range b.timeline.records {
		if r.Type == "Task" && !r.Failed() && sendsTests.MatchString(r.Name) {
			senders = append(senders, &step{Record: &b.timeline.records[i]})
		}
	}
	b.readLogs(ctx, senders)
	b.senders = append(b.senders, senders...)
}

func (b *build) findHelixJobs(ctx context.Context) {
	// A log or a test result may have shown only now that the build uses Helix.
	ranOnHelix := slices.ContainsFunc(b.tests.Results, func(r azdo.TestResult) bool { return r.HelixJobID != "" })
	b.listHelixJobs(ctx, b.usesHelix() || ranOnHelix && b.source.UsesHelix(b.info.Org))
	if len(b.listed) == 0 && b.mentionsHelix() {
		b.readSenders(ctx)
	}
	b.addHelixJobs(b.listed...)
	b.fetchUnlisted(ctx)
	b.findSenders()
}

func (b *build) addHelixJobs(jobs ...helix.Job) {
	for _, job := range jobs {
		if b.helixByID[job.ID] == nil {
			b.helixByID[job.ID] = &helixJob{Job: job}
			b.helixJobs = append(b.helixJobs, b.helixByID[job.ID])
		}
	}
}

func (b *build) readHelixJobs(ctx context.Context, opts *helix.RunFailuresOptions) error {
	current := lists.Keep(b.helixJobs, func(job *helixJob) bool { return !job.outdated })
	opts.Progress = b.source.Progress
	run, err := b.source.Helix.RunFailures(ctx, lists.Map(current, func(job *helixJob) helix.Job { return job.Job }), opts)
	if err != nil {
		return err
	}
	b.gap(run.Gaps...)
	for i := range run.Jobs {
		// In a lookup, an item that exited with 0 may have failed tests in a console that could not be read.
		if opts.Only != nil && len(opts.Suspects) > 0 && len(run.Gaps) > 0 {
			run.Jobs[i].Passed = nil
		}
		b.helixByID[run.Jobs[i].Job.ID].failures = &run.Jobs[i]
	}
	return nil
}

func (b *build) fetchUnlisted(ctx context.Context) {
	ids := append(b.mentionedJobs(), lists.Map(b.tests.Results, func(r azdo.TestResult) string { return r.HelixJobID })...)
	for _, id := range ids {
		if b.latest != nil && b.latest.helixByID[id] != nil {
			b.addHelixJobs(b.latest.helixByID[id].Job)
		}
	}
	ids = lists.Keep(names.Distinct(ids), func(id string) bool { return b.helixByID[id] == nil })
	if len(ids) > maxMentionedJobs {
		b.gap(fmt.Sprintf("Only %d of the %d Helix jobs that the build mentions were read.", maxMentionedJobs, len(ids)))
		ids = ids[:maxMentionedJobs]
	}
	outcomes, _ := parallel.Map(ctx, ids, requestsAtOnce, nil, func(id string) (*helix.Job, error) { return b.source.Helix.Job(ctx, id) })
	var gaps []string
	for i, outcome := range outcomes {
		if outcome.Err != nil {
			gaps = append(gaps, fmt.Sprintf("Helix job %s could not be read: %v.", ids[i], outcome.Err))
		} else if outcome.Value != nil {
			b.addHelixJobs(*outcome.Value)
		}
	}
	b.gap(english.FewGaps(gaps)...)
}

// findSenders ties each Helix job to the job that sent it. Those that ran one
// another's items again belong to the sender of the first, and are outdated only if all of them are.
func (b *build) findSenders() {
	for _, job := range b.helixJobs {
		job.sender, job.outdated = b.timeline.senderOf(job.Job)
	}
	for i, s := range slices.Concat(b.steps, b.senders) {
		for _, m := range s.Mentions {
			job := cmp.Or(b.helixByID[m.Job], &helixJob{})
			if job.sender == nil && !isMonitor(s.Record) {
				job.sender = b.timeline.jobOf(s.Record)
			}
			if m.Failed && i < len(b.steps) {
				job.outdated = false // a step that fails now blames it
			}
		}
	}
	first, current := map[*helixJob]*helixJob{}, map[*helixJob]bool{}
	for _, job := range b.helixJobs {
		root := job
		for range b.helixJobs { // bounded, in case jobs name each other
			if b.helixByID[root.Previous()] == nil {
				break
			}
			root = b.helixByID[root.Previous()]
		}
		first[job] = root
		current[root] = current[root] || !job.outdated
	}
	for _, job := range b.helixJobs {
		job.sender = cmp.Or(first[job].sender, job.sender)
		job.outdated = !current[first[job]]
	}
}

// suspects are the items said to have failed, whose tests are not among the
// results. They may have exited with 0, and then only their console tells why.
// Known issues are matched against the consoles of all items with a failed test.
func (b *build) suspects() []helix.Ref {
	refs := lists.Map(b.mentions(), refOf)
	explained, incomplete := map[helix.Ref]bool{}, map[helix.Ref]bool{}
	hasRules := b.known().Fingerprint() != ""
	for _, result := range b.tests.Results {
		ref, isWhole := itemOfResult(result), result.ErrorMessage != "" && !result.Incomplete
		if _, standIn := report.ItemOfStandIn(testName(result)); standIn || !isWhole || hasRules {
			refs = append(refs, ref)
			incomplete[ref] = incomplete[ref] || result.Incomplete
		} else {
			explained[ref] = true
		}
	}
	return slices.DeleteFunc(refs, func(ref helix.Ref) bool { return ref.WorkItem == "" || explained[ref] && !incomplete[ref] })
}

// A HelixJob is one job of a build, in the terms of diagnose.HelixJob.
type HelixJob struct {
	ID, Sender, Queue, Result string
	FailedItems               []string
}

// HelixJobs returns a build's run, with no jobs of its own, and the Helix jobs that it sent.
func (s *Source) HelixJobs(ctx context.Context, target string) (run *ci.Run, jobs []HelixJob, err error) {
	b, err := s.open(ctx, target)
	if err != nil {
		return nil, nil, err
	}
	if err := b.gather(ctx, false); err != nil || (b.timelineErr != nil && len(b.helixJobs) == 0) {
		return nil, nil, cmp.Or(err, b.timelineErr)
	}
	failed, senders := map[string][]string{}, map[string]string{}
	for _, result := range b.tests.Results {
		failed[result.HelixJobID] = append(failed[result.HelixJobID], result.HelixWorkItem)
	}
	for _, s := range slices.Concat(b.steps, b.senders) {
		for _, m := range s.Mentions {
			failed[m.Job] = append(failed[m.Job], m.WorkItem)
			senders[m.Job] = b.timeline.jobOf(s.Record).Name
		}
	}
	// A job that Helix no longer has is still worth naming.
	b.addHelixJobs(lists.Map(b.mentionedJobs(), func(id string) helix.Job { return helix.Job{ID: id} })...)
	for _, job := range b.helixJobs {
		read := cmp.Or(job.failures, &helix.Failures{})
		items := lists.Map(read.Items, func(item helix.FailedItem) string { return item.Name })
		items = slices.DeleteFunc(names.Distinct(append(items, failed[job.ID]...)), job.superseded)
		result := "succeeded"
		switch {
		case !job.outdated && len(items)+len(job.Errors) > 0:
			result = "failed"
		case job.outdated || len(read.Superseded) > 0:
			result = "superseded"
		case job.failures == nil || len(read.Gaps) > 0:
			result = "unknown"
		case !read.IsCompleted:
			result = "inProgress"
		}
		jobs = append(jobs, HelixJob{job.ID, cmp.Or(job.senderName(), senders[job.ID]), job.QueueID, result, items})
	}
	return b.run, jobs, nil
}
