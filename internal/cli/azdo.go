package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	"github.com/urfave/cli/v2"

	"github.com/hlx-ci/hlx/azdo"
	"github.com/hlx-ci/hlx/diagnose"
	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/names"
)

const servicesCategory = "One service in detail"

// azdoQuery is query for a command that reads one project.
func azdoQuery[T any](p *program, s spec, run func(call, *azdo.Client) (T, error), render func(*view, T)) *cli.Command {
	s.flags = append(s.flags, projectFlags()...)
	return query(p, s, func(c call) (T, error) { return run(c, p.AzDO.In(c.String("org"), c.String("project"))) }, plain(render))
}

func projectFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "org", Usage: "the `ORGANIZATION`, unless a URL names it", DefaultText: "dnceng-public"},
		&cli.StringFlag{Name: "project", Usage: "the `PROJECT`, unless a URL names it", DefaultText: "public"},
	}
}

func word(name, usage string) cli.Flag { return &cli.StringFlag{Name: name, Usage: usage} }

// ids reads the arguments from the given one on as numbers. A missing one is 0.
func ids(c call, from int, nouns ...string) ([]int, error) {
	values := make([]int, len(nouns))
	for i, noun := range nouns {
		if from+i >= c.NArg() {
			break
		}
		var err error
		if values[i], err = strconv.Atoi(names.Trim(c.arg(from + i))); err != nil {
			return nil, fault.Invalid(fmt.Sprintf("the %s id is %q: give a number", noun, c.arg(from+i)))
		}
	}
	return values, nil
}

func (p *program) azdoCommands() []*cli.Command {
	return []*cli.Command{{
		Name: "azdo", Category: servicesCategory, Usage: "Azure DevOps builds, timelines, logs, tests and artifacts", HideHelpCommand: true,
		Description: "A BUILD is an id or any of the build's URLs.",
		Subcommands: slices.Concat(p.buildCommands(), p.buildLogCommands(), p.buildTestCommands(), p.buildFileCommands(), []*cli.Command{
			query(p, spec{name: "auth-status", offline: true, summary: "say which token is in use", help: "Exits with 1 unless there is a token that has not expired."},
				func(c call) (*azdo.AuthStatus, error) { return p.AzDO.AuthStatus(c.ctx) }, renderAzDOAuth),
		}),
	}}
}

func (p *program) buildCommands() []*cli.Command {
	const filters = "failed, all, running, pending, incomplete or issues"
	return []*cli.Command{
		azdoQuery(p, spec{name: "build", args: "BUILD", minArgs: 1, maxArgs: 1, summary: "describe one build"},
			func(c call, client *azdo.Client) (*azdo.Build, error) { return client.Build(c.ctx, c.arg(0)) }, renderBuild),

		azdoQuery(p, spec{name: "builds", summary: "list builds, newest first", flags: []cli.Flag{
			topFlag(10),
			word("branch", "only of `BRANCH`"),
			word("pr-number", "only of the pull request with this `NUMBER` or URL"),
			word("repository", "only of the GitHub repository `OWNER/NAME`"),
			number("definition-id", "only of the pipeline `ID`", "any"),
			word("status", "only with `STATUS`, such as inProgress or completed"),
			word("result", "only with `RESULT`, such as failed"),
			word("min-time", "only from `TIME`, such as 2026-03-04"),
			word("max-time", "only up to `TIME`"),
			word("query-order", "`ORDER`, such as finishTimeAscending"),
		}}, func(c call, client *azdo.Client) (*azdo.List[azdo.BuildSummary], error) {
			return client.Builds(c.ctx, &azdo.BuildsOptions{
				MaxResults: c.Int("top"), Branch: c.String("branch"), PullRequest: c.String("pr-number"), Repository: c.String("repository"),
				DefinitionID: c.Int("definition-id"), Status: c.String("status"), Result: c.String("result"),
				MinTime: c.String("min-time"), MaxTime: c.String("max-time"), Order: c.String("query-order"),
			})
		}, renderBuilds),

		azdoQuery(p, spec{name: "timeline", args: "BUILD", minArgs: 1, maxArgs: 1, summary: "draw a build's stages, jobs and tasks", flags: []cli.Flag{
			&cli.StringFlag{Name: "filter", Usage: "show `WHICH` records: " + filters, DefaultText: "failed"},
			number("max-records", "show at most `N` beyond the failed ones", "200"),
		}}, func(c call, client *azdo.Client) (*azdo.Timeline, error) {
			return client.Timeline(c.ctx, c.arg(0), &azdo.TimelineOptions{Filter: c.String("filter"), MaxRecords: c.Int("max-records")})
		}, renderTimeline),

		azdoQuery(p, spec{name: "search-timeline", args: "BUILD PATTERN", minArgs: 1, maxArgs: 2, summary: "find records by name or issue", flags: []cli.Flag{
			word("pattern", "the `TEXT` to find, in place of the argument"),
			&cli.StringFlag{Name: "type", Aliases: []string{"record-type"}, Usage: "only a `TYPE`: Stage, Job or Task"},
			&cli.StringFlag{Name: "result", Aliases: []string{"result-filter"}, Usage: "search `WHICH` records: " + filters, DefaultText: "failed"},
			number("max-matches", "show at most `N` matches", "100"),
		}}, func(c call, client *azdo.Client) (*azdo.TimelineMatches, error) {
			return client.SearchTimeline(c.ctx, c.arg(0), cmp.Or(c.arg(1), c.String("pattern")),
				&azdo.SearchTimelineOptions{RecordType: c.String("type"), Filter: c.String("result"), MaxMatches: c.Int("max-matches")})
		}, renderTimelineMatches),

		azdoList(p, spec{name: "changes", args: "BUILD", minArgs: 1, maxArgs: 1, summary: "list a build's commits"}, 20,
			func(c call, client *azdo.Client, top int) (*azdo.List[azdo.Change], error) {
				return client.Changes(c.ctx, c.arg(0), &azdo.ListOptions{MaxResults: top})
			}, renderChanges),

		query(p, spec{name: "helix-jobs", args: "BUILD", minArgs: 1, maxArgs: 1, summary: "list the Helix jobs that a build sent",
			flags: append(projectFlags(), &cli.StringFlag{Name: "filter", Usage: "list `WHICH` jobs: failed or all", DefaultText: "failed"}),
		}, func(c call) (*diagnose.HelixJobs, error) {
			client, err := p.diagnoseClient()
			if err != nil {
				return nil, err
			}
			return client.In(c.String("org"), c.String("project")).HelixJobs(c.ctx, c.arg(0), &diagnose.HelixJobsOptions{Filter: c.String("filter")})
		}, plain(renderHelixJobs)),

		p.buildAnalysisCommand(),
	}
}

