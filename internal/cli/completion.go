package cli

import (
	"cmp"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

// completeWord is how the scripts ask. urfave/cli's own way is a last flag,
// which after "--" is taken for an argument: pressing Tab would run the command.
const completeWord = "__complete"

// Each script passes the words up to the cursor, and falls back on file names when it gets none back.
var completionScripts = map[string]string{
	"bash": `_PROGRAM() {
	local IFS=$'\n'
	COMPREPLY=($(PROGRAM __complete "${COMP_WORDS[@]:1:COMP_CWORD}"))
}
complete -o default -F _PROGRAM PROGRAM
`,
	"zsh": `#compdef PROGRAM
_PROGRAM() {
	local -a found=(${(f)"$(PROGRAM __complete "${(@)words[2,CURRENT]}")"})
	if (( $#found )); then compadd -a found; else _files; fi
}
if [[ $funcstack[1] == _PROGRAM ]]; then _PROGRAM; else compdef _PROGRAM PROGRAM; fi
`,
	"fish": `function __PROGRAM_complete
	set -l word (commandline -ct)
	set -l found (PROGRAM __complete (commandline -opc)[2..-1] "$word")
	string join \n -- $found
	set -q found[1]; or __fish_complete_path "$word"
end
complete -c PROGRAM -f -a '(__PROGRAM_complete)'
`,
}

func (p *program) completionCommand() *cli.Command {
	return p.action(spec{
		name: "completion", category: otherCategory, args: "bash|zsh|fish", minArgs: 1, maxArgs: 1, unconfigured: true,
		summary: "print the script that completes commands and flags",
		help: strings.ReplaceAll("bash, in ~/.bashrc:    eval \"$(hlx completion bash)\"\n"+
			"zsh, after compinit:   eval \"$(hlx completion zsh)\"\n"+
			"fish, in config.fish:  hlx completion fish | source", "hlx", p.name),
	}, func(c call) error {
		script, ok := completionScripts[strings.ToLower(c.arg(0))]
		if !ok {
			return usageError(c.Command.HelpName, c.Command.ArgsUsage, "there is no script for that shell")
		}
		p.stdout.print(strings.ReplaceAll(script, "PROGRAM", p.name))
		return nil
	})
}

// candidates returns what the last word may become.
func candidates(app *cli.App, words []string) (found []string) {
	if len(words) == 0 || slices.Contains(words[:len(words)-1], "--") {
		return nil
	}
	command, partial := &cli.Command{Subcommands: app.Commands, Flags: app.Flags}, words[len(words)-1]
	for _, word := range words[:len(words)-1] {
		command = cmp.Or(command.Command(strings.ToLower(word)), command)
	}
	for _, next := range command.VisibleCommands() {
		found = append(found, next.Name)
	}
	if strings.HasPrefix(partial, "-") {
		found = []string{"--help"}
		for _, flag := range command.VisibleFlags() {
			found = append(found, "--"+flag.Names()[0])
		}
	}
	return slices.DeleteFunc(found, func(name string) bool { return !strings.HasPrefix(name, partial) })
}
