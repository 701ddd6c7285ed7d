package ci

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/hlx-ci/hlx/classify"
)

var (
	gateName  = regexp.MustCompile(`(?i)\b(?:all|alls|gate|required|status|results?|success|green|passed|conclusion|summary)\b`)
	aboutJobs = regexp.MustCompile(`(?i)\b(?:jobs?|dependenc(?:y|ies))\b|\bneeds\.\w|"result":`)
	badResult = regexp.MustCompile(`(?i)fail|cancel|\bnot? .*(?:succe|pass)|unsuccessful`)
)

// FoldGates takes the failures from each gate, and returns how many there were. A gate is the short job that
// many pipelines end with, which fails only because another has. It prints nothing, or says that jobs have failed.
func (r *Run) FoldGates() (gates int) {
	for _, job := range r.Jobs {
		failedFast := job.HasFailures() && job.Ended.Sub(job.Started) <= 30*time.Second
		if failedFast && gateName.MatchString(strings.ReplaceAll(job.Key, "_", " ")) && r.onlyEchoes(job) {
			gates++
			r.Notes = append(r.Notes, "Taken to have failed only because another job did: "+job.Key+".")
			for _, part := range job.Parts {
				part.Failures = nil
			}
		}
	}
	return gates
}

func (r *Run) onlyEchoes(job *Job) bool {
	var needed, output []string
	for _, other := range r.Jobs {
		endedBefore := other.Started.Before(job.Started) && !other.Ended.IsZero() && !other.Ended.After(job.Started)
		if stem, _, _ := strings.Cut(other.Key, " ("); endedBefore && (other.Result == Failed || other.HasFailures()) {
			needed = append(needed, regexp.QuoteMeta(stem))
		}
	}
	silent := true
	for _, part := range job.Parts {
		for _, f := range part.Failures {
			if isProven := !f.Guessed && !f.Declared; isProven || f.Category == classify.InfrastructureError {
				return false
			}
			silent = silent && IsSilent(f.Finding) && !part.LogUnread
			output = append(output, f.Evidence...)
		}
		for _, line := range part.Excerpt {
			output = append(output, line.Line)
		}
	}
	namesNeeded, err := regexp.Compile(`(?i)(?:^|\W)(?:` + strings.Join(needed, "|") + `)(?:$|\W)`)
	blamesJobs := err == nil && slices.ContainsFunc(output, func(line string) bool {
		return badResult.MatchString(line) && (aboutJobs.MatchString(line) || namesNeeded.MatchString(line))
	})
	return len(needed) > 0 && (silent || blamesJobs)
}
