package cli

import (
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/urfave/cli/v2"
)

// mstroName is the program for maestro.mcp's users, which has Maestro's commands and tools alone.
const mstroName = "mstro"

func (p *program) becomeMstro(app *cli.App) {
	app.Usage, app.Description = maestroSummary, maestroHelp+"\n\n"+exitCodesHelp
	app.Commands = slices.Concat(p.maestroCommands(), p.serverCommands(), []*cli.Command{p.completionCommand()})
}

// describable is query with maestro.mcp's --schema, which needs no argument and asks no service.
func describable[T any](p *program, s spec, run func(call) (*T, error), render func(call, *view, *T) error) *cli.Command {
	s.flags = append(s.flags, toggle("schema", "print the JSON Schema of the result, and do nothing else"))
	command := query(p, s, run, render)
	answer := command.Action
	command.Action = func(c *cli.Context) error {
		if !c.Bool("schema") {
			return answer(c)
		}
		schema, err := jsonschema.For[T](nil)
		if err != nil {
			return err
		}
		return printJSON(p.stdout, schema)
	}
	return command
}

const flowGuide = `Which flows into a repository are held up?
  $ subscription-health dotnet/dotnet --stale-only --compact
Why is one of them?
  hlx diagnose subscription:GUID
  $ subscription-outcomes GUID
Has a commit been built, and where did that build go?
  $ builds --repository dotnet/runtime --commit SHA
  $ build BUILD
Where does code flow with the VMR stand?
  $ codeflow-statuses --branch main
The cause is fixed. Flow now, and see how it ended:
  $ trigger-subscription GUID BUILD
  $ subscription-outcomes GUID --no-cache

Measure lag in builds or commits, never as a difference of build ids. If many flows
out of the VMR are behind at once, look at the VMR's official build first.
`

func (p *program) maestroGuide() *cli.Command {
	return p.action(spec{name: "guide", category: otherCategory, summary: "show which command answers which question"}, func(c call) error {
		p.stdout.print(strings.ReplaceAll(flowGuide, "$ ", strings.TrimSuffix(c.Command.HelpName, c.Command.Name)))
		return nil
	})
}
