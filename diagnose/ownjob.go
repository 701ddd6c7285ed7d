package diagnose

import (
	"slices"

	"github.com/hlx-ci/hlx/internal/ci"
)

// waitsOnlyForHlx is true of the run that hlx is in, once its other jobs have ended.
func (s *sourced) waitsOnlyForHlx() bool { return s.err == nil && s.run.HoldsHlx && !s.run.Unfinished }

// endOwnChecks gives a result to the checks that are running only because hlx is.
func (r *reading) endOwnChecks() {
	for _, s := range r.runs {
		if !s.waitsOnlyForHlx() {
			continue
		}
		result := s.run.Result
		anotherRan := result == ci.Passed || slices.ContainsFunc(s.run.Jobs, func(job *ci.Job) bool { return job.Result != ci.Skipped })
		// A failure is another job's, which has its own check.
		if result == ci.Failed || !anotherRan && len(s.run.Gaps) == 0 {
			result = ci.Skipped
		}
		for i, check := range r.whole.Checks {
			isSame := func(own ci.Check) bool { return own.Name == check.Name && own.URL == check.URL }
			if check.Result == ci.Running && slices.ContainsFunc(s.checks, isSame) {
				r.whole.Checks[i].Result = result
			}
		}
	}
}

// withoutOwnJob returns a sentence for a summary that would otherwise say that a running run has ended.
func withoutOwnJob(r *reading) string {
	if slices.ContainsFunc(r.runs, (*sourced).waitsOnlyForHlx) {
		return " The job that runs hlx is left out."
	}
	return ""
}