func (p *program) buildLogCommands() []*cli.Command {
	searchAllFlags := func() []cli.Flag {
		return append(searchFlags(),
			number("max-logs", "search at most `N` logs", "30", "max-logs-to-search"),
			number("min-lines", "skip logs of under `N` lines", "5", "min-log-lines"))
	}
	return []*cli.Command{
		azdoQuery(p, spec{name: "log", args: "BUILD LOG", minArgs: 1, maxArgs: 2, summary: "print the end of a log", help: logHelp,
			flags: []cli.Flag{number("tail-lines", "print the last `N` lines (0: all)", "500", "tail"), toggle("full", "print all lines, up to 4 MB")},
		}, func(c call, client *azdo.Client) (*azdo.Log, error) {
			id, err := ids(c, 1, "log")
			if err != nil {
				return nil, err
			}
			opts := &azdo.LogOptions{TailLines: c.Int("tail-lines")}
			if c.Bool("full") || c.IsSet("tail-lines") && opts.TailLines == 0 {
				opts.TailLines = allLines
			}
			return client.Log(c.ctx, c.arg(0), id[0], opts)
		}, func(v *view, log *azdo.Log) {
			v.WriteString(log.Text)
			v.note(log.Note)
		}),

		azdoQuery(p, spec{name: "search-log", args: "BUILD LOG PATTERN", minArgs: 1, maxArgs: 3, progress: "logs searched",
			summary: "find text in a log or, with none named, in all", help: logHelp + "\n" + patternHelp,
			flags: append(searchAllFlags(), number("log-id", "the log's `ID`, in place of the argument", "none")),
		}, searchBuildLog, func(v *view, found logSearch) {
			if found.all != nil {
				renderStepMatches(v, found.all)
			} else {
				renderLogMatches(v, found.one)
			}
		}),

		azdoQuery(p, spec{name: "search-log-all", aliases: []string{"search-log-across-steps"}, args: "BUILD PATTERN", minArgs: 1, maxArgs: 2, progress: "logs searched",
			summary: "find text in all logs, failed steps first", help: patternHelp, flags: searchAllFlags(),
		}, func(c call, client *azdo.Client) (*azdo.StepMatches, error) {
			return client.SearchLogs(c.ctx, c.arg(0), searchAllOptions(c, c.arg(1)))
		}, renderStepMatches),
	}
}

func searchAllOptions(c call, pattern string) *azdo.SearchLogsOptions {
	opts := &azdo.SearchLogsOptions{SearchOptions: azdo.SearchOptions(*searchOptions(c, pattern)), MaxLogs: c.Int("max-logs"), Progress: c.progress}
	if c.IsSet("min-lines") {
		opts.MinLogLines = new(c.Int("min-lines"))
	}
	return opts
}

// logSearch is a search of one log or of all.
type logSearch struct {
	one *azdo.Matches
	all *azdo.StepMatches
}

