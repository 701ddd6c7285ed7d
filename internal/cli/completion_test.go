package cli_test

import (
	"strings"
	"testing"

	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/needs"
)

func TestShellsComplete(t *testing.T) {
	// Each prints what would be offered for the line in $LINE. zsh's widgets need a terminal, so two stand-ins print for them.
	for shell, script := range map[string]string{
		"bash": `eval "$(hlx completion bash)"; read -ra COMP_WORDS <<<"$LINE"; COMP_CWORD=$((${#COMP_WORDS[@]}-1)); _hlx; printf '%s\n' "${COMPREPLY[@]}"`,
		"zsh":  `compdef() {}; compadd() { print -l -- ${(P)2} }; _files() {}; eval "$(hlx completion zsh)"; words=(${=LINE}); CURRENT=$#words; _hlx`,
		"fish": `hlx completion fish | source; complete -C "$LINE"`,
	} {
		t.Run(shell, func(t *testing.T) {
			program, m := needs.Program(t, shell), newMachine(t.TempDir(), t.Cleanup)
			for line, want := range map[string]string{
				"hlx diag": "diagnose", "hlx azdo time": "timeline", "hlx diagnose 900100 --wat": "--watch", "hlx maestro trigger-daily-update -- --js": "",
			} {
				cmd := m.command(t, program, "-c", script)
				cmd.Env = append(cmd.Env, "LINE="+line)
				expect.Equal(t, strings.TrimSpace(output(t, cmd)), want)
			}
			expect.Equal(t, len(m.maestro.Requests()), 0)
		})
	}
}
