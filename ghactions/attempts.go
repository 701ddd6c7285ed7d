package ghactions

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
)

func (r *run) jobsOfAllAttempts(ctx context.Context) ([]wireJob, error) {
	return r.listJobs(ctx, fmt.Sprint("/actions/runs/", r.ID), url.Values{"filter": {"all"}})
}

// addSiblings helps to tell whose an artifact is. Without them, its time alone decides.
func (r *run) addSiblings(ctx context.Context) {
	all, _ := r.jobsOfAllAttempts(ctx)
	r.siblings = slices.DeleteFunc(all, func(job wireJob) bool { return job.ID == r.jobs[0].ID || isCopy(job, r.jobs[0]) })
}

// addUnrepeated completes the list of a partial re-run, which may hold only the jobs that were repeated.
func (r *run) addUnrepeated(ctx context.Context) {
	all, err := r.jobsOfAllAttempts(ctx)
	if err != nil {
		r.gaps = append(r.gaps, fmt.Sprintf("The jobs of earlier attempts could not be listed, so any that were not run again may be missing: %v.", err))
		return
	}
	r.earlier = slices.DeleteFunc(all, func(job wireJob) bool { return job.RunAttempt >= r.RunAttempt })
	known := slices.Concat(r.jobs, r.earlier)
	skipped := slices.DeleteFunc(slices.Clone(known), func(job wireJob) bool { return job.Conclusion != "skipped" })
	r.jobs = withUnrepeated(r.jobs, slices.DeleteFunc(slices.Clone(r.earlier), func(job wireJob) bool {
		return isReshaped(job, known, skipped) || (r.Conclusion == "success" && job.Conclusion != "success") || (!r.completed() && r.mayBeWaiting(job))
	}))
}

// isCopy knows a job that a later attempt lists again under a new id, without having run it.
func isCopy(a, b wireJob) bool { return a.wireProgress == b.wireProgress }

// isPartOf knows the jobs of a matrix and those of a called workflow, which
// are listed as one job when skipped. That one's name keeps its expressions.
func isPartOf(part, whole wireJob) bool {
	if stem, _, ok := strings.Cut(whole.Name, "${{"); ok {
		return stem != "" && part.Name != whole.Name && strings.HasPrefix(part.Name, stem)
	}
	return strings.HasPrefix(part.Name, whole.Name+" (") || strings.HasPrefix(part.Name, whole.Name+" / ")
}

// isReshaped is true of a job that a later attempt lists under another name, having skipped it or no longer.
func isReshaped(job wireJob, known, skipped []wireJob) bool {
	// Jobs that one attempt lists side by side are different jobs.
	replaces := func(later wireJob) bool {
		return later.RunAttempt > job.RunAttempt && !slices.ContainsFunc(known, func(other wireJob) bool { return other.RunAttempt == job.RunAttempt && other.Name == later.Name })
	}
	return slices.ContainsFunc(skipped, func(later wireJob) bool { return isPartOf(job, later) && replaces(later) }) ||
		(job.Conclusion == "skipped" && slices.ContainsFunc(known, func(later wireJob) bool { return isPartOf(later, job) && replaces(later) }))
}

// mayBeWaiting is true of an earlier job that may need one that is being repeated. It is listed only once it starts.
func (r *run) mayBeWaiting(job wireJob) bool {
	return len(r.jobs) == 0 || slices.ContainsFunc(r.earlier, func(before wireJob) bool {
		return before.StartedAt.Before(job.StartedAt.Time) && !before.CompletedAt.After(job.StartedAt.Time) &&
			slices.ContainsFunc(r.jobs, func(again wireJob) bool {
				return again.Name == before.Name && again.ID != before.ID && !isCopy(again, before)
			})
	})
}

// superseded returns the jobs of earlier attempts that no longer count.
func (r *run) superseded() []wireJob {
	return slices.DeleteFunc(slices.Clone(r.earlier), func(old wireJob) bool {
		return slices.ContainsFunc(r.jobs, func(job wireJob) bool { return isCopy(job, old) })
	})
}

// withUnrepeated adds the earlier jobs that no later one stands for. Names can
// repeat; of those with one name, a failed job is the likeliest to have been repeated.
func withUnrepeated(latest, all []wireJob) []wireJob {
	urgency := func(job wireJob) int {
		return slices.Index([]bool{job.failed(), job.cancelled(), true}, true)
	}
	slices.SortStableFunc(all, func(a, b wireJob) int {
		return cmp.Or(cmp.Compare(b.RunAttempt, a.RunAttempt), cmp.Compare(urgency(a), urgency(b)))
	})
	type inAttempt struct {
		name    string
		attempt int
	}
	known, seen := map[string]int{}, map[inAttempt]int{}
	for _, job := range latest {
		known[job.Name]++
	}
	for _, job := range all {
		key := inAttempt{job.Name, job.RunAttempt}
		if seen[key]++; seen[key] > known[job.Name] {
			latest = append(latest, job)
			known[job.Name]++
		}
	}
	return latest
}