func (s logSearch) MarshalJSON() ([]byte, error) {
	if s.all != nil {
		return json.Marshal(s.all)
	}
	return json.Marshal(s.one)
}

// searchBuildLog takes the arguments of every release of helix.mcp, and of its README.
func searchBuildLog(c call, client *azdo.Client) (found logSearch, err error) {
	ref, _ := azdo.ParseRef(c.arg(0))
	id, err := ids(c, 1, "log")
	pattern := c.arg(2)
	// A lone further argument is the pattern, unless it is a number and no log is named otherwise.
	if c.NArg() < 3 && (c.IsSet("log-id") || ref.Log > 0 || err != nil) {
		id, pattern = []int{c.Int("log-id")}, c.arg(1)
	} else if err != nil {
		return found, err
	}
	opts := searchAllOptions(c, pattern)
	if id[0] == 0 && ref.Log == 0 && ref.Record == "" {
		found.all, err = client.SearchLogs(c.ctx, c.arg(0), opts)
	} else {
		found.one, err = client.SearchLog(c.ctx, c.arg(0), id[0], &opts.SearchOptions)
	}
	return found, err
}

const logHelp = "LOG is an id from the timeline. Leave it out when BUILD is the URL of a task or a log."

func (p *program) buildTestCommands() []*cli.Command {
	return []*cli.Command{
		azdoList(p, spec{name: "test-runs", args: "BUILD", minArgs: 1, maxArgs: 1, summary: "list a build's test runs, failing ones first"}, 50,
			func(c call, client *azdo.Client, top int) (*azdo.List[azdo.TestRun], error) {
				return client.TestRuns(c.ctx, c.arg(0), &azdo.ListOptions{MaxResults: top})
			}, renderTestRuns),

		azdoList(p, spec{name: "test-results", args: "BUILD RUN", minArgs: 1, maxArgs: 2, summary: "list the failed tests of a run",
			flags: []cli.Flag{&cli.StringFlag{Name: "outcomes", Usage: "a comma `LIST`, such as Passed,NotExecuted", DefaultText: "every failure"}},
		}, 200, func(c call, client *azdo.Client, top int) (*azdo.List[azdo.TestResult], error) {
			id, err := ids(c, 1, "run")
			if err != nil {
				return nil, err
			}
			return client.TestResults(c.ctx, c.arg(0), id[0], &azdo.TestResultsOptions{MaxResults: top, Outcomes: c.String("outcomes")})
		}, renderBuildResults),

		azdoList(p, spec{name: "test-attachments", args: "RUN RESULT", minArgs: 1, maxArgs: 2, summary: "list the files of a test result, or of a run"}, 50,
			func(c call, client *azdo.Client, top int) (*azdo.List[azdo.Attachment], error) {
				id, err := ids(c, 0, "run", "result")
				if err != nil {
					return nil, err
				}
				return client.Attachments(c.ctx, id[0], id[1], &azdo.ListOptions{MaxResults: top})
			}, renderAttachments),
	}
}

func (p *program) buildFileCommands() []*cli.Command {
	options := func(c call) *azdo.DownloadOptions {
		return &azdo.DownloadOptions{Dir: c.String("dir"), Progress: c.progress}
	}
	path := func(v *view, d *azdo.Download) { v.line(d.Path) }
	return []*cli.Command{
		azdoList(p, spec{name: "artifacts", args: "BUILD", minArgs: 1, maxArgs: 1, summary: "list a build's artifacts",
			flags: []cli.Flag{word("pattern", "only names that hold `TEXT`, or match a glob")},
		}, 50, func(c call, client *azdo.Client, top int) (*azdo.List[azdo.Artifact], error) {
			return client.Artifacts(c.ctx, c.arg(0), &azdo.ArtifactsOptions{Pattern: c.String("pattern"), MaxResults: top})
		}, renderArtifacts),

		azdoQuery(p, spec{name: "download-artifact", args: "BUILD NAME [FILE]", minArgs: 2, maxArgs: 3, progress: bytesDownloaded,
			summary: "save an artifact as a zip, or one file of it", flags: []cli.Flag{dirFlag()},
		}, func(c call, client *azdo.Client) (*azdo.Download, error) {
			return client.DownloadArtifact(c.ctx, c.arg(0), c.arg(1), c.arg(2), options(c))
		}, path),

		azdoQuery(p, spec{name: "download-attachment", args: "RUN RESULT NAME", minArgs: 3, maxArgs: 3, progress: bytesDownloaded,
			summary: "save a file of a test result", help: "NAME may be the attachment's id. RESULT is 0 for a file of the run itself.", flags: []cli.Flag{dirFlag()},
		}, func(c call, client *azdo.Client) (*azdo.Download, error) {
			id, err := ids(c, 0, "run", "result")
			if err != nil {
				return nil, err
			}
			return client.DownloadAttachment(c.ctx, id[0], id[1], c.arg(2), options(c))
		}, path),
	}
}
