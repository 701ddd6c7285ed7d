package checkout

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/needs"
)

func TestARemotesHostIsFoundBehindItsAliases(t *testing.T) {
	if runtime.GOOS == "windows" {
		needs.Missing(t, "the stand-in for ssh is a shell script")
	}
	needs.Program(t, "git")
	dir := t.TempDir()
	for name, content := range map[string]string{
		"ssh":       "#!" + needs.Program(t, "/bin/sh") + "\ncase $2 in\nwork) echo hostname git.corp.example;;\nme.github) echo hostname ssh.github.com;;\n*) exit 1;;\nesac\n",
		"gitconfig": "[url \"https://git.corp.example/\"]\ninsteadOf = corp:\ninsteadOf = https://github.com/\n",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("PATH", dir+string(os.PathListSeparator)+os.Getenv("PATH"))
	t.Setenv("GIT_CONFIG_GLOBAL", filepath.Join(dir, "gitconfig"))
	t.Chdir(dir)
	const company = "https://git.corp.example"
	for start, origin := range map[string]string{
		"https://github.com/": publicOrigin, "git@GitHub.com:": publicOrigin, "ssh://git@ssh.github.com:443/": publicOrigin, "git@me.github:": publicOrigin,
		"https://me:hunter2@Git.corp.example:8443/": company + ":8443", "ssh://git@git.corp.example:2222/": company, "work:": company, "corp:": company,
		"acme@acme.ghe.com:": "https://acme.ghe.com", "git@github.company.example:": "https://github.company.example",
		"git@unknown:": "", "git@github.com-work:": "",
	} {
		expect.Equal(t, parseRemote(t.Context(), start+"acme/widget.git"), Remote{Name: "acme/widget", Origin: origin})
	}
}
