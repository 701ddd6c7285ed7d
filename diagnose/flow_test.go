package diagnose_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/hlx-ci/hlx/diagnose"
	"github.com/hlx-ci/hlx/ghactions"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
	"github.com/hlx-ci/hlx/maestro"
)

const (
	flowID     = "aaaaaaaa-52aa-4c0d-9e11-7d2f00a1b2c3"
	flowSource = "https://github.com/acme/dialer"
	flowTarget = "https://github.com/acme/vmr"
	azureRepo  = "https://dev.azure.com/acme/internal/_git/signing"
)

type flowServices struct {
	*diagnose.Client
	maestro *fake.Maestro
	github  *fake.GitHub
	flows   *maestro.Client
}

func serveFlows(t testing.TB, flows fake.Flows, repos ...fake.Repo) flowServices {
	client, service := newMaestro(t, flows)
	github := fake.NewGitHub(repos...)
	t.Cleanup(github.Close)
	return flowServices{newClient(t, diagnose.Options{Maestro: client, GitHub: expect.Must(ghactions.New(&ghactions.Options{BaseURL: github.URL}))}), service, github, client}
}

// flow is a daily code flow that has applied build 1000. Build 1200, 20 commits on, is overdue.
type flow struct {
	fake.Flows
	subscription *fake.Subscription
	target       fake.Repo
	broken       string // the end of a path that both services refuse
}

type flowChange = func(*flow)

func serveFlow(t *testing.T, changes ...flowChange) flowServices {
	f := &flow{target: fake.Repo{Name: "acme/vmr", Contents: []fake.File{fake.SourceManifest("dialer", 1000)}}, Flows: fake.Flows{
		Channels:        []fake.Channel{{ID: 1, Name: ".NET 11"}},
		DefaultChannels: []fake.DefaultChannel{{Repo: flowSource, Branch: "main", Channel: 1}},
		Subscriptions:   []fake.Subscription{{ID: flowID, Source: flowSource, Target: flowTarget, Channel: 1, Applied: 1000, TargetDirectory: "dialer"}},
		Builds: []fake.BARBuild{
			{ID: 1000, Repo: flowSource, Date: fake.SampleDay.AddDate(0, 0, -9), Channels: []int{1}},
			{ID: 1200, Repo: flowSource, Date: fake.SampleDay.AddDate(0, 0, -3), Channels: []int{1}},
		},
	}}
	f.subscription = &f.Subscriptions[0]
	for _, change := range changes {
		change(f)
	}
	s := serveFlows(t, f.Flows, f.target, fake.Repo{Name: "acme/dialer"})
	if f.broken != "" {
		s.maestro.Intercept(f.broken, fake.Status(http.StatusBadGateway))
		s.github.Intercept(f.broken, fake.Status(http.StatusBadGateway))
	}
	return s
}

func opened(pull fake.Pull) flowChange {
	return func(f *flow) {
		pull.Number, pull.Body = 7, fake.FlowPullBody(flowID)
		f.target.Pulls = []fake.Pull{pull}
		f.PullRequests = []fake.TrackedPull{{URL: flowTarget + "/pull/7", Subscriptions: []string{flowID}, Build: 1200, Date: fake.SampleDay}}
	}
}

func checked(name, conclusion string) flowChange {
	return opened(fake.Pull{Checks: []fake.Check{{Name: "lint", Conclusion: "success"}, {Name: name, Conclusion: conclusion}}})
}

func openedAt(address string) flowChange {
	return func(f *flow) { opened(fake.Pull{})(f); f.PullRequests[0].URL = address }
}

// ended adds outcomes, the oldest first.
func ended(types ...string) flowChange {
	return func(f *flow) {
		for i, kind := range types {
			f.Outcomes = append(f.Outcomes, fake.FlowOutcome{Subscription: flowID, Type: kind, Build: 1200, Message: "No such package.\n  at Flow()", Date: fake.SampleDay.AddDate(0, 0, i+1-len(types))})
		}
	}
}

func holding(build int) flowChange {
	return func(f *flow) { f.target.Contents = []fake.File{fake.SourceManifest("dialer", build)} }
}

func breaking(pathEnd string) flowChange { return func(f *flow) { f.broken = pathEnd } }

func caughtUp(f *flow)     { f.subscription.Applied = 1200 }
func neverApplied(f *flow) { f.subscription.Applied = 0 }
func byHand(f *flow)       { f.subscription.MergedByHand = true }
func batched(f *flow)      { f.subscription.Batched = true }

