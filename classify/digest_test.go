package classify

import (
	"strings"
	"testing"

	"github.com/hlx-ci/hlx/internal/digest"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/lists"
)

func digestOf(t testing.TB, log string) *digest.Digest {
	result, err := Log(t.Context(), strings.NewReader(log+"\n##[error]Process completed with exit code 1.\n"), &Options{Digest: true})
	if err != nil {
		t.Skip("it is no text")
	}
	return digest.Decode(result.Digest)
}

func TestWhatRemainsOfALogWithoutAnother(t *testing.T) {
	const old = "--- FAIL: TestEvict (0.02s)\n    store_test.go:41: Len() = 3, want 2\nFAIL\nFAIL\texample.com/m/store\t0.131s\n"
	for name, c := range map[string]struct{ own, other, remains string }{
		"times and temporary paths": {"ERROR took 1.2s in /tmp/a8f3k2x9q/x\n", "ERROR took 3.4s in /tmp/zq7c1m4v2/x\n", ""},
		"a line that moved":         {"a.ml:12:3: bad type\n", "a.ml:14:3: bad type\n", ""},
		"a plugin's version":        {"error in acme:check:3.11.0:run\n", "error in acme:check:3.10.1:run\n", ""},
		"more tests that pass":      {"1 failed, 9 passed\n✓ throws an error\nok 2 rejects bad input\n", "1 failed, 7 passed\n", ""},
		"a warning":                 {"warning: cannot cache\n", "", ""},
		"a name with such a word":   {"Compiling errors.c\nopened error_log\n", "", ""},
		"the script's own text":     {"##[group]Run ./a.sh\necho 'error: no'\n##[endgroup]\n", "", ""},
		"fewer problems":            {"1 problem in the schema\n", "2 problems in the schema\n", ""},
		"more problems":             {"3 problems in the schema\n", "2 problems in the schema\n", "3 problems in the schema"},
		"another value":             {"mismatch: got 0\n", "mismatch: got 99\n", "mismatch: got 0"},
		"one more line with it":     {"a.ml:12:3: bad type\na.ml:20:3: bad type\n", "a.ml:14:3: bad type\n", "a.ml:12:3: bad type"},
		"a formatter's list":        {"[warn] src/a.js\n[warn] src/b.js\n", "[warn] src/b.js\n", "[warn] src/a.js"},
		"a mark":                    {"✗ schema\n", "", "✗ schema"},
		"a position alone":          {"lib/a.nim(3, 1) x\nlib/a.nim:3:1: line is long\n", "", "lib/a.nim(3, 1) x|lib/a.nim:3:1: line is long"},
		"a file beside an error":    {"needs formatting:\nlib/b.ml\nerror: see above\n", "error: see above\n", "lib/b.ml"},
	} {
		t.Run(name, func(t *testing.T) {
			const apart = "a\nb\nc\nd\ne\nf\ng\n"
			remains := digestOf(t, old+apart+c.own).Without(digestOf(t, old+apart+c.other))
			expect.Equal(t, strings.Join(lists.Map(remains, func(l digest.Line) string { return l.Text }), "|"), c.remains)
		})
	}
}

func TestAToolSaysThatItStoppedEarly(t *testing.T) {
	for log, want := range map[string]bool{
		"[INFO] core ..... FAILURE [ 4.1 s]\n[INFO] Widget Web ..... SKIPPED\n": true,
		"!!!!!!! stopping after 1 failures !!!!!!!\n":                           true,
		"!!!!!!! Interrupted: 1 error during collection !!!!!!!\n":              true,
		"tests/test_a.py::test_b ... SKIPPED\n[INFO] web ..... SUCCESS\n":       false,
	} {
		if got := digestOf(t, log).StoppedEarly; got != want {
			t.Errorf("%q: %v", log, got)
		}
	}
}

func TestEndsOfTwoLogs(t *testing.T) {
	const end = "alpha: NOPE\nbeta fine\nStopped after 3.1s.\n"
	for log, want := range map[string]bool{
		end: true, strings.Replace(end, "3.1s", "12s", 1): true, "beta fine\nStopped after 2s.\n": true,
		strings.Replace(end, "beta fine", "beta: NOPE", 1): false, "alpha: NOPE\n": false, "": false,
	} {
		if got := digestOf(t, log).EndsLike(digestOf(t, end)); got != want {
			t.Errorf("%q: %v", log, got)
		}
	}
}

func TestAPassMayHaveRunFewerTests(t *testing.T) {
	failed := digestOf(t, "1 failed, 30 passed, 2 skipped in 2s")
	for log, want := range map[string]bool{
		"31 passed, 2 skipped in 2s": false, "done": false, "30 passed, 3 skipped in 2s": true, "4 passed in 1s": true,
	} {
		if got := digestOf(t, log).RanFewerTests(failed); got != want {
			t.Errorf("%q: %v", log, got)
		}
	}
}

func TestADigestHoldsNoSecret(t *testing.T) {
	token := "ghp_" + strings.Repeat("a1B2", 9)
	d := digestOf(t, "##[group]Run curl -u "+token+"\n##[endgroup]\nerror: "+token+" is refused\n")
	expect.Has(t, string(d.Encode()), "is refused", "curl -u")
	expect.Lacks(t, string(d.Encode()), token)
}

func FuzzDigest(f *testing.F) {
	f.Add("##[group]Run a\nb\n##[endgroup]\nsrc/a.c:1:2: error: x\n2 failed, 1 passed\n✗ y")
	f.Fuzz(func(t *testing.T, log string) {
		if d := digestOf(t, log); len(d.Without(d)) > 0 || !d.EndsLike(d) || d.RanFewerTests(d) {
			t.Errorf("it differs from itself: %+v", d)
		}
	})
}
