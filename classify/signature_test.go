package classify_test

import (
	"strings"
	"testing"

	"github.com/hlx-ci/hlx/classify"
)

// checkGroups asserts that the texts within a group share a signature, and that no two groups do.
func checkGroups(t *testing.T, sign func(string) string, groups [][]string) {
	t.Helper()
	owners := map[string]string{}
	for _, group := range groups {
		want := sign(group[0])
		if other, taken := owners[want]; taken || want == "" {
			t.Errorf("%q collides with %q", group[0], other)
		}
		owners[want] = group[0]
		for _, text := range group[1:] {
			if sign(text) != want {
				t.Errorf("%q differs from %q", text, group[0])
			}
		}
	}
}

func TestSignaturesOfMessages(t *testing.T) {
	checkGroups(t, func(message string) string { return classify.Test("A.B", message, "").Signature }, [][]string{
		{"Could not find '/root/helix/w/B3F20994/data.json'.", `Could not find 'C:\Program Files\h\w\A480094D\data.json'.`},
		{"Could not find '/root/helix/w/B3F20994/other.json'."},
		{"Cannot delete /tmp/tmpb08AyQ.tmp", `Cannot delete C:\Temp\xkqjdhza.qpz`, "Cannot delete /var/w/ab3kd0za.q1z"},
		{"Refused by 127.0.0.1:41234 after 30ms", "Refused by [::1]:80 after 1.5 s", "Refused by localhost:5000 after 2s"},
		{"Job 11111111-abcd-4333-beef-555555555555 on a00XY12 at 0x7ffe1234", "Job aaaaaaaa-0000-5000-8000-abcdefabcdef on b17QZ03 at 0x00A1"},
		{"Expired at 2026-03-04T10:00:00Z", "Expired at Mon Oct 9 04:57:38 UTC 2023", "Expired at 3/4/2026 10:00:00 AM"},
		{"No runtime for linux-x64", "No runtime for win-arm64"},
		{"GET https://a.example/x/1?sig=1 gave status 404", "GET https://a.example/x/2 gave status 404"},
		{"GET https://a.example/x/1 gave status 500"},
		{"Assert.Equal() Failure\nExpected: 3", "Assert.Equal() Failure\r\nExpected: 3", `Assert.Equal() Failure\r\nExpected: 3`},
		{"Assert.Equal() Failure\nExpected: 4"},
		{"wrapped\n ---> IOException: closed"}, {"wrapped\n ---> IOException: busy"},
		{"Assert.True() Failure"},
		{"System.IO.IOException : closed", "System.IO.IOException: closed"},
		{"System.ObjectDisposedException : closed"},
	})
}

func TestSignaturesOfNames(t *testing.T) {
	checkGroups(t, func(name string) string { return classify.Test(name, "failed", "").Signature }, [][]string{
		{"A.Opens"}, {"A.Opens(port: 80)"}, {"A.Opens(port: 81)"}, {"A.Opens (1,2)", "A.Opens(1,2)"}, {"A.Opens[ipv6]"}, {"A(1).Opens(2)"},
		{"A.Mails(u@abcdef.com)"}, {"A.Mails(u@123456.com)"}, {"A.Reads(0xDEADBEEF)"}, {"A.Reads(0xCAFEBABE)"},
		{"A.opens(Dial@1b6d3586)", "A.opens(Dial@4554617c)"},
		{"A.Opens2"}, {"B.Opens"}, {"opens a port (IPv4)"}, {"opens a port (IPv6)"},
	})
}

