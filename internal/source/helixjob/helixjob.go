// Package helixjob describes a Helix job, or one of its work items, as a run.
package helixjob

import (
	"context"
	"fmt"
	"strings"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/helix"
	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/digest"
	"github.com/hlx-ci/hlx/internal/english"
)

// Read takes whatever [helix.Client.Failures] does. The run is of no pipeline, and so has no history.
func Read(ctx context.Context, client *helix.Client, target string, progress func(done, total int64)) (*ci.Run, error) {
	read, err := client.Failures(ctx, target, &helix.FailuresOptions{Progress: progress})
	if err != nil {
		return nil, err
	}
	run := &ci.Run{URL: read.Job.URL, Gaps: read.Gaps, Result: ci.Passed, Unfinished: !read.IsCompleted && read.Job.Finished.IsZero()}
	if !read.IsCompleted && len(read.Gaps) == 0 {
		run.Result = ci.Running
	}
	if read.WorkItem != nil {
		run.URL = strings.TrimSuffix(read.WorkItem.ConsoleLogURL, "/console")
		run.Wording = itemWording(read)
	} else {
		run.Add(JobErrors("job "+read.Job.ID, read.Job))
		run.Wording = jobWording(read)
	}
	for _, item := range read.Items {
		part := Item(item.Name, item)
		part.SetOrigin(Origin(client, read.Job.ID, item))
		run.Add(part)
	}
	return run, nil
}

// Item describes a failed work item, which has at least one finding.
func Item(name string, item helix.FailedItem) *ci.Part {
	part := &ci.Part{
		Kind: ci.WorkItem, Key: item.Name, Name: name, URL: item.ConsoleLogURL, Result: ci.Failed,
		LogUnread: item.Unread, Failures: ci.Failures(item.Findings...), Excerpt: item.Excerpt, Digest: digest.Decode(item.Digest),
	}
	if part.Digest != nil && part.Digest.UploadsUnread {
		part.LogUnread = true
	}
	if main := item.Findings[0]; item.Unread && main.Category == classify.Unknown {
		const next = "See the gaps for why. Diagnosing one work item reads it, if it can be read."
		part.Failures[0] = ci.Declare(classify.Unknown, main.Title+", console not read", next, main.Evidence...)
	}
	return part
}

// JobErrors describes the errors that belong to no work item, such as a queue that does not exist.
func JobErrors(name string, job helix.Job) *ci.Part {
	part := &ci.Part{Name: name, URL: job.URL}
	for _, text := range job.Errors {
		f := classify.RunError(text)
		// No test ran into it, whatever the words suggest.
		if f.Category != classify.InfrastructureError && f.Category != classify.Timeout {
			f.Category = classify.Unknown
		}
		part.Failures = append(part.Failures, ci.Failure{Finding: f, Next: "Check the job's queue and how it was submitted."})
	}
	return part
}

func jobWording(read *helix.Failures) ci.Wording {
	items := english.Count(read.TotalWorkItems, "work item")
	if read.Job.QueueID != "" {
		items += " on " + read.Job.QueueID
	}
	w := ci.Wording{Subject: items, Scope: fmt.Sprintf("%d of %s", len(read.Items), items)}
	w.NoFailure = items + " exited with 0. Some runners do so despite failed tests: diagnose a work item to read its results."
	if !read.IsCompleted {
		w.NoFailure = fmt.Sprintf("Nothing has failed yet: %d of %s passed, and the job is still running.", read.PassedCount, items)
	}
	if len(read.Items) == 0 {
		w.Scope = "the job itself, not in its " + items
	}
	if read.InProgressCount > 0 {
		w.AfterFailures = fmt.Sprintf(" Not finished: %s.", english.Count(read.InProgressCount, "work item"))
	}
	return w
}

func itemWording(read *helix.Failures) ci.Wording {
	name := read.WorkItem.Name
	w := ci.Wording{Subject: name, Scope: name, NoFailure: name + " exited with 0, and no failed test shows in its console or its uploads."}
	if !read.IsCompleted {
		w.Scope += ", which has not finished"
		w.NoFailure = name + " has not finished, and no test has failed so far."
	} else if read.PassedCount > 0 {
		w.Scope += ", although it exited with 0"
	}
	return w
}
