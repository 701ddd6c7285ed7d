package maestro_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/hlx-ci/hlx/cache"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
	"github.com/hlx-ci/hlx/maestro"
)

func TestRepositoryInAnyForm(t *testing.T) {
	for _, ignoresCase := range []bool{false, true} {
		s := sample(t)
		s.Behave(fake.MaestroQuirks{IgnoresCase: ignoresCase})
		for want, forms := range map[int][]string{
			301990: {
				"acme/core", " ACME/Core ", "acme/core.git", "github.com/acme/core/", "<https://www.github.com/acme/core/tree/main?x=1>", "git@github.com:acme/core.git",
				"http://mona:secret@GitHub.com/acme/core.git", "https://api.github.com/repos/acme/core", "https://dev.azure.com/dnceng/internal/_git/acme-core",
			},
			302070: {
				"https://acme@dev.azure.com/acme/internal/_git/signing?path=/a", "acme.visualstudio.com/DefaultCollection/internal/_git/Signing/pullrequest/7",
				"git@ssh.dev.azure.com:v3/acme/internal/signing", "acme/internal/_git/signing",
			},
		} {
			for _, form := range forms {
				if b, err := s.LatestBuild(t.Context(), form, ""); err != nil || b.ID != want {
					t.Errorf("%s: %v, %v", form, b, err)
				}
			}
		}
	}
	s := sample(t)
	for _, bad := range []string{"", "two words", "https://github.com/acme", "a/b/c", "../..", "https://mona:hunter2@dev.azure.com/acme"} {
		err := failure(s.LatestBuild(t.Context(), bad, ""))
		expect.Error(t, err, maestro.ErrInvalidInput, "owner/name")
		expect.Lacks(t, err.Error(), "hunter2")
	}
	expect.Error(t, failure(s.LatestBuild(t.Context(), "acme/dailer", "")), maestro.ErrNotFound, "did you mean https://github.com/acme/dialer?")
	expect.Error(t, failure(s.LatestBuild(t.Context(), "runtime", "")), maestro.ErrNotFound, "github.com/dotnet/runtime")
}

func TestSubscriptionIDInAnyForm(t *testing.T) {
	for _, form := range []string{oneID, " {" + strings.ToUpper(oneID) + "} ", strings.ReplaceAll(oneID, "-", ""), "[marker]: <> (Begin:" + oneID + ")", "https://maestro.dot.net/subscriptions?search=" + oneID} {
		expect.Equal(t, expect.Must(maestro.ParseSubscriptionID(form)), oneID)
	}
	for _, bad := range []string{"", "42", oneID[1:], oneID + "0", oneID + " " + otherID, fake.HeadSHA} {
		expect.Error(t, failure(maestro.ParseSubscriptionID(bad)), maestro.ErrInvalidInput, "one GUID")
	}
}

func TestChannels(t *testing.T) {
	s := sample(t)
	ids := func(opts *maestro.ChannelsOptions) string {
		return each(expect.Must(s.Channels(t.Context(), opts)).Results, func(c maestro.Channel) int { return c.ID })
	}
	expect.Equal(t, ids(nil), "5173 8298 8297 2")
	expect.Equal(t, ids(&maestro.ChannelsOptions{Filter: " sdk"}), "5173 8297")
	expect.Equal(t, ids(&maestro.ChannelsOptions{Classification: "Tools"}), "2")
	expect.Equal(t, expect.JSON(expect.Must(s.Channels(t.Context(), &maestro.ChannelsOptions{MaxResults: 1, Compact: true}))),
		`{"results":[{"id":5173,"name":".NET 10.0.1xx SDK"}],"truncated":true,"note":"These are 1 of 4 channels: give a filter."}`)
	for _, form := range []string{"8297", ` ".net  11.0.1XX sdk" `} {
		expect.Equal(t, expect.Must(s.Channel(t.Context(), form)).Name, sdk)
	}
	for typed, says := range map[string]string{".NET 11.0.1x SDK": `did you mean "` + sdk + `"?`, "sdk": `SDK" or ".NET`, "eng latest": `mean ".NET Eng - Latest"?`, "77": "list the channels"} {
		expect.Error(t, failure(s.Channel(t.Context(), typed)), maestro.ErrNotFound, says)
	}

	flows := fake.SampleFlows()
	flows.Channels = append(flows.Channels, fake.Channel{ID: 9, Name: "Newer than the cache"})
	s.Set(flows)
	expect.Equal(t, expect.Must(s.Channel(t.Context(), "newer than the cache")).ID, 9)
}

