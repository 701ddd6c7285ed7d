package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/names"
)

// unknownCommand suggests the commands of that name in other groups, or else one whose name is close.
func unknownCommand(app *cli.App, word, group string, commands []*cli.Command) error {
	// An id, a URL or a path is no slip of a command's name.
	if group == app.Name && app.Command("diagnose") != nil && strings.ContainsAny(word, "0123456789./\\") {
		return fault.Invalid(fmt.Sprintf("a command is missing: try `%[1]s diagnose` with that argument, or see `%[1]s --help`", group))
	}
	all := subcommands(app.Name, app.Commands)
	meant := lists.Keep(all, func(line subcommand) bool { return line.name == strings.ToLower(word) })
	own := lists.Keep(subcommands(group, commands), func(line subcommand) bool { return line.group == group })
	for _, lines := range [][]subcommand{own, all} {
		if len(meant) == 0 {
			name := names.Close(word, lists.Map(lines, func(line subcommand) string { return line.name }))
			meant = lists.Keep(lines, func(line subcommand) bool { return line.name == name })
		}
	}
	if len(meant) == 0 {
		return fault.Invalid(fmt.Sprintf("there is no command %q: see `%s --help`", word, group))
	}
	quoted := lists.Map(meant, func(line subcommand) string { return "`" + line.group + " " + line.name + "`" })
	return fault.Invalid(fmt.Sprintf("there is no command %q: did you mean %s? See `%s --help`", word, strings.Join(quoted, " or "), group))
}

type subcommand struct{ group, name string }

// subcommands lists the commands at every depth, under each of their names.
func subcommands(group string, commands []*cli.Command) (lines []subcommand) {
	for _, command := range commands {
		for _, name := range command.Names() {
			lines = append(lines, subcommand{group, name})
		}
		lines = slices.Concat(lines, subcommands(group+" "+command.Name, command.Subcommands))
	}
	return lines
}

func unknownFlag(name string, flags []cli.Flag) string {
	known := []string{"help"}
	for _, flag := range flags {
		known = append(known, flag.Names()[0])
	}
	suggestion := "."
	if meant := names.Close(name, known); meant != "" {
		suggestion = ": did you mean --" + meant + "?"
	}
	return fmt.Sprintf("there is no flag --%s%s Put -- before an argument that starts with a dash", name, suggestion)
}
