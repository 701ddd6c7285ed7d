package diagnose_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hlx-ci/hlx/diagnose"
	"github.com/hlx-ci/hlx/ghactions"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
)

func diagnoseText(t *testing.T, name, text string, budget int) *diagnose.Diagnosis {
	client := newClient(t, diagnose.Options{})
	return expect.Must(client.DiagnoseReader(t.Context(), name, strings.NewReader(text), &diagnose.DiagnoseOptions{Budget: budget}))
}

// The runners that internal/rerun does not run for real, and the forms in which none may be guessed.
func TestRerunKnowsTheRunner(t *testing.T) {
	junit := func(suite, class, name, stack string) string {
		return fmt.Sprintf(`<testsuite %s><testcase classname=%q name=%q><failure message="no">%s</failure></testcase></testsuite>`, suite, class, name, stack)
	}
	const (
		surefire = `xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:noNamespaceSchemaLocation="https://maven.apache.org/surefire/maven-surefire-plugin/xsd/surefire-test-report.xsd"`
		maven    = "mvn test '-Dtest=w.DialTest#retries' -Dsurefire.failIfNoSpecifiedTests=false"
		dotnet   = "dotnet test --filter FullyQualifiedName=W.Dial.Retries"
		gtest    = "    Start 1: %[1]s\n1/1 Test #1: %[1]s ......***Failed    0.01 sec\n[ RUN      ] Dial.Retries\nd.cc:4: Failure\nno\n[  FAILED  ] Dial.Retries (0 ms)\n"
	)
	for name, c := range map[string][2]string{
		"gotestsum":        {"=== FAIL: dial TestA (0.01s)\n    a_test.go:4: no\n\nDONE 1 tests, 1 failure\n", "go test -count=1 -run '^TestA$' ./dial"},
		"go, a panic":      {"--- FAIL: TestA (0.00s)\npanic: no [recovered]\n\ngoroutine 7 [running]:\nm.TestA()\n\t/a_test.go:4 +0x1\nFAIL\tm\t0.1s\n", "go test -count=1 -run '^TestA$' m"},
		"go, no package":   {goFailure, ""},
		"go, in JUnit":     {junit("", "example.com/w/dial", "TestA", ""), "go test -count=1 -run '^TestA$' example.com/w/dial"},
		"maven":            {"[ERROR] w.DialTest.retries -- Time elapsed: 0.02 s <<< FAILURE!\njava.lang.AssertionError: no\n", maven},
		"maven's report":   {junit(surefire, "w.DialTest", "retries", ""), maven},
		"anyone's report":  {junit("", "w.DialTest", "retries", "at w.DialTest.retries(DialTest.java:4)"), ""},
		"gradle":           {"> Task :app:test\n\nDialTest > retries() FAILED\n    java.lang.AssertionError at DialTest.java:14\n", "./gradlew :app:test --tests DialTest.retries"},
		"vstest":           {"  Failed W.Dial.Retries [12 ms]\n  Error Message:\n   no\n", dotnet},
		"xunit's report":   {`<assemblies><assembly><collection><test name="W.Dial.Retries" result="Fail"/></collection></assembly></assemblies>`, dotnet},
		"a stack of .NET":  {junit("", "W.Dial", "Retries", "   at W.Dial.Retries() in /src/Dial.cs:line 4"), dotnet},
		"nextest":          {"        FAIL [   0.061s] widget dial::retries\n", "cargo test -p widget --lib -- --exact dial::retries"},
		"cargo, no target": {"test dial::retries ... FAILED\n", ""},
		"vitest, a suite":  {"⎯⎯⎯⎯ Failed Suites 1 ⎯⎯⎯⎯\n\n FAIL  a.test.ts > dial\nError: no\n", ""},
		"ctest, one case":  {fmt.Sprintf(gtest, "Dial.Retries"), `ctest --output-on-failure --no-tests=error -R '^Dial\.Retries$'`},
		"ctest, a program": {fmt.Sprintf(gtest, "all_tests"), ""},
		"respaced":         {junit(`name="x"`, "a.test.js", "two  spaces", " ❯ a.test.js:1:2"), ""},
		"masked":           {"FAILED a.py::test_b[ghp_" + strings.Repeat("a1B2", 9) + "] - no\n", ""},
	} {
		if d := diagnoseText(t, "input", c[0], 0); len(d.Causes) != 1 || d.Causes[0].Rerun != c[1] {
			t.Errorf("%s: want %q in\n%s", name, c[1], d.Text(nil))
		}
	}
}

func TestRerunKnowsGradlesFolder(t *testing.T) {
	const report = `<testsuite><testcase classname="w.DialTest" name="retries()"><failure message="no"/></testcase></testsuite>`
	d := diagnoseText(t, "build/test-results/test/TEST-w.DialTest.xml", report, 0)
	expect.Equal(t, d.Causes[0].Rerun, "./gradlew test --tests w.DialTest.retries")
}

func TestRerunIsWholeOrAbsent(t *testing.T) {
	log, want := "", "pytest"
	for i := range 40 {
		test := fmt.Sprintf("tests/test_dial.py::test_%d", i)
		log, want = log+"FAILED "+test+" - no link\n", want+" "+test
	}
	seen := map[string]bool{}
	for budget := 600; budget < 4000; budget += 100 {
		d := diagnoseText(t, "log", log, budget)
		command := d.Causes[0].Rerun
		seen[command] = true
		for _, form := range []string{d.Text(&diagnose.TextOptions{Width: 60}), d.Markdown()} {
			expect.Equal(t, strings.Contains(form, want), command != "")
		}
	}
	expect.Equal(t, seen, map[string]bool{"": true, want: true})
}

func TestNextRerunsTheJobsOfARunThatHasEnded(t *testing.T) {
	const command = "gh run rerun 41000000001 --failed -R acme/widget"
	lost := fake.ActionsJob{Name: "arm", Conclusion: "failure", LogStatus: 404, Annotations: []fake.Annotation{{Message: "The self-hosted runner: r-12 lost communication with the server."}}}
	for name, c := range map[string]struct {
		jobs       []fake.ActionsJob
		conclusion string
		want       bool
	}{
		"infrastructure": {[]fake.ActionsJob{lost}, "failure", true},
		"unexplained":    {[]fake.ActionsJob{actionsJob("test", failsWith("Test", goFailure))}, "failure", false},
		"still running":  {[]fake.ActionsJob{lost, {Name: "slow", Conclusion: "running"}}, "", false},
	} {
		t.Run(name, func(t *testing.T) {
			client, _ := onGitHub(t, ghactions.Options{}, false, fake.WorkflowRun{Jobs: c.jobs, Conclusion: c.conclusion})
			d := expect.Must(client.Diagnose(t.Context(), runURL, nil))
			expect.Equal(t, strings.HasSuffix(d.Causes[0].Next, command), c.want)
			expect.Equal(t, strings.Contains(d.Text(&diagnose.TextOptions{Width: 40}), command+"\n"), c.want)
			expect.Equal(t, strings.Contains(d.Markdown(), "`"+command+"`"), c.want)
		})
	}
}
