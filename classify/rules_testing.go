package classify

const (
	lowCoverage = "Coverage is too low"
	filesDiffer = "Files differ"

	pytestSection = `^(?:={3,}|_{3,}) .* (?:={3,}|_{3,})$|^__? (?:Test|test_|ERROR ).* _+$|^\d+ (?:failed|passed|errors?)\b.* in [\d.]+s`
	// gotestsumName is how gotestsum names a test, with no package if that is the module's root.
	gotestsumName = `(?:(?P<scope>\S+?)\.)??(?P<test>(?:Test|Example|Fuzz)\w*(?:/\S*)?) \((?:re-run (?P<attempt>\d+)|-?[\d.]+s\))`
	groupEnd      = `^::endgroup::|^##\[endgroup\]|^(?:::group::|##\[group\]|  )(?:FAIL|PASS|SKIP) |^=== `
	nextestResult = `\[ *[\d.]+s\] (?:\(.*\) )?(?P<suite>\S+) (?P<test>\S+)$`
	nextestStatus = `^\s+(?:[A-Z][A-Z\d /-]+|Summary) \[[ >\d.]+s\]|^─{6}|^-{12}$|^error: test run failed|^\s+Cancell?ing `
	ctestProgress = `^\s*Start +\d+: |Test +#\d+: |^\d+% tests passed`
)

