package diagnose_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hlx-ci/hlx/cache"
	"github.com/hlx-ci/hlx/diagnose"
	"github.com/hlx-ci/hlx/ghactions"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
	"github.com/hlx-ci/hlx/internal/lists"
)

// onDuty is the sample week on Actions, with a cache.
type onDuty struct {
	*diagnose.Client
	server *fake.GitHub
	week   fake.Week
}

func startDuty(t *testing.T, edits ...func(*fake.Week)) *onDuty {
	d := &onDuty{week: fake.SampleWeek(fake.WeekOnActions, time.Now())}
	for _, edit := range edits {
		edit(&d.week)
	}
	d.server = fake.NewGitHub(d.week.OnActions())
	t.Cleanup(d.server.Close)
	store := expect.Must(cache.Open(&cache.Options{Dir: t.TempDir()}))
	t.Cleanup(func() { store.Close() })
	token := func(context.Context) (ghactions.Token, error) { return ghactions.Token{Value: "good-token"}, nil }
	d.Client = newClient(t, diagnose.Options{GitHub: expect.Must(ghactions.New(&ghactions.Options{BaseURL: d.server.URL, Token: token, Cache: store}))})
	return d
}

func (d *onDuty) triage(t *testing.T, opts diagnose.TriageOptions) *diagnose.Triage {
	return expect.Must(d.Triage(t.Context(), fake.WeekOnActions, &opts))
}

// runRequests takes the requests for runs, jobs and logs that the server has had since it was last asked.
func (d *onDuty) runRequests() []string {
	return lists.Keep(lists.Map(d.server.Requests(), func(r fake.Request) string { return r.Path }), func(path string) bool {
		return strings.Contains(path, "/actions/runs/") || strings.Contains(path, "/actions/jobs/")
	})
}

func states(t *diagnose.Triage) []string {
	return lists.Map(t.Causes, func(c diagnose.TriageCause) string {
		return fmt.Sprint(c.Signature, " ", c.State, " ", c.PullRequests, " ", c.FailedRuns)
	})
}

func TestTriageGoesOnFromTheCacheUntilTheWindowIsRead(t *testing.T) {
	want, d := startDuty(t).triage(t, diagnose.TriageOptions{}), startDuty(t)
	first := d.triage(t, diagnose.TriageOptions{MaxRequests: 40})
	expect.Equal(t, lists.Count(d.server.Requests(), func(r fake.Request) bool { return !r.Storage }) <= 40, true)
	expect.Has(t, first.Summary, "Part of the window was not read.")
	expect.Has(t, strings.Join(first.Gaps, "\n"), "of the 36 runs that may have failures were read whole", "Ask again")
	expect.Equal(t, first.Causes[0].Signature, want.Causes[0].Signature) // the newest runs come first
	expect.Equal(t, first.UnmatchedIssues, nil)
	last := first
	for range 10 {
		if last = d.triage(t, diagnose.TriageOptions{MaxRequests: 40}); len(last.Gaps) == 0 {
			break
		}
	}
	expect.Equal(t, states(last), states(want))
	expect.Equal(t, last.Summary, want.Summary)
}

func TestTriageKeepsWhatItReadBeforeItWasInterrupted(t *testing.T) {
	d := startDuty(t)
	ctx, cancel := context.WithCancel(t.Context())
	_, err := d.Triage(ctx, fake.WeekOnActions, &diagnose.TriageOptions{Progress: func(done, _ int64) {
		if done == 10 {
			cancel()
		}
	}})
	expect.Error(t, err, context.Canceled)
	d.server.Requests()
	expect.Equal(t, d.triage(t, diagnose.TriageOptions{}).UnreadRuns, 0)
	fresh := startDuty(t)
	fresh.triage(t, diagnose.TriageOptions{})
	expect.Equal(t, len(d.runRequests()) <= len(fresh.runRequests())-20, true)
}

