package maestro_test

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hlx-ci/hlx/cache"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
	"github.com/hlx-ci/hlx/maestro"
)

func trigger(ctx context.Context, c *maestro.Client) (*maestro.Trigger, error) {
	return c.TriggerSubscription(ctx, strings.ToUpper(fake.FlowFailingPR), &maestro.TriggerOptions{BuildID: 302140})
}

func TestTriggerFiresOnceInTwoMinutes(t *testing.T) {
	s := sample(t)
	const post = "POST /api/subscriptions/" + fake.FlowFailingPR + "/trigger?api-version=2020-02-20&bar-build-id="
	sends := func(c *maestro.Client, opts maestro.TriggerOptions) string {
		answer := expect.Must(c.TriggerSubscription(t.Context(), fake.FlowFailingPR, &opts))
		posts := strings.Join(s.asked("POST"), "\n")
		expect.Equal(t, answer.Triggered, posts != "")
		return strings.TrimPrefix(posts, post)
	}
	first := expect.Must(trigger(t.Context(), s.Client))
	expect.Equal(t, s.asked("POST"), []string{post + "302140"})
	again := expect.Must(trigger(t.Context(), s.Client))
	expect.Equal(t, again.TriggeredAt, first.TriggeredAt)
	expect.Has(t, again.Message, "already triggered at "+first.TriggeredAt.Format(time.TimeOnly))

	byID := maestro.TriggerOptions{BuildID: 302140}
	expect.Equal(t, sends(s.Client, maestro.TriggerOptions{SourceRepository: "ACME/dialer", Channel: sdk}), "")
	expect.Equal(t, s.ClearCache(t.Context()), nil)
	expect.Equal(t, sends(s.connect(maestro.Options{Cache: s.openStore(t, true), Token: token("someone-else")}), byID), "")
	expect.Equal(t, sends(s.Client, maestro.TriggerOptions{BuildID: 302140, Force: true}), "302140&force=true")
	expect.Equal(t, sends(s.Client, maestro.TriggerOptions{BuildID: 302020}), "302020")
	s.wait(110 * time.Second)
	expect.Equal(t, sends(s.Client, byID), "")
	s.wait(11 * time.Second)
	expect.Equal(t, sends(s.Client, byID), "302140")

	elsewhere := sample(t)
	expect.Equal(t, expect.Must(trigger(t.Context(), elsewhere.connect(maestro.Options{Cache: s.store}))).Triggered, true)
}

func TestConcurrentTriggersSendOne(t *testing.T) {
	s := sample(t)
	for _, store := range []*cache.Store{s.store, nil} {
		client := s.connect(maestro.Options{Cache: store})
		var calls sync.WaitGroup
		var winners atomic.Int32
		for range 16 {
			calls.Go(func() {
				if expect.Must(client.TriggerDailyUpdate(t.Context())).Triggered {
					winners.Add(1)
				}
			})
		}
		calls.Wait()
		expect.Equal(t, winners.Load(), 1)
		expect.Equal(t, s.asked(""), []string{"POST /api/subscriptions/triggerDaily?api-version=2020-02-20"})
	}
}

func TestTriggerThatWouldDoNothingIsNotSent(t *testing.T) {
	s := sample(t)
	for opts, says := range map[maestro.TriggerOptions]string{
		{BuildID: 302150}: "not on the subscription's channel", {BuildID: 302100}: "is of https://github.com/acme/parser", {BuildID: 7}: "no build 7", {BuildID: -1}: "positive",
		{}: "the newest is 302140", {Channel: sdk}: "both sourceRepository",
		{SourceRepository: "acme/core", Channel: sdk}: "takes https://github.com/acme/dialer", {BuildID: 302140, Channel: ".NET 11"}: "nothing else",
	} {
		expect.Error(t, failure(s.TriggerSubscription(t.Context(), fake.FlowFailingPR, &opts)), nil, says)
	}
	expect.Error(t, failure(s.TriggerSubscription(t.Context(), fake.FlowDisabled, &maestro.TriggerOptions{BuildID: 302140})), maestro.ErrInvalidInput, "disabled")
	expect.Error(t, failure(s.TriggerSubscription(t.Context(), nobodyID, nil)), maestro.ErrNotFound, "no subscription")
	expect.Equal(t, s.asked("POST"), nil)

	// The check must not go by a cached build, which may have joined the channel since.
	expect.Must(s.Build(t.Context(), 302150))
	flows := fake.SampleFlows()
	flows.Builds[11].Channels = []int{fake.SampleChannel}
	s.Set(flows)
	expect.Equal(t, expect.Must(s.TriggerSubscription(t.Context(), fake.FlowFailingPR, &maestro.TriggerOptions{BuildID: 302150})).Triggered, true)
}

