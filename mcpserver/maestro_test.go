package mcpserver_test

import (
	"context"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/hlx-ci/hlx/azdo"
	"github.com/hlx-ci/hlx/cache"
	"github.com/hlx-ci/hlx/ghactions"
	"github.com/hlx-ci/hlx/helix"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
	"github.com/hlx-ci/hlx/maestro"
	"github.com/hlx-ci/hlx/mcpserver"
)

func newMaestro(t *testing.T, flows fake.Flows, store *cache.Store) (*maestro.Client, *fake.Maestro) {
	service := fake.NewMaestro(flows)
	t.Cleanup(service.Close)
	return expect.Must(maestro.New(&maestro.Options{
		BaseURL: service.URL, AkaURL: service.URL, Cache: store,
		Token: func(context.Context) (maestro.Token, error) { return maestro.Token{Value: "good-token"}, nil },
	})), service
}

func flowOptions(t *testing.T, flows fake.Flows, store *cache.Store, repos ...fake.Repo) (*mcpserver.Options, *fake.Maestro) {
	client, service := newMaestro(t, flows, store)
	github := fake.NewGitHub(repos...)
	t.Cleanup(github.Close)
	return &mcpserver.Options{
		Maestro: client, GitHub: expect.Must(ghactions.New(&ghactions.Options{BaseURL: github.URL})), Toolsets: []string{"maestro"},
		Helix: expect.Must(helix.New(&helix.Options{BaseURL: service.URL})), AzDO: expect.Must(azdo.New(&azdo.Options{BaseURL: service.URL})),
	}, service
}

func connectToFlows(t *testing.T, flows fake.Flows, store *cache.Store, repos ...fake.Repo) (*client, *fake.Maestro) {
	opts, service := flowOptions(t, flows, store, repos...)
	return connectTo(t, expect.Must(mcpserver.New(opts))), service
}

func TestTextSaysWhenItsDataWasFetched(t *testing.T) {
	// What this store keeps is dated a minute ago.
	store := expect.Must(cache.Open(&cache.Options{Dir: t.TempDir(), Now: func() time.Time { return time.Now().Add(-time.Minute) }}))
	defer store.Close()
	c, service := connectToFlows(t, fake.SampleFlows(), store)
	opening := regexp.MustCompile(`^_Retrieved: (.{19})Z( \(cached\))?_\n\n`)
	ask := func(noCache string, wantCached bool) {
		t.Helper()
		before := time.Now().Truncate(time.Second)
		m := opening.FindStringSubmatch(c.answer("maestro_subscriptions", `{"channelName":".net 11.0.1xx sdk","noCache":`+noCache+`}`))
		isOld := expect.Must(time.Parse(time.DateTime, m[1])).Before(before)
		expect.Equal(t, []bool{m[2] != "", isOld, len(service.Requests()) == 0}, []bool{wantCached, wantCached, wantCached})
	}
	ask("false", false)
	ask("false", true)
	ask("true", false)
	expect.Lacks(t, c.answer("maestro_clear_cache", `{}`), "Retrieved")
	ask("false", false)
}

func TestTrackedPullRequestGoesByBothNames(t *testing.T) {
	c, _ := connectToFlows(t, fake.SampleFlows(), nil)
	expect.Has(t, c.answer("maestro_codeflow_pr", `{"subscriptionId":"`+fake.FlowFailingPR+`"}`), "/pull/42")
	expect.Has(t, c.answer("maestro_tracked_pr", `{"subscriptionId":"`+fake.FlowCurrent+`"}`), "No pull request is tracked")
	expect.Has(t, c.refusal("maestro_subscription_health", `{"targetRepo":"acme/widget"}`), `did you mean "targetRepository"`)
	expect.Has(t, c.refusal("maestro_latest_build", `{"repository":"acme/core","channelName":".NET 11 SDK"}`), `did you mean ".NET 11.0.1xx SDK"`)
}

func TestFortyStaleSubscriptionsTakeLittleText(t *testing.T) {
	flows := fake.ManyFlows(100, 30, 40)
	c, _ := connectToFlows(t, flows, nil, flows.Repos()...)
	result, text := c.call("maestro_subscription_health", `{"targetRepository":"dotnet/dotnet","staleOnly":true,"compact":true}`)
	expect.Equal(t, strings.Count(text, "12 builds and 120 commits behind"), 40)
	expect.Has(t, expect.JSON(result.StructuredContent), `"total":100`, `"staleCount":40`, `"buildsBehind":12`, `"commitsBehind":120`, `"stale":true`, `"state":"conflict"`,
		`"channel":".NET 8.0.1xx SDK"`, `"reason":"`, `"sourceRepository":"https://github.com/dotnet/component-libraries-00"`, `"subscriptionId":"`+flows.Subscriptions[39].ID)
	if t.Logf("%d bytes", len(text)); len(text) >= 6000 {
		t.Errorf("the text has %d bytes", len(text))
	}
}

func TestMaestrosToolsAreCheapToList(t *testing.T) {
	c, _ := connectToFlows(t, fake.Flows{}, nil)
	tools, size := expect.Must(c.ListTools(t.Context(), nil)).Tools, 0
	for _, tool := range tools {
		size += len(tool.Name + tool.Description + expect.JSON(tool.InputSchema))
		expect.Equal(t, strings.Contains(expect.JSON(tool.InputSchema), "noCache"), tool.Annotations.ReadOnlyHint)
	}
	if t.Logf("%d bytes a tool", size/len(tools)); size > 550*len(tools) {
		t.Errorf("%d tools take %d bytes", len(tools), size)
	}
}

func TestUnknownToolsetIsRefused(t *testing.T) {
	opts, _ := flowOptions(t, fake.Flows{}, nil)
	opts.Toolsets = []string{"helix", "mastro"}
	_, err := mcpserver.New(opts)
	expect.Error(t, err, maestro.ErrInvalidInput, `"mastro"`, "did you mean maestro?")
}
