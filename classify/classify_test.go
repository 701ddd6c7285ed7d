package classify_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hlx-ci/hlx/classify"
)

func read(t *testing.T, log string, exit *classify.Exit) *classify.Result {
	t.Helper()
	result, err := classify.Log(t.Context(), strings.NewReader(log), &classify.Options{Exit: exit})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func code(n int) *classify.Exit { return &classify.Exit{Code: n} }

func headlines(r *classify.Result) (lines []string) {
	for _, f := range r.Findings {
		lines = append(lines, fmt.Sprintf("%s: %s", f.Category, f.Title))
	}
	return lines
}

func shown(r *classify.Result) string {
	var text strings.Builder
	for _, l := range r.Lines {
		text.WriteString(l.Line + "\n")
	}
	return text.String()
}

func noise(lines int) string {
	var text strings.Builder
	for i := range lines {
		fmt.Fprintf(&text, "copying part %c%c of the payload to the staging folder\n", 'a'+i%26, 'a'+i/26%26)
	}
	return text.String()
}

func actionsStep(script, output string) string {
	return "##[group]Run " + script + "\n" + script + "\nshell: /usr/bin/bash -e {0}\n##[endgroup]\n" + output
}

const (
	starting   = "  Starting:    Widget.Tests (parallel test collections = on, max threads = 2)\n"
	allPassed  = "   Widget.Tests  Total: 40, Errors: 0, Failed: 0, Skipped: 0, Time: 2.1s\n"
	oneFailed  = "   Widget.Tests  Total: 40, Errors: 0, Failed: 1, Skipped: 0, Time: 2.1s\n"
	failedTest = "    Widget.Dial.Retries [FAIL]\n      Assert.Equal() Failure\n      Expected: 3\n      Actual:   2\n"
	segfault   = "./RunTests.sh: line 9:  41 Segmentation fault      (core dumped) dotnet exec\n"
	badName    = "/src/Dial.cs(12,9): error CS0103: The name 'port' does not exist [/src/Widget.csproj]\n"
	stepFailed = "##[error]Process completed with exit code 1.\n"
)

func TestFindings(t *testing.T) {
	for name, c := range map[string]struct {
		log  string
		exit *classify.Exit
		want []string
	}{
		"failed tests, then a segfault": {starting + failedTest + segfault, code(139), []string{
			"Crash: SIGSEGV: segmentation fault (exit code 139) in Widget.Tests", "TestFailure: Widget.Dial.Retries"}},
		"an assert explains the abort": {
			"Assert failure(PID 7 [0x07], Thread: 9 [0x09]): size > 0\n    File: /src/gc.cpp Line: 12\n./run.sh: line 9: 7 Aborted (core dumped) corerun\n",
			code(134), []string{"AssertionFailure: Assert failure: size > 0"}},
		"a managed assert on three lines": {"Process terminated.\nAssertion failed.\ncount >= 0\n   at Widget.Pool.Return()\n",
			code(134), []string{"AssertionFailure: Assertion failed: count >= 0"}},
		"a timeout names the hung test": {starting +
			"   Widget.Tests: [Long Running Test] 'Widget.Dial.Hangs', Elapsed: 00:08:00\n" +
			"   Widget.Tests: [Long Running Test] 'Widget.Dial.Waits', Elapsed: 00:02:00\n",
			code(-3), []string{"Timeout: Timed out and was killed by Helix (exit code -3) in Widget.Dial.Hangs"}},
		"a hang dump is not a crash": {
			"The specified inactivity time of 5 minutes has elapsed.\nThe active test run was aborted. Reason: Test host process crashed\n" +
				"The test running when the crash occurred:\nWidget.Dial.Hangs\n",
			code(1), []string{"Timeout: The test run timed out in Widget.Dial.Hangs"}},
		"a debugger's backtrace names the crash": {segfault + "#0  0x01 in raise () from libc.so.6\n#1  0x02 in pool_put (p=0x0) at pool.c:14\n",
			nil, []string{"Crash: SIGSEGV: segmentation fault (exit code 139) in pool_put"}},
		"a crash at shutdown": {starting + allPassed, code(-1073741819), []string{
			"Crash: tests passed, process failed afterwards: Access violation (exit code 0xC0000005) in Widget.Tests"}},
		"passing tests' errors do not explain a failure": {starting + badName + allPassed, code(1), []string{
			"Unknown: tests passed, process failed afterwards: Exit code 1"}},
		"exit 0 does not hide a failed test": {starting + failedTest + oneFailed, code(0), []string{"TestFailure: Widget.Dial.Retries"}},
		"a failed test's output is its own": {starting + failedTest + "      " + badName + "      Unhandled exception. System.Exception: x\n" + oneFailed,
			code(1), []string{"TestFailure: Widget.Dial.Retries"}},
		"-1 adds nothing to a failed test": {failedTest, code(-1), []string{"TestFailure: Widget.Dial.Retries"}},
		"XHarness is known from the log": {"XHarness command issued: android test\nlooking for a device\n", code(81), []string{
			"InfrastructureError: XHarness: device not found (exit code 81)"}},
		"81 means nothing elsewhere": {"looking for a device\n", code(81), []string{"Unknown: Exit code 81 after: looking for a device"}},
		"an empty log":               {"", code(1), []string{"Unknown: Exit code 1, with no output that says why"}},
		"dead-lettered": {"", &classify.Exit{Code: -1, DeadLettered: true}, []string{
			"InfrastructureError: Dead-lettered: no machine finished the work item"}},
		"a wrapper's epilogue is not the last word": {"the licence is out of date\n----- end Mon ----- exit code 3 -----\n" + noise(600),
			code(3), []string{"Unknown: Exit code 3 after: the licence is out of date"}},
		"MSBuild's echoes": {badName + "b.proj(9,5): error MSB3073: The command \"x\" exited with code 1.\nBuild FAILED.\n" + badName + stepFailed,
			nil, []string{"BuildFailure: Dial.cs: error CS0103: The name 'port' does not exist"}},
		"xUnit and VSTest report one test": {
			"[xUnit.net 00:00:01.20]     Widget.Dial.Retries [FAIL]\n  Failed Widget.Dial.Retries [12 ms]\n  Error Message:\n   Assert.True() Failure\n",
			nil, []string{"TestFailure: Widget.Dial.Retries"}},
		"pytest reports one test three times": {
			"t/test_a.py::TestA::test_b FAILED [100%]\n___ TestA.test_b ___\n>  assert f()\nE   assert False\nt/test_a.py:4: AssertionError\n" +
				"=== short test summary info ===\nFAILED t/test_a.py::TestA::test_b - assert False\n",
			nil, []string{"TestFailure: TestA.test_b"}},
		"a Go test fails with its subtest": {"--- FAIL: TestDial (0.00s)\n    --- FAIL: TestDial/ipv6 (0.00s)\n        dial_test.go:9: refused\nFAIL\n",
			nil, []string{"TestFailure: TestDial/ipv6"}},
		"a command that succeeds after a crash": {starting + "[createdump] Crashing thread 0031 signal 11 (000b)\n" + segfault + "the checker finished with exit code 0\n",
			nil, []string{"Crash: SIGSEGV: segmentation fault (exit code 139) in Widget.Tests"}},
		"a crash names the announced test": {"[ RUN      ] Dial.Opens\n[       OK ] Dial.Opens\n[ RUN      ] Dial.Retries\n", code(139), []string{
			"Crash: SIGSEGV: segmentation fault (exit code 139) in Dial.Retries"}},
		"a log that stops at a slow test": {starting + "   Widget.Tests: [Long Running Test] 'Widget.Dial.Hangs', Elapsed: 00:08:00\n",
			nil, []string{"Timeout: Hung in Widget.Dial.Hangs"}},
		"a Go test panics": {"--- FAIL: TestDial (0.00s)\npanic: closed [recovered]\n\ngoroutine 7 [running]:\nwidget.Dial()\nFAIL\twidget\t0.1s\n",
			nil, []string{"Crash: panic: closed"}},
		"only the failed step counts": {
			actionsStep("make probe", "probe.c:1:1: error: no such header\n") + actionsStep("make test", failedTest+stepFailed) + "Post job cleanup.\nfatal: unable to access 'x'\n",
			nil, []string{"TestFailure: Widget.Dial.Retries"}},
		"a step's own group does not end it": {actionsStep("./ci.sh", badName+"##[group]Run tests\nskipped\n"+stepFailed),
			nil, []string{"BuildFailure: Dial.cs: error CS0103: The name 'port' does not exist"}},
		"a lost runner explains the cancellation": {"##[error]The runner has received a shutdown signal.\n##[error]The operation was canceled.\n",
			nil, []string{"InfrastructureError: The runner was lost"}},
		"a survived network error": {"curl: (6) Could not resolve host: a.example\n" + noise(40) + "error: the tag exists\n" + stepFailed,
			nil, []string{"Unknown: error: the tag exists"}},
		"an annotation that no rule knows": {"##[error]The manifest lists no version\n", nil, []string{"Unknown: The manifest lists no version"}},
		"an annotation far from the end": {actionsStep("./ci.sh", "##[error]The manifest lists no version\n"+noise(3000)+"error: nothing to upload\n"+stepFailed),
			nil, []string{"Unknown: The manifest lists no version"}},
		"an annotation far from the end of a log without steps": {"##[error]error: no version\nBuild succeeded.\n" + noise(3000),
			nil, []string{"Unknown: error: no version"}},
		"an annotation outranks a later clue": {"##[error]Bad credentials\n" + noise(3000) + "FAIL: upload\n" + stepFailed,
			nil, []string{"InfrastructureError: Bad credentials"}},
		"an annotation that the step outlived": {"##[error]The cache was not restored\n" + noise(3000) +
			"Traceback (most recent call last):\n  File \"a.py\", line 1, in f\n    f()\nKeyError: 1\n" + stepFailed,
			nil, []string{"Crash: KeyError: 1", "Unknown: The cache was not restored"}},
		"an annotation from passing tests": {starting + "##[error]expected by a test\n" + allPassed + noise(100) + "error: the tag exists\n" + stepFailed,
			nil, []string{"Unknown: error: the tag exists"}},
		"output inside a traceback": {"Traceback (most recent call last):\nUploading the logs\n  File \"a.py\", line 1, in f\n    f()\nKeyError: 1\n",
			code(1), []string{"Crash: KeyError: 1"}},
		"a linter's step": {actionsStep("npm run lint", "a.js\n"+stepFailed), nil, []string{"BuildFailure: Exit code 1 after: a.js"}},
	} {
		if diff := cmp.Diff(c.want, headlines(read(t, c.log, c.exit))); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestPassingLogsHaveNoFindings(t *testing.T) {
	for name, log := range map[string]string{
		"lookalikes":       "cc -Werror -c error.c\ntest result: ok. 3 passed; 0 failed\n    0 Error(s)\n",
		"tests' output":    starting + badName + "Unhandled exception. System.Exception: expected\n" + segfault + allPassed,
		"a retry":          "dial tcp: i/o timeout\nretrying\nBuild succeeded.\n",
		"a logged error":   "Traceback (most recent call last):\n  File \"a.py\", line 1, in f\nKeyError: 1\n12 passed in 0.2s\n",
		"a numbered list":  "Next steps:\n  1) unpack it\n  2) run it\n",
		"an echoed script": "##[group]Run set -e\nset -e\necho \"Dial.Retries [FAIL]\"\nexit code 139 means trouble\n##[endgroup]\nfine\n",
		"a printed diff":   "diff --git a/dial.go b/dial.go\n+\treturn nil\n",
		"a passed step":    actionsStep("make probe", "probe.c:1:1: error: no such header\n") + "Post job cleanup.\n",
		"Helix's frame": "Console log: 'Assert failure(PID 1): timeout' from job 1 workitem 2 (q) executed on machine m\nfine\n" +
			"['Fatal Python error: x' END OF WORK ITEM LOG: Command exited with 0]\n",
	} {
		got := read(t, log, nil)
		if len(got.Findings) > 0 || got.Category != classify.Unknown || got.Title != "No failure found in the log" || shown(got) != log {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestFindingDetails(t *testing.T) {
	row := func(port int) string {
		return fmt.Sprintf("    Widget.Dial.Opens(port: %d) [FAIL]\n      System.IO.IOException : port %[1]d is busy\n      Stack Trace:\n"+
			"        /_/src/Dial.cs(31,0): at Widget.Dial.Opens(Int32 port)\n", port)
	}
	got := read(t, row(80)+row(81)+row(80), nil).Findings
	want := []classify.Finding{{
		Category: classify.TestFailure, Signature: classify.Test("Widget.Dial.Opens(port: 80)", "System.IO.IOException : port 1 is busy", "").Signature,
		Title: "Widget.Dial.Opens(port: 80)", Test: "Widget.Dial.Opens(port: 80)", File: "src/Dial.cs", Line: 31, Runner: "dotnet", Count: 2,
		Evidence: []string{"System.IO.IOException : port 80 is busy", "  /_/src/Dial.cs(31,0): at Widget.Dial.Opens(Int32 port)"},
	}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestOnePlaceCountsOnce(t *testing.T) {
	for paths, want := range map[string]int{
		"src/Dial /work/src/Dial":            1,
		`D:\a\src\Dial src/Dial ..\src\Dial`: 1,
		"a/Dial b/Dial b/Dial":               2,
		"./Dial /work/Dial":                  1,
		"/work/a/Dial /work/b/Dial a/Dial":   2,
		"rc/Dial src/Dial":                   2,
	} {
		// A compiler's error is a proof, and a linter's only a clue.
		for _, report := range []string{strings.TrimPrefix(badName, "/src/Dial"), ".py:3:1: F821 undefined name 'port'\n"} {
			var log strings.Builder
			for path := range strings.FieldsSeq(paths) {
				log.WriteString(path + report)
			}
			if got := read(t, log.String(), code(1)).Findings; len(got) != want || got[0].Count != 1 {
				t.Errorf("%s: got %+v, want %d findings", paths, got, want)
			}
		}
	}
}

func TestFindingsAreBounded(t *testing.T) {
	var log strings.Builder
	for i := range 100 {
		fmt.Fprintf(&log, "    Widget.Dial.Case%d [FAIL]\n      Assert.True() Failure\n", i)
	}
	got := read(t, log.String()+log.String()+segfault, nil)
	if len(got.Findings) != 20 || got.OmittedFindings != 81 || got.Category != classify.Crash {
		t.Errorf("got %d findings and %d omitted, led by %s", len(got.Findings), got.OmittedFindings, got.Category)
	}
}

func TestALintersComplaintsAreBounded(t *testing.T) {
	var log strings.Builder
	for i := range 50 {
		fmt.Fprintf(&log, "dial.py:%d:1: F821 undefined name 'port%[1]d'\n", i+1)
	}
	if got := read(t, log.String(), code(1)); len(got.Findings)+got.OmittedFindings != 50 || got.Findings[0].Line != 1 {
		t.Errorf("got %d findings and %d omitted, led by %q", len(got.Findings), got.OmittedFindings, got.Title)
	}
}

func TestLinesHoldTheCauseAndTheStepsEnd(t *testing.T) {
	log := actionsStep("make test", noise(3000)+failedTest+noise(6000)+"giving up\n"+stepFailed) + "Post job cleanup.\n" + noise(3000)
	got := read(t, log, nil)
	if text := shown(got); !strings.Contains(text, failedTest) || !strings.Contains(text, "giving up\n"+stepFailed) {
		t.Errorf("got:\n%s", text)
	}
	all := strings.Split(log, "\n")
	for _, l := range got.Lines {
		if all[l.LineNumber-1] != l.Line {
			t.Errorf("line %d is %q, not %q", l.LineNumber, all[l.LineNumber-1], l.Line)
		}
	}
}

func TestHostileText(t *testing.T) {
	token := "ghp" + "_" + strings.Repeat("aB3", 12)
	log := strings.Repeat("x", 50<<20) + "\n\xff\xfe\x00\n" +
		"    Widget.Dial.Login(token: " + token + ") [FAIL]\n" +
		"      \x1b]0;title\x07refused " + token[:8] + "\x1b[0m" + token[8:] + " Password=" + "hunter2\n" +
		"      " + strings.Repeat("y", 580) + " " + token + "\n"
	got := read(t, log, nil)
	text, err := json.Marshal(got)
	if err != nil || got.TotalLines != 5 || got.Title != "Widget.Dial.Login(token: ***)" {
		t.Fatalf("got %s, %v", text, err)
	}
	for _, leak := range []string{"ghp", "aB3", "hunter2", `\u001b`, `\u0000`, `\u0007`} {
		if strings.Contains(string(text), leak) {
			t.Errorf("%q shows in %s", leak, text)
		}
	}
}

func TestLogErrors(t *testing.T) {
	if _, err := classify.Log(t.Context(), strings.NewReader("\x7fELF\x02\x01\x01\x00\x00\x00\x00\x00"), nil); !errors.Is(err, classify.ErrBinary) {
		t.Errorf("a program gave %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := classify.Log(ctx, strings.NewReader("text"), nil); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled context gave %v", err)
	}
}

func TestExitCode(t *testing.T) {
	for exit, want := range map[classify.Exit]string{
		{Code: 1}:                  "Unknown: Exit code 1",
		{Code: 70}:                 "Unknown: Exit code 70",
		{Code: 70, XHarness: true}: "Timeout: XHarness: timed out (exit code 70)",
		{Code: -4}:                 "InfrastructureError: Helix could not run the work item (exit code -4)",
		{Code: 134}:                "Crash: SIGABRT: aborted (exit code 134)",
		{Code: -1073741571}:        "Crash: Stack overflow (exit code 0xC00000FD)",
		{Code: -2147024894}:        "Unknown: Exit code 0x80070002",
	} {
		f := classify.ExitCode(exit)
		if got := fmt.Sprintf("%s: %s", f.Category, f.Title); got != want {
			t.Errorf("%+v: got %q, want %q", exit, got, want)
		}
	}
	unsigned := uint32(0xC00000FD)
	if diff := cmp.Diff(classify.ExitCode(*code(-1073741571)), classify.ExitCode(*code(int(unsigned)))); diff != "" {
		t.Errorf("a status differs when unsigned:\n%s", diff)
	}
}

func TestRunError(t *testing.T) {
	for text, want := range map[string]string{
		"The active test run was aborted. Reason: Test host process crashed":                                                "Crash: The test host crashed",
		"The active test run was aborted. Reason: Test host process crashed : Stack overflow.\r\n   at A.B()":               "Crash: Stack overflow",
		"The active test run was aborted. Reason: Test host process crashed : Process terminated. Assertion failed.\nn > 0": "AssertionFailure: Assertion failed: n > 0",
		"Aborting test run: test run timeout of 100 milliseconds exceeded.":                                                 "Timeout: The test run timed out",
		"No test is available in Widget.dll":                                                                                "Unknown: No test is available in Widget.dll",
		"":                                                                                                                  "Unknown: The test run reported an error",
	} {
		f := classify.RunError(text)
		if got := fmt.Sprintf("%s: %s", f.Category, f.Title); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}
