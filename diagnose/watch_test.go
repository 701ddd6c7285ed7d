package diagnose_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hlx-ci/hlx/azdo"
	"github.com/hlx-ci/hlx/cache"
	"github.com/hlx-ci/hlx/diagnose"
	"github.com/hlx-ci/hlx/ghactions"
	"github.com/hlx-ci/hlx/helix"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
)

type spoiler = func(*http.Request) (*http.Response, error)

// An act is what the services hold from some time on.
type act struct {
	from time.Duration
	pull
	pathEnd string // of the requests that are spoiled
	spoil   spoiler
}

// play returns a client for which the acts follow one another on the test's clock.
func play(s services, acts []act, store *cache.Store, wrap func(spoiler) spoiler) *diagnose.Client {
	var mu sync.Mutex
	start, direct := time.Now(), &http.Transport{DisableKeepAlives: true}
	s.become(acts[0].pull)
	transport := roundTripper(wrap(func(req *http.Request) (*http.Response, error) {
		mu.Lock()
		for len(acts) > 1 && time.Since(start) >= acts[1].from {
			acts = acts[1:]
			s.become(acts[0].pull)
		}
		now := acts[0]
		mu.Unlock()
		if now.spoil != nil && strings.HasSuffix(req.URL.Path, now.pathEnd) {
			return now.spoil(req)
		}
		if now.Commit != "" { // the fake has checks for one commit only
			req = req.Clone(req.Context())
			req.URL.Path = strings.Replace(req.URL.Path, "/commits/"+now.Commit, "/commits/"+fake.HeadSHA, 1)
		}
		return direct.RoundTrip(req)
	}))
	token := func(context.Context) (ghactions.Token, error) { return ghactions.Token{Value: "a-token"}, nil }
	return expect.Must(diagnose.New(&diagnose.Options{
		Helix:  expect.Must(helix.New(&helix.Options{BaseURL: s.helix.URL, Transport: transport})),
		AzDO:   expect.Must(azdo.New(&azdo.Options{BaseURL: s.azdo.URL, TestsURL: s.azdo.TestsURL, Cache: store, Transport: transport})),
		GitHub: expect.Must(ghactions.New(&ghactions.Options{BaseURL: s.github.URL, Token: token, Cache: store, Transport: transport})),
	}))
}

func asItIs(next spoiler) spoiler { return next }

// limitedFor is GitHub's primary rate limit. A test's clock starts with the year 2000.
func limitedFor(reset time.Duration) spoiler {
	return fake.Transport(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("X-RateLimit-Remaining", "0")
		w.Header().Set("X-RateLimit-Reset", fmt.Sprint(time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC).Add(reset).Unix()))
		w.WriteHeader(http.StatusForbidden)
	}).RoundTrip
}

func onActions(step fake.ActionsStep) pull {
	return pull{runs: workflows(workflow("fix", actionsJob("test", step)))}
}

func stillRunning() pull {
	return pull{runs: workflows(fake.WorkflowRun{Branch: "fix", Jobs: []fake.ActionsJob{{Name: "test", Conclusion: "running"}}})}
}

