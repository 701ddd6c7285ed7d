package helix_test

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hlx-ci/hlx/cache"
	"github.com/hlx-ci/hlx/helix"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
)

// cached is a client with a cache whose clock the test moves.
type cached struct {
	*helix.Client
	server *fake.Helix
	store  *cache.Store
	dir    string
	ahead  atomic.Int64
}

func withCache(t *testing.T, jobs ...fake.Job) *cached {
	c := &cached{server: serve(t, jobs...), dir: t.TempDir()}
	start := time.Now()
	c.store = expect.Must(cache.Open(&cache.Options{Dir: c.dir, Now: func() time.Time { return start.Add(time.Duration(c.ahead.Load())) }}))
	t.Cleanup(func() { c.store.Close() })
	c.Client = connect(t, c.server, helix.Options{Cache: c.store})
	return c
}

func (c *cached) wait(d time.Duration) { c.ahead.Add(int64(d)) }

func TestLifetimesFollowTheJob(t *testing.T) {
	done, running := fake.Item{Name: "A"}, fake.Item{Name: "B", State: "Running"}
	for name, c := range map[string]struct {
		job         fake.Job
		good, stale time.Duration
	}{
		"running":           {fake.Job{Running: true, Items: []fake.Item{done, running}}, 14 * time.Second, 16 * time.Second},
		"finished":          {fake.Job{Items: []fake.Item{done}}, 3 * time.Hour, 5 * time.Hour},
		"list lags":         {fake.Job{Items: []fake.Item{done}, Unlisted: 1}, 14 * time.Second, 16 * time.Second},
		"item lags":         {fake.Job{Items: []fake.Item{done, running}}, 14 * time.Second, 16 * time.Second},
		"private, no token": {fake.Job{Private: true, Items: []fake.Item{done}}, 14 * time.Second, 16 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			c.job.ID = jobID
			client := withCache(t, c.job)
			asks := func() bool {
				expect.Must(client.Status(t.Context(), jobID, nil))
				return len(client.server.Requests()) > 0
			}
			first := asks()
			client.wait(c.good)
			second := asks()
			client.wait(c.stale - c.good)
			expect.Equal(t, []bool{first, second, asks()}, []bool{true, false, true})
		})
	}
}

func TestRunningConsoleIsNeverStored(t *testing.T) {
	job := fake.Job{ID: jobID, Running: true, Items: []fake.Item{{Name: "A", State: "Running"}}}
	client := withCache(t, job)
	for _, console := range []string{"one\n", "one\ntwo\n"} {
		job.Items = []fake.Item{{Name: "A", State: "Running", Console: console}}
		client.server.Put(job)
		expect.Equal(t, expect.Must(client.Console(t.Context(), jobID, "A", nil)).Text, console)
	}
}

func TestRepeatCostsNothingUnlessRefreshed(t *testing.T) {
	client := withCache(t, fake.SampleJobs()...)
	first := expect.Must(client.Failures(t.Context(), fake.SampleJob, nil))
	cost := len(client.server.Requests())

	expect.Equal(t, expect.Must(client.Failures(t.Context(), fake.SampleJob, nil)), first)
	expect.Equal(t, len(client.server.Requests()), 0)

	expect.Equal(t, expect.Must(client.Failures(cache.WithRefresh(t.Context()), fake.SampleJob, nil)), first)
	expect.Equal(t, len(client.server.Requests()), cost)
}

func TestErrorsAreNotStored(t *testing.T) {
	client := withCache(t, fake.Job{ID: jobID, Items: []fake.Item{{Name: "A", Exit: 1, Console: failedTest}}})
	for _, broken := range []http.HandlerFunc{fake.Status(http.StatusNotFound), fake.Body("text/html", "<html>Sign in</html>")} {
		undo := client.server.Intercept(".log", broken)
		_, err := client.Console(t.Context(), jobID, "A", nil)
		expect.Error(t, err, nil)
		undo()
	}
	expect.Equal(t, expect.Must(client.Console(t.Context(), jobID, "A", nil)).Text, failedTest)
}

func TestCacheKeepsTokensAndServicesApart(t *testing.T) {
	job := fake.Job{ID: jobID, Private: true, Items: []fake.Item{{Name: "A", Exit: 1, Console: failedTest}}}
	anonymous := withCache(t, job)
	signedIn := connect(t, anonymous.server, helix.Options{Cache: anonymous.store, Token: token(myToken)})
	expect.Equal(t, expect.Must(signedIn.Status(t.Context(), jobID, nil)).FailedCount, 1)
	expect.Equal(t, expect.Must(anonymous.Status(t.Context(), jobID, nil)).FailedCount, 0)

	elsewhere := connect(t, serve(t), helix.Options{Cache: anonymous.store, Token: token(myToken)})
	_, err := elsewhere.Status(t.Context(), jobID, nil)
	expect.Error(t, err, helix.ErrNotFound)

	keys := expect.Must(anonymous.store.Scope("token "+myToken).Keys(t.Context(), ""))
	expect.Has(t, strings.Join(keys, " "), jobID)
	expect.Lacks(t, strings.Join(keys, " "), fake.Signature)
	anonymous.store.Close()
	expect.NotOnDisk(t, anonymous.dir, myToken)
}

func TestShortIDs(t *testing.T) {
	const twin = "11111111-9999-4333-8444-555555555555"
	client := withCache(t, fake.Job{ID: jobID}, fake.Job{ID: twin})
	_, err := client.Status(t.Context(), "11111111", nil)
	expect.Error(t, err, helix.ErrNotFound, "whole GUID")

	expect.Must(client.Status(t.Context(), jobID, nil))
	client.wait(48 * time.Hour)
	expect.Equal(t, expect.Must(client.Status(cache.WithRefresh(t.Context()), " 11111111 ", nil)).Job.ID, jobID)

	expect.Must(client.Status(t.Context(), twin, nil))
	_, err = client.Status(t.Context(), "11111111", nil)
	expect.Error(t, err, helix.ErrInvalidInput, "ambiguous", jobID, twin)
	expect.Equal(t, expect.Must(client.Status(t.Context(), "11111111-9", nil)).Job.ID, twin)
}

func TestExitCodeDoesNotFinishARunningItem(t *testing.T) {
	client := withCache(t, fake.Job{ID: jobID, Items: []fake.Item{{Name: "A", Console: "one\n"}}})
	client.server.Intercept("/workitems/A", fake.Body("application/json", `{"Name":"A","State":"Running","ExitCode":1}`))
	expect.Must(client.Console(t.Context(), jobID, "A", nil))
	client.server.Intercept(".log", fake.Body("text/plain", "one\ntwo\n"))
	expect.Equal(t, expect.Must(client.Console(t.Context(), jobID, "A", nil)).Text, "one\ntwo\n")
}
