package style

import (
	"testing"

	"github.com/hlx-ci/hlx/internal/expect"
)

func TestRefitWrapsTheLastColumnOnlyOnATerminal(t *testing.T) {
	const help = "COMMANDS:\n\n   jobs  list the jobs of one source, newest first\n"
	expect.Equal(t, Style{}.Refit(help), help)
	expect.Equal(t, Style{Width: 38}.Refit(help), "COMMANDS:\n\n   jobs  list the jobs of one source,\n         newest first\n")
}
