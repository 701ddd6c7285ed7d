package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/hlx-ci/hlx/helix"
	"github.com/hlx-ci/hlx/internal/fault"
)

const (
	// Help lists the categories in the order of their names, and this one belongs last.
	helixCategory = "With Helix only (the test service of .NET)"
	allLines      = -1
)

func (p *program) helixCommands() []*cli.Command {
	commands := []*cli.Command{
		query(p, spec{
			name: "status", args: "JOB [failed|passed|all]", minArgs: 1, maxArgs: 2, progress: "failed work items read",
			summary: "list a job's work items, and how each failed one failed",
			flags: []cli.Flag{
				&cli.StringFlag{Name: "filter", Usage: "list `WHICH` items: failed, passed or all", DefaultText: "failed"},
				number("max-items", "list at most `N` of each kind", "500"),
			},
		}, func(c call) (*helix.Status, error) {
			filter := helix.Filter(cmp.Or(c.arg(1), c.String("filter")))
			return p.Helix.Status(c.ctx, c.arg(0), &helix.StatusOptions{Filter: filter, MaxItems: c.Int("max-items"), Progress: c.progress})
		}, plain(renderStatus)),

		query(p, spec{
			name: "batch-status", args: "JOB...", minArgs: 1, maxArgs: -1, progress: "jobs read",
			summary: "count the work items of up to 50 jobs",
		}, func(c call) (*helix.BatchStatus, error) {
			return p.Helix.BatchStatus(c.ctx, c.Args().Slice(), &helix.BatchStatusOptions{Progress: c.progress})
		}, plain(renderBatchStatus)),

		query(p, spec{
			name: "jobs", summary: "list jobs, newest first",
			flags: []cli.Flag{
				&cli.StringFlag{Name: "source", Usage: "only from `SOURCE`, such as pr/public/dotnet/runtime/refs/pull/42/merge"},
				&cli.StringFlag{Name: "creator", Usage: "only by `NAME`"},
				&cli.StringFlag{Name: "type", Usage: "only of `TYPE`"},
				&cli.StringSliceFlag{Name: "property", Usage: "only with `KEY=VALUE`, such as BuildId=900100"},
				number("max-results", "list at most `N` jobs", "20"),
			},
		}, p.jobs, plain(renderJobs)),

		query(p, spec{
			name: "work-item", args: "JOB ITEM", minArgs: 1, maxArgs: 2,
			summary: "describe one work item",
			params:  map[string]string{"maxFiles": "limit (`" + p.name + " files --max-files N`)"},
		}, func(c call) (*helix.WorkItem, error) {
			return p.Helix.WorkItem(c.ctx, c.arg(0), c.arg(1))
		}, plain(renderWorkItem)),

		query(p, spec{
			name: "logs", args: "JOB ITEM", minArgs: 1, maxArgs: 2, progress: bytesDownloaded,
			summary: "save a console log and print its path, or print its end",
			flags:   []cli.Flag{number("tail", "print the last `N` lines (0: all) and save nothing", "save"), dirFlag()},
		}, p.logs, plain(renderLog)),

		query(p, spec{
			name: "files", args: "JOB ITEM", minArgs: 1, maxArgs: 2,
			summary: "list a work item's uploads",
			flags:   []cli.Flag{number("max-files", "list at most `N` of each kind", "500")},
		}, func(c call) (*helix.Files, error) {
			return p.Helix.Files(c.ctx, c.arg(0), c.arg(1), &helix.FilesOptions{MaxFiles: c.Int("max-files")})
		}, plain(renderFiles)),

		query(p, spec{
			name: "find-files", args: "JOB [ITEM]", minArgs: 1, maxArgs: 2, progress: "work items scanned",
			summary: "find uploads across a job, failed work items first",
			flags:   []cli.Flag{namePatternFlag(), number("max-items", "scan at most `N` work items", "30"), &cli.StringFlag{Name: "work-item", Hidden: true}},
		}, func(c call) (*helix.FoundFiles, error) {
			return p.Helix.FindFiles(c.ctx, c.arg(0), &helix.FindFilesOptions{
				WorkItem: cmp.Or(c.arg(1), c.String("work-item")), Pattern: c.String("pattern"), MaxItems: c.Int("max-items"), Progress: c.progress,
			})
		}, plain(renderFoundFiles)),

		query(p, spec{
			name: "download", args: "JOB ITEM", maxArgs: 2, progress: bytesDownloaded,
			summary: "save a work item's uploads",
			flags:   []cli.Flag{namePatternFlag(), dirFlag(), &cli.StringFlag{Name: "url", Hidden: true}},
		}, func(c call) (*helix.Downloads, error) {
			if c.IsSet("url") {
				one, err := p.Helix.DownloadURL(c.ctx, c.String("url"), downloadOptions(c))
				if err != nil {
					return nil, err
				}
				return &helix.Downloads{Paths: []string{one.Path}}, nil
			}
			return p.Helix.Download(c.ctx, c.arg(0), c.arg(1), c.String("pattern"), downloadOptions(c))
		}, renderDownloads),

		query(p, spec{
			name: "download-url", args: "URL", minArgs: 1, maxArgs: 1, progress: bytesDownloaded,
			summary: "save one file by its URL",
			flags:   []cli.Flag{dirFlag()},
		}, func(c call) (*helix.Download, error) {
			return p.Helix.DownloadURL(c.ctx, c.arg(0), downloadOptions(c))
		}, plain(renderDownload)),

		query(p, spec{
			name: "search-log", args: "JOB ITEM PATTERN", minArgs: 1, maxArgs: 3,
			summary: "find text in a console log", help: patternHelp, flags: append(searchFlags(), &cli.StringFlag{Name: "file-name", Hidden: true}),
		}, func(c call) (*helix.Matches, error) {
			args := fillFromURL(c.Args().Slice(), 3)
			if file := c.String("file-name"); file != "" {
				return p.Helix.SearchFile(c.ctx, args[0], args[1], file, searchOptions(c, args[2]))
			}
			return p.Helix.SearchLog(c.ctx, args[0], args[1], searchOptions(c, args[2]))
		}, plain(renderMatches)),

		query(p, spec{
			name: "search-file", args: "JOB ITEM FILE PATTERN", minArgs: 1, maxArgs: 4,
			summary: "find text in an uploaded file", help: patternHelp, flags: searchFlags(),
		}, func(c call) (*helix.Matches, error) {
			args := fillFromURL(c.Args().Slice(), 4)
			return p.Helix.SearchFile(c.ctx, args[0], args[1], args[2], searchOptions(c, args[3]))
		}, plain(renderMatches)),

		query(p, spec{
			name: "test-results", aliases: []string{"parse-uploaded-trx"}, args: "JOB ITEM", minArgs: 1, maxArgs: 2,
			summary: "read the test reports that a work item uploaded",
			flags:   append(reportFlags(), &cli.StringFlag{Name: "file-name", Usage: "read only the upload `NAME`"}),
		}, func(c call) (*helix.TestResults, error) {
			return p.Helix.TestResults(c.ctx, c.arg(0), c.arg(1), &helix.TestResultsOptions{
				FileName: c.String("file-name"), IncludePassed: c.Bool("include-passed"), MaxResults: c.Int("max-results"),
			})
		}, plain(renderTestResults)),

		p.reproCommand(),
		p.guideCommand(),
	}
	for _, command := range commands {
		command.Category = helixCategory
	}
	return commands
}

