package diagnose

import (
	"context"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/azdo"
	"github.com/hlx-ci/hlx/helix"
	"github.com/hlx-ci/hlx/internal/parallel"
)

// helixKey is the same for one leg in every build.
func helixKey(job helix.Job) string {
	return strings.ToLower(strings.Join([]string{job.QueueID, job.Properties["System.PhaseName"], job.Properties["System.JobName"], job.Properties["System.JobDisplayName"]}, "\n"))
}

// witness looks at each site's work item or, if it has none, at its step.
func (b *build) witness(ctx context.Context, probes []probe, in lookups) []outcome {
	seen := [2][]outcome{make([]outcome, len(probes)), make([]outcome, len(probes))}
	look := func(k int, observe func(context.Context, []probe, lookups, []outcome) error, own []probe) {
		if hasSites(own) && observe(ctx, own, in, seen[k]) != nil {
			eachSite(own, func(i int, _ probe, _ site) { seen[k][i] = unread })
		}
	}
	_ = parallel.Do(ctx,
		func() { look(0, b.observeHelix, only(probes, func(_ int, s site) bool { return s.item != "" })) },
		func() {
			look(1, b.observeSteps, only(probes, func(_ int, s site) bool { return s.item == "" && s.leg != "" }))
		})
	for i := range probes {
		seen[0][i] = max(seen[0][i], seen[1][i])
	}
	return seen[0]
}

func (b *build) observeHelix(ctx context.Context, probes []probe, in lookups, seen []outcome) error {
	listed, err := in.jobs()
	if err != nil {
		return err
	}
	const mostJobs = 3
	opts, wanted := &helix.RunFailuresOptions{Progress: b.countLog}, map[string]bool{}
	jobsOf := func(p probe, s site) []helix.Job {
		jobs := slices.DeleteFunc(slices.Clone(listed), func(job helix.Job) bool { return helixKey(job) != s.helixLeg })
		if p.sameLeg && s.sharesHelixLeg {
			return nil
		}
		return jobs[:min(len(jobs), mostJobs)]
	}
	eachSite(probes, func(_ int, p probe, s site) {
		opts.Only = append(opts.Only, s.item)
		for _, job := range jobsOf(p, s) {
			// An item can exit with 0 despite its failed tests.
			if wanted[job.ID] = true; p.isTest() {
				opts.Suspects = append(opts.Suspects, helix.Ref{Job: job.ID, WorkItem: s.item})
			}
		}
	})
	run, err := b.helix.RunFailures(ctx, slices.DeleteFunc(slices.Clone(listed), func(job helix.Job) bool { return !wanted[job.ID] }), opts)
	if err != nil {
		return err
	}
	eachSite(probes, func(i int, p probe, s site) {
		for _, job := range jobsOf(p, s) {
			at := slices.IndexFunc(run.Jobs, func(f helix.Failures) bool { return f.Job.ID == job.ID })
			if at < 0 {
				seen[i] = max(seen[i], unread)
				continue
			}
			failures := run.Jobs[at]
			switch at := slices.IndexFunc(failures.Items, func(item helix.FailedItem) bool { return item.Name == s.item }); {
			case at >= 0 && !failures.Items[at].Unread:
				seen[i] = max(seen[i], p.among(failures.Items[at].Findings))
			case at >= 0 || (p.isTest() && len(run.Gaps) > 0):
				seen[i] = max(seen[i], unread)
			case slices.Contains(failures.Passed, s.item):
				seen[i] = max(seen[i], p.wholePassed())
			}
		}
	})
	return nil
}

func (b *build) observeSteps(ctx context.Context, probes []probe, in lookups, seen []outcome) error {
	records, err := in.records()
	if err != nil {
		return err
	}
	t, read := indexTimeline(records), map[*azdo.Record]*step{}
	eachSite(probes, func(i int, p probe, s site) {
		for k := range records {
			r := &records[k]
			leg := t.legAbove(r)
			isOwn := leg.Name == s.leg && (r.Name == s.step && r != leg || s.step == "" && r == leg && r.Type == "Job")
			// An older timeline may hold the present attempt too.
			if !isOwn || (in.otherAttempts && leg.Attempt == s.attempt) || (p.sameLeg && s.sharesLeg) {
				continue
			}
			switch r.Result {
			case "succeeded":
				seen[i] = max(seen[i], p.wholePassed())
			case "failed":
				if read[r] == nil {
					read[r] = stepFromIssues(ctx, r, nil)
				}
				o := p.among(read[r].findings)
				if o != failedAlike && r.Log.ID > 0 {
					if _, err := b.readLog(ctx, read[r], nil); err != nil {
						o = unread
					} else {
						o = p.among(read[r].findings)
					}
				}
				seen[i] = max(seen[i], o)
			}
		}
	})
	return nil
}
