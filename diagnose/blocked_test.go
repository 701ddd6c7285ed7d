package diagnose_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/hlx-ci/hlx/diagnose"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
	"github.com/hlx-ci/hlx/internal/property"
)

const isBlocked, isNotBlocked, isWaiting = `"blocked":true`, `"blocked":false`, `"waiting":true`

// oldOnMain is a pull request whose test fails as it does on main. Its run has more jobs, and main's first run passed.
func oldOnMain(test fake.ActionsJob, more ...fake.ActionsJob) pull {
	return pull{
		Pull: edits("api/routes.go"), runs: workflows(workflow("fix", append(more, test)...)),
		otherRuns: workflows(workflow("main", actionsJob("test", goGreen), actionsJob("e2e", goGreen)), workflow("main", actionsJob("test", goRed))),
	}
}

func blockedScenarios() map[string]verdictCase {
	test, skippedJob := actionsJob("test", goRed), fake.ActionsJob{Name: "e2e", Conclusion: "skipped"}
	then := func(name string) pull {
		return oldOnMain(actionsJob("test", goRed, fake.ActionsStep{Name: name, Conclusion: "skipped"}))
	}
	green := pull{runs: workflows(workflow("fix", actionsJob("test", goGreen)))}
	cla := fake.Pull{Conflicts: true, Statuses: []fake.Check{{Name: "license/cla", Conclusion: "success"}}}
	unpaid := fake.ActionsJob{Name: "test", Conclusion: "failure", LogStatus: 404, Annotations: []fake.Annotation{{
		Message: "The job was not started because recent account payments have failed or your spending limit needs to be increased.",
	}}}
	printing := func(more string) pull {
		return oldOnMain(actionsJob("test", failsWith("Test", goFailure+"FAIL\n"+more)))
	}
	noisy := func(inGreenToo bool) pull {
		const noise = "ERROR metrics sink offline\n"
		p := pull{runs: workflows(workflow("fix", actionsJob("test", failsWith("Test", noise+goFailure)))), issues: rule(`"ErrorMessage": "waited 2 times"`)}
		p.otherRuns = workflows(workflow("main", actionsJob("test", fake.ActionsStep{Name: "Test", Output: map[bool]string{true: noise}[inGreenToo]})))
		return p
	}
	return map[string]verdictCase{
		"nothing blocks":       {pull: oldOnMain(test), verdicts: are(oldTest), says: are(isNotBlocked)},
		"a step was skipped":   {pull: then("Race"), verdicts: are(oldTest), says: are(isBlocked, "Blocked, since a failure skipped test / Race.")},
		"only an upload was":   {pull: then("Upload coverage"), verdicts: are(oldTest), says: are(isNotBlocked)},
		"a job was skipped":    {pull: oldOnMain(test, skippedJob), verdicts: are(oldTest), says: are(isBlocked, "a failure skipped e2e")},
		"a job is running":     {pull: oldOnMain(test, fake.ActionsJob{Name: "e2e", Conclusion: "running"}), verdicts: are(oldTest), says: are(isBlocked, isWaiting)},
		"a job was cancelled":  {pull: oldOnMain(test, fake.ActionsJob{Name: "e2e", Conclusion: "cancelled", Annotations: []fake.Annotation{{Message: "The job was canceled because test failed."}}}), verdicts: are(oldTest), says: are(isBlocked, "no result from e2e"), lacks: are(isWaiting)},
		"a patch is too large": {pull: oldOnMain(test).with(func(p *pull) { p.Patches = fake.Patches{"go.sum": fake.TooLarge} }), verdicts: are(oldTest), says: are(isBlocked, "whole patch of go.sum")},
		"a job that is always skipped": {
			pull: oldOnMain(test, skippedJob).with(func(p *pull) { p.otherRuns[0].Jobs[1] = skippedJob }), verdicts: are(oldTest), says: are(isNotBlocked),
		},
		"a required check is missing": {
			pull: oldOnMain(test).with(func(p *pull) { p.required = are("test", "lint") }), verdicts: are(oldTest), says: are(isBlocked, "has not reported: lint."),
		},
		"a ruleset's check is missing": {pull: green.with(func(p *pull) { p.requiredByRule = are("lint") }), status: diagnose.Unknown, says: are(isBlocked, "lint")},
		"every required check passed":  {pull: green.with(func(p *pull) { p.required = are("test") }), status: diagnose.Passed, says: are(isNotBlocked)},
		"conflicts, and only a bot":    {pull: pull{Pull: cla}, status: diagnose.Unknown, says: are(isBlocked, "conflicts have kept CI from starting")},
		"conflicts after CI passed":    {pull: green.with(func(p *pull) { p.Pull = cla }), status: diagnose.Passed, says: are(isNotBlocked)},
		"an unpaid bill":               {pull: pull{runs: workflows(workflow("fix", unpaid))}, verdicts: are("infrastructure InfrastructureError"), says: are(isBlocked, "Billing")},

		"an unknown tool fails too":  {pull: printing("schema: table users has drift\n"), verdicts: are("unexplained Unknown", oldTest), says: are("table users")},
		"it names a changed file":    {pull: printing("api/routes.go 3 is fine\nlint api/routes.go line 3: bad name\n"), verdicts: are("this-change Unknown", oldTest)},
		"noise that a green run has": {pull: noisy(true), verdicts: are(knownTest), says: are(isNotBlocked)},
		"noise that it lacks":        {pull: noisy(false), verdicts: are("unexplained Unknown", knownTest), says: are("metrics sink")},
	}
}

