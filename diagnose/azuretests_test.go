package diagnose_test

import (
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/hlx-ci/hlx/diagnose"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
)

// theory is a build in whose linux job these rows fail, each with the same error. Only its test results name them.
func theory(rows ...int) fake.Build {
	b := adds(notEqual)
	b.Legs[0].Steps[0].Output = ""
	r := &b.Runs[0].Results[1]
	for _, n := range rows {
		r.Rows = append(r.Rows, fake.Result{Name: fmt.Sprintf("Adds(n: %d)", n), Message: r.Message, Stack: r.Stack})
	}
	return b
}

func attributions(d *diagnose.Diagnosis) (all []string) {
	for _, c := range d.Causes {
		all = append(all, fmt.Sprint(c.Title, " ", c.Attribution))
	}
	slices.Sort(all)
	return all
}

func TestEachRowOfATheoryIsJudged(t *testing.T) {
	for _, anonymous := range []bool{false, true} {
		s := pull{builds: builds(theory(1, 2)), main: builds(theory(1))}.serve(t)
		s.azdo.Behave(fake.Quirks{RunsNeedToken: anonymous})
		d := expect.Must(s.Diagnose(t.Context(), pullRef, nil))
		expect.Equal(t, attributions(d), are("A.B.Adds(n: 1) preexisting", "A.B.Adds(n: 2) unexplained"))
	}
}

func TestNewRowIsBlamedUnlessOnlyItsNameVaries(t *testing.T) {
	row := func(name string) fake.Build {
		b := theory(1)
		b.Runs[0].Results[1].Rows[0].Name = name
		return b
	}
	const first, second = "Adds(id: " + jobID + ")", "Adds(id: " + secondID + ")"
	for name, want := range map[string]string{"Adds(id: none)": ownTest, second: openTest} {
		p := pull{Pull: edits("src/B.cs"), builds: builds(row(name)), main: builds(row(first))}
		p.builds[0].Runs[0].Results[1].Rows[0].Stack = "   at A.BTests.Adds() in /_/tests/BTests.cs:line 12"
		expect.Equal(t, verdicts(p.serve(t).diagnose(t)), are(want))
	}
}

func TestUnreadRowsClearAndBlameNothing(t *testing.T) {
	const own, onMain = "/runs/100000/results/100001", "/runs/50000/results/100001"
	for _, anonymous := range []bool{false, true} {
		for _, unread := range [][]string{{own}, {onMain}, {own, onMain}} {
			s := pull{Pull: edits("src/Tests.cs"), builds: builds(theory(1)), main: builds(theory(1))}.serve(t)
			s.azdo.Behave(fake.Quirks{RunsNeedToken: anonymous})
			for _, path := range unread {
				s.azdo.Intercept(path, fake.Status(http.StatusNotFound))
			}
			d := expect.Must(s.Diagnose(t.Context(), pullRef, nil))
			expect.Equal(t, verdicts(d), are(openTest))
			expect.Has(t, expect.JSON(d), `"blocked":true`)
			expect.Lacks(t, expect.JSON(d), noGaps)
		}
	}
}

func TestWithNoSignInAnotherJobsFailureIsNoExcuse(t *testing.T) {
	named := func(b fake.Build) fake.Build {
		b.Runs[0].Name, b.Runs[1].Name = "tests", "tests"
		return b
	}
	swapped := func(b fake.Build) fake.Build {
		slices.Reverse(b.Runs)
		return b
	}
	for _, p := range []pull{
		{builds: builds(swapped(adds(notEqual, notEqual))), main: builds(adds(notEqual, passes))},
		{builds: builds(adds(notEqual, notEqual)), main: builds(adds(notEqual, passes))},
		{builds: builds(named(adds(notEqual, notEqual))), main: builds(named(adds(notEqual, passes)))},
	} {
		s := p.serve(t)
		s.azdo.Behave(fake.Quirks{RunsNeedToken: true})
		expect.Equal(t, attributions(expect.Must(s.Diagnose(t.Context(), pullRef, nil))), are("A.B.Adds preexisting", "A.B.Adds this-change"))
	}
}

func TestWithNoSignInAnUnlistedTestHasNotPassed(t *testing.T) {
	timedOut := theory()
	timedOut.Runs[0].Results[1].Outcome = "Timeout"
	s := pull{builds: builds(theory()), main: builds(timedOut, theory())}.serve(t)
	s.azdo.Behave(fake.Quirks{RunsNeedToken: true})
	h := expect.Must(s.TestHistory(t.Context(), "A.B.Adds", pullRef, nil))
	expect.Equal(t, []string{h.Runs[0].Outcome, h.Runs[1].Outcome}, are("unknown", "failed"))
}

func TestPipelineWithoutStages(t *testing.T) {
	b := adds(passes, notEqual)
	b.NoStages, b.Legs[0].Attempt = true, 2
	b.Runs[0].Results[1] = fake.Result{Name: "A.B.Flakes", Message: "in the first attempt"}
	d := world{build: numbered(b, buildID)}.serve(t).diagnose(t)
	expect.Equal(t, outline(d), are("TestFailure 1 windows / Test"))

	old := fake.Job{ID: jobID, Items: []fake.Item{failing("A", 1)}}.SentBy(buildID, 0, 1)
	delete(old.Properties, "System.JobId")
	old.Properties["System.StageName"], old.Properties["System.PhaseName"], old.Properties["System.JobName"] = "__default", "linux", "__default"
	d = world{build: numbered(b, buildID), jobs: []fake.Job{old}}.serve(t).diagnose(t)
	expect.Equal(t, outline(d), are("TestFailure 1 windows / Test"))
}

func TestTimelineAloneTellsWhatItCan(t *testing.T) {
	const command = `make.proj(3,1): error MSB3073: The command "./pack.sh" exited with code 2.`
	packs := red(leg("linux", fake.Step{Name: "Pack", Errors: are(command, bashExit), NoLog: true}))
	d := expect.Must(pull{builds: builds(packs), main: builds(packs, packs)}.serve(t).Diagnose(t.Context(), pullRef, nil))
	expect.Equal(t, verdicts(d), are("unexplained Unknown"))
	expect.Equal(t, d.Causes[0].Evidence, are(command, bashExit))

	lost := fake.Leg{Name: "macos", Result: "canceled", Errors: are("An error occurred while provisioning resources (Error Type: Timeout).")}
	expect.Equal(t, verdicts(world{build: red(lost)}.serve(t).diagnose(t)), are("infrastructure InfrastructureError"))

	green := fake.Build{ID: buildID + 1, Result: "succeeded"} // of the same commit
	s := pull{builds: builds(red(lost)), other: builds(green)}.serve(t)
	s.azdo.Intercept(fmt.Sprint(green.ID, "/timeline"), fake.Status(http.StatusNotFound))
	expect.Equal(t, verdicts(expect.Must(s.Diagnose(t.Context(), pullRef, nil))), are("infrastructure InfrastructureError"))

	// Only its console can show that an item was dead-lettered, and so clear the change.
	for state, want := range map[string]string{
		"Finished, exit code -3": "Timeout", "timedout": "Timeout", "Finished, exit code 139": "Crash", "Finished, exit code -1": "Unknown", "Failed (AzDO tests)": "Unknown",
	} {
		expect.Equal(t, verdicts(world{build: red(monitor(sent(jobID), state, "A"))}.serve(t).diagnose(t)), are("unexplained "+want))
	}
}
