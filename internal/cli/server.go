package cli

import (
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/urfave/cli/v2"

	"github.com/hlx-ci/hlx/internal/editor"
	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/names"
	"github.com/hlx-ci/hlx/mcpserver"
)

// serverName is the program that is `hlx mcp` alone.
const serverName = "hlx-mcp"

func (p *program) becomeServer(app *cli.App) {
	serve := p.serverCommands()[0]
	app.Usage, app.UsageText, app.Description = serve.Usage, p.name+" [FLAGS]", serve.Description
	app.Commands, app.HideHelpCommand = nil, true
	app.Flags, app.Action, app.OnUsageError = serve.Flags, serve.Action, serve.OnUsageError
}

func (p *program) serverCommands() []*cli.Command {
	return []*cli.Command{
		p.action(spec{
			name: "mcp", server: true, category: otherCategory,
			summary: "serve the tools to AI agents, on stdio or over HTTP",
			help: "With no arguments, and standard input not a terminal, " + p.name + " serves stdio.\n" +
				"Over HTTP, HLX_API_KEY is what callers must send in X-Api-Key. Their own tokens " +
				"go in Authorization (Helix), X-AzDO-Token, X-GitHub-Token and X-Maestro-Token.",
			flags: []cli.Flag{
				&cli.StringSliceFlag{Name: "toolsets", Usage: "offer only these `NAMES`: " + strings.Join(mcpserver.Toolsets(), ", ")},
				toggle("read-only", "leave out every tool that changes anything"),
				&cli.StringFlag{Name: "http", Usage: "listen on `ADDR`, such as localhost:5000"},
				&cli.StringSliceFlag{Name: "allow-host", Usage: "accept these `NAMES` as Host, for a proxy"},
				&cli.StringSliceFlag{Name: "allow-origin", Usage: "accept calls from pages of these `ORIGINS`"},
				number("max-calls", "refuse more than `N` HTTP calls in flight", "128"),
			},
		}, p.serve),
	}
}

func (p *program) serve(c call) error {
	toolsets, err := p.toolsets(c)
	if err != nil {
		return err
	}
	server, err := p.newServer(toolsets, c.Bool("read-only"))
	if err != nil {
		return err
	}
	if c.IsSet("http") {
		return p.serveHTTP(c, server)
	}
	for _, flag := range []string{"allow-host", "allow-origin", "max-calls"} {
		if c.IsSet(flag) {
			return fault.Invalid("--" + flag + " needs --http, such as --http localhost:5000")
		}
	}
	if isTerminal(p.stdin) {
		p.stderr.print("Serving MCP on standard input and output. An MCP client normally starts this; Ctrl-C ends it.\n")
	}
	return mcpserver.ServeStdio(c.ctx, server, p.stdin, p.stdout.Writer)
}

func (p *program) newServer(toolsets []string, readOnly bool) (*mcp.Server, error) {
	diagnoser, err := p.diagnoseClient()
	if err != nil {
		return nil, err
	}
	return mcpserver.New(&mcpserver.Options{
		Helix: p.Helix, AzDO: p.AzDO, GitHub: p.GitHub, Maestro: p.Maestro, Diagnose: diagnoser,
		Toolsets: toolsets, ReadOnly: readOnly, AllowDestructiveActions: p.AllowDestructiveActions,
		EditorTerminal: p.EditorTerminal, StorageOrigins: p.StorageOrigins, Logger: p.logger,
	})
}

// toolsets is nil for the server's default.
func (p *program) toolsets(c call) ([]string, error) {
	switch typed := c.list("toolsets"); {
	case len(typed) > 0:
		return typed, nil
	case c.IsSet("toolsets"):
		return nil, fault.Invalid("--toolsets names none: give some of " + strings.Join(mcpserver.Toolsets(), ", "))
	case len(p.Toolsets) > 0:
		return p.Toolsets, nil
	case p.name == mstroName:
		return []string{"maestro"}, nil
	case !c.IsSet("http") && editor.Installed():
		return mcpserver.Toolsets(), nil
	}
	return nil, nil
}

// list reads a flag that may be repeated, or hold a comma list.
func (c call) list(flag string) []string {
	return names.Split(strings.Join(c.StringSlice(flag), ","))
}
