package diagnose

import (
	"context"
	"testing"

	"github.com/hlx-ci/hlx/azdo"
	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/ghactions"
	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/digest"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/report"
)

// kiln is a CI service that the judge has never heard of. Each run has one job,
// and is a list of the errors of its steps: empty for a step that passed.
type kiln map[int64][]string

const kilnOnMain, kilnOnCommit, kilnOwn = 1, 2, 3

func (k kiln) Find(target string) (*ci.Run, error) {
	if target != "kiln:3" {
		return nil, ci.ErrNotMine
	}
	return &ci.Run{ID: kilnOwn}, nil
}

func (k kiln) FindCheck(check ci.Check) *ci.Run {
	run, _ := k.Find(check.ExternalID)
	return run
}

func (k kiln) List(_ context.Context, q ci.Query) ([]*ci.Run, error) {
	return map[ci.Scope][]*ci.Run{
		ci.OnBranch: {{ID: kilnOnMain, Commit: fake.BaseSHA}}, ci.OfChange: {{ID: kilnOnCommit, Commit: fake.HeadSHA}},
	}[q.Scope], nil
}

func (k kiln) Digests(context.Context, *ci.Run, string, []string) ([]*digest.Digest, error) {
	return nil, nil
}

func (k kiln) Cost([]ci.Lookup) int { return 1 }

func (k kiln) Read(_ context.Context, run *ci.Run, want ci.Want) (*ci.Run, error) {
	job, keys := &ci.Job{Key: "fire", Result: ci.Failed}, ci.StepKeys{}
	read := &ci.Run{ID: run.ID, Name: "a firing", Pipeline: "kiln", Result: ci.Failed, Jobs: []*ci.Job{job}}
	read.Repo, read.Commit, read.PullRequest, read.TargetBranch = "acme/widget", fake.HeadSHA, 42, "main"
	for _, message := range k[run.ID] {
		step := &ci.Part{Kind: ci.Step, Key: keys.Next("glaze"), Result: ci.Passed}
		if message != "" {
			step.Result = ci.Failed
			step.Failures = ci.Failures(report.RunError(want.Rules(read), message))
		}
		job.Parts = append(job.Parts, step)
	}
	return read, nil
}

func TestAThirdSourceGetsEveryVerdict(t *testing.T) {
	const edited, other = "src/dial.c:3:1: error: no port", "src/pool.swift:9:1: error: no size"
	const flaky, old = "--- FAIL: TestDial (0.1s)\n    dial_test.go:3: late", "--- FAIL: TestEvict (0.1s)\n    evict_test.go:3: full"
	const known, outage = "src/glaze.c:1:1: error: the glaze has cracked", "curl: (6) Could not resolve host: tools.example"
	const another = "src/pool.swift:2:1: error: no pool"
	source := kiln{
		kilnOwn:      {edited, other, flaky, old, known, outage},
		kilnOnCommit: {edited, another, "", old, known, outage},
		kilnOnMain:   {"", "", "", old, "", ""},
	}
	github := fake.NewGitHub(fake.Repo{
		Name:   "acme/widget",
		Issues: []fake.Issue{fake.KnownIssue(7, "Cracks", `"ErrorMessage": "the glaze has cracked"`)},
		Pulls:  []fake.Pull{{Number: 42, Patches: fake.Patches{"src/dial.c": "@@ -3 +3 @@\n-a\n+b"}, Checks: []fake.Check{{Name: "kiln", Conclusion: "failure", ExternalID: "kiln:3"}}}},
	})
	defer github.Close()
	client := &Client{github: expect.Must(ghactions.New(&ghactions.Options{BaseURL: github.URL}))}
	client.azdo = expect.Must(azdo.New(&azdo.Options{BaseURL: github.URL})) // only reads the target
	for _, target := range []string{"kiln:3", "acme/widget#42"} {
		call := client.newCall(DiagnoseOptions{})
		call.sources = []ci.Source{source}
		d := expect.Must(call.diagnose(t.Context(), target))
		expect.Equal(t, d.Status, Failed)
		expect.Equal(t, lists.Map(d.Causes, func(c Cause) Attribution { return c.Attribution }), attributions)
		expect.Equal(t, d.Causes[5].Category, classify.InfrastructureError)
	}
}
