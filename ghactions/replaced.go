package ghactions

import (
	"cmp"
	"slices"
)

// RunID returns the id of the Actions run that the check links to, or 0.
func (c CommitCheck) RunID() int64 {
	ref, _ := ParseRef(cmp.Or(c.DetailsURL, c.URL))
	return ref.Run
}

// IsReplaced is true of a run whose workflow has run again for the same event,
// unless the later run skipped a job that had failed.
func (c *Commit) IsReplaced(run Run) bool {
	return slices.ContainsFunc(c.Runs, func(later Run) bool {
		isRepeat := later.WorkflowID == run.WorkflowID && later.Workflow == run.Workflow && later.Event == run.Event
		if !isRepeat || later.ID <= run.ID || later.Conclusion == "skipped" {
			return false
		}
		return later.Conclusion == "" || !c.leavesOutFailure(later, run)
	})
}

func (c *Commit) leavesOutFailure(later, run Run) bool {
	return slices.ContainsFunc(c.Checks, func(failed CommitCheck) bool {
		isRepeat := func(again CommitCheck) bool {
			return again.Name == failed.Name && again.Conclusion != "skipped" && again.RunID() == later.ID
		}
		return isFailure(string(failed.Conclusion)) && failed.RunID() == run.ID && !slices.ContainsFunc(c.Checks, isRepeat)
	})
}
