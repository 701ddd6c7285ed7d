package fake

import "time"

const firstWeekRun = 42_000_000_001

// OnActions returns the repository, with a run of one workflow for each push.
func (w Week) OnActions() Repo {
	repo, pushes := w.land()
	for i, p := range pushes {
		run := WorkflowRun{
			ID: firstWeekRun + int64(i), Title: p.tip().Title, Branch: p.branch, Commit: p.head, HeadRepo: p.fork,
			Created: p.At, Ended: p.ended(), Conclusion: "success",
		}
		if p.Pull > 0 {
			run.Event = "pull_request"
		}
		if !p.IsFork {
			run.Pull = p.Pull
		}
		if p.Trouble != nil {
			run.Conclusion = "failure"
		}
		for _, name := range weekJobs {
			for n, trouble := range p.attempts(name) {
				run.Jobs = append(run.Jobs, ActionsJob{Name: name, Attempt: n + 1, Start: time.Duration(n) * time.Hour, Steps: actionsSteps(trouble)})
			}
		}
		repo.Runs = append(repo.Runs, run)
		repo.report(p, ChecksOf(repo.Name, run))
	}
	return repo
}

func actionsSteps(t *Trouble) (steps []ActionsStep) {
	for _, s := range localSteps(t) {
		step := ActionsStep{Name: s.Name, Output: s.Output, Conclusion: s.Result}
		for _, message := range s.Errors {
			step.Output, step.Exit = step.Output+message+"\n", 1
		}
		steps = append(steps, step)
	}
	return steps
}

// localSteps are those of a job that runs its tests on its own machine.
func localSteps(t *Trouble) []Step {
	steps, goesOn := stepsBeforeTests(t)
	if !goesOn {
		return append(steps, Step{Name: "Test", Result: "skipped"})
	}
	test := Step{Name: "Test", Output: dotnetTestOutput(t)}
	if t != nil {
		test.Errors = []string{"Test Run Failed."}
	}
	return append(steps, test)
}
