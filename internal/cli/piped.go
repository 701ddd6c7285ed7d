package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/hlx-ci/hlx/internal/fault"
)

// suggestingStdin has a command that was given no argument mention -, if something seems to be piped in.
// It never reads that or waits for it, and never refuses: it may be the rest of a script, or a pipe that stays open.
func (p *program) suggestingStdin(command *cli.Command) *cli.Command {
	run := command.Action
	command.Action = func(c *cli.Context) error {
		err := run(c)
		file, isFile := p.stdin.(*os.File)
		if c.NArg() > 0 || !isFile {
			return err
		}
		info, statErr := file.Stat()
		if statErr != nil {
			return err
		}
		isPipe := info.Mode()&fs.ModeNamedPipe != 0
		hasInput := (isPipe || info.Mode().IsRegular()) && info.Size() > 0 || isPipe && isReadable(file)
		advice := fmt.Sprintf("Standard input was not read. To read it, run `%s -`.", c.Command.HelpName)
		switch {
		case errors.Is(err, fault.ErrInvalidInput) && (isPipe || hasInput): // its writer may have yet to start
			return fmt.Errorf("%w\n%s", err, advice)
		case hasInput:
			p.stderr.print(p.stderr.Hang("", advice))
		}
		return err
	}
	return command
}
