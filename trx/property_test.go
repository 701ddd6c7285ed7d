package trx_test

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/hlx-ci/hlx/internal/property"
	"github.com/hlx-ci/hlx/trx"
)

// A dialect writes a test that failed, was skipped or passed, in that order.
type dialect struct {
	wrap  string
	cases [3]string
}

var dialects = []dialect{
	{"<TestRun><Results>%s</Results></TestRun>", [3]string{
		`<UnitTestResult testName="%s" outcome="Failed"/>`, `<UnitTestResult testName="%s" outcome="NotExecuted"/>`, `<UnitTestResult testName="%s" outcome="Passed"/>`}},
	{"<assemblies><assembly>%s</assembly></assemblies>", [3]string{
		`<test name="%s" result="Fail"/>`, `<test name="%s" result="Skip"/>`, `<test name="%s" result="Pass"/>`}},
	{"<testsuite>%s</testsuite>", [3]string{
		`<testcase name="%s"><error/></testcase>`, `<testcase name="%s"><skipped/></testcase>`, `<testcase name="%s"/>`}},
	{"<test-run><test-suite>%s</test-suite></test-run>", [3]string{
		`<test-case name="%s" result="Failed"/>`, `<test-case name="%s" result="Skipped"/>`, `<test-case name="%s" result="Passed"/>`}},
	{`{"suites": [{"specs": [%s{"tests": []}]}]}`, [3]string{
		`{"title": "%s", "tests": [{"status": "unexpected"}]},`, `{"title": "%s", "tests": [{"status": "skipped"}]},`, `{"title": "%s", "tests": [{"status": "expected"}]},`}},
	{"<testng-results><class>%s</class></testng-results>", [3]string{
		`<test-method name="%s" status="FAIL"/>`, `<test-method name="%s" status="SKIP"/>`, `<test-method name="%s" status="PASS"/>`}},
	{`{"Action": "pass", "Package": "p"}` + "\n%s" + `{"Action": "pass"}`, [3]string{
		`{"Action": "fail", "Test": "%s"}` + "\n", `{"Action": "skip", "Test": "%s"}` + "\n", `{"Action": "pass", "Test": "%s"}` + "\n"}},
	{`{"numTotalTests": 0, "testResults": [%s{}]}`, [3]string{
		`{"assertionResults": [{"title": "%s", "status": "failed"}]},`, `{"assertionResults": [{"title": "%s", "status": "todo"}]},`, `{"assertionResults": [{"title": "%s", "status": "passed"}]},`}},
}

func TestEveryFormatListsAPrefixOfTheSortedTests(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		d := rapid.SampledFrom(dialects).Draw(t, "dialect")
		opts := &trx.Options{IncludePassed: rapid.Bool().Draw(t, "passed"), MaxResults: rapid.IntRange(-1, 12).Draw(t, "max")}
		var body strings.Builder
		var groups [3][]trx.Result
		for i, kind := range rapid.SliceOfN(rapid.IntRange(0, 2), 0, 30).Draw(t, "tests") {
			name := fmt.Sprint("test", i)
			fmt.Fprintf(&body, d.cases[kind], name)
			groups[kind] = append(groups[kind], trx.Result{TestName: name, Outcome: []trx.Outcome{trx.Failed, trx.Skipped, trx.Passed}[kind]})
		}
		got, err := trx.Parse(t.Context(), iotest.OneByteReader(strings.NewReader(fmt.Sprintf(d.wrap, &body))), opts)
		if err != nil {
			t.Fatal(err)
		}

		want := &trx.Report{Format: got.Format, Failed: len(groups[0]), Skipped: len(groups[1]), Passed: len(groups[2]), RunErrors: []string{}}
		want.TotalTests = want.Failed + want.Skipped + want.Passed
		if !opts.IncludePassed {
			groups[2] = nil
		}
		want.Results = append([]trx.Result{}, slices.Concat(groups[:]...)...)
		if opts.MaxResults > 0 && len(want.Results) > opts.MaxResults {
			want.Results, want.Omitted = want.Results[:opts.MaxResults], len(want.Results)-opts.MaxResults
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Fatalf("-want +got:\n%s", diff)
		}
	})
}

func TestNoPrefixOfAReportIsAReport(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		text := rapid.SampledFrom(sampleReports).Draw(t, "report")
		text = text[:rapid.IntRange(0, len(text)-1).Draw(t, "length")]
		if _, err := trx.Parse(t.Context(), strings.NewReader(text), nil); !isRefusal(err) {
			t.Fatalf("error = %v for %q", err, text)
		}
	})
}

func TestMessagesSurviveABufferBoundary(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		message := "[" + rapid.StringOf(rapid.RuneFrom([]rune("a&#x1B;<>]\"'\n é🍕"))).Draw(t, "message") + "."
		var escaped strings.Builder
		if err := xml.EscapeText(&escaped, []byte(message)); err != nil {
			t.Fatal(err)
		}
		cdata := "<![CDATA[" + strings.ReplaceAll(message, "]]>", "]]]]><![CDATA[>") + "]]>"
		padding := strings.Repeat(" ", 64<<10-rapid.IntRange(0, 200).Draw(t, "offset"))
		got, err := trx.Parse(t.Context(), strings.NewReader("<testsuites>"+padding+junitFailure(escaped.String(), cdata)+"</testsuites>"), nil)
		if err != nil {
			t.Fatal(err)
		}
		if r := got.Results[0]; r.ErrorMessage != message || r.StackTrace != message {
			t.Fatalf("got %q and %q, want %q", r.ErrorMessage, r.StackTrace, message)
		}
	})
}

func isRefusal(err error) bool {
	return errors.Is(err, trx.ErrFormat) || errors.Is(err, trx.ErrMalformed) || errors.Is(err, trx.ErrTooLarge)
}

func FuzzParse(f *testing.F) {
	fuzzFrom(f, slices.Concat(sampleReports, []string{lcovRecord, "<coverage>" + coberturaClasses + "</coverage>"})...)
}

func fuzzFrom(f *testing.F, seeds ...string) {
	for _, text := range seeds {
		f.Add([]byte(text))
	}
	f.Fuzz(checkInvariants)
}

func checkInvariants(t *testing.T, data []byte) {
	format := trx.Detect(data)
	if c, err := trx.ParseCoverage(t.Context(), bytes.NewReader(data)); err != nil && !isRefusal(err) {
		t.Fatalf("unclassified coverage error: %v", err)
	} else if err == nil && (c.Format != format || c.LinesCovered > c.LinesValid || c.Percent < 0 || c.Percent > 100) {
		t.Fatalf("inconsistent coverage for %q: %+v", format, c)
	}

	r, err := trx.Parse(t.Context(), bytes.NewReader(data), &trx.Options{MaxResults: 3})
	if err != nil {
		if !isRefusal(err) {
			t.Fatalf("unclassified error: %v", err)
		}
		return
	}
	if r.Format != format || r.TotalTests != r.Passed+r.Failed+r.Skipped ||
		len(r.Results) > 3 || len(r.Results)+r.Omitted != r.Failed+r.Flaky+r.Skipped {
		t.Fatalf("inconsistent report for %q: %+v", format, r)
	}
	for _, result := range r.Results {
		if !utf8.ValidString(result.TestName + result.ErrorMessage + result.StackTrace) {
			t.Fatalf("invalid UTF-8 in %+v", result)
		}
	}
	all, err := trx.Parse(t.Context(), bytes.NewReader(data), everything)
	if err != nil || counts(all) != counts(r) || len(all.Results) != all.TotalTests {
		t.Fatalf("options changed the counts of %+v: %+v, %v", r, all, err)
	}
}
