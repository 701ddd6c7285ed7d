package classify

// This file has the words and signs by which shapes are known. They see a line without its logger's prefix.

const crosses = "✗✖✘×❌⨯"

// Failed tests.
var (
	failedMark = `(?:[` + crosses + `]|\(fail\)|\[ *(?:FAIL|FAILED|Fail|-) *\]|(?:<<< |\*\*\* ?|--- )?\b(?:FAIL|FAILED)\b[:!]?(?: \*\*\*)?|<<< (?:FAILURE|ERROR)!|\*\*\*Failed|\[E\]$)`
	failedTest = lazyRegexp(`^(?:\d+[.)] )?(?:Failure|Error) \([^)]*\): (?P<test>.+)|^(?:not ok \d*(?: -)?|(?:# +)?Failed test:?) +(?P<test>[^#]+)$|^(?P<test>\S+) +\(Wstat: |` +
		`^(?P<test>.+?):? (?:Test Failed at|Error During Test at|failed on line) |^Test(?: [Cc]ase)?:? (?P<test>\S+) failed\b|` +
		`^` + failedMark + ` *(?P<test>\S.*)|^(?P<test>.*?[^\s.:])[\s.:]*` + failedMark + `(?:$|\W*\d)`)
	// decoration is what runners put around a test's name.
	decoration   = lazyRegexp(`^[\s=_*─━⎯-]{2,}|[\s=_*─━⎯.-]{2,}$|^(?:[Tt]est(?: ?case)?:? |\d+[.)] |[\d:]+ \+\d+(?: [~-]\d+)*: )|\s+(?:Time elapsed.*|[(\[] *[\d.]+ ?(?:m?s|sec\w*)[)\]])$`)
	aboutTests   = lazyMatcher(`(?:\b|_)(?:test|spec)_|\b[Tt]est[A-Z_]|[a-z](?:Tests?|Spec)\b|_(?:test|spec)\b`)
	countsTests  = lazyMatcher(`(?i)\b\d+ (?:tests?|specs?|examples?|assertions?|scenarios?|passed|passing)\b|\btests?(?: run| cases| summary)?:|\bPASS\b|\[ *OK *\]|^ok \d|\.\.\. ok$`)
	testsHeading = lazyMatcher(`(?i)^\W*(?:(?:failed|failing) tests?(?: cases)?|tests in error|(?:the following )?tests?(?: cases)? (?:that |have )?failed|failures)(?: \(\d+\))?\W*$|^\d+ failing$`)
)

// Errors and warnings.
var (
	exception       = lazyMatcher(`(?:^|[\s\]])(?:[A-Za-z]\w*(?:\.|::))+[A-Z][\w$]*(?:Exception|Error)(?:\x60\d)?(?: \(\w+\))?(?: ?:|$)|^(?:Uncaught )?\w*(?:Exception|Error)(?: \[\w+\])?: `)
	saysError       = lazyMatcher(`(?i)(?:^|[\s\[(:])(?:fatal|error)(?:$|[\s\]):\[])|✖`)
	saysWarning     = lazyMatcher(`(?i)(?:^|[\s\[(:])(?:warn(?:ing)?|note|info|deprecated)(?:$|[\]):\[]| \w+\d)|^W: `)
	startsWithError = lazyMatcher(`(?i)^\W*(?:fatal|error|panic)(?:$|[\s:!\[\]])|\w ?: (?:fatal )?error \w*\d+ ?:|^E: `)
	// statesTrouble knows how a sentence about an error starts, perhaps after the name of a program or a file.
	statesTrouble = lazyMatcher(`(?i)^\W*(?:\S+: +)*(?:cannot|can't|could ?n[o']t|unable to|failed to|no such|no \S+ (?:\S+ )?(?:found|named|available)|missing|invalid|unknown|undefined|unrecognized|unexpected|unsupported|illegal) |` +
		`\b(?-i:FAILED)\b|\w (?:error|failure|failed): \S|\bfailed with [a-z]|\b(?:not found|does not exist|is required|is not installed|did not match|not permitted|denied|refused|timed out)\W*$`)
	fatalWarnings  = lazyMatcher(`(?i)due to -Werror|-Werror specified|warnings? (?:\w+ ){0,3}as errors?|too many warnings|fatal.warnings`)
	mentionsFaults = lazyMatcher(`(?i)error|fail|violation|format|lint|differ|incorrect|invalid|missing|not |n't |out of date|need|should|must`)
)

// Positions and files.
var (
	// leadingPosition is a position at the start of a line, in any tool's spelling, with what follows it.
	leadingPosition = lazyRegexp(`^(?:(?:[^\w\s./]+|\w+:|\[\w+\]|In|File) +)*"?(?:file://)?(?P<file>(?:[A-Za-z]:)?[^\s:"(]*\w\.[A-Za-z]\w{0,7})` +
		`(?:"?,? line |: ?[(\[]?|\()(?P<line>\d+)(?:, \w+ [\d-]+|[:,.-] ?\d+)*[)\]]?(?:[:\s]+(?:- )?(?P<message>.*))?$|` +
		`^(?:[✖✗⚠] +)?(?P<line>\d+):\d+:? +(?P<message>\D.*)`)
	pointsAtSource = lazyMatcher(`^(?:-->|[┌╭└]─+\[?) ?\S+:\d+`)
	// hasCode knows a linter's rule, before its message or after it.
	hasCode = lazyMatcher(`^[A-Z]+\d+[ /:]|^[A-Z].* \([a-z][\w/-]+\)$`)
	// A banner names a kind of error in capitals, and then its file.
	fileBanner = lazyRegexp(`^-- (?P<message>[A-Z][A-Z ]+) -{3,} (?P<file>\S+\.\w+)$`)
	lonePath   = lazyRegexp(`^(?:[-*•] +|[MAD?]{1,2} +|modified: +)?(?P<file>(?:[A-Z]:)?[\w@./\\\[\]()+-]*\w\.[A-Za-z]\w{0,9})$`)
)

// What stands under an error.
var (
	// isDrawing knows the lines of a source excerpt.
	isDrawing    = lazyMatcher(`^(?:>? *\d+ *[|│┃]|[|│┃^~=]|-->|[┌└╭╰]─)`)
	isOtherFrame = lazyMatcher(`^(?:from |# |at )?\S+:\d+:? ?in [^:]*$|^(?:at|from|@) .*:\d+\)?$|^\[\d+\] \w|^(?:Stack ?trace|Backtrace):$|^\.\.\. \d+ \w|^Traceback \(`)
	startsDiff   = lazyRegexp(`^(?:diff (?:-\S+ )+|--- )(?:a/)?(?P<file>[^\s-]\S*)`)
	startsUsage  = lazyMatcher(`^(?:[Uu]sage(?::| of )|Synopsis:)`)
)
