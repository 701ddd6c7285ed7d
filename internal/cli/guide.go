package cli

import (
	"github.com/urfave/cli/v2"

	"github.com/hlx-ci/hlx/internal/guide"
)

func (p *program) guideCommand() *cli.Command {
	return query(p, spec{
		name: "ci-guide", args: "[REPO]", maxArgs: 1, offline: true,
		summary: "print a guide to the CI of a .NET repository, in Markdown",
		help:    "REPO is a name such as runtime, dotnet/runtime or a GitHub URL. Without it, the guide is the general one.",
	}, func(c call) (guide.Guide, error) {
		return guide.For(c.arg(0)), nil
	}, plain(func(v *view, g guide.Guide) { v.WriteString(g.Markdown) }))
}
