// Command hlx-demo is the real hlx against sample services on loopback, with a
// throwaway cache. With no arguments it diagnoses the sample pull request.
package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/hlx-ci/hlx/internal/cli"
	"github.com/hlx-ci/hlx/internal/config"
	"github.com/hlx-ci/hlx/internal/fake"
)

func main() {
	os.Exit(run(os.Args[1:]))
}

func run(args []string) int {
	if slices.ContainsFunc(args, changesSignIn) {
		fmt.Fprintln(os.Stderr, "hlx-demo: the sample needs no sign-in, and leaves yours alone; use hlx for that")
		return 2
	}
	cacheDir, err := os.MkdirTemp("", "hlx-demo-")
	if err != nil {
		fmt.Fprintln(os.Stderr, "hlx-demo:", err)
		return 1
	}
	defer os.RemoveAll(cacheDir)
	gadget := fake.SampleWeek(fake.WeekOnActions, time.Now()).OnActions()
	week := fake.SampleWeek(fake.WeekOnPipelines, time.Now())
	gizmo, builds, jobs := week.OnPipelines(true)
	helix := fake.NewHelix(append(jobs, fake.SampleJobs()...)...)
	defer helix.Close()
	azdo := fake.NewAzDO(append(builds, fake.SampleBuilds()...)...)
	defer azdo.Close()
	azdo.Behave(fake.Quirks{FullPages: true})
	github := fake.NewGitHub(append(fake.SampleRepos(), gadget, gizmo)...)
	defer github.Close()
	maestro := fake.NewMaestro(fake.SampleFlows())
	defer maestro.Close()
	aka := fake.NewAka(time.Now().Add(-7 * time.Hour))
	defer aka.Close()
	config.Sample{
		HelixURL: helix.URL, HelixStorageURL: helix.StorageURL, AzDOURL: azdo.URL, AzDOTestsURL: azdo.TestsURL, GitHubURL: github.URL,
		MaestroURL: maestro.URL, AkaURL: aka.URL, AkaStorageURL: aka.StorageURL, CacheDir: cacheDir,
	}.Use()

	fmt.Fprintf(os.Stderr, "This is sample data, served on this machine.\n\n")
	if isTriageWithoutTarget(args) {
		defer fmt.Fprintf(os.Stderr, "\nThe sample has the same week on Azure Pipelines with Helix. Try:\n  go run ./cmd/hlx-demo triage %q\n", week.Pipeline())
		return cli.Main("hlx-demo", slices.Insert(args, 1, fake.WeekOnActions))
	}
	if len(args) > 0 {
		return cli.Main("hlx-demo", args)
	}
	const pull = fake.SampleRepo + "#42"
	defer fmt.Fprintf(os.Stderr, "\nEvery command works on the sample. Try:\n"+
		"  go run ./cmd/hlx-demo triage\n"+
		"  go run ./cmd/hlx-demo history Dial.Retries %s\n  go run ./cmd/hlx-demo azdo timeline %d\n  go run ./cmd/hlx-demo status %s\n"+
		"  go run ./cmd/hlx-demo diagnose https://github.com/%s/actions/runs/%d\n"+
		"  go run ./cmd/hlx-demo maestro subscription-health %[4]s\n  go run ./cmd/hlx-demo --help\n",
		pull, fake.SampleBuild, fake.SampleJob, fake.SampleRepo, int64(fake.SampleRun))
	return cli.Main("hlx-demo", []string{"diagnose", pull})
}

// isTriageWithoutTarget takes a target to come first, or else to have a slash, as no flag's value but a branch does.
func isTriageWithoutTarget(args []string) bool {
	for i := 1; i < len(args); i++ {
		isValue := strings.HasSuffix(args[i-1], "-branch")
		if !strings.HasPrefix(args[i], "-") && (i == 1 || strings.Contains(args[i], "/") && !isValue) {
			return false
		}
	}
	return len(args) > 0 && args[0] == "triage"
}

func changesSignIn(arg string) bool {
	return strings.EqualFold(arg, "login") || strings.EqualFold(arg, "logout")
}
