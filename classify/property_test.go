package classify

import (
	"errors"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/hlx-ci/hlx/internal/logtext"
)

var signatureForm = regexp.MustCompile(`^[0-9a-f]{10}$`)

func checkFinding(t *testing.T, input string, f Finding) {
	t.Helper()
	if f.Category == "" || !signatureForm.MatchString(f.Signature) || f.Count < 1 || len(f.Evidence) > maxEvidenceLines ||
		f.Title == "" || len(f.Title) > maxTitleBytes || strings.Contains(f.Title, "\n") {
		t.Fatalf("%q gave the malformed %+v", input, f)
	}
	for _, text := range append([]string{f.Title, f.Test, f.File}, f.Evidence...) {
		checkInert(t, input, text)
	}
}

func checkInert(t *testing.T, input, text string) {
	t.Helper()
	if strings.ToValidUTF8(text, "") != text || strings.ContainsFunc(text, func(r rune) bool { return r < ' ' && r != '\t' }) {
		t.Fatalf("%q gave the unsafe text %q", input, text)
	}
}

// checkLog asserts what holds for any input.
func checkLog(t *testing.T, log string, opts Options) *Result {
	t.Helper()
	result, err := Log(t.Context(), strings.NewReader(log), &opts)
	if errors.Is(err, logtext.ErrBinary) {
		return nil
	}
	if err != nil || result.Lines == nil || len(result.Findings) > maxFindings {
		t.Fatalf("%q gave %+v, %v", log, result, err)
	}
	size, previous := 0, 0
	for _, l := range result.Lines {
		if l.LineNumber <= previous || l.LineNumber > result.TotalLines {
			t.Fatalf("%q: line %d is out of place", log, l.LineNumber)
		}
		checkInert(t, log, l.Line)
		size, previous = size+len(l.Line)+1, l.LineNumber
	}
	if size > opts.Budget {
		t.Fatalf("%q: %d bytes exceed the budget of %d", log, size, opts.Budget)
	}
	for _, f := range result.Findings {
		checkFinding(t, log, f)
	}
	if opts.Exit != nil && opts.Exit.Code != 0 && len(result.Findings) == 0 {
		t.Fatalf("%q with exit code %d reads as passed", log, opts.Exit.Code)
	}
	return result
}

func TestFormOfTheTextChangesNothing(t *testing.T) {
	eachLine := func(before, after string) func(string) string {
		return func(log string) string {
			return before + strings.ReplaceAll(strings.TrimSuffix(log, "\n"), "\n", after+"\n"+before) + after + "\n"
		}
	}
	forms := map[string]func(string) string{
		"CRLF":           eachLine("", "\r"),
		"trailing space": eachLine("", "  \t"),
		"timestamps":     eachLine("2026-03-04T10:00:00.1234567Z ", ""),
		"Jenkins":        eachLine("[2026-03-04T10:00:00.123Z] ", ""),
		"GitLab":         eachLine("2026-03-04T10:00:00.123456Z 01O ", ""),
		"gh":             eachLine("test (linux)\tRun tests\t2026-03-04T10:00:00.1234567Z ", ""),
		"colour":         func(log string) string { return strings.ReplaceAll(log, "r", "\x1b[31mr\x1b[0m") },
		"BOM":            func(log string) string { return "\ufeff" + log },
		"UTF-16": func(log string) string {
			encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(log)
			return encoded
		},
	}
	exits := []*Exit{nil, {Code: 1}, nil, {Code: 139}, {Code: -3}, {Code: 0}, {Code: -1}}
	logs := exampleLogs()
	for seed := range 120 {
		log, opts := logs.Example(seed), Options{Budget: 1 + seed*17, Exit: exits[seed%len(exits)]}
		want := checkLog(t, log, opts)
		for name, change := range forms {
			if diff := cmp.Diff(want, checkLog(t, change(log), opts)); diff != "" {
				t.Fatalf("%s changed the result for %q:\n%s", name, log, diff)
			}
		}
	}
}

func FuzzLog(f *testing.F) {
	for seed := range 20 {
		f.Add(exampleLogs().Example(seed), uint16(seed*100), int32(seed%2*139))
	}
	f.Fuzz(func(t *testing.T, log string, budget uint16, code int32) {
		opts := Options{Budget: int(budget) + 1}
		if code != 0 {
			opts.Exit = &Exit{Code: int(code)}
		}
		checkLog(t, log, opts)
	})
}

func FuzzReport(f *testing.F) {
	f.Add("Suite(1).Retries(a: \"b\")", "Assert.True() Failure\r\nExpected: True", "   at Suite.Retries() in C:\\a b\\c.cs:line 3")
	f.Add("", "Test host process crashed : Stack overflow.", "")
	f.Fuzz(func(t *testing.T, name, message, stack string) {
		checkFinding(t, name+message+stack, Test(name, message, stack))
		checkFinding(t, message, RunError(message))
	})
}
