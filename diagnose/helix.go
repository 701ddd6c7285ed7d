package diagnose

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/helix"
	"github.com/hlx-ci/hlx/internal/english"
)

func (c *Client) diagnoseHelix(ctx context.Context, target string, run DiagnoseOptions) (*Diagnosis, error) {
	failures, err := c.helix.Failures(ctx, target, &helix.FailuresOptions{Progress: run.Progress})
	if err != nil {
		return nil, err
	}
	d := &Diagnosis{Target: failures.Job.URL, Gaps: failures.Gaps}
	var found grouping
	if failures.WorkItem != nil {
		d.Target = strings.TrimSuffix(failures.WorkItem.ConsoleLogURL, "/console")
	} else {
		found.add(Place{Name: "job " + failures.Job.ID, URL: failures.Job.URL}, found.jobFindings(failures.Job), nil)
	}
	for _, item := range failures.Items {
		found.addItem(site{}, item.Name, item)
	}
	d.Causes, d.Running = found.causes(), !failures.IsCompleted && failures.Job.Finished.IsZero()

	switch {
	case len(d.Causes) > 0:
		d.Status = Failed
	case len(d.Gaps) > 0:
		d.Status = Unknown
	case !failures.IsCompleted:
		d.Status = Running
	default:
		d.Status = Passed
	}
	if failures.WorkItem != nil {
		d.Summary = itemSummary(d, failures)
	} else {
		d.Summary = jobSummary(d, failures)
	}
	return d, nil
}

func (g *grouping) addItem(at site, name string, item helix.FailedItem) {
	if isSelfContained(item.Findings[0]) {
		item.Excerpt = nil
	}
	if main := item.Findings[0]; item.Unread && main.Category == classify.Unknown {
		unread := g.declare(classify.Unknown, main.Title+", console not read", remark{next: "See the gaps for why. Diagnosing one work item reads it, if it can be read."})
		unread.Evidence = main.Evidence
		item.Findings = append([]classify.Finding{unread}, item.Findings[1:]...)
	}
	g.addAt(at, Place{Name: name, URL: item.ConsoleLogURL}, item.Findings, item.Excerpt)
}

// isSelfContained is true of a failed test with a position: around it, a log has only the runner's chatter.
func isSelfContained(f classify.Finding) bool {
	return f.Category == classify.TestFailure && f.Test != "" && f.File != ""
}

// jobFindings covers errors that belong to no work item, such as a queue that does not exist.
func (g *grouping) jobFindings(job helix.Job) []classify.Finding {
	var findings []classify.Finding
	for _, text := range job.Errors {
		finding := classify.RunError(text)
		// No test ran into it, whatever the words suggest.
		if !slices.Contains([]classify.Category{classify.InfrastructureError, classify.Timeout}, finding.Category) {
			finding.Category = classify.Unknown
		}
		g.annotate(finding, remark{next: "Check the job's queue and how it was submitted."})
		findings = append(findings, finding)
	}
	return findings
}

func jobSummary(d *Diagnosis, f *helix.Failures) string {
	items := english.Count(f.TotalWorkItems, "work item")
	if f.Job.QueueID != "" {
		items += " on " + f.Job.QueueID
	}
	switch d.Status {
	case Passed:
		return fmt.Sprintf("%s exited with 0. Some runners do so despite failed tests: diagnose a work item to read its results.", items)
	case Running:
		return fmt.Sprintf("Nothing has failed yet: %d of %s passed, and the job is still running.", f.PassedCount, items)
	case Unknown:
		return fmt.Sprintf("No failure was seen in %s, but the picture is incomplete.", items)
	}
	where := fmt.Sprintf("%d of %s", len(f.Items), items)
	if len(f.Items) == 0 {
		where = "the job itself, not in its " + items
	}
	summary := causeSummary(d.Causes, where)
	if f.InProgressCount > 0 {
		summary += fmt.Sprintf(" Not finished: %s.", english.Count(f.InProgressCount, "work item"))
	}
	return summary
}

func itemSummary(d *Diagnosis, f *helix.Failures) string {
	name := f.WorkItem.Name
	switch {
	case d.Status == Passed:
		return name + " exited with 0, and no failed test shows in its console or its uploads."
	case d.Status == Running:
		return name + " has not finished, and no test has failed so far."
	case d.Status == Unknown:
		return "No failure was seen in " + name + ", but the picture is incomplete."
	case f.PassedCount > 0:
		return causeSummary(d.Causes, name+", although it exited with 0")
	case f.InProgressCount > 0:
		return causeSummary(d.Causes, name+", which has not finished")
	}
	return causeSummary(d.Causes, name)
}