func TestWhyAFlowIsStuck(t *testing.T) {
	type changes = []flowChange
	green := checked("build", "success")
	for name, c := range map[string]struct {
		changes changes
		// want is the status, then the title of each cause.
		want, says string
	}{
		"current":            {changes{caughtUp}, "passed", "No new build has come since build 1200 of 2026-03-01. Builds of main join"},
		"source off channel": {changes{caughtUp, func(f *flow) { f.DefaultChannels[0].Disabled = true }}, "passed", "come only by hand"},
		"defaults unread":    {changes{caughtUp, breaking("/default-channels")}, "passed", "default channels could not be read"},
		"no builds":          {changes{neverApplied, func(f *flow) { f.Builds = nil }}, "failed: The source has no build on the channel", "official build"},
		"disabled":           {changes{func(f *flow) { f.subscription.Disabled = true }}, "failed: The subscription is disabled", "maestro-configuration"},
		"no schedule":        {changes{func(f *flow) { f.subscription.Frequency = "none" }}, "failed: The subscription has no schedule", "with build 1200"},
		"not yet due":        {changes{func(f *flow) { f.Builds[1].Date = fake.SampleDay.Add(6 * time.Hour) }}, "running", "next at 2026-03-05 05:00"},
		"nothing to change":  {changes{ended("noUpdate")}, "passed", "nothing to change"},
		"overdue":            {nil, "failed: The update is overdue", "acme/dialer into acme/vmr (main) is 1 build and 20 commits behind"},
		"arrived after all":  {changes{holding(1200)}, "passed", "0 commits behind. The latest build has arrived"},
		"never applied":      {changes{neverApplied}, "failed: The subscription has never flowed", "_build/results?buildId="},
		"conflict":           {changes{ended("hasConflict")}, "failed: The flow has a conflict", "can undo people's commits"},
		"failures in a row":  {changes{ended("failure", "updated", "userError", "failure")}, "failed: Maestro cannot apply the update", "The last 2 updates failed, from 2026-03-03 on."},
		"one failure":        {changes{ended("failure")}, "failed: Maestro cannot apply the update", `"evidence":["No such package.","at Flow()"]`},
		"builds unread":      {changes{breaking("/builds")}, "unknown", "The source's builds could not be read"},

		"checks pending":    {changes{checked("build", "")}, "running", "Merge policy: Standard. Maestro merges once it is met."},
		"checks passed":     {changes{green}, "running", "missing approval"},
		"check failed":      {changes{checked("build", "failure")}, "failed: The check build failed", "It waits on https://github.com/acme/vmr/pull/7"},
		"nobody merges":     {changes{green, byHand}, "failed: The pull request waits for someone to merge it", `"url":"https://github.com/acme/vmr/pull/7"`},
		"nobody will merge": {changes{checked("build", ""), byHand}, "running", "someone has to merge"},
		"a batch's policy":  {changes{green, batched}, "running", "Merge policy: AllChecksSuccessful, which ignores license/cla."},
		"policy unread":     {changes{green, batched, breaking("/repositories")}, "unknown", "merge policies of the target branch could not be read"},
		"merge conflicts":   {changes{opened(fake.Pull{Conflicts: true})}, "failed: The flow has a conflict", "has merge conflicts"},
		"merged, tracked":   {changes{opened(fake.Pull{Merged: true})}, "failed: Maestro tracks a pull request that is no longer open", "bookkeeping"},
		"on another host":   {changes{openedAt("https://git.example/acme/vmr/pull/7")}, "unknown", "neither on GitHub nor in Azure Repos"},
		"GitHub down":       {changes{green, breaking("/pulls/7")}, "unknown", "The pull request could not be read"},
	} {
		t.Run(name, func(t *testing.T) {
			d := expect.Must(serveFlow(t, c.changes...).Diagnose(t.Context(), "subscription:"+flowID, nil))
			got := string(d.Status)
			for _, cause := range d.Causes {
				got += ": " + cause.Title
			}
			expect.Equal(t, got, c.want)
			expect.Has(t, expect.JSON(d), c.says)
			expect.Lacks(t, expect.JSON(d), "Maestro opened this pull request")
		})
	}
}

func TestSubscriptionAsATarget(t *testing.T) {
	s := serveFlow(t)
	for _, target := range []string{strings.ToUpper(flowID), "Subscription: {" + flowID + "}", "https://maestro.dot.net/subscriptions?search=" + flowID} {
		expect.Equal(t, expect.Must(s.Diagnose(t.Context(), target, nil)).Target, "subscription:"+flowID)
	}
	s.maestro.Requests()
	_, err := s.Diagnose(t.Context(), "helix:"+flowID, nil)
	expect.Error(t, err, diagnose.ErrNotFound)
	expect.Equal(t, len(s.maestro.Requests()), 0)

	_, err = s.Diagnose(t.Context(), fake.FlowCurrent, nil)
	expect.Error(t, err, diagnose.ErrNotFound, "Nor is it a Maestro subscription")

	// Most who mistype a job's id have no sign-in to Maestro, and need none.
	s.maestro.Intercept(flowID, fake.Status(http.StatusUnauthorized))
	_, err = s.Diagnose(t.Context(), flowID, nil)
	expect.Error(t, err, diagnose.ErrNotFound, "could not be told")
	_, err = s.Diagnose(t.Context(), "subscription:"+flowID, nil)
	expect.Error(t, err, diagnose.ErrUnauthorized, "darc login")
}

func TestMaestrosPullRequestNamesItsSubscriptions(t *testing.T) {
	s := serveFlow(t, checked("build", "success"), func(f *flow) { f.target.Pulls[0].Body = fake.FlowPullBody(strings.ToUpper(flowID), fake.FlowCurrent) })
	d := expect.Must(s.Diagnose(t.Context(), "acme/vmr#7", nil))
	expect.Has(t, strings.Join(d.Notes, "\n"), "Diagnose subscription:"+flowID, fake.FlowCurrent)
	expect.Equal(t, len(s.maestro.Requests()), 0)
}
