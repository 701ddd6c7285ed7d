// Package trx reads test reports and coverage files into one model.
//
// [Parse] reads TRX, xUnit, JUnit, NUnit 2 and 3, TestNG, CTRF, and the JSON
// of go test, Jest, Vitest and Playwright.
// [ParseCoverage] reads Cobertura and lcov. Both choose the format by content
// and read their input once, as a stream. [Detect] tells a caller which of the
// two to call, if either.
//
// # Reading a result
//
// A run is green only when [Report.Failed] is zero and [Report.RunErrors] is
// empty: a test host that crashes often leaves nothing but passed tests behind.
// Counts come from the test cases, never from the file's own counters. An
// empty, truncated or foreign file is an error, never a report of zero tests.
//
// # Untrusted input
//
// No XML entity is expanded and nothing is fetched. Input is limited to 500 MB
// and 200 levels of nesting. Names and messages are returned as the runner
// wrote them, so mask secrets and terminal escapes before showing them.
package trx