func TestWatchFollowsAPush(t *testing.T) {
	const minute, other = time.Minute, "abcdefabcdefabcdefabcdefabcdefabcdefabcd"
	green, red, running := onActions(goGreen), onActions(goRed), stillRunning()
	with := func(p pull, change func(*pull)) pull {
		change(&p)
		return p
	}
	bot := pull{Pull: fake.Pull{Statuses: []fake.Check{{Name: "cla", Conclusion: "success"}}}}
	labeler := with(onActions(goGreen), func(p *pull) { p.runs[0].Event, p.runs[0].Commit = "pull_request_target", fake.HeadSHA })
	stale := with(green, func(p *pull) { p.Commit = other })
	overtaken := with(stale, func(p *pull) { p.commits = []fake.Commit{{SHA: other, Parent: fake.HeadSHA}} })
	lacking := with(green, func(p *pull) { p.required = are("e2e") })
	complete := with(lacking, func(p *pull) { p.Statuses = []fake.Check{{Name: "e2e", Conclusion: "success"}} })
	down := fake.Transport(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }).RoundTrip
	failing := func(err error) spoiler { return func(*http.Request) (*http.Response, error) { return nil, err } }
	for name, c := range map[string]struct {
		acts           []act
		timeout, ctrlC time.Duration
		ends           time.Duration // or within two minutes of that
		status         diagnose.Status
		says, err      string
	}{
		"it has ended":              {acts: []act{{pull: green}}, status: diagnose.Passed},
		"no check yet":              {acts: []act{{}, {from: minute, pull: running}, {from: 20 * minute, pull: red}}, ends: 20 * minute, status: diagnose.Failed},
		"only a bot yet":            {acts: []act{{pull: bot}, {from: 2 * minute, pull: red}}, ends: 2 * minute, status: diagnose.Failed},
		"only a labeler yet":        {acts: []act{{pull: labeler}, {from: 2 * minute, pull: red}}, ends: 2 * minute, status: diagnose.Failed},
		"only ever a bot":           {acts: []act{{pull: bot}}, ends: 3 * minute, status: diagnose.Passed, says: "waited 3 minutes"},
		"never a check":             {acts: []act{{}}, ends: 3 * minute, status: diagnose.Unknown},
		"merged with no check":      {acts: []act{{pull: pull{Pull: fake.Pull{Merged: true}}}}, status: diagnose.Unknown},
		"a required check is late":  {acts: []act{{pull: running}, {from: 9 * minute, pull: lacking}, {from: 11 * minute, pull: complete}}, ends: 11 * minute, status: diagnose.Passed},
		"a required check is lost":  {acts: []act{{pull: lacking}}, ends: 3 * minute, status: diagnose.Unknown, says: "e2e"},
		"the head is late":          {acts: []act{{pull: stale}, {from: 2 * minute}, {from: 4 * minute, pull: red}}, ends: 4 * minute, status: diagnose.Failed},
		"the head never moves":      {acts: []act{{pull: stale}}, ends: 3 * minute, status: diagnose.Unknown, says: "never moved"},
		"someone pushed on top":     {acts: []act{{pull: overtaken}}, ends: minute / 2, status: diagnose.Passed, says: "pushed after"},
		"down at first":             {acts: []act{{spoil: down}, {from: 5 * minute, pull: green}}, ends: 5 * minute, status: diagnose.Passed},
		"nothing at the address":    {acts: []act{{spoil: failing(syscall.ECONNREFUSED)}}, err: "cannot read"},
		"no such pull request":      {acts: []act{{spoil: fake.Transport(fake.Status(http.StatusNotFound)).RoundTrip}}, err: "404"},
		"the network drops":         {acts: []act{{pull: running}, {from: minute, spoil: failing(syscall.ECONNREFUSED)}, {from: 9 * minute, pull: green}}, ends: 9 * minute, status: diagnose.Passed},
		"a log is down":             {acts: []act{{pull: red, pathEnd: "/logs", spoil: down}, {from: 4 * minute, pull: red}}, ends: 4 * minute, status: diagnose.Failed, says: `"gaps":[]`},
		"a log stays down":          {acts: []act{{pull: red, pathEnd: "/logs", spoil: down}}, ends: 10 * minute, status: diagnose.Failed, says: "502"},
		"it stays down":             {acts: []act{{pull: running}, {from: minute, spoil: down}}, ends: 11 * minute, status: diagnose.Running, says: "last look failed", err: "502"},
		"rate limited":              {acts: []act{{spoil: limitedFor(50 * minute)}, {from: minute, pull: green}}, ends: 50 * minute, status: diagnose.Passed},
		"timeout with a bot":        {acts: []act{{pull: bot}}, timeout: minute, ends: minute, status: diagnose.Running, says: `"waiting":true`},
		"timeout with an old head":  {acts: []act{{pull: stale}}, timeout: minute, ends: minute, status: diagnose.Running, says: "to move from abcdefabcd"},
		"timeout in a rate limit":   {acts: []act{{pull: running}, {from: minute, spoil: limitedFor(50 * minute)}}, timeout: 5 * minute, ends: 5 * minute, status: diagnose.Running, says: "rate limit"},
		"timeout with no diagnosis": {acts: []act{{spoil: down}}, timeout: minute, ends: minute, err: "502"},
		"interrupted":               {acts: []act{{pull: bot}}, ctrlC: minute, ends: minute, status: diagnose.Running, err: "canceled"},
	} {
		t.Run(name, func(t *testing.T) {
			s := pull{}.serve(t)
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				if c.ctrlC > 0 {
					time.AfterFunc(c.ctrlC, cancel)
				}
				start := time.Now()
				d, err := play(s, c.acts, nil, asItIs).Watch(ctx, pullRef, &diagnose.WatchOptions{Commit: fake.HeadSHA, Timeout: c.timeout})
				if took := time.Since(start); took < c.ends || took > c.ends+min(c.ends, 2*minute+5*time.Second) {
					t.Errorf("it ended after %s with %s, %v", took, expect.JSON(d), err)
				}
				expect.Equal(t, err != nil, c.err != "")
				expect.Has(t, fmt.Sprint(err), c.err)
				if expect.Equal(t, d == nil, c.status == ""); d != nil {
					expect.Equal(t, d.Status, c.status)
					expect.Equal(t, d.Blocked, c.status != diagnose.Passed)
					expect.Has(t, expect.JSON(d), c.says)
				}
			})
		})
	}
}

