package diagnose

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/hlx-ci/hlx/azdo"
	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/helix"
	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/parallel"
)

// build gathers what the services know of one Azure DevOps build. A part that
// cannot be read costs only itself, and leaves a gap.
type build struct {
	*azdo.Snapshot
	*inquiry
	known func() *classify.KnownRules

	*timeline
	timelineErr error
	steps       []*step // the deepest failed records
	senders     []*step // other records that speak of Helix jobs
	tests       azdo.FailedTests
	testsUnread bool
	listed      []helix.Job // as Helix lists them for the build
	searched    bool        // Helix was asked for that list
	jobs        []*helixJob
	jobsByID    map[string]*helixJob

	siblings memo[string, []*azdo.Snapshot] // by branch

	gapsMu sync.Mutex
	gaps   []string
}

func (q *inquiry) openBuild(ctx context.Context, target string) (*build, error) {
	snapshot, err := q.azdo.Snapshot(ctx, target)
	if err != nil {
		return nil, err
	}
	return &build{Snapshot: snapshot, inquiry: q, timeline: indexTimeline(nil), known: func() *classify.KnownRules { return nil }}, nil
}

// githubRepo is "" for a build of a repository that is elsewhere.
func (b *build) githubRepo() string {
	if !strings.Contains(b.Build.Repository, "/") {
		return ""
	}
	return b.Build.Repository
}

func (b *build) gap(gaps ...string) {
	b.gapsMu.Lock()
	defer b.gapsMu.Unlock()
	for _, gap := range gaps {
		if !slices.Contains(b.gaps, gap) {
			b.gaps = append(b.gaps, gap)
		}
	}
}

func (q *inquiry) diagnoseBuild(ctx context.Context, target string) (*Diagnosis, error) {
	b, err := q.openBuild(ctx, target)
	if err != nil {
		return nil, err
	}
	j, err := b.examine(ctx)
	if err != nil {
		return nil, err
	}
	ch := change{repo: b.githubRepo()}
	if pr := b.Build.PullRequest; pr != nil && ch.repo != "" {
		ch.number = pr.Number
	}
	if len(j.groups) > 0 && !q.NoHistory {
		b.checkLanded(ctx)
	}
	b.gap(q.attribute(ctx, &j.grouping, ch)...)
	return j.diagnosis(), ctx.Err()
}

// checkLanded asks about the pull request of a build that was named on its own, if later builds make that matter.
func (b *build) checkLanded(ctx context.Context) {
	siblings, _ := b.siblingsOn(ctx, b.targetBranch())
	if pr := b.Build.PullRequest; pr != nil && b.githubRepo() != "" && len(siblings) > 0 && siblings[0].Build.ID > b.Build.ID {
		pull, err := b.github.PullRequest(ctx, b.githubRepo(), pr.Number)
		if b.landed = err != nil || !pull.Open; err != nil {
			b.gap(fmt.Sprintf("Later builds were not compared, since the pull request may have been merged: %v.", err))
		}
	}
}

// examine finds the build's causes. It trusts one that succeeded, and reads only its failed tests, to remark on them.
func (b *build) examine(ctx context.Context) (*joiner, error) {
	if b.Build.Result == "succeeded" {
		b.readTests(ctx)
		return &joiner{build: b}, ctx.Err()
	}
	b.known = sync.OnceValue(func() *classify.KnownRules {
		if strings.HasPrefix(b.Build.Org, "dnceng") {
			return b.knownRules(ctx, b.githubRepo(), infrastructureRepo)
		}
		return b.knownRules(ctx, b.githubRepo())
	})
	var err error
	parts := []func(){func() { err = b.gather(ctx, true) }}
	if !b.NoHistory && b.Build.Result == "failed" {
		// Early, for the verdicts.
		for _, branch := range []string{b.targetBranch(), b.Build.SourceBranch} {
			parts = append(parts, func() { _, _ = b.siblingsOn(ctx, branch) })
		}
	}
	if ctxErr := parallel.Do(ctx, parts...); ctxErr != nil || err != nil {
		return nil, cmp.Or(ctxErr, err)
	}
	return join(b), nil
}

// gather reads the build. Without causes wanted, it reads logs only to find Helix jobs.
func (b *build) gather(ctx context.Context, causes bool) error {
	var testGaps []string
	err := parallel.Do(ctx,
		func() { testGaps = b.readTests(ctx) },
		func() { b.known() },
		func() {
			b.readTimeline(ctx)
			// A step with an error of its own does not wait for Helix.
			var own, rest []*step
			for _, s := range b.steps {
				if causes && !s.onlyRelays() {
					own = append(own, s)
				} else {
					rest = append(rest, s)
				}
			}
			usesHelix := b.usesHelix()
			_ = parallel.Do(ctx, func() { b.readLogs(ctx, own) }, func() { b.listHelixJobs(ctx, usesHelix) })
			if len(b.listed) == 0 {
				b.readLogs(ctx, rest)
			}
		})
	if err != nil {
		return err
	}
	// A build that never started has no tests to miss.
	if len(b.records) > 0 || b.timelineErr != nil {
		b.gap(testGaps...)
	}
	return b.readHelix(ctx, causes)
}

