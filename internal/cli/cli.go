// Package cli is the command line: each command is flags, one SDK call and a renderer.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/urfave/cli/v2"

	"github.com/hlx-ci/hlx/internal/config"
	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/logtext"
	"github.com/hlx-ci/hlx/internal/version"
)

// Exit codes.
const (
	exitAnswered    = 0
	exitFailed      = 1
	exitUsage       = 2
	exitSignIn      = 4
	exitPending     = 8 // only with --exit-status
	exitInterrupted = 130
)

const exitCodesHelp = "Exit codes: 0 answered, 1 failed, 2 wrong usage, 4 sign-in needed."

// exitCode ends a command that has already said all there is to say.
type exitCode int

func (e exitCode) Error() string { return fmt.Sprintf("exit code %d", int(e)) }

// Main runs the program called name on the process's streams, and returns its exit code.
func Main(name string, args []string) int {
	if os.Getenv("GOGC") == "" {
		collectSoonerOnceLarge()
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// The first signal lets the command clean up; a second one ends the process.
	context.AfterFunc(ctx, stop)
	return Run(ctx, name, args, os.Stdin, os.Stdout, os.Stderr)
}

// Run is Main on the given streams.
func Run(ctx context.Context, name string, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	p := &program{name: name, stdin: stdin, stdout: newOutput(stdout), stderr: newOutput(stderr)}
	p.filterForRunner(args)
	err := p.run(ctx, args)
	if code, ok := errors.AsType[exitCode](err); ok {
		return int(code)
	}
	switch {
	case err == nil:
		return exitAnswered
	case ctx.Err() != nil || errors.Is(err, context.Canceled):
		p.stderr.print(name + ": interrupted\n")
		return exitInterrupted
	}
	p.stderr.print(p.stderr.Hang("", p.stderr.Red(name+":")+" "+logtext.Clean(err.Error())))
	switch {
	case errors.Is(err, fault.ErrInvalidInput):
		return exitUsage
	case errors.Is(err, fault.ErrUnauthorized):
		return exitSignIn
	}
	return exitFailed
}

// program is one run of the command line.
type program struct {
	name           string
	stdin          io.Reader
	stdout, stderr *output
	// These are set once a command is chosen.
	logger *slog.Logger
	tape   tape
	*config.Config
}

func (p *program) run(ctx context.Context, args []string) error {
	if len(args) == 0 && !isTerminal(p.stdin) && p.name != serverName {
		args = []string{"mcp"}
	}
	var help strings.Builder
	app := &cli.App{
		Name: p.name, HelpName: p.name, Version: version.String(),
		Usage:     "why is CI red?",
		UsageText: p.name + " COMMAND [ARGUMENTS] [FLAGS]",
		Description: "Start with `" + p.name + " diagnose` in a checkout, or give it the URL of a pull request,\n" +
			"a run or a build. After a push, add --watch.\n\n" +
			"In Helix's commands, a JOB is a job's GUID or any of its URLs; leave out ITEM\n" +
			"when the URL names the work item.\n\n" +
			exitCodesHelp,
		Commands: slices.Concat(p.diagnoseCommands(), p.helixCommands(), p.azdoCommands(), p.githubCommands(), p.maestroGroup(), p.authCommands(), p.cacheCommands(), p.openCommands(), p.serverCommands(), p.referenceCommands(), []*cli.Command{p.doctorCommand(), p.completionCommand()}),
		Reader:   p.stdin, Writer: &help, ErrWriter: p.stderr.Writer,
		DisableSliceFlagSeparator: true,
		// The default calls os.Exit.
		ExitErrHandler: func(*cli.Context, error) {},
	}
	switch p.name {
	case mstroName:
		p.becomeMstro(app)
	case serverName:
		p.becomeServer(app)
	}
	if len(args) > 0 && args[0] == completeWord {
		p.stdout.print(strings.Join(append(candidates(app, args[1:]), ""), "\n"))
		return nil
	}
	args, err := arrange(app, args)
	if err != nil {
		return err
	}
	err = app.RunContext(ctx, append([]string{p.name}, args...))
	if help.Len() > 0 {
		p.stdout.print(p.stdout.Refit(help.String()))
	}
	if err != nil {
		return err
	}
	if p.stdout.err != nil {
		return fmt.Errorf("cannot write the result: %w", p.stdout.err)
	}
	return nil
}
