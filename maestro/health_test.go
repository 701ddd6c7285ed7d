package maestro_test

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
	"github.com/hlx-ci/hlx/maestro"
)

func verdict(row maestro.SubscriptionHealth) string {
	return fmt.Sprint(row.State, " ", expect.JSON(row.BuildsBehind), map[bool]string{true: "+"}[row.MoreBehind], map[bool]string{true: " stale"}[row.Stale])
}

func TestStates(t *testing.T) {
	const day = 24 * time.Hour
	type change = func(*fake.Flows, *fake.Subscription)
	runs := func(frequency string) change {
		return func(_ *fake.Flows, s *fake.Subscription) { s.Frequency = frequency }
	}
	ended := func(kind string, build int) change {
		return func(f *fake.Flows, _ *fake.Subscription) {
			f.Outcomes = append(f.Outcomes, fake.FlowOutcome{Subscription: oneID, Type: kind, Build: build, Message: "Why.\nStack", Date: noon.Add(time.Duration(len(f.Outcomes)-60) * time.Minute)})
		}
	}
	opened := func(conflict bool) change {
		return func(f *fake.Flows, s *fake.Subscription) {
			s.TargetDirectory, f.PullRequests = "source", []fake.TrackedPull{{URL: target + "/pull/7", Subscriptions: []string{oneID}, Date: noon, Conflict: conflict}}
		}
	}
	backwards := func(_ *fake.Flows, s *fake.Subscription) { s.TargetDirectory, s.SourceDirectory = "", "target" }
	unapplied := func(_ *fake.Flows, s *fake.Subscription) { s.Applied = 0 }
	ages := func(ages ...time.Duration) []time.Duration { return ages }
	for name, c := range map[string]struct {
		ages         []time.Duration
		changes      []change
		want, reason string
	}{
		"nothing newer":            {nil, nil, "current 0", "no newer build"},
		"applied left the channel": {nil, []change{func(_ *fake.Flows, s *fake.Subscription) { s.Applied = 1001 }}, "current 0", ""},
		"in the same second":       {ages(10 * day), nil, "stuck 1 stale", ""},
		"overdue":                  {ages(3*day, time.Hour), nil, "stuck 2 stale", "due at 2026-03-02 05:00 UTC"},
		"daily":                    {ages(6 * time.Hour), nil, "waiting-for-schedule 1", "next at 2026-03-05 05:00"},
		"twice daily":              {ages(6 * time.Hour), []change{runs("twiceDaily")}, "waiting-for-schedule 1", "2026-03-04 19:00"},
		"weekly":                   {ages(2 * day), []change{runs("everyWeek")}, "waiting-for-schedule 1", "2026-03-09 05:00"},
		"weekly, missed":           {ages(3 * day), []change{runs("everyWeek")}, "stuck 1 stale", "2026-03-02 05:00"},
		"every two weeks":          {ages(3 * day), []change{runs("everyTwoWeeks")}, "waiting-for-schedule 1", "2026-03-14 05:00"},
		"monthly":                  {ages(3 * day), []change{runs("everyMonth")}, "waiting-for-schedule 1", "2026-04-01 05:00"},
		"every build, just now":    {ages(time.Minute), []change{runs("everyBuild")}, "waiting-for-schedule 1", "only since"},
		"every build, missed":      {ages(time.Hour), []change{runs("everyBuild")}, "stuck 1 stale", ""},
		"a new kind of schedule":   {ages(time.Hour), []change{runs("hourly")}, "unknown 1 stale", `"hourly"`},
		"by hand":                  {ages(9 * day), []change{runs("none")}, "manual 1", "triggered"},
		"open":                     {ages(9 * day), []change{opened(false), ended("updated", 1100)}, "pr-open 1", "open since"},
		"open, in conflict":        {ages(9 * day), []change{opened(true)}, "conflict 1 stale", "code flow check"},
		"backflow in conflict":     {ages(9 * day), []change{opened(true), backwards}, "conflict 1 stale", "code flow check"},
		"conflict":                 {ages(time.Hour), []change{ended("hasConflict", 1100)}, "conflict 1 stale", "conflict: Why."},
		"failed, build unknown":    {ages(time.Hour), []change{ended("userError", 0)}, "stuck 1 stale", "failed: Why."},
		"failed, then recovered":   {ages(9 * day), []change{ended("failure", 1100), ended("updated", 1100), opened(false)}, "pr-open 1", ""},
		"failed before applying":   {ages(time.Hour), []change{ended("failure", 1000)}, "waiting-for-schedule 1", ""},
		"put off":                  {ages(9 * day), []change{ended("rescheduled", 1100)}, "stuck 1 stale", "put off"},
		"pull request gone":        {ages(9 * day), []change{ended("updated", 1100)}, "stuck 1 stale", "missed its merge"},
		"nothing to change":        {ages(9*day, 8*day), []change{ended("noUpdate", 1200)}, "nothing-to-update 2", ""},
		"nothing, then a build":    {ages(9*day, time.Hour), []change{ended("noUpdate", 1100)}, "waiting-for-schedule 2", ""},
		"never applied":            {ages(day), []change{unapplied}, "never-applied 2 stale", "ever applied"},
		"no builds":                {nil, []change{unapplied, func(f *fake.Flows, _ *fake.Subscription) { f.Builds = nil }}, "no-builds 0", "no build"},
		"disabled":                 {ages(day), []change{func(_ *fake.Flows, s *fake.Subscription) { s.Disabled = true }}, "disabled 1", ""},
		"no channel":               {ages(day), []change{func(_ *fake.Flows, s *fake.Subscription) { s.Channel = 0 }}, "unknown null stale", ""},
		"several pages":            {minutesAgo(230), nil, "stuck 230 stale", ""},
		"too many to count":        {minutesAgo(1005), nil, "stuck 1000+ stale", ""},
	} {
		t.Run(name, func(t *testing.T) {
			flows := oneFlow(c.ages...)
			for _, change := range c.changes {
				change(&flows, &flows.Subscriptions[0])
			}
			s := serve(t, flows)
			row := expect.Must(s.Health(t.Context(), "acme/target", nil)).Results[0]
			expect.Equal(t, verdict(row), c.want)
			expect.Has(t, row.Reason, c.reason)
			expect.Equal(t, verdict(*expect.Must(s.Subscription(t.Context(), oneID))), c.want)
		})
	}
}

