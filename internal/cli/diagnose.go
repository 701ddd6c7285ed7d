package cli

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/hlx-ci/hlx/azdo"
	"github.com/hlx-ci/hlx/diagnose"
	"github.com/hlx-ci/hlx/helix"
	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/names"
)

func (p *program) diagnoseCommands() []*cli.Command {
	return []*cli.Command{
		p.suggestingStdin(query(p, spec{
			name: "diagnose", args: "[TARGET]", maxArgs: 1, progress: "logs read", deadline: givesGaps,
			summary: "say why CI is red, and whether your change did it",
			help: "TARGET is by default the current branch's pull request, or else its commit.\nInside a CI job, it is the run or build that the job is in.\nIt can be\n" +
				"  a pull request     its URL on GitHub or Azure Repos, or owner/name#42\n" +
				"                     or, in its GitHub checkout, '#42' with the quotes\n" +
				"  a commit           its URL\n" +
				"  an Actions run     its URL, or a job's\n" +
				"  a build            its Azure DevOps URL, or its id\n" +
				"  a Helix job        its GUID or URL, or that of a work item or console log\n" +
				"  a subscription     its GUID, to learn why that dependency flow is stuck\n" +
				"  local files        a log, report, binlog, folder, .zip, .gz or .tar, or - for stdin",
			flags: append([]cli.Flag{
				&cli.StringFlag{Name: "format", Usage: "`FORM` of the output: text, markdown, json, github or azure", DefaultText: "text"},
				number("budget", "most `BYTES` of output", "8192"),
				word("cause", "only the cause with this `SIGNATURE`, in full"),
				toggle("no-history", "do not compare with other runs"),
				toggle("watch", "wait for CI to start and end, and tell of failures as they appear"),
				&cli.DurationFlag{Name: "interval", Usage: "`TIME` between the looks of --watch, such as 1m", DefaultText: "20s"},
				toggle("exit-status", "exit with 1 if failed or unknown, and 8 if still running"),
				toggle("gate", "exit with 0 only if nothing blocks the change, and 8 if only running work does"),
				number("max-requests", "most `REQUESTS` to GitHub", "150"),
			}, projectFlags()...),
		}, suggestingPull(0, p.diagnose), renderDiagnosis)),

		p.historyCommand(),
		p.triageCommand(),
		p.knownIssueCommand(),

		p.suggestingStdin(query(p, spec{
			name: "classify", args: "FILE", minArgs: 1, maxArgs: 1, offline: true,
			summary: "pick the lines of a log that show why it failed",
			help:    "FILE may be gzipped, or - for standard input. It may also be an MSBuild binlog or a .NET crash report.",
			flags:   []cli.Flag{number("budget", "most `BYTES` of lines", "4096")},
		}, p.classify, plain(renderClassification))),

		p.suggestingStdin(query(p, spec{
			name: "parse", args: "FILE", minArgs: 1, maxArgs: 1, offline: true,
			summary: "read a test report or a coverage file",
			help: "FILE is TRX, xUnit, JUnit, NUnit, TestNG, CTRF, the JSON of go test, Jest or\n" +
				"Playwright, Cobertura or lcov, told by its content. It may be gzipped, or - for\n" +
				"standard input.",
			flags: reportFlags(),
		}, p.parse, plain(renderParsed))),
	}
}

func (p *program) diagnose(c call) (*diagnose.Diagnosis, error) {
	if err := chooseFormat(c, "text", "markdown", "json", githubFormat, azureFormat); err != nil {
		return nil, err
	}
	if c.Bool("gate") && c.Bool("exit-status") {
		return nil, fault.Invalid("--gate and --exit-status ask for different exit codes: give one of them")
	}
	client, err := p.diagnoseClient()
	if err != nil {
		return nil, err
	}
	if c.ctx, err = p.withOwnJob(c.ctx); err != nil {
		return nil, err
	}
	client = client.In(c.String("org"), c.String("project"))
	opts := &diagnose.DiagnoseOptions{Budget: c.Int("budget"), NoHistory: c.Bool("no-history"), MaxRequests: c.Int("max-requests"), Cutoff: c.timeout(), Progress: c.progress}
	opts.Cause = c.String("cause")
	if c.Bool("watch") {
		return p.watch(c, client, *opts)
	}
	target, err := p.target(c, 0)
	if err != nil {
		return nil, err
	}
	if target == "-" || isLocal(target) {
		return inTime(c, onlyIfAsked, func(c call) (*diagnose.Diagnosis, error) {
			if target == "-" {
				return client.DiagnoseReader(c.ctx, stdinName, interruptible(c.ctx, p.stdin), opts)
			}
			return client.DiagnosePath(c.ctx, localPath(target), opts)
		})
	}
	return client.Diagnose(c.ctx, target, opts)
}

func (p *program) diagnoseClient() (*diagnose.Client, error) {
	return diagnose.New(&diagnose.Options{Helix: p.Helix, AzDO: p.AzDO, GitHub: p.GitHub, Maestro: p.Maestro, DisableFileSearch: p.DisableFileSearch})
}

func outputFormat(c call) string { return strings.ToLower(strings.TrimSpace(c.String("format"))) }

// chooseFormat checks --format, and takes json for --json.
func chooseFormat(c call, known ...string) error {
	switch format, last := outputFormat(c), len(known)-1; {
	case format != "" && !slices.Contains(known, format):
		return fault.Invalid(fmt.Sprintf("the format %q is unknown: use %s or %s", format, strings.Join(known[:last], ", "), known[last]))
	case format == "json":
		return c.Set("json", "true")
	case format != "" && c.Bool("json"):
		return fault.Invalid("--json and --format ask for different output: give one of them")
	}
	return nil
}

// isLocal is true of what exists, and of a missing file, so that the error speaks of one.
func isLocal(target string) bool {
	// All digits means a build, even beside a folder named after it: ./900100 is that folder.
	if _, err := azdo.ParseRef(target); err == nil {
		return false
	}
	if _, err := os.Stat(localPath(target)); err == nil {
		return true
	}
	if _, err := helix.ParseRef(target); err == nil || strings.HasPrefix(target, "github.com/") || strings.HasPrefix(target, "maestro.dot.net/") || strings.Contains(target, "://") || strings.Contains(target, "#") {
		return false
	}
	return strings.ContainsAny(target, `./\`) && !strings.HasPrefix(strings.ToLower(names.Trim(target)), "helix:")
}

func renderDiagnosis(c call, v *view, d *diagnose.Diagnosis) error {
	if outputFormat(c) == "markdown" {
		v.WriteString(d.Markdown())
	} else {
		v.WriteString(d.Text(&diagnose.TextOptions{Color: v.Color, Width: v.Width}))
	}
	reportToRunner(outputFormat(c), v, d)
	switch {
	case c.Bool("gate") && d.Waiting:
		return exitCode(exitPending)
	case c.Bool("gate") && d.Blocked:
		return exitCode(exitFailed)
	case !c.Bool("exit-status") || d.Status == diagnose.Passed:
		return nil
	case d.Status == diagnose.Running:
		return exitCode(exitPending)
	}
	return exitCode(exitFailed)
}
