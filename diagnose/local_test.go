package diagnose_test

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/hlx-ci/hlx/diagnose"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/needs"
)

const compileError = "src/Dial.cs(7,3): error CS0103: The name 'port' does not exist in the current context\n"

var local = expect.Must(diagnose.New(nil))

type files map[string]string

func (f files) fs() fs.FS {
	tree := fstest.MapFS{}
	for name, content := range f {
		tree[name] = &fstest.MapFile{Data: []byte(content)}
	}
	return tree
}

func (f files) folder(t *testing.T) string {
	dir := t.TempDir()
	if err := os.CopyFS(dir, f.fs()); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestFolderAndItsZipGiveTheSameCauses(t *testing.T) {
	run := files{
		"linux/console.log":     failedTest("A.B.Adds", "Assert.True() Failure"),
		"linux/testResults.xml": xunitReport("A.B.Adds", "Assert.True() Failure"),
		"mac/console.log":       failedTest("A.B.Adds", "Assert.True() Failure"),
		"windows/build.log":     compileError,
		"windows/core.dmp":      "MDMP\x00\x00\x00\x00\x00\x00\x00\x00",
		"lcov.info":             "SF:a.c\nDA:1,1\nend_of_record\n",
	}
	var zipped bytes.Buffer
	archive := zip.NewWriter(&zipped)
	if err := archive.AddFS(run.fs()); err != nil || archive.Close() != nil {
		t.Fatal(err)
	}
	for _, d := range []*diagnose.Diagnosis{
		expect.Must(local.DiagnosePath(t.Context(), run.folder(t), nil)),
		expect.Must(local.DiagnoseReader(t.Context(), "run.zip", &zipped, nil)),
	} {
		expect.Equal(t, outline(d), []string{"BuildFailure 1 windows/build.log", "TestFailure 2 linux/testResults.xml,mac/console.log"})
		expect.Equal(t, d.Gaps, []string{"Not read: 1 binary file (windows/core.dmp)."})
	}
}

func TestReportExplainsOnlyItsOwnTests(t *testing.T) {
	d := expect.Must(local.DiagnosePath(t.Context(), files{
		"console.log":       failedTest("A.B.Adds", "Values differ"),
		"TestResults/r.xml": xunitReport("A.B.Adds", "&#x1B;[31mNot equal&#x1B;[0m"),
		"tidy.log":          "two files are untidy\n##[error]Process completed with exit code 2.\n",
	}.folder(t), nil))
	expect.Equal(t, outline(d), []string{"TestFailure 1 TestResults/r.xml", "Unknown 1 tidy.log"})
	expect.Equal(t, d.Causes[0].Evidence, []string{"Not equal"})
}

func TestSavedConsoleKeepsItsExitCode(t *testing.T) {
	for trailer, want := range map[string]string{
		"['A' END OF WORK ITEM LOG: Command exited with 139]":              "Crash 1 log",
		"['A' END OF WORK ITEM LOG: Command exited with -1073741819]":      "Crash 1 log",
		"['A' WORK ITEM LOG TRUNCATED: Command timed out, and was killed]": "Timeout 1 log",
	} {
		expect.Equal(t, outline(expect.Must(local.DiagnoseReader(t.Context(), "log", strings.NewReader("hello\n"+trailer), nil))), []string{want})
	}
}

func TestOnlyAReportCanSayPassed(t *testing.T) {
	green := xunitReport("A.B.Adds", "")
	const crashedHost = `<TestRun xmlns="http://microsoft.com/schemas/VisualStudio/TeamTest/2010"><ResultSummary outcome="Failed"><RunInfos>` +
		`<RunInfo outcome="Error"><Text>The active test run was aborted. Reason: Test host process crashed</Text></RunInfo></RunInfos></ResultSummary></TestRun>`
	for name, c := range map[string]struct {
		files files
		want  diagnose.Status
	}{
		"green report":           {files{"a.xml": green, "a.log": "Build succeeded.\n"}, diagnose.Passed},
		"quiet log":              {files{"a.log": "Build succeeded.\n"}, diagnose.Unknown},
		"no tests":               {files{"a.xml": "<assemblies/>"}, diagnose.Unknown},
		"one report is empty":    {files{"a.xml": green, "b.trx": ""}, diagnose.Unknown},
		"an empty xml.txt":       {files{"a.xml": green, "testResults.xml.txt": ""}, diagnose.Unknown},
		"an empty json":          {files{"a.xml": green, "results.json": ""}, diagnose.Unknown},
		"one report is cut":      {files{"a.xml": green, "b.xml": green[:60]}, diagnose.Unknown},
		"crashed without a test": {files{"a.xml": green, "b.trx": crashedHost}, diagnose.Failed},
	} {
		if d := expect.Must(local.DiagnosePath(t.Context(), c.files.folder(t), nil)); d.Status != c.want {
			t.Errorf("%s is %s, want %s", name, d.Status, c.want)
		}
	}
}

func TestNothingReadableIsAnError(t *testing.T) {
	dir := files{"core": "\x7fELF\x00\x00\x00\x00\x00\x00", "cut.gz": "\x1f\x8b\x08\x00", "lcov.info": "SF:a.c\nDA:1,1\nend_of_record\n", "empty.trx": ""}.folder(t)
	for name, says := range map[string]string{"core": "binary", "cut.gz": "cut short", "lcov.info": "hlx parse", "empty.trx": "empty", "absent.log": "check the path"} {
		_, err := local.DiagnosePath(t.Context(), filepath.Join(dir, name), nil)
		expect.Error(t, err, nil, name, says)
	}
	_, err := local.DiagnosePath(t.Context(), t.TempDir(), nil)
	expect.Error(t, err, diagnose.ErrNotFound, "no files")
}

func TestSpareBudgetShowsMoreOfTheLogOnlyForAGuess(t *testing.T) {
	const before = "Restoring packages from the vendor folder\n"
	proven := expect.Must(local.DiagnoseReader(t.Context(), "log", strings.NewReader(before+compileError), nil))
	expect.Equal(t, proven.Causes[0].Context, nil)

	log := before + strings.Repeat("\n", 12) + "one\ntwo\nthree\nerror: something is amiss\n"
	full := expect.Must(local.DiagnoseReader(t.Context(), "log", strings.NewReader(log), nil))
	expect.Has(t, full.Text(nil), "more of the log", before)

	full.Hint, full.Causes[0].Context = "", nil
	tight := expect.Must(local.DiagnoseReader(t.Context(), "log", strings.NewReader(log), &diagnose.DiagnoseOptions{Budget: len(expect.JSON(full)) + 1}))
	expect.Equal(t, tight.Causes[0].Context, nil)
	expect.Equal(t, tight.Causes[0].Evidence, full.Causes[0].Evidence)
}

func TestEveryRealLogIsRedOrUnknown(t *testing.T) {
	logs := expect.Must(filepath.Glob(filepath.Join(needs.Corpus(t, "logs"), "*", "*.gz")))
	failed := 0
	for _, log := range logs {
		switch d := expect.Must(local.DiagnosePath(t.Context(), log, nil)); d.Status {
		case diagnose.Failed:
			failed++
		case diagnose.Passed:
			t.Errorf("%s reads as passed", log)
		}
	}
	if len(logs) == 0 || failed*100 < len(logs)*95 {
		t.Errorf("a cause was found in %d of %d logs, want 95%%", failed, len(logs))
	}
}
