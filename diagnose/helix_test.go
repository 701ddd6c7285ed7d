package diagnose_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/hlx-ci/hlx/diagnose"
	"github.com/hlx-ci/hlx/helix"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
)

const jobID = "11111111-2222-4333-8444-555555555555"

func failedTest(name, message string) string {
	return fmt.Sprintf("    %s [FAIL]\n      %s\n      Stack Trace:\n        /_/src/Tests.cs(12,0): at %[1]s()\n", name, message)
}

func xunitReport(name, message string) string {
	test := `<test name="` + name + `" result="Pass"/>`
	if message != "" {
		test = `<test name="` + name + `" result="Fail"><failure><message>` + message + `</message></failure></test>`
	}
	return `<assemblies><assembly name="a.dll"><collection>` + test + `</collection></assembly></assemblies>`
}

func onHelix(t testing.TB, opts helix.Options, jobs ...fake.Job) (*diagnose.Client, *fake.Helix) {
	server := fake.NewHelix(jobs...)
	t.Cleanup(server.Close)
	opts.BaseURL, opts.StorageOrigins = server.URL, []string{server.StorageURL}
	return newClient(t, diagnose.Options{Helix: expect.Must(helix.New(&opts)), DisableFileSearch: opts.DisableFileSearch}), server
}

// outline is each cause's category, count and places.
func outline(d *diagnose.Diagnosis) []string {
	var lines []string
	for _, cause := range d.Causes {
		var places []string
		for _, place := range cause.Where {
			places = append(places, place.Name)
		}
		lines = append(lines, fmt.Sprintf("%s %d %s", cause.Category, cause.Count, strings.Join(places, ",")))
	}
	return lines
}

func TestFailuresAreGroupedAndInfrastructureComesLast(t *testing.T) {
	client, _ := onHelix(t, helix.Options{}, fake.SampleJobs()...)
	d := expect.Must(client.Diagnose(t.Context(), fake.SampleJob, nil))
	expect.Equal(t, outline(d), []string{
		"TestFailure 3 Widget.Net.Tests,Widget.Net.Tests.Http2,Widget.Net.Tests.Http3",
		"Timeout 1 Widget.IO.Tests",
		"Crash 1 Widget.Interop.Tests",
		"InfrastructureError 1 Widget.Device.Tests",
	})
	expect.Equal(t, d.Status, diagnose.Failed)
	expect.Equal(t, d.Causes[0].Attribution, diagnose.Unexplained)
	expect.Equal(t, d.Causes[3].Attribution, diagnose.Infrastructure)
	expect.Has(t, expect.JSON(d), "4 causes in 6 of 18 work items", "Expected: 3", "Dial.cs:88", `"gaps":[]`, `"knownIssues":[]`)
	expect.Lacks(t, expect.JSON(d), "null")
}

func TestMissingEvidenceNeverReadsAsPassed(t *testing.T) {
	passed := fake.Item{Name: "A"}
	for name, c := range map[string]struct {
		job  fake.Job
		want diagnose.Status
		says string
	}{
		"all passed":              {fake.Job{Items: []fake.Item{passed}}, diagnose.Passed, "exited with 0"},
		"running":                 {fake.Job{Running: true, Items: []fake.Item{passed, {Name: "B", State: "Running"}}}, diagnose.Running, "1 of 2"},
		"running and failed":      {fake.Job{Running: true, Items: []fake.Item{{Name: "A", Exit: 139}, {Name: "B", State: "Waiting"}}}, diagnose.Failed, "Not finished: 1"},
		"list lags":               {fake.Job{Items: []fake.Item{passed}, Unlisted: 4}, diagnose.Unknown, "only 1 of its 5"},
		"cancelled":               {fake.Job{Items: []fake.Item{passed, {Name: "B", State: "Waiting"}}}, diagnose.Unknown, "cancelled"},
		"no items":                {fake.Job{}, diagnose.Unknown, "hlx login"},
		"private":                 {fake.Job{Private: true, Items: []fake.Item{{Name: "A", Exit: 1}}}, diagnose.Unknown, "hlx login"},
		"error of the job":        {fake.Job{Errors: []string{"Queue is unknown"}, Items: []fake.Item{passed}}, diagnose.Failed, "Queue is unknown"},
		"expired console":         {fake.Job{Items: []fake.Item{{Name: "A", Exit: 1, NoConsole: true}}}, diagnose.Failed, "console not read"},
		"failed and said nothing": {fake.Job{Items: []fake.Item{{Name: "A", Exit: 1}}}, diagnose.Failed, `"Unknown"`},
	} {
		t.Run(name, func(t *testing.T) {
			c.job.ID = jobID
			client, _ := onHelix(t, helix.Options{}, c.job)
			d := expect.Must(client.Diagnose(t.Context(), jobID, nil))
			expect.Equal(t, d.Status, c.want)
			expect.Has(t, expect.JSON(d), c.says)
		})
	}
}

