package flow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/logtext"
	"github.com/hlx-ci/hlx/internal/names"
	"github.com/hlx-ci/hlx/internal/parallel"
	"github.com/hlx-ci/hlx/maestro"
)

var subscriptionMarker = regexp.MustCompile(`(?i)\bBegin:([[:xdigit:]]{8}(?:-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12})\b`)

// SubscriptionsIn reads the marks that Maestro leaves in a pull request's description.
func SubscriptionsIn(description string) []string {
	marks := subscriptionMarker.FindAllStringSubmatch(description, 100)
	return names.Distinct(lists.Map(marks, func(m []string) string { return strings.ToLower(m[1]) }))
}

// Checks is what the diagnosis of a flow's pull request comes to.
type Checks struct {
	URL, Summary string
	Status       ci.Result
	NeedsAuthor  bool // for some cause
}

// reader finds out why one subscription does not flow.
type reader struct {
	client Client
	row    Row
	run    ci.Run
	part   ci.Part    // with the failures of the flow itself
	pull   *pullState // nil if there is none, or it was not read
	checks *Checks    // likewise
}

// Read describes a subscription as a run, whose summary is always Wording.NoFailure.
func (c Client) Read(ctx context.Context, target string, diagnosePull func(url string) (*Checks, error)) (*ci.Run, error) {
	known, err := c.Maestro.Subscription(ctx, target)
	if err != nil {
		return nil, err
	}
	r := &reader{client: c, row: Row{SubscriptionHealth: *known}, part: ci.Part{Name: "subscription " + known.ID}}
	_ = parallel.Do(ctx, func() { c.CountCommits(ctx, &r.row, false) }, func() { r.readPullRequest(ctx, diagnosePull) })
	if known.Error != "" {
		r.run.Gaps = append(r.run.Gaps, known.Error+".")
	}
	r.findFailures(ctx)
	r.summarize()
	return &r.run, ctx.Err()
}

func (r *reader) readPullRequest(ctx context.Context, diagnose func(url string) (*Checks, error)) {
	if r.row.PullRequest == nil {
		return
	}
	r.part.URL = r.row.PullRequest.URL
	var err error
	if r.pull, err = r.client.pullState(ctx, r.part.URL); err == nil && r.pull.Open {
		r.checks, err = diagnose(r.part.URL)
	}
	if err != nil {
		r.run.Gaps = append(r.run.Gaps, fmt.Sprintf("The pull request could not be read: %v.", err))
	}
}

type pullState struct{ Open, Conflicts bool }

func (c Client) pullState(ctx context.Context, url string) (*pullState, error) {
	if onGitHub(url) {
		pr, err := c.GitHub.PullRequest(ctx, url, 0)
		if err != nil {
			return nil, err
		}
		return &pullState{Open: pr.Open, Conflicts: pr.Conflicts}, nil
	}
	repo, number, err := c.AzDO.Repo(ctx, url)
	if errors.Is(err, fault.ErrUnrecognized) {
		return nil, errors.New("it is neither on GitHub nor in Azure Repos")
	} else if err != nil {
		return nil, err
	}
	pr, err := repo.Pull(ctx, number)
	if err != nil {
		return nil, err
	}
	return &pullState{Open: pr.Status == "active", Conflicts: pr.MergeStatus == "conflicts"}, nil
}

// blame adds a failure of the flow itself.
func (r *reader) blame(title, because, next string, evidence ...string) *ci.Failure {
	failure := ci.Declare(classify.Unknown, title, next, evidence...)
	failure.Because = because
	r.part.Failures = append(r.part.Failures, failure)
	return &r.part.Failures[len(r.part.Failures)-1]
}

func (r *reader) note(text string) { r.run.Notes = append(r.run.Notes, strings.TrimSpace(text)) }

func (r *reader) findFailures(ctx context.Context) {
	switch o := r.row.LatestOutcome; {
	case r.row.State == maestro.Disabled:
		r.blame("The subscription is disabled", "Maestro flows nothing for it, even when triggered.",
			"If it should flow, enable it in the maestro-configuration repository.")
	case r.row.State == maestro.NoBuilds || r.row.State == maestro.Current:
		r.checkSource(ctx)
	case r.row.State == maestro.Manual:
		r.blame("The subscription has no schedule", r.row.Reason, r.triggerAdvice()+" Or give it an update frequency.")
	case r.row.State == maestro.Conflict:
		r.blame("The flow has a conflict", r.row.Reason, r.conflictAdvice(), r.outcomeLines()...)
	case r.row.State == maestro.Stuck && o != nil && isFailedUpdate(*o):
		r.blameFailures(ctx)
	case r.row.State == maestro.Stuck || r.row.State == maestro.NeverApplied:
		r.checkArrival(ctx)
	}
	switch pr := r.pull; {
	case pr == nil:
	case !pr.Open:
		r.blame("Maestro tracks a pull request that is no longer open", closedButTracked,
			"Maestro looks again by itself. If this lasts, trigger the subscription.")
	case pr.Conflicts && r.row.State != maestro.Conflict:
		r.blame("The flow has a conflict", "The pull request has merge conflicts.", r.conflictAdvice())
	}
	r.checkMergePolicy()
}

func (r *reader) triggerAdvice() string {
	return fmt.Sprintf("Trigger the subscription with build %d.", r.row.LatestBuild.ID)
}

func (r *reader) conflictAdvice() string {
	if r.row.CodeFlow {
		return "Resolve it as Maestro's comment on the pull request says. If the opposite flow has merged meanwhile, " +
			"merging the target branch does not help. A forced trigger can undo people's commits."
	}
	return "Resolve it in the pull request, or close that and trigger the subscription."
}

