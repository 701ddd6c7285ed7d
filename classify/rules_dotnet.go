package classify

import "strings"

// MSBuild's canonical form: an optional node, then a file or a tool, then the error.
const (
	msbuildOrigin = `^\s*(?:\d+(?::\d+)?>)?(?:(?P<file>\S.*?)\((?P<line>\d+)(?:[,-]\d+)*\) ?: |\S.*? ?: )?`
	// MSBuild repeats the origin before each indented line of one message.
	continuedError = `: error (?:NU\d+)?:   +\S`
	msbuildTail    = `.*?)(?: \[[^\]]*proj(?:::.*)?\]| \[[^\]]*(?:\.slnx?|[/\\])\])?$`
)

const helixSDKError = `(?i:helix)\S*\.targets\(\d+,\d+\): error : (?:\(\S+\) )?`

const hostCrashed = "The test host crashed"

var telemetryTag = lazyRegexp(`\(NETCORE_ENGINEERING_TELEMETRY=\w+\) `)

// withoutTelemetry drops the tag that Arcade adds to the second printing of an error.
func withoutTelemetry(text string) string {
	if !strings.Contains(text, "(NETCORE_") {
		return text
	}
	return telemetryTag().ReplaceAllString(text, "")
}

func dotnetRules() []rule {
	return []rule{
		// Failed tests.
		{role: verdict, category: TestFailure, runner: dotnetTest, tool: "dotnet", extent: indented,
			pattern: `^\s*(?P<test>\S.*) \[FAIL\]$`,
			example: "    Widget.Tests.Dial.Retries [FAIL]\n      Assert.True() Failure"},
		{role: verdict, category: TestFailure, runner: dotnetTest, tool: "dotnet",
			extent:  vstestReport(),
			pattern: `^\s*(?:Failed|  X) (?P<test>\S.*) \[(?:< )?\d[\d.]* ?(?:ms|s|m|h)\b[^\]]*\]$|^(?:  Failed |Failed   )(?P<test>\w+(?:[.+]\w+)+(?:\(.*\))?)$`,
			example: "  Failed Widget.Tests.Dial.Retries [12 ms]\n  Error Message:\n   Assert.True() Failure"},
		{role: verdict, category: TestFailure, runner: dotnetTest, extent: indented,
			pattern: `^\s*failed (?:\(canceled\) )?(?P<test>\S.*) \((?:\d+[dhms] )*\d+m?s\)$`,
			example: "failed Widget.Tests.Dial.Retries (1s 020ms)\n  Assert.True() Failure"},
		{role: verdict, category: TestFailure, runner: dotnetTest, tool: "dotnet", extent: until(`^\s*\[(?:PASS|SKIP|STRT|IGNORED)\]|^\s*$|^Finished:`),
			pattern: `^\s*\[FAIL\] (?P<test>\w+(?:[.+]\w+)+(?:\(.*\))?)(?: +: (?P<message>.*)| +(?P<message>\w.*))?$`,
			example: "[10:00:00] info: [FAIL] Widget.Tests.Dial.Retries\n[10:00:00] info: Assert.True() Failure"},
		{role: verdict, category: TestFailure, above: true,
			pattern: `^Failed test: (?P<test>\S+)$`,
			example: "10:00:00.123 Failed test: JIT/Widget/Widget.dll"},
		{role: verdict, category: TestFailure, extent: indented,
			pattern: `^\s*\[(?:FATAL ERROR|Test (?:Assembly|Collection|Class|Method|Case) Cleanup Failure \((?P<test>.*)\))\]`,
			example: "    [Test Class Cleanup Failure (Widget.Tests.Dial)] System.IO.IOException\n      System.IO.IOException : busy"},

		{role: verdict, category: TestFailure, runner: dotnetTest, tool: "dotnet", extent: until(`^\s*$|error TESTERROR`),
			pattern: `^\s*(?:\S.*error TESTERROR: +)?(?P<test>\S.*?) \((?:< )?\d[\dhms ]*\): Error Message:(?: +(?P<message>.*))?`,
			example: "      Widget.Tests.Dial.Retries (12ms): Error Message: Assert.True() Failure"},
		{role: verdict, category: TestFailure, runner: dotnetTest, tool: "dotnet", extent: paragraph,
			pattern: `^\d+\) (?:Failed|Error|SetUp Error|TearDown Error|Invalid) : (?P<test>\S.*)`,
			example: "1) Failed : Widget.Tests.Dial.Retries\n  Expected: 3"},
		{role: clue, category: TestFailure, title: "No tests ran",
			pattern: `^Test run summary: Zero tests ran|^=+ no tests ran in |^No tests found, exiting with code 1|^No test files found`,
			example: "Test run summary: Zero tests ran"},

		{role: verdict, category: TestFailure, extent: indented, pattern: `^\s*\[-\] (?P<test>.+) [\d.]+m?s \([\d.]+m?s\|[\d.]+m?s\)$`,
			example: "  [-] dial.retries 12ms (10ms|2ms)\n   Expected 3, but got 2."},
		{role: verdict, category: TestFailure, title: lowCoverage, pattern: `coverage is below the specified`,
			example: "coverlet.targets(72,5): error : The minimum line coverage is below the specified 90"},

		// A build that sent work to Helix reports its failures as build errors.
		{role: verdict, category: TestFailure, runner: dotnetTest, pattern: `error : (?:\(\S+\) )?Test (?P<test>\S.*) has failed\.`,
			example: "Helix.targets(44,5): error : Test Widget.Tests.Dial has failed. Check the Test tab"},
		{role: clue, category: TestFailure, pattern: `(?P<message>Work item \S.*? in job .* (?:has failed|failed \())`,
			example: "Helix.targets(89,5): error : Work item Widget.Tests in job 1 has failed."},
		{role: echo, category: TestFailure, pattern: `error : (?:\(\S+\) )?(?:Tests failed: |Failure log: |Test run \d+ has one or more failing tests)|error (?:run failed|TESTERROR|MSB4181: The "VSTestTask")|^END EXECUTION - FAILED`,
			example: "XUnit : error : Tests failed: /log/Widget.Tests.html [net10.0|x64]"},

		// The runtime dies.
		{role: proof, category: AssertionFailure, extent: stack, title: "Assert failure",
			pattern: `Assert failure\(PID \d+[^)]*\): ?(?P<message>Assertion failed '.*?' in|.*)`,
			example: "Assert failure(PID 7 [0x00000007], Thread: 9 [0x0009]): size > 0\n    File: /src/gc.cpp Line: 12"},
		{role: proof, category: AssertionFailure, extent: stack, below: true, title: "Assertion failed",
			pattern: `Process terminated\. Assertion [Ff]ailed\.?(?: (?P<message>.+))?|^\s*Assertion [Ff]ailed\.?$|---- DEBUG ASSERTION FAILED ----`,
			example: "Process terminated. Assertion failed.\ncount >= 0\n   at Widget.Pool.Return()"},
		{role: proof, category: AssertionFailure, extent: stack, title: "Assertion failed",
			pattern: `\* Assertion(?: at (?P<file>\S+):(?P<line>\d+), |: )(?P<message>.*)`,
			example: "* Assertion at /src/mono/class.c:120, condition `klass' not met"},
		{role: proof, category: Crash, extent: stack, title: "Unhandled exception", below: true, detail: innerException,
			pattern: `(?:^\s*|Test host process crashed : )Unhandled [Ee]xception(?:[.:] (?P<message>\S.*)|[.:]$)|` +
				`[\]:] +Unhandled [Ee]xception[.:] (?P<message>(?:\w+\.)+\w+Exception\b.*)|FATAL UNHANDLED EXCEPTION: (?P<message>.*)`,
			example: "Unhandled exception. System.InvalidOperationException: closed\n   at Widget.Pool.Rent()"},
		{role: proof, category: Crash, extent: stack, title: "Fatal error", below: true, needsBody: true,
			pattern: `^\s*(?:Fatal error|Process terminated)\.$`,
			example: "Process terminated.\nThe pool is corrupt\n   at Widget.Pool.Rent()"},
		{role: proof, category: Crash, extent: stack, title: "Fatal error",
			pattern: `(?:^\s*|Test host process crashed : )(?:Fatal error\.|Process terminated\.) (?P<message>.+)`,
			example: "Fatal error. Internal CLR error. (0x80131506)\n   at Widget.Pool.Rent()"},
		{role: proof, category: Crash, extent: stack, title: "Stack overflow",
			pattern: `(?:^\s*|Test host process crashed : )(?:Stack overflow\.|Process is terminat(?:ed|ing) due to StackOverflowException)`,
			example: "Stack overflow.\n   at Widget.Tree.Walk()"},
		{role: proof, category: Crash, extent: stack, title: "Out of memory",
			pattern: `^Out of memory\.$`, example: "Out of memory."},
		{role: proof, category: Crash, aftermath: true, title: "Native crash",
			pattern: `Got a (?P<message>SIG[A-Z]+) while executing native code|\[createdump\] Crashing thread \w+ signal`,
			example: "Got a SIGSEGV while executing native code. This usually indicates"},

		// The test host dies or hangs.
		{role: verdict, category: Timeout, aftermath: true, title: "The test run timed out",
			pattern: `The specified inactivity time of .* has elapsed|Hang dump timeout|Aborting test run: test run timeout|Run timed out after|Tests timed out`,
			example: "Data collector 'Blame' message: The specified inactivity time of 10 minutes has elapsed."},
		{role: verdict, category: Crash, aftermath: true, title: hostCrashed,
			pattern: `(?i)test host process crashed|the active test run was aborted|testhost process .*exited with error|test host process .*exited unexpectedly`,
			example: "The active test run was aborted. Reason: Test host process crashed"},
		{role: runningTest, extent: lines(2), below: true,
			pattern: `The tests? running when the crash occurred:|tests were still running when dump was taken`,
			example: "The test running when the crash occurred:\nWidget.Tests.Dial.Retries"},
		{role: slowTest, pattern: `\[Long Running Test\] '(?P<test>.*)', Elapsed: (?P<elapsed>[\d:]+)|^test (?P<test>\S+) has been running for over`,
			example: "   Widget.Tests: [Long Running Test] 'Widget.Tests.Dial.Retries', Elapsed: 00:02:10"},

		// XHarness.
		{role: usesXHarness, pattern: `XHarness command issued|(?i:xharness(?:\.cli\.dll"?)? (?:android|apple|wasm|wasi) )|microsoft\.dotnet\.xharness\.cli`,
			example: "XHarness command issued: android test --app widget.apk"},
		{role: echo, aftermath: true, pattern: `(?P<xharness>XHarness) exit code: ` + exitCode,
			example: "XHarness exit code: 71 (GENERAL_FAILURE)"},

		// MSBuild, NuGet and the compilers. TypeScript and MSVC share the form.
		{role: echo, pattern: `error MSB(?:3073|6006): .* exited with code ` + exitCode + `|error MSB4181: |\(NETCORE_ENGINEERING_TELEMETRY=\w+\) Build failed`,
			example: `build.proj(9,5): error MSB3073: The command "build.sh" exited with code 1.`},
		{role: harmless, pattern: continuedError, example: "Widget.csproj : error NU1102:   - Found 12 version(s) in local"},
		{role: echo, category: BuildFailure, pattern: `fatal error LNK1120: `, example: "widget.exe : fatal error LNK1120: 1 unresolved externals"},
		// Helix's SDK logs each line of an exception as an error of its own. A bad request is the build's fault.
		{role: proof, category: BuildFailure, extent: sameOrigin, quotes: true, pattern: helixSDKError + `(?P<message>.*invalid status code (?:400|'BadRequest')` + msbuildTail,
			example: "Helix.Sdk.targets(53,5): error : RestApiException: The response contained an invalid status code 400"},
		{role: proof, category: InfrastructureError, extent: sameOrigin, quotes: true,
			pattern: helixSDKError + `(?P<message>(?:(?:RestApi|HttpRequest|HttpOperation|RequestFailed|TaskCanceled|Socket)Exception|The response contained an invalid status)` + msbuildTail,
			example: "Helix.Sdk.targets(53,5): error : RestApiException: The response contained an invalid status code 500"},
		{role: proof, category: InfrastructureError, extent: while(continuedError),
			pattern: `(?P<message>error (?:NU1301: |\w*: .*(?:No space left on device|not enough space on the disk|Unable to load the service index|Failed to download package|Failed to retrieve information about))` + msbuildTail,
			example: "Widget.csproj : error NU1301: Unable to load the service index for source https://example.org/index.json."},
		{role: proof, category: BuildFailure, extent: while(continuedError), guard: lazyRegexp(`error [A-Z]+\d`),
			pattern: msbuildOrigin + `(?P<message>(?:fatal )?error [A-Z]+\d+ ?: ` + msbuildTail,
			example: "/src/Dial.cs(12,9): error CS0103: The name 'port' does not exist in the current context [/src/Widget.csproj]"},
		{role: proof, category: BuildFailure, guard: lazyRegexp(`: error [A-Z]*: `),
			pattern: `^\s*(?:\d+(?::\d+)?>)?(?P<file>\S.*?)(?:\((?P<line>\d+)(?:,\d+)*\)| ): (?P<message>error (?:[A-Z]*): ` + msbuildTail,
			example: "/src/Pack.targets(30,5): error : The package has no licence [/src/Widget.csproj]"},

		// Test runs begin and end.
		{role: testsStarted, pattern: `^\s*Starting: +(?P<name>[\w.-]+)(?: \(parallel.*)?$`,
			example: "  Starting:    Widget.Tests (parallel test collections = on, max threads = 2)"},
		{role: testsStarted, besideBuild: true, pattern: `^Test run for (?P<name>.*\.dll)|^Running tests from (?P<name>.*\.dll)`,
			example: "Test run for /src/bin/Widget.Tests.dll (.NETCoreApp,Version=v10.0)"},
		{role: testsPassed, pattern: `Total: [1-9]\d*, Errors: 0, Failed: 0\b|^\s*Passed! +- Failed: +0|^Test Run Successful\.|^Test run summary: Passed!|Tests run: [1-9]\d* Passed: [1-9]\d* Inconclusive: \d+ Failed: 0|Test summary: total: [1-9]\d*, failed: 0`,
			example: "   Widget.Tests  Total: 40, Errors: 0, Failed: 0, Skipped: 1, Time: 2.1s"},
		{role: echo, category: TestFailure, pattern: `Total: \d+, Errors: (?:[1-9]|\d+, Failed: [1-9])|^\s*Failed! +- Failed: |^Test Run Failed\.|Test Count: \d+, Passed: \d+, Failed: [1-9]|Inconclusive: \d+ Failed: [1-9]|Test summary: total: \d+, failed: [1-9]|^\s*Overall result: Failed`,
			example: "Failed!  - Failed:     1, Passed:    39, Skipped:     0, Total:    40"},
		{role: echo, category: TestFailure, extent: while(`^  [a-z]+: \d`), pattern: `^Test run summary: Failed!`, example: "Test run summary: Failed!\n  total: 40"},
		{role: echo, category: BuildFailure, pattern: `^Build FAILED\.|^Build failed with \d+ error`, example: "Build FAILED."},
		{role: echo, pattern: `^Test run completed with non-success exit code: ` + exitCode, example: "Test run completed with non-success exit code: 8"},
		{role: echo, pattern: `^Test Run Aborted\.`, example: "Test Run Aborted."},
	}
}
