package english

import (
	"fmt"
	"strings"
)

// Repository returns "dotnet/runtime" for its URL on GitHub, and "org/project/_git/name" for one in Azure Repos.
func Repository(address string) string {
	return strings.TrimPrefix(strings.TrimPrefix(address, "https://github.com/"), "https://dev.azure.com/")
}

// Lag returns "2 builds and 24 commits behind". A nil count is unknown, and more means at least.
func Lag(builds *int, more bool, commits *int) string {
	switch {
	case builds == nil:
		return "possibly behind"
	case *builds == 0:
		return "not behind"
	}
	lag := Count(*builds, "build")
	if more {
		lag = fmt.Sprintf("%d+ builds", *builds)
	}
	if commits != nil {
		lag += " and " + Count(*commits, "commit")
	}
	return lag + " behind"
}
