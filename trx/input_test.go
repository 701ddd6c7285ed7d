package trx_test

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/unicode"

	"github.com/hlx-ci/hlx/trx"
)

func junitFailure(message, body string) string {
	return `<testsuite><testcase name="a"><failure message="` + message + `">` + body + `</failure></testcase></testsuite>`
}

func TestEncodings(t *testing.T) {
	for _, tc := range []struct {
		name, declared, message string
		actual                  encoding.Encoding
	}{
		{"UTF-8 with a mark", "utf-8", "größe", unicode.UTF8BOM},
		{"UTF-16LE", "utf-16", "größe 🍕", unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)},
		{"UTF-16BE declaring UTF-8", "UTF-8", "größe", unicode.UTF16(unicode.BigEndian, unicode.UseBOM)},
		{"UTF-8 declaring UTF-16", "UTF-16", "größe", unicode.UTF8},
		{"a mark beats the declaration", "ISO-8859-1", "größe", unicode.UTF8BOM},
		{"Windows-1252", "windows-1252", "größe €", charmap.Windows1252},
		{"Shift JIS", "Shift_JIS", "失敗", japanese.ShiftJIS},
	} {
		t.Run(tc.name, func(t *testing.T) {
			text, err := tc.actual.NewEncoder().String(`<?xml version="1.1" encoding="` + tc.declared + `"?>` + junitFailure(tc.message, ""))
			if err != nil {
				t.Fatal(err)
			}
			equal(t, trx.Detect([]byte(text)), trx.JUnit)
			equal(t, parse(t, text, nil).Results[0].ErrorMessage, tc.message)
		})
	}
}

func TestWindowsEncodingsOfEveryReport(t *testing.T) {
	for _, text := range append([]string{goReport, oldGoBuild}, sampleReports...) {
		for _, enc := range []encoding.Encoding{unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)} {
			saved, err := enc.NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
			if err != nil {
				t.Fatal(err)
			}
			equal(t, parse(t, saved, everything), parse(t, text, everything))
		}
	}
}

func TestIllegalCharactersAreReplaced(t *testing.T) {
	for body, want := range map[string]string{
		"a&#x1B;b&#0;c&#xFFFE;d&#x110000;": "a�b�c�d�",
		"a\x1bb\x00c\xffd\uffff":           "a�b�c�d�",
		"&#x41;&#66;&amp;#x1B;&lt;":        "AB&#x1B;<",
		"<![CDATA[&#x1B; \x1b <a> ']]>":    "&#x1B; � <a> '",
		"<!-- <![CDATA[ -->&#x1B;":         "�",
	} {
		equal(t, parse(t, junitFailure("m", body), nil).Results[0].StackTrace, want)
	}
}

func TestLongTextIsCutVisibly(t *testing.T) {
	long := func(unit string) string { return "x" + strings.Repeat(unit, 700_000/len(unit)) }
	for name, text := range map[string]string{
		"attribute":    junitFailure(long("é&quot;"), ""),
		"text":         junitFailure("", long("&#x1F355;")),
		"CDATA":        junitFailure("", "<![CDATA["+long("€]")+"]]>"),
		"JSON escapes": `{"suites": [{"specs": [{"tests": [{"status": "unexpected", "results": [{"error": {"message": "` + long(`\u00e9\"\\`) + `"}}]}]}]}]}`,
	} {
		t.Run(name, func(t *testing.T) {
			got := parse(t, text, nil).Results[0].ErrorMessage
			kept, marked := strings.CutSuffix(got, "… [truncated]")
			if !marked || !utf8.ValidString(got) || len(kept) > 32<<10 || len(kept) <= 32<<10-utf8.UTFMax {
				t.Errorf("kept %d bytes, ending in %q", len(kept), got[max(0, len(got)-30):])
			}
		})
	}
}

func TestRunErrorsAreCapped(t *testing.T) {
	got := parse(t, "<testsuite>"+strings.Repeat(`<error message="no"/>`, 60)+"</testsuite>", nil).RunErrors
	equal(t, got[49:], []string{"no", "… and 10 more in the report file"})
}

