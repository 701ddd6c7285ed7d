package diagnose_test

import (
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/hlx-ci/hlx/cache"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
)

// removeBodies takes the downloaded logs and artifacts out of a cache, and leaves what was made of them.
func removeBodies(t *testing.T, dir string) {
	removed := 0
	err := filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if err == nil && filepath.Ext(path) == ".body" {
			removed++
			return os.Remove(path)
		}
		return err
	})
	if err != nil || removed == 0 {
		t.Fatalf("removed %d bodies: %v", removed, err)
	}
}

func redOnEveryService() pull {
	p := onItem(nativeCrash, 134, nil)
	p.builds = append(p.builds, buildStep(portError))
	p.main = builds(buildStep(portError, "src/Net.cs(1,1): error CS0246: The type 'Socket' could not be found"))
	own := workflow("fix", actionsJob("test", goRed), actionsJob("report", failsWith("Test", "done\n")))
	own.Artifacts = uploads{upload("report-results", 0, [3]string{"acme/pool", "TestPool", "pool is closed"})}
	p.runs, p.otherRuns = workflows(own), workflows(workflow("main", actionsJob("test", goRed)))
	return p
}

func TestAFinishedRunIsReadOnce(t *testing.T) {
	p, dir := redOnEveryService(), t.TempDir()
	p.cache = expect.Must(cache.Open(&cache.Options{Dir: dir}))
	defer p.cache.Close()
	s := p.serve(t)
	first := s.diagnose(t)
	expect.Has(t, expect.JSON(first), "AccessViolation", "CS0103", "TestDial", "TestPool", noGaps)
	s.requests()

	removeBodies(t, dir)
	expect.Equal(t, s.diagnose(t), first)
	expect.Equal(t, len(s.requests()), 0)
}

func TestCachedFindingsDoNotHideANewKnownIssue(t *testing.T) {
	for name, p := range map[string]pull{
		"Actions": {runs: workflows(workflow("fix", actionsJob("build", failsWith("Build", compileError))))},
		"Azure":   {builds: builds(buildStep(portError))},
	} {
		t.Run(name, func(t *testing.T) {
			p.cache = openCache(t)
			s := p.serve(t)
			undo := s.github.Intercept("/issues", fake.Status(http.StatusForbidden))
			expect.Equal(t, verdicts(s.diagnose(t)), are(openBuild))
			undo()
			p.issues = rule(`"ErrorMessage": "The name 'port' does not"`)
			s.become(p)
			expect.Equal(t, verdicts(s.diagnose(t)), are("known-issue BuildFailure"))
		})
	}
}

func TestAReadingThatMissedALogIsNotKept(t *testing.T) {
	p := redOnEveryService()
	want := p.serve(t).diagnose(t)
	for _, route := range []string{"/logs", "/logs/101", "/zip"} {
		p.cache = openCache(t)
		s := p.serve(t)
		undo := s.intercept(route, fake.Status(http.StatusNotFound))
		expect.Lacks(t, expect.JSON(s.diagnose(t)), noGaps)
		undo()
		again := s.diagnose(t)
		expect.Equal(t, outline(again), outline(want))
		expect.Has(t, expect.JSON(again), noGaps)
	}
}

func TestAnnotationsThatComeLateAreRead(t *testing.T) {
	slow := cancelledJob("slow", "The job has exceeded the maximum execution time of 30m0s", fake.ActionsStep{Name: "Test", Conclusion: "cancelled"})
	s := pull{runs: workflows(fake.WorkflowRun{Branch: "fix", Conclusion: "cancelled", Jobs: actionsJobs{slow}}), cache: openCache(t)}.serve(t)
	undo := s.intercept("/annotations", fake.Status(http.StatusNotFound))
	expect.Equal(t, verdicts(s.diagnose(t)), nil)
	undo()
	expect.Equal(t, verdicts(s.diagnose(t)), are("unexplained Timeout"))
}
