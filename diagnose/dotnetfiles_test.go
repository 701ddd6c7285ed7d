package diagnose_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hlx-ci/hlx/cache"
	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/diagnose"
	"github.com/hlx-ci/hlx/helix"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
	"github.com/hlx-ci/hlx/internal/lists"
)

var (
	noPort      = fake.BuildError{Message: "The name 'port' does not exist in the current context", Code: "CS0103", File: "src/Dial.cs", Line: 7, Column: 3, Project: "src/Widget.csproj"}
	failedBuild = fake.FailedBuild(noPort)
	oldBinlog   = fake.Gzip("\x10\x00\x00\x00\x18\x1cerror CS0001: not to be shown")
)

const segfault = "./run.sh: line 9:  41 Segmentation fault      (core dumped) ./widget\n"

func crashIn(method string) string {
	return fake.Crash{Type: "0x20000000", Frames: []string{method + "(Int32)", "A.Main()"}}.Report()
}

func titlesOf(d *diagnose.Diagnosis) []string {
	return lists.Map(d.Causes, func(c diagnose.Cause) string { return c.Title })
}

func TestDotnetFilesAreKnownByContentAndTellAFailureOnce(t *testing.T) {
	database := "SQLite format 3\x00\x10\x00\x01\x01" + strings.Repeat(compileError, 100)
	run := files{
		"build/console.log":            compileError,
		"build/log/artifact":           failedBuild,
		"native/console.log":           segfault,
		"native/report.json":           crashIn("A.Zip.Read"),
		"managed/console.log":          nativeCrash,
		"managed/c.1.crashreport.json": fake.Crash{Exception: "System.AccessViolationException", Frames: []string{"A.Native.Copy()"}}.Report(),
		"old.binlog":                   oldBinlog,
		"state.db.gz":                  fake.Gzip(database),
		"trace.gz":                     fake.Gzip(strings.Repeat("\x12\x61"+compileError, 100)),
	}
	var zipped bytes.Buffer
	archive := zip.NewWriter(&zipped)
	if err := archive.AddFS(run.fs()); err != nil || archive.Close() != nil {
		t.Fatal(err)
	}
	for _, d := range []*diagnose.Diagnosis{run.diagnosis(t), expect.Must(local.DiagnoseReader(t.Context(), "run.zip", &zipped, nil))} {
		expect.Equal(t, outline(d), []string{"BuildFailure 1 build/log/artifact", "Crash 1 native/report.json", "Crash 1 managed/console.log"})
		expect.Has(t, expect.JSON(d), "project Widget.csproj, target CoreCompile, task Csc", "SIGSEGV in A.Zip.Read")
		expect.Equal(t, len(d.Gaps), 2)
		expect.Has(t, expect.JSON(d.Gaps), "old.binlog could not be read", "17.10", "2 binary files (state.db.gz")
	}
	_, err := local.DiagnoseReader(t.Context(), "state", strings.NewReader(fake.Gzip(database)), nil)
	expect.Error(t, err, classify.ErrBinary, "holds a binary file")
}

func TestABinlogAndAConsoleOfAnotherRunGiveOneCause(t *testing.T) {
	d := files{"linux/console.log": compileError, "windows/msbuild.binlog": failedBuild}.diagnosis(t)
	expect.Equal(t, outline(d), []string{"BuildFailure 2 windows/msbuild.binlog,linux/console.log"})
}

func TestAnErrorThatNoRuleKnowsIsOneCauseBesideItsConsole(t *testing.T) {
	for console, e := range map[string]fake.BuildError{
		"W.csproj : error my-rule/7: Use the pool":                              {Message: "Use the pool", Code: "my-rule/7", File: "W.csproj"},
		"oops\nW.csproj : error MSB3073: The command \"x\" exited with code 3.": {Message: `The command "x" exited with code 3.`, Code: "MSB3073", File: "W.csproj"},
	} {
		d := files{"console.log": console + "\n\nBuild FAILED.\n", "msbuild.binlog": fake.FailedBuild(e)}.diagnosis(t)
		expect.Equal(t, len(d.Causes), 1)
		expect.Has(t, expect.JSON(d), e.Code)
	}
}

func TestABinlogThatIsCutShortKeepsItsErrors(t *testing.T) {
	cut := failedBuild[:len(failedBuild)-16]
	for _, content := range []string{cut, fake.Gzip(cut)} {
		d := expect.Must(local.DiagnoseReader(t.Context(), "in", strings.NewReader(content), nil))
		expect.Equal(t, outline(d), []string{"BuildFailure 1 in"})
		expect.Has(t, expect.JSON(d.Gaps), "Only part of in was read: the binlog is cut short")
	}
	_, err := local.DiagnosePath(t.Context(), files{"msbuild.binlog": ""}.folder(t), nil)
	expect.Has(t, fmt.Sprint(err), "the binlog is cut short")
}