func TestSignaturesOfLogs(t *testing.T) {
	helix := func(item, text string) string {
		return "Console log: '" + item + "' from job 1 workitem 2 (q) executed on machine " + item + "\n" + text +
			"['" + item + "' END OF WORK ITEM LOG: Command exited with 1]\n"
	}
	enforced := func(dependency string) string {
		return "Dependency convergence error for org.acme:" + dependency + ":1.0 paths to dependency are:\n" + noise(100) +
			"[ERROR] Failed to execute goal enforcer:enforce on project widget: Some Enforcer rules have failed.\n"
	}
	goPanic := func(method string) string {
		return "panic: nil dereference\n[signal SIGSEGV]\n\ngoroutine 7 [running]:\ntesting.tRunner.func1()\n\t/go/src/testing/testing.go:9\n" +
			"panic({0x55, 0x6c})\n\t/go/src/runtime/panic.go:8\npool.(*Pool)." + method + "(...)\n\t/a/pool.go:4\n"
	}
	checkGroups(t, func(log string) string { return read(t, log, code(1)).Signature }, [][]string{
		{"/__w/1/s" + strings.TrimPrefix(badName, "/src"), `  3>D:\a\1\s\Dial.cs(40,2): error CS0103: The name 'port' does not exist [D:\a\1\s\Widget.csproj::TargetFramework=net10.0]`},
		{badName}, {strings.Replace(badName, "/src/", "/lib/", 1)},
		{strings.Replace(badName, "port", "port2", 1)},
		{strings.Replace(badName, "Dial", "Pool", 1)},
		{starting + segfault, starting + "----- end Tue ----- exit code -1073741819 -----\n"},
		{strings.Replace(starting, "Widget", "Gadget", 1) + segfault},
		{"Stack overflow.\n   at A.<Walk>d__1.MoveNext()\n", "Stack overflow.\n   at A.<Walk>d__2.MoveNext() in /a.cs:line 3\n"},
		{"Stack overflow.\n   at B.Parse()\n"},
		{"Assert failure(PID 7 [0x07], Thread: 9 [0x09]): ok\n    File: /s/gc.cpp Line: 12\n", "Assert failure(PID 8 [0x08], Thread: 1 [0x01]): ok\n\nCORECLR! Alloc + 0x12 (0x7ff)\n    File: D:\\s\\gc.cpp:14\n"},
		{"Assert failure(PID 7 [0x07], Thread: 9 [0x09]): ok\n    File: /s/jit.cpp Line: 12\n"},
		{helix("One", "the licence is out of date\n"), helix("Two", "the licence is out of date\n")},
		{"--- FAIL: TestA (0.00s)\n    --- FAIL: TestA/x (0.00s)\n        a_test.go:3: got 2\n",
			"=== RUN   TestA\n=== RUN   TestA/x\n    a_test.go:4: got 2\n=== RUN   TestA/y\n    a_test.go:9: fine\n--- FAIL: TestA (0.00s)\n    --- FAIL: TestA/x (0.00s)\n"},
		{helix("One", "the feed is empty\n")},
		{"--- FAIL: Example (0.00s)\ngot:\n1\nwant:\n2\n"}, {"--- FAIL: Example (0.00s)\ngot:\n99\nwant:\n2\n"},
		{"___ test_a ___\na.py:3: in test_a\n    assert a == 1\nE   assert 2 == 1\n"}, {"___ test_a ___\na.py:4: in test_a\n    assert b == 1\nE   assert 2 == 1\n"},
		{"___ test_b ___\nE   KeyError: 'a'\n\nThe above exception was the direct cause of the following exception:\nE   OSError: failed\n"},
		{"___ test_b ___\nE   KeyError: 'b'\n\nThe above exception was the direct cause of the following exception:\nE   OSError: failed\n"},
		{"a.ts(1,2): error TS2322: Type '10000' is wrong.\n"}, {"a.ts(1,2): error TS2322: Type '20000' is wrong.\n"},
		{enforced("gadget")}, {enforced("gizmo")},
		{goPanic("Get")}, {goPanic("Put")},
		{"--- FAIL: TestB (0.00s)\n    b_test.go:3: listening\n    b_test.go:4: got 2, want 3\n", "--- FAIL: TestB (0.00s)\n    b_test.go:8: listening\n    b_test.go:9: got 2, want 3\n"},
		{"--- FAIL: TestB (0.00s)\n    b_test.go:3: status 500\n    b_test.go:4: got 2, want 3\n"},
		{"--- FAIL: TestB (0.00s)\n    b_test.go:4: got 1, want 3\n"},
		{"--- FAIL: TestB (0.00s)\n    b_test.go:4: got 1, want 3\n    b_test.go:5: the pool is empty\n"},
		{"--- FAIL: TestB (0.00s)\n    b_test.go:3: listening\n    b_test.go:5: unexpected EOF\n"},
		{"--- FAIL: TestC (0.00s)\n    c_test.go:3:\n        Error Trace:\t/a/c_test.go:3\n        \t/a/d_test.go:9\n        Error:      \tShould be true\n"},
		{"--- FAIL: TestC (0.00s)\n    c_test.go:3:\n        Error Trace:\t/a/c_test.go:3\n        \t/a/d_test.go:9\n        Error:      \tNot equal\n"},
		{"---- a stdout ----\nlistening\nthread 'a' (7) panicked at a.rs:1:2:\nclosed\n", "---- a stdout ----\nthread 'a' panicked at a.rs:3:2:\nclosed\n"},
		{"---- a stdout ----\nlistening\nthread 'a' panicked at a.rs:1:2:\nbusy\n"},
		{"npm error code ETARGET\nnpm error notarget No matching version found for gadget@9.\n", "npm ERR! code ETARGET\nnpm ERR! notarget No matching version found for gadget@9.\n"},
		{"npm error code ETARGET\nnpm error notarget No matching version found for widget@9.\n"},
		{"CMake Error at CMakeLists.txt:3 (message):\n  No zlib\n"}, {"CMake Error at CMakeLists.txt:4 (message):\n  No compiler\n"},
		{"TypeError: x is null\n    at open (/a/dial.js:1:2)\n", "TypeError: x is null\n    at open (D:\\b\\dial.js:7:2)\n"},
		{"TypeError: x is null\n    at close (/a/dial.js:1:2)\n"},
		{"  1) [chromium] › a.spec.ts:3:5 › opens\n    Error: closed\n", "  2) [chromium] › a.spec.ts:9:5 › opens\n    Error: closed\n"},
		{"  1) [webkit] › a.spec.ts:3:5 › opens\n    Error: closed\n"},
	})
}

