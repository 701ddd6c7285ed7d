// Package action_test runs action.yml under act, with the real gh, against a fake GitHub.
package action_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/hlx-ci/hlx/internal/cli"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
	"github.com/hlx-ci/hlx/internal/needs"
)

var root = expect.Must(filepath.Abs(filepath.Join("..", "..")))

// TestMain puts an hlx on the PATH that is this test binary.
func TestMain(m *testing.M) {
	testscript.Main(offline{m}, map[string]func(){"hlx": func() { os.Exit(cli.Main("hlx", os.Args[1:])) }})
}

// runner is a machine for act, which knows only the fake.
type runner struct {
	t      *testing.T
	github *fake.GitHub
	env    []string // of the job
}

func newRunner(t *testing.T, repo fake.Repo) *runner {
	if testing.Short() || runtime.GOOS == "windows" {
		t.Skip("runs act, with a shell")
	}
	for _, program := range []string{"act", "gh", "jq", "bash"} {
		needs.Program(t, program)
	}
	t.Parallel()
	r := &runner{t: t, github: fake.NewGitHub(repo)}
	t.Cleanup(r.github.Close)
	r.env = []string{"GITHUB_API_URL=" + r.github.URL, "HLX_STORAGE_ORIGINS=" + r.github.StorageURL, "GITHUB_REPOSITORY=" + repo.Name}
	for _, base := range strings.Fields("HLX_HELIX_URL HLX_AZDO_URL HLX_AZDO_TESTS_URL HLX_MAESTRO_URL HLX_AKA_URL AZURE_AUTHORITY_HOST") {
		r.env = append(r.env, base+"=http://127.0.0.1:9")
	}
	return r
}

// job is one use of the action.
type job struct {
	event, payload string
	with           string // the inputs, as the inside of a YAML mapping
	workflow       string // by default CI
	token          string
	path           string // by default the test's own
	env            []string
}

// outcome is what the runner and GitHub saw of a job.
type outcome struct {
	failed           bool
	blocked, summary string
	commands         string   // that the runner obeyed, one on each line
	writes           []string // the method, and the path in the repository
}

const workflow = `name: %s
on: %s
jobs:
  hlx:
    runs-on: ubuntu-latest
    steps:
      - run: ln -s "$CHECKOUT" hlx
      - uses: ./hlx
        id: hlx
        with: {%s}
      - if: always()
        run: printf %%s "$BLOCKED" >"$HOME/blocked"
        env:
          BLOCKED: ${{ steps.hlx.outputs.blocked }}
`

func (r *runner) run(j job) (o outcome) {
	r.t.Helper()
	// go test runs a test again only if a file that it read has changed.
	expect.Content(filepath.Join(root, "action.yml"))
	expect.Content("run.sh")

	home := r.t.TempDir()
	for name, text := range map[string]string{"ci.yml": fmt.Sprintf(workflow, cmp.Or(j.workflow, "CI"), j.event, j.with), "event.json": j.payload} {
		expect.Equal(r.t, os.WriteFile(filepath.Join(home, name), []byte(text), 0o600), nil)
	}
	act := exec.CommandContext(r.t.Context(), "act", j.event, "--json", "-W", "ci.yml", "-e", "event.json", "-P", "ubuntu-latest=-self-hosted",
		"--no-cache-server", "--cache-server-addr", "127.0.0.1", "--artifact-server-addr", "127.0.0.1", "--container-daemon-socket", "-",
		"--action-offline-mode", "-s", "GITHUB_TOKEN="+cmp.Or(j.token, "good-token"), "--env", "CHECKOUT="+root)
	for _, variable := range append(r.env, j.env...) {
		act.Args = append(act.Args, "--env", variable)
	}
	act.Dir = home
	act.Env = []string{
		"PATH=" + cmp.Or(j.path, os.Getenv("PATH")), "HOME=" + home, "TMPDIR=" + home,
		"ACT_DISABLE_VERSION_CHECK=1", "DOCKER_HOST=tcp://127.0.0.1:9", "GH_NO_UPDATE_NOTIFIER=1", "GH_TELEMETRY=false",
	}
	log, err := act.CombinedOutput()
	_, o.failed = errors.AsType[*exec.ExitError](err)
	blocked, err := os.ReadFile(filepath.Join(home, "blocked"))
	if err != nil {
		r.t.Fatalf("the job did not reach its last step: %s", log)
	}
	o.blocked = string(blocked)
	for line := range strings.Lines(string(log)) {
		var entry struct {
			Command, Content, Raw, Msg string
			Printed                    bool `json:"raw_output"`
		}
		if json.Unmarshal([]byte(line), &entry) != nil || entry.Printed {
			r.t.Log(strings.TrimSpace(cmp.Or(entry.Msg, line)))
		}
		switch entry.Command {
		case "summary":
			o.summary = entry.Content // act gives it twice
		case "", "set-output":
		default:
			o.commands += entry.Raw
			r.t.Log(entry.Msg)
		}
	}
	for _, request := range r.github.Requests() {
		if request.Method != http.MethodGet {
			o.writes = append(o.writes, request.Method+" "+strings.TrimPrefix(request.Path, "/api/v3/repos/acme/widget/"))
		}
	}
	return o
}