func TestDefaultChannels(t *testing.T) {
	s := sample(t)
	list := expect.Must(s.DefaultChannels(t.Context(), &maestro.DefaultChannelsOptions{Repository: "Acme/Core", Branch: "refs/heads/main"}))
	expect.Equal(t, list.Results, []maestro.DefaultChannel{{ID: 7001, Repository: "https://github.com/acme/core", Branch: "main", Channel: sdk, ChannelID: 8297, Enabled: true}})
	expect.Has(t, expect.JSON(expect.Must(s.DefaultChannels(t.Context(), &maestro.DefaultChannelsOptions{Branch: "other"}))), `"results":[]`, "No default channel")
}

func TestSubscriptionFilters(t *testing.T) {
	s := sample(t)
	for _, c := range []struct {
		opts      maestro.SubscriptionsOptions
		ids, note string
	}{
		{maestro.SubscriptionsOptions{}, "6 3 4 0 1 2", "1 disabled subscription"},
		{maestro.SubscriptionsOptions{SourceRepository: "acme/dialer", IncludeDisabled: true}, "1 5", ""},
		{maestro.SubscriptionsOptions{TargetRepository: "acme/core", Channel: strings.ToLower(sdk)}, "6", ""},
		{maestro.SubscriptionsOptions{TargetBranch: "refs/heads/RELEASE/11.0", IncludeDisabled: true}, "5", ""},
		{maestro.SubscriptionsOptions{Channel: ".NET 11"}, "", "No subscription matches"},
		{maestro.SubscriptionsOptions{MaxResults: 2}, "6 3", "2 of 6"},
	} {
		list := expect.Must(s.Subscriptions(t.Context(), &c.opts))
		expect.Equal(t, each(list.Results, func(s maestro.Subscription) string { return s.ID[:1] }), c.ids)
		expect.Has(t, list.Note, c.note)
	}
}

func TestBuild(t *testing.T) {
	s := sample(t)
	expect.Equal(t, *expect.Must(s.Build(t.Context(), 302070)), maestro.Build{
		BuildSummary: maestro.BuildSummary{
			ID: 302070, Commit: fake.BARCommit(302070), DateProduced: fake.SampleDay.Add(-38 * time.Hour), URL: "https://dev.azure.com/dnceng/internal/_build/results?buildId=2902070",
		},
		Repository: "https://dev.azure.com/acme/internal/_git/signing", Branch: "main", BuildNumber: "20260302.70", Channels: []maestro.Channel{{ID: 8297, Name: sdk, Classification: "product"}},
	})
	expect.Error(t, failure(s.Build(t.Context(), 7)), maestro.ErrNotFound, "no build 7", "BAR")
	expect.Error(t, failure(s.Build(t.Context(), 1<<31-1)), maestro.ErrNotFound)
	expect.Error(t, failure(s.Build(t.Context(), 0)), maestro.ErrInvalidInput, "positive")

	expect.Has(t, expect.JSON(expect.Must(s.LatestBuild(t.Context(), "acme/dialer", ""))), `"id":302150`, `"channels":[]`)
	expect.Has(t, expect.JSON(expect.Must(s.LatestBuild(t.Context(), "acme/dialer", sdk))), `"id":302140`, `"channels":[{"id":8297`)
	expect.Error(t, failure(s.LatestBuild(t.Context(), "acme/dialer", ".NET 11")), maestro.ErrNotFound, "on .NET 11", "default channels")
	expect.Equal(t, s.asked("loadCollections"), nil)
}

