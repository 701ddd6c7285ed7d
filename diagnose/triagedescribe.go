package diagnose

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/names"
	"github.com/hlx-ci/hlx/internal/param"
	"github.com/hlx-ci/hlx/internal/triage"
	"github.com/hlx-ci/hlx/internal/verdict"
)

const minuteLayout = "2006-01-02 15:04 UTC"

// describe returns the whole triage, of whose causes only some were explained.
func (s *survey) describe(ctx context.Context, all, listed []*triage.Cause) *Triage {
	runs := s.window.Entries
	t := &Triage{
		Target: s.target, Branch: s.window.Branch, Since: s.since, Runs: len(runs), Notes: s.notes, grid: s.window.Grid(listed),
		FailedRuns: lists.Count(runs, (*triage.Entry).HasFailed),
		UnreadRuns: lists.Count(runs, (*triage.Entry).IsUnread),
		Omitted:    lists.Count(all, func(c *triage.Cause) bool { return c.State != triage.Own }) - len(listed),
		Gaps:       s.coverage(ctx),
	}
	inUse := map[string]bool{} // the issues that match a cause which is not fixed
	for _, c := range lists.Keep(listed, func(c *triage.Cause) bool { return c.State != triage.Fixed }) {
		for _, match := range c.Matches {
			inUse[match.ID] = true
		}
	}
	for _, c := range listed {
		t.Causes = append(t.Causes, describeTriageCause(ctx, c, t.Branch, inUse))
		if c.Suspects.Err != nil {
			t.Gaps = append(t.Gaps, fmt.Sprintf("The commits with which a failure began could not be read: %v.", c.Suspects.Err))
		}
	}
	t.Gaps = names.Distinct(slices.Concat(t.Gaps, s.known.gaps()))
	if t.UnreadRuns == 0 && !s.isCut && t.Runs > 0 {
		for _, id := range s.window.Unmatched() {
			// An issue that many repositories share may well match in another.
			if issue := s.known.issues[id]; strings.EqualFold(issue.Repo, s.repo) {
				t.UnmatchedIssues = append(t.UnmatchedIssues, Issue{issue.ID, issue.Title, issue.URL})
			}
		}
	}
	if scouted, green := s.window.Scouted(); scouted < green {
		const note = "Azure DevOps does not list attempts, so only the longest %d of %d green builds were searched for earlier ones."
		t.Notes = append(t.Notes, fmt.Sprintf(note, scouted, green))
	}
	t.Summary = s.summarize(t, all)
	return t
}

// coverage says how much of the window was not read, and why.
func (s *survey) coverage(ctx context.Context) (gaps []string) {
	runs := s.window.Entries
	if s.isCut && len(runs) > 0 {
		const gap = "Only the runs since %s were listed. Triage one workflow or pipeline, or raise %s."
		gaps = append(gaps, fmt.Sprintf(gap, runs[len(runs)-1].Created.UTC().Format(minuteLayout), param.InResult(ctx, "maxRequests")))
	}
	unread := lists.Keep(runs, (*triage.Entry).IsUnread)
	if len(unread) > 0 {
		wanted := lists.Count(runs, (*triage.Entry).MayHaveFailures)
		gap := fmt.Sprintf("Only %d of the %s that may have failures were read whole", wanted-len(unread), english.Count(wanted, "run"))
		if newest := unread[0]; slices.IndexFunc(runs, (*triage.Entry).MayHaveFailures) < slices.Index(runs, newest) {
			gap += ", but all since " + newest.Created.UTC().Add(time.Minute).Format(minuteLayout)
		}
		gaps = append(gaps, gap+". Counts may be too low, and no known issue is said to match nothing.")
	}
	if green := lists.Count(runs, func(e *triage.Entry) bool { return e.Err != nil && !e.MayHaveFailures() }); green > 0 {
		gaps = append(gaps, english.Count(green, "green run")+" could not be read. If a job was skipped there, a state or a range of commits may be wrong.")
	}
	var reasons []string
	if used, refused := s.allowance.Spent(); refused > 0 {
		const gap = "hlx stopped at %s, to spare the service's quota. Ask again to go on from what is cached."
		gaps = append(gaps, fmt.Sprintf(gap, english.Count(used, "request")))
	} else {
		for _, e := range lists.First(unread, 50) {
			reasons = append(reasons, e.Gaps()...)
		}
	}
	return slices.Concat(gaps, s.gaps, english.FewGaps(names.Distinct(reasons)))
}

