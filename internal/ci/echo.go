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
	noInput   = regexp.MustCompile(`(?i)not found|does not exist|no such file|no (?:\w+ ){0,3}files? |cannot find|could not find`)
)

// LacksInput is true of what a step says when it needed the output of an earlier one, which failed.
func LacksInput(f classify.Finding) bool {
	return f.Guessed && slices.ContainsFunc(f.Evidence, noInput.MatchString)
}

// FoldGates takes the failures from each gate, and returns how many there were. A gate is the short job that many
// pipelines end with, which fails only because another has. Its one step prints nothing, or says that jobs have failed.
func (r *Run) FoldGates() (gates int) {
	for _, job := range r.Jobs {
		failed := slices.DeleteFunc(slices.Clone(job.Parts), func(part *Part) bool { return len(part.Failures) == 0 })
		looksLikeGate := job.Ended.Sub(job.Started) <= 30*time.Second && gateName.MatchString(strings.ReplaceAll(job.Key, "_", " "))
		runsHlx := strings.EqualFold(job.Key, "hlx") // as in the action's recipe, where it may take minutes to build
		if len(failed) == 1 && (looksLikeGate || runsHlx) && r.onlyEchoes(job, failed[0]) {
			gates++
			failed[0].Failures = nil
			r.Notes = append(r.Notes, "Taken to have failed only because another job did: "+job.Key+".")
		}
	}
	return gates
}

func (r *Run) onlyEchoes(job *Job, part *Part) bool {
	var needed, output []string
	for _, other := range r.Jobs {
		endedBefore := other.Started.Before(job.Started) && !other.Ended.IsZero() && !other.Ended.After(job.Started)
		if stem, _, _ := strings.Cut(other.Key, " ("); endedBefore && (other.Result == Failed || other.HasFailures()) {
			needed = append(needed, regexp.QuoteMeta(stem))
		}
	}
	for _, f := range part.Failures {
		if isProven := !f.Guessed && !f.Declared; isProven || f.Category == classify.InfrastructureError {
			return false
		}
		output = append(output, f.Evidence...)
	}
	silent := !part.LogUnread && (len(output) == 0 || slices.Equal(output, []string{"false"})) // which jq prints
	for _, line := range part.Excerpt {
		output = append(output, line.Line)
	}
	namesNeeded, err := regexp.Compile(`(?i)(?:^|\W)(?:` + strings.Join(needed, "|") + `)(?:$|\W)`)
	blamesJobs := err == nil && slices.ContainsFunc(output, func(line string) bool {
		return badResult.MatchString(line) && (aboutJobs.MatchString(line) || namesNeeded.MatchString(line))
	})
	return len(needed) > 0 && (silent || blamesJobs)
}
