package cli

import (
	"cmp"
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/hlx-ci/hlx/diagnose"
	"github.com/hlx-ci/hlx/internal/checkout"
	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/hosts"
)

// A page is for a person, who can scroll.
const pageBudget = 256 << 10

func (p *program) triageCommand() *cli.Command {
	return query(p, spec{
		name: "triage", args: "[TARGET]", maxArgs: 1, progress: "runs read", deadline: givesGaps,
		summary: "rank what is broken or flaky in a repository, and since when",
		help: "TARGET is a repository as owner/name, or the URL of an Actions workflow or an\n" +
			"Azure DevOps pipeline. By default it is this checkout's repository.",
		flags: append(append(windowFlags(),
			&cli.StringFlag{Name: "format", Usage: "`FORM` of the output: text, markdown, json or html", DefaultText: "text"},
			number("budget", "most `BYTES` of output", "8192"),
		), projectFlags()...),
	}, p.triage, renderTriage)
}

// windowFlags choose the runs of a triage.
func windowFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "branch", Usage: "the `BRANCH` that the pull requests are for", DefaultText: "the default one"},
		&cli.StringFlag{Name: "since", Usage: "how far back to look: a `TIME` such as 36h or 2w, or a date", DefaultText: "7d"},
		number("max-requests", "most `REQUESTS` to GitHub and Azure DevOps", "1000"),
	}
}

func (p *program) triage(c call) (*diagnose.Triage, error) {
	if err := chooseFormat(c, "text", "markdown", "json", "html"); err != nil {
		return nil, err
	}
	client, err := p.diagnoseClient()
	if err != nil {
		return nil, err
	}
	target, err := p.targetOr(c, 0, p.repoOfCheckout)
	if err != nil {
		return nil, err
	}
	opts := &diagnose.TriageOptions{
		Branch: c.String("branch"), Since: c.String("since"), Budget: c.Int("budget"), MaxRequests: c.Int("max-requests"),
		Cutoff: c.timeout(), Progress: c.progress,
	}
	if outputFormat(c) == "html" {
		opts.Budget = cmp.Or(opts.Budget, pageBudget)
	}
	return client.In(c.String("org"), c.String("project")).Triage(c.ctx, target, opts)
}

// repoOfCheckout prefers the repository that takes a fork's pull requests.
func (p *program) repoOfCheckout(c call) (string, error) {
	here, err := checkout.Read(c.ctx)
	if err != nil {
		const message = "no target was given, and %v: name a repository as owner/name, or a workflow or a pipeline by its URL. See `%s --help`"
		return "", fault.Invalid(fmt.Sprintf(message, err, c.Command.HelpName))
	}
	return cmp.Or(here.Repos[0].Origin, hosts.GitHubPages(p.GitHub.BaseURL())) + "/" + here.Repos[0].Name, nil
}

func renderTriage(c call, v *view, t *diagnose.Triage) error {
	switch outputFormat(c) {
	case "markdown":
		v.WriteString(t.Markdown())
	case "html":
		v.WriteString(t.HTML())
	default:
		v.WriteString(t.Text(&diagnose.TextOptions{Color: v.Color, Width: v.Width}))
	}
	return nil
}