func rightRunScenarios() map[string]verdictCase {
	red, green := actionsJob("test", goRed), actionsJob("test", goGreen)
	ownRun := fmt.Sprint("https://github.com/acme/widget/actions/runs/", runID+100)
	ofFork := oldOnMain(red).with(func(p *pull) { p.HeadRepo, p.runs[0].HeadRepo = "guest/widget", "guest/widget" })
	queued := workflow("gh-readonly-queue/main/pr-42-"+fake.CommitOf(runID+99), red)
	queued.Event = "merge_group"
	ofBranch := func(before ...fake.WorkflowRun) pull {
		return pull{runs: workflows(workflow("main", red)), otherRuns: before}
	}
	another := func(number int) (fake.Pull, fake.WorkflowRun) {
		run := workflow(fmt.Sprint("work", number), red)
		run.Commit = fake.CommitOf(int64(number))
		return fake.Pull{Number: number, Head: run.Branch, Commit: run.Commit, Author: run.Branch, Files: are(run.Branch + "/a.go")}, run
	}
	withOthers := pull{Pull: edits("api/routes.go"), runs: workflows(workflow("fix", red)), otherPulls: make([]fake.Pull, 2), otherRuns: make([]fake.WorkflowRun, 2)}
	withOthers.otherPulls[0], withOthers.otherRuns[0] = another(40)
	withOthers.otherPulls[1], withOthers.otherRuns[1] = another(41)
	heldFailure := adds(notEqual)
	heldFailure.Result = "succeeded"
	return map[string]verdictCase{
		"a fork's run": {pull: ofFork, target: ownRun, verdicts: are(oldTest), says: are(isNotBlocked)},
		"a fork's run with no pull request": {
			pull: ofFork.with(func(p *pull) { p.Head = "other" }), target: ownRun, verdicts: are(openTest), says: are(isBlocked, "its pull request was not found"),
		},
		"a queue's run": {
			pull: pull{runs: workflows(queued), otherRuns: workflows(workflow("main", red))}, target: ownRun, verdicts: are(oldTest), says: are("main has the same error"),
		},
		"thrown out of the queue": {
			pull:     pull{Pull: edits("dial.go"), runs: workflows(workflow("fix", green)), otherRuns: workflows(queued, workflow("main", green))},
			verdicts: are(flakyTest), says: are("the merge queue threw it out"),
		},
		"the branch's own run": {
			pull: ofBranch(workflow("main", green)), target: ownRun, verdicts: are(openTest), says: are("It first shows at", "(Change 2)"),
		},
		"the branch's own run, red before": {
			pull: ofBranch(workflow("main", green), workflow("main", red), workflow("main", red)), target: ownRun, verdicts: are(oldTest), says: are("(Change 2)"),
		},
		"other pull requests have it": {pull: withOthers, verdicts: are(oldTest), says: are("#41, #40", isNotBlocked)},
		"an issue names the test": {
			pull:     pull{runs: workflows(workflow("fix", red)), unlabelled: []fake.Issue{{Number: 9, Title: "TestDial is flaky"}}},
			verdicts: are(openTest), says: are("acme/widget#9 names the test"),
		},
		"a green build with a failed result": {pull: pull{builds: builds(heldFailure)}, target: fmt.Sprint(buildID), status: diagnose.Passed, says: are("may fail: A.B.Adds.")},
	}
}

