package diagnose_test

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/hlx-ci/hlx/diagnose"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
	"github.com/hlx-ci/hlx/internal/property"
)

// A story is the history of a pull request, in no service's terms.
type story struct {
	files                []string
	here, earlierAttempt storyRun
	sameCommit           []storyRun // before this run
	onBranch             []storyRun // oldest first, and before all the others
	baseMoved            bool       // after the runs of the same commit
	base                 string     // by default main
}

type storyRun = []storyJob

type storyJob struct {
	name  string
	steps []storyStep
}

// What became of a step, if it is not the output with which it failed.
const (
	stepPasses   = "passes"
	stepSkipped  = "skipped"
	stepTimesOut = "times out"
	stepIsSilent = "fails silently"
)

type storyStep struct{ name, fate string }

func inJob(name string, namesAndFates ...string) storyJob {
	job := storyJob{name: name}
	for pair := range slices.Chunk(namesAndFates, 2) {
		job.steps = append(job.steps, storyStep{pair[0], pair[1]})
	}
	return job
}

// oneJob is a run of one job.
func oneJob(namesAndFates ...string) storyRun { return storyRun{inJob("ci", namesAndFates...)} }

func (j storyJob) isGate() bool { return strings.HasPrefix(j.name, "all-") }

func actionsJobsOf(run storyRun, attempt int) (jobs []fake.ActionsJob) {
	for _, job := range run {
		told := fake.ActionsJob{Name: job.name, Attempt: attempt}
		if job.isGate() {
			told.Start = time.Minute
		}
		for _, step := range job.steps {
			next := fake.ActionsStep{Name: step.name}
			switch step.fate {
			case stepPasses:
			case stepSkipped:
				next.Conclusion = "skipped"
			case stepTimesOut:
				next.Conclusion, told.Conclusion = "cancelled", "cancelled"
				told.Annotations = []fake.Annotation{{Message: "The job has exceeded the maximum execution time of 30m0s"}}
			case stepIsSilent:
				next.Exit = 1
			default:
				next = failsWith(step.name, step.fate)
			}
			told.Steps = append(told.Steps, next)
		}
		jobs = append(jobs, told)
	}
	return jobs
}

func (s story) onActions() pull {
	p, base := pull{Pull: fake.Pull{Files: s.files, Base: s.base}}, cmp.Or(s.base, "main")
	add := func(branch, event string, run storyRun) {
		told := workflow(branch, actionsJobsOf(run, 1)...)
		told.Event = event
		p.otherRuns = append(p.otherRuns, told)
	}
	for _, run := range s.onBranch {
		add(base, "push", run)
	}
	for _, run := range s.sameCommit {
		add("fix", "pull_request", run)
	}
	if s.baseMoved {
		add(base, "push", s.onBranch[len(s.onBranch)-1])
	}
	own := workflow("fix", actionsJobsOf(s.here, 1)...)
	if s.earlierAttempt != nil {
		own.Jobs = append(actionsJobsOf(s.earlierAttempt, 1), actionsJobsOf(s.here, 2)...)
	}
	if own.Conclusion == "success" {
		own.Conclusion = "cancelled"
	}
	p.runs = workflows(own)
	return p
}

func buildOf(run storyRun) fake.Build {
	const preamble = "Generating script.\nScript contents:\n./ci.sh\n====== Starting Command Output ======\n"
	b := fake.Build{Result: "succeeded"}
	for _, job := range run {
		told := fake.Leg{Name: job.name, Closing: job.isGate()}
		for _, step := range job.steps {
			next := fake.Step{Name: step.name, Output: preamble}
			switch step.fate {
			case stepPasses:
			case stepSkipped:
				next.Result = "skipped"
			case stepTimesOut:
				next.Result, next.Errors, told.Errors = "canceled", []string{wasStopped}, []string{outOfTime}
			case stepIsSilent:
				next.Errors = []string{bashExit}
			default:
				next.Output, next.Errors = preamble+step.fate, []string{bashExit}
			}
			if next.Errors != nil {
				b.Result = "failed"
			}
			told.Steps = append(told.Steps, next)
		}
		b.Legs = append(b.Legs, told)
	}
	return b
}

