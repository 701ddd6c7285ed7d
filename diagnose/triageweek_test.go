package diagnose_test

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hlx-ci/hlx/azdo"
	"github.com/hlx-ci/hlx/cache"
	"github.com/hlx-ci/hlx/diagnose"
	"github.com/hlx-ci/hlx/ghactions"
	"github.com/hlx-ci/hlx/helix"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
	"github.com/hlx-ci/hlx/internal/lists"
)

// The ways in which a week is told.
const (
	weekOnActions   = "Actions"
	weekOnPipelines = "Pipelines"
	weekOnHelix     = "Helix"
)

// servedWeek is a week on one of those, and a client with a cache.
type servedWeek struct {
	services
	service, target string
	cache           *cache.Store
	later           atomic.Int64 // how far the cache's clock is ahead
}

func serveWeek(t testing.TB, service string, week fake.Week) *servedWeek {
	s := &servedWeek{service: service, target: week.Pipeline()}
	if service == weekOnActions {
		s.target = week.Repo
	}
	s.cache = expect.Must(cache.Open(&cache.Options{Dir: t.TempDir(), Now: func() time.Time { return time.Now().Add(time.Duration(s.later.Load())) }}))
	t.Cleanup(func() { s.cache.Close() })
	s.azdo, s.helix, s.github = fake.NewAzDO(), fake.NewHelix(), fake.NewGitHub(fake.Repo{Name: "dotnet/dnceng"})
	t.Cleanup(s.close)
	s.azdo.Behave(fake.Quirks{FullPages: true})
	s.helix.FilterByBuild()
	s.tell(week)
	token := func(context.Context) (ghactions.Token, error) { return ghactions.Token{Value: "a-token"}, nil }
	s.Client = newClient(t, diagnose.Options{
		Helix:  expect.Must(helix.New(&helix.Options{BaseURL: s.helix.URL, StorageOrigins: []string{s.helix.StorageURL}, Cache: s.cache})),
		AzDO:   expect.Must(azdo.New(&azdo.Options{BaseURL: s.azdo.URL, TestsURL: s.azdo.TestsURL, Cache: s.cache})),
		GitHub: expect.Must(ghactions.New(&ghactions.Options{BaseURL: s.github.URL, Cache: s.cache, Token: token})),
	})
	return s
}

func (s *servedWeek) tell(week fake.Week) {
	if s.service == weekOnActions {
		s.github.Put(week.OnActions())
		return
	}
	repo, builds, jobs := week.OnPipelines(s.service == weekOnHelix)
	s.github.Put(repo)
	s.azdo.Replace(builds)
	s.helix.Replace(jobs)
}

func TestTriageTellsTheSampleWeek(t *testing.T) {
	for _, service := range []string{weekOnActions, weekOnPipelines, weekOnHelix} {
		t.Run(service, func(t *testing.T) {
			t.Parallel()
			s := serveWeek(t, service, fake.SampleWeek("acme/gadget", time.Now()))
			got := expect.Must(s.Triage(t.Context(), s.target, nil))
			expect.Equal(t, got.Summary, "29 of 100 runs failed, and 7 more passed only when run again. "+
				"5 causes: 1 broken now, 2 flaky, 1 infrastructure, 1 fixed. No known issue tracks 3 of them. Not listed: 3 failures of single pull requests.")
			expect.Equal(t, fmt.Sprint(got.Gaps, got.UnreadRuns, got.Omitted), "[] 0 0")
			expect.Equal(t, lists.Map(got.Causes, outlineOfWeek), []string{
				"Cache.Tests.Eviction: broken, 4 pulls, 10 runs, issues [], suspects [Evict lazily, Speed up word wrap, Describe the wire format,]",
				"Net.Tests.Pool.Reuse: flaky, 6 pulls, 8 runs, issues [], suspects []",
				"Text.Tests.Writer.Fl: flaky, 3 pulls, 5 runs, issues [acme/gadget#88], suspects []",
				"Dialer.cs: error CS1: fixed, 3 pulls, 5 runs, issues [], suspects [Rename Options.Timeout to Deadline,]",
				"error NU1301: Unable: infrastructure, 3 pulls, 4 runs, issues [], suspects []",
			})
			first := got.Causes[0].Suspects[0]
			expect.Equal(t, []string{first.Author, first.Touches}, []string{"Mei Tanaka", "src/Cache/tests/Eviction.cs"})
			expect.Equal(t, lists.Map(got.UnmatchedIssues, func(i diagnose.Issue) string { return i.ID }), []string{"acme/gadget#61"})
			for _, text := range []string{expect.JSON(got), got.Text(nil), got.Markdown()} {
				if len(text) > 8<<10 {
					t.Errorf("%d bytes", len(text))
				}
			}
			for _, cause := range got.Causes {
				d := expect.Must(s.Diagnose(t.Context(), cause.Example, &diagnose.DiagnoseOptions{NoHistory: true}))
				if !slices.ContainsFunc(d.Causes, func(c diagnose.Cause) bool { return c.Signature == cause.Signature }) {
					t.Errorf("the example of %s does not have it: %s", cause.Title, d.Summary)
				}
			}
			// The repository leads to its pipeline.
			expect.Equal(t, expect.Must(s.Triage(t.Context(), "acme/gadget", nil)).Causes, got.Causes)
		})
	}
}

func outlineOfWeek(c diagnose.TriageCause) string {
	issues := lists.Map(c.KnownIssues, func(i diagnose.KnownIssue) string { return i.ID })
	suspects := lists.Map(c.Suspects, func(s diagnose.Suspect) string { return s.Title + "," })
	return fmt.Sprintf("%.20s: %s, %d pulls, %d runs, issues %v, suspects %v", c.Title, c.State, c.PullRequests, c.FailedRuns, issues, suspects)
}
