package mcpserver

import (
	"context"

	"github.com/hlx-ci/hlx/ghactions"
)

type repoArgs struct {
	Repo string `json:"repo" jsonschema:"owner/name, or a URL that also gives the id"`
	cacheArgs
}

type listRunsArgs struct {
	Repo   string `json:"repo" jsonschema:"owner/name"`
	Branch string `json:"branch,omitempty"`
	Limit  *int   `json:"limit,omitempty" jsonschema:"1 to 50 (10)"`
	cacheArgs
}

type runArgs struct {
	repoArgs
	RunID int64 `json:"run_id,omitempty"`
}

type jobLogArgs struct {
	repoArgs
	JobID        int64  `json:"job_id,omitempty"`
	Pattern      string `json:"pattern,omitempty" jsonschema:"Regex that lines must match"`
	Tail         *int   `json:"tail,omitempty" jsonschema:"1 to 500 (200)"`
	Step         string `json:"step,omitempty" jsonschema:"Only this step: number or name"`
	ContextLines int    `json:"context_lines,omitempty" jsonschema:"Around each match; at most 50"`
	LineNumbers  bool   `json:"line_numbers,omitempty"`
	Offset       int    `json:"offset,omitempty" jsonschema:"Lines to skip from the end"`
}

type pullRequestArgs struct {
	repoArgs
	PR int `json:"pr,omitempty"`
}

type runResultsArgs struct {
	runArgs
	MaxResults int `json:"max_results,omitempty" jsonschema:"Failed tests (200)"`
}

// atLeastOne keeps ci-context-mcp's reading of 0, which in the SDK means the default.
func atLeastOne(n *int) int {
	if n == nil {
		return 0
	}
	return max(*n, 1)
}

func addGitHubTools(r registry, client *ghactions.Client) {
	r.hideUnexpected = true

	addTool(r, tool{
		name: "list_runs", title: "List GitHub Actions runs",
		description: "A repository's GitHub Actions runs, newest first.",
	}, func(ctx context.Context, in listRunsArgs, _ progressFunc) (*ghactions.List[ghactions.Run], error) {
		return client.Runs(ctx, in.Repo, &ghactions.RunsOptions{Branch: in.Branch, MaxResults: atLeastOne(in.Limit)})
	})

	addTool(r, tool{
		name: "get_run", title: "GitHub Actions run",
		description: "One Actions run with its jobs and their failed steps. For why it failed, use ci_diagnose.",
	}, func(ctx context.Context, in runArgs, _ progressFunc) (*ghactions.RunDetails, error) {
		return client.Run(ctx, in.Repo, in.RunID)
	})

	addTool(r, tool{
		name: "failure_summary", title: "Failed jobs of a run", progress: "jobs read",
		description: "Up to 30 telling lines for each failed job of an Actions run. ci_diagnose also groups them by cause." + untrusted,
	}, func(ctx context.Context, in runArgs, progress progressFunc) (*ghactions.List[ghactions.JobSummary], error) {
		return client.FailureSummary(ctx, in.Repo, in.RunID, &ghactions.FailuresOptions{Progress: progress})
	})

	addTool(r, tool{
		name: "job_log", title: "GitHub Actions job log",
		description: "The last lines of an Actions job's log, or of one step, after a filter." + untrusted,
	}, func(ctx context.Context, in jobLogArgs, _ progressFunc) (*ghactions.List[string], error) {
		return client.JobLog(ctx, in.Repo, in.JobID, &ghactions.JobLogOptions{
			Pattern: in.Pattern, TailLines: atLeastOne(in.Tail), Step: in.Step, ContextLines: in.ContextLines, LineNumbers: in.LineNumbers, Offset: in.Offset,
		})
	})

	addTool(r, tool{
		name: "coverage", title: "Coverage of a run",
		description: "Code coverage of an Actions run, from its jobs' logs and its artifacts.",
	}, func(ctx context.Context, in runArgs, _ progressFunc) (*ghactions.Coverage, error) {
		return client.Coverage(ctx, in.Repo, in.RunID)
	})

	addTool(r, tool{
		name: "pr_checks", title: "Checks of a pull request",
		description: "The checks and commit statuses of a pull request's head commit." + untrusted,
	}, func(ctx context.Context, in pullRequestArgs, _ progressFunc) (*ghactions.Checks, error) {
		return client.Checks(ctx, in.Repo, in.PR)
	})

	addTool(r, tool{
		name: "test_results", title: "Test reports of a run",
		description: "Counts and failed tests from the reports in an Actions run's artifacts." + untrusted,
	}, func(ctx context.Context, in runResultsArgs, _ progressFunc) (*ghactions.TestResults, error) {
		return client.TestResults(ctx, in.Repo, in.RunID, &ghactions.TestResultsOptions{MaxResults: in.MaxResults})
	})
}
