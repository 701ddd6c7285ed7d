package diagnose_test

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/hlx-ci/hlx/diagnose"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
)

const (
	exitedWithOne = "##[error]Process completed with exit code 1.\n"
	// A passed step may print what looks like a failure.
	survivedError = "--- FAIL: TestProbe (0.00s)\n    probe_test.go:9: no cache\nFAIL\n"

	setUpStep    = "Current runner version: '2.330.0'\n"
	probeStep    = "##[group]Run ./probe\n./probe\n##[endgroup]\n" + survivedError
	makeStep     = "##[group]Run make\nmake\n##[endgroup]\n" + compileError + exitedWithOne
	completeStep = "Cleaning up orphan processes\n"
)

// runnerLog gives each line a label and a time, and the first a byte order mark.
func runnerLog(label string, steps ...string) (log string) {
	mark := "\uFEFF"
	for line := range strings.Lines(strings.Join(steps, "")) {
		log += label + mark + "2026-03-04T10:00:00.1234567Z " + line
		mark = ""
	}
	return log
}

func TestRunViewIsSplitByJob(t *testing.T) {
	const both = "BuildFailure 2 ci / build (linux),ci / build (mac)"
	unknownSteps := runnerLog("ci / build (linux)\tUNKNOWN STEP\t", setUpStep, probeStep, makeStep, completeStep) +
		runnerLog("docs\tUNKNOWN STEP\t", setUpStep, probeStep, completeStep) +
		runnerLog("ci / build (mac)\tUNKNOWN STEP\t", makeStep)
	for name, c := range map[string]struct{ log, want, scope string }{
		"unknown steps":   {unknownSteps, both, "in 2 of 3 jobs"},
		"CRLF":            {strings.ReplaceAll(unknownSteps, "\n", "\r\n"), both, "in 2 of 3 jobs"},
		"no-break spaces": {strings.Replace(unknownSteps, " ", "\u00a0", 40), both, "in 2 of 3 jobs"},
		"after a prompt":  {"$ gh run view 7 --log\n\n" + unknownSteps, both, "in 2 of 3 jobs"},
		"failed steps":    {runnerLog("ci / build (linux)\tMake\t", makeStep) + runnerLog("ci / build (mac)\tMake\t", makeStep), both, "in 2 of 2 jobs"},
		"named steps": {runnerLog("a/b\tProbe\t", survivedError) + runnerLog("a/b\tMake\t", compileError, exitedWithOne) + runnerLog("a/b\tUpload\t", "oh\n", exitedWithOne),
			"BuildFailure 1 a/b", "in a/b:"},
		"a message's later lines": {runnerLog("a\tMake\t", "making\n") + "a\tMake\t" + compileError + runnerLog("a\tMake\t", exitedWithOne), "BuildFailure 1 a", "in a:"},
		"no mark":                 {runnerLog("a\tMake\t", compileError), "BuildFailure 1 a", "in a:"},
		"a long step":             {runnerLog("a\tMake\t", strings.Repeat(strings.Repeat("x ", 500)+"\n", 600), makeStep), "BuildFailure 1 a", "in a:"},
		"a table of times":        {"INFO\tmain\t2026-03-04T10:00:00Z starting\n" + compileError, "BuildFailure 1 log", "in log:"},
		"quoted by a job":         {runnerLog("", "looking\n", runnerLog("a\tMake\t", "hello\n"), makeStep), "BuildFailure 1 log", "in log:"},
	} {
		t.Run(name, func(t *testing.T) {
			d := expect.Must(local.DiagnoseReader(t.Context(), "log", iotest.HalfReader(strings.NewReader(c.log)), nil))
			expect.Equal(t, outline(d), []string{c.want})
			expect.Has(t, d.Summary, c.scope)
			expect.Equal(t, d.Causes[0].Evidence, []string{strings.TrimSpace(compileError)})
			expect.Equal(t, d.Gaps, []string{})
		})
	}
}

func TestJobThatStopsUnmarkedLeavesAGap(t *testing.T) {
	d := files{"run.log": runnerLog("lost\tTest\t", survivedError) + runnerLog("build\tMake\t", makeStep)}.diagnosis(t)
	expect.Equal(t, outline(d), []string{"BuildFailure 1 build"})
	expect.Has(t, expect.JSON(d.Gaps), "The log of lost stops")
}

func azureStep(name string, output ...string) string {
	return "##[section]Starting: " + name + "\n" + strings.Join(output, "") + "##[section]Finishing: " + name + "\n"
}