func (r *reader) outcomeLines() []string {
	message := cmp.Or(r.row.LatestOutcome, &maestro.Outcome{}).Message
	return names.Distinct(lists.Map(strings.Split(message, "\n"), strings.TrimSpace))
}

func isFailedUpdate(o maestro.Outcome) bool {
	return o.Type == maestro.OutcomeFailure || o.Type == maestro.OutcomeUserError
}

func (r *reader) blameFailures(ctx context.Context) {
	failed := []maestro.Outcome{*r.row.LatestOutcome}
	endsStreak := func(o maestro.Outcome) bool { return !isFailedUpdate(o) }
	if recent, err := r.client.Maestro.Outcomes(ctx, &maestro.OutcomesOptions{Subscription: r.row.ID}); err != nil {
		r.run.Gaps = append(r.run.Gaps, fmt.Sprintf("The earlier outcomes could not be read: %v.", err))
	} else if n := slices.IndexFunc(append(recent.Results, maestro.Outcome{}), endsStreak); n > 0 {
		failed = recent.Results[:n]
	}
	updates := strings.TrimPrefix(english.Count(len(failed), "update"), "1 ")
	because := fmt.Sprintf("The last %s failed, from %s on.", updates, day(failed[len(failed)-1].Date))
	next := "Fix what the message names, then trigger the subscription. If the fault is Maestro's, report operation "
	r.blame("Maestro cannot apply the update", because, next+r.row.LatestOutcome.OperationID+".", r.outcomeLines()...).Count = len(failed)
}

// checkArrival blames an overdue flow only if the target does not have it after all.
func (r *reader) checkArrival(ctx context.Context) {
	title := "The update is overdue"
	if r.row.State == maestro.NeverApplied {
		title = "The subscription has never flowed"
	}
	if r.client.Validate(ctx, &r.row); r.row.State != maestro.Current {
		r.blame(title, r.row.Reason, r.triggerAdvice()+" Then read its outcomes.", r.row.Validation...)
	}
}

// checkSource says why no build comes, where the default channels tell.
func (r *reader) checkSource(ctx context.Context) {
	defaults, err := r.client.Maestro.DefaultChannels(ctx, &maestro.DefaultChannelsOptions{Repository: r.row.SourceRepository})
	because := "See whether the source's official build is failing."
	feedsChannel := func(d maestro.DefaultChannel) bool { return d.Enabled && d.ChannelID == r.row.ChannelID }
	if err != nil {
		r.note(fmt.Sprintf("The source's default channels could not be read: %v.", err))
	} else if at := slices.IndexFunc(defaults.Results, feedsChannel); at >= 0 {
		because = "Builds of " + defaults.Results[at].Branch + " join the channel by themselves. " +
			"If one is missing, the official build may be failing."
	} else if !defaults.Truncated {
		because = "No enabled default channel puts the source's builds on this channel, so they come only by hand."
	}
	if r.row.State == maestro.NoBuilds {
		r.blame("The source has no build on the channel", because, "Check the source's official build and its default channels.")
		return
	}
	applied := r.row.LastAppliedBuild
	r.note(fmt.Sprintf("No new build has come since build %d of %s. %s %s", applied.ID, day(applied.DateProduced), because, applied.URL))
}

func (r *reader) checkMergePolicy() {
	if r.checks == nil {
		return
	}
	policy := "Merge policy: " + english.Some(r.row.MergePolicies, 5)
	if len(r.row.IgnoredChecks) > 0 {
		policy += ", which ignores " + english.Some(r.row.IgnoredChecks, 5)
	}
	switch policies := r.row.MergePolicies; {
	case policies == nil:
		r.run.Gaps = append(r.run.Gaps, "The merge policies of the target branch could not be read.")
	case len(policies) == 0 && r.checks.Status == ci.Passed:
		r.blame("The pull request waits for someone to merge it",
			"Its checks have passed, and the subscription has no merge policy.", "Review it and merge it.")
	case len(policies) == 0:
		r.note("The subscription has no merge policy, so someone has to merge the pull request.")
	case r.checks.Status == ci.Failed && !r.checks.NeedsAuthor:
		r.note(policy + ". It ignores Build Analysis, so even a known failure blocks it: run the checks again, or merge by hand.")
	case r.checks.Status == ci.Passed:
		r.note(policy + ". If Maestro does not merge soon, look for a missing approval.")
	default:
		r.note(policy + ". Maestro merges once it is met.")
	}
}

func (r *reader) summarize() {
	run, row, reason := &r.run, r.row, r.row.Reason
	run.URL = "subscription:" + row.ID
	run.Add(&r.part)
	if len(r.part.Failures) > 0 {
		reason = r.part.Failures[0].Title + "."
	} else if r.checks != nil {
		reason = fmt.Sprintf("It waits on %s. %s", r.checks.URL, r.checks.Summary)
	}
	switch checksUnread := r.checks != nil && r.checks.Status == ci.Unread; {
	case checksUnread || len(run.Gaps) > 0 || row.State == maestro.Unknown:
	case row.State == maestro.PROpen || row.State == maestro.WaitingForSchedule:
		run.Result = ci.Running
	default:
		run.Result = ci.Passed
	}
	if latest := row.LatestBuild; latest != nil {
		r.note(fmt.Sprintf("The latest build is %d of %s. %s", latest.ID, day(latest.DateProduced), latest.URL))
		r.note(row.CommitsNote)
	}
	from, into := english.Repository(row.SourceRepository), english.Repository(row.TargetRepository)
	lag := english.Lag(row.BuildsBehind, row.MoreBehind, row.CommitsBehind)
	run.Wording.NoFailure = logtext.Clean(fmt.Sprintf("%s into %s (%s) is %s. %s", from, into, row.TargetBranch, lag, reason))
}

func day(t time.Time) string { return t.Format(time.DateOnly) }