func (b *build) readTests(ctx context.Context) (gaps []string) {
	tests, err := b.FailedTests(ctx)
	switch b.testsUnread = err != nil; {
	case errors.Is(err, azdo.ErrUnauthorized):
		return []string{"The test results need sign-in, so a failed test shows only if a log names it. Run `az login`, or set AZDO_TOKEN."}
	case err != nil:
		return []string{fmt.Sprintf("The test results could not be read: %v.", err)}
	}
	b.tests = *tests
	return tests.Gaps
}

func (b *build) readTimeline(ctx context.Context) {
	records, err := b.Records(ctx)
	// A build that never started may have no such route at all.
	if err != nil && !(errors.Is(err, azdo.ErrNotFound) && len(b.Build.ValidationErrors) > 0) {
		b.timelineErr = err
		b.gap(fmt.Sprintf("The timeline could not be read: %v.", err))
	}
	b.timeline = indexTimeline(records)
	failed := map[*azdo.Record]bool{}
	for _, r := range b.deepestFailures() {
		b.steps, failed[r] = append(b.steps, stepFromIssues(ctx, r, b.known())), true
	}
	for i := range b.records {
		if r := &b.records[i]; !failed[r] {
			if mentions := mentionsIn(r); len(mentions) > 0 {
				b.senders = append(b.senders, &step{Record: r, mentions: mentions})
			}
		}
	}
}

func (b *build) placeOf(r *azdo.Record) Place {
	leg := b.legAbove(r)
	place := Place{Name: cmp.Or(leg.Name, leg.Type), URL: b.Build.WebURL + "&view=logs&j=" + url.QueryEscape(leg.ID)}
	if leg != r {
		place.Name, place.URL = place.Name+" / "+r.Name, place.URL+"&t="+url.QueryEscape(r.ID)
	}
	return place
}

func (b *build) name() string {
	return strings.TrimSpace(fmt.Sprintf("%s build %d", b.Build.DefinitionName, b.Build.ID))
}

func (b *build) passed() *Diagnosis {
	d := &Diagnosis{Target: b.Build.WebURL, Status: Passed, Summary: b.name() + " succeeded."}
	if len(b.tests.Results) > 0 {
		d.Summary += fmt.Sprintf(" Its test runs hold %s, of an earlier attempt or of a step that may fail.", english.Count(len(b.tests.Results), "failed result"))
	}
	return d
}

func (j *joiner) diagnosis() *Diagnosis {
	b := j.build
	if b.Build.Result == "succeeded" {
		return b.passed()
	}
	d := &Diagnosis{Target: b.Build.WebURL, Causes: j.causes(), Gaps: slices.Clone(b.gaps), Running: !b.Build.Completed()}
	if len(j.canceled) > 0 {
		d.Gaps = append(d.Gaps, fmt.Sprintf("No result, because they were canceled: %s.", english.Some(j.canceled, 3)))
	}
	canceled := b.Build.Result == "canceled" || b.Build.Status == "cancelling"
	switch {
	case len(d.Causes) > 0 && len(j.failingLegs) > 0:
		d.Status, d.Summary = Failed, summarize(&j.grouping, d.Causes, fmt.Sprintf("%d of %s", len(j.failingLegs), english.Count(len(b.legs), "job")))
	case len(d.Causes) > 0:
		d.Status, d.Summary = Failed, summarize(&j.grouping, d.Causes, b.name())
	case canceled && len(b.records) == 0 && b.timelineErr == nil:
		d.Status, d.Summary = Unknown, b.name()+" was canceled before it started."
		d.Gaps = append(d.Gaps, "Nothing ran. A newer push may have replaced this build.")
	case canceled:
		d.Status, d.Summary = Unknown, b.name()+" was canceled, and nothing had failed. A newer push may have replaced it."
	case !b.Build.Completed() && b.timelineErr == nil:
		d.Status, d.Summary = Running, b.progressSummary()
	case b.Build.Result == "partiallySucceeded" && len(d.Gaps) == 0:
		d.Status, d.Summary = Passed, b.partialSummary()
	default:
		d.Status, d.Summary = Unknown, "No failure was seen in "+b.name()+", but the picture is incomplete."
	}
	if d.Status == Failed {
		switch {
		case !b.Build.Completed():
			d.Summary += " The build is still running."
		case canceled:
			d.Summary += " The build was canceled."
		case b.Build.Result == "partiallySucceeded":
			d.Summary += " The build itself only counts as partially succeeded."
		}
	}
	if j.outdated {
		d.Summary += " Earlier attempts are left out."
	}
	return d
}

func (b *build) progressSummary() string {
	if len(b.records) == 0 {
		return b.name() + " has not started."
	}
	ended := slices.DeleteFunc(slices.Clone(b.legs), func(leg *azdo.Record) bool { return leg.State != "completed" })
	return fmt.Sprintf("Nothing has failed yet: %d of %s ended, and the build is still running.", len(ended), english.Count(len(b.legs), "job"))
}

func (b *build) partialSummary() string {
	var tolerated []string
	for i, r := range b.records {
		if r.Type == "Task" && r.Result == "succeededWithIssues" {
			tolerated = append(tolerated, b.placeOf(&b.records[i]).Name)
		}
	}
	summary := b.name() + " partially succeeded, and no test failed."
	if len(tolerated) > 0 {
		summary += " Allowed to go on despite issues: " + english.Some(tolerated, 3) + "."
	}
	return summary
}
