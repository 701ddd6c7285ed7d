package diagnose

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/ghactions"
	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/logtext"
	"github.com/hlx-ci/hlx/internal/parallel"
	"github.com/hlx-ci/hlx/maestro"
)

var (
	subscriptionTarget = regexp.MustCompile(`(?i)^\W*subscription:|^\W*(?:https?://[^/]+|maestro\.[\w.-]+)/(?:api/)?subscriptions\b`)
	bareGUID           = regexp.MustCompile(`^\W*[[:xdigit:]-]{32,36}\W*$`)
	subscriptionMarker = regexp.MustCompile(`(?i)\bBegin:([[:xdigit:]]{8}(?:-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12})\b`)
)

// subscriptionsIn reads the marks that Maestro leaves in a pull request's description.
func subscriptionsIn(body string) (ids []string) {
	for _, m := range subscriptionMarker.FindAllStringSubmatch(body, 100) {
		ids = append(ids, strings.ToLower(m[1]))
	}
	return distinct(ids)
}

const subscriptionNote = "Maestro opened this pull request for "

func subscriptionNotes(pr *ghactions.PullRequest) []string {
	if pr == nil {
		return nil
	}
	ids := subscriptionsIn(pr.Body)
	if len(ids) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("%ssubscription %s. Diagnose subscription:%s for the whole flow.", subscriptionNote, english.Some(ids, 5), ids[0])}
}

// orSubscription tries a GUID that Helix does not know.
func (q *inquiry) orSubscription(ctx context.Context, guid string, noJob error) (*Diagnosis, error) {
	d, err := q.diagnoseFlow(ctx, guid)
	switch {
	case err == nil || ctx.Err() != nil:
		return d, err
	case errors.Is(err, ErrNotFound):
		return nil, fault.New(noJob, noJob.Error()+". Nor is it a Maestro subscription")
	}
	return nil, fault.New(noJob, fmt.Sprintf("%v. Whether it is a Maestro subscription could not be told: %v", noJob, err))
}

// flowReport says why a subscription does not flow.
type flowReport struct {
	*inquiry
	FlowRow
	grouping
	gaps, notes []string
	pull        *Diagnosis
	pullState   *ghactions.PullRequest
}

func (q *inquiry) diagnoseFlow(ctx context.Context, target string) (*Diagnosis, error) {
	known, err := q.maestro.Subscription(ctx, target)
	if err != nil {
		return nil, err
	}
	r := &flowReport{inquiry: q, FlowRow: FlowRow{SubscriptionHealth: *known}}
	if err := parallel.Do(ctx, func() { q.countCommits(ctx, &r.FlowRow, false) }, func() { r.readPullRequest(ctx) }); err != nil {
		return nil, err
	}
	if r.Error != "" {
		r.gaps = append(r.gaps, r.Error+".")
	}
	r.findCauses(ctx)
	return r.diagnosis(), ctx.Err()
}

func (r *flowReport) readPullRequest(ctx context.Context) {
	if r.PullRequest == nil {
		return
	}
	address := r.PullRequest.URL
	if !onGitHub(address) {
		r.gaps = append(r.gaps, "The checks of "+address+" are not read, since it is not on GitHub. Diagnose its build.")
		return
	}
	pull, err := r.github.PullRequest(ctx, address, 0)
	if r.pullState = pull; err == nil && pull.Open {
		r.pull, err = r.diagnoseCommit(ctx, address)
	}
	if err != nil {
		r.gaps = append(r.gaps, fmt.Sprintf("The pull request could not be read: %v.", err))
	}
}

// blame adds a cause that lies in the flow itself.
func (r *flowReport) blame(title, because, next string, evidence ...string) *group {
	finding := r.declare(classify.Unknown, title, remark{next: next})
	finding.Evidence = evidence
	place := Place{Name: "subscription " + r.ID}
	if r.PullRequest != nil {
		place.URL = r.PullRequest.URL
	}
	r.add(place, []classify.Finding{finding}, nil)
	g := r.groupOf(finding)
	g.verdict.because = because
	return g
}

