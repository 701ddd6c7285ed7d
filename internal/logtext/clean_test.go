package logtext

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"
)

var (
	fakeGitHubToken = "ghp" + "_" + strings.Repeat("aB3", 12)
	fakeJWT         = "ey" + "JhbGciOiJub25lIn0." + "ey" + "JzdWIiOiJ0ZXN0In0." + "c2lnbmF0dXJl"
)

func TestCleanMakesTextInert(t *testing.T) {
	for name, c := range map[string]struct{ in, want string }{
		"plain":            {"a\tb\nc é 日本", "a\tb\nc é 日本"},
		"colour":           {"\x1b[1;31merror\x1b[0m\x1b(B: x", "error: x"},
		"title":            {"a\x1b]0;title\x07b", "ab"},
		"hyperlink":        {"\x1b]8;;http://x\x1b\\link\x1b]8;;\x1b\\", "link"},
		"unterminated OSC": {"\x1b]0;a\nerror\x07", "␛]0;a\nerror␇"},
		"unfinished CSI":   {"a\x1b[3", "a␛[3"},
		"nested escape":    {"\x1b\x1b[0m[2J", "␛[2J"},
		"controls":         {"a\x00b\bc\x7f", "a␀b␈c␡"},
		"returns":          {"a\r\r\nb\rc", "a\nb␍c"},
		"C1 and bidi":      {"a\u009bb\u202ec\u2066", "a\ufffdb\ufffdc\ufffd"},
		"invalid UTF-8":    {"a\xff\x9bb", "a\ufffd\ufffdb"},
	} {
		if got := Clean(c.in); got != c.want {
			t.Errorf("%s: Clean(%q) = %q, want %q", name, c.in, got, c.want)
		}
	}
}

func TestCleanMasksSecrets(t *testing.T) {
	const value = "s3cr" + "3tV4lue"
	for _, c := range []struct{ in, want string }{
		{"using " + fakeGitHubToken + ".", "using ***."},
		{fakeGitHubToken[:9] + "\x1b[0m" + fakeGitHubToken[9:], "***"},
		{"github" + "_pat_" + strings.Repeat("x1_", 20), "***"},
		{"npm" + "_" + strings.Repeat("a1", 18), "***"},
		{"jwt " + fakeJWT + " end", "jwt *** end"},
		{"https://h/f?sv=1&sig=" + value + "%3D&sp=r", "https://h/f?sv=1&sig=***&sp=r"},
		{`?sv=1\u0026sig=` + value, `?sv=1\u0026sig=***`},
		{"?access_token=" + value, "?access_token=***"},
		{"AccountName=a;AccountKey=" + value + "==;X=1", "AccountName=a;AccountKey=***;X=1"},
		{"Server=s;PASSWORD=" + value + ";", "Server=s;PASSWORD=***;"},
		{`/p:Password="two ` + value + `" x`, "/p:Password=*** x"},
		{"Uid=u;Pwd=" + value, "Uid=u;Pwd=***"},
		{"Authorization: Bearer " + value, "Authorization: Bearer ***"},
		{`{"authorization": "token ` + value + `"}`, `{"authorization": "token ***"}`},
		{"Authorization: " + value + value, "Authorization: ***"},
		{"https://me:" + value + "@p@host/x", "https://me:***@host/x"},
	} {
		if got := Clean(c.in); got != c.want {
			t.Errorf("Clean(%q) = %q, want %q", c.in, got, c.want)
		}
	}
}

func TestCleanLeavesLookalikes(t *testing.T) {
	for _, s := range []string{
		"PWD=/home/runner", "npm_config_cache=/tmp", "http://host:8080/@scope/pkg", "git@host:a/b",
		"Authorization: failed for user", "Lib, PublicKeyToken=b03f5f7f11d50a3a", "Password=", "xsig=1",
	} {
		if got := Clean(s); got != s {
			t.Errorf("Clean(%q) = %q", s, got)
		}
	}
}

func TestCut(t *testing.T) {
	for _, c := range []struct {
		in   string
		max  int
		want string
	}{
		{"abcdef", 6, "abcdef"}, {"abcdef", 5, "ab…"}, {"日本語です", 8, "日…"}, {"abcdef", 2, ""}, {"a", -1, ""},
	} {
		if got := Cut(c.in, c.max); got != c.want {
			t.Errorf("Cut(%q, %d) = %q, want %q", c.in, c.max, got, c.want)
		}
	}
}

// failer is what *testing.T and *rapid.T share.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func checkClean(t failer, s string, maxBytes int) {
	t.Helper()
	got := Clean(s)
	isControl := func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }
	if !utf8.ValidString(got) || strings.ContainsFunc(got, isControl) || strings.Contains(got, fakeGitHubToken) {
		t.Fatalf("Clean(%q) = %q, which is not safe", s, got)
	}
	if again := Clean(got); again != got {
		t.Fatalf("Clean(%q) = %q, and then %q", s, got, again)
	}
	if cut := Cut(got, maxBytes); len(cut) > maxBytes || !utf8.ValidString(cut) {
		t.Fatalf("Cut(%q, %d) = %q", got, maxBytes, cut)
	}
}

func textOf(pieces ...string) *rapid.Generator[string] {
	return rapid.Map(rapid.SliceOf(rapid.SampledFrom(pieces)), func(p []string) string { return strings.Join(p, "") })
}

func TestCleanProperties(t *testing.T) {
	text := textOf("\x1b", "[", "]", "0m", "\a", "\r", "\n", "\xff", "é", " ", `"`, ";", "@", ":", "a://",
		"sig=", "Password=", "Authorization:", "Bearer", fakeGitHubToken, fakeJWT)
	for seed := range 2000 {
		checkClean(t, text.Example(seed), seed%40)
	}
}

func FuzzClean(f *testing.F) {
	f.Add("\x1b[31mPassword='a b' "+fakeGitHubToken+"\r\n\xff", uint8(9))
	f.Add("Authorization: Basic x a://u:p@h?sig=1 "+fakeJWT, uint8(40))
	f.Fuzz(func(t *testing.T, s string, maxBytes uint8) { checkClean(t, s, int(maxBytes)) })
}

func BenchmarkClean(b *testing.B) {
	const line = "  Widget.Core -> /src/artifacts/bin/Widget.Core/Release/net10.0/Widget.Core.dll"
	b.SetBytes(int64(len(line)))
	b.ReportAllocs()
	for b.Loop() {
		Clean(line)
	}
}
