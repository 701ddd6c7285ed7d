package names

import "testing"

func TestUnexpanded(t *testing.T) {
	for want, values := range map[bool][]string{
		true: {
			"${TOKEN}", " ${env:X}\n", "${input:my-pat}", "${X:-}", "$TOKEN", "%TOKEN%", "{env:X}", "$env:X", "$(System.AccessToken)",
			"${{ secrets.PAT }}", "${workspaceFolder}/cache", `%LOCALAPPDATA%\hlx`,
		},
		false: {"", "$", "$ecret1", "$AB!c", "pa$SWORD", "100%", "%41b", "/tmp/$X", "$TERMINAL -e", `sh -c '${X} "$@"'`},
	} {
		for _, value := range values {
			if got := Unexpanded("X", value); (got != "") != want {
				t.Errorf("Unexpanded(%q) = %q", value, got)
			}
		}
	}
}
