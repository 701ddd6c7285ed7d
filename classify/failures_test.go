package classify_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hlx-ci/hlx/classify"
)

// identities gives each failure as its test or its title, its position, and its count if that is not 1.
func identities(r *classify.Result) (all []string) {
	for _, f := range r.Failures {
		text := f.Test
		if text == "" {
			text = f.Title
		}
		if f.File != "" {
			text += fmt.Sprintf(" at %s:%d", f.File, f.Line)
		}
		if f.Count > 1 {
			text += fmt.Sprintf(" ×%d", f.Count)
		}
		all = append(all, text)
	}
	return all
}

func TestFailures(t *testing.T) {
	const (
		unnamed  = "The runner counts more failed tests than the log names"
		pytestA  = "FAILED tests/test_a.py::test_a - KeyError: 'a'\n"
		goFailed = "FAIL\nFAIL\texample.org/widget/dial\t0.1s\n"
	)
	event := func(pkg, test, output string) string {
		return fmt.Sprintf(`{"Time":"2026-03-04T10:00:00Z","Action":"output","Package":"example.org/widget/%s","Test":%q,"Output":%q}`+"\n", pkg, test, output+"\n")
	}
	for name, c := range map[string]struct {
		log  string
		want []string
	}{
		"totals that agree":                  {pytestA + "=== 1 failed, 2 passed in 1.0s ===\n", []string{"tests/test_a.py::test_a"}},
		"totals with errors":                 {pytestA + "=== 2 failed, 9 passed, 1 xfailed, 2 errors in 1.0s ===\n", []string{"tests/test_a.py::test_a", unnamed + " ×3"}},
		"totals alone":                       {"running the suite\n3 failed, 209 passed\n", []string{unnamed + " ×3"}},
		"totals that are repeated":           {pytestA + strings.Repeat("=== 1 failed, 2 passed in 1.0s ===\n", 2), []string{"tests/test_a.py::test_a"}},
		"totals of two runners":              {pytestA + "=== 1 failed in 1.0s ===\nTests:       1 failed, 8 total\n", []string{"tests/test_a.py::test_a", unnamed}},
		"totals of nested runners":           {failedTest + oneFailed + "Failed!  - Failed:     1, Passed:    39\n", []string{"Widget.Dial.Retries"}},
		"totals of twins":                    {"  2 failing\n\n  1) opens:\n     Error: closed\n\n  2) opens:\n     Error: closed\n", []string{"opens"}},
		"totals of a runner that names none": {"--- FAIL: TestA (0.00s)\nTests:       1 failed, 8 total\n", []string{"TestA", unnamed}},
		"totals under a heading":             {failedTest + "Total tests: 40\n     Passed: 37\n     Failed: 3\n", []string{"Widget.Dial.Retries", unnamed + " ×2"}},
		"totals that a test prints":          {"--- Captured stdout call ---\n=== 7 failed in 0.1s ===\n" + pytestA + "=== 1 failed in 1.0s ===\n", []string{"tests/test_a.py::test_a"}},
		"totals in another language":         {"Fehler!      : Fehler:     2, erfolgreich:    11\n", []string{unnamed + " ×2"}},

		"interleaved packages": {event("a", "TestX", "    a_test.go:3: got 1") + event("b", "TestX", "    b_test.go:4: got 2") +
			event("b", "TestX", "--- FAIL: TestX (0.00s)") + event("a", "TestX", "--- FAIL: TestX (0.00s)"),
			[]string{"example.org/widget/b.TestX at b/b_test.go:4", "example.org/widget/a.TestX at a/a_test.go:3"}},
		"interleaved commands": {"[web] FAIL a.test.js\n[api] FAIL b.test.js\n[web]   ● opens\n[api]   ● opens\n[web]     at f (a.js:1:2)\n[api]     at f (b.js:3:4)\n",
			[]string{"a.test.js › opens at a.js:1", "b.test.js › opens at b.js:3"}},
		"one command's pass excuses no other": {"[py] === test session starts ===\n[tsc] a.ts(1,2): error TS2304: No name.\n[py] === 3 passed in 1.0s ===\n",
			[]string{"a.ts: error TS2304: No name. at a.ts:1"}},
		"one path in two packages": {"web:build: a.ts(1,2): error TS2304: No name.\napi:build: a.ts(1,2): error TS2304: No name.\n",
			[]string{"a.ts: error TS2304: No name. at a.ts:1", "a.ts: error TS2304: No name. at a.ts:1"}},
		"a project that fails to build beside tests": {"Test run for /src/A.dll (net10.0)\n" + badName + failedTest + oneFailed,
			[]string{"Widget.Dial.Retries", "Dial.cs: error CS0103: The name 'port' does not exist at /src/Dial.cs:12"}},
		"a linter before the tests": {"a.py:1:1: F401 'os' imported but unused\nFound 1 error.\n" + pytestA,
			[]string{"tests/test_a.py::test_a", "a.py: F401 'os' imported but unused at a.py:1"}},

		"output long before the result": {"=== RUN   TestA/x\n    a_test.go:4: got 2\n" + strings.Repeat("=== RUN   TestA/y\n", 2000) +
			"--- FAIL: TestA (0.00s)\n    --- FAIL: TestA/x (0.00s)\n" + goFailed, []string{"example.org/widget/dial.TestA/x at dial/a_test.go:4"}},
		"a parent's error after its subtest": {"--- FAIL: TestA (0.00s)\n    --- FAIL: TestA/x (0.00s)\n        a_test.go:4: bad\n    a_test.go:9: worse\n--- FAIL: TestB (0.00s)\n",
			[]string{"TestA/x at a_test.go:4", "TestA at a_test.go:9", "TestB"}},
		"output without a newline": {"working...--- FAIL: TestA (0.00s)\n    a_test.go:4: bad\n", []string{"TestA at a_test.go:4"}},
		"gotestsum's groups": {"##[group]PASS dial.TestB (0.00s)\n" + badName + "##[endgroup]\n##[group]FAIL dial.TestA (0.00s)\n    a_test.go:4: bad\n##[endgroup]\n" +
			"=== Failed\n=== FAIL: dial TestA (0.00s)\n    a_test.go:4: bad\n", []string{"dial.TestA at dial/a_test.go:4"}},
		"namesakes of two runners": {"1/1 Test #1: test_a ...***Failed  0.1 sec\n0% tests passed, 1 tests failed out of 1\n" + pytestA, []string{"test_a", "tests/test_a.py::test_a"}},
		"namesakes in two workspaces": {"> web@1.0.0 test\nFAIL a.test.js\n  ● opens\n    closed\n> api@1.0.0 test\nFAIL a.test.js\n  ● opens\n    closed\n",
			[]string{"a.test.js › opens", "a.test.js › opens"}},
		"a frame of a Java dependency": {"[ERROR] com.acme.DialTest.opens  Time elapsed: 0.1 s  <<< ERROR!\nIOException: closed\n" +
			"\tat com.other.Pool.get(Pool.java:3)\n\tat com.acme.Dial.open(Dial.java:7)\n", []string{"com.acme.DialTest.opens at Dial.java:7"}},
		"a folder in brackets": {"FAIL app/[id]/a.test.js\n  ● opens\n    at f (app/[id]/a.test.js:1:2)\n", []string{"app/[id]/a.test.js › opens at app/[id]/a.test.js:1"}},
		"a test that exits":    {"=== RUN   TestA\nno such flag\nFAIL\texample.org/widget/dial\t0.1s\n", []string{"example.org/widget/dial.TestA"}},
		"a panic in a goroutine": {"panic: closed\n\ngoroutine 8 [running]:\nexample.org/widget/dial.run()\n\t/a/dial.go:3\ncreated by example.org/widget/dial.TestA in goroutine 7\n" + goFailed,
			[]string{"example.org/widget/dial.TestA at /a/dial.go:3"}},
		"an error after a long stack": {"___ test_a ___\n" + strings.Repeat("lib/a.py:3: in f\n    f()\n", 400) + "lib/b.py:7: in g\nE   KeyError: 'a'\n" + pytestA,
			[]string{"tests/test_a.py::test_a at lib/b.py:7"}},
		"tests that share an error": {" FAIL  a.test.ts > one\n FAIL  a.test.ts > two\nError: closed\n ❯ a.ts:3:1\n",
			[]string{"a.test.ts > one at a.ts:3", "a.test.ts > two at a.ts:3"}},
		"what a test captured": {"___ test_a ___\nE   KeyError: 'a'\n--- Captured stdout call ---\n" + badName + segfault + "=== short test summary info ===\n" + pytestA,
			[]string{"tests/test_a.py::test_a"}},

		"a test that fails each time":     {"  TRY 1 FAIL [ 0.1s] widget opens\n  TRY 2 FAIL [ 0.1s] widget opens\n", []string{"widget::opens"}},
		"a retry excuses only its test":   {"  TRY 1 FAIL [ 0.1s] widget opens\n  TRY 1 FAIL [ 0.1s] gadget opens\n  TRY 2 PASS [ 0.1s] widget opens\n", []string{"gadget::opens"}},
		"a pass in a second run of CTest": {"1/1 Test #1: dial ...***Failed  0.1 sec\n0% tests passed, 1 tests failed out of 1\n1/1 Test #1: dial ...   Passed  0.1 sec\n", []string{"dial"}},
		"a download that was repeated":    {"curl: (6) Could not resolve host: a.example\nretrying\ndownloaded\nthe licence is GPL\n", []string{"Exit code 1 after: the licence is GPL"}},
		"an attempt that was repeated":    {failedTest + "##[warning]Attempt 1 failed. Reason: exited\n" + pytestA, []string{"tests/test_a.py::test_a"}},
	} {
		if diff := cmp.Diff(c.want, identities(read(t, c.log, code(1)))); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestDotnetTestInOtherLanguages(t *testing.T) {
	const message = "Assert.AreEqual failed. Expected:<3>. Actual:<4>."
	want := classify.Test("Shop.Tests.Counts", message, "at Shop.Tests.Counts() in /_/Tests.cs:line 19")
	for _, words := range [][4]string{
		{"Fehler", "Fehlermeldung:", "Stapelverfolgung:", `bei Shop.Tests.Counts() in D:\a\1\s\Tests.cs:Zeile 19.`},
		{"Échoué", "Message d'erreur\u00a0:", "Arborescence des appels de procédure\u00a0:", `à Shop.Tests.Counts() dans D:\a\1\s\Tests.cs:ligne 19`},
		{"Con error", "Mensaje de error:", "Seguimiento de la pila:", `en Shop.Tests.Counts() en D:\a\1\s\Tests.cs:línea 19`},
		{"Не пройден", "Сообщение об ошибке:", "Трассировка стека:", `в Shop.Tests.Counts() в D:\a\1\s\Tests.cs:строка 19`},
		{"Başarısız", "Hata İletisi:", "Yığın İzleme:", `konum: Shop.Tests.Counts() D:\a\1\s\Tests.cs içinde: satır 19`},
		{"失敗", "エラー メッセージ:", "スタック トレース:", `場所 Shop.Tests.Counts() 場所 D:\a\1\s\Tests.cs:行 19`},
		{"失败", "错误消息:", "堆栈跟踪:", `at Shop.Tests.Counts() in D:\a\1\s\Tests.cs:line 19`},
	} {
		log := fmt.Sprintf("  %s Counts [14 ms]\n  %s\n   %s\n  %s\n     %s\n\n%[1]s!  - 1, 11\n", words[0], words[1], message, words[2], words[3])
		got := read(t, log, code(1))
		if diff := cmp.Diff([]string{"Shop.Tests.Counts at Tests.cs:19"}, identities(got)); diff != "" || got.Signature != want.Signature {
			t.Errorf("%s: the message is %q (-want +got):\n%s", words[0], got.Failures[0].Message, diff)
		}
	}
}

func TestEvidenceKeepsItsIndentation(t *testing.T) {
	got := read(t, "  a.c:3:9: error: no port\n      3 | int n = port;\n        |         ^~~~\n", code(1)).Findings[0].Evidence
	if diff := cmp.Diff([]string{"a.c:3:9: error: no port", "    3 | int n = port;", "      |         ^~~~"}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestFailuresPastTheLimitAreCounted(t *testing.T) {
	if testing.Short() {
		t.Skip("reads 100,000 failures")
	}
	var log strings.Builder
	for i := range 100_007 {
		fmt.Fprintf(&log, "not ok 1 - case %d\n", i)
	}
	got := read(t, log.String(), code(1))
	if past := got.Failures[len(got.Failures)-1]; len(got.Failures) != 100_001 || !past.Unnamed || past.Count != 7 || len(got.Findings) != 20 {
		t.Errorf("got %d failures and %d findings, ending in %+v", len(got.Failures), len(got.Findings), past)
	}
}
