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
		query(p, spec{
			name: "diagnose", args: "TARGET", minArgs: 1, maxArgs: 1, progress: "logs read",
			summary: "say why a run, a build, a Helix job, a log or a test report is red",
			help: "TARGET is the URL of a GitHub Actions run or job, of an Azure DevOps build, or of\n" +
				"a Helix job, work item or console log; a build's id; a Helix job's GUID; a local\n" +
				"log, test report, folder, .zip, .gz or .tar; or - for standard input.",
			flags: append([]cli.Flag{
				&cli.StringFlag{Name: "format", Usage: "`FORM` of the output: text, markdown or json", DefaultText: "text"},
				number("budget", "most `BYTES` of output", "8192"),
				toggle("no-history", "do not compare with earlier runs, which hlx does not do yet"),
				toggle("exit-status", "exit with 1 if failed or unknown, and 8 if still running"),
			}, projectFlags()...),
		}, p.diagnose, renderDiagnosis),

		query(p, spec{
			name: "classify", args: "FILE", minArgs: 1, maxArgs: 1, offline: true,
			summary: "pick the lines of a log that show why it failed",
			help:    "FILE may be gzipped, or - for standard input.",
			flags:   []cli.Flag{number("budget", "most `BYTES` of lines", "4096")},
		}, p.classify, plain(renderClassification)),

		query(p, spec{
			name: "parse", args: "FILE", minArgs: 1, maxArgs: 1, offline: true,
			summary: "read a test report or a coverage file",
			help: "FILE is TRX, xUnit, JUnit, NUnit, Playwright JSON, Cobertura or lcov, told by\n" +
				"its content. It may be gzipped, or - for standard input.",
			flags: reportFlags(),
		}, p.parse, plain(renderParsed)),
	}
}

func (p *program) diagnose(c call) (*diagnose.Diagnosis, error) {
	switch format := outputFormat(c); {
	case !slices.Contains([]string{"", "text", "markdown", "json"}, format):
		return nil, fault.Invalid(fmt.Sprintf("the format %q is unknown: use text, markdown or json", format))
	case format == "json":
		if err := c.Set("json", "true"); err != nil {
			return nil, err
		}
	case format != "" && c.Bool("json"):
		return nil, fault.Invalid("--json and --format ask for different output: give one of them")
	}
	client, err := p.diagnoseClient()
	if err != nil {
		return nil, err
	}
	opts := &diagnose.RunOptions{Budget: c.Int("budget"), Progress: c.progress}
	switch target := c.arg(0); {
	case target == "-":
		return client.Reader(c.ctx, stdinName, interruptible(c.ctx, p.stdin), opts)
	case isLocal(target):
		return client.Path(c.ctx, localPath(target), opts)
	default:
		return client.In(c.String("org"), c.String("project")).Diagnose(c.ctx, target, opts)
	}
}

func (p *program) diagnoseClient() (*diagnose.Client, error) {
	return diagnose.New(&diagnose.Options{Helix: p.Helix, AzDO: p.AzDO, GitHub: p.GitHub, DisableFileSearch: p.DisableFileSearch})
}

func outputFormat(c call) string { return strings.ToLower(strings.TrimSpace(c.String("format"))) }

// isLocal is true of what exists, and of a missing file, so that the error speaks of one.
func isLocal(target string) bool {
	// All digits means a build, even beside a folder named after it: ./900100 is that folder.
	if _, err := azdo.ParseRef(target); err == nil {
		return false
	}
	if _, err := os.Stat(localPath(target)); err == nil {
		return true
	}
	if _, err := helix.ParseRef(target); err == nil || strings.HasPrefix(target, "github.com/") || strings.Contains(target, "://") || strings.Contains(target, "#") {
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
	switch {
	case !c.Bool("exit-status") || d.Status == diagnose.Passed:
		return nil
	case d.Status == diagnose.Running:
		return exitCode(exitPending)
	}
	return exitCode(exitFailed)
}
