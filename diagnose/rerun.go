package diagnose

import (
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/logtext"
	"github.com/hlx-ci/hlx/internal/rerun"
	"github.com/hlx-ci/hlx/internal/verdict"
)

// jobsLabel comes before the command with which Next may end.
const jobsLabel = " To run the failed jobs again: "

// addCommands says how to run a cause's tests again, and its jobs if that may be all it needs.
func (c *Cause) addCommands(from *verdict.Cause) {
	const mostRuns = 3
	var failures []*classify.Finding
	var jobs []string
	for _, f := range from.Failures {
		for _, o := range f.Occurrences {
			failures = append(failures, &o.Failure.Finding)
			if command := o.Run.RerunCommand; command != "" && !slices.Contains(jobs, command) {
				jobs = append(jobs, command)
			}
		}
	}
	c.Rerun = rerun.Command(failures)
	if c.mayPassAgain() && len(jobs) > 0 && len(jobs) <= mostRuns {
		c.Next += jobsLabel + strings.Join(jobs, "; ")
	}
}

func (c Cause) mayPassAgain() bool { return c.Attribution == Flaky || c.Attribution == Infrastructure }

// splitNext takes the command from Next, since a command must be neither cut nor wrapped.
func (c Cause) splitNext() (advice, command string) {
	at := strings.LastIndex(c.Next, jobsLabel)
	if at < 0 || !c.mayPassAgain() {
		return c.Next, ""
	}
	return c.Next[:at], c.Next[at+len(jobsLabel):]
}

// shortNext cuts only the advice. The command is dropped if the cause may have none of that length.
func (c Cause) shortNext(adviceBytes, commandBytes int) string {
	advice, command := c.splitNext()
	if advice = logtext.Cut(advice, adviceBytes); command == "" || len(command) > commandBytes {
		return advice
	}
	return advice + jobsLabel + command
}
