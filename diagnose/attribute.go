package diagnose

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/parallel"
)

// Wrongly clearing a change is the worst mistake here. Each verdict needs its
// own evidence, and whatever is missing or in doubt leaves a cause unexplained.

// verdict is whose doing a cause is.
type verdict struct {
	attribution   Attribution
	because, next string
	knownIssues   []KnownIssue
}

// change is the pull request under diagnosis. Its number is 0 if there is none.
type change struct {
	repo   string
	number int
}

func (q *inquiry) changedFiles(ctx context.Context, ch change) ([]string, error) {
	if ch.number == 0 {
		return nil, nil
	}
	return q.changed.get(ch, func() ([]string, error) { return resultsOf(q.github.ChangedFiles(ctx, ch.repo, ch.number)) })
}

// attribute gives each cause its verdict, and returns what could not be read for that.
func (q *inquiry) attribute(ctx context.Context, found *grouping, ch change) (gaps []string) {
	if len(found.groups) == 0 {
		return nil
	}
	found.order()
	var changed []string
	var changedErr error
	_ = parallel.Do(ctx,
		func() {
			if !q.NoHistory {
				gaps = readHistory(ctx, found.groups)
			}
		},
		func() { changed, changedErr = q.changedFiles(ctx, ch) })
	if changedErr != nil {
		gaps = append(gaps, fmt.Sprintf("The changed files could not be read: %v.", changedErr))
	}
	for _, g := range found.groups {
		g.verdict = q.judge(g, changed, changedErr != nil)
	}
	return append(gaps, q.gapsOfKnownIssues()...)
}

var (
	packageError = regexp.MustCompile(`\bNU1\d{3}\b`)
	packageList  = regexp.MustCompile(`(?i)^(?:Version\.Details\.(?:xml|props)|Versions\.props|Directory\.Packages\.props|NuGet\.config|global\.json)$`)
)

func (q *inquiry) judge(g *group, changed []string, changedUnknown bool) verdict {
	issues, explains := q.knownIssuesOf(g)
	past, file := g.past(), changedFile(g.finding.File, changed)
	// A package that cannot be restored may be one that this very change asks for.
	mayBePackages := says(g.finding, packageError) && (changedUnknown || slices.ContainsFunc(changed, func(name string) bool { return packageList.MatchString(path.Base(name)) }))
	mayBeOwn := mayBePackages || file != "" || (changedUnknown && g.finding.File != "")

	v := verdict{knownIssues: issues}
	const untracked = " No known issue tracks it yet: file one."
	switch {
	case file != "" && !past.preexisting && past.passedIn == "" && g.remark.infrastructure == "":
		v.attribution, v.because = ThisChange, "The error is in "+file+", which this change edits."
	// What the rule would clear may be a verdict that was lost with a request.
	case explains != "" && (past.preexisting || !mayBeOwn):
		v.attribution, v.because, v.next = Known, "It matches the known issue "+explains+".", "Nothing to fix here. Run it again if it must be green."
		if past.preexisting {
			v.because += " " + past.tally
		}
	case past.preexisting && past.stopped:
		v.attribution, v.because = Preexisting, past.tally+" The latest passed."
		v.next = "Not caused by this change. Start a new build to pick up any fix: running this one again will not."
	case past.preexisting:
		v.attribution, v.because, v.next = Preexisting, past.tally, "Not caused by this change."+untracked
		if g.finding.Category == classify.BuildFailure {
			v.next = "Not caused by this change. Once " + past.branch + " is fixed, start a new build."
		}
	case past.passedIn != "":
		v.attribution, v.because = Flaky, "It passed on the same commit and leg in "+past.passedIn+"."
		v.next = "Run it again. This change may still be what made it flaky; if not, file a known issue."
	case g.remark.infrastructure != "" && !mayBeOwn:
		v.attribution, v.because = Infrastructure, g.remark.infrastructure
	case past.everywhere && past.passes > 0 && past.failures == 0:
		v.attribution, v.because = ThisChange, fmt.Sprintf("It fails on every leg that ran it, and passed in %s.", past.runs(past.passes))
	default:
		v.attribution, v.because = Unexplained, cmp.Or(past.tally, notCompared)
		if mayBePackages {
			v.because, v.next = "This change may alter which packages are restored.", "Check that the versions it asks for exist."
		}
	}
	return v
}