func TestCooldownEndsEarlyOnlyIfNothingHappened(t *testing.T) {
	for name, c := range map[string]struct {
		answer   http.HandlerFunc
		says     string
		released bool
	}{
		"400": {func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, `"Build was not found"`, http.StatusBadRequest)
		}, "Build was not found", true},
		"401": {fake.Status(http.StatusUnauthorized), "darc login", true},
		"429": {fake.Status(http.StatusTooManyRequests), "rate limited", true},
		"500": {fake.Status(http.StatusInternalServerError), "may have reached", false},
		"307": {func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, r.RequestURI, http.StatusTemporaryRedirect)
		}, "may have reached", false},
		"cut": {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, "may have reached", false},
	} {
		t.Run(name, func(t *testing.T) {
			s := sample(t)
			undo := s.Intercept("/trigger", c.answer)
			expect.Error(t, failure(trigger(t.Context(), s.Client)), nil, c.says)
			expect.Equal(t, len(s.asked("POST")), 1)
			undo()
			expect.Equal(t, expect.Must(trigger(t.Context(), s.Client)).Triggered, c.released)
		})
	}
	t.Run("no connection", func(t *testing.T) {
		s := sample(t)
		s.Close()
		for range 2 {
			expect.Error(t, failure(s.TriggerDailyUpdate(t.Context())), nil, "Check the network")
		}
	})
	t.Run("caller gone", func(t *testing.T) {
		s := sample(t)
		ctx, cancel := context.WithCancel(t.Context())
		s.Intercept("/trigger", func(_ http.ResponseWriter, r *http.Request) { cancel(); <-r.Context().Done() })
		expect.Error(t, failure(trigger(ctx, s.Client)), context.Canceled)
		expect.Equal(t, expect.Must(trigger(t.Context(), s.Client)).Triggered, false)
	})
}

func TestNoTriggerWithoutARecordOfIt(t *testing.T) {
	s := sample(t)
	s.dir = filepath.Join(s.dir, "file")
	expect.Equal(t, os.WriteFile(s.dir, nil, 0o600), nil)
	expect.Error(t, failure(s.connect(maestro.Options{Cache: s.openStore(t, false)}).TriggerDailyUpdate(t.Context())), cache.ErrUnavailable, "nothing was triggered")
	expect.Equal(t, s.asked("POST"), nil)
}

func TestTriggerOutdatesEveryonesSubscriptions(t *testing.T) {
	s := sample(t)
	other := s.connect(maestro.Options{Cache: s.openStore(t, false), Token: token("someone-else")})
	refetched := func() int {
		s.Requests()
		expect.Must(other.Subscriptions(t.Context(), &maestro.SubscriptionsOptions{Channel: sdk}))
		expect.Must(other.TrackedPullRequest(t.Context(), fake.FlowFailingPR))
		expect.Must(other.Outcomes(t.Context(), nil))
		expect.Must(other.Build(t.Context(), 302140))
		return len(s.Requests())
	}
	expect.Equal(t, []int{refetched(), refetched()}, []int{5, 0})
	expect.Must(trigger(t.Context(), s.Client))
	expect.Equal(t, []int{refetched(), refetched()}, []int{3, 0})
	expect.Must(s.TriggerDailyUpdate(t.Context()))
	expect.Equal(t, refetched(), 3)
	s.wait(20 * time.Second)
	expect.Equal(t, refetched(), 3)
}