func (s story) onAzure() pull {
	p, own := pull{Pull: fake.Pull{Files: s.files, Base: s.base}}, buildOf(s.here)
	onBranch := s.onBranch
	if s.baseMoved {
		onBranch = append(slices.Clone(onBranch), onBranch[len(onBranch)-1])
	}
	for i, run := range onBranch {
		b := buildOf(run)
		b.ID, b.Branch = mainID(i), "refs/heads/"+cmp.Or(s.base, "main")
		p.other = append(p.other, b)
	}
	for i, run := range s.sameCommit {
		b := buildOf(run)
		b.ID = buildID - 10 + i
		if s.baseMoved {
			b.Commit = olderMergeSHA // another merge of the same head
		}
		p.other = append(p.other, b)
	}
	for i, before := range buildOf(s.earlierAttempt).Legs {
		own.Legs[i].Attempt, own.Legs[i].Earlier = 2, before.Steps
	}
	p.builds = builds(own)
	return p
}

var runName = regexp.MustCompile(`(?:run|build) \d+`)

func reasons(d *diagnose.Diagnosis) (lines []string) {
	for _, cause := range d.Causes {
		lines = append(lines, fmt.Sprint(cause.Attribution, ": ", runName.ReplaceAllString(cause.Because, "another run")))
	}
	return lines
}

// tell returns each cause's verdict and reason, which must not depend on the service.
func (s story) tell(t testing.TB) (onActions, onAzure []string) {
	told := func(p pull) []string {
		served := p.serve(t)
		defer served.close() // a property test tells too many stories to keep their servers
		return reasons(served.diagnose(t))
	}
	return told(s.onActions()), told(s.onAzure())
}

const evictFailure = "--- FAIL: TestEvict (0.01s)\n    store_test.go:12: the oldest entry is still there\n"

