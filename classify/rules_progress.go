package classify

const (
	testBeginningPattern = `^(?:=== (?:RUN|NAME|CONT) +|Running test: |\[STRT\] |\[ RUN      \] )(?P<test>\S.*)`
	// ctestResult starts CTest's line for one test.
	ctestResult = `Test +#(?P<number>\d+): (?P<test>\S.*?) \.*\s*`
)

var (
	testBeginning = lazyRegexp(testBeginningPattern)
	testEnding    = lazyRegexp(`^(?:--- (?:PASS|FAIL|SKIP)|=== PAUSE|(?:Passed|Failed) test: |\[ *(?:PASS|FAIL|SKIP|OK|FAILED|SKIPPED) *\])`)
)

// progressRules know which test is running, whose output a line is, and what was tried again.
func progressRules() []rule {
	quoted := func(extent extent, pattern, example string) rule {
		return rule{role: quote, extent: extent, pattern: pattern, example: example}
	}
	return []rule{
		{role: testBegan, pattern: testBeginningPattern, example: "=== RUN   TestDial"},
		{role: testPassed, pattern: `^\s*--- (?:PASS|SKIP): (?P<test>\S+)|^\[ +(?:OK|SKIPPED) \] (?P<test>\S+)|^(?:Passed test:|\[PASS\]|\[SKIP\]) (?P<test>\S.*)`,
			example: "--- PASS: TestDial (0.00s)"},
		{role: testPassed, naming: byNumber, pattern: `Test +#(?P<number>\d+): (?P<test>\S.*?) \.*   Passed +[\d.]+ sec`, example: "1/9 Test #1: dial ......   Passed    0.01 sec"},
		{role: testOutput, extent: goOutput, pattern: `^ {4}\s*\w+\.go:\d+:(?: |$)`, example: "    dial_test.go:14: error: logged by a test"},

		{role: packageDone, pattern: `^ok  \s*(?P<scope>\S+)\s+(?:[\d.]+s|\(cached\))`, example: "ok  \twidget/dial\t0.01s"},
		{role: packageDone, category: TestFailure, pattern: `^FAIL\s+(?P<scope>\S+)\s+[\d.]+s$`, example: "FAIL\twidget/dial\t0.01s"},
		{role: packageDone, category: BuildFailure, pattern: `^FAIL\s+(?P<scope>\S+) \[(?:build|setup) failed\]`, example: "FAIL\twidget/dial [build failed]"},
		{role: packageDone, ofGotestsum: true, pattern: `^FAIL ` + gotestsumName,
			example: "FAIL dial.TestRetries (0.01s)"},
		{role: projectBegan, pattern: `^> (?P<project>\S+)@\S*\d (?:test|build|lint|check|typecheck)`, example: "> web@1.0.0 test"},
		{role: projectBegan, guard: lazyRegexp(`est(?: FAILED)?$`), pattern: `^> Task (?P<project>:\S*[Tt]est)(?: FAILED)?$`, example: "> Task :app:test"},
		{role: folderNamed, pattern: `^Test project (?P<file>(?:/|[A-Za-z]:).*)`, example: "Test project /src/build"},
		{role: totalsListed, extent: indented, pattern: `^Total tests: \d+$`, example: "Total tests: 40"},
		{role: scopeBegan, joiner: rustJoiner, pattern: `^\s+Running (?:.* \()?\S*deps[/\\](?P<scope>\w+)-[[:xdigit:]]{16}|^\s+Doc-tests `,
			example: "     Running tests/dial.rs (target/debug/deps/dial-5b61bb141689e38e)"},

		quoted(until(pytestSection), `^-+ Captured \w+ \w+ -+$`, "----- Captured stdout call -----"),
		quoted(until(`^={3,} .* ={3,}$`), `^=+ (?:PASSES|XFAILURES|XPASSES|RERUNS|warnings summary) =+$`, "===== PASSES ====="),
		quoted(indented, `^\s+● Console$|^  console\.(?:log|error|warn|info|debug)$`, "  ● Console"),
		quoted(paragraph, `^std(?:out|err) \| \S+\.[cm]?[jt]sx?\b`, "stderr | src/dial.test.ts > retries"),
		quoted(until(groupEnd), `^(?:::group::|##\[group\])(?:PASS|SKIP) `+gotestsumName, "::group::PASS dial.TestOpens (0.01s)"),
		quoted(until(`^(?:failures:$|test result: )`), `^successes:$`, "successes:"),

		{role: passedOnRetry, runner: cargo, joiner: rustJoiner, pattern: `^\s+(?:TRY \d*\d PASS|FLAKY \d+/\d+) ` + nextestResult,
			example: "  TRY 2 PASS [   0.061s] (2/2) widget dial::retries"},
		{role: rerunsDone, pattern: `^DONE (?P<number>\d+) runs, \d+ tests?`, example: "DONE 2 runs, 3 tests, 1 failure in 1.450s"},
		{role: flakyTests, extent: indented, pattern: `^\s+\d+ flaky$`, example: "  1 flaky"},
		{role: flakyTests, extent: while(`^\[[A-Z]+\]`), pattern: `^\[WARNING\] Flakes:$`, example: "[WARNING] Flakes:"},
	}
}
