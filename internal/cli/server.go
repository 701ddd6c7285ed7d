package cli

import (
	"github.com/urfave/cli/v2"

	"github.com/hlx-ci/hlx/mcpserver"
)

func (p *program) serverCommands() []*cli.Command {
	return []*cli.Command{
		p.action(spec{
			name: "mcp", server: true, category: otherCategory,
			summary: "serve the tools to an AI agent over standard input and output",
			help:    "This is also what runs with no arguments, when standard input is not a terminal.",
		}, func(c call) error {
			diagnoser, err := p.diagnoseClient()
			if err != nil {
				return err
			}
			server, err := mcpserver.New(&mcpserver.Options{
				Helix: p.Helix, AzDO: p.AzDO, GitHub: p.GitHub, Maestro: p.Maestro, Diagnose: diagnoser,
				Toolsets: p.toolsets(), AllowDestructiveActions: p.AllowDestructiveActions, Logger: p.logger(), EditorTerminal: p.EditorTerminal,
			})
			if err != nil {
				return err
			}
			if isTerminal(p.stdin) {
				p.stderr.print("Serving MCP on standard input and output. An MCP client normally starts this; Ctrl-C ends it.\n")
			}
			return mcpserver.ServeStdio(c.ctx, server, p.stdin, p.stdout.Writer)
		}),
	}
}
