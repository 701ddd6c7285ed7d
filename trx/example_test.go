package trx_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"log"
	"strings"

	"github.com/hlx-ci/hlx/trx"
)

func ExampleParse() {
	file := strings.NewReader(`<testsuite>
  <testcase classname="shop.Cart" name="adds"/>
  <testcase classname="shop.Cart" name="totals"><failure message="expected 3 but was 2"/></testcase>
</testsuite>`)

	report, err := trx.Parse(context.Background(), file, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%d of %d failed\n", report.Failed, report.TotalTests)
	for _, result := range report.Results {
		fmt.Printf("%s: %s\n", result.TestName, result.ErrorMessage)
	}
	// Output:
	// 1 of 2 failed
	// shop.Cart.totals: expected 3 but was 2
}

// A run can be red without a failed test.
func ExampleParse_crashedHost() {
	file := strings.NewReader(`<TestRun>
  <Results><UnitTestResult testName="Adds" outcome="Passed"/></Results>
  <ResultSummary outcome="Failed">
    <RunInfos><RunInfo outcome="Error"><Text>Test host process crashed</Text></RunInfo></RunInfos>
  </ResultSummary>
</TestRun>`)

	report, err := trx.Parse(context.Background(), file, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(report.Failed, report.RunErrors)
	// Output: 0 [Test host process crashed]
}

func ExampleParse_truncated() {
	_, err := trx.Parse(context.Background(), strings.NewReader(`<testsuite><testcase name="adds"/>`), nil)
	fmt.Println(errors.Is(err, trx.ErrMalformed))
	// Output: true
}

// Peeking leaves the stream whole for the parser.
func ExampleDetect() {
	file := bufio.NewReaderSize(strings.NewReader(`<coverage lines-covered="3" lines-valid="4"/>`), 64<<10)

	head, _ := file.Peek(64 << 10) // A shorter file is not an error.
	format := trx.Detect(head)
	fmt.Println(format, format.IsCoverage())
	// Output: cobertura true
}

func ExampleParseCoverage() {
	file := strings.NewReader("SF:cart.go\nDA:1,4\nDA:2,0\nend_of_record\n")

	coverage, err := trx.ParseCoverage(context.Background(), file)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%d of %d lines, %g%%\n", coverage.LinesCovered, coverage.LinesValid, coverage.Percent)
	// Output: 1 of 2 lines, 50%
}