func (r *flowReport) findCauses(ctx context.Context) {
	switch o := r.LatestOutcome; {
	case r.State == maestro.Disabled:
		r.blame("The subscription is disabled", "Maestro flows nothing for it, even when triggered.", "If it should flow, enable it in the maestro-configuration repository.")
	case r.State == maestro.NoBuilds || r.State == maestro.Current:
		r.checkSource(ctx)
	case r.State == maestro.Manual:
		r.blame("The subscription has no schedule", r.Reason, r.triggerAdvice()+" Or give it an update frequency.")
	case r.State == maestro.Conflict:
		r.blame("The flow has a conflict", r.Reason, r.conflictAdvice(), r.outcomeLines()...)
	case r.State == maestro.Stuck && o != nil && isFailedUpdate(*o):
		r.blameFailures(ctx)
	case r.State == maestro.Stuck || r.State == maestro.NeverApplied:
		r.checkArrival(ctx)
	}
	switch pr := r.pullState; {
	case pr == nil:
	case !pr.Open:
		r.blame("Maestro tracks a pull request that is no longer open", closedButTracked, "Maestro looks again by itself. If this lasts, trigger the subscription.")
	case pr.Conflicts && r.State != maestro.Conflict:
		r.blame("The flow has a conflict", "The pull request has merge conflicts.", r.conflictAdvice())
	}
	r.checkMergePolicy()
}

func (r *flowReport) triggerAdvice() string {
	return fmt.Sprintf("Trigger the subscription with build %d.", r.LatestBuild.ID)
}

func (r *flowReport) conflictAdvice() string {
	if r.CodeFlow {
		return "Resolve it as Maestro's comment on the pull request says. If the opposite flow has merged meanwhile, merging the target branch does not help. A forced trigger can undo people's commits."
	}
	return "Resolve it in the pull request, or close that and trigger the subscription."
}

func (r *flowReport) outcomeLines() (lines []string) {
	if r.LatestOutcome != nil {
		for line := range strings.Lines(r.LatestOutcome.Message) {
			lines = append(lines, strings.TrimSpace(line))
		}
	}
	return distinct(lines)
}

func isFailedUpdate(o maestro.Outcome) bool {
	return o.Type == maestro.OutcomeFailure || o.Type == maestro.OutcomeUserError
}

func (r *flowReport) blameFailures(ctx context.Context) {
	failed := []maestro.Outcome{*r.LatestOutcome}
	if recent, err := r.maestro.Outcomes(ctx, &maestro.OutcomesOptions{Subscription: r.ID}); err != nil {
		r.gaps = append(r.gaps, fmt.Sprintf("The earlier outcomes could not be read: %v.", err))
	} else if run := slices.IndexFunc(append(recent.Results, maestro.Outcome{}), func(o maestro.Outcome) bool { return !isFailedUpdate(o) }); run > 0 {
		failed = recent.Results[:run]
	}
	because, next := "The last update failed", "Mend what the message names, then trigger the subscription. If the fault is Maestro's, report operation "+r.LatestOutcome.OperationID+"."
	if len(failed) > 1 {
		because = fmt.Sprintf("The last %d updates failed", len(failed))
	}
	r.blame("Maestro cannot apply the update", fmt.Sprintf("%s, from %s on.", because, day(failed[len(failed)-1].Date)), next, r.outcomeLines()...).count = len(failed)
}

// checkArrival blames an overdue flow only if the target does not have it after all.
func (r *flowReport) checkArrival(ctx context.Context) {
	title := map[bool]string{true: "The subscription has never flowed", false: "The update is overdue"}[r.State == maestro.NeverApplied]
	if r.validate(ctx, &r.FlowRow); r.State != maestro.Current {
		r.blame(title, r.Reason, r.triggerAdvice()+" Then read its outcomes.", r.Validation...)
	}
}

