package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/hlx-ci/hlx/internal/fault"
)

// arrange rewrites args as "command flags -- arguments", because urfave/cli
// stops reading flags at the first argument. On the way it refuses an unknown
// command or flag, and names the nearest one.
func arrange(app *cli.App, args []string) ([]string, error) {
	var (
		path, early []string
		help        bool
		command     = &cli.Command{Subcommands: app.Commands, Flags: app.Flags}
	)
	if len(args) > 0 && slices.Contains([]string{"--version", "-v", "version"}, args[0]) {
		return []string{"--version"}, nil
	}
	for len(args) > 0 && len(command.Subcommands) > 0 {
		word := args[0]
		args = args[1:]
		switch {
		case isHelp(word) || word == "help":
			help = true
		case isFlag(word): // such as --json, given before the command
			early = append(early, word)
		default:
			next := command.Command(strings.ToLower(word))
			if next == nil {
				return nil, unknownCommand(app, word, strings.Join(append([]string{app.Name}, path...), " "), command.Subcommands)
			}
			path, command = append(path, next.Name), next
		}
	}
	commandLine := strings.Join(append([]string{app.Name}, path...), " ")
	if len(command.Subcommands) > 0 && !help && len(path)+len(early) > 0 {
		return nil, fault.Invalid(fmt.Sprintf("a command is missing: see `%s --help`", commandLine))
	}
	args = append(early, args...)
	if end := slices.Index(append(args, "--"), "--"); help || len(command.Subcommands) > 0 || slices.ContainsFunc(args[:end], isHelp) {
		return append(path, "--help"), nil
	}
	flags, arguments, problem := separate(command.Flags, args)
	if problem != "" {
		return nil, usageError(commandLine, command.ArgsUsage, problem)
	}
	return slices.Concat(path, flags, []string{"--"}, arguments), nil
}

func separate(known []cli.Flag, args []string) (flags, arguments []string, problem string) {
	for i := 0; i < len(args); i++ {
		word := args[i]
		if word == "--" {
			return flags, append(arguments, args[i+1:]...), ""
		}
		if !isFlag(word) {
			arguments = append(arguments, word)
			continue
		}
		name, _, hasValue := strings.Cut(strings.TrimPrefix(word[1:], "-"), "=")
		at := slices.IndexFunc(known, func(f cli.Flag) bool { return slices.Contains(f.Names(), name) })
		if at < 0 {
			return nil, nil, unknownFlag(name, known)
		}
		flags = append(flags, word)
		if known[at].(cli.DocGenerationFlag).TakesValue() && !hasValue {
			if i++; i == len(args) {
				return nil, nil, fmt.Sprintf("--%s needs a value", name)
			}
			flags = append(flags, args[i])
		}
	}
	return flags, arguments, ""
}

func isFlag(word string) bool { return len(word) > 1 && word[0] == '-' }
func isHelp(word string) bool { return word == "--help" || word == "-h" || word == "-help" }