func TestTriageReadsOnlyItsExamplesAgainForANewKnownIssue(t *testing.T) {
	d := startDuty(t)
	expect.Equal(t, len(d.triage(t, diagnose.TriageOptions{}).Causes[1].KnownIssues), 0)
	d.week.Issues = append(d.week.Issues, fake.KnownIssue(90, "The pool races", `"ErrorMessage": "Collection was modified; enumeration operation may not execute"`))
	d.server.Put(d.week.OnActions())
	d.server.Requests()
	again := d.triage(t, diagnose.TriageOptions{})
	expect.Equal(t, again.Causes[1].KnownIssues[0].ID, "acme/gadget#90")
	expect.Equal(t, d.runRequests(), []string{})
	expect.Equal(t, lists.Map(again.UnmatchedIssues, func(i diagnose.Issue) string { return i.ID }), []string{"acme/gadget#61"})
}

func TestTriageNoticesARunThatWasRunAgain(t *testing.T) {
	d := startDuty(t)
	expect.Equal(t, d.triage(t, diagnose.TriageOptions{}).FailedRuns, 29)
	flake := &d.week.Pushes[63]
	flake.Earlier, flake.Trouble = flake.Trouble, nil
	d.server.Put(d.week.OnActions())
	again := d.triage(t, diagnose.TriageOptions{})
	expect.Equal(t, again.FailedRuns, 28)
	expect.Has(t, again.Causes[1].Because, "run again in 8 runs")
	expect.Has(t, again.Causes[1].Example, "/attempts/1")
}

func TestTriageDoesNotKeepARunThatItCouldNotRead(t *testing.T) {
	d := startDuty(t)
	undo := d.server.Intercept("/logs", fake.Status(http.StatusNotFound))
	blind := d.triage(t, diagnose.TriageOptions{})
	expect.Equal(t, blind.UnreadRuns, 36)
	expect.Equal(t, blind.Causes, []diagnose.TriageCause{})
	expect.Has(t, strings.Join(blind.Gaps, "\n"), "Only 0 of the 36 runs", "log")
	undo()
	expect.Equal(t, len(d.triage(t, diagnose.TriageOptions{}).Causes), 5)
}

func TestTriageSaysWhenAGreenRunWasTakenAtItsWord(t *testing.T) {
	d := startDuty(t)
	d.server.Intercept("/42000000088/jobs", fake.Status(http.StatusForbidden))
	expect.Has(t, strings.Join(d.triage(t, diagnose.TriageOptions{}).Gaps, "\n"), "1 green run could not be read")
}

func TestTriageTargetsAndWindows(t *testing.T) {
	d := startDuty(t)
	for _, target := range []string{" ACME/Gadget ", "https://github.com/acme/gadget.git", "<https://github.com/acme/gadget/actions?query=is%3Afailure#top>", "https://github.com/acme/gadget/actions/workflows/ci.yml?query=branch%3Amain"} {
		found := expect.Must(d.Triage(t.Context(), target, nil))
		expect.Equal(t, []int{found.Runs, len(found.Causes), len(found.UnmatchedIssues)}, []int{100, 5, 1})
	}
	for _, since := range []string{"1d", " 24H ", "1 day", time.Now().Add(-24 * time.Hour).Format(time.RFC3339)} {
		expect.Equal(t, d.triage(t, diagnose.TriageOptions{Since: since, Branch: "refs/heads/main"}).Runs, 14)
	}
	short := d.triage(t, diagnose.TriageOptions{Since: "12h"}).Causes[0]
	expect.Equal(t, short.Suspects, []diagnose.Suspect{})
	expect.Has(t, short.Next, "widen since")
	expect.Has(t, d.triage(t, diagnose.TriageOptions{Branch: "mian"}).Summary, "No run of mian", "Check the branch")

	for since, want := range map[string]string{"7": "write it as", "-2d": "write it as", "0d": "no time", "2999-01-01": "no time", "999999w": "90 days"} {
		expect.Error(t, errorOf(d.Triage(t.Context(), fake.WeekOnActions, &diagnose.TriageOptions{Since: since})), diagnose.ErrInvalidInput, want)
	}
	expect.Error(t, errorOf(d.Triage(t.Context(), "", nil)), diagnose.ErrInvalidInput, "owner/name")
	expect.Error(t, errorOf(d.Triage(t.Context(), "gadget", nil)), diagnose.ErrInvalidInput, "owner/name")
	expect.Error(t, errorOf(d.Triage(t.Context(), "https://github.com/acme/gadget/actions/workflows/cd.yml", nil)), diagnose.ErrNotFound, "no workflow")
}

