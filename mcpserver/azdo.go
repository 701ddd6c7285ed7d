package mcpserver

import (
	"context"
	"maps"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/hlx-ci/hlx/azdo"
	"github.com/hlx-ci/hlx/diagnose"
)

type projectArgs struct {
	Org     string `json:"org,omitempty" jsonschema:"Default dnceng-public"`
	Project string `json:"project,omitempty"`
	cacheArgs
}

func (a projectArgs) in(client *azdo.Client) *azdo.Client { return client.In(a.Org, a.Project) }

// helix.mcp calls the build by one name in some tools and by another in the
// rest. Each tool lists its own, and takes the other as an alias.
type buildArgs struct {
	Build string `json:"buildId" jsonschema:"Id or URL"`
	projectArgs
}

type buildOrURLArgs struct {
	Build string `json:"buildIdOrUrl"`
	projectArgs
}

type topArgs struct {
	MaxResults int `json:"top,omitempty"`
}

type buildsArgs struct {
	projectArgs
	topArgs
	Branch       string `json:"branch,omitempty"`
	PRNumber     string `json:"prNumber,omitempty"`
	Repository   string `json:"repository,omitempty" jsonschema:"owner/name"`
	DefinitionID int    `json:"definitionId,omitempty"`
	Status       string `json:"status,omitempty" jsonschema:"Such as inProgress, completed"`
	ResultFilter string `json:"resultFilter,omitempty" jsonschema:"Such as failed"`
	MinTime      string `json:"minTime,omitempty" jsonschema:"ISO 8601"`
	MaxTime      string `json:"maxTime,omitempty"`
	QueryOrder   string `json:"queryOrder,omitempty" jsonschema:"Default queueTimeDescending"`
}

type timelineArgs struct {
	buildArgs
	Filter     string `json:"filter,omitempty" jsonschema:"failed (default), all, running, pending, incomplete or issues"`
	MaxRecords int    `json:"maxRecords,omitempty" jsonschema:"Beyond failed ones (200)"`
}

type logIDArgs struct {
	LogID int `json:"logId,omitempty" jsonschema:"From the timeline, unless the URL has it"`
}

type buildLogArgs struct {
	buildArgs
	logIDArgs
	TailLines tailLines `json:"tailLines,omitempty" jsonschema:"Default 500; 0 for all"`
}

type buildListArgs struct {
	buildArgs
	topArgs
}

type buildResultsArgs struct {
	buildListArgs
	RunID    int    `json:"runId,omitempty" jsonschema:"From azdo_test_runs, unless the URL has it"`
	Outcomes string `json:"outcomes,omitempty" jsonschema:"Comma list; default every failure"`
}

type attachmentsArgs struct {
	RunID    int `json:"runId"`
	ResultID int `json:"resultId"`
	projectArgs
	topArgs
}

type artifactsArgs struct {
	buildListArgs
	Pattern string `json:"pattern,omitempty" jsonschema:"Part of an artifact's name, or a glob"`
}

type searchBuildLogArgs struct {
	searchStepsArgs
	logIDArgs
}

type searchStepsArgs struct {
	buildOrURLArgs
	searchArgs
	MaxLogsToSearch int  `json:"maxLogsToSearch,omitempty" jsonschema:"Default 30"`
	MinLogLines     *int `json:"minLogLines,omitempty" jsonschema:"Default 5"`
}

type searchTimelineArgs struct {
	buildOrURLArgs
	Pattern      string `json:"pattern" jsonschema:"Plain text, any case"`
	RecordType   string `json:"recordType,omitempty" jsonschema:"Stage, Job or Task"`
	ResultFilter string `json:"resultFilter,omitempty" jsonschema:"As azdo_timeline's filter (failed)"`
	MaxMatches   int    `json:"maxMatches,omitempty"`
}

type helixJobsArgs struct {
	buildOrURLArgs
	Filter string `json:"filter,omitempty" jsonschema:"failed (default) or all"`
}