func TestDefaultCapKeepsALateFailure(t *testing.T) {
	got := parse(t, "<testsuite>"+strings.Repeat(`<testcase><skipped/></testcase>`, 250)+`<testcase name="late"><error/></testcase></testsuite>`, nil)
	equal(t, []int{len(got.Results), got.Omitted}, []int{200, 51})
	equal(t, got.Results[0].TestName, "late")
}

func TestRefusals(t *testing.T) {
	const suite = `<testsuite><testcase name="a"/></testsuite>`
	for _, tc := range []struct {
		name, text string
		kind       error
		says       string
	}{
		{"empty", "", trx.ErrFormat, "empty"},
		{"blank", "\ufeff \r\n", trx.ErrFormat, "empty"},
		{"binary", "\x1f\x8b\x08\x00\x00", trx.ErrFormat, "binary"},
		{"log", "Running tests\n" + suite, trx.ErrFormat, "log"},
		{"web page", "<!DOCTYPE html><html><body>Sign in<br></body></html>", trx.ErrFormat, "<html>"},
		{"package.json", `{"name": "app", "scripts": {"test": "jest --json"}, "jest": {"testResultsProcessor": "x"}}`, trx.ErrFormat, "JSON of another kind"},
		{"coverage summary", `{"total": {"lines": {"total": 4, "covered": 3, "skipped": 0, "pct": 75}}}`, trx.ErrFormat, "JSON of another kind"},
		{"Jest's totals alone", `{"numTotalTests": 4, "numFailedTests": 0}`, trx.ErrFormat, "JSON of another kind"},
		{"scanner's results", `{"results": [{"tool": {"name": "x"}, "tests": [{"name": "a", "status": "ok"}]}]}`, trx.ErrFormat, "JSON of another kind"},
		{"structured log", `{"action": "start", "package": "x"}` + "\n" + `{"Action": "install", "Package": "x"}`, trx.ErrFormat, "JSON of another kind"},
		{"log with one event", "Set up\nBuild\nTest\n" + `{"Action": "pass", "Package": "x"}` + "\nLint\n", trx.ErrFormat, "log"},
		{"cut Jest", `{"numFailedTestSuites": 0, "numFai`, trx.ErrMalformed, "truncated"},
		{"broken Jest", `{"numFailedTests": 1, "startTime": NaN, "testResults": []}`, trx.ErrMalformed, "not well-formed"},
		{"CTRF without tests", `{"reportFormat": "CTRF", "results": {}}`, trx.ErrMalformed, "no list of tests"},
		{"CppUnit", "<TestRun><FailedTests/></TestRun>", trx.ErrFormat, "<TestRun>"},
		{"coverage", "SF:a\nend_of_record\n", trx.ErrFormat, "lcov coverage"},
		{"unknown encoding", `<?xml version="1.0" encoding="klingon"?>` + suite, trx.ErrFormat, "klingon"},
		{"configuration alone", `{"config": {"forbidOnly": true, "fullyParallel": true}}`, trx.ErrFormat, "no suites"},
		{"declaration alone", `<?xml version="1.0"?>`, trx.ErrMalformed, "truncated"},
		{"cut between tests", `<testsuite><testcase name="a"/>`, trx.ErrMalformed, "truncated"},
		{"cut JSON", playwrightReport[:300], trx.ErrMalformed, "truncated"},
		{"crossed tags", "<testsuite>\n<testcase></testsuite></testcase>", trx.ErrMalformed, "line 2"},
		{"error after huge output", "<testsuite><system-out>" + strings.Repeat("a\n", 400_000) + "</testsuite>", trx.ErrMalformed, "line 400001"},
		{"entity", `<!DOCTYPE testsuite [<!ENTITY e "x">]>` + junitFailure("&e;", ""), trx.ErrMalformed, "&e;"},
		{"second document", suite + `<?xml version="1.0" encoding="utf-16"?>` + suite, trx.ErrMalformed, "follows"},
		{"trailing text", suite + "uite>", trx.ErrMalformed, "follows"},
		{"second JSON value", playwrightReport + "{}", trx.ErrMalformed, "follows"},
		{"JSON of the wrong shape", `{"suites": [{"specs": [{"tests": 3}]}]}`, trx.ErrMalformed, "JSON"},
		{"deep XML", strings.Repeat("<testsuite>", 201), trx.ErrTooLarge, "200 levels"},
		{"deep JSON", `{"suites": [{"specs": [{"tests": [], "x": ` + strings.Repeat("[", 200), trx.ErrTooLarge, "200 levels"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			report, err := trx.Parse(t.Context(), strings.NewReader(tc.text), nil)
			if report != nil || !errors.Is(err, tc.kind) || !strings.Contains(err.Error(), tc.says) {
				t.Errorf("Parse = %v, %v; want %v with %q", report, err, tc.kind, tc.says)
			}
		})
	}
}