// testRules know how test runners outside .NET report one failed test.
func testRules() []rule {
	failedTest := func(extent extent, pattern, example string) rule {
		return rule{role: verdict, category: TestFailure, extent: extent, pattern: pattern, example: example}
	}
	runBy := func(tool string, r rule) rule {
		r.tool = tool
		return r
	}
	failedIn := func(by runner, extent extent, pattern, example string) rule {
		r := failedTest(extent, pattern, example)
		r.runner = by
		return r
	}
	return []rule{
		// Go and Ginkgo.
		{role: verdict, category: TestFailure, runner: goTest, extent: goReport, above: true, naming: byPackage,
			// A test's own output may lack its last newline.
			pattern: `^\s*--- FAIL: (?P<test>\S+)|--- FAIL: (?P<test>(?:Test|Example|Fuzz)\S*) \([\d.]+s\)$`,
			example: "--- FAIL: TestDial (0.01s)\n    dial_test.go:14: got 2, want 3"},
		{role: verdict, category: TestFailure, runner: goTest, extent: until(`^(?:=== |DONE \d)`), naming: byPackage, ofGotestsum: true,
			pattern: `^=== FAIL: (?P<scope>\S+) (?P<test>[A-Z]\S*) \((?:re-run (?P<attempt>\d+))?`,
			example: "=== FAIL: dial TestRetries (0.01s)\n    dial_test.go:14: got 2, want 3"},
		{role: verdict, category: TestFailure, runner: goTest, extent: until(groupEnd), naming: byPackage, ofGotestsum: true,
			pattern: `^(?:::group::|##\[group\]|  )FAIL ` + gotestsumName,
			example: "::group::FAIL dial.TestRetries (0.01s)\n    dial_test.go:14: got 2, want 3"},
		failedTest(lines(1), `^\s*\[(?:FAIL|Fail|PANICKED!)\] (?P<test>.*\[(?:It|BeforeEach|AfterEach)\].*)`,
			"  [FAIL] Dial [It] retries\n  /src/dial_test.go:14"),
		{role: clue, category: TestFailure, extent: until(`^-{20}`), below: true, namesTest: true, pattern: `^• (?:\[FAILED\]|Failure|\[PANICKED\])`,
			example: "• [FAILED] [0.2 seconds]\nDial [It] retries"},

		// pytest and unittest.
		{role: verdict, category: TestFailure, runner: pytest, tool: "pytest", naming: byFile, extent: until(pytestSection + `|^-+ (?:Captured|generated|coverage)`),
			pattern: `^_{2,} (?:ERROR (?:at \w+ of|collecting) |\[doctest\] )(?P<test>.+?) _{2,}$|^_{3,} (?P<test>(?:[\w.]*\.)?[Tt]est.*?) _{3,}$|^__? (?P<test>(?:Test|test_).*?) _+$`,
			example: "_____ test_dial _____\n>   assert dial() == 3\nE   assert 2 == 3"},
		failedTest(paragraph, `^ImportError while loading conftest '(?:.*[/\\])?(?P<test>.+)'`,
			"ImportError while loading conftest '/src/conftest.py'.\nE   ModuleNotFoundError: No module named 'gadget'"),
		runBy("pytest", failedIn(pytest, nil, `^(?:FAILED|ERROR) (?:\[[\d.]+s\] )?(?P<test>\S+\.\w+::[^\s\[]+\[.*?\](?: - \[.*?\])*|\S+\.\w+::.*?|\S+\.py)(?: - (?P<message>.*))?$`,
			"FAILED tests/test_dial.py::test_retries - assert 2 == 3")),
		runBy("pytest", failedIn(pytest, nil, `^(?P<test>\S+\.py::\S.*?) FAILED\b|^\[gw\d+\] \[ *\d+%\] FAILED (?P<test>\S.*)`,
			"tests/test_dial.py::test_retries FAILED [ 50%]")),
		failedIn(unittest, until(`^={20,}$|^Ran \d+ tests? in`),
			`^(?:FAIL: |ERROR: |FAIL \[[\d.]+s\]: |ERROR \[[\d.]+s\]: )(?:(?P<test>[\w.]+) \((?P<suite>\w+(?:\.\w+)+)\)(?P<arguments> [(\[].*)?|(?P<test>(?:\w+\.)+test\w*)$)`,
			"FAIL: test_retries (tests.DialTest)\nTraceback (most recent call last):\n  File \"t.py\", line 4, in test_retries\nAssertionError: 2 != 3"),

		{role: verdict, category: TestFailure, title: "pytest was stopped", pattern: `^!+ _pytest\.outcomes\.Exit: (?P<message>.*?) !+$`,
			example: "!!!!! _pytest.outcomes.Exit: no database !!!!!"},

		{role: verdict, category: TestFailure, title: "pytest was interrupted", pattern: `^!+ KeyboardInterrupt !+$`, example: "!!!!! KeyboardInterrupt !!!!!"},
		{role: verdict, category: Crash, extent: while(`^INTERNALERROR>`), detail: lazyRegexp(`^INTERNALERROR> (?P<message>[\w.]+(?:Error|Exception)\b.*)`),
			pattern: `^(?P<message>INTERNALERROR)> Traceback`, example: "INTERNALERROR> Traceback (most recent call last):\nINTERNALERROR> KeyError: 'a'"},

		// JavaScript.
		{role: verdict, category: TestFailure, title: "The test run bailed out", pattern: `^Bail out! ?(?P<message>.*)`, example: "Bail out! No database."},
		{role: harmless, pattern: `^\s*● (?:Deprecation Warning|Validation Warning|\S+\.service |\S+/\S+ \d+\.\d+\.\d+$)`, example: "  ● Validation Warning"},
		{role: verdict, category: Crash, extent: indented, pattern: `^\s+● +(?P<message>process\.exit called with .*)`, example: `  ●  process.exit called with "1"`},
		{role: verdict, category: TestFailure, runner: jest, tool: "jest", extent: indented, joiner: jestJoiner, pattern: `^\s+● Test suite failed to run$|^\s+● (?P<test>\S.*)`,
			example: "  ● dial › retries\n\n    expect(received).toBe(expected)"},
		{role: verdict, category: TestFailure, runner: jest, tool: "vitest", extent: until(`^⎯{3}`), sharesBody: true,
			heading: lazyRegexp(`^⎯+ Failed (?P<section>Suites|Tests) `),
			pattern: `^\s*FAIL +(?P<test>\S.*\.[cm]?[jt]sx? > .*)|^\s*FAIL +(?P<test>\S.*\.[cm]?[jt]sx?) \[ \S+ \]$`,
			example: " FAIL  src/dial.test.ts > dial > retries\nAssertionError: expected 2 to be 3"},
		failedIn(playwright, indented, `^\s+\d+\) (?P<test>(?:\[.+\] › )?\S+:\d+:\d+ › .*?)(?: ─+)?$`,
			"  1) [chromium] › dial.spec.ts:3:5 › retries ───\n\n    Error: expected 3"),
		{role: verdict, category: TestFailure, runner: tap, extent: indented, heading: lazyRegexp(`^# (?P<group>[^(\s].*)`),
			pattern: `^not ok \d+ (?P<test>[^-#](?:[^#]|\\#)*?)(?: # time=.*)?$`,
			example: "not ok 4 should be equal\n  operator: equal"},
		{role: verdict, category: TestFailure, runner: tap, extent: indented, naming: byParents,
			pattern: `^\s*not ok \d+ (?:- )?(?P<test>(?:[^#]|\\#)+?)(?: # time=.*)?$`,
			example: "not ok 4 - dial retries\n  expected: 3"},
		{role: verdict, category: TestFailure, heading: lazyRegexp(`^(?:(?P<message>(?:error|\w*Error): .*)|\((?:pass|fail)\) )`),
			pattern: `^\(fail\) (?P<test>.+?)(?: \[[\d.]+m?s\])?$`,
			example: "(fail) dial > retries [0.31ms]"},
		failedTest(indented, `^\w[\w ]* [\d.]+ \([^)]*\) (?P<test>\S.*) FAILED$`,
			"Chrome Headless 120.0.1 (Linux x86_64) dial retries FAILED\n\tExpected 2 to be 3."),
		{role: listItem, category: TestFailure, runner: tap, extent: indented, heading: lazyRegexp(`^test at (?P<group>\S+):\d+:\d+$`),
			pattern: `^✖ (?P<test>\S.*) \([\d.]+ms\)$`,
			example: "✖ dial retries (1.96ms)\n  AssertionError [ERR_ASSERTION]: 2 == 3"},
		{role: verdict, category: TestFailure, runner: tap, extent: indented, naming: byParents, pattern: `^\s*✖ (?P<test>\S.*) \([\d.]+ms\)$`,
			example: "  ✖ retries (1.96ms)\n    AssertionError [ERR_ASSERTION]: 2 == 3"},
		{role: verdict, category: TestFailure, extent: until(`^⎯{3}`), below: true, title: "Unhandled error while testing",
			pattern: `^⎯+ (?:Unhandled Rejection|Uncaught Exception) ⎯`,
			example: "⎯⎯⎯⎯ Unhandled Rejection ⎯⎯⎯⎯⎯\nError: closed"},
		{role: listStarted, pattern: `^\s*[1-9]\d* failing$|^Failures:$|^✖ failing tests:$|^(?P<benign>Pending):$`, example: "  2 failing"},

		// The JVM.
		{role: echo, category: TestFailure, joiner: javaJoiner, pattern: `Tests run: \d+, Failures: (?:[1-9]|\d+, Errors: [1-9])(?:.* in (?P<scope>[\w.$]+)$)?`,
			example: "[ERROR] Tests run: 4, Failures: 1, Errors: 0, Skipped: 0 <<< FAILURE! - in widget.DialTest"},
		{role: verdict, category: TestFailure, runner: jvm, tool: "maven", extent: paragraph, joiner: javaJoiner,
			pattern: `^(?:\[ERROR\] )?(?:(?P<test>[\w$]+(?:\[.*\])?)\((?P<suite>[\w.$]+\.[\w$]+)\)|(?P<test>\S.*?)) +(?:-- )?Time elapsed: .*<<< (?:FAILURE|ERROR)!`,
			example: "[ERROR] widget.DialTest.retries  Time elapsed: 0.02 s  <<< FAILURE!\njava.lang.AssertionError: expected 3"},
		runBy("gradle", failedIn(jvm, indented, `^(?:Gradle suite > Gradle test > )?(?P<suite>[\pL\w][^>]*?) > (?P<test>.+) FAILED$`,
			"widget.DialTest > retries FAILED\n    java.lang.AssertionError at DialTest.java:14")),
		failedTest(while(`^(?:\[info\] )?  +[^\s-]`), `^(?:\[info\] )?\s*- (?P<test>.+) \*\*\* FAILED \*\*\*`,
			"- dial retries *** FAILED ***\n  2 did not equal 3 (DialSpec.scala:14)"),
		failedTest(paragraph, `^(?:FAIL|ERROR) in \((?P<test>[^)]+)\) \(`,
			"FAIL in (dial-retries) (dial_test.clj:14)\nexpected: 3"),

		// Rust.
		{role: verdict, category: TestFailure, runner: cargo, tool: "cargo", extent: until(`^failures:$`), joiner: rustJoiner, pattern: `^---- (?P<test>\S.*) stdout ----$`,
			example: "---- dial::retries stdout ----\nthread 'dial::retries' panicked at src/dial.rs:14:5:\nassertion failed: ok"},
		{role: verdict, category: TestFailure, runner: cargo, tool: "cargo", joiner: rustJoiner, pattern: `^test (?P<test>\S.*?)(?: - should panic)? \.\.\. FAILED$`,
			example: "test dial::retries ... FAILED"},
		{role: verdict, category: TestFailure, runner: cargo, tool: "nextest", extent: until(nextestStatus), quotes: true, joiner: rustJoiner,
			pattern: `^\s+(?:TRY (?P<attempt>\d+) )?(?:FAIL|TIMEOUT|TMT|ABORT|SIGSEGV|SEGV|SIGABRT|ABRT|SIGKILL|SIGBUS|SIGILL) ` + nextestResult,
			example: "        FAIL [   0.061s] widget dial::retries"},

		// C, C++ and Apple.
		{role: verdict, category: TestFailure, runner: googleTest, above: true, pattern: `^(?:\d+: )?\[  FAILED  \] (?P<test>[\w/]+\.[\w/]+)`,
			example: "[  FAILED  ] Dial.Retries (3 ms)"},
		{role: clue, category: TestFailure, extent: lines(6), below: true, pattern: `^(?P<file>\S+):(?P<line>\d+): (?:Failure|FAILED:)$`,
			example: "dial_test.cc:14: Failure\nExpected equality of these values:"},
		{role: verdict, category: TestFailure, extent: indented,
			pattern: `^(?P<file>\S+)\((?P<line>\d+)\): (?:fatal )?error: in "(?P<test>[^"]+)": (?P<message>.*)`,
			example: `dial_test.cpp(14): error: in "dial/retries": check n == 3 has failed`},
		{role: verdict, category: TestFailure, extent: indented, heading: lazyRegexp(`^TEST CASE: +(?P<test>.*)`),
			pattern: `^(?P<file>\S+?)[:(](?P<line>\d+)\)?: (?:FATAL )?ERROR: (?P<message>.* is NOT correct!)`,
			example: "dial_test.cpp:14: ERROR: CHECK( n == 3 ) is NOT correct!"},
		failedTest(nil, `^ *\d+/\d+ (?P<test>\S.*?)  +(?P<message>FAIL|TIMEOUT) +[\d.]+s\b`,
			" 2/9 widget:dial        FAIL            0.02s   exit status 1"),
		failedTest(nil, `Test (?P<test>.+?) recorded an issue (?:with .* )?at (?P<file>\S+):(?P<line>\d+):\d+: (?P<message>.*)`,
			"✘ Test retries() recorded an issue at DialTests.swift:14:5: Expectation failed: n == 3"),
		{role: verdict, category: TestFailure, runner: ctest, tool: "ctest", extent: until(ctestProgress), above: true, naming: byNumber,
			pattern: ctestResult + `(?:\*\*\*Failed|\*\*\*(?P<message>Exception: \w+)|(?P<message>(?:Subprocess|Child) \w+)\*\*\*Exception)`,
			example: "3/9 Test #3: dial_retries ......***Failed    0.01 sec"},
		{role: verdict, category: TestFailure, runner: ctest, tool: "ctest", naming: byNumber, heading: lazyRegexp(`^(?:(?P<message>(?:Unable to find (?:executable|required file)|Failed test dependencies): .*)|\s*Start +\d+: )`),
			pattern: ctestResult + `\*\*\*Not Run +[\d.]+ sec`,
			example: "3/9 Test #3: dial_retries ......***Not Run   0.00 sec"},
		failedTest(nil, `^(?P<test>//\S+) +FAILED in `,
			"//widget:dial_test      FAILED in 1.2s"),
		failedTest(nil, `^(?P<file>\S+):(?P<line>\d+): error: (?P<test>-\[.*?\]|\w+\.test\w+) : (?P<message>.*)`,
			"/src/DialTests.swift:14: error: -[Widget.DialTests testRetries] : XCTAssertTrue failed"),

		// Ruby, PHP, Perl and Elixir.
		{role: verdict, category: TestFailure, extent: paragraphs, heading: lazyRegexp(`^\s*(?:\d+\) )?(?:(?P<benign>Skipped)|Failure|Error):$`),
			pattern: `^(?P<test>[A-Z][^#]*#test_.*?)(?: \[(?P<file>\S+):(?P<line>\d+)\])?:$`,
			example: "DialTest#test_retries [test/dial_test.rb:14]:\nExpected: 3"},
		failedIn(numbering, nil, `^rspec (?P<file>\S+?)(?::(?P<line>\d+))? # (?P<test>.*)|^cucumber (?:-p \S+ )?(?P<file>\S+):(?P<line>\d+) # Scenario(?: Outline)?: (?P<test>.*)`,
			"rspec ./spec/dial_spec.rb:14 # Dial retries"),
		failedTest(until(`^(?:Finished in|No examples found)`), `^An error occurred while loading (?P<test>\S+\.rb)\.`,
			"An error occurred while loading ./spec/dial_spec.rb.\nLoadError:\n  cannot load such file -- widget"),
		failedTest(until(`^\s*(?:─{9}|Tests: )`), `^\s+FAILED  (?P<test>[\w\\]+ > .*?)(?:  +\w+)?$`,
			"   FAILED  Tests\\DialTest > it retries\n  Failed asserting that 2 is 3."),
		{role: verdict, category: TestFailure, extent: until(`^(?:FAILURES!|ERRORS!|--$|There w)`),
			heading: lazyRegexp(`^There (?:was|were) \d+ (?P<benign>risky|skipped|incomplete)?`),
			pattern: `^\d+\) (?P<test>[\w\\]+::\w+.*)`,
			example: "1) Widget\\DialTest::testRetries\nFailed asserting that 2 is 3."},
		failedTest(nil, `FAIL (?P<message>.*) \[(?P<test>\S+\.phpt)\]$`,
			"FAIL Dial retries [tests/dial.phpt]"),
		failedTest(lines(3), `^(?P<test>\S+) \.+ ?(?:Dubious, test returned|Failed \d+/\d+ subtests)`,
			"t/dial.t ...... Dubious, test returned 1 (wstat 256, 0x100)\nFailed 1/9 subtests"),
		failedTest(indented, `^\s+\d+\) (?:doc)?test (?P<test>.+ \([A-Z][\w.]+\))$`,
			"  1) test dial retries (Widget.DialTest)\n     Assertion with == failed"),

		// Jest names a file first. Its tests, if it goes on to name them, take this report's place.
		{role: verdict, category: TestFailure, runner: jest, extent: lines(6), joiner: jestJoiner, pattern: `^ ?FAIL +(?:(?P<project>[^\s/]+) +)?(?P<file>\S.*?\.[cm]?[jt]sx?)(?: \(.*\))?$`,
			example: "FAIL src/dial.test.js\n  Error: no port"},

		{role: harmless, pattern: `^\s*\d+\) (?:Failure|Error|Skipped):$`, example: "  1) Failure:"},

		// Mocha, RSpec and Jasmine number their failures, as any list might.
		{role: listItem, category: TestFailure, runner: numbering, extent: listed, pattern: `^ {0,3}\d+\) (?P<name>\S.*)`,
			example: "  1) dial\n       retries:\n     AssertionError: expected 2 to equal 3"},
	}
}

