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

func unfinishedGap(items int) string {
	return fmt.Sprintf("The job has ended with no result for %s: it was cancelled, or Helix's list is behind.", english.Count(items, "work item"))
}
