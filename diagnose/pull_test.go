package diagnose_test

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/hlx-ci/hlx/azdo"
	"github.com/hlx-ci/hlx/cache"
	"github.com/hlx-ci/hlx/diagnose"
	"github.com/hlx-ci/hlx/ghactions"
	"github.com/hlx-ci/hlx/helix"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
)

const pullRef = "acme/widget#42"

// pull is a pull request, and all that the services hold about it.
type pull struct {
	fake.Pull                // its builds and runs add their own checks
	builds, other            []fake.Build
	main                     []fake.Build // oldest first, and all before its own
	jobs                     []fake.Job
	runs, otherRuns          []fake.WorkflowRun
	issues, infrastructure   []fake.Issue
	otherPulls               []fake.Pull
	commits                  []fake.Commit // beyond those of its branch's runs
	required, requiredByRule []string
	unlabelled               []fake.Issue
	broken                   map[string]int // a status for each path with this end
	cache                    *cache.Store
}

// mainID is the id of the main branch's nth build.
func mainID(n int) int { return buildID - 50 + n }

type services struct {
	*diagnose.Client
	azdo   *fake.AzDO
	helix  *fake.Helix
	github *fake.GitHub
}

// numbered makes the ids of test runs unique, as they are in a project.
func numbered(b fake.Build, id int) fake.Build {
	b.ID, b.Runs = id, slices.Clone(b.Runs)
	for i := range b.Runs {
		b.Runs[i].ID = id%1000*1000 + i
	}
	return b
}

func (p pull) contents() (builds []fake.Build, repo fake.Repo) {
	p.Number, p.Checks = 42, slices.Clone(p.Checks)
	for i, b := range p.main {
		b.Branch = "refs/heads/main"
		builds = append(builds, numbered(b, mainID(i)))
	}
	for _, b := range p.other {
		builds = append(builds, numbered(b, b.ID))
	}
	for i, b := range p.builds {
		b = numbered(b, buildID+i)
		builds, p.Checks = append(builds, b), append(p.Checks, b.Checks()...)
	}
	repo = fake.Repo{Name: "acme/widget", Issues: p.issues}
	for i, run := range slices.Concat(p.otherRuns, p.runs) {
		run.ID = runID + 100 + int64(i-len(p.otherRuns))
		if repo.Runs = append(repo.Runs, run); i >= len(p.otherRuns) {
			p.Checks = append(p.Checks, fake.ChecksOf(repo.Name, run)...)
		}
	}
	repo.Pulls, repo.Commits = append([]fake.Pull{p.Pull}, p.otherPulls...), append(p.history(builds, repo.Runs), p.commits...)
	repo.Required, repo.RequiredByRule, repo.Unlabelled = p.required, p.requiredByRule, p.unlabelled
	return builds, repo
}

const mergeSHA, olderMergeSHA = "1111111111111111111111111111111111111111", "2222222222222222222222222222222222222222"

// history has a commit for each run of the target branch. The pull request is built on the last that came before it.
func (p pull) history(builds []fake.Build, runs []fake.WorkflowRun) []fake.Commit {
	branch := cmp.Or(p.Base, "main")
	commits, base := []fake.Commit{{SHA: fake.BaseSHA, Branch: branch}}, fake.BaseSHA
	add := func(id int64, isLater bool) {
		c := fake.Commit{SHA: fake.CommitOf(id), Parent: commits[len(commits)-1].SHA, Branch: branch, Title: fmt.Sprint("Change ", len(commits))}
		if c.Patches = (fake.Patches{fmt.Sprint("lib/other", id, ".txt"): fake.AnyEdit}); isLater {
			c.Landed = time.Now()
		} else {
			base = c.SHA
		}
		commits = append(commits, c)
	}
	for _, b := range builds {
		// The builds of several pipelines share their commits.
		if b.Branch == "refs/heads/"+branch && b.Commit == "" {
			add(int64(b.ID), b.ID > buildID)
		}
	}
	for _, run := range runs {
		if run.Branch == branch && run.Event != "pull_request" {
			add(run.ID, run.ID > runID+100)
		}
	}
	return append(commits, fake.Commit{SHA: mergeSHA, Parent: base}, fake.Commit{SHA: olderMergeSHA, Parent: fake.BaseSHA}, fake.Commit{SHA: fake.HeadSHA, Parent: base})
}