// changedFile returns the changed path that an error's position is in. A bare
// file name is too weak, unless the file is at the root.
func changedFile(position string, changed []string) string {
	position = strings.TrimPrefix(strings.ReplaceAll(position, `\`, "/"), "./")
	matches := slices.DeleteFunc(slices.Clone(changed), func(name string) bool {
		switch {
		case position == name:
			return false
		case !strings.Contains(name, "/"):
			return !isCheckout(strings.TrimSuffix(position, "/"+name)) || !strings.HasSuffix(position, "/"+name)
		}
		return !strings.HasSuffix(position, "/"+name) && !(strings.Contains(position, "/") && strings.HasSuffix(name, "/"+position))
	})
	if len(matches) == 0 {
		return ""
	}
	return slices.MaxFunc(matches, func(a, b string) int { return len(a) - len(b) })
}

// isCheckout knows the folders that agents check a repository out into.
func isCheckout(folder string) bool {
	return folder == "/_" || path.Base(folder) == "s" || (path.Base(folder) == path.Base(path.Dir(folder)) && folder != "")
}

// summary is what a cause's records come to.
type summary struct {
	branch                  string
	alike, failures, passes int
	preexisting, stopped    bool
	everywhere              bool
	passedIn                string
	tally                   string // the counts, as a sentence
}

func (s summary) runs(n int) string { return english.Count(n, s.branch+" run") }

func (g *group) past() summary {
	s := summary{everywhere: len(g.records) > 0}
	looked, seenBefore := 0, 0
	if len(g.records) > 0 && !slices.ContainsFunc(g.records, func(r record) bool { return r.passedIn == "" }) {
		s.passedIn = g.records[0].passedIn
	} else if g.remark.rerunPasses >= g.count {
		s.passedIn = "a rerun of the test"
	}
	for _, r := range g.records {
		s.branch, looked = cmp.Or(s.branch, r.branch), max(looked, len(r.runs))
		s.everywhere = s.everywhere && r.everywhere && !r.passedOnSome
		alike := r.count(func(o outcome) bool { return o == failedAlike })
		s.alike, s.passes = s.alike+alike, s.passes+r.count(outcome.passed)
		s.failures += r.count(func(o outcome) bool { return o >= failedOtherwise })
		if alike == 0 || (g.finding.Category == classify.BuildFailure && r.wasMended(1)) || (r.severalLegs && g.finding.Test != "" && r.endedInStreak() && r.wasMended(3)) {
			continue
		}
		seenBefore++
		latest := slices.IndexFunc(r.outcomes, func(o outcome) bool { return o.passed() || o >= failedOtherwise })
		s.preexisting, s.stopped = true, s.stopped || (r.outcomes[latest].passed() && r.endedInStreak())
	}
	partly := isVague(g.finding) && seenBefore > 0 && seenBefore < len(g.records)
	what := "that ran this step"
	if g.finding.Test != "" {
		what = "that ran this test"
	} else if slices.ContainsFunc(g.occurrences, func(o occurrence) bool { return o.item != "" }) {
		what = "that ran this work item"
	}
	switch ran := s.failures + s.passes; {
	case partly:
		s.preexisting, s.tally = false, fmt.Sprintf("%s has this failure too, but not in all of these places, and it says too little to be known as the same.", s.branch)
	case s.preexisting:
		s.tally = fmt.Sprintf("The same error in %d of the %s %s.", s.alike, s.runs(ran), what)
	case s.alike > 0:
		s.tally = fmt.Sprintf("%s had the same error, but it may have been mended before this run.", s.branch)
	case s.failures > 0:
		s.tally = fmt.Sprintf("It failed in %d of the %s %s, but with another error.", s.failures, s.runs(ran), what)
	case ran > 0:
		s.tally = fmt.Sprintf("No failure in the %s %s.", s.runs(ran), what)
	case looked > 0:
		s.tally = notSeenIn(s.runs(looked))
	case s.branch != "":
		s.tally = "There is no run on " + s.branch + " to compare with."
	}
	return s
}

func notSeenIn(runs string) string { return "There is no result for it in the latest " + runs + "." }

// wasMended is true if the branch had passed so many times when this run began,
// and has not failed since. An error that always shows has then been brought back.
// A run that could not be read may be one that passed.
func (r record) wasMended(passes int) bool {
	for i, o := range r.outcomes {
		if o == failedAlike {
			break
		}
		if (o.passed() || o == unread) && r.runs[i].earlier {
			passes--
		}
	}
	return passes <= 0
}

// endedInStreak tells a failure that was fixed from one that comes and goes.
func (r record) endedInStreak() bool {
	changes, failing := 0, false
	for _, o := range r.outcomes {
		if (o.passed() && failing) || (o == failedAlike && !failing) {
			changes, failing = changes+1, !failing
		}
	}
	return changes <= 2
}

var verdictWords = []struct {
	attribution Attribution
	words       string
}{
	{ThisChange, "from this change"}, {Unexplained, "unexplained"}, {Flaky, "flaky"},
	{Preexisting, "already failing on %s"}, {Known, "known"}, {Infrastructure, "from infrastructure"},
}

// verdictSummary returns "2 causes in <where>: 1 from this change, 1 already failing on main."
func verdictSummary(found *grouping, where string) string {
	counts, branch := map[Attribution]int{}, "the branch"
	for _, g := range found.groups {
		if counts[g.verdict.attribution]++; g.verdict.attribution == Preexisting {
			branch = g.past().branch
		}
	}
	var parts []string
	for _, v := range verdictWords {
		if n := counts[v.attribution]; n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, strings.Replace(v.words, "%s", branch, 1)))
		}
	}
	return fmt.Sprintf("%s in %s: %s.", english.Count(len(found.groups), "cause"), where, strings.Join(parts, ", "))
}

// summarize tells causes by their verdicts, or by their kinds where the verdicts say little.
func summarize(found *grouping, causes []Cause, where string) string {
	if slices.ContainsFunc(causes, func(c Cause) bool { return c.Attribution != Unexplained && c.Attribution != Infrastructure }) {
		return verdictSummary(found, where)
	}
	return causeSummary(causes, where)
}
