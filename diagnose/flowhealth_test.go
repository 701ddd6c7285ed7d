package diagnose_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hlx-ci/hlx/diagnose"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
)

func (s flowServices) row(t *testing.T, opts *diagnose.FlowHealthOptions) diagnose.FlowRow {
	return expect.Must(s.FlowHealth(t.Context(), "acme/vmr", opts)).Results[0]
}

func stateOf(row diagnose.FlowRow) string {
	return string(row.State) + map[bool]string{true: " stale"}[row.Stale]
}

func TestHealthReadsThePullRequest(t *testing.T) {
	type changes = []flowChange
	for name, c := range map[string]struct {
		changes    changes
		want, says string
	}{
		"green":            {changes{checked("build", "success")}, "pr-open", "open since"},
		"pending":          {changes{checked("build", "")}, "pr-open", "Pending: 1 check."},
		"a check run":      {changes{checked("build", "failure")}, "pr-failing stale", "fails build."},
		"a commit status":  {changes{opened(fake.Pull{Statuses: []fake.Check{{Name: "license/cla", Conclusion: "error"}}})}, "pr-failing stale", "fails license/cla."},
		"Build Analysis":   {changes{checked("Build Analysis", "failure")}, "pr-open", ""},
		"an ignored check": {changes{checked("WIP", "failure"), func(f *flow) { f.subscription.IgnoredCheck = "WIP" }}, "pr-open", ""},
		"another ignored":  {changes{checked("build", "failure"), func(f *flow) { f.subscription.IgnoredCheck = "WIP" }}, "pr-failing stale", ""},
		"a batch ignores":  {changes{checked("license/cla", "failure"), batched}, "pr-open", ""},
		"a batch heeds":    {changes{checked("build", "failure"), batched}, "pr-failing stale", ""},
		"policy unread":    {changes{checked("license/cla", "failure"), batched, breaking("/repositories")}, "pr-failing stale", ""},
		"merge conflicts":  {changes{opened(fake.Pull{Conflicts: true})}, "conflict stale", "merge conflicts"},
		"merged":           {changes{opened(fake.Pull{Merged: true})}, "stuck stale", "still tracks it"},
		"on Azure Repos":   {changes{openedAt(azureRepo + "/pullrequest/7")}, "pr-open", "not on GitHub"},
		"private":          {changes{openedAt("https://github.com/acme/secret/pull/7")}, "pr-open", "private"},
		"GitHub down":      {changes{checked("build", "success"), breaking("/pulls/7")}, "unknown stale", "checks could not be read"},
		"checks unread":    {changes{checked("build", "success"), breaking("/check-runs")}, "unknown stale", "be read"},
	} {
		t.Run(name, func(t *testing.T) {
			row := serveFlow(t, c.changes...).row(t, nil)
			expect.Equal(t, stateOf(row), c.want)
			expect.Has(t, row.Reason, c.says)
			expect.Equal(t, row.Error != "", c.want == "unknown stale")
		})
	}
}

func TestCommitsBehindIsUnknownRatherThanZero(t *testing.T) {
	from := func(source string) flowChange {
		return func(f *flow) { f.subscription.Source, f.Builds[0].Repo, f.Builds[1].Repo = source, source, source }
	}
	for name, c := range map[string]struct {
		change     flowChange
		want, note string
	}{
		"behind":        {ended(), "20", ""},
		"current":       {caughtUp, "0", ""},
		"never applied": {neverApplied, "null", ""},
		"builds unread": {breaking("/builds"), "null", ""},
		"Azure Repos":   {from(azureRepo), "null", "Azure Repos"},
		"another host":  {from("https://git.example/acme/dialer"), "null", "not on GitHub"},
		"private":       {from("https://github.com/acme/secret"), "null", "does not show"},
		"GitHub down":   {breaking(fake.BARCommit(1200)), "null", "502"},
		"rewound":       {func(f *flow) { f.Builds[1].ID = 900 }, "0", "not an ancestor"},
	} {
		t.Run(name, func(t *testing.T) {
			row := serveFlow(t, c.change).row(t, nil)
			expect.Equal(t, expect.JSON(row.CommitsBehind), c.want)
			expect.Has(t, row.CommitsNote, c.note)
			expect.Equal(t, row.CommitsNote == "", c.note == "")
		})
	}
}

func TestCommitDetailsDoNotCapTheDistance(t *testing.T) {
	row := serveFlow(t, func(f *flow) { f.Builds[1].ID = 4000 }).row(t, &diagnose.FlowHealthOptions{IncludeCommitDetails: true})
	expect.Equal(t, fmt.Sprint(*row.CommitsBehind, len(row.Commits)), "300 10")
	expect.Equal(t, row.Commits[0].Subject, "Change 300")
}

func TestValidationAsksTheTarget(t *testing.T) {
	merged := func(subscription string) flowChange {
		return func(f *flow) {
			f.target.Pulls = []fake.Pull{{Number: 6, Merged: true, Body: fake.FlowPullBody(subscription)}}
		}
	}
	for name, c := range map[string]struct {
		change     flowChange
		want, says string
	}{
		"really behind":   {holding(1000), "stuck stale", "the lag is real"},
		"arrived":         {holding(1200), "current", "holds the latest build's commit"},
		"in between":      {holding(1100), "stuck stale", "neither"},
		"not listed":      {func(f *flow) { f.subscription.TargetDirectory = "other" }, "stuck stale", "does not list other"},
		"no manifest":     {func(f *flow) { f.target.Contents = nil }, "stuck stale", "manifest could not be read"},
		"merge missed":    {merged(flowID), "stuck stale", "/pull/6 was merged on 2026-03-05"},
		"another's merge": {merged(fake.FlowCurrent), "stuck stale", "None of the target's recent merges"},
		"merges unread":   {breaking("/pulls"), "stuck stale", "merged pull requests could not be read"},
	} {
		t.Run(name, func(t *testing.T) {
			s := serveFlow(t, c.change)
			row := s.row(t, &diagnose.FlowHealthOptions{Validate: true})
			expect.Equal(t, stateOf(row), c.want)
			expect.Has(t, strings.Join(row.Validation, "\n"), c.says)
			expect.Equal(t, s.row(t, nil).Validation, nil)
		})
	}
}

func TestStaleRowsComeFirstOrAlone(t *testing.T) {
	flows := fake.SampleFlows()
	s := serveFlows(t, flows, flows.Repos()...)
	summary := func(opts *diagnose.FlowHealthOptions) string {
		h := expect.Must(s.FlowHealth(t.Context(), fake.SampleRepo, opts))
		text := fmt.Sprint(h.StaleCount, " of ", h.Total)
		for _, row := range h.Results {
			text += ", " + string(row.State)
			expect.Equal(t, row.LastAppliedBuild == nil, opts.Compact)
		}
		return text
	}
	expect.Equal(t, summary(&diagnose.FlowHealthOptions{}), "2 of 6, stuck, conflict, manual, current, pr-open, disabled")
	expect.Equal(t, summary(&diagnose.FlowHealthOptions{StaleOnly: true, Compact: true}), "2 of 6, stuck, conflict")
}
