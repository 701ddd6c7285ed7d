package ghactions_test

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hlx-ci/hlx/cache"
	"github.com/hlx-ci/hlx/ghactions"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
)

const (
	repo    = "acme/widget"
	runID   = 41_000_000_001
	myToken = "my-github-token"
)

var firstJob = fake.JobID(runID, 0)

// service is a fake, a cache whose clock the test moves, and a client of both that has a token.
type service struct {
	*ghactions.Client
	*fake.GitHub
	store *cache.Store
	dir   string
	ahead atomic.Int64
}

func serve(t *testing.T, repos ...fake.Repo) *service {
	s := &service{GitHub: fake.NewGitHub(repos...), dir: t.TempDir()}
	t.Cleanup(s.Close)
	start := time.Now()
	s.store = expect.Must(cache.Open(&cache.Options{Dir: s.dir, Now: func() time.Time { return start.Add(time.Duration(s.ahead.Add(1))) }}))
	t.Cleanup(func() { s.store.Close() })
	s.Client = s.connect(ghactions.Options{Token: token(myToken)})
	return s
}

func token(value string) func(context.Context) (ghactions.Token, error) {
	return func(context.Context) (ghactions.Token, error) { return ghactions.Token{Value: value}, nil }
}

func (s *service) connect(opts ghactions.Options) *ghactions.Client {
	opts.BaseURL, opts.Cache = s.URL, s.store
	return expect.Must(ghactions.New(&opts))
}

func (s *service) wait(d time.Duration) { s.ahead.Add(int64(d)) }

func withRun(run fake.WorkflowRun) fake.Repo {
	run.ID = runID
	return fake.Repo{Name: repo, Runs: []fake.WorkflowRun{run}}
}

func withJobs(jobs ...fake.ActionsJob) fake.Repo {
	return withRun(fake.WorkflowRun{Conclusion: "failure", Jobs: jobs})
}

func job(name string, steps ...fake.ActionsStep) fake.ActionsJob {
	return fake.ActionsJob{Name: name, Steps: steps}
}

func each[T any](entries []T, text func(T) string) string {
	var texts []string
	for _, entry := range entries {
		texts = append(texts, text(entry))
	}
	return strings.Join(texts, ", ")
}

// calls makes every kind of request for a repository.
func calls(ctx context.Context, c *ghactions.Client, repo string) (results []string, errs []error) {
	add := func(result string, err error) { results, errs = append(results, result), append(errs, err) }
	add(encoded(c.Runs(ctx, repo, nil)))
	add(encoded(c.Run(ctx, repo, runID)))
	add(encoded(c.Failures(ctx, repo, runID, nil)))
	add(encoded(c.FailureSummary(ctx, repo, runID, nil)))
	add(encoded(c.JobLog(ctx, repo, firstJob, nil)))
	add(encoded(c.Coverage(ctx, repo, runID)))
	add(encoded(c.Checks(ctx, repo, 42)))
	add(encoded(c.TestResults(ctx, repo, runID, nil)))
	return results, errs
}

func encoded[T any](result T, err error) (string, error) { return expect.JSON(result), err }