func (p pull) serve(t testing.TB) services {
	builds, repo := p.contents()
	s := services{azdo: fake.NewAzDO(builds...), helix: fake.NewHelix(p.jobs...), github: fake.NewGitHub(repo, fake.Repo{Name: "dotnet/dnceng", Issues: p.infrastructure})}
	t.Cleanup(s.close)
	for end, status := range p.broken {
		s.intercept(end, fake.Status(status))
	}
	s.Client = newClient(t, diagnose.Options{
		Helix:  expect.Must(helix.New(&helix.Options{BaseURL: s.helix.URL, StorageOrigins: []string{s.helix.StorageURL}, Cache: p.cache})),
		AzDO:   expect.Must(azdo.New(&azdo.Options{BaseURL: s.azdo.URL, TestsURL: s.azdo.TestsURL, Cache: p.cache})),
		GitHub: expect.Must(ghactions.New(&ghactions.Options{BaseURL: s.github.URL, Cache: p.cache, Token: func(context.Context) (ghactions.Token, error) { return ghactions.Token{Value: "a-token"}, nil }})),
	})
	return s
}

func (s services) close() {
	s.azdo.Close()
	s.helix.Close()
	s.github.Close()
}

// become changes what the services hold.
func (s services) become(p pull) {
	builds, repo := p.contents()
	for _, b := range builds {
		s.azdo.Put(b)
	}
	s.github.Put(repo)
}

func (s services) intercept(pathEnd string, handler http.HandlerFunc) (undo func()) {
	undos := []func(){s.azdo.Intercept(pathEnd, handler), s.helix.Intercept(pathEnd, handler), s.github.Intercept(pathEnd, handler)}
	return func() {
		for _, undo := range undos {
			undo()
		}
	}
}

func (s services) delay(d time.Duration) {
	s.azdo.Delay(d)
	s.helix.Delay(d)
	s.github.Delay(d)
}

func (s services) requests() []fake.Request {
	return slices.Concat(s.azdo.Requests(), s.helix.Requests(), s.github.Requests())
}

func (s services) diagnose(t testing.TB) *diagnose.Diagnosis {
	return expect.Must(s.Diagnose(t.Context(), pullRef, nil))
}

func verdicts(d *diagnose.Diagnosis) []string {
	var lines []string
	for _, cause := range d.Causes {
		lines = append(lines, fmt.Sprint(cause.Attribution, " ", cause.Category))
	}
	return lines
}

func openCache(t testing.TB) *cache.Store {
	store := expect.Must(cache.Open(&cache.Options{Dir: t.TempDir()}))
	t.Cleanup(func() { store.Close() })
	return store
}

// What became of the test A.B.Adds on a leg, if it is not the message of its failure.
const (
	passes  = "Passed"
	skipped = "NotExecuted"
	absent  = ""
)

// adds returns a build with a leg for each outcome of A.B.Adds.
func adds(outcomes ...string) fake.Build {
	b := fake.Build{Result: "succeeded"}
	for i, outcome := range outcomes {
		name, step, r := []string{"linux", "windows", "macos"}[i], fake.Step{Name: "Test"}, result("", "")
		if r.Message = outcome; outcome == passes || outcome == skipped {
			r = fake.Result{Name: r.Name, Outcome: outcome}
		} else if outcome != absent {
			b.Result, step.Output, step.Errors = "failed", failedTest(r.Name, outcome), []string{bashExit}
		}
		run := fake.Run{Name: name + " tests", Leg: name, Results: []fake.Result{{Name: "A.B.Other", Outcome: passes}}}
		if outcome != absent {
			run.Results = append(run.Results, r)
		}
		b.Legs, b.Runs = append(b.Legs, leg(name, step)), append(b.Runs, run)
	}
	return b
}

func builds(all ...fake.Build) []fake.Build { return all }

// workflow returns a run that has ended as its jobs have.
func workflow(branch string, jobs ...fake.ActionsJob) fake.WorkflowRun {
	run := fake.WorkflowRun{Branch: branch, Conclusion: "success", Jobs: jobs}
	if slices.ContainsFunc(fake.ChecksOf("", run), func(c fake.Check) bool { return c.Conclusion == "failure" }) {
		run.Conclusion = "failure"
	}
	return run
}

func workflows(all ...fake.WorkflowRun) []fake.WorkflowRun { return all }

func rule(fields string) []fake.Issue {
	return []fake.Issue{{Number: 5, IsPull: true}, fake.KnownIssue(7, "A tracked failure", fields)}
}
