package config

import (
	"os"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/names"
)

// refuseSnapshot stops hlx where helix.mcp would serve a snapshot, since that user wants no request to be made.
func refuseSnapshot() error {
	if variable("HLX_EVAL_SNAPSHOT") == "" {
		return nil
	}
	return fault.Invalid("HLX_EVAL_SNAPSHOT is set, but hlx cannot read helix.mcp's snapshots, and would use the network. " +
		"To work offline, run a command with --record FILE once and with --replay FILE after that. To use the network, unset the variable")
}

// settingsOfOthers are those that hlx reads under another program's name. Tokens are not
// here: each is checked when it is needed, so that a bad one stops only its own service.
var settingsOfOthers = []string{"CI_CONTEXT_REPOS", "GITHUB_API_URL", "MAESTRO_ENABLE_DESTRUCTIVE_ACTIONS", "AZURE_AUTHORITY_HOST"}

func refuseUnexpanded() error {
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		if !strings.HasPrefix(name, "HLX_") && !slices.Contains(settingsOfOthers, name) {
			continue
		}
		if problem := names.Unexpanded(name, value); problem != "" {
			return fault.Invalid(problem)
		}
	}
	return nil
}
