package cli

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/hlx-ci/hlx/ghactions"
	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/names"
)

// githubQuery is query for a command that takes "REPO ID", or one URL for both.
func githubQuery[T any](p *program, s spec, noun string, run func(c call, repo string, id int64) (T, error), render func(*view, T)) *cli.Command {
	s.args, s.minArgs, s.maxArgs = "REPO "+noun, 1, 2
	return query(p, s, func(c call) (result T, err error) {
		var id int64
		if c.NArg() > 1 {
			if id, err = strconv.ParseInt(strings.TrimPrefix(names.Trim(c.arg(1)), "#"), 10, 64); err != nil {
				return result, fault.Invalid(fmt.Sprintf("%s is %q: give a number, or only a URL", noun, c.arg(1)))
			}
		}
		return run(c, c.arg(0), id)
	}, plain(render))
}

// atLeastOne reads 0 as the tools do. In the SDK it means the default.
func atLeastOne(c call, flag string) int {
	if !c.IsSet(flag) {
		return 0
	}
	return max(c.Int(flag), 1)
}

func (p *program) githubCommands() []*cli.Command {
	return []*cli.Command{{
		Name: "github", Category: servicesCategory, Usage: "GitHub Actions runs, logs, checks, coverage and test reports", HideHelpCommand: true,
		Description: "REPO is owner/name. The URL of a run, job or pull request stands for both arguments.",
		Subcommands: []*cli.Command{
			query(p, spec{name: "list-runs", args: "REPO", minArgs: 1, maxArgs: 1, summary: "list runs, newest first",
				flags: []cli.Flag{word("branch", "only of `BRANCH`"), number("limit", "list at most `N`, up to 50", "10")},
			}, func(c call) (*ghactions.List[ghactions.Run], error) {
				return p.GitHub.Runs(c.ctx, c.arg(0), &ghactions.RunsOptions{Branch: c.String("branch"), MaxResults: atLeastOne(c, "limit")})
			}, plain(renderRuns)),

			githubQuery(p, spec{name: "get-run", summary: "describe a run and its jobs"}, "RUN",
				func(c call, repo string, id int64) (*ghactions.RunDetails, error) {
					return p.GitHub.Run(c.ctx, repo, id)
				}, renderRun),

			githubQuery(p, spec{name: "failure-summary", summary: "show the lines that explain each failed job", progress: "jobs read"}, "RUN",
				func(c call, repo string, id int64) (*ghactions.List[ghactions.JobSummary], error) {
					return p.GitHub.FailureSummary(c.ctx, repo, id, &ghactions.FailuresOptions{Progress: c.progress})
				}, renderFailureSummary),

			githubQuery(p, spec{name: "job-log", summary: "print the end of a job's log", flags: []cli.Flag{
				word("pattern", "only lines that match `REGEX`"),
				word("step", "only the `STEP` with this number or name"),
				number("tail", "print the last `N` lines, up to 500", "200"),
				number("offset", "skip the last `N` lines, to page back", "0"),
				number("context-lines", "also print `N` lines around each match, up to 50", "0"),
				toggle("line-numbers", "start each line with its number in the whole log"),
			}}, "JOB", func(c call, repo string, id int64) (*ghactions.List[string], error) {
				return p.GitHub.JobLog(c.ctx, repo, id, &ghactions.JobLogOptions{
					Pattern: c.String("pattern"), Step: c.String("step"), TailLines: atLeastOne(c, "tail"),
					Offset: c.Int("offset"), ContextLines: c.Int("context-lines"), LineNumbers: c.Bool("line-numbers"),
				})
			}, renderJobLog),

			githubQuery(p, spec{name: "download-log", summary: "save a job's whole log, byte for byte", progress: bytesDownloaded, flags: []cli.Flag{dirFlag()}}, "JOB",
				func(c call, repo string, id int64) (*ghactions.Download, error) {
					return p.GitHub.DownloadJobLog(c.ctx, repo, id, &ghactions.DownloadOptions{Dir: c.String("dir"), Progress: c.progress})
				}, func(v *view, d *ghactions.Download) { v.line(d.Path) }),

			githubQuery(p, spec{name: "coverage", summary: "read a run's coverage from its logs and artifacts"}, "RUN",
				func(c call, repo string, id int64) (*ghactions.Coverage, error) {
					return p.GitHub.Coverage(c.ctx, repo, id)
				}, renderCoverage),

			githubQuery(p, spec{name: "pr-checks", summary: "list a pull request's checks and statuses"}, "PR",
				func(c call, repo string, id int64) (*ghactions.Checks, error) {
					return p.GitHub.Checks(c.ctx, repo, int(id))
				}, renderChecks),

			githubQuery(p, spec{name: "test-results", summary: "read the test reports in a run's artifacts",
				flags: []cli.Flag{number("max-results", "list at most `N` failed tests", "200")},
			}, "RUN", func(c call, repo string, id int64) (*ghactions.TestResults, error) {
				return p.GitHub.TestResults(c.ctx, repo, id, &ghactions.TestResultsOptions{MaxResults: c.Int("max-results")})
			}, renderRunResults),
		},
	}}
}