func TestBuildsOfAnyCount(t *testing.T) {
	s := serve(t, oneFlow(minutesAgo(249)...))
	for top, want := range map[int]int{0: 20, 1: 1, 100: 100, 101: 101, 250: 250, 9999: 250} {
		list := expect.Must(s.Builds(t.Context(), &maestro.BuildsOptions{MaxResults: top, Repository: source, Channel: sdk}))
		expect.Equal(t, []int{len(list.Results), list.Results[0].ID}, []int{want, 25900})
		expect.Equal(t, list.Truncated, want < 250)
	}
	old := fake.BARCommit(1100)
	for _, opts := range []maestro.BuildsOptions{
		{Commit: strings.ToUpper(old)}, {Commit: source + "/commit/" + old}, {Commit: old[:9], Repository: source}, {BuildNumber: "20260302.0", Commit: old},
	} {
		expect.Equal(t, each(expect.Must(s.Builds(t.Context(), &opts)).Results, func(b maestro.Build) int { return b.ID }), "1100")
	}
	expect.Equal(t, expect.Must(s.Builds(t.Context(), &maestro.BuildsOptions{BuildNumber: "1.2"})).Note, "No build matches.")
	expect.Error(t, failure(s.Builds(t.Context(), &maestro.BuildsOptions{Commit: old[:9]})), maestro.ErrInvalidInput, "40 digits")
	expect.Error(t, failure(s.Builds(t.Context(), &maestro.BuildsOptions{Commit: "HEAD"})), maestro.ErrInvalidInput, "SHA")
}

func TestPagesThatShiftOrVanish(t *testing.T) {
	s := sample(t)
	s.Intercept("/builds", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Link", `<https://pcs.internal.invalid/>; rel="next"`)
		if body, ok := map[string]string{"1": `[{"id":3},{"id":2}]`, "2": `[{"id":2},{"id":1}]`}[r.FormValue("page")]; ok {
			fake.Body("application/json", body)(w, r)
		} else {
			w.WriteHeader(http.StatusNotFound)
		}
	})
	list := expect.Must(s.Builds(t.Context(), nil))
	expect.Equal(t, each(list.Results, func(b maestro.Build) int { return b.ID })+list.Note, "3 2 1")
}

func TestEndlessHistory(t *testing.T) {
	history := func(everyPage string) (*maestro.List[maestro.HistoryItem], error) {
		s := serve(t, oneFlow())
		s.Intercept("/history", func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Link", `<https://pcs.internal.invalid/>; rel="next"`)
			fake.Body("application/json", everyPage)(w, r)
		})
		return s.History(t.Context(), oneID, nil)
	}
	list := expect.Must(history(`[{"action":"Update"}]`))
	expect.Equal(t, fmt.Sprint(len(list.Results), list.Truncated), "1 true")
	expect.Error(t, failure(history(`[]`)), nil, "empty answer")
}

func TestHistoryClaimsNoFailure(t *testing.T) {
	flows := oneFlow()
	flows.Subscriptions[0].History = 130
	s := serve(t, flows)
	for top, want := range map[int]int{0: 30, 1: 1, 500: 130} {
		list := expect.Must(s.History(t.Context(), oneID, &maestro.ListOptions{MaxResults: top}))
		expect.Equal(t, len(list.Results), want)
		expect.Equal(t, list.Truncated, want < 130)
		expect.Lacks(t, expect.JSON(list.Results), "false", "error")
	}
	expect.Error(t, failure(s.History(t.Context(), nobodyID, nil)), maestro.ErrNotFound, "no subscription "+nobodyID)
}