// checkSource says why no build comes, where the default channels tell.
func (r *flowReport) checkSource(ctx context.Context) {
	defaults, err := r.maestro.DefaultChannels(ctx, &maestro.DefaultChannelsOptions{Repository: r.SourceRepository})
	because := "See whether the source's official build is failing."
	if err != nil {
		r.notes = append(r.notes, fmt.Sprintf("The source's default channels could not be read: %v.", err))
	} else if at := slices.IndexFunc(defaults.Results, func(d maestro.DefaultChannel) bool { return d.Enabled && d.ChannelID == r.ChannelID }); at >= 0 {
		because = "Builds of " + defaults.Results[at].Branch + " join the channel by themselves. If one is missing, the official build may be failing."
	} else if !defaults.Truncated {
		because = "No enabled default channel puts the source's builds on this channel, so they come only by hand."
	}
	if r.State == maestro.NoBuilds {
		r.blame("The source has no build on the channel", because, "Check the source's official build and its default channels.")
		return
	}
	applied := r.LastAppliedBuild
	r.notes = append(r.notes, strings.TrimSpace(fmt.Sprintf("No new build has come since build %d of %s. %s %s", applied.ID, day(applied.DateProduced), because, applied.URL)))
}

func (r *flowReport) checkMergePolicy() {
	if r.pull == nil {
		return
	}
	policy := "Merge policy: " + english.Some(r.MergePolicies, 5)
	if len(r.IgnoredChecks) > 0 {
		policy += ", which ignores " + english.Some(r.IgnoredChecks, 5)
	}
	switch policies := r.MergePolicies; {
	case policies == nil:
		r.gaps = append(r.gaps, "The merge policies of the target branch could not be read.")
	case len(policies) == 0 && r.pull.Status == Passed:
		r.blame("The pull request waits for someone to merge it", "Its checks have passed, and the subscription has no merge policy.", "Review it and merge it.")
	case len(policies) == 0:
		r.notes = append(r.notes, "The subscription has no merge policy, so someone has to merge the pull request.")
	case r.pull.Status == Failed && !slices.ContainsFunc(r.pull.Causes, Cause.needsAuthor):
		r.notes = append(r.notes, policy+". It ignores Build Analysis, so even a known failure blocks it: run the checks again, or merge by hand.")
	case r.pull.Status == Passed:
		r.notes = append(r.notes, policy+". If Maestro does not merge soon, look for a missing approval.")
	default:
		r.notes = append(r.notes, policy+". Maestro merges once it is met.")
	}
}

func (r *flowReport) diagnosis() *Diagnosis {
	d := &Diagnosis{Target: "subscription:" + r.ID, Causes: r.causes(), Gaps: r.gaps, Notes: r.notes}
	verdict := r.Reason
	if len(d.Causes) > 0 {
		verdict = d.Causes[0].Title + "."
	}
	if pull := r.pull; pull != nil {
		if len(d.Causes) == 0 {
			verdict = fmt.Sprintf("It waits on %s. %s", pull.Target, pull.Summary)
		}
		d.Causes, d.Gaps, d.Running = append(d.Causes, pull.Causes...), append(d.Gaps, pull.Gaps...), pull.Running
		d.Notes = append(d.Notes, slices.DeleteFunc(pull.Notes, func(note string) bool { return strings.HasPrefix(note, subscriptionNote) })...)
	}
	switch {
	case len(d.Causes) > 0:
		d.Status = Failed
	case len(d.Gaps) > 0 || r.State == maestro.Unknown || (r.pull != nil && r.pull.Status == Unknown):
		d.Status = Unknown
	case r.State == maestro.PROpen || r.State == maestro.WaitingForSchedule:
		d.Status = Running
	default:
		d.Status = Passed
	}
	if r.LatestBuild != nil {
		d.Notes = append(d.Notes, strings.TrimSpace(fmt.Sprintf("The latest build is %d of %s. %s", r.LatestBuild.ID, day(r.LatestBuild.DateProduced), r.LatestBuild.URL)))
		d.Notes = distinct(append(d.Notes, r.CommitsNote))
	}
	d.Summary = logtext.Clean(fmt.Sprintf("%s into %s (%s) is %s. %s", english.Repository(r.SourceRepository), english.Repository(r.TargetRepository), r.TargetBranch,
		english.Lag(r.BuildsBehind, r.MoreBehind, r.CommitsBehind), verdict))
	return d
}

func day(t time.Time) string { return t.Format(time.DateOnly) }
