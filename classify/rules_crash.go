package classify

// innerException finds what an exception wraps, as .NET and the JVM print it.
var innerException = lazyRegexp(`^(?:---> |Caused by: )(?P<message>[\w.$]+(?:Exception|Error)\b.*)`)

// crashRules know how programs outside .NET die.
func crashRules() []rule {
	// signal reads the report of a shell, make or another parent as the exit code that goes with it.
	signal := func(code int, name, words string) rule {
		return rule{role: proof, category: Crash, aftermath: true, exit: code,
			pattern: `(?:^|\d +|\] |\*\*\* .* )` + words + `(?:: \d+)?(?:$| +\(core dumped\)|  +\S| ["$./])|(?:[Ss]ignal:? (?:\d+, |\d+ \()?'?|terminated by )` + name + `\b`,
			example: "./run.sh: line 9:  41 " + words + "      ./widget"}
	}
	return []rule{
		{role: verdict, category: Timeout, extent: until(`^(?:FAIL|ok|exit status|DONE)\b|^=== `), naming: byPackage, title: "The test run timed out",
			pattern: `^panic: test timed out after`, example: "panic: test timed out after 10m0s"},
		{role: proof, category: Timeout, aftermath: true, title: "The test run timed out",
			pattern: `^\*\*\* Test killed.*ran too long|^\++ Timeout \++$|^Timeout \(\d+:\d+:\d+\)!$|There was a timeout in the fork|^Timeout has been exceeded`,
			example: "*** Test killed with quit: ran too long (11m0s)."},
		{role: verdict, category: Timeout, runner: ctest, tool: "ctest", naming: byNumber, title: "Killed for time", pattern: `Test +#(?P<number>\d+): (?P<message>(?P<test>\S.*?)) \.*\s*\*\*\*Timeout`,
			example: "3/9 Test #3: dial_retries ......***Timeout 120.02 sec"},
		{role: verdict, category: Timeout, title: "Killed for time", pattern: `^(?P<message>(?P<test>//\S+)) +TIMEOUT in `,
			example: "//widget:dial_test      TIMEOUT in 300.1s"},
		{role: clue, category: Timeout, pattern: `^(?:Error: )?(?:Command|Process|Build|Job|Script) (?:timed out|took (?:longer than|>))|^Timeout \(\d+ minutes\) reached|^timeout: sending signal|Timeout of \d+ms hit`,
			example: "Build timed out (after 30 minutes). Marking the build as aborted."},

		{role: proof, category: AssertionFailure, extent: stack, title: "Assertion failed",
			pattern: `(?P<file>[^\s:]+):(?P<line>\d+): .*Assertion [\x60'‘](?P<message>.*)['’] failed|^Assertion failed: (?P<message>.*?),(?: function .*,)? file (?P<file>.*), line (?P<line>\d+)|\] Check failed: (?P<message>.*)`,
			example: "widget: pool.c:14: put: Assertion `n > 0' failed."},

		{role: proof, category: Crash, extent: stack, naming: byPackage, pattern: `^(?P<message>panic: .*?)(?: \[recovered.*\])?$|^fatal error: (?:all goroutines|concurrent map|runtime: |stack overflow|unexpected signal|out of memory)`,
			example: "panic: runtime error: index out of range [3] with length 2\n\ngoroutine 1 [running]:\nmain.run()"},
		{role: harmless, pattern: `^\[signal SIG`, example: "[signal SIGSEGV: segmentation violation code=0x1 addr=0x0 pc=0x52e435]"},
		{role: clue, category: TestFailure, extent: until(`^={10}`), pattern: `^` + dataRace + `$`,
			example: "WARNING: DATA RACE\nWrite at 0x00c000012345 by goroutine 7:"},
		{role: proof, category: Crash, extent: stack, pattern: `(?:^(?P<test>\S+\.py::\S+) +)?(?P<message>Fatal Python error: .*|Windows fatal exception: .*)`,
			example: "Fatal Python error: Segmentation fault\n\nCurrent thread 0x01 (most recent call first):\n  File \"a.py\", line 3 in run"},
		{role: proof, category: Crash, extent: stack, pattern: `(?:ERROR|WARNING): (?P<message>\w+Sanitizer: .*?)(?: on (?:unknown )?address.*| \(pid.*)?$`,
			example: "==12==ERROR: AddressSanitizer: heap-use-after-free on address 0x60\n    #0 0x55 in pool_put pool.c:14"},
		{role: clue, category: Crash, extent: while(`^==\d+==  `), pattern: `^==\d+== (?P<message>Invalid (?:read|write|free)\b.*|Conditional jump or move depends.*|.* are definitely lost)`,
			example: "==41== Invalid read of size 4\n==41==    at 0x109176: pool_put (pool.c:14)"},
		// Undefined behaviour is fatal only if the build asks for that.
		{role: clue, category: Crash, extent: indented, pattern: `^` + sourcePosition + `:\d+: (?P<message>runtime error: .*)`,
			example: "pool.c:14:9: runtime error: signed integer overflow"},
		{role: proof, category: Crash, extent: stack, detail: lazyRegexp(`^what\(\): +(?P<message>.*)`), pattern: `^terminate called after throwing`,
			example: "terminate called after throwing an instance of 'std::runtime_error'\n  what():  closed"},
		{role: proof, category: Crash, extent: lines(12), title: "The JVM crashed", pattern: `A fatal error has been detected by the Java Runtime|The forked VM terminated without properly saying goodbye`,
			example: "# A fatal error has been detected by the Java Runtime Environment:"},
		{role: proof, category: Crash, extent: stack, pattern: `^FATAL ERROR: .*(?:out of memory|Allocation failed)|terminating (?:with|due to) uncaught exception|\[BUG\] Segmentation fault|Allowed memory size of \d+ bytes exhausted`,
			example: "FATAL ERROR: Reached heap limit Allocation failed - JavaScript heap out of memory"},
		{role: proof, category: Crash, joiner: rustJoiner, title: "Stack overflow", pattern: `^thread '(?:main|(?P<test>.*))' (?:\(\d+\) )?has overflowed its stack`,
			example: "thread 'dial::retries' has overflowed its stack"},
		{role: clue, category: Crash, lasting: true, pattern: `Killed signal terminated program|internal compiler error: Killed`,
			example: "c++: fatal error: Killed signal terminated program cc1plus"},
		{role: clue, category: Crash, pattern: `java\.lang\.OutOfMemoryError|Out of memory: Kill|\bOOMKilled\b|CUDA out of memory|Cannot allocate memory|Gradle build daemon disappeared`,
			example: "java.lang.OutOfMemoryError: Java heap space"},

		signal(exitSegfault, "SIGSEGV", "Segmentation fault"),
		signal(exitAborted, "SIGABRT", "Aborted"),
		signal(exitAborted, "SIGIOT", "Abort trap"),
		signal(exitBusError, "SIGBUS", "Bus error"),
		signal(exitIllegal, "SIGILL", "Illegal instruction"),
		signal(exitArithmetic, "SIGFPE", "Floating point exception"),
		signal(exitTrapped, "SIGTRAP", "Trace/breakpoint trap"),
		signal(exitKilled, "SIGKILL", "Killed"),
		{role: nativeStack, extent: stack, pattern: `^\s*(?:#0 +(?:0x\w+ in |\w+ \()|\* frame #0: )`,
			example: "#0  0x00007f12 in pool_put (p=0x0) at pool.c:14"},

		// Programs also print these and carry on.
		{role: clue, category: Crash, extent: traceback, below: true, pattern: `Traceback \(most recent call last\):$`,
			example: "Traceback (most recent call last):\n  File \"release.py\", line 3, in <module>\nKeyError: 'version'"},
		{role: clue, category: Crash, extent: stack, below: true, pattern: `^\s*thread '(?P<thread>.*)' (?:\(\d+\) )?panicked at (?:(?P<file>\S+):(?P<line>\d+):\d+:$|(?P<message>.*))`,
			example: "thread 'main' panicked at src/main.rs:3:5:\nno configuration"},
		{role: clue, category: Crash, extent: stack, detail: innerException, pattern: `^Exception in thread "|^(?:PHP )?Fatal error: |^\*\* \((?:throw|exit|[\w.]+Error)\) |^\S+\.rb>?:\d+:in \S.*?': (?P<message>.* \([\w:]+(?:Error|Exception|::E[A-Z]+)\))$`,
			example: "Exception in thread \"main\" java.lang.IllegalStateException: closed\n\tat widget.Main.main(Main.java:3)"},
	}
}