func (p *program) jobs(c call) (*helix.List[helix.Job], error) {
	properties := map[string]string{}
	for _, pair := range c.StringSlice("property") {
		key, value, ok := strings.Cut(pair, "=")
		if !ok {
			return nil, fault.Invalid(fmt.Sprintf("the property %q has no value: write KEY=VALUE", pair))
		}
		properties[key] = value
	}
	return p.Helix.Jobs(c.ctx, &helix.JobsOptions{
		Source: c.String("source"), Creator: c.String("creator"), Type: c.String("type"),
		Properties: properties, MaxResults: c.Int("max-results"),
	})
}

// consoleLog is a console that was either saved or tailed.
type consoleLog struct {
	*helix.Download
	*helix.Console
}

func (p *program) logs(c call) (log consoleLog, err error) {
	if !c.IsSet("tail") {
		log.Download, err = p.Helix.DownloadConsole(c.ctx, c.arg(0), c.arg(1), downloadOptions(c))
		return log, err
	}
	log.Console, err = p.Helix.Console(c.ctx, c.arg(0), c.arg(1), &helix.ConsoleOptions{TailLines: cmp.Or(c.Int("tail"), allLines)})
	return log, err
}

// fillFromURL pads "JOB ITEM [FILE] PATTERN" to its full length. Where
// arguments are missing, those that the URL names are the ones left out.
func fillFromURL(args []string, full int) []string {
	ref, _ := helix.ParseRef(args[0])
	filled, rest := args[:1:1], args[1:]
	for _, named := range []string{ref.WorkItem, ref.File}[:full-2] {
		if named == "" || len(filled)+len(rest) == full {
			break
		}
		filled = append(filled, "")
	}
	filled = append(filled, rest...)
	return append(filled, make([]string, full-len(filled))...)
}

const patternHelp = `PATTERN is plain text in any letter case; the default is "error".`

func searchFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "pattern", Usage: "the `TEXT` to find, in place of the argument"},
		number("context", "show `N` lines around a match", "2", "context-lines"),
		number("max-matches", "show at most `N` matches", "50"),
	}
}

func searchOptions(c call, pattern string) *helix.SearchOptions {
	opts := &helix.SearchOptions{Pattern: cmp.Or(pattern, c.String("pattern")), MaxMatches: c.Int("max-matches")}
	if c.IsSet("context") {
		opts.ContextLines = new(c.Int("context"))
	}
	return opts
}

func namePatternFlag() cli.Flag {
	return &cli.StringFlag{Name: "pattern", Usage: "only names that hold `TEXT`, or match a glob such as '*.binlog'", DefaultText: "*"}
}

func dirFlag() cli.Flag {
	return &cli.StringFlag{Name: "dir", Aliases: []string{"o"}, Usage: "save into `FOLDER`", DefaultText: "a new private one"}
}

func downloadOptions(c call) *helix.DownloadOptions {
	return &helix.DownloadOptions{Dir: c.String("dir"), Progress: c.progress}
}
