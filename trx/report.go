package trx

import (
	"context"
	"fmt"
	"io"
)

// Outcome is how a test ended.
type Outcome string

// Errors, timeouts and aborts are Failed. A test that was ignored, inconclusive
// or not run is Skipped, unless the runner could not start it.
const (
	Passed  Outcome = "Passed"
	Failed  Outcome = "Failed"
	Skipped Outcome = "Skipped"
)

// Options choose which results [Parse] lists. They never change the counts.
type Options struct {
	// IncludePassed lists passed tests too. Flaky tests are listed either way.
	IncludePassed bool
	// MaxResults caps [Report.Results]. Zero means 200, and negative no cap.
	MaxResults int
}

// Report is the content of one test report.
type Report struct {
	Format Format `json:"format"`
	// Runner is maven or ctest, if a JUnit report shows that one of them wrote it.
	Runner string `json:"runner,omitempty"`
	// TotalTests is the sum of Passed, Failed and Skipped.
	TotalTests int `json:"totalTests"`
	Passed     int `json:"passed"`
	Failed     int `json:"failed"`
	Skipped    int `json:"skipped"`
	// Flaky counts the tests among Passed that passed only on a retry.
	Flaky int `json:"flaky"`
	// RunErrors are failures that belong to no test, such as a crashed test
	// host. After 50, one last entry counts the rest. It is never nil.
	RunErrors []string `json:"runErrors"`
	// Results lists failed, flaky, skipped and then passed tests, each group in
	// file order. It is never nil.
	Results []Result `json:"results"`
	// Omitted counts the results that [Options.MaxResults] left out.
	Omitted int `json:"omitted"`
}

// Result is one test case. Text that was cut ends in "… [truncated]": names
// after 4 KiB, messages and stack traces after 32 KiB.
type Result struct {
	// TestName is qualified by the test's class, suite or file.
	TestName string  `json:"testName"`
	Outcome  Outcome `json:"outcome"`
	// Duration is in the form of [time.Duration.String], such as "1.25s".
	Duration     string `json:"duration,omitempty"`
	ComputerName string `json:"computerName,omitempty"`
	// ErrorMessage says why the test failed or was skipped. For a flaky test,
	// it and StackTrace come from the first failed attempt.
	ErrorMessage string `json:"errorMessage,omitempty"`
	StackTrace   string `json:"stackTrace,omitempty"`
	// Flaky marks a test that passed only on a retry.
	Flaky bool `json:"flaky,omitempty"`
}

// Parse reads a test report to its end. Nil options list up to 200 results
// that are failed, flaky or skipped.
//
// An error matches [ErrFormat], [ErrMalformed] or [ErrTooLarge], or else wraps
// the error of r or ctx.
func Parse(ctx context.Context, r io.Reader, opts *Options) (*Report, error) {
	src := newSource(ctx, r)
	report, err := readReport(src, opts)
	if err := src.explain(err); err != nil {
		return nil, err
	}
	return report, nil
}

func readReport(r io.Reader, opts *Options) (*Report, error) {
	text, format, err := open(r)
	if err != nil {
		return nil, err
	}
	t := newTally(opts)
	switch format {
	case TRX:
		err = readXML(text, t, readTRX)
	case XUnit:
		err = readXML(text, t, readXUnit)
	case JUnit:
		err = readXML(text, t, readJUnit)
	case NUnit:
		err = readXML(text, t, readNUnit)
	case Playwright:
		err = readPlaywright(text, t)
	case TestNG:
		err = readXML(text, t, readTestNG)
	case GoTest:
		err = readGoTest(text, t)
	case Jest:
		err = readJest(text, t)
	case CTRF:
		err = readCTRF(text, t)
	default:
		err = fmt.Errorf("%w: the file holds %s coverage, not test results; read it as coverage", ErrFormat, format)
	}
	if err != nil {
		return nil, err
	}
	return t.report(format), nil
}
