package trx_test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"runtime/metrics"
	"strconv"
	"strings"
	"testing"

	"github.com/hlx-ci/hlx/trx"
)

const benchBytes = 100_000_000

// A layout generates a report. Each section has an entry for every test.
type layout struct {
	name     string
	sections []section
}

type section struct {
	open  string
	entry func(i int) string
	close string
}

var benchStack = strings.Repeat("   at Shop.Orders.Checkout.Total(Cart cart) in /src/Shop/Orders/Checkout.cs:line 42\n", 12)

// oneIn100 makes every hundredth test a failure.
func oneIn100(i int, passed, failed string) string {
	if i%100 == 99 {
		return failed
	}
	return passed
}

func guid(kind, i int) string { return fmt.Sprintf("%08x-7c1e-4b52-9d3a-%012x", i, kind) }

func benchLayouts() []layout {
	quotedStack := strconv.Quote(benchStack)
	trxRoot := section{open: `<TestRun xmlns="http://microsoft.com/schemas/VisualStudio/TeamTest/2010">`}
	trxEnd := section{close: `<ResultSummary outcome="Failed"/></TestRun>`}
	trxResults := section{"<Results>\n", func(i int) string {
		return fmt.Sprintf(`    <UnitTestResult executionId="%s" testId="%s" testName="Adds_up_line_%d" computerName="agent-7" duration="00:00:00.0123456" startTime="2026-01-05T10:00:00.1234567+00:00" endTime="2026-01-05T10:00:00.1358023+00:00" testType="%s" testListId="%s" relativeResultsDirectory="%[1]s" %[6]s`+"\n",
			guid(1, i), guid(2, i), i, guid(3, 0), guid(4, 0), oneIn100(i, `outcome="Passed" />`,
				`outcome="Failed"><Output><ErrorInfo><Message>Expected 3</Message><StackTrace>`+benchStack+`</StackTrace></ErrorInfo></Output></UnitTestResult>`))
	}, "</Results>\n"}
	trxDefinitions := section{"<TestDefinitions>\n", func(i int) string {
		return fmt.Sprintf(`    <UnitTest name="Adds_up_line_%d" storage="/src/shop.tests/bin/release/net10.0/shop.tests.dll" id="%s">
      <Execution id="%s" />
      <TestMethod codeBase="/src/Shop.Tests/bin/Release/net10.0/Shop.Tests.dll" adapterTypeName="executor://mstestadapter/v2" className="Shop.Tests.Checkout%d" name="Adds_up_line_%[1]d" />
    </UnitTest>`+"\n", i, guid(2, i), guid(1, i), i/20)
	}, "</TestDefinitions>\n"}

	return []layout{
		{"TRX", []section{trxRoot, trxResults, trxDefinitions, trxEnd}},
		{"TRXDefinitionsFirst", []section{trxRoot, trxDefinitions, trxResults, trxEnd}},
		{"JUnit", []section{{`<testsuites><testsuite name="shop">`, func(i int) string {
			return fmt.Sprintf(`    <testcase classname="com.shop.orders.Checkout%dTest" name="addsUpLine%d" time="0.012"%s`+"\n",
				i/20, i, oneIn100(i, "/>", `><failure message="Expected 3">`+benchStack+`</failure></testcase>`))
		}, "</testsuite></testsuites>"}}},
		{"JUnitOneHugeOutput", []section{{`<testsuite><testcase name="a"><failure/><system-out><![CDATA[`,
			func(int) string { return benchStack }, "]]></system-out></testcase></testsuite>"}}},
		{"XUnit", []section{{`<assemblies><assembly><collection>`, func(i int) string {
			return fmt.Sprintf(`      <test name="Shop.Tests.Checkout%d.AddsUp(line: %d)" type="Shop.Tests.Checkout%[1]d" method="AddsUp" time="0.0123456" %[3]s`+"\n",
				i/20, i, oneIn100(i, `result="Pass" />`, `result="Fail"><failure><message>Expected 3</message><stack-trace>`+benchStack+`</stack-trace></failure></test>`))
		}, "</collection></assembly></assemblies>"}}},
		{"NUnit", []section{{`<test-run><test-suite>`, func(i int) string {
			return fmt.Sprintf(`      <test-case id="0-%d" name="AddsUp(%[1]d)" fullname="Shop.Tests.Checkout.AddsUp(%[1]d)" methodname="AddsUp" classname="Shop.Tests.Checkout" runstate="Runnable" start-time="2026-01-05T10:00:00.1234567Z" duration="0.012345" asserts="1" %s`+"\n",
				i, oneIn100(i, `result="Passed" />`, `result="Failed"><failure><message>Expected 3</message><stack-trace>`+benchStack+`</stack-trace></failure></test-case>`))
		}, "</test-suite></test-run>"}}},
		{"TestNG", []section{{`<testng-results><suite><test><class name="shop.Checkout">`, func(i int) string {
			return fmt.Sprintf(`<test-method name="addsUp%d" signature="addsUp%[1]d()[pri:0, instance:shop.Checkout@7ac7a4e4]" duration-ms="12" started-at="2026-01-05T10:00:00Z" %s</test-method>`+"\n",
				i, oneIn100(i, `status="PASS">`, `status="FAIL"><exception><message>Expected 3</message><full-stacktrace>`+benchStack+`</full-stacktrace></exception>`))
		}, "</class></test></suite></testng-results>"}}},
		{"GoTest", []section{{"", func(i int) string {
			event := fmt.Sprintf(`{"Time":"2026-01-05T10:00:00.123456789Z","Package":"example.test/shop","Test":"TestAddsUp%d","Action":`, i)
			return event + `"run"}` + "\n" + event + `"output","Output":"    shop_test.go:7: adding up\n"}` + "\n" + event + oneIn100(i, `"pass"`, `"fail"`) + `,"Elapsed":0.01}` + "\n"
		}, `{"Package":"example.test/shop","Action":"fail"}`}}},
		{"Jest", []section{{`{"testResults": [{"name": "shop.test.js", "assertionResults": [`, func(i int) string {
			return fmt.Sprintf(`{"ancestorTitles": ["checkout"], "title": "adds up line %d", "fullName": "checkout adds up line %[1]d", "duration": 12, "invocations": 1, %s},`+"\n",
				i, oneIn100(i, `"status": "passed", "failureMessages": []`, `"status": "failed", "failureMessages": [`+quotedStack+`]`))
		}, "{}]}]}"}}},
		{"CTRF", []section{{`{"reportFormat": "CTRF", "results": {"tests": [`, func(i int) string {
			return fmt.Sprintf(`{"name": "adds up line %d", "suite": ["shop.test.js", "checkout"], "duration": 12, "retries": 0, %s},`+"\n",
				i, oneIn100(i, `"status": "passed"`, `"status": "failed", "message": "Expected 3", "trace": `+quotedStack))
		}, "{}]}}"}}},
		{"Playwright", []section{{`{"config": {}, "errors": [], "suites": [{"title": "shop.spec.ts", "specs": [`, func(i int) string {
			return fmt.Sprintf(`{"title": "adds up line %d", "id": "%s", "file": "shop.spec.ts", "line": 7, "tests": [{"timeout": 30000, "annotations": [], "expectedStatus": "passed", "projectName": "chromium", %s}]},`+"\n",
				i, guid(1, i), oneIn100(i, `"status": "expected", "results": [{"status": "passed", "duration": 12, "errors": [], "stdout": [], "retry": 0}]`,
					`"status": "unexpected", "results": [{"status": "failed", "error": {"message": "Expected 3", "stack": `+quotedStack+`}}]`))
		}, "{}]}]}"}}},
	}
}