func TestTriageTellsAQuickFixFromAFlake(t *testing.T) {
	once := &fake.Trouble{Test: "Net.Tests.Proxy.Tunnels", File: "src/Net/tests/Proxy.cs", Message: "System.Exception : The tunnel closed."}
	for file, want := range map[string]diagnose.State{once.File: diagnose.StateFixed, "docs/proxy.md": diagnose.StateFlaky} {
		found := startDuty(t, func(w *fake.Week) {
			w.Pushes[30].Trouble, w.Pushes[30].Commits[0].File, w.Pushes[32].Commits[0].File = once, file, file
		}).triage(t, diagnose.TriageOptions{})
		cause := found.Causes[slices.IndexFunc(found.Causes, func(c diagnose.TriageCause) bool { return c.Title == once.Test })]
		expect.Equal(t, cause.State, want)
		expect.Equal(t, len(cause.Suspects), map[diagnose.State]int{diagnose.StateFixed: 1}[want])
	}
}

func TestTriageKeepsToItsBudgetAndItsTextStaysText(t *testing.T) {
	d := startDuty(t, func(w *fake.Week) {
		w.Pushes[90].Commits[1].Title = "``` @everyone [x](https://evil.example) \x1b[2J" + strings.Repeat("long ", 100)
	})
	shown := 0
	for budget := 512; budget <= 9000; budget += 531 {
		found := d.triage(t, diagnose.TriageOptions{Budget: budget})
		for _, form := range []string{expect.JSON(found) + "\n", found.Text(nil), found.Markdown()} {
			expect.Equal(t, len(form) <= budget, true)
			expect.Lacks(t, form, "\x1b")
		}
		expect.Equal(t, len(found.Causes)+found.Omitted, 5)
		shown = len(found.Causes)
	}
	expect.Equal(t, shown, 5)
	expect.Has(t, d.triage(t, diagnose.TriageOptions{}).Markdown(), "```` ``` @everyone")
}

func TestTriageCountsProgressToItsTotal(t *testing.T) {
	var done, total atomic.Int64
	startDuty(t).triage(t, diagnose.TriageOptions{Progress: func(d, all int64) { done.Store(d); total.Store(all) }})
	expect.Equal(t, []int64{done.Load(), total.Load()}, []int64{36, 36})
}

func TestTriageDoesNotListATestThatTwoPullRequestsEachBroke(t *testing.T) {
	broken := &fake.Trouble{Test: "Net.Tests.Proxy.Tunnels", File: "src/Net/tests/Proxy.cs", Message: "System.Exception : The tunnel closed."}
	for file, want := range map[string]int{broken.File: 5, "docs/proxy.md": 6} {
		found := startDuty(t, func(w *fake.Week) {
			w.Pushes[33].Trouble, w.Pushes[34].Trouble = broken, broken
			for i, p := range w.Pushes {
				if p.Pull == w.Pushes[33].Pull {
					w.Pushes[i].Commits = []fake.Edit{{Title: "Edit the proxy", File: file}}
				}
			}
		}).triage(t, diagnose.TriageOptions{})
		expect.Equal(t, len(found.Causes), want)
	}
}
