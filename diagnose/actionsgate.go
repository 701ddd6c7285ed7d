package diagnose

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/ghactions"
)

var (
	gateName  = regexp.MustCompile(`(?i)\b(?:all|alls|gate|required|status|results?|success|green|passed|conclusion|summary)\b`)
	aboutJobs = regexp.MustCompile(`(?i)\b(?:jobs?|dependenc(?:y|ies))\b|\bneeds\.\w|"result":`)
	badResult = regexp.MustCompile(`(?i)fail|cancel|\bnot? .*(?:succe|pass)|unsuccessful`)
	// What the runner prints of any step that fails.
	runnersLine = regexp.MustCompile(`^(?:##\[(?:end)?group\]|(?:##\[error\])?Process completed with exit code|false$|$)`)
)

// isGate knows the short job that many workflows end with, which fails only
// because another has. It prints nothing, or says that jobs have failed.
func (a *actionsRun) isGate(job ghactions.FailedJob) bool {
	if !gateName.MatchString(strings.ReplaceAll(job.Name, "_", " ")) || job.CompletedAt.Sub(job.StartedAt) > 30*time.Second ||
		slices.ContainsFunc(job.Findings, func(f classify.Finding) bool { return isProven(f) || f.Category == classify.InfrastructureError }) {
		return false
	}
	var needed []string
	for _, other := range a.Jobs {
		if other.StartedAt.Before(job.StartedAt) && !other.CompletedAt.IsZero() && !other.CompletedAt.After(job.StartedAt) {
			stem, _, _ := strings.Cut(other.Name, " (")
			needed = append(needed, regexp.QuoteMeta(stem))
		}
	}
	if len(needed) == 0 {
		return false
	}
	var output []string
	for _, line := range job.Excerpt {
		output = append(output, line.Line)
	}
	for _, f := range job.Findings {
		output = append(output, f.Evidence...)
	}
	output = slices.DeleteFunc(output, func(line string) bool { return runnersLine.MatchString(strings.TrimSpace(line)) })
	namesNeeded, err := regexp.Compile(`(?i)(?:^|\W)(?:` + strings.Join(needed, "|") + `)(?:$|\W)`)
	return (len(output) == 0 && !job.Unread) || slices.ContainsFunc(output, func(line string) bool {
		return badResult.MatchString(line) && (aboutJobs.MatchString(line) || (err == nil && namesNeeded.MatchString(line)))
	})
}
