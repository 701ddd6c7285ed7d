package cli_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/kballard/go-shellquote"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/needs"
)

// found returns the first group of each match in the README, and wants at least one.
func found(t *testing.T, pattern string) (groups []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(expect.Content(filepath.Join(root, "README.md")), -1) {
		groups = append(groups, match[1])
	}
	if len(groups) == 0 {
		t.Fatalf("the README has nothing like %s", pattern)
	}
	return groups
}

func TestReadmesCommandsRun(t *testing.T) {
	needs.Program(t, "git")
	m, checkout := newMachine(t.TempDir(), t.Cleanup), t.TempDir()
	run := func(line string) string {
		words := expect.Must(shellquote.Split(line))
		cmd := m.command(t, words[0], words[1:]...)
		cmd.Dir = checkout
		return output(t, cmd)
	}
	for _, line := range []string{
		"init -q -b fix", "-c user.name=a -c user.email=a@example.com commit -q --allow-empty -m fix",
		"remote add origin https://github.com/acme/widget", "config branch.fix.remote origin", "config branch.fix.merge refs/pull/42/head",
	} {
		run("git " + line)
	}
	expect.Equal(t, os.WriteFile(filepath.Join(checkout, "build.log"), []byte("a.cs(1,1): error CS0103: no such name\n"), 0o600), nil)

	for _, line := range found(t, `(?m)^(hlx .*?)(?: +# .*)?$`) {
		if said := run(line); said == "" || strings.HasPrefix(line, "hlx diagnose") && !strings.Contains(said, "FAILED") {
			t.Errorf("%s printed %q", line, said)
		}
	}
}

func TestReadmesDiagnosisIsTheDemos(t *testing.T) {
	if testing.Short() {
		t.Skip("builds the demo")
	}
	demo := exec.CommandContext(t.Context(), "go", strings.Fields(found(t, `(?m)^go (run \S+)`)[0])...)
	demo.Dir = root
	said := output(t, demo)
	for line := range strings.SplitSeq(found(t, "(?s)```text\n(.*?)```")[0], "\n") {
		expect.Has(t, said, strings.TrimSuffix(line, " …"))
	}
}

func TestReadmesClientSettingsStartTheServer(t *testing.T) {
	m, commands := newMachine(t.TempDir(), t.Cleanup), found(t, "mcp add hlx -- ([^`]+)")
	for _, text := range found(t, "`({.*?})`") {
		var settings map[string]map[string]struct {
			Command json.RawMessage // a program, or a list of it and its arguments
			Args    []string
		}
		expect.Equal(t, json.Unmarshal([]byte(text), &settings), nil)
		for _, servers := range settings {
			words := regexp.MustCompile(`[\w-][\w,-]*`).FindAllString(string(servers["hlx"].Command), -1)
			commands = append(commands, strings.Join(append(words, servers["hlx"].Args...), " "))
		}
	}
	for _, command := range commands {
		words := strings.Fields(command)
		session := expect.Must(mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: m.command(t, words[0], words[1:]...)}, nil))
		expect.Has(t, session.InitializeResult().Instructions, "ci_diagnose")
		if tools := expect.Must(session.ListTools(t.Context(), nil)).Tools; len(tools) >= 40 {
			t.Errorf("%s offers %d tools, and some clients stop at 40", command, len(tools))
		}
		session.Close()
	}
}

func TestLinksInTheDocsLeadSomewhere(t *testing.T) {
	link, heading := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`), regexp.MustCompile(`(?m)^#+ (.*)`)
	anchorOf := strings.NewReplacer(" ", "-", "'", "", "`", "", ",", "", ".", "").Replace
	for _, page := range append(expect.Must(filepath.Glob(filepath.Join(root, "docs", "*.md"))), filepath.Join(root, "README.md")) {
		for _, match := range link.FindAllStringSubmatch(expect.Content(page), -1) {
			target := page
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(page), match[1])
			}
			_, err := os.Stat(target)
			leads := err == nil && match[2] == ""
			if err == nil && !leads {
				for _, title := range heading.FindAllStringSubmatch(expect.Content(target), -1) {
					leads = leads || anchorOf(strings.ToLower(title[1])) == match[2]
				}
			}
			if !leads {
				t.Errorf("%s: %s leads nowhere", page, match[0])
			}
		}
	}
}