// The checkout's line wins over the branch's history, whose dates put the base a commit later.
func TestTheBaseIsTheCommitThatWasMerged(t *testing.T) {
	checkout := fake.ActionsStep{Name: "Checkout", Output: fmt.Sprintf("HEAD is now at 9a8b7c6 Merge %s into %s\n", fake.HeadSHA, fake.CommitOf(runID+98))}
	d := oldOnMain(actionsJob("test", checkout, goRed)).serve(t).diagnose(t)
	expect.Equal(t, verdicts(d), are(openTest))
	expect.Has(t, d.Causes[0].Because, fmt.Sprint("does not have it in run ", runID+98))
}

func TestADiagnosisKeepsToItsAllowanceOfRequests(t *testing.T) {
	var jobs []fake.ActionsJob
	for i := range 90 {
		jobs = append(jobs, actionsJob(fmt.Sprintf("test (%c%c)", 'a'+i/26, 'a'+i%26), goRed))
	}
	p := pull{runs: workflows(workflow("fix", jobs...)), otherRuns: workflows(workflow("main", jobs...)), cache: openCache(t)}
	s := p.serve(t)
	toAPI := func() int {
		return len(slices.DeleteFunc(s.requests(), func(r fake.Request) bool { return !strings.HasPrefix(r.Path, "/api/") }))
	}
	d := s.diagnose(t)
	expect.Equal(t, toAPI(), 150)
	expect.Has(t, expect.JSON(d), isBlocked, "hlx stopped at 150 requests to GitHub")
	expect.Has(t, expect.JSON(s.diagnose(t)), isNotBlocked, noGaps)

	p.cache = nil
	s = p.serve(t)
	s.github.Behave(fake.GitHubQuirks{Quota: 60})
	expect.Has(t, expect.JSON(s.diagnose(t)), isBlocked, "hlx stopped at 31 requests")
	expect.Equal(t, toAPI(), 31)
}

// likeMain has a pull request fail mostly as its branch does, so that many are cleared.
var likeMain = rapid.Custom(func(t *rapid.T) story {
	s := story{here: anyRun.Draw(t, "here"), files: are(rapid.SampledFrom(are("api/routes.go", "src/Dial.cs", "dial.go")).Draw(t, "file"))}
	s.onBranch = rapid.SliceOfN(rapid.OneOf(rapid.Just(s.here), anyRun), 0, 4).Draw(t, "on the branch")
	s.sameCommit = rapid.SliceOfN(anyRun, 0, 1).Draw(t, "on the commit")
	return s
})

func TestNeitherANewFailureNorLostEvidenceUnblocks(t *testing.T) {
	property.Default(t, "rapid.checks", map[bool]string{true: "5", false: "25"}[testing.Short()])
	property.Check(t, func(draw *rapid.T) {
		told := likeMain.Draw(draw, "story")
		serve := rapid.SampledFrom([]func(story) pull{story.onActions, story.onAzure}).Draw(draw, "service")
		s := serve(told).serve(t)
		defer s.close()
		paths, wasBlocked := map[string]bool{}, s.diagnose(t).Blocked
		for _, request := range s.requests() {
			paths[request.Path] = wasBlocked
		}
		status := rapid.SampledFrom([]int{http.StatusForbidden, http.StatusNotFound, http.StatusGone}).Draw(draw, "status")
		for path, mustBlock := range paths {
			undo := s.intercept(path, fake.Status(status))
			if d, err := s.Diagnose(t.Context(), pullRef, nil); mustBlock && err == nil && !d.Blocked {
				draw.Errorf("with %d for %s: %s", status, path, d.Text(nil))
			}
			undo()
		}

		news := rapid.SampledFrom(are("--- FAIL: TestNew (0.01s)\n    new_test.go:5: no\nFAIL\n", "schema: table users has drift\n")).Draw(draw, "new failure")
		told.here, told.sameCommit = slices.Clone(told.here), nil
		job := &told.here[rapid.IntRange(0, 1).Draw(draw, "job")]
		job.steps = slices.Clone(job.steps)
		if step := &job.steps[0]; strings.HasSuffix(step.fate, "\n") {
			step.fate += news
		} else {
			step.fate = news
		}
		worse := serve(told).serve(t)
		defer worse.close()
		if d := worse.diagnose(t); !d.Blocked {
			draw.Errorf("with %q: %s", news, d.Text(nil))
		}
	})
}
