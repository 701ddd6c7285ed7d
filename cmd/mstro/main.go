// Command mstro is `hlx maestro` on its own, for users of maestro.mcp. As a
// server it offers only Maestro's tools.
package main

import (
	"os"

	"github.com/hlx-ci/hlx/internal/cli"
)

func main() {
	os.Exit(cli.Main("mstro", os.Args[1:]))
}