func (s *survey) summarize(t *Triage, all []*triage.Cause) string {
	since := s.since.Format(minuteLayout)
	if t.Runs == 0 {
		return fmt.Sprintf("No run of %s or of its pull requests has finished since %s. Check the branch, or give a workflow's or a pipeline's URL.", t.Branch, since)
	}
	summary := fmt.Sprintf("%d of %s failed", t.FailedRuns, english.Count(t.Runs, "run"))
	if retried := lists.Count(s.window.Entries, (*triage.Entry).PassedWhenRetried); retried > 0 {
		summary += fmt.Sprintf(", and %d more passed only when run again", retried)
	}
	count := func(state triage.State) int {
		return lists.Count(all, func(c *triage.Cause) bool { return c.State == state })
	}
	var states []string
	for _, state := range []triage.State{triage.Broken, triage.Flaky, triage.Infrastructure, triage.Fixed} {
		if n := count(state); n > 0 {
			states = append(states, fmt.Sprint(n, " ", strings.Replace(string(state), "broken", "broken now", 1)))
		}
	}
	if summary += "."; len(states) > 0 {
		summary += fmt.Sprintf(" %s: %s.", english.Count(len(all)-count(triage.Own), "cause"), strings.Join(states, ", "))
	}
	if untracked := lists.Count(t.Causes, TriageCause.needsIssue); untracked > 0 && len(s.known.unread) == 0 {
		summary += fmt.Sprintf(" No known issue tracks %d of them.", untracked)
	}
	shared := lists.Count(all, func(c *triage.Cause) bool { return c.State == triage.Own && c.PullRequests > 1 })
	if own := count(triage.Own) - shared; own > 0 {
		summary += fmt.Sprintf(" Not listed: %s of single pull requests.", english.Count(own, "failure"))
	}
	if shared > 0 {
		summary += fmt.Sprintf(" Not listed: %s that several pull requests may each have caused.", english.Count(shared, "error"))
	}
	if t.UnreadRuns > 0 || s.isCut {
		summary += " Part of the window was not read."
	}
	return summary
}

func (c TriageCause) isTracked() bool { return len(c.KnownIssues) > 0 && c.KnownIssues[0].Doubt == "" }

func (c TriageCause) needsIssue() bool { return c.State != StateFixed && !c.isTracked() }

func describeTriageCause(ctx context.Context, c *triage.Cause, branch string, inUse map[string]bool) TriageCause {
	first := c.Failures[0].Failure
	cause := TriageCause{
		Title: c.Title, Category: first.Category, Signature: c.Signature, State: State(c.State), Because: c.Because,
		PullRequests: c.PullRequests, FailedRuns: len(c.Seen), Rate: math.Round(c.Rate()*1000) / 1000,
		FirstSeen: c.Seen[len(c.Seen)-1].Created.UTC(), LastSeen: c.Seen[0].Created.UTC(),
		Tests: c.Tests(), Evidence: first.Evidence, Example: c.ExampleURL,
		KnownIssues: lists.Map(c.Matches, func(m verdict.Match) KnownIssue { return KnownIssue(m) }),
		Suspects: lists.Map(c.Suspects.Commits, func(s triage.Suspect) Suspect {
			return Suspect{Commit: s.ID, Title: s.Title, Author: s.Author, URL: s.URL, Touches: s.Touches}
		}),
	}
	if len(cause.Tests) == 1 && cause.Tests[0] == cause.Title {
		cause.Tests = nil
	}
	cause.File, cause.Line = c.Position()
	switch cause.Next = "File a known issue: `hlx known-issue draft` writes one."; {
	case cause.State == StateBroken:
		cause.Next = nextForBreak(ctx, c.Suspects, branch)
	case cause.State == StateFixed && cause.isTracked() && !inUse[cause.KnownIssues[0].ID]:
		cause.Next = "Close " + cause.KnownIssues[0].ID + ". A pull request that still has it needs a new build."
	case cause.State == StateFixed:
		cause.Next = "A pull request that still has it needs a new build."
	case cause.isTracked():
		cause.Next = cause.KnownIssues[0].ID + " tracks it."
	case cause.State == StateInfrastructure:
		cause.Next = "Run the failed jobs again. If it goes on, `hlx known-issue draft` writes an issue."
	}
	return cause
}

// nextForBreak names a culprit only if no untested commit lies between the last pass and the first failure.
func nextForBreak(ctx context.Context, s triage.Suspects, branch string) (next string) {
	switch {
	case s.FirstFailure == nil:
		return "Diagnose the example, and look for what changed outside the pull requests."
	case s.LastPass == nil:
		return fmt.Sprintf("No earlier %s run of the window shows it passing: widen %s to find where it began.", branch, param.InResult(ctx, "since"))
	case s.LastPass.Commit == s.FirstFailure.Commit:
		next = "A commit that had passed now fails too, so look for what changed outside the repository."
	case len(s.Commits) == 1:
		next = fmt.Sprintf("The first bad commit is %.10s: fix it or revert it.", s.Commits[0].ID)
	case len(s.Commits) == 0:
		next = fmt.Sprintf("It began in %.10s..%.10s.", s.LastPass.Commit, s.FirstFailure.Commit)
	default:
		next = fmt.Sprintf("It began in one of %d commits, and no run tells which: bisect %.10s..%.10s.", len(s.Commits), s.LastPass.Commit, s.FirstFailure.Commit)
	}
	if s.MayBeFlake {
		next = "Run it again, since one failure may be a flake. " + next
	}
	return next
}