func TestSubscriptionsShareTheirLookUps(t *testing.T) {
	flows := oneFlow(72*time.Hour, 48*time.Hour)
	flows.Subscriptions = append(flows.Subscriptions, fake.Subscription{ID: otherID, Source: source, Target: target, Branch: "next", Channel: 1, Applied: 1100})
	s := serve(t, flows)
	expect.Equal(t, each(expect.Must(s.Health(t.Context(), target, nil)).Results, verdict), "stuck 2 stale stuck 1 stale")
	expect.Equal(t, len(s.Requests()), 4)

	expect.Equal(t, each(expect.Must(serve(t, batchedFlows()).Health(t.Context(), target, nil)).Results, verdict), "pr-open 1 pr-open 1")
}

func TestFailedLookUpSpoilsOnlyTheRowsThatNeedIt(t *testing.T) {
	states := func(row maestro.SubscriptionHealth) string {
		if (row.State == maestro.Unknown) && (!row.Stale || row.Error == "") {
			t.Errorf("reads as healthy: %s", expect.JSON(row))
		}
		return string(row.State)
	}
	for broken, want := range map[string]string{
		"nothing":    "stuck manual current pr-open conflict disabled",
		"parser":     "stuck manual current pr-open unknown disabled",
		"/tracked":   "stuck unknown current unknown conflict disabled",
		"outcomes":   "unknown unknown current unknown unknown disabled",
		"search=":    "stuck manual current pr-open conflict disabled",
		"/codeflows": "stuck manual current unknown conflict disabled",
	} {
		s := sample(t)
		client := s.connect(maestro.Options{Transport: failing{broken}})
		expect.Equal(t, each(expect.Must(client.Health(t.Context(), "acme/widget", nil)).Results, states), want)
	}
}

func TestBusyNeighbourDoesNotHideAnOutcome(t *testing.T) {
	flows := fake.SampleFlows()
	flows.Outcomes = append(flows.Outcomes, slices.Repeat([]fake.FlowOutcome{{Subscription: fake.FlowManual, Type: "noUpdate", Build: 302050, Date: noon}}, 1000)...)
	rows := expect.Must(serve(t, flows).Health(t.Context(), "acme/widget", nil)).Results
	expect.Equal(t, each(rows, func(row maestro.SubscriptionHealth) maestro.State { return row.State }), "stuck nothing-to-update current pr-open conflict disabled")
}

func TestHealthFilters(t *testing.T) {
	s := sample(t)
	for _, c := range []struct {
		target string
		opts   maestro.HealthOptions
		rows   int
		note   string
	}{
		{"Acme/Widget", maestro.HealthOptions{SourceFilter: "DIAL", ChannelFilter: "11.0"}, 2, ""},
		{"acme/widget", maestro.HealthOptions{SourceFilter: "git@github.com:acme/core.git"}, 1, ""},
		{"acme/widget", maestro.HealthOptions{SourceFilter: "github.com/Acme/parser/"}, 1, ""},
		{"acme/widget", maestro.HealthOptions{SourceFilter: "acme/parser.git"}, 1, ""},
		{"acme/widget", maestro.HealthOptions{SourceFilter: "internal/_git"}, 1, ""},
		{"acme/widget", maestro.HealthOptions{ChannelFilter: "9.0"}, 0, "none of 6"},
		{"acme/widget", maestro.HealthOptions{MaxResults: 2}, 2, "2 of 6"},
		{"acme/widgte", maestro.HealthOptions{}, 0, "did you mean https://github.com/acme/widget?"},
	} {
		list := expect.Must(s.Health(t.Context(), c.target, &c.opts))
		expect.Equal(t, len(list.Results), c.rows)
		expect.Has(t, list.Note, c.note)
	}
	s.Intercept("/subscriptions", fake.Status(http.StatusBadGateway))
	expect.Error(t, failure(s.Health(t.Context(), "acme/core", nil)), nil, "502")
}

func TestHundredSubscriptionsTakeFewRequests(t *testing.T) {
	s := serve(t, fake.ManyFlows(100, 30, 40))
	rows := expect.Must(s.Health(t.Context(), fake.BusyTarget, nil)).Results
	expect.Equal(t, len(slices.DeleteFunc(rows, func(row maestro.SubscriptionHealth) bool { return verdict(row) == "current 0" })), 40)
	if requests := len(s.Requests()); requests > 110 {
		t.Errorf("%d requests", requests)
	}
}
