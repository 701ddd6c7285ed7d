// Command hlx-mcp is hlx's MCP server alone: on standard input and output, or
// with --http for a team.
package main

import (
	"os"

	"github.com/hlx-ci/hlx/internal/cli"
)

func main() {
	os.Exit(cli.Main("hlx-mcp", os.Args[1:]))
}