func TestOnlyAWholeBinlogSaysThatItsBuildPassed(t *testing.T) {
	green := fake.NewBinlog(26, 18)
	green.Finish(true)
	whole, cut := fake.Gzip(green.String()), fake.Gzip(green.String()[:green.Len()-1])
	expect.Equal(t, files{"a.binlog": whole}.diagnosis(t).Status, diagnose.Passed)
	expect.Equal(t, files{"a.binlog": whole, "b.binlog": cut}.diagnosis(t).Status, diagnose.Unknown)
	expect.Equal(t, files{"a.binlog": whole, "test.log": "started\n"}.diagnosis(t).Status, diagnose.Unknown)
	expect.Equal(t, files{"a.binlog": fake.FailedBuild()}.diagnosis(t).Status, diagnose.Failed)
}

func TestACauseInFullShowsOnlyErrorsAndStacks(t *testing.T) {
	deep := fake.Crash{Exception: "A.PoolException"}
	for i := range 20 {
		deep.Frames = append(deep.Frames, fmt.Sprintf("A.Step%d()", i))
	}
	for want, content := range map[string]string{"task Csc": failedBuild, "at A.Step19()": deep.Report()} {
		name := filepath.Join(files{"file": content}.folder(t), "file")
		opts := &diagnose.DiagnoseOptions{Cause: expect.Must(local.DiagnosePath(t.Context(), name, nil)).Causes[0].Signature}
		for _, d := range []*diagnose.Diagnosis{
			expect.Must(local.DiagnosePath(t.Context(), name, opts)), expect.Must(local.DiagnoseReader(t.Context(), "in", strings.NewReader(content), opts)),
		} {
			expect.Has(t, expect.JSON(d.Causes[0].Details), want)
			expect.Lacks(t, expect.JSON(d), "only-in-the-environment")
		}
	}
}

// uploading is a failed work item. Its files are pairs of a name and a content.
func uploading(console string, exit int, uploads ...string) fake.Item {
	item := fake.Item{Name: "A.Tests", Exit: exit, Console: fake.Console(jobID, "A.Tests", console, exit)}
	for pair := range slices.Chunk(uploads, 2) {
		item.Files = append(item.Files, fake.File{Name: pair[0], Content: pair[1]})
	}
	return item
}

const coreReport, buildLog = "core.41.crashreport.json", "logs/Build.BINLOG"

func fetchedUploads(server *fake.Helix) int {
	return lists.Count(server.Requests(), func(r fake.Request) bool {
		return strings.HasSuffix(r.Path, ".crashreport.json") || strings.HasSuffix(r.Path, ".BINLOG")
	})
}

func TestUploadsAreReadOnlyIfTheConsoleDoesNotExplainTheFailure(t *testing.T) {
	both := []string{coreReport, crashIn("A.Zip.Read"), buildLog, failedBuild}
	var many []string
	for i := range 6 {
		many = append(many, fmt.Sprint(i, coreReport), crashIn("A.Zip.Read"))
	}
	for name, c := range map[string]struct {
		item       fake.Item
		fetched    int
		title, gap string
		isDisabled bool
	}{
		"a bare crash":     {item: uploading(segfault, 139, both...), fetched: 1, title: "SIGSEGV in A.Zip.Read"},
		"a bare exit code": {item: uploading("building\n", 1, buildLog, failedBuild), fetched: 1, title: "CS0103"},
		"a stack":          {item: uploading(nativeCrash, 134, both...), title: "AccessViolationException"},
		"a failed test":    {item: uploading(failedTest("A.B.Adds", "no"), 1, both...), title: "A.B.Adds"},
		"a timeout":        {item: uploading("", -3, both...), title: "imed out"},
		"search is off":    {item: uploading(segfault, 139, both...), title: "exit code 139", gap: "HLX_DISABLE_FILE_SEARCH", isDisabled: true},
		"an old binlog":    {item: uploading("building\n", 1, buildLog, oldBinlog), fetched: 1, title: "building", gap: "17.10"},
		"a cut binlog":     {item: uploading("building\n", 1, buildLog, failedBuild[:len(failedBuild)-16]), fetched: 1, title: "CS0103", gap: "cut short"},
		"too many":         {item: uploading(segfault, 139, many...), fetched: 4, title: "SIGSEGV in A.Zip.Read", gap: "Only 4 of the 6"},
	} {
		t.Run(name, func(t *testing.T) {
			client, server := onHelix(t, helix.Options{DisableFileSearch: c.isDisabled}, fake.Job{ID: jobID, Items: []fake.Item{c.item}})
			d := expect.Must(client.Diagnose(t.Context(), jobID, nil))
			expect.Equal(t, len(d.Causes), 1)
			expect.Has(t, expect.JSON(titlesOf(d)), c.title)
			expect.Equal(t, fetchedUploads(server), c.fetched)
			expect.Equal(t, len(d.Gaps) > 0, c.gap != "")
			expect.Has(t, expect.JSON(d.Gaps), c.gap)
		})
	}
}

