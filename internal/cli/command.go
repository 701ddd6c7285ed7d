package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/hlx-ci/hlx/cache"
	"github.com/hlx-ci/hlx/internal/config"
	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/note"
	"github.com/hlx-ci/hlx/internal/param"
	"github.com/hlx-ci/hlx/internal/replicas"
)

// spec describes a command.
type spec struct {
	name, category string
	aliases        []string
	args           string // for the usage line
	summary, help  string
	minArgs        int
	maxArgs        int // -1 for any number
	flags          []cli.Flag
	progress       string // what its progress counts, such as "jobs read"
	server         bool   // it acts for a model, not for the user
	unconfigured   bool   // it reads no variable, and so works whatever they hold
	offline        bool   // it reads no service
	deadline       deadline
	// params words the SDK's parameters that the command does not take as a flag of the same name.
	params map[string]string
}

// spell returns what the command calls a parameter of the SDK. It looks among the
// command's own flags and their aliases, so it never names a flag that is not there.
func (s spec) spell(parameter string) string {
	if words, ok := s.params[parameter]; ok {
		return words
	}
	letters := strings.NewReplacer("-", "", "_", "").Replace
	for _, flag := range s.flags {
		for _, name := range flag.Names() {
			if strings.EqualFold(letters(name), letters(parameter)) {
				return "--" + flag.Names()[0]
			}
		}
	}
	return parameter
}

// call is one invocation of a command.
type call struct {
	*cli.Context
	ctx      context.Context
	progress func(done, total int64)
	say      func(text string) // on stderr, while a query is under way
}

func (c call) arg(i int) string { return c.Args().Get(i) }

// action builds a command that prints for itself.
func (p *program) action(s spec, run func(call) error) *cli.Command {
	return &cli.Command{
		Name: s.name, Aliases: s.aliases, Category: s.category, Usage: s.summary, Description: s.help, Flags: s.flags,
		ArgsUsage: s.args, Args: s.args != "",
		HideHelpCommand: true, // or an argument "help" would be taken for a command
		OnUsageError: func(c *cli.Context, err error, _ bool) error {
			return usageError(c.Command.HelpName, s.args, err.Error())
		},
		Action: func(c *cli.Context) (err error) {
			switch {
			case c.NArg() < s.minArgs:
				return usageError(c.Command.HelpName, s.args, "an argument is missing")
			case s.maxArgs >= 0 && c.NArg() > s.maxArgs:
				return usageError(c.Command.HelpName, s.args, "there are too many arguments; quote a name or pattern that holds spaces or *")
			}
			if s.unconfigured {
				return run(call{Context: c, ctx: c.Context})
			}
			p.logger = slog.New(slog.NewTextHandler(p.stderr.Writer, &slog.HandlerOptions{Level: slog.LevelWarn}))
			if c.IsSet("http") {
				p.logger = slog.New(slog.NewJSONHandler(p.stderr.Writer, nil))
			}
			p.tape, err = openTape(c)
			defer p.tape.close()
			if err != nil {
				return err
			}
			if p.Config, err = config.Load(p.logger, s.server, p.tape.overrides()); err != nil {
				return err
			}
			defer p.Cache.Close() // a write that is lost is only a later miss
			ctx, end := replicas.Begin(p.tape.attach(c.Context))
			defer end()
			err = run(call{Context: c, ctx: ctx})
			return cmp.Or(p.tape.finish(p.stderr), err)
		},
	}
}

func usageError(command, args, problem string) error {
	return fault.Invalid(fmt.Sprintf("%s\nUsage: %s\nSee `%s --help`.", problem, strings.TrimSpace(command+" "+args), command))
}

// afterResult is an error that ends a query once its result has been shown.
type afterResult struct{ error }

// query builds a command that makes one SDK call and shows its result: as
// JSON, the same as the matching tool's, or through render. render's error,
// if any, sets the exit code in both cases.
func query[T any](p *program, s spec, run func(call) (T, error), render func(call, *view, T) error) *cli.Command {
	s.flags = append(s.flags,
		toggle("json", "print the result as JSON"),
		// Accepted everywhere, so that a script can always pass it.
		&cli.BoolFlag{Name: "no-cache", Usage: "fetch everything anew", DisableDefaultText: true, Hidden: s.offline},
	)
	if s.offline || s.progress == bytesDownloaded {
		s.deadline = onlyIfAsked
	}
	if !s.offline {
		s.flags = append(append(s.flags, s.deadline.flag()), recordingFlags()...)
	}
	return p.action(s, func(c call) error {
		if c.Bool("no-cache") {
			c.ctx = cache.WithRefresh(c.ctx)
		}
		spelling := param.Spelling{InError: s.spell}
		if !c.Bool("json") && outputFormat(c) != "json" {
			spelling.InResult = s.spell
		}
		c.ctx = param.With(c.ctx, spelling)
		var trace *cache.Trace
		c.ctx, trace = cache.WithTrace(c.ctx)
		meter := p.startMeter(s.progress)
		c.progress, c.say = meter.update, meter.say
		var notes *note.List
		c.ctx, notes = note.Collect(c.ctx)
		result, err := inTime(c, s.deadline, run)
		meter.stop()
		for _, text := range notes.All() {
			p.stderr.print(p.stderr.Hang("", text))
		}
		late, hasResult := errors.AsType[afterResult](err)
		if err != nil && !hasResult {
			return err
		}

		text := &view{Style: p.stdout.Style}
		outcome := cmp.Or(late.error, render(c, text, result))
		if c.Bool("json") {
			if err := printJSON(p.stdout, result); err != nil {
				return err
			}
			return outcome
		}
		p.stdout.print(text.String())
		p.stdout.command(text.commands)
		for _, line := range text.notes {
			p.stderr.print(p.stderr.Hang("", line))
		}
		if fetched, cached := trace.Fetched(); cached && p.tape.path == "" {
			p.stderr.print(p.stderr.Dim(fmt.Sprintf("From the cache, fetched %s ago; --no-cache fetches anew.", english.Duration(time.Since(fetched)))) + "\n")
		}
		return outcome
	})
}

// printJSON is compact in a pipe, which is the form that budgets bound.
func printJSON[T any](out *output, result T) error {
	encoder := json.NewEncoder(out.Writer)
	encoder.SetEscapeHTML(false)
	if out.terminal {
		encoder.SetIndent("", "  ")
	}
	return encoder.Encode(result)
}

// plain adapts a renderer that needs no flags and sets no exit code.
func plain[T any](render func(*view, T)) func(call, *view, T) error {
	return func(_ call, v *view, result T) error {
		render(v, result)
		return nil
	}
}

// number is an int flag whose default belongs to the SDK and is only shown here.
func number(name, usage, standard string, aliases ...string) cli.Flag {
	return &cli.IntFlag{Name: name, Aliases: aliases, Usage: usage, DefaultText: standard, Base: 10}
}

func toggle(name, usage string) cli.Flag {
	return &cli.BoolFlag{Name: name, Usage: usage, DisableDefaultText: true}
}