func TestOutcomes(t *testing.T) {
	s := sample(t)
	s.Behave(fake.MaestroQuirks{NoOutcomesIs404: true})
	for opts, want := range map[maestro.OutcomesOptions]string{
		{}: "hasConflict updated failure failure failure", {MaxResults: 1}: "hasConflict", {Type: "Has Conflict"}: "hasConflict", {BuildID: 302140}: "updated",
		{Subscription: strings.ToUpper(fake.FlowFailed), After: "2026-03-02 12:00:00"}: "failure failure", {Before: "2026-03-02T12:00:00+01:00"}: "failure", {BuildID: 1}: "",
		{Before: "2026-03-02 12:00 UTC"}: "failure failure", {Before: "2026-03-02 12:00:00Z"}: "failure failure", {Before: "2026-03-02t12:00+01:00"}: "failure",
	} {
		list := expect.Must(s.Outcomes(t.Context(), &opts))
		expect.Equal(t, each(list.Results, func(o maestro.Outcome) maestro.OutcomeType { return o.Type }), want)
		expect.Equal(t, list.Truncated, opts.MaxResults == 1)
	}
	for opts, says := range map[maestro.OutcomesOptions]string{
		{Type: "bad"}: "noUpdate", {After: "yesterday"}: "2026-03-04", {After: "2026-03-04", Before: "2026-03-01"}: "swap", {MaxResults: -1}: "count", {BuildID: -1}: "positive",
	} {
		expect.Error(t, failure(s.Outcomes(t.Context(), &opts)), maestro.ErrInvalidInput, says)
	}
}

func batchedFlows() fake.Flows {
	flows := oneFlow(72 * time.Hour)
	flows.Subscriptions[0].Batched = true
	flows.Subscriptions = append(flows.Subscriptions, fake.Subscription{ID: otherID, Source: source, Target: target, Channel: 2, Applied: 1001, Batched: true})
	flows.PullRequests = []fake.TrackedPull{{URL: target + "/pull/7", Subscriptions: []string{otherID, oneID}, Build: 1100, Date: noon}}
	return flows
}

func TestTrackedPullRequests(t *testing.T) {
	s := sample(t)
	expect.Has(t, expect.JSON(expect.Must(s.TrackedPullRequest(t.Context(), fake.FlowFailingPR))), "/pull/42", `"buildId":302140`, "darc-main-77aa")
	expect.Has(t, expect.JSON(expect.Must(s.TrackedPullRequest(t.Context(), fake.FlowCurrent))), `"pullRequest":null`, "No pull request is tracked")
	expect.Error(t, failure(s.TrackedPullRequest(t.Context(), nobodyID)), maestro.ErrNotFound, "no subscription")
	expect.Equal(t, len(expect.Must(s.PullRequests(t.Context(), &maestro.PullRequestsOptions{Channel: ".NET 11"})).Results), 0)

	s = serve(t, batchedFlows())
	expect.Equal(t, expect.Must(s.TrackedPullRequest(t.Context(), oneID)).PullRequest.URL, target+"/pull/7")
	batch := expect.Must(s.PullRequests(t.Context(), &maestro.PullRequestsOptions{Channel: sdk})).Results
	expect.Equal(t, len(batch[0].Updates), 2)
	expect.Lacks(t, expect.JSON(batch), "0001-")
	expect.Equal(t, expect.Must(s.Subscription(t.Context(), oneID)).MergePolicies, []string{"AllChecksSuccessful"})
}

