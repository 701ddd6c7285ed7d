package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/hlx-ci/hlx/diagnose"
	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/logtext"
)

func (p *program) knownIssueCommand() *cli.Command {
	const targets = "TARGET is a pull request, a commit, a run, a job or a build, as for diagnose; or\n" +
		"a repository, a workflow or a pipeline, as for triage. By default it is this\ncheckout's."
	return &cli.Command{
		Name: "known-issue", Usage: "draft an issue that explains a failure, or test a rule for one", HideHelpCommand: true,
		Subcommands: []*cli.Command{
			query(p, spec{
				name: "draft", args: "[TARGET]", maxArgs: 1, progress: "runs read", deadline: givesGaps,
				summary: "write a known issue for a cause, and try its rule on recent runs",
				help:    "It files nothing: open the link that it prints.\n" + targets,
				flags:   slices.Concat([]cli.Flag{word("cause", "the cause's `SIGNATURE`, from diagnose or triage")}, windowFlags(), projectFlags()),
			}, p.draftIssue, plain(renderDraft)),

			query(p, spec{
				name: "test", args: "[TARGET]", maxArgs: 1, progress: "runs read", deadline: givesGaps,
				summary: "say what a rule of your own would excuse in recent runs",
				help:    "Give one of --message, --pattern and --body.\n" + targets,
				flags: slices.Concat([]cli.Flag{
					word("message", "`TEXT` that a line holds, in the same case"),
					word("pattern", "a .NET `REGEXP`, which ignores case"),
					word("body", "a `FILE` with the issue's body, or - for stdin"),
				}, windowFlags(), projectFlags()),
			}, p.testIssue, plain(renderDraft)),
		},
	}
}

func (p *program) draftIssue(c call) (*diagnose.KnownIssueDraft, error) {
	return p.onIssueTarget(c, func(client *diagnose.Client, target string) (*diagnose.KnownIssueDraft, error) {
		return client.DraftKnownIssue(c.ctx, target, c.String("cause"), issueOptions(c))
	})
}

func (p *program) testIssue(c call) (_ *diagnose.KnownIssueDraft, err error) {
	rule := diagnose.KnownIssueRule{Message: c.String("message"), Pattern: c.String("pattern")}
	if name := c.String("body"); name != "" {
		if rule.Body, err = p.readBody(c, name); err != nil {
			return nil, err
		}
	}
	return p.onIssueTarget(c, func(client *diagnose.Client, target string) (*diagnose.KnownIssueDraft, error) {
		backtest, err := client.TestKnownIssue(c.ctx, target, rule, issueOptions(c))
		if err != nil {
			return nil, err
		}
		return &diagnose.KnownIssueDraft{Backtest: *backtest}, nil
	})
}

func issueOptions(c call) *diagnose.KnownIssueOptions {
	return &diagnose.KnownIssueOptions{
		Branch: c.String("branch"), Since: c.String("since"), MaxRequests: c.Int("max-requests"), Cutoff: c.timeout(), Progress: c.progress,
	}
}

// onIssueTarget defaults to diagnose's target, whose window is triage's, since the signature may be from either command.
func (p *program) onIssueTarget(c call, run func(*diagnose.Client, string) (*diagnose.KnownIssueDraft, error)) (*diagnose.KnownIssueDraft, error) {
	client, err := p.diagnoseClient()
	if err != nil {
		return nil, err
	}
	client = client.In(c.String("org"), c.String("project"))
	if info, err := os.Stat(c.arg(0)); c.arg(0) == "-" || err == nil && !info.IsDir() && isLocal(c.arg(0)) {
		return nil, fault.Invalid("a local file has no other runs to try a rule on: give the URL of the run or the build that it came from")
	}
	target, err := p.target(c, 0)
	if err != nil {
		return nil, err
	}
	result, err := run(client, target)
	// A commit that was never pushed still has a repository.
	if c.NArg() == 0 && errors.Is(err, fault.ErrNotFound) {
		if repo, noCheckout := p.repoOfCheckout(c); noCheckout == nil {
			return run(client, repo)
		}
	}
	return result, err
}

// readBody takes any encoding that a log may have. It stops early in a file that the SDK will refuse as too long.
func (p *program) readBody(c call, name string) (string, error) {
	const mostBytes = 1 << 20
	var file io.Reader = interruptible(c.ctx, p.stdin)
	if name != "-" {
		opened, err := os.Open(localPath(name))
		if err != nil {
			return "", fault.Invalid(fmt.Sprintf("--body names a file with the issue's text, but %v", err))
		}
		defer opened.Close()
		file = opened
	}
	var body strings.Builder
	for block, err := range logtext.Blocks(c.ctx, io.LimitReader(file, mostBytes)) {
		if errors.Is(err, logtext.ErrBinary) {
			return "", fault.Invalid(cell(name) + " is not text: give a file with the issue's Markdown")
		} else if err != nil {
			return "", fmt.Errorf("cannot read the issue's body: %w", err)
		}
		body.Write(block)
	}
	if strings.TrimSpace(body.String()) == "" {
		return "", fault.Invalid(cell(name) + " is empty: give a file with the issue's Markdown")
	}
	return body.String(), nil
}

func renderDraft(v *view, d *diagnose.KnownIssueDraft) {
	b := d.Backtest
	if d.Body != "" {
		v.line(v.Bold(cell(d.Title)))
		v.line(v.Dim("labels ") + strings.Join(d.Labels, ", ") + "\n")
		v.WriteString(d.Body) // as it is, so that it can be copied
		v.heading(v.Bold("Back-test"))
	}
	v.WriteString(v.Hang("", cell(b.Summary)))
	for _, m := range b.Matches {
		v.line("")
		v.WriteString(v.Hang("- ", cell(m.Title)+v.Dim(" · "+english.Count(m.FailedRuns, "run")+" · "+m.Signature)))
		v.quote("  ", cell(m.Line), 1)
		v.line("  " + v.Dim(cell(m.Example)))
	}
	if b.MoreMatches > 0 {
		v.heading("and " + english.Count(b.MoreMatches, "more cause"))
	}
	if b.Doubt != "" {
		v.line("")
		v.WriteString(v.Hang(v.Yellow("Doubt")+"  ", cell(b.Doubt)))
	}
	for _, issue := range b.CoveredBy {
		v.heading(v.Hang("Open issue  ", cell(issue.Title)) + "            " + cell(issue.URL))
	}
	for _, note := range b.Notes {
		v.WriteString("\n" + v.Hang("", cell(note)))
	}
	v.gaps(b.Gaps)
	if d.URL != "" {
		v.heading("Nothing was filed. To file it, open")
		v.line(d.URL)
	}
}
