package maestro

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/logtext"
)

// State is where a subscription stands.
type State string

// The states that need nobody.
const (
	Current            State = "current" // the channel has nothing newer
	WaitingForSchedule State = "waiting-for-schedule"
	Manual             State = "manual" // it flows only when triggered
	PROpen             State = "pr-open"
	NothingToUpdate    State = "nothing-to-update" // the newer builds change nothing in the target
	NoBuilds           State = "no-builds"         // the source has none on the channel
	Disabled           State = "disabled"
)

// The states that are stale.
const (
	PRFailing    State = "pr-failing" // only the package diagnose can tell
	Conflict     State = "conflict"
	Stuck        State = "stuck" // an update failed, or is overdue
	NeverApplied State = "never-applied"
	Unknown      State = "unknown" // a look-up failed
)

// evidence is all that was found out about one subscription.
type evidence struct {
	wireSubscription
	newer       []wireBuild // newest first
	moreNewer   bool
	pullRequest *PullRequest
	conflict    bool
	outcome     *Outcome

	buildsErr, pullRequestErr, conflictErr, outcomeErr error
}

// place is a build's index among the newer ones, or -1.
func (e *evidence) place(build int) int {
	return slices.IndexFunc(e.newer, func(b wireBuild) bool { return b.ID == build })
}

func (e *evidence) ended(types ...OutcomeType) bool {
	return e.outcome != nil && slices.Contains(types, e.outcome.Type)
}

func (e *evidence) judge(now time.Time) SubscriptionHealth {
	row := SubscriptionHealth{Subscription: e.describe(), MoreBehind: e.moreNewer, PullRequest: e.pullRequest, LatestOutcome: e.outcome}
	if e.buildsErr == nil {
		row.BuildsBehind = new(len(e.newer))
	}
	if len(e.newer) > 0 {
		row.LatestBuild = new(e.newer[0].summarize())
	}
	row.State, row.Reason = e.state(now)
	if unread, err := e.failure(); err != nil {
		row.Error = shown(fmt.Sprintf("%s could not be read: %v", unread, err))
		// A conflict or a failed update is certain, whatever else is missing.
		if row.State != Disabled && row.State != Conflict && !e.ended(OutcomeFailure, OutcomeUserError) {
			row.State, row.Reason = Unknown, unread+" could not be read."
		}
	}
	row.Stale = slices.Contains([]State{Conflict, Stuck, NeverApplied, Unknown}, row.State)
	return row
}

func (e *evidence) failure() (unread string, err error) {
	switch {
	case e.buildsErr != nil:
		return "The source's builds", e.buildsErr
	case e.pullRequestErr != nil:
		return "The tracked pull requests", e.pullRequestErr
	case e.outcomeErr != nil:
		return "The outcomes", e.outcomeErr
	}
	return "The code flow's status", e.conflictErr
}

func (e *evidence) state(now time.Time) (State, string) {
	switch {
	case !e.Enabled:
		return Disabled, "The subscription is disabled."
	case len(e.newer) == 0 && e.LastAppliedBuild == nil:
		return NoBuilds, "The source has no build on the channel."
	case len(e.newer) == 0:
		return Current, "The channel has no newer build."
	case e.conflict:
		return Conflict, "Maestro's code flow check fails on the pull request."
	case e.ended(OutcomeHasConflict):
		return Conflict, e.lastUpdate("met a conflict")
	case e.ended(OutcomeFailure, OutcomeUserError):
		return Stuck, e.lastUpdate("failed")
	case e.pullRequest != nil && e.pullRequest.Created.IsZero():
		return PROpen, "A pull request is open."
	case e.pullRequest != nil:
		return PROpen, "A pull request has been open since " + minute(e.pullRequest.Created) + "."
	}
	return e.stateWithoutPullRequest(now)
}

func (e *evidence) stateWithoutPullRequest(now time.Time) (State, string) {
	waiting := e.newer
	if e.ended(OutcomeNoUpdate) {
		// That settles its build and all before it.
		waiting = slices.DeleteFunc(slices.Clone(waiting), func(b wireBuild) bool {
			return b.ID <= e.outcome.BuildID || (e.outcome.BuildID == 0 && !b.DateProduced.After(e.outcome.Date))
		})
	}
	frequency := e.Policy.UpdateFrequency
	switch {
	case len(waiting) == 0:
		return NothingToUpdate, "Maestro found nothing to change for the newest build."
	case e.LastAppliedBuild == nil:
		return NeverApplied, "No build was ever applied, and no pull request is open."
	case strings.EqualFold(frequency, "none"):
		return Manual, "It has no schedule, and flows only when triggered."
	}
	due, known := nextRun(frequency, waiting[len(waiting)-1].DateProduced.Time)
	switch {
	case !known:
		return Unknown, fmt.Sprintf("It is behind, and hlx does not know the schedule %q.", shown(frequency))
	case now.Before(due):
		return WaitingForSchedule, fmt.Sprintf("It runs %s, next at %s.", shown(frequency), minute(due))
	case now.Before(due.Add(updateTakes)):
		return WaitingForSchedule, "An update has been due only since " + minute(due) + "."
	case e.ended(OutcomeUpdated):
		return Stuck, "The pull request of the last update is gone, yet its build is not recorded as applied. It was closed, or Maestro missed its merge."
	case e.ended(OutcomeRescheduled, OutcomeNotUpdatable):
		return Stuck, e.lastUpdate("was put off")
	}
	return Stuck, fmt.Sprintf("An update was due at %s, and no pull request is open for %s.", minute(due), english.Count(len(waiting), "newer build"))
}

func (e *evidence) lastUpdate(what string) string {
	text := fmt.Sprintf("The update of %s %s", minute(e.outcome.Date), what)
	if first, _, _ := strings.Cut(strings.TrimSpace(e.outcome.Message), "\n"); first != "" {
		text += ": " + logtext.Cut(strings.TrimRight(first, "."), 160)
	}
	return text + "."
}

// updateTakes is the time from a due update to its pull request, queue included.
const updateTakes = 30 * time.Minute

// schedule gives the hours, in UTC, at which a frequency runs on a day.
func schedule(frequency string, day time.Time) []time.Duration {
	const morning, evening = 5 * time.Hour, 19 * time.Hour
	runs := map[string]bool{
		"everyday": true, "everyweek": day.Weekday() == time.Monday, "everytwoweeks": day.Day() == 1 || day.Day() == 14, "everymonth": day.Day() == 1,
	}
	switch {
	case frequency == "twicedaily":
		return []time.Duration{morning, evening}
	case runs[frequency]:
		return []time.Duration{morning}
	}
	return nil
}

// nextRun is when a build that was produced at the given time is first due to flow.
func nextRun(frequency string, produced time.Time) (_ time.Time, known bool) {
	frequency = strings.ToLower(frequency)
	if frequency == "everybuild" {
		return produced, true
	}
	const longestGapInDays = 32
	for i := range longestGapInDays {
		day := produced.UTC().Truncate(24*time.Hour).AddDate(0, 0, i)
		for _, hour := range schedule(frequency, day) {
			if run := day.Add(hour); run.After(produced) {
				return run, true
			}
		}
	}
	return time.Time{}, false
}
