// Command hlx says why CI is red, on the command line and as an MCP server.
package main

import (
	"os"

	"github.com/hlx-ci/hlx/internal/cli"
)

func main() {
	os.Exit(cli.Main("hlx", os.Args[1:]))
}
