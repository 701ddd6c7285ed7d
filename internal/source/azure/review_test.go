package azure

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/hlx-ci/hlx/azdo"
	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
)

var (
	failedTest  = &fake.Trouble{Test: "Net.Tests.Pool.Reuses", File: "src/Net/tests/Pool.cs", Message: "System.InvalidOperationException : It is closed.", Only: "linux"}
	failedBuild = &fake.Trouble{Step: "Build", Message: "src/A.cs(1,2): error CS0103: The name 'x' does not exist in the current context", Only: "linux"}
)

// buildOf returns the build of one push.
func buildOf(earlier, last *fake.Trouble, withHelix bool) ([]fake.Build, []fake.Job) {
	push := fake.Push{At: time.Now().Add(-5 * time.Hour), Commits: []fake.Edit{{File: "README.md"}}, Earlier: earlier, Trouble: last}
	_, builds, jobs := fake.Week{Repo: "acme/gizmo", Pushes: []fake.Push{push}}.OnPipelines(withHelix)
	return builds, jobs
}

// surveyed returns the only build, and forgets the requests so far.
func (s services) surveyed(t *testing.T) (*Source, *ci.Run) {
	source := s.source()
	survey := expect.Must(source.Survey(t.Context(), "acme/gizmo", weekAgo, 1))
	s.requests()
	return source, survey.Runs[0]
}

func (s services) review(t *testing.T) *ci.Run {
	source, run := s.surveyed(t)
	return expect.Must(source.Review(t.Context(), run, nil))
}

func failuresOf(run *ci.Run) (failures []string) {
	for _, job := range run.Jobs {
		for _, part := range job.Parts {
			for _, f := range part.Failures {
				failures = append(failures, fmt.Sprintf("%q %q %v %s %s", job.Key, part.Key, part.Report, f.Title, f.Signature))
			}
		}
	}
	return failures
}

// resultsAt returns what became of a step or a work item in each job.
func resultsAt(run *ci.Run, key string) (results []ci.Result) {
	for _, job := range run.Jobs {
		for _, part := range job.Parts {
			if part.Key == key {
				results = append(results, part.Result)
			}
		}
	}
	return results
}

func TestReviewTellsAnEarlierAttemptAsADiagnosisWould(t *testing.T) {
	for name, c := range map[string]struct {
		trouble   *fake.Trouble
		withHelix bool
		edit      func(*fake.Build, []fake.Job) []fake.Job
	}{
		"a build error":   {trouble: failedBuild},
		"a test in a log": {trouble: failedTest},
		"a test on Helix": {trouble: failedTest, withHelix: true},
		"a Helix job that is not listed": {failedTest, true, func(_ *fake.Build, jobs []fake.Job) []fake.Job {
			for i := range jobs {
				jobs[i].Source = "its/own"
			}
			return jobs
		}},
		"a published test": {failedTest, false, func(b *fake.Build, _ []fake.Job) []fake.Job {
			b.Runs = []fake.Run{{ID: 1, Name: "unit", Leg: "linux", Attempt: 1, Results: []fake.Result{{Name: failedTest.Test, Message: "Only the result says this."}}}}
			return nil
		}},
	} {
		t.Run(name, func(t *testing.T) {
			serveBuild := func(earlier, last *fake.Trouble) services {
				builds, jobs := buildOf(earlier, last, c.withHelix)
				if c.edit != nil {
					jobs = c.edit(&builds[0], jobs)
				}
				return serve(t, builds, jobs)
			}
			s := serveBuild(nil, c.trouble)
			source, run := s.surveyed(t)
			want := failuresOf(expect.Must(source.Read(t.Context(), run, ci.Want{})))
			expect.Equal(t, len(want), 1)
			expect.Equal(t, failuresOf(s.review(t)), want)
			expect.Equal(t, expect.Must(source.WasRetried(t.Context(), run)), false)

			s = serveBuild(c.trouble, nil)
			source, run = s.surveyed(t)
			expect.Equal(t, fmt.Sprint(expect.Must(source.WasRetried(t.Context(), run)), s.requests()), "true 1")
			run = s.review(t)
			expect.Equal(t, failuresOf(run), nil)
			expect.Equal(t, fmt.Sprint(run.Result == ci.Passed, run.Attempt, len(run.Attempts), run.Gaps), "true 2 1 []")
			first := run.Attempts[0]
			expect.Equal(t, failuresOf(first), want)
			expect.Equal(t, fmt.Sprint(first.Result == ci.Failed, first.Attempt, first.IsAttempt, first.Gaps), "true 1 true []")
		})
	}
}

func TestReviewKeepsTheFailuresOfTwoAttemptsApart(t *testing.T) {
	other := &fake.Trouble{Test: "Text.Tests.Trim.KeepsTabs", Message: "Assert.True() Failure", Only: "linux"}
	builds, jobs := buildOf(failedTest, other, true)
	run := serve(t, builds, jobs).review(t)
	for attempt, test := range map[*ci.Run]string{run: other.Test, run.Attempts[0]: failedTest.Test} {
		expect.Equal(t, len(failuresOf(attempt)), 1)
		expect.Has(t, failuresOf(attempt)[0], test)
	}
}

func TestReviewTellsAPassFromWhatDidNotRun(t *testing.T) {
	builds, jobs := buildOf(nil, nil, true)
	expect.Equal(t, resultsAt(serve(t, builds, jobs).review(t), "Net.Tests"), []ci.Result{ci.Passed, ci.Passed})

	builds, jobs = buildOf(nil, failedBuild, true)
	run := serve(t, builds, jobs).review(t)
	expect.Equal(t, resultsAt(run, "Net.Tests"), []ci.Result{ci.Passed})
	expect.Equal(t, resultsAt(run, "Send to Helix\n1"), []ci.Result{ci.Skipped, ci.Passed})

	builds, jobs = buildOf(nil, failedTest, true)
	builds[0].Result, builds[0].Legs[0].Steps[3].Result = "partiallySucceeded", "succeededWithIssues"
	run = serve(t, builds, jobs).review(t)
	expect.Equal(t, run.Result, ci.Passed)
	expect.Equal(t, failuresOf(run), nil)
	expect.Equal(t, resultsAt(run, "Net.Tests"), []ci.Result{ci.Unread, ci.Passed})
}

func TestReviewIsFrugal(t *testing.T) {
	for name, c := range map[string]struct {
		trouble   *fake.Trouble
		withHelix bool
		requests  int
	}{
		"failed":          {failedTest, false, 3},
		"passed":          {nil, false, 2},
		"failed on Helix": {failedTest, true, 9},
		"passed on Helix": {nil, true, 4},
	} {
		t.Run(name, func(t *testing.T) {
			builds, jobs := buildOf(nil, c.trouble, c.withHelix)
			s := serve(t, builds, jobs)
			s.review(t)
			expect.Equal(t, s.requests(), c.requests)
		})
	}
}

func TestReviewSaysWhatItCouldNotRead(t *testing.T) {
	builds, jobs := buildOf(failedTest, nil, false)
	s := serve(t, builds, jobs)
	s.azdo.Intercept("-000000000001", fake.Status(http.StatusNotFound))
	expect.Has(t, strings.Join(s.review(t).Gaps, " "), "An earlier attempt could not be read")

	s.azdo.Intercept("/timeline", fake.Status(http.StatusNotFound))
	source, run := s.surveyed(t)
	_, err := source.Review(t.Context(), run, nil)
	expect.Error(t, err, azdo.ErrNotFound)
}
