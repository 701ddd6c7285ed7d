package helix

import (
	"errors"
	"fmt"

	"github.com/hlx-ci/hlx/internal/english"
)

const searchDisabledGap = "No log or file was read, since HLX_DISABLE_FILE_SEARCH is set: only exit codes were weighed."

// gap words what could not be read of an item.
func gap(what string, it item, err error) string {
	if errors.Is(err, ErrNotFound) {
		return fmt.Sprintf("Helix has no %s of %s: it has expired or was never uploaded.", what, shown(it.Name))
	}
	return fmt.Sprintf("The %s of %s could not be read: %v.", what, shown(it.Name), err)
}

// fewGaps keeps an outage, which gives a gap for every item, from drowning the answer.
func fewGaps(gaps []string) []string {
	const most = 5
	if len(gaps) <= most+1 {
		return gaps
	}
	return append(gaps[:most:most], fmt.Sprintf("%s not shown: ask for single work items to see theirs.", english.Count(len(gaps)-most, "more gap")))
}

func unfinishedGap(items int) string {
	return fmt.Sprintf("The job has ended with no result for %s: it was cancelled, or Helix's list is behind.", english.Count(items, "work item"))
}