func TestWorkItemIsReadWhateverItsExitCode(t *testing.T) {
	const failure = "Assert.True() Failure"
	client, server := onHelix(t, helix.Options{}, fake.Job{ID: jobID, Items: []fake.Item{
		{Name: "Console", Console: fake.Console(jobID, "Console", failedTest("A.B.Adds", failure), 0)},
		{Name: "Report", Files: []fake.File{{Name: "testResults.xml", Content: xunitReport("A.B.Adds", failure)}}},
		{Name: "Cut", Files: []fake.File{{Name: "testResults.xml", Content: "<assemblies><assembly>"}}},
		{Name: "Noisy", Console: "Unhandled exception. System.Exception: expected by the test\n"},
	}})
	for item, want := range map[string]diagnose.Status{"Console": diagnose.Failed, "Report": diagnose.Failed, "Cut": diagnose.Unknown, "Noisy": diagnose.Passed} {
		d := expect.Must(client.Diagnose(t.Context(), "https://helix.dot.net/api/jobs/"+jobID+"/workitems/"+item+"/console#L3", nil))
		if d.Status != want {
			t.Errorf("%s is %s, want %s", item, d.Status, want)
		}
	}
	d := expect.Must(client.Diagnose(t.Context(), server.StorageURL+"/"+jobID+"/Console/1/console.9f8e7d6c.log?helixlogtype=result", nil))
	expect.Has(t, d.Summary, "although it exited with 0")
}

func TestCrashAfterEveryTestPassed(t *testing.T) {
	client, _ := onHelix(t, helix.Options{}, fake.Job{ID: jobID, Items: []fake.Item{
		{Name: "A", Exit: 139, Console: "Finished: A\n", Files: []fake.File{{Name: "testResults.xml", Content: xunitReport("A.B.Adds", "")}}},
	}})
	d := expect.Must(client.Diagnose(t.Context(), jobID, nil))
	expect.Equal(t, outline(d), []string{"Crash 1 A"})
	expect.Has(t, expect.JSON(d), "SIGSEGV", "failed afterwards")
}

func TestFloodOfFailedTestsDoesNotHideACrash(t *testing.T) {
	var flood strings.Builder
	for i := range 60 {
		flood.WriteString(failedTest("A.B.Case"+strings.Repeat("x", i), "No "+strings.Repeat("x", i)))
	}
	client, _ := onHelix(t, helix.Options{}, fake.Job{ID: jobID, Items: []fake.Item{{Name: "A", Exit: 1, Console: flood.String()}, {Name: "Z", Exit: 139, Console: "Starting\n"}}})
	d := expect.Must(client.Diagnose(t.Context(), jobID, &diagnose.DiagnoseOptions{Budget: 2048}))
	expect.Equal(t, outline(d)[:2], []string{"TestFailure 1 A", "Crash 1 Z"})
	expect.Equal(t, []int{len(d.Causes) + d.Omitted, len(d.Gaps)}, []int{61, 0})
}

func TestOutageOfStorageIsAGap(t *testing.T) {
	var items []fake.Item
	for i := range 30 {
		items = append(items, fake.Item{Name: fmt.Sprint("Item", i), Exit: 134})
	}
	client, server := onHelix(t, helix.Options{}, fake.Job{ID: jobID, Items: items})
	server.Intercept(".log", fake.Status(http.StatusServiceUnavailable))
	d := expect.Must(client.Diagnose(t.Context(), jobID, nil))
	expect.Equal(t, d.Causes[0].Count, 30)
	expect.Has(t, expect.JSON(d.Gaps), "503", "25 more gaps")
}

func TestDisableFileSearchReadsNothing(t *testing.T) {
	client, server := onHelix(t, helix.Options{DisableFileSearch: true}, fake.SampleJobs()...)
	d := expect.Must(client.Diagnose(t.Context(), fake.SampleJob, nil))
	expect.Equal(t, d.Status, diagnose.Failed)
	expect.Has(t, expect.JSON(d.Gaps), "HLX_DISABLE_FILE_SEARCH")
	for _, request := range server.Requests() {
		if request.Storage || strings.HasSuffix(request.Path, "/console") {
			t.Errorf("%s was read", request.Path)
		}
	}
	d = expect.Must(client.DiagnoseReader(t.Context(), "log", strings.NewReader(failedTest("A.B.Adds", "no")), nil))
	expect.Equal(t, d.Status, diagnose.Unknown)
	expect.Has(t, expect.JSON(d.Gaps), "HLX_DISABLE_FILE_SEARCH")
}

func TestTargets(t *testing.T) {
	client, _ := onHelix(t, helix.Options{}, fake.Job{ID: jobID, Items: []fake.Item{{Name: "A"}}})
	expect.Equal(t, expect.Must(client.Diagnose(t.Context(), " HELIX:"+jobID+"\r\n", nil)).Status, diagnose.Passed)
	for target, kind := range map[string]error{
		"": diagnose.ErrInvalidInput, "acme/widget": diagnose.ErrInvalidInput, "helix_test.go": diagnose.ErrInvalidInput,
		fake.SampleJob: diagnose.ErrNotFound,
	} {
		_, err := client.Diagnose(t.Context(), target, nil)
		expect.Error(t, err, kind)
	}
	_, err := client.Diagnose(t.Context(), jobID, &diagnose.DiagnoseOptions{Budget: 10})
	expect.Error(t, err, diagnose.ErrInvalidInput, "at least 256")
}