func TestBothServicesGiveOneVerdictAndOneReason(t *testing.T) {
	const (
		noBranch   = "unexplained: There is no run on main to compare with."
		flakyThere = "flaky: It passed on the same code and in the same job in another run."
		oldDial    = "preexisting: main has the same error in another run, at the base of this change."
		noResult   = "unexplained: There is no result for it in the latest 1 main run."
		greenBase  = "main does not have it in another run, at the base of this change."
		everyJob   = "this-change: It fails in every job that ran it. " + greenBase
		otherError = "unexplained: This step fails on main too, in another run, but with another error."
	)
	dial, green := oneJob("Test", goFailure), oneJob("Test", stepPasses)
	matrix := func(namesAndFates ...string) storyRun {
		return storyRun{inJob("test (a)", namesAndFates...), inJob("test (b)", namesAndFates...)}
	}
	gated := append(slices.Clone(dial), inJob("all-green", "Check", stepIsSilent))
	for name, c := range map[string]struct {
		story
		want []string
	}{
		"two steps fail, and another run skipped the second": {
			story{here: oneJob("Unit", goFailure, "Store", evictFailure), sameCommit: []storyRun{oneJob("Unit", stepPasses, "Store", stepSkipped)}},
			are(noBranch, flakyThere),
		},
		"one test fails in two steps, and another run skipped the second": {
			story{here: oneJob("Unit", goFailure, "Race", goFailure), sameCommit: []storyRun{oneJob("Unit", stepPasses, "Race", stepSkipped)}}, are(noBranch, flakyThere),
		},
		"a later step fails for want of its output": {
			story{here: oneJob("Test", goFailure, "Upload", "Path does not exist: out\n"), onBranch: []storyRun{dial}}, are(oldDial),
		},
		"it lacks an input, as the branch did only because its build failed": {
			story{
				here:     oneJob("Build", stepPasses, "Upload", "Path does not exist: out\n"),
				onBranch: []storyRun{oneJob("Build", compileError, "Upload", "Path does not exist: out\n")},
			},
			are(otherError),
		},
		"its step passed on the commit, and a later one failed there": {
			story{here: dial, sameCommit: []storyRun{oneJob("Test", stepPasses, "Pack", compileError)}}, are(flakyThere),
		},
		"it fails in every job, and on the branch only a later step did": {
			story{here: matrix("Test", goFailure), onBranch: []storyRun{matrix("Test", stepPasses, "Pack", compileError)}},
			are(everyJob),
		},
		"the branch never reached the step": {
			story{here: oneJob("Lint", stepPasses, "Build", compileError), onBranch: []storyRun{oneJob("Lint", goFailure, "Build", stepSkipped)}},
			are(noResult),
		},
		"the branch passes this step, and has the error in another": {
			story{here: oneJob("Build", compileError, "Pack", stepSkipped), onBranch: []storyRun{oneJob("Build", stepPasses, "Pack", compileError)}},
			are("unexplained: " + greenBase),
		},
		"the branch fails alike": {story{here: dial, onBranch: []storyRun{dial}}, are(oldDial)},
		"it is meant for another branch": {
			story{here: dial, onBranch: []storyRun{dial}, base: "release/9.0"}, are(strings.Replace(oldDial, "main", "release/9.0", 1)),
		},
		"its step passed in an earlier attempt, and a later one failed there": {
			story{here: dial, earlierAttempt: oneJob("Test", stepPasses, "Pack", compileError)},
			are("flaky: It passed on the same code and in the same job in an earlier attempt."),
		},
		"only the first of two steps with its name passed on the commit": {
			story{here: oneJob("Run", stepPasses, "Run", goFailure), sameCommit: []storyRun{oneJob("Run", stepPasses, "Run", stepSkipped)}}, are(noBranch),
		},
		"its job passed on the commit without the step": {story{here: dial, sameCommit: []storyRun{oneJob("Lint", stepPasses)}}, are(noBranch)},
		"it passed before the base moved": {
			story{here: dial, onBranch: []storyRun{green}, sameCommit: []storyRun{green}, baseMoved: true},
			are("unexplained: " + greenBase),
		},
		"it passes in a third job": {
			story{here: append(matrix("Test", goFailure), inJob("test (c)", "Test", stepPasses)), onBranch: []storyRun{matrix("Test", stepPasses)}},
			are("unexplained: " + greenBase),
		},
		"a job outside the matrix has a step of that name": {
			story{here: append(matrix("Test", goFailure), inJob("docs", "Test", stepPasses)), onBranch: []storyRun{matrix("Test", stepPasses)}},
			are(everyJob),
		},
		"it fails silently, as the branch did": {
			story{here: oneJob("Check", stepIsSilent), onBranch: []storyRun{oneJob("Check", stepIsSilent)}},
			are("unexplained: It fails without a word in another run on main too, but nothing shows that the reason is the same."),
		},
		"a second step fails silently after an old failure": {
			story{here: oneJob("Test", goFailure, "Verify", stepIsSilent), onBranch: []storyRun{dial}}, are(noResult, oldDial),
		},
		"it runs out of time, as the branch did": {
			story{here: oneJob("Test", stepTimesOut), onBranch: []storyRun{oneJob("Test", stepTimesOut), green}},
			are("unexplained: " + greenBase),
		},
		"it runs out of time, in another step than before": {
			story{here: oneJob("Test", stepTimesOut, "Pack", stepSkipped), earlierAttempt: oneJob("Test", stepPasses, "Pack", stepTimesOut)}, are(noBranch),
		},
		"a gate prints false": {
			story{here: append(slices.Clone(dial), inJob("all-green", "Check", "false\n")), onBranch: []storyRun{dial}}, are(oldDial),
		},
		"a gate has a check of its own": {
			story{here: append(slices.Clone(dial), inJob("all-green", "Jobs", "Some jobs failed.\n", "Labels", stepIsSilent)), onBranch: []storyRun{dial}},
			are(noResult, noResult, oldDial),
		},
		"a gate fails after it": {story{here: gated, onBranch: []storyRun{gated}}, are(oldDial)},
		"the error is in a changed file": {
			story{here: oneJob("Build", compileError), files: are("src/Dial.cs"), onBranch: []storyRun{oneJob("Build", stepPasses)}},
			are("this-change: The error is in src/Dial.cs, which this change edits. " + greenBase),
		},
	} {
		t.Run(name, func(t *testing.T) {
			onActions, onAzure := c.tell(t)
			expect.Equal(t, onActions, c.want)
			expect.Equal(t, onAzure, c.want)
			expect.Equal(t, reasons(c.inAzureRepos().diagnose(t, azurePullURL)), c.want)
		})
	}
}