// summaryRules know how runs of tests and builds begin and end.
func summaryRules() []rule {
	return []rule{
		{role: testsStarted, pattern: `^=+ test session starts =+$|^running \d+ tests?$|^(?:\[INFO\] )? T E S T S$|^PHPUnit \d`,
			example: "===== test session starts ====="},
		{role: verdict, category: TestFailure, title: lowCoverage,
			pattern: `^FAIL Required test coverage of|^Coverage failure: total of|^Jest: .*coverage threshold for|^ERROR: Coverage for \w+ .*does not meet|is below the expected minimum coverage`,
			example: "FAIL Required test coverage of 90% not reached. Total coverage: 76.21%"},
		{role: echo, category: BuildFailure, pattern: `[Ww]arnings (?:being )?treated as errors|^ *\[ERROR\] Found \d+ errors?|files? would be reformatted|^error: (?:could not compile|aborting due to)|^ninja: build stopped|\*\* BUILD FAILED \*\*|COMPILATION ERROR|Compilation failed|^✖ \d+ problems? \([1-9]|^Found [1-9]\d* errors?`,
			example: "error: could not compile `widget` (lib) due to 1 previous error"},
		{role: echo, category: TestFailure, naming: byNumber, pattern: `^\d+% tests passed, [1-9]\d* tests? failed`, example: "80% tests passed, 1 tests failed out of 5"},
		{role: echo, category: TestFailure,
			pattern: `^=* ?(?:\d+ \w+, )*[1-9]\d* errors? in \d[\d.]* ?s|^\s+[1-9]\d* failed$|^\W*[1-9]\d* failed[,;] \d+ passed|^Tests: \d+, Assertions: \d+, (?:Errors|Failures): |^ ?\d+ FAILED TESTS?$|^ℹ fail [1-9]|` +
				`^FAIL +\S+(?: \([\d.]+ ?m?s\))?$|^=* ?(?:\d+ \w+, )*[1-9]\d* failed(?:, \d+ \w+)* in [\d.]+ ?s|^\s*(?:Tests|Test Suites|Test Files):? +[1-9]\d* failed|` +
				`^FAILED \((?:failures|errors|SKIP)=|^test result: FAILED|\d (?:examples?|tests?|specs?|assertions), (?:[1-9]\d* failures?|0 failures, [1-9]\d* errors?)|^(?:FAILURES|ERRORS)!$|` +
				`There (?:are test failures|were failing tests)|tests? completed, [1-9]\d* failed|^The following tests FAILED|\*\* TEST FAILED \*\*|^Result: FAIL$|^# (?:fail|FAIL:) +[1-9]|TESTS? FAILED \*\*\*|[1-9]\d* (?:out of \d+ )?tests? failed\b|\d passed[,;] [1-9]\d* failed`,
			example: "===== 1 failed, 30 passed in 2.01s ====="},
		{role: testsPassed,
			pattern: `^=* ?[1-9]\d* passed(?:, \d+ \w+)* in [\d.]+ ?s|^\s*Tests:? +(?:\d+ (?:skipped|todo), )*[1-9]\d* passed|^\s*[1-9]\d* passing \(|` +
				`^OK \((?:\d+ tests?|skipped=)|^test result: ok\.|[1-9]\d* (?:examples?|tests?|specs?|assertions), 0 failures|Tests run: [1-9]\d*, Failures: 0, Errors: 0|^100% tests passed|\*\* TEST SUCCEEDED \*\*|^Result: PASS$|` +
				`(?i:\ball (?:\d+ )?tests (?:have )?passed)|[1-9]\d* passed[,;] 0 failed|\b0 failed[,;] [1-9]\d* passed|Passed: +[1-9]\d*,? +Failed: +0\b`,
			example: "===== 31 passed, 2 skipped in 2.01s ====="},
		{role: succeeded, pattern: `^Build succeeded|^(?:\[INFO\] )?BUILD SUCCESS|\*\* BUILD SUCCEEDED \*\*|^Successfully (?:installed|built) |^added \d+ packages?(?:, and | in | from )|^Done\. Your build exited with 0|^Job succeeded$|^Finished: SUCCESS$|^Done in [\d.]+m?s|(?:completed|finished) successfully\.?$|(?:exit|exited with) code:? 0\.?$|^Exit Code: ?0$`,
			example: "BUILD SUCCESSFUL in 12s"},
		{role: echo, category: Crash, pattern: `^Node\.js v\d+\.\d+\.\d+$`, example: "Node.js v22.1.0"},
		{role: echo, pattern: `^\S*make(?:\[\d+\])?: \*\*\* .*Error ` + exitCode + `$`,
			example: "make[1]: *** [Makefile:9: all] Error 2"},
		{role: echo, pattern: `^(?:\[INFO\] )?BUILD FAIL(?:URE|ED)\b|^FAILURE: Build (?:failed|completed with)|^npm (?:ERR!|error) (?:code ELIFECYCLE|Test failed|Lifecycle script)|ELIFECYCLE +(?:Command|Test) failed|^npm (?:ERR!|error) command failed|^\s+evaluation failed :\(|^Finished: FAILURE$|^ ?ERROR +run failed: command|ERR_PNPM_RECURSIVE_RUN_FIRST_FAIL|^\w+ task failed\.$`,
			example: "BUILD FAILED in 12s"},
		{role: echo, pattern: `(?:(?:failed with|exited with) (?:exit |return )?(?:code|status):? '?|did not complete successfully: exit code: |returned a non-zero code: |^Exit code )` + exitCode + `(?:'?\.?$|\. | returned from)`,
			example: "error Command failed with exit code 1."},

		// Whatever the tool, a result in capitals is worth a look.
		{role: clue, extent: lines(10), pattern: `[:.] +FAIL(?:ED)?(?: +\([\d.]+ ?m?s\))?$|^\s*FAIL(?:ED)?: +\S`,
			example: "  tables:    FAIL (0.06s)"},
		{role: clue, extent: while(`^(?:[-+ @\\]|index |new file|deleted file|$)`), title: filesDiffer, needsFailure: true, pattern: `^diff --git a/(?P<message>(?P<file>\S+)) b/`,
			example: "diff --git a/dial.pb.go b/dial.pb.go\n-\treturn nil"},
		// Only the position under it tells an error of rustc's from anyone's.
		{role: proof, category: BuildFailure, extent: rustDiagnostic, needsBody: true, pattern: `^error: \S`,
			example: "error: unused variable: `port`\n --> src/dial.rs:14:9"},
		{role: raised, pattern: `^(?:Caused by: )?(?:\w+\.)+[\w$]+Exception: `, example: "java.io.IOException: closed"},
	}
}