func addAzDOTools(r registry, client *azdo.Client, diagnoser *diagnose.Client) {
	addTool(r, tool{
		name: "azdo_build", title: "Azure DevOps build",
		description: "One build: status, result, pipeline, branch, commit and times. For why it failed, use ci_diagnose.",
	}, func(ctx context.Context, in buildArgs, _ progressFunc) (*azdo.Build, error) {
		return in.in(client).Build(ctx, in.Build)
	})

	addTool(r, tool{
		name: "azdo_builds", title: "List Azure DevOps builds",
		description: "A project's builds, newest first (top 10).",
	}, func(ctx context.Context, in buildsArgs, _ progressFunc) (*azdo.List[azdo.BuildSummary], error) {
		return in.in(client).Builds(ctx, &azdo.BuildsOptions{
			MaxResults: in.MaxResults, Branch: in.Branch, PullRequest: in.PRNumber, Repository: in.Repository, DefinitionID: in.DefinitionID,
			Status: in.Status, Result: in.ResultFilter, MinTime: in.MinTime, MaxTime: in.MaxTime, Order: in.QueryOrder,
		})
	})

	addTool(r, tool{
		name: "azdo_timeline", title: "Build timeline",
		description: "A build's stages, jobs and tasks, with their issues and log ids." + untrusted,
	}, func(ctx context.Context, in timelineArgs, _ progressFunc) (*azdo.Timeline, error) {
		return in.in(client).Timeline(ctx, in.Build, &azdo.TimelineOptions{Filter: in.Filter, MaxRecords: in.MaxRecords})
	})

	register(r, tool{
		name: "azdo_log", title: "Build log",
		description: "The end of one of a build's logs. To find something in it, azdo_search_log is shorter." + untrusted,
	}, nil, func(ctx context.Context, in buildLogArgs, _ progressFunc) (*mcp.CallToolResult, error) {
		log, err := in.in(client).Log(ctx, in.Build, in.LogID, &azdo.LogOptions{TailLines: int(in.TailLines)})
		if err != nil {
			return nil, err
		}
		return logResult(log.Text, log.Note), nil
	})

	addTool(r, tool{
		name: "azdo_changes", title: "Build changes",
		description: "The commits that a build took in (top 20)." + untrusted,
	}, func(ctx context.Context, in buildListArgs, _ progressFunc) (*azdo.List[azdo.Change], error) {
		return in.in(client).Changes(ctx, in.Build, &azdo.ListOptions{MaxResults: in.MaxResults})
	})

	addTool(r, tool{
		name: "azdo_test_runs", title: "Build test runs",
		description: "A build's test runs with their counts, failing ones first (top 50).",
	}, func(ctx context.Context, in buildListArgs, _ progressFunc) (*azdo.List[azdo.TestRun], error) {
		return in.in(client).TestRuns(ctx, in.Build, &azdo.ListOptions{MaxResults: in.MaxResults})
	})

	addTool(r, tool{
		name: "azdo_test_results", title: "Test run results",
		description: "The failed tests of one run, with messages and stacks (top 200)." + untrusted,
	}, func(ctx context.Context, in buildResultsArgs, _ progressFunc) (*azdo.List[azdo.TestResult], error) {
		return in.in(client).TestResults(ctx, in.Build, in.RunID, &azdo.TestResultsOptions{MaxResults: in.MaxResults, Outcomes: in.Outcomes})
	})

	addTool(r, tool{
		name: "azdo_test_attachments", title: "Test result attachments",
		description: "The files attached to one test result (top 50).",
	}, func(ctx context.Context, in attachmentsArgs, _ progressFunc) (*azdo.List[azdo.Attachment], error) {
		return in.in(client).Attachments(ctx, in.RunID, in.ResultID, &azdo.ListOptions{MaxResults: in.MaxResults})
	})

	addTool(r, tool{
		name: "azdo_artifacts", title: "Build artifacts",
		description: "A build's artifacts, each a named folder (top 50).",
	}, func(ctx context.Context, in artifactsArgs, _ progressFunc) (*azdo.List[azdo.Artifact], error) {
		return in.in(client).Artifacts(ctx, in.Build, &azdo.ArtifactsOptions{Pattern: in.Pattern, MaxResults: in.MaxResults})
	})

	searchSteps := func(ctx context.Context, in searchStepsArgs, progress progressFunc) (*azdo.StepMatches, error) {
		return in.in(client).SearchLogs(ctx, in.Build, &azdo.SearchLogsOptions{
			SearchOptions: azdo.SearchOptions(in.searchArgs), MaxLogs: in.MaxLogsToSearch, MinLogLines: in.MinLogLines, Progress: progress,
		})
	}
	// Later releases of helix.mcp search all logs when none is named.
	either := func() *jsonschema.Schema {
		either := schemaOf[azdo.Matches]()
		maps.Copy(either.Properties, schemaOf[azdo.StepMatches]().Properties)
		either.Required = []string{"build", "pattern"}
		return either
	}
	register(r, tool{
		name: "azdo_search_log", title: "Search a build log", progress: "logs searched",
		description: "Find text in one of a build's logs; with none named, in all." + untrusted,
	}, either, func(ctx context.Context, in searchBuildLogArgs, progress progressFunc) (*mcp.CallToolResult, error) {
		if ref, _ := azdo.ParseRef(in.Build); in.LogID == 0 && ref.Log == 0 && ref.Record == "" {
			all, err := searchSteps(ctx, in.searchStepsArgs, progress)
			if err != nil {
				return nil, err
			}
			return structuredResult(all)
		}
		one, err := in.in(client).SearchLog(ctx, in.Build, in.LogID, (*azdo.SearchOptions)(&in.searchArgs))
		if err != nil {
			return nil, err
		}
		return structuredResult(one)
	})

	addTool(r, tool{
		name: "azdo_search_log_across_steps", title: "Search all of a build's logs", progress: "logs searched",
		description: "Find text in a build's logs, failed steps first; stops at maxMatches." + untrusted,
	}, searchSteps)

	addTool(r, tool{
		name: "azdo_search_timeline", title: "Search a build's timeline",
		description: "Find records by name or by the text of an issue." + untrusted,
	}, func(ctx context.Context, in searchTimelineArgs, _ progressFunc) (*azdo.TimelineMatches, error) {
		return in.in(client).SearchTimeline(ctx, in.Build, in.Pattern, &azdo.SearchTimelineOptions{RecordType: in.RecordType, Filter: in.ResultFilter, MaxMatches: in.MaxMatches})
	})

	addTool(r, tool{
		name: "azdo_helix_jobs", title: "Helix jobs of a build",
		description: "The Helix jobs that a build sent, with their failed work items." + untrusted,
	}, func(ctx context.Context, in helixJobsArgs, _ progressFunc) (*diagnose.HelixJobs, error) {
		return diagnoser.In(in.Org, in.Project).HelixJobs(ctx, in.Build, &diagnose.HelixJobsOptions{Filter: in.Filter})
	})

	addTool(r, tool{
		name: "azdo_build_analysis", title: "Known issues of a build",
		description: "Which of a build's failures the open Known Build Error issues explain, and which not." + untrusted,
	}, func(ctx context.Context, in buildOrURLArgs, _ progressFunc) (*diagnose.BuildAnalysis, error) {
		return diagnoser.In(in.Org, in.Project).BuildAnalysis(ctx, in.Build)
	})

	addTool(r, tool{
		name: "azdo_auth_status", title: "Azure DevOps sign-in",
		description: "Whether hlx has an Azure DevOps token, where from, and when it expires.",
	}, func(ctx context.Context, _ cacheArgs, _ progressFunc) (*azdo.AuthStatus, error) {
		return client.AuthStatus(ctx)
	})
}