func TestCodeflowsAndBackflow(t *testing.T) {
	flows := fake.SampleFlows()
	flows.Subscriptions = append(flows.Subscriptions, fake.Subscription{ID: oneID, Source: "https://github.com/acme/widget", Target: target, Channel: 8297, SourceDirectory: "target"})
	s := serve(t, flows)
	all := expect.Must(s.Codeflows(t.Context(), &maestro.CodeflowsOptions{Repository: "ACME/widget"})).Results
	expect.Equal(t, each(all, func(c maestro.Codeflow) string { return c.Mapping }), "core dialer parser target")
	expect.Has(t, expect.JSON(all[1].ForwardFlow), `"buildsBehind":2`, `"newestBuildId":302140`, "/pull/42", `"type":"updated"`)
	expect.Has(t, expect.JSON(all[3]), `"buildsBehind":null`)
	expect.Has(t, expect.Must(s.Codeflows(t.Context(), nil)).Note, "main of https://github.com/dotnet/dotnet")

	expect.Has(t, expect.JSON(expect.Must(s.BackflowStatus(t.Context(), 302180))), `"computed":false`, "usual")
	expect.Error(t, failure(s.BackflowStatus(t.Context(), 7)), maestro.ErrNotFound, "no build 7")
	s.ComputeBackflow(302180)
	status := expect.Must(s.BackflowStatus(t.Context(), 302180))
	expect.Equal(t, each(status.Results, func(b maestro.Backflow) string { return expect.JSON(b.CommitDistance) }), "22 null")
}

func TestLifetimes(t *testing.T) {
	for lifetime, read := range map[time.Duration]func(context.Context, *maestro.Client) error{
		5 * time.Minute:  func(ctx context.Context, c *maestro.Client) error { return failure(c.Health(ctx, "acme/widget", nil)) },
		10 * time.Minute: func(ctx context.Context, c *maestro.Client) error { return failure(c.BuildFreshness(ctx, "11.0")) },
		15 * time.Minute: func(ctx context.Context, c *maestro.Client) error { return failure(c.Channel(ctx, sdk)) },
		30 * time.Minute: func(ctx context.Context, c *maestro.Client) error { return failure(c.BuildGraph(ctx, 302180)) },
	} {
		s := sample(t)
		asks := func(ctx context.Context, c *maestro.Client, after time.Duration) bool {
			s.wait(after)
			traced, trace := cache.WithTrace(ctx)
			expect.Equal(t, read(traced, c), nil)
			asked := len(s.Requests())+len(s.aka.Requests()) > 0
			// A trace goes by the real clock.
			if _, cached := trace.Fetched(); s.ahead.Load() == 0 && cached == asked {
				t.Errorf("%v: cached is %t", lifetime, cached)
			}
			return asked
		}
		ctx, hasty := t.Context(), s.connect(maestro.Options{Cache: s.store, MaxAge: time.Minute})
		expect.Equal(t, []bool{
			asks(ctx, s.Client, 0), asks(ctx, s.Client, 0), asks(cache.WithRefresh(ctx), s.Client, 0), asks(ctx, s.Client, lifetime-10*time.Second), asks(ctx, s.Client, 20*time.Second),
			asks(ctx, hasty, 2*time.Minute), asks(ctx, hasty, 30*time.Second), asks(ctx, hasty, 40*time.Second),
		}, []bool{true, false, true, false, true, true, false, true})
	}
}

func TestOddAnswers(t *testing.T) {
	s := sample(t)
	for says, handler := range map[string]http.HandlerFunc{
		"empty answer":   fake.Body("application/json", ""),
		"a sign-in page": fake.Body("text/html", "<html>Sign in</html>"),
		"darc login":     func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, s.aka.URL, http.StatusFound) },
		"try again":      fake.Status(http.StatusInternalServerError),
		"Bad ***. Check": func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "Bad "+myToken, http.StatusBadRequest) },
		"(No). Too big.": func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, `{"message":"No","errors":["Too big."]}`, http.StatusBadRequest)
		},
	} {
		undo := s.Intercept("/channels", handler)
		expect.Error(t, failure(s.connect(maestro.Options{}).Channels(t.Context(), nil)), nil, says)
		undo()
	}
	expect.Equal(t, len(s.aka.Requests()), 0)

	s.Intercept("/channels", fake.Body("application/json", `[{"id":1,"name":"a\u001b[2Jb","later":{}}]`))
	expect.Lacks(t, expect.Must(s.Channels(t.Context(), nil)).Results[0].Name, "\x1b")
}