// write puts the report in a file, so that it does not count towards the heap.
func (l layout) write(b *testing.B) (file *os.File, size int64) {
	bytesPer100 := 0
	for _, s := range l.sections {
		for i := 0; s.entry != nil && i < 100; i++ {
			bytesPer100 += len(s.entry(i))
		}
	}
	file, err := os.Create(filepath.Join(b.TempDir(), "report"))
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { file.Close() })
	w := bufio.NewWriter(file)
	for _, s := range l.sections {
		w.WriteString(s.open)
		for i := 0; s.entry != nil && i < (benchBytes/bytesPer100+1)*100; i++ {
			w.WriteString(s.entry(i))
		}
		w.WriteString(s.close)
	}
	if err := w.Flush(); err != nil {
		b.Fatal(err)
	}
	if size, err = file.Seek(0, io.SeekCurrent); err != nil {
		b.Fatal(err)
	}
	return file, size
}

// A heapWatcher samples the heap, garbage included, as the parser reads.
type heapWatcher struct {
	r    io.Reader
	peak uint64
}

func (w *heapWatcher) Read(p []byte) (int, error) {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	w.peak = max(w.peak, sample[0].Value.Uint64())
	return w.r.Read(p)
}

func BenchmarkParse100MB(b *testing.B) {
	for _, l := range benchLayouts() {
		b.Run(l.name, func(b *testing.B) {
			file, size := l.write(b)
			b.SetBytes(size)
			runtime.GC()
			watcher := &heapWatcher{}
			for b.Loop() {
				watcher.r = io.NewSectionReader(file, 0, size)
				report, err := trx.Parse(b.Context(), watcher, nil)
				if err != nil || report.Failed == 0 {
					b.Fatalf("Parse = %+v, %v", report, err)
				}
			}
			b.ReportMetric(float64(watcher.peak)/1e6, "peak-heap-MB")
		})
	}
}
