package cli_test

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/hlx-ci/hlx/internal/cli"
	"github.com/hlx-ci/hlx/internal/fake"
)

var update = flag.Bool("update", false, "rewrite the expected output in the scripts")

// TestMain puts an hlx, an hlx-mcp and an mstro on the PATH that are this test binary.
func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){
		"hlx":     func() { os.Exit(cli.Main("hlx", os.Args[1:])) },
		"hlx-mcp": func() { os.Exit(cli.Main("hlx-mcp", os.Args[1:])) },
		"mstro":   func() { os.Exit(cli.Main("mstro", os.Args[1:])) },
	})
}

// machine is the sample services, and an environment that knows only them.
type machine struct {
	helix   *fake.Helix
	azdo    *fake.AzDO
	github  *fake.GitHub
	maestro *fake.Maestro
	env     []string
}

func newMachine(home string, cleanup func(func())) *machine {
	m := &machine{helix: fake.NewHelix(fake.SampleJobs()...), azdo: fake.NewAzDO(fake.SampleBuilds()...), github: fake.NewGitHub(fake.SampleRepos()...)}
	m.github.Put(fake.SampleWeek(fake.WeekOnActions, time.Now()).OnActions())
	cleanup(m.helix.Close)
	cleanup(m.azdo.Close)
	cleanup(m.github.Close)
	m.maestro = fake.NewMaestro(fake.SampleFlows())
	cleanup(m.maestro.Close)
	// A build from the future has no age, and so the same one at every look.
	aka, entra := fake.NewAka(time.Now().Add(time.Hour)), fake.NewEntra()
	cleanup(aka.Close)
	cleanup(entra.Close)
	m.env = []string{
		"PATH=" + os.Getenv("PATH"), "SYSTEMROOT=" + os.Getenv("SYSTEMROOT"), "GORACE=atexit_sleep_ms=0",
		"HOME=" + home, "TMPDIR=" + home, "TMP=" + home, "GIT_CONFIG_NOSYSTEM=1",
		"HLX_CACHE_DIR=" + filepath.Join(home, "cache"), "HLX_STORAGE_ORIGINS=" + strings.Join([]string{m.helix.StorageURL, m.azdo.StorageURL, m.github.StorageURL, aka.StorageURL}, ","),
		"HLX_AZDO_URL=" + m.azdo.URL, "HLX_AZDO_TESTS_URL=" + m.azdo.TestsURL,
		"GITHUB_API_URL=" + m.github.URL, "HLX_HELIX_URL=" + m.helix.URL,
		"HLX_MAESTRO_URL=" + m.maestro.URL, "HLX_AKA_URL=" + aka.URL, "AZURE_AUTHORITY_HOST=" + entra.URL,
		"AZDO_TOKEN=good-token", "GITHUB_TOKEN=good-token", "MAESTRO_BAR_TOKEN=good-token", // or the machine's own az and gh would be asked
	}
	return m
}

func (m *machine) command(t *testing.T, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Env = m.env
	return cmd
}

// output runs a command that has to succeed.
func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var stderr strings.Builder
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		t.Errorf("%v: %v: %s", cmd.Args, err, &stderr)
	}
	return string(stdout)
}

// portless replaces the addresses that differ from run to run.
func (m *machine) portless(text string) string {
	return strings.NewReplacer(m.azdo.URL, "https://azdo.example", m.helix.URL, "https://helix.example", m.helix.StorageURL, "https://storage.example").Replace(text)
}

func TestScripts(t *testing.T) {
	type key struct{}
	testscript.Run(t, testscript.Params{
		Dir: filepath.Join("testdata", "script"), UpdateScripts: *update, RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			m := newMachine(env.WorkDir, env.Defer)
			env.Values[key{}] = m
			env.Vars = append(append(env.Vars, m.env...), "JOB="+fake.SampleJob, "GREEN="+fake.SampleGreenJob)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// hlx-exit CODE ARGS... runs hlx and wants that exit code.
			"hlx-exit": func(ts *testscript.TestScript, _ bool, args []string) {
				code := 0
				if err := ts.Exec("hlx", args[1:]...); err != nil {
					code = err.(*exec.ExitError).ExitCode()
				}
				if strconv.Itoa(code) != args[0] {
					ts.Fatalf("exit code %d", code)
				}
			},
			// shown ARGS... runs hlx and adds its output to the file "shown".
			"shown": func(ts *testscript.TestScript, _ bool, args []string) {
				ts.Check(ts.Exec("hlx", args...))
				before, _ := os.ReadFile(ts.MkAbs("shown"))
				text := ts.Value(key{}).(*machine).portless("$ hlx " + strings.Join(args, " ") + "\n" + ts.ReadFile("stdout"))
				ts.Check(os.WriteFile(ts.MkAbs("shown"), append(before, text...), 0o600))
			},
			// requested wants some request since the last time it was asked.
			"requested": func(ts *testscript.TestScript, negated bool, _ []string) {
				m := ts.Value(key{}).(*machine)
				if requests := slices.Concat(m.helix.Requests(), m.azdo.Requests(), m.github.Requests(), m.maestro.Requests()); (len(requests) == 0) != negated {
					ts.Fatalf("%d requests", len(requests))
				}
			},
		},
	})
}