func TestWatchStartsFreshButKeepsLogs(t *testing.T) {
	p := onActions(goRed)
	p.cache = openCache(t)
	s := p.serve(t)
	expect.Equal(t, s.diagnose(t).Status, diagnose.Failed)
	s.requests()
	expect.Equal(t, expect.Must(s.Watch(t.Context(), pullRef, nil)).Status, diagnose.Failed)
	expect.Equal(t, logsAmong(s.requests()), nil)

	s.become(onActions(goGreen))
	expect.Equal(t, expect.Must(s.Watch(t.Context(), pullRef, nil)).Status, diagnose.Passed)
}

func TestWatchKeepsWithinTheQuota(t *testing.T) {
	s := pull{}.serve(t)
	synctest.Test(t, func(t *testing.T) {
		var mu sync.Mutex
		left, reset := 200, time.Now().Add(time.Hour)
		counted := func(next spoiler) spoiler {
			return func(req *http.Request) (*http.Response, error) {
				resp, err := next(req)
				mu.Lock()
				defer mu.Unlock()
				if left--; left < 0 || err != nil {
					return nil, errors.Join(err, errors.New("over the quota"))
				}
				resp.Header.Set("X-RateLimit-Remaining", fmt.Sprint(left))
				resp.Header.Set("X-RateLimit-Reset", fmt.Sprint(reset.Unix()))
				return resp, nil
			}
		}
		var reasons []string
		client := play(s, []act{{pull: stillRunning()}, {from: 40 * time.Minute, pull: onActions(goGreen)}}, nil, counted)
		d := expect.Must(client.Watch(t.Context(), pullRef, &diagnose.WatchOptions{OnDelay: func(reason string, _ time.Duration) { reasons = append(reasons, reason) }}))
		expect.Equal(t, d.Status, diagnose.Passed)
		expect.Has(t, reasons[0], "quota has")
		if left < 50 || time.Until(reset) < 15*time.Minute {
			t.Errorf("it ended %s before the reset, with %d requests left", time.Until(reset), left)
		}
	})
}