func TestReportsAndConsolesAgree(t *testing.T) {
	const stack = "at Widget.Dial.Opens(Int32 port) in /src/Dial.cs:line 31"
	indent := func(text, by string) string { return by + strings.ReplaceAll(text, "\n", "\n"+by) + "\n" }
	for _, message := range []string{
		"Assert.Equal() Failure: Values differ\nExpected: 3\nActual:   2",
		"System.IO.IOException : '/tmp/a/data.json' is busy",
		"\nThe message starts on its second line",
		strings.Repeat("a very long message ", 100),
		"",
	} {
		const name = "Widget.Dial.Opens(port: 80)"
		want := classify.Test(name, message, "   "+stack)
		if want.File != "/src/Dial.cs" || want.Line != 31 {
			t.Errorf("the position is %s:%d", want.File, want.Line)
		}
		vstest := " [12 ms]\n  Error Message:\n   " + message + "\n  Stack Trace:\n     " + stack
		for runner, log := range map[string]string{
			"xUnit":             "    " + name + " [FAIL]\n" + indent(message, "      ") + "      Stack Trace:\n        /src/Dial.cs(31,0): at Widget.Dial.Opens(Int32 port)\n",
			"VSTest":            "  Failed " + name + vstest,
			"VSTest, bare name": "  Failed Opens (port: 80)" + vstest,
			"Testing.Platform":  "failed " + name + " (12ms)\n  from /bin/Widget.dll (net10.0|x64)\n" + indent(message, "  ") + "    " + stack,
		} {
			if got := read(t, log, nil); got.Signature != want.Signature || len(got.Findings) != 1 {
				t.Errorf("%s, %.30q: got %+v, want %+v", runner, message, got.Findings, want)
			}
		}
	}
	wrapped := read(t, "failed A.B (1ms)\n  Xunit.MicrosoftTestingPlatform.XunitException: Assert.True() Failure\n", nil)
	if want := classify.Test("A.B", "Assert.True() Failure", ""); wrapped.Signature != want.Signature {
		t.Errorf("naming the assertion's exception changed the signature: %+v", wrapped.Findings)
	}
}

func TestAccentsSignAlikeComposedOrNot(t *testing.T) {
	if composed, apart := classify.Test("A.Caf\u00e9", "no caf\u00e9s", ""), classify.Test("A.Cafe\u0301", "no cafe\u0301s", ""); composed.Signature != apart.Signature {
		t.Errorf("%+v differs from %+v", composed, apart)
	}
}