func TestWhatAnUploadShowsIsCached(t *testing.T) {
	for name, item := range map[string]fake.Item{
		"whole":          uploading(segfault, 139, coreReport, crashIn("A.Zip.Read")),
		"a cut report":   uploading(segfault, 139, coreReport, crashIn("A.Zip.Read")[:90]),
		"an old binlog":  uploading("building\n", 1, buildLog, oldBinlog),
		"a cut binlog":   uploading("building\n", 1, buildLog, failedBuild[:len(failedBuild)-16]),
		"only its start": uploading("building\n", 1, buildLog, oldBinlog[:5]),
	} {
		t.Run(name, func(t *testing.T) {
			store := expect.Must(cache.Open(&cache.Options{Dir: t.TempDir()}))
			defer store.Close()
			client, server := onHelix(t, helix.Options{Cache: store}, fake.Job{ID: jobID, Items: []fake.Item{item}})
			first := expect.Must(client.Diagnose(t.Context(), jobID, nil))
			expect.Equal(t, fetchedUploads(server), 1)
			second := expect.Must(client.Diagnose(t.Context(), jobID, nil))
			expect.Equal(t, second.Causes, first.Causes)
			expect.Equal(t, second.Gaps, first.Gaps)
			expect.Equal(t, fetchedUploads(server), 0)
		})
	}
}

func TestADownloadThatBreaksOffIsNotKeptAsACutBinlog(t *testing.T) {
	store := expect.Must(cache.Open(&cache.Options{Dir: t.TempDir()}))
	defer store.Close()
	client, server := onHelix(t, helix.Options{Cache: store}, fake.Job{ID: jobID, Items: []fake.Item{uploading("building\n", 1, buildLog, failedBuild)}})
	undo := server.Intercept(".BINLOG", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", fmt.Sprint(len(failedBuild)))
		fmt.Fprint(w, failedBuild[:len(failedBuild)-16])
	})
	expect.Has(t, expect.JSON(expect.Must(client.Diagnose(t.Context(), jobID, nil)).Gaps), "could not be read")
	undo()
	expect.Equal(t, len(expect.Must(client.Diagnose(t.Context(), jobID, nil)).Gaps), 0)
}

func uploadScenarios() map[string]verdictCase {
	compared := func(own, onMain fake.Item) pull {
		job, old := sent(jobID, own), fake.Job{ID: secondID, Items: []fake.Item{onMain}}.SentBy(mainID(0), 0, 1).OnMain()
		return pull{builds: builds(red(leg("linux", fake.SendToHelix(job)))), main: builds(red(leg("linux", fake.SendToHelix(old)))), jobs: []fake.Job{job, old}}
	}
	crashed := func(report string) fake.Item { return uploading("testing\n"+segfault, 139, coreReport, report) }
	inZip, built := crashed(crashIn("A.Zip.Read")), uploading("building\n", 1, buildLog, failedBuild)
	noFeed := fake.FailedBuild(fake.BuildError{Message: "Unable to load the service index for source https://example.org/index.json.", Code: "NU1301", File: "W.csproj"})
	const openCrash = "unexplained Crash"
	return map[string]verdictCase{
		"uploads: the same crash":           {pull: compared(inZip, inZip), verdicts: are("preexisting Crash"), says: are("SIGSEGV in A.Zip.Read", coreReport)},
		"uploads: another crash":            {pull: compared(inZip, crashed(crashIn("A.Pool.Rent"))), verdicts: are(openCrash)},
		"uploads: none on main":             {pull: compared(inZip, uploading("testing\n"+segfault, 139)), verdicts: are(openCrash)},
		"uploads: neither can be read":      {pull: compared(crashed("{"), crashed("{")), verdicts: are(openCrash), says: are("damaged")},
		"uploads: the same build error":     {pull: compared(built, built), verdicts: are("preexisting BuildFailure")},
		"uploads: a build meant to fail":    {pull: compared(uploading("building\nthe checksum differs\n", 1, buildLog, failedBuild), built), verdicts: are(openBuild)},
		"uploads: a fault of another build": {pull: compared(uploading("the checksum differs\n", 1, buildLog, noFeed), built), verdicts: are("unexplained Unknown", "infrastructure InfrastructureError")},
	}
}