var anyRun = rapid.Custom(func(t *rapid.T) (run storyRun) {
	const deadLinks, noInput = "two links are dead\n", "Path does not exist: out/bin\n"
	fate := rapid.SampledFrom([]string{
		stepPasses, stepPasses, stepPasses, stepSkipped, stepIsSilent, compileError, goFailure, evictFailure, deadLinks, noInput,
	})
	for _, name := range []string{"test (a)", "test (b)"} {
		run = append(run, inJob(name, "Build", fate.Draw(t, "Build"), "Test", fate.Draw(t, "Test")))
	}
	return run
})

func TestBothServicesAgreeOnAnyHistory(t *testing.T) {
	property.Check(t, func(draw *rapid.T) {
		s := story{here: anyRun.Draw(draw, "here")}
		s.onBranch = rapid.SliceOfN(anyRun, 0, 4).Draw(draw, "on the branch")
		s.sameCommit = rapid.SliceOfN(anyRun, 0, 2).Draw(draw, "on the commit")
		if buildOf(s.here).Result == "failed" {
			onActions, onAzure := s.tell(t)
			expect.Equal(draw, slices.Sorted(slices.Values(onActions)), slices.Sorted(slices.Values(onAzure)))
		}
	})
}

func TestHistoryAndDiagnosisUseOneBranch(t *testing.T) {
	dial := oneJob("Test", goFailure)
	told := story{here: dial, onBranch: []storyRun{dial}, base: "release/9.0"}
	for _, p := range []pull{told.onActions(), told.onAzure()} {
		s := p.serve(t)
		for _, target := range []string{pullRef, "https://github.com/acme/widget/commit/" + fake.HeadSHA} {
			expect.Has(t, expect.Must(s.Diagnose(t.Context(), target, nil)).Summary, "already failing on release/9.0")
			h := expect.Must(s.TestHistory(t.Context(), "TestDial", target, nil))
			expect.Equal(t, []string{h.Branch, h.Runs[0].Outcome}, are("release/9.0", "failed"))
		}
	}
}

// The author's own earlier pushes are no history of the target branch.
func TestAPushBuildOfAPullRequestIsComparedWithItsBase(t *testing.T) {
	own, earlier := buildOf(oneJob("Test", goFailure)), buildOf(oneJob("Test", goFailure))
	own.Branch, earlier.Branch, earlier.ID = "refs/heads/fix", "refs/heads/fix", buildID-1
	own.Commit = fake.HeadSHA
	d := pull{builds: builds(own), other: builds(earlier), main: builds(buildOf(oneJob("Test", stepPasses)))}.serve(t).diagnose(t)
	expect.Equal(t, d.Causes[0].Attribution, diagnose.Unexplained)
	expect.Has(t, d.Causes[0].Because, "main does not have it in build 900050")
}
