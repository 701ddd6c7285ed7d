package fake

import (
	"fmt"
	"path"
	"strings"
	"time"
)

const firstWeekBuild = 910_001

// Pipeline returns the URL of the one that [Week.OnPipelines] has.
func (w Week) Pipeline() string {
	return fmt.Sprint("https://dev.azure.com/dnceng-public/public/_build?definitionId=", Build{Pipeline: w.pipeline()}.Definition())
}

func (w Week) pipeline() string { return path.Base(w.Repo) + "-ci" }

// OnPipelines returns the repository on GitHub, and a build for each push.
// With Helix, the tests run there and their results are published. Without, only a step's log tells of them.
func (w Week) OnPipelines(withHelix bool) (repo Repo, builds []Build, jobs []Job) {
	repo, pushes := w.land()
	for i, p := range pushes {
		b := Build{
			ID: firstWeekBuild + i, Repository: w.Repo, Pipeline: w.pipeline(), Branch: "refs/heads/main", Commit: p.head,
			Queued: p.At, Ended: p.ended(), Result: "succeeded", Changes: []string{p.tip().Title},
		}
		if p.Pull > 0 {
			b.Branch, b.Head, b.Commit = fmt.Sprintf("refs/pull/%d/merge", p.Pull), p.head, commitOf(int64(b.ID))
			repo.Commits = append(repo.Commits, Commit{SHA: b.Commit, Parent: p.base, Title: "Merge", Landed: p.At, Patches: Patches{p.tip().File: AnyEdit}})
		}
		if p.Trouble != nil {
			b.Result = "failed"
		}
		for place, name := range weekJobs {
			leg := Leg{Name: name}
			for _, trouble := range p.attempts(name) {
				leg.Attempt++
				leg.Earlier, leg.Steps = leg.Steps, localSteps(trouble)
				if test := &leg.Steps[len(leg.Steps)-1]; withHelix && test.hasLog() {
					job := b.sendTests(place, leg.Attempt, trouble)
					*test, jobs = SendToHelix(job), append(jobs, job)
				} else if withHelix {
					test.Name = SendToHelix().Name
				}
			}
			b.Legs = append(b.Legs, leg)
		}
		builds = append(builds, b)
		repo.report(p, b.Checks())
	}
	return repo, builds, jobs
}

// sendTests returns the Helix job of one attempt of a leg, and gives the build its test run.
func (b *Build) sendTests(leg, attempt int, t *Trouble) Job {
	name, kind := weekJobs[leg], "ci"
	if b.Head != "" {
		kind = "pr"
	}
	job := Job{ID: fmt.Sprintf("%08d-%04d-4000-8000-%012d", b.ID, leg, attempt), Queue: name + ".amd64.open"}.SentBy(b.ID, leg, attempt)
	job.Source = strings.Join([]string{kind, b.project(), b.Repository, b.Branch}, "/")
	job.Created, job.Finished = b.Queued.Add(time.Duration(attempt)*time.Minute).Format(time.RFC3339), b.Ended.Format(time.RFC3339)
	job.Properties["System.PhaseName"], job.Properties["System.JobDisplayName"] = name, name
	run := Run{ID: 10*b.ID + len(b.Runs), Name: job.Queue, Leg: name, Attempt: attempt, Passed: 1200}
	for _, assembly := range weekAssemblies {
		it, output := Item{Name: assembly}, "  Starting:    "+assembly+"\n"
		if t.isIn(assembly) {
			it.Exit = 1
			output += fmt.Sprintf("    %s [FAIL]\n      %s\n      Stack Trace:\n     %s\n", t.Test, strings.ReplaceAll(t.Message, "\n", "\n      "), t.stack())
			run.Results = append(run.Results, Result{Name: t.Test, Message: t.Message, Stack: t.stack(), Job: job.ID, Item: assembly})
		}
		output += fmt.Sprintf("=== TEST EXECUTION SUMMARY ===\n   %s  Total: 400, Errors: 0, Failed: %d, Skipped: 0, Time: 9.4s\n", assembly, it.Exit)
		it.Console = Console(job.ID, assembly, output, it.Exit)
		job.Items = append(job.Items, it)
	}
	b.Runs = append(b.Runs, run)
	return job
}