func TestLogArchiveTellsAFailureOnce(t *testing.T) {
	probe, build := azureStep("Probe", survivedError), azureStep("Make", compileError, "##[error]Bash exited with code '1'.\n")
	for service, c := range map[string]struct{ jobs, steps, others files }{
		"GitHub": {
			files{"0_build.txt": runnerLog("", setUpStep, probeStep, makeStep, completeStep), "1_docs.txt": runnerLog("", setUpStep, probeStep, completeStep)},
			files{
				"build/1_Set up job.txt": runnerLog("", setUpStep), "build/2_Probe.txt": runnerLog("", probeStep), "build/3_Make.txt": runnerLog("", makeStep),
				"build/10_Upload.txt": runnerLog("", "nothing there\n", exitedWithOne), "docs/2_Probe.txt": runnerLog("", probeStep), "docs/3_Complete job.txt": runnerLog("", completeStep),
			},
			files{"build/system.txt": runnerLog("", "Evaluating: failure()\nerror: no runner yet\n")},
		},
		"Azure": {
			files{"1_build (1).txt": runnerLog("", azureStep("build", probe, build)), "2_docs.txt": runnerLog("", azureStep("docs", probe))},
			files{"build/3_Probe.txt": runnerLog("", probe), "build/4_Make.txt": runnerLog("", build), "docs/3_Probe.txt": runnerLog("", probe)},
			files{
				"azure-pipelines-expanded.yaml": "- script: |\n" + survivedError, "initializeLog.txt": survivedError,
				"Agent Diagnostic Logs/build.zip": fake.Zip(fake.File{Name: "Worker.log", Content: survivedError}),
			},
		},
	} {
		for shape, parts := range map[string][]files{"whole": {c.jobs, c.steps}, "jobs": {c.jobs}, "steps": {c.steps}} {
			t.Run(service+" "+shape, func(t *testing.T) {
				want := "BuildFailure 1 build"
				if service == "Azure" && shape == "jobs" {
					want += " (1)"
				}
				all, nested := maps.Clone(c.others), files{}
				for _, part := range parts {
					maps.Copy(all, part)
				}
				var entries []fake.File
				for _, name := range slices.Backward(slices.Sorted(maps.Keys(all))) {
					nested["logs_7/"+name] = all[name]
					entries = append(entries, fake.File{Name: name, Content: all[name]})
				}
				zipped := expect.Must(local.DiagnoseReader(t.Context(), "logs_7.zip", strings.NewReader(fake.Zip(entries...)), nil))
				for _, d := range []*diagnose.Diagnosis{all.diagnosis(t), nested.diagnosis(t), zipped} {
					expect.Equal(t, outline(d), []string{want})
					expect.Has(t, d.Summary, "in 1 of 2 jobs")
					expect.Equal(t, d.Gaps, []string{})
				}
			})
		}
	}
}

func TestLogArchiveShapes(t *testing.T) {
	job, step := runnerLog("", setUpStep, makeStep), runnerLog("", makeStep)
	const timeout = "##[error]The job running on agent Pool 3 ran longer than the maximum time of 90 minutes.\n"
	long := strings.Repeat("long ", 15) + "name"
	azure := azureStep("Make", compileError, exitedWithOne)
	for name, c := range map[string]struct {
		files files
		want  []string
	}{
		"a matrix":            {files{"0_test (1).txt": job, "test (1)/2_Make.txt": step, "1_test (2).txt": job}, []string{"BuildFailure 2 test (1),test (2)"}},
		"a job's file twice":  {files{"0_a.txt": job, "-2147483648_a.txt": job}, []string{"BuildFailure 1 a"}},
		"a missing step":      {files{"0_a.txt": job, "a/1_Set up job.txt": runnerLog("", setUpStep)}, []string{"BuildFailure 1 a"}},
		"two runs":            {files{"7/0_a.txt": job, "8/0_a.txt": job}, []string{"BuildFailure 2 7/a,8/a"}},
		"a name that was cut": {files{"1_" + long[:58] + ".txt": azureStep(long, azure), long + "/2_Make.txt": azure}, []string{"BuildFailure 1 " + long}},
		"only the job's word": {files{"1_a.txt": azureStep("a", azure, timeout), "a/2_Make.txt": azure}, []string{"BuildFailure 1 a", "Timeout 1 a"}},
		"a green run":         {files{"0_a.txt": runnerLog("", setUpStep, probeStep, completeStep), "a/2_Probe.txt": runnerLog("", probeStep)}, nil},
		"no runner's logs":    {files{"a/1_make.txt": compileError, "a/system.txt": compileError}, []string{"BuildFailure 2 a/1_make.txt,a/system.txt"}},
		"with its report": {files{"a/2_Test.txt": runnerLog("", failedTest("A.B.Adds", "No"), exitedWithOne), "out/r.xml": xunitReport("A.B.Adds", "No")},
			[]string{"TestFailure 1 out/r.xml"}},
	} {
		t.Run(name, func(t *testing.T) { expect.Equal(t, outline(c.files.diagnosis(t)), c.want) })
	}
}

func TestFolderOfOneJobIsNamedAfterIt(t *testing.T) {
	dir := files{"build/1_Set up job.txt": runnerLog("", setUpStep), "build/2_Make.txt": runnerLog("", makeStep)}.folder(t)
	expect.Equal(t, outline(expect.Must(local.DiagnosePath(t.Context(), dir+"/build", nil))), []string{"BuildFailure 1 build"})
}
