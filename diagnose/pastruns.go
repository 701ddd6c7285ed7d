package diagnose

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/ghactions"
)

func (a *actionsRun) cost(probes []probe) int {
	return 2 + 2*len(jobsProbed(probes))
}

func jobsProbed(probes []probe) []string {
	var names []string
	for _, p := range probes {
		for _, s := range p.sites {
			names = append(names, s.leg)
		}
	}
	return distinct(names)
}

func (a *actionsRun) runsLike(ctx context.Context, run ghactions.Run, branch string) ([]ghactions.Run, error) {
	return a.similar.get(branch, func() ([]ghactions.Run, error) { return resultsOf(a.github.RunsLike(ctx, a.repo, run, branch)) })
}

// runsOnBranch takes "" for the default branch, and returns its name.
func (a *actionsRun) runsOnBranch(ctx context.Context, run ghactions.Run, branch string) (_ string, runs []ghactions.Run, err error) {
	if branch == "" {
		branch, err = a.defaults.get(a.repo, func() (string, error) { return a.github.DefaultBranch(ctx, a.repo) })
		if err != nil || branch == "" {
			return "", nil, err
		}
	}
	runs, err = a.runsLike(ctx, run, branch)
	return branch, runs, err
}

func (a *actionsRun) onBranch(ctx context.Context) (string, []pastRun, error) {
	branch, listed, err := a.runsOnBranch(ctx, a.Run, a.baseBranch)
	var runs []pastRun
	for _, other := range listed {
		// Once this change is on the branch, later runs have it too.
		own := a.landed || (string(a.Run.Branch) == branch && !strings.HasPrefix(a.Run.Event, "pull_request"))
		if run := a.pastRun(other); run.earlier || !own {
			runs = append(runs, run)
		}
	}
	return branch, runs, err
}

func (a *actionsRun) onCommit(ctx context.Context) ([]pastRun, error) {
	runs := []pastRun{{name: "an earlier attempt", observe: func(_ context.Context, probes []probe) []outcome {
		outcomes := make([]outcome, len(probes))
		for i, p := range probes {
			if slices.ContainsFunc(a.Jobs, func(job ghactions.FailedJob) bool { return job.PassedBefore && p.ranIn(job.Name) }) {
				outcomes[i] = p.wholePassed()
			}
		}
		return outcomes
	}}}
	listed, err := a.runsLike(ctx, a.Run, "")
	for _, other := range listed {
		runs = append(runs, a.pastRun(other))
	}
	return runs, err
}

func (p probe) ranIn(job string) bool {
	return slices.ContainsFunc(p.sites, func(s site) bool { return s.leg == job && !(p.sameLeg && s.sharesLeg) })
}

func (a *actionsRun) pastRun(run ghactions.Run) pastRun {
	return pastRun{
		name: fmt.Sprint("run ", run.ID), id: run.ID, url: run.URL, commit: run.SHA, created: run.CreatedAt, earlier: run.ID < a.Run.ID,
		observe: func(ctx context.Context, probes []probe) []outcome {
			fromReports := slices.ContainsFunc(probes, func(p probe) bool { return slices.ContainsFunc(p.sites, func(s site) bool { return s.testRun != "" }) })
			failures, err := a.github.Failures(ctx, a.repo, run.ID, &ghactions.FailuresOptions{Only: jobsProbed(probes), Reports: fromReports, Progress: a.countLog})
			outcomes := make([]outcome, len(probes))
			for i, p := range probes {
				if outcomes[i] = unread; err == nil {
					outcomes[i] = p.inActionsRun(failures)
				}
			}
			return outcomes
		},
	}
}

func (p probe) inActionsRun(failures *ghactions.Failures) (o outcome) {
	for _, s := range p.sites {
		if result, listed := failures.PassedSteps[s.leg][s.step]; listed && !result {
			o = max(o, skipped)
		} else if slices.Contains(failures.Passed, s.leg) && p.ranIn(s.leg) {
			o = max(o, p.wholePassed())
		}
	}
	for _, job := range failures.Jobs {
		switch found := p.among(job.Findings); {
		case len(p.sites) > 0 && !p.ranIn(job.Name):
		case job.Unread && found != failedAlike:
			o = max(o, unread)
		default:
			o = max(o, found)
		}
	}
	for _, r := range failures.Reports {
		if p.isTest() {
			o = max(o, p.among(reportFindings(r, nil)))
		}
	}
	return o
}

// mayPassElsewhere looks for another leg of the same matrix, whose names begin alike.
// Where the failed jobs' names do not, any job with a step of the same name counts.
func (a *actionsRun) mayPassElsewhere(_ context.Context, p probe) bool {
	family := func(name string) string {
		stem, _, _ := strings.Cut(name, "(")
		if words := strings.FieldsFunc(stem, func(r rune) bool { return strings.ContainsRune(" -_/", r) }); len(words) > 0 {
			return words[0]
		}
		return ""
	}
	isMatrix := !slices.ContainsFunc(p.sites, func(s site) bool { return family(s.leg) != family(p.sites[0].leg) })
	return a.Job != nil || slices.ContainsFunc(a.Passed, func(name string) bool {
		return slices.ContainsFunc(p.sites, func(s site) bool { return family(s.leg) == family(name) || (!isMatrix && a.PassedSteps[name][s.step]) })
	})
}