func TestHarmlessSurroundings(t *testing.T) {
	const suite = `<testsuite><testcase name="a"/></testsuite>`
	for _, text := range []string{
		"\n\n<?xml version='1.0'?><!-- it's generated --><!DOCTYPE testsuite SYSTEM 'junit.dtd'>" + suite,
		suite + "\r\n<!-- done -->\x00\x00",
		strings.Repeat("<testsuite>", 198) + suite + strings.Repeat("</testsuite>", 198),
	} {
		equal(t, parse(t, text, nil).Passed, 1)
	}
}

func TestDetect(t *testing.T) {
	for text, want := range map[string]trx.Format{
		xunitReport[:70]:           trx.XUnit,
		nunit2Report:               trx.NUnit,
		"<testsuites>":             trx.JUnit,
		"TN:\r\nSF:a.c\r\n":        trx.LCOV,
		`<coverage line-rate="1">`: trx.Cobertura,
		`{"config": {}, "suites": [], "errors": []}`:                                           trx.Playwright,
		`{"config": {"forbidOnly": false, "fullyParallel": true, "metadata": {"diff": "cut he`: trx.Playwright,

		"2026-01-05T10:00:00Z <testsuite>":                               "",
		"<info> starting\n":                                              "",
		"SF: San Francisco\nready\n":                                     "",
		`{"Action": "run"}` + "\n" + `{"Action": "fail"}`:                "",
		`{"config": {"rootDir": "."}, "suites": [{"name": "a"}]}`:        "",
		`<coverage generated="1"><project/></coverage>`:                  "",
		`<assembly manifestVersion="1.0"><assemblyIdentity/></assembly>`: "",
		`<test-suite start="1"><name>a</name></test-suite>`:              "",
	} {
		if got := trx.Detect([]byte(text)); got != want {
			t.Errorf("Detect(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestReaderErrorsPassThrough(t *testing.T) {
	for _, text := range sampleReports {
		for _, n := range []int{0, len(text) / 2, len(text)} {
			r := io.MultiReader(strings.NewReader(text[:n]), iotest.ErrReader(io.ErrUnexpectedEOF))
			if _, err := trx.Parse(t.Context(), r, nil); !errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, trx.ErrMalformed) {
				t.Errorf("after %d bytes of %.20q: error = %v, want the reader's", n, text, err)
			}
		}
	}
}

// endlessTests cancels a context after its first read, and never ends.
type endlessTests struct{ cancel context.CancelFunc }

func (e endlessTests) Read(p []byte) (int, error) {
	e.cancel()
	return copy(p, "<testcase/>"), nil
}

func TestCancellationStopsReading(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	start := strings.NewReader("<testsuite>" + strings.Repeat(" ", 200_000))
	if _, err := trx.Parse(ctx, io.MultiReader(start, endlessTests{cancel}), nil); !errors.Is(err, context.Canceled) {
		t.Errorf("error = %v, want %v", err, context.Canceled)
	}
}
